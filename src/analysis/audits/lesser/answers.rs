//! An answer that holds an account's password or its hash.

use super::{Entry, Trace, Wording, lesser_flaw, mentions_any};
use crate::analysis::facts::{Access, Remark, Resources, Spot, normal_name};
use crate::analysis::output::{Flaw, StepRole};
use crate::analysis::program::Program;
use crate::analysis::words::WORDS;
use crate::rules::models::Language;
use crate::rules::models::access::Effect;

pub fn gather(program: &Program, entries: &[&Entry], resources: &Resources) -> Vec<Flaw> {
    let remarks = entries.iter().flat_map(|entry| entry.run.seen.asides.remarks.iter().map(move |it| (entry, it)));
    let flaw = |(entry, remark): (&&Entry, &Remark)| {
        let access = entry.run.seen.accesses.get(remark.label.source.record()? as usize)?;
        let resource = access.resource?;
        let held = match remark.label.source.last_field() {
            Some(field) => format!("the `{field}` of {resource}"),
            None if is_whole(program, remark, access) && keeps_password(program, entries, resources, &resource) => {
                format!("whole rows of {resource}, which has a password")
            }
            None => return None,
        };
        let mut trace = Trace::new(program, &entry.point);
        trace.at(StepRole::Source, &access.at, format!("reads {resource}"));
        trace.at(StepRole::Sink, &remark.at, "the answer".to_owned());
        let wording = Wording {
            rule: "sensitive-data-exposure",
            happens: &format!("the answer holds {held}"),
            unknown: "whether something takes it out before it is sent",
            sink: &normal_name(&resource),
        };
        Some(lesser_flaw(entry, None, trace, &wording))
    };
    remarks.filter_map(flaw).collect()
}

/// Whether every column is read and sent. In Python a model's rows reach an answer only through a serialiser.
fn is_whole(program: &Program, remark: &Remark, access: &Access) -> bool {
    let [reads, answers] = [&access.at, &remark.at].map(|at| program.function(at.site.function));
    let is_script = program.language(access.at.site.function.unit) == Language::JavaScript;
    let takes_all = WORDS.every_column.iter().any(|text| reads.mentions(text))
        || (is_script && !mentions_any(reads, &WORDS.some_columns));
    let mut between = remark.label.events().map(|trail| program.function(trail.at.site.function)).chain([answers]);
    remark.place == Spot::Reply
        && access.effect == Effect::Read
        && !access.counts
        && takes_all
        && !between.any(|function| mentions_any(function, &WORDS.dropping_columns))
}

/// Whether the resource has a password that its model does not hide.
fn keeps_password(program: &Program, entries: &[&Entry], resources: &Resources, resource: &str) -> bool {
    let is_password = |name: &str| WORDS.stored_password.is_meant_by(name);
    if let Some(field) = resources.fields_of(resource).iter().find(|field| is_password(&field.name)) {
        let model = program.modules.unit(&field.place.path).map(|unit| &program.unit(unit).facts.functions);
        return !model.into_iter().flatten().any(|function| mentions_any(function, &WORDS.hiding_columns));
    }
    // With no schema, a statement that is given a password shows the column.
    let own = entries.iter().flat_map(|entry| &entry.run.seen.accesses);
    let mut given =
        own.filter(|it| it.resource.is_some_and(|it| it == resource)).flat_map(|it| it.filter.iter().chain(&it.data));
    given.any(|(column, label)| column.is_none() && label.source.last_field().is_some_and(|field| is_password(&field)))
}

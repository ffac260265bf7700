//! An account's password that is stored, or looked for, as the caller typed it.

use std::cell::LazyCell;

use super::{Entry, Trace, Wording, describe, is_mentioned, lesser_flaw};
use crate::analysis::domain::label::{Label, Marks};
use crate::analysis::facts::{Access, Resources, normal_name};
use crate::analysis::output::{Flaw, StepRole};
use crate::analysis::program::Program;
use crate::analysis::words::WORDS;
use crate::rules::models::SinkKind;
use crate::rules::models::access::Effect;
use crate::syntax::ir::Name;

pub fn gather(program: &Program, entries: &[&Entry], resources: &Resources) -> Vec<Flaw> {
    let has_hasher = LazyCell::new(|| is_mentioned(program, &WORDS.password_hasher));
    let mut flaws = Vec::new();
    for (entry, access) in entries.iter().flat_map(|entry| entry.run.seen.accesses.iter().map(move |it| (entry, it))) {
        let Some((column, label)) = access.filter.iter().chain(&access.data).find(|it| is_typed_password(it)) else {
            continue;
        };
        // A model may hash what it is given, in a hook or a setter. A statement and a search have no such step.
        let is_model = |name: Name| name.starts_with(char::is_uppercase) || !resources.fields_of(&name).is_empty();
        let may_be_hashed = || {
            access.effect != Effect::Read && column.is_some() && access.resource.is_some_and(is_model) && *has_hasher
        };
        if !access.guessed && access.resource.is_some_and(|it| WORDS.account_table.matches(&it)) && !may_be_hashed() {
            flaws.extend(flaw(program, entry, access, label));
        }
    }
    flaws
}

fn is_typed_password((column, label): &(Option<Name>, Label)) -> bool {
    let is_password = |name: Name| WORDS.typed_password.is_meant_by(&name);
    // A hash or an encoding leaves none of the characters that matter in a page.
    let is_unchanged = || label.is_raw() || (label.danger(SinkKind::Xss) == 2 && !label.marks.contains(Marks::PART));
    label.can_harm()
        && label.source.last_field().is_some_and(is_password)
        && is_unchanged()
        && column.is_none_or(|column| is_password(column) || WORDS.stored_password.is_meant_by(&column))
}

fn flaw(program: &Program, entry: &Entry, access: &Access, label: &Label) -> Option<Flaw> {
    let (input, resource) = (describe::input(&label.source)?, access.resource?);
    let (phrase, mut trace) = (describe::phrase(&input), Trace::new(program, &entry.point));
    let deed = if access.effect == Effect::Read { "looked for in" } else { "stored in" };
    trace.follow(label, phrase.clone(), None);
    trace.at(StepRole::Sink, &access.at, format!("{deed} {resource}"));
    let wording = Wording {
        rule: "cleartext-password",
        happens: &format!("{phrase} is {deed} {resource} as it was typed"),
        unknown: "whether the database or the client hashes it",
        sink: &normal_name(&resource),
    };
    Some(lesser_flaw(entry, Some(input), trace, &wording))
}

//! Assets that cover no code, and assets that callers reach with no boundary.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::{Drift, in_all, some_of};
use crate::analysis::table_key;
use crate::findings::module_path;
use crate::syntax::facts::Dialect;
use crate::threats::{Claim, Kind, Level, Located, Problem};
use crate::triage::{Assessment, Disposition, Survey};

/// The first part of the name of an asset that is a table.
pub const TABLES: &str = "Tables";

pub(super) fn find(tip: &Survey, bases: &[Survey], assessments: &[Assessment]) -> Vec<Drift> {
    let (model, real) = (tip.side.model, with_code(tip));
    let earlier = LazyCell::new(|| bases.iter().map(with_code).collect::<Vec<_>>());
    let drift = |(located, asset): (&Located, String)| {
        if real.contains(&asset) {
            return unbounded(tip, bases, assessments, &asset)
                .map(|(problem, is_new)| Drift::at(located, problem, is_new));
        }
        let advice = match asset.strip_prefix(TABLES).and_then(|rest| rest.strip_prefix('.')) {
            Some(table) => format!("no entry point queries {table}: correct its name, or remove it"),
            None => {
                "move it to the head of its code's file, name it after its folder (App.Routes for app/routes/), or \
                     draw a @flows to it from the code that uses it"
                    .to_owned()
            }
        };
        let message = format!("{asset} covers no code, so it changes no assessment");
        let problem = Problem::new(Level::Warning, "asset-without-code", message, advice);
        Some(Drift::at(located, problem, in_all(&earlier, |real| real.contains(&asset))))
    };
    let declared =
        model.definitions(Kind::Asset).map(|(located, it)| (located, model.canonical(Kind::Asset, &it.name)));
    declared.filter_map(drift).collect()
}

/// The assets that stand for something in the code: code that they cover, or a table or a party that such code deals with.
fn with_code(survey: &Survey) -> BTreeSet<String> {
    let model = survey.side.model;
    let name = |asset: &str| model.canonical(Kind::Asset, asset);
    // Several definitions in one file are a list, unless each stands on code of its own.
    let speaks = |located: &&Located| {
        let anchor = &located.annotation.anchor;
        let is_listed = || model.definitions(Kind::Asset).filter(|(it, _)| it.path == located.path).count() > 1;
        located.stands_in_code() && !(matches!(located.claim(), Claim::Define(_)) && anchor.whole_file && is_listed())
    };
    let mut real: BTreeSet<String> =
        model.annotations.iter().filter(speaks).filter_map(|it| it.claim().asset()).map(name).collect();
    real.extend(survey.entries.iter().flat_map(|entry| entry.reaches.iter().cloned()));
    let declared: BTreeSet<String> = model.definitions(Kind::Asset).map(|(_, it)| name(&it.name)).collect();
    let uses = survey.entries.iter().flat_map(|entry| &entry.point.conduct.contacts.tables);
    let tables: BTreeSet<&str> = uses.map(|table| table.key.as_str()).collect();
    let table_of = |asset: &str| asset.strip_prefix(TABLES)?.strip_prefix('.').map(table_key);
    real.extend(declared.iter().filter(|it| table_of(it).is_some_and(|key| tables.contains(key.as_str()))).cloned());

    let ends = model.annotations.iter().filter_map(|located| match located.claim() {
        Claim::Flows { source: a, target: b, .. }
        | Claim::Transfers { source: a, target: b, .. }
        | Claim::Boundary { a, b, .. } => Some([name(a), name(b)]),
        _ => None,
    });
    let ends: Vec<[String; 2]> = ends.collect();
    let add_partners = |real: &BTreeSet<String>| {
        let pairs = ends.iter().flat_map(|[a, b]| [(a, b), (b, a)]);
        let partners = pairs.filter(|(own, other)| real.contains(*own) && table_of(other).is_none());
        let partners: Vec<String> = partners.map(|(_, other)| other.clone()).collect();
        real.iter().cloned().chain(partners).collect::<BTreeSet<String>>()
    };
    // Only an asset that is still in doubt is worth a pass over the files.
    if !declared.is_subset(&add_partners(&real)) {
        for path in survey.snapshot.files().iter().map(|file| &file.path).filter(|it| Dialect::of_path(it).is_some()) {
            real.extend(model.assets_spelling(path).chain(Some(module_path(path)).filter(|it| declared.contains(it))));
        }
    }
    add_partners(&real)
}

fn unbounded(tip: &Survey, bases: &[Survey], assessments: &[Assessment], asset: &str) -> Option<(Problem, bool)> {
    let model = tip.side.model;
    if model.boundary_of(asset).is_some() {
        return None;
    }
    let own = tip.side.findings.iter().zip(assessments).filter(|(finding, _)| finding.asset == asset);
    let reaching = tip.entries.iter().filter(|entry| entry.reaches.contains(asset)).map(|entry| entry.point);
    let reaching: Vec<String> =
        reaching.chain(own.clone().filter_map(|(it, _)| it.entry.as_ref())).map(|entry| entry.label()).collect();
    let demoted: Vec<_> = own.filter(|(_, it)| it.disposition == Disposition::Informational).map(|it| it.0).collect();
    let mut message = match reaching.is_empty() {
        true if demoted.is_empty() => return None,
        true => format!("no @boundary names {asset}"),
        false => format!("no @boundary names {asset}, which is reached by {}", some_of(reaching)),
    };
    if !demoted.is_empty() {
        let keys: Vec<String> = demoted.iter().map(|it| format!("{} ({})", it.identity.hex, it.rule)).collect();
        message += &format!(". That demotes to informational: {}", keys.join(", "));
    }
    let reference = model.reference(Kind::Asset, asset);
    let advice = format!("add `@boundary between Internet and {reference}`, unless every caller is trusted");
    let is_new = in_all(bases, |base| match base.side.model.definition(Kind::Asset, asset) {
        Some(_) => base.side.model.boundary_of(asset).is_some(),
        None => !demoted.is_empty(),
    });
    Some((Problem::new(Level::Warning, "asset-without-boundary", message, advice), is_new))
}

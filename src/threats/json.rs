//! The model in the shape of GuardLink's `.guardlink/model.json`.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::file::is_sidecar;
use super::{Citation, Claim, Definition, Kind, Located, ThreatModel, normalise, speaks_for_project};

/// The version of GuardLink's format that this is.
const VERSION: &str = "1.2.0";

const SECTIONS: [&str; 20] = [
    "assets",
    "threats",
    "controls",
    "actors",
    "entitlements",
    "mitigations",
    "exposures",
    "confirmed",
    "acceptances",
    "transfers",
    "flows",
    "boundaries",
    "validations",
    "audits",
    "ownership",
    "data_handling",
    "assumptions",
    "shields",
    "features",
    "comments",
];

/// `paths` are the project's files, of which those that could hold annotations give the coverage.
pub fn document<'a>(model: &'a ThreatModel, project: &str, paths: impl IntoIterator<Item = &'a str>) -> Value {
    let annotated: BTreeSet<&str> =
        model.annotations.iter().map(Located::subject_path).filter(|p| !is_sidecar(p)).collect();
    let could_be = |path: &&str| super::comment_marks(path).is_some() && speaks_for_project(path);
    let sources: BTreeSet<&str> = paths.into_iter().filter(could_be).chain(annotated.iter().copied()).collect();
    let unannotated: Vec<_> = sources.difference(&annotated).filter(|path| !path.starts_with(".guardlink/")).collect();

    let mut ordered: Vec<&Located> = model.annotations.iter().collect();
    ordered.sort_by_key(|located| (located.subject_path(), located.subject_span().line));
    let mut sections: BTreeMap<&str, Vec<Value>> = BTreeMap::new();
    for located in &ordered {
        let (section, record) = record(model, located);
        sections.entry(section).or_default().push(record);
    }

    let mut document = json!({
        "version": VERSION,
        "project": project,
        "source_files": sources.len(),
        "annotations_parsed": ordered.len(),
        "annotated_files": annotated,
        "unannotated_files": unannotated,
    });
    for section in SECTIONS {
        document[section] = sections.remove(section).unwrap_or_default().into();
    }
    let percent = (annotated.len() * 100 + sources.len() / 2).checked_div(sources.len()).unwrap_or(0);
    document["coverage"] = json!({"annotation_count": ordered.len(), "coverage_percent": percent});
    document["external_refs"] = ordered.into_iter().flat_map(external_refs).collect();
    document
}

/// An annotation's section, and its record there. Absent fields are left out.
fn record(model: &ThreatModel, located: &Located) -> (&'static str, Value) {
    let (section, mut record) = fields(model, located);
    record[if section == "shields" { "reason" } else { "description" }] = json!(located.annotation.description);
    if let Claim::Entitles(entitlement) = located.claim() {
        let citation = Citation::first_in(located.text());
        record["citation"] = json!(citation);
        record["inert"] = citation.is_none().into();
        record["imprecise"] = (entitlement.asset.is_none() || entitlement.threat.is_none()).into();
    }
    record["location"] = location(located);
    if let Value::Object(fields) = &mut record {
        fields.retain(|_, value| !value.is_null());
    }
    (section, record)
}

fn fields(model: &ThreatModel, located: &Located) -> (&'static str, Value) {
    match located.claim() {
        Claim::Define(definition) => defined(definition),
        Claim::Entitles(it) => (
            "entitlements",
            json!({"actor": it.actor, "capability": it.capability, "canonical_capability": normalise(&it.capability),
                   "asset": it.asset, "threat": it.threat}),
        ),
        Claim::Mitigates { asset, threat, control } => {
            ("mitigations", json!({"asset": asset, "threat": threat, "control": control}))
        }
        Claim::Exposes(it) => (
            "exposures",
            json!({"asset": it.asset, "threat": it.threat, "severity": it.rating.severity.or(model.threat(&it.threat).severity),
                   "external_refs": it.rating.external_refs}),
        ),
        Claim::Confirmed(it) => (
            "confirmed",
            json!({"threat": it.threat, "asset": it.asset, "severity": it.rating.severity,
                   "external_refs": it.rating.external_refs}),
        ),
        Claim::Accepts { threat, asset } => ("acceptances", json!({"threat": threat, "asset": asset})),
        Claim::Transfers { threat, source, target } => {
            ("transfers", json!({"threat": threat, "source": source, "target": target}))
        }
        Claim::Flows { source, target, mechanism } => {
            ("flows", json!({"source": source, "target": target, "mechanism": mechanism}))
        }
        Claim::Boundary { a, b, id } => ("boundaries", json!({"asset_a": a, "asset_b": b, "id": id})),
        Claim::Validates { control, asset } => ("validations", json!({"control": control, "asset": asset})),
        Claim::Audit { asset } => ("audits", json!({"asset": asset})),
        Claim::Owns { owner, asset } => ("ownership", json!({"owner": owner, "asset": asset})),
        Claim::Handles { classification, asset } => {
            ("data_handling", json!({"classification": classification, "asset": asset}))
        }
        Claim::Assumes { asset } => ("assumptions", json!({"asset": asset})),
        Claim::Feature { name } => ("features", json!({"feature": name})),
        Claim::Comment => ("comments", json!({})),
        Claim::Shield | Claim::ShieldBegin | Claim::ShieldEnd => ("shields", json!({})),
    }
}

fn defined(Definition { kind, name, id, rating }: &Definition) -> (&'static str, Value) {
    let mut named = json!({"name": name, "canonical_name": normalise(name), "id": id});
    match kind {
        Kind::Asset => ("assets", json!({"path": name.split('.').collect::<Vec<_>>(), "id": id})),
        Kind::Control => ("controls", named),
        Kind::Actor => ("actors", named),
        Kind::Threat => {
            named["severity"] = json!(rating.severity);
            named["external_refs"] = json!(rating.external_refs);
            ("threats", named)
        }
    }
}

fn location(located: &Located) -> Value {
    let Located { path, annotation } = located;
    match &annotation.anchor.source {
        Some((file, line)) => json!({"file": file, "line": line, "parent_symbol": annotation.anchor.symbol,
                                     "origin_file": path, "origin_line": annotation.span.line}),
        None => json!({"file": path, "line": annotation.span.line}),
    }
}

/// Each `#repo.tag`.
fn external_refs(located: &Located) -> Vec<Value> {
    let external = |(_, tag): (Kind, &str)| {
        let (repository, _) = tag.strip_prefix('#')?.split_once('.')?;
        Some(json!({"tag": tag, "context_verb": located.claim().verb(), "location": location(located),
                    "inferred_repo": repository}))
    };
    located.claim().references().into_iter().filter_map(external).collect()
}

//! From the scope file's bytes to a `Scope`, or to every field at fault.

use std::cell::RefCell;

use jiff::Timestamp;

use super::check::action_name;
use super::fields::{self, Field, Problem};
use super::{Basis, DisclosureTerms, Entry, Reach, RulesOfEngagement, SafeHarbor, Scope};
use crate::proof::{clock, local};

pub const REQUIRED_FORBIDDEN: [&str; 4] = ["dos", "social_engineering", "data_exfiltration", "physical_testing"];

/// With `now`, a scope that has expired is at fault too.
pub fn parse(bytes: &[u8], now: Option<Timestamp>) -> Result<Scope, Vec<Problem>> {
    read(bytes, |root, document| {
        root.get("schema_version").parsed(schema_version);
        root.get("generated_at").parsed(clock::parse);
        let (owner, sponsor) = (root.get("asset_owner"), root.get("program_sponsor"));
        Scope {
            file: super::FILE_NAME.into(),
            digest: local::digest(document.to_string()),
            engagement_id: root.get("engagement_id").text().unwrap_or_default(),
            valid_until: valid_until(&root.get("valid_until"), now).unwrap_or_default(),
            owner: owner.get("name").text().unwrap_or_default(),
            basis: owner.get("authorization_basis").parsed(basis).unwrap_or_default(),
            sponsor: sponsor.get("name").text().unwrap_or_default(),
            sponsor_warrants: sponsor.get("warrants_owner_authorization").flag().unwrap_or_default(),
            in_scope: inclusions(&root.get("in_scope")).unwrap_or_default(),
            out_of_scope: exclusions(root),
            rules: rules(&root.get("rules_of_engagement")),
            safe_harbor: safe_harbor(&root.get("safe_harbor")),
            disclosure: disclosure(&root.get("disclosure")),
        }
    })
}

/// The `asset` and `path` exclusions, which the rubric uses whatever the state of the rest of the file.
pub fn documented_exclusions(bytes: &[u8]) -> Result<Vec<Entry>, Vec<Problem>> {
    let mut entries = read(bytes, |root, _| {
        root.get("schema_version").optional().and_then(|version| version.parsed(schema_version));
        exclusions(root)
    })?;
    entries.retain(|entry| matches!(entry.reach, Reach::Asset | Reach::Path));
    Ok(entries)
}

fn read<T>(bytes: &[u8], build: impl FnOnce(&Field, &serde_json::Value) -> T) -> Result<T, Vec<Problem>> {
    let document = fields::document(bytes).map_err(|problem| vec![problem])?;
    let problems = RefCell::default();
    let built = build(&Field::root(&document, &problems), &document);
    let problems = problems.into_inner();
    if problems.is_empty() { Ok(built) } else { Err(problems) }
}

fn schema_version(text: &str) -> Result<(), String> {
    match text.split('.').next() {
        Some("1") => Ok(()),
        _ => Err(format!("is {text:?}, and this bugb reads version 1: upgrade bugb, or write \"1.0.0\"")),
    }
}

fn valid_until(field: &Field, now: Option<Timestamp>) -> Option<Timestamp> {
    let end = field.parsed(clock::parse)?;
    field.require(now.is_none_or(|now| now < end), format!("has passed ({end}): ask the owner for a new scope"));
    Some(end)
}

fn basis(text: &str) -> Result<Basis, String> {
    [Basis::DirectProgram, Basis::ContractorWarranted, Basis::Unknown]
        .into_iter()
        .find(|basis| action_name(basis.name()) == action_name(text))
        .ok_or_else(|| format!("must be \"direct program\", \"contractor-warranted\" or \"unknown\", not {text:?}"))
}

fn inclusions(field: &Field) -> Option<Vec<Entry>> {
    let items = field.list()?;
    field.require(!items.is_empty(), "is empty, so nothing may be tested");
    for item in &items {
        item.only(&["type", "value", "match", "reason", "note"]);
    }
    Some(items.iter().filter_map(entry).collect())
}

fn exclusions(root: &Field) -> Vec<Entry> {
    root.get("out_of_scope").list().unwrap_or_default().iter().filter_map(entry).collect()
}

fn entry(field: &Field) -> Option<Entry> {
    let (kind, value) = (field.get("type").text(), field.get("value").text());
    let (kind, value) = (kind?.to_lowercase(), value?);
    let mode = field.get("match").optional().and_then(|mode| mode.text()).map(|mode| mode.to_lowercase());
    let reason = field.get("reason").optional().and_then(|reason| reason.text()).unwrap_or_default();
    match Reach::parse(&kind, &value, mode.as_deref()) {
        Ok(reach) => Some(Entry { reach, value, reason }),
        Err((part, message)) => field.get(part).fault(message),
    }
}

fn rules(field: &Field) -> RulesOfEngagement {
    field.only(&[
        "max_concurrent_connections",
        "max_requests_per_second",
        "forbidden_actions",
        "minimum_proof_only",
        "stop_after_validation",
    ]);
    RulesOfEngagement {
        max_concurrent_connections: field.get("max_concurrent_connections").count().unwrap_or_default(),
        max_requests_per_second: field.get("max_requests_per_second").rate().unwrap_or_default(),
        forbidden_actions: forbidden_actions(&field.get("forbidden_actions")).unwrap_or_default(),
        minimum_proof_only: field.get("minimum_proof_only").flag().unwrap_or_default(),
        stop_after_validation: field.get("stop_after_validation").flag().unwrap_or_default(),
    }
}

fn forbidden_actions(field: &Field) -> Option<Vec<String>> {
    let actions: Vec<String> = field.texts()?.iter().map(|action| action_name(action)).collect();
    for required in REQUIRED_FORBIDDEN {
        field.require(actions.iter().any(|action| action == required), format!("must include \"{required}\""));
    }
    Some(actions)
}

fn safe_harbor(field: &Field) -> SafeHarbor {
    SafeHarbor {
        granted: field.get("granted").flag().unwrap_or_default(),
        conditions: field.get("conditions").optional().and_then(|list| list.texts()).unwrap_or_default(),
        covers_third_parties: field.get("covers_third_parties").optional().and_then(|flag| flag.flag()) == Some(true),
    }
}

fn disclosure(field: &Field) -> DisclosureTerms {
    DisclosureTerms {
        policy: field.get("policy").text().unwrap_or_default(),
        window_days: field.get("coordination_window_days").optional().and_then(|days| days.count()),
        requires_signoff: field.get("requires_vendor_signoff_for_publication").flag().unwrap_or_default(),
    }
}

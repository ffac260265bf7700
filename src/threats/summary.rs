//! The model for a person to read: what is declared, and what is said of each asset.

use std::collections::BTreeMap;

use super::{Claim, Kind, Located, ThreatModel, one_line};

/// The lines of the summary. They hold users' text, which the caller makes safe for where it goes.
///
/// `in_the_code` gives what else there is to say of an asset.
pub fn lines(model: &ThreatModel, in_the_code: impl Fn(&str) -> Vec<String>) -> Vec<String> {
    let mut assets: BTreeMap<String, Vec<&Located>> = BTreeMap::new();
    let mut others: BTreeMap<&str, Vec<&Located>> = BTreeMap::new();
    for located in &model.annotations {
        match (located.claim().asset(), heading(located.claim())) {
            (Some(asset), _) => assets.entry(model.canonical(Kind::Asset, asset)).or_default().push(located),
            (None, Some(heading)) => others.entry(heading).or_default().push(located),
            (None, None) => {}
        }
    }
    let mut lines = vec![counts(model)];
    for (asset, mut said) in assets {
        let declared = model.declaration(Kind::Asset, &asset);
        let id = declared.and_then(|located| located.claim().id()).map_or_else(String::new, |id| format!(" (#{id})"));
        let about = declared.map_or("not declared", Located::text);
        lines.extend([
            String::new(),
            format!("{asset}{id}{}{}", if about.is_empty() { "" } else { ": " }, shortened(about)),
        ]);
        lines.extend(in_the_code(&asset).into_iter().map(|line| format!("  {line}")));
        said.retain(|located| !matches!(located.claim(), Claim::Define(_)));
        said.sort_by_key(|located| (located.claim().exposure().is_none(), located.claim().verb()));
        lines.extend(said.into_iter().flat_map(entry));
    }
    for (heading, said) in others {
        lines.extend([String::new(), heading.to_owned()]);
        lines.extend(said.into_iter().flat_map(entry));
    }
    lines
}

fn heading(claim: &Claim) -> Option<&'static str> {
    Some(match claim.verb() {
        "actor" => "Actors",
        "boundary" => "Boundaries",
        "control" => "Controls",
        "entitles" => "Entitlements that name no asset",
        "feature" => "Features",
        "flows" => "Flows",
        "threat" => "Threats",
        "transfers" => "Transfers",
        _ => return None,
    })
}

fn counts(model: &ThreatModel) -> String {
    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for located in &model.annotations {
        *counts.entry(located.claim().verb().split(':').next().unwrap_or_default()).or_default() += 1;
    }
    let counts: Vec<String> = counts.into_iter().map(|(verb, count)| format!("{count} @{verb}")).collect();
    format!("Annotations: {}", counts.join(", "))
}

/// The annotation, and below it the text of those that ask something of the reader.
fn entry(located: &Located) -> impl Iterator<Item = String> {
    let claim = format!("  {}  ({}:{})", located.claim(), located.subject_path(), located.subject_span().line);
    let asks = matches!(located.claim().verb(), "exposes" | "confirmed" | "accepts" | "entitles" | "audit" | "assumes");
    let text = (asks && !located.text().is_empty()).then(|| format!("      {}", shortened(located.text())));
    [claim].into_iter().chain(text)
}

fn shortened(text: &str) -> String {
    let text = one_line(text);
    match text.char_indices().nth(100) {
        Some((end, _)) => format!("{}…", text[..end].trim_end()),
        None => text,
    }
}

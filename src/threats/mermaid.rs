//! The model as a Mermaid flowchart: assets, the flows between them, and the boundaries that those cross.

use std::collections::{BTreeMap, BTreeSet};

use super::{Claim, Kind, ThreatModel};

/// Assets by their canonical names.
pub struct Graph<'a> {
    /// Every asset, with the threats that it is exposed to.
    pub threats: BTreeMap<String, BTreeSet<String>>,
    /// From one asset to another, with the mechanisms.
    pub flows: BTreeMap<(String, String), BTreeSet<&'a str>>,
    /// Between two assets, with the id.
    pub boundaries: BTreeSet<(String, String, Option<&'a str>)>,
}

impl<'a> Graph<'a> {
    pub fn of(model: &'a ThreatModel) -> Self {
        let asset = |reference: &str| model.canonical(Kind::Asset, reference);
        let mut threats: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        let mut flows: BTreeMap<(String, String), BTreeSet<&str>> = BTreeMap::new();
        let mut boundaries = BTreeSet::new();
        for claim in model.annotations.iter().map(|located| located.claim()) {
            let referred =
                claim.references().into_iter().filter(|(kind, _)| *kind == Kind::Asset).map(|(_, name)| name);
            for name in referred.chain(claim.asset()) {
                threats.entry(asset(name)).or_default();
            }
            match claim {
                Claim::Flows { source, target, mechanism } => {
                    flows.entry((asset(source), asset(target))).or_default().extend(mechanism.as_deref());
                }
                Claim::Boundary { a, b, id } => _ = boundaries.insert((asset(a), asset(b), id.as_deref())),
                Claim::Exposes(it) | Claim::Confirmed(it) => {
                    threats.entry(asset(&it.asset)).or_default().insert(model.canonical(Kind::Threat, &it.threat));
                }
                _ => {}
            }
        }
        Self { threats, flows, boundaries }
    }
}

pub fn diagram(model: &ThreatModel) -> String {
    let Graph { threats, flows, boundaries } = Graph::of(model);
    // Nodes are numbered, so that no name is ever read as Mermaid's own syntax.
    let nodes: BTreeMap<&String, String> =
        threats.keys().enumerate().map(|(n, name)| (name, format!("n{n}"))).collect();
    let mut lines = vec!["flowchart LR".to_owned(), "  classDef exposed stroke:#c00,stroke-width:2px".to_owned()];
    for (name, threats) in &threats {
        let exposed = threats.iter().map(|threat| format!("<br/>exposed: {}", escaped(threat))).collect::<String>();
        let class = if threats.is_empty() { "" } else { ":::exposed" };
        lines.push(format!("  {}[\"{}{exposed}\"]{class}", nodes[name], escaped(name)));
    }
    for (a, b, id) in &boundaries {
        let label = id.map_or_else(|| "trust boundary".to_owned(), |id| format!("trust boundary: {}", escaped(id)));
        lines.push(format!("  {} -.-|\"{label}\"| {}", nodes[a], nodes[b]));
    }
    for ((source, target), mechanisms) in &flows {
        let crosses = boundaries.iter().any(|(a, b, _)| (a, b) == (source, target) || (b, a) == (source, target));
        let label = escaped(&mechanisms.iter().copied().collect::<Vec<_>>().join(", "));
        let label = if label.is_empty() { label } else { format!("|\"{label}\"|") };
        lines.push(format!("  {} {}{label} {}", nodes[source], if crosses { "==>" } else { "-->" }, nodes[target]));
    }
    lines.join("\n") + "\n"
}

fn escaped(text: &str) -> String {
    let plain = |c: char| c.is_alphanumeric() || " .,_-/".contains(c);
    super::one_line(text)
        .chars()
        .map(|c| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
        .collect()
}

//! The threat model of the page: its assets, its boundaries, and whether each exposure is defended.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value, context};

use super::cards::options;
use super::drawing::{self, Asset};
use super::list;
use crate::findings::Status;
use crate::report::{Report, Row};
use crate::text::word;
use crate::threats::{Claim, Definition, Graph, Kind, Located, ThreatModel, one_line};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
enum State {
    Open,
    Accepted,
    Defended,
}

/// An `@exposes` or a `@confirmed`, and what the model says against it.
struct Exposure<'a> {
    located: &'a Located,
    asset: String,
    state: State,
    /// The `@mitigates` or `@accepts` that names its asset and threat.
    answer: Option<&'a Located>,
    /// The finding that shows it in the code, if bugb has one.
    shown_by: Option<Row<'a>>,
}

impl<'a> Report<'a> {
    pub(super) fn threat_model(&self) -> Value {
        let model = &self.outcome.tip.model;
        let mut found: BTreeMap<String, Vec<Row>> = BTreeMap::new();
        for row in self.ranked() {
            found.entry(model.canonical(Kind::Asset, &row.finding.asset)).or_default().push(row);
        }
        let mut exposures: Vec<Exposure> =
            model.annotations.iter().filter_map(|it| Exposure::of(it, model, &found)).collect();
        exposures.sort_by(|a, b| (a.state, &a.asset).cmp(&(b.state, &b.asset)));
        let assets = assets(model, &exposures, &found);
        let graph = Graph::of(model);
        let total = |state| exposures.iter().filter(|exposure| exposure.state == state).count();
        let asset = |asset: &Asset| {
            context! {
                name => &asset.name,
                about => model.declaration(Kind::Asset, &asset.name).map(|located| one_line(located.text())),
                open => asset.open, defended => asset.defended, accepted => asset.accepted, findings => asset.findings,
            }
        };
        let flow = |((source, target), mechanisms): (&(String, String), &BTreeSet<&str>)| {
            let is_between = |a: &String, b: &String| (a, b) == (source, target) || (b, a) == (source, target);
            let crossed = graph.boundaries.iter().filter(|(a, b, _)| is_between(a, b));
            let crosses = list(crossed.map(|(.., id)| id.unwrap_or("a boundary")));
            context! { source, target, crosses, mechanisms => list(mechanisms.iter().copied()) }
        };
        context! {
            assets => list(assets.iter().map(asset)),
            boundaries => list(model.annotations.iter().filter_map(|located| boundary(located, model))),
            exposures => list(exposures.iter().map(|exposure| exposure.describe(model, &found))),
            exposed => options(exposures.iter().map(|exposure| exposure.asset.as_str())),
            flows => list(graph.flows.iter().map(flow)),
            open => total(State::Open), defended => total(State::Defended), accepted => total(State::Accepted),
            findings_elsewhere => self.ranked().len() - assets.iter().map(|asset| asset.findings).sum::<usize>(),
            drawing => drawing::draw(&graph, &assets),
        }
    }
}

/// What `@asset` declares, and whatever else is exposed. Any other name is only the end of a flow or a boundary.
fn assets(model: &ThreatModel, exposures: &[Exposure], found: &BTreeMap<String, Vec<Row>>) -> Vec<Asset> {
    let declared = model.annotations.iter().filter_map(|located| match located.claim() {
        Claim::Define(Definition { kind: Kind::Asset, name, .. }) => Some(model.canonical(Kind::Asset, name)),
        _ => None,
    });
    let names: BTreeSet<String> = declared.chain(exposures.iter().map(|exposure| exposure.asset.clone())).collect();
    let asset = |name: String| {
        let count = |state| exposures.iter().filter(|it| it.state == state && it.asset == name).count();
        let [open, defended, accepted] = [State::Open, State::Defended, State::Accepted].map(count);
        Asset { open, defended, accepted, findings: found.get(&name).map_or(0, Vec::len), name }
    };
    names.into_iter().map(asset).collect()
}

fn boundary(located: &Located, model: &ThreatModel) -> Option<Value> {
    let Claim::Boundary { a, b, id } = located.claim() else { return None };
    let [a, b] = [a, b].map(|name| model.canonical(Kind::Asset, name));
    Some(context! { a, b, id => id.as_deref(), about => one_line(located.text()), place => located.at() })
}

impl<'a> Exposure<'a> {
    fn of(located: &'a Located, model: &'a ThreatModel, found: &BTreeMap<String, Vec<Row<'a>>>) -> Option<Self> {
        let asset = model.canonical(Kind::Asset, &located.claim().exposure()?.asset);
        let threat = model.threat_of(located.claim())?;
        let names_threat = |other: &&Located| model.threat_of(other.claim()).is_some_and(|it| it.matches(&threat));
        let said = |verb| model.said_of(verb, &asset).find(names_threat);
        let is_shown = |row: &Row| {
            matches!(row.finding.verdict.status, Status::Traced | Status::Confirmed)
                && row.finding.known_threat().matches(&threat)
        };
        let shown_by = found.get(&asset).and_then(|rows| rows.iter().copied().find(is_shown));
        // Evidence outranks a claim of defence.
        let is_disproved = shown_by.is_some() || matches!(located.claim(), Claim::Confirmed(_));
        let (state, answer) = match (said("mitigates"), said("accepts").filter(|it| !it.text().is_empty())) {
            (Some(defence), _) if !is_disproved => (State::Defended, Some(defence)),
            (_, Some(acceptance)) => (State::Accepted, Some(acceptance)),
            (defence, None) => (State::Open, defence),
        };
        Some(Self { located, asset, state, answer, shown_by })
    }

    fn describe(&self, model: &ThreatModel, found: &BTreeMap<String, Vec<Row<'a>>>) -> Value {
        let (located, claim) = (self.located, self.located.claim());
        let threat = model.threat_of(claim).unwrap_or_default();
        let is_declared_here = |row: &Row| {
            let place = &row.finding.place;
            (place.path.as_str(), place.span) == (located.subject_path(), located.subject_span())
                && row.finding.known_threat().matches(&threat)
        };
        let finding =
            found.get(&self.asset).and_then(|rows| rows.iter().copied().find(is_declared_here)).or(self.shown_by);
        let answer = self.answer.map(|answer| match answer.claim() {
            Claim::Mitigates { control, .. } => {
                let control = control.as_ref().map_or("a defence".to_owned(), |it| model.canonical(Kind::Control, it));
                let doubt = if self.state == State::Open { " is declared, but the flaw is shown" } else { "" };
                format!("{}{doubt} ({})", control.replace('_', " "), answer.at())
            }
            _ => format!("{} ({})", one_line(answer.text()), answer.at()),
        });
        context! {
            asset => &self.asset,
            state => word(&self.state),
            threat => claim.threat().map(|name| model.canonical(Kind::Threat, name).replace('_', " ")),
            severity => threat.severity.as_ref().map(word),
            about => one_line(located.text()),
            place => located.at(),
            hex => finding.map(|row| row.finding.identity.hex.as_str()),
            answer,
        }
    }
}

//! Where the entry points' runs have judged a value for a kind of sink.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::domain::label::activations;
use super::facts::Flow;
use super::output::Place;
use crate::rules::models::SinkKind;
use crate::rules::models::rows::InputKind;

/// By file, the lines of each sink that an input or a stored record reached, and of the calls on its way there.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Judged(BTreeMap<String, Vec<(u32, u8, Reached)>>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Reached {
    Record,
    Input,
}

impl Judged {
    pub fn of<'f>(flows: impl Iterator<Item = &'f Flow>) -> Self {
        let mut lines = FxHashSet::default();
        // A flow through unread code may go unreported, although nothing has shown it to be safe.
        let is_open = |it: &Flow| {
            (it.doubtful || it.label.is_input()) && it.label.danger(it.kind) == 1 && !it.label.doubted.has(it.kind)
        };
        let is_destination = |it: &Flow| matches!(it.kind, SinkKind::Path | SinkKind::Ssrf);
        // That the program's own user may name any file says nothing of the other values there.
        let is_operators = |it: &Flow| is_destination(it) && it.label.source.input() == Some(InputKind::Argument);
        for flow in flows.filter(|flow| !is_open(flow) && !is_operators(flow)) {
            let calls = activations(&flow.at.stack).map(|activation| activation.call);
            let sites = calls.chain(flow.label.events().map(|trail| trail.at.site)).chain([flow.at.site]);
            // A record's field that was checked on its way is as well judged as an input.
            let is_unchecked = is_destination(flow) && !(flow.label.cleared | flow.label.doubted).has(flow.kind);
            let is_bare_record = !flow.label.is_input() && (flow.label.danger(flow.kind) == 2 || is_unchecked);
            let by = if is_bare_record { Reached::Record } else { Reached::Input };
            lines.extend(sites.map(|site| (site.function.unit, site.span.line, flow.kind as u8, by)));
        }
        let mut lines: Vec<_> = lines.into_iter().collect();
        lines.sort_unstable();
        let files = lines.chunk_by(|one, other| one.0 == other.0);
        Self(
            files
                .map(|lines| (lines[0].0.0.to_string(), lines.iter().map(|it| (it.1, it.2, it.3)).collect()))
                .collect(),
        )
    }

    pub fn reached(&self, place: &Place, kind: SinkKind) -> Option<Reached> {
        let lines = self.0.get(&place.path).into_iter().flatten();
        let own =
            lines.filter(|(line, own, _)| *own == kind as u8 && (place.span.line..=place.span.end_line).contains(line));
        own.map(|(.., by)| *by).max()
    }
}

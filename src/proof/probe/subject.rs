//! What a probe is aimed at: a finding, or what was kept of one that a fix has since removed.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::analysis::{Change, ChangeKind, Conduct, EntryKind, EntryPoint, Input, Place};
use crate::findings::Finding;

/// All that a retest needs. It is stored with the result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub key: String,
    pub threat: String,
    pub cwe: Vec<String>,
    /// The sink's file.
    pub path: String,
    pub method: String,
    pub route: String,
    pub input: Option<Input>,
    /// The flawed code only read. The application may still be running it.
    pub only_reads: bool,
}

pub struct Target<'a> {
    pub hex: String,
    /// `None` when the code no longer has it.
    pub finding: Option<&'a Finding>,
    /// `None` for a finding with no HTTP route.
    pub aim: Option<(Subject, EntryPoint)>,
    /// A probe showed it before the fix, so the same values are known to have reached the code.
    pub was_confirmed: bool,
    /// The code no longer has its route.
    pub is_route_gone: bool,
}

impl Subject {
    pub fn of(finding: &Finding) -> Option<Self> {
        let entry = finding.entry.as_ref().filter(|entry| entry.kind == EntryKind::Http)?;
        Some(Self {
            key: finding.key(),
            threat: finding.threat.clone(),
            cwe: finding.cwe.clone(),
            path: finding.place.path.clone(),
            method: entry.method.clone(),
            route: entry.route.clone(),
            input: finding.input.clone(),
            only_reads: entry.conduct.change_by_get.is_none(),
        })
    }
}

impl<'a> Target<'a> {
    pub fn of(finding: &'a Finding) -> Self {
        let (hex, aim) = (finding.identity.hex.clone(), Subject::of(finding).zip(finding.entry.clone()));
        Self { hex, finding: Some(finding), aim, was_confirmed: false, is_route_gone: false }
    }

    /// The same route in today's code, which is taken to do the worse of what it does and what it did.
    pub fn retest(hex: String, subject: Subject, was_confirmed: bool, entry_points: &[EntryPoint]) -> Self {
        let shares_method =
            |entry: &EntryPoint| entry.method.split('|').any(|own| subject.method.split('|').any(|it| it == own));
        let today =
            entry_points.iter().find(|it| it.kind == EntryKind::Http && it.route == subject.route && shares_method(it));
        let mut entry = today.cloned().unwrap_or_else(|| EntryPoint {
            kind: EntryKind::Http,
            framework: String::new(),
            method: subject.method.clone(),
            route: subject.route.clone(),
            handler_name: String::new(),
            handler: Place { path: subject.path.clone(), ..Place::default() },
            registration: Place::default(),
            guards: Vec::new(),
            keyed_as: None,
            conduct: Arc::new(Conduct { inputs: subject.input.iter().cloned().collect(), ..Conduct::default() }),
        });
        if !subject.only_reads {
            let (what, place) = ("did more than read before the fix".into(), entry.handler.clone());
            let (earlier, conduct) =
                (Change { kind: ChangeKind::Unknown, what, place }, Arc::make_mut(&mut entry.conduct));
            conduct.change.get_or_insert(earlier.clone());
            conduct.change_by_get.get_or_insert(earlier);
        }
        Self { hex, finding: None, is_route_gone: today.is_none(), aim: Some((subject, entry)), was_confirmed }
    }

    pub fn aim(&self) -> Result<&(Subject, EntryPoint)> {
        self.aim.as_ref().context("it has no HTTP route to send a request to")
    }

    pub fn key(&self) -> String {
        let stored = self.aim.as_ref().map(|(subject, _)| subject.key.clone());
        self.finding.map(Finding::key).or(stored).unwrap_or_default()
    }

    pub fn heading(&self) -> String {
        match (self.finding, &self.aim) {
            (Some(finding), _) => {
                let place = finding.entry.as_ref().map_or_else(|| finding.place.path.clone(), EntryPoint::label);
                format!("{} {} at {place}", self.hex, finding.threat)
            }
            (None, Some((it, _))) => {
                format!("{} {} at {} {} (no longer in the code)", self.hex, it.threat, it.method, it.route)
            }
            (None, None) => self.hex.clone(),
        }
    }
}

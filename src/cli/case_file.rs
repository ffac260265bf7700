//! What `bugb bounty` and `bugb disclose` share.

use anyhow::{Context, Result};

use super::scope::ScopeArg;
use crate::disclosure::authority::Authority;
use crate::disclosure::cases::Cases;
use crate::disclosure::code::{self, Revision};
use crate::disclosure::subject::Subject;
use crate::disclosure::timeline::Terms;
use crate::findings;
use crate::pipeline::{Change, Outcome, Request};
use crate::proof::clock;
use crate::proof::evidence::Log;
use crate::proof::local::Local;
use crate::proof::scope::Scope;
use crate::repo::Workspace;

/// The project's findings, scope and records, for the commands that work on one case.
pub struct CaseFile {
    pub workspace: &'static Workspace,
    pub scope: Option<Scope>,
    pub outcome: Outcome,
    pub local: Local,
    log: Log,
}

impl CaseFile {
    pub fn open(scope: &ScopeArg, key: &str) -> Result<Self> {
        let pipeline = super::open_pipeline()?;
        let (workspace, local) = (pipeline.workspace(), super::open_records(pipeline.workspace())?);
        let mut outcome = pipeline.run(&scope.request(workspace))?;
        // A lesser finding shows only where there is no base.
        if findings::find(&outcome.tip.findings, key)?.is_none() {
            let whole = pipeline.run(&Request { change: Change::Everything, ..scope.request(workspace) })?;
            if findings::find(&whole.tip.findings, key)?.is_some() {
                outcome = whole;
            }
        }
        Ok(Self { workspace, scope: scope.record(workspace)?, outcome, log: Log::open(&local)?, local })
    }

    /// Changes the case that `key` names, after bringing it up to date with the project.
    pub fn update<T>(&mut self, key: &str, change: impl FnOnce(&mut Cases, usize, &mut Log) -> Result<T>) -> Result<T> {
        let subject = self.subject(key)?;
        let unknown = || format!("no finding or report has the key {key}: `bugb triage --all` lists the findings");
        if subject.is_none() {
            Cases::load(&self.local)?.find(key)?.with_context(unknown)?;
        }
        // The case is stored first, so that no event reaches the log without a case to follow it.
        let index = Cases::update(&self.local, |cases| {
            let index = match subject {
                Some(subject) => {
                    let seen = self.log.about(&subject.hex).map(|record| record.at).min().unwrap_or_else(clock::now);
                    cases.note(subject, seen)
                }
                None => cases.find(key)?.with_context(unknown)?,
            };
            cases.cases[index].follow(self.log.records());
            if let Some(scope) = &self.scope {
                cases.cases[index].rest_on(Authority::of(scope, &self.log), Terms::of(Some(scope)));
            }
            Ok(index)
        })?;
        Cases::update(&self.local, |cases| change(cases, index, &mut self.log))
    }

    fn subject(&self, key: &str) -> Result<Option<Subject>> {
        let (outcome, tip) = (&self.outcome, &self.outcome.tip);
        let Some(index) = findings::find(&tip.findings, key)? else { return Ok(None) };
        let finding = &tip.findings[index];
        let shown = |path: &str| {
            let line = |(text, number): (&str, u32)| {
                if tip.model.is_shielded(path, number) { "(under @shield)" } else { text }.to_owned()
            };
            Some(tip.masked_source(path)?.lines().zip(1..).map(line).collect())
        };
        Ok(Some(Subject {
            revision: self.workspace.git().map(|git| Revision::of(finding, git)).transpose()?.flatten(),
            code: code::excerpts(finding, shown),
            ..Subject::of(finding, &outcome.assessments[index], outcome.rules.catalogue().get(&finding.rule))
        }))
    }
}

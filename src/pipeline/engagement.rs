//! Brings in the scope file's exclusions, and what only this clone knows: imports, probes, reports and opinions.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::{Change, Evaluated, Outcome, Request};
use crate::findings::Seats;
use crate::proof::imports;
use crate::proof::judge::{self, Judge};
use crate::proof::local::Local;
use crate::proof::probe::{Conclusion, Results};
use crate::proof::scope::{self, Problem, Reach};
use crate::repo::Workspace;
use crate::triage::{self, Excluded, Exclusion, Measurement, Opinion};

impl Outcome {
    pub(super) fn engage(&mut self, request: &Request, workspace: &Workspace) -> Result<()> {
        // A change under `--policy-from` could bring its own records, and they describe no commit.
        let is_local = request.local
            && request.policy_from.is_none()
            && matches!(request.change, Change::Everything | Change::Since(_) | Change::Unpushed);
        self.read_scopes(request, is_local.then_some(workspace.root()))?;
        if !is_local {
            return Ok(());
        }
        let local = crate::records::open(workspace, |note| self.notices.push(note.to_owned()))?;
        self.local.earlier_reports = crate::disclosure::cases::Cases::load(&local)?.earlier_reports();
        self.apply_probes(&Results::load(&local)?);
        self.add_imports(&local)
    }

    /// Each side has its own scope file, unless one is named. In the working tree it counts even if git ignores it.
    fn read_scopes(&mut self, request: &Request, root: Option<&Path>) -> Result<()> {
        let sides = [&mut self.tip].into_iter().chain(&mut self.bases).chain(&mut self.trusted);
        if let Some(path) = &request.scope {
            let (bytes, file) = (std::fs::read(path), path.display().to_string());
            let named = exclusions(&bytes.with_context(|| format!("cannot read the scope file {file}"))?, &file);
            let named = named.map_err(|problems| scope::Invalid { file, problems })?;
            sides.for_each(|side| side.exclusions = Some(named.clone()));
            return Ok(());
        }
        for (index, side) in sides.enumerate() {
            let on_disk = || std::fs::read(root.filter(|_| index == 0)?.join(scope::FILE_NAME)).ok();
            let bytes =
                side.snapshot.file(scope::FILE_NAME).and_then(|file| side.snapshot.read(file).ok()).or_else(on_disk);
            match bytes
                .filter(|bytes| scope::is_scope(bytes))
                .map(|bytes| exclusions(&bytes, scope::FILE_NAME))
                .transpose()
            {
                Ok(found) => side.exclusions = found,
                Err(problems) if index == 0 => {
                    self.notices.push(format!(
                        "{} excludes nothing, since it has a fault: {}",
                        scope::FILE_NAME,
                        problems[0]
                    ));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    fn apply_probes(&mut self, results: &Results) {
        let mut findings = std::mem::take(&mut self.tip.findings);
        for finding in &mut findings {
            let conclusion = results.apply(finding, &|path| self.tip.source(path));
            let hex = || finding.identity.hex.clone();
            match conclusion {
                Some(Conclusion::Confirmed { least, .. }) => {
                    let (profile, role, exercised) = (least.profile, least.role, least.exercised);
                    self.local
                        .measurements
                        .insert(hex(), Measurement { profile, role, exercised, least: least.doubt.is_none() });
                    self.local.obstacles.extend(least.doubt.map(|doubt| (hex(), doubt)));
                }
                Some(Conclusion::Inconclusive { note }) => drop(self.local.obstacles.insert(hex(), note)),
                Some(Conclusion::NotReproduced { .. }) | None => {}
            }
        }
        self.tip.findings = findings;
    }

    fn add_imports(&mut self, local: &Local) -> Result<()> {
        let Evaluated { findings, model, entry_points, .. } = &mut self.tip;
        let imported = imports::join(local, findings, self.rules.catalogue())?;
        let seats = Seats::of(model, entry_points);
        for mut finding in imported.findings {
            finding.asset = seats.asset_of(model, &finding).unwrap_or(finding.asset);
            // They are part of no change.
            finding.new = self.bases.is_empty();
            findings.push(finding);
        }
        findings.sort_by(|a, b| (&a.place, &a.identity.hex).cmp(&(&b.place, &b.identity.hex)));
        self.tip.withheld = imported.credentials;
        Ok(())
    }

    /// Asks a model about each new and open finding, the gravest first, and returns sentences on how that went.
    /// Only the assessments are made again: the findings and the gate are not touched.
    pub fn add_opinions(&mut self, local: Local) -> Result<Vec<String>> {
        let mut judge = Judge::new(&self.settings.judge, local)?;
        let rows = self.tip.findings.iter().zip(&self.assessments).zip(&self.novelty);
        let mut open: Vec<_> = rows
            .filter(|((_, it), novelty)| novelty.is_some() && it.disposition.is_open())
            .map(|((it, _), _)| it)
            .collect();
        open.sort_by_key(|finding| std::cmp::Reverse((finding.severity, finding.verdict.confidence)));
        let mut silences: BTreeMap<String, usize> = BTreeMap::new();
        for finding in &open {
            let (hex, model) = (&finding.identity.hex, judge.client.model.clone());
            let question = judge::question(finding, &self.tip.model, &|path| self.tip.masked_source(path));
            let answer = match question.filter(|_| !self.tip.is_withheld(&finding.place.path, finding.place.span.line))
            {
                Some(question) => judge.opinion(hex, &question)?,
                None => Err("not asked, since it is a secret or under @shield".into()),
            };
            match answer {
                Ok(judge::Answer { exploitable, in_scope, false_alarm, reason }) => {
                    self.local.opinions.insert(
                        hex.clone(),
                        Opinion { language_model: model, exploitable, in_scope, false_alarm, reason },
                    );
                }
                Err(reason) => *silences.entry(reason).or_default() += 1,
            }
        }
        let tally = format!(
            "{} gave an opinion on {} of {} open findings.",
            judge.client.model,
            self.local.opinions.len(),
            open.len()
        );
        self.assessments = triage::assess(self.tip.side(), &self.triage_bases(), &self.triage_policy()).assessments;
        Ok([tally]
            .into_iter()
            .chain(silences.iter().map(|(reason, count)| format!("No opinion on {count}: {reason}.")))
            .collect())
    }
}

fn exclusions(bytes: &[u8], file: &str) -> Result<Vec<Exclusion>, Vec<Problem>> {
    let exclusion = |entry: scope::Entry| Exclusion {
        target: if entry.reach == Reach::Asset { Excluded::Asset(entry.value) } else { Excluded::Path(entry.value) },
        reason: entry.reason,
        file: file.to_owned(),
    };
    Ok(scope::documented_exclusions(bytes)?.into_iter().map(exclusion).collect())
}

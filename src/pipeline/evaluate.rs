//! From a snapshot's scan to its findings and its threat model.

use anyhow::{Context, Result};

use super::evidence::Evidence;
use super::jobs::Job;
use super::{Evaluated, Gap, parsing, roles};
use crate::analysis::{self, Analysis, DoubtKind, EntryKind, EntryPoint, FileRole, Flaw};
use crate::findings::{self, Finding, Seats, annotated};
use crate::rules::catalogue::{Catalogue, Rule};
use crate::syntax::facts::QuickMatch;
use crate::threats::ThreatModel;
use crate::triage::{Audience, Records};

impl Evidence<'_> {
    pub fn evaluate(&self) -> Result<Evaluated> {
        self.with_flaws(analysis::flaws_against(&self.scan.analysis, &[]), Vec::new())
    }

    /// With what was lost since `bases`, and the files in which that could not be looked for.
    /// `more` are findings from elsewhere, which take their keys together with the snapshot's own.
    pub fn evaluate_change(&self, bases: &[Evidence], more: Vec<Finding>) -> Result<(Evaluated, Vec<Gap>)> {
        let analyses: Vec<&Analysis> = bases.iter().map(|base| &base.scan.analysis).collect();
        let mut flaws = analysis::flaws_against(&self.scan.analysis, &analyses);
        let (lost, mut gaps) = self.weakened_since(bases, &flaws);
        flaws.extend(lost);
        super::timings::lap("finding lost defences");
        gaps.extend(self.add_unproved(bases, &mut flaws));
        let has_own_flaws = flaws == self.scan.analysis.flaws;
        flaws.extend(self.scan.analysis.lesser.iter().filter(|it| bases.is_empty() && self.serves(&it.entry)).cloned());
        let mut evaluated = self.with_flaws(flaws, more)?;
        evaluated.findings.retain(|it| !it.is_lesser || bases.is_empty());
        let count = evaluated.findings.len();
        self.drop_judged_matches(bases, &mut evaluated.findings);
        drop_vaguer_hashes(&mut evaluated.findings);
        evaluated.is_as_if_alone = has_own_flaws && count == evaluated.findings.len();
        super::timings::lap("searching from the sinks");
        Ok((evaluated, gaps))
    }

    fn with_flaws(&self, flaws: Vec<Flaw>, more: Vec<Finding>) -> Result<Evaluated> {
        let (snapshot, entry_points) = (&self.side.snapshot, &self.scan.analysis.entry_points);
        let mut found = self.traced_and_matched(flaws)?;
        let mut models = self.scan.models.clone();
        for &file in &self.inventory.searched {
            if let Ok(Some(text)) = &self.searched[&Job::search(snapshot, file).key] {
                models.extend((!text.model.is_empty()).then(|| (file.path.clone(), text.model.clone())));
                for secret in &text.secrets {
                    found.push(secret_finding(&file.path, secret, self.rules.catalogue())?);
                }
            }
        }
        let secrets = found.iter().filter_map(|it| Some((it.place.path.clone(), it.secret.as_ref()?.span?))).collect();
        found.extend(more);
        let mut model = ThreatModel::with_imported(models, |path| self.role(path) == FileRole::Imported);
        model.anchor_sidecars(|path| parsing::facts_of(snapshot, path, self.rules, self.store));
        findings::tell_twins_apart(&mut found);
        let seats = Seats::of(&model, entry_points);
        for finding in &mut found {
            if let Some(asset) = seats.asset_of(&model, finding) {
                finding.asset = asset;
            }
        }
        let mut declared = annotated::declared(&model, &seats, &found, entry_points, self.rules.catalogue());
        findings::tell_twins_apart(&mut declared);
        found.append(&mut declared);
        found.sort_by(|a, b| (&a.place, &a.identity.hex).cmp(&(&b.place, &b.identity.hex)));
        Ok(Evaluated {
            name: self.side.name.clone(),
            commit: self.side.commit,
            snapshot: snapshot.clone(),
            findings: found,
            secrets,
            is_as_if_alone: true,
            entry_points: entry_points.clone(),
            scan: self.scan.clone(),
            audiences: self.audiences(),
            model,
            records: Records::of(snapshot),
            exclusions: None,
            partners: Vec::new(),
            withheld: Default::default(),
        })
    }

    fn audiences(&self) -> Vec<Audience> {
        let audience = |(entry, is_open): (&EntryPoint, bool)| {
            let path = &entry.handler.path;
            let (top, name) = (path.split('/').next().unwrap_or_default(), path.rsplit('/').next().unwrap_or_default());
            // Further down, a folder of routes may well be called `docs`.
            let is_script = match entry.kind {
                EntryKind::CommandLine => {
                    roles::is_for_development(path) || (top != "bin" && analysis::is_developers(path))
                }
                _ => roles::is_for_development(&format!("{top}/{name}")),
            };
            match self.serves(entry) && self.is_application(path) && !is_script {
                false => Audience::Developers,
                true if is_open => Audience::Everyone,
                true => Audience::Users,
            }
        };
        self.scan.analysis.entry_points.iter().zip(self.scan.analysis.meant_to_be_open()).map(audience).collect()
    }

    /// Whether the application has this entry point. A flaw that it reaches can stop a push, wherever the sink is.
    fn serves(&self, entry: &EntryPoint) -> bool {
        match self.role(&entry.registration.path) {
            FileRole::Application => true,
            // Importing a library does not run it as a program.
            FileRole::Imported => entry.kind != EntryKind::CommandLine,
            FileRole::Test | FileRole::Vendored | FileRole::Generated => false,
        }
    }

    fn traced_and_matched(&self, flaws: Vec<Flaw>) -> Result<Vec<Finding>> {
        let mut found = Vec::new();
        for flaw in flaws {
            let can_stop = self.serves(&flaw.entry);
            let rule = rule(self.rules.catalogue(), &flaw.rule)?;
            found.push(Finding::of_flaw(flaw, rule, can_stop));
        }
        for (path, matched, function) in &self.scan.matches {
            let rule = rule(self.rules.catalogue(), &matched.rule)?;
            if rule.lesser && !self.is_application(path) {
                continue;
            }
            let mut finding = Finding::of_match(path, matched, function.as_ref(), rule, self.is_application(path));
            // No trace shows that a match is deployed, and here its place says that it is not.
            if roles::is_for_development(path) {
                let why =
                    "the file's name says that it is for development, and bugb cannot tell whether it is deployed";
                finding.verdict.lower(DoubtKind::Untraced, format!("{}; {why}", finding.message.trim_end_matches('.')));
            }
            found.push(finding);
        }
        Ok(found)
    }
}

/// A password's quick hash is one finding, however weak the hash is besides.
fn drop_vaguer_hashes(findings: &mut Vec<Finding>) {
    let line = |it: &Finding| (it.place.path.clone(), it.place.span.line);
    let of_passwords: Vec<_> = findings.iter().filter(|it| it.rule == "weak-password-hash").map(line).collect();
    findings.retain(|it| it.rule != "weak-hash" || !of_passwords.contains(&line(it)));
}

fn rule<'a>(catalogue: &'a Catalogue, id: &str) -> Result<&'a Rule> {
    catalogue.get(id).with_context(|| format!("a model or query names the rule `{id}`, which does not exist"))
}

/// A secret stops a push wherever it is.
pub(super) fn secret_finding(path: &str, secret: &QuickMatch, catalogue: &Catalogue) -> Result<Finding> {
    Ok(Finding::of_match(path, secret, None, rule(catalogue, &secret.rule)?, true))
}

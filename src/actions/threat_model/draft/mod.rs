//! Drafts a threat model from the analysis.
//!
//! A draft only describes. Before anyone sees it, the project is analysed with it in place, and a file whose findings
//! it would move is left alone: its asset is then named after its path, in the file of definitions.

mod access;
mod assets;
mod contacts;
mod grouping;
mod outline;
mod patch;
mod placing;
mod sheets;
mod words;

use std::collections::{BTreeMap, BTreeSet};

use access::Access;
use anyhow::{Context, Result, bail, ensure};
use grouping::Subject;
use outline::{Block, Home, Outline};
pub use patch::EditedFile;
use sheets::Sheets;

use crate::pipeline::{Outcome, Pipeline, Request};
use crate::repo::{Buffers, File};
use crate::text::count;
use crate::threats::{Kind, Level};
use crate::triage::store::Store;
use crate::triage::{self, Assessment, Disposition, Excluded, entitlement};

/// How often the draft is made again, each time sparing the files that it must not touch.
const ATTEMPTS: usize = 4;

pub struct Draft {
    pub files: Vec<EditedFile>,
    pub annotations: usize,
    /// The project as it is without the draft.
    pub outcome: Outcome,
}

impl Draft {
    /// For the working tree, with `buffers` laid over it. It holds only what the model lacks.
    pub fn new(pipeline: &Pipeline, buffers: &Buffers) -> Result<Self> {
        let run = |buffers: Buffers| pipeline.run(&Request { buffers, ..Request::local(None) });
        let (outcome, mut spared) = (run(buffers.clone())?, BTreeSet::new());
        for _ in 0..ATTEMPTS {
            let sheets = Sheets::new(&outcome, &spared);
            let (blocks, definitions) = (outline(&outcome, &sheets), placing::definitions_file(&outcome.tip, &sheets));
            let disturbed = match placing::place(&blocks, &definitions, &outcome.tip, &sheets) {
                Ok(files) if files.is_empty() => return Ok(Self { files, annotations: 0, outcome }),
                Ok(files) => {
                    refuse_ignored(pipeline, &files)?;
                    let edited = files.iter().map(|file| (file.path.clone(), file.new_text().into()));
                    let disturbed = disturbed(&outcome, &run(buffers.clone().into_iter().chain(edited).collect())?);
                    if disturbed.is_empty() {
                        return Ok(Self { files, annotations: blocks.values().map(Vec::len).sum(), outcome });
                    }
                    disturbed
                }
                Err(faulty) => faulty,
            };
            let known = spared.len();
            spared.extend(disturbed);
            if spared.len() == known {
                break;
            }
        }
        let paths = triage::drift::some_of(spared);
        bail!("no draft was made, since each that was tried would change what is reported of {paths}")
    }

    /// Makes the draft and writes it. A file with unsaved changes is an error, and nothing is written.
    pub fn write(pipeline: &Pipeline, buffers: &Buffers) -> Result<Self> {
        let store = Store::lock(pipeline.workspace())?;
        let draft = Self::new(pipeline, buffers)?;
        for EditedFile { path, old, .. } in &draft.files {
            let is_buffer = draft.outcome.tip.snapshot.file(path).is_some_and(File::is_unsaved);
            let cause =
                if is_buffer { "has unsaved changes: save it first" } else { "changed while it was being read" };
            ensure!(
                store.read(path)?.as_deref() == old.as_deref().map(str::as_bytes),
                "nothing was written: {path} {cause}"
            );
        }
        for file in &draft.files {
            store.write(&file.path, &file.new_text()).context("only a part of the draft was written")?;
        }
        Ok(draft)
    }

    /// With whether `git apply` can use it as it is.
    pub fn patch(&self) -> (String, bool) {
        let (patches, exact): (Vec<String>, Vec<bool>) = self.files.iter().map(EditedFile::patch).unzip();
        (patches.concat(), !exact.contains(&false))
    }

    /// Such as `30 annotations in 5 files`, or why there are none.
    pub fn extent(&self) -> Result<String, &'static str> {
        match self.annotations {
            0 if self.outcome.tip.survey().entries.is_empty() => Err(
                "There is nothing to draft, since bugb found no entry point. `bugb doctor` shows what it cannot see.",
            ),
            0 => Err("There is nothing to add to the threat model."),
            annotations => Ok(format!("{} in {}", count(annotations, "annotation"), count(self.files.len(), "file"))),
        }
    }
}

fn outline(outcome: &Outcome, sheets: &Sheets) -> BTreeMap<Home, Block> {
    let (tip, survey, policy) = (&outcome.tip, outcome.tip.survey(), outcome.triage_policy());
    let excluded = tip.exclusions.iter().flatten().filter_map(|it| match &it.target {
        Excluded::Asset(asset) => Some(tip.model.canonical(Kind::Asset, asset)),
        Excluded::Path(_) => None,
    });
    let excluded: Vec<String> = excluded.collect();
    let entitled = entitlement::entitlements(&tip.model).filter_map(|(_, claim)| claim.asset.clone());
    let reported = policy.earlier_reports.iter().flatten().map(|report| report.asset.clone());
    let relied_on: Vec<String> = entitled.chain(reported).chain(excluded.clone()).collect();

    let (mut outline, access) = (Outline::new(&tip.model, excluded), Access::new(&survey, sheets));
    assets::reserve_callers(&mut outline);
    access.add_actors(&mut outline, &triage::standings(tip.side(), &[], &policy));
    let groups = grouping::groups(&survey);
    let mounting = grouping::mounting_folders(&groups);
    let is_mounting = |subject: &Subject| matches!(subject, Subject::File(path) if mounting.contains(path));
    let groups = groups.into_iter().map(|it| (is_mounting(&it.0), it));
    let assets: Vec<_> = groups
        .filter_map(|(is_mounting, it)| assets::declare(it, is_mounting, &mut outline, &survey, sheets, &relied_on))
        .collect();
    for asset in &assets {
        assets::add_callers(asset, &mut outline);
        access.add_mitigations(asset, &mut outline);
    }
    contacts::add_flows(&assets, &mut outline, &survey);
    outline.blocks
}

/// An ignored file is never read, so whatever it defined would be missing.
fn refuse_ignored(pipeline: &Pipeline, files: &[EditedFile]) -> Result<()> {
    let Some(git) = pipeline.workspace().git() else { return Ok(()) };
    match files.iter().find(|file| file.old.is_none() && git.run(&["check-ignore", "--", &file.path]).is_ok()) {
        Some(file) => {
            bail!("git ignores {}, where the draft keeps its definitions: take it out of .gitignore", file.path)
        }
        None => Ok(()),
    }
}

/// The files of the findings that the draft adds, drops, lifts or lowers, and of the errors that it brings.
fn disturbed(before: &Outcome, after: &Outcome) -> Vec<String> {
    let mut paths = moved(before, after, |old, new| old == Disposition::Informational && new.is_open());
    paths.extend(moved(after, before, |_, _| true));
    let errors = |outcome| super::problems(outcome).into_iter().filter(|problem| problem.level == Level::Error);
    let known: BTreeSet<(String, String)> = errors(before).map(|problem| (problem.path, problem.code)).collect();
    paths.extend(errors(after).map(|it| (it.path, it.code)).filter(|it| !known.contains(it)).map(|(path, _)| path));
    paths
}

/// The files of each finding of `one` that `other` lacks or judges otherwise, but for a disposition that `may_become` another.
fn moved(one: &Outcome, other: &Outcome, may_become: impl Fn(Disposition, Disposition) -> bool) -> Vec<String> {
    let others = other.tip.findings.iter().zip(&other.assessments);
    let others: BTreeMap<_, _> = others.map(|(finding, it)| (&finding.identity.hex, (finding, it))).collect();
    let standing =
        |it: &Assessment| (it.stopping, it.lifted_by.as_ref().map(|lift| lift.by), it.severity_by_config.default);
    let mut paths = Vec::new();
    for (finding, assessment) in one.tip.findings.iter().zip(&one.assessments) {
        let is_kept = others.get(&finding.identity.hex).is_some_and(|(twin, its)| {
            (twin.verdict.status, standing(its)) == (finding.verdict.status, standing(assessment))
                && (its.disposition == assessment.disposition || may_become(assessment.disposition, its.disposition))
        });
        if !is_kept {
            let places = finding.verdict.trace.iter().map(|step| &step.place).chain([&finding.place]);
            paths.extend(places.map(|place| place.path.clone()));
        }
    }
    paths
}

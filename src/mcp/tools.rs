//! What each tool takes and does. The comments on the arguments are what an agent reads.

use anstream::adapter::strip_str;
use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::actions::{self, entitle};
use crate::pipeline::{Change, Pipeline, Request};
use crate::report::routes::Matrix;
use crate::report::{self, Report};
use crate::rules::page::page;
use crate::text::{printable, shown};
use crate::triage::entitlement::Draft;

#[derive(Deserialize, JsonSchema)]
struct NamedChange {
    /// What the staged files add to HEAD.
    #[serde(default)]
    staged: bool,
    /// What the working tree adds to this revision, such as HEAD or origin/main.
    since: Option<String>,
    /// What B adds to A (A..B), or to their merge base (A...B).
    range: Option<String>,
}

impl NamedChange {
    fn or(self, otherwise: Change) -> Result<Change> {
        Ok(match (self.staged, self.since, self.range) {
            (false, None, None) => otherwise,
            (true, None, None) => Change::Staged,
            (false, Some(revision), None) => Change::Since(revision),
            (false, None, Some(range)) => Change::Range(range),
            _ => bail!("give only one of staged, since and range"),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Checking {
    #[serde(flatten)]
    change: NamedChange,
    /// List old and closed findings too.
    #[serde(default)]
    all: bool,
    /// The most findings to list, the gravest first. The default is 20.
    limit: Option<u32>,
}

pub fn check(pipeline: &Pipeline, args: Checking) -> Result<Value> {
    let run = |change| pipeline.run(&Request { change, ..Request::local(None) });
    let outcome = args.change.or(Change::Unpushed).and_then(run).context("not checked")?;
    let report = Report::new(&outcome, report::Options { all: args.all, push: false });
    Ok(report.digest(args.limit.unwrap_or(20) as usize))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Explaining {
    /// A finding's key, the start of its hex part, or a rule's id.
    key: String,
    #[serde(flatten)]
    change: NamedChange,
}

pub fn explain(pipeline: &Pipeline, args: Explaining) -> Result<String> {
    let (key, change) = (args.key.trim(), args.change.or(Change::Everything)?);
    if actions::hex_of(key).is_none() {
        let outcome = pipeline.run(&Request { change, ..Request::default() })?;
        let page = page(actions::rule_named(key, outcome.rules.catalogue())?);
        return Ok(page.lines().map(|line| format!("{}\n", printable(line))).collect());
    }
    let (outcome, index) = actions::locate(pipeline, key, change)?;
    Ok(strip_str(&Report::for_an_agent(&outcome).explain(index)).to_string())
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    /// Only the entry points whose route or file contains this text.
    containing: Option<String>,
    #[serde(flatten)]
    change: NamedChange,
}

pub fn routes(pipeline: &Pipeline, args: Listing) -> Result<Value> {
    let outcome = pipeline.run(&Request { change: args.change.or(Change::Everything)?, ..Request::default() })?;
    let mut matrix: Value = serde_json::from_str(&Matrix::new(&outcome).json())?;
    if let (Some(part), Some(routes)) = (args.containing, matrix["routes"].as_array_mut()) {
        routes
            .retain(|it| ["route", "path"].iter().any(|&name| it[name].as_str().is_some_and(|it| it.contains(&part))));
    }
    Ok(matrix)
}

pub fn threat_model(pipeline: &Pipeline) -> Result<Value> {
    let mut outcome = pipeline.run(&Request::default())?;
    let mut problems = actions::model::problems(&outcome);
    let model = &outcome.tip.model;
    problems.retain(|problem| !model.is_shielded(&problem.path, problem.span.line));
    let open = model.annotations.iter().filter(|it| !model.is_shielded(&it.path, it.annotation.span.line));
    outcome.tip.model = model.with_annotations(open.cloned().collect());
    Ok(actions::model::masked(json!({
        "version": 1,
        "model": actions::model::document(&outcome, pipeline.workspace()),
        "problems": problems.iter().map(actions::model::problem_record).collect::<Vec<_>>(),
        "not_read": outcome.coverage.not_analysed.iter().filter(|gap| !gap.expected).collect::<Vec<_>>(),
    })))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Proposing {
    /// The finding's key, or the start of its hex part. It gives the asset, the threat and the guard.
    key: String,
    /// The role that is entitled, such as Operator or #operator.
    actor: String,
    /// What it is entitled to, in one word, such as choose-export-path.
    capability: String,
    /// Why this is by design. Its first path:line is the citation; without one, the finding's guard is cited.
    reason: String,
    /// Your name as an agent.
    by: Option<String>,
}

pub fn propose(pipeline: &Pipeline, args: Proposing) -> Result<Value> {
    let (outcome, index) = actions::locate(pipeline, &args.key, Change::Everything)?;
    let draft = Draft {
        finding: Some(&outcome.tip.findings[index]),
        actor: args.actor,
        capability: args.capability,
        rationale: args.reason,
        // Whatever name it gives, the ledger must not pass it off as a person.
        by: args.by.map_or_else(|| "an agent".to_owned(), |name| format!("an agent ({name})")),
        ..Draft::default()
    };
    let (proposal, receipt) = entitle::propose(pipeline.workspace(), &outcome, &draft)?;
    let next = format!("Ask a person to run `bugb entitle review {}`.", proposal.id);
    let lines = receipt.lines.iter().chain([&next]).map(|line| shown(line)).collect::<Vec<_>>();
    Ok(
        json!({"version": 1, "id": proposal.id, "status": proposal.status, "message": lines.join("\n"), "notes": receipt.notes}),
    )
}

//! The tools about findings, routes and entitlements. The comments on the arguments are what an agent reads.

use anstream::adapter::strip_str;
use anyhow::{Context, Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::paging::{Paging, shorten};
use crate::actions::entitle::Desk;
use crate::actions::threat_model::masked;
use crate::actions::{self, entitle};
use crate::pipeline::{Change, Outcome, Pipeline, Request};
use crate::report::routes::Matrix;
use crate::report::{self, Report};
use crate::rules::page::page;
use crate::text::{printable, shown};
use crate::triage::entitlement::Draft;
use crate::triage::ledger::State;

/// `list_questions` has the rest.
const QUESTIONS_BESIDE_FINDINGS: u32 = 5;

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
    #[serde(flatten)]
    filter: Filter,
    #[serde(flatten)]
    paging: Paging,
}

#[derive(Deserialize, JsonSchema)]
struct Filter {
    /// Only those of this rule, such as sql-injection.
    rule: Option<String>,
    /// Only those whose file's path contains this text.
    containing: Option<String>,
}

impl Filter {
    fn apply(&self, mut records: Vec<Value>) -> Vec<Value> {
        records.retain(|it| {
            self.rule.as_ref().is_none_or(|rule| it["rule"] == **rule) && has(it, &["path"], &self.containing)
        });
        records
    }
}

/// Whether one of these fields contains the text, if there is one.
fn has(record: &Value, fields: &[&str], text: &Option<String>) -> bool {
    text.as_ref()
        .is_none_or(|text| fields.iter().any(|&name| record[name].as_str().is_some_and(|it| it.contains(text))))
}

fn unpushed(pipeline: &Pipeline, change: NamedChange) -> Result<Outcome> {
    let run = |change| pipeline.run(&Request { change, ..Request::local(None) });
    change.or(Change::Unpushed).and_then(run).context("not checked")
}

pub fn check(pipeline: &Pipeline, args: Checking) -> Result<Value> {
    let outcome = unpushed(pipeline, args.change)?;
    let report = Report::new(&outcome, report::Options { all: args.all, push: false });
    let (mut answer, findings) = (report.digest(), args.paging.cut(args.filter.apply(report.agent_findings())));
    findings.describe(&mut answer);
    findings.put_beside(&mut answer, "findings");
    let questions = args.paging.first().with_default(QUESTIONS_BESIDE_FINDINGS);
    questions.cut(args.filter.apply(report.agent_questions())).put_beside(&mut answer, "questions");
    ["lifted", "not_analysed", "notices"].iter().for_each(|name| shorten(&mut answer, name));
    Ok(answer)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Asking {
    #[serde(flatten)]
    change: NamedChange,
    #[serde(flatten)]
    filter: Filter,
    #[serde(flatten)]
    paging: Paging,
}

pub fn questions(pipeline: &Pipeline, args: Asking) -> Result<Value> {
    let (outcome, mut answer) = (unpushed(pipeline, args.change)?, json!({"version": 1}));
    let questions = Report::for_an_agent(&outcome).agent_questions();
    args.paging.cut(args.filter.apply(questions)).put(&mut answer, "questions");
    Ok(answer)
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
    /// Only those with no guard at all.
    #[serde(default)]
    unguarded: bool,
    #[serde(flatten)]
    change: NamedChange,
    #[serde(flatten)]
    paging: Paging,
}

pub fn routes(pipeline: &Pipeline, args: Listing) -> Result<Value> {
    let outcome = pipeline.run(&Request { change: args.change.or(Change::Everything)?, ..Request::default() })?;
    let mut matrix: Value = serde_json::from_str(&Matrix::new(&outcome).json())?;
    let is_open = |it: &Value| ["authentication", "role", "object_check"].iter().all(|&kind| it[kind] == json!([]));
    let is_wanted = |it: &Value| {
        it.is_object() && has(it, &["route", "path"], &args.containing) && (!args.unguarded || is_open(it))
    };
    let routes = matrix["routes"].as_array().into_iter().flatten().filter(|it| is_wanted(it)).cloned().collect();
    args.paging.cut(routes).put(&mut matrix, "routes");
    if let Some(changes) = matrix["changes"].as_array_mut() {
        changes.retain(|it| is_wanted(&it["before"]) || is_wanted(&it["after"]));
        shorten(&mut matrix, "changes");
    }
    ["not_analysed", "partly_analysed"].iter().for_each(|name| shorten(&mut matrix["coverage"], name));
    Ok(matrix)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListingProposals {
    /// Only those in this state: proposed, accepted, rejected or deferred.
    status: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

pub fn proposals(pipeline: &Pipeline, args: ListingProposals) -> Result<Value> {
    let status: Option<State> = serde_json::from_value(json!(args.status)).context("status")?;
    let (desk, mut answer) = (Desk::open(pipeline, &Request::local(None))?, json!({"version": 1}));
    let listed =
        desk.proposals.iter().filter(|it| (status.is_none() || desk.state(it) == status) && !desk.is_shielded(it));
    let record = |proposal| {
        let (mut record, defects) =
            (desk.record(proposal), desk.standing(proposal).into_iter().flat_map(|it| &it.defects));
        record["proposed_by"] = json!(proposal.proposed_by);
        record["why_no_effect"] = defects.map(|defect| defect.reason.as_str()).collect();
        record
    };
    args.paging.cut(listed.map(record).collect()).put(&mut answer, "proposals");
    Ok(masked(answer))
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

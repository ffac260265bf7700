//! The commands that write records. The protocol has no prompt, so the client asks for the words and sends them.

use anstream::adapter::strip_str;
use anyhow::{Context, Result, bail};
use gen_lsp_types::{ExecuteCommandParams, MessageType};
use jiff::civil::Date;
use lsp_server::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::{self, Client};
use super::project::Project;
use super::refusal::{Refusal, parse};
use crate::actions::entitle::{self, Desk, Receipt};
use crate::actions::threat_model;
use crate::pipeline::Outcome;
use crate::repo::Workspace;
use crate::text::{shown, word};
use crate::triage::decision::{Act, Ruling};
use crate::triage::entitlement::Draft;
use crate::triage::ledger::{Proposal, State};
use crate::{actions, findings};

pub const DECIDE: &str = "bugb.decide";
pub const PROPOSE: &str = "bugb.entitle.propose";
const REVIEW: &str = "bugb.entitle.review";
const ACCEPT: &str = "bugb.entitle.accept";
const REJECT: &str = "bugb.entitle.reject";
const DEFER: &str = "bugb.entitle.defer";
const DRAFT: &str = "bugb.model.draft";
const WRITE_DRAFT: &str = "bugb.model.write";
pub const ALL: [&str; 8] = [DECIDE, PROPOSE, REVIEW, ACCEPT, REJECT, DEFER, DRAFT, WRITE_DRAFT];

#[derive(Deserialize)]
struct Deciding {
    key: String,
    #[serde(rename = "as")]
    ruling: Ruling,
    reason: Option<String>,
    by: Option<String>,
    until: Option<Date>,
    /// Also decide on the other members of its group.
    #[serde(default)]
    group: bool,
}

#[derive(Deserialize)]
struct Proposing {
    key: String,
    actor: Option<String>,
    capability: Option<String>,
    reason: Option<String>,
    by: Option<String>,
}

#[derive(Deserialize)]
struct Settling {
    id: String,
    reason: Option<String>,
    by: Option<String>,
}

pub fn execute(params: ExecuteCommandParams, client: &Client, project: Option<&mut Project>) -> Result<Value, Refusal> {
    let command = params.command.as_str();
    if !ALL.contains(&command) {
        return Err(Refusal(ErrorCode::InvalidParams, format!("bugb has no command {command}")));
    }
    let project = project.context("the argument's `uri` must name a file or folder of an open project")?;
    let argument = params.arguments.into_iter().flatten().next().unwrap_or_default();
    let (result, receipt) = match command {
        REVIEW => return Ok(review(project, client)?),
        DRAFT => return Ok(draft(project, client)?),
        WRITE_DRAFT => write_draft(project, client)?,
        DECIDE => decide(project, parse(argument)?)?,
        PROPOSE => propose(project, parse(argument)?)?,
        ACCEPT => settle(project, client, State::Accepted, parse(argument)?)?,
        REJECT => settle(project, client, State::Rejected, parse(argument)?)?,
        _ => settle(project, client, State::Deferred, parse(argument)?)?,
    };
    project.invalidate();
    client::show(MessageType::Info, &receipt.lines.join("\n"));
    receipt.notes.iter().for_each(|note| client::show(MessageType::Warning, note));
    Ok(result)
}

/// The name for a client to offer in its prompt.
pub fn git_user(workspace: &Workspace) -> Option<String> {
    workspace.git()?.config("user.name").ok()?
}

fn person(by: Option<String>) -> Result<String> {
    actions::person(&by.context("this is a person's act, and needs their name in `by`")?)
}

/// The finding as the editor shows it, which may be in unsaved text.
fn locate<'a>(project: &'a Project, key: &str) -> Result<(&'a Outcome, usize)> {
    let outcome = project.outcome().context("the project could not be checked")?;
    let index = findings::find(&outcome.tip.findings, key)?;
    Ok((outcome, index.with_context(|| format!("no finding has the key {key} any longer"))?))
}

fn decide(project: &Project, args: Deciding) -> Result<(Value, Receipt)> {
    let (outcome, index) = locate(project, &args.key)?;
    let (findings, Deciding { ruling, until, .. }) = (&outcome.tip.findings, &args);
    let Some(reason) = &args.reason else {
        let hex = &findings[index].identity.hex;
        let kind = word(ruling) + if args.group { " --group" } else { "" };
        bail!("this editor did not ask for a reason. Save, then run: bugb decide {hex} --as {kind} --reason \"...\"");
    };
    let notes = actions::decide::warning(&findings[index], *ruling).into_iter().collect();
    let act =
        Act { ruling: *ruling, reason: actions::decide::reason(reason, *until)?, until: *until, by: person(args.by)? };
    let indices = if args.group { findings::with_their_groups(findings, &[index]) } else { vec![index] };
    let decisions = actions::decide::record_each(project.workspace(), &outcome.tip, &indices, act)?;
    let files: Vec<&str> = decisions.iter().map(|decision| decision.file.as_str()).collect();
    let lines =
        vec![decisions[0].to_string(), format!("The hook reads only what is committed: commit {}.", files.join(", "))];
    Ok((json!({"file": files[0], "files": files}), Receipt { lines, notes }))
}

fn propose(project: &Project, args: Proposing) -> Result<(Value, Receipt)> {
    let (outcome, index) = locate(project, &args.key)?;
    let finding = &outcome.tip.findings[index];
    let (Some(actor), Some(capability), Some(rationale)) = (args.actor, args.capability, args.reason) else {
        bail!(
            "this editor did not ask for the details. Save, then run: \
             bugb entitle propose {} --actor ROLE --capability WORD --reason \"...\"",
            finding.identity.hex
        );
    };
    let by = args.by.or_else(|| git_user(project.workspace())).unwrap_or_else(|| "unknown".to_owned());
    let draft = Draft { finding: Some(finding), actor, capability, rationale, by, ..Draft::default() };
    let (proposal, receipt) = entitle::propose(project.workspace(), outcome, &draft)?;
    Ok((json!({"id": proposal.id}), receipt))
}

/// Every proposal that awaits a person, with what they should read first.
fn review(project: &Project, client: &Client) -> Result<Value> {
    let desk = Desk::open(&project.pipeline, &project.request(client))?;
    let record = |it: &Proposal| {
        let title = shown(&format!("{} to {}", it.actor, it.capability));
        json!({"id": it.id, "title": title, "page": strip_str(&desk.page(it, &project.pipeline)).to_string()})
    };
    Ok(json!({"by": git_user(project.workspace()), "proposals": desk.awaiting().map(record).collect::<Vec<_>>()}))
}

fn settle(project: &Project, client: &Client, status: State, args: Settling) -> Result<(Value, Receipt)> {
    let entry = entitle::entry(status, person(args.by)?, args.reason.as_deref())?;
    Ok((Value::Null, entitle::decide(&project.pipeline, &project.request(client), &args.id, entry)?))
}

fn draft(project: &Project, client: &Client) -> Result<Value> {
    let draft = threat_model::draft::Draft::new(&project.pipeline, &project.request(client).buffers)?;
    Ok(json!({"patch": draft.patch().0, "summary": draft.extent().unwrap_or_else(str::to_owned)}))
}

fn write_draft(project: &Project, client: &Client) -> Result<(Value, Receipt)> {
    let draft = threat_model::draft::Draft::write(&project.pipeline, &project.request(client).buffers)?;
    let line = draft.extent().map_or_else(str::to_owned, |extent| format!("Wrote {extent}."));
    let files: Vec<&String> = draft.files.iter().map(|file| &file.path).collect();
    Ok((json!({"files": files}), Receipt { lines: vec![line], notes: Vec::new() }))
}

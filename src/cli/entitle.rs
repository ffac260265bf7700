//! `bugb entitle`: proposes entitlements, and lets a person decide on them.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::model::{Listing, print_json};
use super::{Exit, person};
use crate::actions;
use crate::actions::entitle::{self, Desk, Receipt};
use crate::pipeline::{Change, Pipeline, Request};
use crate::text::{shown, table, word};
use crate::triage::entitlement::Draft;
use crate::triage::ledger::{Proposal, State};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Propose that a finding is by design for one actor. It grants nothing until a person accepts it
    Propose(Proposing),
    /// List the proposals and the entitlements in the source
    List {
        /// Only those in this state
        #[arg(long, value_enum)]
        status: Option<State>,
        /// How to print them
        #[arg(long, value_enum, default_value = "text")]
        format: Listing,
    },
    /// Show the cited guard, and every finding that would be lifted
    Review {
        /// The proposal, or the start of its id; without it, all that await a person
        id: Option<String>,
    },
    /// Write the annotation into the source, or renew a stale one
    Accept(Deciding),
    /// Refuse a proposal, or revoke an accepted one
    #[command(mut_arg("reason", |reason| reason.required(true)))]
    Reject(Deciding),
    /// Put a proposal off
    Defer(Deciding),
}

#[derive(clap::Args)]
pub struct Proposing {
    /// The finding's key, or the start of its hex part. It gives the asset, the threat, the guard and the place
    #[arg(required_unless_present_all = ["asset", "threat"])]
    key: Option<String>,
    /// The role that is entitled, such as Operator or '#operator'
    #[arg(long)]
    actor: String,
    /// What it is entitled to, in one word, such as choose-export-path
    #[arg(long)]
    capability: String,
    /// Why this is by design. Its first path is the citation; without one, the finding's guard is cited
    #[arg(long, value_name = "TEXT")]
    reason: String,
    /// The asset, if not the finding's
    #[arg(long)]
    asset: Option<String>,
    /// The threat, if not the finding's
    #[arg(long)]
    threat: Option<String>,
    /// The line above which the annotation is to stand, if not the route's
    #[arg(long, value_name = "FILE:LINE")]
    at: Option<String>,
    /// Who proposes it, a person or an agent; by default git's user
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
}

#[derive(clap::Args)]
pub struct Deciding {
    /// The proposal, or the start of its id
    id: String,
    /// Who decides; at a terminal, git's user is offered
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    /// A note for the ledger
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

pub fn run(command: Command) -> Result<Exit> {
    let pipeline = super::open_pipeline()?;
    match command {
        Command::Propose(args) => propose(pipeline, args)?,
        Command::List { status, format } => list(&Desk::open(pipeline, &Request::local(None))?, status, format)?,
        Command::Review { id } => review(pipeline, id.as_deref())?,
        Command::Accept(args) => decide(pipeline, args, State::Accepted)?,
        Command::Reject(args) => decide(pipeline, args, State::Rejected)?,
        Command::Defer(args) => decide(pipeline, args, State::Deferred)?,
    }
    Ok(Exit::Clean)
}

fn propose(pipeline: &Pipeline, args: Proposing) -> Result<()> {
    let workspace = pipeline.workspace();
    let (outcome, index) = match &args.key {
        Some(key) => {
            actions::locate(pipeline, key, Change::Everything).map(|(outcome, index)| (outcome, Some(index)))?
        }
        None => (pipeline.run(&Request::default())?, None),
    };
    let place = |at: &str| {
        let (file, line) = at.rsplit_once(':')?;
        let (file, line) = (workspace.relative(Path::new(file))?, line.parse::<u32>().ok()?);
        (1..=outcome.tip.source(&file)?.lines().count()).contains(&(line as usize)).then_some((file, line))
    };
    let target =
        args.at.map(|at| place(&at).with_context(|| format!("--at {at} is no line of a file of this project")));
    let git_user = || workspace.git()?.config("user.name").ok()?;
    let draft = Draft {
        finding: index.map(|index| &outcome.tip.findings[index]),
        actor: args.actor,
        capability: args.capability,
        asset: args.asset,
        threat: args.threat,
        rationale: args.reason,
        target: target.transpose()?,
        by: args.by.or_else(git_user).unwrap_or_else(|| "unknown".to_owned()),
    };
    let (proposal, mut receipt) = entitle::propose(workspace, &outcome, &draft)?;
    let id = proposal.id;
    receipt.lines.push(format!("Next: `bugb entitle review {id}`, then `accept`, `reject` or `defer`."));
    print_receipt(&receipt)
}

fn review(pipeline: &Pipeline, id: Option<&str>) -> Result<()> {
    let desk = Desk::open(pipeline, &Request::local(None))?;
    let proposals = match id {
        Some(id) => vec![desk.find(id)?],
        None => desk.awaiting().collect(),
    };
    if proposals.is_empty() {
        return super::print("Nothing awaits review.\n");
    }
    super::print(&proposals.iter().map(|proposal| desk.page(proposal, pipeline)).collect::<Vec<_>>().join("\n"))
}

fn decide(pipeline: &Pipeline, args: Deciding, status: State) -> Result<()> {
    let entry = entitle::entry(status, person::name(args.by, pipeline.workspace())?, args.reason.as_deref())?;
    print_receipt(&entitle::decide(pipeline, &Request::local(None), &args.id, entry)?)
}

fn print_receipt(receipt: &Receipt) -> Result<()> {
    super::print(&receipt.lines.iter().map(|line| shown(line) + "\n").collect::<String>())?;
    receipt.notes.iter().for_each(|note| super::print_note(note));
    Ok(())
}

fn list(desk: &Desk, status: Option<State>, format: Listing) -> Result<()> {
    let listed: Vec<&Proposal> =
        desk.proposals.iter().filter(|it| status.is_none() || desk.state(it) == status).collect();
    let at = |proposal: &Proposal| desk.standing(proposal).map(|standing| standing.located.at());
    if format == Listing::Json {
        return print_json(
            json!({"version": 1, "entitlements": listed.iter().map(|it| desk.record(it)).collect::<Vec<_>>()}),
        );
    }
    if listed.is_empty() {
        return super::print("There are no entitlements or proposals to list.\n");
    }
    let cells = |it: &&Proposal| {
        let status = desk.state(it).map_or_else(|| "not in a ledger".to_owned(), |status| word(&status));
        vec![it.id.clone(), status, desk.effect(it).to_owned(), it.capability.clone(), at(it).unwrap_or_default()]
    };
    super::print(&table(&["id", "status", "effect", "capability", "annotation"], listed.iter().map(cells)))
}

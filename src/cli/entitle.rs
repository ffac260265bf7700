//! `bugb entitle`: proposes entitlements, and lets a person decide on them.

mod accept;
mod review;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;

use super::model::{Listing, print_json};
use super::{Exit, explain, person};
use crate::model::{Claim, one_line};
use crate::pipeline::{Change, Outcome, Pipeline, Request};
use crate::report::text::{shown, table, word};
use crate::triage::entitlement::{self, Draft, Standing, same_grant};
use crate::triage::ledger::{self, Entry, Proposal, State};
use crate::triage::store::Store;
use crate::triage::{self, today};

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
    #[arg(long, value_name = "TEXT", alias = "rationale")]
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
    #[arg(long, value_name = "TEXT", alias = "note")]
    reason: Option<String>,
}

pub fn run(command: Command) -> Result<Exit> {
    let pipeline = super::open_pipeline()?;
    match command {
        Command::Propose(args) => propose(pipeline, args)?,
        Command::List { status, format } => list(&Desk::open(pipeline)?, status, format)?,
        Command::Review { id } => review::run(&Desk::open(pipeline)?, id.as_deref())?,
        Command::Accept(args) => decide(pipeline, args, State::Accepted)?,
        Command::Reject(args) => decide(pipeline, args, State::Rejected)?,
        Command::Defer(args) => decide(pipeline, args, State::Deferred)?,
    }
    Ok(Exit::Clean)
}

/// The working tree's entitlements, wherever they are recorded.
struct Desk {
    outcome: Outcome,
    standings: Vec<Standing>,
    /// The ledger's, then one for each annotation that the ledger does not have.
    proposals: Vec<Proposal>,
}

impl Desk {
    fn open(pipeline: &Pipeline) -> Result<Self> {
        let outcome = pipeline.run(&Request::local(None))?;
        let (tip, records) = (&outcome.tip, &outcome.tip.records);
        if let Some(damage) = records.problems.iter().find(|problem| problem.path == ledger::FILE) {
            bail!(
                "{}:{}: {}\nIt was left as it is: {}",
                damage.path,
                damage.span.line,
                damage.message,
                damage.suggestion
            );
        }
        let standings = triage::standings(tip.side(), &[], &outcome.triage_policy());
        let mut proposals = records.ledger.iter().flat_map(|ledger| ledger.proposals.clone()).collect::<Vec<_>>();
        for standing in &standings {
            if !proposals
                .iter()
                .any(|it| it.id == standing.id() || same_grant(&it.claim(), &standing.claim, &tip.model))
            {
                proposals.push(Proposal::of_annotation(standing));
            }
        }
        Ok(Self { outcome, standings, proposals })
    }

    fn find(&self, id: &str) -> Result<&Proposal> {
        let starts =
            |proposal: &&Proposal| proposal.id.starts_with(id) || proposal.id.starts_with(&format!("ent-{id}"));
        let fitting: Vec<&Proposal> = self.proposals.iter().filter(starts).collect();
        match (fitting.iter().find(|proposal| proposal.id == id), fitting.as_slice()) {
            (Some(proposal), _) | (None, [proposal]) => Ok(proposal),
            (None, []) => bail!("no proposal has the id {id}: see `bugb entitle list`"),
            (None, _) => bail!("{} proposals have an id that starts like {id}, so give more of it", fitting.len()),
        }
    }

    fn in_ledger(&self, proposal: &Proposal) -> bool {
        self.outcome.tip.records.ledger.as_ref().is_some_and(|ledger| ledger.get(&proposal.id).is_some())
    }

    /// Its annotation in the source; of several, the one in the worst state.
    fn standing(&self, proposal: &Proposal) -> Option<&Standing> {
        let is_its = |it: &&Standing| {
            it.id() == proposal.id || same_grant(&it.claim, &proposal.claim(), &self.outcome.tip.model)
        };
        self.standings.iter().filter(is_its).max_by_key(|standing| standing.defects.len())
    }

    /// What the annotation does now: `none`, `in-force`, `stale` or `ineffective`.
    fn effect(&self, proposal: &Proposal) -> &'static str {
        match self.standing(proposal).map(|standing| standing.defects.as_slice()) {
            None => "none",
            Some([]) => "in-force",
            Some(defects) if defects.iter().any(|defect| defect.stale) => "stale",
            Some(_) => "ineffective",
        }
    }
}

fn propose(pipeline: &Pipeline, args: Proposing) -> Result<()> {
    let workspace = pipeline.workspace();
    let (outcome, index) = match &args.key {
        Some(key) => {
            explain::locate(pipeline, key, Change::Everything).map(|(outcome, index)| (outcome, Some(index)))?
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
    let proposal = entitlement::propose(outcome.tip.side(), &draft)?;
    Store::lock(workspace)?.update_ledger(|ledger| Ok(ledger.file(proposal.clone())?))?;

    let (id, annotation) =
        (&proposal.id, crate::model::written(&Claim::Entitles(proposal.claim()), Some(&proposal.rationale)));
    let lines = [
        format!("Proposed {id} in {}:", ledger::FILE),
        format!("  {annotation}"),
        format!("It grants nothing yet. Next: `bugb entitle review {id}`, then `accept`, `reject` or `defer`."),
    ];
    super::print(&lines.map(|line| shown(&line) + "\n").concat())?;
    warn_of_new_ledger(&outcome);
    Ok(())
}

fn warn_of_new_ledger(outcome: &Outcome) {
    if outcome.tip.records.ledger.is_none() && entitlement::entitlements(&outcome.tip.model).next().is_some() {
        super::print_note(
            "the project now keeps a ledger, so each @entitles needs accepting there: see `bugb entitle list`",
        );
    }
}

fn decide(pipeline: &Pipeline, args: Deciding, status: State) -> Result<()> {
    let note = args.reason.as_deref().map(one_line).filter(|note| !note.is_empty());
    ensure!(note.is_some() || status != State::Rejected, "--reason must say why");
    let by = person::name(args.by, pipeline.workspace())?;
    let entry = Entry { status, by, at: today().to_string(), note, ..Entry::default() };
    // The lock comes first, so that no other writer moves the lines that the analysis names.
    let store = Store::lock(pipeline.workspace())?;
    let desk = Desk::open(pipeline)?;
    let proposal = desk.find(&args.id)?;
    if status == State::Accepted {
        return accept::run(&desk, &store, proposal, entry);
    }
    let decided = store.update_ledger(|ledger| Ok(ledger.record(proposal.clone(), entry).standing()))?;
    super::print(&(shown(&format!("{} is {decided}. Commit {}.", proposal.id, ledger::FILE)) + "\n"))?;
    if let Some(standing) = desk.standing(proposal) {
        super::print_note(&format!("the @entitles at {} has no effect now, and can be removed", standing.located.at()));
    }
    warn_of_new_ledger(&desk.outcome);
    Ok(())
}

fn list(desk: &Desk, status: Option<State>, format: Listing) -> Result<()> {
    let state = |proposal: &Proposal| desk.in_ledger(proposal).then_some(proposal.status);
    let listed: Vec<&Proposal> = desk.proposals.iter().filter(|it| status.is_none() || state(it) == status).collect();
    let at = |proposal: &Proposal| desk.standing(proposal).map(|standing| standing.located.at());
    if format == Listing::Json {
        let record = |it: &&Proposal| {
            json!({"id": it.id, "status": state(it), "effect": desk.effect(it), "annotation_at": at(it), "actor": it.actor,
                   "capability": it.capability, "asset": it.asset, "threat": it.threat, "rationale": it.rationale,
                   "history": it.history})
        };
        return print_json(json!({"version": 1, "entitlements": listed.iter().map(record).collect::<Vec<_>>()}));
    }
    if listed.is_empty() {
        return super::print("There are no entitlements or proposals to list.\n");
    }
    let cells = |it: &&Proposal| {
        let status = state(it).map_or_else(|| "not in a ledger".to_owned(), |status| word(&status));
        vec![it.id.clone(), status, desk.effect(it).to_owned(), it.capability.clone(), at(it).unwrap_or_default()]
    };
    super::print(&table(&["id", "status", "effect", "capability", "annotation"], listed.iter().map(cells)))
}

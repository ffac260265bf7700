//! `bugb bounty`.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};

use super::case_file::CaseFile;
use super::scope::ScopeArg;
use super::{Exit, print};
use crate::disclosure::bounty::{self, AssetType, Context, Decision, Resolution};
use crate::disclosure::claim::Claim;
use crate::proof::clock;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// The finding's key, or the start of its hex part
    #[arg(required_unless_present = "context")]
    key: Option<String>,
    /// Decide on a context given as JSON instead
    #[arg(long, value_name = "FILE", exclusive = true)]
    context: Option<PathBuf>,
    #[command(flatten)]
    scope: ScopeArg,
    /// Settle a NEEDS_REVIEW
    #[arg(long, value_name = "DECISION", ignore_case = true, requires = "reason")]
    resolve: Option<Decision>,
    /// Who settles it
    #[arg(long, value_name = "NAME", requires = "resolve")]
    by: Option<String>,
    /// Why
    #[arg(long, value_name = "TEXT", requires = "resolve")]
    reason: Option<String>,
    #[command(flatten)]
    facts: Facts,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Facts that only you know (kept for this finding)")]
struct Facts {
    /// Whether the reporter is in the program
    #[arg(long, value_name = "BOOL")]
    in_program: Option<bool>,
    /// The kind of asset, where the entry point does not show it
    #[arg(long, value_name = "TYPE", ignore_case = true)]
    asset_type: Option<AssetType>,
    /// Whether the program's policy was violated
    #[arg(long, value_name = "BOOL")]
    policy_violation: Option<bool>,
    /// Whether the scope can be read either way
    #[arg(long, value_name = "BOOL")]
    ambiguous_scope: Option<bool>,
    /// Whether the reporter asks for an exception
    #[arg(long, value_name = "BOOL")]
    exception_requested: Option<bool>,
    /// Whether the reporter disputes that it is a duplicate
    #[arg(long, value_name = "BOOL")]
    duplicate_disputed: Option<bool>,
}

impl Facts {
    fn stated(&self) -> Context {
        let Self { in_program, asset_type, policy_violation, ambiguous_scope, exception_requested, duplicate_disputed } =
            *self;
        Context {
            in_program,
            asset_type,
            policy_violation,
            ambiguous_scope,
            exception_requested,
            duplicate_disputed,
            ..Context::default()
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let answer = match &args.context {
        Some(path) => text::json(&bounty::decide(&read_context(path)?)),
        None => text::json(&claim(args)?),
    };
    print(&answer).map(|()| Exit::Clean)
}

fn read_context(path: &Path) -> Result<Context> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    serde_json::from_str(&crate::syntax::decode(&bytes))
        .with_context(|| format!("{} is no bounty context", path.display()))
}

fn claim(args: Args) -> Result<Claim> {
    let key = args.key.unwrap_or_default();
    let mut file = CaseFile::open(&args.scope, &key)?;
    let by = args.resolve.map(|_| super::person::name(args.by, file.workspace)).transpose()?;
    let scope = file.scope.clone();
    file.update(&key, |cases, index, _| {
        cases.cases[index].stated = args.facts.stated().or(cases.cases[index].stated);
        let open = Claim::of(&cases.cases[index], cases, scope.as_ref());
        if open.resolved_by.is_none() {
            cases.cases[index].resolution = None;
        }
        let (Some(decision), Some(by), Some(reason)) = (args.resolve, by, args.reason) else { return Ok(open) };
        ensure!(!reason.trim().is_empty(), "--reason is empty");
        let ruled = bounty::decide(&open.context);
        ensure!(ruled.requires_human, "only NEEDS_REVIEW can be resolved, and this is {}", text::word(&ruled.decision));
        cases.cases[index].resolution =
            Some(Resolution { decision, by, reason, at: clock::now(), context: open.context });
        Ok(Claim::of(&cases.cases[index], cases, scope.as_ref()))
    })
}

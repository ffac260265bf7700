//! `run`: replays a catalog's pushes.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;

use crate::catalog::{self, Case, Only};
use crate::frozen::{self, Frozen};
use crate::plan::{self, DrawSettings, Inputs, Mode, Plan, Push, PushId, Shard};
use crate::results::{Header, Line, Record, Results, Writer};
use crate::scratch::Scratch;
use crate::summary::Style;
use crate::tool::hook::{self, Bugb, BugbChoice};
use crate::tool::peer::Peer;
use crate::tool::process::Watch;
use crate::{names, text};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    bugb: BugbChoice,
    /// Score this scanner instead. It writes SARIF to standard output or to {sarif}, and scans
    /// a push's changed source files if the command has {files}, else the whole tree
    #[arg(long, value_name = "COMMAND", conflicts_with_all = ["bugb", "cache", "cold"])]
    peer: Option<Peer>,
    /// Score the gate as if a person waved through every finding that a language model doubts.
    /// BUGB_JUDGE_URL and BUGB_JUDGE_MODEL name the model
    #[arg(long, conflicts_with = "peer")]
    judge: bool,
    #[command(flatten)]
    only: Only,
    /// Only these kinds of replay
    #[arg(long, value_delimiter = ',', value_name = "MODE,…")]
    modes: Vec<Mode>,
    /// Only the first N ordinary pushes of each positive, for a quick look
    #[arg(long, value_name = "N")]
    first: Option<usize>,
    /// Only the Ith of N parts of the repositories
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Repositories to replay at once. More than one inflates the times
    #[arg(long, default_value = "1", value_name = "N")]
    jobs: NonZeroUsize,
    /// The results file [default: bench-results/SET-DIGEST.jsonl, named for the tool and the inputs]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// Replace the results file; do not resume it
    #[arg(long)]
    restart: bool,
    /// Keep bugb's caches here between runs [default: each run starts with none]
    #[arg(long, value_name = "DIR")]
    cache: Option<PathBuf>,
    /// Give every push an empty cache
    #[arg(long, conflicts_with = "cache")]
    cold: bool,
    /// A push that takes longer is an error
    #[arg(long, default_value_t = 300, value_name = "SECONDS")]
    timeout: u64,
    /// Refuse any repository that was used in development
    #[arg(long)]
    held_out: bool,
    /// The list of those [default: bench/used-repos.txt]
    #[arg(long, value_name = "FILE")]
    used: Option<PathBuf>,
    #[command(flatten)]
    draw: DrawSettings,
    #[command(flatten)]
    style: Style,
}

enum Tool<'a> {
    Bugb(Bugb),
    Peer(&'a Peer),
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let cases = arguments.inputs.cases()?;
    let (mut plans, frozen) = arguments.plan(&cases)?;
    let workspace = tempfile::tempdir()?;
    let tool = match &arguments.peer {
        Some(peer) => Tool::Peer(peer),
        None => Tool::Bugb(arguments.bugb.pin(workspace.path())?),
    };
    let header = arguments.header(&tool, &cases, frozen)?;
    let default_path = || format!("bench-results/{}-{}.jsonl", header.set, text::short(&header.inputs)).into();
    let path = arguments.results.clone().unwrap_or_else(default_path);
    let writer = Writer::open(&path, &header, arguments.restart).with_context(|| path.display().to_string())?;
    for plan in &mut plans {
        writer.append(&Line::Draw { repo: plan.repo.to_owned(), commits: plan.drawn_commits() })?;
        plan.pushes.retain(|push| arguments.takes(push));
    }

    let chosen: BTreeSet<PushId> = plans.iter().flat_map(|plan| &plan.pushes).map(Push::id).collect();
    let done = Results::load(&path)?.records;
    plans.iter_mut().for_each(|plan| plan.pushes.retain(|push| !done.contains_key(&push.id())));
    plans.retain(|plan| !plan.pushes.is_empty());
    let left: usize = plans.iter().map(|plan| plan.pushes.len()).sum();
    eprintln!("{left} pushes to replay, {} resumed; results in {}", chosen.len() - left, path.display());

    let runner = Runner { arguments, tool, writer, progress: super::progress_bar(left)? };
    let workers = rayon::ThreadPoolBuilder::new().num_threads(arguments.jobs.get()).build()?;
    workers
        .install(|| plans.iter().par_bridge().try_for_each(|plan| runner.replay(plan).context(plan.repo.to_owned())))?;
    runner.progress.finish_and_clear();

    let mut results = Results::load(&path)?;
    results.records.retain(|id, _| chosen.contains(id));
    arguments.style.print(&results)
}

impl Arguments {
    /// The plans of the chosen repositories, and the frozen set's digest if there is one.
    fn plan<'a>(&self, cases: &'a [Case]) -> Result<(Vec<Plan<'a>>, Option<String>)> {
        self.only.check(cases)?;
        let used = names::used(self.used.as_deref())?;
        if self.held_out {
            ensure!(!used.is_empty(), "the list of used repositories is empty, so --held-out would check nothing");
            let repos: BTreeSet<&str> = cases.iter().map(|case| &*case.repo).collect();
            let seen: Vec<&str> = repos.into_iter().filter(|repo| used.contains(&repo.to_ascii_lowercase())).collect();
            ensure!(seen.is_empty(), "not held out, since they were used in development: {}", seen.join(", "));
        }
        if let Some((case, why)) = cases.iter().find_map(|case| Some((case.name(), case.exclusion()?))) {
            ensure!(!plan::repositories(cases, None).is_empty(), "no case counts ({case}: {why})");
        }
        let frozen = Frozen::load(&frozen::path(&self.inputs.catalog))?;
        let check = |plans: &[Plan]| {
            frozen.iter().try_for_each(|then| then.check(&Frozen::of(cases, plans, self.draw, &used)?))
        };
        // Once before planning too, so that an edited catalog is refused as such, and not for what the edit broke.
        check(&[])?;
        let mut repos = plan::repositories(cases, self.shard);
        repos.retain(|repo| cases.iter().any(|case| case.repo == *repo && self.only.takes(case)));
        let plans = self.inputs.plan(cases, &repos, self.draw)?;
        check(&plans)?;
        Ok((plans, frozen.as_ref().map(Frozen::digest).transpose()?))
    }

    fn takes(&self, push: &Push) -> bool {
        self.only.takes(push.case)
            && (self.modes.is_empty() || self.modes.contains(&push.mode))
            && push.drawn.as_ref().zip(self.first).is_none_or(|((rank, _), first)| *rank < first)
    }

    fn header(&self, tool: &Tool, cases: &[Case], frozen: Option<String>) -> Result<Header> {
        let (name, build, timing) = match tool {
            Tool::Peer(peer) => (&*peer.name, peer.identity()?, "for the scan of the tip alone"),
            Tool::Bugb(bugb) if self.cold => ("bugb", bugb.identity()?, "cold: every push has an empty cache"),
            Tool::Bugb(bugb) => ("bugb", bugb.identity()?, "warm: a repository's pushes share one cache"),
        };
        let judge = self.judge.then(hook::judge_model).transpose()?;
        let name = judge.as_ref().map_or(name.to_owned(), |model| format!("bugb less the doubts of {model}"));
        let build = build + &judge.map(|model| format!("+{model}")).unwrap_or_default();
        let inputs = (&build, catalog::digest(cases)?, self.draw, self.timeout, timing, self.held_out, &frozen);
        Ok(Header {
            version: text::FORMAT_VERSION,
            inputs: text::digest(serde_json::to_vec(&inputs)?),
            tool: name,
            build,
            set: plan::set_name(&self.inputs.catalog),
            held_out: self.held_out,
            frozen,
            timing: format!("{timing}, with --jobs {}", self.jobs),
            draw: self.draw,
            cases: cases.to_vec(),
        })
    }
}

struct Runner<'a> {
    arguments: &'a Arguments,
    tool: Tool<'a>,
    writer: Writer,
    progress: ProgressBar,
}

impl Runner<'_> {
    fn replay(&self, plan: &Plan) -> Result<()> {
        let folder = tempfile::tempdir()?;
        let scratch = Scratch::create(&folder.path().join("repo"), &plan.repository)?;
        let caches = std::path::absolute(self.arguments.cache.as_deref().unwrap_or(folder.path()))?;
        let cache = caches.join(names::folder(plan.repo));
        let mut wrong = Vec::new();
        for push in &plan.pushes {
            self.progress.set_message(text::printable(&push.id().to_string()));
            let record = self.push(push, &scratch, &cache)?;
            wrong.extend((!record.is_right()).then(|| record.outcome()));
            self.writer.append(&Line::Push(record))?;
            self.progress.inc(1);
        }
        let tally = |outcome| (outcome, wrong.iter().filter(|&&other| other == outcome).count());
        let tallies = ["missed", "still flagged", "false alarm", "error"].map(tally);
        let news: String =
            tallies.iter().filter(|(_, n)| *n > 0).map(|(outcome, n)| format!(", {outcome}: {n}")).collect();
        let (position, length) = (self.progress.position(), self.progress.length().unwrap_or_default());
        self.progress.suspend(|| eprintln!("[{position}/{length}] {}{news}", plan.repo));
        Ok(())
    }

    /// A failure of the tool is a result. A failure to build the push is ours, and ends the run.
    fn push(&self, push: &Push, scratch: &Scratch, cache: &Path) -> Result<Record> {
        let range = push.build(scratch).with_context(|| format!("cannot build {}", push.id()))?;
        let watch = Watch::Deadline(Duration::from_secs(self.arguments.timeout));
        if self.arguments.cold && cache.exists() {
            std::fs::remove_dir_all(cache)?;
        }
        let answer = match &self.tool {
            Tool::Bugb(bugb) if self.arguments.judge => bugb.judged_push(scratch, &range, cache, watch),
            Tool::Bugb(bugb) => bugb.push(scratch, &range, cache, watch).and_then(|run| run.answer()),
            Tool::Peer(peer) => peer.push(scratch, &range, watch),
        };
        Ok(Record::new(push, answer))
    }
}

//! `bugb verify`.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use super::evidence::Format;
use super::scope::{ScopeArg, item_line};
use super::{Exit, person, print};
use crate::config::VerifySettings;
use crate::disclosure::authority::{Authority, closing};
use crate::findings::{self, Finding, Status};
use crate::pipeline::{Outcome, Request};
use crate::proof::door::{self, Controls, Door, KillSwitch, Purpose};
use crate::proof::evidence::Redactor;
use crate::proof::local::{Local, VERSION};
use crate::proof::probe::{self, Application, Conclusion, Plan, Prober, Rehearsal, Results, Step, Subject, Target};
use crate::proof::scope::Scope;
use crate::proof::{clock, gate};
use crate::report::{self, Report};
use crate::text::{self, BAD, BOLD, DOUBTFUL, GOOD, printable};

#[derive(clap::Args)]
pub struct Args {
    /// The findings' keys, or the starts of their hex parts. One that a fix has removed is tested again [default: every traced finding]
    keys: Vec<String>,
    /// Draft the settings in bugb.toml from the code, and send nothing
    #[arg(long, conflicts_with_all = ["keys", "dry_run", "allow_state_change", "allow_commands", "format"])]
    init: bool,
    /// Print the plan, and send nothing
    #[arg(long, conflicts_with = "format")]
    dry_run: bool,
    /// Also send requests that may change the application's data
    #[arg(long)]
    allow_state_change: bool,
    /// Run the sign-in commands that bugb.toml names
    #[arg(long)]
    allow_commands: bool,
    /// The application's address [default: verify.url in bugb.toml]
    #[arg(long)]
    url: Option<String>,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    scope: ScopeArg,
}

#[derive(Serialize)]
struct Row {
    key: String,
    #[serde(flatten)]
    conclusion: Conclusion,
}

/// What a run works from.
struct Run<'a> {
    args: &'a Args,
    outcome: &'a Outcome,
    app: &'a Application<'a>,
    targets: &'a [Target<'a>],
}

pub fn run(args: Args) -> Result<Exit> {
    let pipeline = super::open_pipeline()?;
    let (workspace, request) = (pipeline.workspace(), args.scope.request(pipeline.workspace()));
    let outcome = pipeline.run(&request)?;
    if args.init {
        return super::verify_init::run(workspace, &outcome, args.url);
    }
    let (scope_file, local) = (args.scope.path(workspace), super::open_records(workspace)?);
    let (own, private) = probe::settings::expanded(&outcome.settings.verify)?;
    let settings = &VerifySettings { url: args.url.clone().or(own.url.clone()), ..own };
    let base = gate::application(settings)?
        .context("verify.url is not set: run `bugb verify --init` to draft the settings, or give --url")?;
    let results = Results::load(&local)?;
    let fixed = fixed_findings(&outcome, &results);
    check_settings(settings, &outcome, &fixed)?;
    let app = &Application {
        base,
        settings,
        entry_points: &outcome.tip.entry_points,
        allows_changes: args.allow_state_change,
        command_folder: args.allow_commands.then(|| workspace.root().to_owned()),
    };
    let targets = &chosen(&outcome.tip.findings, fixed, &results, &args.keys)?;
    let (run, mut redactor) = (Run { args: &args, outcome: &outcome, app, targets }, Redactor::default());
    private.iter().for_each(|value| redactor.learn(value));
    if args.dry_run {
        return run.print_plan(&Scope::load(&scope_file, clock::now())?, &redactor).map(|()| Exit::Clean);
    }
    let checklist = gate::run(&scope_file, settings, &local)?;
    let Some(clearance) = checklist.clearance else {
        let open: String = checklist.items.iter().filter(|item| !item.passed).map(item_line).collect();
        anstream::eprintln!("{open}The scope gate fails, so nothing was sent to the application.");
        return Ok(Exit::Stopped);
    };
    let mut prober = Prober::new(Door::open(clearance, run.controls()?), app);
    prober.door().redactor = redactor;
    let rows = run.probe_all(&mut prober, &local)?;
    let stop = prober.door().stopped().cloned();
    run.print_summary(&rows, &mut prober)?;
    if let Some(stop) = stop {
        anyhow::bail!("the run stopped because {stop}. The results so far are kept");
    }
    if let Some(warning) =
        Report::new(&pipeline.run(&Request::local(args.scope.scope.clone()))?, report::Options::default())
            .save(workspace, None)?
    {
        super::print_note(&warning);
    }
    let any = |word: &str| rows.iter().any(|row| row.conclusion.word() == word);
    ensure!(rows.is_empty() || any("confirmed") || any("not-reproduced"), "no probe reached a verdict");
    Ok(Exit::stopped_if(any("confirmed")))
}

/// The findings that the code no longer has, as an earlier probe or the published code knows them.
fn fixed_findings<'a>(outcome: &Outcome, results: &Results) -> Vec<Target<'a>> {
    let published = outcome.bases.iter().flat_map(|base| &base.findings);
    let published = published.filter_map(|finding| Some((finding.identity.hex.clone(), Subject::of(finding)?)));
    let probed = results.subjects().filter_map(|(hex, subject)| Some((hex.clone(), subject?.clone())));
    let mut subjects: BTreeMap<_, _> = published.chain(probed).collect();
    subjects.retain(|hex, _| outcome.tip.findings.iter().all(|finding| finding.identity.hex != *hex));
    let retest = |(hex, subject): (String, Subject)| {
        let was_confirmed = results.was_confirmed(&hex);
        Target::retest(hex, subject, was_confirmed, &outcome.tip.entry_points)
    };
    subjects.into_iter().map(retest).collect()
}

/// A setting that only a fixed finding's retest needs is no mistake.
fn check_settings(settings: &VerifySettings, outcome: &Outcome, fixed: &[Target]) -> Result<()> {
    let (aims, findings) = (|| fixed.iter().flat_map(|target| &target.aim), &outcome.tip.findings);
    let entries = findings.iter().flat_map(|finding| &finding.entry).chain(aims().map(|(_, entry)| entry));
    let inputs = findings.iter().flat_map(|finding| &finding.input).chain(aims().flat_map(|(it, _)| &it.input));
    probe::settings::check(settings, outcome.tip.entry_points.iter().chain(entries), inputs)
}

fn chosen<'a>(
    all: &'a [Finding],
    mut fixed: Vec<Target<'a>>,
    results: &Results,
    keys: &[String],
) -> Result<Vec<Target<'a>>> {
    if keys.is_empty() {
        let traced = all.iter().filter(|it| !matches!(it.verdict.status, Status::Declared | Status::Matched));
        return Ok(traced.map(Target::of).collect());
    }
    let mut targets: Vec<Target> = Vec::new();
    for key in keys {
        if targets.iter().any(|target| target.finding.is_none() && findings::names(key, &target.hex)) {
            continue;
        }
        if let Some(index) = findings::find(all, key)? {
            targets.push(Target::of(&all[index]));
            continue;
        }
        let named: Vec<_> = fixed.extract_if(.., |target| findings::names(key, &target.hex)).collect();
        ensure!(
            named.len() < 2,
            "{} fixed findings have a key that starts like {key}, so give more of it",
            named.len()
        );
        ensure!(
            !named.is_empty() || !results.subjects().any(|(hex, _)| findings::names(key, hex)),
            "the code no longer has {key}, and its stored result does not say where to send a retest. \
             Check out a commit from before the fix, and run this there against the fixed application"
        );
        ensure!(!named.is_empty(), "no finding has the key {key}");
        targets.extend(named);
    }
    Ok(targets)
}

impl<'a> Run<'a> {
    fn controls(&self) -> Result<Controls> {
        let kill = KillSwitch::default();
        let switch = kill.clone();
        ctrlc::set_handler(move || switch.pull()).context("cannot listen for Ctrl-C")?;
        let ask_before_each_request = (self.app.settings.autonomy == 1).then_some(person::agrees as door::Ask);
        Ok(Controls { kill, allow_state_change: self.args.allow_state_change, ask_before_each_request })
    }

    fn probe_all(&self, prober: &mut Prober<'a>, local: &Local) -> Result<Vec<Row>> {
        let mut plans: Vec<_> = self.targets.iter().map(|target| (target, Plan::of(target, self.app))).collect();
        plans.sort_by_key(|(_, plan)| plan.as_ref().map(Plan::risk).ok());
        let mut rows = Vec::new();
        for (target, plan) in plans {
            // Past any other stop the door sends nothing, and each finding is told why.
            if prober.door().stopped() == Some(&door::Stop::Killed) {
                break;
            }
            let conclusion = match plan.and_then(|plan| self.approve(target, prober.door()).map(|()| plan)) {
                Ok(plan) => prober.run(plan)?,
                Err(reason) => Conclusion::Inconclusive { note: format!("{reason:#}") },
            };
            Results::record(local, target, &conclusion, &|path| self.outcome.tip.source(path))?;
            if self.args.format == Format::Text {
                print(&result_lines(target, &conclusion))?;
            }
            rows.push(Row { key: target.key(), conclusion });
        }
        Ok(rows)
    }

    fn approve(&self, target: &Target, door: &mut Door) -> Result<()> {
        if self.app.settings.autonomy == 2 {
            door.ask(person::agrees, format!("Probe {}?", target.heading()))?;
        }
        Ok(())
    }

    fn print_summary(&self, rows: &[Row], prober: &mut Prober) -> Result<()> {
        let left_behind = std::mem::take(&mut prober.left_behind);
        let door = prober.door();
        let scope = door.scope().clone();
        let closing = closing(Some(&Authority::of(&scope, door.log())));
        if self.args.format == Format::Json {
            let stopped = door.stopped().map(ToString::to_string);
            return print(&text::json(
                &serde_json::json!({"version": VERSION, "results": rows, "stopped": stopped, "left_behind": left_behind, "closing": closing}),
            ));
        }
        let tally = |word: &str| format!("{} {word}", rows.iter().filter(|row| row.conclusion.word() == word).count());
        let tallies = ["confirmed", "not-reproduced", "inconclusive"].map(tally).join(", ");
        let total = text::count(self.targets.len(), "finding");
        if !left_behind.is_empty() {
            let routes = printable(&left_behind.join(", ")).into_owned();
            print(&format!("\nbugb could not undo all that its probes may have written through: {routes}\n"))?;
        }
        print(&format!("\n{BOLD}Of {total}: {tallies}.{BOLD:#}\n{}\n", text::wrap(&closing, 100)))
    }

    fn print_plan(&self, scope: &Scope, redactor: &Redactor) -> Result<()> {
        let section = |heading: &str, lines: Vec<String>| {
            let lines: String = lines.iter().map(|line| format!("  {}\n", printable(&redactor.known(line)))).collect();
            print(&format!("{BOLD}{}{BOLD:#}\n{lines}", printable(heading)))
        };
        for target in self.targets {
            let lines = Plan::of(target, self.app).and_then(|mut plan| {
                let Rehearsal { obstacles, pages, steps } = plan.rehearse()?;
                let pages: Vec<_> = pages.iter().map(|url| &url[url::Position::BeforePath..]).collect();
                let pages =
                    (!pages.is_empty()).then(|| format!("to learn ids, values and tokens: GET {}", pages.join(" ")));
                let (steps, mut seen) =
                    (steps.iter().map(|step| self.step_line(step, plan.action, scope)), BTreeSet::new());
                Ok(obstacles.into_iter().chain(pages).chain(steps).filter(|line| seen.insert(line.clone())).collect())
            });
            section(&target.heading(), lines.unwrap_or_else(|reason| vec![format!("cannot be probed: {reason:#}")]))?;
        }
        for identity in &self.app.settings.identities {
            let command = Some(identity.command.join(" ")).filter(|command| !command.is_empty());
            let command = command.map(|command| format!("with --allow-commands, runs: {command}"));
            let steps =
                probe::sign_in_steps(self.app, identity).into_iter().map(|step| self.step_line(&step, "", scope));
            section(
                &format!("{} signs in once, when first needed", identity.name),
                command.into_iter().chain(steps).collect(),
            )?;
        }
        print("Nothing was sent. A real run learns the ids, draws new random numbers, and sends only what it needs.\n")
    }

    fn step_line(&self, step: &Step, action: &str, scope: &Scope) -> String {
        let (request, purpose) = (&step.request, Purpose { action, ..Purpose::default() });
        let headers: String = request.headers.iter().map(|(name, value)| format!(" [{name}: {value}]")).collect();
        let body = request.body.as_ref().map(|body| format!(" {body}")).unwrap_or_default();
        let refusal = door::admit(scope, request, purpose, self.args.allow_state_change).err();
        let refusal = refusal.map(|refusal| format!(" (would not be sent: {refusal})")).unwrap_or_default();
        format!("as {}, {}: {} {}{headers}{body}{refusal}", step.caller.name(), step.label, request.method, request.url)
    }
}

fn result_lines(target: &Target, conclusion: &Conclusion) -> String {
    let (style, privilege) = match conclusion {
        Conclusion::Confirmed { least, .. } => {
            let role = if least.role.is_empty() { String::new() } else { format!(" ({})", least.role) };
            let how = least.doubt.as_ref().map_or("measured".into(), |doubt| format!("not measured: {doubt}"));
            (BAD, format!("; least privilege {}{role}, {how}", least.profile))
        }
        Conclusion::NotReproduced { .. } => (GOOD, String::new()),
        Conclusion::Inconclusive { .. } => (DOUBTFUL, String::new()),
    };
    let (word, detail) = (conclusion.word(), format!("{}{privilege}", conclusion.note()));
    format!("{style}{word:<14}{style:#} {}\n{:<14} {}\n", printable(&target.heading()), "", printable(&detail))
}

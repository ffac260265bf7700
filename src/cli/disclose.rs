//! `bugb disclose`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::case_file::CaseFile;
use super::scope::ScopeArg;
use super::{Exit, print};
use crate::disclosure::advisory::{self, Advisory};
use crate::disclosure::cases::{Case, Cases};
use crate::disclosure::statement;
use crate::disclosure::timeline::{Event, EventKind};
use crate::findings::{self, Status};
use crate::proof::clock;
use crate::proof::evidence::{ADVISORIES, Entry, Kind, Log, Stamp};
use crate::proof::local::Local;
use crate::proof::probe::Results;
use crate::repo::Workspace;
use crate::report::advisory::Rebuttal;
use crate::report::{self, deadlines};
use crate::text::{self, BAD, printable};

#[derive(clap::Args)]
pub struct Args {
    /// The finding's key, or the start of its hex part
    #[arg(required_unless_present = "list")]
    key: Option<String>,
    /// List every report, with what is due and overdue
    #[arg(long, conflicts_with_all = ["key", "record", "rebuttal", "Words"])]
    list: bool,
    /// Enter an event of the timeline
    #[arg(long, value_name = "EVENT")]
    record: Option<EventKind>,
    /// When it happened, with its time zone [default: now]
    #[arg(long, value_name = "TIME", requires = "record", value_parser = clock::parse)]
    at: Option<Timestamp>,
    /// Who enters it. A sign-off and a publication need a name
    #[arg(long, value_name = "NAME", requires = "record")]
    by: Option<String>,
    /// Record the fix although a probe still confirms the flaw, for this reason. It needs a name
    #[arg(long, value_name = "REASON", requires = "record")]
    despite_probe: Option<String>,
    /// What to print [default: markdown, or nothing with --record]
    #[arg(long)]
    format: Option<Format>,
    /// Also print the likely objection and the answer to it, for your own preparation
    #[arg(long)]
    rebuttal: bool,
    #[command(flatten)]
    scope: ScopeArg,
    #[command(flatten)]
    words: Words,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What only you can say (kept for this finding; an empty value takes it back)")]
struct Words {
    /// What an attacker gains in this application, in your own words
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    impact: Option<String>,
    /// A CVSS 3 or 4 vector to take the draft's place
    #[arg(long, value_name = "VECTOR")]
    cvss: Option<String>,
    /// Your name, and how to reach you
    #[arg(long, value_name = "TEXT")]
    reporter: Option<String>,
    /// How the report reaches the vendor, such as an e-mail address or a program's page
    #[arg(long, value_name = "TEXT")]
    channel: Option<String>,
    /// The date of publication that you agreed with the vendor, such as 2030-03-08
    #[arg(long, value_name = "DATE")]
    agreed_date: Option<String>,
    /// The commit that fixes it
    #[arg(long, value_name = "REV")]
    fix_commit: Option<String>,
}

impl Words {
    fn apply(&self, case: &mut Case, workspace: &Workspace) -> Result<()> {
        fn set<T>(kept: &mut Option<T>, given: &Option<String>, read: impl Fn(&str) -> Result<T>) -> Result<()> {
            if let Some(text) = given.as_deref().map(str::trim) {
                *kept = (!text.is_empty()).then(|| read(text)).transpose()?;
            }
            Ok(())
        }
        let words = |text: &str| Ok(crate::syntax::secrets::redact(text).into_owned());
        set(&mut case.statement.impact, &self.impact, words)?;
        set(&mut case.statement.reporter, &self.reporter, words)?;
        set(&mut case.statement.channel, &self.channel, words)?;
        set(&mut case.statement.cvss, &self.cvss, statement::score).context("--cvss")?;
        set(&mut case.statement.fix_commit, &self.fix_commit, |it| commit(it, workspace)).context("--fix-commit")?;
        set(&mut case.timeline.agreed, &self.agreed_date, date).context("--agreed-date")
    }
}

/// A day begins at midnight in UTC.
fn date(text: &str) -> Result<Timestamp> {
    if text.contains(':') {
        return clock::parse(text).map_err(anyhow::Error::msg);
    }
    format!("{text}T00:00:00Z").parse().ok().with_context(|| format!("{text:?} is not a date like 2030-03-08"))
}

/// The vendor's commit need not be in this clone, if it is given in full.
fn commit(revision: &str, workspace: &Workspace) -> Result<String> {
    if matches!(revision.len(), 40 | 64) && revision.chars().all(|c| c.is_ascii_hexdigit()) {
        return Ok(revision.to_lowercase());
    }
    let found = workspace.require_git()?.resolve(revision)?;
    Ok(found
        .with_context(|| format!("this clone has no commit {revision}: fetch it, or give its full id"))?
        .id
        .to_string())
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Markdown,
    Html,
    Json,
    Osv,
}

impl Format {
    /// With their extensions. The JSON is first, since it tells which payloads the others quote.
    const SAVED: [(Self, &str); 4] =
        [(Self::Json, "json"), (Self::Markdown, "md"), (Self::Html, "html"), (Self::Osv, "osv.json")];

    fn render(self, advisory: &Advisory, rebuttal: Rebuttal) -> String {
        match self {
            Self::Markdown => report::advisory::markdown(advisory, rebuttal),
            Self::Html => report::advisory::html(advisory, rebuttal),
            Self::Json => report::advisory::json(advisory, rebuttal),
            Self::Osv => report::osv::json(advisory),
        }
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let Some(key) = &args.key else { return list(args.format) };
    let is_fix = args.record == Some(EventKind::Fixed);
    ensure!(is_fix || args.despite_probe.is_none(), "--despite-probe goes with --record fixed");
    ensure!(args.despite_probe.as_ref().is_none_or(|it| !it.trim().is_empty()), "--despite-probe needs a reason");
    let mut file = CaseFile::open(&args.scope, key)?;
    let (workspace, findings) = (file.workspace, &file.outcome.tip.findings);
    let needs_name = args.by.is_some()
        || args.despite_probe.is_some()
        || matches!(args.record, Some(EventKind::SignedOff | EventKind::Published));
    let by = needs_name.then(|| super::person::name(args.by.clone(), workspace)).transpose()?;
    let entering = args.record.map(|event| Entering {
        event: Event { event, at: args.at.unwrap_or_else(clock::now), by },
        stamp: file.scope.as_ref().map(|scope| Stamp::new(scope, "disclosure")).unwrap_or_default(),
        despite_probe: args.despite_probe.as_deref(),
    });
    let status = findings::find(findings, key)?.map(|index| findings[index].verdict.status);
    let results = Results::load(&file.local)?;
    let (exit, advisory) = file.update(key, |cases, index, log| {
        let case = &mut cases.cases[index];
        args.words.apply(case, workspace)?;
        let status = status.or_else(|| results.retested(&case.subject.hex));
        let exit = entering.map_or(Ok(Exit::Clean), |entering| entering.enter(case, status, log))?;
        Ok((exit, Advisory::of(case, log, clock::now())?))
    })?;
    let saved = save(&advisory, &file.local)?;
    if let Some(format) = args.format.or(args.record.is_none().then_some(Format::Markdown)) {
        print(&format.render(&advisory, if args.rebuttal { Rebuttal::Included } else { Rebuttal::LeftOut }))?;
    }
    anstream::eprintln!("The advisory is in {}.md, .html, .json and .osv.json", printable(&saved));
    if advisory.time_of(EventKind::Submitted).is_none() {
        advise(&advisory);
    }
    Ok(exit)
}

/// The saved forms are there to be sent, so they never hold the rebuttal.
fn save(advisory: &Advisory, local: &Local) -> Result<String> {
    let (name, _sole_writer) = (format!("{ADVISORIES}/{}", advisory.finding.hex), local.lock(ADVISORIES)?);
    Format::SAVED.iter().rev().try_for_each(|(_, extension)| local.remove(&format!("{name}.{extension}")))?;
    for (format, extension) in Format::SAVED {
        local.write(&format!("{name}.{extension}"), format.render(advisory, Rebuttal::LeftOut).as_bytes())?;
    }
    Ok(local.path(&name).display().to_string())
}

fn advise(advisory: &Advisory) {
    let statement = &advisory.statement;
    let unsaid =
        [("--impact", &statement.impact), ("--reporter", &statement.reporter), ("--channel", &statement.channel)];
    let unsaid: Vec<_> = unsaid.into_iter().filter(|(_, said)| said.is_none()).map(|(flag, _)| flag).collect();
    if !unsaid.is_empty() {
        super::print_note(&format!("before you send it, add what only you can say: {}", unsaid.join(", ")));
    }
}

fn list(format: Option<Format>) -> Result<Exit> {
    ensure!(format.is_none_or(|format| format == Format::Json), "--list prints a table, or --format json");
    let cases = Cases::load(&super::open_records(&Workspace::open(Path::new("."))?)?)?;
    let render = if format.is_some() { deadlines::json } else { deadlines::table };
    print(&render(&cases, clock::now())).map(|()| Exit::Clean)
}

/// An event on its way into the log and the timeline.
struct Entering<'a> {
    event: Event,
    stamp: Stamp,
    despite_probe: Option<&'a str>,
}

impl Entering<'_> {
    /// `status` is the finding's as the code stands, or else that of a retest since the fix.
    fn enter(self, case: &mut Case, status: Option<Status>, log: &mut Log) -> Result<Exit> {
        let (Self { event, stamp, despite_probe }, hex) = (self, case.subject.hex.clone());
        let mut summary = event.summary();
        if event.event == EventKind::Published {
            let open = advisory::open_conditions(case, log, event.at)?;
            if !open.is_empty() {
                let conditions: String =
                    open.iter().map(|condition| format!("\n  - {}", printable(condition))).collect();
                anstream::eprintln!("{BAD}Publication is refused{BAD:#}:{conditions}");
                return Ok(Exit::Stopped);
            }
        }
        let mut timeline = case.timeline.clone();
        timeline.enter(event.clone(), Timestamp::now())?;
        if event.event == EventKind::Fixed && status == Some(Status::Confirmed) {
            let Some(reason) = despite_probe else {
                anstream::eprintln!(
                    "{BAD}The fix is not recorded{BAD:#}: the flaw is still confirmed. Start the fixed application \
                     and retest it with `bugb verify {hex}`. If you cannot, add --despite-probe REASON --by NAME."
                );
                return Ok(Exit::Stopped);
            };
            summary += &format!("; a probe still confirmed the flaw, but: {}", text::shown(reason));
        } else if event.event == EventKind::Fixed && status != Some(Status::NotReproduced) {
            let doubt = if status.is_some() { "the code here still has the finding, and " } else { "" };
            super::print_note(&format!("{doubt}no retest has shown the fix to hold: `bugb verify {hex}` makes one"));
        }
        let entry = Entry {
            finding: Some(hex),
            by: event.by,
            submits: event.event == EventKind::Submitted,
            ..Entry::public(Kind::Disclosure, stamp, &summary)
        };
        let before = log.purged();
        log.append(entry, None)?;
        case.timeline = timeline;
        let also = match log.purged() - before {
            0 => String::new(),
            destroyed => format!(", and destroyed {}", text::count(destroyed, "Restricted payload")),
        };
        anstream::eprintln!("Recorded the {summary}{also}.");
        Ok(Exit::Clean)
    }
}

//! `bugb scope`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;

use super::{Exit, print};
use crate::config::{Settings, VerifySettings};
use crate::pipeline::{Change, Request};
use crate::proof::clock;
use crate::proof::evidence::Log;
use crate::proof::gate::{self, Attestation, Item};
use crate::proof::scope::{self, Invalid, Scope, Target};
use crate::repo::Workspace;
use crate::text::{self, BAD, GOOD, printable};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a week's scope for your own application on loopback
    Init {
        /// Who owns the application
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
        /// The application's address, whose port alone is allowed [default: verify.url in bugb.toml]
        #[arg(long)]
        url: Option<String>,
        #[command(flatten)]
        scope: ScopeArg,
    },
    /// Name each field of the scope file that is at fault
    Lint {
        /// The scope file [default: scope.json at the project's root]
        #[arg(conflicts_with = "scope")]
        file: Option<PathBuf>,
        #[command(flatten)]
        scope: ScopeArg,
    },
    /// Say whether a target may be tested, without sending anything
    Check {
        /// A URL, a host name or an address
        target: String,
        /// What would be done to it
        #[arg(long, value_name = "NAME")]
        action: Option<String>,
        #[command(flatten)]
        scope: ScopeArg,
    },
    /// Run the checklist that must pass before any probe
    Gate {
        /// Record a statement that only a person can make
        #[arg(long, value_name = "STATEMENT")]
        attest: Vec<Attestation>,
        /// Who attests
        #[arg(long, value_name = "NAME", requires = "attest")]
        by: Option<String>,
        #[command(flatten)]
        scope: ScopeArg,
    },
}

#[derive(clap::Args)]
pub struct ScopeArg {
    /// The scope file [default: scope.json at the project's root]
    #[arg(long, value_name = "FILE")]
    pub scope: Option<PathBuf>,
}

impl ScopeArg {
    pub fn path(&self, workspace: &Workspace) -> PathBuf {
        self.scope.clone().unwrap_or_else(|| workspace.root().join(scope::FILE_NAME))
    }

    /// The working tree against what is published, since a lost guard shows only against a base.
    pub fn request(&self, workspace: &Workspace) -> Request {
        let change = if workspace.git().is_some() { Change::Unpushed } else { Change::Everything };
        Request { change, ..Request::local(self.scope.clone()) }
    }

    /// The scope as a record, expired or not. `None` if none is named and the project has none.
    pub fn record(&self, workspace: &Workspace) -> Result<Option<Scope>> {
        let path = self.path(workspace);
        (self.scope.is_some() || path.exists()).then(|| Scope::load_record(&path)).transpose()
    }
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = Workspace::open(Path::new("."))?;
    match args.command {
        Command::Init { owner, url, scope } => init(&workspace, &scope.path(&workspace), owner, url),
        Command::Lint { file, scope } => lint(&file.unwrap_or_else(|| scope.path(&workspace))),
        Command::Check { target, action, scope } => check(&scope.path(&workspace), &target, action.as_deref()),
        Command::Gate { attest, by, scope } => run_gate(&workspace, &scope.path(&workspace), &attest, by),
    }
}

fn init(workspace: &Workspace, path: &Path, owner: Option<String>, url: Option<String>) -> Result<Exit> {
    ensure!(path.symlink_metadata().is_err(), "{} already exists, and is left alone", path.display());
    // Work trees share their records, and so one engagement.
    let shared = workspace.git().and_then(|git| git.common_dir().canonicalize().ok()).filter(|it| it.ends_with(".git"));
    let project = shared.as_deref().and_then(Path::parent).unwrap_or(workspace.root());
    let project = project.file_name().unwrap_or("project".as_ref()).to_string_lossy();
    let owner = owner.unwrap_or_else(|| format!("the maintainers of {project}"));
    let own = settings(workspace)?.verify;
    let application = gate::application(&VerifySettings { url: url.or(own.url.clone()), ..own })?;
    let application = application.filter(scope::is_loopback);
    let document = scope::template(&printable(&project), &printable(&owner), application.as_ref(), clock::now());
    let reach = application.map_or("loopback".into(), |url| url.origin().ascii_serialization());
    std::fs::write(path, text::json(&document)).with_context(|| format!("cannot write {}", path.display()))?;
    print(&format!(
        "Wrote {}: {reach} only, for 7 days.\nIt says that the application is yours to test. Read it, then run `bugb scope gate`.\n",
        printable(&path.to_string_lossy())
    ))?;
    Ok(Exit::Clean)
}

fn lint(path: &Path) -> Result<Exit> {
    let (lines, exit) = match Scope::load(path, Timestamp::now()) {
        Ok(scope) => (format!("{} is valid until {}", scope.file, scope.valid_until), Exit::Clean),
        Err(error) => (error.downcast::<Invalid>()?.to_string(), Exit::Stopped),
    };
    print(&printable_lines(&lines, "")).map(|()| exit)
}

fn check(path: &Path, target: &str, action: Option<&str>) -> Result<Exit> {
    let now = Timestamp::now();
    let decision = Scope::load(path, now).and_then(|scope| {
        let allowed = scope.check(Target::parse(target), action.as_slice(), now)?;
        Ok(format!("{}: {} (scope_ref {})", allowed.field, allowed.reason, scope.reference(&allowed.field)))
    });
    match decision {
        Ok(reason) => print(&format!("{GOOD}allow{GOOD:#} {}", printable_lines(&reason, ""))).map(|()| Exit::Clean),
        Err(reason) => {
            print(&format!("{BAD}deny{BAD:#} {}", printable_lines(&format!("{reason:#}"), ""))).map(|()| Exit::Stopped)
        }
    }
}

fn run_gate(workspace: &Workspace, path: &Path, attested: &[Attestation], by: Option<String>) -> Result<Exit> {
    let (local, settings) = (super::open_records(workspace)?, settings(workspace)?);
    if !attested.is_empty() {
        let (by, scope) = (super::person::name(by, workspace)?, Scope::load(path, Timestamp::now())?);
        let mut log = Log::open(&local)?;
        attested.iter().try_for_each(|attestation| attestation.record(&scope, &by, &mut log))?;
    }
    let checklist = gate::run(path, &settings.verify, &local)?;
    print(&checklist.items.iter().map(item_line).collect::<String>())?;
    let open = checklist.items.iter().filter(|item| !item.passed).count();
    print(&if open == 0 {
        "The gate passes.\n".into()
    } else {
        format!("The gate fails: {} open.\n", text::count(open, "item"))
    })?;
    Ok(Exit::stopped_if(open > 0))
}

fn settings(workspace: &Workspace) -> Result<Settings> {
    let text = workspace.working_tree(&Default::default())?.text(crate::config::SETTINGS_FILE)?;
    Ok(Settings::parse(&text.unwrap_or_default())?)
}

pub fn item_line(item: &Item) -> String {
    let (style, mark) = if item.passed { (GOOD, "pass") } else { (BAD, "OPEN") };
    format!("{style}{mark}{style:#}  {:<18} {}", item.name, printable_lines(&item.detail, &" ".repeat(25)))
}

fn printable_lines(text: &str, indent: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join(&format!("\n{indent}")) + "\n"
}

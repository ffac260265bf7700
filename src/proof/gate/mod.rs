//! The checklist before an engagement. Only a pass yields the [`Clearance`] that opens the door.

mod drills;

use std::fs::{File, TryLockError};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use serde::Serialize;
use url::Url;

use super::clearance::Clearance;
use super::evidence::{Class, Entry, Kind, Log, Record, Stamp};
use super::local::Local;
use super::scope::{self, Scope, Target};
use super::secrets;
use crate::config::VerifySettings;

#[derive(Debug, Serialize)]
pub struct Item {
    pub name: &'static str,
    pub passed: bool,
    /// What was found, or what is open.
    pub detail: String,
}

impl Item {
    fn new(name: &'static str, result: Result<String>) -> Self {
        Self { name, passed: result.is_ok(), detail: result.unwrap_or_else(|error| format!("{error:#}")) }
    }
}

pub struct Checklist {
    pub items: Vec<Item>,
    /// `None` while any item is open.
    pub clearance: Option<Clearance>,
}

/// What only a person can say. It holds for one version of the scope file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Attestation {
    /// I have compared the scope file with the program's terms or the contract
    Reviewed,
    /// I know that no safe harbor is granted, and I go on
    NoSafeHarbor,
}

impl Attestation {
    fn statement(self) -> &'static str {
        match self {
            Self::Reviewed => "compared the scope file with the program's terms or the contract",
            Self::NoSafeHarbor => "goes on although no safe harbor is granted",
        }
    }

    fn stamp(self, scope: &Scope) -> Stamp {
        Stamp::new(scope, if self == Self::Reviewed { "asset_owner" } else { "safe_harbor" })
    }

    pub fn record(self, scope: &Scope, by: &str, log: &mut Log) -> Result<()> {
        let entry = Entry::public(Kind::Attestation, self.stamp(scope), self.statement());
        log.append(Entry { by: Some(by.into()), ..entry }, None).map(drop)
    }

    pub fn find<'a>(self, scope: &Scope, log: &'a Log) -> Option<&'a Record> {
        let stamp = self.stamp(scope);
        log.records().iter().rfind(|record| record.entry.kind == Kind::Attestation && record.entry.stamp == stamp)
    }

    fn given(self, scope: &Scope, log: &Log) -> Option<String> {
        let record = self.find(scope, log)?;
        Some(format!("{} {} ({})", record.entry.by.as_deref()?, self.statement(), record.at))
    }
}

pub fn run(scope_file: &Path, settings: &VerifySettings, local: &Local) -> Result<Checklist> {
    let scope = match Scope::load(scope_file, Timestamp::now()) {
        Ok(scope) => Arc::new(scope),
        Err(error) => return Ok(Checklist { items: vec![Item::new("scope", Err(error))], clearance: None }),
    };
    let mut log = Log::open(local)?;
    let sole_run = local.open("run.lock")?;
    let rules = &scope.rules;
    let mut items = vec![
        Item::new("scope", Ok(format!("{} passes lint, and is valid until {}", scope.file, scope.valid_until))),
        Item::new("authority", authority(&scope)),
        Item::new("target", target(&scope, settings, &log)),
        Item::new("safe-harbor", safe_harbor(&scope, &log)),
        Item::new("caps", Ok(caps(&scope))),
        Item::new("minimum-proof", minimum_proof(rules.minimum_proof_only)),
        Item::new("autonomy", autonomy(settings.autonomy)),
        Item::new("exclusions", drills::exclusions(&scope)),
        Item::new("stamps", drills::stamps(&scope)),
        Item::new("limiter", drills::limiter(&scope)),
        Item::new("distress-stop", drills::distress(&scope)),
        Item::new("kill-switch", drills::kill_switch(&scope)),
        Item::new("retention", drills::retention()),
        Item::new("host-credentials", host_credentials(&scope, settings)),
        Item::new("one-engagement", one_engagement(&scope, &log, &sole_run)),
        Item::new("disclosure-window", disclosure_window(&scope)),
    ];
    items.push(Item::new("evidence-log", record_outcome(&scope, &items, &mut log)));
    let clearance = items.iter().all(|item| item.passed).then_some(Clearance::new(scope, log, sole_run));
    Ok(Checklist { items, clearance })
}

/// The application's address, if the settings give one.
pub fn application(settings: &VerifySettings) -> Result<Option<Url>> {
    let Some(text) = &settings.url else { return Ok(None) };
    let text = secrets::expand(text, &mut |_| {}).context("verify.url")?;
    let url = Url::parse(&text).ok().filter(|url| Target::of(url).is_ok() && url.query().is_none());
    let url = url.context("verify.url in bugb.toml must be an address like http://127.0.0.1:5000")?;
    ensure!(url.username().is_empty() && url.password().is_none(), "verify.url must hold no user name or password");
    Ok(Some(url))
}

fn authority(scope: &Scope) -> Result<String> {
    scope.check_authority()?;
    Ok(format!("owner: {} ({}); warranted by: {}", scope.owner, scope.basis.name(), scope.sponsor))
}

fn target(scope: &Scope, settings: &VerifySettings, log: &Log) -> Result<String> {
    let reviewed = Attestation::Reviewed.given(scope, log);
    let Some(url) = application(settings)? else {
        return Ok(reviewed.unwrap_or_else(|| "verify.url is not set, so no probe can run".into()));
    };
    let allowed = scope
        .check(Target::of(&url), &[], Timestamp::now())
        .with_context(|| format!("{url} is denied by {}", scope.file))?;
    ensure!(
        reviewed.is_some() || scope::is_loopback(&url),
        "{url} is not on this machine, so a person must compare the scope file with the program's terms: \
         bugb scope gate --attest reviewed --by NAME"
    );
    Ok(format!("{url} is allowed by {}{}", allowed.field, reviewed.map(|by| format!("; {by}")).unwrap_or_default()))
}

fn safe_harbor(scope: &Scope, log: &Log) -> Result<String> {
    if scope.safe_harbor.granted {
        return Ok(scope.safe_harbor.to_string());
    }
    Attestation::NoSafeHarbor.given(scope, log).context(
        "no safe harbor is granted, so a person must attest to going on: \
         bugb scope gate --attest no-safe-harbor --by NAME",
    )
}

fn caps(scope: &Scope) -> String {
    let rules = &scope.rules;
    let (rate, connections) = (rules.max_requests_per_second, rules.max_concurrent_connections);
    format!("{rate} a second, {connections} at a time; forbidden: {}", rules.forbidden_actions.join(", "))
}

fn minimum_proof(is_set: bool) -> Result<String> {
    ensure!(is_set, "rules_of_engagement.minimum_proof_only must be true");
    Ok("only the least that shows a flaw".into())
}

fn autonomy(level: u32) -> Result<String> {
    Ok(match level {
        1 => "level 1 asks before each request".into(),
        2 => "level 2 asks before each finding".into(),
        3 => "level 3 runs the whole read-only plan".into(),
        _ => bail!("verify.autonomy in bugb.toml is {level}, and must be 1, 2 or 3"),
    })
}

fn host_credentials(scope: &Scope, settings: &VerifySettings) -> Result<String> {
    for identity in &settings.identities {
        if let Some(name) = secrets::foreign_variable(identity) {
            bail!(
                "identity {} names ${{{name}}}, and may read only its own variables that start with BUGB_",
                identity.name
            );
        }
    }
    drills::bare_call(scope)
}

fn one_engagement(scope: &Scope, log: &Log, sole_run: &File) -> Result<String> {
    match sole_run.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another run is under way here, and two would exceed the caps"),
        other => other?,
    }
    let sensitive = log.held().filter(|record| record.entry.class != Class::Public);
    let holders: Vec<&String> = sensitive.map(|record| &record.entry.stamp.engagement).collect();
    // Work trees that kept their own records may have brought several engagements, and each may go on.
    if let Some(other) = holders.first().filter(|_| !holders.contains(&&scope.engagement_id)) {
        bail!(
            "evidence of the engagement {other} is still held here: use another clone, or destroy it with \
             bugb evidence purge --engagement {other:?} --by NAME"
        );
    }
    Ok(format!("no other engagement stands in the way of {}, and no other run is under way", scope.engagement_id))
}

fn disclosure_window(scope: &Scope) -> Result<String> {
    let days = scope.disclosure.window_days.context("disclosure.coordination_window_days is not set")?;
    Ok(format!("{days} days ({})", scope.disclosure.policy))
}

/// Writing the gate's own outcome is the test that the log can be written.
fn record_outcome(scope: &Scope, items: &[Item], log: &mut Log) -> Result<String> {
    if let Some(damage) = log.verify()? {
        bail!("{damage}. Restore {}, or move it away to start a new log", log.folder().display());
    }
    let open: Vec<_> = items.iter().filter(|item| !item.passed).map(|item| item.name).collect();
    let summary =
        if open.is_empty() { "the gate passed".into() } else { format!("the gate failed: {}", open.join(", ")) };
    let seq = log.append(Entry::public(Kind::Gate, Stamp::new(scope, "engagement_id"), summary), None)?;
    Ok(format!("intact, and record {seq} holds this outcome"))
}

/// A clearance for a drill or a test, whose records are thrown away with the folder.
pub(super) fn rehearsal(scope: Scope) -> Result<(Clearance, tempfile::TempDir)> {
    let folder = tempfile::tempdir().context("cannot make a temporary folder")?;
    let local = Local::at(folder.path().join("bugb/records"));
    Ok((Clearance::new(Arc::new(scope), Log::open(&local)?, local.open("run.lock")?), folder))
}

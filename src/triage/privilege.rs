//! The least privilege that reaches a finding, and how that is known.

use super::{Measurement, MinPrivilege, PrivilegeSource};
use crate::analysis::{EntryKind, EntryPoint, Guard, GuardKind};
use crate::findings::Finding;

pub const ANONYMOUS: &str = "anonymous";

/// The strongest guard that every path to the finding passes.
pub fn strongest_guard(finding: &Finding) -> Option<&Guard> {
    finding.guards.iter().filter(|guard| guard.on_every_path).max_by_key(|guard| (guard.kind, !guard.role.is_empty()))
}

/// The role that an entitlement for the finding would name, or `ROLE`. `None` unless only one role can reach it.
pub fn entitling_role(finding: &Finding) -> Option<&str> {
    let guard = strongest_guard(finding).filter(|guard| guard.kind == GuardKind::Role)?;
    // It goes into a command line.
    let is_word = guard.role.starts_with(char::is_alphabetic) && crate::threats::is_id(&guard.role);
    (!finding.known_threat().is_ownership()).then_some(if is_word { &guard.role } else { "ROLE" })
}

pub fn least(finding: &Finding, measurement: Option<&Measurement>) -> MinPrivilege {
    match (measurement, &finding.entry) {
        (Some(measurement), _) => probed(finding, measurement),
        (None, Some(entry)) => guarded(finding, entry),
        (None, None) => MinPrivilege {
            profile: "unknown".into(),
            role: String::new(),
            measured: false,
            exercised: Vec::new(),
            missing_experiment: format!(
                "Find an entry point that reaches {}:{}, then try it as each identity from the lowest up.",
                finding.place.path, finding.place.span.line
            ),
            source: PrivilegeSource::EvidenceFallback,
        },
    }
}

fn probed(finding: &Finding, measurement: &Measurement) -> MinPrivilege {
    let Measurement { profile, role, exercised, least } = measurement.clone();
    let experiment = format!("Run `bugb verify {}` as every identity below {profile}.", finding.identity.hex);
    MinPrivilege {
        missing_experiment: if least { String::new() } else { experiment },
        profile,
        role,
        measured: least,
        exercised,
        source: PrivilegeSource::Probe,
    }
}

fn guarded(finding: &Finding, entry: &EntryPoint) -> MinPrivilege {
    let guard = strongest_guard(finding);
    let role = guard.filter(|guard| guard.kind == GuardKind::Role).map_or("", |guard| &guard.role);
    let holder =
        if role.is_empty() { "one who passes its guard".to_owned() } else { format!("one with the role {role}") };
    let (profile, callers) = match (guard.map(|guard| guard.kind), entry.kind) {
        (Some(GuardKind::Role), _) => ("privileged", format!("a stranger, an ordinary user and {holder}")),
        (Some(_), _) => ("authenticated", "a stranger, and then the least privileged user".to_owned()),
        (None, EntryKind::CommandLine) => ("local", "the least privileged account that can start it".to_owned()),
        // The code does not show who may publish to a queue or connect to a tool server.
        (None, EntryKind::Queue | EntryKind::Tool) => ("unknown", "each party that can send it a message".to_owned()),
        (None, EntryKind::Function) => ("unknown", "each party whose data reaches this function".to_owned()),
        (None, _) => (ANONYMOUS, "a caller with no credentials".to_owned()),
    };
    MinPrivilege {
        profile: profile.into(),
        role: role.into(),
        measured: false,
        exercised: Vec::new(),
        missing_experiment: format!("Try {} on a running deployment as {callers}.", entry.label()),
        source: PrivilegeSource::RouteGuards,
    }
}

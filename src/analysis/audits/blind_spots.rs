//! The routes and handlers about which the analysis may be silent only because it saw too little.

use super::entry::Entry;
use crate::analysis::facts::Standing;
use crate::analysis::output::{EntryKind, GuardKind};
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::analysis::route::parameters;
use crate::analysis::unseen::{DeadEnd, Unseen};
use crate::analysis::words::{self, WORDS};

/// `entries` are those that reports list.
pub fn gather(program: &Program, entries: &[&Entry], unseen: &mut Unseen) {
    let is_served = |entry: &&&Entry| program.role(entry.run.declared.handler.function.unit) == FileRole::Application;
    for entry in entries.iter().filter(is_served) {
        let point = &entry.point;
        if is_unrouted(entry) {
            let name = if point.handler_name.is_empty() { point.route.trim_matches('/') } else { &point.handler_name };
            unseen.unrouted.push((point.handler.clone(), name.to_owned()));
        } else if entry.run.declared.standing == Standing::Declared && point.kind != EntryKind::CommandLine {
            unseen.dead_ends.extend(dead_end(program, entry));
            unseen.roleless.extend(lacks_role(entry).then(|| (point.registration.clone(), point.label())));
        }
    }
    unseen.unrouted.sort();
    unseen.unrouted.dedup();
}

/// A route that a file's place declares is known only by its form too, but has a group.
fn is_unrouted(entry: &Entry) -> bool {
    let declared = &entry.run.declared;
    declared.standing == Standing::Recognised && declared.kind == EntryKind::Http && declared.group == 0
}

fn dead_end(program: &Program, entry: &Entry) -> Option<DeadEnd> {
    let (seen, point) = (&entry.run.seen, &entry.point);
    let works = seen.accesses.iter().any(|access| access.in_handler) || seen.work > seen.accesses.len();
    if works || !seen.flows.is_empty() || entry.run.declared.function.is_none() {
        return None;
    }
    let route = point.label();
    match seen.asides.handed_out {
        Some((call, package, site)) => {
            let package = package.filter(|it| *it != call).map(|package| format!(" of {package}")).unwrap_or_default();
            Some(DeadEnd { route, place: program.place(site), taker: Some(format!("`{call}()`{package}")) })
        }
        None => {
            let takes_key = point.method != "GET" && parameters(&point.route).any(words::names_key);
            let is_unread = takes_key && !seen.reads_input && point.conduct.inputs.is_empty();
            is_unread.then(|| DeadEnd { route, place: point.handler.clone(), taker: None })
        }
    }
}

fn lacks_role(entry: &Entry) -> bool {
    let (point, seen) = (&entry.point, &entry.run.seen);
    let is_area = |part: &str| WORDS.admin_area.matches(part) && words::words(part).len() == 1;
    let names_admin = |name: &str| WORDS.administrator.matches(name);
    let asks =
        point.guards.iter().any(|guard| guard.kind != GuardKind::Authentication || names_admin(guard.known_as()))
            || seen
                .hurdles
                .iter()
                .filter(|it| it.is_sure())
                .any(|it| it.kind != Some(GuardKind::Authentication) || names_admin(&it.name));
    let last = point.route.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let is_door = WORDS.admin_door.matches(last) || matches!(point.method.as_str(), "OPTIONS" | "HEAD");
    let has_code = entry.run.declared.function.is_some();
    let does_something = has_code && (seen.work > 0 || super::entry::changes_state(entry));
    point.route.split(['/', '.']).any(is_area) && !asks && !is_door && !entry.public && does_something
}

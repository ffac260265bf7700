//! Whether a guard can stand for an actor: passing it must prove more than that the caller is someone else.

use super::place_of;
use crate::analysis::{Guard, GuardKind};
use crate::threats::{Kind, ThreatModel, normalise};

/// An actor with one of these names is no ordinary user, in any application.
const ALWAYS_PRIVILEGED: &[&str] = &["admin", "superuser", "root"];
/// Nor is one with these, in an application that has roles.
const PRIVILEGED: &[&str] = &["staff", "operator", "moderator", "manager", "maintainer"];
/// These say nothing of which role is meant.
const COMMON_WORDS: &[&str] = &["user", "account", "any", "authenticated", "in", "is", "logged", "role", "signed"];

/// `requireAdministrators` gives `require` and `admin`.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    for (c, before) in name.chars().zip([' '].into_iter().chain(name.chars())) {
        spaced.extend((c.is_uppercase() && before.is_lowercase()).then_some(' '));
        spaced.extend(c.to_lowercase());
    }
    let words = spaced.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let stems = words.map(|word| if word.contains("admin") { "admin" } else { word.strip_suffix('s').unwrap_or(word) });
    stems.filter(|word| word.len() > 1 && !COMMON_WORDS.contains(word)).map(str::to_owned).collect()
}

/// Why passing `guard` does not show that the caller is the actor, whose normalised names are `actor`.
pub(super) fn mismatch(guard: &Guard, actor: &[String], guards: &[&Guard], model: &ThreatModel) -> Option<String> {
    let own: Vec<String> = actor.iter().flat_map(|name| words(name)).collect();
    let names_actor = |name: &str| words(name).iter().any(|word| own.contains(word));
    let is_for_actor = |guard: &Guard| names_actor(&guard.role) || names_actor(&guard.name);
    let is_any = |list: &[&str]| own.iter().any(|word| list.contains(&word.as_str()));
    let mut by_role = guards.iter().filter(|guard| guard.kind == GuardKind::Role);
    let actors_own = by_role.clone().find(|guard| is_for_actor(guard));
    let told_apart = |by: &Guard| format!("the code tells that actor apart with `{}` ({})", by.name, place_of(by));

    if guard.kind == GuardKind::Role {
        let is_anothers = model.definition(Kind::Actor, &guard.role).is_some()
            || matches!(normalise(&guard.role).as_str(), "user" | "member" | "guest" | "viewer");
        let own = actors_own.filter(|_| is_anothers && !guard.role.is_empty() && !is_for_actor(guard))?;
        return Some(format!("`{}` lets in the role {}, and {}", guard.name, guard.role, told_apart(own)));
    }
    let any_role = by_role.next().filter(|_| is_any(ALWAYS_PRIVILEGED) || is_any(PRIVILEGED));
    let why = match actors_own.or(any_role) {
        Some(other) => told_apart(other),
        None if is_any(ALWAYS_PRIVILEGED) && !is_for_actor(guard) => "not every user is an administrator".to_owned(),
        None => return None,
    };
    Some(format!("`{}` tests no role, so it proves only that the caller is signed in, and {why}", guard.name))
}

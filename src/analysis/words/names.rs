//! What a name suggests, where that takes more than one list.

use std::cell::RefCell;

use ustr::UstrMap;

use super::vocabulary::{WORDS, split, words};
use crate::rules::models::access::GuardKind;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::Name;

/// A role that every account has.
pub fn names_ordinary_role(role: &str) -> bool {
    matches!(&words(role)[..], [word] if WORDS.ordinary_role.has(word))
}

/// Higher for a role that fewer people have. `None` for one whose name does not say.
pub fn rank_of_role(role: &str) -> Option<usize> {
    let name = words(role).into_iter().filter(|word| word != "role").collect::<String>();
    let rank = WORDS.role_ranks.iter().position(|roles| roles.has(&name));
    rank.map(|rank| rank + 1).or(names_ordinary_role(&name).then_some(0))
}

/// A field that says whose a record is.
pub fn names_owner(name: &str) -> bool {
    WORDS.personal_owner.is_meant_by(name) || WORDS.tenant.is_meant_by(name)
}

pub fn names_stored_secret(name: Name) -> bool {
    // Every field that is read of a record is asked this.
    thread_local!(static KNOWN: RefCell<UstrMap<bool>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| *known.entry(name).or_insert_with(|| WORDS.stored_secret.is_meant_by(&name)))
}

pub fn names_key(name: &str) -> bool {
    split(name).last().is_some_and(|word| WORDS.key.matches(word))
}

pub fn names_check(name: &str) -> bool {
    WORDS.check.matches(name) && !WORDS.no_check.matches(name)
}

/// A test of whether text is an address at all, such as `isValidHttpUrl`.
pub fn names_form_test(name: &str) -> bool {
    split(name).all(|word| WORDS.form_test.matches(word)) && WORDS.address_field.matches(name)
}

/// A check of this name throws when it fails.
pub fn names_assertion(name: &str) -> bool {
    split(name).next().is_some_and(|verb| WORDS.assertion.matches(verb))
}

pub fn names_guard(name: &str) -> bool {
    WORDS.guard.matches(name) && !WORDS.no_guard.matches(name)
}

/// A guard whose name says that it asks for a login, and no more.
pub fn names_login(name: &str) -> bool {
    let more = [&WORDS.role, &WORDS.permission, &WORDS.permission_test, &WORDS.tenant, &WORDS.no_guard];
    WORDS.login_test.matches(name) && !more.iter().any(|list| list.matches(name))
}

/// A function that exists to test the caller, such as `canEdit`, `requireUser` or `authenticate`.
pub fn names_gate(name: Name) -> bool {
    thread_local!(static KNOWN: RefCell<UstrMap<bool>> = RefCell::default());
    let judge = || {
        let is_demand = names_assertion(&name) && (WORDS.guard.matches(&name) || WORDS.gate_subject.matches(&name));
        let is_act = split(&name).next().is_some_and(|verb| WORDS.gate_verb.matches(verb));
        (names_caller_test(name).is_some() || is_demand || is_act)
            && !WORDS.no_guard.matches(&name)
            && !WORDS.quota.matches(&name)
    };
    KNOWN.with_borrow_mut(|known| *known.entry(name).or_insert_with(judge))
}

/// A function that finds whose a credential is, such as `for_api_key` or `getUserByToken`.
pub fn names_login_lookup(name: &str) -> bool {
    split(name).next().is_some_and(|verb| WORDS.lookup_verb.matches(verb))
        && (WORDS.principal.matches(name) || WORDS.tenant.matches(name))
        && !WORDS.anti_forgery.matches(name)
        && split(name).nth(1).is_none_or(|noun| !WORDS.credential.matches(noun))
}

/// Middleware that treats every caller alike.
pub fn names_harmless(name: &str) -> bool {
    WORDS.harmless.matches(name) || WORDS.quota.matches(name) || WORDS.describing.matches(name)
}

/// A function that gives the caller when it is given nothing but the request, such as `getCurrentUser`.
pub fn names_caller_getter(name: Name) -> bool {
    thread_local!(static KNOWN: RefCell<UstrMap<bool>> = RefCell::default());
    let judge = || {
        let is_filler = |word: &&str| WORDS.caller_filler.matches(word);
        let noun: Vec<_> = split(&name).filter(|word| !is_filler(word)).collect();
        noun.len() < split(&name).count() && WORDS.caller.is_meant_by(&noun.join("_"))
    };
    KNOWN.with_borrow_mut(|known| *known.entry(name).or_insert_with(judge))
}

pub fn names_permission(name: Name) -> bool {
    thread_local!(static KNOWN: RefCell<UstrMap<bool>> = RefCell::default());
    let judge = || WORDS.permission.matches(&name);
    KNOWN.with_borrow_mut(|known| *known.entry(name).or_insert_with(judge))
}

/// What a function of this name seems to test of the caller, if it is a test at all.
pub fn names_caller_test(name: Name) -> Option<GuardKind> {
    // Every call is asked this.
    thread_local!(static KNOWN: RefCell<UstrMap<Option<GuardKind>>> = RefCell::default());
    let judge = || match () {
        () if !names_check(&name) && !names_assertion(&name) => None,
        () if WORDS.role.matches(&name) || WORDS.permission_test.matches(&name) => Some(GuardKind::Role),
        () => WORDS.login_test.matches(&name).then_some(GuardKind::Authentication),
    };
    KNOWN.with_borrow_mut(|known| *known.entry(name).or_insert_with(judge))
}

pub fn names_error(name: &str) -> bool {
    WORDS.short_error_param.has(name) || WORDS.error_param.matches(name)
}

/// A route that anyone is meant to reach.
pub fn names_public(route: &str) -> bool {
    // `/tokens/:token_id` manages tokens, where `/token` hands one out.
    let last = route.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let picks_by_id =
        last.starts_with([':', '<', '{', '[']) && WORDS.plain_id.matches(last) && WORDS.managed_by_id.matches(route);
    !picks_by_id && WORDS.public_route.matches(route)
}

/// The kinds of sink that a function of this name seems to make a value safe for.
pub fn sanitises(name: &str) -> Kinds {
    if WORDS.encoder.matches(name) && WORDS.encoded_markup.matches(name) {
        return SinkKind::Xss.into();
    }
    if !WORDS.sanitiser.matches(name) {
        return Kinds::NONE;
    }
    let named = WORDS.sanitiser_subjects.iter().filter(|(list, _)| list.matches(name)).map(|(_, kinds)| *kinds);
    named.reduce(|all, kinds| all | kinds).unwrap_or(Kinds::ALL)
}

/// The one kind of sink that a call's dotted name says beyond doubt that it protects.
pub fn sanitiser_by_name(name: &str) -> Option<SinkKind> {
    let mut last = name.rsplit('.').filter(|part| *part != "default").take(2);
    let called = last.next().filter(|called| !called.contains([')', ']']))?;
    if !WORDS.sure_sanitiser.matches(called) || WORDS.no_sanitiser.matches(called) {
        return None;
    }
    let holder = last.next().unwrap_or_default();
    WORDS
        .sure_sanitiser_subjects
        .iter()
        .find(|(list, _)| list.matches(called) || list.matches(holder))
        .map(|(_, kind)| *kind)
}

/// An option such as `escape_html` or `autoescape`.
pub fn names_html_escaping(name: &str) -> bool {
    WORDS.autoescape_option.matches(name) || (WORDS.escaping_option.matches(name) && WORDS.markup_option.matches(name))
}

/// The kind of sink that a test of this dotted name keeps a value from. An address may be for a redirect too.
pub fn validator_by_name(name: &str) -> Option<SinkKind> {
    let called = name.rsplit('.').next()?;
    let (_, kind) = WORDS.validator_subjects.iter().find(|(list, _)| list.matches(called))?;
    (WORDS.validator_verb.matches(called) && WORDS.validator_aim.matches(called)).then_some(*kind)
}

/// The kind of flaw that a sanitiser or a validator of this dotted name is there for.
pub fn aim_of(name: &str) -> Option<SinkKind> {
    sanitiser_by_name(name).or_else(|| validator_by_name(name))
}

/// The status that an error's or a constant's name stands for.
pub fn refusal_status(name: Name) -> Option<u16> {
    // Every returned and thrown value is asked this.
    thread_local!(static KNOWN: RefCell<UstrMap<Option<u16>>> = RefCell::default());
    KNOWN.with_borrow_mut(|known| *known.entry(name).or_insert_with(|| status_in(&name)))
}

fn status_in(name: &str) -> Option<u16> {
    let bare: String =
        name.chars().take(80).filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect();
    WORDS
        .refusal_names
        .iter()
        .find(|(_, signs)| signs.iter().any(|sign| bare.contains(sign.as_str())))
        .map(|(status, _)| *status)
}

/// Whether a field is named like text that a person wrote, as `title` and `displayName` are and `className` is not.
pub fn names_text(name: &str) -> bool {
    let words = words(name);
    words
        .split_last()
        .is_some_and(|(last, before)| WORDS.text_field.has(last) && !before.iter().any(|it| WORDS.own_text.has(it)))
}

pub fn has_tag(text: &str) -> bool {
    text.split('<')
        .skip(1)
        .any(|rest| rest.trim_start_matches('/').starts_with(|first: char| first.is_ascii_alphabetic()))
}

pub fn is_library_folder(name: &str) -> bool {
    WORDS.library_folder.has(&name.to_ascii_lowercase())
}

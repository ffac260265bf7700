//! A defence that a change takes out of a file, leaving what it defended as it was.
//!
//! This compares statements and follows no data, so it works in any framework. Each rule therefore asks for a pure
//! removal: if the file gains anything that may be the same defence in another form, it stays quiet.

mod forms;

use rustc_hash::FxHashMap;

use super::domain::label::{FunctionRef, Site};
use super::output::{Confidence, EntryKind, EntryPoint, Flaw, Step, StepRole};
use super::program::Program;
use super::words;
use crate::rules::models::SinkKind;
use crate::syntax::facts::Dialect;
use forms::Form;

struct Version {
    forms: Vec<Form>,
    counts: FxHashMap<String, usize>,
}

impl Version {
    fn of(program: &Program) -> Self {
        let (forms, mut counts) = (forms::of(&program.unit(0).facts), FxHashMap::default());
        forms.iter().for_each(|form| *counts.entry(form.text.clone()).or_default() += 1);
        Self { forms, counts }
    }

    fn count(&self, text: &str) -> usize {
        self.counts.get(text).copied().unwrap_or(0)
    }

    fn sanitisers(&self, kind: SinkKind) -> usize {
        self.forms.iter().filter(|form| form.bare.as_ref().is_some_and(|bare| bare.2 == kind)).count()
    }

    /// How often each name that bears on permissions is used.
    fn permission_names(&self) -> FxHashMap<&str, usize> {
        let mut counts = FxHashMap::default();
        self.forms
            .iter()
            .flat_map(|form| names(&form.text))
            .filter(|name| is_about_caller(name))
            .for_each(|name| *counts.entry(name).or_default() += 1);
        counts
    }
}

/// Where the tip lacks a defence: the rule, the statement that is left, the defence's name, and what happened.
struct Removal<'f> {
    rule: &'static str,
    left: &'f Form,
    was: &'f Form,
    defence: String,
    message: String,
}

pub fn removed(before: &Program, after: &Program) -> Vec<Flaw> {
    let (base, tip) = (Version::of(before), Version::of(after));
    let gone: Vec<_> = base.forms.iter().filter(|form| tip.count(&form.text) < base.count(&form.text)).collect();
    // The statement of the tip that has this text, in the function of the same name.
    let partner = |was: &Form, text: &str| {
        let name = before.name(FunctionRef { unit: 0, id: was.function });
        let alike = tip
            .forms
            .iter()
            .filter(|form| form.text == text && after.name(FunctionRef { unit: 0, id: form.function }) == name);
        alike.min_by_key(|form| form.span.line.abs_diff(was.span.line))
    };
    let follower = |was: &Form| {
        let next = base.forms.get(was.next).filter(|next| next.function == was.function)?;
        partner(next, &next.text).filter(|_| tip.count(&next.text) >= base.count(&next.text))
    };
    let mut removals = Vec::new();
    for was in &gone {
        if let Some((bare, name, kind)) =
            was.bare.as_ref().filter(|bare| tip.sanitisers(bare.2) < base.sanitisers(bare.2))
        {
            let is_in_place = bare.split_once('=').is_some_and(|(target, value)| target == value);
            let left = if is_in_place {
                follower(was)
            } else {
                partner(was, bare).filter(|_| tip.count(bare) > base.count(bare))
            };
            let defence = name.rsplit('.').find(|part| *part != "default").unwrap_or(name).to_owned();
            let message = format!("A value that went through `{defence}` is now used as it comes.");
            removals.extend(left.map(|left| Removal { rule: kind.rule(), left, was, defence, message }));
        }
    }
    // A page hides what the server must still refuse.
    let is_page = after.unit(0).dialect == Dialect::Tsx || after.unit(0).path.ends_with(".jsx");
    if let Some((was, left)) =
        gone.iter().filter(|was| !is_page && is_permission_test(was)).find_map(|was| Some((was, follower(was)?)))
    {
        let had = base.permission_names();
        if tip.permission_names().iter().all(|(name, count)| had.get(name).is_some_and(|old| count <= old)) {
            let is_ownership = names(&was.text).any(words::names_owner);
            let (rule, message) = match is_ownership {
                true => ("idor", "The test of whose this is has gone, and the code after it has not."),
                false => (
                    "missing-authorization",
                    "The test of the caller's permission has gone, and the code after it has not.",
                ),
            };
            removals.push(Removal { rule, left, was, defence: "permission".to_owned(), message: message.to_owned() });
        }
    }
    for row in &after.library(after.language(0)).safeguards {
        let has = |form: &&Form| form.text.contains(&row.gone);
        let was = gone.iter().copied().find(has).filter(|_| !tip.forms.iter().any(|form| has(&form)));
        let left =
            was.and_then(|_| tip.forms.iter().rfind(|form| row.left.iter().any(|text| form.text.contains(text))));
        let (rule, defence) = (row.rule.rule(), row.gone.clone());
        let message = format!("This file no longer uses `{}`, and still {}.", row.gone.trim_matches('\''), row.note);
        removals.extend(was.zip(left).map(|(was, left)| Removal { rule, left, was, defence, message }));
    }
    removals.into_iter().map(|removal| flaw(after, removal)).collect()
}

fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|name| !name.is_empty())
}

fn is_about_caller(name: &str) -> bool {
    words::names_owner(name)
        || words::has_word(
            name,
            "role* admin* perm perms permission* privilege* superuser staff guest owner* authoriz* authoris* can access acl",
        )
}

/// It asks about the caller, and one side answers with a refusal.
fn is_permission_test(form: &Form) -> bool {
    const REFUSALS: [&str; 9] = [
        "(401)",
        "(403)",
        "forbidden",
        "unauthori",
        "not authori",
        "permissiondenied",
        "permission",
        "not permitted",
        "access denied",
    ];
    let refuses = |exit: &String| REFUSALS.iter().any(|sign| exit.to_lowercase().contains(sign));
    form.exit.as_ref().is_some_and(refuses) && names(&form.text).any(is_about_caller)
}

fn flaw(program: &Program, removal: Removal) -> Flaw {
    let function = FunctionRef { unit: 0, id: removal.left.function };
    let name = program.enclosing(function).map(|outer| program.name(outer)).find(|name| !name.is_empty());
    let (name, place) =
        (name.unwrap_or_else(|| "(function)".to_owned()), program.place(Site { function, span: removal.left.span }));
    let handler = if function.id == 0 { place.clone() } else { program.place(program.site(function)) };
    let step = |role, place, note| Step { role, place, note, function: program.function_span(function) };
    let loss = format!("the check that was at {}:{} no longer protects this", place.path, removal.was.span.line);
    Flaw {
        rule: removal.rule.to_owned(),
        also_cwe: Vec::new(),
        confidence: Confidence::High,
        message: removal.message,
        fix: Some("Put it back. If something else now does its job, record that with `bugb decide`.".to_owned()),
        input: None,
        guards: Vec::new(),
        trace: vec![
            step(StepRole::Entry, handler.clone(), format!("CALL {name}")),
            step(StepRole::Check, handler.clone(), loss),
            step(StepRole::Sink, place.clone(), "what it protected".to_owned()),
        ],
        place,
        source_shape: String::new(),
        sink_shape: removal.defence,
        detail: name.clone(),
        entry: EntryPoint {
            kind: EntryKind::Function,
            framework: "function".to_owned(),
            method: "CALL".to_owned(),
            route: name.clone(),
            handler_name: name,
            registration: handler.clone(),
            handler,
            guards: Vec::new(),
        },
    }
}

//! The dangerous calls of one function: those that a model names, and the project's own wrappers around them.

use std::rc::Rc;

use super::code::Term;
use super::names::is_constructor;
use super::search::{Danger, Form, Search};
use super::tree::{any, last_name};
use super::value::{Origin, Value};
use super::vocabulary::HINTS;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::word;
use crate::analysis::words::WORDS;
use crate::rules::models::rows::Sink;
use crate::rules::models::selector::Property;
use crate::rules::models::{ROOT, SinkKind, States};
use crate::syntax::ir::{Arg, CallStyle, Entry, Expr, Name};

pub const MODULE_PATH: &str = "path of a module to load";

impl Danger {
    pub fn at(act: Term, kind: SinkKind, callee: Name, note: &str, form: Form, value: Value) -> Self {
        let holes = value.holes.into_iter().filter(|hole| !hole.marks.cleared.has(kind)).collect();
        Self { kind, sink: act.site(), call: act.site(), callee, note: note.to_owned(), form, holes }
    }
}

impl<'a> Search<'a> {
    /// Each has at least one hole. Those that are parameters are not yet followed to the callers.
    pub fn dangers_of(&mut self, function: FunctionRef) -> Rc<[Danger]> {
        if let Some(known) = self.dangers.get(&function) {
            return known.clone();
        }
        self.dangers.insert(function, Rc::default());
        let mut found = Vec::new();
        let is_fixed = |arg: &Arg| matches!(arg.value(), Expr::Constant(_) | Expr::Function(_));
        for act in self.code(function).acts.iter().copied() {
            match act.expr {
                // A method's receiver may be the value, as in `path.read_text()`.
                Expr::Call(call) if !matches!(call.callee, Expr::Member(..)) && call.args.iter().all(is_fixed) => {}
                Expr::Call(call) if call.style == CallStyle::Tagged => {}
                Expr::Call(_) => self.call_dangers(act, &mut found),
                Expr::Assign(assign) => {
                    let name = last_name(self.body(function), &assign.target);
                    if let Expr::Member(target, ..) = &assign.target {
                        let holder = self.meaning(act.with(target), &[]).states;
                        self.assigned_dangers(
                            act,
                            &self.states_after(function.unit, holder, &[name]),
                            name,
                            &mut found,
                        );
                    }
                    found.extend(self.computed_member(act, assign));
                }
                Expr::Element(element) => {
                    let library = self.library(function.unit);
                    for (entry, span) in &element.attributes {
                        if let Entry::Named(name, value) = entry {
                            let states = library.step(&library.step(&[ROOT], word!("jsx")), *name);
                            self.assigned_dangers(Term { span: *span, ..act.with(value) }, &states, *name, &mut found);
                        }
                    }
                }
                _ => {}
            }
        }
        found.retain(|danger| !danger.holes.is_empty());
        let found: Rc<[Danger]> = found.into();
        self.dangers.insert(function, found.clone());
        found
    }

    fn call_dangers(&mut self, call: Term<'a>, found: &mut Vec<Danger>) {
        let (before, states) = (found.len(), self.callee(call).states);
        let library = self.library(call.function.unit);
        for row in library.rows::<Sink>(&states).filter(|row| !row.assigned && !row.escaped) {
            self.row_dangers(call, row, self.called_name(call), found);
        }
        let targets = self.likely_targets(call);
        for target in &targets {
            self.deeper(|search| search.wrapped_dangers(call, *target, found));
        }
        if found.len() == before && self.targets(call).is_empty() {
            let named = self.named_danger(call).or_else(|| self.handed_on(call));
            found.extend(named);
        }
    }

    /// `act` is an assignment, or the value of an attribute.
    fn assigned_dangers(&mut self, act: Term<'a>, states: &States, name: Name, found: &mut Vec<Danger>) {
        let given = if let Expr::Assign(assign) = act.expr { act.with(&assign.value) } else { act };
        for row in self.library(act.function.unit).rows::<Sink>(states).filter(|row| row.assigned && !row.escaped) {
            if self.row_applies(act, &row.when, &row.unless) {
                let value = self.value(given, row.arg.0.first().map_or(&[], |choice| &choice.fields));
                let form = if row.doubtful || row.response { Form::Slight } else { Form::Sure };
                found.push(Danger::at(act, row.rule, name, &row.note, form, value));
            }
        }
    }

    fn row_dangers(&mut self, act: Term<'a>, row: &Sink, callee: Name, found: &mut Vec<Danger>) {
        use SinkKind::*;
        if matches!(row.rule, MassAssignment | Regex | Header | Session)
            || !self.row_applies(act, &row.when, &row.unless)
        {
            return;
        }
        if row.rule == Sql && self.only_binds(act) {
            return;
        }
        let mut terms = self.select(act, &row.arg);
        if let Some(rest) = &row.argv {
            terms.extend(self.select(act, rest));
            return self.program_dangers(act, terms, callee, found);
        }
        let mut value = Value::any_of(terms.into_iter().map(|term| self.value(term, &[])));
        if row.response || HINTS.node_call.has(&callee) {
            value.holes.retain(|hole| hole.before.contains('<'));
        }
        // A module that is named by a joined path can be any file.
        if row.doubtful && row.rule == Code && value.holes.iter().any(|hole| hole.before.contains('/')) {
            return found.push(Danger::at(act, Path, callee, MODULE_PATH, Form::Named, value));
        }
        let is_slight = (row.doubtful && row.rule != Xss) || HINTS.script_loader.has(&callee);
        found.push(Danger::at(
            act,
            row.rule,
            callee,
            &row.note,
            if is_slight { Form::Slight } else { Form::Sure },
            value,
        ));
    }

    /// A prepared statement already has its text, and so has a call that is given only a spread list.
    fn only_binds(&mut self, act: Term<'a>) -> bool {
        let Some(call) = act.call() else { return false };
        let Expr::Member(receiver, ..) = &call.callee else { return false };
        let made = self.literals(act.with(receiver));
        matches!(call.args[..], [Arg::Spread(_)])
            || made.iter().any(|it| HINTS.preparing_call.has(&self.called_name(*it)))
    }

    /// With no shell, a word can still be an option, the program, or a script for a shell that the program starts.
    pub fn program_dangers(&mut self, call: Term<'a>, terms: Vec<Term<'a>>, callee: Name, found: &mut Vec<Danger>) {
        let mut words = Vec::new();
        for term in terms {
            if !self.has_property(term, Property::Object) && !self.has_property(term, Property::Function) {
                let is_list = !words.is_empty() || self.has_property(term, Property::List);
                let sources = self.sources(term, &[any()][..usize::from(is_list)], true);
                words.extend(sources.into_iter().map(|source| self.value_of(source)));
            }
        }
        let stem = |word: &str| {
            word.rsplit(['/', '\\']).next().and_then(|it| it.split('.').next()).unwrap_or_default().to_owned()
        };
        let program = words.first().map(|word| stem(&word.text)).unwrap_or_default();
        let (mut previous, mut runs_scripts, mut options_ended) = (String::new(), false, false);
        for (position, mut word) in words.into_iter().enumerate() {
            let text = word.text.to_ascii_lowercase();
            let is_remote_command = HINTS.remote_shell.has(&program) && position > 1 && text.contains(' ');
            if (runs_scripts && WORDS.script_option.has(&previous)) || is_remote_command {
                found.push(Danger::at(
                    call,
                    SinkKind::Command,
                    callee,
                    "a script for an interpreter",
                    Form::Sure,
                    word,
                ));
            } else if position == 0 {
                word.holes.retain(|hole| hole.before.is_empty());
                found.push(Danger::at(call, SinkKind::Argument, callee, "the program to run", Form::Slight, word));
            } else if !options_ended && (!previous.starts_with('-') || previous.contains('=')) {
                word.holes.retain(|hole| hole.before.is_empty());
                let form = if WORDS.obedient_program.has(&program) { Form::Sure } else { Form::Slight };
                found.push(Danger::at(call, SinkKind::Argument, callee, "program's arguments", form, word));
            }
            runs_scripts |= WORDS.interpreter.has(&stem(&text));
            options_ended |= text == "--" || text == "--end-of-options";
            previous = text;
        }
    }

    /// In `Report(name).save()`, the call that ran this constructor.
    fn makers_of_receiver(&mut self, call: Term<'a>, constructor: FunctionRef) -> Vec<Term<'a>> {
        let Some(Expr::Member(receiver, ..)) = call.call().map(|it| &it.callee) else { return Vec::new() };
        if !is_constructor(self.program.function(constructor).header.name) {
            return Vec::new();
        }
        let mut made = self.literals(call.with(receiver));
        made.retain(|it| it.function == call.function && self.targets(*it).contains(&constructor));
        made
    }

    fn wrapped_dangers(&mut self, call: Term<'a>, target: FunctionRef, found: &mut Vec<Danger>) {
        let inner = self.inside(target);
        for function in std::iter::once(target).chain(inner.iter().map(|(function, _)| *function)) {
            for danger in self.dangers_of(function).iter() {
                let mut holes = Vec::new();
                for hole in &danger.holes {
                    let Origin::Parameter(owner, ..) = hole.origin else { continue };
                    for giver in if owner == target { vec![call] } else { self.makers_of_receiver(call, owner) } {
                        holes.extend(self.filled(std::slice::from_ref(hole), owner, giver).holes);
                    }
                }
                holes.retain(|hole| !hole.marks.cleared.has(danger.kind));
                if !holes.is_empty() {
                    found.push(Danger { call: call.site(), holes, note: danger.note.clone(), ..*danger });
                }
            }
        }
    }
}

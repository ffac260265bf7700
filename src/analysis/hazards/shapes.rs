//! Sinks that no model names, known by the form of the code and the names of its calls.

use super::code::Term;
use super::search::{Danger, Form, Search};
use super::texts::reads_as_command;
use super::tree::{Holder, any, chain, last_name, operands, step_of};
use super::vocabulary::{HINTS, ends_with_word, starts_with_word};
use crate::analysis::domain::word;
use crate::analysis::words::{self, effects::only_computes};
use crate::rules::models::rows::Sink;
use crate::rules::models::selector::Property;
use crate::rules::models::{Language, SinkKind};
use crate::syntax::ir::{Arg, Assign, Body, Call, Entry, Expr, Name};

impl<'a> Search<'a> {
    /// A call into code that bugb can neither read nor find in a model.
    pub fn named_danger(&mut self, term: Term<'a>) -> Option<Danger> {
        let (name, call) = (self.called_name(term), term.call()?);
        let argument = |at: usize| Some(term.with(call.args.get(at)?.value()));
        if HINTS.shell_call.matches(&name) && !HINTS.message_call.matches(&name) {
            return self.process_wrapper(term, &call.args);
        }
        let address = self.address_for_client(term);
        let (kind, note, given) = match () {
            () if HINTS.file_noun.matches(&name) && starts_with_word(&name, &HINTS.file_verb) => {
                (SinkKind::Path, "path of a file", argument(0))
            }
            () if starts_with_word(&name, &HINTS.fetching_call) && HINTS.address.matches(&name) => {
                (SinkKind::Ssrf, "URL to fetch", argument(0))
            }
            () if starts_with_word(&name, &HINTS.http_verb)
                && self.value(argument(0)?, &[]).text.starts_with("http") =>
            {
                (SinkKind::Ssrf, "URL to fetch", argument(0))
            }
            () if address.is_some() => (SinkKind::Ssrf, "URL to fetch", address),
            () if HINTS.redirecting_call.has(&name) => {
                (SinkKind::Redirect, "address to redirect to", argument(call.args.len().checked_sub(1)?))
            }
            () if HINTS.document_query.has(&name) => (SinkKind::NoSql, "query filter", argument(0)),
            () if HINTS.deep_setter.has(&name) => (SinkKind::Prototype, "path of a member that is set", argument(1)),
            () => return None,
        };
        // A query with a `where` is an ORM's, which binds its values.
        let is_bound = |search: &mut Self, given| !search.sources(given, &[word!("where")], false).is_empty();
        let given = given.filter(|given| {
            kind != SinkKind::NoSql || (self.has_property(*given, Property::Object) && !is_bound(self, *given))
        })?;
        // Rows for any object's `get` or `findOne` do not say which library this is.
        let callee = self.callee(term);
        let is_modelled = self.library(term.function.unit).all_rows(&callee.states).next().is_some()
            && (callee.is_imported || (kind != SinkKind::NoSql && address.is_none()));
        (!is_modelled).then(|| Danger::at(term, kind, name, note, Form::Named, self.value(given, &[])))
    }

    /// A joined path that goes to a call which does things with files, or an argument of a library with no model that is
    /// named as an address or a path.
    pub fn handed_on(&mut self, term: Term<'a>) -> Option<Danger> {
        let (name, call, callee) = (self.called_name(term), term.call()?, self.callee(term));
        let (library, body) = (self.library(term.function.unit), self.body(term.function));
        if library.rows::<Sink>(&callee.states).next().is_some() || is_inert(body, call, &name) {
            return None;
        }
        let is_modelled = library.all_rows(&callee.states).next().is_some();
        if HINTS.file_verb.matches(&name) && !(is_modelled && callee.is_imported) {
            for given in call.args.iter().map(|arg| term.with(arg.value())) {
                if self.literals(given).into_iter().any(|made| self.joins_path(made)) {
                    let mut value = self.value(given, &[]);
                    value.holes.retain(|hole| hole.before.contains('/'));
                    return Some(Danger::at(term, SinkKind::Path, name, "path of a file", Form::Named, value));
                }
            }
        }
        if is_modelled || !callee.is_imported || HINTS.showing_call.has(&name) {
            return None;
        }
        named_arguments(body, call).into_iter().find_map(|(called, given)| {
            let (kind, noun) = match () {
                () if ends_with_word(&called, &HINTS.handed_address) => (SinkKind::Ssrf, "an address"),
                () if ends_with_word(&called, &HINTS.handed_path) => (SinkKind::Path, "a path"),
                () => return None,
            };
            let (note, mut value) = (format!("{noun} that `{name}()` is given"), self.value(term.with(given), &[]));
            value.holes.retain(|hole| hole.marks.unread.is_none());
            let fetches = kind == SinkKind::Ssrf && starts_with_word(&name, &HINTS.fetching_call);
            Some(Danger::at(term, kind, name, &note, if fetches { Form::Named } else { Form::Slight }, value))
        })
    }

    /// `self.http.get(url)`, or `send_request("GET", url)`.
    fn address_for_client(&self, term: Term<'a>) -> Option<Term<'a>> {
        let (call, body, name) = (term.call()?, self.body(term.function), self.called_name(term));
        let receiver = if let Expr::Member(receiver, ..) = &call.callee { last_name(body, receiver) } else { name };
        let is_client = ends_with_word(&name, &HINTS.http_verb) && ends_with_word(&receiver, &HINTS.http_client);
        let mut given = call.args.iter().take(if is_client { 2 } else { 0 }).map(Arg::value);
        given.find(|it| ends_with_word(&last_name(body, it), &HINTS.address)).map(|it| term.with(it))
    }

    fn process_wrapper(&mut self, term: Term<'a>, args: &'a [Arg]) -> Option<Danger> {
        let name = self.called_name(term);
        for given in args.iter().take(2).map(|arg| term.with(arg.value())) {
            // A list holds the words of one command, or else several commands.
            if self.has_property(given, Property::List) {
                let mut found = Vec::new();
                self.program_dangers(term, vec![given], name, &mut found);
                if let Some(script) = found.into_iter().find(|danger| danger.kind == SinkKind::Command) {
                    return Some(script);
                }
            }
            let mut value = self.value(given, &[]);
            value.holes.retain(|hole| reads_as_command(&hole.text()));
            if !value.holes.is_empty() {
                return Some(Danger::at(term, SinkKind::Command, name, "command", Form::Named, value));
            }
        }
        None
    }

    /// `table[key].member = value`, and `node = node[key]` in a function that goes on to set a member of `node`.
    pub fn computed_member(&mut self, act: Term<'a>, assign: &'a Assign) -> Option<Danger> {
        let (Expr::Member(holder, ..) | Expr::Index(holder, ..)) = &assign.target else { return None };
        let function = self.program.function(act.function);
        if self.program.language(act.function.unit) == Language::Python
            || HINTS.prototype_key.iter().any(|key| function.mentions(&key))
        {
            return None;
        }
        let sets_any = matches!(&assign.target, Expr::Index(_, key, _) if !matches!(**key, Expr::Constant(_)));
        let (key, form) = match &**holder {
            Expr::Index(_, key, _) => (act.with(key), Form::Slight),
            Expr::Variable(_) if sets_any => (self.descent(act, holder)?, Form::Sure),
            _ => return None,
        };
        let mut value = self.value(key, &[]);
        value.holes.retain(|hole| hole.placed.is_none());
        Some(Danger::at(act, SinkKind::Prototype, word!("="), "the key of an object whose member is set", form, value))
    }

    /// The key by which a function goes down into `node`: in a loop, or by calling itself.
    fn descent(&mut self, act: Term<'a>, node: &Expr) -> Option<Term<'a>> {
        let (code, body) = (self.code(act.function), self.body(act.function));
        let (holder, _) = chain(body, node)?;
        let key_in = |term: Term<'a>| {
            let mut candidates = std::iter::once(term.expr).chain(operands(term.expr));
            candidates.find_map(|expr| match expr {
                Expr::Index(_, key, _) if chain(body, expr)? == (holder, [any()].into_iter().collect()) => {
                    Some(term.with(key))
                }
                _ => None,
            })
        };
        let own = self.program.function(act.function).header.name;
        let looped = code.writes.iter().filter(|it| it.holder == holder && it.path.is_empty()).map(|write| write.value);
        let recursive = code.acts.iter().copied().filter(|call| !own.is_empty() && self.called_name(*call) == own);
        looped.chain(recursive).find_map(key_in)
    }
}

/// Whether the call only computes, tests or logs.
fn is_inert(body: &Body, call: &Call, name: &str) -> bool {
    let holder = match chain(body, &call.callee) {
        Some((Holder::Variable(_, holder) | Holder::Free(holder), _)) => holder,
        _ => Name::default(),
    };
    let is_logged = HINTS.message_call.matches(&holder) || HINTS.message_call.has(name);
    is_logged || only_computes(holder) || words::names_check(name) || !words::sanitises(name).is_empty()
}

/// Each argument and each option, under its keyword or else its own name.
fn named_arguments<'e>(body: &Body, call: &'e Call) -> Vec<(Name, &'e Expr)> {
    let named = |entry: &'e Entry| if let Entry::Named(name, value) = entry { Some((*name, value)) } else { None };
    let parts = |arg: &'e Arg| match (arg, arg.value()) {
        (Arg::Keyword(name, _), value) => vec![(*name, value)],
        (_, Expr::Object(entries)) => entries.iter().filter_map(named).collect(),
        (_, value @ Expr::Index(_, key, _)) => vec![(step_of(key), value)],
        (_, value @ Expr::Call(read)) if last_name(body, &read.callee) == "get" => {
            read.args.iter().take(1).map(|key| (step_of(key.value()), value)).collect()
        }
        (_, value) => vec![(last_name(body, value), value)],
    };
    call.args.iter().flat_map(parts).collect()
}

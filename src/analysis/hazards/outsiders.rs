//! Knows an outsider's value by the form of the code, where no model and no entry point says who gives it.

use super::code::Term;
use super::lookup::class_in;
use super::search::Search;
use super::tree::last_name;
use super::value::{Hole, Origin, Sign};
use super::vocabulary::{HINTS, ends_with_word};
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::words::{List, WORDS};
use crate::rules::models::Language;
use crate::syntax::ir::{Call, Constant, Expr, Name};

impl<'a> Search<'a> {
    /// For a hole that has been followed as far as it goes.
    pub fn outsider_sign(&mut self, hole: &Hole) -> Option<Sign> {
        let function = hole.read.function;
        let sign = match &hole.origin {
            Origin::Parameter(owner, index, path) if self.callers_of(*owner).is_empty() => {
                self.parameter_sign(*owner, *index, path)
            }
            Origin::Parameter(..) | Origin::Data | Origin::Unknown => None,
            _ => return None,
        };
        let sign = sign.or(hole.marks.names_upload.then_some(Sign::Upload)).or_else(|| named_sign(&hole.source));
        sign.filter(|_| !self.runs_in_browser(function.unit))
    }

    pub fn names_upload(&self, holder: Term<'a>, member: Name) -> bool {
        // In Node, `filename` is as often the name that the server chose.
        HINTS.sent_name.has(&member)
            || (member == "filename"
                && self.program.language(holder.function.unit) == Language::Python
                && HINTS.upload.matches(&last_name(self.body(holder.function), holder.expr)))
    }

    /// The name of a parameter's class, if that is the project's own.
    fn own_class(&mut self, function: FunctionRef, index: usize) -> Option<Name> {
        let (body, param) = (self.body(function), &self.body(function).params[index]);
        let hint = Term { expr: param.hint.as_ref()?, function, order: 0, span: param.span };
        let name = last_name(body, hint.expr);
        // A bare `Request` is a framework's, and holds much that the application put there.
        let is_bare = name.is_empty() || HINTS.request_type.has(&name.to_lowercase());
        (!is_bare && !self.meaning(hint, &[]).is_imported).then_some(name)
    }

    /// Whether the parameter is of a class that the project declares to describe a request's fields.
    pub fn is_request_object(&mut self, function: FunctionRef, index: usize) -> bool {
        let is_extended = |search: &mut Self| {
            let param = &search.body(function).params[index];
            let hint = param.hint.as_ref().map(|expr| Term { expr, function, order: 0, span: param.span });
            let classes = hint.map(|hint| search.meaning(hint, &[]).classes).unwrap_or_default();
            let bases = |term: &Term| {
                class_in(*term)
                    .into_iter()
                    .flat_map(|class| &class.bases)
                    .any(|base| ends_with_word(&last_name(search.body(term.function), base), &HINTS.request))
            };
            classes.iter().any(bases)
        };
        // One that extends a framework's request holds the caller and the session too.
        self.own_class(function, index).is_some_and(|it| ends_with_word(&it, &HINTS.request_type)) && !is_extended(self)
    }

    fn parameter_sign(&mut self, function: FunctionRef, index: usize, path: &[Name]) -> Option<Sign> {
        let (body, file) = (self.body(function), &self.program.unit(function.unit).path);
        let param = &body.params[index];
        let is_applications = |name: &Name| HINTS.supplied.matches(name) || WORDS.identity.is_meant_by(name);
        if path.iter().any(is_applications) || self.entry_of(function).is_some() {
            return None;
        }
        if self.is_message(function, index) {
            return Some(Sign::Registered);
        }
        let is_controller = || file.split('/').any(|step| HINTS.controller_place.matches(step));
        match () {
            () if path.is_empty() => None,
            () if self.is_request_object(function, index) => Some(Sign::RequestObject),
            () => (HINTS.message.has(&param.name) && is_controller()).then_some(Sign::Controller),
        }
    }

    /// Whether the function is registered as a handler, and this parameter is what a client sends it.
    pub fn is_message(&mut self, function: FunctionRef, index: usize) -> bool {
        let param = &self.body(function).params[index];
        let is_supplied = HINTS.supplied.matches(&param.name)
            || HINTS.request.has(&param.name)
            || HINTS.peer.matches(&param.name)
            || WORDS.identity.is_meant_by(&param.name)
            || param.default.iter().chain(&param.hint).any(|it| self.names_dependency(function, it));
        // One step of a route's path holds no slash.
        let is_step = |topic: &str| {
            topic.split('/').any(|step| step.trim_matches(['<', '>', '{', '}', ':']) == param.name.as_str())
        };
        !is_supplied && self.registration(function).is_some_and(|topic| !is_step(&topic))
    }

    /// The route or the event that the function is registered for, which is empty if it has no name.
    fn registration(&mut self, function: FunctionRef) -> Option<Name> {
        let (parent, own) = (self.parent(function)?, self.program.function(function).header.name);
        let holder = self.code(parent).closures.iter().find(|(id, _)| *id == function.id)?.1;
        let decorators = match (holder.expr, class_in(holder)) {
            (Expr::Call(call), _) => return self.registers(holder, call),
            (Expr::Decorated(decorators, ..), _) => &decorators[..],
            (_, Some(class)) => &class.members.iter().find(|member| member.name == own)?.decorators,
            _ => &[],
        };
        let declares = |decorator: &Expr| {
            let Expr::Call(call) = decorator else { return None };
            let name = last_name(self.body(parent), &call.callee).to_lowercase();
            HINTS.handler_decorator.has(&name).then(|| topic(call).unwrap_or_default())
        };
        decorators.iter().find_map(declares).or_else(|| self.registration_by_name(function, parent, own))
    }

    fn registration_by_name(&mut self, function: FunctionRef, parent: FunctionRef, own: Name) -> Option<Name> {
        let users = (!own.is_empty()).then(|| self.inside_using(parent, own))?;
        for user in std::iter::once(parent).chain(users.iter().map(|(user, _)| *user)) {
            for act in self.code(user).acts.iter().copied() {
                let Some(call) = act.call() else { continue };
                let given = call.args.iter().map(|arg| arg.value()).find(|it| last_name(self.body(user), it) == own);
                if let Some((given, topic)) = given.and_then(|it| Some((it, self.registers(act, call)?)))
                    && self.meaning(act.with(given), &[]).functions.contains(&function)
                {
                    return Some(topic);
                }
            }
        }
        None
    }

    /// `socket.on("save", handler)`, or `button.click(handler, fields)` in a page that Python draws.
    fn registers(&self, term: Term<'a>, call: &Call) -> Option<Name> {
        let Expr::Member(receiver, method, _) = &call.callee else { return None };
        if self.program.language(term.function.unit) == Language::Python && HINTS.control_event.has(method) {
            return (call.args.len() > 1).then(Name::default);
        }
        let listens =
            HINTS.listening_call.has(method) && HINTS.peer.matches(&last_name(self.body(term.function), receiver));
        topic(call).filter(|topic| listens && !HINTS.own_event.has(topic))
    }
}

fn topic(call: &Call) -> Option<Name> {
    if let Expr::Constant(Constant::Text(topic)) = call.args.first()?.value() { Some(*topic) } else { None }
}

/// `spelling` is a call or a variable with its members, such as `namelist()[…]`.
fn named_sign(spelling: &str) -> Option<Sign> {
    let mut steps = spelling.split('.').map(|step| step.split(['(', '[']).next().unwrap_or_default());
    let has = |list: &List| steps.clone().any(|step| list.has(step));
    match () {
        () if has(&HINTS.archive_listing) => Some(Sign::ArchiveEntry),
        () if has(&HINTS.document_search) && has(&HINTS.link_attribute) => Some(Sign::Link),
        () => (HINTS.socket_read.has(steps.next()?) && spelling.contains("()")).then_some(Sign::Socket),
    }
}

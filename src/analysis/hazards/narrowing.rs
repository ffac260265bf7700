//! What the tests before a use, and a declared type, show of a value.

use super::code::{Term, Test};
use super::lookup::class_in;
use super::search::{Root, Search};
use super::tree::{Holder, any, chain, last_name, operands};
use super::value::Marks;
use super::vocabulary::HINTS;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::taint::Pattern;
use crate::analysis::words::{self, List, WORDS};
use crate::rules::models::rows::{Builtin, Check, Operation, Outcome, Type};
use crate::rules::models::selector::Selector;
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::{Arg, Body, Constant, Expr, Item, Name, Operator};
use crate::syntax::outline::visit_block;

/// The kinds for which it matters how a value starts.
const PREFIXED: Kinds =
    Kinds::of(&[SinkKind::Path, SinkKind::Archive, SinkKind::Ssrf, SinkKind::Redirect, SinkKind::Argument]);

fn compares_text(left: &Expr, right: &Expr) -> bool {
    let is_other = |side: &Expr| match side {
        Expr::Constant(Constant::Text(text)) => text.is_empty(),
        other => matches!(other, Expr::TypeOf(_) | Expr::Constant(_)),
    };
    !is_other(left) && !is_other(right)
}

fn constant_text(term: Term) -> Option<Name> {
    if let Expr::Constant(Constant::Text(text)) = term.expr { Some(*text) } else { None }
}

/// The value that a use reads.
struct Subject<'s> {
    body: &'s Body,
    holder: Holder,
    path: &'s [Name],
}

impl Subject<'_> {
    /// Whether the expression is the value or what holds it, perhaps under a method such as `lower()`.
    fn is(&self, expr: &Expr) -> bool {
        match (expr, chain(self.body, expr)) {
            (_, Some((holder, path))) => {
                holder == self.holder && self.path.starts_with(&path) && !self.is_receiver(&path)
            }
            (Expr::Call(call), _) if call.args.is_empty() => {
                matches!(&call.callee, Expr::Member(text, ..) if self.is(text))
            }
            _ => false,
        }
    }

    fn is_receiver(&self, path: &[Name]) -> bool {
        path.is_empty()
            && (self.holder == Holder::This || matches!(self.holder, Holder::Variable(_, it) if it == "self"))
    }

    fn is_in(&self, expr: &Expr) -> bool {
        self.is(expr)
            || (chain(self.body, expr).is_none() && operands(expr).into_iter().any(|inner| self.is_in(inner)))
            || matches!(expr, Expr::Member(base, ..) if self.is(base) && self.path.is_empty())
    }
}

impl<'a> Search<'a> {
    pub fn tested(&mut self, function: FunctionRef, order: u32, holder: Holder, path: &[Name]) -> Marks {
        let (code, subject) = (self.code(function), Subject { body: self.body(function), holder, path });
        let tests = code.tests.iter().filter(|test| test.orders.contains(&order) && subject.is_in(test.term.expr));
        tests.fold(Marks::default(), |marks, test| marks.and(self.shown_by(test, &subject)))
    }

    /// Whether any test in the function is about the variable, or about what is made of it.
    pub fn tested_anywhere(&mut self, function: FunctionRef, holder: Holder) -> Marks {
        let (code, subject) = (self.code(function), Subject { body: self.body(function), holder, path: &[] });
        let tests = code.tests.iter().filter(|test| subject.is_in(test.term.expr));
        let marks = tests.fold(Marks::default(), |marks, test| marks.and(self.shown_by(test, &subject)));
        let resolves = |act: &&Term<'a>| subject.is_in(act.expr) && HINTS.resolving_call.has(&self.called_name(**act));
        let resolved = code.acts.iter().find(resolves).map(|act| Marks::doubting(Kinds::PATHS, act.site()));
        marks.and(resolved.unwrap_or_default())
    }

    /// Whether the project's function may look at what a text says. A test of its type or length does not.
    fn examines(&mut self, function: FunctionRef) -> bool {
        let (code, mut compares) = (self.code(function), false);
        visit_block(&self.body(function).statements, &mut |expr| {
            compares |= matches!(expr, Expr::Binary(Operator::In, ..) | Expr::Index(..) | Expr::Function(_))
                || matches!(expr, Expr::Binary(Operator::Equal, left, right, _) if compares_text(left, right));
        });
        let is_blind = |does| matches!(does, Operation::Length | Operation::IsEmpty | Operation::IsInstance);
        let looks = |act: &Term<'a>| {
            let name = self.called_name(*act);
            !HINTS.message_call.matches(&name)
                && !HINTS.blind_call.has(&name)
                && !self.operation(*act).is_some_and(is_blind)
        };
        compares || code.acts.iter().any(looks)
    }

    /// The kinds of sink that the project's function cannot protect, since it looks only at a scheme or an ending.
    fn overlooked_by(&mut self, function: FunctionRef) -> Kinds {
        let (code, read, mut has_more) = (self.code(function), self.program.function(function), false);
        visit_block(&read.body().statements, &mut |expr| {
            has_more |= match expr {
                Expr::Constant(Constant::Text(text)) => text.contains(['/', '\\']) || text.contains(".."),
                other => matches!(other, Expr::Constant(Constant::Pattern { .. }) | Expr::Function(_)),
            };
        });
        let names = |list: &List| list.iter().any(|name| read.names(&name));
        let hands_on = |act: &Term<'a>| {
            let name = self.called_name(*act);
            words::names_check(&name) && self.operation(*act).is_none() || !self.targets(*act).is_empty()
        };
        match () {
            () if has_more || names(&WORDS.url_host) || names(&HINTS.resolving_call) => Kinds::NONE,
            () if code.acts.iter().any(hands_on) => Kinds::NONE,
            () if names(&WORDS.url_fixed_part) => SinkKind::Ssrf.into(),
            () if names(&HINTS.ending_test) => Kinds::PATHS | Kinds::CLIMBING | Kinds::ABSOLUTE,
            () => Kinds::NONE,
        }
    }

    /// A prefix that leaves the host open, such as a scheme, keeps out only options.
    fn prefixed_kinds(&mut self, call: Term<'a>, row: &Builtin) -> Kinds {
        let prefix = row.args.get(1).and_then(|selector| self.select(call, selector).first().copied());
        let text =
            prefix.and_then(|prefix| self.literals(prefix).into_iter().find_map(constant_text)).unwrap_or_default();
        let is_scheme = HINTS.scheme.has(text.trim_end_matches([':', '/']));
        let function = self.program.function(call.function);
        match () {
            () if is_scheme => SinkKind::Argument.into(),
            () if HINTS.resolving_call.iter().any(|name| function.mentions(&name)) => PREFIXED,
            // Whatever a path starts with, `..` may follow.
            () => PREFIXED - Kinds::PATHS,
        }
    }

    /// The regular expression of a call that matches one, if it is a constant that bugb can judge.
    pub fn pattern_of(&mut self, call: Term<'a>, row: &Builtin) -> Option<Pattern> {
        let given = *self.select(call, row.args.first()?).first()?;
        let [made] = self.literals(given)[..] else { return None };
        match made.expr {
            Expr::Constant(constant) => Pattern::of(&(*constant).into(), true),
            Expr::Call(_) => {
                let states = self.callee(made).states;
                let mut rows = self.library(made.function.unit).rows::<Builtin>(&states);
                let row = rows.find(|row| row.does == Operation::Pattern)?;
                self.deeper(|search| search.pattern_of(made, row))?
            }
            _ => None,
        }
    }

    fn matched(&mut self, call: Term<'a>, row: &Builtin, outcome: Option<bool>) -> Marks {
        let Some(pattern) = self.pattern_of(call, row) else { return Marks::doubting(Kinds::ALL, call.site()) };
        let (found, absent) = (pattern.matching(row.with.map_or("", |with| with.as_str())), pattern.absent());
        let (proves, doubts) = match outcome {
            Some(true) => (found.proves, found.doubts),
            Some(false) => (absent.proves, absent.doubts),
            None => (Kinds::NONE, found.proves | found.doubts | absent.proves | absent.doubts),
        };
        Marks { cleared: proves, ..Marks::doubting(doubts, call.site()) }
    }

    fn shown_by(&mut self, test: &Test<'a>, subject: &Subject) -> Marks {
        let doubt = |kinds| Marks::doubting(kinds, test.term.site());
        let listed = match test.outcome {
            Some(true) => Marks::clearing(Kinds::ALL),
            Some(false) => Marks::default(),
            None => doubt(Kinds::ALL),
        };
        // Refusing one piece of text may be all that a sink needs, and seldom is.
        let refused = if test.outcome == Some(false) { doubt(Kinds::ALL) } else { Marks::default() };
        let is_whole = |expr: &Expr| {
            subject.is(expr) && chain(subject.body, expr).is_none_or(|it| it.1.len() == subject.path.len())
        };
        let is_scheme = |expr: &Expr| matches!(expr, Expr::Member(_, name, _) if WORDS.url_fixed_part.has(name));
        match test.term.expr {
            expr if operands(expr).iter().any(|it| is_scheme(it) && !is_whole(it)) => Marks::default(),
            Expr::Binary(Operator::In, item, ..) if is_whole(item) => listed,
            Expr::Binary(Operator::In, _, text, _) if is_whole(text) => refused,
            // A part of a parsed address is compared.
            Expr::Binary(Operator::In, item, ..) if subject.is_in(item) => doubt(PREFIXED),
            Expr::Binary(Operator::Equal, left, right, _) if test.outcome == Some(true) => match &**right {
                Expr::Constant(Constant::Text(_) | Constant::Integer(_)) if is_whole(left) => listed,
                Expr::Constant(Constant::Text(name)) if matches!(**left, Expr::TypeOf(_)) => {
                    Marks::clearing(if HINTS.number_type.has(name) { Kinds::ALL } else { Kinds::STRUCTURAL })
                }
                Expr::Constant(_) => Marks::default(),
                _ => doubt(PREFIXED),
            },
            Expr::Call(_) => {
                let (call, states) = (test.term, self.callee(test.term).states);
                let library = self.library(call.function.unit);
                let mut takes = |selector: Option<&Selector>| {
                    selector.is_some_and(|it| self.select(call, it).iter().any(|term| subject.is(term.expr)))
                };
                if let Some(row) = library.rows::<Check>(&states).find(|row| takes(Some(&row.arg))) {
                    let throws = row.on == Outcome::Return || (row.infers && test.outcome.is_none());
                    let passes = throws || test.outcome == Some(row.on == Outcome::True);
                    return if passes && !row.needs_normalised {
                        Marks::clearing(row.proves)
                    } else {
                        doubt(row.proves)
                    };
                }
                match library.rows::<Builtin>(&states).next() {
                    Some(row) => match row.does {
                        Operation::Contains | Operation::IndexOf if takes(row.args.get(1)) => listed,
                        // That an object lacks some key says nothing of its other members.
                        Operation::Contains | Operation::IndexOf => match self.select(call, &row.args[0]).first() {
                            Some(text) if subject.is(text.expr) && !is_whole(text.expr) => Marks::default(),
                            _ => refused,
                        },
                        Operation::Matches => {
                            // Of a test of something that is made from the value, only the kinds count.
                            let outcome = test.outcome.filter(|_| takes(row.args.get(1)));
                            self.matched(call, row, outcome)
                        }
                        Operation::Validate | Operation::Any | Operation::All => doubt(Kinds::ALL),
                        Operation::StartsWith if test.outcome.is_some() => doubt(self.prefixed_kinds(call, row)),
                        Operation::IsInstance => match self.select(call, &row.args[1]).first() {
                            Some(class) if test.outcome == Some(true) => self.typed(*class, &[]),
                            _ => Marks::default(),
                        },
                        _ => Marks::default(),
                    },
                    None if HINTS.membership_call.has(&self.called_name(call)) => listed,
                    None => {
                        let (name, own) = (self.called_name(call), self.targets(call));
                        if !own.is_empty() && !own.iter().any(|function| self.examines(*function)) {
                            return Marks::default();
                        }
                        let is_check = WORDS.validation.matches(&name)
                            || (words::names_assertion(&name) && !WORDS.no_check.matches(&name));
                        // One that is given the whole request, as `checkLogin(req)` is, is not about any one field.
                        let is_request = matches!(subject.holder, Holder::Variable(_, it) if HINTS.request.has(&it));
                        let is_whole = |it: &Expr| !subject.is_in(it) || matches!(it, Expr::Variable(_));
                        let mut given = call.call().into_iter().flat_map(|it| &it.args).map(Arg::value);
                        if is_request && given.all(is_whole) && !WORDS.validation.matches(&name) {
                            return Marks::doubting(words::sanitises(&name), call.site());
                        }
                        let may_be_check = test.outcome.is_some() && words::names_check(&name) && states.is_empty();
                        let overlooked = match own[..] {
                            [function] => self.overlooked_by(function),
                            [] if words::names_form_test(&name) => SinkKind::Ssrf.into(),
                            _ => Kinds::NONE,
                        };
                        doubt(if is_check || may_be_check { Kinds::ALL } else { words::sanitises(&name) } - overlooked)
                    }
                }
            }
            _ => Marks::default(),
        }
    }

    /// What a member of a value of this type cannot be.
    pub fn typed(&mut self, hint: Term<'a>, path: &[Name]) -> Marks {
        Marks::clearing(self.deeper(|search| search.ruled_out(hint, path)).unwrap_or_default())
    }

    fn ruled_out(&mut self, hint: Term<'a>, path: &[Name]) -> Kinds {
        let inner = path.strip_prefix(&[any()]).unwrap_or(path);
        match hint.expr {
            Expr::Constant(_) | Expr::Object(_) => Kinds::ALL,
            Expr::Binary(Operator::Union, left, right, _) => {
                self.ruled_out(hint.with(left), path) & self.ruled_out(hint.with(right), path)
            }
            // `Literal["a"]`, `Optional[int]`, `list[int]` and `Annotated[int, …]`.
            Expr::Index(generic, arguments, _) => {
                let is_union = last_name(self.body(hint.function), generic) != "Annotated";
                let arguments: Vec<&Expr> = match &**arguments {
                    Expr::List(items) => items.iter().map(|(Item::One(it) | Item::Spread(it))| it).collect(),
                    one => vec![one],
                };
                let counted = arguments.into_iter().take(if is_union { usize::MAX } else { 1 });
                counted.fold(Kinds::ALL, |kinds, argument| kinds & self.ruled_out(hint.with(argument), inner))
            }
            Expr::Class(_) => self.ruled_out_by_class(hint, path),
            _ => {
                let Some(source) = self.sources(hint, &[], false).pop() else { return Kinds::NONE };
                match source.root {
                    Root::Free(name) if HINTS.number_type.has(&name) => Kinds::ALL,
                    Root::Made(made) if made.id() != hint.id() && made.call().is_none() => {
                        self.typed(made, path).cleared
                    }
                    _ => {
                        let states = self.meaning(hint, &[]).states;
                        let rows = self.library(hint.function.unit).rows::<Type>(&states);
                        rows.fold(Kinds::NONE, |kinds, row| kinds | row.clears)
                    }
                }
            }
        }
    }

    fn ruled_out_by_class(&mut self, term: Term<'a>, path: &[Name]) -> Kinds {
        let Some(class) = class_in(term) else { return Kinds::NONE };
        let member = class.members.iter().find(|member| path.first() == Some(&member.name));
        match member.and_then(|member| member.hint.as_ref()) {
            Some(hint) => self.typed(term.with(hint), &path[1..]).cleared,
            None => {
                class.bases.iter().fold(Kinds::NONE, |kinds, base| kinds | self.typed(term.with(base), path).cleared)
            }
        }
    }
}

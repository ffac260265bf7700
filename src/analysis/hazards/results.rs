//! What a call gives: by the callee's code, by a model, or else by its name.

use super::code::Term;
use super::search::{Meaning, Search};
use super::tree::{Holder, any, chain, last_name, prefixed, spelled, step_of};
use super::value::{Marks, Origin, Value};
use super::values::is_request;
use super::vocabulary::{HINTS, ends_with_word, names_setting, starts_with_word};
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::word;
use crate::analysis::words;
use crate::rules::models::rows::{Builtin, Flow, Gives, Operation, Sink};
use crate::rules::models::{CALL, Kinds, SinkKind};
use crate::syntax::ir::{Arg, CallStyle, Constant, Expr, Name};

impl<'a> Search<'a> {
    pub fn result(&mut self, term: Term<'a>, path: &[Name]) -> Value {
        let Some(call) = term.call() else { return Value::harmless() };
        let (callee, name) = (self.callee(term), self.called_name(term));
        let library = self.library(term.function.unit);
        let label = spelled(&format!("{name}()"), path);
        if let Some(input) = self.input(&library.step(&callee.states, *CALL), term.site(), label.clone()) {
            return input;
        }
        if let Some((Holder::Variable(_, holder) | Holder::Free(holder), members)) =
            chain(self.body(term.function), &call.callee)
            && members.len() == 1
            && is_request(holder, &members)
        {
            return Value::hole(Origin::Request, term.site(), format!("{holder}.{label}"));
        }
        if let Some(Expr::Constant(Constant::Text(field))) = call.args.first().map(Arg::value)
            && HINTS.asking_call.has(&name)
            && callee.functions.is_empty()
        {
            return Value::hole(Origin::Request, term.site(), spelled(&format!("{name}('{field}')"), path));
        }
        if HINTS.archive_listing.has(&name)
            || (HINTS.document_search.has(&name)
                && callee.functions.is_empty()
                && path.iter().any(|it| HINTS.link_attribute.has(it)))
        {
            return Value::hole(Origin::Data, term.site(), label);
        }
        if HINTS.number_call.has(&name)
            || (call.style == CallStyle::Tagged && library.rows::<Flow>(&callee.states).next().is_none())
        {
            return Value::harmless();
        }
        let value = if HINTS.translation.has(&name) {
            Some(Value::any_of(call.args.iter().map(|arg| self.value(term.with(arg.value()), &[]))))
        } else if callee.functions.is_empty() && callee.classes.is_empty() {
            self.modelled(term, &callee, path)
        } else if callee.classes.is_empty() && callee.functions.iter().all(|it| self.code(*it).returns.is_empty()) {
            // A subclass or a decorator gives the result.
            Some(Value::hole(Origin::Unknown, term.site(), label.clone()))
        } else {
            let taught = library.rows::<Flow>(&callee.states).fold(Kinds::NONE, |kinds, row| kinds | row.clears);
            self.deeper(|search| search.returned(term, &callee, path)).map(|it| it.marked(Marks::clearing(taught)))
        };
        let value = value.unwrap_or_else(|| self.guessed(term, &callee, label));
        value.marked(Marks { is_setting: names_setting(&name) || HINTS.setting.matches(&name), ..Marks::default() })
    }

    fn returned(&mut self, call: Term<'a>, callee: &Meaning<'a>, path: &[Name]) -> Value {
        let mut values: Vec<Value> = callee.functions.iter().map(|function| self.returns_of(*function, path)).collect();
        for class in &callee.classes {
            let sources = self.instance_sources(*class, path, true);
            if sources.is_empty() {
                values.push(self.given(call).reshaped());
            }
            values.extend(sources.into_iter().map(|source| self.value_of(source)));
        }
        let mut value = Value::any_of(values);
        // A sanitiser that does something which bugb cannot judge, as opposed to nothing.
        let is_idle =
            |hole: &super::value::Hole| matches!(hole.origin, Origin::Parameter(..)) && hole.marks.unread.is_none();
        let kinds = words::sanitises(&self.called_name(call));
        for hole in value.holes.iter_mut().filter(|hole| !is_idle(hole)) {
            hole.marks = hole.marks.and(Marks::doubting(kinds, call.site()));
        }
        for function in self.targets(call) {
            let filled = self.filled(&value.holes, function, call);
            value = Value {
                text: if value.has_text() || filled.text.is_empty() { value.text } else { filled.text },
                ..filled
            };
        }
        value
    }

    fn returns_of(&mut self, function: FunctionRef, path: &[Name]) -> Value {
        let code = self.code(function);
        Value::any_of(code.returns.iter().map(|term| self.value(*term, path)))
    }

    /// The receiver and the arguments.
    fn given(&mut self, term: Term<'a>) -> Value {
        let Some(call) = term.call() else { return Value::default() };
        let receiver = if let Expr::Member(receiver, ..) = &call.callee { Some(&**receiver) } else { None };
        Value::any_of(
            receiver.into_iter().chain(call.args.iter().map(Arg::value)).map(|it| self.value(term.with(it), &[])),
        )
    }

    fn modelled(&mut self, call: Term<'a>, callee: &Meaning<'a>, path: &[Name]) -> Option<Value> {
        let library = self.library(call.function.unit);
        if let Some(row) = library.rows::<Builtin>(&callee.states).find(|row| self.row_applies(call, &row.when, &[])) {
            return self.built_in(call, row, path);
        }
        let Some(row) = library.rows::<Flow>(&callee.states).find(|row| self.row_applies(call, &row.when, &[])) else {
            return self.sunk(call, callee);
        };
        let path = if matches!(row.gives, Gives::Same | Gives::Slice) { path } else { &[] };
        let mut value = match &row.from {
            Some(from) => {
                let terms: Vec<_> = from.iter().flat_map(|selector| self.select(call, selector)).collect();
                Value::any_of(terms.into_iter().map(|term| self.value(term, path)))
            }
            None => self.given(call),
        };
        value.holes.iter_mut().for_each(|hole| hole.marks.cleared = hole.marks.cleared - row.restores);
        let is_kept = row.clears.is_empty() && !value.text.is_empty() && row.gives != Gives::Parsed;
        let value = if is_kept { value } else { value.reshaped() };
        Some(value.marked(Marks { cleared: row.clears, ..Marks::doubting(row.doubts, call.site()) }))
    }

    /// What a sink gives back: its own text, a file's content or a server's answer.
    fn sunk(&mut self, call: Term<'a>, callee: &Meaning<'a>) -> Option<Value> {
        let row = self.library(call.function.unit).rows::<Sink>(&callee.states).find(|row| !row.assigned)?;
        let given = Value::any_of(self.select(call, &row.arg).into_iter().map(|term| self.value(term, &[])));
        match row.rule {
            SinkKind::Path => Some(given.reshaped().marked(Marks { names_file: true, ..Marks::default() })),
            // What reaches this sink is reported here, and not again where its result goes.
            SinkKind::Xss => Some(given.marked(Marks::clearing(SinkKind::Xss.into()))),
            SinkKind::Sql if !starts_with_word(&self.called_name(call), &HINTS.reading_call) => {
                Some(given.marked(Marks::clearing(SinkKind::Sql.into())))
            }
            SinkKind::Ssrf | SinkKind::Sql | SinkKind::NoSql | SinkKind::Command => {
                Some(Value::hole(Origin::Data, call.site(), format!("{}()", self.called_name(call))))
            }
            _ => None,
        }
    }

    fn built_in(&mut self, call: Term<'a>, row: &Builtin, path: &[Name]) -> Option<Value> {
        let operands: Vec<Vec<Term>> = row.args.iter().map(|selector| self.select(call, selector)).collect();
        let (all, nth) = (operands.concat(), |at: usize| operands.get(at)?.first().copied());
        let mut any_of =
            |terms: &[Term<'a>], path: &[Name]| Value::any_of(terms.iter().map(|term| self.value(*term, path)));
        let inner = path.get(1..).unwrap_or_default();
        Some(match row.does {
            Operation::Get => {
                let key = nth(1).map_or(any(), |key| step_of(key.expr));
                let found = any_of(&[nth(0)?], &prefixed(key, path));
                // A library's object is asked for something that it keeps.
                if found.holes.is_empty()
                    && !found.has_text()
                    && self.callee(call).is_imported
                    && !self.is_setting(nth(0)?)
                {
                    return None;
                }
                Value::any_of([found, nth(2).map(|default| self.value(default, path)).unwrap_or_default()])
            }
            Operation::Copy | Operation::Extend => any_of(&all, path),
            Operation::Filter | Operation::Catch | Operation::Values | Operation::Shuffle => any_of(&[nth(0)?], path),
            Operation::Element | Operation::Find | Operation::Take => any_of(&[nth(0)?], &prefixed(any(), path)),
            Operation::Enumerate if inner.first() == Some(&word!("0")) => Value::harmless(),
            Operation::Items | Operation::Enumerate if inner.first() == Some(&word!("1")) => {
                any_of(&[nth(0)?], &prefixed(any(), &inner[1..]))
            }
            Operation::Keys | Operation::Items => self.keys(nth(0)?),
            Operation::Map | Operation::Then => {
                let (functions, path) =
                    (self.meaning(nth(1)?, &[]).functions, if row.does == Operation::Map { inner } else { path });
                let function = *functions.first()?;
                let mut value = self.deeper(|search| search.returns_of(function, path))?;
                if !matches!(nth(1)?.expr, Expr::Function(_)) {
                    value = value.marked(Marks::doubting(words::sanitises(&self.program.name(function)), call.site()));
                }
                value
            }
            Operation::Format => {
                let keywords = &call.call()?.args;
                let template = nth(0)?;
                if !self.value(template, &[]).has_text() {
                    return None;
                }
                self.formatted(call, template, operands.get(1)?, |search, name| {
                    keywords.iter().find_map(|arg| match arg {
                        Arg::Keyword(own, value) if *own == name => Some(search.part(call.with(value))),
                        Arg::SpreadKeywords(more) => Some((search.value(call.with(more), &[name]), None)),
                        _ => None,
                    })
                })
            }
            Operation::Join => {
                let separator = nth(0).map(|it| self.value(it, &[])).unwrap_or_default();
                let mut parts = Vec::new();
                for source in self.sources(nth(1)?, &[any()], true) {
                    parts.extend([(self.value_of(source), None), (separator.clone(), None)]);
                }
                // One source may stand for many elements, which markup between them makes into markup.
                parts.pop_if(|_| !separator.text.contains('<'));
                Value::joined(parts, (call.site(), call.order))
            }
            Operation::Concat => self.joined(call, all, ""),
            Operation::JoinPath => self.joined(call, all, "/"),
            Operation::JoinUrl => any_of(&all, &[]),
            Operation::Replace => self.replaced(call, nth(0)?, nth(1)?, nth(2)?),
            Operation::Matches => {
                let text = any_of(&[nth(1)?], &[]).reshaped();
                let captures = self.pattern_of(call, row).map(|pattern| Marks::clearing(pattern.captures()));
                text.marked(captures.unwrap_or_else(|| Marks::doubting(Kinds::ALL, call.site())))
            }
            Operation::Validate => any_of(&[nth(1)?], path).marked(past_schema(call)),
            Operation::Any | Operation::All | Operation::StartsWith | Operation::EndsWith | Operation::Contains => {
                Value::harmless()
            }
            Operation::IndexOf | Operation::Equals | Operation::IsInstance | Operation::Pattern => Value::harmless(),
            Operation::Length | Operation::IsEmpty => Value::harmless(),
            _ => return None,
        })
    }

    fn is_setting(&mut self, term: Term<'a>) -> bool {
        self.sources(term, &[], true).iter().any(|source| source.marks.is_setting)
    }

    /// The keys of a literal are constants. Those of anything else come from where it does.
    fn keys(&mut self, container: Term<'a>) -> Value {
        let is_literal = |source: &super::search::Source| matches!(source.root, super::search::Root::Made(term) if matches!(term.expr, Expr::Object(_)));
        let sources = self.sources(container, &[], true).into_iter().filter(|source| !is_literal(source));
        Value::any_of(sources.collect::<Vec<_>>().into_iter().map(|source| self.value_of(source))).reshaped()
    }

    fn replaced(&mut self, call: Term<'a>, text: Term<'a>, pattern: Term<'a>, replacement: Term<'a>) -> Value {
        let sought = self.literals(pattern).into_iter().find_map(|it| match it.expr {
            Expr::Constant(Constant::Pattern { source, .. }) => Some(source.to_string()),
            _ => None,
        });
        let sought = sought.unwrap_or_else(|| self.value(pattern, &[]).text);
        let (text, inserted) = (self.value(text, &[]), self.value(replacement, &[]));
        if !inserted.holes.is_empty()
            && !sought.is_empty()
            && let Some((before, after)) = text.text.split_once(&sought)
        {
            let parts = vec![(Value::constant(before), None), (inserted, None), (Value::constant(after), None)];
            return Value::any_of([Value::joined(parts, (call.site(), call.order)), text]);
        }
        let quoted = Kinds::of(&[SinkKind::Sql, SinkKind::Command, SinkKind::Code, SinkKind::XPath]);
        let marks = match () {
            // All but the listed characters are taken out.
            () if sought.starts_with("[^") || sought.starts_with("\\W") || sought.starts_with("\\D") => {
                Marks { cleared: Kinds::ALL - Kinds::PATHS, ..Marks::doubting(Kinds::PATHS, call.site()) }
            }
            () if sought.contains('<') && !inserted.text.contains('<') => Marks::clearing(SinkKind::Xss.into()),
            () if sought.contains('\'') && inserted.text.contains("''") => Marks::clearing(quoted),
            () if sought.contains('"') && inserted.text.contains("\"\"") => Marks::clearing(SinkKind::Sql.into()),
            () if sought.contains(['\'', '"', '`', ';']) => Marks::doubting(quoted, call.site()),
            () if sought.contains("..") || sought.contains("\\.\\.") || sought == "/" => {
                Marks::doubting(Kinds::PATHS, call.site())
            }
            () => Marks::default(),
        };
        Value::any_of([text.marked(marks), Value { holes: inserted.holes, ..Value::default() }])
    }

    fn guessed(&mut self, call: Term<'a>, callee: &Meaning<'a>, label: String) -> Value {
        let name = self.called_name(call);
        let sanitises = Marks::doubting(words::sanitises(&name), call.site());
        let is_beyond_reach = !callee.functions.is_empty() || !callee.classes.is_empty();
        let given = self.given(call);
        if let Some(Expr::Member(holder, ..)) = call.call().map(|it| &it.callee)
            && ends_with_word(&last_name(self.body(call.function), holder), &HINTS.schema)
        {
            return given.reshaped().marked(past_schema(call));
        }
        // A parser or a decoder gives back pieces of what it was given.
        if HINTS.keeping_call.matches(&name) && sanitises.doubt.is_none() && !is_beyond_reach && !given.holes.is_empty()
        {
            return given.reshaped();
        }
        if starts_with_word(&name, &HINTS.reading_call) && sanitises.doubt.is_none() {
            let is_setting = call.call().is_some_and(|it| self.is_setting(call.with(&it.callee)));
            return Value::hole(Origin::Data, call.site(), label).marked(Marks { is_setting, ..Marks::default() });
        }
        // A library makes nothing harmful out of harmless arguments. Of an unknown function, not even that is known.
        let is_method = call.call().is_some_and(|it| matches!(it.callee, Expr::Member(..)));
        let is_closed = !given.holes.is_empty()
            || callee.is_imported
            || (is_method && !is_beyond_reach)
            || !callee.states.is_empty();
        let value = if is_closed { given.reshaped() } else { Value::hole(Origin::Unknown, call.site(), label) };
        value.marked(Marks { unread: Some(name), is_remote: is_beyond_reach, ..sanitises })
    }
}

/// A schema fixes types and may fix a text's letters. It does not say which hosts the server may reach.
fn past_schema(call: Term) -> Marks {
    Marks { cleared: Kinds::STRUCTURAL, ..Marks::doubting(Kinds::ALL - SinkKind::Ssrf.into(), call.site()) }
}

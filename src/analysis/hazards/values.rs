//! Works a value out backward: its constant text, and where each other part of it comes from.

use super::code::Term;
use super::search::{Root, Search, Source};
use super::tree::{Path, any, operands, prefixed, spelled, spelling};
use super::value::{CAUGHT, Hole, Marks, Origin, Value};
use super::vocabulary::HINTS;
use crate::analysis::domain::label::{FunctionRef, Site};
use crate::rules::models::rows::{self, Builtin, InputKind, Operation};
use crate::rules::models::{Language, SinkKind, States};
use crate::syntax::ir::{Body, Constant, Expr, Item, Name, Operator};

impl<'a> Search<'a> {
    pub fn value(&mut self, term: Term<'a>, path: &[Name]) -> Value {
        let sources = self.sources(term, path, true);
        Value::any_of(sources.into_iter().map(|source| self.value_of(source)))
    }

    pub fn value_of(&mut self, source: Source<'a>) -> Value {
        let (path, at) = (&source.path, source.at);
        // In Node, an upload's `filename` is the one that the server chose.
        let is_script = self.program.language(at.function.unit) == Language::JavaScript;
        let is_servers = |member: &Name| HINTS.spooled_path.has(member) || (is_script && *member == "filename");
        let is_spooled = |member: &Name| is_servers(member) && path.iter().any(|it| *it == "files");
        if path.last().is_some_and(|member| HINTS.number_member.has(member) || is_spooled(member)) {
            return Value::harmless();
        }
        let is_markup = path.last().is_some_and(|member| HINTS.markup_member.has(member));
        let marks = if is_markup { source.marks.and(Marks::clearing(SinkKind::Xss.into())) } else { source.marks };
        let value = match source.root {
            Root::Made(term) => self.made(term, path),
            Root::Parameter(function, index) => self.parameter(function, index, path, at),
            Root::Declared(name, _) => unknown(name, path, at),
            Root::Library(name) | Root::Free(name) => {
                let (mut states, library) = (self.first_states(&source), self.library(at.function.unit));
                let mut input = self.input(&states, at, spelled(&name, path));
                let is_known = matches!(source.root, Root::Library(_)) || !states.is_empty();
                for step in path {
                    states = library.step(&states, *step);
                    input = input.or_else(|| self.input(&states, at, spelled(&name, path)));
                }
                let carries = [name].iter().chain(path).any(|name| HINTS.carrier.has(name));
                input.unwrap_or_else(|| if is_known && !carries { Value::harmless() } else { unknown(name, path, at) })
            }
        };
        value.marked(marks)
    }

    /// The value of a library's name, if a model says that a caller chooses it.
    pub fn input(&self, states: &States, at: Site, name: String) -> Option<Value> {
        let row = self.library(at.function.unit).rows::<rows::Source>(states).next()?;
        let origin = match row.kind {
            _ if row.page => Origin::Page,
            InputKind::Argument => Origin::Operator,
            // An attacker does not write a victim's headers, and a proxy may write the rest.
            InputKind::Stored | InputKind::Header | InputKind::Cookie | InputKind::Url => Origin::Data,
            _ => Origin::Request,
        };
        Some(Value::hole(origin, at, name).marked(Marks::clearing(row.clears)))
    }

    fn parameter(&mut self, function: FunctionRef, index: usize, path: &[Name], at: Site) -> Value {
        let params = &self.body(function).params;
        let name = params[index].name;
        if is_request(name, path) || (index == 1 && HINTS.connection.has(&params[0].name) && !path.is_empty()) {
            return Value::hole(Origin::Request, at, spelled(&name, path));
        }
        let given = self.given_by_library(function, index, path, at);
        given.unwrap_or_else(|| Value::hole(Origin::Parameter(function, index, path.into()), at, spelled(&name, path)))
    }

    /// A parameter of a function that is written as an argument, such as the callback of `map` or `then`.
    fn given_by_library(&mut self, function: FunctionRef, index: usize, path: &[Name], at: Site) -> Option<Value> {
        let code = self.code(self.parent(function)?);
        let call = code.closures.iter().find(|(id, _)| *id == function.id)?.1;
        if matches!(call.call()?.callee, Expr::Function(_)) || self.entry_of(function).is_some() {
            return None;
        }
        let (states, name) = (self.callee(call).states, spelled(&self.body(function).params[index].name, path));
        let row = self.library(function.unit).rows::<Builtin>(&states).find(|row| !row.args.is_empty());
        let path: Path = match row.map(|row| row.does) {
            Some(Operation::Map | Operation::Filter | Operation::Find | Operation::Any | Operation::All)
                if index == 0 =>
            {
                prefixed(any(), path)
            }
            Some(Operation::Map) => return Some(Value::harmless()),
            Some(Operation::Then) => path.into(),
            _ if self.is_message(function, index) => return None,
            _ => return Some(Value::hole(Origin::Data, at, name)),
        };
        let given = self.select(call, &row?.args[0]);
        self.deeper(|search| Value::any_of(given.into_iter().map(|term| search.value(term, &path))))
    }

    fn made(&mut self, term: Term<'a>, path: &[Name]) -> Value {
        let key = (term.id(), Path::from(path));
        if let Some(known) = self.values.get(&key) {
            return known.clone();
        }
        // A value that is made of itself adds nothing to itself.
        self.values.insert(key.clone(), Value::default());
        let value = match term.expr {
            Expr::Constant(Constant::Text(text)) => Value::constant(text),
            Expr::Text(parts, ..) => self.joined(term, parts.iter().map(|part| term.with(part)).collect(), ""),
            Expr::Binary(Operator::Add, ..) if path.first() == Some(&any()) => self.any_operand(term, path),
            Expr::Binary(Operator::Add, ..) => self.joined(term, summands(term), ""),
            Expr::Binary(Operator::Union, ..) => self.any_operand(term, path),
            Expr::Binary(operator @ (Operator::Modulo | Operator::Divide), left, right, _)
                if self.program.language(term.function.unit) == Language::Python
                    && !matches!(**right, Expr::Constant(Constant::Integer(_) | Constant::Number)) =>
            {
                match operator {
                    Operator::Modulo => self.percent_formatted(term, term.with(left), term.with(right)),
                    _ => self.joined(term, vec![term.with(left), term.with(right)], "/"),
                }
            }
            Expr::List(_) | Expr::Object(_) | Expr::Collect { .. } => self.value(term, &[any()]),
            Expr::Call(_) => self.result(term, path),
            Expr::Caught => Value::hole(Origin::Unknown, term.site(), CAUGHT.to_owned()),
            _ => Value::harmless(),
        };
        self.values.insert(key, value.clone());
        value
    }

    fn any_operand(&mut self, term: Term<'a>, path: &[Name]) -> Value {
        Value::any_of(operands(term.expr).into_iter().map(|operand| self.value(term.with(operand), path)))
    }

    pub fn part(&mut self, term: Term<'a>) -> (Value, Option<String>) {
        let value = self.value(term, &[]);
        let is_unset = value.text.is_empty() && !matches!(term.expr, Expr::Constant(_)) && !value.holes.is_empty();
        (
            if is_unset { Value { holes: value.holes, ..Value::harmless() } } else { value },
            name_of(self.body(term.function), term.expr),
        )
    }

    pub fn joined(&mut self, whole: Term<'a>, terms: Vec<Term<'a>>, separator: &str) -> Value {
        let mut parts = Vec::new();
        for term in terms {
            parts.extend((!parts.is_empty()).then(|| (Value::constant(separator), None)));
            parts.push(self.part(term));
        }
        Value::joined(parts, (whole.site(), whole.order))
    }

    fn percent_formatted(&mut self, whole: Term<'a>, template: Term<'a>, values: Term<'a>) -> Value {
        let positional = match values.expr {
            Expr::List(items) => items.iter().map(|(Item::One(it) | Item::Spread(it))| values.with(it)).collect(),
            _ => vec![values],
        };
        self.formatted(whole, template, &positional, |search, name| Some((search.value(values, &[name]), None)))
    }

    /// Fills the places that `%s`, `%(name)s`, `{}`, `{0}` and `{name}` keep.
    pub fn formatted(
        &mut self,
        whole: Term<'a>,
        template: Term<'a>,
        positional: &[Term<'a>],
        mut named: impl FnMut(&mut Self, Name) -> Option<(Value, Option<String>)>,
    ) -> Value {
        static PLACE: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(r"%%|%(?:\(([A-Za-z0-9_]+)\))?[-+0-9.]*([a-z])|\$?\{([A-Za-z0-9_]*)(?:[.!:\[][ -z]*)?\}")
                .expect("a valid pattern")
        });
        let template = self.value(template, &[]);
        let is_percent = whole.call().is_none() || self.program.language(whole.function.unit) != Language::Python;
        let (mut parts, mut end, mut next) = (Vec::new(), 0, 0);
        for place in
            PLACE.captures_iter(&template.text).filter(|it| it[0].starts_with('%') == is_percent && &it[0] != "%%")
        {
            let (range, name) = (place.get_match().range(), place.get(1).or(place.get(3)).map_or("", |it| it.as_str()));
            parts.push((Value::constant(&template.text[end..range.start]), None));
            let position = if name.is_empty() { Some(next) } else { name.parse().ok() };
            (end, next) = (range.end, next + usize::from(name.is_empty()));
            let part = match position {
                _ if place.get(2).is_some_and(|it| "difx".contains(it.as_str())) => None,
                Some(position) => positional.get(position).or(positional.last()).map(|term| self.part(*term)),
                None => named(self, name.into()),
            };
            parts.push(part.unwrap_or((Value::harmless(), None)));
        }
        if parts.is_empty() && !template.has_text() {
            parts.extend(positional.iter().map(|term| self.part(*term)));
        }
        parts.push((Value::constant(&template.text[end..]), None));
        let mut filled = Value::joined(parts, (whole.site(), whole.order));
        template.holes.into_iter().for_each(|hole| filled.add(hole));
        filled
    }

    /// The holes, with each that is a parameter of `function` replaced by what the call gives for it.
    pub fn filled(&mut self, holes: &[Hole], function: FunctionRef, call: Term<'a>) -> Value {
        let mut value = Value::default();
        for hole in holes {
            match &hole.origin {
                Origin::Parameter(owner, index, path) if *owner == function => {
                    for (term, path) in self.arguments(call, function, *index, path) {
                        let argument = self.value(term, &path);
                        if hole.placed.is_none() && argument.text.len() > value.text.len() {
                            value.text.clone_from(&argument.text);
                        }
                        hole.filled_with(argument, call.site()).for_each(|hole| value.add(hole));
                    }
                }
                _ => value.add(hole.clone()),
            }
        }
        value
    }
}

/// Whether the names spell a part of a request, as `req.query.id` and `self.request.GET` do.
pub fn is_request(first: Name, path: &[Name]) -> bool {
    let names = prefixed(first, path);
    names.windows(2).any(|pair| HINTS.request.has(&pair[0]) && HINTS.request_part.has(&pair[1]))
}

fn unknown(name: Name, path: &[Name], at: Site) -> Value {
    Value::hole(if is_request(name, path) { Origin::Request } else { Origin::Unknown }, at, spelled(&name, path))
}

/// What an expression is called: its variable and members, less any method that only trims or cuts that text.
fn name_of(body: &Body, expr: &Expr) -> Option<String> {
    spelling(body, expr).or_else(|| match expr {
        Expr::Slice(inner) | Expr::Index(inner, ..) => name_of(body, inner),
        Expr::Call(call) => match &call.callee {
            Expr::Member(text, method, _) if HINTS.text_method.has(method) => name_of(body, text),
            _ => None,
        },
        _ => None,
    })
}

/// The operands of `a + b + c`.
fn summands(term: Term<'_>) -> Vec<Term<'_>> {
    let (mut parts, mut rest) = (Vec::new(), term);
    while let Expr::Binary(Operator::Add, left, right, _) = rest.expr {
        parts.push(rest.with(right));
        rest = rest.with(left);
    }
    parts.push(rest);
    parts.reverse();
    parts
}

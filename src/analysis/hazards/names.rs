//! What a callee is, and which of a call's arguments a model's row or a parameter means.

use super::code::{END, Term};
use super::lookup::class_in;
use super::search::{Meaning, Root, Search, Source};
use super::tree::{Path, any, last_name, prefixed};
use crate::analysis::domain::label::{FunctionRef, UnitId};
use crate::analysis::domain::word;
use crate::analysis::sql;
use crate::rules::models::rows::{Flow, Gives};
use crate::rules::models::selector::{Choice, Condition, Operand, Property, Selector, Test};
use crate::rules::models::{CALL, ROOT, States};
use crate::syntax::ir::{Arg, Constant, Entry, Expr, Item, Name, ParamKind};

impl<'a> Search<'a> {
    /// What the callee of this call may be.
    pub fn callee(&mut self, call: Term<'a>) -> Meaning<'a> {
        let Some(callee) = call.call().map(|it| call.with(&it.callee)) else { return Meaning::default() };
        if let Some(known) = self.meanings.get(&call.id()) {
            return known.clone();
        }
        self.meanings.insert(call.id(), Meaning::default());
        let mut meaning = self.meaning(callee, &[]);
        if meaning.functions.is_empty() && meaning.classes.is_empty() && meaning.states.is_empty() {
            meaning.states = self.library(call.function.unit).step_unknown(self.called_name(call));
        }
        let taught = &self.library(call.function.unit).taught;
        meaning.states.extend(meaning.functions.iter().flat_map(|it| taught.states(&self.program.declared(*it))));
        self.meanings.insert(call.id(), meaning.clone());
        meaning
    }

    pub fn called_name(&self, call: Term<'a>) -> Name {
        call.call().map(|it| last_name(self.body(call.function), &it.callee)).unwrap_or_default()
    }

    pub fn meaning(&mut self, term: Term<'a>, path: &[Name]) -> Meaning<'a> {
        let mut meaning = Meaning::default();
        self.sources(term, path, false).into_iter().for_each(|source| self.add_meaning(source, &mut meaning));
        meaning
    }

    fn add_meaning(&mut self, source: Source<'a>, meaning: &mut Meaning<'a>) {
        let (unit, path) = (source.at.function.unit, &source.path);
        let library = self.library(unit);
        let start = match source.root {
            Root::Made(term) => match term.expr {
                Expr::Function(id) if path.is_empty() => {
                    return meaning.functions.push(FunctionRef { id: *id, ..term.function });
                }
                Expr::Class(_) => return meaning.classes.push(term),
                Expr::Call(_) => {
                    return self.deeper(|search| search.add_result(term, path, meaning)).unwrap_or_default();
                }
                _ => States::new(),
            },
            Root::Library(_) | Root::Free(_) => {
                meaning.is_imported |= matches!(source.root, Root::Library(_));
                self.first_states(&source)
            }
            Root::Parameter(function, index) => {
                let param = &self.body(function).params[index];
                if let Some(expr) = &param.hint {
                    self.add_instance(Term { expr, function, order: 0, span: param.span }, path, meaning);
                }
                if path.is_empty() { States::new() } else { library.step_unknown(param.name) }
            }
            Root::Declared(name, hint) => {
                self.add_instance(hint, path, meaning);
                library.step_unknown(name)
            }
        };
        // Only a library's own name may stand beside what the project's code was found to give.
        if !start.is_empty() || meaning.states.is_empty() {
            add_states(meaning, self.states_after(unit, start, path));
        }
    }

    /// The states of a library's module or of a global, before any member is taken.
    pub fn first_states(&self, source: &Source) -> States {
        let library = self.library(source.at.function.unit);
        match source.root {
            Root::Library(name) => {
                name.split('.').fold(States::from_slice(&[ROOT]), |at, part| library.step(&at, part.into()))
            }
            Root::Free(name) => Some(library.step(&[ROOT], name))
                .filter(|it| !it.is_empty())
                .unwrap_or_else(|| library.step_unknown(name)),
            _ => States::new(),
        }
    }

    pub fn states_after(&self, unit: UnitId, start: States, path: &[Name]) -> States {
        let library = self.library(unit);
        path.iter().fold(start, |states, step| {
            Some(library.step(&states, *step))
                .filter(|next| !next.is_empty())
                .unwrap_or_else(|| library.step_unknown(*step))
        })
    }

    fn add_result(&mut self, call: Term<'a>, path: &[Name], meaning: &mut Meaning<'a>) {
        let (callee, unit) = (self.callee(call), call.function.unit);
        for function in &callee.functions {
            let returned = self.code(*function).returns.clone();
            for source in returned.into_iter().flat_map(|term| self.sources(term, path, false)).collect::<Vec<_>>() {
                self.add_meaning(source, meaning);
            }
        }
        callee.classes.iter().for_each(|class| self.add_member(*class, path, meaning));
        // `promisify(exec)` is `exec`.
        let same = self.library(unit).rows::<Flow>(&callee.states).find(|row| row.gives == Gives::Same);
        for given in
            same.and_then(|row| row.from.as_ref()?.first()).map(|from| self.select(call, from)).unwrap_or_default()
        {
            self.sources(given, path, false).into_iter().for_each(|source| self.add_meaning(source, meaning));
        }
        let result = self.library(unit).step(&callee.states, *CALL);
        meaning.is_imported |= callee.is_imported;
        if !result.is_empty() || (meaning.states.is_empty() && meaning.functions.is_empty()) {
            add_states(meaning, self.states_after(unit, result, path));
        }
    }

    fn add_member(&mut self, class: Term<'a>, path: &[Name], meaning: &mut Meaning<'a>) {
        self.instance_sources(class, path, false).into_iter().for_each(|source| self.add_meaning(source, meaning));
    }

    fn add_instance(&mut self, hint: Term<'a>, path: &[Name], meaning: &mut Meaning<'a>) {
        self.deeper(|search| {
            let (class, unit) = (search.meaning(hint, &[]), hint.function.unit);
            class.classes.iter().for_each(|class| search.add_member(*class, path, meaning));
            let instance: States =
                search.library(unit).step(&class.states, *CALL).into_iter().chain(class.states).collect();
            if class.is_imported && !instance.is_empty() {
                add_states(meaning, search.states_after(unit, instance, path));
            }
        });
    }

    /// The project's functions that a call runs. Making an instance runs the constructor.
    pub fn targets(&mut self, call: Term<'a>) -> Vec<FunctionRef> {
        let callee = self.callee(call);
        let members = callee.classes.iter().filter_map(|term| Some((term, class_in(*term)?)));
        let constructors =
            members.filter_map(|(term, class)| match class.members.iter().find(|it| is_constructor(it.name))?.value {
                Some(Expr::Function(id)) => Some(FunctionRef { id, ..term.function }),
                _ => None,
            });
        constructors.chain(callee.functions.iter().copied()).collect()
    }

    /// What a call or an element gives for a parameter, with the members that are then taken from that.
    pub fn arguments(
        &self,
        call: Term<'a>,
        function: FunctionRef,
        index: usize,
        path: &[Name],
    ) -> Vec<(Term<'a>, Path)> {
        let param = &self.body(function).params[index];
        let mut given = Vec::new();
        if let (Expr::Element(element), 0, Some((name, rest))) = (call.expr, index, path.split_first()) {
            given.extend(element.attributes.iter().filter_map(|(entry, _)| match entry {
                Entry::Named(own, value) => (own == name).then(|| (call.with(value), rest.into())),
                _ => Some((call.with(entry.value()), path.into())),
            }));
        }
        let position = index.saturating_sub(usize::from(self.takes_receiver(function)));
        let (inner, args) = (path.get(1..).unwrap_or_default(), call.call().map_or(&[][..], |call| &call.args));
        for (at, arg) in args.iter().enumerate() {
            let path = match (arg, param.kind) {
                (Arg::Positional(_), ParamKind::Positional) if at == position => path.into(),
                (Arg::Positional(_), ParamKind::Rest) if at >= position => inner.into(),
                (Arg::Spread(_), ParamKind::Positional) if at <= position => prefixed(any(), path),
                (Arg::Spread(_), ParamKind::Rest) | (Arg::SpreadKeywords(_), ParamKind::Keywords) => path.into(),
                (Arg::Keyword(name, _), ParamKind::Keywords)
                    if path.first().is_none_or(|it| [*name, any()].contains(it)) =>
                {
                    inner.into()
                }
                (Arg::Keyword(name, _), _) if *name == param.name => path.into(),
                (Arg::SpreadKeywords(_), _) if given.is_empty() => prefixed(param.name, path),
                _ => continue,
            };
            given.push((call.with(arg.value()), path));
        }
        if let (true, Some(expr)) = (given.is_empty(), &param.default) {
            given.push((Term { expr, function, order: END, span: param.span }, path.into()));
        }
        given
    }

    /// `call` may also be an assignment, whose one argument is its value.
    pub fn select(&mut self, call: Term<'a>, selector: &Selector) -> Vec<Term<'a>> {
        selector.0.iter().map(|choice| self.choose(call, choice)).find(|terms| !terms.is_empty()).unwrap_or_default()
    }

    fn choose(&mut self, term: Term<'a>, choice: &Choice) -> Vec<Term<'a>> {
        let mut fields = &choice.fields[..];
        let chosen: Vec<&Expr> = match term.expr {
            Expr::Call(call) => {
                let mut positional =
                    call.args.iter().filter(|it| matches!(it, Arg::Positional(_) | Arg::Spread(_))).map(Arg::value);
                let keywords = call
                    .args
                    .iter()
                    .filter_map(|it| if let Arg::Keyword(name, value) = it { Some((*name, value)) } else { None });
                let keyword = |wanted: Option<&Name>| {
                    keywords.filter(|it| wanted.is_none_or(|name| *name == it.0)).map(|it| it.1).collect()
                };
                match (choice.operand, &call.callee) {
                    (Operand::Receiver, Expr::Member(receiver, ..)) => vec![receiver],
                    (Operand::Receiver, _) => Vec::new(),
                    (Operand::Position(at), _) => positional.nth(at).into_iter().collect(),
                    (Operand::From(at), _) => positional.skip(at).collect(),
                    (Operand::Last, _) => positional.next_back().into_iter().collect(),
                    (Operand::Keyword(name), _) => keyword(Some(&name)),
                    (Operand::Keywords, _) => keyword(fields.split_off_first()),
                }
            }
            _ if !matches!(choice.operand, Operand::Position(0) | Operand::From(0)) => Vec::new(),
            Expr::Assign(assign) => vec![&assign.value],
            value => vec![value],
        };
        let field = |value| fields.iter().try_fold(term.with(value), |term, name| self.literal_field(term, *name));
        chosen.into_iter().filter_map(field).collect()
    }

    fn literal_field(&mut self, term: Term<'a>, name: Name) -> Option<Term<'a>> {
        self.literals(term).into_iter().find_map(|literal| match literal.expr {
            Expr::Object(entries) => entries
                .iter()
                .find(|it| matches!(it, Entry::Named(own, _) if *own == name))
                .map(|it| literal.with(it.value())),
            Expr::List(items) => match items.get(name.parse::<usize>().ok()?)? {
                Item::One(item) => Some(literal.with(item)),
                Item::Spread(_) => None,
            },
            _ => None,
        })
    }

    /// The expressions that make the whole of this value.
    pub fn literals(&mut self, term: Term<'a>) -> Vec<Term<'a>> {
        let made = |source: Source<'a>| {
            if let Root::Made(term) = source.root { source.path.is_empty().then_some(term) } else { None }
        };
        self.sources(term, &[], false).into_iter().filter_map(made).collect()
    }

    pub fn row_applies(&mut self, call: Term<'a>, when: &[Condition], unless: &[Condition]) -> bool {
        when.iter().all(|condition| self.holds(call, condition))
            && !unless.iter().any(|condition| self.holds(call, condition))
    }

    fn holds(&mut self, call: Term<'a>, condition: &Condition) -> bool {
        let passes = match &condition.test {
            Test::Argument { arg, is, named } => self
                .select(call, arg)
                .into_iter()
                .any(|term| self.has_property(term, *is) && self.is_named(term, named)),
            Test::Package { name, from } => self
                .program
                .modules
                .dependencies
                .major_version(&call.function.unit.0, name)
                .is_some_and(|major| major >= *from),
            // Only running the set-up code shows how a switch stands.
            Test::Switch(_) => false,
            Test::Any(conditions) => conditions.iter().any(|condition| self.holds(call, condition)),
        };
        passes != condition.not
    }

    pub fn has_property(&mut self, term: Term<'a>, property: Property) -> bool {
        let is = |expr: &Expr| match property {
            Property::True => {
                matches!(expr, Expr::Constant(Constant::Bool(true) | Constant::Integer(1..) | Constant::Text(_)))
            }
            Property::False => matches!(expr, Expr::Constant(Constant::Bool(false))),
            Property::List => matches!(expr, Expr::List(_) | Expr::Collect { pairs: false, .. }),
            Property::Object => matches!(expr, Expr::Object(_)),
            Property::Function => matches!(expr, Expr::Function(_)),
            _ => matches!(expr, Expr::Constant(Constant::Pattern { .. })),
        };
        match property {
            Property::Given => !matches!(term.expr, Expr::Constant(Constant::Null)),
            Property::MaybeTrue => !matches!(term.expr, Expr::Constant(_)) || self.has_property(term, Property::True),
            Property::Text => self.value(term, &[]).has_text(),
            // Only a run shows what an input reaches.
            Property::Input => false,
            Property::Sql => sql::reads_as_sql(&self.value(term, &[]).text),
            _ => self.literals(term).iter().any(|literal| is(literal.expr)),
        }
    }

    fn is_named(&mut self, term: Term<'a>, names: &[String]) -> bool {
        if names.is_empty() {
            return true;
        }
        let (text, own) =
            (self.value(term, &[]).text.to_ascii_lowercase(), last_name(self.body(term.function), term.expr));
        let is_own = |name: &str| own.eq_ignore_ascii_case(name.rsplit('.').next().unwrap_or(name));
        names.iter().any(|name| text.contains(&name.to_ascii_lowercase()) || is_own(name))
    }
}

pub fn is_constructor(name: Name) -> bool {
    name == word!("constructor") || name == word!("__init__")
}

fn add_states(meaning: &mut Meaning, states: States) {
    for state in states {
        if !meaning.states.contains(&state) {
            meaning.states.push(state);
        }
    }
}

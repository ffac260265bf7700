//! The state of one snapshot's search: what has been worked out, and how far it may still go.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::code::{Code, Term};
use super::tree::Path;
use super::value::{Hole, Marks, Value};
use crate::analysis::domain::label::{FunctionRef, Site, UnitId};
use crate::analysis::limits::Limit;
use crate::analysis::output::{Analysis, EntryPoint};
use crate::analysis::program::Program;
use crate::rules::models::{Library, SinkKind, States};
use crate::syntax::ir::{Body, Name};

/// Functions inside another, each with how many levels lie between.
pub type Nested = Rc<[(FunctionRef, u32)]>;

pub struct Search<'a> {
    pub program: &'a Program<'a>,
    pub analysis: &'a Analysis,
    codes: FxHashMap<FunctionRef, Rc<Code<'a>>>,
    inner: FxHashMap<FunctionRef, Nested>,
    users: FxHashMap<(FunctionRef, Name), Nested>,
    pub values: FxHashMap<(usize, Path), Value>,
    pub meanings: FxHashMap<usize, Meaning<'a>>,
    pub dangers: FxHashMap<FunctionRef, Rc<[Danger]>>,
    pub callers: FxHashMap<FunctionRef, Rc<[Term<'a>]>>,
    pub namesakes: Option<FxHashMap<Name, Vec<FunctionRef>>>,
    /// How many calls deep it is reading.
    pub depth: usize,
    /// How many walks to a value's sources are under way.
    pub walks: usize,
    pub steps: usize,
}

/// Where following a value's variables and members ends, and the members that are still to be taken from that.
#[derive(Clone)]
pub struct Source<'a> {
    pub root: Root<'a>,
    pub path: Path,
    pub marks: Marks,
    pub at: Site,
}

#[derive(Clone, Copy)]
pub enum Root<'a> {
    /// It makes the value: a constant, a call, built text, a function or a literal.
    Made(Term<'a>),
    Parameter(FunctionRef, usize),
    /// A module from outside the project.
    Library(Name),
    /// A name that the file does not declare, or `this`.
    Free(Name),
    /// Something that is declared with this name and this type, and is given no value.
    Declared(Name, Term<'a>),
}

/// What a callee may be.
#[derive(Clone, Default)]
pub struct Meaning<'a> {
    pub functions: Vec<FunctionRef>,
    pub classes: Vec<Term<'a>>,
    pub states: States,
    /// It is known to come from a library.
    pub is_imported: bool,
}

/// A sink, with what may reach it.
#[derive(Clone)]
pub struct Danger {
    pub kind: SinkKind,
    pub sink: Site,
    /// The call in the function that was examined. It is the sink, unless the project wraps that.
    pub call: Site,
    pub callee: Name,
    pub note: String,
    pub form: Form,
    pub holes: Vec<Hole>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// A model names the sink, or its shape leaves no doubt.
    Sure,
    /// The call's name says what it does.
    Named,
    /// It is harmless often enough that only a request's value makes it worth a question.
    Slight,
    /// Only the text says what it is for.
    Text,
}

impl<'a> Search<'a> {
    pub fn new(program: &'a Program<'a>, analysis: &'a Analysis) -> Self {
        let (codes, inner, users, values, meanings, dangers, callers) = Default::default();
        Self {
            program,
            analysis,
            codes,
            inner,
            users,
            values,
            meanings,
            dangers,
            callers,
            namesakes: None,
            depth: 0,
            walks: 0,
            steps: 0,
        }
    }

    pub fn code(&mut self, function: FunctionRef) -> Rc<Code<'a>> {
        let read = self.program.function(function);
        self.codes.entry(function).or_insert_with(|| Code::of(function, read.body(), read.header.span).into()).clone()
    }

    pub fn body(&self, function: FunctionRef) -> &'a Body {
        self.program.function(function).body()
    }

    pub fn library(&self, unit: UnitId) -> &'a Library {
        self.program.library(self.program.language(unit))
    }

    pub fn parent(&self, function: FunctionRef) -> Option<FunctionRef> {
        Some(FunctionRef { id: self.program.function(function).header.parent?, ..function })
    }

    /// The functions inside one, at any depth.
    pub fn inside(&mut self, outer: FunctionRef) -> Nested {
        let functions = &self.program.unit(outer.unit).facts.functions;
        let parent = |id: &u32| functions[*id as usize].header.parent;
        let depth = |id: u32| {
            let level = std::iter::successors(parent(&id), parent).position(|it| it == outer.id)?;
            Some((FunctionRef { id, ..outer }, level as u32 + 1))
        };
        self.inner.entry(outer).or_insert_with(|| (0..functions.len() as u32).filter_map(depth).collect()).clone()
    }

    /// Those of them that may use this name.
    pub fn inside_using(&mut self, outer: FunctionRef, name: Name) -> Nested {
        let (all, program) = (self.inside(outer), self.program);
        let using = || all.iter().copied().filter(|(inner, _)| program.function(*inner).mentions(&name)).collect();
        self.users.entry((outer, name)).or_insert_with(using).clone()
    }

    /// The entry point that has this function as its handler.
    pub fn entry_of(&self, function: FunctionRef) -> Option<&'a EntryPoint> {
        let (path, span) = (&self.program.unit(function.unit).path, self.program.function_span(function)?);
        self.analysis.entry_points.iter().find(|point| point.handler.span == span && point.handler.path == *path)
    }

    /// Takes a step, if any is left for the file that is being examined.
    pub fn step(&mut self) -> bool {
        self.steps += 1;
        !self.is_spent()
    }

    pub fn is_spent(&self) -> bool {
        self.steps > Limit::BackwardSteps.most()
    }

    /// Reads one call deeper, if it may.
    pub fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> Option<T> {
        (self.depth < Limit::BackwardCalls.most() && self.step()).then(|| {
            self.depth += 1;
            let result = read(self);
            self.depth -= 1;
            result
        })
    }
}

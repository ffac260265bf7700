//! The project as the analysis looks things up in it.

use std::sync::Mutex;

use rustc_hash::FxHashMap;

use super::cancel::Cancel;
use super::markup::MarkupFiles;
use super::modules::Modules;
use super::project::{FileRole, Project, Unit};
use crate::analysis::domain::label::{FunctionRef, Site, UnitId};
use crate::analysis::domain::reads::{FunctionKey, Read, Symbol, Watched};
use crate::analysis::domain::{fingerprint, fingerprint_stored};
use crate::analysis::output::Place;
use crate::rules::models::{Declared, Language, Library, Models, OwnModel, ROOT};
use crate::syntax::facts::{Dialect, Function};
use crate::syntax::ir::{FunctionKind, Name, Span};

/// Each accessor notes what it reads, and [`Program::answer`] tells whether that has changed.
pub struct Program<'a> {
    pub project: Watched<&'a Project>,
    cancel: &'a Cancel,
    models: &'a Models,
    units: Watched<FxHashMap<Symbol, (UnitId, &'a Unit)>>,
    pub modules: Modules<'a>,
    /// The form of each guard's condition, which many routes share.
    pub conditions: Watched<BySite<String>>,
    /// The tests at each place that a flow has passed, as the code spells them.
    pub tests: Watched<BySite<Vec<(Span, String)>>>,
    pub markup: MarkupFiles,
}

type BySite<T> = Mutex<FxHashMap<Site, T>>;

pub fn language_of(dialect: Dialect) -> Language {
    if dialect == Dialect::Python { Language::Python } else { Language::JavaScript }
}

impl<'a> Program<'a> {
    pub fn new(project: &'a Project, models: &'a Models) -> Self {
        let units = project.units.iter().map(|unit| (UnitId(unit.path.as_str().into()), unit));
        Self {
            project: Watched::untracked(project),
            cancel: &project.cancel,
            models,
            units: Watched::untracked(units.map(|(id, unit)| (id.into(), (id, unit))).collect()),
            modules: Modules::new(project),
            conditions: Watched::untracked(Mutex::default()),
            tests: Watched::untracked(Mutex::default()),
            markup: MarkupFiles::new(project),
        }
    }

    /// A fingerprint of what a run finds here when it makes this read. `None` if the read is not of the program.
    pub fn answer(&self, read: Read) -> Option<u64> {
        // Name each new field here. One that runs can reach must note its reads: make it a `Table` or `Watched`.
        let Self { project: _, cancel: _, models: _, units, modules, conditions: _, tests: _, markup } = self;
        Some(match read {
            Read::File(unit) => fingerprint(units.get(&unit)),
            Read::Function(key) => fingerprint(self.function_with(key).map(|it| fingerprint_stored(self.function(it)))),
            Read::Markup(key) => markup.answer(key),
            _ => return modules.answer(read),
        })
    }

    /// A fingerprint of all that an analysis can find here.
    pub fn fingerprint(&self) -> u64 {
        let Project { folder, units, texts, links, doubted_routes, cancel: _ } = *self.project;
        let schemas: Vec<_> = texts.iter().filter(|(path, _)| !path.ends_with(".json")).collect();
        let manifests = (self.modules.manifests.fingerprint, self.modules.dependencies.fingerprint);
        fingerprint((folder, units, schemas, manifests, links, doubted_routes))
    }

    /// Once this is true, whatever is worked out may be incomplete, and is dropped.
    pub fn is_cancelled(&self) -> bool {
        self.cancel.is_set()
    }

    /// In the order of their paths.
    pub fn units(&self) -> impl Iterator<Item = UnitId> + use<'a> {
        self.project.read_as(Read::Listing).units.iter().map(|unit| UnitId(unit.path.as_str().into()))
    }

    /// A program has at least one.
    pub fn first_unit(&self) -> UnitId {
        UnitId(self.project.read_as(Read::Listing).units[0].path.as_str().into())
    }

    /// A run that asks for this is made again after any edit of the file.
    pub fn unit(&self, id: UnitId) -> &'a Unit {
        self.units.read_as(Read::File(id.into()))[&id.into()].1
    }

    pub fn role(&self, unit: UnitId) -> FileRole {
        self.modules.role(unit)
    }

    pub fn function(&self, function: FunctionRef) -> &'a Function {
        let (_, unit) = self.units.read_as(Read::Function(function.into()))[&function.unit.into()];
        &unit.facts.functions[function.id as usize]
    }

    pub fn function_with(&self, FunctionKey(unit, id): FunctionKey) -> Option<FunctionRef> {
        let (unit, found) = self.units.get(&unit)?;
        ((id as usize) < found.facts.functions.len()).then_some(FunctionRef { unit: *unit, id })
    }

    /// It follows from the path, so nothing is read.
    pub fn language(&self, unit: UnitId) -> Language {
        language_of(self.units.unwatched()[&unit.into()].1.dialect)
    }

    pub fn library(&self, language: Language) -> &'a Library {
        self.models.of(language)
    }

    /// The project's module that a file's import names, if it names one.
    pub fn module_named(&self, from: UnitId, import: &str) -> Option<Name> {
        let language = self.language(from);
        let first = import.strip_prefix("node:").unwrap_or(import).split('.').next().unwrap_or_default();
        let modelled = !first.is_empty() && !self.library(language).step(&[ROOT], first.into()).is_empty();
        match language {
            Language::Python => self.modules.python(&from.0, import, modelled),
            Language::JavaScript => self.modules.script(&from.0, import, modelled),
        }
    }

    pub fn own_models(&self) -> &'a [OwnModel] {
        &self.models.own
    }

    /// The function as a project's own row would name it.
    pub fn declared(&self, function: FunctionRef) -> Declared<'static> {
        let header = &self.function(function).header;
        Declared { path: function.unit.0.as_str(), class: header.class, name: header.name }
    }

    pub fn place(&self, site: Site) -> Place {
        Place { path: site.function.unit.0.to_string(), span: site.span }
    }

    /// The whole of a function.
    pub fn site(&self, function: FunctionRef) -> Site {
        Site { function, span: self.function(function).header.span }
    }

    /// Its span, unless it is a module's body.
    pub fn function_span(&self, function: FunctionRef) -> Option<Span> {
        let header = &self.function(function).header;
        (header.kind != FunctionKind::Module).then_some(header.span)
    }

    /// Itself, then the functions around it, short of the module.
    pub fn enclosing(&self, function: FunctionRef) -> impl Iterator<Item = FunctionRef> {
        let parent = |inner: &FunctionRef| {
            Some(FunctionRef { id: self.function(*inner).header.parent.filter(|id| *id != 0)?, ..*inner })
        };
        std::iter::successors(Some(function).filter(|function| function.id != 0), parent)
    }

    /// Whether the function stands for a whole template or component.
    pub fn is_whole_view(&self, function: FunctionRef) -> bool {
        matches!(self.function(function).header.name.as_str(), "(template)" | "(component)")
    }

    /// `Class.method` or `function`, or `""` when it has no name.
    pub fn name(&self, function: FunctionRef) -> String {
        let header = &self.function(function).header;
        header.class.map_or_else(|| header.name.to_string(), |class| format!("{class}.{}", header.name))
    }
}

//! Library and framework models: TOML rows from `queries/models/` and `.bugb/models/`, found by name.

pub mod access;
mod kinds;
mod names;
pub mod pages;
pub mod routing;
pub mod rows;
pub mod selector;
mod spelling;
mod taught;
pub mod wiring;

use std::sync::{Arc, OnceLock};

use anyhow::{Context, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;
use serde::de::IgnoredAny;
use ustr::Ustr;

pub use kinds::{KindBits, Kinds, SinkKind};
use names::Trie;
pub use names::{CALL, Pattern, ROOT, State, States};
pub use spelling::OwnRow;
use taught::Taught;
pub use taught::{Declared, FunctionName};

use super::RuleFile;

const OWN_FOLDER: &str = ".bugb/models/";
const FORMAT_VERSION: u32 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Language {
    Python,
    /// With TypeScript.
    JavaScript,
}

/// Declares the tables whose rows are found by name: the file's fields, the row type, and the indexing.
macro_rules! named_tables {
    ($($table:ident: $variant:ident($row:ty),)*) => {
        #[derive(Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        struct ModelFile {
            version: Option<u32>,
            language: Language,
            /// The packages that it covers, as manifests name them.
            #[serde(default)]
            packages: Vec<String>,
            /// The versions of each library that the rows were read against. They are for the reader.
            #[serde(default, rename = "audited")]
            _audited: std::collections::BTreeMap<String, String>,
            #[serde(default)]
            alias: Vec<rows::Alias>,
            #[serde(default)]
            style: Vec<Arc<routing::Style>>,
            #[serde(default)]
            safeguard: Vec<Arc<rows::Safeguard>>,
            #[serde(default)]
            swap: Vec<Arc<rows::Swap>>,
            #[serde(default)]
            file_route: Vec<Arc<routing::FileRoute>>,
            $(#[serde(default)] $table: Vec<Arc<$row>>,)*
        }

        #[derive(Clone, Debug)]
        pub enum Row {
            $($variant(Arc<$row>),)*
        }

        impl ModelFile {
            fn named_rows(&self) -> impl Iterator<Item = (&[Pattern], Row)> {
                std::iter::empty()
                    $(.chain(self.$table.iter().map(|row| (&row.name[..], Row::$variant(row.clone())))))*
            }
        }

        $(impl Table for $row {
            fn of(row: &Row) -> Option<&Arc<Self>> {
                if let Row::$variant(row) = row { Some(row) } else { None }
            }
        })*
    };
}

/// A kind of row.
pub trait Table {
    fn of(row: &Row) -> Option<&Arc<Self>>;
}

named_tables! {
    source: Source(rows::Source),
    switch: Switch(rows::Switch),
    sink: Sink(rows::Sink),
    flow: Flow(rows::Flow),
    check: Check(rows::Check),
    r#type: Type(rows::Type),
    template: Template(pages::Template),
    helper: Helper(pages::Helper),
    reply: Reply(pages::Reply),
    request: Request(pages::Request),
    component: Component(pages::Component),
    store: Store(rows::Store),
    builtin: Builtin(rows::Builtin),
    router: Router(routing::Router),
    mount: Mount(routing::Mount),
    route: Route(routing::Route),
    group: Group(routing::Group),
    view: View(routing::View),
    parameter: Parameter(routing::Parameter),
    answer: Answer(routing::Answer),
    layer: Layer(routing::Layer),
    lookup: Lookup(routing::Lookup),
    form_save: FormSave(routing::FormSave),
    validator: Validator(routing::Validator),
    identity: Identity(access::Identity),
    guard: Guard(access::Guard),
    resource: Resource(access::Resource),
    access: Access(access::Access),
    provider: Provider(wiring::Provider),
    injection: Injection(wiring::Injection),
    hook: Hook(wiring::Hook),
    shared: Shared(wiring::Shared),
    schema: Schema(wiring::Schema),
    set_up: SetUp(wiring::SetUp),
    error_handler: ErrorHandler(wiring::ErrorHandler),
}

/// A file in a project's `.bugb/models/`.
pub struct OwnModel {
    pub path: String,
    pub rows: Vec<OwnRow>,
    file: ModelFile,
}

impl OwnModel {
    pub fn language(&self) -> Language {
        self.file.language
    }

    /// Whether it gives a value a type that starts with this name, which no import then needs to have.
    pub fn makes_up(&self, root: &str) -> bool {
        let aliases = self.file.alias.iter().flat_map(|alias| &alias.is.0).map(|steps| steps[0]);
        let given =
            self.file.style.iter().flat_map(|style| style.params.iter().chain(&style.this).chain(&style.answers));
        let results = self.file.access.iter().filter_map(|row| row.returns);
        let parameters = self.file.parameter.iter().filter_map(|row| row.is);
        let mut names = aliases.chain(given.copied()).chain(results).chain(parameters);
        names.any(|name| name.split(['.', '(']).next() == Some(root))
    }
}

/// The rows of a project's own model, or none if it has a mistake.
pub fn rows_in(text: &str) -> Vec<OwnRow> {
    spelling::read(text).map(|(_, rows)| rows).unwrap_or_default()
}

/// Each language's models are read when a file of that language first needs them.
pub struct Models {
    pub own: Vec<OwnModel>,
    libraries: [OnceLock<Library>; 2],
}

impl Models {
    pub fn load(files: &[RuleFile]) -> anyhow::Result<Self> {
        let files: Vec<_> = files.iter().filter(|(path, _)| path.starts_with(OWN_FOLDER)).collect();
        let read = |(path, text): &&RuleFile| {
            let model = read_own(text).map(|(file, rows)| OwnModel { path: path.clone(), rows, file });
            model.with_context(|| format!("{path} is no valid model"))
        };
        let models = Self { own: files.iter().map(read).collect::<Result<_, _>>()?, libraries: Default::default() };
        for ((path, text), OwnModel { file, .. }) in files.iter().zip(&models.own) {
            if let Some(style) = file.styles_used().find(|id| models.of(file.language).style(*id).is_none()) {
                let line = text.lines().position(|line| line.contains(&format!("\"{style}\""))).unwrap_or(0) + 1;
                bail!("{path}, line {line}: no model declares the style `{style}`");
            }
        }
        Ok(models)
    }

    pub fn of(&self, language: Language) -> &Library {
        self.libraries[language as usize].get_or_init(|| {
            let (own, built_in) = (|| self.own.iter().filter(|it| it.language() == language), built_in(language));
            // A project's rows come first, so that they win where only one row applies.
            let mut library = Library::new(own().map(|model| &model.file).chain(&built_in));
            if own().next().is_some() {
                library.taught = Taught::new(own().flat_map(|model| &model.rows), &mut library.trie);
                library.built_in_roots = built_in.iter().flat_map(ModelFile::roots).collect();
            }
            library
        })
    }

    pub fn covers_package(&self, name: &str) -> bool {
        let name = normal_package_name(name);
        [Language::Python, Language::JavaScript].into_iter().any(|language| self.of(language).packages.contains(&name))
    }
}

fn normal_package_name(name: &str) -> String {
    name.to_ascii_lowercase().replace('_', "-")
}

/// `build.rs` has made a line of each file in `queries/models/`.
fn built_in(language: Language) -> Vec<ModelFile> {
    let lines = match language {
        Language::Python => include_str!(concat!(env!("OUT_DIR"), "/python.jsonl")),
        Language::JavaScript => include_str!(concat!(env!("OUT_DIR"), "/javascript.jsonl")),
    };
    let read = |line: &str| match serde_json::from_str::<(IgnoredAny, ModelFile)>(line) {
        Ok((_, file)) => file,
        Err(error) => panic!("built-in model {}: {error}", line.split('"').nth(1).unwrap_or_default()),
    };
    lines.lines().map(read).collect()
}

fn read_own(text: &str) -> anyhow::Result<(ModelFile, Vec<OwnRow>)> {
    let (file, rows) = spelling::read(text)?;
    match file.version {
        Some(version) if version != FORMAT_VERSION => {
            bail!("it has version {version}, and this bugb reads version {FORMAT_VERSION}")
        }
        _ => Ok((file, rows)),
    }
}

impl ModelFile {
    fn roots(&self) -> impl Iterator<Item = Ustr> {
        let names = self.named_rows().map(|(names, _)| names).chain(self.alias.iter().map(|alias| &alias.name[..]));
        names.flat_map(expanded).map(|steps| steps[0])
    }

    fn styles_used(&self) -> impl Iterator<Item = Ustr> {
        let routes = self.route.iter().map(|row| row.style).chain(self.view.iter().map(|row| row.style));
        routes.chain(self.file_route.iter().map(|row| row.style)).chain(self.mount.iter().filter_map(|row| row.style))
    }
}

/// All the models of one language.
pub struct Library {
    trie: Trie<Row>,
    /// Where `?` leads: rows for a member of a value that no model knows.
    unknown: State,
    packages: FxHashSet<String>,
    /// Those whose models declare routes.
    frameworks: FxHashSet<String>,
    style_ids: FxHashMap<Ustr, usize>,
    pub styles: Vec<Arc<routing::Style>>,
    pub safeguards: Vec<Arc<rows::Safeguard>>,
    pub swaps: Vec<Arc<rows::Swap>>,
    pub file_routes: Vec<Arc<routing::FileRoute>>,
    /// The last word of every call that declares or mounts a route.
    pub routing_words: FxHashSet<Ustr>,
    /// For every source that only a browser has, the names that code must use to read it, without its package.
    pub page_words: Vec<Vec<Ustr>>,
    pub taught: Taught,
    /// The first step of every built-in name. Like `taught`, it is filled only for a project with rows of its own.
    pub built_in_roots: FxHashSet<Ustr>,
}

impl Library {
    fn new<'a>(files: impl Iterator<Item = &'a ModelFile>) -> Self {
        let mut trie = Trie::new();
        let unknown = trie.insert(&["?".into()]);
        let mut library = Self {
            trie,
            unknown,
            packages: FxHashSet::default(),
            frameworks: FxHashSet::default(),
            style_ids: FxHashMap::default(),
            styles: Vec::new(),
            file_routes: Vec::new(),
            safeguards: Vec::new(),
            swaps: Vec::new(),
            routing_words: FxHashSet::default(),
            page_words: Vec::new(),
            taught: Taught::default(),
            built_in_roots: FxHashSet::default(),
        };
        files.for_each(|file| library.add(file));
        library
    }

    fn add(&mut self, file: &ModelFile) {
        self.packages.extend(file.packages.iter().map(|name| normal_package_name(name)));
        self.frameworks
            .extend(file.packages.iter().filter(|_| !file.route.is_empty() || !file.router.is_empty()).cloned());
        self.safeguards.extend(file.safeguard.iter().cloned());
        self.swaps.extend(file.swap.iter().cloned());
        self.file_routes.extend(file.file_route.iter().cloned());
        for style in &file.style {
            self.style_ids.entry(style.id).or_insert(self.styles.len());
            self.styles.push(style.clone());
        }
        for alias in &file.alias {
            for (name, target) in expanded(&alias.name).flat_map(|name| alias.is.0.iter().map(move |is| (name, is))) {
                let (state, target) = (self.trie.insert(name), self.trie.insert(target));
                self.trie.add_alias(state, target);
            }
        }
        for (names, row) in file.named_rows() {
            for steps in expanded(names) {
                let word = steps.iter().rfind(|step| **step != *CALL).copied();
                match &row {
                    Row::Route(_) | Row::Mount(_) | Row::Router(_) => self.routing_words.extend(word),
                    Row::Source(source) if source.page => {
                        let is_name = |step: &Ustr| *step != *CALL && !step.contains(['/', '-', '?', '[']);
                        self.page_words.push(steps.iter().copied().filter(is_name).collect());
                    }
                    _ => {}
                }
                let state = self.trie.insert(steps);
                self.trie.add_row(state, row.clone());
            }
        }
    }

    /// Whether a script's import names a framework, or a module inside one.
    pub fn declares_routes(&self, import: &str) -> bool {
        import
            .match_indices('/')
            .map(|(at, _)| &import[..at])
            .chain([import])
            .any(|name| self.frameworks.contains(name))
    }

    pub fn step(&self, states: &[State], step: Ustr) -> States {
        self.trie.step(states, step)
    }

    /// The rows for a member of this name on a value that no model knows.
    pub fn step_unknown(&self, step: Ustr) -> States {
        self.trie.step(&[self.unknown], step)
    }

    pub fn rows<'a, T: Table + 'a>(&'a self, states: &[State]) -> impl Iterator<Item = &'a Arc<T>> {
        self.all_rows(states).filter_map(T::of)
    }

    pub fn all_rows<'a>(&'a self, states: &[State]) -> impl Iterator<Item = &'a Row> {
        states.iter().flat_map(|state| self.trie.rows(*state))
    }

    pub fn style(&self, id: Ustr) -> Option<&Arc<routing::Style>> {
        self.style_ids.get(&id).map(|index| &self.styles[*index])
    }
}

fn expanded(patterns: &[Pattern]) -> impl Iterator<Item = &Vec<Ustr>> {
    patterns.iter().flat_map(|pattern| &pattern.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn built_in_models_parse_and_name_only_declared_styles() {
        let models = Models::load(&[]).unwrap();
        for language in [Language::Python, Language::JavaScript] {
            for file in built_in(language) {
                assert_eq!(file.language, language);
                assert_eq!(file.styles_used().find(|id| models.of(language).style(*id).is_none()), None);
            }
        }
    }
}

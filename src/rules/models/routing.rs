//! The rows that say how a framework declares entry points and calls their handlers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::names::Pattern;
use super::rows::InputKind;
use super::selector::{Condition, Selector};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum EntryKind {
    #[default]
    Http,
    Socket,
    Queue,
    Resolver,
    Tool,
    CommandLine,
    /// Code that runs in the browser.
    Page,
}

/// How a framework calls a handler or a middleware.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Style {
    /// The framework, then optionally a dot and a variant.
    pub id: Ustr,
    #[serde(default)]
    pub kind: EntryKind,
    /// The library type of each leading argument.
    #[serde(default)]
    pub params: Vec<Ustr>,
    /// The library type of `this`.
    pub this: Option<Ustr>,
    /// What the handler's other parameters are.
    pub rest: Option<InputKind>,
    /// Type hints and markers decide what each parameter is, and are enforced.
    #[serde(default)]
    pub typed: bool,
    /// Text that the handler returns is served as HTML.
    #[serde(default)]
    pub returns_html: bool,
    /// How a middleware lets the request through.
    #[serde(default)]
    pub passes: Passes,
    /// A middleware that is a class or an object is called through this method.
    pub method: Option<Ustr>,
    /// A function that no route reaches is a handler if its first parameter has one of these names…
    #[serde(default)]
    pub known_by: Vec<Ustr>,
    /// …and it reads one of these members of it.
    #[serde(default)]
    pub reading: Vec<Ustr>,
    /// A setting that lists middleware for every route, such as `MIDDLEWARE`.
    pub setting: Option<String>,
    /// A setting that lists it for each handler whose class and decorators list none.
    pub default_setting: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Passes {
    /// By calling `next` if it has one, and otherwise by returning with no refusal.
    #[default]
    Next,
    /// It is a decorator, and passes by calling the function that it was given.
    Wrapping,
    Truthy,
    Falsy,
}

/// A call that makes a router.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Router {
    pub name: Vec<Pattern>,
    pub prefix: Option<Selector>,
    /// The router that it is mounted on.
    pub parent: Option<Selector>,
    /// Routers mounted on it: a list, an object whose keys are prefixes, a module, or a module's name.
    pub children: Option<Selector>,
    /// The variable of a module that lists its routers.
    pub listed_in: Option<Ustr>,
    pub middleware: Option<Selector>,
    /// A schema for the input of the routes under it.
    pub schema: Option<Selector>,
}

/// A call or decorator that adds middleware or other routers to its receiver.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mount {
    pub name: Vec<Pattern>,
    pub prefix: Option<Selector>,
    pub items: Vec<Selector>,
    /// How the middleware is called, if not as the route's handler is.
    pub style: Option<Ustr>,
    /// It covers only the routes that are added after it.
    #[serde(default)]
    pub ordered: bool,
    /// It covers every route of this framework.
    pub global: Option<Ustr>,
    /// A function among the items is called at once with a new router of this type.
    pub plugin: Option<Ustr>,
    /// The items are providers, and only the `useClass` of those that `provide` this name counts.
    pub provided_as: Option<Ustr>,
    #[serde(default)]
    pub when: Vec<Condition>,
}

/// A call or decorator that declares an entry point.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Route {
    pub name: Vec<Pattern>,
    pub style: Ustr,
    /// The method. The default is the call's own name.
    pub method: Option<Ustr>,
    /// An argument that overrides it.
    pub methods: Option<Selector>,
    /// With none, the handler's name stands for it.
    pub path: Option<Selector>,
    /// Middleware and then the handler. When the call has none, it is a decorator.
    pub handlers: Option<Selector>,
    #[serde(default)]
    pub middleware: Vec<Selector>,
    pub schema: Option<Selector>,
    /// A list of routes or, with `keyed`, nested objects of handlers. The other selectors read each row as a call.
    pub table: Option<Selector>,
    #[serde(default)]
    pub keyed: bool,
    /// The call's result stands for the route, and is mounted later.
    #[serde(default)]
    pub standalone: bool,
    /// It marks a method, whose class gives the prefix.
    #[serde(default)]
    pub member: bool,
    /// What comes between that prefix and the method's own path.
    pub prefix: Option<String>,
    #[serde(default)]
    pub when: Vec<Condition>,
}

/// A base class, or a class decorator, whose subclasses' methods handle requests.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct View {
    pub name: Vec<Pattern>,
    pub style: Ustr,
    /// For each `METHOD` or `METHOD /suffix`, the methods that the framework calls. Only the first is given the
    /// request. It is a route if the class has one of them, or if `serves` lists it.
    /// A name that ends in `*` makes an entry point of each method that starts so.
    #[serde(default)]
    pub methods: BTreeMap<String, Vec<Ustr>>,
    #[serde(default)]
    pub serves: Vec<String>,
    /// Methods that run before each handler, and may refuse the request.
    #[serde(default)]
    pub before: Vec<Ustr>,
    /// Attributes that list middleware or decorators.
    #[serde(default)]
    pub layers: Vec<Ustr>,
    /// The library type of a hook's parameter, by its name.
    #[serde(default)]
    pub hook_params: BTreeMap<String, Ustr>,
    /// The class decorator's argument that holds the prefix.
    pub prefix: Option<Selector>,
}

/// Entry points that a file declares by its place and its exports.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileRoute {
    /// A package that the project must depend on.
    pub package: String,
    /// A regular expression for the path. Its first group is the route.
    pub path: PathPattern,
    pub style: Ustr,
    /// The method for each export; `*` is any export, and a dot reaches into it.
    pub exports: BTreeMap<String, Ustr>,
    /// A directive that the file must start with.
    pub directive: Option<Ustr>,
    /// The exports are middleware for the framework's other routes.
    #[serde(default)]
    pub middleware: bool,
    /// Its guards are configured where bugb does not read them.
    #[serde(default)]
    pub guarded_elsewhere: bool,
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct PathPattern(pub String);

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        regex_syntax::parse(&text).map(|_| Self(text)).map_err(|error| error.to_string())
    }
}

/// A default value, annotation or decorator that says what a handler's parameter is.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub name: Vec<Pattern>,
    pub kind: Option<InputKind>,
    /// The argument that names the field. With `whole`, leaving it out means the whole part.
    pub field: Option<Selector>,
    #[serde(default)]
    pub whole: bool,
    /// The parameter has this library type.
    pub is: Option<Ustr>,
    /// The parameter is the result of this function, which is called as a handler is.
    pub depends: Option<Selector>,
}

/// A decorator or call whose arguments are the real middleware.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    pub name: Vec<Pattern>,
    pub items: Selector,
    /// It replaces what the class or the settings list.
    #[serde(default)]
    pub overrides: bool,
}

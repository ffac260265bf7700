//! The rows that say how a framework declares entry points and calls their handlers.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::kinds::Kinds;
use super::names::Pattern;
use super::rows::{InputKind, Outcome};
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
    /// A function that lost a check on its own argument, whoever calls it.
    Function,
}

/// How a framework calls a handler or a middleware.
#[derive(Debug, Hash, Deserialize)]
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
    /// A setting that lists middleware for every route, such as `MIDDLEWARE`, and how that middleware is called.
    pub setting: Option<(String, Ustr)>,
    /// A setting that lists it for each handler whose class and decorators list none.
    pub default_setting: Option<String>,
    /// The parameter that `params` start at, where handlers differ in what comes before it.
    pub starts_at: Option<Ustr>,
    /// Middleware sees a path without the prefix that it is mounted at.
    #[serde(default)]
    pub relative_paths: bool,
    /// An object's attributes are the paths under it, and this method serves its own.
    pub index: Option<Ustr>,
    /// The call that is given what the handler returns, which other rows explain.
    pub answers: Option<Ustr>,
    /// The library's type whose members say what the framework holds a parameter with such a hint to.
    pub hints: Option<Ustr>,
    /// The made-up type whose members say what a parameter, or a parameter's decorator, of that name is given.
    /// Its member `$keywords` is what `**kwargs` holds.
    pub named: Option<Ustr>,
    /// A function that no route reaches is a handler if it spells out one of these, such as `flask.request.args`.
    #[serde(default)]
    pub ambient: Vec<Pattern>,
    /// So is the top level of a file, which the framework runs anew for each visit.
    #[serde(default)]
    pub script: bool,
    /// The label that keys held before the routes were read, and so still hold. `$handler` is the handler's name.
    pub keyed_as: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Deserialize)]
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
    /// A function that it calls at once. The routes which that declares are its own.
    pub declares: Option<Selector>,
    /// A member of it that stands for it.
    pub through: Option<Ustr>,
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
    /// Such a function is run in this style for each connection. With a second argument it is an entry point too.
    pub connects: Option<Ustr>,
    /// The items are providers, and only the `useClass` of those that `provide` this name counts.
    pub provided_as: Option<Ustr>,
    /// The call's arguments are the routes that it covers, and earlier calls in its chain give the rest.
    pub chained: Option<Chained>,
    /// The call declares a route too, which goes on to those that come after it.
    #[serde(default)]
    pub with_route: bool,
    /// The prefix becomes the receiver's own. Keys do not hold it.
    #[serde(default)]
    pub moves: bool,
    /// The items are options, which count as a call of this name that other rows explain.
    pub options_of: Option<Ustr>,
    #[serde(default)]
    pub when: Vec<Condition>,
}

/// The names of the calls that give the middleware, and the routes that it leaves out.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chained {
    pub items: Ustr,
    pub except: Ustr,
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
    /// The handler may be given as a class and a method's name, as in `[Notes, "show"]` or `"Notes.show"`.
    #[serde(default)]
    pub controllers: bool,
    /// The name that its file exports it under is its path.
    #[serde(default)]
    pub exported: bool,
    /// It marks a method, whose class gives the prefix.
    #[serde(default)]
    pub member: bool,
    /// What comes between that prefix and the method's own path.
    pub prefix: Option<String>,
    /// The schemas that the framework holds each part of the request to.
    #[serde(default)]
    pub validates: BTreeMap<InputKind, Selector>,
    /// Options that are middleware. Each counts as a call of its key, which other rows explain.
    #[serde(default)]
    pub options: BTreeMap<String, Selector>,
    /// The earlier call in the chain whose argument is the path.
    pub named_by: Option<Ustr>,
    /// Paths that the library itself calls, and no client.
    #[serde(default)]
    pub except: Vec<Ustr>,
    /// When this holds, the library fills the handler's first parameter on every call.
    pub binds: Option<Condition>,
    #[serde(default)]
    pub when: Vec<Condition>,
}

/// A base class, or a class decorator, whose subclasses' methods handle requests.
#[derive(Debug, Hash, Deserialize)]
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
    /// What the library's own handler does for a key of `methods`, as the name of a [`Lookup`].
    #[serde(default)]
    pub inherits: BTreeMap<String, Ustr>,
    /// The attribute that lists the only HTTP methods which it answers.
    pub answers: Option<Ustr>,
    /// Methods that run before each handler, and may refuse the request.
    #[serde(default)]
    pub before: Vec<Ustr>,
    /// Attributes that list middleware or decorators, and methods that return such a list.
    #[serde(default)]
    pub layers: Vec<Ustr>,
    /// The library type of a hook's parameter, by its name.
    #[serde(default)]
    pub hook_params: BTreeMap<String, Ustr>,
    /// For a `parameter.member` of a hook, the attribute that holds the schema which it has passed.
    #[serde(default)]
    pub hook_schemas: BTreeMap<String, Ustr>,
    /// The form that the library's own handler fills from the request and saves.
    pub fills: Option<Fills>,
    /// The class decorator's argument that holds the prefix.
    pub prefix: Option<Selector>,
    /// Where a class that no route names is served: the first of these whose `$attribute` it has. `$class` is its
    /// name in lower case.
    #[serde(default)]
    pub served_at: Vec<String>,
}

/// A call or a base class that gives a prefix and guards to handlers which declare their own routes.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub name: Vec<Pattern>,
    /// The handlers, classes and further groups in it. A class holds its methods, and its attributes are its keywords.
    pub holds: Option<Selector>,
    pub prefix: Selector,
    /// As for a [`Route`].
    #[serde(default)]
    pub options: BTreeMap<String, Selector>,
}

/// A call in a file that lists routes, by the positions of its path and of its module.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listing {
    pub path: Option<usize>,
    pub file: Option<usize>,
}

/// Entry points that a file declares by its place and its exports.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileRoute {
    /// A package that the project must depend on.
    pub package: String,
    /// A regular expression for the path. Its first group is the route.
    pub path: PathPattern,
    /// A regular expression for the paths among those that are no routes.
    pub unless_path: Option<PathPattern>,
    pub style: Ustr,
    /// The method for each export; `*` is any export, and a dot reaches into it.
    pub exports: BTreeMap<String, Ustr>,
    /// A directive that the file must start with. A function that starts with it counts wherever it is.
    pub directive: Option<Ustr>,
    /// A directive that the file must not start with.
    pub unless_directive: Option<Ustr>,
    /// The exports are middleware for the framework's other routes.
    #[serde(default)]
    pub middleware: bool,
    /// That middleware covers only the routes of this style.
    pub covers: Option<Ustr>,
    /// Dots part the route's segments, `$` starts a parameter, and a leading `_` marks a layout.
    #[serde(default)]
    pub dotted: bool,
    /// The file declares no route itself, but lists those of other files by these calls.
    #[serde(default)]
    pub lists: BTreeMap<String, Listing>,
    /// The export that declares the fields of the request's body.
    pub inputs: Option<Ustr>,
    /// The place only names an action, which these tables give a route and guards.
    pub tables: Option<ActionTables>,
    /// What guards the route may stand in other files, such as a layout, so its guards are not judged.
    #[serde(default)]
    pub unguarded: bool,
    pub shown_by: Option<super::pages::ShownBy>,
}

/// Paths from the application's root. Each file exports its table under its own name.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ActionTables {
    /// The folder of the actions.
    pub actions: String,
    pub routes: String,
    pub policies: String,
    /// The folder of the middleware that policies name, and how it is called.
    pub middleware: (String, Ustr),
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
    /// The scopes that the route asks of that function, and of those which it depends on.
    pub demands: Option<Selector>,
    /// The parameter is an object that lists those scopes under this name.
    pub demanded: Option<Ustr>,
    /// The argument of the call that made the decorator, whose result the parameter is if that is an input; and
    /// the library type of that function's second argument.
    pub made_by: Option<(Selector, Ustr)>,
    /// As a decorator of the handler, it adds what passed this schema: as one argument with `whole`, or else as keywords.
    pub parses: Option<Selector>,
}

/// A decorator that says what the framework does with the handler's result.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    pub name: Vec<Pattern>,
    /// The call that is given the decorator's arguments and then the result, which other rows explain.
    pub by: Ustr,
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
    /// How the items are called, if not as the middleware around them is.
    pub style: Option<Ustr>,
    /// On a class, the argument that names the one method which it covers.
    pub only: Option<Selector>,
    /// The item is no middleware, but a mark on the handler that middleware reads by this key.
    pub mark: Option<Selector>,
    /// The mark's key is the decorator itself.
    #[serde(default)]
    pub is_key: bool,
    /// Passing any one of the items is enough.
    #[serde(default)]
    pub any: bool,
    /// It has effect only on a handler of this style.
    pub needs: Option<Ustr>,
    /// The library calls the items for some requests only, so what they check holds for nothing after them.
    #[serde(default)]
    pub aside: bool,
}

/// An inherited method of a view that finds the record which the route names.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub name: Vec<Pattern>,
    /// The view's method that gives the rows, or the record. With none, the record is the last argument.
    pub from: Option<Ustr>,
    /// The call that picks one of the rows by the route's last parameter.
    pub picks: Option<Ustr>,
    /// The style of the hook by which the view's middleware judges the record.
    pub judged_by: Option<Ustr>,
    /// The record's method that is then called.
    pub then: Option<Ustr>,
    /// A view with code of its own under one of these names does the picking or that call in its own way.
    #[serde(default)]
    pub replaced_by: Vec<Ustr>,
}

/// A form's method that stores its fields as a new record of its `Meta.model`.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FormSave {
    pub name: Vec<Pattern>,
    /// When this holds, the caller completes the record before it is stored.
    pub deferred: Condition,
}

/// A step of a middleware that validates one field, or a call that asks how such middleware fared.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Validator {
    pub name: Vec<Pattern>,
    /// It starts a chain for the fields that its argument names, in these parts of the request.
    #[serde(default)]
    pub inputs: Vec<InputKind>,
    /// What the field cannot be if no error is reported.
    #[serde(default)]
    pub proves: Kinds,
    /// What it cannot be in any case, since it is replaced.
    #[serde(default)]
    pub clears: Kinds,
    /// It is a whole middleware, which holds these parts of the request to these schemas.
    #[serde(default)]
    pub holds: BTreeMap<InputKind, Selector>,
    /// The HTTP methods whose body it lets through unchecked.
    #[serde(default)]
    pub skips_body_of: Vec<Ustr>,
    /// The library's value that gets those schemas, each as a member such as `query-schema`, for a source to read.
    pub leaves_on: Option<Ustr>,
    /// Calling it runs the chain.
    #[serde(default)]
    pub runs: bool,
    /// It gives the errors, which the code may or may not heed.
    #[serde(default)]
    pub reports: bool,
    /// The outcome of this call that means that there were none.
    pub passed: Option<Outcome>,
    /// The next step is turned round, and so proves nothing.
    #[serde(default)]
    pub negates: bool,
    /// The parts of the request that are parsed anew on each read, so that `clears` does not last.
    #[serde(default)]
    pub unchanged: Vec<InputKind>,
    /// The first row whose conditions hold applies.
    #[serde(default)]
    pub when: Vec<Condition>,
}

#[derive(Debug, Hash, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fills {
    /// The view's attribute that holds the form's class, and the method that may choose another.
    pub form: Ustr,
    pub chosen_by: Ustr,
    /// The library's name for the part of the request that fills it.
    pub from: Ustr,
}

//! The rows that say how data comes to a template or a component.

use serde::Deserialize;
use ustr::Ustr;

use super::names::Pattern;
use super::selector::{Condition, Selector};

/// A call that fills in a page template from the project's files.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Template {
    pub name: Vec<Pattern>,
    pub file: Selector,
    pub context: Vec<Selector>,
    /// `file` and `unescaped` are about the call before this one, as in `get_template(name).render(context)`.
    #[serde(default)]
    pub chained: bool,
    /// The receiver's members that the template sees too.
    #[serde(default)]
    pub locals: Vec<Ustr>,
    /// The names that the framework adds, each with the library's value that it is.
    #[serde(default)]
    pub globals: Vec<(Ustr, Ustr)>,
    /// Nothing is escaped if any of these holds.
    #[serde(default)]
    pub unescaped: Vec<Condition>,
    /// If there are any, only files with these endings are escaped.
    #[serde(default)]
    pub escaped_endings: Vec<String>,
}

/// A call or a decorator that gives templates a filter, a tag or a helper.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Helper {
    pub name: Vec<Pattern>,
    /// Its name, where that is not the function's own.
    pub called: Selector,
    /// The template that is filled in with the function's result.
    pub template: Option<Selector>,
    /// The function's first argument is the template's context if this holds.
    pub takes_context: Option<Condition>,
    /// The function is none of those: what it returns is added to every template's context.
    #[serde(default)]
    pub adds_context: bool,
}

/// A call that sends data to a page, or makes the response that will.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reply {
    pub name: Vec<Pattern>,
    pub body: Selector,
}

/// A call by which a page asks a route for data.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    pub name: Vec<Pattern>,
    /// With none, the members before the call spell a procedure's name.
    pub url: Option<Selector>,
    /// The argument that names the method. The default is the call's own name, if that is a method, or else `GET`.
    pub method: Option<Selector>,
    /// The functions among its options that are given the answer.
    #[serde(default)]
    pub callbacks: Vec<Selector>,
    /// The receiver's members that will hold the answer.
    #[serde(default)]
    pub fills: Vec<Ustr>,
}

/// A call by which a component keeps data or hands it on.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Component {
    pub name: Vec<Pattern>,
    pub does: Keeping,
    #[serde(default)]
    pub when: Vec<Condition>,
    /// The argument that it is about, if that is not the first.
    pub arg: Option<Selector>,
    /// A member's or a type's name, for the operations that say so.
    pub with: Option<Ustr>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Keeping {
    /// Gives a value, and the function that sets it.
    Pair,
    /// Reducer, first value: gives a value, and the function that hands the reducer an action.
    Reduced,
    /// Does what that function does.
    Act,
    /// Gives a box with its `value`, which can be assigned, `set` or provided.
    Cell,
    /// Gives what a box holds, and any other value as it is.
    Unwrap,
    /// Calls a function. With `with`, gives an object that has the result under that name.
    Compute,
    /// Options, properties: gives the instance that has their data and methods.
    Instance,
    /// Component, its name, properties: shows it.
    Show,
    /// Makes a store of options or of a function's result. Calling what it gives, gives the store.
    Store,
    /// Puts an object's entries into the store or the box that it came from, or into the receiver's member `with`.
    Merge,
    /// Gives what the page's own route has answered.
    RouteData,
    /// Calls a function with a value of the type that `with` names.
    Listen,
    /// Name, context, whether escaping is off: fills in another template.
    Include,
    /// Name, result: fills in the template that a tag of this name has.
    Tag,
    /// Gives the instance of the class in the file beside the template.
    Controller,
    /// Object, name: people edit that field.
    Edited,
    /// Calls the function that `with` names, but only where a template is run by itself.
    InPage,
    #[serde(untagged)]
    Shared(Sharing),
}

/// What a call does with the state that many components share.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sharing {
    /// Makes a part of Redux's state, and the actions that change it.
    Slice,
    /// Runs the reducer of such an action.
    Reduce,
    /// Makes Redux's store of a reducer, or of a table of them.
    Reducers,
    /// Gives Redux's state, or what a function makes of it.
    Select,
    /// Runs a selector that the call before has made of other selectors and a function of their results.
    Derive,
    /// Gives an action to every reducer, or runs a thunk.
    Dispatch,
    /// Gives a component what the function of the call before makes of the state.
    Connect,
    /// Makes Vuex's store.
    Modules,
    /// Gives that store.
    Whole,
    /// Gives functions that stand for its members, as `mapState` does.
    Map,
    /// Runs one of its members.
    Run,
    /// Key, value: hands the value to the components inside.
    Provide,
    /// Gives what was provided under a key.
    Inject,
}

/// The component that shows what a route's handler returns.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ShownBy {
    /// The file beside the route's own that exports it, if it is not that file.
    pub file: Option<String>,
    /// The member of the result that holds the data.
    pub from: Option<Ustr>,
    /// The property that gets the data. With none, the data are the properties.
    pub property: Option<Ustr>,
}

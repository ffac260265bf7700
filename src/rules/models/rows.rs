//! The rows that say how data moves through a library. `docs/models.md` is their manual.

use serde::Deserialize;
use ustr::Ustr;

use super::kinds::{Kinds, SinkKind};
use super::names::Pattern;
use super::selector::{Condition, Selector};

/// The names stand for another, usually a made-up type that many libraries share.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alias {
    pub name: Vec<Pattern>,
    pub is: Pattern,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize, Deserialize, schemars::JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum InputKind {
    Query,
    Path,
    Form,
    Json,
    /// A body whose encoding the code does not show.
    Body,
    Header,
    Cookie,
    File,
    Url,
    /// A socket message, a queue payload, or a resolver's or tool's argument.
    Message,
    Argument,
    Stored,
    /// What another window posts to a page.
    WindowMessage,
}

/// A value that the caller chooses. A name that ends in `()` is a call's result.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub name: Vec<Pattern>,
    pub kind: InputKind,
    /// The argument that names the field.
    pub field: Option<Selector>,
    /// It is text all through, never an object.
    #[serde(default)]
    pub text: bool,
    #[serde(default)]
    pub clears: Kinds,
    /// Reading it makes a function an entry point in the browser.
    #[serde(default)]
    pub page: bool,
    /// The argument that holds a schema, which the value has passed.
    pub schema: Option<Selector>,
    /// It is the path that the route matched in full, so the caller chooses nothing of it unless that has a parameter.
    #[serde(default)]
    pub is_route: bool,
    /// The member's own name is the field.
    #[serde(default)]
    pub names_field: bool,
    /// Of the rows of one kind, the first whose conditions hold applies.
    #[serde(default)]
    pub when: Vec<Condition>,
}

/// A way in which the application has set a library up, which other rows ask about.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    /// Importing or naming it turns the switch on. With `when`, only such a call does.
    pub name: Vec<Pattern>,
    pub id: Ustr,
    /// The switch becomes a member of this argument, and does not hold for the whole application.
    pub on: Option<Selector>,
    #[serde(default)]
    pub when: Vec<Condition>,
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sink {
    pub name: Vec<Pattern>,
    pub rule: SinkKind,
    /// For an assignment, `0` is the value. Only the argument's own text counts, unless `deep`.
    pub arg: Selector,
    /// What the argument is, such as "SQL text".
    pub note: String,
    #[serde(default)]
    pub when: Vec<Condition>,
    #[serde(default)]
    pub unless: Vec<Condition>,
    /// The name is assigned to, or is a JSX attribute, and is not called.
    #[serde(default)]
    pub assigned: bool,
    /// What the argument's fields and elements hold counts too.
    #[serde(default)]
    pub deep: bool,
    /// Harmless often enough that it never earns high confidence alone.
    #[serde(default)]
    pub doubtful: bool,
    /// The argument is a program and its arguments, run with no shell; this selects any further arguments.
    pub argv: Option<Selector>,
    /// The argument is a response's body, which is harmless unless it is served as markup.
    #[serde(default)]
    pub response: bool,
    /// That response is plain text until the code names another type.
    #[serde(default)]
    pub plain: bool,
    /// The value is escaped there, or nearly always harmless, so only an input that is traced to it counts.
    #[serde(default)]
    pub escaped: bool,
    /// The sink puts tags around the value, as one that renders Markdown does.
    #[serde(default)]
    pub adds_tags: bool,
    /// Where in a page it goes, if that is no text.
    pub place: Option<PagePlace>,
    /// It acts on all that is under the path, so that `..` alone does harm.
    #[serde(default)]
    pub recursive: bool,
    /// It refuses a path that still holds `..`, so only one that was resolved before can climb.
    #[serde(default)]
    pub refuses_dots: bool,
    /// Of a filter's fields, only those that hold a credential count.
    #[serde(default)]
    pub secrets_only: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PagePlace {
    /// An address, of which only the start can do harm.
    Link,
    Script,
    /// A selector, which is read as HTML only if it starts with a tag.
    Selector,
}

/// What a call's result is made of. With `clears` it is a sanitiser; with `from = []` the result is clean.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flow {
    pub name: Vec<Pattern>,
    /// The receiver and every argument, when left out.
    pub from: Option<Vec<Selector>>,
    #[serde(default)]
    pub clears: Kinds,
    /// Makes these less likely without ruling them out.
    #[serde(default)]
    pub doubts: Kinds,
    /// Undoes an earlier escape, as a decoder does.
    #[serde(default)]
    pub restores: Kinds,
    #[serde(default)]
    pub gives: Gives,
    /// What it makes of a constant text.
    pub folds: Option<Folding>,
    #[serde(default)]
    pub when: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gives {
    /// The whole input as text, so that a test of the result is a test of the input.
    #[default]
    Text,
    /// A piece of it.
    Part,
    /// A list of pieces of it.
    Parts,
    /// Some of its letters or elements, in a row.
    Slice,
    /// Text with no slash in it, which may still be `..`.
    Name,
    /// Objects parsed from it, whose fields are the caller's choice.
    Parsed,
    /// A path with its `..` resolved.
    Normalised,
    /// HTML that has it between tags.
    Markup,
    /// A parsed URL.
    Url,
    /// The input itself.
    Same,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Folding {
    Lower,
    Upper,
    Trim,
}

/// What a call proves about an argument.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    pub name: Vec<Pattern>,
    pub arg: Selector,
    /// Empty for a test that proves nothing, such as whether a file exists.
    pub proves: Kinds,
    /// Makes these less likely without ruling them out.
    #[serde(default)]
    pub doubts: Kinds,
    #[serde(default)]
    pub on: Outcome,
    /// It is a project's own row with no `on`, so the code is left to show how it answers.
    #[serde(default)]
    pub infers: bool,
    /// It proves nothing of a path whose `..` were not resolved first.
    #[serde(default)]
    pub needs_normalised: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    #[default]
    True,
    False,
    /// It throws otherwise.
    Return,
}

/// A type, schema, form field or validating decorator, and what a value that passed it cannot be.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Type {
    pub name: Vec<Pattern>,
    #[serde(default)]
    pub clears: Kinds,
    /// Makes these less likely without ruling them out.
    #[serde(default)]
    pub doubts: Kinds,
    /// The argument that holds a schema for each field, or for each element.
    pub of: Option<Selector>,
    /// The argument that holds a regular expression.
    pub pattern: Option<Selector>,
    /// As a decorator, it holds the function's arguments to their type hints.
    #[serde(default)]
    pub enforces_hints: bool,
    /// An instance that is given no input fills itself from this part of the request.
    pub reads: Option<InputKind>,
    /// It lets undeclared keys through, whatever the steps before it said.
    #[serde(default)]
    pub opens: bool,
    /// The argument that holds further schemas, any one of which may be the one that a value passed.
    pub or: Option<Selector>,
    #[serde(default)]
    pub when: Vec<Condition>,
}

/// The safe way to do something, whose loss from a file is a flaw while the file still does it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Safeguard {
    /// A name or a quoted text that the base has and the tip lacks. An imported name starts with its module.
    pub gone: String,
    /// The tip still has one of these.
    pub left: Vec<String>,
    pub rule: SinkKind,
    /// What the file still does, such as "parses XML".
    pub note: String,
}

/// Two ways to use a value. A change that moves a value from the first to the second makes a flaw.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Swap {
    /// Calls, members that are assigned, and entries of objects, by the names that one file's imports give them.
    pub safe: Vec<Pattern>,
    pub r#unsafe: Vec<Pattern>,
    /// The call is unsafe only with this keyword set to true.
    pub option: Option<Ustr>,
    pub rule: SinkKind,
    /// What now happens to the value, such as "run by a shell".
    pub note: String,
}

impl Swap {
    pub fn names(patterns: &[Pattern], dotted: &str) -> bool {
        patterns.iter().flat_map(|pattern| &pattern.0).any(|steps| match &steps[..] {
            [any, member] if *any == "?" => dotted.rsplit_once('.').is_some_and(|(_, last)| *member == last),
            steps => steps.iter().map(Ustr::as_str).eq(dotted.split('.')),
        })
    }
}

/// A call that puts a value where another call finds it, in this request or in a later one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Store {
    pub name: Vec<Pattern>,
    /// What sort of place it is, such as `file`. A read finds only the writes of its own kind.
    pub kind: Ustr,
    /// The argument that tells one such place from another.
    pub key: Option<Selector>,
    /// The argument that it writes.
    pub writes: Option<Selector>,
    /// Its result holds what was written. A result that is a handle also stands for the key.
    #[serde(default)]
    pub reads: bool,
    #[serde(default)]
    pub unless: Vec<Condition>,
    /// What the value that is read cannot do, and what it seldom can.
    #[serde(default)]
    pub clears: Kinds,
    #[serde(default)]
    pub doubts: Kinds,
}

/// A call whose meaning the interpreter knows itself.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Builtin {
    pub name: Vec<Pattern>,
    pub does: Operation,
    /// The operation's operands, in the order that [`Operation`] gives.
    #[serde(default)]
    pub args: Vec<Selector>,
    /// A constant operand, such as a status.
    pub with: Option<Ustr>,
    /// A function that set-up code gives to it goes on running beside the requests.
    #[serde(default)]
    pub background: bool,
    #[serde(default)]
    pub when: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Operation {
    /// Container, key, default, the section of the container that holds the key, and a function that converts the value.
    Get,
    /// Container, key, value, section.
    Put,
    /// List, position, values. `with` is the position where the call gives none.
    Insert,
    /// List, position: takes that element out. `with` is as for `insert`.
    Take,
    /// List, value: takes out the first element that equals it.
    Remove,
    /// A library's container, and an object whose fields it takes over.
    Fill,
    /// List, values to add: its elements change places.
    Shuffle,
    /// Container.
    Length,
    /// Container.
    IsEmpty,
    /// Container, values.
    Append,
    /// Container, containers.
    Extend,
    /// Containers, copied into a new one. With none, `with` makes it a list. `with = "shuffled"` changes the order.
    Copy,
    /// Container.
    Keys,
    /// Container.
    Values,
    /// Container.
    Items,
    /// Container: pairs of a number and an element.
    Enumerate,
    /// Container: one element.
    Element,
    /// Container, function, and a function that is given an error and the results.
    Map,
    /// Container, and a function that is given each key and then its element.
    Visit,
    /// Container, function: the elements that pass.
    Filter,
    /// Container, function: one element that passes.
    Find,
    /// Container, function: whether one passes.
    Any,
    /// Container, function: whether all pass.
    All,
    /// Promise, function.
    Then,
    /// Promise, function.
    Catch,
    /// A function that is given `resolve`.
    Promise,
    /// Function, receiver, leading arguments.
    Bind,
    /// Function, receiver, arguments.
    Call,
    /// Function, receiver, a list of arguments, keyword arguments.
    Apply,
    /// Function, leading arguments. Keyword arguments are kept.
    Partial,
    /// Function, leading arguments: calls it with the call's own keyword arguments.
    Run,
    /// Object: calls its method that `with` names.
    Start,
    /// Emitter, event, listener. As a decorator, the listener is the decorated function.
    Listen,
    /// Emitter, event, arguments. Keyword arguments are kept.
    Emit,
    /// The error that is being made, if it is an instance of the project's own class, and its message.
    Error,
    /// File, data: runs the file as a worker. `with` names the member that holds the data there.
    Worker,
    /// Worker, message: gives it to the worker's listeners. `with` names the member that they listen on.
    Post,
    /// It is no call, but a name for the text `with`, where an object has it as a key.
    Key,
    /// The calling module's variables.
    Globals,
    /// Module name, and the package that a relative name starts at.
    Import,
    /// Folder, pattern: the modules that a computed import may then name. `with = "**/"` enters inner folders.
    ListFolder,
    /// Folder, pattern: an object of those modules.
    ImportFolder,
    /// Container, key, and a default that is stored if the key is missing.
    GetOrPut,
    /// A function that fills each missing key of a new dictionary.
    Table,
    /// Class: the classes that extend it.
    Subclasses,
    /// Class or function, arguments: calls it. Calling the result gives that result again.
    Supply,
    /// Template, values.
    Format,
    /// Template, values. `with` lists the letters of the `%` placeholders that quote their value.
    FormatSql,
    /// Separator, container.
    Join,
    /// Texts.
    Concat,
    /// Parts of a path.
    JoinPath,
    /// Base URL, reference.
    JoinUrl,
    /// Text, pattern, replacement. `with = "all"` or `"regex"` says how a text pattern is read.
    Replace,
    /// Source, flags.
    Pattern,
    /// Pattern, text. `with = "start"` or `"whole"` anchors it.
    Matches,
    /// Text, prefix.
    StartsWith,
    /// Texts: how they all start, so that comparing it is a test of a prefix. `with = "folders"` cuts only between folders.
    CommonStart,
    /// Text, suffix.
    EndsWith,
    /// Container, item.
    Contains,
    /// Container, item: its position, or -1.
    IndexOf,
    /// Two values.
    Equals,
    /// Value, type.
    IsInstance,
    /// A generic type such as `Optional[T]`, which stands for its arguments. It is indexed, not called.
    Generic,
    /// Schema, value. It throws on a bad value, unless `with` says how it answers: in a member `"success"` or
    /// `"error"`, by being `"true"`, or not at all, since it only makes a converted `"copy"`.
    Validate,
    /// The status of the response.
    Status,
    /// Media type, header name.
    ContentType,
    /// Status. The call never returns.
    Throw,
    /// Error. Hands the request to the next handler.
    Next,
}

//! The rows that say who the caller is, what guards a route, and how stored objects are reached.

use serde::{Deserialize, Serialize};
use ustr::Ustr;

use super::names::Pattern;
use super::rows::Outcome;
use super::selector::{Condition, Selector};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GuardKind {
    Authentication,
    Object,
    Role,
}

/// A value that says who the caller is, and that the caller cannot choose.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Identity {
    pub name: Vec<Pattern>,
    /// It is a session, which later requests trust.
    #[serde(default)]
    pub session: bool,
}

/// A decorator, middleware, base class or call that refuses some callers.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Guard {
    pub name: Vec<Pattern>,
    /// Left out, the row is an opt-out that makes a route public.
    pub kind: Option<GuardKind>,
    /// The argument that names the role.
    pub role: Option<Selector>,
    /// It guards when it is called, and not only as a decorator or middleware.
    #[serde(default)]
    pub call: bool,
    /// The answer of a call by which it lets the caller through.
    pub on: Option<Outcome>,
    /// It is a project's own row that says neither, so the code is left to show how it answers.
    #[serde(default)]
    pub infers: bool,
    /// Some requests go round it.
    #[serde(default)]
    pub partial: bool,
    /// It lets `GET`, `HEAD` and `OPTIONS` through.
    #[serde(default)]
    pub spares_reads: bool,
    /// The role that it asks for, where no argument names one.
    pub asks: Option<Ustr>,
    #[serde(default)]
    pub when: Vec<Condition>,
    #[serde(default)]
    pub unless: Vec<Condition>,
}

impl Guard {
    pub fn is_taught(&self) -> bool {
        self.infers || self.on.is_some()
    }
}

/// A base class or a call that defines a stored resource.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Resource {
    pub name: Vec<Pattern>,
    /// The argument that names it. A class has its own name.
    pub called: Option<Selector>,
    /// The argument that holds its fields.
    pub fields: Option<Selector>,
    /// The fields that the base class gives it.
    #[serde(default)]
    pub has: Vec<Ustr>,
    /// Its rows are the application's users.
    #[serde(default)]
    pub account: bool,
    /// The model's method that is given its fields.
    pub filled_by: Option<Ustr>,
    /// The model's method that declares a foreign key to the model that it is given.
    pub linked_by: Option<Ustr>,
    /// The model's methods that declare a foreign key from the model that they are given.
    #[serde(default)]
    pub parent_by: Vec<Ustr>,
}

/// A call that reads or changes a resource. On the result of another, it refines that one.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Access {
    pub name: Vec<Pattern>,
    #[serde(default)]
    pub does: Effect,
    /// The argument that is the model or table. By default it is what the call chain starts from.
    pub resource: Option<Selector>,
    /// The arguments that choose the rows.
    #[serde(default)]
    pub filter: Vec<Selector>,
    /// The argument that names the column which the others of `filter` are compared with.
    pub column: Option<Selector>,
    #[serde(default)]
    pub step: Step,
    #[serde(default)]
    pub table: Table,
    /// The arguments that are stored.
    #[serde(default)]
    pub data: Vec<Selector>,
    /// The argument is SQL text, which names the table and the effect.
    pub sql: Option<Selector>,
    /// It throws when nothing matches.
    #[serde(default)]
    pub throws: bool,
    /// The library type of its result.
    pub returns: Option<Ustr>,
    #[serde(default)]
    pub when: Vec<Condition>,
}

/// What a call does for a query.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Step {
    #[default]
    Query,
    /// It builds a condition from `filter`, for another call to use.
    Condition,
    /// It stores what was assigned to the rows that were loaded.
    Commit,
}

/// How a call that is known only by its name shows its resource.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Table {
    #[default]
    Any,
    /// The row applies only if `resource` is a model that the project declares, or a record.
    Declared,
    /// The member before the call names it, as in `client.note.findMany`.
    Member,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    #[default]
    Read,
    Create,
    Update,
    Delete,
}

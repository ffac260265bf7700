//! The lists of `queries/effects.toml`, which says what each is for.

use std::sync::LazyLock;

use serde::Deserialize;

use super::vocabulary::List;
use crate::syntax::ir::Name;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lists {
    pub deleting: List,
    pub changing: List,
    pub reading: List,
    pub shared_with_sql: List,
    pub unsafe_methods: List,
    pub body_options: List,
    pub request_options: List,
    pub body_by_position: List,
    pub growing: List,
    pub committing: List,
    pub writing_answer: List,
    pub signing_out: List,
    pub submission_tests: List,
    pub sql_deleting: List,
    pub sql_writing: List,
    pub sql_changing_verbs: List,
    pub sql_harmless_verbs: List,
    pub harmless: Vec<Name>,
    pub in_memory: Vec<Name>,
    pub answering: Vec<Name>,
    pub pure: Vec<Name>,
    pub services: rustc_hash::FxHashMap<Name, Name>,
}

pub static LISTS: LazyLock<Lists> =
    LazyLock::new(|| toml::from_str(include_str!("../../../queries/effects.toml")).expect("valid lists"));

pub fn only_computes(library: Name) -> bool {
    LISTS.pure.contains(&library)
}

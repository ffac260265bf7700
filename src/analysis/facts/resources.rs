//! What the project's schemas say of each stored resource.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::analysis::output::Place;
use crate::analysis::words::{self, WORDS};

#[derive(Default, Serialize, Deserialize)]
pub struct Resources {
    fields: BTreeMap<String, Vec<Field>>,
    /// The other names of resources, such as their tables'.
    aliases: BTreeMap<String, String>,
    /// The resources whose rows a library's base class makes the users.
    accounts: BTreeSet<String>,
    /// What the fields of each resource point at. It is worked out when an audit first asks.
    #[serde(skip)]
    targets: OnceLock<BTreeMap<String, BTreeSet<String>>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    /// The resource that it is declared to point at, as the code names it.
    pub target: Option<String>,
    /// It points at any number of rows.
    pub is_many: bool,
    pub place: Place,
}

impl Field {
    pub fn plain(name: &str, place: Place) -> Self {
        Self { name: name.to_owned(), target: None, is_many: false, place }
    }
}

/// One spelling for `Note`, `notes`, `NoteModel` and `noteRepository`.
pub fn normal_name(name: &str) -> String {
    thread_local!(static KNOWN: Spellings = Spellings::default());
    KNOWN.with(|known| remembered(known, name, without_endings))
}

type Spellings = RefCell<FxHashMap<String, String>>;

/// The audits ask about the same few names for every route.
fn remembered(known: &Spellings, name: &str, spell: fn(&str) -> String) -> String {
    let found = known.borrow().get(name).cloned();
    found.unwrap_or_else(|| known.borrow_mut().entry(name.to_owned()).or_insert_with(|| spell(name)).clone())
}

fn without_endings(name: &str) -> String {
    let mut words = words::words(name);
    while words.len() > 1 && words.last().is_some_and(|last| WORDS.resource_suffix.has(last)) {
        words.pop();
    }
    let name = words.concat();
    name.strip_suffix("ies").map(|stem| format!("{stem}y")).unwrap_or_else(|| name.trim_end_matches('s').to_owned())
}

/// One spelling for `project`, `project_id`, `projectId` and `project__id__in`.
pub fn bare_name(column: &str) -> String {
    thread_local!(static KNOWN: Spellings = Spellings::default());
    KNOWN.with(|known| remembered(known, column, without_key_words))
}

fn without_key_words(column: &str) -> String {
    let words = words::words(column).into_iter().filter(|word| !words::names_key(word) && word != "in");
    normal_name(&words.collect::<Vec<_>>().join("_"))
}

/// Unlike a key, the schema must tell `UserCollection` from `User`.
fn declared_name(name: &str) -> String {
    let is_noun = |last: &str| WORDS.noun_suffix.iter().any(|suffix| last.eq_ignore_ascii_case(&suffix));
    if words::split(name).last().is_some_and(is_noun) { words::words(name).concat() } else { normal_name(name) }
}

impl Resources {
    pub fn add(&mut self, resource: &str, field: Field) {
        self.fields.entry(declared_name(resource)).or_default().push(field);
    }

    /// Adds another subproject's, which may have read the same schemas.
    pub fn absorb(&mut self, other: Self) {
        for (resource, mut fields) in other.fields {
            let known = self.fields.entry(resource).or_default();
            fields.retain(|field| known.iter().all(|it| (&it.name, &it.place) != (&field.name, &field.place)));
            known.append(&mut fields);
        }
        self.aliases.extend(other.aliases);
        self.accounts.extend(other.accounts);
    }

    pub fn add_alias(&mut self, alias: &str, resource: &str) {
        self.aliases.insert(normal_name(alias), declared_name(resource));
    }

    pub fn add_account(&mut self, resource: &str) {
        self.accounts.insert(normal_name(resource));
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.fields.keys().map(String::as_str)
    }

    /// The name by which the schema knows a model or a table.
    pub fn known_as(&self, resource: &str) -> String {
        let name = Some(declared_name(resource)).filter(|name| self.fields.contains_key(name));
        let name = name.unwrap_or_else(|| normal_name(resource));
        self.aliases.get(&name).filter(|_| !self.fields.contains_key(&name)).cloned().unwrap_or(name)
    }

    pub fn fields_of(&self, resource: &str) -> &[Field] {
        self.fields.get(&self.known_as(resource)).map_or(&[], Vec::as_slice)
    }

    /// Whether its rows are the application's users.
    pub fn is_account(&self, resource: &str) -> bool {
        let name = self.known_as(resource);
        let has_users =
            || !self.accounts.is_empty() || WORDS.user_table.iter().any(|it| self.fields.contains_key(&*it));
        let has_password = || self.fields_of(&name).iter().any(|field| WORDS.password.matches(&field.name));
        self.accounts.contains(&name)
            || WORDS.user_table.has(&name)
            || (!has_users() && WORDS.principal.matches(resource) && has_password())
    }

    /// The resource that a field points at: the one that it declares, or else the one that a name such as `project_id` spells.
    pub fn target_of(&self, field: &Field) -> Option<String> {
        let spelled = || {
            let name = self.known_as(&bare_name(&field.name));
            (words::names_key(&field.name) && self.fields.contains_key(&name)).then_some(name)
        };
        field.target.as_ref().map(|target| self.known_as(target)).or_else(spelled)
    }

    pub fn points_at(&self, resource: &str, target: &str) -> bool {
        let targets_of = |fields: &[Field]| fields.iter().filter_map(|field| self.target_of(field)).collect();
        let targets =
            self.targets.get_or_init(|| self.fields.iter().map(|(name, it)| (name.clone(), targets_of(it))).collect());
        targets.get(&self.known_as(resource)).is_some_and(|targets| targets.contains(target))
    }

    /// The resource that a query's column points at.
    pub fn target_of_column(&self, resource: &str, column: &str) -> Option<String> {
        let column = bare_name(column);
        let mut fields = self.fields_of(resource).iter().filter(|field| bare_name(&field.name) == column);
        fields.find_map(|field| self.target_of(field))
    }

    /// The fields that a caller must not set.
    pub fn privileged_fields(&self, resource: &str) -> Vec<&str> {
        let is_owner = |field: &Field| {
            let is_user = !field.is_many && self.target_of(field).is_some_and(|target| self.is_account(&target));
            WORDS.personal_owner.is_meant_by(&field.name) || (is_user && !WORDS.bystander.matches(&field.name))
        };
        let is_privileged = |field: &&Field| WORDS.privileged_field.matches(&field.name) || is_owner(field);
        self.fields_of(resource).iter().filter(is_privileged).map(|field| field.name.as_str()).collect()
    }
}

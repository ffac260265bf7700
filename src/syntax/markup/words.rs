//! The word lists of `queries/markup.toml`, which says what each is for.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;

pub static WORDS: LazyLock<Words> =
    LazyLock::new(|| toml::from_str(include_str!("../../../queries/markup.toml")).expect("valid lists"));

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    links: BTreeMap<String, List>,
    pub raw_bindings: List,
    pub idle_bindings: List,
    pub void_tags: List,
    pub script_types: List,
    pub printing_tags: List,
    pub silent_tags: List,
    pub trusting_filters: List,
    pub escaping_filters: List,
    pub cleaning_words: List,
    pub globals: List,
    pub reserved: List,
    pub writing_names: List,
    pub writing_calls: List,
    pub mail_steps: List,
    pub formatting_calls: List,
    pub elements: List,
    pub rendering_options: List,
    pub handler_words: List,
    pub angular_signs: List,
    pub trusting_words: List,
    pub address_fields: List,
    pub leaving_calls: List,
    pub leaving_holders: List,
    pub banner_terms: List,
    pub requesting_names: List,
}

#[derive(Deserialize)]
#[serde(from = "String")]
pub struct List(Vec<String>);

impl From<String> for List {
    fn from(text: String) -> Self {
        Self(text.split(' ').map(str::to_owned).collect())
    }
}

impl List {
    pub fn iter(&self) -> impl Iterator<Item = &String> {
        self.0.iter()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|entry| entry == name)
    }

    pub fn has_in_any_case(&self, name: &str) -> bool {
        self.0.iter().any(|entry| entry.eq_ignore_ascii_case(name))
    }

    pub fn has_part_of(&self, name: &str) -> bool {
        self.0.iter().any(|entry| name.contains(entry))
    }
}

impl Words {
    pub fn is_link(&self, tag: &str, attribute: &str) -> bool {
        self.links.iter().any(|(name, tags)| name.eq_ignore_ascii_case(attribute) && tags.has_in_any_case(tag))
    }
}

//! The lists of `queries/draft.toml`, and how a name in the code becomes one in GuardLink's language.

use std::sync::LazyLock;

use serde::Deserialize;

use crate::analysis::{WordList, words_of};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Words {
    pub plumbing: WordList,
    pub permission: WordList,
    pub person: WordList,
    pub guarding: WordList,
    pub no_guard: WordList,
    pub route_prefix: WordList,
    pub question: WordList,
    pub table_suffix: WordList,
    pub sign_in_table: WordList,
    pub no_table: WordList,
    pub registry: WordList,
}

pub static WORDS: LazyLock<Words> =
    LazyLock::new(|| toml::from_str(include_str!("../../../../queries/draft.toml")).expect("valid lists"));

/// `ApiTokens` for `api-tokens`. `None` if the language has no such name: one starts with a letter, and is ASCII.
pub fn capitalised(name: &str) -> Option<String> {
    let capital = |part: &str| part.chars().take(1).flat_map(char::to_uppercase).chain(part.chars().skip(1)).collect();
    let name = name.split(|c: char| !c.is_alphanumeric()).map(capital).collect::<Vec<String>>().concat();
    (name.is_ascii() && name.starts_with(|c: char| c.is_ascii_alphabetic())).then_some(name)
}

/// `api-tokens` for `ApiTokens`. A name such as `OAuth` or `IPv6` is one word.
pub fn hyphenated(name: &str) -> String {
    let mut words: Vec<String> = Vec::new();
    for word in words_of(name) {
        let is_joined = |last: &&mut String| {
            let written = last.to_uppercase() + &capitalised(&word).unwrap_or_else(|| word.clone());
            (last.len() == 1 || word.len() <= 2) && name.contains(&written)
        };
        match words.last_mut().filter(is_joined) {
            Some(last) => *last += &word,
            None => words.push(word),
        }
    }
    words.join("-")
}

/// The name that spells a folder, or a file without its extension.
pub fn spelling_path(path: &str) -> Option<String> {
    Some(path.split('/').map(capitalised).collect::<Option<Vec<_>>>()?.join("."))
}

pub fn without_extension(path: &str) -> &str {
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

/// A parameter or a group, as file-based routers spell them.
pub fn is_placeholder(part: &str) -> bool {
    part.starts_with(['[', '$', '(', '+'])
}

/// The parts of a path that tell what its code is about: `Api` and `Items` for `backend/app/api/routes/items`.
///
/// With `keeps_last`, the last part stays whatever it is, to tell it from others in its folder.
pub fn telling_parts(path: &str, keeps_last: bool) -> Vec<String> {
    let parts: Vec<String> =
        path.split(['/', '.']).filter(|part| !is_placeholder(part)).filter_map(capitalised).collect();
    let is_telling = |part: &&String| !WORDS.plumbing.has(&part.to_lowercase());
    let mut telling: Vec<String> = parts.iter().filter(is_telling).cloned().collect();
    if keeps_last || telling.is_empty() {
        let is_a_name = |part: &&String| !["Index", "Init"].contains(&part.as_str());
        telling.push(parts.iter().rfind(is_a_name).cloned().unwrap_or_else(|| "App".to_owned()));
    }
    telling.dedup();
    telling
}

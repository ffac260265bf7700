//! Reads the parameters of a route in any framework's spelling: `<int:id>`, `{id}`, `:id`, `[id]`, `(?P<id>\d+)`.

use std::ops::Range;

use super::words::WORDS;

#[derive(Debug, PartialEq)]
pub struct Parameter<'a> {
    /// Empty for a regular expression's group that has no name.
    pub name: &'a str,
    pub accepts: Accepts<'a>,
    /// Where the route spells it.
    pub place: Range<usize>,
}

/// What a route says of a parameter's values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Accepts<'a> {
    /// Its spelling has no room to say: `:id`, `*rest`, `$id`, `[id]`.
    Unstated,
    /// As written, such as `int` or `string(length=2)`. It is empty in `<id>` and `{id}`.
    Converter(&'a str),
    Pattern(&'a str),
}

/// The names of those that have one.
pub fn parameters(route: &str) -> impl Iterator<Item = &str> {
    declared(route).map(|parameter| parameter.name).filter(|name| !name.is_empty())
}

pub fn declared(route: &str) -> impl Iterator<Item = Parameter<'_>> {
    let mut letters = route.char_indices();
    let mut read_to = 0;
    std::iter::from_fn(move || {
        loop {
            let (at, letter) = letters.find(|(at, _)| *at >= read_to)?;
            let (rest, starts_segment) = (&route[at..], at == 0 || route[..at].ends_with(['/', '{']));
            let found = match letter {
                '\\' => letters.next().and(None),
                '<' => bracketed(rest, '>').and_then(|(inner, length)| Some((angled(inner)?, length))),
                '{' => bracketed(rest, '}').and_then(|(inner, length)| Some((braced(inner)?, length))),
                '(' => bracketed(rest, ')').and_then(|(inner, length)| Some((group(inner)?, length))),
                '[' => bracketed(rest, ']').and_then(|(inner, length)| Some((file_name(inner)?, length))),
                ':' if !route[..at].ends_with("(?") => marked(rest),
                '*' | '$' if starts_segment => marked(rest),
                _ => None,
            };
            // Brackets that are no parameter, such as those of an optional part, may still hold one.
            if let Some(((name, accepts), length)) = found {
                read_to = at + length;
                return Some(Parameter { name, accepts, place: at..read_to });
            }
        }
    })
}

type Named<'a> = (&'a str, Accepts<'a>);

/// What is inside the bracket that the text starts with, and the length of both.
fn bracketed(text: &str, close: char) -> Option<(&str, usize)> {
    let (open, mut depth, mut is_escaped) = (text.chars().next()?, 0, false);
    let (end, _) = text.char_indices().find(|&(_, letter)| {
        depth += if is_escaped { 0 } else { i32::from(letter == open) - i32::from(letter == close) };
        is_escaped = !is_escaped && letter == '\\';
        depth == 0
    })?;
    Some((&text[1..end], end + 1))
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && text.chars().all(|letter| is_in_name(letter) || letter == '-')
}

/// Flask and Django put the converter first. Bottle and Sanic put it last.
fn angled(inner: &str) -> Option<Named<'_>> {
    let is_known = |converter: &str| WORDS.converter.has(converter.split('(').next().unwrap_or_default());
    match inner.rsplit_once(':') {
        Some((first, last)) if is_name(last) && !first.ends_with(":re") && (is_known(first) || !is_known(last)) => {
            Some((last, Accepts::Converter(first)))
        }
        _ => name_first(inner),
    }
}

/// hapi ends an optional name with `?`, and one of several segments with `*`.
fn braced(inner: &str) -> Option<Named<'_>> {
    match inner.split_once(['?', '*']).filter(|(name, _)| is_name(name)) {
        Some((name, _)) => Some((name, Accepts::Converter(if inner.contains('*') { "path" } else { "" }))),
        None => name_first(inner),
    }
}

fn name_first(inner: &str) -> Option<Named<'_>> {
    let (name, rest) = inner.split_once(':').unwrap_or((inner, ""));
    let accepts = match rest.strip_prefix("re:") {
        Some(pattern) => Accepts::Pattern(pattern),
        None if rest.contains(['[', '\\', '.']) => Accepts::Pattern(rest),
        None => Accepts::Converter(rest),
    };
    is_name(name.trim()).then_some((name.trim(), accepts))
}

fn group(inner: &str) -> Option<Named<'_>> {
    let named = inner.strip_prefix("?P<").or(inner.strip_prefix("?<")).and_then(|named| named.split_once('>'));
    match named.filter(|(name, _)| is_name(name)) {
        Some((name, pattern)) => Some((name, Accepts::Pattern(pattern))),
        None => (!inner.starts_with('?') && !inner.contains("(?P<")).then_some(("", Accepts::Pattern(inner))),
    }
}

/// `[id]`, `[...rest]` and `[[...rest]]`, but not the class `[a-z]`.
fn file_name(inner: &str) -> Option<Named<'_>> {
    let name = inner.trim_matches(['[', ']']).trim_start_matches("...").split('=').next()?;
    let is_range = name.split('-').skip(1).any(|end| end.len() < 2);
    (is_name(name) && !is_range).then_some((name, Accepts::Unstated))
}

/// A name after a mark. It may have a pattern, and then a sign for how often it stands.
fn marked(text: &str) -> Option<(Named<'_>, usize)> {
    let name = text[1..].split(|letter| !is_in_name(letter)).next().filter(|name| is_name(name))?;
    let rest = &text[1 + name.len()..];
    let pattern = rest.starts_with('(').then(|| bracketed(rest, ')')).flatten();
    let (accepts, length) = pattern.map_or((Accepts::Unstated, 0), |(inner, length)| (Accepts::Pattern(inner), length));
    let sign = usize::from(rest[length..].starts_with(['?', '*', '+']));
    Some(((name, accepts), 1 + name.len() + length + sign))
}

#[cfg(test)]
mod tests {
    use Accepts::{Converter, Pattern, Unstated};
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_each_spelling() {
        let expected: [(&str, &[Named]); 16] = [
            ("/<int:id>/<name>", &[("id", Converter("int")), ("name", Converter(""))]),
            ("/<string:slug>/<path:path>", &[("slug", Converter("string")), ("path", Converter("path"))]),
            ("/<own:id>/<day:int>", &[("id", Converter("own")), ("day", Converter("int"))]),
            ("/<id:re:[a-z]+>/<key:[0-9]+>", &[("id", Pattern("[a-z]+")), ("key", Pattern("[0-9]+"))]),
            (r"/{file:path}/{id:\d{2}}", &[("file", Converter("path")), ("id", Pattern(r"\d{2}"))]),
            ("/{id?}/{rest*}", &[("id", Converter("")), ("rest", Converter("path"))]),
            (r"/:from-:to/:id(\d+)?", &[("from", Unstated), ("to", Unstated), ("id", Pattern(r"\d+"))]),
            ("/notes{/:id}/{*rest}", &[("id", Unstated), ("rest", Unstated)]),
            ("/$team/[note-id]/[[...rest]]", &[("team", Unstated), ("note-id", Unstated), ("rest", Unstated)]),
            (r"^a/(?P<year>\d{4})/(.*)$", &[("year", Pattern(r"\d{4}")), ("", Pattern(".*"))]),
            (r"^a/(?<year>\d+)", &[("year", Pattern(r"\d+"))]),
            (r"^a/(?:page-(?P<n>\d+)/)?$", &[("n", Pattern(r"\d+"))]),
            (r"^a/(page-(?P<n>\d+)/)?$", &[("n", Pattern(r"\d+"))]),
            (r"^a/\d{4}/[a-z]+/[a-zA-Z]/.*json$", &[]),
            (r"/a\(b\)", &[]),
            ("http://host:8080/<", &[]),
        ];
        for (route, parameters) in expected {
            assert_eq!(declared(route).map(|it| (it.name, it.accepts)).collect::<Vec<_>>(), parameters, "{route}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn parameters_hold_their_names_and_do_not_overlap(route in r"[a/<>{}()\[\]:?*$Pé\\]{0,14}") {
            let mut end = 0;
            for Parameter { name, place, .. } in declared(&route) {
                prop_assert!(end <= place.start && route[place.clone()].contains(name));
                end = place.end;
            }
        }
    }
}

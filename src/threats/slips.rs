//! Names the cause when a line was meant as an annotation and is none.

use super::{VERBS, Verb};

/// The mark of a route that is open on purpose. The analysis reads it, and it is no verb of the model's.
pub const PUBLIC_ROUTE: &str = "public-route";
const CURLY_QUOTES: [char; 7] = ['\u{201c}', '\u{201d}', '\u{201e}', '\u{2018}', '\u{2019}', '\u{ab}', '\u{bb}'];

/// A word after an `@` that is nearly a verb.
pub struct NearVerb {
    pub meant: &'static str,
    pub cause: &'static str,
    /// The words which show that its line was meant as that annotation. `None` if the word alone shows it.
    pub keywords: Option<&'static [&'static str]>,
}

pub fn near_verb(word: &str) -> Option<NearVerb> {
    let lower = word.to_lowercase();
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    // JSDoc and decorators have `@public` and `@PublicRoute()`.
    if lower.len() <= 16 && strsim::osa_distance(&letters(&lower), &letters(PUBLIC_ROUTE)) <= 1 && !word.contains('(') {
        let near = NearVerb { meant: PUBLIC_ROUTE, cause: "it is spelt in lower case, with a hyphen", keywords: None };
        return (!word.starts_with(PUBLIC_ROUTE)).then_some(near);
    }
    let named = |name: &str| VERBS.iter().find(|verb| verb.name == name);
    let known = |verb: &Verb, cause| NearVerb { meant: verb.name, cause, keywords: Some(verb.keywords) };
    if let Some(verb) = named(&lower) {
        return Some(known(verb, "a verb is written in lower case"));
    }
    if let Some(verb) = lower.split_once([':', ',', ';', '=']).and_then(|(head, _)| named(head)) {
        return Some(known(verb, "only a space may follow a verb, and no colon or other mark"));
    }
    let is_near = |verb: &&Verb| {
        lower.len() <= 16 && strsim::osa_distance(&lower, verb.name) <= if verb.name.len() < 8 { 1 } else { 2 }
    };
    let verb = VERBS.iter().find(is_near)?;
    Some(NearVerb { meant: verb.name, cause: "no verb is spelt so", keywords: Some(&[]) })
}

/// What is wrong with the dashes or the quotes in an annotation that did not parse. `rest` follows its verb.
pub fn punctuation(rest: &str) -> Option<&'static str> {
    let words: Vec<&str> = rest.split_whitespace().collect();
    let is_dash = |c: char| matches!(c, '-' | '\u{2013}' | '\u{2014}' | '\u{2212}');
    let opens_text = |word: &&str| word.starts_with(is_dash);
    let at = words.iter().position(|word| opens_text(word) && *word != "->");
    let text = at.map(|at| words[at..].join(" "));
    let after_dashes = text.as_deref().map(|text| text.trim_start_matches(is_dash).trim_start());
    let has_two_hyphens = text.as_deref().is_some_and(|text| text.starts_with("--") && !text[2..].starts_with(is_dash));
    match after_dashes {
        // Inside straight quotes, curly ones are only text.
        Some(text) if has_two_hyphens && text.starts_with('"') => (!text[1..].contains('"')
            && text.ends_with(CURLY_QUOTES))
        .then_some("its text ends in a curly quote, and needs a straight double quote"),
        Some(text) if text.starts_with(CURLY_QUOTES) => {
            Some("its text is in curly quotes, and needs straight double quotes")
        }
        Some(text) if text.starts_with(['\'', '`']) => Some("its text is in single quotes, and needs double quotes"),
        Some(_) if has_two_hyphens => Some("its text is not in double quotes"),
        Some(text) if text.starts_with('"') => Some("its text must follow two plain hyphens, and no other dash"),
        _ if rest.contains(CURLY_QUOTES) => Some("it has curly quotes, and needs straight double quotes"),
        _ => None,
    }
}

//! Masks credentials in source that is about to be shown. What bugb has reported is masked by its own span and
//! value. Patterns cover the text that no rule has read, and err towards masking.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::value::looks_generated;
use crate::rules::pattern::ascii_regex;
use crate::syntax::Lines;
use crate::syntax::ir::Span;

/// Without one of these, no expression below is compiled.
const HINTS: &[&str] =
    &["pass", "pwd", "secret", "token", "key", "jwt", "hmac", "fernet", "serializer", "cookieparser", "://"];
const NAME: &str =
    r"(?i:password|passwd|passphrase|pwd|secret|token|(api|access|private|secret|secretor|signing)_?key)";
/// How much of the code before a string is read, in bytes.
const LOOK_BACK: usize = 300;

fn regex(source: &str) -> Regex {
    ascii_regex(source).expect("it is tested")
}

static STRING: LazyLock<Regex> =
    LazyLock::new(|| regex(r#""""[^"]+"""|'''[^']+'''|"(\\.|[^"\\\n])*"|'(\\.|[^'\\\n])*'|`(\\.|[^`\\\n])*`"#));

/// Code that gives the string after it a credential's name, or passes it as a key.
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| {
    let named = format!(r#"{NAME}["']?\]?\s*(:\s*\w+\s*)?(={{1,3}}|!==?|:|\|\||\?\?|\)?\s+or)\s*\(?"#);
    let default = format!(r#"(getenv|environ\.\w+)\(\s*["']\w*{NAME}["']\s*,"#);
    let second =
        r"((?i:jwt|jsonwebtoken)\.(sign|verify|encode|decode)|createHmac)\s*\(([^()\[\]]|\([^()]*\)|\[[^\[\]]*\])*,";
    let first = r"(Fernet|Serializer|hmac\.new|cookieParser)\s*\(";
    regex(&format!(r"({named}|{default}|{second}|{first})\s*[bru]?$"))
});

/// Values without quotes: in a URL, an environment file, or YAML.
static BARE: LazyLock<Regex> = LazyLock::new(|| {
    let url = r"://[\w.-]*:(?<url>[^\s@/${}]+)@";
    let variable = r"^(export )?[A-Z0-9_]*(PASSWORD|PASSWD|PWD|SECRET|TOKEN|KEY)=(?<variable>[^\s'\x22(]+)$";
    let setting = format!(r"{NAME} *[:=] *(?<setting>[\w!@#%+/=-]*[0-9!@#][\w!@#%+/=-]*)$");
    regex(&format!("(?m){url}|{variable}|{setting}"))
});

/// The text with each byte of its secrets and hard-coded credentials replaced by `*`, so that columns still hold.
/// It takes one line or many. With many, it also sees a value on the line after its name.
pub fn redact(text: &str) -> Cow<'_, str> {
    let mut hidden: Vec<_> = super::reported::places_in(text.as_bytes());
    hidden.extend(super::tokens(text.as_bytes()).map(|token| token.secret).chain(generated_runs(text)));
    let lower = text.to_ascii_lowercase();
    if HINTS.iter().any(|hint| lower.contains(hint)) {
        hidden.extend(credential_strings(text.as_bytes()));
        let bare = BARE.captures_iter(text.as_bytes());
        hidden.extend(
            bare.filter_map(|found| ["url", "variable", "setting"].iter().find_map(|n| Some(found.name(n)?.range()))),
        );
    }
    mask(text, hidden)
}

/// The text with the values at `spans` masked too, however short or ordinary they are.
pub fn mask_spans(text: &str, spans: impl Iterator<Item = Span>) -> String {
    let lines = Lines::of(text);
    mask(&redact(text), spans.filter_map(|span| lines.range(span)).collect()).into_owned()
}

/// Masks the reported secrets in each string of a JSON document, and changes nothing else.
pub fn mask_reported(document: &mut serde_json::Value) {
    use serde_json::Value;
    match document {
        Value::String(text) => *text = mask(text, super::reported::places_in(text.as_bytes())).into_owned(),
        Value::Array(items) => items.iter_mut().for_each(mask_reported),
        Value::Object(fields) => fields.values_mut().for_each(mask_reported),
        _ => {}
    }
}

fn mask(text: &str, hidden: Vec<Range<usize>>) -> Cow<'_, str> {
    if hidden.is_empty() {
        return Cow::Borrowed(text);
    }
    let mut bytes = text.as_bytes().to_vec();
    for range in hidden {
        let range = text.floor_char_boundary(range.start)..text.ceil_char_boundary(range.end);
        bytes[range].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b'*');
    }
    Cow::Owned(String::from_utf8_lossy(&bytes).into_owned())
}

fn credential_strings(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    STRING.find_iter(text).filter_map(|string| {
        let before = &text[string.start().saturating_sub(LOOK_BACK)..string.start()];
        let is_key = text.get(string.end()) == Some(&b':') && before.trim_ascii_end().ends_with(b",");
        let is_built = string.as_bytes().starts_with(b"`") && string.as_bytes().contains(&b'$');
        (!is_key && !is_built && INTRODUCTION.is_match(before)).then(|| string.start() + 1..string.end() - 1)
    })
}

/// Long runs of generated text, such as a line from the middle of a private key.
fn generated_runs(text: &str) -> impl Iterator<Item = Range<usize>> {
    const SHORTEST: usize = 24;
    let is_encoded = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/".contains(byte);
    let mut start = 0;
    text.as_bytes().split(move |byte| !is_encoded(byte)).filter_map(move |run| {
        let range = start..start + run.len();
        start = range.end + 1;
        let mixed = run.iter().any(u8::is_ascii_uppercase) && run.iter().any(u8::is_ascii_lowercase);
        (run.len() >= SHORTEST && mixed && looks_generated(&text[range.clone()])).then_some(range)
    })
}

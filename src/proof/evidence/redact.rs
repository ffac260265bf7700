//! Takes credentials out of text before it is stored.

use std::sync::LazyLock;

use regex::Regex;

const MASK: &str = "[redacted]";
/// Anything shorter would blank out parts of ordinary words.
const SHORTEST_SECRET: usize = 4;

/// The value of a field whose name suggests a credential, in JSON, a query or a header.
static NAMED: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:pass|pwd|secret|token|key|auth|session|cookie|credential|hash|signature|otp|csrf)[\w-]*";
    let value = r#""(?:[^"\\]|\\.)*"?|'[^']*'?|\[[^\]]*\]?|\{[^}]*\}?|(?:bearer |basic )?[^\s&,;<}]+"#;
    Regex::new(&format!(r#"(?i)({name}["']?\s*[:=]\s*)(?:{value})"#)).expect("a valid pattern")
});
/// Long runs without a space: tokens, keys and password hashes under any name.
static OPAQUE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"[A-Za-z0-9+_$=-]{24,}").expect("a valid pattern"));

#[derive(Default)]
pub struct Redactor {
    /// Longest first, so that no secret survives as the rest of a longer one.
    secrets: Vec<String>,
}

impl Redactor {
    /// Remembers a credential, in the spellings that an application might echo.
    pub fn learn(&mut self, secret: &str) {
        if secret.len() >= SHORTEST_SECRET && !self.secrets.iter().any(|known| known == secret) {
            let in_json = serde_json::Value::from(secret).to_string();
            let in_url = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            self.secrets.extend([secret.to_owned(), in_json[1..in_json.len() - 1].to_owned(), in_url]);
            self.secrets.sort_by_key(|known| std::cmp::Reverse(known.len()));
        }
    }

    /// For text that bugb wrote itself: removes the credentials that it knows.
    pub fn known(&self, text: &str) -> String {
        self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, MASK))
    }

    /// For text from elsewhere: also removes whatever looks like a credential.
    pub fn all(&self, text: &str) -> String {
        let named = NAMED.replace_all(text, format!("${{1}}{MASK}"));
        let has_digit = |run: &str| run.contains(|letter: char| letter.is_ascii_digit());
        let known = self.known(&named);
        OPAQUE
            .replace_all(&known, |run: &regex::Captures| if has_digit(&run[0]) { MASK } else { &run[0] }.to_owned())
            .into()
    }
}

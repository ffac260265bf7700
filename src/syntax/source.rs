//! From a file's name and bytes to the text that is parsed.

use super::facts::Dialect;

const EXTENSIONS: [(&str, Dialect); 10] = [
    ("py", Dialect::Python),
    ("pyw", Dialect::Python),
    ("js", Dialect::JavaScript),
    ("mjs", Dialect::JavaScript),
    ("cjs", Dialect::JavaScript),
    ("jsx", Dialect::JavaScript),
    ("ts", Dialect::TypeScript),
    ("mts", Dialect::TypeScript),
    ("cts", Dialect::TypeScript),
    ("tsx", Dialect::Tsx),
];

impl Dialect {
    pub fn of_path(path: &str) -> Option<Self> {
        let (_, extension) = path.rsplit_once('.')?;
        EXTENSIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(extension)).map(|&(_, dialect)| dialect)
    }
}

/// The file's text, with every line ending in `\n`. Spans refer to this text.
pub fn decode(bytes: &[u8]) -> String {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text.into_owned() }
}

//! Everything that bugb keeps of one source file. It depends only on the bytes and the dialect.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::ir::{Body, Header, Name, Span};
use super::outline::Outline;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dialect {
    Python,
    /// With JSX.
    JavaScript,
    TypeScript,
    Tsx,
    /// A page, which may be a template of any of the engines.
    Html,
    /// With Nunjucks.
    Jinja,
    Ejs,
    Pug,
    Handlebars,
    Vue,
    Svelte,
    Astro,
}

impl Dialect {
    pub fn is_template(self) -> bool {
        matches!(self, Self::Html | Self::Jinja | Self::Ejs | Self::Pug | Self::Handlebars)
    }

    pub fn is_component(self) -> bool {
        matches!(self, Self::Vue | Self::Svelte | Self::Astro)
    }

    /// Whether the file is rewritten as JavaScript before it is parsed.
    pub fn is_markup(self) -> bool {
        self.is_template() || self.is_component()
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FileFacts {
    /// Of the decoded text that these facts were read from.
    pub digest: u64,
    pub functions: Vec<Function>,
    /// Comments and docstrings that hold an `@`, with the comment lines that follow them.
    pub comments: Vec<Comment>,
    /// The lines inside long strings that are written as `@shield:begin` and `@shield:end` comments.
    pub quoted_shields: Vec<Comment>,
    /// The line of the first statement that is no docstring, directive or import.
    pub first_code_line: u32,
    pub matches: Vec<QuickMatch>,
    /// The modules that it may load, as written.
    pub imports: Vec<Name>,
    /// Regions with a syntax error, which were left out.
    pub broken: Vec<Span>,
    /// The file's head says that a tool wrote it.
    pub generated: bool,
    /// It has the form of a released library.
    pub copied: bool,
}

impl FileFacts {
    /// Whether one of its functions [`Function::names`] this. It is quicker than asking each.
    pub fn names(&self, name: &str) -> bool {
        let stored = [&[name.len() as u8], name.as_bytes()].concat();
        let finder = memchr::memmem::Finder::new(&stored);
        self.functions.iter().any(|function| finder.find(&function.encoded).is_some())
    }
}

/// A function whose body is decoded when the interpreter first needs it.
#[derive(Debug, Serialize, Deserialize)]
pub struct Function {
    pub header: Header,
    pub outline: Outline,
    #[serde(with = "serde_bytes")]
    encoded: Vec<u8>,
    #[serde(skip)]
    decoded: OnceLock<Body>,
}

impl Function {
    /// `outline` is given the encoded body.
    pub fn new(header: Header, body: &Body, outline: impl FnOnce(&[u8]) -> Outline) -> Self {
        let encoded = postcard::to_stdvec(body).expect("the IR holds nothing that cannot be encoded");
        Self { header, outline: outline(&encoded), encoded, decoded: OnceLock::new() }
    }

    /// Whether the body may use this name, told without decoding it.
    pub fn mentions(&self, name: &str) -> bool {
        memchr::memmem::find(&self.encoded, name.as_bytes()).is_some()
    }

    pub fn mentions_one(&self, names: &aho_corasick::AhoCorasick) -> bool {
        names.is_match(&self.encoded)
    }

    /// The same for a whole name, which is stored after its length.
    pub fn names(&self, name: &str) -> bool {
        let (name, bytes) = (name.as_bytes(), &self.encoded[..]);
        let is_at = |at: usize| at > 0 && usize::from(bytes[at - 1]) == name.len() && bytes[at..].starts_with(name);
        name.first().is_some_and(|initial| memchr::memchr_iter(*initial, bytes).any(is_at))
    }

    pub fn body(&self) -> &Body {
        self.decoded.get_or_init(|| postcard::from_bytes(&self.encoded).expect("the cache checks what it loads"))
    }
}

/// One comment or docstring as written, markers included.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comment {
    pub text: String,
    pub span: Span,
    pub docstring: bool,
    /// Code comes before it on its first line.
    pub trailing: bool,
    /// The statement, member or argument that it stands above (or trails), decorators included.
    /// For a docstring, what it documents.
    pub subject: Option<Span>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct QuickMatch {
    pub rule: Name,
    pub span: Span,
    /// What was matched, in a few words. Never a secret's value.
    pub note: String,
    pub certain: bool,
    /// The match's syntax with local names and constant text dropped.
    pub shape: String,
    /// Set by a rule that reports credentials.
    pub secret: Option<Secret>,
    /// It is a match only if this is so.
    pub provided: Option<ImportedFlag>,
}

/// A member of another module, and the value that it is taken to have.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportedFlag {
    pub module: Name,
    pub members: Vec<Name>,
    pub is: bool,
}

/// What is kept of a secret's value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Secret {
    /// One-way, and the same wherever the value stands.
    pub digest: String,
    /// The value in the file's decoded text. `None` in data that is not read as text.
    pub span: Option<Span>,
}

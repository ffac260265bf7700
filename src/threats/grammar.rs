//! The arguments of each verb.

use unicode_normalization::UnicodeNormalization;

use super::{Claim, Definition, Entitlement, Exposure, Kind, Rating, Verb};
use crate::rules::catalogue::Severity;

const CLASSIFICATIONS: [&str; 6] = ["pii", "phi", "financial", "secrets", "internal", "public"];

/// What was expected, and what stood there.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("expected {expected}, found {found}")]
pub struct Unexpected {
    expected: String,
    found: String,
}

type Parsed<T> = Result<T, Unexpected>;

/// The claims in an annotation's arguments, which hold no description. Only a chain of flows gives several.
pub fn claims(verb: &Verb, arguments: &str) -> Parsed<Vec<Claim>> {
    // Some editors save an accented letter as two characters.
    let arguments: String = arguments.nfc().collect();
    let mut cursor = Cursor { rest: arguments.trim() };
    let claims = if verb.name == "flows" { cursor.flows()? } else { vec![cursor.claim(verb.name)?] };
    if cursor.rest.is_empty() { Ok(claims) } else { Err(cursor.unexpected("the end, or -- \"text\"")) }
}

/// The unescaped text up to the closing quote, and what follows that. `text` starts after the opening quote.
pub fn unquote(text: &str) -> Option<(String, &str)> {
    let mut content = String::new();
    let mut characters = text.char_indices().peekable();
    while let Some((at, character)) = characters.next() {
        match character {
            '"' => return Some((content, &text[at + 1..])),
            '\\' => {
                content.push(characters.next_if(|(_, next)| matches!(next, '"' | '\\')).map_or('\\', |next| next.1))
            }
            _ => content.push(character),
        }
    }
    None
}

pub fn is_id(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '-'))
}

/// `#id`, or `#repo.id` for one that another repository defines.
pub fn is_tag(word: &str) -> bool {
    word.strip_prefix('#').is_some_and(|tag| tag.split('.').all(is_id))
}

pub fn is_path(word: &str) -> bool {
    word.split('.').all(|part| {
        part.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && part.chars().all(|c| c.is_alphanumeric() || c == '_')
    })
}

pub fn is_name(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}

fn is_capability(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && word.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
}

fn is_external_ref(word: &str) -> bool {
    word.split_once(':').is_some_and(|(taxonomy, id)| {
        let id_is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "_:.-".contains(c));
        !taxonomy.is_empty() && taxonomy.chars().all(|c| c.is_ascii_alphabetic()) && !id.is_empty() && id_is_plain
    })
}

struct Cursor<'a> {
    /// It never starts with white space.
    rest: &'a str,
}

impl<'a> Cursor<'a> {
    fn claim(&mut self, verb: &str) -> Parsed<Claim> {
        Ok(match verb {
            "asset" => self.definition(Kind::Asset)?,
            "threat" => self.definition(Kind::Threat)?,
            "control" => self.definition(Kind::Control)?,
            "actor" => self.definition(Kind::Actor)?,
            "mitigates" => {
                let asset = self.asset_before("against")?;
                let threat = self.name("a threat", &["using", "with"])?;
                let control = (self.eat("using") || self.eat("with")).then(|| self.name("a control", &[]));
                Claim::Mitigates { asset, threat, control: control.transpose()? }
            }
            "exposes" => {
                let asset = self.asset_before("to")?;
                Claim::Exposes(Exposure { asset, threat: self.name("a threat", &[])?, rating: self.rating()? })
            }
            "confirmed" => {
                let threat = self.name_before("a threat", &["on"])?;
                Claim::Confirmed(Exposure { threat, asset: self.asset()?, rating: self.rating()? })
            }
            "accepts" => Claim::Accepts { threat: self.name_before("a threat", &["on", "to"])?, asset: self.asset()? },
            "entitles" => Claim::Entitles(self.entitlement()?),
            "transfers" => Claim::Transfers {
                threat: self.name_before("a threat", &["from"])?,
                source: self.asset_before("to")?,
                target: self.asset()?,
            },
            "connects" => Claim::Flows { source: self.asset_before("to")?, target: self.asset()?, mechanism: None },
            "boundary" => {
                self.eat("between");
                let a = self.asset()?;
                self.expect(&["and", "|"])?;
                Claim::Boundary { a, b: self.asset()?, id: self.id()? }
            }
            "validates" => Claim::Validates { control: self.name_before("a control", &["for"])?, asset: self.asset()? },
            "audit" | "review" => Claim::Audit { asset: self.asset()? },
            "owns" => {
                let owner = self.word("an owner, in one word", is_id)?;
                self.expect(&["for"])?;
                Claim::Owns { owner, asset: self.asset()? }
            }
            "handles" => {
                let known = |word: &str| CLASSIFICATIONS.contains(&word.to_lowercase().as_str());
                let classification = self.word("a kind of data", known)?.to_lowercase();
                self.expect(&["on"])?;
                Claim::Handles { classification, asset: self.asset()? }
            }
            "assumes" => Claim::Assumes { asset: self.asset()? },
            "feature" => Claim::Feature { name: self.quoted().ok_or_else(|| self.unexpected("a name in quotes"))? },
            "shield" => Claim::Shield,
            "shield:begin" => Claim::ShieldBegin,
            "shield:end" => Claim::ShieldEnd,
            _ => Claim::Comment,
        })
    }

    fn definition(&mut self, kind: Kind) -> Parsed<Claim> {
        if self.rest.starts_with('#') {
            return Err(self.unexpected("a name, and then its id as (#id)"));
        }
        let name = if kind == Kind::Asset { self.asset()? } else { self.name("a name", &[])? };
        let id = self.id()?;
        let rating = if kind == Kind::Threat { self.rating()? } else { Rating::default() };
        Ok(Claim::Define(Definition { kind, name, id, rating }))
    }

    fn entitlement(&mut self) -> Parsed<Entitlement> {
        Ok(Entitlement {
            actor: self.name_before("an actor", &["to"])?,
            capability: self.word("a capability, in one word", is_capability)?,
            asset: self.eat("on").then(|| self.asset()).transpose()?,
            threat: self.eat("against").then(|| self.name("a threat", &[])).transpose()?,
        })
    }

    fn flows(&mut self) -> Parsed<Vec<Claim>> {
        const MAX_HOPS: usize = 64;
        let mut hops = vec![self.asset_before("->")?, self.asset()?];
        while self.eat("->") {
            if hops.len() > MAX_HOPS {
                return Err(self.unexpected(&format!("at most {MAX_HOPS} hops")));
            }
            hops.push(self.asset()?);
        }
        let mechanism = self.eat("via").then(|| std::mem::take(&mut self.rest).to_owned());
        if mechanism.as_deref() == Some("") {
            return Err(self.unexpected("a mechanism"));
        }
        let flow = |pair: &[String]| Claim::Flows {
            source: pair[0].clone(),
            target: pair[1].clone(),
            mechanism: mechanism.clone(),
        };
        Ok(hops.windows(2).map(flow).collect())
    }

    fn asset(&mut self) -> Parsed<String> {
        match self.quoted() {
            Some(name) => Ok(name),
            None => self.word("an asset (#id, Dotted.Path or \"quoted\")", |word| is_tag(word) || is_path(word)),
        }
    }

    fn asset_before(&mut self, keyword: &str) -> Parsed<String> {
        let asset = self.asset()?;
        self.expect(&[keyword])?;
        Ok(asset)
    }

    /// A tag, a quoted name, or plain words. As a name may hold a keyword (`Denial on Login`), the last one ends it.
    fn name(&mut self, what: &str, ends: &[&str]) -> Parsed<String> {
        if let Some(name) = self.quoted() {
            return Ok(name);
        }
        if self.rest.starts_with('#') {
            return self.word(what, is_tag);
        }
        let words: Vec<&str> = self.rest.split_whitespace().take_while(|word| is_name(word)).collect();
        let name = &words[..words.iter().rposition(|word| ends.contains(word)).unwrap_or(words.len())];
        if name.is_empty() {
            return Err(self.unexpected(what));
        }
        name.iter().for_each(|word| self.skip(word.len()));
        Ok(name.join(" "))
    }

    fn name_before(&mut self, what: &str, keywords: &[&str]) -> Parsed<String> {
        let name = self.name(what, keywords)?;
        self.expect(keywords)?;
        Ok(name)
    }

    fn id(&mut self) -> Parsed<Option<String>> {
        if !self.rest.starts_with('(') {
            return Ok(None);
        }
        let inner = |word: &str| Some(word.strip_prefix("(#")?.strip_suffix(')')?.to_owned());
        let word = self.word("an id such as (#my-id)", |word| inner(word).is_some_and(|id| is_id(&id)))?;
        Ok(inner(&word))
    }

    fn rating(&mut self) -> Parsed<Rating> {
        let mut rating = Rating::default();
        if self.rest.starts_with('[') {
            rating.severity = Some(match self.peek().to_ascii_lowercase().as_str() {
                "[p0]" | "[critical]" => Severity::Critical,
                "[p1]" | "[high]" => Severity::High,
                "[p2]" | "[medium]" => Severity::Medium,
                "[p3]" | "[low]" => Severity::Low,
                _ => return Err(self.unexpected("[critical], [high], [medium], [low] or [P0] to [P3]")),
            });
            self.skip(self.peek().len());
        }
        while is_external_ref(self.peek()) {
            rating.external_refs.push(self.peek().to_owned());
            self.skip(self.peek().len());
        }
        Ok(rating)
    }

    fn quoted(&mut self) -> Option<String> {
        let (content, rest) =
            unquote(self.rest.strip_prefix('"')?).filter(|(content, _)| !content.trim().is_empty())?;
        self.rest = rest.trim_start();
        Some(content)
    }

    fn word(&mut self, what: &str, fits: impl Fn(&str) -> bool) -> Parsed<String> {
        let word = self.peek();
        if !fits(word) {
            return Err(self.unexpected(what));
        }
        self.skip(word.len());
        Ok(word.to_owned())
    }

    fn expect(&mut self, keywords: &[&str]) -> Parsed<()> {
        let found = keywords.iter().any(|keyword| self.eat(keyword));
        if found { Ok(()) } else { Err(self.unexpected(&format!("`{}`", keywords[0]))) }
    }

    fn eat(&mut self, keyword: &str) -> bool {
        let found = self.peek() == keyword;
        if found {
            self.skip(keyword.len());
        }
        found
    }

    /// The next word. A `|` is one, with or without space around it.
    fn peek(&self) -> &'a str {
        let end = self.rest.find(|c: char| c.is_whitespace() || c == '|').unwrap_or(self.rest.len());
        &self.rest[..if self.rest.starts_with('|') { 1 } else { end }]
    }

    fn skip(&mut self, bytes: usize) {
        self.rest = self.rest[bytes..].trim_start();
    }

    fn unexpected(&self, expected: &str) -> Unexpected {
        let word: String = self.peek().chars().take(40).collect();
        let found = if word.is_empty() { "nothing".to_owned() } else { format!("`{word}`") };
        Unexpected { expected: expected.to_owned(), found }
    }
}

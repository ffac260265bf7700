//! Writes annotations, so that reading them gives the same again.

use std::fmt::{self, Display, Formatter};

use super::grammar::{is_name, is_path, is_tag};
use super::{Claim, Kind, Rating, VERBS};

/// Text with nothing in it that could end a comment's line or steer a terminal.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// A whole annotation on one line, without comment markers.
pub fn written(claim: &Claim, description: Option<&str>) -> String {
    match description {
        Some(text) => format!("{claim} -- {}", quoted(&one_line(text))),
        None => claim.to_string(),
    }
}

/// The same in lines of at most `width` characters, where its words allow. A long text goes on in `--` lines below.
pub fn wrapped(claim: &Claim, description: Option<&str>, width: usize) -> Vec<String> {
    let whole = written(claim, description);
    let Some(text) = description.filter(|_| whole.chars().count() > width).map(one_line) else { return vec![whole] };
    let line = |part: &str| format!("  -- {}", quoted(part));
    // A closing remark in brackets stays whole, so that a search finds it.
    let remark = text.rfind(" [").filter(|_| text.ends_with(']'));
    let words: Vec<&str> = text[..remark.unwrap_or(text.len())].split(' ').collect();
    // So does a route, with its method.
    let words =
        words.chunk_by(|word, next| next.starts_with('/') && word.ends_with(char::is_uppercase)).map(|it| it.join(" "));
    let mut parts: Vec<String> = Vec::new();
    for word in words.chain(remark.map(|at| text[at + 1..].to_owned())) {
        match parts.last_mut() {
            Some(part) if line(&format!("{part} {word}")).chars().count() <= width => *part += &format!(" {word}"),
            _ => parts.push(word),
        }
    }
    [claim.to_string()].into_iter().chain(parts.iter().map(|part| line(part))).collect()
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

fn bare_or_quoted(text: &str, is_plain: fn(&str) -> bool) -> String {
    let is_keyword = VERBS.iter().any(|verb| verb.keywords.contains(&text));
    if (is_tag(text) || is_plain(text)) && !is_keyword { text.to_owned() } else { quoted(text) }
}

fn asset(text: &str) -> String {
    bare_or_quoted(text, is_path)
}

fn name(text: &str) -> String {
    bare_or_quoted(text, is_name)
}

fn clause(keyword: &str, value: Option<&String>, write: fn(&str) -> String) -> String {
    value.map_or_else(String::new, |value| format!(" {keyword} {}", write(value)))
}

fn id(id: Option<&String>) -> String {
    id.map_or_else(String::new, |id| format!(" (#{id})"))
}

impl Display for Rating {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Some(severity) = self.severity {
            write!(f, " [{}]", format!("{severity:?}").to_lowercase())?;
        }
        self.external_refs.iter().try_for_each(|reference| write!(f, " {reference}"))
    }
}

impl Display for Claim {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "@{}", self.verb())?;
        match self {
            Self::Define(it) => {
                let defined = match it.kind {
                    _ if it.name.starts_with('#') => quoted(&it.name),
                    Kind::Asset => asset(&it.name),
                    _ => name(&it.name),
                };
                write!(f, " {defined}{}{}", id(it.id.as_ref()), it.rating)
            }
            Self::Mitigates { asset: on, threat, control } => {
                write!(f, " {} against {}{}", asset(on), name(threat), clause("using", control.as_ref(), name))
            }
            Self::Exposes(it) => write!(f, " {} to {}{}", asset(&it.asset), name(&it.threat), it.rating),
            Self::Confirmed(it) => write!(f, " {} on {}{}", name(&it.threat), asset(&it.asset), it.rating),
            Self::Accepts { threat, asset: on } => write!(f, " {} on {}", name(threat), asset(on)),
            Self::Entitles(it) => {
                let (on, against) =
                    (clause("on", it.asset.as_ref(), asset), clause("against", it.threat.as_ref(), name));
                write!(f, " {} to {}{on}{against}", name(&it.actor), it.capability)
            }
            Self::Transfers { threat, source, target } => {
                write!(f, " {} from {} to {}", name(threat), asset(source), asset(target))
            }
            Self::Flows { source, target, mechanism } => {
                write!(f, " {} -> {}{}", asset(source), asset(target), clause("via", mechanism.as_ref(), str::to_owned))
            }
            Self::Boundary { a, b, id: tag } => write!(f, " between {} and {}{}", asset(a), asset(b), id(tag.as_ref())),
            Self::Validates { control, asset: on } => write!(f, " {} for {}", name(control), asset(on)),
            Self::Audit { asset: on } | Self::Assumes { asset: on } => write!(f, " {}", asset(on)),
            Self::Owns { owner, asset: on } => write!(f, " {owner} for {}", asset(on)),
            Self::Handles { classification, asset: on } => write!(f, " {classification} on {}", asset(on)),
            Self::Feature { name } => write!(f, " {}", quoted(name)),
            Self::Comment | Self::Shield | Self::ShieldBegin | Self::ShieldEnd => Ok(()),
        }
    }
}

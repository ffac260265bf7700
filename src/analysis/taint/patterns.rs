//! What a regular expression or a replacement proves, judged by the characters that it lets through.

use std::cell::RefCell;
use std::rc::Rc;

use regex_syntax::hir::{Class, Hir, HirKind};
use ustr::UstrMap;

use crate::analysis::domain::value::{Shape, Value};
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::{Constant, Name};

pub const DENY_LIST: &str = "a deny-list, which misses what its author did not think of";
const UNANCHORED: &str = "the pattern is not anchored at both ends";
const ONE_PASS: &str = "one pass of replacing can leave, or put together, what it removes";

/// Without any of these characters, a value cannot do this harm.
const NEEDS: [(&str, &[SinkKind]); 10] = [
    ("'\" (", &[SinkKind::Sql, SinkKind::XPath]),
    (";|&$`\n", &[SinkKind::Command]),
    ("(`=", &[SinkKind::Code]),
    ("{<", &[SinkKind::Template]),
    ("<", &[SinkKind::Xss, SinkKind::Xxe]),
    ("/", &[SinkKind::Path, SinkKind::Archive, SinkKind::Redirect]),
    (".:", &[SinkKind::Ssrf, SinkKind::Deserialization]),
    ("(*", &[SinkKind::Ldap, SinkKind::Regex]),
    ("\n", &[SinkKind::Header]),
    ("-", &[SinkKind::Argument]),
];

/// A set of ASCII characters.
#[derive(Clone, Copy, PartialEq)]
struct Alphabet(u128);

impl Alphabet {
    fn of(text: &[u8]) -> Self {
        Self(text.iter().filter(|byte| byte.is_ascii()).fold(0, |set, byte| set | 1 << byte))
    }

    fn in_pattern(hir: &Hir) -> Self {
        let range = |start: u32, end: u32| (start..=end.min(127)).fold(0, |set, byte| set | 1u128 << byte);
        Self(match hir.kind() {
            HirKind::Literal(literal) => Self::of(&literal.0).0,
            HirKind::Class(Class::Bytes(class)) => {
                class.iter().fold(0, |set, part| set | range(part.start().into(), part.end().into()))
            }
            HirKind::Class(Class::Unicode(class)) => {
                class.iter().fold(0, |set, part| set | range(part.start().into(), part.end().into()))
            }
            kind => kind.subs().iter().fold(0, |set, sub| set | Self::in_pattern(sub).0),
        })
    }

    /// The characters that are a whole match by themselves.
    fn matched_alone(hir: &Hir) -> Self {
        match hir.kind() {
            HirKind::Literal(literal) if literal.0.len() == 1 => Self::in_pattern(hir),
            HirKind::Class(_) => Self::in_pattern(hir),
            HirKind::Repetition(repeat) if repeat.min > 1 => Self(0),
            HirKind::Repetition(_) | HirKind::Capture(_) | HirKind::Alternation(_) => {
                Self(hir.kind().subs().iter().fold(0, |set, sub| set | Self::matched_alone(sub).0))
            }
            _ => Self(0),
        }
    }

    fn lacks(self, text: &str) -> bool {
        self.0 & Self::of(text.as_bytes()).0 == 0
    }

    /// The sinks for which text made only of these characters is harmless.
    fn harmless_for(self) -> Kinds {
        let kinds = NEEDS
            .iter()
            .filter(|(needs, _)| self.lacks(needs))
            .fold(Kinds::STRUCTURAL, |all, (_, kinds)| all | Kinds::of(kinds));
        let kinds = if self.lacks(".") { kinds | Kinds::CLIMBING } else { kinds };
        if self.lacks("_") { kinds | SinkKind::Prototype.into() } else { kinds }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Effect {
    pub proves: Kinds,
    pub doubts: Kinds,
    pub weak: Option<(&'static str, Kinds)>,
}

impl Effect {
    pub fn proving(proves: Kinds) -> Self {
        Self { proves, ..Self::default() }
    }

    pub fn doubting(doubts: Kinds) -> Self {
        Self { doubts, ..Self::default() }
    }

    pub fn weak(why: &'static str, kinds: Kinds) -> Self {
        Self { weak: Some((why, kinds)), ..Self::default() }
    }

    pub fn is_nothing(&self) -> bool {
        self.proves.is_empty() && self.doubts.is_empty() && self.weak.is_none()
    }
}

pub struct Pattern {
    hir: Rc<Hir>,
    global: bool,
}

fn parsed(source: Name) -> Option<Rc<Hir>> {
    thread_local!(static PARSED: RefCell<UstrMap<Option<Rc<Hir>>>> = RefCell::default());
    let parse = || {
        let mut parser = regex_syntax::ParserBuilder::new().unicode(false).utf8(false).build();
        // Only ASCII matters here, and of that, Unicode's letters, marks and numbers hold no more than these do.
        let plain = source.replace("\\p{L}", "\\w").replace("\\p{M}", "\\w").replace("\\p{N}", "\\d");
        parser.parse(&plain.replace("\\Z", "\\z").replace("\\0", "\\x00")).ok().map(Rc::new)
    };
    PARSED.with_borrow_mut(|parsed| parsed.entry(source).or_insert_with(parse).clone())
}

impl Pattern {
    /// `None` for an unknown value, or for syntax such as look-ahead that cannot be judged.
    pub fn of(value: &Value, text_is_pattern: bool) -> Option<Self> {
        value.shapes().iter().find_map(|shape| match shape {
            Shape::Constant(Constant::Pattern { source, flags }) => {
                Some(Self { hir: parsed(*source)?, global: flags.contains('g') })
            }
            Shape::Constant(Constant::Text(text)) if text_is_pattern => {
                Some(Self { hir: parsed(*text)?, global: true })
            }
            Shape::Constant(Constant::Text(text)) => {
                Some(Self { hir: Hir::literal(text.as_bytes()).into(), global: false })
            }
            _ => None,
        })
    }

    /// The sinks for which any part of a match is harmless.
    pub fn captures(&self) -> Kinds {
        Alphabet::in_pattern(&self.hir).harmless_for()
    }

    /// What a match proves of the whole text. `anchored` is the row's `with`.
    pub fn matching(&self, anchored: &str) -> Effect {
        let properties = self.hir.properties();
        let at_start = !anchored.is_empty() || properties.look_set_prefix().contains_anchor();
        let at_end = anchored == "whole" || properties.look_set_suffix().contains_anchor();
        let host = if at_start && self.fixes_host() { Kinds::ORIGIN } else { Kinds::NONE };
        let local = if at_start && self.starts_local_path() { Kinds::ORIGIN } else { Kinds::NONE };
        let effect = match at_start && at_end {
            true if Alphabet::in_pattern(&self.hir).lacks("'<;") => Effect {
                proves: self.captures(),
                doubts: (Kinds::ALL - Kinds::PATHS - Kinds::ORIGIN) | host,
                weak: None,
            },
            true => Effect { proves: self.captures(), doubts: host, weak: None },
            false => Effect { doubts: host, ..Effect::weak(UNANCHORED, self.captures() - Kinds::STRUCTURAL - local) },
        };
        Effect { proves: effect.proves | local, ..effect }
    }

    /// Whether a match starts with one slash, and then a character that a browser neither drops nor reads as another.
    fn starts_local_path(&self) -> bool {
        let HirKind::Concat(parts) = self.hir.kind() else { return false };
        let mut parts = parts.iter().filter(|part| !matches!(part.kind(), HirKind::Look(_)));
        let Some(HirKind::Literal(start)) = parts.next().map(Hir::kind) else { return false };
        let second = match (&start.0[..], parts.next()) {
            ([b'/', second, ..], _) => Alphabet::of(&[*second]),
            (b"/", Some(next)) if next.properties().minimum_len() > Some(0) => Alphabet::in_pattern(next),
            _ => return false,
        };
        second.lacks("/\\\t\n\r")
    }

    /// Whether it spells out a host name, or a path that cannot start another.
    fn fixes_host(&self) -> bool {
        fn spelled(hir: &Hir) -> bool {
            match hir.kind() {
                HirKind::Literal(literal) => {
                    literal.0.windows(3).any(|part| part[0] == b'.' && part[1..].iter().all(u8::is_ascii_alphabetic))
                }
                kind => kind.subs().iter().any(spelled),
            }
        }
        spelled(&self.hir)
    }

    /// What it proves that no part of the text matches.
    pub fn absent(&self) -> Effect {
        let banned = Alphabet::matched_alone(&self.hir);
        // Banning line ends is implied where shell syntax is banned, in all but the most careless lists.
        let shell = if Alphabet(!banned.0).lacks(";|&$`") { SinkKind::Command.into() } else { Kinds::NONE };
        let dots = if self.matches_parent_folder() { Kinds::CLIMBING } else { Kinds::NONE };
        let proves = (Alphabet(!banned.0).harmless_for() - Kinds::STRUCTURAL) | dots;
        let quotes =
            if Alphabet(!banned.0).lacks("'") { Kinds::of(&[SinkKind::Sql, SinkKind::XPath]) } else { Kinds::NONE };
        Effect { proves, doubts: shell | quotes, weak: Some((DENY_LIST, Kinds::ALL - proves)) }
    }

    fn matches_parent_folder(&self) -> bool {
        fn has(hir: &Hir) -> bool {
            match hir.kind() {
                HirKind::Literal(literal) => literal.0.windows(2).any(|pair| pair == b".."),
                HirKind::Repetition(repeat) if repeat.min == 2 => Alphabet::in_pattern(hir) == Alphabet::of(b"."),
                kind => kind.subs().iter().any(has),
            }
        }
        has(&self.hir)
    }

    pub fn replacing(&self, replacement: &str, always_global: bool) -> Effect {
        let (removed, added) = (Alphabet::matched_alone(&self.hir), Alphabet::of(replacement.as_bytes()));
        let aimed_at = NEEDS.iter().filter(|(needs, _)| {
            !Alphabet::in_pattern(&self.hir).lacks(needs.trim_matches([' ', '(', '-', '.', ':', '\n', '=', '*']))
        });
        let mut aimed_at = aimed_at.fold(Kinds::NONE, |all, (_, kinds)| all | Kinds::of(kinds));
        if self.matches_parent_folder() {
            aimed_at |= Kinds::PATHS;
        }
        let weak = |why| (!aimed_at.is_empty()).then_some((why, aimed_at));
        if !self.global && !always_global {
            // `normalize(p).replace(/^(\.\.\/)+/, "")` is the one anchored form that works.
            let strips_climb =
                self.matches_parent_folder() && self.hir.properties().look_set_prefix().contains_anchor();
            return if strips_climb {
                Effect::doubting(Kinds::CLIMBING)
            } else {
                Effect { weak: weak(ONE_PASS), ..Effect::default() }
            };
        }
        let left = Alphabet(!removed.0 | added.0);
        let only_dots = self.matches_parent_folder() && Alphabet::in_pattern(&self.hir) == Alphabet::of(b".");
        let proves = (left.harmless_for() - Kinds::STRUCTURAL) | if only_dots { Kinds::CLIMBING } else { Kinds::NONE };
        // Doubling or escaping a quote works inside quotes, and bugb does not know that the value ends up there.
        let escapes = [
            ("'", Kinds::of(&[SinkKind::Sql, SinkKind::Command, SinkKind::XPath])),
            ("\"", SinkKind::Sql.into()),
            ("*(", SinkKind::Regex.into()),
        ];
        let doubts = escapes
            .iter()
            .filter(|(quotes, _)| Alphabet(!removed.0).lacks(quotes))
            .fold(Kinds::NONE, |all, (_, kinds)| all | *kinds);
        Effect {
            proves,
            doubts: doubts | self.absent().doubts,
            weak: weak(if removed.0 == 0 { ONE_PASS } else { DENY_LIST }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pattern(source: &str) -> Pattern {
        Pattern::of(&Value::of_text(source.into()), true).unwrap()
    }

    #[test]
    fn an_anchored_allow_list_proves_what_its_alphabet_cannot_spell() {
        let proves = pattern(r"^[\w.]+$").matching("").proves;
        assert!(proves.has(SinkKind::Command) && proves.has(SinkKind::Path) && !proves.has(SinkKind::Ssrf));
        assert!(!pattern(r"^[\w./]+$").matching("").proves.has(SinkKind::Path));
        assert!(pattern(r"[\w.]+").matching("start").proves.is_empty());
    }

    #[test]
    fn removing_a_sequence_once_is_weak_and_removing_a_class_is_not() {
        assert!(!pattern(r"\.\./").replacing("", true).proves.has(SinkKind::Path));
        assert!(pattern(r"[^a-z]").replacing("_", true).proves.has(SinkKind::Path));
    }
}

//! How a row points at a call's arguments, such as `0|url` or `*.shell`.

use serde::Deserialize;
use ustr::Ustr;

/// Alternatives, of which the first that the call has is taken.
#[derive(Clone, Debug, Default, Hash, Deserialize)]
#[serde(try_from = "String")]
pub struct Selector(pub Vec<Choice>);

#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Choice {
    pub operand: Operand,
    /// Fields of an object literal, or positions in a list.
    pub fields: Vec<Ustr>,
    /// `0()`: what the function that is given there returns.
    pub called: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Operand {
    /// `self`.
    Receiver,
    /// `0`.
    Position(usize),
    /// `1+`, and `*` for `0+`.
    From(usize),
    /// `last`.
    Last,
    /// `url`.
    Keyword(Ustr),
    /// `**`: every keyword argument, as one object.
    Keywords,
}

impl TryFrom<String> for Selector {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let choices = text.split('|').map(|choice| parse_choice(choice.trim())).collect::<Option<_>>();
        choices.map(Self).ok_or_else(|| {
            format!("`{text}` selects no argument; write it like `0`, `0|url`, `1+`, `self`, `last` or `1.shell`")
        })
    }
}

fn parse_choice(text: &str) -> Option<Choice> {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || "_$-".contains(c));
    let function = text.strip_suffix("()");
    let mut parts = function.unwrap_or(text).split('.');
    let operand = match parts.next()? {
        "self" => Operand::Receiver,
        "last" => Operand::Last,
        "*" => Operand::From(0),
        "**" => Operand::Keywords,
        head if head.ends_with('+') => Operand::From(head[..head.len() - 1].parse().ok()?),
        head if head.starts_with(|c: char| c.is_ascii_digit()) => Operand::Position(head.parse().ok()?),
        head => Operand::Keyword(is_word(head).then(|| head.into())?),
    };
    let fields = parts.map(|part| is_word(part).then(|| part.into())).collect::<Option<_>>()?;
    Some(Choice { operand, fields, called: function.is_some() })
}

/// A test such as `{ arg = "shell", is = "true" }`, `{ package = "express", from = 5 }` or `{ switch = "…" }`.
#[derive(Clone, Debug, Hash, Deserialize)]
#[serde(try_from = "WrittenCondition")]
pub struct Condition {
    pub test: Test,
    pub not: bool,
}

#[derive(Clone, Debug, Hash)]
pub enum Test {
    Argument {
        arg: Selector,
        is: Property,
        /// The argument is a text that holds one of these, or a library name that is one, in any letter case.
        named: Vec<String>,
    },
    /// The `package.json` above the running code asks for this major version or a later one.
    Package {
        name: String,
        from: u32,
    },
    /// Set-up code has turned this switch on.
    Switch(Ustr),
    Any(Vec<Condition>),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCondition {
    arg: Option<Selector>,
    #[serde(default)]
    is: Property,
    #[serde(default)]
    named: Vec<String>,
    package: Option<String>,
    #[serde(default)]
    from: u32,
    switch: Option<Ustr>,
    any: Option<Vec<Condition>>,
    #[serde(default)]
    not: bool,
}

impl TryFrom<WrittenCondition> for Condition {
    type Error = &'static str;

    fn try_from(written: WrittenCondition) -> Result<Self, Self::Error> {
        let WrittenCondition { arg, is, named, package, from, switch, any, not } = written;
        let test = match (arg, package, switch, any) {
            (Some(arg), None, None, None) => Test::Argument { arg, is, named },
            (None, Some(name), None, None) => Test::Package { name, from },
            (None, None, Some(id), None) => Test::Switch(id),
            (None, None, None, Some(any)) => Test::Any(any),
            _ => return Err("a condition needs exactly one of `arg`, `package`, `switch` and `any`"),
        };
        Ok(Self { test, not })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Property {
    #[default]
    Given,
    True,
    False,
    /// True, or worked out in a way that bugb cannot settle.
    MaybeTrue,
    /// A constant number.
    Number,
    List,
    Object,
    Function,
    /// A constant, or text built in the program.
    Text,
    /// A regular expression.
    Pattern,
    /// Text whose constant parts read as SQL.
    Sql,
    /// It holds text that the caller chose.
    Input,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn reads_alternatives_and_fields() {
        let selector = Selector::try_from("1+.shell | url()".to_owned()).unwrap();
        let expected = [
            Choice { operand: Operand::From(1), fields: vec!["shell".into()], called: false },
            Choice { operand: Operand::Keyword("url".into()), fields: vec![], called: true },
        ];
        assert_eq!(selector.0, expected);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn gives_one_choice_for_each_alternative_or_quotes_the_text(text in "[0-9a-cé|.*+ ]{0,8}") {
            match Selector::try_from(text.clone()) {
                Ok(selector) => prop_assert_eq!(selector.0.len(), text.split('|').count()),
                Err(message) => prop_assert!(message.contains(&text)),
            }
        }
    }
}

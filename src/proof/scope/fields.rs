//! Reads JSON field by field and collects every fault, where serde would stop at the first.

use std::cell::RefCell;
use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub field: String,
    pub message: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.field, self.message)
    }
}

/// A place in the document. A reader that finds a fault notes it and returns `None`.
pub struct Field<'a> {
    name: String,
    value: &'a Value,
    problems: &'a RefCell<Vec<Problem>>,
}

impl<'a> Field<'a> {
    pub fn root(value: &'a Value, problems: &'a RefCell<Vec<Problem>>) -> Self {
        Self { name: String::new(), value, problems }
    }

    pub fn get(&self, key: &str) -> Self {
        let name = if self.name.is_empty() { key.to_owned() } else { format!("{}.{key}", self.name) };
        Self { name, value: &self.value[key], problems: self.problems }
    }

    /// The field, unless it is missing or null.
    pub fn optional(self) -> Option<Self> {
        (!self.value.is_null()).then_some(self)
    }

    pub fn fault<T>(&self, message: impl Into<String>) -> Option<T> {
        self.problems.borrow_mut().push(Problem { field: self.name.clone(), message: message.into() });
        None
    }

    pub fn require(&self, holds: bool, message: impl Into<String>) {
        if !holds {
            self.fault::<()>(message);
        }
    }

    fn read<T>(&self, expected: &str, read: impl FnOnce(&'a Value) -> Option<T>) -> Option<T> {
        match self.value {
            Value::Null => self.fault(format!("is missing or null; it must be {expected}")),
            value => read(value).or_else(|| self.fault(format!("must be {expected}, not {value}"))),
        }
    }

    pub fn text(&self) -> Option<String> {
        let plain = |text: &&str| !text.is_empty() && !text.contains(char::is_control);
        self.read("one line of text", |value| value.as_str().map(str::trim).filter(plain).map(str::to_owned))
    }

    pub fn parsed<T>(&self, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        parse(&self.text()?).map_or_else(|message| self.fault(message), Some)
    }

    pub fn flag(&self) -> Option<bool> {
        self.read("true or false", Value::as_bool)
    }

    pub fn count(&self) -> Option<u32> {
        self.read("a whole number above 0", |value| u32::try_from(value.as_u64()?).ok().filter(|count| *count > 0))
    }

    pub fn rate(&self) -> Option<f64> {
        self.read("a number of at least 0.001", |value| value.as_f64().filter(|rate| *rate >= 0.001))
    }

    pub fn list(&self) -> Option<Vec<Self>> {
        let item = |(index, value)| Self { name: format!("{}[{index}]", self.name), value, problems: self.problems };
        Some(self.read("a list", Value::as_array)?.iter().enumerate().map(item).collect())
    }

    pub fn texts(&self) -> Option<Vec<String>> {
        Some(self.list()?.iter().filter_map(Self::text).collect())
    }

    /// For objects that grant something: a field that bugb does not know may be a limit that it would ignore.
    pub fn only(&self, known: &[&str]) {
        for key in self.value.as_object().into_iter().flat_map(|object| object.keys()) {
            let message = format!("is not a field that bugb can enforce (it knows {})", known.join(", "));
            self.get(&key.escape_debug().to_string()).require(known.contains(&key.as_str()), message);
        }
    }
}

/// Parses JSON, and refuses a repeated key: a second `out_of_scope` would silently replace the first.
pub fn document(bytes: &[u8]) -> Result<Value, Problem> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    let fault = |message: String| Problem { field: "the file".into(), message };
    let mut value: Value = serde_json::from_str(&text).map_err(|error| fault(format!("is not JSON: {error}")))?;
    UniqueKeys.deserialize(&mut serde_json::Deserializer::from_str(&text)).map_err(|error| fault(error.to_string()))?;
    // So that the digest does not depend on the order of the keys.
    value.sort_all_objects();
    if value.is_object() { Ok(value) } else { Err(fault("must hold one JSON object".into())) }
}

struct UniqueKeys;

impl<'de> DeserializeSeed<'de> for UniqueKeys {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! pass_scalars {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("JSON")
    }

    pass_scalars!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Self)?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        let mut seen = std::collections::HashSet::new();
        while let Some(key) = fields.next_key::<String>()? {
            if let Some(key) = seen.replace(key) {
                return Err(de::Error::custom(format!("gives {key:?} twice")));
            }
            fields.next_value_seed(Self)?;
        }
        Ok(())
    }
}

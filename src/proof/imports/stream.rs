//! Hands over the elements of a list deep inside a JSON document one at a time, so that no file is held whole.

use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::Result;
use serde::de::{self, DeserializeOwned, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};

/// A file as UTF-8, whatever byte order mark it starts with.
pub fn open(path: &Path) -> std::io::Result<BufReader<impl Read + use<>>> {
    Ok(BufReader::new(encoding_rs_io::DecodeReaderBytesBuilder::new().strip_bom(true).build(File::open(path)?)))
}

/// Calls `each` on what `steps` lead to. A step is a field's name, or `*` for every element of a list. `each` is
/// also told the index in the outermost list.
pub fn for_each<T: DeserializeOwned>(
    path: &Path,
    steps: &[&str],
    mut each: impl FnMut(usize, T) -> Result<()>,
) -> Result<()> {
    let mut document = serde_json::Deserializer::from_reader(open(path)?);
    Walk { steps, outermost: None, each: &mut each }.deserialize(&mut document)?;
    Ok(document.end()?)
}

struct Walk<'a, T> {
    steps: &'a [&'a str],
    outermost: Option<usize>,
    each: &'a mut dyn FnMut(usize, T) -> Result<()>,
}

impl<T> Walk<'_, T> {
    fn deeper(&mut self, index: Option<usize>) -> Walk<'_, T> {
        Walk { steps: &self.steps[1..], outermost: self.outermost.or(index), each: self.each }
    }
}

impl<'de, T: DeserializeOwned> DeserializeSeed<'de> for Walk<'_, T> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        if !self.steps.is_empty() {
            return deserializer.deserialize_any(self);
        }
        let element = T::deserialize(deserializer)?;
        (self.each)(self.outermost.unwrap_or_default(), element)
            .map_err(|error| de::Error::custom(format!("{error:#}")))
    }
}

impl<'de, T: DeserializeOwned> Visitor<'de> for Walk<'_, T> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if self.steps[0] == "*" { "a list" } else { "an object" })
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut elements: A) -> Result<(), A::Error> {
        if self.steps[0] != "*" {
            return Err(de::Error::invalid_type(de::Unexpected::Seq, &self));
        }
        let mut index = 0;
        while elements.next_element_seed(self.deeper(Some(index)))?.is_some() {
            index += 1;
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<(), A::Error> {
        if self.steps[0] == "*" {
            return Err(de::Error::invalid_type(de::Unexpected::Map, &self));
        }
        while let Some(name) = fields.next_key::<String>()? {
            if name == self.steps[0] {
                fields.next_value_seed(self.deeper(None))?
            } else {
                fields.next_value::<IgnoredAny>().map(drop)?
            }
        }
        Ok(())
    }
}

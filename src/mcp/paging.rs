//! Cuts a list to what fits a language model's context.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

const DEFAULT_LIMIT: u32 = 20;
/// The most bytes of JSON in one page, whatever its limit. A page always has its first item.
const ROOM: usize = 16_000;

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
pub struct Paging {
    /// The most items to list. The default is 20, and a page of large items holds fewer.
    limit: Option<u32>,
    /// How many items to skip: the `next_offset` of the page before.
    #[serde(default)]
    offset: u32,
}

pub struct Page {
    pub items: Vec<Value>,
    total: usize,
    offset: usize,
}

impl Paging {
    pub fn with_default(self, limit: u32) -> Self {
        Self { limit: self.limit.or(Some(limit)), ..self }
    }

    /// The same number of items, from the start.
    pub fn first(self) -> Self {
        Self { offset: 0, ..self }
    }

    pub fn cut(self, all: Vec<Value>) -> Page {
        let (total, offset, mut size) = (all.len(), self.offset as usize, 0);
        let wanted = all.into_iter().skip(offset).take(self.limit.unwrap_or(DEFAULT_LIMIT).max(1) as usize);
        let items = wanted.take_while(|item| {
            let is_first = size == 0;
            size += item.to_string().len();
            is_first || size <= ROOM
        });
        Page { items: items.collect(), total, offset }
    }
}

impl Page {
    /// How many items come after it.
    pub fn left(&self) -> usize {
        self.total.saturating_sub(self.offset + self.items.len())
    }

    /// Says in `answer` how many items there are, and where the next page starts.
    pub fn describe(&self, answer: &mut Value) {
        answer["total"] = json!(self.total);
        answer["next_offset"] = json!((self.left() > 0).then(|| self.offset + self.items.len()));
    }

    /// Makes it the list that `answer` pages through.
    pub fn put(self, answer: &mut Value, name: &str) {
        self.describe(answer);
        answer[name] = self.items.into();
    }

    /// Makes it a lesser list of `answer`, with the count of what is left out.
    pub fn put_beside(self, answer: &mut Value, name: &str) {
        answer[format!("{name}_past_limit")] = json!(self.left());
        answer[name] = self.items.into();
    }
}

/// Cuts a list that `answer` has to its first items.
pub fn shorten(answer: &mut Value, name: &str) {
    if let Some(items) = answer.get_mut(name).and_then(Value::as_array_mut).map(std::mem::take) {
        Paging::default().cut(items).put_beside(answer, name);
    }
}

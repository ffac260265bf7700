//! The place that an entitlement's text points at.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Citation {
    pub file: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// As written.
    #[serde(default)]
    pub raw: String,
}

impl Citation {
    /// The first path in the text.
    pub fn first_in(text: &str) -> Option<Self> {
        text.split_whitespace().find_map(Self::of_word)
    }

    fn of_word(word: &str) -> Option<Self> {
        let raw = word.trim_start_matches(|c| "(\"'`[<".contains(c)).trim_end_matches(|c| ")\"'`]>.,;:!?".contains(c));
        let (file, line) = match raw.split_once(':') {
            // Of a range or a column, the first number is the line.
            Some((file, place)) => (file, Some(place.split(['-', ':']).next()?.parse().ok()?)),
            None => (raw, None),
        };
        let file = file.trim_start_matches("./");
        let (stem, extension) = file.rsplit('/').next()?.rsplit_once('.')?;
        let is_part = |part: &str| {
            !matches!(part, "" | "." | "..") && part.chars().all(|c| c.is_alphanumeric() || "_-.[]()@+$".contains(c))
        };
        let is_extension = extension.starts_with(char::is_alphabetic) && extension.chars().all(char::is_alphanumeric);
        // `e.g.` and `request.user` are no files.
        let is_file = line.is_some() || file.contains('/') || super::comment_marks(file).is_some();
        (!stem.is_empty() && is_extension && is_file && file.split('/').all(is_part)).then(|| Self {
            file: file.into(),
            line,
            raw: raw.into(),
        })
    }

    /// A citation may leave out leading folders.
    pub fn names(&self, path: &str) -> bool {
        path.strip_suffix(&self.file).is_some_and(|folders| folders.is_empty() || folders.ends_with('/'))
    }
}

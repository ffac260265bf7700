//! JavaScript that is put together from pieces of a file, and that remembers where each piece stands in it.

use std::ops::Range;

#[derive(Clone, Default)]
pub struct Code {
    text: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy)]
struct Piece {
    /// Where it starts in the code, and in the file.
    start: usize,
    written: usize,
    /// It is the file's own text. Any other piece stands at one point of the file.
    is_copy: bool,
}

impl Code {
    pub fn made(text: &str, at: usize) -> Self {
        Self::default().and(text, at)
    }

    pub fn copied(file: &str, range: Range<usize>) -> Self {
        let pieces = vec![Piece { start: 0, written: range.start, is_copy: true }];
        Self { text: file[range].to_owned(), pieces }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn push(&mut self, text: &str, at: usize) {
        self.pieces.push(Piece { start: self.text.len(), written: at, is_copy: false });
        self.text.push_str(text);
    }

    pub fn append(&mut self, other: Self) {
        let shift = self.text.len();
        self.pieces.extend(other.pieces.iter().map(|piece| Piece { start: piece.start + shift, ..*piece }));
        self.text.push_str(&other.text);
    }

    pub fn and(mut self, text: &str, at: usize) -> Self {
        self.push(text, at);
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.append(other);
        self
    }

    /// The whole then stands for `range`.
    pub fn between(self, before: &str, after: &str, range: &Range<usize>) -> Self {
        Self::made(before, range.start).then(self).and(after, range.end)
    }

    pub fn joined(items: impl IntoIterator<Item = Self>, at: usize) -> Self {
        items.into_iter().reduce(|all, item| all.and(", ", at).then(item)).unwrap_or_default()
    }

    /// For code that was made of a part of the file, which starts at `offset`.
    pub fn shifted(mut self, offset: usize) -> Self {
        self.pieces.iter_mut().for_each(|piece| piece.written += offset);
        self
    }

    pub fn truncate(&mut self, length: usize) {
        self.text.truncate(length);
        self.pieces.truncate(self.pieces.partition_point(|piece| piece.start < length));
    }

    /// The part of the file that a part of the code stands for.
    pub fn written(&self, range: Range<usize>) -> Range<usize> {
        let place = |offset: usize, inside: usize| {
            let piece = self.pieces[..self.pieces.partition_point(|piece| piece.start <= inside)].last();
            piece.map_or(0, |piece| piece.written + if piece.is_copy { offset - piece.start } else { 0 })
        };
        let start = place(range.start, range.start);
        start..if range.is_empty() { start } else { place(range.end, range.end - 1).max(start) }
    }
}

//! Searches data of any size or kind, a window at a time.

use std::io::{self, BufRead, BufReader, Read, Write};

use flate2::bufread::{DeflateDecoder, MultiGzDecoder};

use super::token::{LONGEST_KEY, NEAR, tokens};
use crate::syntax::facts::{QuickMatch, Secret};
use crate::syntax::ir::Span;

pub(super) const WINDOW: usize = 2 << 20;
/// A token that starts this close to a window's end may be cut, so it is left to the next window.
pub(super) const TAIL: usize = LONGEST_KEY + 2 * NEAR;

const GZIP: &[u8] = b"\x1f\x8b\x08";
const ZIP_ENTRY: &[u8] = b"PK\x03\x04";

/// The secrets in the data, each once. What gzip or zip has compressed is unpacked on the way.
pub fn find_in_stream(data: &mut dyn Read) -> io::Result<Vec<QuickMatch>> {
    let mut data = BufReader::with_capacity(64 << 10, data);
    let mut search = Search::default();
    let head = data.fill_buf()?;
    if head.starts_with(GZIP) {
        unpack(MultiGzDecoder::new(&mut data), &mut search)?;
    } else if head.starts_with(ZIP_ENTRY) {
        unzip(&mut data, &mut search)?;
    }
    io::copy(&mut data, &mut search)?;
    Ok(search.finish())
}

/// Damage ends the compressed part, and what follows is searched as it is.
fn unpack(mut decoder: impl Read, search: &mut Search) -> io::Result<()> {
    use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
    match io::copy(&mut decoder, search) {
        Err(error) if !matches!(error.kind(), InvalidData | InvalidInput | UnexpectedEof) => Err(error),
        _ => Ok(()),
    }
}

/// Passes all bytes on, with each deflated entry unpacked. It goes by the entries' own headers, since the list of
/// them is at the end of the stream.
fn unzip(data: &mut impl BufRead, search: &mut Search) -> io::Result<()> {
    const HEADER_BYTES: u64 = 26;
    const DEFLATED: u64 = 8;
    let mut piece = Vec::new();
    loop {
        piece.clear();
        data.by_ref().take(WINDOW as u64).read_until(ZIP_ENTRY[3], &mut piece)?;
        if piece.is_empty() {
            return Ok(());
        }
        search.write_all(&piece)?;
        if !piece.ends_with(ZIP_ENTRY) {
            continue;
        }
        piece.clear();
        data.by_ref().take(HEADER_BYTES).read_to_end(&mut piece)?;
        search.write_all(&piece)?;
        let field = |at: usize| piece.get(at..at + 2).map_or(0, |two| u64::from(u16::from_le_bytes([two[0], two[1]])));
        let (method, name_and_extras) = (field(4), field(22) + field(24));
        io::copy(&mut data.by_ref().take(name_and_extras), search)?;
        if method == DEFLATED {
            unpack(DeflateDecoder::new(data.by_ref()), search)?;
        }
    }
}

#[derive(Default)]
struct Search {
    window: Vec<u8>,
    /// The window's first bytes, which were searched before and are kept as context.
    searched: usize,
    lines_before: u32,
    found: Vec<QuickMatch>,
}

impl Write for Search {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.window.extend_from_slice(bytes);
        if self.window.len() >= WINDOW {
            let end = self.window.len() - TAIL;
            self.search_to(end);
            self.lines_before = self.lines_before.saturating_add(newlines(&self.window[..end - NEAR]));
            self.window.drain(..end - NEAR);
            self.searched = NEAR;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Search {
    fn finish(mut self) -> Vec<QuickMatch> {
        self.search_to(self.window.len());
        // A database repeats a value in its indexes and free pages.
        let mut seen = rustc_hash::FxHashSet::default();
        self.found.retain(|found| seen.insert(found.shape.clone()));
        self.found
    }

    fn search_to(&mut self, end: usize) {
        let (window, start) = (&self.window, self.searched);
        self.found.extend(secrets_in(window, start..end, self.lines_before));
        if holds_utf16(window) {
            let zeros = |to: usize| window[..to].iter().filter(|byte| **byte == 0).count();
            // One zero stays, so that the data is still known to be binary.
            let narrow: Vec<u8> = window.iter().copied().filter(|byte| *byte != 0).chain([0]).collect();
            self.found.extend(secrets_in(&narrow, start - zeros(start)..end - zeros(end), self.lines_before));
        }
    }
}

fn secrets_in(data: &[u8], starts: std::ops::Range<usize>, lines_before: u32) -> impl Iterator<Item = QuickMatch> {
    let (mut line, mut counted) = (lines_before.saturating_add(1), 0);
    tokens(data).filter(move |token| starts.contains(&token.start)).filter_map(move |token| {
        let value = token.real_value(data)?;
        line = line.saturating_add(newlines(&data[counted..token.start]));
        counted = token.start;
        Some(token.to_match(Span { line, column: 0, end_line: line, end_column: 0 }, Secret::new(&value, None)))
    })
}

fn newlines(data: &[u8]) -> u32 {
    memchr::memchr_iter(b'\n', data).count() as u32
}

/// Whether some run of ASCII is written with a zero between its letters, as Windows and Java write text.
fn holds_utf16(data: &[u8]) -> bool {
    const LETTERS: usize = 16;
    let is_wide = |run: &[u8]| run.chunks(2).all(|pair| pair[0] == 0 && pair[1].is_ascii_graphic());
    memchr::memchr_iter(0, data).any(|at| data.get(at..at + 2 * LETTERS).is_some_and(is_wide))
}

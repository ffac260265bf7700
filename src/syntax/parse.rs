//! Runs tree-sitter within a budget.

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::sync::OnceLock;

use tree_sitter::{Language, ParseOptions, ParseState, Parser};

use super::facts::Dialect;
use super::kinds::Vocabulary;
use super::limits::{MAX_READS_PER_BYTE, MAX_STEPS_PER_BYTE, Unreadable};

/// The text is handed over in pieces, so that a scanner that keeps rereading it can be counted.
const PIECE: usize = 1_024;
/// How many steps tree-sitter takes between two reports of progress.
const STEPS_PER_REPORT: usize = 100;
/// Small files get the budget of this size.
const SMALLEST_BUDGET: usize = 64 * 1_024;

thread_local! {
    static PARSERS: RefCell<[Option<Parser>; 4]> = RefCell::default();
}

impl Dialect {
    pub fn language(self) -> Language {
        super::quick::grammar(self).language()
    }

    pub(super) fn vocabulary(self) -> &'static Vocabulary {
        static VOCABULARIES: [OnceLock<Vocabulary>; 4] = [const { OnceLock::new() }; 4];
        VOCABULARIES[self as usize].get_or_init(|| Vocabulary::of(&self.language()))
    }
}

/// What is left of one file's parsing work, however often it is parsed.
pub struct Budget {
    reads: Cell<usize>,
    steps: Cell<usize>,
}

impl Budget {
    pub fn for_text(text: &str) -> Self {
        let size = text.len().max(SMALLEST_BUDGET);
        Self { reads: Cell::new(size * MAX_READS_PER_BYTE), steps: Cell::new(size * MAX_STEPS_PER_BYTE) }
    }

    fn is_spent(&self) -> bool {
        self.reads.get() == 0 || self.steps.get() == 0
    }

    pub fn parse(&self, text: &[u8], dialect: Dialect) -> Result<tree_sitter::Tree, Unreadable> {
        let mut read = |offset: usize, _| {
            let piece = text.get(offset..text.len().min(offset + PIECE)).filter(|_| !self.is_spent());
            self.reads.update(|left| left.saturating_sub(piece.map_or(0, <[u8]>::len)));
            piece.unwrap_or_default()
        };
        let (mut last_offset, mut stalled_weight) = (None, None);
        let mut report = |state: &ParseState| {
            let offset = state.current_byte_offset();
            stalled_weight = (last_offset.replace(offset) == Some(offset))
                .then(|| stalled_weight.unwrap_or_else(|| weight_of_comments(&text[..offset.min(text.len())])));
            self.steps.update(|left| left.saturating_sub(STEPS_PER_REPORT * (1 + stalled_weight.unwrap_or(0))));
            if self.is_spent() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        };
        let tree = PARSERS.with_borrow_mut(|parsers| {
            let parser = parsers[dialect as usize].get_or_insert_with(|| new_parser(dialect));
            // A parser that was stopped would otherwise resume the file before.
            parser.reset();
            parser.parse_with_options(&mut read, None, Some(ParseOptions::new().progress_callback(&mut report)))
        });
        tree.filter(|_| !self.is_spent()).ok_or(Unreadable::TooCostly)
    }
}

/// A parser that stands still may be closing a long chain, and then moves the comments that it has just read
/// at each step. It also stands still to balance the finished tree, so a run of ordinary length is free.
fn weight_of_comments(read: &[u8]) -> usize {
    const FREE_LINES: usize = 1_000;
    let lines = read.rsplit(|&byte| byte == b'\n').skip(1).map(<[u8]>::trim_ascii).filter(|line| !line.is_empty());
    let run = lines.take_while(|line| matches!(line[0], b'/' | b'*' | b'#'));
    run.filter(|line| line[0] != b'*').count().saturating_sub(FREE_LINES) / 4
}

fn new_parser(dialect: Dialect) -> Parser {
    let mut parser = Parser::new();
    parser.set_language(&dialect.language()).expect("the grammars match this tree-sitter");
    parser
}

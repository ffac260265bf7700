//! A value as the text that bugb could work out, and the holes in it that it could not show to be harmless.

use super::tree::Path;
use crate::analysis::domain::label::{FunctionRef, Site};
use crate::analysis::domain::value::HOLE;
use crate::analysis::limits::Limit;
use crate::rules::models::Kinds;
use crate::syntax::ir::Name;

/// What an exception that the code has caught is called.
pub const CAUGHT: &str = "an error";

#[derive(Clone, Default)]
pub struct Value {
    /// One text that it may be, with [`HOLE`] for each part that is not constant.
    pub text: String,
    pub holes: Vec<Hole>,
}

#[derive(Clone)]
pub struct Hole {
    pub origin: Origin,
    /// Where the search ended, and what the value is called there.
    pub read: Site,
    pub source: String,
    /// What it is called where it is put into text.
    pub name: String,
    /// Where it first meets constant text, with the order of that in its function.
    pub placed: Option<(Site, u32)>,
    pub before: String,
    pub after: String,
    pub marks: Marks,
    /// The calls that hand it on, the one nearest to the sink first.
    pub calls: Vec<Site>,
}

#[derive(Clone, PartialEq)]
pub enum Origin {
    Request,
    /// The address of the page that the code runs in.
    Page,
    /// The command line.
    Operator,
    /// A parameter of an entry point's handler.
    Handler,
    Parameter(FunctionRef, usize, Path),
    /// No entry point is known to give it, and the form of the code says that an outsider does.
    Presumed(Sign),
    /// What a query, a request or another process gave.
    Data,
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Registered,
    Controller,
    RequestObject,
    Upload,
    ArchiveEntry,
    Socket,
    Link,
}

impl Sign {
    pub fn phrase(self) -> &'static str {
        match self {
            Self::Registered => "given to a function that is registered for a route or a message",
            Self::Controller => "a field of what a controller is given",
            Self::RequestObject => "a field of a request",
            Self::Upload => "the name of an uploaded file",
            Self::ArchiveEntry => "the name of an archive's entry",
            Self::Socket => "read from a socket",
            Self::Link => "a link in a parsed document",
        }
    }
}

/// What was met between a hole's origin and its use.
#[derive(Clone, Copy, Default)]
pub struct Marks {
    pub cleared: Kinds,
    /// The kinds for which a test or a sanitiser that bugb cannot judge stands in the way, and where that is.
    pub doubted: Kinds,
    pub doubt: Option<Site>,
    /// A call that bugb could not read.
    pub unread: Option<Name>,
    /// It is named as a setting is.
    pub is_setting: bool,
    /// It only chooses the file whose content is used.
    pub names_file: bool,
    /// It is the name that a sender gave an uploaded file.
    pub names_upload: bool,
    /// The search for its origin met a limit.
    pub is_remote: bool,
}

impl Marks {
    pub fn doubting(kinds: Kinds, at: Site) -> Self {
        Self { doubted: kinds, doubt: (!kinds.is_empty()).then_some(at), ..Self::default() }
    }

    pub fn clearing(cleared: Kinds) -> Self {
        Self { cleared, ..Self::default() }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            cleared: self.cleared | other.cleared,
            doubted: self.doubted | other.doubted,
            doubt: self.doubt.or(other.doubt),
            unread: self.unread.or(other.unread),
            is_setting: self.is_setting || other.is_setting,
            names_file: self.names_file || other.names_file,
            names_upload: self.names_upload || other.names_upload,
            is_remote: self.is_remote || other.is_remote,
        }
    }
}

impl Hole {
    pub fn is_from_outside(&self) -> bool {
        matches!(self.origin, Origin::Request | Origin::Page | Origin::Handler | Origin::Presumed(_))
    }

    /// The whole text, with this hole in it.
    pub fn text(&self) -> String {
        format!("{}{HOLE}{}", self.before, self.after)
    }

    /// The holes of the argument that fills this one, which is a parameter.
    pub fn filled_with(&self, argument: Value, call: Site) -> impl Iterator<Item = Self> {
        argument.holes.into_iter().map(move |inner| {
            let is_named_here = inner.placed.is_none() && self.placed.is_some();
            Self {
                name: if is_named_here { self.name.clone() } else { inner.name },
                placed: inner.placed.or(self.placed),
                before: format!("{}{}", self.before, inner.before),
                after: format!("{}{}", inner.after, self.after),
                marks: inner.marks.and(self.marks),
                calls: [&self.calls[..], &[call], &inner.calls].concat(),
                ..inner
            }
        })
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.read, self.placed, &self.origin, &self.name) == (other.read, other.placed, &other.origin, &other.name)
            && (self.marks.cleared, self.marks.doubted) == (other.marks.cleared, other.marks.doubted)
            && self.before.chars().next_back() == other.before.chars().next_back()
    }
}

impl Value {
    pub fn constant(text: &str) -> Self {
        Self { text: text.to_owned(), holes: Vec::new() }
    }

    /// A number, a setting or the like.
    pub fn harmless() -> Self {
        Self { text: HOLE.to_string(), holes: Vec::new() }
    }

    pub fn hole(origin: Origin, read: Site, name: String) -> Self {
        let (before, after, marks, calls) = Default::default();
        let hole = Hole { origin, read, source: name.clone(), name, placed: None, before, after, marks, calls };
        Self { holes: vec![hole], ..Self::harmless() }
    }

    pub fn has_text(&self) -> bool {
        self.text.contains(|letter| letter != HOLE)
    }

    pub fn marked(mut self, marks: Marks) -> Self {
        self.holes.iter_mut().for_each(|hole| hole.marks = hole.marks.and(marks));
        self.holes.retain(|hole| hole.marks.cleared != Kinds::ALL);
        self
    }

    /// It has been through something that leaves none of its text as it was.
    pub fn reshaped(mut self) -> Self {
        self.holes.iter_mut().for_each(|hole| (hole.before, hole.after, hole.placed) = Default::default());
        Self { holes: self.holes, ..Self::harmless() }
    }

    pub fn add(&mut self, hole: Hole) {
        if self.holes.iter().any(|known| known.is_like(&hole)) {
            return;
        }
        if self.holes.len() < Limit::Holes.most() {
            self.holes.push(hole);
        } else if let Some(least) = self.holes.iter_mut().rfind(|known| known.weight() < hole.weight()) {
            *least = hole;
        }
    }

    pub fn any_of(values: impl IntoIterator<Item = Self>) -> Self {
        let mut all = Self::default();
        for value in values {
            if value.text.len() > all.text.len() {
                all.text = value.text;
            }
            value.holes.into_iter().for_each(|hole| all.add(hole));
        }
        all
    }

    /// The parts one after another, each with its name if it has one.
    pub fn joined(parts: Vec<(Self, Option<String>)>, at: (Site, u32)) -> Self {
        let has_text = parts.iter().any(|(part, _)| part.has_text());
        let mut whole = Self::default();
        for (part, name) in parts {
            let text = if whole.text.len() < Limit::Text.most() { part.text.as_str() } else { tail(&part.text) };
            whole.holes.iter_mut().for_each(|hole| hole.after.push_str(text));
            for mut hole in part.holes {
                hole.before.insert_str(0, &whole.text);
                if has_text && hole.placed.is_none() {
                    hole.placed = Some(at);
                    hole.name = name.clone().filter(|name| !name.is_empty()).unwrap_or(hole.name);
                }
                whole.add(hole);
            }
            whole.text.push_str(text);
        }
        whole
    }
}

impl Hole {
    /// Which holes are kept when there are too many.
    fn weight(&self) -> (bool, bool, bool) {
        (self.marks.cleared.is_empty(), self.is_from_outside(), !self.marks.is_setting)
    }
}

/// Of text that is already long, only the last line of each further part is kept.
fn tail(text: &str) -> &str {
    let line = text.rsplit('\n').next().unwrap_or(text);
    &line[line.ceil_char_boundary(line.len().saturating_sub(Limit::Text.most()))..]
}

//! The tags of a page, and what it means to print a value at each place in it.

use std::ops::Range;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, State, Tokenizer};

use super::words::WORDS;

/// How far back a script's line is read, to tell whether a place is inside a string.
const LONGEST_LINE: usize = 1_000;

/// A stretch of a template language within a page.
#[derive(Clone)]
pub struct Island {
    pub range: Range<usize>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Prints,
    Silent,
    /// It starts another branch of a choice.
    Otherwise,
    Ends,
}

pub struct Tag {
    pub range: Range<usize>,
    pub name: Range<usize>,
    pub attributes: Vec<Attribute>,
    pub kind: TagKind,
    /// What a `script` or a `style` holds.
    pub content: Option<Range<usize>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum TagKind {
    Start,
    SelfClosing,
    End,
}

pub struct Attribute {
    pub name: Range<usize>,
    pub value: Option<Range<usize>>,
}

/// What escaping HTML is worth where a value is printed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
    /// It is enough.
    Text,
    /// The value starts an address, and can choose its scheme.
    Link,
    /// The value is code, which needs none of the characters that are escaped.
    Script,
    /// A space in the value starts another attribute.
    Unquoted,
}

pub struct Page<'t> {
    pub text: &'t str,
    /// The same, with every island painted over.
    masked: Vec<u8>,
    pub tags: Vec<Tag>,
    pub comments: Vec<Range<usize>>,
    /// Where a tag or a script starts that the file does not finish.
    pub unfinished: Option<usize>,
}

enum Event {
    Opens,
    Name,
    Value,
    Closes(TagKind),
    Ends,
    Comment,
}

impl<'t> Page<'t> {
    pub fn read(text: &'t str, islands: &[Island]) -> Self {
        // Character references would only cost time.
        let mut masked = text.replace(['&', '\0'], "_").into_bytes();
        for Island { range, role } in islands {
            masked[range.clone()].fill(if *role == Role::Prints { b'_' } else { b' ' });
        }
        let mut page = Self { text, masked: Vec::new(), tags: Vec::new(), comments: Vec::new(), unfinished: None };
        page.tokenise(&masked);
        Self { masked, ..page }
    }

    fn tokenise(&mut self, masked: &[u8]) {
        let emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, span: Span<usize>| {
            let event = match event {
                CallbackEvent::OpenStartTag { .. } => Event::Opens,
                CallbackEvent::AttributeName { .. } => Event::Name,
                CallbackEvent::AttributeValue { .. } => Event::Value,
                CallbackEvent::CloseStartTag { self_closing: true } => Event::Closes(TagKind::SelfClosing),
                CallbackEvent::CloseStartTag { .. } => Event::Closes(TagKind::Start),
                CallbackEvent::EndTag { .. } => Event::Ends,
                CallbackEvent::Comment { .. } => Event::Comment,
                _ => return None,
            };
            Some((event, span.start, span.end))
        });
        let (mut tokens, mut open) = (Tokenizer::new_with_emitter(masked, emitter), None::<Tag>);
        while let Some(Ok((event, start, end))) = tokens.next() {
            let start = self.text.floor_char_boundary(start);
            let range = start..self.text.floor_char_boundary(end).max(start);
            match (event, &mut open) {
                (Event::Opens, _) => open = Some(self.tag_at(masked, range, TagKind::Start)),
                (Event::Name, Some(tag)) => tag.attributes.push(Attribute { name: range, value: None }),
                (Event::Value, Some(Tag { attributes, .. })) => {
                    attributes.last_mut().into_iter().for_each(|last| last.value = Some(range.clone()));
                }
                (Event::Closes(kind), open @ Some(_)) => {
                    let Some(tag) = open.take() else { continue };
                    let name = &self.text[tag.name.clone()];
                    // `<Script>` is a component.
                    let is_raw = kind == TagKind::Start && ["script", "style", "SCRIPT", "STYLE"].contains(&name);
                    if is_raw {
                        tokens.set_state(State::RawText);
                        self.unfinished = Some(tag.range.start);
                    }
                    let content = is_raw.then_some(range.end..masked.len());
                    self.tags.push(Tag { range: tag.range.start..range.end, kind, content, ..tag });
                }
                (Event::Ends, _) => {
                    if let Some(content) = self.tags.last_mut().and_then(|last| last.content.as_mut()) {
                        (content.end, self.unfinished) = (range.start.max(content.start), None);
                    }
                    self.tags.push(self.tag_at(masked, range, TagKind::End));
                }
                (Event::Comment, _) => self.comments.push(range),
                _ => {}
            }
        }
        self.unfinished = self.unfinished.or(open.map(|tag| tag.range.start));
    }

    fn tag_at(&self, masked: &[u8], range: Range<usize>, kind: TagKind) -> Tag {
        let start = self.text.ceil_char_boundary(range.start + if kind == TagKind::End { 2 } else { 1 });
        let length = masked[start..].iter().take_while(|byte| !byte.is_ascii_whitespace() && !b"/>".contains(byte));
        Tag { name: start..start + length.count(), range, attributes: Vec::new(), kind, content: None }
    }

    pub fn at(&self, range: &Range<usize>) -> &'t str {
        &self.text[range.clone()]
    }

    /// An attribute with no value has an empty one.
    pub fn attribute(&self, tag: &Tag, name: &str) -> Option<&'t str> {
        let found = tag.attributes.iter().find(|it| self.at(&it.name).eq_ignore_ascii_case(name))?;
        Some(found.value.as_ref().map_or("", |value| self.at(value)))
    }

    /// The code of a script that is run.
    pub fn script_in(&self, tag: &Tag) -> Option<Range<usize>> {
        let content = tag.content.clone().filter(|_| self.at(&tag.name).eq_ignore_ascii_case("script"))?;
        let is_run = |kind: &str| kind.is_empty() || WORDS.script_types.has_in_any_case(kind);
        self.attribute(tag, "type").is_none_or(is_run).then_some(content)
    }

    pub fn scripts(&self) -> impl Iterator<Item = Range<usize>> {
        self.tags.iter().filter_map(|tag| self.script_in(tag))
    }

    /// The code of each event handler and `javascript:` address that names the page's address or a way to write HTML.
    pub fn handlers(&self) -> Vec<Range<usize>> {
        let handlers = self.tags.iter().flat_map(|tag| &tag.attributes).filter_map(|attribute| {
            let value = attribute.value.clone()?;
            let (name, written) = (self.at(&attribute.name), self.at(&value));
            let code = written.strip_prefix("javascript:").or(is_handler(name).then_some(written))?;
            let is_quoted = matches!(self.masked[value.start.saturating_sub(1)], b'"' | b'\'');
            // A character reference would not parse.
            let is_plain =
                is_quoted && !["&quot;", "&amp;", "&#", "&lt;", "&gt;", "&apos;"].iter().any(|it| code.contains(it));
            (is_plain && WORDS.handler_words.has_part_of(code)).then_some(value.end - code.len()..value.end)
        });
        handlers.collect()
    }

    /// The last tag that starts at or before this offset.
    pub fn tag_before(&self, at: usize) -> Option<&Tag> {
        self.tags[..self.tags.partition_point(|tag| tag.range.start <= at)].last()
    }

    pub fn place(&self, at: usize) -> Place {
        let Some(tag) = self.tag_before(at) else { return Place::Text };
        if let Some(script) = self.script_in(tag).filter(|script| script.contains(&at)) {
            return place_in_script(&self.masked[script.start.max(at.saturating_sub(LONGEST_LINE))..at]);
        }
        if !tag.range.contains(&at) {
            return Place::Text;
        }
        let before = tag.attributes[..tag.attributes.partition_point(|it| it.name.start <= at)].last();
        // What is printed among the attributes is nearly always markup that a library made.
        let Some((name, value)) = before.and_then(|it| Some((&it.name, it.value.as_ref()?))) else {
            return Place::Text;
        };
        match () {
            () if !value.contains(&at) => Place::Text,
            () if !matches!(self.masked[value.start.saturating_sub(1)], b'"' | b'\'') => Place::Unquoted,
            () => place_in_attribute(self.at(&tag.name), self.at(name), &self.masked[value.start..at]),
        }
    }
}

fn is_handler(attribute: &str) -> bool {
    attribute.get(..2).is_some_and(|it| it.eq_ignore_ascii_case("on"))
        && attribute.len() > 4
        && !attribute.contains('-')
}

/// The browser undoes the escaping before it runs a handler or a `javascript:` address.
pub fn place_in_attribute(tag: &str, name: &str, before: &[u8]) -> Place {
    let starts = |text: &[u8], with: &[u8]| text.get(..with.len()).is_some_and(|it| it.eq_ignore_ascii_case(with));
    let before = before.trim_ascii_start();
    match () {
        () if is_handler(name) || name.eq_ignore_ascii_case("srcdoc") || starts(before, b"javascript:") => {
            Place::Script
        }
        () if before.is_empty() && WORDS.is_link(tag, name) => Place::Link,
        () => Place::Text,
    }
}

/// Escaped text cannot leave a quoted string or a comment.
pub fn place_in_script(before: &[u8]) -> Place {
    let line = before.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    let (mut quote, mut bytes) = (None, line.iter().peekable());
    while let Some(&byte) = bytes.next() {
        match (quote, byte) {
            (Some(_), b'\\') => drop(bytes.next()),
            (Some(open), _) if open == byte => quote = None,
            (None, b'"' | b'\'') => quote = Some(byte),
            (None, b'/') if bytes.peek() == Some(&&b'/') => return Place::Text,
            _ => {}
        }
    }
    if quote.is_some() || line.len() >= LONGEST_LINE { Place::Text } else { Place::Script }
}

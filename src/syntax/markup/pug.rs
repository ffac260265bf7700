//! Pug templates, whose lines are tags, text or JavaScript, and whose indentation makes the blocks.

use std::ops::Range;

use super::code::Code;
use super::html::{Attribute, Island, Place, Role, Tag, TagKind, place_in_attribute, place_in_script};
use super::scan::{self, is_in_name, quoted};
use super::writer::Writer;

/// A line, with the further lines that its attributes run over.
pub struct Line {
    pub indent: usize,
    pub range: Range<usize>,
    /// The lines under it, if they are text or code and no lines of Pug.
    block: Option<Range<usize>>,
}

pub fn lines(text: &str, whole: Range<usize>) -> Vec<Line> {
    let end_of_line = |at: usize| text[at..whole.end].find('\n').map_or(whole.end, |length| at + length);
    let (mut lines, mut next, mut has_closers) = (Vec::new(), whole.start, true);
    while next < whole.end {
        let mut range = scan::trimmed(text, next..end_of_line(next));
        let indent = range.start - next;
        next = end_of_line(next) + 1;
        if range.is_empty() {
            continue;
        }
        let (_, rest) = scan::split_start(text, &range, is_in_tag);
        if has_closers && text[rest.clone()].starts_with('(') && rest.start > range.start {
            let close = scan::closing(text, rest.start, whole.end);
            has_closers = close.is_some();
            next = close.map_or(next, |close| end_of_line(close) + 1);
            range = scan::trimmed(text, range.start..next - 1);
        }
        let written = &text[range.clone()];
        let is_tag_alone = || tag_of(text, &range).is_some_and(|(_, rest)| matches!(&text[rest], "" | "."));
        let has_block = written.starts_with("//")
            || written.starts_with(':')
            || written == "-"
            || (written.ends_with('.') && is_tag_alone());
        let start = next.min(whole.end);
        while has_block && next < whole.end {
            let inner = scan::trimmed(text, next..end_of_line(next));
            if !inner.is_empty() && inner.start - next <= indent {
                break;
            }
            next = end_of_line(next) + 1;
        }
        lines.push(Line { indent, range, block: has_block.then(|| start..next.min(whole.end)) });
    }
    lines
}

fn is_in_tag(letter: char) -> bool {
    is_in_name(letter) || "-.#+".contains(letter)
}

/// The tag that a line starts with, and what follows it. An attribute's value is its code.
pub fn tag_of(text: &str, line: &Range<usize>) -> Option<(Tag, Range<usize>)> {
    let (name, _) = scan::split_start(text, line, |it| is_in_name(it) || it == '-');
    let (mut at, mut attributes) = (name.end, Vec::new());
    loop {
        let rest = &text[at..line.end];
        if rest.starts_with('(') {
            let close = scan::closing(text, at, line.end)?;
            attributes.extend(attributes_in(text, at + 1..close));
            at = close + 1;
        } else if rest.starts_with("&attributes(") {
            at = scan::closing(text, at + "&attributes".len(), line.end)? + 1;
        } else if rest.starts_with(['.', '#']) && rest[1..].starts_with(|it| is_in_name(it) || it == '-') {
            at = scan::split_start(text, &(at + 1..line.end), |it| is_in_name(it) || it == '-').0.end;
        } else {
            let tag = Tag { range: line.start..at, name, attributes, kind: TagKind::Start, content: None };
            return Some((tag, at..line.end));
        }
    }
}

fn attributes_in(text: &str, mut rest: Range<usize>) -> Vec<Attribute> {
    let mut attributes = Vec::new();
    loop {
        rest = scan::split_start(text, &rest, |it| it == ',' || it.is_whitespace()).1;
        let (name, after) = scan::split_start(text, &rest, |it| !it.is_whitespace() && !",=!".contains(it));
        if name.is_empty() {
            return attributes;
        }
        let sign = ["=", "!="].into_iter().find(|sign| text[after.clone()].starts_with(sign));
        let value = sign.map(|sign| scan::trimmed(text, after.start + sign.len()..after.end));
        let value = value.map(|value| value.start..value.start + length_of_value(&text[value]));
        rest = value.as_ref().map_or(after.start, |value| value.end)..after.end;
        attributes.push(Attribute { name, value });
    }
}

/// A value ends at a comma, or at a space that has no operator on either side.
fn length_of_value(code: &str) -> usize {
    let is_operator = |letter: char| "+-*/%?:&|=<>!.".contains(letter);
    let ends = |&(at, byte, depth): &(usize, u8, usize)| {
        let is_first_space = byte.is_ascii_whitespace() && !code[..at].ends_with(char::is_whitespace);
        let goes_on = || {
            let next = code[at..].trim_start();
            let is_binding = next.starts_with(':') && next[1..].starts_with(char::is_alphabetic);
            code[..at].ends_with(is_operator) || (next.starts_with(is_operator) && !is_binding)
        };
        depth == 0 && (byte == b',' || (is_first_space && !goes_on()))
    };
    scan::outside_strings(code).find(ends).map_or(code.len(), |(at, ..)| at)
}

struct Template<'w, 't> {
    writer: &'w mut Writer<'t>,
    parent: Option<(Code, Range<usize>)>,
    scripts: Vec<Range<usize>>,
    holes: Vec<Island>,
}

pub fn write(writer: &mut Writer) {
    let lines = lines(writer.text, 0..writer.text.len());
    writer.begin_template();
    writer.code.push("const locals = $$context;\nwith ($$context) {\n", 0);
    let mut template = Template { writer, parent: None, scripts: Vec::new(), holes: Vec::new() };
    let mut indents: Vec<usize> = Vec::new();
    for (at, line) in lines.iter().enumerate() {
        let has_children = lines.get(at + 1).is_some_and(|next| next.indent > line.indent);
        while indents.pop_if(|indent| *indent >= line.indent).is_some() {
            template.writer.close_innermost(line.range.start);
        }
        if template.line(line, has_children).is_none() {
            template.writer.broken.push(line.range.clone());
        }
        indents.resize(template.writer.depth(), line.indent);
    }
    let Template { parent, scripts, holes, .. } = template;
    indents.iter().for_each(|_| writer.close_innermost(writer.text.len()));
    parent.into_iter().for_each(|(parent, range)| writer.extend(parent, &range));
    writer.code.push("\n}", writer.text.len());
    writer.end_function();
    writer.page_scripts(scripts.into_iter(), &[], &holes);
}

impl Template<'_, '_> {
    fn line(&mut self, line: &Line, has_children: bool) -> Option<()> {
        let (text, range, at) = (self.writer.text, &line.range, line.range.start);
        let (word, rest) = scan::split_start(text, range, |it| is_in_name(it) || it == '-');
        let is_keyword = rest.start > word.end || rest.is_empty() || text[rest.clone()].starts_with('(');
        let file = Code::made(&quoted(&text[rest.clone()]), at);
        match &text[word] {
            _ if text[range.clone()].starts_with("//") => {
                let start = at + if text[at..].starts_with("//-") { 3 } else { 2 };
                self.writer.comments.push(start..line.block.as_ref().map_or(range.end, |block| block.end));
            }
            _ if text[at..].starts_with(':') => {}
            _ if text[at..].starts_with('-') => self.code(line, has_children),
            _ if text[at..].starts_with('+') => {
                let (name, rest) = scan::split_start(text, &(at + 1..range.end), |it| is_in_name(it) || it == '-');
                if text[rest.clone()].starts_with('(') {
                    let arguments = self.writer.copy(&(rest.start..scan::closing(text, rest.start, rest.end)? + 1));
                    self.writer.statement(Code::made(&mixin(&text[name]), at).then(arguments), range.end);
                }
            }
            "if" if is_keyword => self.open(self.writer.operand(&rest).between("if ", " {\n", range), at, ""),
            "unless" if is_keyword => self.open(self.writer.operand(&rest).between("if (!", ") {\n", range), at, ""),
            "else" | "when" | "default" | "case" | "while" if is_keyword => {
                self.open(Code::made("if ($$.unknown) {\n", at), at, "")
            }
            "each" | "for" if is_keyword => {
                let sign = scan::find(text, &rest, &[" in ", " of "])?;
                let item = &text
                    [rest.start..scan::find(text, &(rest.start..sign.start), &[","]).unwrap_or(sign.clone()).start];
                let items = self.writer.operand(&(sign.end..rest.end));
                self.open(items.between(&format!("for (const {item} of "), ") {\n", range), at, item);
            }
            "mixin" if is_keyword => {
                let (name, params) = scan::split_start(text, &rest, |it| is_in_name(it) || it == '-');
                let params = if params.is_empty() { Code::made("()", at) } else { self.writer.copy(&params) };
                let opening = params.between(&format!("{} = function ", mixin(&text[name])), " {\n", range);
                self.writer.open("mixin", at, opening, "};\n", Vec::new());
            }
            "include" if is_keyword => self.writer.include(file, self.writer.context(at), range),
            "extends" | "extend" if is_keyword => self.parent = Some((file, range.clone())),
            "block" if is_keyword && !text[rest.clone()].contains(' ') => {
                self.writer.open_inherited("block", &text[rest], at, self.parent.is_some());
            }
            "block" | "append" | "prepend" | "doctype" if is_keyword => {}
            _ => self.element(line)?,
        }
        Some(())
    }

    fn open(&mut self, opening: Code, at: usize, pattern: &str) {
        self.writer.open("", at, opening, "}\n", scan::names_in(pattern));
    }

    /// Pug puts braces around what is indented under a line of code.
    fn code(&mut self, line: &Line, has_children: bool) {
        let range = line.block.clone().unwrap_or(line.range.start + 1..line.range.end);
        let (code, written) = (self.writer.copy(&range), self.writer.text[range.clone()].trim());
        let goes_on = written.starts_with("else") || written.starts_with(['}', ')']);
        let code = Code::made(if goes_on { "" } else { ";" }, range.start).then(code).and("\n", range.end);
        if has_children && line.block.is_none() {
            self.writer.open("", range.start, code.and("{\n", range.end), "}\n", Vec::new());
            self.writer.statement(Code::default(), range.end);
        } else {
            self.writer.keep(code);
        }
    }

    fn element(&mut self, line: &Line) -> Option<()> {
        let (text, mut range) = (self.writer.text, line.range.clone());
        loop {
            let (tag, rest) = tag_of(text, &range)?;
            tag.attributes.iter().for_each(|attribute| self.attribute(&tag, attribute));
            let after = |length: usize| scan::trimmed(text, rest.start + length..rest.end);
            match &text[rest.clone()] {
                written if written.starts_with(": ") => range = after(2),
                written if written.starts_with("!=") => {
                    self.writer.print_raw(self.writer.operand(&after(2)), &after(2), &rest);
                    return Some(());
                }
                written if written.starts_with('=') => {
                    let place = if &text[tag.name] == "script" { Place::Script } else { Place::Text };
                    self.writer.print(self.writer.operand(&after(1)), place, &rest);
                    return Some(());
                }
                _ => {
                    let is_typed = tag.attributes.iter().any(|it| {
                        let kind = it.value.clone().filter(|_| &text[it.name.clone()] == "type");
                        kind.is_some_and(|kind| {
                            !text[kind.clone()].contains("script") && !text[kind].contains("module")
                        })
                    });
                    let is_script = &text[tag.name] == "script" && !is_typed;
                    self.scripts.extend(line.block.clone().filter(|_| is_script));
                    return self.text(line.block.clone().unwrap_or(rest), is_script);
                }
            }
        }
    }

    fn attribute(&mut self, tag: &Tag, attribute: &Attribute) {
        let text = self.writer.text;
        let Some(value) = attribute.value.as_ref().filter(|value| !value.is_empty()) else { return };
        let (whole, name) = (attribute.name.start..value.end, &text[attribute.name.clone()]);
        let is_constant = text[value.clone()].starts_with(['"', '\''])
            && scan::string_end(text.as_bytes(), value.start) == Ok(value.end);
        match () {
            () if is_constant => {}
            () if text[attribute.name.end..value.start].contains('!') => {
                self.writer.call("html", self.writer.operand(value), &whole)
            }
            () => self.writer.print(
                self.writer.operand(value),
                place_in_attribute(&text[tag.name.clone()], name, b""),
                &whole,
            ),
        }
    }

    /// Text, with `#{escaped}` and `!{raw}` values in it.
    fn text(&mut self, range: Range<usize>, is_script: bool) -> Option<()> {
        let (text, mut next) = (self.writer.text, range.start);
        while let Some(open) = text[next..range.end].find('{').map(|at| next + at) {
            next = open + 1;
            let before = &text[range.start..open];
            if !before.ends_with(['#', '!']) || before[..before.len() - 1].ends_with('\\') {
                continue;
            }
            let close = scan::closing(text, open, range.end)?;
            let (inner, whole) = (open + 1..close, open - 1..close + 1);
            let place = if is_script { place_in_script(before.as_bytes()) } else { Place::Text };
            match before.ends_with('!') {
                true => self.writer.print_raw(self.writer.operand(&inner), &inner, &whole),
                false => self.writer.print(self.writer.operand(&inner), place, &whole),
            }
            next = whole.end;
            self.holes.push(Island { range: whole, role: Role::Prints });
        }
        Some(())
    }
}

/// Mixins are shared with the templates that include their file.
fn mixin(name: &str) -> String {
    format!("$$.filter[{}]", quoted(&format!("+{name}")))
}

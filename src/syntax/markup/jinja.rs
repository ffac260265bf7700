//! Jinja, Nunjucks and Django templates.

use std::ops::Range;

use super::code::Code;
use super::expressions::{Parser, variable};
use super::html::{Island, Page, Place, Role};
use super::scan::{self, is_in_name};
use super::words::WORDS;
use super::writer::Writer;

const BRANCHES: [&str; 4] = ["else", "elif", "elseif", "empty"];
const CONTROLS: [&str; 18] = [
    "if",
    "ifequal",
    "ifnotequal",
    "for",
    "asyncEach",
    "asyncAll",
    "with",
    "set",
    "do",
    "macro",
    "import",
    "from",
    "block",
    "extends",
    "autoescape",
    "raw",
    "verbatim",
    "comment",
];

struct Template<'w, 't> {
    writer: &'w mut Writer<'t>,
    page: &'w Page<'t>,
    /// The macros and imports so far, and the macros that other templates may import.
    defined: Vec<String>,
    exported: Vec<String>,
    parent: Option<(Code, Range<usize>)>,
    /// Whether each open `autoescape` block escapes.
    escapes: Vec<bool>,
}

/// Unless the file `is_template` for sure, what does not parse may be meant for a library in the browser.
pub fn write(writer: &mut Writer, is_template: bool) {
    let text = writer.text;
    let mut islands = islands(writer);
    if !is_template {
        islands.retain(|it| Parser::new(text, &inside(text, &it.range), &[]).whole().is_some());
    }
    let page = Page::read(text, &islands);
    if !islands.is_empty() {
        writer.begin_template();
        if page.tags.is_empty() && !text.contains("extends") {
            writer.code.push("'no tags';\n", 0);
        }
        let (defined, exported, escapes) = Default::default();
        let mut template = Template { writer, page: &page, defined, exported, parent: None, escapes };
        islands.iter().for_each(|island| template.island(&island.range));
        template.finish();
    }
    writer.rest_of_page(&page, &islands);
}

fn islands(writer: &mut Writer) -> Vec<Island> {
    let (text, mut islands, mut next) = (writer.text, Vec::new(), 0);
    let mut is_missing = [false; 3];
    while let Some(start) = memchr::memchr(b'{', &text.as_bytes()[next..]).map(|at| next + at) {
        next = start + 1;
        let Some(kind) = ["{{", "{%", "{#"].iter().position(|opening| text[start..].starts_with(opening)) else {
            continue;
        };
        let closing = ["}}", "%}", "#}"][kind];
        let first = if is_missing[kind] { None } else { text[start + 2..].find(closing) };
        is_missing[kind] = first.is_none();
        let end = if closing == "#}" {
            first.map(|at| start + at + 4)
        } else {
            first.and_then(|_| end_of(text, start, closing))
        };
        let Some(mut end) = end else {
            // A style sheet may have `{#id`.
            writer.broken.extend((closing != "#}").then_some(start..start + 2));
            next += 1;
            continue;
        };
        let word = &text[scan::split_start(text, &inside(text, &(start..end)), is_in_name).0];
        let role = match closing {
            "}}" => Role::Prints,
            "#}" => {
                writer.comments.push(start + 2..end - 2);
                Role::Silent
            }
            _ => role_of(word),
        };
        next = end;
        // Tornado's `raw` prints what follows it.
        let is_alone = word.len() == inside(text, &(start..end)).len();
        if closing == "%}" && (["verbatim", "comment"].contains(&word) || (word == "raw" && is_alone)) {
            let ending = text[end..].find(&format!("end{word}")).map(|at| end + at);
            next = ending.and_then(|at| text[..at].rfind("{%")).filter(|at| *at >= end).unwrap_or_else(|| {
                writer.fault(start);
                text.len()
            });
            if word == "comment" {
                writer.comments.push(end..next);
                end = next;
            }
        }
        islands.push(Island { range: start..end, role });
    }
    islands
}

/// The offset just past the tag, unless another starts first.
fn end_of(text: &str, start: usize, closing: &str) -> Option<usize> {
    let inner = &text[start + 2..];
    let mut braces = 0usize;
    for (at, byte, _) in scan::outside_strings(inner) {
        match byte {
            _ if braces == 0 && inner.as_bytes()[at..].starts_with(closing.as_bytes()) => return Some(start + at + 4),
            b'{' if matches!(inner.as_bytes().get(at + 1), Some(b'{' | b'%')) => break,
            b'{' => braces += 1,
            b'}' => braces = braces.saturating_sub(1),
            _ => {}
        }
    }
    // Django ends a tag even inside a string.
    let line = &inner[..inner.find(['\n', '{']).unwrap_or(inner.len())];
    line.find(closing).map(|at| start + at + 4)
}

/// A tag without its delimiters and the signs that trim space.
fn inside(text: &str, tag: &Range<usize>) -> Range<usize> {
    let (start, end) = (tag.start + 2, text.floor_char_boundary(tag.end - 2).max(tag.start + 2));
    let start = start + usize::from(text[start..end].starts_with(['-', '+']));
    scan::trimmed(text, start..end - usize::from(text[start..end].ends_with(['-', '+'])))
}

fn role_of(tag: &str) -> Role {
    match () {
        () if BRANCHES.contains(&tag) || tag.starts_with("plural") => Role::Otherwise,
        () if tag.starts_with("end") => Role::Ends,
        () if CONTROLS.contains(&tag) || tag.starts_with("blocktrans") || WORDS.silent_tags.has(tag) => Role::Silent,
        () => Role::Prints,
    }
}

/// The kind of block that a tag opens or ends, if it has a scope or a condition.
fn block_of(tag: &str) -> Option<&'static str> {
    Some(match tag {
        "if" | "ifequal" | "ifnotequal" | "ifchanged" => "if",
        "for" | "asyncEach" | "asyncAll" | "each" | "all" => "for",
        "with" => "with",
        "blocktrans" | "blocktranslate" => "blocktrans",
        "macro" => "macro",
        "block" => "block",
        _ => return None,
    })
}

impl<'t> Template<'_, 't> {
    fn island(&mut self, range: &Range<usize>) {
        let text = self.writer.text;
        let bound: Vec<_> = self.writer.bound().chain(&self.defined).cloned().collect();
        let inner = inside(text, range);
        let mut parser = Parser::new(text, &inner, &bound);
        let read = match &text[range.start..range.start + 2] {
            "{{" => self.output(&mut parser, &inner, range),
            "{%" => parser.name().and_then(|name| self.tag(name, &mut parser, range)),
            _ => Some(()),
        };
        if read.is_none() {
            self.writer.broken.push(range.clone());
        }
    }

    fn output(&mut self, parser: &mut Parser, inner: &Range<usize>, range: &Range<usize>) -> Option<()> {
        let place = self.page.place(range.start);
        parser.ignores_escaping = place != Place::Text;
        let value = parser.whole()?;
        match self.escapes.last() {
            _ if value.text().starts_with("$$.html(") && value.text().ends_with(')') => {
                self.writer.statement(value, range.end)
            }
            // Whatever a file with no tags makes, it is no page.
            _ if self.page.tags.is_empty() && self.parent.is_none() => self.writer.statement(value, range.end),
            Some(false) => self.writer.print_raw(value, inner, range),
            Some(true) if place == Place::Text => self.writer.statement(value, range.end),
            _ => self.writer.print(value, place, range),
        }
        Some(())
    }

    fn tag(&mut self, name: &str, parser: &mut Parser, range: &Range<usize>) -> Option<()> {
        let at = range.start;
        if let Some(kind) = block_of(name).filter(|_| !["each", "all"].contains(&name)) {
            let opened = self.block(name, kind, parser, range);
            if opened.is_none() {
                let opening = if kind == "if" { "if ($$.unknown) {" } else { "{" };
                self.writer.open(kind, at, Code::made(opening, at), "}\n", Vec::new());
            }
            return opened;
        }
        match name {
            _ if BRANCHES.contains(&name) => self.branch(name, parser, at)?,
            "autoescape" => self.escapes.push(!["off", "false", "False", "None"].iter().any(|word| parser.take(word))),
            "raw" if !parser.is_done() => self.writer.call("html", parser.whole()?, range),
            // Tornado ends every block so.
            "end" => self.writer.close_innermost(range.end),
            "endautoescape" => drop(self.escapes.pop()?),
            _ if name.starts_with("end") => {
                block_of(&name[3..]).into_iter().for_each(|it| self.writer.close(it, range.end))
            }
            "set" => self.set(parser, range)?,
            "do" => self.writer.statement(parser.whole()?, range.end),
            "extends" => self.parent = Some((parser.whole()?, range.clone())),
            "include" => self.include(parser, range)?,
            "import" | "from" => self.import(parser, range)?,
            // Its caller's body is read where it stands.
            "call" => drop(parser.whole().map(|call| self.writer.statement(call, range.end))),
            _ if CONTROLS.contains(&name) || WORDS.silent_tags.has(name) || WORDS.printing_tags.has(name) => {}
            // A library's tag may take any syntax at all.
            _ => drop(self.own_tag(name, parser, range)),
        }
        Some(())
    }

    fn block(&mut self, name: &str, kind: &'static str, parser: &mut Parser, range: &Range<usize>) -> Option<()> {
        let at = range.start;
        let (opening, bound) = match kind {
            "if" if name == "if" => (parser.whole()?.between("if (", ") {\n", range), Vec::new()),
            "if" => (Code::made("if ($$.unknown) {\n", at), Vec::new()),
            "for" => {
                let names: Vec<_> = parser.names()?.into_iter().map(variable).collect();
                let mut items = parser.take("in").then(|| parser.condition())??;
                if names.len() == 2 && items.text().ends_with(".items") {
                    items.truncate(items.text().len() - ".items".len());
                    items = items.between("$$.filter.items(", ")", range);
                }
                let pattern = if names.len() == 1 { names.concat() } else { format!("[{}]", names.join(", ")) };
                (items.between(&format!("for (const {pattern} of "), ") {\n", range), names)
            }
            "macro" => {
                let own = variable(parser.name()?);
                let written = parser.take("(").then(|| parser.arguments())??;
                let name_of = |code: &Code| {
                    let text = code.text().trim_start_matches("$$context.");
                    variable(text.split(' ').next().unwrap_or_default().trim_start_matches('.'))
                };
                let names: Vec<_> = written.iter().map(name_of).filter(|it| it.chars().all(is_in_name)).collect();
                self.exported.extend((self.writer.depth() == 0).then(|| own.clone()));
                let opening = Code::made(&format!("function {own}({}) {{\n", names.join(", ")), at);
                self.defined.push(own);
                self.writer.open(kind, at, opening, "}\n", names);
                // It may be called by name, whatever it holds.
                self.writer.statement(Code::default(), range.end);
                return Some(());
            }
            "block" => {
                let rest = &self.writer.text[range.end..];
                let own = &rest[..rest.find("endblock").unwrap_or(0)];
                let replaces = self.parent.is_some() && !own.contains("super");
                self.writer.open_inherited(kind, parser.name()?, at, replaces);
                return Some(());
            }
            _ => {
                let (names, values): (Vec<_>, Vec<_>) = bindings(parser)?.into_iter().unzip();
                let names: Vec<_> = names.into_iter().map(variable).collect();
                let opening = format!("for (const [{}] of [[", names.join(", "));
                (Code::joined(values, at).between(&opening, "]]) {\n", range), names)
            }
        };
        self.writer.open(kind, at, opening, "}\n", bound);
        Some(())
    }

    fn branch(&mut self, name: &str, parser: &mut Parser, at: usize) -> Option<()> {
        match self.writer.inside() {
            Some("if") if name.starts_with("el") && name != "else" => {
                self.writer.add(parser.whole()?.between("} else if (", ") {\n", &(at..at)));
            }
            // A library's block may have an `else` of its own, and two in a row would not parse.
            Some("if") => self.writer.add(Code::made("} else if (true) {\n", at)),
            Some("for") => self.writer.add(Code::made("} {\n", at)),
            _ => {}
        }
        Some(())
    }

    fn target(&self, name: &str) -> String {
        let own = variable(name);
        if self.writer.bound().any(|bound| *bound == own) { own } else { format!("$$context.{name}") }
    }

    fn set(&mut self, parser: &mut Parser, range: &Range<usize>) -> Option<()> {
        let mut targets: Vec<_> = parser.names()?.into_iter().map(|name| self.target(name)).collect();
        while parser.take(".") {
            *targets.last_mut()? += &format!(".{}", parser.name()?);
        }
        // With no value it captures its body, which is read where it stands.
        let value = if parser.take("=") { parser.whole()? } else { Code::made("''", range.end) };
        let target = if targets.len() == 1 { targets.concat() } else { format!("[{}]", targets.join(", ")) };
        self.assign(&target, value, range);
        Some(())
    }

    fn assign(&mut self, target: &str, value: Code, range: &Range<usize>) {
        self.writer.keep(value.between(&format!("{target} = "), ";\n", range));
    }

    fn include(&mut self, parser: &mut Parser, range: &Range<usize>) -> Option<()> {
        let name = parser.expression()?;
        let given = if parser.take("with") { bindings(parser).unwrap_or_default() } else { Vec::new() };
        let own = given
            .into_iter()
            .map(|(name, value)| Code::made(&format!("{}: ", scan::quoted(name)), range.start).then(value));
        let is_alone = self.writer.text[range.clone()].contains(" only ");
        let entries = (!is_alone).then(|| self.writer.context(range.start)).into_iter().chain(own);
        self.writer.include(name, Code::joined(entries, range.start), range);
        Some(())
    }

    fn import(&mut self, parser: &mut Parser, range: &Range<usize>) -> Option<()> {
        let file = parser.expression()?;
        let pattern = if parser.take("as") {
            self.defined.push_mut(variable(parser.name()?)).clone()
        } else {
            let mut entries = Vec::new();
            while (parser.take("import") || parser.take(",")) && !parser.is_done() {
                let name = variable(parser.name()?);
                let own = if parser.take("as") { variable(parser.name()?) } else { name.clone() };
                entries.push(format!("{name}: {own}"));
                self.defined.push(own);
            }
            format!("{{ {} }}", entries.join(", "))
        };
        self.assign(&format!("var {pattern}"), file.between("$$.include(", ", {...$$context}, $$off)", range), range);
        Some(())
    }

    fn own_tag(&mut self, name: &str, parser: &mut Parser, range: &Range<usize>) -> Option<()> {
        let arguments = Code::joined(parser.spaced_arguments()?, range.start);
        let call = arguments.between(&format!("$$.filter.{name}("), ")", range);
        match parser.take("as") {
            true => self.assign(&self.target(parser.name()?), call, range),
            false => self.writer.call("tag", Code::made(&format!("'{name}', "), range.start).then(call), range),
        }
        Some(())
    }

    fn finish(mut self) {
        self.writer.close_all();
        if let Some((parent, range)) = self.parent.take() {
            self.writer.extend(parent, &range);
        }
        self.writer.code.push(&format!("return {{ {} }};", self.exported.join(", ")), self.writer.text.len());
        self.writer.end_function();
    }
}

/// `a=x b=y`, `a = x, b = y` or `x as a`. A word that binds nothing, such as `trimmed`, is passed over.
fn bindings<'p>(parser: &mut Parser<'p>) -> Option<Vec<(&'p str, Code)>> {
    let mut bindings = Vec::new();
    while !parser.is_done() {
        match parser.keyword() {
            Some(name) => bindings.push((name, parser.expression()?)),
            None => {
                let value = parser.filtered()?;
                if parser.take("as") {
                    bindings.push((parser.name()?, value));
                }
            }
        }
        parser.take(",");
    }
    Some(bindings)
}

//! Writes the JavaScript that stands for a template or a component. Its blocks are always balanced, and one in which
//! nothing is printed is left out.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::code::Code;
use super::html::{Island, Page, Place, Role, Tag};
use super::scan::{is_in_name, quoted};
use crate::syntax::facts::Dialect;
use crate::syntax::limits::MAX_DEPTH;

pub struct Writer<'t> {
    pub text: &'t str,
    pub code: Code,
    /// The parts of the file that could not be read.
    pub broken: Vec<Range<usize>>,
    /// The inside of each of the markup's own comments.
    pub comments: Vec<Range<usize>>,
    /// The parts of the file that are scripts.
    pub scripts: Vec<Range<usize>>,
    /// The grammar that reads the code.
    pub grammar: Dialect,
    /// The fields that a component binds in both directions, as it spells them.
    pub edited: Vec<&'t str>,
    blocks: Vec<Block<'t>>,
    statements: usize,
    /// What has been printed as text since the last change of scope.
    printed: FxHashSet<String>,
    /// The blocks of a template that take the place of its parent's.
    replaced: Vec<String>,
}

struct Block<'t> {
    name: &'t str,
    at: usize,
    closing: &'static str,
    bound: Vec<String>,
    /// The length of the code, and the number of statements, before it.
    before: (usize, usize),
}

impl<'t> Writer<'t> {
    pub fn new(text: &'t str) -> Self {
        Self {
            text,
            code: Code::default(),
            broken: Vec::new(),
            comments: Vec::new(),
            scripts: Vec::new(),
            grammar: Dialect::JavaScript,
            edited: Vec::new(),
            blocks: Vec::new(),
            statements: 0,
            printed: FxHashSet::default(),
            replaced: Vec::new(),
        }
    }

    pub fn copy(&self, range: &Range<usize>) -> Code {
        Code::copied(self.text, range.clone())
    }

    /// A piece of the file as one operand. A comment at its end cannot swallow the bracket.
    pub fn operand(&self, range: &Range<usize>) -> Code {
        self.copy(range).between("(", "\n)", range)
    }

    pub fn fault(&mut self, at: usize) {
        self.broken.push(at..at);
    }

    pub fn note_page(&mut self, page: &Page) {
        let inside = |whole: &Range<usize>| {
            let inner = page.at(whole).strip_prefix("<!--")?.strip_suffix("-->")?;
            Some(whole.start + 4..whole.start + 4 + inner.len())
        };
        self.comments.extend(page.comments.iter().filter_map(inside));
        self.broken.extend(page.unfinished.map(|at| at..at));
    }

    pub fn note_language(&mut self, page: &Page, script: &Tag) {
        match page.attribute(script, "lang") {
            Some("ts" | "typescript") => self.grammar = Dialect::TypeScript,
            Some("tsx") => self.grammar = Dialect::Tsx,
            _ => {}
        }
    }

    /// Adds code that is needed only if its block holds a statement.
    pub fn add(&mut self, code: Code) {
        self.printed.clear();
        self.code.append(code);
    }

    /// Adds code that may bear on what is printed after its block.
    pub fn keep(&mut self, code: Code) {
        self.statements += 1;
        self.add(code);
    }

    pub fn statement(&mut self, code: Code, end: usize) {
        self.statements += 1;
        self.code.append(code.and(";\n", end));
    }

    /// `sink` is one of the functions of `$$`, which the models describe.
    pub fn call(&mut self, sink: &str, arguments: Code, range: &Range<usize>) {
        self.statement(arguments.between(&format!("$$.{sink}("), ")", range), range.end);
    }

    /// A value that the engine escapes. `$$off` tells whether the program has switched that off.
    pub fn print(&mut self, value: Code, place: Place, range: &Range<usize>) {
        match place {
            Place::Text if !self.printed.insert(value.text().to_owned()) => {}
            Place::Text => self.call("print", value.and(", $$off", range.end), range),
            Place::Link => self.call("link", value.and(", $$off", range.end), range),
            Place::Script => self.call("script", value, range),
            Place::Unquoted => self.call("attribute", value, range),
        }
    }

    pub fn print_raw(&mut self, value: Code, written: &Range<usize>, range: &Range<usize>) {
        // A layout is given the page that another template made.
        let is_layout = self.text[written.clone()].trim() == "body" && self.text.contains("<body");
        self.call(if is_layout { "layout" } else { "html" }, value, range);
    }

    pub fn open(&mut self, name: &'t str, at: usize, opening: Code, closing: &'static str, bound: Vec<String>) {
        if self.blocks.len() >= MAX_DEPTH as usize / 4 {
            return self.fault(at);
        }
        self.blocks.push(Block { name, at, closing, bound, before: (self.code.text().len(), self.statements) });
        self.add(opening);
    }

    /// The name of the innermost open block.
    pub fn inside(&self) -> Option<&'t str> {
        self.blocks.last().map(|block| block.name)
    }

    pub fn depth(&self) -> usize {
        self.blocks.len()
    }

    /// Ends the innermost block of this name. It is a fault if there is none, or if another is open inside it.
    pub fn close(&mut self, name: &str, at: usize) {
        let Some(position) = self.blocks.iter().rposition(|block| block.name == name) else { return self.fault(at) };
        self.close_unfinished(position + 1, at);
        self.close_innermost(at);
    }

    fn close_unfinished(&mut self, depth: usize, at: usize) {
        while let Some(block) = self.blocks.last().filter(|_| self.blocks.len() > depth) {
            self.fault(block.at);
            self.close_innermost(at);
        }
    }

    pub fn close_all(&mut self) {
        self.close_unfinished(0, self.text.len());
    }

    pub fn close_innermost(&mut self, at: usize) {
        match self.blocks.pop() {
            Some(Block { before, .. }) if before.1 == self.statements => self.code.truncate(before.0),
            Some(block) => self.code.push(block.closing, at),
            None => {}
        }
        self.printed.clear();
    }

    /// The names that the open blocks bind.
    pub fn bound(&self) -> impl Iterator<Item = &String> {
        self.blocks.iter().flat_map(|block| &block.bound)
    }

    /// The opening of a template's function, which stands for the whole file.
    pub fn begin_template(&mut self) {
        self.code.push("export default function $$template($$context, $$off) {\n", 0);
    }

    pub fn end_function(&mut self) {
        self.close_all();
        self.code.push("\n}\n", self.text.len());
    }

    /// The entries of the context that an included template gets.
    pub fn context(&self, at: usize) -> Code {
        Code::made(&self.bound().fold("...$$context".to_owned(), |all, name| all + ", " + name), at)
    }

    pub fn include(&mut self, name: Code, entries: Code, range: &Range<usize>) {
        self.call("include", name.and(", {", range.end).then(entries).and("}, $$off", range.end), range);
    }

    /// Opens a block that a child may replace. With `replaces`, it is such a child's, and its parent's is not shown.
    pub fn open_inherited(&mut self, keyword: &'t str, name: &str, at: usize, replaces: bool) {
        let flag = quoted(&format!("block {name}"));
        self.open(keyword, at, Code::made(&format!("if (!$$context[{flag}]) {{\n"), at), "}\n", Vec::new());
        self.replaced.extend(replaces.then_some(flag));
    }

    /// Runs the parent, once the child's own blocks have run.
    pub fn extend(&mut self, parent: Code, range: &Range<usize>) {
        let flags: String = self.replaced.iter().map(|flag| format!(", {flag}: true")).collect();
        self.include(parent, self.context(range.end).and(&flags, range.end), range);
    }

    /// Copies a script, in which a name stands for whatever the islands print.
    pub fn script(&mut self, range: &Range<usize>, islands: &[Island]) {
        let first = islands.partition_point(|island| island.range.start < range.start);
        let inner = &islands[first..islands.partition_point(|island| island.range.end <= range.end).max(first)];
        let (mut start, mut is_skipping) = (range.start, false);
        for (at, island) in inner.iter().enumerate() {
            if !is_skipping {
                self.code.append(self.copy(&(start..island.range.start)));
                self.code.push(if island.role == Role::Prints { "$$hole" } else { " " }, island.range.start);
            }
            // Both sides of a choice within one line would not parse together.
            let ends_on_line = || {
                let end = inner[at..].iter().take(8).find(|later| later.role == Role::Ends);
                end.is_some_and(|end| !self.text[island.range.end..end.range.start].contains('\n'))
            };
            is_skipping =
                island.role != Role::Ends && (is_skipping || (island.role == Role::Otherwise && ends_on_line()));
            start = island.range.end;
        }
        self.code.append(self.copy(&(start..range.end)).and("\n;", range.end));
        self.scripts.push(range.clone());
    }

    /// The scripts and the event handlers that the browser runs, as one function. They share their variables, as in the page.
    pub fn page_scripts(
        &mut self,
        scripts: impl Iterator<Item = Range<usize>>,
        handlers: &[Range<usize>],
        islands: &[Island],
    ) {
        let scripts: Vec<_> = scripts.filter(|script| !self.text[script.clone()].trim().is_empty()).collect();
        let all = || scripts.iter().chain(handlers);
        if let Some((start, end)) = all().map(|it| it.start).min().zip(all().map(|it| it.end).max()) {
            self.code.push("export function $$script() {\n", start);
            scripts.iter().for_each(|script| self.script(script, islands));
            for handler in handlers {
                self.code.push("(function $$handler(event) {\n", handler.start);
                self.script(handler, islands);
                self.code.push("})();\n", handler.end);
            }
            self.code.push("}\n", end);
        }
    }

    /// Notes the fields that the attributes which start so let people edit.
    pub fn note_edited(&mut self, page: &Page<'t>, binding: &str) {
        let all = page.tags.iter().flat_map(|tag| &tag.attributes);
        let values = all.filter(|it| page.at(&it.name).starts_with(binding)).filter_map(|it| it.value.as_ref());
        let is_name = |part: &str| part.starts_with(char::is_alphabetic) && part.chars().all(is_in_name);
        let fields = values.map(|value| page.at(value).trim_matches(['{', '}', ' ']));
        self.edited.extend(fields.filter(|field| field.contains('.') && field.split('.').all(is_name)));
    }

    /// What a page holds besides its template: its comments, its scripts, and what a library in it writes as HTML.
    pub fn rest_of_page(&mut self, page: &Page, islands: &[Island]) {
        self.note_page(page);
        self.page_scripts(page.scripts(), &page.handlers(), islands);
        for attribute in page.tags.iter().flat_map(|tag| &tag.attributes) {
            let is_plain = |value: &&Range<usize>| !page.at(value).contains(['{', '<']);
            if let ("v-html" | "x-html", Some(value)) =
                (page.at(&attribute.name), attribute.value.as_ref().filter(is_plain))
            {
                let whole = attribute.name.start..value.end;
                let opening = "(function $$view($$self) { with ($$self) { $$.html(";
                self.code.append(self.operand(value).between(opening, ") } });\n", &whole));
            }
        }
    }
}

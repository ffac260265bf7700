//! Text that says by itself what it is for: SQL, markup, a command or a path. It counts wherever it goes.

use super::code::Term;
use super::search::{Danger, Form, Search};
use super::tree::operands;
use super::value::{Hole, Marks};
use super::vocabulary::HINTS;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::value::HOLE;
use crate::analysis::domain::word;
use crate::analysis::sql;
use crate::analysis::words::WORDS;
use crate::rules::models::SinkKind;
use crate::rules::models::rows::{Builtin, Operation};
use crate::syntax::ir::{Constant, Expr, Operator};

impl<'a> Search<'a> {
    pub fn built_dangers(&mut self, function: FunctionRef) -> Vec<Danger> {
        let (code, read, mut found) = (self.code(function), self.program.function(function), Vec::new());
        for term in code.texts.iter().copied() {
            let mut own = String::new();
            constant_text(term.expr, &mut own);
            let (kind, note) = match () {
                () if reads_as_markup(&own) => (SinkKind::Xss, "markup"),
                () if reads_as_statement(&own) => (SinkKind::Sql, "SQL text"),
                // Text that is split into words goes to no shell.
                () if reads_as_script(&own) && !read.mentions("split") => (SinkKind::Command, "text of a command"),
                () if reads_as_call(&own) => (SinkKind::Code, "text of a script"),
                () => continue,
            };
            let is_run =
                kind == SinkKind::Code && code.acts.iter().any(|act| follows_script_option(act.expr, term.expr));
            let mut value = self.value(term, &[]);
            value.holes.retain(|hole| is_placed_by(hole, term));
            found.push(Danger::at(term, kind, word!("+"), note, if is_run { Form::Named } else { Form::Text }, value));
        }
        if read.mentions("AND ") || read.mentions("WHERE ") {
            found.extend(code.acts.iter().filter_map(|act| self.joined_conditions(*act)));
        }
        for write in code.writes.iter().filter(|write| write.path.is_empty() && !write.is_each) {
            if self.joins_path(write.value) && !self.is_returned(write.value) {
                // A path is most often tested once it has been built.
                let tests = self.tested_anywhere(function, write.holder);
                found.push(self.built_path(write.value, tests));
            }
        }
        found.retain(|danger| !danger.holes.is_empty());
        found
    }

    /// `" AND ".join(conditions)`, and a list of clauses that are joined by spaces.
    fn joined_conditions(&mut self, call: Term<'a>) -> Option<Danger> {
        let mut value = (self.operation(call)? == Operation::Join).then(|| self.value(call, &[]))?;
        let is_in_text = |word: &str| value.text.split([' ', '\n', HOLE]).any(|own| own == word);
        let separator = operands(call.expr).into_iter().flat_map(operands).chain(operands(call.expr));
        let is_conjunction = separator
            .into_iter()
            .any(|it| matches!(it, Expr::Constant(Constant::Text(text)) if HINTS.sql_clause.has(text.trim())));
        let is_sql = is_conjunction || (HINTS.sql_clause.iter().any(|it| is_in_text(&it)) && value.text.contains('='));
        value.holes.retain(|hole| {
            let is_own = hole.placed.is_some_and(|(site, _)| site.function == call.function);
            is_sql && is_own && (is_quoted(hole) || is_placed_by(hole, call))
        });
        Some(Danger::at(call, SinkKind::Sql, word!("+"), "SQL text", Form::Text, value))
    }

    pub fn operation(&mut self, call: Term<'a>) -> Option<Operation> {
        let states = self.callee(call).states;
        self.library(call.function.unit).rows::<Builtin>(&states).next().map(|row| row.does)
    }

    pub fn joins_path(&mut self, term: Term<'a>) -> bool {
        match term.expr {
            Expr::Call(_) => self.operation(term) == Some(Operation::JoinPath),
            Expr::Binary(Operator::Divide, folder, last, _) => {
                let name = if let Expr::Call(call) = &**folder { &call.callee } else { &**folder };
                let name = super::tree::last_name(self.body(term.function), name);
                matches!(**last, Expr::Text(..) | Expr::Constant(Constant::Text(_)))
                    || HINTS.folder.matches(&name)
                    || HINTS.file_name.matches(&name)
                    || self.joins_path(term.with(folder))
            }
            _ => false,
        }
    }

    /// The caller of a function that only builds a path may test it.
    fn is_returned(&mut self, built: Term<'a>) -> bool {
        let returns = self.code(built.function).returns.clone();
        returns.into_iter().any(|it| self.literals(it).iter().any(|made| made.id() == built.id()))
    }

    fn built_path(&mut self, term: Term<'a>, tests: Marks) -> Danger {
        let mut value = self.value(term, &[]).marked(tests);
        let is_open = |hole: &Hole| !hole.marks.doubted.has(SinkKind::Path) && hole.marks.unread.is_none();
        value.holes.retain(|hole| hole.before.contains('/') && is_open(hole));
        Danger::at(term, SinkKind::Path, word!("+"), "a file's path", Form::Text, value)
    }
}

fn is_placed_by(hole: &Hole, text: Term) -> bool {
    hole.placed.is_some_and(|(site, order)| site.function == text.function && order == text.order)
}

fn constant_text(expr: &Expr, text: &mut String) {
    match expr {
        Expr::Constant(Constant::Text(own)) => text.push_str(own),
        Expr::Text(..) | Expr::Binary(..) | Expr::Call(_) | Expr::Member(..) => {
            operands(expr).into_iter().for_each(|operand| constant_text(operand, text));
        }
        _ => text.push(HOLE),
    }
}

fn reads_as_markup(text: &str) -> bool {
    let closed = text.split("</").skip(1).map(|rest| rest.split('>').next().unwrap_or_default());
    closed.into_iter().any(|tag| HINTS.html_tag.has(tag))
}

/// A whole statement that is written as programs write them, or a condition for one.
fn reads_as_statement(text: &str) -> bool {
    let first = text.trim_start_matches([HOLE, ' ', '\n', '\t', '(']).split([' ', '\n']).next().unwrap_or_default();
    let is_prose = first.contains(char::is_uppercase) && first.contains(char::is_lowercase);
    let starts_statement = WORDS.sql_statements.iter().any(|(verbs, _)| verbs.has(&first.to_ascii_lowercase()));
    let compares = text.contains('=') || text.contains("LIKE ") || text.contains(" IN ");
    (starts_statement && !is_prose && sql::reads_as_sql(text))
        || (HINTS.sql_clause.has(first) && compares)
        || text.contains("LIKE '")
}

/// A command that starts with a program which is known by name, and has an option.
fn reads_as_script(text: &str) -> bool {
    HINTS.program.has(text.split_whitespace().next().unwrap_or_default()) && text.contains(" -")
}

/// `name("…")`, with a hole between the quotes. A style sheet's `url("…")` runs nothing.
fn reads_as_call(text: &str) -> bool {
    let Some((name, rest)) = text.split_once('(') else { return false };
    let is_name = name.len() > 3 && name.chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it));
    is_name && rest.starts_with(['"', '\'']) && rest[1..].starts_with(HOLE) && rest.trim_end_matches(';').ends_with(')')
}

/// Whether the call is given a list in which the text comes after `-c` or the like.
fn follows_script_option(call: &Expr, text: &Expr) -> bool {
    let is_option = |word: &Expr| matches!(word, Expr::Constant(Constant::Text(it)) if WORDS.script_option.has(it));
    let mut lists = operands(call).into_iter().filter(|it| matches!(it, Expr::List(_)));
    lists.any(|list| operands(list).windows(2).any(|pair| is_option(pair[0]) && std::ptr::eq(pair[1], text)))
}

pub fn reads_as_command(text: &str) -> bool {
    let mut words = text.split_whitespace();
    let first = words.next().unwrap_or_default();
    let is_option = |word: &str| word.starts_with('-') && word.trim_start_matches('-').starts_with(char::is_alphabetic);
    let is_program =
        first.chars().all(|it| it.is_ascii_lowercase() || it.is_ascii_digit() || "/._-".contains(it) || it == HOLE);
    let is_known = HINTS.program.has(first.rsplit('/').next().unwrap_or(first)) && text.contains(' ');
    is_program
        && !sql::reads_as_sql(text)
        && (is_known || words.any(|word| is_option(word) || ["|", "&&"].contains(&word)))
}

/// Whether the hole stands between the quotes of an SQL string or name.
pub fn is_quoted(hole: &Hole) -> bool {
    let open = hole.before.chars().fold(None, |open, letter| match open {
        None => "'\"`".contains(letter).then_some(letter),
        Some(quote) => (quote != letter).then_some(quote),
    });
    open.is_some_and(|quote| hole.after.contains(quote))
}

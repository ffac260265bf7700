//! Reads annotations from comment lines: descriptions that wrap or continue, shields, and a sidecar's `@source`.

use super::comments::Line;
use super::grammar;
use super::slips::{self, NearVerb};
use super::{Anchor, Annotation, Claim, FileModel, Level, Problem, VERBS, Verb};
use crate::syntax::ir::Span;

/// The most lines that one quoted text may wrap over.
const MAX_WRAPPED_LINES: usize = 50;
/// The most annotations that are read from one file.
const MAX_ANNOTATIONS: usize = 2_000;

/// `anchor` gives the code that the line at an index speaks of.
pub fn read(lines: &[Line], sidecar: bool, anchor: impl Fn(usize) -> Anchor) -> FileModel {
    let mut reader = Reader { lines, next: 0, file: FileModel::default(), open_shield: None, first_unread: None };
    // Under a malformed `@source` nothing is anchored, so that nothing is lifted in the wrong place.
    let mut source = Anchor::default();
    while let Some(line) = lines.get(reader.next) {
        let index = reader.next;
        reader.next += 1;
        let Some((word, rest)) = split_verb(line.text) else { continue };
        if reader.open_shield.is_some() && word != "shield:end" {
            continue;
        }
        match VERBS.iter().find(|verb| verb.name == word) {
            Some(verb) => reader.annotation(verb, rest, line, || if sidecar { source.clone() } else { anchor(index) }),
            None if sidecar && word == "source" => source = reader.source(rest, line),
            None => reader.unknown_verb(word, rest, line),
        }
    }
    reader.finish()
}

/// The word after a leading `@`, and the rest. A documentation tag that gives a `{type}` is neither.
fn split_verb(text: &str) -> Option<(&str, &str)> {
    let text = text.strip_prefix('@')?;
    let (word, rest) = text.split_at(text.find(char::is_whitespace).unwrap_or(text.len()));
    (!rest.trim_start().starts_with('{')).then_some((word, rest))
}

/// The arguments, and what follows the opening quote of the description.
fn split_description(text: &str) -> (&str, Option<&str>) {
    let mut rest = text.trim_start();
    while !rest.is_empty() {
        if let Some(description) = opened_description(rest) {
            return (&text[..text.len() - rest.len()], Some(description));
        }
        let after_quotes = rest.strip_prefix('"').and_then(grammar::unquote).map(|(_, after)| after);
        rest = after_quotes.unwrap_or_else(|| rest.trim_start_matches(|c: char| !c.is_whitespace())).trim_start();
    }
    (text, None)
}

fn opened_description(text: &str) -> Option<&str> {
    text.strip_prefix("--")?.trim_start().strip_prefix('"')
}

/// Whether a line that does not parse shows that it was meant to.
fn looks_structural(keywords: &[&str], rest: &str) -> bool {
    let is_reference = |word: &str| {
        word.trim_start_matches('(').strip_prefix('#').is_some_and(|id| id.starts_with(char::is_alphanumeric))
    };
    let is_dashes = |word: &str| word == "--" || (rest.contains('"') && matches!(word, "\u{2013}" | "\u{2014}"));
    rest.split_whitespace().any(|word| is_dashes(word) || keywords.contains(&word) || is_reference(word))
}

struct Reader<'a> {
    lines: &'a [Line<'a>],
    next: usize,
    file: FileModel,
    open_shield: Option<Span>,
    first_unread: Option<Span>,
}

impl<'a> Reader<'a> {
    fn annotation(&mut self, verb: &Verb, rest: &'a str, first: &Line, anchor: impl Fn() -> Anchor) {
        let (arguments, opened) = split_description(rest);
        let description = self.description(opened);
        let span = first.span_to(&self.lines[self.next - 1]);
        let claims = grammar::claims(verb, arguments).map_err(|unexpected| unexpected.to_string());
        // A shield holds even when its marker is malformed: the cost of dropping it would be a disclosure.
        self.shield(verb.name, span, &anchor);
        match claims.and_then(|claims| Ok((claims, description?))) {
            Ok(_) if self.file.annotations.len() >= MAX_ANNOTATIONS => _ = self.first_unread.get_or_insert(span),
            Ok((claims, description)) => {
                let anchor = anchor();
                let annotation =
                    |claim: Claim| Annotation { claim, description: description.clone(), span, anchor: anchor.clone() };
                self.file.annotations.extend(claims.into_iter().map(annotation));
            }
            Err(reason) => self.malformed(verb, rest, &reason, span),
        }
    }

    /// The text that `opened` starts, with that of the `-- "…"` lines below.
    fn description(&mut self, opened: Option<&'a str>) -> Result<Option<String>, String> {
        let mut parts = Vec::new();
        if let Some(opened) = opened {
            parts.push(self.quoted_text(opened)?);
        }
        while let Some(opened) = self.following().and_then(opened_description) {
            self.next += 1;
            parts.push(self.quoted_text(opened)?);
        }
        Ok((!parts.is_empty()).then(|| parts.join(" ")))
    }

    fn quoted_text(&mut self, opened: &str) -> Result<String, String> {
        let (start, mut text) = (self.next, opened.to_owned());
        loop {
            match grammar::unquote(&text) {
                Some((content, "")) => return Ok(content),
                Some(_) => {
                    return Err("there is more after the closing quote (write \\\" for a quote in the text)".into());
                }
                None => {}
            }
            let starts_annotation = |line: &&str| {
                split_verb(line).is_some_and(|(word, rest)| {
                    let verb = VERBS.iter().find(|verb| verb.name == word);
                    verb.is_some_and(|verb| rest.is_empty() || looks_structural(verb.keywords, rest))
                })
            };
            match self.following().filter(|line| !starts_annotation(line)) {
                Some(line) if self.next - start < MAX_WRAPPED_LINES => {
                    if !line.is_empty() {
                        text = format!("{text} {line}");
                    }
                    self.next += 1;
                }
                _ => {
                    self.next = start;
                    return Err(format!("its text has no closing quote within {MAX_WRAPPED_LINES} comment lines"));
                }
            }
        }
    }

    /// The next line, if it carries on the same comment.
    fn following(&self) -> Option<&'a str> {
        let (previous, line) = (&self.lines[self.next - 1], self.lines.get(self.next)?);
        (line.number == previous.number + 1 && !line.trailing).then_some(line.text)
    }

    fn shield(&mut self, verb: &str, span: Span, anchor: impl Fn() -> Anchor) {
        match verb {
            "shield" => self.file.shielded.push(anchor().lines_shielded_from(span.line)),
            "shield:begin" => self.open_shield = Some(span),
            "shield:end" => match self.open_shield.take() {
                Some(begin) => self.file.shielded.push((begin.line, span.line)),
                None => {
                    let message = "this @shield:end closes nothing";
                    self.report(
                        Level::Warning,
                        "unbalanced-shield",
                        message,
                        "remove it, or add its @shield:begin",
                        span,
                    );
                }
            },
            _ => {}
        }
    }

    fn source(&mut self, rest: &str, line: &Line) -> Anchor {
        let field = |name: &str| rest.split_whitespace().find_map(|word| word.strip_prefix(name));
        let path = field("file:").map(|path| path.replace('\\', "/").trim_start_matches("./").to_owned());
        let number = field("line:").and_then(|number| number.parse::<u32>().ok()).filter(|&number| number > 0);
        let source = path.filter(|path| !path.is_empty()).zip(number);
        if source.is_none() {
            let (message, usage) =
                ("@source needs a file and a line", "write `@source file:PATH line:N [symbol:NAME]`");
            self.report(Level::Error, "malformed-annotation", message, usage, line.span_to(line));
        }
        Anchor { source, symbol: field("symbol:").map(str::to_owned), ..Anchor::default() }
    }

    fn malformed(&mut self, verb: &Verb, rest: &str, reason: &str, span: Span) {
        let usage = format!("`{}`", verb.form());
        if looks_structural(verb.keywords, rest) {
            let message = format!("malformed @{}: {}", verb.name, slips::punctuation(rest).unwrap_or(reason));
            self.report(Level::Error, "malformed-annotation", &message, &format!("write {usage}"), span);
        } else if !rest.is_empty() {
            let message = format!("this line starts with @{} but reads as prose, so it is no annotation", verb.name);
            let advice = format!("write {usage}, or put documentation between @shield:begin and @shield:end");
            self.report(Level::Warning, "prose-like", &message, &advice, span);
        }
    }

    fn unknown_verb(&mut self, word: &str, rest: &str, line: &Line) {
        // A space after the `@` leaves no word there.
        let apart = rest.split_whitespace().next().and_then(|next| VERBS.iter().find(|verb| verb.name == next));
        let near = match apart.filter(|_| word.is_empty()) {
            Some(verb) => {
                Some(NearVerb { meant: verb.name, cause: "no space may follow the @", keywords: Some(verb.keywords) })
            }
            None => slips::near_verb(word),
        };
        if let Some(near) = near.filter(|near| near.keywords.is_none_or(|keywords| looks_structural(keywords, rest))) {
            let word: String = word.chars().take(40).collect();
            let message = format!("@{word} is no annotation: {}", near.cause);
            let problem =
                Problem::new(Level::Warning, "unknown-verb", message, format!("did you mean @{}?", near.meant));
            let wrong = if word.is_empty() { format!("@ {}", near.meant) } else { format!("@{word}") };
            // `@accepts:ssrf` has its first argument in the same word.
            let glued =
                word.split_once([':', ',', ';', '=']).filter(|(_, it)| !it.is_empty() && !near.meant.contains(':'));
            let right = format!("@{}{}", near.meant, glued.map(|(_, it)| format!(" {it}")).unwrap_or_default());
            self.file.problems.push(problem.correcting(wrong, right).at("", line.span_to(line)));
        }
    }

    fn report(&mut self, level: Level, code: &str, message: &str, suggestion: &str, span: Span) {
        self.file.problems.push(Problem::new(level, code, message, suggestion).at("", span));
    }

    fn finish(mut self) -> FileModel {
        if let Some(span) = self.first_unread {
            let message = format!("only the first {MAX_ANNOTATIONS} annotations of a file are read");
            self.report(Level::Error, "too-many-annotations", &message, "move some to another file", span);
        }
        if let Some(begin) = self.open_shield {
            self.file.shielded.push((begin.line, u32::MAX));
            let message = "this @shield:begin is never closed, so no annotation after it is read";
            self.report(Level::Error, "unbalanced-shield", message, "add @shield:end", begin);
        }
        self.file
    }
}

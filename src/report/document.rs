//! A document of a few kinds of block, as Markdown and as a web page, so that the two say the same.
//! What a text has between backticks is code. Nothing else in it can become markup.

use minijinja::HtmlEscape;

use super::markdown::{is_plain, longest_backticks, whole_prose};
use crate::text::printable;

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem}\
    table{border-collapse:collapse}td,th{border:1px solid #8886;padding:.3rem .6rem;text-align:left;\
    vertical-align:top;overflow-wrap:anywhere}pre{background:#8882;padding:.6rem;overflow-x:auto}\
    :root{color-scheme:light dark}";

pub enum Block {
    Heading(usize, String),
    Paragraph(String),
    Table(&'static [&'static str], Vec<Vec<String>>),
    /// Lines that stay exactly as they are, with the name of their language.
    Code(&'static str, String),
    /// Each with a shell command, if it has one.
    Steps(Vec<(String, Option<String>)>),
}

fn is_shown(block: &&Block) -> bool {
    match block {
        Block::Paragraph(text) => !text.trim().is_empty(),
        Block::Table(_, rows) => !rows.is_empty(),
        _ => true,
    }
}

fn printable_lines(text: &str) -> Vec<String> {
    text.lines().map(|line| printable(line).into_owned()).collect()
}

/// A word that must be set as code leaves its sentence's punctuation outside.
fn prose(text: &str) -> String {
    let mut is_code = false;
    let word = |word: &str| {
        let inner = word.trim_end_matches(|c| ",.:;".contains(c) || (c == ')' && !word.contains('(')));
        let is_free = !is_code && !word.contains('`');
        is_code ^= word.matches('`').count() % 2 == 1;
        if is_free && !is_plain(inner) { format!("`{inner}`{}", &word[inner.len()..]) } else { word.to_owned() }
    };
    whole_prose(&printable(&text.replace('\n', " ")).split(' ').map(word).collect::<Vec<_>>().join(" "))
}

fn fenced(language: &str, text: &str, indent: usize) -> String {
    let fence = "`".repeat(longest_backticks(text).max(2) + 1);
    let lines = [format!("{fence}{language}")].into_iter().chain(printable_lines(text)).chain([fence]);
    lines.map(|line| format!("{}{line}\n", " ".repeat(indent))).collect()
}

pub fn markdown(blocks: &[Block]) -> String {
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let step = |(number, (text, command)): (usize, &(String, Option<String>))| {
        let mark = format!("{number}. ");
        let command = command.as_ref().map(|command| format!("\n{}", fenced("sh", command, mark.len())));
        format!("{mark}{}\n{}", prose(text), command.unwrap_or_default())
    };
    let block = |block: &Block| match block {
        Block::Heading(level, text) => format!("{} {}\n", "#".repeat(*level), prose(text)),
        Block::Paragraph(text) => format!("{}\n", prose(text)),
        Block::Table(heads, rows) => {
            let head = row(heads.iter().map(|&head| head.into()).collect()) + &row(vec!["---".into(); heads.len()]);
            let cells = |cells: &Vec<String>| row(cells.iter().map(|cell| prose(cell).replace('|', "\\|")).collect());
            head + &rows.iter().map(cells).collect::<String>()
        }
        Block::Code(language, text) => fenced(language, text, 0),
        Block::Steps(steps) => (1..).zip(steps).map(step).collect::<Vec<_>>().join("\n"),
    };
    blocks.iter().filter(is_shown).map(block).collect::<Vec<_>>().join("\n")
}

/// A sentence as HTML.
pub fn inline_html(text: &str) -> String {
    let (text, are_paired) =
        (printable(&text.replace('\n', " ")).into_owned(), text.matches('`').count().is_multiple_of(2));
    let part = |(at, part): (usize, &str)| match at % 2 {
        0 => HtmlEscape(part).to_string(),
        _ => format!("<code>{}</code>", HtmlEscape(part)),
    };
    if are_paired { text.split('`').enumerate().map(part).collect() } else { HtmlEscape(&text).to_string() }
}

pub fn html(title: &str, blocks: &[Block]) -> String {
    let element = |tag: &str, text: &str| format!("<{tag}>{}</{tag}>", inline_html(text));
    let code = |text: &str| format!("<pre><code>{}</code></pre>", HtmlEscape(&printable_lines(text).join("\n")));
    let block = |block: &Block| match block {
        Block::Heading(level, text) => element(&format!("h{level}"), text) + "\n",
        Block::Paragraph(text) => element("p", text) + "\n",
        Block::Table(heads, rows) => {
            let head: String = heads.iter().map(|head| element("th", head)).collect();
            let cells = |cells: &Vec<String>| cells.iter().map(|cell| element("td", cell)).collect::<String>();
            let body: String = rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect();
            format!("<table>\n<tr>{head}</tr>\n{body}</table>\n")
        }
        Block::Code(_, text) => code(text) + "\n",
        Block::Steps(steps) => {
            let item = |(text, command): &(String, Option<String>)| {
                format!("<li>{}{}</li>\n", element("p", text), command.as_deref().map(code).unwrap_or_default())
            };
            format!("<ol>\n{}</ol>\n", steps.iter().map(item).collect::<String>())
        }
    };
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{}</title>\n<style>{STYLE}</style>\n{}</html>\n",
        HtmlEscape(&printable(title)),
        blocks.iter().filter(is_shown).map(block).collect::<String>(),
    )
}

//! Turns one file's bytes into its facts.

mod builder;
mod comments;
mod copied;
pub mod digests;
pub mod facts;
mod imports;
pub mod ir;
mod javascript;
mod kinds;
mod limits;
mod markup;
mod mend;
pub mod outline;
mod parse;
mod python;
pub mod quick;
pub mod secrets;
mod source;
#[cfg(test)]
mod tests;
mod tree;
pub mod walk;
pub mod wording;
mod writes_markup;

use facts::{Dialect, FileFacts, QuickMatch};
use ir::Span;
pub use limits::Unreadable;
use markup::Rewritten;
use mend::Reading;
pub use source::{Lines, decode};
use tree::Tree;
pub use writes_markup::is_renderer;

use crate::rules::Rules;

pub fn read_facts(bytes: &[u8], dialect: Dialect, rules: &Rules) -> Result<FileFacts, Unreadable> {
    let text = checked_text(bytes, dialect)?;
    limits::check_packing(&text, dialect)?;
    read_text(bytes, text, dialect, rules)
}

/// The same for a file that may be minified.
pub fn read_packed_facts(bytes: &[u8], dialect: Dialect, rules: &Rules) -> Result<FileFacts, Unreadable> {
    read_text(bytes, checked_text(bytes, dialect)?, dialect, rules)
}

/// Whether the bytes are readable text with a syntax error.
pub fn is_broken(bytes: &[u8], dialect: Dialect) -> bool {
    checked_text(bytes, dialect).and_then(|text| mend::is_broken(text, dialect)).unwrap_or(false)
}

fn checked_text(bytes: &[u8], dialect: Dialect) -> Result<String, Unreadable> {
    limits::check_size(bytes)?;
    let text = decode(bytes);
    limits::check_text(&text, dialect).map(|()| text)
}

fn read_text(bytes: &[u8], text: String, dialect: Dialect, rules: &Rules) -> Result<FileFacts, Unreadable> {
    let digest = xxhash_rust::xxh3::xxh3_64(text.as_bytes());
    let facts =
        if dialect.is_markup() { read_markup(&text, dialect, rules) } else { read_code(bytes, text, dialect, rules) };
    Ok(FileFacts { digest, ..facts? })
}

fn read_code(bytes: &[u8], text: String, dialect: Dialect, rules: &Rules) -> Result<FileFacts, Unreadable> {
    let (Reading { dialect, parsed, mut tree, is_respelled }, mut broken) = mend::read(text, dialect)?;
    let written = (is_respelled || !broken.is_empty()).then(|| decode(bytes));
    if let Some(written) = &written {
        mend::fit(written, tree.spans_mut().chain(&mut broken));
    }
    let mut facts = lower(&tree, dialect, broken, None)?;
    facts.matches = quick::find(&parsed, &tree.text, dialect, rules);
    if let Some(written) = &written {
        mend::fit(written, facts.matches.iter_mut().map(|found| &mut found.span));
    } else if dialect != Dialect::Python {
        read_inline_templates(&tree, dialect, &mut facts)?;
    }
    Ok(facts)
}

/// Lowers a script again, with the templates that it keeps as strings. One that does not parse is a broken region.
fn read_inline_templates(tree: &Tree, dialect: Dialect, facts: &mut FileFacts) -> Result<(), Unreadable> {
    let templates = markup::inline::find(tree);
    if !templates.is_empty() {
        let file = Rewritten::of_script(&tree.text, dialect, &templates);
        let (Reading { dialect, mut tree, .. }, mut broken) = mend::read(file.code().to_owned(), file.grammar)?;
        tree.spans_mut().chain(&mut broken).for_each(|span| file.put_back(span));
        tree.remarks.clear();
        facts.functions = lower(&tree, dialect, Vec::new(), Some(file.whole()))?.functions;
        facts.broken = mend::merged(broken.into_iter().chain(file.broken()).collect());
    }
    Ok(())
}

fn read_markup(text: &str, dialect: Dialect, rules: &Rules) -> Result<FileFacts, Unreadable> {
    let file = Rewritten::of(text, dialect);
    let (Reading { dialect, parsed, mut tree, .. }, mut broken) = mend::read(file.code().to_owned(), file.grammar)?;
    let (mut comments, mut matches) =
        (comments::collect(&tree, dialect), quick::find(&parsed, &tree.text, dialect, rules));
    matches.retain(|found| file.is_script(found.span));
    let in_comments = comments.iter_mut().flat_map(|it| [&mut it.span].into_iter().chain(&mut it.subject));
    let in_matches = matches
        .iter_mut()
        .flat_map(|it| [&mut it.span].into_iter().chain(it.secret.as_mut().and_then(|it| it.span.as_mut())));
    tree.spans_mut().chain(&mut broken).chain(in_comments).chain(in_matches).for_each(|span| file.put_back(span));
    tree.remarks.clear();
    comments.extend(file.comments());
    comments.sort_by_key(|comment| comment.span);
    let facts =
        lower(&tree, dialect, mend::merged(broken.into_iter().chain(file.broken()).collect()), Some(file.whole()))?;
    let quoted_shields = comments::quoted_shields(text, &comments);
    Ok(FileFacts { comments, quoted_shields, matches, first_code_line: file.first_code_line(), ..facts })
}

/// The credentials in a file's code that a rule is certain of. Only a file that may hold one is parsed.
pub fn certain_secrets(bytes: &[u8], dialect: Dialect, rules: &Rules) -> Vec<QuickMatch> {
    let facts = quick::may_hold_a_secret(&decode(bytes), dialect, rules).then(|| read_facts(bytes, dialect, rules));
    let matches = facts.into_iter().flatten().flat_map(|facts| facts.matches);
    matches.filter(|found| found.certain && found.secret.is_some()).collect()
}

/// `markup` is the whole of the file, if the tree is of what that was rewritten as.
fn lower(tree: &Tree, dialect: Dialect, broken: Vec<Span>, markup: Option<Span>) -> Result<FileFacts, Unreadable> {
    let root = tree.root();
    let whole = markup.unwrap_or(Span { line: 1, column: 0, ..root.span() });
    let (mut functions, first_code) = match dialect {
        Dialect::Python => (python::lower(root, whole)?, root.children().find(|&node| !python::is_preamble(node))),
        _ => (
            javascript::lower(root, whole, markup.is_some())?,
            root.children().find(|&node| !javascript::is_preamble(node)),
        ),
    };
    // Only now has each function the name of the option that it is given as.
    let scripts = functions.iter_mut().filter(|_| dialect != Dialect::Python);
    scripts.for_each(|function| function.outline.writes_markup |= is_renderer(function));
    let first_code_line = first_code.map_or(whole.end_line + 1, |statement| statement.span().line);
    let comments = comments::collect(tree, dialect);
    let imports = imports::collect(root, dialect);
    Ok(FileFacts {
        digest: 0,
        copied: dialect == Dialect::JavaScript && markup.is_none() && copied::is_copied(tree, !imports.is_empty()),
        functions,
        quoted_shields: comments::quoted_shields(&tree.text, &comments),
        comments,
        first_code_line,
        matches: Vec::new(),
        imports,
        broken,
        generated: comments::says_generated(tree, first_code_line),
    })
}

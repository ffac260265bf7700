//! Whether a script is a release of somebody else's library, told from its form.
//!
//! Findings in such a file stop nothing, so a sign that applications' own files often have, such as a licence, never counts alone.

use std::sync::LazyLock;

use regex::Regex;

use super::kinds::{Field, Kind};
use super::limits::is_packed;
use super::markup::words::WORDS;
use super::tree::{Node, Tree};

/// `1.4.4`, `v2.1` or `version 1.0`.
static RELEASE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)\b\d+\.\d+\.\d+|\bv(?:ersion:?\s+)?\d+\.\d+"));
/// A licence's name, whose version is not the file's.
static LICENCE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)(?:licen[cs]e|gpl|mpl|apache)[ -~]{0,15}?\bv(?:ersion:?\s+)?\d+\.\d+"));

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

/// `has_imports` tells whether it loads other modules.
pub fn is_copied(tree: &Tree, has_imports: bool) -> bool {
    let root = tree.root();
    if root.children().any(|it| matches!(it.kind(), Kind::ImportStatement | Kind::ExportStatement)) {
        return false;
    }
    let is_release = is_wrapped(root) && (suits_any_loader(root) || (!has_imports && names_release(tree)));
    (is_release || (!has_imports && is_squeezed(&tree.text))) && !asks_own_server(root)
}

/// Whether most of the code is in functions that are run at once, so that it leaves few names in the page.
fn is_wrapped(root: Node) -> bool {
    let (wrapped, bare): (Vec<_>, Vec<_>) = root.children().partition(|it| runs_at_once(*it));
    let size = |statements: Vec<Node>| statements.iter().map(|it| it.bytes().len()).sum::<usize>();
    size(wrapped) > 4 * size(bare)
}

/// `(function () {…})()`, with any operator, assignment or `.call` around it.
fn runs_at_once(statement: Node) -> bool {
    let is_function = |kind| matches!(kind, Kind::FunctionExpression | Kind::ArrowFunction);
    let holds_code = |kind| is_function(kind) || matches!(kind, Kind::StatementBlock | Kind::Arguments | Kind::Object);
    let is_called = |function: Node| {
        let is_way = |node: &Node| matches!(node.kind(), Kind::ParenthesizedExpression | Kind::Member);
        let mut outer = function.parent().outwards().take_while(is_way);
        function.field() == Field::Function || outer.any(|node| node.field() == Field::Function)
    };
    statement.descendants(|kind| !holds_code(kind)).any(|node| is_function(node.kind()) && is_called(node))
}

/// The test for an AMD loader, which code makes only if it does not know the page that will load it.
fn suits_any_loader(root: Node) -> bool {
    root.text().contains("define.amd")
        && root.descendants(|_| true).any(|node| node.kind() == Kind::Member && node.text() == "define.amd")
}

/// Whether the comments above the code give both a version and its terms.
fn names_release(tree: &Tree) -> bool {
    let start = tree.root().children().find(|it| runs_at_once(*it)).map_or(0, |it| it.bytes().start);
    let above = tree.remarks.iter().take_while(|remark| remark.bytes.end <= start);
    let banner: String = above.map(|remark| tree.root().source(remark.bytes.clone()).to_lowercase() + "\n").collect();
    WORDS.banner_terms.has_part_of(&banner) && RELEASE.is_match(&LICENCE.replace_all(&banner, ""))
}

/// Several minified files, put one after another.
fn is_squeezed(text: &str) -> bool {
    text.split('\n').any(is_packed) && !text.split('\n').any(|line| line.starts_with('\t') || line.starts_with("  "))
}

/// No library knows the application's routes.
fn asks_own_server(root: Node) -> bool {
    let is_route = |node: Node| {
        let path = node.text().get(1..).and_then(|text| text.strip_prefix('/'));
        matches!(node.kind(), Kind::String | Kind::TemplateString)
            && path.is_some_and(|path| path.starts_with(char::is_alphabetic))
    };
    let is_asked = |route: Node| {
        let whole = route.outwards().find(|node| node.parent().kind() != Kind::Binary).unwrap_or(route);
        let name = match whole.parent() {
            pair if pair.kind() == Kind::Pair => pair.get(Field::Key).text(),
            list if list.kind() == Kind::Arguments => list.parent().get(Field::Function).text(),
            _ => "",
        };
        WORDS.requesting_names.has(name.rsplit('.').next().unwrap_or_default())
    };
    root.descendants(|_| true).any(|node| is_route(node) && is_asked(node))
}

//! Whether a function may write HTML, told from its names alone. Only the code around such functions is run as a page.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::facts::Function;
use super::ir::{Body, Constant, Expr, Name};
use super::markup::words::WORDS;
use super::outline::{name_of, visit_block};

/// An encoded name starts with its length.
static WRITING_NAMES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let names = WORDS.writing_names.iter().map(|name| [&[name.len() as u8], name.as_bytes()].concat());
    AhoCorasick::new(names).expect("the list is short")
});

pub fn writes_markup(body: &Body, encoded: &[u8]) -> bool {
    let (mut is_sure, mut has_call, mut has_tag) = (WRITING_NAMES.is_match(encoded), false, false);
    visit_block(&body.statements, &mut |expr| match expr {
        Expr::Constant(Constant::Text(text)) => has_tag |= text.contains("</") || *text == "message",
        Expr::Assign(assign) => is_sure |= leaves_for_field(body, &assign.target, &assign.value),
        Expr::Call(call) => {
            is_sure |= call.args.first().is_some_and(|first| leaves_for_field(body, &call.callee, first.value()));
            let has_built_form =
                matches!(call.args.first().map(|it| it.value()), Some(Expr::Text(..) | Expr::Binary(..)));
            is_sure |= has_built_form && name_of(body, &call.callee).is_some_and(|it| WORDS.formatting_calls.has(&it));
            let is_given_value = || call.args.iter().any(|arg| !matches!(arg.value(), Expr::Constant(_)));
            if let Some(name) = name_of(body, &call.callee)
                .filter(|name| WORDS.writing_calls.has(name) && is_given_value() && !is_on_mail(body, &call.callee))
            {
                has_call = true;
                is_sure |= name == "html" || (name != "addEventListener" && is_on_element(body, &call.callee));
            }
        }
        _ => {}
    });
    is_sure || (has_call && has_tag)
}

/// Whether a library, such as one for tables, may show what the function returns as HTML.
pub fn is_renderer(function: &Function) -> bool {
    WORDS.rendering_options.has(&function.header.name) && function.mentions("</")
}

/// `location.href = item.url` or `window.open(item.url)`, which runs an address that starts with `javascript:`.
fn leaves_for_field(body: &Body, way: &Expr, address: &Expr) -> bool {
    let (Expr::Member(holder, name, _), Expr::Member(_, field, _)) = (way, address) else { return false };
    WORDS.address_fields.has(field)
        && WORDS.leaving_calls.has(name)
        && name_of(body, holder).is_some_and(|holder| WORDS.leaving_holders.has(&holder))
}

fn is_on_element(body: &Body, callee: &Expr) -> bool {
    names_before(body, callee).any(|name| name.starts_with('$') || WORDS.elements.has(&name))
}

fn is_on_mail(body: &Body, callee: &Expr) -> bool {
    names_before(body, callee).any(|name| WORDS.mail_steps.has(&name))
}

/// The names in the chain of members and calls that leads to a method.
fn names_before(body: &Body, callee: &Expr) -> impl Iterator<Item = Name> {
    let chain = std::iter::successors(Some(callee), |expr| match expr {
        Expr::Member(inner, ..) => Some(&**inner),
        Expr::Call(call) => Some(&call.callee),
        _ => None,
    });
    chain.skip(1).filter(move |_| matches!(callee, Expr::Member(..))).filter_map(|expr| name_of(body, expr))
}

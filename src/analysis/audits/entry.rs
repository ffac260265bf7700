//! One entry point, as the audits see it.

use super::describe;
use crate::analysis::facts::EntryFacts;
use crate::analysis::output::EntryPoint;
use crate::analysis::program::Program;
use crate::analysis::words::{self, WORDS};
use crate::rules::models::access::Effect;
use crate::syntax::ir::Span;

/// A run, with its entry point as the reports show it.
pub struct Entry<'r> {
    pub run: &'r EntryFacts,
    pub point: EntryPoint,
    /// Its code or its framework's settings say that anyone may call it.
    pub public: bool,
    /// Another service signs what it sends here, so the ids in it are not the caller's choice.
    pub signed: bool,
}

impl<'r> Entry<'r> {
    pub fn new(program: &Program, run: &'r EntryFacts) -> Self {
        let point = describe::entry_point(program, run);
        Self { run, point, public: is_marked_public(program, run), signed: is_signed(program, run) }
    }
}

pub fn changes_state(entry: &Entry) -> bool {
    let by_method =
        ["POST", "PUT", "PATCH", "DELETE", "MUTATION"].iter().any(|method| entry.point.method.contains(method));
    by_method || entry.run.seen.accesses.iter().any(|access| access.in_handler && access.effect != Effect::Read)
}

pub fn looks_up_credential(entry: &Entry) -> bool {
    let mut columns = entry
        .run
        .seen
        .accesses
        .iter()
        .filter(|access| access.in_handler)
        .flat_map(|access| access.filter.iter().chain(&access.data));
    columns.any(|(column, label)| {
        label.is_input()
            && !label.source.last_field().is_some_and(|name| WORDS.plain_id.matches(&name))
            && column.iter().copied().chain(label.source.last_field()).any(|name| WORDS.sign_in_field.matches(&name))
    })
}

pub fn is_public_by_nature(point: &EntryPoint) -> bool {
    let is_root = point.route.trim_matches(['/', '*']).is_empty() && point.method != "POST";
    is_root || matches!(point.method.as_str(), "OPTIONS" | "HEAD" | "CLI") || words::names_public(&point.route)
}

/// Its name says that anyone may do it to another's record.
pub fn is_reaction(point: &EntryPoint) -> bool {
    point
        .route
        .trim_end_matches('/')
        .rsplit(['/', '.'])
        .next()
        .is_some_and(|last| WORDS.reaction.matches(last) && !WORDS.quota.matches(last))
}

fn is_signed(program: &Program, run: &EntryFacts) -> bool {
    let verifies = |name: &str| WORDS.signature.matches(name) && WORDS.verifying.matches(name);
    // SAML's assertion consumer service.
    WORDS.signed_route.matches(&run.declared.route)
        || run.seen.called.iter().any(|function| verifies(&program.function(*function).header.name))
}

/// `@public-route` in a comment on the route's declaration or its handler.
fn is_marked_public(program: &Program, run: &EntryFacts) -> bool {
    let route =
        || (format!("{} {}", run.declared.method, run.declared.route), program.place(run.declared.handler).path);
    if !program.project.doubted_routes.is_empty() && program.project.doubted_routes.contains(&route()) {
        return false;
    }
    [run.declared.registration, run.declared.handler].iter().any(|site| {
        let is_about = |subject: Span| {
            subject.line <= site.span.line
                && site.span.end_line <= subject.end_line
                && (site.span.line == subject.line || site.span.end_line == subject.end_line)
        };
        let mut comments = program.unit(site.function.unit).facts.comments.iter();
        comments.any(|comment| comment.text.contains("@public-route") && comment.subject.is_some_and(is_about))
    })
}

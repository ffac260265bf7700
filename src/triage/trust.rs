//! `--policy-from`: keeps a change from approving itself with annotations of its own.

use std::collections::BTreeMap;

use super::Side;
use crate::findings::Seats;
use crate::threats::{Anchor, Annotation, Claim, Located, ThreatModel, one_line};

/// The annotations of `side` that `trusted` has on the same code, under the definitions of `trusted`.
///
/// Those of `trusted` cannot simply be used, since their positions are those of other code.
pub fn vouched(side: Side, trusted: Side) -> ThreatModel {
    let mut unused: BTreeMap<Statement, Vec<usize>> = BTreeMap::new();
    for (at, statement) in statements(trusted).into_iter().enumerate().rev() {
        unused.entry(statement).or_default().push(at);
    }
    let is_vouched = statements(side).into_iter().map(|it| unused.get_mut(&it).and_then(Vec::pop).is_some());
    let kept: Vec<Located> =
        side.model.annotations.iter().zip(is_vouched).filter(|(_, is_kept)| *is_kept).map(|it| it.0.clone()).collect();
    let mut unused: Vec<usize> = unused.into_values().flatten().collect();
    unused.sort_unstable();
    let unused = unused.into_iter().map(|at| &trusted.model.annotations[at]);
    let definitions = unused.filter(|old| matches!(old.claim(), Claim::Define(_) | Claim::Boundary { .. }));
    let unanchored = |old: &Located| Located {
        path: String::new(),
        annotation: Annotation { anchor: Anchor::default(), ..old.annotation.clone() },
    };
    side.model.with_annotations(kept.into_iter().chain(definitions.map(unanchored)).collect())
}

/// What an annotation says and what it stands on, in terms that outlast moved lines.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Statement<'a> {
    path: &'a str,
    symbol: Option<&'a str>,
    whole_file: bool,
    routes: Vec<String>,
    claim: &'a Claim,
    text: String,
}

fn statements<'a>(side: Side<'a>) -> Vec<Statement<'a>> {
    let seats = Seats::of(side.model, side.entry_points);
    let statement = |(at, located): (usize, &'a Located)| Statement {
        path: located.subject_path(),
        symbol: located.annotation.anchor.symbol.as_deref(),
        whole_file: located.annotation.anchor.whole_file,
        routes: seats.routes(at).iter().map(|entry| entry.label()).collect(),
        claim: located.claim(),
        text: one_line(located.text()),
    };
    side.model.annotations.iter().enumerate().map(statement).collect()
}

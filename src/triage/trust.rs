//! `--policy-from`: keeps a change from approving itself with annotations of its own.

use super::Side;
use crate::findings::annotated::routes_under;
use crate::model::{Anchor, Annotation, Claim, Located, ThreatModel, one_line};

/// The annotations of `side` that `trusted` has on the same code, under the definitions of `trusted`.
///
/// Those of `trusted` cannot simply be used, since their positions are those of other code.
pub fn vouched(side: Side, trusted: Side) -> ThreatModel {
    let mut unused: Vec<&Located> = trusted.model.annotations.iter().collect();
    let mut kept = Vec::new();
    for located in &side.model.annotations {
        let says_the_same =
            |old: &Located| old.claim() == located.claim() && one_line(old.text()) == one_line(located.text());
        if let Some(index) =
            unused.iter().position(|old| says_the_same(old) && seat(old, trusted) == seat(located, side))
        {
            unused.remove(index);
            kept.push(located.clone());
        }
    }
    let definitions = unused.into_iter().filter(|old| matches!(old.claim(), Claim::Define(_) | Claim::Boundary { .. }));
    let unanchored = |old: &Located| Located {
        path: String::new(),
        annotation: Annotation { anchor: Anchor::default(), ..old.annotation.clone() },
    };
    side.model.with_annotations(kept.into_iter().chain(definitions.map(unanchored)).collect())
}

/// What an annotation stands on, in terms that outlast moved lines.
fn seat<'a>(located: &'a Located, side: Side<'a>) -> (&'a str, bool, Option<&'a str>, Vec<String>) {
    let anchor = &located.annotation.anchor;
    let routes = routes_under(located, side.entry_points).map(|entry| entry.label()).collect();
    (located.subject_path(), anchor.whole_file, anchor.symbol.as_deref(), routes)
}

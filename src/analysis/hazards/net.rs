//! Counts hazards net of the base's, so that one which was moved or reworded is not new.

use std::collections::BTreeSet;

use super::grade::Grade;
use super::hazard::Hazard;
use crate::analysis::words::words;

fn names(hazard: &Hazard) -> BTreeSet<&str> {
    hazard.danger.holes.iter().map(|hole| hole.name.as_str()).collect()
}

fn text_words(hazard: &Hazard) -> BTreeSet<String> {
    words(&hazard.hole().text()).into_iter().collect()
}

fn is_same_function(new: &Hazard, old: &Hazard) -> bool {
    new.function == old.function && (!new.function.is_empty() || new.site.function.unit == old.site.function.unit)
}

fn is_no_wider(new: &Hazard, old: &Hazard) -> bool {
    names(new).len() <= names(old).len()
}

fn shares_most_words(new: &Hazard, old: &Hazard) -> bool {
    let (own, theirs) = (text_words(new), text_words(old));
    if own.is_empty() && theirs.is_empty() && !is_same_function(new, old) {
        return new.danger.callee == old.danger.callee && new.grade <= old.grade;
    }
    own.intersection(&theirs).count() * 2 >= own.len().max(theirs.len())
}

/// The tip's hazards that no hazard of the base accounts for.
pub fn net_new(mut new: Vec<Hazard>, old: &[Hazard]) -> Vec<Hazard> {
    let mut is_taken = vec![false; old.len()];
    let covers = |new: &Hazard, old: &Hazard| {
        new.danger.kind == old.danger.kind && new.weight().iter().zip(old.weight()).all(|(new, old)| *new <= old)
    };
    let stages: [fn(&Hazard, &Hazard) -> bool; 6] = [
        |new, old| is_same_function(new, old) && new.hole().text() == old.hole().text() && names(new) == names(old),
        |new, old| new.hole().text() == old.hole().text() && names(new) == names(old),
        |new, old| is_same_function(new, old) && names(new).is_subset(&names(old)),
        |new, old| is_no_wider(new, old) && shares_most_words(new, old),
        |new, old| is_no_wider(new, old) && is_same_function(new, old),
        |new, old| names(new).is_subset(&names(old)),
    ];
    for is_alike in stages {
        new.retain(|new| {
            let partner = (0..old.len()).find(|&at| !is_taken[at] && covers(new, &old[at]) && is_alike(new, &old[at]));
            partner.inspect(|&at| is_taken[at] = true).is_none()
        });
    }
    // One call may become two, as when a branch is added. A call that gains a hole is reported for that hole.
    new.retain_mut(|new| {
        let kin: Vec<usize> =
            (0..old.len()).filter(|&at| covers(new, &old[at]) && is_same_function(new, &old[at])).collect();
        let known: BTreeSet<&str> = kin.iter().flat_map(|&at| names(&old[at])).collect();
        let is_widened = kin.iter().any(|&at| !is_taken[at] && shares_most_words(new, &old[at]));
        let was_worst = known.contains(new.hole().name.as_str());
        new.danger.holes.retain(|hole| !known.contains(hole.name.as_str()));
        if is_widened || was_worst {
            new.grade = if new.weight()[2] || !was_worst { new.grade.min(Grade::Ask) } else { Grade::Pass };
        }
        !new.danger.holes.is_empty()
    });
    new
}

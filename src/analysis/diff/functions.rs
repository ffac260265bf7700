//! Pairs the functions of two versions of a file, through renames, and picks those that may behave differently.

use rustc_hash::{FxHashMap, FxHashSet};

use super::outline::{Mention, Outline};
use crate::analysis::limits::Limit;
use crate::analysis::program::Program;
use crate::syntax::ir::Name;

/// Positions among the base's functions and the tip's.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub old: Option<usize>,
    pub new: usize,
}

/// The tip's functions that changed or depend on something that did. `None` if too many changed.
pub(super) fn affected(tip: &Program, [old, new]: [&[Outline]; 2]) -> Option<Vec<Pair>> {
    let mut partners: Vec<Option<usize>> = vec![None; new.len()];
    let mut unpaired: FxHashMap<_, Vec<usize>> = FxHashMap::default();
    (1..old.len()).rev().for_each(|at| unpaired.entry((&old[at].name, old[at].digest)).or_default().push(at));
    for (partner, outline) in partners.iter_mut().zip(new).skip(1) {
        *partner = unpaired.get_mut(&(&outline.name, outline.digest)).and_then(Vec::pop);
    }
    let mut gone: Vec<_> = unpaired.into_values().flatten().collect();
    gone.sort_unstable();
    let mut chosen: Vec<_> = (1..new.len()).filter(|&at| partners[at].is_none()).collect();
    if gone.len().min(chosen.len()) > Limit::ChangedFunctions.most() {
        return None;
    }
    pair_by_likeness([old, new], [&gone, &chosen], &mut partners);
    // A function that was only added has lost nothing. One that calls a changed function may have taken over its defence.
    chosen.retain(|&at| partners[at].is_some());
    let only_gains = |at: usize| partners[at].is_some_and(|was| is_within(&old[was], &new[at]));
    let is_host = |at: usize| new[at].mentions.iter().filter(|it| it.text == "=>").count() > Limit::Callbacks.most();
    // Running a function runs all that it holds. A long one that only grew is no check that others rely on.
    chosen.retain(|&at| !(only_gains(at) && is_host(at)));
    let is_short = |at: usize| new[at].mentions.len() <= Limit::CheckLength.most();
    let mut suspects: Vec<_> = chosen.iter().copied().filter(|&at| !only_gains(at) || is_short(at)).collect();
    let is_changed = |name: &&Name| old[0].variables.get(*name) != new[0].variables.get(*name);
    let mut names: FxHashSet<&str> = old[0].variables.keys().filter(is_changed).map(|name| name.as_str()).collect();
    if names.is_empty() && chosen.is_empty() {
        return Some(Vec::new());
    }
    let mut spare = Limit::RerunCallers.most();
    for _ in 0..Limit::CallerLevels.most() {
        names.extend(suspects.iter().filter_map(|&at| new[at].name.rsplit('.').next()));
        let is_named = |it: &Mention| {
            it.callee().is_some_and(|name| names.contains(name))
                || it.text.split('.').next().is_some_and(|name| !name.is_empty() && names.contains(name))
        };
        let callers = (1..new.len()).filter(|&at| new[at].mentions.iter().any(is_named));
        let outer = suspects.iter().flat_map(|&at| tip.enclosing(new[at].function)).map(|it| it.id as usize);
        let more = outer.chain(callers).filter(|&at| at != 0 && !is_host(at) && !suspects.contains(&at));
        let more: Vec<_> = more.take(spare).collect();
        spare -= more.len();
        suspects.extend(more);
        suspects.sort_unstable();
        suspects.dedup();
    }
    chosen.extend(suspects);
    chosen.sort_unstable();
    chosen.dedup();
    // The innermost come first, since a loss is told of by the first function that shows it.
    chosen.sort_by_key(|&at| std::cmp::Reverse(tip.enclosing(new[at].function).count()));
    Some(chosen.into_iter().map(|new| Pair { old: partners[new], new }).collect())
}

/// Whether the later version still has all that the earlier one mentions, in the same order.
fn is_within(earlier: &Outline, later: &Outline) -> bool {
    let mut rest = later.mentions.iter();
    earlier.digest != later.digest && earlier.mentions.iter().all(|had| rest.any(|it| it.text == had.text))
}

/// A function keeps its name, or else most of what it mentions.
fn pair_by_likeness([old, new]: [&[Outline]; 2], [gone, added]: [&[usize]; 2], partners: &mut [Option<usize>]) {
    fn words(outline: &Outline) -> FxHashSet<&str> {
        outline.mentions.iter().map(Mention::word).collect()
    }
    let earlier: Vec<_> = gone.iter().map(|&at| (at, words(&old[at]))).collect();
    let mut candidates = Vec::new();
    for &now in added {
        let own = words(&new[now]);
        for (was, theirs) in &earlier {
            let shared = own.intersection(theirs).count();
            let is_namesake = old[*was].name == new[now].name;
            let is_named = is_namesake && !new[now].name.is_empty();
            let percent_kept = 100 * shared / own.len().max(1);
            // Where one function goes and one comes, less likeness shows that they are the same.
            let needed = match () {
                () if gone.len() == 1 && added.len() == 1 => 50,
                () if is_namesake => 60,
                () => 75,
            };
            if is_named || (shared >= 2 && percent_kept >= needed) {
                let likeness = 1000 * shared / (own.len() + theirs.len() - shared).max(1);
                candidates.push((std::cmp::Reverse((is_named, likeness)), *was, now));
            }
        }
    }
    candidates.sort_unstable();
    let mut taken = FxHashSet::default();
    for (_, was, now) in candidates {
        if partners[now].is_none() && taken.insert(was) {
            partners[now] = Some(was);
        }
    }
}

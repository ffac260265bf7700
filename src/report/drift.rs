//! What a change breaks in the threat model. It is mentioned, and stops nothing.

use rustc_hash::FxHashSet;

use super::Report;
use crate::pipeline::{Evaluated, Outcome};
use crate::threats::Problem;

const MOST_MENTIONED: usize = 3;

impl Report<'_> {
    pub(super) fn broken_model(&self) -> Vec<String> {
        let broken = self.drift.get_or_init(|| broken_by(self.outcome));
        let most = if self.options.all { usize::MAX } else { MOST_MENTIONED };
        let more =
            (broken.len() > most).then(|| format!("{} more, which `bugb model check` lists", broken.len() - most));
        broken.iter().take(most).cloned().chain(more).collect()
    }
}

fn broken_by(outcome: &Outcome) -> Vec<String> {
    if outcome.bases.is_empty() {
        return Vec::new();
    }
    let dangling = |side: &Evaluated| {
        side.model.check().into_iter().filter(|it| it.code == "dangling-reference").collect::<Vec<_>>()
    };
    let mut problems: Vec<Problem> = dangling(&outcome.tip);
    if !problems.is_empty() {
        let mut known: FxHashSet<String> = outcome.bases.iter().flat_map(dangling).map(|it| it.message).collect();
        problems.retain(|problem| known.insert(problem.message.clone()));
    }
    problems.extend(outcome.drift().into_iter().filter(|drift| drift.is_new).map(|drift| drift.problem));
    problems.sort_by_key(|problem| problem.level);
    problems.iter().map(|it| format!("{}:{}: {}; {}", it.path, it.span.line, it.message, it.suggestion)).collect()
}

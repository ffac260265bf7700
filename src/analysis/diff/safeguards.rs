//! A sandbox or a safe parser protects all that its file does, so it is lost when the file no longer uses it, and
//! the code that relied on it does the same work in the unsafe way.

use super::comparison::{Comparison, lost};
use super::outline::{Mention, Outline};
use super::wording::Removal;
use crate::analysis::domain::label::Site;
use crate::rules::models::rows::Safeguard;

struct Guarded<'g> {
    row: &'g Safeguard,
    versions: &'g [Vec<Outline>; 2],
}

impl<'g> Guarded<'g> {
    /// An import that nothing uses protects nothing.
    fn is_use(&self, mention: &Mention) -> bool {
        !mention.imports && mention.text.contains(&self.row.gone)
    }

    fn uses(&self, side: usize) -> impl Iterator<Item = &'g Mention> {
        self.versions[side].iter().flat_map(|outline| &outline.mentions).filter(|it| self.is_use(it))
    }

    /// The tip's last use of what the safeguard made safe. One that never relied on it has lost nothing.
    fn left(&self) -> Option<Site> {
        let is_left = |it: &&Mention| self.row.left.iter().any(|text| it.text.contains(text));
        let base = &self.versions[0];
        let users: Vec<_> = base.iter().filter(|it| it.mentions.iter().any(|it| self.is_use(it))).collect();
        let relied = |old: &Outline| {
            let calls = |user: &Outline| old.mentions.iter().any(|it| it.callee() == user.name.rsplit('.').next());
            users.iter().any(|user| user.function.id == 0 || user.function == old.function || calls(user))
        };
        let site = |now: &Outline| {
            let span = now.mentions.iter().rfind(is_left)?.span;
            let count = |it: &Outline| it.mentions.iter().filter(is_left).count();
            let mut earlier = base.iter().filter(|old| old.name == now.name && !now.name.is_empty());
            earlier.all(|old| relied(old) || count(old) < count(now)).then_some(Site { function: now.function, span })
        };
        self.versions[1].iter().rev().find_map(site)
    }
}

impl<'g> Comparison for Guarded<'g> {
    type Defence = &'g Mention;

    fn effective(&self) -> impl Iterator<Item = &'g Mention> {
        self.uses(0).take(1)
    }

    fn is_gone(&self, _: &Mention) -> bool {
        self.uses(1).next().is_none() && self.left().is_some()
    }
}

pub(super) fn lost_safeguard<'g>(row: &'g Safeguard, versions: &'g [Vec<Outline>; 2]) -> Option<Removal<'g>> {
    let file = Guarded { row, versions };
    let line = lost(&file)?.0.span.line;
    let message = format!("This file no longer uses `{}`, and still {}.", row.gone.trim_matches('\''), row.note);
    Some(Removal { rule: row.rule.rule(), left: file.left()?, line, defence: &row.gone, message, doubt: None })
}

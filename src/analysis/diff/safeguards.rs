//! A sandbox or a safe parser protects all that its file does, so it is lost when the file no longer uses it.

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
    fn uses(&self, side: usize) -> impl Iterator<Item = &'g Mention> {
        self.versions[side].iter().flat_map(|outline| &outline.mentions).filter(|it| it.text.contains(&self.row.gone))
    }

    /// The tip's last use of what the safeguard made safe.
    fn left(&self) -> Option<Site> {
        let is_left = |it: &&Mention| self.row.left.iter().any(|text| it.text.contains(text));
        let site = |it: &Outline| Some(Site { function: it.function, span: it.mentions.iter().rfind(is_left)?.span });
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
    Some(Removal { rule: row.rule.rule(), left: file.left()?, line, defence: &row.gone, message })
}

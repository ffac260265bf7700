//! A hazard: the holes that one piece of text, or one call, brings to one sink.

use super::grade::{Grade, is_exposed, is_grave};
use super::search::{Danger, Form, Search};
use super::value::{Hole, Origin};
use crate::analysis::domain::label::{FunctionRef, Site};
use crate::rules::models::SinkKind;

pub struct Hazard {
    /// Its holes are those of this hazard alone, the gravest first.
    pub danger: Danger,
    /// Where a fix would go: where the text is built, or else the call.
    pub site: Site,
    /// The name of the function that holds that, or of the nearest one around it that has a name.
    pub function: String,
    pub grade: Grade,
}

impl Hazard {
    pub fn hole(&self) -> &Hole {
        &self.danger.holes[0]
    }

    /// What no renaming changes: whether a request is in sight, nothing checks it, and the use is grave.
    pub fn weight(&self) -> [bool; 3] {
        let (holes, kind) = (&self.danger.holes, self.danger.kind);
        [
            holes.iter().any(Hole::is_from_outside),
            holes.iter().any(|hole| !hole.marks.doubted.has(kind)),
            holes.iter().any(|hole| is_grave(&self.danger, hole)),
        ]
    }
}

impl Search<'_> {
    /// Adds the hazards of one function to those that are known.
    pub fn add_hazards(&mut self, function: FunctionRef, hazards: &mut Vec<Hazard>) {
        let dangers = [self.dangers_of(function).to_vec(), self.built_dangers(function)].concat();
        for mut danger in dangers {
            let mut holes = self.traced_up(std::mem::take(&mut danger.holes));
            // Pages have signs of their own.
            for hole in holes.iter_mut().filter(|hole| danger.kind != SinkKind::Xss && !hole.marks.is_setting) {
                if let Some(sign) = self.outsider_sign(hole) {
                    hole.origin = Origin::Presumed(sign);
                }
            }
            for hole in holes.into_iter().filter(|hole| is_exposed(danger.kind, hole)) {
                let site = match hole.placed {
                    Some((built, _)) if built.function != danger.call.function => built,
                    _ => danger.call,
                };
                let grade = self.grade(&danger, &hole);
                let is_same = |it: &&mut Hazard| {
                    // Text that one function puts together piece by piece is one hazard.
                    let is_same_text = it.site.function == site.function
                        && (it.danger.call == danger.call
                            || (danger.form == Form::Text && danger.kind == SinkKind::Xss));
                    (it.site == site || is_same_text)
                        && it.danger.kind == danger.kind
                        && (it.danger.form == Form::Text) == (danger.form == Form::Text)
                };
                match hazards.iter_mut().find(is_same) {
                    Some(known) if (grade, hole.is_from_outside()) > (known.grade, known.hole().is_from_outside()) => {
                        let holes = std::iter::once(hole).chain(known.danger.holes.drain(..)).collect();
                        (known.danger, known.grade, known.site) = (Danger { holes, ..danger.clone() }, grade, site);
                    }
                    Some(known) => known.danger.holes.push(hole),
                    None => {
                        let mut names = self.program.enclosing(site.function).map(|it| self.program.name(it));
                        let function = names.find(|name| !name.is_empty() && !name.ends_with('.')).unwrap_or_default();
                        hazards.push(Hazard {
                            danger: Danger { holes: vec![hole], ..danger.clone() },
                            site,
                            function,
                            grade,
                        });
                    }
                }
            }
        }
    }
}

/// Drops each hazard whose holes another already reports: built text that is seen to reach its sink, a text that
/// reaches two sinks, and a call of a wrapper that is itself reported.
pub fn drop_repeats(hazards: &mut Vec<Hazard>) {
    let mut order: Vec<usize> = (0..hazards.len()).collect();
    order.sort_by_key(|&at| {
        (
            std::cmp::Reverse(hazards[at].grade),
            hazards[at].danger.form,
            hazards[at].danger.call != hazards[at].danger.sink,
        )
    });
    let (mut reported, mut is_kept) = (rustc_hash::FxHashSet::default(), vec![false; hazards.len()]);
    for at in order {
        let danger = &hazards[at].danger;
        let is_shown_elsewhere = |hole: &Hole| {
            let is_sunk = |other: &Hazard| {
                other.danger.form != Form::Text && other.danger.holes.iter().any(|it| it.placed == hole.placed)
            };
            danger.form == Form::Text && hazards.iter().any(is_sunk)
        };
        for hole in danger.holes.iter().filter(|hole| !is_shown_elsewhere(hole)) {
            let place = hole.placed.map_or((danger.sink, None), |(site, order)| (site, Some(order)));
            is_kept[at] |= reported.insert((danger.kind, place, hole.read, hole.name.clone()));
        }
    }
    let mut is_kept = is_kept.into_iter();
    hazards.retain(|_| is_kept.next() == Some(true));
}

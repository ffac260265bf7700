//! The checks that a value has lost on its way to a place.

use rustc_hash::FxHashMap;

use super::comparison::{Comparison, lost};
use crate::analysis::passage::{Defence, Passage, Weight};
use crate::rules::models::SinkKind;

pub(super) struct Loss<'p> {
    pub had: &'p Passage,
    /// The position of the tip's passage.
    pub now: usize,
    pub defence: &'p Defence,
    /// What bugb cannot tell, if the loss is only a question.
    pub doubt: Option<String>,
}

/// At most one loss for each of the tip's passages.
pub(super) fn losses<'p>(base: &'p [Passage], tip: &'p [Passage]) -> Vec<Loss<'p>> {
    let [before, after] = [base, tip].map(|passages| {
        let mut groups: FxHashMap<_, Vec<&Passage>> = FxHashMap::default();
        passages.iter().for_each(|it| groups.entry((it.entry.as_str(), it.rule)).or_default().push(it));
        groups
    });
    let loss = |(position, now): (usize, &'p Passage)| {
        let key = (now.entry.as_str(), now.rule);
        let kin = |all: &Vec<&'p Passage>| all.iter().copied().filter(|it| now.is_kin(it)).collect::<Vec<_>>();
        let way = Way { now, sides: [kin(before.get(&key)?), kin(&after[&key])] };
        lost(&way).map(|((had, defence), doubt)| Loss { had, now: position, defence, doubt })
    };
    tip.iter().enumerate().filter(|(_, now)| !now.is_proven).filter_map(loss).collect()
}

/// One of the tip's passages, and those that take the same value to the same sort of place in the base and at the tip.
struct Way<'p> {
    now: &'p Passage,
    sides: [Vec<&'p Passage>; 2],
}

impl<'p> Comparison for Way<'p> {
    type Defence = (&'p Passage, &'p Defence);

    fn effective(&self) -> impl Iterator<Item = Self::Defence> {
        let all = self.sides[0].iter().flat_map(|&had| had.defences.iter().map(move |defence| (had, defence)));
        all.filter(|(_, defence)| defence.weight > Weight::Cover && (defence.is_aimed || !self.now.is_vague))
    }

    fn is_gone(&self, (had, defence): Self::Defence) -> bool {
        is_lost(had, defence, self.now, &self.sides)
    }

    fn is_made_up_for(&self, (had, defence): Self::Defence) -> bool {
        verdict(had, defence, self.now).is_none()
    }

    fn doubt(&self, (had, defence): Self::Defence) -> Option<String> {
        verdict(had, defence, self.now).flatten()
    }

    fn rank(&self, (had, defence): Self::Defence) -> impl Ord {
        let kept = self.now.count(defence, Weight::Cover);
        (defence.weight < Weight::Partial, had.name != self.now.name, kept, !defence.is_aimed)
    }
}

impl Passage {
    /// Whether the other takes the same value to the same sort of place. The call may differ, as when text gives way
    /// to bound parameters.
    fn is_kin(&self, other: &Self) -> bool {
        let holds_it =
            self.value.ends_with(':') && other.value.starts_with(&self.value) && self.rule == SinkKind::Sql.rule();
        (self.value == other.value || holds_it)
            && self.is_sink == other.is_sink
            && (self.name == other.name || (self.is_sink && self.place.path == other.place.path))
    }

    /// How many defences of that name it has which weigh so much or more.
    pub(super) fn count(&self, defence: &Defence, weight: Weight) -> usize {
        self.defences.iter().filter(|own| own.name == defence.name && own.weight >= weight).count()
    }
}

/// Fewer passages have the defence, and more lack it. So it neither moved, nor went with the code that it guarded.
fn is_lost(had: &Passage, defence: &Defence, now: &Passage, sides: &[Vec<&Passage>; 2]) -> bool {
    let needed = had.count(defence, defence.weight);
    let holds = |it: &Passage| it.is_proven || it.count(defence, defence.weight) >= needed;
    if holds(now) {
        return false;
    }
    let count = |is_counted: &dyn Fn(&Passage) -> bool| {
        sides.each_ref().map(|side| side.iter().filter(|it| is_counted(it)).count())
    };
    let (holding, lacking) = (count(&holds), count(&|it| !holds(it)));
    let twins = count(&|it| !holds(it) && (it.name, it.text) == (now.name, now.text));
    holding[1] < holding[0] && lacking[1] > lacking[0] && twins[1] > twins[0]
}

/// `None` if something else does the defence's job. Otherwise the doubt, if there is one.
fn verdict(had: &Passage, defence: &Defence, now: &Passage) -> Option<Option<String>> {
    let is_new = |it: &&Defence| now.count(it, Weight::Cover) > had.count(it, Weight::Cover);
    let gained = || now.defences.iter().filter(is_new);
    let name = defence.known_as;
    if defence.weight < Weight::Partial {
        let is_gone = now.count(defence, Weight::Cover) < had.count(defence, Weight::Cover);
        let doubt = "bugb cannot tell whether it was what kept the value safe".to_owned();
        return (is_gone && now.is_sink && gained().next().is_none()).then_some(Some(doubt));
    }
    if gained().any(|new| new.weight >= defence.weight) {
        return None;
    }
    // No function makes text as safe as a bound parameter is, unless its name says so.
    let was_bound = had.rule == SinkKind::Sql.rule() && defence.span == had.place.span;
    let is_unjudged = |it: &&Defence| it.weight <= Weight::Condition;
    let is_still_made = now.defences.iter().filter(is_unjudged).any(|it| it.name == defence.name)
        && now.count(defence, Weight::Cover) >= had.count(defence, Weight::Cover);
    let has_other = now.defences.iter().any(|it| it.weight == Weight::Check);
    let doubt = match gained().find(is_unjudged).filter(|_| !was_bound) {
        Some(new) if new.weight == Weight::Cover => format!("`{}()` is new, and was not understood", new.name),
        Some(new) => format!("the test at {}:{} is new, and was not understood", new.path, new.span.line),
        None if is_still_made => format!("bugb cannot see what now becomes of the answer of `{name}`"),
        None if has_other && !had.is_proven && !defence.is_aimed => "the checks that are left may be enough".to_owned(),
        None => return Some(None),
    };
    now.is_sink.then_some(Some(doubt))
}

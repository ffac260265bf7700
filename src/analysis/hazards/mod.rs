//! Starts from the sink. For each dangerous call that a change adds, it works backward to show that the argument is a
//! constant, a setting, a number or escaped. It needs no entry point, and reads only the changed functions and what
//! their values lead to.

mod beneath;
mod callers;
mod change;
mod code;
mod dangers;
mod first_use;
mod flaws;
mod grade;
mod hazard;
mod lookup;
mod names;
mod narrowing;
mod net;
mod outsiders;
mod results;
mod search;
mod shapes;
mod standing;
mod texts;
mod traced;
mod value;
mod values;
mod vocabulary;

pub use vocabulary::is_developers;

use super::POOL;
use super::domain::label::FunctionRef;
use super::limits::Limit;
use super::output::{Analysis, Confidence, Flaw};
use super::program::project::Project;
use super::program::{Program, tree};
use crate::rules::Rules;
use change::Touched;
use grade::Grade;
use hazard::{Hazard, drop_repeats};
use search::Search;

/// One end of a change.
pub struct End<'a> {
    pub project: &'a Project,
    pub analysis: &'a Analysis,
    /// The application's files that the other end does not have as they are here.
    pub changed: &'a [&'a str],
}

/// What a change adds that could not be shown to be safe.
#[derive(Default)]
pub struct Unproved {
    pub flaws: Vec<Flaw>,
    /// The positions of the traced flaws that only lacked a link, and whose sink needs proof of safety.
    pub settled: Vec<usize>,
    /// The positions of the traced flaws that give an attacker nothing new, each with a sentence that says so.
    pub inherited: Vec<(usize, String)>,
    /// The files in which a limit ended the search, each with the reason.
    pub cut_short: Vec<(String, String)>,
}

/// `traced` are the flaws that the tip's entry points show.
pub fn unproved(base: &End, tip: &End, traced: &[Flaw], rules: &Rules) -> Unproved {
    POOL.install(|| {
        let [before, after] = [base, tip].map(|end| Program::new(end.project, &rules.models));
        let [old, new] = change::touched([(&before, base.changed), (&after, tip.changed)]);
        let (mut earlier, mut search) = (Search::new(&before, base.analysis), Search::new(&after, tip.analysis));
        let mut found = Unproved::default();
        for mut hazard in added(&mut earlier, &mut search, [&old, &new], &mut found.cut_short) {
            let shown = search.traced_at(&hazard, traced);
            let is_certain = shown.iter().any(|&at| traced[at].confidence == Confidence::High);
            let settled = shown.iter().find(|&&at| !is_certain && traced::settles(&hazard, &traced[at]));
            let shown: Vec<_> = shown.iter().map(|&at| &traced[at]).collect();
            match settled {
                Some(&at) => found.settled.push(at),
                None if search.is_left_over(&mut hazard, &shown) => found.flaws.push(search.flaw(&hazard)),
                None => {}
            }
        }
        let opened = opened(&earlier, &mut search, [&old, &new], traced, &mut found.cut_short);
        found.flaws.extend(opened.iter().map(|hazard| search.flaw(hazard)));
        found.inherited = beneath::inherited(&mut earlier, &after, &new, traced);
        found.inherited.extend(standing::no_worse(base.analysis, tip.analysis, tip.changed, traced));
        found
    })
}

type CutShort = Vec<(String, String)>;

/// The hazards of the functions that the change touches, net of the base's.
fn added(base: &mut Search, tip: &mut Search, [old, new]: [&Touched; 2], cut_short: &mut CutShort) -> Vec<Hazard> {
    let hazards = hazards_of(tip, &new.affected, cut_short);
    if hazards.iter().all(|hazard| hazard.grade == Grade::Pass) {
        return Vec::new();
    }
    // Text that an old function builds was a hazard before, unless every caller that it had was harmless. A further way
    // for an outsider to reach it is new all the same.
    let holders = hazards
        .iter()
        .filter(|it| !it.hole().is_from_outside())
        .map(|it| it.site.function)
        .filter(|it| !new.affected.contains(it));
    let mut old: Vec<_> = holders
        .filter_map(|it| change::same_function(tip.program, it, base.program))
        .chain(old.affected.clone())
        .collect();
    old.sort();
    old.dedup();
    let mut hazards = net::net_new(hazards, &hazards_of(base, &old, &mut Vec::new()));
    hazards.retain(|hazard| hazard.grade > Grade::Pass);
    hazards
}

/// The flaws of old code that the change puts to use. One that the base traced without a route is new all the same.
fn opened(
    base: &Search,
    tip: &mut Search,
    touched: [&Touched; 2],
    traced: &[Flaw],
    cut_short: &mut CutShort,
) -> Vec<Hazard> {
    tip.steps = 0;
    let functions = tip.first_used(base.program, touched);
    let mut hazards = hazards_of(tip, &functions, cut_short);
    hazards.retain(|hazard| hazard.grade == Grade::Stop && hazard.hole().is_from_outside());
    let was_traced = |flaw: &Flaw| {
        let is_same = |old: &Flaw| (&old.rule, &old.entry.handler_name) == (&flaw.rule, &flaw.entry.handler_name);
        flaw.confidence == Confidence::High && base.analysis.flaws.iter().any(is_same)
    };
    hazards.retain_mut(|hazard| match &tip.traced_at(hazard, traced)[..] {
        [] => tip.is_left_over(hazard, &[]),
        shown => shown.iter().all(|&at| was_traced(&traced[at])),
    });
    hazards
}

fn hazards_of(search: &mut Search, functions: &[FunctionRef], cut_short: &mut CutShort) -> Vec<Hazard> {
    let mut hazards = Vec::new();
    for of_file in functions.chunk_by(|one, other| one.unit == other.unit) {
        search.steps = 0;
        of_file.iter().for_each(|function| search.add_hazards(*function, &mut hazards));
        if search.is_spent() {
            cut_short.push((of_file[0].unit.0.to_string(), Limit::BackwardSteps.reason()));
        }
    }
    search.steps = 0;
    drop_repeats(&mut hazards);
    hazards
}

//! The defences that the functions of one file have lost. It needs no entry point, so it works in any framework.

use std::cell::OnceCell;

use super::functions::{Pair, affected};
use super::losses::{Loss, losses};
use super::outline::{Mention, Outline, outlines};
use super::own_passages::{Ground, Run, input_of, is_argument, owner_of};
use super::permissions::Permissions;
use super::safeguards::lost_safeguard;
use super::tags::lost_tag;
use super::wording::{Removal, title, with_loss};
use crate::analysis::audits::describe::{self, Trace};
use crate::analysis::audits::flows::finish;
use crate::analysis::domain::label::{FunctionRef, Label};
use crate::analysis::facts::{Access, EntryFacts, Flow, Subject, normal_name};
use crate::analysis::limits::Limit;
use crate::analysis::output::{Confidence, Flaw, StepRole};
use crate::analysis::passage::{Passage, Weight};
use crate::analysis::program::Program;
use crate::analysis::program::project::Unit;
use crate::analysis::words::{self, WORDS, aim_of};
use crate::rules::models::SinkKind;
use crate::rules::models::rows::Swap;
use crate::syntax::facts::Dialect;
use crate::syntax::ir::{Constant, Expr, Span, Stmt, Variable};

/// A file in a base and at the tip.
pub struct ChangedFile<'p> {
    programs: [&'p Program<'p>; 2],
    outlines: [Vec<Outline>; 2],
    /// `None` if too many functions changed.
    pairs: Option<Vec<Pair>>,
    watched: OnceCell<Vec<SinkKind>>,
}

/// Whether every function of this name only gives back an argument or a constant. `None` if the file has none.
pub fn does_nothing(unit: &Unit, name: &str) -> Option<bool> {
    let functions = unit.facts.functions.iter().filter(|function| function.header.name == name);
    let is_plain =
        |expr: &Expr| matches!(expr, Expr::Variable(Variable::Local(_)) | Expr::Constant(Constant::Bool(true)));
    let is_idle = |statement: &Stmt| match statement {
        Stmt::Return(value, _) => value.as_ref().is_none_or(is_plain),
        _ => matches!(statement, Stmt::Expr(Expr::Constant(_))),
    };
    functions.map(|function| function.body().statements.iter().all(is_idle)).min()
}

impl<'p> ChangedFile<'p> {
    pub fn new(programs: [&'p Program<'p>; 2]) -> Self {
        let outlines = programs.map(outlines);
        let pairs = affected(programs[1], [&outlines[0], &outlines[1]]);
        let mut file = Self { programs, outlines, pairs, watched: OnceCell::new() };
        if file.has_script_lost_a_name() {
            file.pairs.iter_mut().for_each(|pairs| pairs.push(Pair { old: Some(0), new: 0 }));
        }
        file
    }

    /// A module's body runs all of its callbacks, so it is run only if it names a defence less often than it did.
    fn has_script_lost_a_name(&self) -> bool {
        let swaps = &self.programs[1].library(self.programs[1].language(self.programs[1].first_unit())).swaps;
        let is_defence = |it: &&Mention| {
            let name = it.text.trim_end_matches('(');
            swaps.iter().any(|row| Swap::names(&row.safe, name)) || (it.callee().is_some() && aim_of(name).is_some())
        };
        let [old, new] = self.outlines.each_ref().map(|all| all[0].mentions.iter().filter(is_defence).count());
        new < old
    }

    /// The functions to run in each version.
    pub fn subjects(&self) -> [Vec<Subject>; 2] {
        let subject = |side: usize, at: usize| {
            let (program, function) = (self.programs[side], self.outlines[side][at].function);
            let params = program.function(function).body().params.iter().map(|param| param.name).collect();
            Subject { function, title: title(program, program.site(function)), params }
        };
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for pair in self.pairs.iter().flatten() {
            let new = subject(1, pair.new);
            if let Some(mut old) = pair.old.map(|at| subject(0, at)) {
                // A parameter that was renamed keeps its position.
                let earlier = old.params.clone();
                for (was, now) in old.params.iter_mut().zip(&new.params) {
                    if !new.params.contains(was) && !earlier.contains(now) {
                        *was = *now;
                    }
                }
                before.push(old);
            }
            after.push(new);
        }
        [before, after]
    }

    /// With the limit that kept the versions from being wholly compared, if one did.
    pub fn losses(&self, runs: [&[EntryFacts]; 2], is_idle: &dyn Fn(&str) -> bool) -> (Vec<Flaw>, Option<String>) {
        let (base, tip) = (self.programs[0], self.programs[1]);
        let is_idle = |name: &str| does_nothing(base.unit(base.first_unit()), name).unwrap_or_else(|| is_idle(name));
        let is_full = |run: &EntryFacts| run.seen.alone.uses.len() >= Limit::Uses.most();
        let limit = match () {
            () if self.pairs.is_none() => Some(Limit::ChangedFunctions),
            () => runs.iter().flat_map(|runs| runs.iter()).any(is_full).then_some(Limit::Uses),
        };
        let permissions = Permissions::of([&self.outlines[0], &self.outlines[1]]).filter(|_| !self.is_page());
        let (mut flaws, mut cut_short) = (Vec::new(), None);
        for pair in self.pairs.iter().flatten().filter(|_| limit.is_none()) {
            let Some(old) = pair.old else { continue };
            let outlines = [&self.outlines[0][old], &self.outlines[1][pair.new]];
            let [had, has] = [0, 1].map(|side| run_of(runs[side], outlines[side].function));
            if let Some((had, has)) = had.zip(has).filter(|(_, has)| !has.seen.starved) {
                flaws.extend(self.lost_in([had, has], runs[1], &is_idle));
            }
            let lost = permissions.as_ref().and_then(|it| it.lost(outlines, had.map(|run| &run.seen), &is_idle));
            flaws.extend(lost.into_iter().chain(lost_tag(outlines)).map(|removal| removal.into_flaw(tip)));
            if outlines[0].digest != outlines[1].digest {
                cut_short = cut_short.or_else(|| had.into_iter().chain(has).find_map(ran_out));
            }
        }
        let safeguards = &tip.library(tip.language(tip.first_unit())).safeguards;
        flaws.extend(
            safeguards.iter().filter_map(|row| lost_safeguard(row, &self.outlines)).map(|it| it.into_flaw(tip)),
        );
        (distinct(flaws), limit.map(Limit::reason).or(cut_short))
    }

    /// A page hides what the server must still refuse.
    fn is_page(&self) -> bool {
        let file = self.programs[1].unit(self.programs[1].first_unit());
        file.dialect == Dialect::Tsx || file.dialect.is_markup() || file.path.ends_with(".jsx")
    }

    fn lost_in(
        &self,
        [had, has]: [&EntryFacts; 2],
        others: &[EntryFacts],
        is_idle: &dyn Fn(&str) -> bool,
    ) -> Vec<Flaw> {
        let tip = self.programs[1];
        let (before, _) = self.run(0, had).passages();
        if before.iter().flat_map(|it| &it.defences).all(|defence| defence.weight == Weight::Cover) {
            return Vec::new();
        }
        let (after, grounds) = self.run(1, has).passages();
        let flaw = |loss: &Loss| {
            let (now, defence) = (&after[loss.now], loss.defence);
            if (defence.weight < Weight::Partial && !loss.had.is_proven) || is_idle(&defence.known_as) {
                return None;
            }
            let removal = |rule, flow: &Flow, what: String| {
                let value = input_of(flow.label.source).fields.join(".");
                let value =
                    if value.starts_with(char::is_alphabetic) { format!("`{value}`") } else { "A value".to_owned() };
                let message = format!("{value} went through `{}`, and is now {what}.", defence.known_as);
                let removal = Removal {
                    rule,
                    left: flow.at.site,
                    line: defence.span.line,
                    defence: &defence.known_as,
                    message,
                    doubt: None,
                };
                let flaw = removal.into_flaw(tip);
                if loss.doubt.is_none() {
                    flaw
                } else {
                    with_loss(Flaw { trace: vec![flaw.trace[0].clone(), flaw.trace[2].clone()], ..flaw }, loss)
                }
            };
            let flaw = match grounds[loss.now] {
                Ground::Sink(flow) if flow.doubtful && flow.kind != SinkKind::NoSql => return None,
                Ground::Sink(flow) if is_argument(flow.label.source) => {
                    with_loss(self.flow_flaw(has, flow, loss), loss)
                }
                Ground::Sink(flow) => removal(
                    flow.kind.rule(),
                    flow,
                    format!(
                        "put into the {} as it comes",
                        flow.note.trim_start_matches("the ").trim_start_matches("a ")
                    ),
                ),
                Ground::Swapped(used, row) => removal(row.rule.rule(), &used.flow, row.note.clone()),
                Ground::Unknown(used) => removal(rule_at(now), &used.flow, "used as it comes".to_owned()),
                Ground::Record(..) if may_test_owner(had, has) => return None,
                Ground::Record(access, key) => with_loss(self.record_flaw(has, access, key, loss)?, loss),
            };
            (!self.is_left_to_caller(now, has, others)).then_some(flaw)
        };
        losses(&before, &after).iter().filter_map(flaw).collect()
    }

    /// The kinds of flaw for which the file names fewer defences than it did. One that only moved within it is not lost.
    fn kinds_defended_less(&self) -> Vec<SinkKind> {
        use SinkKind::*;
        let is_aimed = |it: &Mention, kind| match it.callee() {
            Some(_) => aim_of(it.text.trim_end_matches('(')) == Some(kind),
            None => kind == Xss && it.text.strip_suffix(':').is_some_and(words::names_html_escaping),
        };
        let may_clean = |it: &Mention| it.callee().is_some_and(|name| words::sanitises(name).has(Xss));
        let has_fallen = |is_counted: &dyn Fn(&Mention) -> bool| {
            let count = |side: usize| {
                self.outlines[side].iter().flat_map(|it| &it.mentions).filter(|it| is_counted(it)).count()
            };
            count(1) < count(0)
        };
        let kinds: &[SinkKind] = if self.is_page() { &[Xss] } else { &[Xss, Command, Path, Sql, Ssrf, Redirect] };
        let is_weaker =
            |kind: &SinkKind| has_fallen(&|it| is_aimed(it, *kind)) || (*kind == Xss && has_fallen(&may_clean));
        kinds.iter().copied().filter(is_weaker).collect()
    }

    fn run<'r>(&'r self, side: usize, facts: &'r EntryFacts) -> Run<'r, 'p> {
        Run::new(self.programs[side], facts, self.watched.get_or_init(|| self.kinds_defended_less()))
    }

    /// Whether another function of the file now defends what it sends to the same place.
    fn is_left_to_caller(&self, now: &Passage, own: &EntryFacts, runs: &[EntryFacts]) -> bool {
        let function = own.declared.function;
        let callers = runs.iter().filter(|run| run.declared.function != function);
        let mut callers = callers.filter(|run| function.is_some_and(|function| run.seen.called.contains(&function)));
        callers.any(|facts| {
            let (passages, _) = self.run(1, facts).passages();
            let mut same = passages.iter().filter(|it| (it.rule, &it.place) == (now.rule, &now.place));
            // What the function itself still has does not count.
            let is_callers =
                |span: Span| now.defences.iter().all(|kept| kept.span != span) && !own_span(own).contains(&span.line);
            same.any(|it| it.defences.iter().any(|defence| defence.weight == Weight::Check && is_callers(defence.span)))
        })
    }

    fn flow_flaw(&self, run: &EntryFacts, flow: &Flow, loss: &Loss) -> Flaw {
        let tip = self.programs[1];
        let (point, input) = (describe::entry_point(tip, run), input_of(flow.label.source));
        let mut trace = Trace::new(tip, &point);
        trace.follow(&flow.label, describe::phrase(&input), Some(flow.kind));
        let mut flaw = finish(tip, &point, flow, input, trace, Confidence::High);
        if loss.doubt.is_none() {
            flaw.message = format!("{} without the check that it had.", flaw.message.trim_end_matches('.'));
        }
        flaw
    }

    fn record_flaw(&self, run: &EntryFacts, access: &Access, key: &Label, loss: &Loss) -> Option<Flaw> {
        let (tip, resource, owner) = (self.programs[1], access.resource?, loss.defence.name);
        let (point, input) = (describe::entry_point(tip, run), input_of(key.source));
        let mut trace = Trace::new(tip, &point);
        trace.follow(key, describe::phrase(&input), None);
        trace.at(StepRole::Sink, &access.at, format!("picks {resource} by that key alone"));
        Some(Flaw {
            rule: "idor".to_owned(),
            also_cwe: Vec::new(),
            confidence: Confidence::High,
            doubt: None,
            place: tip.place(access.at.site),
            message: format!("{} no longer limits {resource} by `{owner}`.", point.route),
            fix: Some(format!("Limit the query by `{owner}` again.")),
            source_shape: describe::shape(&input),
            input: Some(input),
            guards: Vec::new(),
            trace: trace.steps,
            sink_shape: normal_name(&resource),
            detail: point.handler_name.clone(),
            entry: point,
        })
    }
}

fn run_of(runs: &[EntryFacts], function: FunctionRef) -> Option<&EntryFacts> {
    runs.iter().find(|run| run.declared.function == Some(function))
}

/// Says so if the run of a function had no steps left for a call that was given one of its values.
fn ran_out(run: &EntryFacts) -> Option<String> {
    let is_out = |limit: &Limit| run.seen.starved || matches!(limit, Limit::Steps | Limit::ReserveSteps);
    let limit = run.seen.limits.iter().map(|(_, limit)| *limit).rfind(is_out)?;
    Some(format!("in `{}` {}", run.declared.route, limit.reason()))
}

fn own_span(run: &EntryFacts) -> std::ops::RangeInclusive<u32> {
    run.declared.handler.span.line..=run.declared.handler.span.end_line
}

/// Any other use of an owner, or any new test or query, may be the same check in another form.
fn may_test_owner(had: &EntryFacts, has: &EntryFacts) -> bool {
    has.seen.accesses.iter().any(|access| owner_of(access).is_some())
        || has.guards.len() > had.guards.len()
        || has.seen.accesses.len() > had.seen.accesses.len()
}

/// A test of an address may be for a redirect too.
fn rule_at(now: &Passage) -> &'static str {
    let redirects = WORDS.redirect_target.matches(&now.value) || WORDS.redirecting_call.matches(&now.name);
    if redirects && now.rule == SinkKind::Ssrf.rule() { SinkKind::Redirect.rule() } else { now.rule.as_str() }
}

/// One loss shows at each place that the value reaches, and in each function that leads there.
fn distinct(mut flaws: Vec<Flaw>) -> Vec<Flaw> {
    flaws.sort_by_key(|flaw| (std::cmp::Reverse(flaw.confidence), flaw.input.is_none()));
    let loss = |flaw: &Flaw| flaw.trace.iter().find(|step| step.tells_of_loss()).map(|step| step.note.clone());
    let mut kept: Vec<Flaw> = Vec::new();
    for flaw in flaws {
        let is_same = |known: &Flaw| {
            let is_same_value = (&known.entry.route, &known.input) == (&flaw.entry.route, &flaw.input);
            let is_vaguer = flaw.input.is_none() && known.input.is_some();
            (known.rule == flaw.rule && (known.place == flaw.place || is_same_value || is_vaguer))
                || (flaw.input.is_none() && loss(known) == loss(&flaw))
        };
        if !kept.iter().any(is_same) {
            kept.push(flaw);
        }
    }
    kept
}

//! What a person needs to see before accepting a proposal.

use anyhow::Result;

use super::Desk;
use crate::analysis::Guard;
use crate::pipeline::{Change, Evaluated, Pipeline, Request};
use crate::syntax;
use crate::syntax::facts::{Dialect, FileFacts};
use crate::text::{BOLD, count, shown};
use crate::threats::{Anchor, Claim, written};
use crate::triage::entitlement::{Review, guards_of, place_of};
use crate::triage::ledger::{GuardTest, Pin, Proposal, State};

/// The most lines of a guard that are shown.
const GUARD_LINES: u32 = 30;
/// The most commits that are analysed in search of what a guard once tested.
const EARLIER_COMMITS: usize = 12;

impl Desk {
    pub(super) fn facts(&self, path: &str, text: &str) -> Option<FileFacts> {
        syntax::read_facts(text.as_bytes(), Dialect::of_path(path)?, self.outcome.rules.rules()).ok()
    }

    pub(super) fn review(&self, proposal: &Proposal) -> Result<Review<'_>> {
        let tip = &self.outcome.tip;
        let anchor = |path: &str, line| Anchor::of_line(line, None, &self.facts(path, &tip.source(path)?)?);
        let anchor = |path: &str, line| anchor(path, line).unwrap_or_default();
        Review::new(proposal, self.standing(proposal), tip.side(), &self.outcome.triage_policy(), anchor)
    }

    pub fn awaiting(&self) -> impl Iterator<Item = &Proposal> {
        self.proposals.iter().filter(|proposal| self.awaits_a_person(proposal))
    }

    /// The cited guard, and every finding that would be lifted. It is safe to show.
    pub fn page(&self, proposal: &Proposal, pipeline: &Pipeline) -> String {
        let id = &proposal.id;
        let standing = if self.in_ledger(proposal) { proposal.standing() } else { "written by hand".to_owned() };
        let review = self.review(proposal);
        let rationale = review.as_ref().map_or(&proposal.rationale, |review| &review.rationale);
        let claim = review.as_ref().map_or_else(|_| proposal.claim(), |review| review.claim.clone());
        let mut lines = vec![format!("  {}", written(&Claim::Entitles(claim), Some(rationale)))];
        lines.extend(proposal.warnings.iter().map(|warning| format!("  Warning: {warning}")));
        match review {
            Ok(review) => {
                let verb = if review.existing.is_some() { "It stands at" } else { "It would stand above" };
                lines.push(format!("  {verb} {}:{}.", review.target.0, review.target.1));
                lines.extend(review.new_actor.iter().map(|actor| format!("  Accepting it also writes `{actor}`.")));
                lines.extend([String::new()].into_iter().chain(guard(self, &review)));
                if review.guard_changed {
                    lines.extend([String::new()].into_iter().chain(change(self, proposal, &review, pipeline)));
                }
                lines.extend([String::new()].into_iter().chain(findings(&review)));
                lines.extend([
                    String::new(),
                    format!("Decide with `bugb entitle accept {id}`, or `reject` or `defer`."),
                ]);
            }
            Err(error) => lines.push(format!("It cannot be accepted: {error:#}")),
        }
        let body: String = lines.iter().map(|line| shown(line) + "\n").collect();
        format!("{BOLD}{}{BOLD:#}: {}\n{body}", shown(id), shown(&standing))
    }

    fn awaits_a_person(&self, proposal: &Proposal) -> bool {
        let undecided = self.in_ledger(proposal) && matches!(proposal.status, State::Proposed | State::Deferred);
        undecided || (proposal.status != State::Rejected && matches!(self.effect(proposal), "stale" | "ineffective"))
    }
}

fn guard(desk: &Desk, review: &Review) -> Vec<String> {
    let guard = &review.guard;
    let role = if guard.role.is_empty() { String::new() } else { format!(", for the role {}", guard.role) };
    let changed = if review.guard_changed { " What it tests has CHANGED since it was cited." } else { "" };
    let mut lines = vec![format!("The guard is `{}` at {}{role}.{changed}", guard.name, place_of(guard))];
    let is_short = |span: syntax::ir::Span| span.end_line - span.line < GUARD_LINES;
    let whole = guard.function.as_ref().filter(|function| function.path == guard.test.path && is_short(function.span));
    let test = guard.test.span;
    let (first, last) =
        whole.map_or((test.line.saturating_sub(2), test.end_line + 2), |it| (it.span.line, it.span.end_line));
    let source = desk.outcome.tip.masked_source(&guard.test.path).unwrap_or_default();
    for (text, number) in
        source.lines().zip(1u32..).filter(|(_, number)| (first..=last).contains(number)).take(GUARD_LINES as usize)
    {
        let mark = if (test.line..=test.end_line).contains(&number) { '>' } else { ' ' };
        lines.push(format!("  {mark} {number:>4} | {text}"));
    }
    lines
}

/// The lines of a guard's test, with secrets masked. `None` under `@shield`, since the ledger that keeps them is not.
pub(super) fn test_of(guard: &Guard, side: &Evaluated) -> Option<GuardTest> {
    let (path, span) = (&guard.test.path, guard.test.span);
    let test = shown_test(guard, side)?;
    (!(span.line..=span.end_line).any(|line| side.model.is_shielded(path, line))).then_some(test)
}

fn shown_test(guard: &Guard, side: &Evaluated) -> Option<GuardTest> {
    let (source, span) = (side.masked_source(&guard.test.path)?, guard.test.span);
    let lines = source.lines().skip((span.line as usize).saturating_sub(1));
    let lines: Vec<&str> =
        lines.take((span.end_line - span.line + 1).min(GUARD_LINES) as usize).map(str::trim).collect();
    Some(GuardTest { digest: Pin::of(guard).digest, role: guard.role.clone(), code: lines.join("\n") })
}

pub(super) fn test_in(pin: &Pin, side: &Evaluated) -> Option<GuardTest> {
    test_of(pinned(pin, side)?, side)
}

fn pinned<'a>(pin: &Pin, side: &'a Evaluated) -> Option<&'a Guard> {
    guards_of(side.side()).into_iter().find(|guard| pin.fits(guard))
}

/// The test that was cited: from the ledger, from the commit that wrote the annotation, or from the guard's history.
fn earlier_test(desk: &Desk, proposal: &Proposal, review: &Review, pipeline: &Pipeline) -> Option<GuardTest> {
    let pin = review.cited.as_ref()?;
    let found_in = |side: &Evaluated| shown_test(pinned(pin, side)?, side);
    let in_history = || {
        let most = format!("--max-count={EARLIER_COMMITS}");
        let places = [&review.guard.test].into_iter().chain(&review.guard.applied);
        let paths = places.map(|place| place.path.as_str()).chain([review.target.0.as_str()]);
        let log = ["--literal-pathspecs", "rev-list", &most, "HEAD", "--"].into_iter().chain(paths);
        let commits = pipeline.workspace().git()?.run(&log.collect::<Vec<_>>()).ok()?;
        let at = |commit: &str| Request { change: Change::Commit(commit.to_owned()), ..Request::default() };
        commits.lines().find_map(|commit| found_in(&pipeline.run(&at(commit)).ok()?.tip))
    };
    let kept = proposal.guard_test.clone().filter(|test| test.digest == pin.digest);
    kept.or_else(|| desk.outcome.past.iter().find_map(|(_, side)| found_in(side))).or_else(in_history)
}

/// A changed guard's old test above its new one.
fn change(desk: &Desk, proposal: &Proposal, review: &Review, pipeline: &Pipeline) -> Vec<String> {
    let quoted = |title: &str, sign: char, test: GuardTest| {
        let role = if test.role.is_empty() { String::new() } else { format!(", for the role {}", test.role) };
        let code: Vec<String> = test.code.lines().map(|line| format!("  {sign} {line}")).collect();
        [vec![format!("{title}{role}:")], code].concat()
    };
    let unknown = || vec!["What it tested before is in neither the ledger nor this clone's recent history.".to_owned()];
    let old = earlier_test(desk, proposal, review, pipeline).map(|test| quoted("It tested", '-', test));
    let new = shown_test(&review.guard, &desk.outcome.tip).map(|test| quoted("It now tests", '+', test));
    [old.unwrap_or_else(unknown), new.unwrap_or_default()].concat()
}

pub(super) fn findings(review: &Review) -> Vec<String> {
    let (lifted, left): (Vec<_>, Vec<_>) = review.findings.iter().partition(|(_, obstacle)| obstacle.is_none());
    let mut lines = vec![format!(
        "Accepted, it lifts {}{}",
        count(lifted.len(), "finding"),
        if lifted.is_empty() { "." } else { ":" }
    )];
    for (finding, _) in lifted {
        let entry = finding.entry.as_ref().map(|entry| entry.label()).unwrap_or_default();
        lines.push(format!("  {}  {entry}", finding.key()));
    }
    if !left.is_empty() {
        lines.push(format!("It names {} that it does not lift:", count(left.len(), "finding")));
        lines.extend(
            left.iter().map(|(it, obstacle)| format!("  {}  {}", it.key(), obstacle.as_deref().unwrap_or_default())),
        );
    }
    lines
}

//! What a person needs to see before accepting a proposal.

use anyhow::Result;

use super::Desk;
use crate::model::{Anchor, Claim, written};
use crate::syntax;
use crate::syntax::facts::{Dialect, FileFacts};
use crate::text::{BOLD, count, shown};
use crate::triage::entitlement::{Review, place_of};
use crate::triage::ledger::{Proposal, State};

/// The most lines of a guard that are shown.
const GUARD_LINES: u32 = 30;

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
    pub fn page(&self, proposal: &Proposal) -> String {
        let id = &proposal.id;
        let standing = if self.in_ledger(proposal) { proposal.standing() } else { "written by hand".to_owned() };
        let review = self.review(proposal);
        let rationale = review.as_ref().map_or(&proposal.rationale, |review| &review.rationale);
        let mut lines = vec![format!("  {}", written(&Claim::Entitles(proposal.claim()), Some(rationale)))];
        lines.extend(proposal.warnings.iter().map(|warning| format!("  Warning: {warning}")));
        match review {
            Ok(review) => {
                let verb = if review.existing.is_some() { "It stands at" } else { "It would stand above" };
                lines.push(format!("  {verb} {}:{}.", review.target.0, review.target.1));
                lines.extend(review.new_actor.iter().map(|actor| format!("  Accepting it also writes `{actor}`.")));
                lines.extend([String::new()].into_iter().chain(guard(self, &review)));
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

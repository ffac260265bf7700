//! The best objection that a maintainer could raise to a finding, and what speaks against it.
//!
//! Objections are tried from the strongest down: what people have recorded, the defences in the code, the limits of the
//! evidence, and what is said against this threat in particular. A mere sign-in comes after those.

use super::case::Case;
use super::decision::is_a_reason;
use super::privilege::strongest_guard;
use super::{Disposition, LiftKind, objections, score};
use crate::analysis::{Confidence, DoubtKind, EntryKind, Guard, GuardKind, InputKind, Place, Step, StepRole};
use crate::findings::Status;
use crate::threats::{Claim, Located, one_line};

/// A rebuttal and its counter-argument.
type Exchange = (String, String);

pub fn build(case: &Case, disposition: Disposition) -> Exchange {
    let strongest_first =
        [recorded_act, claimed_defence, probe, check, privilege, weak_evidence, against_the_threat, guard];
    let closure = (disposition == Disposition::Informational).then(|| no_boundary(case));
    let exchange = closure.or_else(|| strongest_first.iter().find_map(|objection| objection(case)));
    let (rebuttal, counter) = exchange.unwrap_or_else(|| reachability(case));
    (one_line(&rebuttal), one_line(&counter))
}

fn at(place: &Place) -> String {
    format!("{}:{}", place.path, place.span.line)
}

fn named(guard: &Guard) -> String {
    format!("`{}` ({})", guard.name, at(&guard.test))
}

fn with_article(note: &str) -> String {
    let has_one = note.split_once(' ').is_some_and(|(first, _)| matches!(first, "a" | "an" | "the"));
    if has_one { note.to_owned() } else { format!("the {note}") }
}

fn quoted(located: &Located) -> String {
    let text = if located.text().is_empty() { located.claim().to_string() } else { located.text().to_owned() };
    format!("\"{}\" ({})", text.trim_end_matches('.'), located.at())
}

fn step<'a>(case: &Case<'a>, role: StepRole) -> Option<&'a Step> {
    case.finding.verdict.trace.iter().rfind(|step| step.role == role)
}

fn entry(case: &Case) -> String {
    case.finding
        .entry
        .as_ref()
        .map_or_else(|| format!("the code at {}", at(&case.finding.place)), |entry| entry.label())
}

fn gain(case: &Case) -> String {
    score::impact_of(case.finding)
        .map_or_else(|| format!("exploit {}", case.finding.threat), |impact| impact.gain.into())
}

/// What was measured, in a sentence.
fn evidence(case: &Case) -> String {
    let finding = case.finding;
    match (finding.verdict.status, step(case, StepRole::Source), step(case, StepRole::Sink)) {
        (Status::Declared, ..) => format!("The project itself declares the weakness at {}.", at(&finding.place)),
        // An access flaw's sink is noted by what it does, and its message says that better.
        (_, Some(source), Some(sink)) if !case.threat.is_ownership() => format!(
            "In {}, {} ({}) reaches {} ({}).",
            entry(case),
            with_article(&source.note),
            at(&source.place),
            with_article(&sink.note),
            at(&sink.place)
        ),
        _ => format!("At {}: {}.", at(&finding.place), finding.message.trim_end_matches('.')),
    }
}

fn recorded_act(case: &Case) -> Option<Exchange> {
    let (evidence, gain) = (evidence(case), gain(case));
    let Some(lift) = case.lift() else {
        let report = case.earlier_report()?;
        return Some((
            format!("{} on {} was reported before: {}.", case.finding.threat, case.asset, report.reference),
            format!("That report shares only the asset and the threat, and its fix may miss this path. {evidence}"),
        ));
    };
    let rebuttal = format!("The project has dealt with this at {}: {}.", lift.at, lift.reason.trim_end_matches('.'));
    let counter = match lift.by {
        LiftKind::Scope | LiftKind::Setting => {
            format!("Scope says who may test the code, not that it is safe. {evidence}")
        }
        LiftKind::Decision => format!("The decision rests on its reason, which nothing checks. {evidence}"),
        LiftKind::Accepts => format!(
            "An @accepts covers every path through its code, also those added since. This one lets a caller {gain}. {evidence}"
        ),
        LiftKind::Entitlement => {
            let standing = case.effective_entitlement()?;
            format!(
                "The guard shows who can do this, not that they should. If {} was never meant to let {} {gain}, \
                 the entitlement grants too much.",
                standing.claim.capability, standing.claim.actor
            )
        }
    };
    Some((rebuttal, counter))
}

fn no_boundary(case: &Case) -> Exchange {
    let asset = &case.asset;
    let crossing = match &case.finding.entry {
        Some(entry) => format!("{} ({}) takes input from outside.", entry.label(), at(&entry.registration)),
        None => evidence(case),
    };
    (
        format!(
            "The threat model declares {asset} and puts no trust boundary at it, so whoever reaches it is trusted already."
        ),
        format!(
            "A missing annotation is a gap in the model, and no statement that the caller is trusted. {crossing} \
             Adding `@boundary between Internet and {asset}` reverses this closure."
        ),
    )
}

fn claimed_defence(case: &Case) -> Option<Exchange> {
    let evidence = evidence(case);
    if let Some((standing, Some(obstacle))) = case.entitlements.first() {
        let claim = &standing.claim;
        return Some((
            format!(
                "This is by design: {} is entitled to {} ({}).",
                claim.actor,
                claim.capability,
                standing.located.at()
            ),
            format!("That entitlement has no effect here: {obstacle}. {evidence}"),
        ));
    }
    if let Some(mitigates) = case.mitigation() {
        let outcome = match (case.finding.verdict.status, step(case, StepRole::Check)) {
            (Status::Declared, _) => "Nothing has tested the defence, and the exposure was left in place.".to_owned(),
            (Status::NotReproduced, _) => "One probe failed, which does not show that all would.".to_owned(),
            (_, Some(check)) => format!("The check at {} is too weak: {}.", at(&check.place), check.note),
            (_, None) => "The analysis met no such defence on this path.".to_owned(),
        };
        return Some((format!("This is mitigated: {}.", quoted(mitigates)), format!("{outcome} {evidence}")));
    }
    if let Some(assumes) = case.assumption() {
        let counter = format!("Nothing on this path enforces that assumption. {evidence}");
        return Some((format!("The code relies on a stated assumption: {}.", quoted(assumes)), counter));
    }
    let claimed = case.elsewhere("accepts").or_else(|| case.elsewhere("mitigates"))?;
    let (verb, why_not) = match claimed.claim() {
        Claim::Accepts { .. } if !is_a_reason(claimed.text()) => ("accepts", "gives no reason"),
        Claim::Accepts { .. } => ("accepts", "stands on code that this finding does not pass through"),
        _ => ("mitigates", "stands on code that this finding does not pass through"),
    };
    Some((
        format!("The project {verb} {} on {}: {}.", case.finding.threat, case.asset, quoted(claimed)),
        format!("That annotation {why_not}. {evidence}"),
    ))
}

fn probe(case: &Case) -> Option<Exchange> {
    (case.finding.verdict.status == Status::NotReproduced).then(|| {
        let counter =
            format!("A probe tries one input on one deployment, and the code is as it was. {}", evidence(case));
        (format!("A probe of {} did not reproduce it.", entry(case)), counter)
    })
}

fn check(case: &Case) -> Option<Exchange> {
    let check = step(case, StepRole::Check).filter(|check| !check.tells_of_loss())?;
    let rebuttal = format!("There is a check on this path, at {}.", at(&check.place));
    Some((rebuttal, format!("It does not hold: {}. {}", check.note.trim_end_matches('.'), evidence(case))))
}

/// That only one role gets this far says more than anything about the threat, unless the question is whose object it is.
fn privilege(case: &Case) -> Option<Exchange> {
    let is_for_a_role = strongest_guard(case.finding).is_some_and(|guard| guard.kind == GuardKind::Role);
    guard(case).filter(|_| is_for_a_role && !case.threat.is_ownership())
}

fn against_the_threat(case: &Case) -> Option<Exchange> {
    let finding = case.finding;
    // For these, the question is who can send anything at all.
    let is_local =
        |kind| matches!(kind, EntryKind::CommandLine | EntryKind::Queue | EntryKind::Function | EntryKind::Tool);
    if finding.entry.as_ref().is_some_and(|entry| is_local(entry.kind)) {
        return None;
    }
    let is_stored = finding.input.as_ref().is_some_and(|input| input.kind == InputKind::Stored);
    let stored = is_stored.then(|| objections::to(&format!("stored-{}", finding.threat))).flatten();
    let objection = stored.or_else(|| objections::to(&finding.threat))?;
    let input =
        step(case, StepRole::Source).map_or_else(|| "the value".to_owned(), |source| with_article(&source.note));
    let facts = [("at}", at(&finding.place)), ("input}", input), ("entry}", entry(case))];
    // In one pass, since a route may itself hold `{input}`.
    let filled = objection.says.split('{').map(|part| {
        let filled = facts.iter().find_map(|(name, fact)| Some(format!("{fact}{}", part.strip_prefix(name)?)));
        filled.unwrap_or_else(|| part.to_owned())
    });
    let callers = match (case.measurement, strongest_guard(finding), &finding.entry) {
        (Some(probe), ..) => format!("A probe succeeded as {}.", probe.profile),
        (_, Some(guard), _) if guard.kind == GuardKind::Authentication => {
            format!("Any account passes {}.", named(guard))
        }
        (_, Some(guard), _) => format!("{} does not prevent it.", named(guard)),
        (_, None, Some(_)) => format!("No guard stands on every path to it, so anyone can {}.", gain(case)),
        (_, None, None) => format!("It lets an attacker {}.", gain(case)),
    };
    let sibling = step(case, StepRole::Evidence).map(|it| format!("Compare {}: {}.", at(&it.place), it.note));
    let counter = [objection.answer.clone(), callers, sibling.unwrap_or_default(), evidence(case)].join(" ");
    Some((filled.collect(), counter))
}

fn guard(case: &Case) -> Option<Exchange> {
    let (entry, gain, evidence) = (entry(case), gain(case), evidence(case));
    let Some(guard) = strongest_guard(case.finding) else {
        let guard = case.finding.guards.first()?;
        let counter = format!("Some path goes round that guard, and there it lets a caller {gain}. {evidence}");
        return Some((format!("{entry} is behind {}.", named(guard)), counter));
    };
    let who = match guard.kind {
        GuardKind::Role if !guard.role.is_empty() => format!("callers with the role {}", guard.role),
        GuardKind::Role => "privileged callers".to_owned(),
        GuardKind::Object => "callers with a right to the object".to_owned(),
        GuardKind::Authentication => "signed-in users".to_owned(),
    };
    let counter = match (case.measurement, guard.kind) {
        (Some(probe), _) => format!("A probe succeeded as {}, who could then {gain}.", probe.profile),
        _ if case.threat.is_ownership() => {
            let sibling = step(case, StepRole::Evidence).map(|it| format!(" Compare {}: {}.", at(&it.place), it.note));
            format!("That guard does not say whose object this is, or who may use it.{}", sibling.unwrap_or_default())
        }
        (None, GuardKind::Role) => {
            format!("No entitlement says that they are meant to {gain}, and one stolen session would do.")
        }
        (None, _) => format!("Any one account is then enough to {gain}."),
    };
    Some((format!("Only {who} get this far: {entry} passes {}.", named(guard)), format!("{counter} {evidence}")))
}

fn weak_evidence(case: &Case) -> Option<Exchange> {
    let (finding, place) = (case.finding, at(&case.finding.place));
    let (gain, evidence) = (gain(case), evidence(case));
    let doubt = finding.verdict.doubt.as_ref().map(|doubt| doubt.kind);
    let is_about_the_trace =
        matches!(doubt, None | Some(DoubtKind::Unfollowed | DoubtKind::Origin | DoubtKind::Removed));
    Some(match finding.verdict.status {
        Status::Declared => (
            format!("Only the annotation at {place} says so: bugb has traced no path to it."),
            format!("The project's own authors wrote it, and have not withdrawn it. If true, it lets a caller {gain}."),
        ),
        _ if !finding.can_stop && !finding.is_lesser => (
            format!("{} is test, vendored or generated code, and need not run in production.", finding.place.path),
            format!("Nothing in the repository shows that it is left out of what is deployed. {evidence}"),
        ),
        Status::Matched if objections::to(&finding.threat).is_none() => (
            format!("The rule {} matched at {place}, but nothing shows that this is live in production.", finding.rule),
            format!("Wherever this code is in use, it lets an attacker {gain}. {evidence}"),
        ),
        Status::Traced if finding.verdict.confidence < Confidence::High && is_about_the_trace => {
            let through = step(case, StepRole::Step)
                .map_or(String::new(), |it| format!(", such as the one at {},", at(&it.place)));
            (
                format!("The trace is not certain: a step that bugb cannot judge{through} may make it safe."),
                format!("No step is known to do so, and one request to {} would settle it. {evidence}", entry(case)),
            )
        }
        _ => return None,
    })
}

/// With no defence in the code, what is left is the deployment.
fn reachability(case: &Case) -> Exchange {
    let (label, gain, evidence) = (entry(case), gain(case), evidence(case));
    let rebuttal = match case.finding.entry.as_ref().map(|entry| entry.kind) {
        Some(EntryKind::CommandLine) => format!("Whoever runs {label} has a shell already, and gains nothing."),
        Some(EntryKind::Queue) => format!("Only the project's own services publish to {label}."),
        Some(EntryKind::Function) => format!("Every caller of {label} may pass only values that can be trusted."),
        Some(EntryKind::Tool) => format!("Only the user's own agent calls {label}."),
        _ => format!("{label} may be out of an attacker's reach, behind a gateway or on a private network."),
    };
    let exposure = match (case.measurement, case.model().boundary_of(&case.asset)) {
        (Some(probe), _) => format!("A probe reached it as {}", probe.profile),
        (None, Some(boundary)) => format!("The model puts a trust boundary at {} ({})", case.asset, boundary.at()),
        (None, None) => "bugb found no guard in the code that holds callers to that".to_owned(),
    };
    (rebuttal, format!("{exposure}, and whoever reaches it can {gain}. {evidence}"))
}

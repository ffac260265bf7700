//! An advisory in the order in which its maintainer needs it: what, where, how to see it, and how to mend it.

use serde_json::Value;

use super::document::{self, Block};
use crate::analysis::StepRole;
use crate::disclosure::advisory::{AGREED, Advisory, Milestone};
use crate::disclosure::code::Excerpt;
use crate::disclosure::exhibits::Exhibit;
use crate::disclosure::statement::rating;
use crate::disclosure::subject::Subject;
use crate::disclosure::timeline::EventKind;
use crate::findings::Status;
use crate::proof::evidence::Class;
use crate::text::{self, shown, word};

/// Whether to add the reporter's own preparation: the likely objection, the answer to it, and what is unresolved.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rebuttal {
    LeftOut,
    Included,
}

pub fn markdown(advisory: &Advisory, rebuttal: Rebuttal) -> String {
    document::markdown(&outline(advisory, rebuttal))
}

pub fn html(advisory: &Advisory, rebuttal: Rebuttal) -> String {
    document::html(&advisory.finding.heading(), &outline(advisory, rebuttal))
}

pub fn json(advisory: &Advisory, rebuttal: Rebuttal) -> String {
    let mut whole = serde_json::json!(advisory);
    if let (Rebuttal::LeftOut, Value::Object(assessment)) = (rebuttal, &mut whole["finding"]["assessment"]) {
        assessment.retain(|name, _| !matches!(name.as_str(), "rebuttal" | "counter_argument" | "opinion"));
    }
    text::json(&whole)
}

fn heading(text: &str) -> Block {
    Block::Heading(2, text.into())
}

fn outline(advisory: &Advisory, rebuttal: Rebuttal) -> Vec<Block> {
    let finding = &advisory.finding;
    let mut blocks = vec![
        Block::Heading(1, finding.heading()),
        Block::Paragraph(embargo(advisory)),
        Block::Paragraph(finding.summary.clone()),
        facts(advisory),
    ];
    blocks.extend(flaw(advisory));
    blocks.extend([heading("Timeline"), timeline(advisory), heading("Evidence")]);
    blocks.extend(evidence(&advisory.evidence));
    blocks.extend([heading("Assessment"), assessment(finding, rebuttal), Block::Paragraph(advisory.notice.into())]);
    blocks.extend([heading("Authority"), authority(advisory), Block::Paragraph(advisory.closing.clone())]);
    blocks
}

/// The sections that describe the flaw itself.
pub(super) fn flaw(advisory: &Advisory) -> Vec<Block> {
    let finding = &advisory.finding;
    let mut blocks = vec![heading("Impact")];
    match &advisory.statement.impact {
        Some(impact) => blocks.extend(paragraphs(impact)),
        None if finding.impact.is_empty() => blocks.push(Block::Paragraph("The reporter has not described it.".into())),
        None => blocks.push(Block::Paragraph(finding.impact.clone())),
    }
    blocks.push(heading("Affected code"));
    blocks.extend(finding.code.chunk_by(|a, b| a.path == b.path).flat_map(|excerpts| code(excerpts, finding)));
    let steps = advisory.steps.iter().map(|step| (step.text.clone(), step.command.clone()));
    blocks.extend([trace(finding), heading("Steps to reproduce"), Block::Steps(steps.collect())]);
    blocks.extend([heading("Fix"), Block::Paragraph(finding.fix.clone())]);
    blocks
}

/// A blank line, or a line that begins an item of a list, starts a new one.
fn paragraphs(text: &str) -> Vec<Block> {
    let text =
        text.lines().map(str::trim).collect::<Vec<_>>().join("\n").replace("\n- ", "\n\n").replace("\n* ", "\n\n");
    text.split("\n\n").map(|paragraph| Block::Paragraph(paragraph.into())).collect()
}

fn embargo(advisory: &Advisory) -> String {
    let days = |event: &str| advisory.timeline.iter().find(|it| it.event == event).and_then(|it| it.days_allowed);
    match (advisory.time_of(EventKind::Submitted), days("acknowledgment due").zip(days("fix due"))) {
        _ if advisory.open_conditions.is_empty() => String::new(),
        (None, Some((answer, fix))) => format!(
            "Not for publication yet: this is a private report. Please acknowledge it within {answer} days. \
             The window for a fix is {fix} days."
        ),
        _ => format!("Not for publication yet: {}.", advisory.open_conditions.join("; ")),
    }
}

fn fields(fields: impl IntoIterator<Item = (&'static str, String)>) -> Block {
    let rows = fields.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| vec![name.into(), value]);
    Block::Table(&["Field", "Value"], rows.collect())
}

fn as_code(text: Option<impl std::fmt::Display>) -> String {
    text.map(|text| format!("`{text}`")).unwrap_or_default()
}

fn facts(advisory: &Advisory) -> Block {
    let (finding, statement) = (&advisory.finding, &advisory.statement);
    let (cvss, revision) = (&finding.assessment.cvss, finding.revision.as_ref());
    let changes =
        revision.filter(|revision| revision.modified).map_or("", |_| ", with changes that were not committed");
    let agreed = advisory.timeline.iter().find(|milestone| milestone.event == AGREED);
    fields([
        (
            if statement.cvss.is_some() { "CVSS" } else { "Draft CVSS" },
            format!("`{:.1}` ({}), `{}`", cvss.score, rating(cvss), cvss.vector),
        ),
        ("Weakness", finding.cwe.join(", ")),
        ("Verdict", verdict(finding)),
        ("Who can use it", privilege(finding)),
        ("Entry point", as_code(finding.entry.as_ref())),
        ("Location", format!("`{}:{}`", finding.path, finding.line)),
        ("Repository", as_code(revision.and_then(|revision| revision.repository.as_ref()))),
        ("Affected commit", as_code(revision.map(|revision| &revision.commit)) + changes),
        ("Fixed in", as_code(statement.fix_commit.as_ref())),
        ("Reporter", statement.reporter.clone().unwrap_or_default()),
        ("Channel", statement.channel.clone().unwrap_or_default()),
        ("Agreed date of publication", as_code(agreed.and_then(|milestone| milestone.at))),
        ("Key", format!("`{}`", finding.key)),
    ])
}

fn verdict(finding: &Subject) -> String {
    let meaning = match finding.verdict.status {
        Status::Confirmed => "a probe reproduced it on a running application",
        Status::NotReproduced => "the code shows it, but a probe did not reproduce it",
        Status::Traced => "the code shows it, and no probe has reproduced it yet",
        Status::Matched => "a pattern matched, and no path to it is shown",
        Status::Declared => "an annotation in the code says so",
    };
    format!("{}, with {} confidence: {meaning}", word(&finding.verdict.status), word(&finding.verdict.confidence))
}

fn privilege(finding: &Subject) -> String {
    let least = &finding.assessment.min_privilege;
    let who = match (least.profile.as_str(), least.role.as_str()) {
        ("unknown", _) => return "not known".into(),
        ("anonymous", _) => "anyone, without signing in".into(),
        ("local", _) => "whoever can start the program".into(),
        ("privileged", "") => "a user who passes its role check".into(),
        (_, "") => "a signed-in user".into(),
        (_, role) => format!("a signed-in user with the role {role}"),
    };
    let needs_victim = finding.is_sent_by_victim() && least.profile != "anonymous";
    let who = if needs_victim { format!("anyone, against {who}") } else { who };
    match (least.measured, least.exercised.is_empty()) {
        (true, _) => format!("{who} (measured by trying {})", least.exercised.join(", then ")),
        (false, false) => format!("{who} (less may be enough)"),
        (false, true) => format!("{who} (read from the code, not measured)"),
    }
}

/// The excerpts of one file, with a mark on the line of the flaw.
fn code(excerpts: &[Excerpt], finding: &Subject) -> [Block; 2] {
    let (path, last) = (&excerpts[0].path, excerpts.iter().map(|it| it.first_line as usize + it.lines.len() - 1).max());
    let width = last.unwrap_or_default().to_string().len();
    let is_flaw = |number: u32| {
        let mut steps = finding.verdict.trace.iter();
        steps.any(|step| step.role == StepRole::Sink && step.path == *path && step.line == number)
    };
    let line = |(number, text): (u32, &String)| {
        format!("{} {number:>width$} | {text}", if is_flaw(number) { '>' } else { ' ' }).trim_end().to_owned()
    };
    let lines = |excerpt: &Excerpt| (excerpt.first_line..).zip(&excerpt.lines).map(line).collect::<Vec<_>>().join("\n");
    let text = excerpts.iter().map(lines).collect::<Vec<_>>().join("\n  ...\n");
    [Block::Paragraph(format!("In `{path}`:")), Block::Code("text", text)]
}

fn trace(finding: &Subject) -> Block {
    // The steps to reproduce it tell of the probe.
    let steps = finding.verdict.trace.iter().filter(|step| !step.note.starts_with("confirmed by a probe"));
    let rows = steps.map(|step| vec![word(&step.role), format!("`{}:{}`", step.path, step.line), shown(&step.note)]);
    Block::Table(&["Step", "Place", "Note"], rows.collect())
}

fn evidence(exhibits: &[Exhibit]) -> Vec<Block> {
    if exhibits.is_empty() {
        return vec![Block::Paragraph("The evidence log shows no probe behind this verdict.".into())];
    }
    let row = |exhibit: &Exhibit| {
        let who = exhibit.identity.clone().unwrap_or_default();
        vec![format!("{}, `{:.8}`", exhibit.record, exhibit.hash), who, exhibit.summary.clone(), payload(exhibit)]
    };
    let introduction = "These records of the reporter's evidence log stand behind the verdict. Each holds the hash of \
        the one before. Credentials and other people's data are left out.";
    let table = Block::Table(&["Record and hash", "As", "What happened", "Detail"], exhibits.iter().map(row).collect());
    vec![Block::Paragraph(introduction.into()), table]
}

fn payload(exhibit: &Exhibit) -> String {
    match (&exhibit.payload, exhibit.class) {
        (_, Class::Restricted) => "Restricted, and left out".into(),
        (_, Class::Destroyed) => "destroyed".into(),
        (Some(call), _) if call["request"].is_string() => {
            let answer = &call["answer"];
            let outline =
                answer["sha256"].as_str().map(|hash| format!(" gave {} bytes, SHA-256 `{hash:.12}`", answer["bytes"]));
            as_code(call["request"].as_str()) + &outline.unwrap_or_default()
        }
        (payload, _) => payload.as_ref().and_then(Value::as_str).unwrap_or_default().into(),
    }
}

fn assessment(finding: &Subject, rebuttal: Rebuttal) -> Block {
    let assessment = &finding.assessment;
    let by_config = &assessment.severity_by_config;
    let for_all = [
        ("Disposition", format!("{}: {}", assessment.disposition.as_str(), assessment.reason)),
        ("Decided by", assessment.decided_by.clone()),
        (
            "Severity of its kind",
            format!("{} by default, {} when hardened", word(&by_config.default), word(&by_config.hardened)),
        ),
    ];
    let preparation = [
        ("Unresolved", assessment.unresolved.iter().map(|item| item.as_str()).collect::<Vec<_>>().join(", ")),
        ("To settle them", assessment.next_steps.iter().map(|it| it.step.as_str()).collect::<Vec<_>>().join(" ")),
        ("Missing experiment", assessment.min_privilege.missing_experiment.clone()),
        ("Likely objection", assessment.rebuttal.clone()),
        ("Answer to it", assessment.counter_argument.clone()),
    ];
    fields(for_all.into_iter().chain(preparation.into_iter().filter(|_| rebuttal == Rebuttal::Included)))
}

fn timeline(advisory: &Advisory) -> Block {
    let row = |milestone: &Milestone| {
        let at = match (milestone.at, milestone.days_allowed) {
            (None, Some(days)) => format!("{days} days after the private report"),
            (None, None) => "not yet".into(),
            (at, _) => as_code(at),
        };
        vec![milestone.event.into(), at, milestone.by.clone().unwrap_or_default()]
    };
    Block::Table(&["Event", "When (UTC)", "Entered by"], advisory.timeline.iter().map(row).collect())
}

fn authority(advisory: &Advisory) -> Block {
    let authority = advisory.authority.as_ref();
    fields([
        ("Engagement", authority.map(|authority| authority.engagement_id.clone()).unwrap_or_default()),
        ("scope_ref", as_code(advisory.scope_ref.as_ref())),
        ("Safe harbor", authority.map(|authority| authority.safe_harbor.to_string()).unwrap_or_default()),
    ])
}

//! The rubric's inputs that come from probes, reports and the scope. The rest is tested through the binary.

use super::*;
use crate::analysis::{Confidence, EntryKind, EntryPoint, Guard, GuardKind, Place};
use crate::findings::{Finding, Identity, Status, Verdict};
use crate::rules::catalogue::Severity;
use crate::syntax::ir::Span;
use crate::threats::{FileModel, ThreatModel};

const ENTITLED: &str = "@actor Operator (#op)\n@entitles #op to export on shop.web against ssrf -- \"guards.py:8\"";

fn place(path: &str, line: u32) -> Place {
    Place { path: path.into(), span: Span { line, end_line: line, ..Span::default() } }
}

/// Behind an operator's guard, on every path or not.
fn finding(on_every_path: bool) -> Finding {
    let guard = Guard {
        via: String::new(),
        earlier: Vec::new(),
        kind: GuardKind::Role,
        name: "operator_only".into(),
        role: "operator".into(),
        test: place("guards.py", 8),
        function: None,
        applied: Vec::new(),
        digest: "a".into(),
        on_every_path,
        is_about_record: false,
    };
    let entry = EntryPoint {
        kind: EntryKind::Http,
        framework: "flask".into(),
        method: "POST".into(),
        route: "/export".into(),
        handler_name: "export".into(),
        handler: place("shop/web.py", 3),
        registration: place("shop/web.py", 3),
        guards: vec![guard.clone()],
        keyed_as: None,
        conduct: Default::default(),
    };
    Finding {
        identity: Identity::of_match("ssrf", "", ""),
        asset: "shop.web".into(),
        rule: "ssrf".into(),
        threat: "ssrf".into(),
        cwe: vec!["CWE-918".into()],
        severity: Severity::High,
        place: place("shop/web.py", 5),
        message: String::new(),
        fix: String::new(),
        entry: Some(entry),
        input: None,
        guards: vec![guard],
        secret: None,
        sight: None,
        can_stop: true,
        is_lesser: false,
        new: true,
        verdict: Verdict { status: Status::Traced, confidence: Confidence::High, doubt: None, trace: Vec::new() },
    }
}

fn assessed(finding: Finding, annotations: &str, exclusions: Option<&[Exclusion]>, policy: &Policy) -> Assessment {
    let model = &ThreatModel::new([("a.gal".to_owned(), FileModel::of_text("a.gal", annotations))]);
    let side = Side { findings: &[finding], entry_points: &[], model, records: &Records::default(), exclusions };
    assess(side, &[], policy).assessments.remove(0)
}

#[test]
fn privilege_is_established_by_the_guard_or_by_a_probe() {
    let probe = |exercised: &[&str], role: &str, least| Measurement {
        profile: exercised[exercised.len() - 1].into(),
        role: role.into(),
        exercised: exercised.iter().map(|&name| name.into()).collect(),
        least,
    };
    for (on_every_path, measurement, effective) in [
        (true, None, true),
        (false, None, false),
        (false, Some(probe(&["anonymous", "one"], "operator", true)), true),
        (false, Some(probe(&["one"], "operator", false)), false),
        (true, Some(probe(&["anonymous"], "", true)), false),
        (true, Some(probe(&["anonymous", "one"], "guest", true)), false),
        (true, Some(probe(&["anonymous", "operator", "one"], "root", true)), true),
    ] {
        let finding = finding(on_every_path);
        let measurements = measurement.iter().map(|it| (finding.identity.hex.clone(), it.clone())).collect();
        let assessment = assessed(finding, ENTITLED, None, &Policy { measurements, ..Policy::default() });
        let disposition = if effective { Disposition::ByDesign } else { Disposition::NeedsDecision };
        assert_eq!((assessment.disposition, assessment.stopping), (disposition, !effective), "{measurement:?}");
        assert_eq!(assessment.min_privilege.measured, measurement.is_some_and(|it| it.least));
    }
}

#[test]
fn only_calling_a_confirmed_finding_false_is_a_conflict() {
    use decision::{Act, Decision, Ruling};
    for (status, ruling, disposition) in [
        (Status::Confirmed, Ruling::FalsePositive, Disposition::NeedsDecision),
        (Status::Confirmed, Ruling::AcceptedRisk, Disposition::AlreadyKnown),
        (Status::Traced, Ruling::FalsePositive, Disposition::AlreadyKnown),
    ] {
        let mut finding = finding(true);
        finding.verdict.status = status;
        let act = Act { ruling, reason: "seen".into(), by: "Test".into(), until: None };
        let records = &Records { decisions: vec![Decision::new(act, &finding, &[])], ..Records::default() };
        let side =
            Side { findings: &[finding], entry_points: &[], model: &ThreatModel::default(), records, exclusions: None };
        let assessment = assess(side, &[], &Policy::default()).assessments.remove(0);
        assert_eq!(assessment.disposition, disposition);
        assert_eq!(assessment.conflicts.is_empty(), disposition == Disposition::AlreadyKnown);
    }
}

#[test]
fn an_exclusion_comes_first_and_lifts() {
    for (target, covers) in [
        (Excluded::Asset("shop".into()), true),
        (Excluded::Asset("sho".into()), false),
        (Excluded::Path("shop/".into()), true),
        (Excluded::Path("*.js".into()), false),
    ] {
        let exclusions = [Exclusion { target, reason: "retired".into(), file: "scope.json".into() }];
        let assessment = assessed(finding(false), ENTITLED, Some(&exclusions), &Policy::default());
        assert_eq!((assessment.disposition == Disposition::OutOfScope, assessment.stopping), (covers, !covers));
        assert!(!assessment.unresolved.contains(&Item::OutOfDocumentedScope));
    }
}

#[test]
fn an_earlier_report_and_an_opinion_lift_nothing() {
    let reported = |disputed| {
        let report =
            EarlierReport { asset: "shop.web".into(), threat: "SSRF".into(), reference: "R1".into(), disputed };
        Policy { earlier_reports: Some(vec![report]), ..Policy::default() }
    };
    let doubt = Opinion {
        language_model: "m".into(),
        exploitable: None,
        in_scope: None,
        false_alarm: Some(true),
        reason: "".into(),
    };
    let doubted = Policy { opinions: [(finding(true).identity.hex, doubt)].into(), ..Policy::default() };
    for (policy, disposition) in [
        (reported(false), Disposition::AlreadyKnown),
        (reported(true), Disposition::NeedsDecision),
        (doubted, Disposition::NeedsDecision),
    ] {
        let assessment = assessed(finding(true), "", None, &policy);
        assert_eq!((assessment.disposition, assessment.stopping), (disposition, true));
    }
}

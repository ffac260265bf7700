//! An advisory in the Open Source Vulnerability format, which vulnerability databases import.

use serde_json::{Value, json};

use super::document::{self, Block};
use crate::disclosure::advisory::Advisory;
use crate::disclosure::timeline::EventKind;
use crate::text;

const SCHEMA_VERSION: &str = "1.7.5";
/// OSV recommends this for a summary, in characters.
const LONGEST_SUMMARY: usize = 120;

pub fn json(advisory: &Advisory) -> String {
    let (finding, statement) = (&advisory.finding, &advisory.statement);
    let vector = &finding.assessment.cvss.vector;
    let mut details = vec![Block::Paragraph(finding.summary.clone())];
    details.extend(super::advisory::flaw(advisory));
    let reporter = statement.reporter.iter().map(|name| json!({"name": name, "type": "REPORTER"}));
    let mut record = json!({
        "schema_version": SCHEMA_VERSION,
        // `x_` marks an id that no public database has given out.
        "id": format!("x_BUGB-{}", finding.hex),
        "modified": advisory.written_at,
        "published": advisory.time_of(EventKind::Published),
        "summary": text::clip(&text::printable(&finding.heading()), LONGEST_SUMMARY - "...".len()),
        "details": document::markdown(&details),
        "severity": [{"type": if vector.starts_with("CVSS:4") { "CVSS_V4" } else { "CVSS_V3" }, "score": vector}],
        "affected": affected(advisory),
        "credits": reporter.chain([json!({"name": "bugb", "type": "TOOL"})]).collect::<Vec<_>>(),
        "database_specific": {
            "key": finding.key,
            "cwe_ids": finding.cwe,
            "verdict": finding.verdict.status,
            "cvss_is_draft": statement.cvss.is_none(),
            "engagement": advisory.authority.as_ref().map(|authority| &authority.engagement_id),
            "scope_ref": advisory.scope_ref,
            "open_conditions": advisory.open_conditions,
            "notice": advisory.notice,
            "closing": advisory.closing,
        },
    });
    record.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    text::json(&record)
}

/// bugb saw one commit, and does not know where the flaw began. So the range starts at `0`, the start of history.
/// It has no `last_affected`, which would call every later commit safe.
fn affected(advisory: &Advisory) -> Option<Value> {
    let (finding, fix) = (&advisory.finding, &advisory.statement.fix_commit);
    let revision = finding.revision.as_ref()?;
    let seen =
        json!({"commit": revision.commit, "modified": revision.modified, "path": finding.path, "line": finding.line});
    let mut affected = json!({"database_specific": seen});
    if let Some(repository) = &revision.repository {
        let fixed = fix.iter().map(|commit| json!({"fixed": commit}));
        let events: Vec<_> = [json!({"introduced": "0"})].into_iter().chain(fixed).collect();
        affected["ranges"] = json!([{"type": "GIT", "repo": repository, "events": events}]);
    }
    Some(json!([affected]))
}

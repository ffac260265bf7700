//! An advisory as Markdown and as a web page. Both are written from one outline, so they say the same.

use minijinja::HtmlEscape;
use serde_json::Value;

use super::markdown::whole_prose;
use super::text::{printable, shown, word};
use crate::disclosure::advisory::{Advisory, Exhibit, Subject};
use crate::proof::evidence::Class;
use crate::triage::MinPrivilege;

const STYLE: &str = "body{font:16px/1.5 system-ui,sans-serif;max-width:60rem;margin:2rem auto;padding:0 1rem}\
    table{border-collapse:collapse}td,th{border:1px solid #8886;padding:.3rem .6rem;text-align:left;\
    vertical-align:top;overflow-wrap:anywhere}:root{color-scheme:light dark}";

enum Block {
    Heading(usize, String),
    Paragraph(String),
    Table(&'static [&'static str], Vec<Vec<String>>),
}

pub fn markdown(advisory: &Advisory) -> String {
    let prose = |text: &str| whole_prose(&printable(text));
    let row = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let block = |block: Block| match block {
        Block::Heading(level, text) => format!("{} {}\n", "#".repeat(level), prose(&text)),
        Block::Paragraph(text) => format!("{}\n", prose(&text)),
        Block::Table(heads, rows) => {
            let head = row(heads.iter().map(|&head| head.into()).collect()) + &row(vec!["---".into(); heads.len()]);
            head + &rows
                .iter()
                .map(|cells| row(cells.iter().map(|cell| prose(cell).replace('|', "\\|")).collect()))
                .collect::<String>()
        }
    };
    outline(advisory).into_iter().map(block).collect::<Vec<_>>().join("\n")
}

pub fn html(advisory: &Advisory) -> String {
    let element = |tag: &str, text: &str| format!("<{tag}>{}</{tag}>", HtmlEscape(&printable(text)));
    let block = |block: Block| match block {
        Block::Heading(level, text) => element(&format!("h{level}"), &text) + "\n",
        Block::Paragraph(text) => element("p", &text) + "\n",
        Block::Table(heads, rows) => {
            let head: String = heads.iter().map(|head| element("th", head)).collect();
            let cells = |cells: &Vec<String>| cells.iter().map(|cell| element("td", cell)).collect::<String>();
            let body: String = rows.iter().map(|row| format!("<tr>{}</tr>\n", cells(row))).collect();
            format!("<table>\n<tr>{head}</tr>\n{body}</table>\n")
        }
    };
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         {}\n<style>{STYLE}</style>\n{}</html>\n",
        element("title", &title(&advisory.finding)),
        outline(advisory).into_iter().map(block).collect::<String>(),
    )
}

fn title(finding: &Subject) -> String {
    format!("{} in {}", finding.title, finding.asset)
}

fn outline(advisory: &Advisory) -> Vec<Block> {
    let finding = &advisory.finding;
    let heading = |text: &str| Block::Heading(2, text.into());
    let paragraph = |text: &str| Block::Paragraph(text.replace('\n', " "));
    let mut blocks = vec![Block::Heading(1, title(finding))];
    if !advisory.open_conditions.is_empty() {
        blocks.push(paragraph(&format!("Not for publication yet: {}.", advisory.open_conditions.join("; "))));
    }
    blocks.extend([paragraph(&finding.summary), facts(finding), paragraph(&finding.impact)]);
    blocks.extend([
        heading("Verdict"),
        verdict(finding),
        trace(finding),
        heading("Evidence"),
        evidence(&advisory.evidence),
    ]);
    blocks.extend([heading("Assessment"), assessment(finding), paragraph(advisory.notice)]);
    blocks.extend([
        heading("Fix"),
        paragraph(&finding.fix),
        heading("Timeline"),
        timeline(advisory),
        heading("Authority"),
    ]);
    blocks.extend(
        advisory.authority.iter().map(|authority| paragraph(&format!("Safe harbor: {}.", authority.safe_harbor))),
    );
    blocks.push(paragraph(&advisory.closing));
    blocks.retain(|block| match block {
        Block::Paragraph(text) => !text.is_empty(),
        Block::Table(_, rows) => !rows.is_empty(),
        Block::Heading(..) => true,
    });
    blocks
}

fn fields<const N: usize>(fields: [(&str, String); N]) -> Block {
    let rows = fields.into_iter().filter(|(_, value)| !value.is_empty()).map(|(name, value)| vec![name.into(), value]);
    Block::Table(&["Field", "Value"], rows.collect())
}

fn facts(finding: &Subject) -> Block {
    let cvss = &finding.assessment.cvss;
    fields([
        ("Key", finding.key.clone()),
        ("Severity", word(&finding.severity)),
        ("Draft CVSS", format!("{:.1} ({})", cvss.score, cvss.vector)),
        ("Weakness", finding.cwe.join(", ")),
        ("Entry point", finding.entry.clone().unwrap_or_default()),
        ("Location", format!("{}:{}", finding.path, finding.line)),
    ])
}

fn verdict(finding: &Subject) -> Block {
    let (status, confidence) = (word(&finding.verdict.status), word(&finding.verdict.confidence));
    Block::Paragraph(format!("The finding is {status}, with {confidence} confidence."))
}

fn trace(finding: &Subject) -> Block {
    let steps = finding.verdict.trace.iter();
    let rows = steps.map(|step| vec![word(&step.role), format!("{}:{}", step.path, step.line), shown(&step.note)]);
    Block::Table(&["Step", "Place", "Note"], rows.collect())
}

fn evidence(exhibits: &[Exhibit]) -> Block {
    if exhibits.is_empty() {
        return Block::Paragraph("The evidence log shows no probe behind this verdict.".into());
    }
    let row = |exhibit: &Exhibit| {
        let who = exhibit.identity.clone().unwrap_or_default();
        vec![format!("{} ({:.8})", exhibit.record, exhibit.hash), who, exhibit.summary.clone(), payload(exhibit)]
    };
    Block::Table(&["Record", "As", "What happened", "Detail"], exhibits.iter().map(row).collect())
}

fn payload(exhibit: &Exhibit) -> String {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    match (&exhibit.payload, exhibit.class) {
        (_, Class::Restricted) => "Restricted, and left out".into(),
        (_, Class::Destroyed) => "destroyed".into(),
        (Some(call), _) if call["request"].is_string() => {
            let answer = &call["answer"];
            let outline =
                answer["sha256"].as_str().map(|hash| format!("gave {} bytes, SHA-256 {hash:.12}", answer["bytes"]));
            let parts = [text(&call["request"]), text(&call["body"]), outline.unwrap_or_default()];
            parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" ")
        }
        (payload, _) => payload.as_ref().map(text).unwrap_or_default(),
    }
}

fn assessment(finding: &Subject) -> Block {
    let assessment = &finding.assessment;
    let by_config = &assessment.severity_by_config;
    fields([
        ("Disposition", format!("{}: {}", assessment.disposition.as_str(), assessment.reason)),
        ("Decided by", assessment.decided_by.clone()),
        ("Least privilege", privilege(&assessment.min_privilege)),
        ("Severity", format!("{} by default, {} when hardened", word(&by_config.default), word(&by_config.hardened))),
        ("Unresolved", assessment.unresolved.iter().map(|item| item.as_str()).collect::<Vec<_>>().join(", ")),
        ("Likely objection", assessment.rebuttal.clone()),
        ("Answer to it", assessment.counter_argument.clone()),
    ])
}

fn privilege(least: &MinPrivilege) -> String {
    let role = if least.role.is_empty() { String::new() } else { format!(" (role {})", least.role) };
    if least.measured {
        format!("{}{role}, measured by trying {}", least.profile, least.exercised.join(", then "))
    } else {
        format!("{}{role}, not measured. {}", least.profile, least.missing_experiment)
    }
}

fn timeline(advisory: &Advisory) -> Block {
    let rows = advisory.timeline.iter().map(|milestone| {
        let at = milestone.at.map_or_else(|| "not yet".into(), |at| at.to_string());
        vec![milestone.event.into(), at, milestone.by.clone().unwrap_or_default()]
    });
    Block::Table(&["Event", "When (UTC)", "Entered by"], rows.collect())
}

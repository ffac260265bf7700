//! Shows what a run found: on a terminal, as JSON, as SARIF, as Markdown and as a web page.

pub mod advisory;
mod backends;
mod commands;
pub mod deadlines;
mod diagnostic;
mod document;
mod drift;
mod effect;
mod excerpt;
mod explain;
mod files;
mod folding;
pub mod frameworks;
mod groups;
mod html;
pub mod json;
mod markdown;
pub mod osv;
mod questions;
pub mod routes;
mod sarif;
mod summary;
mod terminal;

use commands::Project;
use excerpt::Sources;
pub use explain::lesson;
use groups::Groups;
pub use html::other_languages;
pub use markdown::code as markdown_code;
use rustc_hash::{FxHashMap, FxHashSet};
pub use summary::gap_location;

use crate::findings::{self, Finding, Novelty};
use crate::pipeline::Outcome;
use crate::triage::Assessment;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// For a terminal
    #[default]
    Text,
    /// The same as findings.json
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// For a comment on a pull request
    Markdown,
    /// One self-contained web page
    Html,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// List every finding: old and closed ones, and those past the first ten.
    pub all: bool,
    /// The hook is speaking, so show only what stops the push.
    pub push: bool,
}

pub struct Report<'a> {
    outcome: &'a Outcome,
    options: Options,
    /// In the order of the findings.
    rows: Vec<Row<'a>>,
    groups: Groups<'a>,
    project: Project,
    sources: Sources<'a>,
    /// Where the JSON files were saved, as the user would type it.
    folder: Option<String>,
    saved: Option<[String; 2]>,
    /// What the change breaks in the threat model.
    drift: std::cell::OnceCell<Vec<String>>,
    is_for_an_agent: bool,
    omits_lifted: bool,
}

/// All that a run says of one finding.
#[derive(Clone, Copy)]
struct Row<'a> {
    finding: &'a Finding,
    assessment: &'a Assessment,
    novelty: Option<&'a Novelty>,
    /// The name that it shares with the findings that the same edit would mend.
    group: &'a str,
    /// It stops this change, or would if the gate did not only warn.
    stops: bool,
    /// Its place among the questions, if it is one.
    question: Option<usize>,
}

impl<'a> Report<'a> {
    pub fn new(outcome: &'a Outcome, options: Options) -> Self {
        let stopping: FxHashSet<&String> = outcome.gate.keys.iter().collect();
        let asked: FxHashMap<&String, usize> = outcome.gate.questions.iter().zip(0..).collect();
        let parts = outcome.tip.findings.iter().zip(&outcome.assessments).zip(&outcome.novelty);
        let rows =
            parts.zip(findings::groups(&outcome.tip.findings)).map(|(((finding, assessment), novelty), group)| Row {
                finding,
                assessment,
                novelty: novelty.as_ref(),
                group,
                stops: stopping.contains(&assessment.key),
                question: asked.get(&assessment.key).copied(),
            });
        let rows: Vec<Row> = rows.collect();
        Self {
            outcome,
            options,
            groups: Groups::of(&rows),
            rows,
            project: Project::default(),
            sources: Sources::new(&outcome.tip),
            folder: None,
            saved: None,
            drift: Default::default(),
            is_for_an_agent: false,
            omits_lifted: false,
        }
    }

    /// Leaves lifted findings out of SARIF, for a host that opens an alert for a suppressed result.
    pub fn omit_lifted(&mut self) {
        self.omits_lifted = true;
    }

    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Text => self.terminal(),
            Format::Json => crate::text::json(&json::Findings::of(self)),
            Format::Sarif => self.sarif(),
            Format::Markdown => self.markdown(),
            Format::Html => self.html(),
        }
    }

    /// The name of a finding's rule. An imported or declared finding may have no rule of ours.
    fn title(&self, finding: &'a Finding) -> &'a str {
        self.outcome.rules.catalogue().get(&finding.rule).map_or(&finding.threat, |rule| &rule.title)
    }
}

impl Row<'_> {
    /// False for a secret that only an earlier commit has: the tip has other text at that place.
    fn is_at_tip(&self) -> bool {
        !matches!(self.novelty, Some(Novelty::InHistory(_)))
    }

    fn location(&self) -> String {
        format!("{}:{}", self.finding.place.path, self.finding.place.span.line)
    }
}

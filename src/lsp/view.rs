//! One outcome, in the client's URIs and positions.

use std::cell::RefCell;
use std::rc::Rc;

use gen_lsp_types::{Location, Range, Uri};
use rustc_hash::FxHashMap;

use super::client::{self, Client, Document};
use super::project::Project;
use super::text::Text;
use crate::analysis::{Place, StepRole};
use crate::findings::{Finding, Novelty};
use crate::pipeline::Outcome;
use crate::report::{self, Report};
use crate::syntax::ir::Span;

pub struct View<'a> {
    pub client: &'a Client,
    pub project: &'a Project,
    pub outcome: &'a Outcome,
    texts: RefCell<FxHashMap<String, Rc<Text>>>,
}

/// A place at which a finding is underlined.
pub struct Mark<'a> {
    /// Among the tip's findings.
    pub index: usize,
    pub finding: &'a Finding,
    pub place: &'a Place,
    /// The other members of its group.
    pub fellows: Vec<usize>,
}

impl<'a> View<'a> {
    /// `None` if the last run failed.
    pub fn new(client: &'a Client, project: &'a Project) -> Option<Self> {
        Some(Self { client, project, outcome: project.outcome()?, texts: RefCell::default() })
    }

    pub fn document(&self, path: &str) -> Option<(&'a String, &'a Document)> {
        let is_it = |(root, own): &(std::path::PathBuf, String)| own == path && root == self.project.workspace().root();
        self.client.documents.iter().find(|(_, document)| document.home.as_ref().is_some_and(is_it))
    }

    pub fn text(&self, path: &str) -> Rc<Text> {
        let read = || match self.document(path) {
            Some((_, document)) => Text::new(&document.text, self.client.encoding),
            None => Text::new(&self.outcome.tip.source(path).unwrap_or_default(), self.client.encoding),
        };
        self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(|| Rc::new(read())).clone()
    }

    /// Clients escape URIs in different ways, and some compare them as text.
    pub fn uri(&self, path: &str) -> Uri {
        let closed = || client::uri_of(self.project.spelled_root.join(path));
        self.document(path).map_or_else(closed, |(uri, _)| Uri(uri.clone()))
    }

    pub fn range(&self, place: &Place) -> Range {
        self.text(&place.path).range(place.span)
    }

    pub fn location(&self, path: &str, span: Span) -> Location {
        Location { uri: self.uri(path), range: self.text(path).range(span) }
    }

    /// Each group of findings at its sink, and at its source if that is in another file: the one being edited, as a rule.
    pub fn marks(&self) -> Vec<Mark<'a>> {
        let outcome = self.outcome;
        let mut groups = Report::new(outcome, report::Options::default()).shown_groups();
        groups.retain(|&(index, _)| !matches!(outcome.novelty[index], Some(Novelty::InHistory(_))));
        groups.sort_unstable();
        let marks = groups.into_iter().flat_map(|(index, fellows)| {
            let finding = &outcome.tip.findings[index];
            let source = finding.verdict.trace.iter().find(|step| step.role == StepRole::Source);
            let elsewhere = source.map(|step| &step.place).filter(|place| place.path != finding.place.path);
            let mark = move |place| Mark { index, finding, place, fellows: fellows.clone() };
            [&finding.place].into_iter().chain(elsewhere).map(mark)
        });
        marks.collect()
    }
}

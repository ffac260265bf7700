//! One repository or plain folder, and the state of its analysis.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use gen_lsp_types::{Diagnostic, MessageType, PublishDiagnosticsParams, Uri};

use super::client::{self, Client};
use super::events::{Analysed, Event};
use super::transport;
use crate::analysis::Cancel;
use crate::pipeline::{self, Change, Outcome, Pipeline, Request, timings};
use crate::repo::Workspace;

/// Each file's diagnostics by URI, with the version of its text if it is open.
pub type Published = BTreeMap<String, (Option<i32>, Vec<Diagnostic>)>;

pub struct Project {
    pub pipeline: Arc<Pipeline>,
    /// The root as the client would spell it, which may lead through a link.
    pub spelled_root: PathBuf,
    /// The last run that was not overtaken.
    pub last: Option<Analysed>,
    /// No edit has come since `last` began, so its positions are the client's.
    is_current: bool,
    is_due: bool,
    /// The URI of the document that was edited last.
    pub edited: Option<String>,
    /// More than typing has happened since the last run began.
    must_list_files: bool,
    running: Option<Cancel>,
    published: Published,
}

impl Project {
    /// `inside` is a path in it that the client has named.
    pub fn new(workspace: Workspace, inside: &Path) -> Self {
        let is_root = |above: &&Path| above.canonicalize().is_ok_and(|real| real == workspace.root());
        Self {
            spelled_root: inside.ancestors().find(is_root).unwrap_or(workspace.root()).to_owned(),
            pipeline: Arc::new(Pipeline::new(workspace, pipeline::Options { cache: true, progress: false })),
            last: None,
            is_current: false,
            is_due: true,
            edited: None,
            must_list_files: true,
            running: None,
            published: Published::new(),
        }
    }

    pub fn workspace(&self) -> &Workspace {
        self.pipeline.workspace()
    }

    pub fn outcome(&self) -> Option<&Outcome> {
        self.last.as_ref()?.outcome.as_ref().ok()
    }

    pub fn is_current(&self) -> bool {
        self.is_current
    }

    pub fn invalidate(&mut self) {
        self.must_list_files = true;
        self.typed();
    }

    /// What is running is stale, and is given up.
    pub fn typed(&mut self) {
        (self.is_current, self.is_due) = (false, true);
        self.running.iter().for_each(Cancel::set);
    }

    /// After a change on disk. What is running may finish, so that a busy build tool cannot hold off every answer.
    pub fn notice(&mut self, file: &Path, was_only_written: bool) {
        let Some(path) = self.workspace().relative(file) else { return };
        let is_read = || self.outcome().is_none_or(|outcome| outcome.tip.snapshot.file(&path).is_some());
        let matters = match path.strip_prefix(".git/") {
            // A commit, fetch or push moves the base. The cache is in here too, and must not start another run.
            Some(inner) => inner.starts_with("refs/") || ["HEAD", "packed-refs"].contains(&inner),
            None => !was_only_written || path.starts_with(".bugb/") || is_read(),
        };
        self.is_due |= matters;
        self.must_list_files |= matters;
    }

    /// What a push of the open texts would be asked.
    pub fn request(&self, client: &Client) -> Request {
        let buffers = client.documents.values().filter_map(|document| {
            let (root, path) = document.home.as_ref()?;
            (root == self.workspace().root()).then(|| (path.clone(), document.text.clone()))
        });
        Request { change: Change::Unpushed, buffers: buffers.collect(), ..Request::local(None) }
    }

    pub fn start_if_due(&mut self, client: &Client, events: &Sender<Event>) {
        if !self.is_due || self.running.is_some() {
            return;
        }
        if std::mem::take(&mut self.must_list_files) {
            self.workspace().forget_listing();
        }
        let (pipeline, request, events) = (self.pipeline.clone(), self.request(client), events.clone());
        (self.is_due, self.running) = (false, Some(request.cancel.clone()));
        std::thread::spawn(move || {
            timings::restart();
            let (root, outcome) = (pipeline.workspace().root().to_owned(), pipeline.run(&request));
            let _ = events.send(Event::Analysed(Box::new(Analysed { root, request, outcome })));
        });
    }

    /// Takes a finished run, and returns whether there is anything new to publish.
    pub fn finish(&mut self, run: Analysed) -> bool {
        // It may have been started for a folder that was since closed and opened again.
        self.running.take_if(|running| *running == run.request.cancel);
        if run.request.cancel.is_set() {
            return false;
        }
        let failure = |run: &Analysed| run.outcome.as_ref().err().map(|error| format!("{error:#}"));
        // An open file shows it as a diagnostic, which unlike a message goes away by itself.
        if let Some(error) = failure(&run).filter(|_| run.request.buffers.is_empty())
            && self.last.as_ref().and_then(failure).as_ref() != Some(&error)
        {
            client::show(MessageType::Error, &format!("bugb: not checked: {error}"));
        }
        (self.last, self.is_current) = (Some(run), true);
        true
    }

    /// Sends some files' diagnostics ahead of the others'.
    pub fn publish_first(&mut self, some: Published) {
        self.send_changed(&some);
        self.published.extend(some);
    }

    /// Sends what differs from last time. An edited document always does, by its version.
    pub fn publish(&mut self, now: Published) {
        let gone = self.published.iter().filter(|(uri, then)| !now.contains_key(*uri) && !then.1.is_empty());
        self.send_changed(&gone.map(|(uri, _)| (uri.clone(), Default::default())).collect());
        self.send_changed(&now);
        self.published = now;
    }

    fn send_changed(&self, now: &Published) {
        for (uri, (version, diagnostics)) in now.iter().filter(|(uri, state)| self.published.get(*uri) != Some(state)) {
            let params =
                PublishDiagnosticsParams { uri: Uri(uri.clone()), version: *version, diagnostics: diagnostics.clone() };
            transport::notify("textDocument/publishDiagnostics", params);
        }
    }
}

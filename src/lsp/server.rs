//! The life of a session: its projects, its documents, and the requests that wait for an analysis.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;

use anyhow::{Context, Result, bail};
use gen_lsp_types::{
    DidChangeTextDocumentParams, DidOpenTextDocumentParams, MessageType, TextDocumentContentChangeEvent,
};
use lsp_server::{ErrorCode, Message, Notification, Request, RequestId, Response};
use serde_json::{Value, json};

use super::client::{self, Client, Document};
use super::events::{Analysed, Event};
use super::project::{Project, Published};
use super::{diagnostics, requests, transport};
use crate::pipeline::{catch_panic, timings};
use crate::repo::Workspace;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    Starting,
    Serving,
    ShutDown,
}

pub struct Server {
    phase: Phase,
    client: Client,
    /// By root.
    projects: BTreeMap<PathBuf, Project>,
    /// Requests that came while their project's analysis was behind, in their order.
    waiting: Vec<Request>,
    events: Sender<Event>,
    /// The id of the last request to the client.
    asked: i32,
}

impl Server {
    pub fn new(events: Sender<Event>) -> Self {
        Self {
            phase: Phase::Starting,
            client: Client::default(),
            projects: BTreeMap::new(),
            waiting: Vec::new(),
            events,
            asked: 0,
        }
    }

    pub fn was_shut_down(&self) -> bool {
        self.phase == Phase::ShutDown
    }

    pub fn handle(&mut self, event: Event) -> ControlFlow<()> {
        let handled = match event {
            Event::InputEnded => return ControlFlow::Break(()),
            Event::Message(Message::Notification(it)) if it.method == "exit" => return ControlFlow::Break(()),
            Event::Message(Message::Notification(it)) => catch_panic(|| self.notified(it)),
            Event::Message(Message::Request(request)) => catch_panic(|| self.requested(request)),
            Event::Message(Message::Response(_)) => Ok(()),
            Event::Malformed(malformed) => catch_panic(|| malformed.answer()),
            Event::Analysed(run) => catch_panic(|| self.analysed(*run)),
        };
        if let Err(fault) = handled {
            client::show(MessageType::Error, &format!("bugb: not checked: {fault}"));
        }
        for request in std::mem::take(&mut self.waiting) {
            self.answer_or_keep(request);
        }
        ControlFlow::Continue(())
    }

    pub fn start_analyses(&mut self) {
        self.projects.values_mut().for_each(|project| project.start_if_due(&self.client, &self.events));
    }

    fn requested(&mut self, request: Request) {
        match (self.phase, request.method.as_str()) {
            (Phase::Starting, "initialize") => {
                (self.phase, self.client) = (Phase::Serving, Client::new(&request.params));
                transport::send(Response::new_ok(request.id, requests::offer(&self.client)));
                self.open_projects();
            }
            (Phase::Starting, _) => refuse(request.id, ErrorCode::ServerNotInitialized, "initialize must come first"),
            (Phase::ShutDown, _) => refuse(request.id, ErrorCode::InvalidRequest, "the server has shut down"),
            (_, "initialize") => refuse(request.id, ErrorCode::InvalidRequest, "the server is already initialized"),
            (_, "shutdown") => {
                self.give_up(ErrorCode::RequestCanceled, "the server has shut down", |_| true);
                self.projects.values_mut().for_each(Project::invalidate);
                self.projects.clear();
                self.phase = Phase::ShutDown;
                transport::send(Response::new_ok(request.id, ()));
            }
            _ => self.waiting.push(request),
        }
    }

    fn answer_or_keep(&mut self, request: Request) {
        let home = match requests::uri_in(&request) {
            Some(uri) => self.home_of(uri),
            None => self
                .projects
                .keys()
                .next()
                .filter(|_| self.projects.len() == 1)
                .map(|root| (root.clone(), String::new())),
        };
        let subject = home.as_ref().and_then(|(root, path)| Some((self.projects.get_mut(root)?, path.as_str())));
        if subject.as_ref().is_some_and(|(project, _)| requests::must_wait(&request, project)) {
            return self.waiting.push(request);
        }
        transport::send(requests::answer(request, &self.client, subject));
    }

    fn give_up(&mut self, code: ErrorCode, reason: &str, is_meant: impl Fn(&Request) -> bool) {
        self.waiting.extract_if(.., |request| is_meant(request)).for_each(|request| refuse(request.id, code, reason));
    }

    fn notified(&mut self, Notification { method, params }: Notification) {
        if self.phase == Phase::Serving
            && let Err(error) = self.apply(&method, params)
        {
            client::log(&format!("{method} was ignored: {error:#}"));
            // What is shown for that document is now about an older text.
            if matches!(method.as_str(), "textDocument/didOpen" | "textDocument/didChange") {
                client::show(MessageType::Error, &format!("bugb: an edit was not checked: {error:#}"));
            }
        }
    }

    fn apply(&mut self, method: &str, params: Value) -> Result<()> {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default().to_owned();
        match method {
            "initialized" if self.client.watches_files => watch_files(),
            "$/cancelRequest" => {
                let id: RequestId = serde_json::from_value(params["id"].clone())?;
                self.give_up(ErrorCode::RequestCanceled, "cancelled", |request| request.id == id);
            }
            "textDocument/didOpen" => {
                let item = serde_json::from_value::<DidOpenTextDocumentParams>(params)?.text_document;
                self.open_project_of(&uri);
                let document = Document { version: item.version, text: item.text.into(), home: self.home_of(&uri) };
                self.client.documents.insert(uri.clone(), document);
                self.edited(&uri);
            }
            "textDocument/didChange" => self.change(&uri, serde_json::from_value(params)?)?,
            "textDocument/didSave" => self.edited(&uri),
            "textDocument/didClose" => {
                self.edited(&uri);
                self.client.documents.remove(&uri);
            }
            "workspace/didChangeWatchedFiles" => {
                const CHANGED: u64 = 2;
                for change in params["changes"].as_array().into_iter().flatten() {
                    let Some(file) = change["uri"].as_str().and_then(client::path_of) else { continue };
                    self.projects.values_mut().for_each(|project| project.notice(&file, change["type"] == CHANGED));
                }
            }
            "workspace/didChangeWorkspaceFolders" => {
                let removed = client::folders_in(&params["event"]["removed"]);
                self.client.folders.retain(|folder| !removed.contains(folder));
                self.client.folders.extend(client::folders_in(&params["event"]["added"]));
                self.open_projects();
            }
            _ => {}
        }
        Ok(())
    }

    fn change(&mut self, uri: &str, mut params: DidChangeTextDocumentParams) -> Result<()> {
        let document = self.client.documents.get_mut(uri).context("the document is not open")?;
        match params.content_changes.pop() {
            Some(TextDocumentContentChangeEvent::TextDocumentContentChangeWholeDocument(whole)) => {
                document.text = whole.text.into();
            }
            Some(_) => bail!("this server asks for whole texts, and was sent a part"),
            None => {}
        }
        document.version = params.text_document.version;
        self.give_up(ErrorCode::ContentModified, "the document has changed", |it| {
            it.params["textDocument"]["uri"] == uri
        });
        self.project_edited_in(uri).into_iter().for_each(Project::typed);
        Ok(())
    }

    fn edited(&mut self, uri: &str) {
        self.project_edited_in(uri).into_iter().for_each(Project::invalidate);
    }

    fn project_edited_in(&mut self, uri: &str) -> Option<&mut Project> {
        let project = self.home_of(uri).and_then(|(root, _)| self.projects.get_mut(&root))?;
        project.edited = Some(uri.to_owned());
        Some(project)
    }

    fn analysed(&mut self, run: Analysed) {
        let root = run.root.clone();
        if !self.projects.get_mut(&root).is_some_and(|project| project.finish(run)) {
            return;
        }
        let inner = self.projects.keys().filter(|other| **other != root && other.starts_with(&root));
        let inner: Vec<_> = inner.cloned().collect();
        let is_anothers = |path: &str| inner.iter().any(|other| root.join(path).starts_with(other));
        let Some(project) = self.projects.get_mut(&root) else { return };
        // Placing a finding means reading its file, so the edited one does not wait for all the others.
        let edited = project.edited.take().and_then(|uri| self.client.documents.get_key_value(&uri));
        if let Some((uri, Document { home: Some((_, edited)), .. })) = edited {
            let mut own = diagnostics::of_project(&self.client, project, |path| path != edited);
            own.retain(|other, _| other == uri);
            project.publish_first(own);
        }
        timings::lap("answering for the edit");
        project.publish(diagnostics::of_project(&self.client, project, is_anothers));
        timings::lap("answering for other files");
        // A route's guards may have changed in another file.
        if self.client.refreshes_lenses {
            self.asked += 1;
            transport::send(Request::new(self.asked.into(), "workspace/codeLens/refresh".to_owned(), ()));
        }
        timings::table().inspect(|table| client::log(table));
    }

    /// The innermost project that holds a file, and the file's path there.
    fn home_of(&self, uri: &str) -> Option<(PathBuf, String)> {
        if let Some(home) = self.client.documents.get(uri).and_then(|document| document.home.clone()) {
            return Some(home);
        }
        let file = client::path_of(uri)?;
        self.projects
            .iter()
            .rev()
            .find_map(|(root, project)| Some((root.clone(), project.workspace().relative(&file)?)))
    }

    /// Starts afresh from the client's folders and documents.
    fn open_projects(&mut self) {
        for mut project in std::mem::take(&mut self.projects).into_values() {
            project.invalidate();
            project.publish(Published::new());
        }
        self.client.folders.clone().iter().for_each(|folder| self.open_project(folder, true));
        let mut documents = std::mem::take(&mut self.client.documents);
        documents.keys().for_each(|uri| self.open_project_of(uri));
        documents.iter_mut().for_each(|(uri, document)| document.home = self.home_of(uri));
        self.client.documents = documents;
    }

    /// A file may lie in a repository of its own inside a folder. One outside all folders, such as a library's, is left alone.
    fn open_project_of(&mut self, uri: &str) {
        let is_covered = self.home_of(uri).is_some();
        let file = client::path_of(uri).filter(|_| is_covered || self.client.folders.is_empty());
        if let Some(folder) = file.as_deref().and_then(Path::parent).filter(|folder| folder.is_dir()) {
            self.open_project(folder, !is_covered);
        }
    }

    fn open_project(&mut self, folder: &Path, may_be_plain: bool) {
        match Workspace::open(folder) {
            Ok(workspace) if self.projects.contains_key(workspace.root()) => {}
            Ok(workspace) if workspace.git().is_none() && !may_be_plain => {}
            Ok(workspace) => {
                // A project around it may have spoken for its files until now.
                for project in
                    self.projects.values_mut().filter(|it| workspace.root().starts_with(it.workspace().root()))
                {
                    project.invalidate();
                    project.publish(Published::new());
                }
                self.projects.insert(workspace.root().to_owned(), Project::new(workspace, folder));
            }
            Err(error) => client::show(MessageType::Error, &format!("bugb: not checked: {error:#}")),
        }
    }
}

fn refuse(id: RequestId, code: ErrorCode, reason: &str) {
    transport::send(Response::new_err(id, code as i32, reason.to_owned()));
}

fn watch_files() {
    let method = "workspace/didChangeWatchedFiles";
    let watching = json!({"id": method, "method": method, "registerOptions": {"watchers": [{"globPattern": "**/*"}]}});
    transport::send(Request::new(
        0.into(),
        "client/registerCapability".to_owned(),
        json!({"registrations": [watching]}),
    ));
}

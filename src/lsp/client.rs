//! What the client can do, and what it has open.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use gen_lsp_types::{MessageType, ShowMessageParams, Uri};
use serde_json::Value;
use url::Url;

use super::text::Encoding;
use super::transport;
use crate::text::shown;

#[derive(Default)]
pub struct Client {
    pub encoding: Encoding,
    pub reads_markdown: bool,
    /// It takes code actions, and not just bare commands.
    pub takes_actions: bool,
    pub watches_files: bool,
    pub prepares_renames: bool,
    pub refreshes_lenses: bool,
    /// Its own commands, which a code action may name.
    pub commands: Vec<String>,
    /// As the client spells them.
    pub folders: Vec<PathBuf>,
    /// By URI.
    pub documents: BTreeMap<String, Document>,
}

pub struct Document {
    pub version: i32,
    pub text: Arc<str>,
    /// Its project's root, and its path from there. `None` outside every project.
    pub home: Option<(PathBuf, String)>,
}

impl Client {
    /// From the parameters of `initialize`. They are read loosely, so that a field of no interest cannot fail it.
    pub fn new(params: &Value) -> Self {
        let capabilities = &params["capabilities"];
        let strings = |list: &'_ Value| -> Vec<String> { serde_json::from_value(list.clone()).unwrap_or_default() };
        let encodings = strings(&capabilities["general"]["positionEncodings"]);
        let formats = strings(&capabilities["textDocument"]["hover"]["contentFormat"]);
        let mut folders = folders_in(&params["workspaceFolders"]);
        if folders.is_empty() {
            folders
                .extend(params["rootUri"].as_str().and_then(path_of).or(params["rootPath"].as_str().map(Into::into)));
        }
        Self {
            encoding: encodings.iter().find_map(|name| Encoding::named(name)).unwrap_or_default(),
            reads_markdown: formats.first().is_some_and(|format| format == "markdown"),
            takes_actions: capabilities["textDocument"]["codeAction"]["codeActionLiteralSupport"].is_object(),
            watches_files: capabilities["workspace"]["didChangeWatchedFiles"]["dynamicRegistration"] == true,
            prepares_renames: capabilities["textDocument"]["rename"]["prepareSupport"] == true,
            refreshes_lenses: capabilities["workspace"]["codeLens"]["refreshSupport"] == true,
            commands: strings(&params["initializationOptions"]["commands"]),
            folders,
            documents: BTreeMap::new(),
        }
    }
}

pub fn folders_in(list: &Value) -> Vec<PathBuf> {
    list.as_array().into_iter().flatten().filter_map(|folder| path_of(folder["uri"].as_str()?)).collect()
}

/// `None` for a document that is no file, such as an untitled one or a commit's version of one.
pub fn path_of(uri: &str) -> Option<PathBuf> {
    Url::parse(uri).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub fn uri_of(path: PathBuf) -> Uri {
    Uri(Url::from_file_path(path).map(String::from).unwrap_or_default())
}

pub fn show(kind: MessageType, text: &str) {
    transport::notify("window/showMessage", ShowMessageParams { kind, message: shown_lines(text) });
}

pub fn log(text: &str) {
    transport::notify(
        "window/logMessage",
        ShowMessageParams { kind: MessageType::Warning, message: shown_lines(text) },
    );
}

/// Text that may quote a project, and may end up on a terminal.
pub fn shown_lines(text: &str) -> String {
    text.lines().map(shown).collect::<Vec<_>>().join("\n")
}

//! The least that an editor is. It shares no code with the server.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use crate::support::{BUGB, Project};

/// Turns a server that hangs into a test that fails.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Editor {
    pub server: Child,
    /// The server's answer to `initialize`.
    pub offer: Value,
    /// All that the server has sent, in order.
    pub received: Vec<Value>,
    incoming: Receiver<Value>,
    root: PathBuf,
    texts: BTreeMap<String, String>,
    /// Gives out both ids and versions.
    counter: u32,
}

pub fn framed(body: impl ToString) -> String {
    let body = body.to_string();
    format!("Content-Length: {}\r\n\r\n{body}", body.len())
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output.read_line(&mut header).ok().filter(|&count| count > 0)?;
    }
    let length = header.strip_prefix("Content-Length: ").unwrap().trim().parse().unwrap();
    Some(serde_json::from_reader(output.take(length)).unwrap())
}

impl Editor {
    /// A server that is not yet initialized.
    pub fn spawn(project: &Project) -> Self {
        Self::spawn_as(project, project.command(BUGB).arg("lsp"))
    }

    pub fn spawn_as(project: &Project, command: &mut Command) -> Self {
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, incoming) = mpsc::channel();
        let mut output = BufReader::new(server.stdout.take().unwrap());
        std::thread::spawn(move || std::iter::from_fn(|| read_message(&mut output)).all(|it| sender.send(it).is_ok()));
        let (root, texts) = (project.root.clone(), BTreeMap::new());
        Self { server, offer: Value::Null, received: Vec::new(), incoming, root, texts, counter: 0 }
    }

    /// An editor that declares no capabilities.
    pub fn new(project: &Project) -> Self {
        Self::with(project, json!({}))
    }

    pub fn with(project: &Project, capabilities: Value) -> Self {
        let mut editor = Self::spawn(project);
        editor.initialize(json!({"rootUri": editor.uri(""), "capabilities": capabilities}));
        editor
    }

    pub fn initialize(&mut self, params: Value) {
        self.offer = self.request("initialize", params);
        self.notify("initialized", json!({}));
    }

    pub fn uri(&self, path: &str) -> String {
        Url::from_file_path(self.root.join(path)).unwrap().into()
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.server.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(framed(json!({"jsonrpc": "2.0", "method": method, "params": params})));
    }

    /// The first message, old or yet to come, that `is_wanted`.
    #[track_caller]
    pub fn wait_for(&mut self, is_wanted: impl Fn(&Value) -> bool) -> Value {
        while !self.received.iter().any(&is_wanted) {
            let Ok(message) = self.incoming.recv_timeout(PATIENCE) else { panic!("it sent only {:#?}", self.received) };
            self.received.push(message);
        }
        self.received.iter().find(|message| is_wanted(message)).unwrap().clone()
    }

    /// The whole response.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        self.counter += 1;
        let id = self.counter;
        self.write(framed(json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})));
        self.wait_for(|message| message["id"] == id && message["method"].is_null())
    }

    /// The result of a request that must succeed.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let response = self.ask(method, params);
        response.get("result").unwrap_or_else(|| panic!("{method}: {response}")).clone()
    }

    /// Makes `text` the unsaved text of a file, which is opened if need be.
    pub fn edit(&mut self, path: &str, text: &str) {
        self.counter += 1;
        let (uri, version) = (self.uri(path), self.counter);
        if self.texts.insert(path.to_owned(), text.to_owned()).is_some() {
            let document = json!({"uri": uri, "version": version});
            self.notify(
                "textDocument/didChange",
                json!({"textDocument": document, "contentChanges": [{"text": text}]}),
            );
        } else {
            let document = json!({"uri": uri, "version": version, "languageId": "", "text": text});
            self.notify("textDocument/didOpen", json!({"textDocument": document}));
        }
    }

    /// Makes the changes of a workspace edit in the unsaved texts, and returns the paths. The lines must be ASCII.
    pub fn apply(&mut self, edit: &Value) -> Vec<String> {
        let mut paths = Vec::new();
        for (uri, edits) in edit["changes"].as_object().unwrap() {
            let path = uri.strip_prefix(&self.uri("")).unwrap().trim_start_matches('/').to_owned();
            let old = self
                .texts
                .get(&path)
                .cloned()
                .unwrap_or_else(|| std::fs::read_to_string(self.root.join(&path)).unwrap());
            let offset = |at: &Value| {
                let above = old.split_inclusive('\n').take(at["line"].as_u64().unwrap() as usize);
                above.map(str::len).sum::<usize>() + at["character"].as_u64().unwrap() as usize
            };
            let mut text = old.clone();
            for edit in edits.as_array().unwrap().iter().rev() {
                let range = offset(&edit["range"]["start"])..offset(&edit["range"]["end"]);
                text.replace_range(range, edit["newText"].as_str().unwrap());
            }
            self.edit(&path, &text);
            paths.push(path);
        }
        paths
    }

    pub fn text(&self, path: &str) -> &str {
        &self.texts[path]
    }

    /// The code actions at the end of the first `text` in an open file.
    pub fn actions_after(&mut self, path: &str, text: &str) -> Vec<Value> {
        let at = self.after(path, text);
        let range = json!({"start": at["position"], "end": at["position"]});
        let params = json!({"textDocument": at["textDocument"], "range": range, "context": {"diagnostics": []}});
        self.request("textDocument/codeAction", params).as_array().unwrap().clone()
    }

    pub fn close(&mut self, path: &str) {
        self.texts.remove(path);
        self.notify("textDocument/didClose", json!({"textDocument": {"uri": self.uri(path)}}));
    }

    /// A request's parameters for the end of the first `text` in an open file.
    pub fn after(&self, path: &str, text: &str) -> Value {
        let before = &self.texts[path][..self.texts[path].find(text).unwrap() + text.len()];
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let position = json!({"line": before.matches('\n').count(), "character": character});
        json!({"textDocument": {"uri": self.uri(path)}, "position": position})
    }

    /// What a file shows once every edit so far is analysed, which is when a hover is answered.
    pub fn diagnostics(&mut self, path: &str) -> Vec<Value> {
        let uri = self.uri(path);
        self.request(
            "textDocument/hover",
            json!({"textDocument": {"uri": uri}, "position": {"line": 0, "character": 0}}),
        );
        let last = self.received.iter().rfind(|message| message["params"]["uri"] == uri);
        last.map_or_else(Vec::new, |message| message["params"]["diagnostics"].as_array().unwrap().clone())
    }

    /// Each diagnostic's code and severity.
    pub fn codes(&mut self, path: &str) -> Vec<String> {
        let level =
            |it: &Value| ["error", "warning", "information", "hint"][it["severity"].as_u64().unwrap() as usize - 1];
        self.diagnostics(path).iter().map(|it| format!("{} {}", it["code"].as_str().unwrap(), level(it))).collect()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

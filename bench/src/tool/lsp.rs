//! `bugb lsp`, as an editor sees it.

use std::io::{BufReader, BufWriter};
use std::path::Path;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail};
use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};
use url::Url;

use super::hook::Bugb;
use crate::git;

pub struct Session {
    server: Child,
    input: BufWriter<ChildStdin>,
    output: BufReader<ChildStdout>,
    version: u32,
}

impl Session {
    pub fn start(bugb: &Bugb, root: &Path, cache: &Path) -> Result<Self> {
        let mut command = bugb.command();
        git::isolate(&mut command).arg("lsp").env("BUGB_CACHE_DIR", cache);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let (input, output) = server.stdin.take().zip(server.stdout.take()).context("bugb lsp has no pipes")?;
        let mut session = Self { server, input: BufWriter::new(input), output: BufReader::new(output), version: 0 };
        let params = json!({"rootUri": uri(root)?, "capabilities": {}});
        Message::from(Request::new(1.into(), "initialize".to_owned(), params)).write(&mut session.input)?;
        session.notify("initialized", json!({}))?;
        Ok(session)
    }

    /// Returns the milliseconds until the file's diagnostics arrive, as `change` does.
    pub fn open(&mut self, file: &Path, text: &str) -> Result<f64> {
        self.time("textDocument/didOpen", file, json!({"textDocument": {"languageId": "", "text": text}}))
    }

    pub fn change(&mut self, file: &Path, text: &str) -> Result<f64> {
        self.time("textDocument/didChange", file, json!({"contentChanges": [{"text": text}]}))
    }

    fn time(&mut self, method: &str, file: &Path, mut params: Value) -> Result<f64> {
        self.version += 1;
        params["textDocument"]["uri"] = uri(file)?.into();
        params["textDocument"]["version"] = self.version.into();
        let start = Instant::now();
        self.notify(method, params)?;
        loop {
            let message = Message::read(&mut self.output)?.context("bugb lsp ended without an answer")?;
            let Message::Notification(Notification { method, params }) = message else { continue };
            // A failure is quick, and must not count as an answer.
            if method == "window/showMessage" {
                bail!("bugb lsp said: {}", params["message"]);
            }
            if params["diagnostics"][0]["code"] == "not-checked" {
                bail!("bugb lsp said: {}", params["diagnostics"][0]["message"]);
            }
            if params["version"] == self.version {
                return Ok(start.elapsed().as_secs_f64() * 1000.0);
            }
        }
    }

    fn notify(&mut self, method: &str, params: Value) -> Result<()> {
        Ok(Message::from(Notification::new(method.to_owned(), params)).write(&mut self.input)?)
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn uri(path: &Path) -> Result<String> {
    Url::from_file_path(path).map(String::from).map_err(|()| anyhow!("{} has no URI", path.display()))
}

//! Gives each request to what answers it.

use gen_lsp_types::{CodeActionParams, Position, ReferenceParams, RenameParams, TextDocumentPositionParams};
use lsp_server::{ErrorCode, Request, Response};
use serde_json::{Value, json};

use super::client::{self, Client};
use super::project::Project;
use super::refusal::{Refusal, parse};
use super::view::View;
use super::{annotations, code_actions, commands, completion, lenses, rename};
use crate::pipeline::catch_panic;
use crate::report::{self, Report};

const COMPLETION: &str = "textDocument/completion";

/// The answer to `initialize`.
pub fn offer(client: &Client) -> Value {
    json!({
        "serverInfo": {"name": "bugb", "version": env!("CARGO_PKG_VERSION")},
        "capabilities": {
            "positionEncoding": client.encoding.name(),
            // Whole texts, so that one lost message cannot put every later edit in the wrong place.
            "textDocumentSync": {"openClose": true, "change": 1, "save": true},
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "renameProvider": if client.prepares_renames { json!({"prepareProvider": true}) } else { json!(true) },
            "codeLensProvider": {},
            "completionProvider": {"triggerCharacters": ["@", "#", "["]},
            "codeActionProvider": if client.takes_actions { json!({"codeActionKinds": ["quickfix"]}) } else { json!(true) },
            "executeCommandProvider": {"commands": commands::ALL},
            "workspace": {"workspaceFolders": {"supported": true, "changeNotifications": true}},
        },
    })
}

/// The file or folder that says which project a request is for.
pub fn uri_in(request: &Request) -> Option<&str> {
    request.params["textDocument"]["uri"].as_str().or(request.params["arguments"][0]["uri"].as_str())
}

pub fn must_wait(request: &Request, project: &Project) -> bool {
    match request.method.as_str() {
        // It follows a keystroke, and takes only names from the analysis.
        COMPLETION => project.last.is_none(),
        _ => !project.is_current() && code_actions::are_wanted(&request.params),
    }
}

/// `subject` is the request's project, and its file's path there.
pub fn answer(request: Request, client: &Client, subject: Option<(&mut Project, &str)>) -> Response {
    let Request { id, method, params } = request;
    let result = catch_panic(|| match method.as_str() {
        "workspace/executeCommand" => commands::execute(parse(params)?, client, subject.map(|(project, _)| project)),
        _ => read(&method, params, subject.and_then(|(project, path)| Some((View::new(client, project)?, path)))),
    });
    match result.unwrap_or_else(|fault| Err(Refusal(ErrorCode::InternalError, fault))) {
        Ok(value) => Response::new_ok(id, value),
        Err(Refusal(code, reason)) => Response::new_err(id, code as i32, client::shown_lines(&reason)),
    }
}

fn read(method: &str, params: Value, subject: Option<(View, &str)>) -> Result<Value, Refusal> {
    let position = |params| parse(params).map(|it: TextDocumentPositionParams| it.position);
    let answer = match method {
        "textDocument/hover" => {
            let at = position(params)?;
            subject.and_then(|(view, path)| hover(&view, path, at))
        }
        "textDocument/definition" => {
            let at = position(params)?;
            subject.map(|(view, path)| json!(annotations::definition(&view, path, at)))
        }
        "textDocument/references" => {
            let ReferenceParams { context, text_document_position_params: at, .. } = parse(params)?;
            subject.map(|(view, path)| {
                json!(annotations::references(&view, path, at.position, context.include_declaration))
            })
        }
        "textDocument/prepareRename" => {
            let at = position(params)?;
            subject.map(|(view, path)| json!(rename::prepare(&view, path, at)))
        }
        "textDocument/rename" => {
            let RenameParams { new_name, text_document_position_params: at, .. } = parse(params)?;
            subject.map(|(view, path)| rename::edit(&view, path, at.position, &new_name)).transpose()?
        }
        "textDocument/codeLens" => subject.map(|(view, path)| json!(lenses::of_routes(&view, path))),
        COMPLETION => {
            let at = position(params)?;
            subject.map(|(view, path)| json!(completion::items(&view, path, at)))
        }
        "textDocument/codeAction" => {
            let is_wanted = code_actions::are_wanted(&params);
            let CodeActionParams { range, .. } = parse(params)?;
            subject.filter(|_| is_wanted).map(|(view, path)| json!(code_actions::offer(&view, path, range)))
        }
        _ => return Err(Refusal(ErrorCode::MethodNotFound, format!("bugb does not answer {method}"))),
    };
    Ok(answer.unwrap_or_default())
}

fn hover(view: &View, path: &str, at: Position) -> Option<Value> {
    const MOST_FINDINGS: usize = 3;
    let is_markdown = view.client.reads_markdown;
    let marks = view
        .marks()
        .into_iter()
        .filter(|mark| mark.place.path == path)
        .map(|mark| (mark.index, view.range(mark.place)));
    let marks: Vec<_> = marks.filter(|(_, range)| (range.start..=range.end).contains(&at)).collect();
    let (value, range) = annotations::hover(view, path, at).or_else(|| {
        let range = marks.first()?.1;
        let report = Report::new(view.outcome, report::Options::default());
        let mut cards: Vec<String> =
            marks.iter().take(MOST_FINDINGS).map(|&(index, _)| report.hover(index, is_markdown)).collect();
        cards.extend((marks.len() > MOST_FINDINGS).then(|| format!("And {} more here.", marks.len() - MOST_FINDINGS)));
        Some((cards.join("\n---\n\n"), range))
    })?;
    Some(
        json!({"contents": {"kind": if is_markdown { "markdown" } else { "plaintext" }, "value": value}, "range": range}),
    )
}

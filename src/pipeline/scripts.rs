//! Finds Python and JavaScript in files of the types that bugb does not read, so that coverage can name them.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

use super::Run;
use super::jobs::{self, Job};
use crate::repo::{File, Key, Snapshot};

/// Where a type of file keeps its script.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Holder {
    Page,
    Component,
    Notebook,
    /// The whole file is script.
    Module,
    /// With no extension, only its first line can tell.
    Program,
    /// A page that also prints values.
    Template,
}

impl Holder {
    pub fn of_path(path: &str) -> Option<Self> {
        let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
        Some(match name.rsplit_once('.').map(|(_, extension)| extension) {
            None if name.is_empty() => return None,
            None | Some("cgi" | "fcgi") => Self::Program,
            Some("marko" | "riot") => Self::Component,
            Some("ipynb") => Self::Notebook,
            Some("wsgi" | "tac" | "pyx" | "coffee" | "es6" | "jsm" | "gs" | "gjs" | "gts") => Self::Module,
            Some("xhtml" | "erb" | "php" | "tpl") => Self::Page,
            Some("liquid" | "mako" | "twig" | "eta") => Self::Template,
            Some(_) => return None,
        })
    }

    fn holds_script(self, bytes: &[u8]) -> bool {
        const PAGE: &str = r#"(?im-u)<script\b[^>]*>\s*(?:[^<\s]|<[^/])|<[a-z][^<>]*\son[a-z]+\s*="#;
        const COMPONENT: &str = r"(?i-u)<script\b|\$!\{";
        const NOTEBOOK: &str = r#"(?-u)"cell_type"\s*:\s*"code""#;
        const PROGRAM: &str =
            r"(?-u)\A(?:\xEF\xBB\xBF)?#!.*\b(?:python[\d.]*|pypy\d*|uv|node(?:js)?|deno|bun|tsx|zx)\b";
        static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            [PAGE, COMPONENT, NOTEBOOK, PROGRAM].map(|pattern| Regex::new(pattern).expect("a test uses each"))
        });
        let [page, component, notebook, program] = &*PATTERNS;
        match self {
            Self::Page => page.is_match(bytes),
            Self::Template => {
                page.is_match(bytes)
                    || ["{{", "${", "<%"].iter().any(|it| memchr::memmem::find(bytes, it.as_bytes()).is_some())
            }
            Self::Component => component.is_match(bytes),
            Self::Notebook => notebook.is_match(bytes),
            Self::Program => program.is_match(bytes),
            Self::Module => !bytes.trim_ascii().is_empty(),
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Page => "a page whose own script bugb does not read",
            Self::Template => "a template of an engine that bugb does not read",
            Self::Component => "a component whose script bugb does not read",
            Self::Notebook => "a notebook, whose code bugb does not read",
            Self::Module | Self::Program => {
                "a script that bugb does not read, since its name has no extension that bugb knows"
            }
        }
    }
}

impl Run<'_> {
    /// Each such file that holds script, or that may and could not be opened, with the reason to give.
    pub(super) fn unread_scripts<'a>(
        &mut self,
        snapshot: &'a Snapshot,
        holders: &[(&'a File, Holder)],
    ) -> Vec<(&'a str, String)> {
        let job = |&(file, holder): &(&'a File, Holder)| {
            let key = Key::of(&[b"script", &[holder as u8], file.id.as_bytes()]);
            Job { key, snapshot, file, is_kept: !file.is_unsaved() }
        };
        let look = |job: &Job| {
            job.read().map(|bytes| Holder::of_path(&job.file.path).is_some_and(|it| it.holds_script(&bytes)))
        };
        let caches = (&mut self.memory.scripts, self.workspace.store());
        let found = jobs::work_through(holders.iter().map(job), caches, (self.progress, "reading"), look);
        let gap = |holder: &(&'a File, Holder)| match (&found[&job(holder).key], holder.1) {
            (Ok(true), _) => Some((holder.0.path.as_str(), holder.1.reason().to_owned())),
            (Ok(false), _) | (Err(_), Holder::Program) => None,
            (Err(failure), _) => Some((holder.0.path.as_str(), failure.to_string())),
        };
        holders.iter().filter_map(gap).collect()
    }
}

//! The `git` program, for whatever libgit2 cannot read.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Output, Stdio};

use anyhow::{Context, Result, bail};

use super::ObjectId;
use super::id::Kind;

pub(super) struct Program {
    pub git_dir: PathBuf,
    pub work_tree: Option<PathBuf>,
}

impl Program {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new("git");
        // A push sends the real objects, not their replacements.
        command.args(["--no-replace-objects", "-c", "core.fsmonitor=false", "--git-dir"]).arg(&self.git_dir);
        if let Some(work_tree) = &self.work_tree {
            command.arg("--work-tree").arg(work_tree).current_dir(work_tree);
        }
        command.args(arguments).stdin(Stdio::null());
        command
    }

    /// Runs git and returns what it printed. A failure carries git's own message.
    pub fn run(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let output = self.output(arguments, input)?;
        if !output.status.success() {
            bail!("git {} failed: {}", arguments[0], String::from_utf8_lossy(&output.stderr).trim());
        }
        Ok(output.stdout)
    }

    /// The answer to a question that git answers with status 1 when there is none.
    pub fn ask(&self, arguments: &[&str]) -> Result<Option<String>> {
        let output = self.output(arguments, "")?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned()))
    }

    /// Gives a blob to `read` as git unpacks it, so that it is never in memory whole.
    pub fn stream<T>(&self, id: ObjectId, read: impl FnOnce(&mut dyn Read) -> io::Result<T>) -> io::Result<T> {
        let mut command = self.command(&["cat-file", "blob", &id.to_string()]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let value = read(&mut child.stdout.take().expect("it was piped"));
        if child.wait()?.success() { value } else { value.and(Err(io::Error::other("git cat-file failed"))) }
    }

    fn output(&self, arguments: &[&str], input: &str) -> Result<Output> {
        let mut command = self.command(arguments);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().context("cannot run the git program")?;
        let mut stdin = child.stdin.take().expect("it was piped");
        std::thread::scope(|scope| {
            // If git stops reading early, its status says why.
            scope.spawn(move || stdin.write_all(input.as_bytes()));
            Ok(child.wait_with_output()?)
        })
    }
}

/// A running `git cat-file --batch`.
pub(super) struct ObjectReader {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl ObjectReader {
    pub fn start(program: &Program) -> io::Result<Self> {
        let mut command = program.command(&["cat-file", "--batch"]);
        // Missing objects are fetched together, which is far quicker than git's one fetch for each.
        command.env("GIT_NO_LAZY_FETCH", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn()?;
        let answers = BufReader::new(child.stdout.take().expect("it was piped"));
        Ok(Self { child, answers })
    }

    /// The object's kind and at most `limit` of its bytes, or `None` if it is not here.
    pub fn read(&mut self, id: ObjectId, limit: u64) -> io::Result<Option<(Kind, Vec<u8>)>> {
        self.child.stdin.as_mut().expect("it was piped").write_all(format!("{id}\n").as_bytes())?;
        let mut header = String::new();
        if self.answers.read_line(&mut header)? == 0 {
            return Err(io::Error::other("git cat-file ended early"));
        }
        let [_, kind, size] = header.split_whitespace().collect::<Vec<_>>()[..] else { return Ok(None) };
        let size: u64 = size.parse().map_err(io::Error::other)?;
        let mut content = vec![0; size.min(limit) as usize];
        self.answers.read_exact(&mut content)?;
        io::copy(&mut self.answers.by_ref().take(size - size.min(limit) + 1), &mut io::sink())?;
        Ok(Some((Kind::named(kind), content)))
    }
}

impl Drop for ObjectReader {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.child.wait();
    }
}

//! bugb itself: its hook, its `triage`, and the report that both write.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::process::{self, Cost, Watch};
use super::{Answer, Finding, Step};
use crate::scratch::{REMOTE_URL, Range, Scratch};
use crate::{family, git, text};

/// The hook prints no more than this many.
const QUESTIONS_SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct BugbChoice {
    /// The bugb to test [default: the one beside this program, else the one in PATH]
    #[arg(long, value_name = "PATH")]
    bugb: Option<PathBuf>,
}

impl BugbChoice {
    /// Copies the program into `folder`, so that a rebuild during the run cannot mix two versions.
    pub fn pin(&self, folder: &Path) -> Result<Bugb> {
        let name = format!("bugb{}", std::env::consts::EXE_SUFFIX);
        let beside = Some(std::env::current_exe()?.with_file_name(&name)).filter(|path| path.is_file());
        let chosen = self.bugb.clone().or(beside).unwrap_or_else(|| name.clone().into());
        let program = folder.join(name);
        fs::copy(process::locate(&chosen).context("cannot find bugb (name it with --bugb)")?, &program)?;
        Ok(Bugb { program })
    }
}

pub struct Bugb {
    program: PathBuf,
}

/// One run of bugb that did its job.
pub struct Run {
    pub cost: Cost,
    pub stopped: bool,
    /// The bytes of report/findings.json.
    pub report: Vec<u8>,
    /// What it printed on standard error.
    said: String,
}

impl Bugb {
    /// Tells one build from another.
    pub fn identity(&self) -> Result<String> {
        git::text(git::isolate(&mut Command::new("git")).args(["hash-object", "--no-filters"]).arg(&self.program))
    }

    pub fn command(&self) -> Command {
        Command::new(&self.program)
    }

    /// The hook's answer, less each stop that the model doubts. In bugb itself an opinion lifts nothing.
    pub fn judged_push(&self, scratch: &Scratch, range: &Range, cache: &Path, watch: Watch) -> Result<Answer> {
        let pushed = self.push(scratch, range, cache, watch)?;
        let mut answer = pushed.answer()?;
        if !answer.stopped {
            return Ok(answer);
        }
        let mut command = self.command();
        command
            .args(["triage", "--judge", &format!("--range={}..{}", range.base, range.tip)])
            .env("BUGB_CACHE_DIR", cache);
        answer.milliseconds += run(command.stdin(Stdio::null()), scratch.root(), watch)?.cost.milliseconds;
        let triage: Value = serde_json::from_slice(&fs::read(scratch.root().join("report/triage.json"))?)?;
        let assessments = triage["assessments"].as_array().context("report/triage.json has no assessments")?;
        for (finding, reported) in answer.findings.iter_mut().zip(pushed.parse()?.findings).filter(|(it, _)| it.stops) {
            let opinion =
                assessments.iter().find(|it| it["key"] == reported.key).map_or(&Value::Null, |it| &it["opinion"]);
            if opinion.is_null() {
                eprintln!("the model gave no opinion on {}, so its stop stands", text::printable(&reported.key));
            } else if opinion["false_alarm"] == true || opinion["exploitable"] == false || opinion["in_scope"] == false
            {
                (finding.stops, finding.standing) = (false, format!("{}, doubted by the model", finding.standing));
            }
        }
        answer.stopped = answer.findings.iter().any(|finding| finding.stops);
        Ok(answer)
    }

    pub fn push(&self, scratch: &Scratch, range: &Range, cache: &Path, watch: Watch) -> Result<Run> {
        self.push_with(&[], scratch, range, cache, watch)
    }

    /// Does what `bugb install --ahead` does after the last commit of the range, and waits for it.
    pub fn work_ahead(&self, scratch: &Scratch, range: &Range, cache: &Path) -> Result<()> {
        scratch.stage(range)?;
        let mut command = self.command();
        git::isolate(&mut command).args(["hook", "post-commit"]).env("BUGB_CACHE_DIR", cache);
        let exit = process::run(command.current_dir(scratch.root()).stdin(Stdio::null()), Watch::Memory)?;
        ensure!(exit.status.success(), exit.failure());
        Ok(())
    }

    pub fn push_with(
        &self,
        flags: &[&str],
        scratch: &Scratch,
        range: &Range,
        cache: &Path,
        watch: Watch,
    ) -> Result<Run> {
        scratch.stage(range)?;
        let ref_line = format!("refs/heads/main {} refs/heads/main {}\n", range.tip, range.base);
        let mut command = self.command();
        command.args(["hook", "pre-push", "origin", REMOTE_URL]).args(flags).env("BUGB_CACHE_DIR", cache);
        run(command.stdin(git::input(ref_line.as_bytes())?), scratch.root(), watch)
    }

    pub fn triage_uncached(&self, root: &Path, range: Option<&Range>, watch: Watch) -> Result<Run> {
        let mut command = self.command();
        command
            .args(["triage", "--no-cache"])
            .args(range.map(|range| format!("--range={}..{}", range.base, range.tip)));
        run(command.stdin(Stdio::null()), root, watch)
    }
}

pub fn judge_model() -> Result<String> {
    let named = std::env::var("BUGB_JUDGE_URL").and(std::env::var("BUGB_JUDGE_MODEL"));
    named.context("--judge needs BUGB_JUDGE_URL and BUGB_JUDGE_MODEL")
}

fn run(command: &mut Command, root: &Path, watch: Watch) -> Result<Run> {
    let report = root.join("report/findings.json");
    // A run that writes no report must not be credited with the last one.
    if report.exists() {
        fs::remove_file(&report)?;
    }
    let exit = process::run(git::isolate(command).current_dir(root), watch)?;
    ensure!(matches!(exit.status.code(), Some(0 | 1)), exit.failure());
    let report = fs::read(report).map_err(|_| exit.failure()).context("bugb wrote no report/findings.json")?;
    Ok(Run {
        cost: exit.cost,
        stopped: !exit.status.success(),
        report,
        said: String::from_utf8_lossy(&exit.stderr).into_owned(),
    })
}

impl Run {
    pub fn answer(&self) -> Result<Answer> {
        let Report { findings, gate, .. } = self.parse()?;
        ensure!(gate.blocked == self.stopped, "the exit status and the report disagree on whether the push stops");
        let asked = |key: &String| Some(findings.iter().find(|finding| finding.key == *key)?.clone().convert(&gate));
        let questions =
            gate.questions.as_ref().map(|keys| keys.iter().take(QUESTIONS_SHOWN).filter_map(asked).collect());
        let findings = findings.into_iter().map(|finding| finding.convert(&gate)).collect();
        Ok(Answer { stopped: self.stopped, findings, questions, milliseconds: self.cost.milliseconds })
    }

    /// With `--timings`, the share of the entry points' steps that its last analysis reused.
    pub fn reused_share(&self) -> Option<f64> {
        let line = self.said.lines().rfind(|line| line.starts_with("Reused "))?;
        let numbers: Vec<f64> = line.split(' ').filter_map(|word| word.parse().ok()).collect();
        let [_, _, reused, all, ..] = numbers[..] else { return None };
        (all > 0.0).then(|| reused / all)
    }

    pub fn coverage(&self) -> Result<Coverage> {
        Ok(self.parse()?.coverage)
    }

    fn parse(&self) -> Result<Report> {
        serde_json::from_slice(&self.report).context("cannot read report/findings.json")
    }
}

#[derive(Deserialize)]
struct Report {
    findings: Vec<Reported>,
    gate: Gate,
    #[serde(default)]
    coverage: Coverage,
}

#[derive(Deserialize)]
struct Gate {
    blocked: bool,
    keys: Vec<String>,
    questions: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
pub struct Coverage {
    pub analysed: usize,
    pub not_analysed: Vec<Skipped>,
}

#[derive(Deserialize)]
pub struct Skipped {
    pub path: String,
}

#[derive(Clone, Deserialize)]
struct Reported {
    key: String,
    rule: String,
    cwe: Vec<String>,
    severity: String,
    path: String,
    line: usize,
    new: bool,
    #[serde(default)]
    message: String,
    verdict: Verdict,
}

#[derive(Clone, Deserialize)]
struct Verdict {
    status: String,
    confidence: String,
    doubt_kind: Option<String>,
    trace: Vec<Step>,
}

impl Reported {
    fn convert(self, gate: &Gate) -> Finding {
        let Verdict { status, confidence, doubt_kind, trace } = self.verdict;
        Finding {
            stops: gate.blocked && gate.keys.contains(&self.key),
            standing: format!(
                "{}, {status}, {confidence} confidence, {}",
                self.severity,
                if self.new { "new" } else { "old" }
            ),
            entry: trace.iter().find(|step| step.role == "entry").map(|step| step.note.clone()),
            cwe: family::cwes_in(&self.cwe.join(" ")),
            new: self.new,
            rule: self.rule,
            path: self.path,
            line: self.line,
            message: self.message,
            trace,
            doubt_kind,
            is_real: None,
        }
    }
}

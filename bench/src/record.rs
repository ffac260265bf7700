//! What a tool said about one push, and whether it was right.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::push::{Check, Label, Mode, PushId};
use crate::tool::{Answer, Finding};

/// What a sceptical reader makes of a stop or a question on an ordinary push.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The push adds a flaw, or a new copy of one. Of a question: it was worth asking
    Right,
    /// The code was there before, and the push only moved or reworded it, or left it alone
    Reworded,
    /// The feature is meant to do what is reported
    ByDesign,
    /// The finding is false
    Wrong,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Right => "right",
            Self::Reworded => "reworded",
            Self::ByDesign => "by-design",
            Self::Wrong => "wrong",
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    #[serde(flatten)]
    pub id: PushId,
    #[serde(flatten)]
    pub label: Label,
    /// A finding that counts for this kind of replay stopped the push.
    pub flagged: bool,
    /// Such a finding is among the questions shown. `None` for a tool that asks none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub asked: Option<bool>,
    /// A harmless edit made a finding new, whether or not it stops.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub made_new: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub milliseconds: Option<f64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stopping: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Finding>,
    /// Findings that did not stop the push and help to explain a wrong outcome.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub near: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stop_verdict: Option<Verdict>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question_verdict: Option<Verdict>,
}

impl Record {
    fn blank(id: &PushId, label: &Label) -> Self {
        Self {
            id: id.clone(),
            label: label.clone(),
            flagged: false,
            asked: None,
            made_new: false,
            error: None,
            milliseconds: None,
            stopping: Vec::new(),
            questions: Vec::new(),
            near: Vec::new(),
            stop_verdict: None,
            question_verdict: None,
        }
    }

    pub fn new(check: &Check, answer: &Result<Answer>) -> Self {
        let (mode, blank) = (check.id.mode, Self::blank(&check.id, &check.label));
        let answer = match answer {
            Ok(answer) => answer,
            Err(error) => return Self { error: Some(format!("{error:#}")), ..blank },
        };
        let counts = |finding: &Finding| check.target.as_ref().is_none_or(|target| target.is(finding));
        let flagged = match check.target {
            Some(_) => answer.findings.iter().any(|finding| finding.stops && counts(finding)),
            None => answer.stopped,
        };
        let is_near = |finding: &Finding| match &check.target {
            Some(target) => mode.has_flaw() && !flagged && target.is_near(finding),
            None => mode == Mode::Harmless && finding.new,
        };
        // One push holds every handler's sink, and each result keeps only its own.
        let is_own = |finding: &&Finding| mode != Mode::Reach || counts(finding) || is_near(finding);
        let (stopping, mut near): (Vec<_>, Vec<_>) =
            answer.findings.iter().filter(is_own).cloned().partition(|finding| finding.stops);
        near.retain(is_near);
        // Any other question on a push with a flaw may be about a second one.
        let is_real = |question: &Finding| match mode {
            Mode::Twin | Mode::Harmless => Some(false),
            _ => (mode.has_flaw() && counts(question)).then_some(true),
        };
        let weighed = |question: &Finding| Finding { is_real: is_real(question), ..question.clone() };
        Self {
            flagged,
            asked: answer.questions.as_ref().map(|questions| questions.iter().any(counts)),
            made_new: mode == Mode::Harmless && (flagged || !near.is_empty()),
            milliseconds: (mode != Mode::Reach).then_some(answer.milliseconds),
            stopping,
            questions: answer.questions.iter().flatten().filter(is_own).map(weighed).collect(),
            near,
            ..blank
        }
    }

    pub fn outcome_alone(&self) -> Self {
        let Self { flagged, asked, made_new, stop_verdict, question_verdict, .. } = *self;
        let error = self.error.as_ref().map(|_| "the tool failed".to_owned());
        let label = Label { note: String::new(), ..self.label.clone() };
        Self { flagged, asked, made_new, error, stop_verdict, question_verdict, ..Self::blank(&self.id, &label) }
    }

    /// An error is a miss on a push with a flaw, and a needless stop on any other.
    pub fn is_right(&self) -> bool {
        let quiet_enough = !self.made_new && (!self.flagged || self.stop_verdict == Some(Verdict::Right));
        self.error.is_none() && if self.id.mode.has_flaw() { self.flagged } else { quiet_enough }
    }

    pub fn is_stopped(&self) -> bool {
        self.flagged || self.error.is_some()
    }

    pub fn is_shown(&self) -> bool {
        self.flagged || self.asked == Some(true)
    }

    pub fn outcome(&self) -> &'static str {
        match (self.id.mode, self.flagged) {
            _ if self.error.is_some() => "error",
            (mode, true) if mode.has_flaw() => "caught",
            (_, false) if self.is_shown() => "asked",
            (mode, false) if mode.has_flaw() => "missed",
            (Mode::Fixed, true) => "still flagged",
            (Mode::Ordinary, true) => match self.stop_verdict {
                Some(Verdict::Right) => "right stop",
                Some(_) => "needless stop",
                None => "stop not yet judged",
            },
            (_, true) => "needless stop",
            (_, false) if self.made_new => "new finding",
            (_, false) => "quiet",
        }
    }
}

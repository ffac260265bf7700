//! A person's decision on one finding, and how it finds that finding again.

use std::collections::BTreeMap;
use std::fmt;

use jiff::civil::Date;
use serde::{Deserialize, Deserializer, Serialize};

use super::damaged::Damaged;
use crate::config::parse_versioned_toml;
use crate::findings::{Check, Finding, Sight, short_hash};

pub const FOLDER: &str = ".bugb/decisions/";
/// Version 2 adds what the person saw.
const VERSION: u32 = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Ruling {
    /// The finding is wrong
    FalsePositive,
    /// The finding is right, and the project lives with it
    AcceptedRisk,
    /// The finding is to be reported, whatever the rubric says
    Report,
}

impl Ruling {
    pub fn closes(self) -> bool {
        self != Self::Report
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Decision {
    /// The file that records it, from the root.
    #[serde(skip)]
    pub file: String,
    version: u32,
    /// The finding's key when it was decided. It is for people: `finding` is what counts.
    pub key: String,
    #[serde(rename = "decision")]
    pub ruling: Ruling,
    pub reason: String,
    pub by: String,
    #[serde(deserialize_with = "day")]
    pub date: Date,
    /// The last day on which it holds.
    #[serde(default, deserialize_with = "optional_day", skip_serializing_if = "Option::is_none")]
    pub until: Option<Date>,
    pub finding: Subject,
    /// The other findings that its key stood for: see [`Self::stood_for`].
    #[serde(skip)]
    others: Vec<Sight>,
    #[serde(flatten)]
    unknown: toml::Table,
}

/// The identity of the finding that was decided.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub hex: String,
    pub stem: String,
    detail: String,
    path: String,
    twins: Twins,
    /// These four are those of a [`Sight`]. A declared or imported finding has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    statement: Option<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    function: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    handler: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    checks: Vec<Check>,
    #[serde(flatten)]
    unknown: toml::Table,
}

/// Where other findings of the same stem were when it was decided. The decision must never pass to one of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Twins {
    None,
    Elsewhere,
    InFile,
}

/// People write a day with quotes and without.
fn day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Date, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    text.parse().map_err(|_| serde::de::Error::custom(format!("{text} is no day such as 2030-03-01")))
}

fn optional_day<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Date>, D::Error> {
    day(deserializer).map(Some)
}

/// What a person says in deciding.
#[derive(Clone)]
pub struct Act {
    pub ruling: Ruling,
    pub reason: String,
    pub by: String,
    pub until: Option<Date>,
}

/// Whether the text says anything. The `...` of the command that bugb offers does not.
pub fn is_a_reason(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

impl Decision {
    /// On `finding`, which is one of `all`. It has no file yet.
    pub fn new(act: Act, finding: &Finding, all: &[Finding]) -> Self {
        let identity = &finding.identity;
        let twins =
            all.iter().filter(|other| other.identity.stem == identity.stem && other.identity.hex != identity.hex);
        let whereabouts =
            |twin: &Finding| if twin.place.path == finding.place.path { Twins::InFile } else { Twins::Elsewhere };
        let subject = Subject {
            hex: identity.hex.clone(),
            stem: identity.stem.clone(),
            detail: identity.detail.clone(),
            path: finding.place.path.clone(),
            twins: twins.map(whereabouts).max().unwrap_or(Twins::None),
            statement: finding.sight.as_ref().map(|sight| sight.statement.clone()),
            function: finding.sight.as_ref().map(|sight| sight.function.clone()).unwrap_or_default(),
            handler: finding.sight.as_ref().map(|sight| sight.handler.clone()).unwrap_or_default(),
            checks: finding.sight.as_ref().map(|sight| sight.checks.clone()).unwrap_or_default(),
            unknown: toml::Table::new(),
        };
        Self {
            file: String::new(),
            version: VERSION,
            key: finding.key(),
            ruling: act.ruling,
            reason: act.reason,
            by: act.by,
            date: super::today(),
            until: act.until,
            finding: subject,
            others: Vec::new(),
            unknown: toml::Table::new(),
        }
    }

    pub fn in_file(self, file: String) -> Self {
        Self { file, ..self }
    }

    /// Takes the place of `old`, with the fields that this version of bugb does not know.
    pub fn replacing(self, old: Self) -> Self {
        let finding = Subject { unknown: old.finding.unknown, ..self.finding };
        Self { file: old.file, unknown: old.unknown, finding, ..self }
    }

    pub fn parse(file: &str, text: &str) -> Result<Self, Damaged> {
        Damaged::unless_merged(file, text)?;
        let decision: Self =
            parse_versioned_toml(file, text, VERSION).map_err(|error| Damaged::new(file, error.line, error.message))?;
        if decision.by.trim().is_empty()
            || decision.reason.trim().is_empty()
            || (decision.version > 1 && !is_a_reason(&decision.reason))
        {
            return Err(Damaged::new(file, 1, "a decision needs a name in `by` and a `reason`"));
        }
        // Were it kept as an unknown field, a mistyped expiry would make the decision last for ever.
        let mut unknown = decision.unknown.keys().chain(decision.finding.unknown.keys());
        if let Some(name) = unknown.find(|name| strsim::osa_distance(&name.to_lowercase(), "until") <= 1) {
            return Err(Damaged::new(file, 1, format!("`{name}` has no effect: write `until`, above [finding]")));
        }
        Ok(Self { file: file.to_owned(), ..decision })
    }

    pub fn to_toml(&self) -> String {
        toml::to_string_pretty(self).expect("a decision holds only what TOML can")
    }

    pub fn has_expired(&self, today: Date) -> bool {
        self.until.is_some_and(|until| until < today)
    }

    /// It is of version 1, and what its author saw is not known yet.
    pub fn lacks_sight(&self) -> bool {
        self.version < 2 && self.finding.statement.is_none()
    }

    /// Gives it what its author saw, for this run. Its file stays as it is.
    pub fn recall(&mut self, sights: &[Sight]) {
        let Some((first, others)) = sights.split_first() else { return };
        let Sight { statement, function, handler, checks, .. } = first.clone();
        (self.finding.statement, self.finding.function, self.finding.checks) = (Some(statement), function, checks);
        (self.finding.handler, self.others) = (handler, others.to_vec());
    }

    /// What it was about, among the findings of the code that its author saw.
    ///
    /// That is one finding, unless an upgrade has split it: bugb now finds several ways, with one route and one source,
    /// to a sink where the release that the author used showed one. Its key says nothing of which that was.
    pub fn stood_for<'f>(&self, findings: &'f [Finding]) -> Option<Vec<&'f Finding>> {
        let subject = &findings[subjects(std::slice::from_ref(self), findings)[0]?];
        if subject.identity.hex == self.finding.hex || subject.entry.is_none() {
            return Some(vec![subject]);
        }
        Some(findings.iter().filter(|other| shares_sink(subject, other)).collect())
    }

    /// The index of `subject`, and those of the other findings that it stood for.
    fn covered(&self, subject: usize, findings: &[Finding]) -> Vec<usize> {
        let mut covered = vec![subject];
        let mut handlers: Vec<&str> = self.others.iter().map(|sight| sight.handler.as_str()).collect();
        for (index, finding) in findings.iter().enumerate().filter(|_| !self.others.is_empty()) {
            let position = handlers.iter().position(|handler| Some(*handler) == handler_of(finding));
            if let Some(at) = position.filter(|_| index != subject && shares_sink(&findings[subject], finding)) {
                handlers.swap_remove(at);
                covered.push(index);
            }
        }
        covered
    }

    /// A check that stood on the trace when the finding was closed, and no longer does. With it the decision lapses.
    pub fn lost_check(&self, finding: &Finding) -> Option<&Check> {
        let now = finding.sight.as_ref().filter(|_| self.ruling.closes())?;
        let other = self.others.iter().find(|then| then.handler == now.handler && then.handler != self.finding.handler);
        now.missing(other.map_or(&self.finding.checks, |then| &then.checks))
    }

    /// Whether one of `twins` can be the code that was decided, edited or moved.
    fn could_be(&self, finding: &Finding, twins: &[(usize, &Finding)]) -> bool {
        let subject = &self.finding;
        let Some((statement, now)) = subject.statement.as_ref().zip(finding.sight.as_ref()) else { return true };
        let is_same_statement = now.statement == *statement;
        if finding.secret.is_some() {
            return is_same_statement;
        }
        // Where the file had several, an edit cannot be told from one of the others, unless the key tells them apart.
        let is_beside = |other: &Finding| {
            (&other.identity.detail, &other.place.path) == (&finding.identity.detail, &finding.place.path)
        };
        let is_alone = twins.iter().filter(|(_, other)| is_beside(other)).count() == 1;
        let may_be_edited = subject.twins != Twins::InFile || (is_alone && finding.identity.hex == subject.hex);
        // The stem of these holds a route, a source and a sink. That of a match holds little but its rule.
        if finding.entry.is_some() {
            return is_same_statement || may_be_edited;
        }
        let is_same_name = finding.identity.detail == subject.detail;
        let is_in_place = is_same_name && subject.detail != short_hash(&[""]) && finding.place.path == subject.path;
        let is_renamed = !now.function.is_empty() && now.function == subject.function;
        (is_in_place && may_be_edited) || (is_same_statement && (is_same_name || is_renamed))
    }

    /// Which of `twins`, the findings with its stem, it was made on.
    fn subject_among(&self, twins: &[(usize, &Finding)]) -> Option<usize> {
        let subject = &self.finding;
        let mut twins: Vec<(usize, &Finding)> =
            twins.iter().copied().filter(|(_, it)| self.could_be(it, twins)).collect();
        let is_unedited = |it: &Finding| it.sight.as_ref().map(|now| &now.statement) == subject.statement.as_ref();
        let is_in_place = |it: &Finding| it.identity.detail == subject.detail && it.place.path == subject.path;
        if twins.iter().any(|(_, it)| is_in_place(it) && is_unedited(it)) {
            twins.retain(|(_, it)| is_unedited(it));
        }
        let has_handler = |it: &Finding| !subject.handler.is_empty() && handler_of(it) == Some(&subject.handler);
        if twins.iter().any(|(_, it)| is_in_place(it) && has_handler(it)) {
            twins.retain(|(_, it)| has_handler(it));
        }
        let with = |same_detail: bool, same_path: bool| -> Vec<(usize, &Finding)> {
            let fits = |it: &Finding| {
                (!same_detail || it.identity.detail == subject.detail) && (!same_path || it.place.path == subject.path)
            };
            twins.iter().copied().filter(|(_, finding)| fits(finding)).collect()
        };
        let same_hex = |finding: &Finding| finding.identity.hex == subject.hex;
        // Exact copies in one file differ only in their order, which their hex parts follow.
        let unchanged = with(true, true);
        if let Some((index, _)) = unchanged.iter().find(|(_, finding)| same_hex(finding)).or(unchanged.first()) {
            return Some(*index);
        }
        match (with(true, false).as_slice(), with(false, true).as_slice(), twins.as_slice()) {
            // Its file has another name.
            ([(index, finding)], _, _) if subject.twins == Twins::None || same_hex(finding) => Some(*index),
            // Its function has another name, or its constant text was edited.
            (_, [(index, _)], _) if subject.twins != Twins::InFile => Some(*index),
            // Both at once. Only a stem that holds an entry point says enough for that.
            (_, _, [(index, finding)]) if subject.twins == Twins::None && finding.entry.is_some() => Some(*index),
            _ => None,
        }
    }
}

fn handler_of(finding: &Finding) -> Option<&str> {
    finding.sight.as_ref().map(|sight| sight.handler.as_str())
}

fn shares_sink(first: &Finding, second: &Finding) -> bool {
    (&first.identity.stem, &first.identity.detail, &first.place)
        == (&second.identity.stem, &second.identity.detail, &second.place)
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let ruling = match self.ruling {
            Ruling::FalsePositive => "judged it a false positive",
            Ruling::AcceptedRisk => "accepted the risk",
            Ruling::Report => "decided to report it",
        };
        let until = self.until.map(|until| format!(", until {until}")).unwrap_or_default();
        write!(f, "{} {ruling} on {}{until}: {}", self.by, self.date, self.reason)
    }
}

/// For each decision, the index of the finding that it was made on.
pub fn subjects(decisions: &[Decision], findings: &[Finding]) -> Vec<Option<usize>> {
    let mut by_stem: BTreeMap<&str, Vec<(usize, &Finding)>> = BTreeMap::new();
    for (index, finding) in findings.iter().enumerate().filter(|_| !decisions.is_empty()) {
        by_stem.entry(&finding.identity.stem).or_default().push((index, finding));
    }
    decisions.iter().map(|decision| decision.subject_among(by_stem.get(decision.finding.stem.as_str())?)).collect()
}

/// For each finding, the decision that applies. Of several, as after a merge, that is the latest.
pub fn assign<'a>(decisions: &'a [Decision], findings: &[Finding]) -> Vec<Option<&'a Decision>> {
    let rank = |decision: &Decision| (decision.date, !decision.ruling.closes());
    let mut assigned: Vec<Option<&Decision>> = vec![None; findings.len()];
    for (decision, subject) in decisions.iter().zip(subjects(decisions, findings)) {
        for index in subject.into_iter().flat_map(|subject| decision.covered(subject, findings)) {
            if assigned[index].is_none_or(|other| rank(other) <= rank(decision)) {
                assigned[index] = Some(decision);
            }
        }
    }
    assigned
}

//! Whether a hole in a dangerous call stops a push, is asked about, or passes.

use super::dangers::MODULE_PATH;
use super::search::{Danger, Form, Search};
use super::texts::is_quoted;
use super::value::{CAUGHT, Hole, Origin, Sign};
use super::vocabulary::{HINTS, ends_with_word};
use crate::analysis::audits::privilege::admits_only_administrators;
use crate::analysis::domain::label::UnitId;
use crate::analysis::domain::value::HOLE;
use crate::analysis::words::{List, WORDS};
use crate::rules::models::{Language, SinkKind};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    Pass,
    Ask,
    Stop,
}

/// Whether this use is so rarely right that it needs proof of safety.
pub fn is_grave(danger: &Danger, hole: &Hole) -> bool {
    use SinkKind::*;
    match danger.kind {
        Command | Code | Template | Deserialization => danger.form <= Form::Named,
        Sql => is_quoted(hole),
        _ => false,
    }
}

/// Whether the hole is where its value can do what this kind of sink is feared for.
pub fn is_exposed(kind: SinkKind, hole: &Hole) -> bool {
    let is_harmless = !hole.is_from_outside() && hole.marks.is_setting;
    !is_harmless
        && !hole.marks.cleared.has(kind)
        && match kind {
            SinkKind::Ssrf => hole.before.is_empty() || hole.before.ends_with("://"),
            SinkKind::Redirect => hole.before.is_empty() || hole.before == "/" || hole.before.ends_with("://"),
            SinkKind::NoSql => {
                hole.placed.is_none() && hole.origin == Origin::Request && HINTS.structured_part.matches(&hole.source)
            }
            _ => true,
        }
}

impl Search<'_> {
    pub fn grade(&self, danger: &Danger, hole: &Hole) -> Grade {
        use SinkKind::*;
        let is_doubted = hole.marks.doubted.has(danger.kind);
        let runs_in_browser = || self.runs_in_browser(danger.call.function.unit);
        // A field's name says more than a parameter's, which any caller may fill.
        let is_plain =
            !hole.is_from_outside() && hole.source.contains('.') && ends_with_word(&hole.source, &HINTS.number_field);
        if is_grave(danger, hole) {
            return match () {
                () if is_plain => Grade::Pass,
                // A file that is loaded whole is most often the program's own.
                () if hole.marks.names_file && hole.placed.is_none() => Grade::Ask,
                () if is_doubted || hole.marks.is_remote || hole.origin == Origin::Operator => Grade::Ask,
                () if !hole.is_from_outside() && is_programs_own(danger, hole) => Grade::Ask,
                () => Grade::Stop,
            };
        }
        let is_servers = matches!(danger.kind, Ssrf | Path | NoSql | Command);
        if hole.origin == Origin::Operator || (is_servers && runs_in_browser()) {
            return Grade::Pass;
        }
        if hole.is_from_outside() {
            let is_direct =
                !is_doubted && !hole.marks.is_remote && !hole.marks.names_file && hole.marks.unread.is_none();
            let is_sure = match danger.kind {
                _ if hole.origin == Origin::Page && !matches!(danger.kind, Xss | Redirect) => return Grade::Pass,
                // Two guesses are too many for a question.
                _ if danger.form == Form::Slight && is_doubted => return Grade::Pass,
                Prototype if danger.form == Form::Slight && hole.marks.unread.is_some() => return Grade::Pass,
                // To fetch what a document links to is often the point.
                _ if hole.origin == Origin::Presumed(Sign::Link) => {
                    danger.kind == Path && danger.form <= Form::Named && !hole.before.is_empty()
                }
                // A message that names a whole path may come from the program's own user.
                Path if matches!(hole.origin, Origin::Presumed(_)) && !hole.before.contains('/') => false,
                Sql => true,
                Path | Ssrf | Redirect | Xss | Ldap | XPath | Xxe | Argument => danger.form <= Form::Named,
                NoSql => WORDS.credential.matches(&hole.source),
                _ => false,
            };
            return if is_direct && is_sure && !self.is_for_administrators(danger, hole) {
                Grade::Stop
            } else {
                Grade::Ask
            };
        }
        // Nothing makes a number of an id that some unknown caller gives.
        let is_given_id = danger.kind == Path
            && matches!(hole.origin, Origin::Parameter(..))
            && ends_with_word(&hole.name, &WORDS.key);
        let is_number = is_plain || (ends_with_word(&hole.name, &HINTS.number_field) && !is_given_id);
        if is_doubted || (is_number && danger.note != MODULE_PATH) || danger.form == Form::Slight {
            return Grade::Pass;
        }
        unexplained(danger, hole)
    }

    pub fn is_for_administrators(&self, danger: &Danger, hole: &Hole) -> bool {
        let entry = self.program.enclosing(hole.read.function).find_map(|function| self.entry_of(function));
        matches!(danger.kind, SinkKind::Path | SinkKind::Ssrf)
            && entry.is_some_and(|it| admits_only_administrators(&it.guards))
    }

    pub fn runs_in_browser(&self, unit: UnitId) -> bool {
        let file = self.program.unit(unit);
        let mentions = |name: &str| {
            file.facts.functions.iter().any(|it| it.mentions(&format!("{}{name}", char::from(name.len() as u8))))
        };
        self.program.language(unit) == Language::JavaScript
            && !self.analysis.entry_points.iter().any(|point| point.handler.path == file.path)
            && (file.path.split('/').any(|folder| HINTS.browser_folder.has(folder))
                || file.facts.imports.iter().any(|module| HINTS.browser_module.has(module))
                || HINTS.browser_global.iter().any(|name| mentions(&name)))
    }
}

/// A value that is named as what programs keep for themselves: a table or a column in SQL, or an id in a command.
fn is_programs_own(danger: &Danger, hole: &Hole) -> bool {
    match danger.kind {
        SinkKind::Sql => {
            let name = hole.name.rsplit('.').next().unwrap_or_default();
            HINTS.schema_name.matches(name) || (!hole.before.ends_with('\'') && HINTS.column_name.has(name))
        }
        SinkKind::Command => !matches!(hole.origin, Origin::Parameter(..)) && ends_with_word(&hole.name, &WORDS.key),
        _ => false,
    }
}

/// A lesser kind, with no request in sight.
fn unexplained(danger: &Danger, hole: &Hole) -> Grade {
    use SinkKind::*;
    let is_called = |list: &List| ends_with_word(&hole.name, list) || ends_with_word(&hole.source, list);
    let has_word = |list: &List| list.matches(&hole.name) || list.matches(&hole.source);
    let is_worth_asking = match danger.kind {
        _ if hole.marks.names_file && danger.kind != Xss => false,
        _ if hole.marks.is_remote && !matches!(danger.kind, Xss | Path | Argument) => false,
        Sql => hole.placed.is_some() && !ends_with_word(&hole.name, &HINTS.sql_piece),
        Xss if danger.form == Form::Text => is_called(&HINTS.written_text),
        Xss => true,
        _ if hole.source == CAUGHT => false,
        Command => hole.text().contains(['|', '>', ';']) || hole.text().contains("&&"),
        Path if danger.form == Form::Text => false,
        Path => {
            let is_last = !hole.after.contains(['/', HOLE]);
            let is_given = matches!(hole.origin, Origin::Parameter(..)) && hole.before.contains('/');
            let may_name_file = is_given || (is_last && is_called(&HINTS.file_name));
            !hole.before.is_empty() && may_name_file && !HINTS.folder.matches(&hole.name)
        }
        Ssrf => (hole.after.is_empty() || !hole.before.is_empty()) && !has_word(&HINTS.own_service),
        Redirect => has_word(&HINTS.redirect_target),
        Ldap | XPath => hole.placed.is_some(),
        Argument => danger.call == danger.sink,
        Xxe | Archive => true,
        Prototype => danger.form == Form::Sure,
        _ => false,
    };
    if is_worth_asking { Grade::Ask } else { Grade::Pass }
}

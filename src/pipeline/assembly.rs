//! Puts a snapshot's parsed files together as the project to analyse, and settles each file's role.

use std::sync::Arc;

use super::inventory::{Belief, Inventory, Source};
use super::jobs::{Failure, Results};
use super::parsing::{self, Parsed};
use super::policy::Policy;
use super::scan_result::Scan;
use crate::analysis::{self, FileRole, Project, Unit};
use crate::findings::Enclosing;
use crate::repo::{ReadError, Store};
use crate::syntax::Unreadable;
use crate::syntax::facts::FileFacts;
use crate::syntax::ir::Span;
use crate::threats::FileModel;

type Read = Result<Parsed, Failure>;

pub(super) struct Assembly<'a> {
    pub inventory: &'a Inventory<'a>,
    pub policy: &'a Policy,
    pub store: &'a Store,
    pub facts: &'a Results<Parsed>,
    pub texts: &'a Results<Arc<str>>,
    /// Parses a minified file, which is worth its cost only where the application runs it.
    pub unpack: &'a dyn Fn(&Source) -> Read,
}

impl Assembly<'_> {
    /// All of a scan but its analysis, and the input to that.
    pub fn finish(&self) -> (Scan, Project) {
        let (inventory, mut scan) = (self.inventory, Scan::default());
        let mut project = Project {
            links: inventory.links.clone(),
            doubted_routes: inventory.doubted_routes.clone(),
            ..Project::default()
        };
        for file in &inventory.texts {
            match &self.texts[&parsing::text_key(file)] {
                Ok(text) if file.path.ends_with(".json") && !is_json(text) => {
                    scan.add_hole(
                        &file.path,
                        None,
                        "no valid JSON, so the imports and frameworks that it names are not seen",
                    );
                }
                Ok(text) => project.texts.push((file.path.clone(), text.clone())),
                Err(failure) => scan.add_failure(&file.path, failure),
            }
        }
        let key = |source: &Source| parsing::facts_key(source.file, source.dialect, &self.policy.rules.digest);
        let mut reads: Vec<Read> = inventory.sources.iter().map(|source| self.facts[&key(source)].clone()).collect();
        project.units = inventory.sources.iter().zip(&reads).map(|(source, read)| self.unit(source, read)).collect();
        self.settle_roles(&mut project, &mut reads, &mut scan);

        for ((unit, source), read) in std::mem::take(&mut project.units).into_iter().zip(&inventory.sources).zip(reads)
        {
            if unit.role != source.role {
                scan.roles.push((unit.path.clone(), unit.role));
            }
            match read {
                Ok(Ok(_)) => {
                    add_facts(&mut scan, &unit);
                    project.units.push(unit);
                }
                Ok(Err(unreadable)) => scan.add_hole(&unit.path, None, unreadable),
                Err(failure) => scan.add_failure(&unit.path, &failure),
            }
        }
        drop_unmet_matches(&mut scan, &project);
        scan.analysed = project.units.len();
        (scan, project)
    }

    /// A file that was not read has no facts, and is a unit only until it is known whether anything imports it.
    fn unit(&self, source: &Source, read: &Read) -> Unit {
        let parsed = read.as_ref().ok();
        let stated =
            parsed.and_then(stated_role).filter(|_| source.role == FileRole::Application && self.believes(source));
        // The file that a link leads to is analysed under its own name.
        let is_link = matches!(read, Err(Failure::Read(ReadError::Link)));
        let role = if is_link { FileRole::Generated } else { stated.unwrap_or(source.role) };
        let facts = parsed.and_then(|parsed| parsed.clone().ok()).unwrap_or_default();
        Unit { path: source.file.path.clone(), dialect: source.dialect, role, facts }
    }

    fn believes(&self, source: &Source) -> bool {
        match (source.belief, &self.policy.trusted) {
            (Belief::IfAlso(old), Some(trusted)) => {
                parsing::parsed(trusted, old, &self.policy.rules, self.store).is_ok_and(|it| stated_role(&it).is_some())
            }
            (belief, _) => matches!(belief, Belief::Believed),
        }
    }

    /// Marks what the application imports. Each minified file among that is parsed, and may import more.
    fn settle_roles(&self, project: &mut Project, reads: &mut [Read], scan: &mut Scan) {
        let (sources, rules) = (&self.inventory.sources, self.policy.rules.rules());
        let usage = loop {
            let usage = analysis::usage(project, rules, |path| self.inventory.names.is_own(path));
            let mut has_grown = false;
            for (at, (unit, read)) in project.units.iter_mut().zip(&mut *reads).enumerate() {
                let is_run = unit.role == FileRole::Application || usage.used.contains(&at);
                if is_run && matches!(read, Ok(Err(Unreadable::Minified))) {
                    *read = (self.unpack)(&sources[at]);
                    if let Ok(Ok(facts)) = read {
                        has_grown |= !facts.imports.is_empty();
                        unit.facts = facts.clone();
                    }
                }
            }
            if !has_grown {
                break usage;
            }
        };
        usage.used.iter().for_each(|&at| project.units[at].role = FileRole::Imported);
        scan.imported_names = usage.names.into_iter().collect();
        scan.shadows = usage.shadows.into_iter().map(|(at, name)| (project.units[at].path.clone(), name)).collect();
    }
}

fn is_json(text: &str) -> bool {
    text.trim().is_empty() || jsonc_parser::parse_to_serde_value::<serde_json::Value>(text, &Default::default()).is_ok()
}

/// What the content says of the file, if it is that a tool made it or that it is somebody else's library.
fn stated_role(parsed: &Parsed) -> Option<FileRole> {
    match parsed {
        Ok(facts) if facts.generated => Some(FileRole::Generated),
        Ok(facts) => facts.copied.then_some(FileRole::Vendored),
        Err(unreadable) => (*unreadable == Unreadable::Minified).then_some(FileRole::Generated),
    }
}

fn add_facts(scan: &mut Scan, Unit { path, facts, .. }: &Unit) {
    scan.matches.extend(facts.matches.iter().map(|found| (path.clone(), found.clone(), enclosing(facts, found.span))));
    let model = FileModel::of_source(facts);
    if !model.is_empty() {
        scan.models.push((path.clone(), model));
    }
    facts.broken.iter().for_each(|&span| scan.add_hole(path, Some(span), "a syntax error"));
}

/// Drops each match that took another file's flag to have a value which it has not.
fn drop_unmet_matches(scan: &mut Scan, project: &Project) {
    let flags = std::cell::LazyCell::new(|| analysis::Flags::new(project));
    scan.matches.retain(|(path, found, _)| found.provided.as_ref().is_none_or(|flag| flags.holds(path, flag)));
}

/// The innermost function around `span`, under the name of the innermost one that has a name.
fn enclosing(facts: &FileFacts, span: Span) -> Option<Enclosing> {
    let holds = |outer: Span| {
        (outer.line, outer.column) <= (span.line, span.column)
            && (span.end_line, span.end_column) <= (outer.end_line, outer.end_column)
    };
    let headers = facts.functions.iter().skip(1).map(|function| &function.header).filter(|header| holds(header.span));
    let named = headers.clone().filter(|header| !header.name.is_empty()).max_by_key(|header| header.span);
    let name = named.map_or(String::new(), |header| format!("{}.{}", header.class.unwrap_or_default(), header.name));
    Some((name, headers.map(|header| header.span).max()?))
}

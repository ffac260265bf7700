//! Works out the code that each decided finding stands on now, and what an older decision's author saw.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{Evaluated, Outcome, Run, jobs};
use crate::analysis::{Place, StepRole};
use crate::findings::{Check, Finding, Sight, Status, short_hash};
use crate::repo::{File, Key, ObjectId, Store};
use crate::syntax::digests::{Code, Found, Way};
use crate::syntax::facts::Dialect;
use crate::triage::decision::{self, Decision};

impl Run<'_> {
    pub(super) fn recall_decisions(&mut self, outcome: &mut Outcome) -> Result<()> {
        let Outcome { tip, bases, trusted, notices, .. } = outcome;
        let all = [&*tip].into_iter().chain(&*bases).chain(&*trusted).flat_map(|side| &side.records.decisions);
        let stems: FxHashSet<String> = all.map(|decision| decision.finding.stem.clone()).collect();
        for side in [&mut *tip].into_iter().chain(&mut *bases).filter(|_| !stems.is_empty()) {
            side.add_sights(&stems, self.workspace.store());
        }
        let standing: FxHashSet<&String> = tip.findings.iter().map(|finding| &finding.identity.stem).collect();
        let standing: FxHashSet<String> = standing.into_iter().filter(|stem| stems.contains(*stem)).cloned().collect();
        let mut seen_in = BTreeMap::new();
        for side in [&mut *tip].into_iter().chain(&mut *bases).chain(&mut *trusted) {
            if let Err(error) = self.recall_from_history(side, &standing, &mut seen_in) {
                notices.push(format!("the history of the decisions could not be read, so only the base shows what they were made on: {error:#}"));
            }
        }
        notices.dedup();
        self.request.still_wanted()?;
        // A decision may have been committed before its code. Then the base is the best witness.
        let governing = &mut trusted.as_mut().unwrap_or(tip).records.decisions;
        for decision in governing.iter_mut().filter(|decision| decision.lacks_sight()) {
            if let Some(sights) = bases.iter().find_map(|base| sights_for(decision, base)) {
                decision.recall(&sights);
            }
        }
        Ok(())
    }

    /// A decision of version 1 does not say what its author saw, but the commit that added it does.
    fn recall_from_history(
        &mut self,
        side: &mut Evaluated,
        stems: &FxHashSet<String>,
        seen_in: &mut BTreeMap<ObjectId, BTreeMap<String, Vec<Sight>>>,
    ) -> Result<()> {
        let is_wanted = |it: &&mut Decision| it.lacks_sight() && stems.contains(&it.finding.stem);
        let wanted: Vec<&mut Decision> = side.records.decisions.iter_mut().filter(is_wanted).collect();
        let Some(git) = self.workspace.git().filter(|_| !wanted.is_empty()) else { return Ok(()) };
        let Some(head) = side.commit.map_or_else(|| git.resolve("HEAD"), |id| git.commit(id))? else { return Ok(()) };
        let origins = self.workspace.origins(&head, decision::FOLDER)?;
        for decision in wanted {
            let Some(&origin) = origins.get(&decision.file) else { continue };
            if let std::collections::btree_map::Entry::Vacant(unknown) = seen_in.entry(origin) {
                unknown.insert(self.sights_in(origin)?);
            }
            if let Some(sights) = seen_in[&origin].get(&decision.to_toml()) {
                decision.recall(sights);
            }
        }
        Ok(())
    }

    /// By its text, what each decision of version 1 stood on in one commit.
    fn sights_in(&mut self, commit: ObjectId) -> Result<BTreeMap<String, Vec<Sight>>> {
        let store = self.workspace.store();
        let excluded = self.policy.settings.exclude.written().join("\n");
        let key = Key::of(&[b"sights", &self.policy.rules.digest, excluded.as_bytes(), commit.as_bytes()]);
        if let Some(sights) = jobs::load(store, key) {
            return Ok(sights);
        }
        let sides = [self.side_of(&self.workspace.require_git()?.require(&commit.to_string())?)?];
        let gathered = self.gather(&sides, 0, std::iter::empty())?;
        let mut then = gathered.evidence(0).evaluate()?;
        then.add_sights(&then.records.decisions.iter().map(|it| it.finding.stem.clone()).collect(), store);
        let old = then.records.decisions.iter().filter(|decision| decision.lacks_sight());
        let sights = old.filter_map(|decision| Some((decision.to_toml(), sights_for(decision, &then)?))).collect();
        if gathered.evidence(0).scan.unread.is_empty() {
            jobs::save(store, key, &sights);
        }
        Ok(sights)
    }
}

fn sights_for(decision: &Decision, side: &Evaluated) -> Option<Vec<Sight>> {
    decision.stood_for(&side.findings)?.into_iter().map(|finding| finding.sight.clone()).collect()
}

impl Evaluated {
    fn add_sights(&mut self, stems: &FxHashSet<String>, store: &Store) {
        let reader = Reader::of(self, store);
        let sight = |finding: &Finding| stems.contains(&finding.identity.stem).then(|| reader.sight(finding))?;
        let sights: Vec<Option<Sight>> = self.findings.iter().map(sight).collect();
        self.findings.iter_mut().zip(sights).for_each(|(finding, sight)| finding.sight = sight);
    }

    /// The findings, ready for decisions on those at `indices`.
    pub fn findings_to_decide(&self, indices: &[usize]) -> Vec<Finding> {
        let store = Store::default();
        let (reader, mut findings) = (Reader::of(self, &store), self.findings.clone());
        let stems: FxHashSet<&String> = indices.iter().map(|&index| &self.findings[index].identity.stem).collect();
        for twin in findings.iter_mut().filter(|it| stems.contains(&it.identity.stem)) {
            twin.sight = reader.sight(twin);
        }
        findings
    }
}

/// Reads one snapshot's code, each file once.
struct Reader<'a> {
    side: &'a Evaluated,
    store: &'a Store,
    parsed: RefCell<FxHashMap<String, Option<Rc<Code>>>>,
    /// The source files by the last part of their module's name, each with the whole of that.
    modules: OnceCell<FxHashMap<&'a str, Vec<(&'a str, &'a File)>>>,
}

/// A sight, and each import that it followed: the importing file, the module, and the id of the file that this was.
#[derive(Serialize, Deserialize)]
struct Cached(Sight, Vec<(String, String, Option<String>)>);

impl<'a> Reader<'a> {
    fn of(side: &'a Evaluated, store: &'a Store) -> Self {
        Self { side, store, parsed: RefCell::default(), modules: OnceCell::new() }
    }

    /// `None` for a finding that is not of bugb's own making.
    fn sight(&self, finding: &Finding) -> Option<Sight> {
        if finding.verdict.status == Status::Declared || finding.identity.detail.is_empty() {
            return None;
        }
        let mut sight = match &finding.secret {
            Some(secret) => {
                let is_here = |(path, span): &(String, _)| *path == finding.place.path && Some(*span) == secret.span;
                let around = self.side.secrets.iter().any(is_here).then(|| self.cached(finding));
                Sight { statement: short_hash(&[&secret.digest]), ..around.unwrap_or_default() }
            }
            None => self.cached(finding),
        };
        if let Some(entry) = &finding.entry {
            sight.handler = short_hash(&[&entry.handler.path, &entry.handler_name]);
        }
        for guard in finding.guards.iter().filter(|guard| guard.on_every_path) {
            let digest = short_hash(&["guard", &guard.role, &guard.digest]);
            if sight.checks.iter().all(|check| check.digest != digest) {
                sight.checks.push(Check { at: format!("{}:{}", guard.test.path, guard.test.span.line), digest });
            }
        }
        Some(sight)
    }

    fn cached(&self, finding: &Finding) -> Sight {
        let route = finding.entry.iter().flat_map(|entry| [&entry.registration, &entry.handler]);
        let places: Vec<&Place> = way_to(finding).chain(route).collect();
        let files: Vec<&File> = places.iter().filter_map(|place| self.side.snapshot.file(&place.path)).collect();
        let ids: Vec<ObjectId> = files.iter().map(|file| file.id).collect();
        let key = Key::of(&[
            b"sight",
            short_hash(&[&finding.rule, &format!("{places:?}")]).as_bytes(),
            format!("{ids:?}").as_bytes(),
        ]);
        let id_of = |from: &str, module: &str| self.module(from, module).map(|file| file.id.to_string());
        if let Some(Cached(sight, imports)) = jobs::load(self.store, key)
            && imports.iter().all(|(from, module, id)| id_of(from, module) == *id)
        {
            return sight;
        }
        let imports = RefCell::new(Vec::new());
        let sight = self.read(finding, &|from, module| {
            imports.borrow_mut().push((from.path.clone(), module.to_owned(), id_of(&from.path, module)));
            self.code(&self.module(&from.path, module)?.path)
        });
        let is_whole =
            self.parsed.borrow().iter().all(|(path, code)| code.is_some() || Dialect::of_script(path).is_none());
        if is_whole && !files.iter().any(|file| file.is_unsaved()) {
            jobs::save(self.store, key, &Cached(sight.clone(), imports.into_inner()));
        }
        sight
    }

    fn read(&self, finding: &Finding, modules: crate::syntax::digests::Modules) -> Sight {
        let mut sight = Sight::default();
        if let Some(code) = self.code(&finding.place.path) {
            sight.statement = short_hash(&[&code.statement(finding.place.span)]);
            sight.function = code.function(finding.place.span).map(|form| short_hash(&[&form])).unwrap_or_default();
        }
        let mut add = |code: &Code, found: Vec<Found>| {
            for Found { line, form, is_followed } in found {
                let check = Check { at: format!("{}:{line}", code.path), digest: short_hash(&[&form]) };
                if is_followed { &mut sight.calls } else { &mut sight.checks }.push(check);
            }
        };
        let name = |place: &Place| self.code(&place.path)?.function_name(place.span);
        let functions: Vec<String> = way_to(finding).filter_map(name).collect();
        let is_about_access = finding.known_threat().is_ownership() || finding.cwe.iter().any(|cwe| cwe == "CWE-306");
        let mut by_file: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        way_to(finding).for_each(|place| by_file.entry(&place.path).or_default().push(place.span));
        for (path, steps) in by_file {
            let Some(code) = self.code(path) else { continue };
            let source = finding.verdict.trace.iter().find(|it| it.role == StepRole::Source && it.place.path == path);
            let source = source.map(|step| step.place.span);
            let sink = (finding.place.path == path).then_some(finding.place.span);
            let way = Way {
                steps,
                source,
                sink,
                functions: &functions,
                follows_a_value: finding.entry.is_some(),
                is_about_access,
            };
            add(&code, code.checks_along(&way, modules));
        }
        if let Some(entry) = &finding.entry {
            if let Some(code) = self.code(&entry.registration.path) {
                add(&code, code.middleware(entry.registration.span, modules));
            }
            if let Some(code) = self.code(&entry.handler.path) {
                add(&code, code.decorators(entry.handler.span, modules));
            }
        }
        sight
    }

    fn code(&self, path: &str) -> Option<Rc<Code>> {
        let snapshot = &self.side.snapshot;
        let parse = || {
            let file = snapshot.file(path).filter(|_| Dialect::of_path(path).is_some())?;
            Code::parse(path, &snapshot.read(file).ok()?).map(Rc::new)
        };
        self.parsed.borrow_mut().entry(path.to_owned()).or_insert_with(parse).clone()
    }

    /// The file of the same language whose path ends like the module's name. Of several, the nearest.
    fn module(&self, from: &str, module: &str) -> Option<&'a File> {
        let is_python = |path: &str| Dialect::of_path(path) == Some(Dialect::Python);
        let name = match is_python(from) {
            true => module.replace('.', "/"),
            // Any other name is a package's.
            false => module.contains('/').then(|| module_of(module).unwrap_or(module).to_owned())?,
        };
        let name = name.trim_start_matches(['.', '/', '@', '~']);
        let modules = self.modules.get_or_init(|| {
            let mut modules: FxHashMap<&str, Vec<_>> = FxHashMap::default();
            for (whole, file) in self.side.snapshot.files().iter().filter_map(|it| Some((module_of(&it.path)?, it))) {
                modules.entry(last_part(whole)).or_default().push((whole, file));
            }
            modules
        });
        let candidates = modules.get(last_part(name))?.iter();
        let fitting =
            candidates.filter(|(whole, file)| whole.ends_with(name) && is_python(&file.path) == is_python(from));
        let shared = |file: &&File| file.path.split('/').zip(from.split('/')).take_while(|(a, b)| a == b).count();
        fitting.map(|(_, file)| *file).filter(|file| file.path != from).max_by_key(shared)
    }
}

/// A source file's path as an import would spell it.
fn module_of(path: &str) -> Option<&str> {
    let (stem, _) = path.rsplit_once('.').filter(|_| Dialect::of_script(path).is_some())?;
    Some(stem.strip_suffix("/__init__").or(stem.strip_suffix("/index")).unwrap_or(stem))
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The places that the flaw passes through. The trace's own checks are left out, since they depend on the base.
fn way_to(finding: &Finding) -> impl Iterator<Item = &Place> {
    let is_passed = |role| matches!(role, StepRole::Source | StepRole::Step | StepRole::Sink);
    let steps = finding.verdict.trace.iter().filter(move |step| is_passed(step.role)).map(|step| &step.place);
    steps.chain([&finding.place])
}

//! The rows that might settle a finding which hangs on code that bugb did not understand. The caller tries them.

use std::sync::Arc;

use super::doubt::{Doubt, DoubtKind};
use super::limits::Limit;
use super::output::{Analysis, Basis, EntryPoint, Place, Step, StepRole};
use super::program::{language_of, tree};
use super::words;
use crate::rules::models::{CALL, Declared, FunctionName, Language, Models, Pattern, ROOT, SinkKind};
use crate::syntax::facts::{Dialect, FileFacts};
use crate::syntax::ir::{Arg, Body, Call, Expr, Name, Stmt, Variable};

/// A finding, as far as it matters here.
pub struct Unsettled<'u> {
    pub rule: &'u str,
    pub entry: &'u EntryPoint,
    pub doubt: Option<&'u Doubt>,
    pub trace: &'u [Step],
}

/// The project's application files.
pub trait Sources {
    fn facts(&self, path: &str) -> Option<Arc<FileFacts>>;
    /// The paths of those that hold this word.
    fn holding(&self, word: &str) -> Vec<String>;
}

#[derive(PartialEq)]
pub struct Lesson {
    /// The function, as the code calls it.
    pub function: String,
    /// What must be so for the row to be true, as the end of "If `function` …".
    pub claim: String,
    /// A whole model file.
    pub model: String,
}

/// The likeliest come first.
pub fn lessons(finding: &Unsettled, analysis: &Analysis, sources: &dyn Sources, models: &Models) -> Vec<Lesson> {
    let teacher = Teacher { sources, models };
    let mut all = Vec::new();
    let found = match SinkKind::try_from(finding.rule.to_owned()) {
        Ok(_) => teacher.for_flow(finding),
        Err(_) => teacher.for_access(finding, analysis),
    };
    for lesson in found {
        if !all.contains(&lesson) && all.len() < Limit::Lessons.most() {
            all.push(lesson);
        }
    }
    all
}

struct Teacher<'t> {
    sources: &'t dyn Sources,
    models: &'t Models,
}

/// A call in one of the project's files.
struct Made {
    name: Name,
    line: u32,
    /// Its result is tested or dropped, and not passed on.
    only_answers: bool,
    /// The selectors of its arguments that are no constants.
    given: Vec<String>,
}

impl Teacher<'_> {
    fn for_flow(&self, finding: &Unsettled) -> Vec<Lesson> {
        let hangs = |doubt: &&Doubt| {
            matches!(doubt.kind, DoubtKind::Check | DoubtKind::Unfollowed | DoubtKind::Origin | DoubtKind::Removed)
        };
        let Some(doubt) = finding.doubt.filter(hangs) else { return Vec::new() };
        let steps = || finding.trace.iter().filter(|step| !matches!(step.role, StepRole::Entry | StepRole::Evidence));
        let checkers: Vec<Name> =
            steps().filter(|step| step.role == StepRole::Check).filter_map(|step| self.holder_of(step)).collect();
        let mut suspects = Vec::new();
        for step in steps() {
            let within = Place { span: step.function.unwrap_or(step.place.span), ..step.place.clone() };
            for call in self.calls_in(&within) {
                let is_on_trace = step.role != StepRole::Sink && call.line == step.place.span.line;
                let is_named_so = words::names_check(&call.name) || !words::sanitises(&call.name).is_empty();
                let grounds = [checkers.contains(&call.name), doubt.sentence.contains(&format!("{}()", call.name))];
                let rank = [grounds[0], grounds[1], is_on_trace && is_named_so].iter().position(|holds| *holds);
                suspects.extend(rank.map(|rank| (rank, &step.place.path, call)));
            }
        }
        suspects.sort_by_key(|(rank, ..)| *rank);
        let rule = finding.rule;
        let rows = |(_, path, call): (usize, &String, Made)| {
            let mut rows = Vec::new();
            for arg in call.given.iter().filter(|_| call.only_answers) {
                let check = format!("arg = \"{arg}\"\nproves = [\"{rule}\"]");
                let claim = format!("no value that can cause {rule}");
                rows.push(("check", check.clone(), format!("lets {claim} pass")));
                rows.push(("check", format!("{check}\non = \"false\""), format!("is false for {claim}")));
            }
            if !call.only_answers {
                rows.push(("flow", format!("clears = [\"{rule}\"]"), format!("gives nothing that can cause {rule}")));
            }
            self.written(path, call.name, rows)
        };
        suspects.into_iter().flat_map(rows).collect()
    }

    fn for_access(&self, finding: &Unsettled, analysis: &Analysis) -> Vec<Lesson> {
        let kinds: &[(&str, &str)] = match finding.rule {
            "missing-authentication" => &[("authentication", "is not signed in"), ("role", "lacks a role")],
            "missing-authorization" => &[("role", "lacks a role"), ("object", "may not use the object")],
            "idor" => &[("object", "may not use the object")],
            _ => return Vec::new(),
        };
        let entry = finding.entry;
        let is_it = |point: &EntryPoint| point.registration == entry.registration && point.label() == entry.label();
        let posture = analysis.routes().find(|(point, _)| is_it(point)).map(|(_, posture)| posture);
        let unread =
            posture.iter().flat_map(|it| &it.obstacles).filter(|it| it.basis < Basis::Guards && it.is_outermost);
        let mut suspects: Vec<(&str, Name)> = unread.map(|it| (it.at.path.as_str(), it.name.as_str().into())).collect();
        let layers = posture.iter().flat_map(|it| it.gates.iter().chain(&it.opaque));
        let mut others: Vec<_> = layers.map(|name| (entry.registration.path.as_str(), name.as_str().into())).collect();
        let calls = self.calls_in(&entry.handler).into_iter().filter(|call| call.only_answers);
        others.extend(calls.map(|call| (entry.handler.path.as_str(), call.name)));
        let is_understood = |name: &Name| entry.guards.iter().any(|it| *name == *it.name || *name == *it.via);
        others.retain(|(path, name)| !is_understood(name) && self.hides_something(path, *name));
        suspects.extend(others);
        suspects.retain(|(_, name)| !words::names_harmless(name) || words::names_guard(name));
        suspects.sort_by_key(|(_, name)| !words::names_guard(name) && !words::names_gate(*name));
        let rows = |(path, name)| {
            let row = |(kind, who)| ("guard", format!("kind = \"{kind}\""), format!("turns away a caller who {who}"));
            self.written(path, name, kinds.iter().copied().map(row).collect())
        };
        suspects.into_iter().flat_map(rows).collect()
    }

    fn written(&self, path: &str, name: Name, rows: Vec<(&str, String, String)>) -> Vec<Lesson> {
        let Some((spelling, language)) = self.spelling(path, name).zip(language_at(path)) else { return Vec::new() };
        let language = if language == Language::Python { "python" } else { "javascript" };
        let spelling = toml::Value::from(spelling);
        let lesson = |(table, keys, claim)| Lesson {
            function: name.to_string(),
            claim,
            model: format!("language = \"{language}\"\n\n[[{table}]]\nname = [{spelling}]\n{keys}\n"),
        };
        rows.into_iter().map(lesson).collect()
    }

    fn holder_of(&self, step: &Step) -> Option<Name> {
        let facts = self.sources.facts(&step.place.path)?;
        facts.functions.iter().find(|it| Some(it.header.span) == step.function).map(|it| it.header.name)
    }

    fn calls_in(&self, place: &Place) -> Vec<Made> {
        let (mut calls, lines) = (Vec::new(), place.span.line..=place.span.end_line);
        let facts = self.sources.facts(&place.path);
        for body in facts.iter().flat_map(|facts| &facts.functions).map(|function| function.body()) {
            each_call(body, |call, is_dropped| {
                let selector = |(at, arg): (usize, &Arg)| match arg {
                    _ if matches!(arg.value(), Expr::Constant(_)) => None,
                    Arg::Keyword(name, _) => Some(name.to_string()),
                    _ => Some(at.to_string()),
                };
                calls.extend(lines.contains(&call.span.line).then(|| Made {
                    name: tree::last_name(body, &call.callee),
                    line: call.span.line,
                    only_answers: is_dropped || tree::is_tested(body, call.span),
                    given: call.args.iter().enumerate().filter_map(selector).collect(),
                }));
            });
        }
        calls
    }

    /// Whether it is a library's, or leaves something to code in another file. What bugb has read in full needs no row.
    fn hides_something(&self, path: &str, name: Name) -> bool {
        let Some(spelling) = self.spelling(path, name) else { return false };
        let Some((file, facts)) = spelling.rsplit_once(':').and_then(|it| Some((it.0, self.sources.facts(it.0)?)))
        else {
            return true;
        };
        let own = facts.functions.iter().find(|it| it.header.name == name).map(|it| it.header.span);
        own.is_none_or(|span| {
            let calls = self.calls_in(&Place { path: file.to_owned(), span });
            let is_imported = |name| library_name(&facts, name).is_some();
            calls.iter().any(|call| is_imported(call.name) && self.spelling(file, call.name).is_some())
        })
    }

    /// How a row names what this file knows by this name. `None` if a model already says what it does.
    fn spelling(&self, path: &str, name: Name) -> Option<String> {
        let (facts, library) = (self.sources.facts(path)?, self.models.of(language_at(path)?));
        let imported = library_name(&facts, name);
        let mut own = Vec::new();
        let files = self.sources.holding(&name);
        for (file, facts) in files.iter().filter_map(|file| Some((file, self.sources.facts(file)?))) {
            let headers = facts.functions.iter().map(|function| &function.header);
            let mut declared = headers.filter(|it| it.name == name || it.class == Some(name));
            let is_made = || assigned(&facts, name).is_some_and(|value| matches!(value, Expr::Call(_)));
            let class = declared.next().map(|it| it.class.filter(|class| *class != name));
            own.extend(class.or_else(|| is_made().then_some(None)).map(|class| Declared { path: file, class, name }));
        }
        let module = imported.as_deref().map(|dotted| dotted.trim_start_matches(['.', '/', '@', '~']));
        let pattern = module.and_then(|module| Pattern::try_from(module.to_owned()).ok());
        let fits = |it: &&Declared| pattern.iter().flat_map(FunctionName::all_in).any(|name| name.fits(it));
        let is_local = imported.as_ref().is_none_or(|dotted| {
            let root = dotted.split(['.', '/']).next().unwrap_or_default();
            root.len() < 2 || own.iter().any(|it| it.path.split(['/', '.']).any(|part| part == root))
        });
        let nearest = own.iter().find(fits).or_else(|| own.iter().find(|it| it.path == path));
        if let Some(declared) = nearest.or(own.first().filter(|_| is_local)) {
            return Some(declared.spelling());
        }
        let dotted = imported.filter(|_| !is_local).unwrap_or_else(|| format!("?.{name}"));
        let steps = Pattern::try_from(dotted.clone()).ok()?.0.pop()?;
        let known = steps
            .iter()
            .fold([ROOT][..].into(), |states: crate::rules::models::States, step| library.step(&states, *step));
        let is_modelled = !known.is_empty()
            || !library.step_unknown(name).is_empty()
            || (is_local && !library.step(&[ROOT], name).is_empty());
        (!is_modelled && name != *CALL && !name.is_empty()).then_some(dotted)
    }
}

fn language_at(path: &str) -> Option<Language> {
    Dialect::of_path(path).map(language_of)
}

/// Each call, and whether its result is dropped.
fn each_call(body: &Body, mut visit: impl FnMut(&Call, bool)) {
    tree::each_statement(&body.statements, &mut |statement| {
        let Some(own) = tree::parts(statement).0 else { return };
        let whole = if let Expr::Await(inner) = own { inner } else { own };
        tree::each_expr(own, &mut |expr| {
            if let Expr::Call(call) = expr {
                visit(call, matches!(statement, Stmt::Expr(_)) && std::ptr::eq(expr, whole));
            }
        });
    });
}

/// What the module's own code puts in this variable.
fn assigned(facts: &FileFacts, name: Name) -> Option<&Expr> {
    let (body, mut found) = (facts.functions.first()?.body(), None);
    tree::each_statement(&body.statements, &mut |statement| {
        tree::parts(statement).0.into_iter().for_each(|own| {
            tree::each_expr(own, &mut |expr| match expr {
                Expr::Assign(it) if tree::last_name(body, &it.target) == name => _ = found.get_or_insert(&it.value),
                _ => {}
            })
        });
    });
    found
}

/// The import and the members that lead to what the file calls `name`, as in `acme.Client().run`.
fn library_name(facts: &FileFacts, name: Name) -> Option<String> {
    let mut found = assigned(facts, name).and_then(|value| dotted(facts, facts.functions[0].body(), value, 0));
    for body in facts.functions.iter().map(|function| function.body()) {
        tree::each_statement(&body.statements, &mut |statement| {
            tree::parts(statement).0.into_iter().for_each(|own| {
                tree::each_expr(own, &mut |expr| {
                    if found.is_none() && matches!(expr, Expr::Member(_, member, _) if *member == name) {
                        found = dotted(facts, body, expr, 0);
                    }
                })
            });
        });
    }
    found
}

fn dotted(facts: &FileFacts, body: &Body, expr: &Expr, depth: usize) -> Option<String> {
    let inner = |body, expr| dotted(facts, body, expr, depth + 1).filter(|_| depth < Limit::BackwardMembers.most());
    match expr {
        _ if depth > Limit::BackwardMembers.most() => None,
        Expr::Import(module) => Some(module.to_string()),
        Expr::Member(base, name, _) if *name == "default" => inner(body, base),
        Expr::Member(base, name, _) => Some(format!("{}.{name}", inner(body, base)?)),
        Expr::Call(call) => Some(format!("{}()", inner(body, &call.callee)?)),
        Expr::Variable(Variable::Local(_) | Variable::Outer { .. }) => {
            inner(facts.functions[0].body(), assigned(facts, tree::last_name(body, expr))?)
        }
        _ => None,
    }
}

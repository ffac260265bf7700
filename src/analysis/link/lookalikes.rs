//! Functions that nothing is seen to call, where several in one file are alike in the way that handlers are.

use rustc_hash::FxHashSet;

use super::controllers::with_instance;
use super::plan::Plan;
use super::undeclared::name_of_handler;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::domain::value::Closure;
use crate::analysis::facts::Standing;
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::WORDS;
use crate::rules::models::Language;
use crate::syntax::facts::Function;
use crate::syntax::ir::Name;

/// Two functions are alike by chance too often.
const FAMILY: usize = 3;

pub(super) fn plans(program: &Program, unreached: &[&Closure]) -> Vec<Plan> {
    let mut seen = FxHashSet::default();
    let with_kin = unreached.iter().filter_map(|closure| {
        let own = closure.innermost().function;
        let function = program.function(own);
        let kin = (own.unit.0.as_str(), likeness(function)?, function.outline.first_param.as_str());
        seen.insert(own).then_some((kin, own, *closure))
    });
    let mut found: Vec<_> = with_kin.collect();
    found.sort_by_key(|(kin, function, _)| (*kin, function.id));
    let families = found.chunk_by(|first, second| first.0 == second.0).filter(|family| family.len() >= FAMILY);
    let plans = families.flatten().filter_map(|(_, function, closure)| {
        let style = program.library(program.language(function.unit)).style("unknown.message".into())?;
        let (name, site) = (name_of_handler(program, *function), program.site(*function));
        let handler = with_instance(program, Closure::clone(closure).into());
        Some(Plan::new(style, "CALL", name, site, Standing::Recognised).calling(&handler, program))
    });
    plans.collect()
}

/// The functions whose handlers do not exist until they have run: those around one that reads a request, and those of
/// a script that imports a library of remote calls.
pub(super) fn factories(program: &Program) -> FxHashSet<FunctionRef> {
    let mut found = FxHashSet::default();
    for unit in program.units() {
        let file = program.unit(unit);
        if file.role != FileRole::Application || file.dialect.is_markup() {
            continue;
        }
        let is_remote = |import: &Name| !import.starts_with('.') && WORDS.remote_package.matches(import);
        if program.language(unit) == Language::JavaScript && file.facts.imports.iter().any(is_remote) {
            let outer = (0..).zip(&file.facts.functions).filter(|(_, it)| it.header.parent == Some(0));
            found.extend(outer.map(|(id, _)| FunctionRef { unit, id }));
        }
        let inner = (0..).zip(&file.facts.functions).filter(|(_, it)| it.header.parent.is_some_and(|id| id > 0));
        for (id, _) in inner.filter(|(_, it)| WORDS.request_param.has_name(it.outline.first_param) && reads_parts(it)) {
            found.extend(program.enclosing(FunctionRef { unit, id }).skip(1));
        }
    }
    found
}

fn reads_parts(function: &Function) -> bool {
    function.outline.reads.iter().any(|member| WORDS.request_part.has_name(*member))
}

/// The prefix by which a dispatcher may find it, or an empty one if it reads a request that it does not answer.
fn likeness(function: &Function) -> Option<&'static str> {
    let (name, outline) = (function.header.name.as_str(), &function.outline);
    if outline.first_param == "req" && reads_parts(function) {
        return Some("");
    }
    let (prefix, _) = name.split_once('_').filter(|_| !outline.first_param.is_empty())?;
    WORDS.serving_prefix.has(prefix).then_some(prefix)
}

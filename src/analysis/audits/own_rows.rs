//! What each of a project's own rows names. A row that names nothing does nothing, and its author must be told.

use rustc_hash::FxHashSet;

use crate::analysis::domain::digest;
use crate::analysis::domain::label::{FunctionRef, UnitId};
use crate::analysis::program::{Program, tree};
use crate::analysis::unseen::{Unseen, Vouched};
use crate::rules::models::selector::Operand;
use crate::rules::models::{CALL, Declared, FunctionName, Language, OwnModel, OwnRow, Pattern};
use crate::syntax::ir::{Expr, Name, ParamKind, Variable};
use crate::syntax::outline::visit_block;

/// How alike two names must be for one to be offered in place of the other.
const LEAST_LIKENESS: f64 = 0.75;

/// Something that a row can name.
struct Nameable {
    declared: Declared<'static>,
    language: Language,
    /// `None` for a variable.
    function: Option<FunctionRef>,
    /// It only brings in what another module declares.
    is_import: bool,
}

pub fn gather(program: &Program, unseen: &mut Unseen) {
    let models = program.own_models();
    if models.is_empty() {
        return;
    }
    let all: Vec<Nameable> = program.units().flat_map(|unit| nameable_in(program, unit)).collect();
    for (model, row) in models.iter().flat_map(|model| model.rows.iter().map(move |row| (model, row))) {
        for (written, pattern) in &row.names {
            let names: Vec<_> = FunctionName::all_in(pattern).collect();
            let is_named = |it: &&Nameable| names.iter().any(|name| name.fits(&it.declared));
            let named: Vec<_> = all.iter().filter(|it| it.language == model.language()).filter(is_named).collect();
            let own: Vec<_> = named.iter().copied().filter(|it| !it.is_import).collect();
            let at = format!("{}:{}", model.path, row.line);
            let trouble = match () {
                () if !own.is_empty() => misfit(program, row, &own, names.len()),
                () if !named.is_empty() || is_in_use(program, model, row, written, pattern) => None,
                () => Some(format!("matches nothing{}", nearest(program, model, &names, &all))),
            };
            unseen.idle_rows.extend(trouble.map(|why| (at.clone(), format!("the {} `{written}` {why}", row.table))));
            for (it, function) in own.iter().filter(|_| row.quietens()).filter_map(|it| Some((it, it.function?))) {
                let (name, code) = (it.declared.spelling(), code_of(program, function));
                unseen.vouched.push(Vouched { row: at.clone(), name, code });
            }
        }
    }
}

fn nameable_in(program: &Program, unit: UnitId) -> Vec<Nameable> {
    let (language, functions) = (program.language(unit), &program.unit(unit).facts.functions);
    if functions.is_empty() || program.unit(unit).dialect.is_template() {
        return Vec::new();
    }
    let of_function = |function| Nameable {
        declared: program.declared(function),
        language,
        function: Some(function),
        is_import: false,
    };
    let mut all: Vec<_> = (1..).take(functions.len() - 1).map(|id| of_function(FunctionRef { unit, id })).collect();
    let (body, mut known) = (functions[0].body(), all.iter().map(|it| it.declared.word()).collect::<FxHashSet<_>>());
    visit_block(&body.statements, &mut |expr| {
        let Expr::Assign(assign) = expr else { return };
        let name = match &assign.target {
            Expr::Variable(Variable::Local(slot)) => body.locals[*slot as usize].name,
            Expr::Member(_, name, _) => *name,
            _ => return,
        };
        let declared = Declared { path: unit.0.as_str(), class: None, name };
        let is_code = matches!(assign.value, Expr::Call(_) | Expr::Class(_) | Expr::Decorated(..));
        let is_alias = matches!(assign.value, Expr::Member(..) | Expr::Import(_) | Expr::Variable(_));
        if (is_code || is_alias) && known.insert(declared.word()) {
            all.push(Nameable { declared, language, function: None, is_import: is_alias });
        }
    });
    all
}

/// What keeps a row from doing what its author meant, although it names something of the project's.
fn misfit(program: &Program, row: &OwnRow, named: &[&Nameable], expected: usize) -> Option<String> {
    let first = named[0].declared.spelling();
    if !row.can_teach() {
        let is_function = named[0].function.is_some() && matches!(row.table.as_str(), "validator" | "type" | "layer");
        return is_function.then(|| format!("is the project's own {first}, which a `{}` row cannot name", row.table));
    }
    let files: FxHashSet<_> = named.iter().map(|it| it.declared.path).collect();
    if let Some(other) = named.iter().find(|it| files.len() > expected && it.declared.path != named[0].declared.path) {
        let (count, other) = (files.len(), other.declared.spelling());
        return Some(format!("matches a name in {count} files, such as `{first}` and `{other}`: write the whole path"));
    }
    let (body, choices) = (program.function(named[0].function?).body(), &row.arg.as_ref()?.0);
    let params: Vec<_> = body.params.iter().filter(|param| param.name != "self" && param.name != "cls").collect();
    let takes = |operand: Operand| match operand {
        Operand::Position(at) | Operand::From(at) => at < params.len(),
        Operand::Keyword(name) => params.iter().any(|param| param.name == name),
        _ => true,
    };
    let takes_any = params.iter().any(|param| matches!(param.kind, ParamKind::Rest | ParamKind::Keywords));
    let is_factory = program
        .unit(named[0].function?.unit)
        .facts
        .functions
        .iter()
        .any(|it| it.header.parent == named[0].function.map(|function| function.id));
    let listed: Vec<_> = params.iter().map(|param| format!("`{}`", param.name)).collect();
    let listed = if listed.is_empty() { "nothing".to_owned() } else { listed.join(", ") };
    (!takes_any && !is_factory && !choices.iter().any(|choice| takes(choice.operand)))
        .then(|| format!("has an `arg` that the function does not have: it takes {listed}"))
}

/// Whether the project uses a library, a global or a made-up type of this name.
fn is_in_use(program: &Program, model: &OwnModel, row: &OwnRow, written: &str, pattern: &Pattern) -> bool {
    let units =
        || program.units().filter(|unit| program.language(*unit) == model.language()).map(|it| program.unit(it));
    let is_used = |steps: &Vec<Name>| {
        let (root, library) = (steps[0], program.library(model.language()));
        let last = steps.iter().rfind(|step| **step != *CALL).copied().unwrap_or(root);
        let is_from = |import: &Name| import.trim_start_matches("node:").split('.').next() == Some(root.as_str());
        let is_global = |facts: &crate::syntax::facts::Function| {
            let mut is_free = false;
            visit_block(&facts.body().statements, &mut |expr| {
                is_free |= matches!(expr, Expr::Variable(Variable::Free(name)) if *name == root);
            });
            is_free
        };
        let mentioning =
            |word: Name| units().flat_map(|unit| &unit.facts.functions).filter(move |it| it.mentions(&word));
        let is_known = root == "?"
            || library.built_in_roots.contains(&root)
            || program.own_models().iter().any(|model| model.makes_up(&root))
            || units().any(|unit| unit.facts.imports.iter().any(is_from))
            || mentioning(root).any(is_global);
        // A name in a module of the project's that is not there is a slip, however well the module is known.
        let is_own = program.modules.unit(&format!("{root}.py")).is_some()
            || program
                .units()
                .any(|unit| !library.built_in_roots.contains(&root) && unit.0.split('/').any(|folder| root == folder));
        is_known && !is_own && (!row.can_teach() || last.ends_with('*') || mentioning(last).next().is_some())
    };
    let is_as_written = |steps: &&Vec<Name>| !written.contains(':') || steps.iter().any(|step| step.contains(':'));
    pattern.0.iter().filter(is_as_written).any(is_used)
}

/// The end of a sentence that offers what the author may have meant.
fn nearest(program: &Program, model: &OwnModel, names: &[FunctionName], all: &[Nameable]) -> String {
    let Some(name) = names.first() else { return String::new() };
    let wanted = name.word.to_lowercase();
    let likeness = |word: Name| strsim::jaro_winkler(&word.to_lowercase(), &wanted);
    let own = all.iter().filter(|it| !it.is_import && !it.declared.word().is_empty());
    let in_file = |it: &Nameable| name.with_word(it.declared.word()).fits(&it.declared) && name.has_file();
    let ranked = own.map(|it| (likeness(it.declared.word()) + if in_file(it) { 0.1 } else { 0.0 }, in_file(it), it));
    let best = ranked.filter(|(likeness, in_file, _)| *in_file || *likeness >= LEAST_LIKENESS);
    let best = best.rev().max_by(|one, other| one.0.total_cmp(&other.0));
    let mut called = None::<(f64, Name)>;
    for function in program.units().flat_map(|unit| &program.unit(unit).facts.functions) {
        visit_block(&function.body().statements, &mut |expr| {
            if let Expr::Member(_, word, _) = expr
                && *word != name.word
                && likeness(*word) > called.map_or(best.map_or(LEAST_LIKENESS, |it| it.0), |it| it.0)
            {
                called = Some((likeness(*word), *word));
            }
        });
    }
    match (best, called) {
        (_, Some((_, word))) => format!("; the nearest name that the code uses is `{word}`"),
        (Some((_, _, it)), _) if it.language != model.language() => {
            format!("; `{}` is not in the `language` of this model", it.declared.spelling())
        }
        (Some((_, _, it)), _) => format!("; the nearest name is `{}`", it.declared.spelling()),
        (None, None) => "; write a function of the project as `path/to/file:function`".to_owned(),
    }
}

/// A digest of the function and of those inside it.
fn code_of(program: &Program, function: FunctionRef) -> u64 {
    let functions = (0..).zip(&program.unit(function.unit).facts.functions);
    let inside =
        functions.filter(|(id, _)| program.enclosing(FunctionRef { id: *id, ..function }).any(|it| it == function));
    inside.fold(0, |all, (_, inner)| digest((all, tree::digest(inner.body()))))
}

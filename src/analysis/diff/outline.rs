//! What each function of a file mentions, in order. It pairs the functions of two versions, and finds tests of the caller.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::domain::digest;
use crate::analysis::domain::label::FunctionRef;
use crate::analysis::program::{Program, tree};
use crate::analysis::words::WORDS;
use crate::syntax::ir::{Arg, Body, CallStyle, Constant, Entry, Expr, Name, Operator, Span, Stmt, Variable};

/// A call (`os.path.join(`), a name, a keyword, a constant (`'text'`, `(403)`), a base class (`[Base`) or `]=`.
/// An imported name starts with its module.
#[derive(Clone)]
pub(super) struct Mention {
    pub text: String,
    pub span: Span,
    /// It is a part of a refusal, or of the test for one.
    pub refuses: bool,
    /// It only gives an import a name.
    pub imports: bool,
}

impl Mention {
    /// What is left of it when its variables are renamed.
    pub fn word(&self) -> &str {
        if self.text.starts_with('\'') { &self.text } else { self.text.rsplit('.').next().unwrap_or_default() }
    }

    pub fn callee(&self) -> Option<&str> {
        self.word().strip_suffix('(')
    }

    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|name| !name.is_empty())
    }
}

/// One reason for which a function refuses to go on.
pub(super) struct Refusal {
    /// The branch, or the call whose result nobody reads.
    pub span: Span,
    pub exit: Exit,
    /// It answers as a caller who is not let in is answered.
    pub denies: bool,
    /// The mentions of each test that makes it up, and the outcome that leads to the refusal.
    pub tests: Vec<(Range<usize>, bool)>,
    pub compares: bool,
    /// The position of the first mention that it guards.
    pub next: usize,
}

/// How a refusal keeps the code after it from running.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Exit {
    Throws,
    Returns,
    /// It calls something that answers, or the work is in the other branch.
    Answers,
    /// It is a call, which may throw.
    Call,
}

/// A template with a value in it.
pub(super) struct Template {
    /// Empty if it has none.
    pub tag: String,
    /// Its constant parts, without their spaces.
    pub text: String,
    /// The mentions of its values.
    pub values: Range<usize>,
    pub span: Span,
}

pub(super) struct Outline {
    pub function: FunctionRef,
    pub name: String,
    pub digest: u64,
    pub mentions: Vec<Mention>,
    pub refusals: Vec<Refusal>,
    pub templates: Vec<Template>,
    /// A digest of what is assigned to each of its variables, for a module's body.
    pub variables: FxHashMap<Name, u64>,
}

pub(super) fn outlines(program: &Program) -> Vec<Outline> {
    let (unit, mut imports) = (program.first_unit(), FxHashMap::<Name, String>::default());
    let mut outlines = Vec::new();
    for (id, function) in (0..).zip(&program.unit(unit).facts.functions) {
        let (body, function) = (function.body(), FunctionRef { unit, id });
        let mut outline = Outline {
            function,
            name: program.name(function),
            digest: tree::digest(body),
            mentions: Vec::new(),
            refusals: Vec::new(),
            templates: Vec::new(),
            variables: FxHashMap::default(),
        };
        imports.retain(|name, _| !name.starts_with('%'));
        let span = program.site(function).span;
        Reader { body, imports: &mut imports, outline: &mut outline, span }.block(&body.statements);
        outlines.push(outline);
    }
    outlines
}

struct Reader<'r> {
    body: &'r Body,
    /// What each imported name stands for.
    imports: &'r mut FxHashMap<Name, String>,
    outline: &'r mut Outline,
    span: Span,
}

/// The ways to be refused that one test holds, as in `a or b`.
type Clauses = Vec<(Vec<(Range<usize>, bool)>, bool)>;

impl Reader<'_> {
    fn count(&self) -> usize {
        self.outline.mentions.len()
    }

    fn mention(&mut self, text: String) {
        self.outline.mentions.push(Mention { text, span: self.span, refuses: false, imports: false });
    }

    fn block(&mut self, statements: &[Stmt]) {
        for statement in statements {
            if let Stmt::If { test, then, otherwise, span } = statement {
                self.branch(test, [then, otherwise], *span);
                continue;
            }
            if let Stmt::Return(_, span) | Stmt::Throw(_, span) = statement {
                self.span = *span;
            }
            let ((expr, blocks), first) = (tree::parts(statement), self.count());
            expr.into_iter().for_each(|expr| self.expr(expr));
            if let Stmt::Expr(expr) = statement
                && let Expr::Call(call) = if let Expr::Await(inner) = expr { &**inner } else { expr }
                && self.count() > first
            {
                let (tests, next) = (vec![(first..first + 1, false)], self.count());
                let (span, exit) = (call.span, Exit::Call);
                self.outline.refusals.push(Refusal { span, exit, denies: false, tests, compares: false, next });
            }
            blocks.into_iter().for_each(|block| self.block(block));
        }
    }

    fn branch(&mut self, test: &Expr, sides: [&Vec<Stmt>; 2], span: Span) {
        self.span = Span { end_line: span.line, end_column: u32::MAX, ..span };
        let (start, mut leaves) = (self.count(), Vec::new());
        self.leaves(test, &mut leaves);
        let tested = start..self.count();
        let ranges = sides.map(|side| {
            let first = self.count();
            self.block(side);
            first..self.count()
        });
        let is_refusal = |it: &Mention| WORDS.refusal_texts.iter().any(|sign| it.text.to_lowercase().contains(sign));
        let mentions = |side: usize| &self.outline.mentions[ranges[side].clone()];
        let is_nested = |side: usize| sides[side].iter().any(|it| matches!(it, Stmt::If { .. } | Stmt::Try { .. }));
        let refusal = |side: usize| {
            let denies = mentions(side).iter().any(is_refusal);
            let acts = |it: &Mention| it.callee().is_some() && !it.names().any(is_log);
            let exit = match sides[side].last()? {
                Stmt::Throw(..) => Exit::Throws,
                Stmt::Return(..) => Exit::Returns,
                // A branch that only logs lets the work go on.
                _ if denies && (!sides[1 - side].is_empty() || is_nested(side) || mentions(side).iter().any(acts)) => {
                    Exit::Answers
                }
                _ => return None,
            };
            (sides[side].len() <= 3).then_some((side, exit, denies))
        };
        let rank = |&(side, exit, denies): &(usize, Exit, bool)| (!denies, is_nested(side), exit != Exit::Throws);
        let Some((side, exit, denies)) = (0..2).filter_map(refusal).min_by_key(rank) else { return };
        let next = if is_nested(side) { self.count() } else { ranges[1 - side].start };
        let answer = if is_nested(side) { 0..0 } else { ranges[side].clone() };
        if denies || exit == Exit::Throws {
            tested.chain(answer).for_each(|at| self.outline.mentions[at].refuses = true);
        }
        for (tests, compares) in clauses(test, side == 0, &mut leaves.into_iter()) {
            self.outline.refusals.push(Refusal { span, exit, denies, tests, compares, next });
        }
    }

    /// Reads a test, and gives the mentions of each part that is no `not`, `and` or `or`.
    fn leaves(&mut self, test: &Expr, found: &mut Vec<Range<usize>>) {
        if let Expr::Not(_) | Expr::Await(_) | Expr::Binary(Operator::And | Operator::Or, ..) = test {
            return tree::operands(test).into_iter().for_each(|operand| self.leaves(operand, found));
        }
        let first = self.count();
        self.expr(test);
        found.push(first..self.count());
    }

    fn expr(&mut self, expr: &Expr) {
        let outer = self.span;
        self.span = tree::span_of(expr).unwrap_or(outer);
        match expr {
            Expr::Constant(Constant::Text(text) | Constant::Pattern { source: text, .. }) => {
                self.mention(format!("'{text}'"))
            }
            Expr::Constant(Constant::Integer(number)) => self.mention(format!("({number})")),
            Expr::Function(_) => self.mention("=>".to_owned()),
            Expr::Variable(_) | Expr::Import(_) | Expr::Member(..) => self.chain(expr, ""),
            Expr::Call(call) => {
                self.chain(&call.callee, "(");
                let first = self.count();
                for arg in &call.args {
                    if let Arg::Keyword(name, _) = arg {
                        self.mention(format!("{name}:"));
                    }
                    self.expr(arg.value());
                }
                let is_own = |it: &&mut Template| call.style == CallStyle::Tagged && it.values.start >= first;
                if let Some(template) = self.outline.templates.last_mut().filter(is_own) {
                    template.tag = tree::last_name(self.body, &call.callee).to_string();
                }
            }
            Expr::Text(parts, _) => self.template(parts),
            Expr::Object(entries) => {
                for entry in entries {
                    if let Entry::Named(name, _) = entry {
                        self.mention(format!("{name}:"));
                    }
                    self.expr(entry.value());
                }
            }
            Expr::Assign(assign) => self.assign(&assign.target, &assign.value),
            Expr::Class(class) => {
                for (base, _) in class.bases.iter().map(|base| self.dotted(base)).collect::<Vec<_>>() {
                    self.mention(format!("[{base}"));
                }
                let parts = class.members.iter().flat_map(|member| member.decorators.iter().chain(&member.value));
                parts.for_each(|part| self.expr(part));
            }
            Expr::Collect { statements, .. } => self.block(statements),
            _ => tree::operands(expr).into_iter().for_each(|operand| self.expr(operand)),
        }
        self.span = outer;
    }

    fn template(&mut self, parts: &[Expr]) {
        let (first, mut text) = (self.count(), String::new());
        for part in parts {
            if let Expr::Constant(Constant::Text(own)) = part {
                text.extend(own.split_whitespace());
            }
            self.expr(part);
        }
        if parts.iter().any(|part| !matches!(part, Expr::Constant(_))) {
            let (tag, values, span) = (String::new(), first..self.count(), self.span);
            self.outline.templates.push(Template { tag, text, values, span });
        }
    }

    fn assign(&mut self, target: &Expr, value: &Expr) {
        let first = self.count();
        self.expr(value);
        let Expr::Variable(Variable::Local(slot)) = target else {
            self.expr(target);
            if matches!(target, Expr::Index(..)) {
                self.mention("]=".to_owned());
            }
            return;
        };
        let name = self.body.locals[*slot as usize].name;
        if let Some(path) = self.imported(value) {
            self.imports.insert(name, path);
            self.outline.mentions[first..].iter_mut().for_each(|it| it.imports = true);
        }
        if self.outline.function.id == 0 {
            let texts: Vec<_> = self.outline.mentions[first..].iter().map(|it| it.text.as_str()).collect();
            let all = digest((self.outline.variables.get(&name), texts));
            self.outline.variables.insert(name, all);
        }
    }

    fn chain(&mut self, expr: &Expr, end: &str) {
        let (dotted, holder) = self.dotted(expr);
        if !dotted.is_empty() {
            self.mention(dotted + end);
        }
        holder.into_iter().for_each(|holder| self.expr(holder));
    }

    /// A chain of members, and what it starts at if that has no name.
    fn dotted<'e>(&self, expr: &'e Expr) -> (String, Option<&'e Expr>) {
        match expr {
            Expr::Member(base, name, _) if *name == "default" => self.dotted(base),
            Expr::Member(base, name, _) => {
                let (start, holder) = self.dotted(base);
                (format!("{start}.{name}"), holder)
            }
            Expr::Variable(_) | Expr::Import(_) => {
                let own = || tree::spelled(&tree::last_name(self.body, expr), &[]);
                (self.imported(expr).unwrap_or_else(own), None)
            }
            _ => (String::new(), Some(expr)),
        }
    }

    fn imported(&self, expr: &Expr) -> Option<String> {
        match expr {
            Expr::Import(module) => Some(module.trim_start_matches("node:").to_owned()),
            Expr::Member(base, name, _) if *name == "default" => self.imported(base),
            Expr::Member(base, name, _) => Some(format!("{}.{name}", self.imported(base)?)),
            Expr::Variable(_) => self.imports.get(&tree::last_name(self.body, expr)).cloned(),
            _ => None,
        }
    }
}

fn is_log(name: &str) -> bool {
    WORDS.logging.matches(name) || WORDS.console.has(name)
}

/// Splits a test that refuses when it comes out as `outcome`. `leaves` are the mentions of its parts, in order.
fn clauses(test: &Expr, outcome: bool, leaves: &mut dyn Iterator<Item = Range<usize>>) -> Clauses {
    match test {
        Expr::Not(inner) => clauses(inner, !outcome, leaves),
        Expr::Await(inner) => clauses(inner, outcome, leaves),
        Expr::Binary(operator @ (Operator::And | Operator::Or), left, right, _) => {
            let both = [clauses(left, outcome, leaves), clauses(right, outcome, leaves)].concat();
            if (*operator == Operator::Or) == outcome {
                return both;
            }
            let compares = both.iter().any(|(_, compares)| *compares);
            vec![(both.into_iter().flat_map(|(tests, _)| tests).collect(), compares)]
        }
        _ => vec![(
            vec![(leaves.next().unwrap_or_default(), outcome)],
            matches!(test, Expr::Binary(Operator::Equal, ..)),
        )],
    }
}

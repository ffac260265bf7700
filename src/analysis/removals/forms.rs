//! A file's statements as text without layout or positions, so that two versions can be compared.

use rustc_hash::FxHashMap;

use crate::analysis::words;
use crate::rules::models::SinkKind;
use crate::syntax::facts::FileFacts;
use crate::syntax::ir::{Arg, Body, Constant, Entry, Expr, FunctionId, Item, Name, Span, Stmt, Variable};

pub struct Form {
    pub function: FunctionId,
    pub span: Span,
    /// For a branch, its test alone.
    pub text: String,
    /// The text with each sanitiser's call replaced by its argument, and the last such sanitiser.
    pub bare: Option<(String, String, SinkKind)>,
    /// For a branch, the text of each side that is short enough to be a refusal.
    pub exit: Option<String>,
    /// The position of the statement that comes after this one and all that it holds.
    pub next: usize,
}

pub fn of(facts: &FileFacts) -> Vec<Form> {
    let mut printer =
        Printer { imports: FxHashMap::default(), forms: Vec::new(), function: 0, unwraps: false, found: None };
    for (id, function) in (0..).zip(&facts.functions) {
        printer.function = id;
        printer.block(function.body(), &function.body().statements);
    }
    printer.forms
}

struct Printer {
    /// What each imported name stands for.
    imports: FxHashMap<Name, String>,
    forms: Vec<Form>,
    function: FunctionId,
    unwraps: bool,
    found: Option<(String, SinkKind)>,
}

impl Printer {
    fn block(&mut self, body: &Body, statements: &[Stmt]) {
        for statement in statements {
            match statement {
                Stmt::Expr(expr) | Stmt::Export { value: expr, .. } => self.add(body, expr, span_of(expr)),
                Stmt::Return(Some(expr), span) | Stmt::Throw(Some(expr), span) => self.add(body, expr, Some(*span)),
                Stmt::If { test, then, otherwise, span } => {
                    let at = self.forms.len();
                    self.add(body, test, Some(Span { end_line: span.line, end_column: u32::MAX, ..*span }));
                    for side in [then, otherwise] {
                        let first = self.forms.len();
                        self.block(body, side);
                        if (1..=3).contains(&side.len()) {
                            let text: Vec<_> = self.forms[first..].iter().map(|form| form.text.as_str()).collect();
                            self.forms[at].exit =
                                Some(text.join(" ") + " " + self.forms[at].exit.as_deref().unwrap_or_default());
                        }
                    }
                    self.forms[at].next = self.forms.len();
                }
                Stmt::Loop { body: inner, .. } | Stmt::Each { body: inner, .. } => self.block(body, inner),
                Stmt::Try { body: inner, handlers, finally } => {
                    [inner].into_iter().chain(handlers).chain([finally]).for_each(|inner| self.block(body, inner));
                }
                _ => {}
            }
        }
    }

    fn add(&mut self, body: &Body, expr: &Expr, span: Option<Span>) {
        if let Expr::Assign(assign) = expr
            && let (Expr::Variable(Variable::Local(slot)), true) = (&assign.target, is_import(&assign.value))
        {
            let path = self.print(body, &assign.value, false);
            self.imports.insert(body.locals[*slot as usize].name, path);
        }
        self.found = None;
        let bare = self.print(body, expr, true);
        let (text, bare) = match self.found.take() {
            Some((name, kind)) => (self.print(body, expr, false), Some((bare, name, kind))),
            None => (bare, None),
        };
        let (function, next) = (self.function, self.forms.len() + 1);
        self.forms.extend(span.map(|span| Form { function, span, text, bare, exit: None, next }));
    }

    fn print(&mut self, body: &Body, expr: &Expr, unwraps: bool) -> String {
        let mut text = String::new();
        self.unwraps = unwraps;
        self.write(body, expr, &mut text);
        text
    }

    fn write(&mut self, body: &Body, expr: &Expr, text: &mut String) {
        let (sign, parts): (&str, Vec<&Expr>) = match expr {
            Expr::Constant(Constant::Text(constant)) => return text.extend(["'", constant, "'"]),
            Expr::Constant(constant) => return text.push_str(&format!("{constant:?}")),
            Expr::Variable(Variable::Local(slot)) => return self.write_name(body.locals[*slot as usize].name, text),
            Expr::Variable(Variable::Outer { name, .. } | Variable::Free(name)) => return self.write_name(*name, text),
            Expr::Import(module) => return text.push_str(module),
            Expr::Member(base, name, _) => {
                self.write(body, base, text);
                return text.extend([".", name]);
            }
            Expr::Call(call) => {
                let start = text.len();
                self.write(body, &call.callee, text);
                let kind = words::sanitiser_by_name(&text[start..]).filter(|_| self.unwraps);
                if let (Some(kind), Some(Arg::Positional(argument))) = (kind, call.args.first()) {
                    self.found = Some((text.split_off(start), kind));
                    return self.write(body, argument, text);
                }
                text.push('(');
                for arg in &call.args {
                    let (Arg::Positional(value)
                    | Arg::Keyword(_, value)
                    | Arg::Spread(value)
                    | Arg::SpreadKeywords(value)) = arg;
                    text.push_str(if let Arg::Keyword(name, _) = arg { name } else { "" });
                    text.push(':');
                    self.write(body, value, text);
                }
                return text.push(')');
            }
            Expr::Object(entries) => return self.write_entries(body, entries.iter(), text),
            Expr::Element(element) => {
                return self.write_entries(body, element.attributes.iter().map(|(entry, _)| entry), text);
            }
            Expr::Assign(assign) => {
                self.write(body, &assign.target, text);
                text.push('=');
                return self.write(body, &assign.value, text);
            }
            Expr::Index(base, key, _) => {
                self.write(body, base, text);
                ("", vec![key])
            }
            Expr::Binary(operator, left, right, _) => {
                text.push_str(&format!("{operator:?}"));
                ("", vec![left, right])
            }
            Expr::Await(inner) => return self.write(body, inner, text),
            Expr::Not(inner) => ("!", vec![inner]),
            Expr::Slice(inner) | Expr::TypeOf(inner) | Expr::Yield(inner) => ("~", vec![inner]),
            Expr::Text(parts) | Expr::Sequence(parts) => ("+", parts.iter().collect()),
            Expr::Choice(parts, _) => ("?", parts.iter().collect()),
            Expr::List(items) => ("", items.iter().map(|(Item::One(item) | Item::Spread(item))| item).collect()),
            Expr::Decorated(decorators, target, _) => ("@", decorators.iter().chain([&**target]).collect()),
            Expr::Class(class) => {
                ("#", class.bases.iter().chain(class.members.iter().flat_map(|member| &member.decorators)).collect())
            }
            _ => return text.push('_'),
        };
        text.extend([sign, "["]);
        for (position, part) in parts.into_iter().enumerate() {
            text.push_str(if position == 0 { "" } else { "," });
            self.write(body, part, text);
        }
        text.push(']');
    }

    fn write_name(&self, name: Name, text: &mut String) {
        text.push_str(self.imports.get(&name).map_or(name.split('#').next().unwrap_or_default(), String::as_str));
    }

    fn write_entries<'e>(&mut self, body: &Body, entries: impl Iterator<Item = &'e Entry>, text: &mut String) {
        text.push('{');
        for entry in entries {
            let (Entry::Named(_, value) | Entry::Computed(_, value) | Entry::Spread(value)) = entry;
            text.extend([",", if let Entry::Named(name, _) = entry { name } else { "" }, ":"]);
            self.write(body, value, text);
        }
        text.push('}');
    }
}

fn is_import(expr: &Expr) -> bool {
    matches!(expr, Expr::Import(_)) || matches!(expr, Expr::Member(base, ..) if is_import(base))
}

fn span_of(expr: &Expr) -> Option<Span> {
    match expr {
        Expr::Assign(assign) => Some(assign.span),
        Expr::Call(call) => Some(call.span),
        Expr::Await(inner) => span_of(inner),
        Expr::Sequence(parts) => parts.iter().rev().find_map(span_of),
        _ => None,
    }
}

//! Libraries that show notices as HTML, unless some script of the page has told them to escape it.

use std::cell::OnceCell;

use crate::analysis::facts::Flow;
use crate::analysis::program::Program;
use crate::analysis::program::project::FileRole;
use crate::analysis::program::tree::last_name;
use crate::analysis::words::{self, WORDS};
use crate::syntax::ir::{Constant, Entry, Expr, Name};
use crate::syntax::outline::visit_block;

pub(super) struct Notices<'a> {
    program: &'a Program<'a>,
    /// Each such library that was told so, with the option's name.
    told: OnceCell<Vec<(Name, Name)>>,
}

impl<'a> Notices<'a> {
    pub fn new(program: &'a Program<'a>) -> Self {
        Self { program, told: OnceCell::new() }
    }

    /// A function that names the option may turn it off for its own notice.
    pub fn escape(&self, flow: &Flow) -> bool {
        let Some(library) = flow.library.filter(|it| WORDS.notice_library.has(it)) else { return false };
        let told = self.told.get_or_init(|| WORDS.notice_library.iter().flat_map(|it| self.options_of(it)).collect());
        told.iter().any(|(it, option)| *it == library && !self.program.function(flow.at.site.function).names(option))
    }

    /// `library.options.escapeHtml = true`, or the same in an object that takes the place of all the options.
    fn options_of(&self, library: Name) -> Vec<(Name, Name)> {
        let own = self.program.project.units.iter().filter(|unit| unit.role == FileRole::Application);
        let mut found = Vec::new();
        for body in own.flat_map(|unit| &unit.facts.functions).filter(|it| it.names(&library)).map(|it| it.body()) {
            let is_option = |expr: &Expr| matches!(expr, Expr::Member(it, ..) if last_name(body, it) == library);
            let mut note = |name: &Name, value: &Expr| {
                let is_on = matches!(value, Expr::Constant(Constant::Bool(true))) && words::names_html_escaping(name);
                found.extend(is_on.then_some((library, *name)));
            };
            visit_block(&body.statements, &mut |expr| {
                let Expr::Assign(assign) = expr else { return };
                match (&assign.target, &assign.value) {
                    (Expr::Member(options, name, _), value) if is_option(options) => note(name, value),
                    (options, Expr::Object(entries)) if is_option(options) => entries.iter().for_each(|entry| {
                        if let Entry::Named(name, value) = entry {
                            note(name, value);
                        }
                    }),
                    _ => {}
                }
            });
        }
        found
    }
}

//! ES imports and exports, and TypeScript's namespaces.

use super::JavaScript;
use super::expressions::written_name;
use super::names::{declarator_names, declared_names, imported_names, specifier_name};
use super::statements::statements_of;
use crate::syntax::builder::{Lowering, make};
use crate::syntax::ir::{Entry, Expr, Name, Stmt};
use crate::syntax::kinds::{Field, Kind, Marks};
use crate::syntax::tree::Node;

impl<'t> JavaScript<'t> {
    pub(super) fn import(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        let source = node.get(Field::Source).or(node.child(Kind::ImportRequireClause).get(Field::Source));
        let (module, before) = (written_name(source), out.len());
        for (local, member) in imported_names(node) {
            let value =
                member.into_iter().fold(Expr::Import(module), |all, name| make::member(all, name, local.span()));
            self.assign_statement(local, value, out);
        }
        if out.len() == before {
            out.push(Stmt::Expr(Expr::Import(module)));
        }
    }

    pub(super) fn export(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        if let Some(source) = node.get(Field::Source).present() {
            re_export(node, written_name(source), out);
        } else if let Some(declaration) = node.get(Field::Declaration).present() {
            self.nested(1, node, |this| this.statement(declaration, out));
            self.export_declared(declaration, node.has(Marks::DEFAULT), out);
        } else if node.has(Marks::DEFAULT) {
            let (name, mut value) = ("default".into(), self.expr(node.get(Field::Value)));
            self.builder.christen(&mut value, name);
            out.push(Stmt::Export { name, value });
        } else if node.has(Marks::EQUALS) {
            let (target, value) = (make::member(make::free("module"), "exports", node.span()), self.expr(node.first()));
            out.push(Stmt::Expr(self.builder.store(target, value, None, node.span())));
        }
    }

    fn export_declared(&mut self, declaration: Node<'t>, as_default: bool, out: &mut Vec<Stmt>) {
        let is_eclipsed = self.eclipsed.contains(&declaration.bytes().start);
        let mut export = |name: &str| {
            let value = self.builder.read(name);
            out.push(Stmt::Export { name: if as_default { "default" } else { name }.into(), value });
        };
        match declaration.kind() {
            _ if is_eclipsed => {}
            Kind::VariableDeclaration => declarator_names(declaration, &mut export),
            _ => declared_names(declaration, &mut export),
        }
    }

    /// `export { a, b as c }`, which may stand above the declarations that it names.
    pub(super) fn export_list(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        if node.get(Field::Source).present().is_none() {
            for specifier in node.child(Kind::ExportClause).children() {
                let value = self.builder.read(specifier.get(Field::Name).text());
                out.push(Stmt::Export { name: specifier_name(specifier, Field::Alias), value });
            }
        }
    }

    /// A namespace is an object of its exports. One that extends a function, class or namespace adds members to it.
    pub(super) fn namespace(&mut self, node: Node<'t>, out: &mut Vec<Stmt>) {
        let (body, span) = (node.get(Field::Body), node.span());
        let (scope, mut statements) = (self.builder.open_scope(), Vec::new());
        let mut path = node.get(Field::Name).text().split('.');
        self.nested(path.clone().count() as u32 + 1, node, |this| {
            this.hoist_variables(scope, body);
            this.block(scope, statements_of(body), &mut statements);
        });
        self.builder.close_scope(scope);
        let mut exports = Vec::new();
        for statement in statements {
            match statement {
                Stmt::Export { name, value } => exports.push((name, value)),
                _ => out.push(statement),
            }
        }
        let object = |exports: Vec<_>| {
            Expr::Object(exports.into_iter().map(|(name, value)| Entry::Named(name, value)).collect())
        };
        let (Some(name), false) = (path.next(), exports.is_empty()) else { return };
        let exports = path.rfold(exports, |exports, inner| vec![(inner.into(), object(exports))]);
        match self.builder.value_so_far(name) {
            Expr::Unknown => out.push(Stmt::Expr(make::assign(self.builder.write(name), object(exports), None, span))),
            merged => out.extend(exports.into_iter().map(|(name, value)| {
                Stmt::Expr(make::assign(make::member(merged.clone(), name, span), value, None, span))
            })),
        }
    }
}

fn re_export(node: Node, module: Name, out: &mut Vec<Stmt>) {
    if let Some(whole) = node.child(Kind::NamespaceExport).present() {
        let name = whole.first().present().map_or_else(|| "default".into(), written_name);
        out.push(Stmt::Export { name, value: Expr::Import(module) });
    } else if node.has(Marks::STAR) {
        out.push(Stmt::ImportAll(module));
    }
    for specifier in node.child(Kind::ExportClause).children() {
        let value = make::member(Expr::Import(module), specifier_name(specifier, Field::Name), specifier.span());
        out.push(Stmt::Export { name: specifier_name(specifier, Field::Alias), value });
    }
}

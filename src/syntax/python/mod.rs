//! Lowers Python.

mod definitions;
mod expressions;
mod names;
mod patterns;
mod statements;
mod strings;

use super::builder::{Builder, Lowering};
use super::facts::Function;
use super::ir::{Expr, FunctionKind, Span};
use super::kinds::Kind;
use super::limits::Unreadable;
use super::tree::Node;

#[derive(Default)]
struct Python<'t> {
    builder: Builder<'t>,
}

impl<'t> Lowering<'t> for Python<'t> {
    fn builder(&mut self) -> &mut Builder<'t> {
        &mut self.builder
    }

    fn lower_expression(&mut self, node: Node<'t>) -> Expr {
        self.expression(node)
    }
}

pub fn lower(root: Node, whole: Span) -> Result<Vec<Function>, Unreadable> {
    let mut python = Python::default();
    python.builder.begin_function("", FunctionKind::Module, false, whole);
    python.declare_module(root);
    let statements = python.block(root);
    python.builder.end_function(statements);
    python.builder.finish()
}

/// Whether the statement is a docstring or an import.
pub fn is_preamble(statement: Node) -> bool {
    match statement.kind() {
        Kind::ImportStatement | Kind::ImportFromStatement | Kind::FutureImportStatement => true,
        Kind::ExpressionStatement => statement.first().kind() == Kind::String,
        _ => false,
    }
}

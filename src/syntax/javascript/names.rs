//! Finds the names that a function or a block declares.

use super::JavaScript;
use super::expressions::written_name;
use crate::syntax::builder::Scope;
use crate::syntax::ir::Name;
use crate::syntax::kinds::{Field, Kind, Marks};
use crate::syntax::tree::Node;

impl<'t> JavaScript<'t> {
    /// Declares every `var` in a function's body, however deep its block.
    pub(super) fn hoist_variables(&mut self, scope: Scope, body: Node<'t>) {
        for node in body.descendants(holds_statements) {
            let mut declare = |name| self.builder.declare_in(scope, name);
            match node.kind() {
                Kind::VariableDeclaration => declarator_names(node, &mut declare),
                Kind::ForInStatement if node.has(Marks::VAR) => pattern_names(node.get(Field::Left), &mut declare),
                _ => {}
            }
        }
    }

    /// Declares what the statements of one block declare for that block.
    pub(super) fn declare_block(&mut self, scope: Scope, statements: impl Iterator<Item = Node<'t>>) {
        let mut types = Vec::new();
        for statement in statements.map(declaration_of) {
            match statement.kind() {
                Kind::InterfaceDeclaration | Kind::TypeAliasDeclaration => types.push(statement),
                _ => declared_names(statement, &mut |name| self.builder.declare_in(scope, name)),
            }
        }
        let is_taken = |declaration: &&Node| self.builder.is_declared_in(scope, declaration.get(Field::Name).text());
        self.eclipsed.extend(types.iter().filter(is_taken).map(|declaration| declaration.bytes().start));
        for declaration in types {
            self.builder.declare_in(scope, declaration.get(Field::Name).text());
        }
    }
}

fn holds_statements(kind: Kind) -> bool {
    use Kind::*;
    !matches!(
        kind,
        ExpressionStatement
            | VariableDeclarator
            | FunctionDeclaration
            | FunctionExpression
            | ArrowFunction
            | MethodDefinition
            | ClassBody
            | InternalModule
            | Module
            | AmbientDeclaration
            | ReturnStatement
    )
}

/// The declaration inside `export …`, or inside the statement that the grammar puts around a namespace.
pub(super) fn declaration_of(statement: Node) -> Node {
    match statement.kind() {
        Kind::ExportStatement => statement.get(Field::Declaration).or(statement),
        Kind::ExpressionStatement if statement.first().kind() == Kind::InternalModule => statement.first(),
        _ => statement,
    }
}

pub(super) fn declared_names<'t>(declaration: Node<'t>, found: &mut impl FnMut(&'t str)) {
    use Kind::*;
    match declaration.kind() {
        LexicalDeclaration => declarator_names(declaration, found),
        FunctionDeclaration | ClassDeclaration | EnumDeclaration | InterfaceDeclaration | TypeAliasDeclaration => {
            found(declaration.get(Field::Name).text());
        }
        InternalModule | Module => found(declaration.get(Field::Name).text().split('.').next().unwrap_or_default()),
        ImportAlias => found(declaration.first().text()),
        ImportStatement => imported_names(declaration).for_each(|(local, _)| found(local.text())),
        _ => {}
    }
}

pub(super) fn declarator_names<'t>(declaration: Node<'t>, found: &mut impl FnMut(&'t str)) {
    for declarator in declaration.children() {
        pattern_names(declarator.get(Field::Name), found);
    }
}

pub(super) fn pattern_names<'t>(pattern: Node<'t>, found: &mut impl FnMut(&'t str)) {
    use Kind::*;
    if pattern.kind() == Identifier {
        return found(pattern.text());
    }
    let groups = |kind| matches!(kind, ObjectPattern | ArrayPattern | PairPattern | AssignmentPattern | RestPattern);
    pattern
        .descendants(groups)
        .filter(|node| matches!(node.kind(), Identifier | Shorthand) && node.field() != Field::Right)
        .for_each(|node| found(node.text()));
}

/// Each variable that an import statement binds, with the member of the module that it takes, if any.
pub(super) fn imported_names(import: Node<'_>) -> impl Iterator<Item = (Node<'_>, Option<Name>)> {
    let clause = import.child(Kind::ImportClause);
    let default = clause.child(Kind::Identifier).present().map(|local| (local, Some("default".into())));
    let whole = clause.child(Kind::NamespaceImport).or(import.child(Kind::ImportRequireClause)).first().present();
    let named = clause.child(Kind::NamedImports).children().map(|specifier| {
        (specifier.get(Field::Alias).or(specifier.get(Field::Name)), Some(specifier_name(specifier, Field::Name)))
    });
    default.into_iter().chain(whole.map(|local| (local, None))).chain(named)
}

/// The JavaScript grammar makes a keyword of `default` in `{ default as a }` and `{ a as default }`.
pub(super) fn specifier_name(specifier: Node, field: Field) -> Name {
    match specifier.get(field).present() {
        Some(name) => written_name(name),
        None if field == Field::Alias && specifier.text().split_whitespace().last() != Some("default") => {
            specifier_name(specifier, Field::Name)
        }
        None => "default".into(),
    }
}

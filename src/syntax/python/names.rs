//! Finds the names that a body binds. In Python one binding makes a name local to the whole function.

use rustc_hash::FxHashSet;

use super::Python;
use crate::syntax::kinds::{Field, Kind};
use crate::syntax::tree::Node;

impl<'t> Python<'t> {
    pub(super) fn declare_module(&mut self, root: Node<'t>) {
        bound_names(root, &mut |name| self.builder.declare_in_function(name));
        for statement in root.descendants(|_| true).filter(|node| node.kind() == Kind::GlobalStatement) {
            statement.children().for_each(|name| self.builder.declare_in_function(name.text()));
        }
    }

    /// Declares the variables of a function or lambda whose parameters are declared already.
    pub(super) fn declare_locals(&mut self, function: Node<'t>) {
        let mut nonlocal = FxHashSet::default();
        for node in function.descendants(shares_scope) {
            match node.kind() {
                Kind::GlobalStatement => node.children().for_each(|name| self.builder.declare_global(name.text())),
                Kind::NonlocalStatement => nonlocal.extend(node.children().map(Node::text)),
                _ => {}
            }
        }
        bound_names(function, &mut |name| {
            if !nonlocal.contains(name) {
                self.builder.declare_in_function(name);
            }
        });
    }
}

fn shares_scope(kind: Kind) -> bool {
    !matches!(kind, Kind::FunctionDefinition | Kind::ClassDefinition | Kind::Lambda)
}

fn bound_names<'t>(owner: Node<'t>, found: &mut impl FnMut(&'t str)) {
    for node in owner.descendants(shares_scope) {
        match node.kind() {
            Kind::TypeAliasStatement => target_names(aliased(node), found),
            Kind::Assignment | Kind::AugmentedAssignment | Kind::ForStatement => {
                target_names(node.get(Field::Left), found);
            }
            Kind::FunctionDefinition | Kind::ClassDefinition | Kind::NamedExpression => {
                target_names(node.get(Field::Name), found);
            }
            Kind::AsPattern | Kind::SplatPattern => target_names(node.last(), found),
            Kind::ExceptClause => target_names(node.get(Field::Alias), found),
            Kind::ImportStatement | Kind::ImportFromStatement => {
                node.all(Field::Name).for_each(|name| found(imported_as(name).text()));
            }
            Kind::DottedName if is_capture(node) => found(node.text()),
            _ => {}
        }
    }
}

/// The variables that assigning to `target` sets.
pub(super) fn target_names<'t>(target: Node<'t>, found: &mut impl FnMut(&'t str)) {
    let groups = |kind| {
        use Kind::*;
        matches!(
            kind,
            ListPattern | TuplePattern | ListSplatPattern | List | Spread | ParenthesizedExpression | AsPatternTarget
        )
    };
    if groups(target.kind()) {
        target.descendants(groups).filter(|node| node.kind() == Kind::Identifier).for_each(|node| found(node.text()));
    }
    if is_name(target) {
        found(target.text());
    }
}

/// The grammar can rename an identifier that follows `as`.
pub(super) fn is_name(node: Node) -> bool {
    node.kind() == Kind::Identifier || (node.kind() == Kind::AsPatternTarget && node.size() == 1)
}

/// The identifier that one name of an import statement binds.
pub(super) fn imported_as(name: Node) -> Node {
    name.get(Field::Alias).or(name.first())
}

/// Whether a dotted name is a `case` pattern that binds, instead of one that compares.
pub(super) fn is_capture(name: Node) -> bool {
    name.size() == 2 && matches!(name.parent().kind(), Kind::CasePattern | Kind::KeywordPattern | Kind::UnionPattern)
}

/// The target of `type A[T] = …`.
pub(super) fn aliased(statement: Node) -> Node {
    let left = statement.get(Field::Left).first();
    if left.kind() == Kind::GenericType { left.first() } else { left }
}

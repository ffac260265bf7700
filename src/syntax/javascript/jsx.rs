//! JSX elements.

use super::JavaScript;
use crate::syntax::builder::{Lowering, literals, make};
use crate::syntax::ir::{Element, Entry, Expr};
use crate::syntax::kinds::{Field, Kind};
use crate::syntax::tree::Node;

impl<'t> JavaScript<'t> {
    pub(super) fn element(&mut self, node: Node<'t>) -> Expr {
        let opening = node.get(Field::OpenTag).or(node);
        let name = opening.get(Field::Name);
        let is_component = match name.kind() {
            Kind::Identifier => !name.text().starts_with(|first: char| first.is_ascii_lowercase()),
            kind => kind == Kind::Member,
        };
        let tag = if is_component { self.expr(name) } else { literals::text(name.text()) };
        let mut attributes: Vec<_> =
            opening.all(Field::Attribute).map(|node| (self.attribute(node), node.span())).collect();
        // Literal text is not stored, and `{/* a comment */}` has no child.
        let nodes = node.children().filter(|child| child.field() == Field::Other && child.size() > 1);
        if node.kind() == Kind::JsxElement
            && let Some(first) = nodes.clone().next()
        {
            let children = match <[Expr; 1]>::try_from(self.exprs(nodes)) {
                Ok([only]) => only,
                Err(several) => make::list(several),
            };
            attributes.push((Entry::Named("children".into(), children), first.span().through(node.last().span())));
        }
        Expr::Element(Box::new(Element { tag, attributes, span: node.span() }))
    }

    fn attribute(&mut self, node: Node<'t>) -> Entry {
        if node.kind() != Kind::JsxAttribute {
            return Entry::Spread(self.expr(node));
        }
        let value = self.optional(node.nth(1)).unwrap_or(make::boolean(true));
        self.keyed(node.first(), value)
    }
}

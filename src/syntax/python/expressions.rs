//! Python expressions.

use super::Python;
use super::names::target_names;
use crate::syntax::builder::{Lowering, literals, make};
use crate::syntax::ir::{Arg, CallStyle, Entry, Expr, Item, Operator, Stmt};
use crate::syntax::kinds::{Field, Kind, Marks};
use crate::syntax::tree::Node;

impl<'t> Python<'t> {
    pub(super) fn expression(&mut self, node: Node<'t>) -> Expr {
        match node.kind() {
            Kind::Identifier => self.builder.read(node.text()),
            Kind::Member | Kind::MemberType => make::member(self.expr(node.first()), node.last().text(), node.span()),
            Kind::Call => self.call(node),
            Kind::String | Kind::ConcatenatedString => self.string(node),
            Kind::Number => literals::number(node.text()),
            Kind::True => make::boolean(true),
            Kind::False => make::boolean(false),
            Kind::Null => make::NULL,
            Kind::Subscript => self.subscript(node),
            Kind::List | Kind::ListPattern => Expr::List(node.children().map(|item| self.item(item)).collect()),
            Kind::Object => Expr::Object(node.children().map(|entry| self.entry(entry)).collect()),
            Kind::Comprehension => self.comprehension(node),
            Kind::Assignment => self.assignment(node),
            Kind::AugmentedAssignment => self.augmented_assignment(node),
            Kind::NamedExpression => {
                let value = self.expr(node.get(Field::Value));
                self.named(node, value)
            }
            Kind::Binary => self.binary(node),
            Kind::ComparisonOperator => self.comparison(node),
            Kind::NotOperator => Expr::Not(self.boxed(node.first())),
            Kind::Unary => make::signed(node.first().text(), self.expr(node.last()), node.span()),
            Kind::Conditional => self.conditional(node),
            Kind::Await => Expr::Await(self.boxed(node.first())),
            Kind::Yield => {
                make::yielded(self.optional(node.first()).unwrap_or(make::NULL), node.has(Marks::FROM), node.span())
            }
            Kind::Lambda => self.function(node, node.span()),
            Kind::ParenthesizedExpression | Kind::Spread | Kind::Type | Kind::AsPattern => self.expr(node.first()),
            Kind::DottedName => self.dotted(node),
            Kind::GenericType | Kind::UnionType => self.hint(node).unwrap_or(Expr::Unknown),
            Kind::Absent | Kind::Ellipsis => Expr::Unknown,
            _ => make::after(self.exprs(node.children()), Expr::Unknown),
        }
    }

    fn dotted(&mut self, node: Node<'t>) -> Expr {
        let lower = |this: &mut Self| {
            let first = this.expr(node.first());
            node.children().skip(1).fold(first, |object, name| make::member(object, name.text(), node.span()))
        };
        self.nested(node.size() as u32, node, lower).unwrap_or(Expr::Unknown)
    }

    fn call(&mut self, node: Node<'t>) -> Expr {
        let (function, arguments) = (node.get(Field::Function), node.get(Field::Arguments));
        if function.text() == "super" {
            return Expr::Super;
        }
        let callee = self.expr(function);
        let args = match arguments.kind() {
            Kind::Comprehension => vec![Arg::Positional(self.expr(arguments))],
            _ => arguments.children().map(|argument| self.argument(argument)).collect(),
        };
        make::call(callee, args, CallStyle::Plain, node.span())
    }

    fn argument(&mut self, node: Node<'t>) -> Arg {
        match node.kind() {
            Kind::KeywordArgument => {
                Arg::Keyword(literals::name(node.first().text()), self.expr(node.get(Field::Value)))
            }
            Kind::DictionarySplat => Arg::SpreadKeywords(self.expr(node.first())),
            _ if is_starred(node) => Arg::Spread(self.expr(node)),
            _ => Arg::Positional(self.expr(node)),
        }
    }

    fn item(&mut self, node: Node<'t>) -> Item {
        if is_starred(node) { Item::Spread(self.expr(node)) } else { Item::One(self.expr(node)) }
    }

    fn entry(&mut self, node: Node<'t>) -> Entry {
        if node.kind() != Kind::Pair {
            return Entry::Spread(self.expr(node.first()));
        }
        let (key, mut value) = (self.expr(node.get(Field::Key)), self.expr(node.get(Field::Value)));
        let Some(name) = make::as_key(&key) else { return Entry::Computed(key, value) };
        self.builder.christen(&mut value, name);
        Entry::Named(name, value)
    }

    fn subscript(&mut self, node: Node<'t>) -> Expr {
        let object = self.expr(node.get(Field::Value));
        if node.child(Kind::Slice).present().is_none() {
            return make::index_by_all(object, self.exprs(node.all(Field::Subscript)), node.span());
        }
        let mut bounds = self.exprs(node.all(Field::Subscript).flat_map(|key| key.children_if(Kind::Slice)));
        bounds.retain(|bound| !matches!(bound, Expr::Constant(_) | Expr::Variable(_)));
        make::after(bounds, Expr::Slice(Box::new(object)))
    }

    fn conditional(&mut self, node: Node<'t>) -> Expr {
        // The grammar reads `a := b if c else d` as `(a := b) if c else d`.
        let named = Some(node.first()).filter(|first| first.kind() == Kind::NamedExpression);
        let then = named.map_or(node.first(), |named| named.get(Field::Value));
        let choice = Expr::Choice(Box::new([node.nth(1), then, node.nth(2)].map(|part| self.expr(part))), node.span());
        match named {
            Some(named) => self.named(named, choice),
            None => choice,
        }
    }

    fn assignment(&mut self, node: Node<'t>) -> Expr {
        let (left, right) = (node.get(Field::Left), node.get(Field::Right));
        let hint = self.hint(node.get(Field::Type));
        let mut steps = Vec::new();
        let value = match right.kind() {
            Kind::Absent if left.kind() == Kind::Identifier => self.builder.value_so_far(left.text()),
            _ => self.expr(right),
        };
        self.assign(left, value, hint, node.span(), &mut steps);
        make::assigned(steps)
    }

    fn named(&mut self, node: Node<'t>, value: Expr) -> Expr {
        let mut steps = Vec::new();
        self.assign(node.get(Field::Name), value, None, node.span(), &mut steps);
        make::assigned(steps)
    }

    fn augmented_assignment(&mut self, node: Node<'t>) -> Expr {
        let left = node.get(Field::Left);
        let target = if left.kind() == Kind::Identifier { self.builder.write(left.text()) } else { self.expr(left) };
        self.augmented(node, target)
    }

    /// `a < b < c` is `a < b and b < c`, with `b` evaluated once.
    fn comparison(&mut self, node: Node<'t>) -> Expr {
        let mut left = self.expr(node.first());
        let mut tests = Vec::new();
        let mut operators = node.all(Field::Operator).peekable();
        while let Some(operator) = operators.next() {
            let mut right = self.expr(operator.next_sibling());
            let mut again = Expr::Unknown;
            if operators.peek().is_some() {
                let mut steps = Vec::new();
                again = self.builder.repeatable(right, node.span(), &mut steps);
                right = steps.pop().unwrap_or_else(|| again.clone());
            }
            tests.push(make::infix(operator.text(), std::mem::replace(&mut left, again), right, node.span()));
        }
        make::joined(Operator::And, tests, node.span()).unwrap_or(Expr::Unknown)
    }

    fn comprehension(&mut self, node: Node<'t>) -> Expr {
        let scope = self.builder.open_scope();
        let element = node.get(Field::Body);
        let statements = self.clauses(element.next_sibling(), element);
        self.builder.close_scope(scope);
        Expr::Collect { statements, pairs: element.kind() == Kind::Pair }
    }

    /// A comprehension's clauses from this one on, around the `Yield` of its element.
    fn clauses(&mut self, clause: Node<'t>, element: Node<'t>) -> Vec<Stmt> {
        let lower = |this: &mut Self| match clause.kind() {
            Kind::ForInClause => {
                let (target, of) = (clause.get(Field::Left), this.expr(clause.get(Field::Right)));
                target_names(target, &mut |name| _ = this.builder.declare(name));
                let (item, mut body) = (this.builder.temporary(), Vec::new());
                this.assign_statement(target, make::local(item), &mut body);
                body.extend(this.clauses(clause.next_sibling(), element));
                Stmt::Each { item, of, keys: false, body }
            }
            Kind::Absent if element.kind() == Kind::Pair => {
                Stmt::Expr(Expr::Yield(Box::new(make::list(this.exprs(element.children())))))
            }
            Kind::Absent => Stmt::Expr(Expr::Yield(this.boxed(element))),
            _ => make::when(this.expr(clause.first()), this.clauses(clause.next_sibling(), element), clause.span()),
        };
        Vec::from_iter(self.nested(1, clause, lower))
    }
}

/// Goes by the text, since the grammar can bind the star of `*a.b()` to `a` alone.
fn is_starred(node: Node) -> bool {
    node.kind() == Kind::Spread || node.text().starts_with('*')
}

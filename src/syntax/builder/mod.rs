//! What lowering needs in any language: functions, scopes, temporaries and a bound on depth.

mod chains;
pub mod literals;
pub mod make;
mod scopes;

use rustc_hash::FxHashMap;

use super::facts::Function;
use super::ir::{Body, Expr, FunctionId, FunctionKind, Header, Name, Sharing, Slot, Span, Stmt};
use super::limits::{MAX_DEPTH, Unreadable};
use super::outline::Outline;
use super::tree::Node;
use super::writes_markup::writes_markup;
pub use chains::{Arm, Lowering, arm_depth};
use scopes::Binding;
pub use scopes::Scope;

#[derive(Default)]
pub struct Builder<'t> {
    headers: Vec<Header>,
    finished: Vec<Option<Function>>,
    /// The functions being lowered, outermost first.
    frames: Vec<Frame>,
    /// Every name in scope, outermost first.
    bindings: Vec<Binding<'t>>,
    innermost: FxHashMap<&'t str, usize>,
    /// How many variables of a function have had a name.
    namesakes: FxHashMap<(FunctionId, &'t str), u32>,
    depth: u32,
    too_deep: Option<u32>,
    /// The lower part of the long chain being lowered, and the temporary that holds its value.
    spilled: Option<(Node<'t>, Slot)>,
}

struct Frame {
    id: FunctionId,
    scope: Scope,
    body: Body,
    /// For each local, whether code lowered so far gives it a value.
    assigned: Vec<bool>,
    /// The slot of JS `arguments`, once something reads it.
    arguments: Option<Slot>,
}

impl<'t> Builder<'t> {
    pub fn begin_function(&mut self, name: &str, kind: FunctionKind, is_async: bool, span: Span) {
        let id = self.headers.len() as FunctionId;
        let parent = self.frames.last().map(|frame| frame.id);
        self.headers.push(Header { name: name.into(), class: None, parent, span, is_async, kind });
        self.finished.push(None);
        let scope = self.open_scope();
        self.frames.push(Frame { id, scope, body: Body::default(), assigned: Vec::new(), arguments: None });
    }

    pub fn end_function(&mut self, statements: Vec<Stmt>) -> Expr {
        let Frame { id, scope, mut body, .. } = self.frames.pop().expect("a function was begun");
        self.close_scope(scope);
        body.statements = statements;
        if id == 0 {
            for local in body.locals.iter_mut().filter(|local| !local.name.starts_with('%')) {
                local.sharing = local.sharing.max(Sharing::Read);
            }
        }
        let outline = |encoded: &[u8]| Outline { writes_markup: writes_markup(&body, encoded), ..Outline::of(&body) };
        self.finished[id as usize] = Some(Function::new(self.headers[id as usize].clone(), &body, outline));
        Expr::Function(id)
    }

    fn frame(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("the module is a function")
    }

    /// The function being lowered, without its statements.
    pub fn body(&mut self) -> &mut Body {
        &mut self.frame().body
    }

    fn header_of(&mut self, value: &Expr) -> Option<&mut Header> {
        let Expr::Function(id) = value else { return None };
        self.finished[*id as usize].as_mut().map(|function| &mut function.header)
    }

    /// Names an anonymous function or class after what it is assigned to.
    pub fn christen(&mut self, value: &mut Expr, name: Name) {
        if let Expr::Class(class) = value
            && class.name.is_empty()
        {
            class.name = name;
            for value in class.members.iter().filter_map(|member| member.value.as_ref()) {
                self.make_method(value, name);
            }
        } else if let Some(header) = self.header_of(value)
            && header.name.is_empty()
        {
            header.name = name;
        }
    }

    pub fn make_method(&mut self, value: &Expr, class: Name) {
        if let Some(header) = self.header_of(value) {
            header.class = Some(class);
        }
    }

    pub fn finish(self) -> Result<Vec<Function>, Unreadable> {
        match self.too_deep {
            Some(line) => Err(Unreadable::TooDeep { line }),
            None => Ok(self.finished.into_iter().flatten().collect()),
        }
    }

    /// Goes `levels` deeper, unless that passes the limit, which fails the whole file.
    fn descend(&mut self, levels: u32, at: Node) -> bool {
        if self.depth + levels > MAX_DEPTH {
            self.too_deep.get_or_insert(at.span().line);
        }
        if self.too_deep.is_none() {
            self.depth += levels;
        }
        self.too_deep.is_none()
    }
}

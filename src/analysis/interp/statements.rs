//! Statements: branches, loops and exceptions, and the joining of their paths.

use super::frame::{Branch, Exit, Fork, Frame, Path, Side};
use super::gathered::as_flag;
use super::machine::{AccessHooks, DeedsHooks, LinkHooks, Machine, Parts, TaintHooks};
use crate::analysis::domain::known::Known;
use crate::analysis::domain::value::{Shape, Value};
use crate::syntax::ir::{Constant, Expr, Sharing, Span, Stmt, Variable};

impl<'a, P: Parts> Machine<'a, P> {
    pub(super) fn run(&mut self, frame: &mut Frame<'a>, statements: &[Stmt]) {
        self.run_block(frame, statements, false);
    }

    /// With `last`, the function ends with this block. Its paths then leave one by one, and are not joined
    /// first, so that a closing `else` or `catch` which only refuses stays apart from the path that did the work.
    pub(super) fn run_block(&mut self, frame: &mut Frame<'a>, statements: &[Stmt], last: bool) {
        for (index, statement) in statements.iter().enumerate() {
            // Every function and class of a module exists, even if bugb wrongly thinks that loading stops.
            if !self.alive && (frame.function.id != 0 || self.branches > frame.branches) {
                return;
            }
            self.alive = true;
            self.statement(frame, statement, last && index + 1 == statements.len());
        }
        if last {
            self.leave(frame, Value::null());
        }
    }

    fn statement(&mut self, frame: &mut Frame<'a>, statement: &Stmt, last: bool) {
        match statement {
            Stmt::Expr(expr) => {
                let value = self.eval(frame, expr);
                if matches!(expr, Expr::Call(_) | Expr::Await(_)) {
                    P::Access::discarded(self, &value, matches!(expr, Expr::Await(_)));
                }
            }
            Stmt::If { test, then, otherwise, span } => self.branch(frame, test, [then, otherwise], *span, last),
            Stmt::Loop { test: Some(Expr::Constant(Constant::Bool(false))), .. } if self.is_python() => {}
            Stmt::Loop { test, body } => self.repeat(frame, |machine, frame| {
                test.iter().for_each(|test| drop(machine.eval(frame, test)));
                machine.run(frame, body);
            }),
            Stmt::Each { item, of, keys, body } => self.each(frame, *item, of, *keys, body),
            Stmt::Try { body, handlers, finally } => self.attempt(frame, body, handlers, finally, last),
            Stmt::Return(value, span) => {
                let value = value.as_ref().map_or_else(Value::null, |value| self.eval(frame, value));
                self.go_to(frame, *span);
                self.leave(frame, value);
            }
            Stmt::Throw(value, span) => {
                let value = value.as_ref().map(|value| self.eval(frame, value)).unwrap_or_default();
                self.go_to(frame, *span);
                // An abstract method stands for its overrides, which do return.
                match value.foreigns().any(|node| node.name() == "NotImplementedError") {
                    true => self.leave(frame, Value::UNKNOWN),
                    false => self.throw(&value),
                }
            }
            Stmt::Break | Stmt::Continue => {
                frame.jumps.push((self.path(frame), matches!(statement, Stmt::Break)));
                self.alive = false;
            }
            Stmt::ImportAll(module) => self.import_all(frame, *module),
            Stmt::Export { name, value } => {
                let value = match value {
                    Expr::Variable(Variable::Local(slot))
                        if frame.body.locals[*slot as usize].sharing == Sharing::Written =>
                    {
                        self.live_binding(frame, *slot)
                    }
                    _ => self.eval(frame, value),
                };
                let exports = self.exports(frame.function.unit);
                self.store(&exports, *name, value);
            }
        }
    }

    fn leave(&mut self, frame: &mut Frame<'a>, value: Value) {
        if !self.alive {
            return;
        }
        let is_handler = self.handler == Some(frame.function);
        let value = match value.shapes() {
            [Shape::Promise(..)] => self.awaited(value),
            _ => value,
        };
        if !self.is_loading() {
            P::Access::ending_with(self, &value);
        }
        if is_handler {
            P::Link::responding(self, &value);
            P::Taint::responding(self, &value);
        }
        let value = self.with_checks(value, &self.known.clone());
        frame.exits.push(Exit { value, known: self.known.clone() });
        self.alive = false;
    }

    pub(super) fn path(&self, frame: &Frame) -> Path {
        Path { locals: frame.locals.clone(), known: self.known.clone(), assigned: frame.assigned }
    }

    /// Goes on from wherever any of the paths ended.
    pub(super) fn merge(&mut self, frame: &mut Frame<'a>, paths: Vec<Path>) {
        let merged = paths.into_iter().reduce(|mut all, path| {
            for (mine, theirs) in all.locals.iter_mut().zip(path.locals).filter(|(mine, theirs)| !mine.is_same(theirs))
            {
                // In `if (!valid(x)) x = "default"` the check ends at the join, but the value passed it.
                let own = as_flag(self.with_checks(std::mem::take(mine), &all.known), &all.known, &path.known);
                *mine = own.join(&as_flag(self.with_checks(theirs, &path.known), &path.known, &all.known));
            }
            all.known = all.known.join(&path.known);
            all.assigned &= path.assigned;
            all
        });
        self.alive = merged.is_some();
        if let Some(path) = merged {
            self.resume(frame, path);
        }
    }

    fn resume(&mut self, frame: &mut Frame<'a>, path: Path) {
        let old = std::mem::replace(&mut frame.locals, path.locals);
        if let Some(scope) = frame.scope {
            for ((local, value), old) in frame.body.locals.iter().zip(&frame.locals).zip(&old) {
                if local.sharing == Sharing::Read && !value.is_same(old) {
                    self.heap.edit(scope).set(local.name, value.clone(), true);
                }
            }
        }
        (self.known, self.alive, frame.assigned) = (path.known, true, path.assigned);
    }

    fn branch(&mut self, frame: &mut Frame<'a>, test: &Expr, blocks: [&[Stmt]; 2], span: Span, last: bool) {
        let value = self.eval(frame, test);
        if !self.alive {
            return;
        }
        // A finding quotes the test, not the whole statement.
        let span =
            if span.end_line > span.line { Span { end_line: span.line, end_column: u32::MAX, ..span } } else { span };
        self.go_to(frame, span);
        let mut truth = self.test(&value);
        // `assert user` tells a type checker something, and Python may be told to skip it.
        if let (Some(no), [[Stmt::Throw(_, at)], []]) = (&mut truth.no, blocks)
            && (at.line, at.column) == (span.line, span.column)
        {
            no.doubt_sign_in();
        }
        let (Some(yes), Some(no)) = (&truth.yes, &truth.no) else {
            self.known = self.known.and(truth.sides().next().unwrap_or(&Known::default()));
            return self.run_block(frame, blocks[usize::from(truth.yes.is_none())], last);
        };
        P::Link::branching(self, &value);
        P::Access::branching(self, &value, [yes, no]);
        let (before, throws) = (self.path(frame), self.journal.throws);
        let (mut paths, mut ways, fillings) = (Vec::new(), Vec::new(), self.journal.fillings.len());
        self.branches += 1;
        let mut starts = [self.taint.tally(); 2];
        let mut sides = [(yes, blocks[0]), (no, blocks[1])].map(|(gained, block)| {
            starts[1] = self.taint.tally();
            self.resume(frame, Path { known: before.known.on_side(gained), ..before.clone() });
            let (exits, work) = (frame.exits.len(), self.access.work());
            let branch = Branch { function: frame.function, test, is_outermost: self.branches == frame.branches + 1 };
            P::Deeds::on_side(self, &branch, std::ptr::eq(gained, yes), |machine| {
                machine.run_block(frame, block, last)
            });
            paths.push(self.path(frame));
            ways.extend(self.end_way(fillings));
            Side {
                known: self.known.clone(),
                alive: self.alive,
                exits: exits..frame.exits.len(),
                idle: work == self.access.work(),
            }
        });
        self.branches -= 1;
        self.join_ways(&ways, &before.known);
        if !self.is_loading() {
            self.go_to(frame, span);
            P::Taint::branched(self, &Fork { tested: &value, gained: [yes, no], starts, sides: &sides, is_last: last });
            if before.known.refused.is_none() {
                P::Access::branched(self, &mut frame.exits, &value, [yes, no], &mut sides);
            }
        }
        if !sides[0].alive && !sides[1].alive {
            self.known = sides[0].known.join(&sides[1].known);
        }
        // A test that turns nobody away, and leads to no other test, only chooses what is done.
        let decides_nothing = sides.iter().zip([yes, no]).all(|(side, gained)| {
            side.alive
                && side.exits.is_empty()
                && side.known.refused == before.known.refused
                && side.known.guards.len() <= before.known.guards.len() + gained.guards.len()
        });
        if decides_nothing && self.journal.throws == throws && !(yes.guards.is_empty() && no.guards.is_empty()) {
            sides.iter_mut().for_each(|side| side.known.edit().guards = before.known.guards.clone());
        }
        let alive = sides.into_iter().zip(paths).filter(|(side, _)| side.alive);
        self.merge(frame, alive.map(|(side, path)| Path { known: side.known, ..path }).collect());
    }

    fn attempt(&mut self, frame: &mut Frame<'a>, body: &[Stmt], handlers: &[Vec<Stmt>], finally: &[Stmt], last: bool) {
        let (before, earlier) = (self.path(frame), self.thrown.len());
        let refusals = self.access.refusals();
        self.run_block(frame, body, last);
        let fillings = self.journal.fillings.len();
        let mut ways: Vec<_> = self.end_way(fillings).into_iter().collect();
        let outer = std::mem::replace(&mut frame.caught, self.thrown.split_off(earlier));
        let after = self.path(frame);
        let mut paths: Vec<_> = self.alive.then(|| after.clone()).into_iter().collect();
        // Whatever the body established may be the very thing that threw.
        let (gained, mut caught) = (after.known.since(&before.known), before.known.clone());
        gained
            .guards
            .iter()
            .map(|guard| guard.test)
            .chain(gained.checks.iter().map(|check| check.test))
            .for_each(|test| caught.fail(test));
        self.branches += 1;
        for handler in handlers {
            let starts = [&before, &after].map(|path| Path { known: caught.clone(), ..path.clone() });
            self.merge(frame, starts.into());
            let (exits, work) = (frame.exits.len(), self.access.work());
            self.briefly(|machine| machine.run_block(frame, handler, last));
            if work == self.access.work() {
                frame.exits[exits..].iter_mut().for_each(Exit::give_up);
            }
            if self.alive && self.known.refused.is_none() {
                P::Access::swallowing(self, refusals);
            }
            paths.extend(self.alive.then(|| self.path(frame)));
            ways.extend(self.end_way(fillings));
        }
        self.branches -= 1;
        self.join_ways(&ways, &before.known);
        let uncaught = std::mem::replace(&mut frame.caught, outer);
        if self.is_python() || handlers.is_empty() {
            // The IR has the class of an `except` only where that names its error.
            let names_error = |handler: &Vec<Stmt>| matches!(handler.first(), Some(Stmt::Expr(Expr::Assign(it))) if matches!(it.value, Expr::Caught));
            if !handlers.iter().all(names_error) {
                self.journal.maybe_caught.extend(uncaught.iter().cloned());
            }
            self.thrown.extend(uncaught);
        }
        if paths.is_empty() && !finally.is_empty() {
            self.resume(frame, before);
            self.run(frame, finally);
            self.alive = false;
            return;
        }
        self.merge(frame, paths);
        self.run(frame, finally);
    }
}

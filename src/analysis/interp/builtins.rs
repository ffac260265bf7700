//! Dispatches the library calls whose meaning the interpreter knows itself.

use std::sync::Arc;

use super::machine::{AccessHooks, LinkHooks, Machine, Parts, TaintHooks};
use super::operands::Operands;
use crate::analysis::domain::heap::Kind;
use crate::analysis::domain::known::Known;
use crate::analysis::domain::value::{Args, Closure, Foreign, Probe, Shape, Value};
use crate::rules::models::rows::{Builtin, Operation};
use crate::syntax::ir::Constant;

impl<P: Parts> Machine<'_, P> {
    pub(super) fn builtin(&mut self, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
        let row = self
            .rows_of::<Builtin>(node)
            .find(|row| row.does != Operation::Generic && self.all_hold(&row.when, args))?;
        // As a decorator, a call that listens is given its function afterwards.
        let completed = node.args.as_ref().filter(|_| row.does == Operation::Listen).map(|earlier| Args {
            positional: earlier.positional.iter().chain(&args.positional).cloned().collect(),
            ..earlier.clone()
        });
        let args = completed.as_ref().unwrap_or(args);
        let operands = Operands(row.args.iter().map(|selector| self.select(selector, args)).collect());
        // `repo.get(id)` and `client.join(room)` are a project's or a library's own, and only share the name.
        let is_opaque = matches!(args.receiver.shapes(), [Shape::Foreign(_) | Shape::Typed(_)])
            && args.receiver.labels().is_empty();
        if is_opaque
            && matches!(row.does, Operation::Put | Operation::Append | Operation::Insert | Operation::Extend)
            && args.values().any(Value::is_function)
        {
            return None;
        }
        // `Option.some(row)` wraps a value, and tests no list.
        let is_data = |given: &Value| !given.is_function() && given.may_hold_labels();
        if is_opaque && row.does == Operation::Any && operands.given(1).is_some_and(is_data) {
            return None;
        }
        P::Link::builtin(self, row, &operands)
            .or_else(|| self.on_container(row, &operands))
            .or_else(|| self.on_function(row, &operands, args))
            .or_else(|| self.on_hand_off(row, &operands, node, args))
            .or_else(|| self.on_text(row, &operands))
            .or_else(|| P::Taint::builtin(self, row, &operands, args))
            .or_else(|| self.on_response(row, &operands, node))
            .map(|result| self.as_position(row, result))
    }

    /// `findIndex` says by a position what `some` says by a truth.
    fn as_position(&mut self, row: &Builtin, found: Value) -> Value {
        match row.does == Operation::Any && row.with.is_some() {
            true => Shape::Probe(Probe::Position, self.new_list(vec![found, Value::UNKNOWN])).into(),
            false => found,
        }
    }

    fn on_container(&mut self, row: &Builtin, operands: &Operands) -> Option<Value> {
        let section = operands.given(3).filter(|_| matches!(row.does, Operation::Get | Operation::Put));
        let section = section.map(|section| self.index(operands.at(0), section));
        let container = section.as_ref().unwrap_or(operands.at(0));
        Some(match row.does {
            Operation::Get => {
                let found = self.get(container, operands.given(1), operands.given(2));
                match operands.given(4) {
                    Some(convert) => self.aside(|machine| machine.call_back(convert, &Args::of([found]))),
                    None => found,
                }
            }
            Operation::GetOrPut => self.get_or_put(container, operands.at(1), operands.given(2)),
            Operation::Table => self.new_table(container),
            Operation::Put => {
                self.store_at(container, operands.at(1), operands.at(2).clone());
                container.clone()
            }
            Operation::Append => {
                self.append(container, &operands.from(1));
                Value::UNKNOWN
            }
            Operation::Insert => {
                self.insert(container, &position(row, operands.given(1)), operands.from(2));
                Value::UNKNOWN
            }
            Operation::Take => self.take(container, &position(row, operands.given(1))),
            Operation::Remove => {
                self.remove(container, operands.at(1));
                Value::null()
            }
            Operation::Fill => {
                for (name, value) in
                    operands.at(1).objects().flat_map(|id| self.heap.get(id).fields.to_vec()).collect::<Vec<_>>()
                {
                    self.store(container, name, value);
                }
                Value::UNKNOWN
            }
            Operation::Shuffle => {
                self.append(container, &operands.from(1));
                self.shuffle(container);
                container.clone()
            }
            Operation::Length => self.length_of(container),
            Operation::IsEmpty => self.verdict(&[], self.filled(container).negated()),
            Operation::Contains | Operation::StartsWith | Operation::EndsWith => {
                self.folded_search(row.does, container, operands.at(1))?
            }
            Operation::Extend => {
                for source in operands.from(1) {
                    P::Access::extending(self, container, &source);
                    container.objects().for_each(|id| self.extend(id, &source));
                }
                match container.objects().next() {
                    Some(_) => container.clone(),
                    None => operands.from(1).iter().fold(container.clone(), Value::join),
                }
            }
            Operation::Copy if operands.from(0).is_empty() => {
                self.allocate(if row.with.is_some() { Kind::List } else { Kind::Plain }).into()
            }
            Operation::Copy => {
                let copy = self.copy(&operands.from(0));
                if row.with.is_some_and(|with| with == "shuffled") {
                    self.shuffle(&copy);
                }
                copy
            }
            Operation::Keys | Operation::Values | Operation::Items => self.view(container, row.does),
            Operation::Enumerate => {
                let pair = vec![Value::UNKNOWN, self.element(container)];
                let pair = self.new_list(pair);
                self.list_of(vec![pair])
            }
            Operation::Element => self.element(container),
            Operation::Map
            | Operation::Visit
            | Operation::Filter
            | Operation::Find
            | Operation::Any
            | Operation::All => {
                let result = self.iterate(row.does, container, operands.given(1));
                if let Some(done) = operands.given(2).filter(|done| done.is_function()) {
                    self.call_back(done, &Args::of([Value::UNKNOWN, result.clone()]));
                }
                result
            }

            _ => return None,
        })
    }

    fn on_function(&mut self, row: &Builtin, operands: &Operands, args: &Args) -> Option<Value> {
        let subject = operands.at(0);
        Some(match row.does {
            Operation::Then => {
                let value = self.awaited(subject.clone());
                self.call_back(operands.at(1), &Args::of([value]))
            }
            Operation::Catch => {
                if !self.is_next(operands.at(1)) {
                    let thrown = self.thrown.split_off(self.thrown_before_receiver.min(self.thrown.len()));
                    // `finally` is given no error, and lets it through.
                    if operands.at(1).closures().all(|it| self.program.function(it.function).body().params.is_empty()) {
                        self.thrown.extend(thrown.iter().cloned());
                    }
                    let args = Args::of([Value::any_of(thrown).unwrap_or_default().opened()]);
                    self.aside(|machine| machine.briefly(|machine| machine.call_back(operands.at(1), &args)));
                }
                subject.clone()
            }
            Operation::Promise => {
                let results = self.allocate(Kind::Plain);
                let reject = self.foreign_named("Promise.reject", false);
                self.call_back(subject, &Args::of([Shape::Resolver(results).into(), reject]));
                // The code goes on only where it was resolved, as when middleware is given `resolve` for its `next`.
                let resolved = self.journal.resolved.extract_if(.., |(promise, _)| *promise == results);
                let resolved: Vec<_> = resolved.map(|(_, known)| known).collect();
                for guard in Known::any_of(&resolved).iter().flat_map(|known| &known.guards) {
                    self.known.pass(guard.clone());
                }
                self.heap.get(results).rest.clone().unwrap_or_default().opened()
            }
            Operation::Bind => rebound(subject, operands.given(1), Args::of(operands.from(2))),
            Operation::Partial => {
                rebound(subject, None, Args { keywords: args.keywords.clone(), ..Args::of(operands.from(1)) })
            }
            Operation::Call if subject.is_function() || subject.links() => {
                let args =
                    Args { receiver: operands.at(1).clone(), more: args.more.clone(), ..Args::of(operands.from(2)) };
                self.call(&rebound(subject, operands.given(1), Args::default()), &args)
            }
            Operation::Apply => {
                let mut args = Args { receiver: operands.at(1).clone(), ..Args::default() };
                operands.given(2).into_iter().for_each(|list| self.spread(list, &mut args));
                operands.given(3).into_iter().for_each(|keywords| self.spread_keywords(keywords, &mut args));
                self.hand_off(row, &rebound(subject, operands.given(1), Args::default()), &args)
            }
            Operation::Run => {
                self.hand_off(row, subject, &Args { keywords: args.keywords.clone(), ..Args::of(operands.from(1)) })
            }
            Operation::Start => {
                let method = self.own_member(subject, row.with?).filter(Value::is_function)?;
                self.aside(|machine| machine.hand_off(row, &method, &Args::default()));
                Value::UNKNOWN
            }
            Operation::Supply => {
                self.supply(subject, &Args { keywords: args.keywords.clone(), ..Args::of(operands.from(1)) })
            }
            Operation::Subclasses => self.subclasses(subject)?,
            Operation::Import => self.import_computed(subject, operands.given(1)),
            Operation::ImportFolder => self.import_folder(operands.given(0), operands.given(1))?,
            Operation::ListFolder => {
                self.list_folder(operands.given(0), row.with, operands.given(1));
                return None;
            }
            Operation::Globals => self.namespace(self.site.function.unit)?.into(),
            _ => return None,
        })
    }

    fn hand_off(&mut self, row: &Builtin, function: &Value, args: &Args) -> Value {
        if row.background && self.is_loading() && function.is_function() {
            self.definitions.background.push(rebound(function, None, args.clone()));
        }
        self.call_back(function, args)
    }

    fn on_hand_off(&mut self, row: &Builtin, operands: &Operands, node: &Arc<Foreign>, args: &Args) -> Option<Value> {
        match row.does {
            Operation::Error => Some(self.make_error(node, args, operands.given(0), operands.at(1))),
            // The library may raise the event itself, so the call goes on as any other that is given a function.
            Operation::Listen => {
                // `@signal.connect` is called with no receiver.
                let owner = node.parent.clone().filter(|_| operands.at(0).shapes().is_empty());
                let emitter = owner.map_or_else(|| operands.at(0).clone(), |owner| Shape::Foreign(owner).into());
                self.listen(&emitter, operands.given(1), operands.at(2));
                None
            }
            Operation::Worker => {
                self.start_worker(operands.at(0), row.with?, operands.at(1));
                None
            }
            Operation::Post => {
                self.post_to_worker(operands.at(0), row.with?, operands.at(1));
                None
            }
            Operation::Emit => {
                self.emit(operands.at(0), operands.given(1), &Args { positional: operands.from(2), ..args.clone() });
                Some(Value::UNKNOWN)
            }
            _ => None,
        }
    }

    fn on_text(&mut self, row: &Builtin, operands: &Operands) -> Option<Value> {
        let (first, second, with) = (operands.at(0), operands.at(1), row.with.map_or("", |with| with.as_str()));
        Some(match row.does {
            Operation::Format => self.format(first, operands.0.get(1).map_or(&[], |values| values), operands.at(2)),
            Operation::FormatSql => self.format_sql(first, &operands.from(1), with),
            Operation::Join => self.join(first, second),
            Operation::Concat => self.concat(&operands.from(0)),
            Operation::JoinPath => self.join_path(&operands.from(0), Some(with)),
            Operation::JoinUrl => self.join_url(operands.given(0), second),

            Operation::Pattern => match first.text().filter(|_| first.labels().is_empty()) {
                Some(source) => Constant::Pattern { source, flags: second.text().unwrap_or_default() }.into(),
                None => first.clone().opened(),
            },
            _ => return None,
        })
    }

    fn on_response(&mut self, row: &Builtin, operands: &Operands, node: &Arc<Foreign>) -> Option<Value> {
        match row.does {
            Operation::Status => P::Access::answering(self, &operands.first_or(row.with)),
            Operation::ContentType => {}
            Operation::Throw => self.throw(&operands.first_or(row.with)),
            Operation::Next => P::Link::handing_on(self, Some(operands)),
            _ => return None,
        }
        // Responses chain, as in `res.status(404).send(…)`.
        Some(node.parent.clone().map(Value::from).unwrap_or_default())
    }
}

/// The position that a call gives, or else the row's.
fn position(row: &Builtin, given: Option<&Value>) -> Value {
    given.cloned().or_else(|| Some(Constant::Integer(row.with?.parse().ok()?).into())).unwrap_or_default()
}

/// The function with its receiver or its leading arguments fixed.
fn rebound(function: &Value, this: Option<&Value>, leading: Args) -> Value {
    let bind = |closure: &Arc<Closure>| {
        let this = this.filter(|this| this.links()).cloned().or_else(|| closure.this.clone());
        let earlier = closure.bound.as_deref().cloned().unwrap_or_default();
        let bound = Args {
            positional: [earlier.positional, leading.positional.clone()].concat(),
            keywords: [earlier.keywords, leading.keywords.clone()].concat(),
            ..Args::default()
        };
        Closure {
            this,
            bound: bound.values().next().is_some().then(|| Arc::new(bound.clone())),
            ..Closure::clone(closure)
        }
        .into()
    };
    Value::any_of(function.closures().map(bind)).unwrap_or_else(|| function.clone())
}

//! Picks out the arguments that a model's row points at.

use super::machine::{Machine, Parts};
use crate::analysis::domain::value::{Args, Shape, Value};
use crate::analysis::sql;
use crate::rules::models::selector::{Choice, Condition, Operand, Property, Selector, Test};
use crate::syntax::ir::{Constant, Name};

impl<P: Parts> Machine<'_, P> {
    pub fn select(&mut self, selector: &Selector, args: &Args) -> Vec<Value> {
        let given = selector.0.iter().map(|choice| self.choose_args(choice, args)).find(|values| !values.is_empty());
        // A spread of unknown length may fill any position.
        let spread = || {
            selector.0.iter().any(|choice| {
                matches!(choice.operand, Operand::Position(_) | Operand::From(_)) && choice.fields.is_empty()
            })
        };
        given.unwrap_or_else(|| args.more.iter().filter(|_| spread()).cloned().collect())
    }

    pub fn one(&mut self, selector: &Selector, args: &Args) -> Option<Value> {
        Value::any_of(self.select(selector, args))
    }

    pub fn optional(&mut self, selector: &Option<Selector>, args: &Args) -> Option<Value> {
        self.one(selector.as_ref()?, args)
    }

    pub fn select_all(&mut self, selectors: &[Selector], args: &Args) -> Vec<Value> {
        selectors.iter().flat_map(|selector| self.select(selector, args)).collect()
    }

    fn choose_args(&mut self, choice: &Choice, args: &Args) -> Vec<Value> {
        let values: Vec<Value> = match choice.operand {
            Operand::Receiver => vec![args.receiver.clone()],
            Operand::Position(position) => args.positional.get(position).cloned().into_iter().collect(),
            Operand::From(position) => args.positional.iter().skip(position).cloned().collect(),
            Operand::Last => args.positional.last().cloned().into_iter().collect(),
            Operand::Keyword(name) => args.keyword(name).cloned().into_iter().collect(),
            Operand::Keywords if args.keywords.is_empty() && args.more_keywords.is_none() => Vec::new(),
            Operand::Keywords => {
                let object = self.new_object(args.keywords.clone());
                object.objects().for_each(|id| self.heap.edit(id).parents.extend(args.more_keywords.clone()));
                vec![object]
            }
        };
        let field = |value| choice.fields.iter().try_fold(value, |value, name| self.literal_field(&value, *name));
        let values: Vec<_> = values.into_iter().filter_map(field).collect();
        if !choice.called {
            return values;
        }
        let functions = values.iter().filter(|value| value.is_function());
        functions.map(|function| self.aside(|machine| machine.call_back(function, &Args::default()))).collect()
    }

    pub fn literal_field(&self, value: &Value, name: Name) -> Option<Value> {
        let field = |id| {
            let object = self.heap.get(id);
            object.field(name).or_else(|| object.items.get(name.parse::<usize>().ok()?)).cloned()
        };
        // A library's object is configured by the options that it was made with, and by what is assigned to it.
        let option = |args: &Args| {
            let mut options = args.positional.first().into_iter().flat_map(Value::objects);
            args.keyword(name).or_else(|| options.find_map(|id| self.heap.get(id).field(name))).cloned()
        };
        let configured = value.foreigns().filter_map(|node| option(node.args.as_ref()?));
        Value::any_of(value.objects().filter_map(field).chain(configured).chain(self.stored_on(value, name)))
    }

    pub fn all_hold(&mut self, conditions: &[Condition], args: &Args) -> bool {
        conditions.iter().all(|condition| self.holds(condition, args))
    }

    pub fn any_holds(&mut self, conditions: &[Condition], args: &Args) -> bool {
        conditions.iter().any(|condition| self.holds(condition, args))
    }

    fn holds(&mut self, condition: &Condition, args: &Args) -> bool {
        let passes = match &condition.test {
            Test::Argument { arg, is, named } => self.select(arg, args).iter().any(|value| {
                self.has_property(value, *is)
                    && (named.is_empty()
                        || self.flatten(value, 2).iter().any(|it| is_named(it, named))
                        || self.extends_named(value, named))
            }),
            Test::Package { name, from } => self
                .program
                .modules
                .dependencies
                .major_version(&self.site.function.unit.0, name)
                .is_some_and(|major| major >= *from),
            Test::Any(conditions) => self.any_holds(conditions, args),
            Test::Switch(id) => self.is_switched_on(*id),
        };
        passes != condition.not
    }

    /// A subclass of a library's class is as that class is.
    fn extends_named(&mut self, value: &Value, names: &[String]) -> bool {
        let Some(class) = value.objects().find(|id| self.heap.get(*id).class().is_some()) else { return false };
        self.heap.get(class).parents.iter().any(|base| is_named(base, names))
    }

    fn has_property(&self, value: &Value, property: Property) -> bool {
        let constants = || {
            value
                .shapes()
                .iter()
                .filter_map(|shape| if let Shape::Constant(constant) = shape { Some(*constant) } else { None })
        };
        match property {
            Property::Given => value.constant() != Some(Constant::Null),
            Property::True => constants().any(|constant| Value::from(constant).truthiness() == Some(true)),
            Property::False => constants().any(|constant| constant == Constant::Bool(false)),
            Property::MaybeTrue => constants().next().is_none() || self.has_property(value, Property::True),
            Property::Number => constants().any(|constant| matches!(constant, Constant::Integer(_) | Constant::Number)),
            Property::List => value.objects().any(|id| self.heap.get(id).is_list()),
            Property::Object => value.objects().any(|id| !self.heap.get(id).is_list()),
            Property::Function => value.is_function(),
            Property::Text => value.template().is_some(),
            Property::Pattern => constants().any(|constant| matches!(constant, Constant::Pattern { .. })),
            Property::Input => value.labels().iter().any(|label| label.can_harm()),
            Property::Sql => value.template().is_some_and(sql::reads_as_sql),
        }
    }
}

fn is_named(value: &Value, names: &[String]) -> bool {
    let text = value.template().map(str::to_ascii_lowercase);
    let in_text = |name: &String| text.as_ref().is_some_and(|text| text.contains(&name.to_ascii_lowercase()));
    names.iter().any(|name| {
        in_text(name)
            || value.foreigns().any(|node| node.name().eq_ignore_ascii_case(name.rsplit('.').next().unwrap_or(name)))
    })
}

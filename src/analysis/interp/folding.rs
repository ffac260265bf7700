//! Arithmetic, comparisons and searches whose operands are all constants.

use super::frame::Frame;
use super::machine::{Machine, Parts};
use crate::analysis::domain::value::Value;
use crate::rules::models::rows::Operation;
use crate::syntax::ir::{Constant, Expr, Operator, Sharing, Sign, Variable};

/// The one constant that the value is, whatever the request and whatever code bugb does not see.
pub fn fixed(value: &Value) -> Option<Constant> {
    value.constant().filter(|_| !value.is_open() && value.labels().is_empty())
}

impl<P: Parts> Machine<'_, P> {
    pub(super) fn folded(&self, operator: Operator, left: &Value, right: &Value) -> Option<Value> {
        let constant = match (operator, fixed(left), fixed(right)) {
            (Operator::Arithmetic(Sign::Negative), _, Some(Constant::Integer(number))) => {
                Constant::Integer(number.checked_neg()?)
            }
            (_, Some(Constant::Integer(left)), Some(Constant::Integer(right))) => {
                on_numbers(operator, left, right, self.is_python())?
            }
            (Operator::In, Some(item), _) if self.is_python() => Constant::Bool(self.holds_constant(right, item)?),
            _ => return None,
        };
        Some(constant.into())
    }

    /// `500 / 42 + size > 200`. No value holds a fraction, so the comparison is worked out from its code.
    pub(super) fn folded_fractions(&self, frame: &Frame, operator: Operator, sides: [&Expr; 2]) -> Option<Value> {
        let is_order =
            matches!(operator, Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual);
        let [left, right] = is_order.then_some(sides)?.map(|side| fraction(frame, side));
        let order = left?.partial_cmp(&right?)?;
        on_numbers(operator, order as i64, 0, true).map(Value::from)
    }

    pub(super) fn folded_search(&self, search: Operation, within: &Value, sought: &Value) -> Option<Value> {
        let answer = match (search, fixed(within), fixed(sought)?) {
            (Operation::Contains, _, item) => self.holds_constant(within, item)?,
            (Operation::StartsWith, Some(Constant::Text(text)), Constant::Text(start)) => text.starts_with(&*start),
            (Operation::EndsWith, Some(Constant::Text(text)), Constant::Text(end)) => text.ends_with(&*end),
            _ => return None,
        };
        Some(Constant::Bool(answer).into())
    }

    /// A list that outlives the run, or that is empty so far, may be filled by code that the run does not see.
    fn holds_constant(&self, container: &Value, item: Constant) -> Option<bool> {
        if let (Some(Constant::Text(text)), Constant::Text(part)) = (fixed(container), item) {
            return Some(text.contains(&*part));
        }
        let items = self.placed_items(container).filter(|items| !items.is_empty() && !self.is_loading())?;
        let is_own = !container.is_open() && container.objects().all(|id| !self.heap.is_shared(id));
        let constants: Option<Vec<_>> = items.iter().map(fixed).collect();
        constants.filter(|_| is_own && item != Constant::Number).map(|constants| constants.contains(&item))
    }
}

fn fraction(frame: &Frame, expr: &Expr) -> Option<f64> {
    let constant = match expr {
        Expr::Constant(constant) => *constant,
        Expr::Variable(Variable::Local(slot)) if frame.body.locals[*slot as usize].sharing == Sharing::Private => {
            fixed(&frame.locals[*slot as usize])?
        }
        Expr::Binary(operator, left, right, _) => {
            let (left, right) = (fraction(frame, left)?, fraction(frame, right)?);
            return match operator {
                Operator::Add => Some(left + right),
                Operator::Divide if right != 0.0 => Some(left / right),
                Operator::Arithmetic(Sign::Minus) => Some(left - right),
                Operator::Arithmetic(Sign::Times) => Some(left * right),
                _ => None,
            };
        }
        _ => return None,
    };
    if let Constant::Integer(number) = constant { i32::try_from(number).ok().map(f64::from) } else { None }
}

/// The letter of a constant text at this position.
pub(super) fn letter_at(text: &Value, position: i64) -> Option<Value> {
    let Constant::Text(text) = fixed(text)? else { return None };
    let position = if position < 0 { position + text.len() as i64 } else { position };
    let at = usize::try_from(position).ok().filter(|_| text.is_ascii())?;
    text.get(at..=at).map(|letter| Value::of_text(letter.into()))
}

/// `None` where the answer is no whole number, or where the two languages could round it differently.
fn on_numbers(operator: Operator, left: i64, right: i64, is_python: bool) -> Option<Constant> {
    let are_positive = left >= 0 && right > 0;
    let number = match operator {
        Operator::Less => return Some(Constant::Bool(left < right)),
        Operator::LessOrEqual => return Some(Constant::Bool(left <= right)),
        Operator::Greater => return Some(Constant::Bool(left > right)),
        Operator::GreaterOrEqual => return Some(Constant::Bool(left >= right)),
        Operator::Add => left.checked_add(right)?,
        Operator::Arithmetic(Sign::Minus) => left.checked_sub(right)?,
        Operator::Arithmetic(Sign::Times) => left.checked_mul(right)?,
        Operator::Arithmetic(Sign::Power) => left.checked_pow(right.try_into().ok()?)?,
        Operator::Arithmetic(Sign::Floor) if are_positive => left / right,
        Operator::Divide if are_positive && left % right == 0 => left / right,
        Operator::Modulo if are_positive => left % right,
        _ => return None,
    };
    (is_python || number.unsigned_abs() < 1 << f64::MANTISSA_DIGITS).then_some(Constant::Integer(number))
}

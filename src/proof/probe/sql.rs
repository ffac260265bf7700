//! SQL injection: a true and a false condition give different answers. Both are joined by AND, so neither can
//! select more than the ordinary value does.

use anyhow::Result;

use super::site::Site;
use super::trial::{Attempt, Caller, Probe, Step, Trial, nonce};
use crate::config::VerifySettings;
use crate::proof::door::Response;

/// Where the value may stand, and a condition for there. Each is plain text in the places after it.
const PLACES: [(&str, &str); 4] = [
    ("a number", " AND {a}={b}"),
    ("single quotes", "' AND '{a}'='{b}"),
    ("a LIKE pattern", "%' AND '{a}%'='{b}"),
    ("double quotes", "\" AND \"{a}\"=\"{b}"),
];

pub struct Sql<'a> {
    site: Site<'a>,
    settings: &'a VerifySettings,
    /// Two numbers of one length. Conditions differ in nothing else, so an echo of them is easy to discount.
    numbers: [String; 2],
}

impl<'a> Sql<'a> {
    pub fn new(site: Site<'a>, settings: &'a VerifySettings) -> Self {
        let number = nonce();
        Self { site, settings, numbers: [number, number + 1].map(|number| number.to_string()) }
    }

    fn ordinary(&self, caller: Caller) -> Result<String> {
        let field = self.site.field()?;
        let owned = || self.site.owned(caller.identity()?, field);
        Ok(self.site.value(field).or_else(owned).unwrap_or("1".into()))
    }

    fn same(&self, one: &Response, other: &Response) -> bool {
        let [first, second] = &self.numbers;
        one.status == other.status && one.body.replace(second, first) == other.body.replace(second, first)
    }
}

impl<'a> Probe<'a> for Sql<'a> {
    fn callers(&self) -> Vec<Caller<'a>> {
        Caller::ladder(&self.settings.identities)
    }

    fn steps(&self, caller: Caller<'a>) -> Result<Vec<Step<'a>>> {
        let (ordinary, [first, second]) = (self.ordinary(caller)?, &self.numbers);
        let mut values =
            vec![("control".into(), ordinary.clone()), ("control that selects nothing".into(), first.clone())];
        for (place, condition) in &PLACES[usize::from(ordinary.parse::<i64>().is_err())..] {
            for (truth, a, b) in
                [("a true", first, first), ("a false", first, second), ("another true", second, second)]
            {
                let condition = condition.replace("{a}", a).replace("{b}", b);
                values.push((format!("{truth} condition in {place}"), format!("{ordinary}{condition}")));
            }
        }
        let step = |(label, value): (String, String)| {
            Ok(Step { label, caller, request: self.site.request(Some(&value), caller.identity())? })
        };
        values.into_iter().map(step).collect()
    }

    fn attempt(&self, steps: &[Step<'a>], trial: &mut Trial<'_, 'a>) -> Result<Attempt> {
        let control = trial.send(&steps[0])?;
        if let Some(how) = steps[0].turned_away(&control) {
            return Ok(Attempt::TurnedAway(how));
        }
        let mut nothing = trial.send(&steps[1])?;
        nothing.body = nothing.body.replace(&self.numbers[0], &self.ordinary(steps[0].caller)?);
        if !control.is_success() || self.same(&control, &nothing) {
            let field = self.site.field()?;
            let reason =
                format!("the control request ({}) selected nothing: set verify.values.{field}", control.status);
            return Ok(Attempt::Missed(reason));
        }
        let mut doubt = None;
        for conditions in steps[2..].chunks(3) {
            let when_true = trial.send(&conditions[0])?;
            if when_true.status >= 500 {
                doubt = Some(format!("a condition met a server error ({})", when_true.status));
                continue;
            }
            let when_false = trial.send(&conditions[1])?;
            if self.same(&when_true, &when_false) {
                continue;
            }
            if when_true.is_success() && self.same(&when_true, &trial.send(&conditions[2])?) {
                let proof = "two true SQL conditions gave one answer, and a false one another".into();
                return Ok(Attempt::Shown { proof, excerpt: None });
            }
            doubt = Some("the answer changes from one request to the next".into());
        }
        Ok(doubt
            .map_or_else(|| Attempt::Held("true and false conditions gave the same answer".into()), Attempt::Unclear))
    }
}

//! Lists and names the defences that a flow has passed.

use std::sync::PoisonError;

use crate::analysis::domain::digest;
use crate::analysis::domain::label::{Event, Moment, Site};
use crate::analysis::facts::{Flow, bears_on};
use crate::analysis::passage::{Defence, Passage, Weight};
use crate::analysis::program::{Program, tree};
use crate::rules::models::{Kinds, SinkKind};
use crate::syntax::ir::{Body, Expr, Name, Operator, Span};

/// Where a flow met a defence.
pub struct Meeting<'m> {
    pub at: &'m Moment,
    /// The kinds of sink that it bore on, where that is known.
    pub kinds: Kinds,
    /// The defence as the code spells it, such as `shlex.quote`.
    pub spelling: &'m str,
}

/// `weigh` may change each defence.
pub fn passage(program: &Program, flow: &Flow, value: String, weigh: impl Fn(&mut Defence, &Meeting)) -> Passage {
    let mut defences: Vec<Defence> = Vec::new();
    for (at, weight, kinds) in meetings(flow) {
        let path = at.site.function.unit.0;
        let mut tests = Vec::new();
        if at.site == flow.at.site {
            tests.push((at.site.span, flow.callee.to_string()));
        } else {
            tests = tests_at(program, at.site);
        }
        if tests.is_empty() {
            tests.push((at.site.span, "if".to_owned()));
        }
        for (span, spelling) in tests {
            if defences.iter().all(|known| (known.path, known.span) != (path, span)) {
                let name = Name::from(spelling.rsplit('.').next().unwrap_or_default());
                let mut defence = Defence { name, known_as: name, path, span, weight, is_aimed: false };
                weigh(&mut defence, &Meeting { at: &at, kinds, spelling: &spelling });
                defences.push(defence);
            }
        }
    }
    Passage {
        entry: String::new(),
        rule: flow.kind.rule().into(),
        value,
        name: flow.callee,
        text: digest(&flow.text),
        place: program.place(flow.at.site),
        is_sink: true,
        is_proven: flow.label.danger(flow.kind) == 0,
        is_vague: false,
        defences,
    }
}

/// The weightiest first.
fn meetings(flow: &Flow) -> Vec<(Moment, Weight, Kinds)> {
    let is_checked = (flow.label.cleared | flow.label.doubted).has(flow.kind);
    let check = if is_checked { Weight::Check } else { Weight::Partial };
    let events = flow.label.events().filter_map(|trail| {
        let (weight, kinds) = match trail.event {
            Event::Checked(kinds) if bears_on(kinds, flow.kind) => (check, kinds),
            Event::Weak(_, kinds) if bears_on(kinds, flow.kind) => {
                let is_broad = kinds.has(SinkKind::Sql) || kinds.has(SinkKind::Command);
                (if is_broad { Weight::Futile } else { Weight::Partial }, kinds)
            }
            Event::Unread(_) => (Weight::Cover, Kinds::NONE),
            _ => return None,
        };
        Some((trail.at.clone(), weight, kinds))
    });
    let sites = flow.checks_in_force.iter().map(|site| (site, check));
    let sites = sites.chain(flow.conditions.iter().map(|site| (site, Weight::Condition)));
    let bare = sites.map(|(site, weight)| (Moment { site: *site, stack: None }, weight, Kinds::NONE));
    let mut all: Vec<_> = events.chain(bare).collect();
    all.sort_by_key(|(_, weight, _)| std::cmp::Reverse(*weight));
    all
}

/// Many flows pass the same few tests, so each is looked up once.
fn tests_at(program: &Program, site: Site) -> Vec<(Span, String)> {
    let known = || program.tests.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(tests) = known().get(&site) {
        return tests.clone();
    }
    let (body, mut tests) = (program.function(site.function).body(), Vec::new());
    tree::expr_at(&body.statements, site.span).into_iter().for_each(|expr| tests_in(body, expr, &mut tests));
    known().insert(site, tests.clone());
    tests
}

/// The outermost calls and comparisons of an expression.
fn tests_in(body: &Body, expr: &Expr, found: &mut Vec<(Span, String)>) {
    match expr {
        Expr::Call(call) => {
            let spelling = tree::spelling(body, &call.callee);
            found.push((call.span, spelling.unwrap_or_else(|| tree::last_name(body, &call.callee).to_string())));
        }
        Expr::Binary(Operator::Equal, .., span) => found.push((*span, "==".to_owned())),
        Expr::Binary(Operator::In, .., span) | Expr::Index(.., span) => found.push((*span, "in".to_owned())),
        Expr::Assign(assign) => tests_in(body, &assign.value, found),
        _ => tree::operands(expr).into_iter().for_each(|operand| tests_in(body, operand, found)),
    }
}

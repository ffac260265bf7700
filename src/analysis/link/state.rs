//! What linking keeps, and the interpreter with all of its parts.

use std::sync::Arc;

use super::registry::Registry;
use super::route_facts::{Question, RouteFacts, RouteParam};
use crate::analysis::access::{AccessControl, WithAccess};
use crate::analysis::deeds::{Deeds, WithDeeds};
use crate::analysis::domain::known::Known;
use crate::analysis::domain::value::{Args, Value};
use crate::analysis::facts::Seen;
use crate::analysis::interp::{self, Parts};
use crate::analysis::output::Exemption;
use crate::analysis::taint::{Taint, WithTaint};
use crate::rules::models::routing::Style;
use crate::syntax::ir::Name;

#[derive(Clone)]
pub struct Engine;

impl Parts for Engine {
    type Taint = Taint;
    type Access = AccessControl;
    type Link = Link;
    type Deeds = Deeds;
}

impl WithTaint for Engine {}
impl WithAccess for Engine {}
impl WithDeeds for Engine {}

pub type Machine<'a> = interp::Machine<'a, Engine>;

#[derive(Clone, Default)]
pub struct Link {
    pub(super) registry: Registry,
    pub(super) route: CurrentRoute,
    /// What held at each call of `next` by the middleware being run.
    pub(super) handed_on: Vec<Known>,
    /// How many dependencies are being resolved, one for another.
    pub(super) dependencies: usize,
    /// The scopes that those ask for, and whether the innermost has read them.
    pub(super) demands: Vec<Value>,
    pub(super) asked_for_demands: bool,
    pub(super) asked: Vec<Question>,
    pub(super) unsure_of_path: bool,
    /// The calls that the handler's decorators give its result to, with their leading arguments.
    pub(super) answers: Vec<(Name, Args)>,
    /// What the route answered, while its page is run.
    pub(super) route_data: Option<crate::analysis::domain::value::Value>,
    /// The instance of the class-based view that is running.
    pub view: Option<crate::analysis::domain::value::Value>,
    /// Some component keeps state from one showing to the next.
    pub has_state: bool,
}

/// The route that a run is for.
#[derive(Clone, Default)]
pub struct CurrentRoute {
    pub style: Option<Arc<Style>>,
    pub params: Option<Vec<RouteParam>>,
    pub facts: RouteFacts,
}

impl Link {
    pub fn serve(&mut self, route: CurrentRoute) {
        self.route = route;
    }

    /// What middleware has asked about the route. Another route with the same answers fares the same.
    pub fn asked(&self) -> &[Question] {
        &self.asked
    }
}

/// Takes from the machine all that it has seen.
pub fn take_seen(machine: &mut Machine) -> Seen {
    let exemption = match &machine.link {
        link if link.unsure_of_path => Exemption::Unclear,
        link if link.asked.is_empty() => Exemption::None,
        _ => Exemption::Clear,
    };
    let mut seen = Seen { exemption, ..Seen::default() };
    let observer = std::mem::take(&mut machine.taint.observer);
    std::mem::take(&mut machine.journal).report(&mut seen);
    std::mem::take(&mut machine.taint).report(&mut seen);
    std::mem::take(&mut machine.access).report(&mut seen);
    observer.report(machine, &mut seen);
    seen
}

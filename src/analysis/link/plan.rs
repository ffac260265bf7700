//! An entry point, as linking leaves it.

use std::sync::Arc;

use super::paths;
use super::route_facts::RouteParam;
use crate::analysis::domain::label::{FunctionRef, Site};
use crate::analysis::domain::value::{Applied, ObjectId, Value};
use crate::analysis::facts::{Declared, Standing};
use crate::analysis::program::Program;
use crate::rules::models::routing::{Style, View};
use crate::rules::models::rows::InputKind;
use crate::syntax::ir::Name;

/// An entry point, and all that is needed to run it.
#[derive(Clone, Hash)]
pub struct Plan {
    pub style: Arc<Style>,
    pub method: String,
    pub route: String,
    /// The label that keys hold, if that is not the method and the route.
    pub keyed_as: Option<String>,
    pub params: Option<Vec<RouteParam>>,
    pub layers: Vec<PlannedLayer>,
    /// What the class or the settings list, where a method of the view chooses the middleware and may use that list.
    pub usual: Vec<Applied>,
    /// Middleware that is listed after the handler.
    pub unreached: Vec<Applied>,
    pub target: Target,
    pub schema: Option<Value>,
    /// The schemas that the framework holds parts of the request to.
    pub validated: Vec<(InputKind, Value)>,
    /// What decorators say of the handler, for middleware to read.
    pub marks: Vec<(Name, Value)>,
    /// The function that handles the request, under any wrappers.
    pub function: Option<FunctionRef>,
    pub handler: Site,
    pub registration: Site,
    pub standing: Standing,
    /// It is run only if no other entry point reaches its handler.
    pub is_spare: bool,
    /// It may be a helper, so what it returns is not taken for a response.
    pub may_be_helper: bool,
    /// Entry points that were declared together have the same group.
    pub group: u64,
    pub shown: Option<Shown>,
}

#[derive(Clone, Hash)]
pub struct PlannedLayer {
    pub applied: Applied,
    pub style: Arc<Style>,
    /// It serves many routes, and its own flaws are reported once, by its own plan.
    pub shared: bool,
}

#[derive(Clone, Hash)]
pub enum Target {
    Function(Value),
    /// Methods of a class, of which the first gets the request.
    View {
        class: ObjectId,
        methods: Vec<Name>,
        /// The handler that the framework looks for, whether or not the class has it.
        action: Option<Name>,
        /// What the library's own handler does, if the class has none.
        inherited: Option<Name>,
        rows: Vec<Arc<View>>,
    },
    /// The functions of a file that makes a page, and the names of other files' functions that write HTML.
    Page {
        functions: Vec<Value>,
        callees: Vec<Name>,
    },
    /// A handler that is a library's, or that could not be found.
    Opaque,
}

/// A component that is given what a route's handler returns.
#[derive(Clone, Hash)]
pub struct Shown {
    pub component: Value,
    pub from: Option<Name>,
    pub property: Option<Name>,
}

impl Plan {
    pub fn new(style: &Arc<Style>, method: &str, route: String, site: Site, standing: Standing) -> Self {
        Self {
            style: style.clone(),
            method: method.to_owned(),
            params: (standing == Standing::Declared).then(|| paths::params(&route)).flatten(),
            route,
            keyed_as: style.keyed_as.clone().filter(|_| standing == Standing::Declared),
            layers: Vec::new(),
            usual: Vec::new(),
            unreached: Vec::new(),
            target: Target::Opaque,
            schema: None,
            validated: Vec::new(),
            marks: Vec::new(),
            function: None,
            handler: site,
            registration: site,
            standing,
            is_spare: false,
            may_be_helper: false,
            group: 0,
            shown: None,
        }
    }

    pub(super) fn calling(self, handler: &Value, program: &Program) -> Self {
        let function = handler.closures().next().map(|closure| closure.innermost().function);
        let target = if function.is_some() { Target::Function(handler.clone()) } else { Target::Opaque };
        Self { target, function, handler: function.map_or(self.handler, |function| program.site(function)), ..self }
    }

    /// Gives it the path that it is really served at. Its findings keep their keys.
    pub(super) fn move_to(&mut self, route: String) {
        self.keyed_as.get_or_insert_with(|| format!("{} {}", self.method, self.route));
        self.params = self.params.take().and_then(|_| paths::params(&route));
        self.route = route;
    }

    pub fn into_declared(self) -> Declared {
        Declared {
            kind: self.style.kind,
            framework: self.framework().into(),
            wrappers: self.wrappers().collect(),
            method: self.method,
            route: self.route,
            keyed_as: self.keyed_as,
            function: self.function,
            handler: self.handler,
            registration: self.registration,
            standing: self.standing,
            group: self.group,
        }
    }

    fn wrappers(&self) -> impl Iterator<Item = (FunctionRef, Site)> {
        let closures = if let Target::Function(handler) = &self.target { handler.closures().next() } else { None };
        closures
            .into_iter()
            .flat_map(|closure| closure.nest())
            .filter_map(|closure| Some((closure.function, closure.wrapped_at?)))
    }

    pub fn framework(&self) -> &'static str {
        framework_of(self.style.id)
    }
}

pub fn framework_of(style: Name) -> &'static str {
    style.as_str().split('.').next().unwrap_or_default()
}

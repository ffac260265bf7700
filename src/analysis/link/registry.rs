//! What set-up code declares while the program loads: routers, mounts, routes and resources.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::analysis::domain::label::Site;
use crate::analysis::domain::value::{Applied, Foreign, Value};
use crate::rules::models::access::Resource;
use crate::rules::models::routing::{Group, Mount, Route, Router};
use crate::rules::models::rows::InputKind;
use crate::rules::models::wiring::SetUp;
use crate::syntax::ir::Name;

/// A router is known by the id of its foreign value.
pub type RouterId = u64;

#[derive(Clone, Default)]
pub struct Registry {
    pub routers: Vec<RouterDeclaration>,
    pub mounts: Vec<MountDeclaration>,
    pub routes: Vec<RouteDeclaration>,
    pub global_mounts: Vec<MountDeclaration>,
    /// The functions that are given each new connection, with their style and the socket that they are given.
    pub connections: Vec<(Name, RouterId, Applied)>,
    /// The result of each call that groups handlers.
    pub groups: Vec<(Arc<Group>, Arc<Foreign>, Site)>,
    /// Resources that a call defines: name, fields, place and row.
    pub resources: Vec<(Name, Value, Site, Arc<Resource>)>,
    /// A route that stands alone, and the builder that it was made from, whose middleware it keeps.
    pub inherits: Vec<(RouterId, RouterId)>,
    /// A router, and the one whose function declared it.
    pub enclosed: Vec<(RouterId, RouterId)>,
    /// Each table of handlers that had none when it was handed over, with the start of their names.
    pub empty_tables: Vec<(Arc<Route>, Arc<Foreign>, Applied, String)>,
    pub handovers: super::handovers::Handovers,
    /// The functions that the framework runs before it serves a request.
    pub set_up: Vec<(Arc<SetUp>, Applied)>,
    /// The files that write HTML or import one that does, once they have been looked for.
    pub near_markup: Option<FxHashMap<crate::analysis::domain::label::UnitId, Vec<Name>>>,
    /// The middleware that each setting lists, once it has been looked for.
    pub settings: FxHashMap<String, Vec<Applied>>,
}

#[derive(Clone)]
pub struct RouterDeclaration {
    pub id: RouterId,
    pub row: Arc<Router>,
    pub prefix: Option<Value>,
    pub parent: Option<RouterId>,
    pub children: Option<Value>,
    pub middleware: Vec<Applied>,
    pub schema: Option<Value>,
    pub site: Site,
}

#[derive(Clone)]
pub struct MountDeclaration {
    pub router: RouterId,
    pub row: Arc<Mount>,
    pub prefix: Option<Value>,
    pub items: Vec<Value>,
    pub site: Site,
}

#[derive(Clone)]
pub struct RouteDeclaration {
    pub router: RouterId,
    /// The router is a real one, and not a parameter that is only named like one.
    pub certain: bool,
    pub row: Arc<Route>,
    pub method: String,
    pub path: Option<Value>,
    pub middleware: Vec<Applied>,
    pub handler: Value,
    pub schema: Option<Value>,
    pub validated: Vec<(InputKind, Value)>,
    pub site: Site,
    /// How many mounts were declared before it.
    pub after_mounts: usize,
}

impl Registry {
    pub fn take_routing(&mut self) -> Self {
        use std::mem::take;
        Self {
            routers: take(&mut self.routers),
            mounts: take(&mut self.mounts),
            routes: take(&mut self.routes),
            inherits: take(&mut self.inherits),
            enclosed: take(&mut self.enclosed),
            ..Self::default()
        }
    }

    pub fn declared(&self) -> usize {
        self.routers.len() + self.mounts.len() + self.routes.len() + self.resources.len()
    }
}

//! Follows each route up through the routers that it is mounted on, gathering prefixes and middleware.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::plan::{Plan, PlannedLayer};
use super::registry::{Registry, RouteDeclaration, RouterId};
use super::state::Machine;
use super::{controllers, paths, views};
use crate::analysis::domain::digest;
use crate::analysis::domain::label::Site;
use crate::analysis::domain::value::{Applied, Closure, Shape, Value};
use crate::analysis::facts::Standing;
use crate::analysis::limits::Limit;
use crate::analysis::words::WORDS;
use crate::rules::models::routing::{EntryKind, Style};
use crate::syntax::ir::Name;

#[derive(Clone)]
struct Edge {
    parent: RouterId,
    prefix: String,
    middleware: Vec<Applied>,
    /// How many mounts had been declared by then.
    after_mounts: Option<usize>,
}

struct Middleware {
    order: usize,
    ordered: bool,
    prefixes: Vec<String>,
    applied: Applied,
    style: Option<Name>,
}

/// A way from the top of the application to a route. Its layers are outermost first.
#[derive(Clone, Default)]
struct Way {
    path: String,
    /// The path without the prefixes that keys do not hold.
    keyed: String,
    /// Keys hold no further prefix.
    is_keyed: bool,
    layers: Vec<(Applied, Option<Name>, bool)>,
    schema: Option<Value>,
}

impl Way {
    fn keyed_under(&self, prefix: &str) -> String {
        if self.is_keyed { self.keyed.clone() } else { paths::join(prefix, &self.keyed) }
    }
}

#[derive(Default)]
struct Tree {
    routers: FxHashSet<RouterId>,
    /// Those whose routes all come from `route(path)`. Keys do not hold where they are mounted.
    bare: FxHashSet<RouterId>,
    /// Each router's own prefix, middleware and schema.
    own: FxHashMap<RouterId, Way>,
    edges: FxHashMap<RouterId, Vec<Edge>>,
    middleware: FxHashMap<RouterId, Vec<Middleware>>,
}

pub fn plans(machine: &mut Machine) -> Vec<Plan> {
    let registry = machine.link.registry.take_routing();
    machine.link.registry.global_mounts =
        registry.mounts.iter().filter(|mount| mount.row.global.is_some()).cloned().collect();
    let mut tree = Tree::default();
    tree.routers.extend(
        registry.routers.iter().map(|router| router.id).chain(registry.routes.iter().map(|route| route.router)),
    );
    tree.routers.extend(registry.mounts.iter().map(|mount| mount.router));
    let parents = registry.routers.iter().filter(|router| router.prefix.is_some()).filter_map(|router| router.parent);
    tree.bare = parents.filter(|parent| tree.routers.insert(*parent)).collect();
    tree.add_routers(machine, &registry);
    registry.enclosed.iter().for_each(|(child, parent)| tree.mount(*child, *parent, String::new(), Vec::new(), None));
    let mut plans = tree.add_mounts(machine, &registry);
    let connections = std::mem::take(&mut machine.link.registry.connections);
    // No message arrives on a connection that was turned away.
    for (style, socket, applied) in connections.iter().cloned() {
        let tests = Middleware { order: 0, ordered: false, prefixes: Vec::new(), applied, style: Some(style) };
        tree.middleware.entry(socket).or_default().push(tests);
    }
    let certain: FxHashSet<Site> =
        registry.routes.iter().filter(|route| route.certain).map(|route| route.site).collect();
    let mut routes = Vec::new();
    for route in registry.routes.iter().filter(|route| route.certain || !certain.contains(&route.site)) {
        let handler = machine.settle(route.handler.clone());
        let handler = only_namesake(machine, &handler).unwrap_or(handler);
        let handler = controllers::with_instance(machine.program, views::with_wrapped(machine, handler));
        match tree.router_in(&handler) {
            Some(child) => tree.mount(
                child,
                route.router,
                route.path.as_ref().map(paths::text_of).unwrap_or_default(),
                route.middleware.clone(),
                Some(route.after_mounts),
            ),
            None => routes.push(RouteDeclaration { handler, ..route.clone() }),
        }
    }
    routes.iter().for_each(|route| plans.extend(tree.plans_for(machine, &registry, route)));
    for (style, _, Applied { value, site }) in connections {
        if value.closures().all(|it| machine.program.function(it.function).body().params.len() < 2) {
            continue;
        }
        let style = machine.program.library(machine.program.language(site.function.unit)).style(style);
        let plan = |style| Plan::new(style, "EVENT", "connection".to_owned(), site, Standing::Recognised);
        plans.extend(style.map(|style| plan(style).calling(&value, machine.program)));
    }
    let mut seen = FxHashSet::default();
    plans.retain(|plan| seen.insert((plan.method.clone(), plan.route.clone(), plan.handler)));
    plans
}

/// A handler on an object that bugb lost track of is the project's one function of that name that takes a request.
fn only_namesake(machine: &mut Machine, handler: &Value) -> Option<Value> {
    let name = handler.foreigns().find(|node| !node.imported && node.args.is_none()).filter(|_| !handler.links())?.step;
    let fits = |closure: &&Arc<Closure>| {
        let function = machine.program.function(closure.function);
        function.header.name == name && WORDS.request_param.matches(&function.outline.first_param)
    };
    let found: Vec<_> = machine.definitions.closures.iter().filter(fits).cloned().collect();
    if let [only] = &found[..] { Some(machine.bound_to_instance(only)) } else { None }
}

impl Tree {
    /// `router.routes()` and `router.urls` stand for the router.
    fn router_in(&self, value: &Value) -> Option<RouterId> {
        let ids =
            value.foreigns().filter(|_| !value.is_function()).flat_map(|node| node.chain().take(3)).map(|node| node.id);
        ids.into_iter().find(|id| self.routers.contains(id))
    }

    fn mount(
        &mut self,
        child: RouterId,
        parent: RouterId,
        prefix: String,
        middleware: Vec<Applied>,
        after_mounts: Option<usize>,
    ) {
        let edges = self.edges.entry(child).or_default();
        if child != parent && edges.iter().all(|edge| edge.parent != parent || edge.prefix != prefix) {
            edges.push(Edge { parent, prefix, middleware, after_mounts });
        }
    }

    fn add_routers(&mut self, machine: &mut Machine, registry: &Registry) {
        for router in &registry.routers {
            let layers = router.middleware.iter().map(|applied| (applied.clone(), None, true)).collect();
            let path = router.prefix.as_ref().map(paths::text_of).unwrap_or_default();
            self.own.insert(
                router.id,
                Way { keyed: path.clone(), path, layers, schema: router.schema.clone(), is_keyed: false },
            );
            router.parent.into_iter().for_each(|parent| self.mount(router.id, parent, String::new(), Vec::new(), None));
            if let Some(children) = &router.children {
                machine.restart(router.site);
                self.add_children(machine, router.id, router.row.listed_in, children, "", 4);
            }
        }
    }

    fn add_children(
        &mut self,
        machine: &mut Machine,
        parent: RouterId,
        listed_in: Option<Name>,
        children: &Value,
        prefix: &str,
        depth: u32,
    ) {
        let children = machine.settle(children.clone());
        if let Some(child) = self.router_in(&children) {
            return self.mount(child, parent, prefix.to_owned(), Vec::new(), None);
        }
        let mut inner = Vec::new();
        for shape in children.shapes().iter().filter(|_| depth > 0) {
            match (shape, listed_in) {
                (Shape::Object(id), _) if machine.heap.get(*id).is_container() => {
                    let object = machine.heap.get(*id);
                    inner.extend(object.fields.iter().map(|(name, child)| (format!("{prefix}{name}."), child.clone())));
                    inner.extend(
                        object.items.iter().chain(&object.rest).map(|child| (prefix.to_owned(), child.clone())),
                    );
                }
                (Shape::Module(module), Some(name)) => {
                    inner.extend(machine.module_member(*module, name).map(|list| (prefix.to_owned(), list)))
                }
                _ => {}
            }
        }
        if let Some(dotted) = children.text().filter(|name| name.contains('.') && listed_in.is_some() && depth > 0) {
            inner.push((prefix.to_owned(), machine.import_dotted(machine.site.function.unit, dotted)));
        }
        inner
            .iter()
            .for_each(|(prefix, child)| self.add_children(machine, parent, listed_in, child, prefix, depth - 1));
    }

    /// Also gives a plan for each middleware function, so that its own flaws are found once.
    fn add_mounts(&mut self, machine: &mut Machine, registry: &Registry) -> Vec<Plan> {
        let mut plans = Vec::new();
        for (order, mount) in registry.mounts.iter().enumerate().filter(|(_, mount)| mount.row.global.is_none()) {
            machine.restart(mount.site);
            let prefixes: Vec<_> = mount
                .prefix
                .iter()
                .flat_map(|prefix| machine.flatten(prefix, 1))
                .map(|prefix| paths::text_of(&prefix))
                .collect();
            let prefix = prefixes.first().cloned().unwrap_or_default();
            if mount.row.moves {
                self.own.entry(mount.router).or_default().path.clone_from(&prefix);
            }
            let items: Vec<_> = mount
                .items
                .iter()
                .map(|item| Applied { value: machine.settle(item.clone()), site: mount.site })
                .collect();
            let (children, layers): (Vec<_>, Vec<_>) =
                items.into_iter().partition(|item| self.router_in(&item.value).is_some());
            let only_children = !mount.row.ordered && !children.is_empty();
            for child in children.iter().filter_map(|child| self.router_in(&child.value)).collect::<Vec<_>>() {
                self.mount(
                    child,
                    mount.router,
                    prefix.clone(),
                    if only_children { layers.clone() } else { Vec::new() },
                    Some(order + 1),
                );
            }
            for applied in layers.into_iter().filter(|_| !only_children) {
                if let Some(style) = mount
                    .row
                    .style
                    .and_then(|style| machine.library().style(style))
                    .filter(|_| applied.value.is_function())
                {
                    plans.push(
                        Plan::new(style, "USE", paths::finished(&prefix, true), mount.site, Standing::Unlisted)
                            .calling(&applied.value, machine.program),
                    );
                }
                let middleware = Middleware {
                    order,
                    ordered: mount.row.ordered,
                    prefixes: prefixes.clone(),
                    applied,
                    style: mount.row.style,
                };
                self.middleware.entry(mount.router).or_default().push(middleware);
            }
        }
        plans
    }

    fn ways(&self, router: RouterId, mut way: Way, after_mounts: usize, visited: &mut Vec<RouterId>) -> Vec<Way> {
        let covers = |layer: &&Middleware| {
            (!layer.ordered || layer.order < after_mounts)
                && (layer.prefixes.is_empty() || layer.prefixes.iter().any(|prefix| paths::is_under(&way.path, prefix)))
        };
        let mounted: Vec<_> = self
            .middleware
            .get(&router)
            .into_iter()
            .flatten()
            .filter(covers)
            .map(|layer| (layer.applied.clone(), layer.style, true))
            .collect();
        way.layers.splice(0..0, mounted);
        if let Some(own) = self.own.get(&router) {
            way = Way {
                path: paths::join(&own.path, &way.path),
                keyed: way.keyed_under(&own.keyed),
                is_keyed: way.is_keyed,
                layers: [own.layers.clone(), way.layers].concat(),
                schema: way.schema.or(own.schema.clone()),
            };
        }
        way.is_keyed |= self.bare.contains(&router);
        visited.push(router);
        let edges: Vec<_> =
            self.edges.get(&router).into_iter().flatten().filter(|edge| !visited.contains(&edge.parent)).collect();
        let mut ways = Vec::new();
        for edge in edges {
            if ways.len() <= Limit::Mountings.most() {
                let layers = edge
                    .middleware
                    .iter()
                    .map(|applied| (applied.clone(), None, true))
                    .chain(way.layers.iter().cloned())
                    .collect();
                let (path, keyed) = (paths::join(&edge.prefix, &way.path), way.keyed_under(&edge.prefix));
                let longer = Way { path, keyed, layers, schema: way.schema.clone(), is_keyed: way.is_keyed };
                ways.extend(self.ways(edge.parent, longer, edge.after_mounts.unwrap_or(after_mounts), visited));
            }
        }
        visited.pop();
        if ways.is_empty() { vec![way] } else { ways }
    }

    fn plans_for(&self, machine: &mut Machine, registry: &Registry, route: &RouteDeclaration) -> Vec<Plan> {
        machine.restart(route.site);
        let Some(style) = machine.library().style(route.row.style) else { return Vec::new() };
        let mut start = Way {
            layers: route.middleware.iter().map(|applied| (applied.clone(), None, false)).collect(),
            schema: route.schema.clone(),
            ..Way::default()
        };
        if let Some((_, builder)) = registry.inherits.iter().find(|(id, _)| *id == route.router) {
            start = self.ways(*builder, start, usize::MAX, &mut Vec::new()).swap_remove(0);
        }
        let mut own_paths: Vec<_> =
            route.path.iter().flat_map(|path| machine.flatten(path, 1)).map(|path| paths::text_of(&path)).collect();
        let is_path_known = route.path.as_ref().is_some_and(|path| path.text().is_some())
            || own_paths.iter().any(|path| !path.is_empty());
        if style.kind == EntryKind::CommandLine {
            // `pack <folder>` is the command `pack`.
            own_paths.iter_mut().for_each(|usage| usage.truncate(usage.find(' ').unwrap_or(usage.len())));
        }
        if own_paths.is_empty() {
            let name = route
                .handler
                .closures()
                .next()
                .map(|closure| machine.program.function(closure.innermost().function).header.name);
            own_paths.push(
                name.filter(|_| style.kind != EntryKind::Http && !route.row.standalone).unwrap_or_default().to_string(),
            );
        }
        let ways = own_paths.into_iter().flat_map(|path| {
            let ways = self.ways(
                route.router,
                Way { keyed: path.clone(), path, ..start.clone() },
                route.after_mounts,
                &mut Vec::new(),
            );
            if ways.len() > Limit::Mountings.most() {
                machine.note_limit(Limit::Mountings);
            }
            ways.into_iter().take(Limit::Mountings.most())
        });
        let mut plans = Vec::new();
        for mut way in ways.collect::<Vec<_>>() {
            if route.row.exported {
                way.path = exported_name(machine, route, style.keyed_as.is_some()).unwrap_or_default();
                way.keyed.clone_from(&way.path);
            }
            let mut plan = Plan::new(
                style,
                &route.method,
                paths::finished(&way.path, style.kind == EntryKind::Http),
                route.site,
                Standing::Declared,
            );
            if way.keyed != way.path {
                plan.keyed_as = Some(format!("{} {}", plan.method, paths::finished(&way.keyed, true)));
            }
            let layer = |(applied, named, shared): (Applied, Option<Name>, bool)| PlannedLayer {
                applied,
                style: layer_style(machine, style, named),
                shared,
            };
            plan.layers = way.layers.into_iter().map(layer).collect();
            (plan.schema, plan.validated) = (way.schema, route.validated.clone());
            plan.params = plan.params.filter(|_| is_path_known);
            plan.group = digest((
                route.site.function.unit,
                (!route.row.standalone).then(|| self.declaring_router(route.router)),
            ));
            plans.extend(views::expand(machine, plan, &route.handler));
        }
        plans
    }

    /// `router.route("/x")` makes a router for one path, whose siblings are its parent's other routes.
    fn declaring_router(&self, router: RouterId) -> RouterId {
        self.edges
            .get(&router)
            .and_then(|edges| edges.iter().find(|edge| edge.after_mounts.is_none()))
            .map_or(router, |edge| edge.parent)
    }
}

/// The name under which its file exports a route that no router lists. With `is_nested`, it may be in an object.
fn exported_name(machine: &Machine, route: &RouteDeclaration, is_nested: bool) -> Option<String> {
    let exports = machine.exports(route.site.function.unit);
    let fields =
        |holder: &Value| holder.objects().flat_map(|id| machine.heap.get(id).fields.to_vec()).collect::<Vec<_>>();
    let name_in = |holder: &Value| {
        let is_it = |(_, value): &(Name, Value)| value.foreigns().any(|node| node.id == route.router);
        fields(holder).into_iter().find(is_it).map(|(name, _)| name.to_string())
    };
    let nested = |(outer, holder): (Name, Value)| Some(format!("{outer}.{}", name_in(&holder)?));
    name_in(&exports).or_else(|| fields(&exports).into_iter().filter(|_| is_nested).find_map(nested))
}

/// Middleware that is mounted with another framework's conventions keeps them.
fn layer_style(machine: &Machine, route: &Arc<Style>, named: Option<Name>) -> Arc<Style> {
    named.and_then(|style| machine.library().style(style)).unwrap_or(route).clone()
}

//! Routes that the program lists as data, where bugb does not see the list reach a router.

use rustc_hash::FxHashSet;

use super::controllers::class_named;
use super::guessed::keeping_keys;
use super::handovers::{Form, Handover, as_layers, function_of, method_of, takes_request};
use super::plan::{Plan, Target};
use super::state::Machine;
use super::{paths, views};
use crate::analysis::domain::digest;
use crate::analysis::domain::heap::{Kind, Object};
use crate::analysis::domain::value::{Applied, ObjectId, Value};
use crate::analysis::facts::Standing;
use crate::analysis::program::project::FileRole;
use crate::analysis::words::{List, WORDS};
use crate::syntax::ir::Name;

fn path_in(value: &Value) -> Option<Name> {
    value.text().filter(|text| text.starts_with('/') || text.starts_with("^/"))
}

/// `("/notes", Notes)`, or one long list of such pairs, in which a class may be given by its name.
pub(super) fn views(machine: &mut Machine, declared: &[Plan]) -> Vec<Plan> {
    let class_of = |plan: &Plan| if let Target::View { class, .. } = plan.target { Some(class) } else { None };
    let (taken, mut seen): (FxHashSet<_>, _) = (declared.iter().filter_map(class_of).collect(), FxHashSet::default());
    let lists = machine.heap.made().iter().filter(|it| it.items.first().and_then(path_in).is_some());
    let pairs = lists.flat_map(|list| list.items.chunks_exact(2)).filter_map(|pair| {
        let name = pair[1].text().filter(|name| !name.contains('/') && name.contains(char::is_uppercase));
        let class = machine.class_info(&pair[1]).map(|(class, _)| class).or_else(|| class_named(machine, &name?));
        path_in(&pair[0]).zip(class)
    });
    let pairs: Vec<_> = pairs.filter(|pair| !taken.contains(&pair.1) && seen.insert(*pair)).collect();
    pairs.into_iter().flat_map(|(path, class)| view_plans(machine, &path, class)).flatten().collect()
}

fn view_plans(machine: &mut Machine, path: &str, class: ObjectId) -> Option<Vec<Plan>> {
    let (program, info) = (machine.program, machine.heap.get(class).class()?.clone());
    machine.restart(info.site);
    let unit = Some(info.site.function.unit).filter(|unit| program.role(*unit) == FileRole::Application)?;
    let (path, style) = (paths::finished(path, true), machine.library().style("unknown.view".into())?);
    // A library's view that no route names is known by its class's name, and its keys hold that.
    let name = (!views::view_rows(machine, class).is_empty()).then(|| info.syntax.name.to_string());
    let plan = Plan::new(style, "ANY", name.clone().unwrap_or(path.clone()), info.site, Standing::Declared);
    let plans = views::expand(machine, Plan { group: digest(unit), ..plan }, &class.into());
    let placed = plans.into_iter().map(|mut plan| {
        if let Some(name) = &name {
            let suffix = plan.route.trim_start_matches('/').trim_start_matches(name.as_str());
            plan.move_to(paths::join(&path, suffix));
        }
        keeping_keys(program, plan)
    });
    Some(placed.collect())
}

/// `{ method: "GET", path: "/notes", handler }` and `("GET", "/notes", handler)`.
pub(super) fn functions(machine: &Machine) -> Vec<Handover> {
    machine.heap.made().iter().filter_map(|row| listed_function(machine, row)).collect()
}

fn listed_function(machine: &Machine, row: &Object) -> Option<Handover> {
    let field = |names: &List| names.iter().find_map(|name| row.field(name));
    let (handler, path, method, middleware) = match row.kind {
        Kind::Plain => {
            let handler = field(&WORDS.handler_option).filter(|it| it.is_function())?;
            (handler, path_in(field(&WORDS.label_option)?)?, field(&WORDS.method_option), field(&WORDS.layer_option))
        }
        Kind::List => {
            let handler = row.items.last().filter(|it| it.is_function())?;
            (handler, row.items.iter().take(2).find_map(path_in)?, row.items.first(), None)
        }
        _ => return None,
    };
    let site = machine.program.site(function_of(handler).filter(|_| takes_request(machine.program, handler))?);
    let layers =
        as_layers(machine, middleware.into_iter()).into_iter().map(|layer| Applied { site, ..layer }).collect();
    let form = Form::Route { method: method_of(machine, Name::default(), method), path: path.to_string() };
    Some(Handover { registrar: Name::default(), is_own: true, form, handler: handler.clone(), layers, site })
}

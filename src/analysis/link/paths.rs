//! The text of routes: joining prefixes, and what their parameters rule out.

use super::route_facts::RouteParam;
use crate::analysis::domain::value::{HOLE, Value};
use crate::analysis::route::{self, Accepts, Parameter};
use crate::analysis::taint::Pattern;
use crate::analysis::words::WORDS;
use crate::rules::models::Kinds;
use crate::syntax::ir::Constant;

pub fn text_of(path: &Value) -> String {
    match path.constant() {
        Some(Constant::Pattern { source, .. }) => source.replace("\\/", "/"),
        _ => path.template().unwrap_or_default().to_owned(),
    }
}

pub fn join(prefix: &str, path: &str) -> String {
    let (prefix, path) = (prefix.trim_end_matches('$'), path.trim_start_matches('^').trim_end_matches('$'));
    let prefix = prefix.trim_start_matches('^');
    match (prefix, path) {
        (only, "") | ("", only) => only.to_owned(),
        _ if prefix.ends_with('.') => [prefix, path].concat(),
        (_, "/") if !prefix.ends_with('/') => prefix.to_owned(),
        _ => format!("{}/{}", prefix.trim_end_matches('/'), path.trim_start_matches('/')),
    }
}

/// A leading unknown part is a configured base path. Others are shown as `…`.
pub fn finished(path: &str, is_url: bool) -> String {
    let path = path.trim_start_matches([HOLE, '^']).trim_end_matches('$');
    let path = if is_url {
        format!("/{}", path.trim_start_matches([HOLE, '/']))
    } else {
        path.trim_end_matches('.').to_owned()
    };
    path.replace(HOLE, "…")
}

/// Whether a mount at `prefix` covers `path`. A parameter stands for any part.
pub fn is_under(path: &str, prefix: &str) -> bool {
    let parts = |text: &'_ str| text.split('/').filter(|part| !part.is_empty()).map(str::to_owned).collect::<Vec<_>>();
    let (path, prefix) = (parts(path), parts(prefix.trim_end_matches(['*', '/'])));
    prefix.len() <= path.len()
        && prefix.iter().zip(&path).all(|(wanted, part)| wanted == part || wanted.starts_with([':', '*']))
}

/// The parameters whose values the route describes, or `None` if a part of the route is not known.
pub fn params(route: &str) -> Option<Vec<RouteParam>> {
    let param = |Parameter { name, accepts, .. }| match accepts {
        Accepts::Unstated => None,
        Accepts::Converter(converter) => Some(converted(name, converter)),
        Accepts::Pattern(pattern) => Some(matching(name, pattern)),
    };
    (!route.contains('…')).then(|| route::declared(route).filter_map(param).collect())
}

fn converted(name: &str, converter: &str) -> RouteParam {
    let (clears, doubts) = match converter.split('(').next().unwrap_or_default() {
        strict if WORDS.strict_converter.has(strict) => (Kinds::ALL, Kinds::NONE),
        "path" => (Kinds::NONE, Kinds::NONE),
        // One segment holds no slash, so it can climb one folder at most and name no other site.
        "" | "str" | "string" => (Kinds::ABSOLUTE, Kinds::PATHS | crate::rules::models::SinkKind::Redirect.into()),
        _ => (Kinds::NONE, Kinds::ALL),
    };
    RouteParam { name: name.into(), clears, doubts }
}

fn matching(name: &str, pattern: &str) -> RouteParam {
    let clears = Pattern::of(&Value::of_text(pattern.into()), true).map_or(Kinds::NONE, |pattern| pattern.captures());
    RouteParam { name: name.into(), clears, doubts: Kinds::NONE }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::models::SinkKind;

    #[test]
    fn reads_each_frameworks_parameters() {
        let params = params(r"/a/<int:id>/{file:path}/(?P<year>\d{4})/(.*)/(?:x)").unwrap();
        let seen: Vec<_> = params.iter().map(|param| (param.name.as_str(), param.clears.has(SinkKind::Sql))).collect();
        assert_eq!(seen, [("id", true), ("file", false), ("year", true), ("", false)]);
    }
}

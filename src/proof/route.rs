//! From a route to the path of a request, and back.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::analysis::route::{self, declared};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub fn parameters(route: &str) -> Vec<&str> {
    route::parameters(route).collect()
}

/// The last fixed segment before a parameter, or of the whole route: `notes` in `/notes/:id`.
pub fn collection<'a>(route: &'a str, parameter: &str) -> &'a str {
    let own = declared(route).find(|found| !parameter.is_empty() && found.name == parameter);
    route[..own.map_or(route.len(), |own| own.place.start)]
        .rsplit('/')
        .find(|segment| !segment.is_empty())
        .unwrap_or("")
}

/// The path of a request, or `None` for a route that is a pattern with no one path.
pub fn fill(route: &str, value: impl Fn(&str) -> String) -> Option<String> {
    let (mut path, mut end) = (String::new(), 0);
    for parameter in declared(route).filter(|parameter| !parameter.name.is_empty()) {
        path += &route[end..parameter.place.start];
        path.extend(utf8_percent_encode(&value(parameter.name), ESCAPED));
        end = parameter.place.end;
    }
    // What is left of a regular expression's anchors, and of Express's optional parts.
    let path = (path + &route[end..]).replace("/?", "/").replace("\\.", ".").replace(['^', '$', '{', '}'], "");
    (!path.contains(|c| "*?+()[]<>\\|#".contains(c))).then(|| format!("/{}", path.trim_start_matches('/')))
}

/// Whether the parameter's converter takes only a UUID.
pub fn takes_uuid(route: &str, parameter: &str) -> bool {
    declared(route).any(|found| found.name == parameter && route[found.place].contains("uuid"))
}

/// Whether a request's path could be one of this route's.
pub fn matches(route: &str, path: &str) -> bool {
    values(route, path).is_some()
}

/// The parameters that a request's path gives this route, if it could be one of its. A parameter that shares its
/// segment with another is left out.
pub fn values<'a>(route: &'a str, path: &str) -> Option<Vec<(&'a str, String)>> {
    const ANY: &str = "%00";
    let pattern = fill(route, |_| "\0".into())?;
    let (own, other): (Vec<_>, Vec<_>) =
        (pattern.trim_matches('/').split('/').collect(), path.trim_matches('/').split('/').collect());
    let (mut names, mut found) = (parameters(route).into_iter(), Vec::new());
    for (own, other) in own.iter().zip(&other).filter(|(own, other)| own != other || own.contains(ANY)) {
        let (before, after) = (own.split_once(ANY)?.0, own.rsplit_once(ANY)?.1);
        let value = other.strip_prefix(before)?.strip_suffix(after).filter(|value| !value.is_empty())?;
        if let [name] = names.by_ref().take(own.matches(ANY).count()).collect::<Vec<_>>()[..] {
            found.push((name, percent_decode_str(value).decode_utf8_lossy().into_owned()));
        }
    }
    (own.len() == other.len()).then_some(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_request() {
        let spellings = [
            "/notes/<int:id>",
            "notes/<id>",
            "/notes/<string(length=2):id>",
            "/notes/<own:id>",
            "/notes/<id:path>",
            "/notes/<id:re:[a-z]+>",
            "/notes/<id:[a-z]+>",
            "/notes/{id}",
            "/notes/{id:path}",
            "/notes/:id",
            r"/notes/:id(\d+)",
            "/notes/:id?",
            "/notes{/:id}",
            "/notes/*id",
            "/notes/[id]",
            "/notes/[[...id]]",
            r"^notes/(?P<id>[0-9]{1,4})$",
        ];
        for route in spellings {
            assert_eq!(fill(route, |name| format!("../{name} 1")).as_deref(), Some("/notes/..%2Fid%201"), "{route}");
            assert_eq!(parameters(route), ["id"], "{route}");
            assert!(matches(route, "/notes/7/") && !matches(route, "/notes/7/edit"), "{route}");
        }
        let found = values("/teams/<team>/notes/:id.json", "/teams/a%20b/notes/7.json");
        assert_eq!(found, Some(vec![("team", "a b".into()), ("id", "7".into())]));
        assert_eq!(fill("/files/(a|b)/.*", |_| String::new()), None);
        assert_eq!(parameters("/<path:path>/<string:slug>/<day:int>"), ["path", "slug", "day"]);
        assert_eq!(collection("/teams/:team/notes/:id/edit", "id"), "notes");
    }
}

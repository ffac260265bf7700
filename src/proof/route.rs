//! Routes in each framework's own spelling: `/notes/<int:id>`, `/notes/{id}`, `/notes/:id`, `/notes/[id]`.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use regex::{Captures, Regex};

static PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    let spellings = [
        r"\(\?P<(\w+)>[^)]*\)",
        // Flask and Django put the converter first. Bottle and Sanic put it last.
        r"<(?:int|float|path|str|string|slug|uuid|any)(?:\([^<>]*\))?:(\w+)>",
        r"<(\w+):(?:(?:int|float|path|str|slug|uuid|alpha|ymd)|re:[^<>]*|[^<>:]*[^\w<>:][^<>:]*)>",
        r"<(?:[^<>:]+:)?(\w+)>",
        r"\{(\w+)(?::[^}]*)?\}",
        r"\[+(?:\.\.\.)?(\w+)\]+",
        r"[:*](\w+)(?:\([^)]*\))?[?*+]?",
    ];
    Regex::new(&spellings.join("|")).expect("a valid pattern")
});
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

fn name<'a>(parameter: &Captures<'a>) -> &'a str {
    parameter.iter().skip(1).flatten().next().map_or("", |name| name.as_str())
}

pub fn parameters(route: &str) -> Vec<&str> {
    PARAMETER.captures_iter(route).map(|parameter| name(&parameter)).collect()
}

/// The last fixed segment before a parameter, or of the whole route: `notes` in `/notes/:id`.
pub fn collection<'a>(route: &'a str, parameter: &str) -> &'a str {
    let own = PARAMETER.captures_iter(route).find(|found| name(found) == parameter).and_then(|found| found.get(0));
    route[..own.map_or(route.len(), |own| own.start())].rsplit('/').find(|segment| !segment.is_empty()).unwrap_or("")
}

/// The path of a request, or `None` for a route that is a pattern with no one path.
pub fn fill(route: &str, value: impl Fn(&str) -> String) -> Option<String> {
    let encoded = |parameter: &Captures| utf8_percent_encode(&value(name(parameter)), ESCAPED).to_string();
    // What is left of a regular expression's anchors, and of Express's optional parts.
    let path =
        PARAMETER.replace_all(route, encoded).replace("/?", "/").replace("\\.", ".").replace(['^', '$', '{', '}'], "");
    (!path.contains(|c| "*?+()[]<>\\|#".contains(c))).then(|| format!("/{}", path.trim_start_matches('/')))
}

/// Whether a request's path could be one of this route's.
pub fn matches(route: &str, path: &str) -> bool {
    const ANY: &str = "%00";
    let Some(pattern) = fill(route, |_| "\0".into()) else { return false };
    let (own, other): (Vec<_>, Vec<_>) =
        (pattern.trim_matches('/').split('/').collect(), path.trim_matches('/').split('/').collect());
    own.len() == other.len() && own.iter().zip(other).all(|(own, other)| *own == other || own.contains(ANY))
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
        assert_eq!(fill("/files/(a|b)/.*", |_| String::new()), None);
        assert_eq!(parameters("/<path:path>/<string:slug>/<day:int>"), ["path", "slug", "day"]);
        assert_eq!(collection("/teams/:team/notes/:id/edit", "id"), "notes");
    }
}

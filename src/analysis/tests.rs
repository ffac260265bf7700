use std::sync::Arc;

use super::{FileRole, Project, Unit, analyse};
use crate::rules::Rules;
use crate::syntax::facts::Dialect;
use crate::syntax::read_facts;

const GUARDS: [(&str, &str); 2] = [
    ("app.js", include_str!("../../tests/formats/guards-1/app.js")),
    ("app.py", include_str!("../../tests/formats/guards-1/app.py")),
];

fn project(files: &[(&str, &str)], rules: &Rules) -> Project {
    let unit = |(path, text): &(&str, &str)| {
        let dialect = Dialect::of_path(path).unwrap();
        let facts = Arc::new(read_facts(text.as_bytes(), dialect, rules).unwrap());
        Unit { path: (*path).to_owned(), dialect, role: FileRole::Application, facts }
    };
    Project { units: files.iter().map(unit).collect(), ..Project::default() }
}

/// The sample was written by bugb 0.1.0. If this fails, the entitlements that users hold have gone stale.
#[test]
fn guards_keep_their_digests_of_version_1() {
    let rules = Rules::load(&[]).unwrap();
    let (pinned, mut digests) = (include_str!("../../tests/formats/guards-1/digests.txt"), String::new());
    for point in analyse(&project(&GUARDS, &rules), &rules, None, &|_| ()).0.entry_points {
        for guard in &point.guards {
            // Where bugb now reads a role that 0.1.0 did not, an entitlement is matched with the earlier reading.
            let earlier = guard.earlier.iter().map(|(_, digest)| digest).find(|digest| pinned.contains(*digest));
            digests += &format!("{} {}\n", earlier.unwrap_or(&guard.digest), point.label());
        }
    }
    assert_eq!(digests, pinned);
}

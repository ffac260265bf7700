//! A small application with a role, shared by the tests of the model, the rubric and entitlements.

use serde_json::Value;

use crate::support::Project;

pub const THREATS: &str = "\
# @asset Console.Export (#export) -- \"Writes exports to disk\"
# @threat Path_Traversal (#path-traversal) [high] cwe:CWE-22
# @actor Operator (#operator) -- \"Runs the installation\"
# @boundary between Internet and #export (#edge)
";

/// `operator_only` tests the role on line 8, and `signed_in` the login on line 17.
pub const GUARDS: &str = "\
from functools import wraps
from flask import abort, session


def operator_only(view):
    @wraps(view)
    def checked(*args, **kwargs):
        if session.get('role') != 'operator':
            abort(403)
        return view(*args, **kwargs)
    return checked


def signed_in(view):
    @wraps(view)
    def checked(*args, **kwargs):
        if 'user_id' not in session:
            abort(401)
        return view(*args, **kwargs)
    return checked
";

pub const HEAD: &str = "\
from flask import Flask, request
from flask_wtf import CSRFProtect
from guards import operator_only, signed_in
app = Flask(__name__)
";

/// A route with a path traversal. `above` and `guard` are whole lines, or empty.
pub fn route(name: &str, above: &str, guard: &str) -> String {
    format!(
        "\n\n{above}@app.post('/{name}')\n{guard}def {name}():\n    \
         open(request.form['target'], 'w').write('export')\n    return 'done'\n"
    )
}

/// `console.py` with `POST /export` for operators.
pub fn console(above: &str) -> String {
    format!("{HEAD}{}", route("export", above, "@operator_only\n"))
}

/// Published with the hook installed, and with no route yet.
pub fn project() -> Project {
    Project::published(&[("threats.py", THREATS), ("guards.py", GUARDS), ("console.py", HEAD)])
}

impl Project {
    /// Triages the working tree, and returns the assessment of the one finding that `route` leads to.
    pub fn assess_route(&self, route: &str) -> Value {
        let run = self.bugb(&["triage"]);
        assert!(run.status < 2, "{run:?}");
        let from_route = |finding: &Value| finding["verdict"]["trace"][0]["note"] == route;
        let found: Vec<Value> = self.findings().into_iter().filter(from_route).collect();
        assert_eq!(found.len(), 1, "{route} in {:#?}", self.findings());
        let assessments = self.report("triage.json")["assessments"].as_array().unwrap().clone();
        assessments.into_iter().find(|assessment| assessment["key"] == found[0]["key"]).unwrap()
    }

    pub fn key_of(&self, route: &str) -> String {
        self.assess_route(route)["key"].as_str().unwrap().to_owned()
    }

    pub fn edit(&self, path: &str, old: &str, new: &str) {
        let text = self.read(path);
        assert!(text.contains(old), "{old:?} is not in {text}");
        self.write(path, text.replacen(old, new, 1));
    }

    /// Runs bugb with arguments that hold no spaces.
    pub fn bugb_line(&self, line: &str) -> crate::support::Run {
        self.bugb(&line.split(' ').collect::<Vec<_>>())
    }
}

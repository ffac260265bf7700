//! Every rule's examples, secrets, and a project's own queries.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::support::Project;

const OWN_RULE: (&str, &str) = (".bugb/rules/raw-query.toml", include_str!("../../fixtures/rules/own/raw-query.toml"));
const OWN_QUERY: (&str, &str) =
    (".bugb/rules/raw-query.python.scm", include_str!("../../fixtures/rules/own/raw-query.python.scm"));

#[derive(Deserialize)]
struct Rule {
    id: String,
    examples: BTreeMap<String, Example>,
}

#[derive(Deserialize)]
struct Example {
    flawed: String,
    repaired: String,
}

fn catalogue() -> Vec<Rule> {
    let files = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("queries/rules")).unwrap();
    let paths = files.map(|file| file.unwrap().path()).filter(|path| path.extension().unwrap() == "toml");
    paths.map(|path| toml::from_str(&fs::read_to_string(path).unwrap()).unwrap()).collect()
}

/// Made at run time, so that the repository holds no token.
fn random(length: usize) -> String {
    const ALPHABET: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    (0..length).map(|index| ALPHABET[Sha256::digest([index as u8])[0] as usize % ALPHABET.len()] as char).collect()
}

/// The rules that report a program.
fn reported(language: &str, program: &str) -> Vec<String> {
    let fill = |text: String, length| text.replace(&format!("<{length} random characters>"), &random(length));
    let project = Project::folder();
    project.write(
        if language == "python" { "app.py" } else { "app.js" },
        [16, 32, 36].into_iter().fold(program.to_owned(), fill),
    );
    let run = project.bugb(&["triage", "--format", "json"]);
    assert!(run.status < 2, "{run:?}");
    assert_eq!(project.report("findings.json")["coverage"]["analysed"], 1, "{program}");
    project.all_findings().iter().map(|finding| finding["rule"].as_str().unwrap().to_owned()).collect()
}

/// The examples, as `rule.language`, for which `wrong` holds.
fn examples_where(wrong: impl Fn(&String, &str, &Example) -> bool) -> Vec<String> {
    let mut names = Vec::new();
    for Rule { id, examples } in catalogue() {
        assert!(!examples.is_empty(), "{id} has no example");
        let found = examples.iter().filter(|(language, example)| wrong(&id, language, example));
        names.extend(found.map(|(language, _)| format!("{id}.{language}")));
    }
    names.sort();
    names
}

#[test]
fn each_rule_reports_its_flawed_examples() {
    let missed = examples_where(|id, language, example| !reported(language, &example.flawed).contains(id));
    assert_eq!(missed, [""; 0]);
}

#[test]
fn no_rule_reports_a_repaired_example() {
    // A short example sets up no CSRF protection unless that is its subject.
    let counts = |rule: &String, id: &String| rule == id || rule != "missing-csrf-protection";
    let noisy = examples_where(|id, language, example| {
        reported(language, &example.repaired).iter().any(|rule| counts(rule, id))
    });
    assert_eq!(noisy, [""; 0]);
}

#[test]
fn an_operator_in_a_filter_does_not_hide_the_owners_column() {
    let program = "\
const app = require('express')();
const orders = new (require('mongodb').MongoClient)(process.env.DATABASE).db().collection('orders');

app.get('/orders/:userId', async (req, res) => {
  if (!req.session.userId) return res.sendStatus(401);
  const userId = parseInt(req.params.userId);
  const filter = () => {
    if (req.query.large) return { $where: `this.userId == ${userId} && this.total > 100` };
    return { userId };
  };
  res.json(await orders.find(filter()).toArray());
});
";
    assert_eq!(reported("javascript", program), ["idor"]);
}

#[test]
fn only_a_certain_match_stops_a_push() {
    let project = Project::published(&[("client.py", "import requests\n")]);
    project.commit(&[("client.py", "import requests\nif allowed:\n    requests.get(URL, verify=False)\n")]);
    project.push().expect_status(0);
    assert_eq!(project.findings()[0]["verdict"]["status"], "matched");

    project.commit(&[("billing.py", "import requests\nrequests.post(url, verify=False)\n")]);
    project.push().expect_status(1).expect_text("billing.py");
}

#[test]
fn a_database_url_stops_a_push_when_its_password_is_generated() {
    let url = |password: &str| format!("QUEUE=amqps://shop:{password}@queue.shop.test/orders\n");
    let project = Project::published(&[("README.md", "A shop.\n")]);
    project.commit(&[("staging.env", &url("orders_reader7"))]);
    project.push().expect_status(0);
    assert_eq!(project.findings()[0]["verdict"]["confidence"], "medium");

    project.commit(&[("live.env", &url(&random(24)))]);
    project.push().expect_status(1).expect_text("live.env");
}

#[test]
fn no_format_shows_a_secret_or_a_credential() {
    let (value, dashes) = (random(200), "-----");
    let (token, password, key, body) = (&value[..36], &value[40..52], &value[60..72], &value[80..]);
    let project = Project::new();
    project.commit(&[
        (".env", &format!("GITHUB_TOKEN=ghp_{token}\n")),
        ("key.pem", &format!("{dashes}BEGIN PRIVATE KEY{dashes}\n{body}\n{dashes}END PRIVATE KEY{dashes}\n")),
        ("app.py", &format!("PASSWORD = '{password}'\ntoken = jwt.encode(\n    claims,\n    '{key}',\n)\n")),
    ]);
    for format in ["text", "json", "sarif", "markdown", "html"] {
        let run = project.bugb(&["triage", "--all", "--format", format]).expect_status(1);
        assert_eq!(project.findings().len(), 4);
        let all = [run.stdout, run.stderr, project.read("report/findings.json"), project.read("report/triage.json")];
        for secret in [token, password, key, body] {
            assert!(!all.concat().contains(&secret[..10]), "{format} shows {secret}");
        }
    }
}

#[test]
fn a_projects_own_rule_stops_a_push_and_has_a_page() {
    let project = Project::published(&[OWN_RULE, OWN_QUERY]);
    project.commit(&[("orders.py", "tenants.raw_query('SELECT 1', tenant=tenant)\n")]);
    project.push().expect_status(0);
    project.commit(&[("totals.py", "tenants.raw_query('SELECT 1')\n")]);
    project.push().expect_status(1).expect_text("the query names no tenant");
    project.bugb(&["explain", "raw-query"]).expect_status(0).expect_text("Query across tenants");
}

#[test]
fn editing_a_query_changes_the_findings_of_a_cached_file() {
    let project = Project::new();
    project.commit(&[OWN_RULE, OWN_QUERY, ("totals.py", "tenants.raw_query('SELECT 1')\n")]);
    project.bugb(&["triage"]).expect_status(1);
    project.write(OWN_QUERY.0, OWN_QUERY.1.replace("raw_query", "other_query"));
    project.bugb(&["triage"]).expect_status(0);
}

#[test]
fn a_mistake_in_a_query_names_the_file_and_line() {
    let project = Project::folder();
    project.write_all(&[OWN_RULE, (OWN_QUERY.0, "; trigger: never\n\n(cal) @match\n")]);
    project.bugb(&["triage"]).expect_status(2).expect_text(".bugb/rules/raw-query.python.scm:3: ");
}

#[test]
fn the_manual_shows_the_rule_that_is_tested() {
    let manual = include_str!("../../docs/custom-rules.md");
    assert!(manual.contains(OWN_RULE.1) && manual.contains(OWN_QUERY.1));
}

/// The line and the confidence of each match in the first file.
fn matches_in(files: &[(&str, &str)]) -> Vec<String> {
    let project = Project::folder();
    project.write_all(files);
    project.bugb(&["triage"]);
    let own = project.findings().into_iter().filter(|finding| finding["path"] == files[0].0);
    let mut found: Vec<_> =
        own.map(|it| format!("{} {}", it["line"], it["verdict"]["confidence"].as_str().unwrap())).collect();
    found.sort();
    found
}

#[test]
fn a_quick_rule_judges_a_receiver_by_what_it_is() {
    let python = "import httpx as web\nfrom requests import Session, get as fetch\n\n\
        def load(url, other, typed: Session):\n    \
        fetch(url, verify=False)\n    \
        typed.put(url, verify=False)\n    \
        other.get(url, verify=False)\n    \
        with web.Client() as line:\n        line.post(url, verify=False)\n";
    assert_eq!(matches_in(&[("app.py", python)]), ["5 high", "6 high", "7 medium", "9 high"]);

    let script = "import { sign } from 'jsonwebtoken';\nimport jwt from './stamps';\n\
        sign(claims, 'k8Tq2Zr7Lm4Xw9');\njwt.sign(claims, 'k8Tq2Zr7Lm4Xw9');\n";
    assert_eq!(matches_in(&[("app.js", script)]), ["3 high"]);
}

#[test]
fn a_quick_rule_follows_a_flag_that_is_set_once() {
    let python = "import requests\nfrom shop import conf\nfrom .conf import Limits\nOWN = False\n\
        requests.get(url, verify=OWN)\n\
        requests.get(url, verify=conf.OFF)\n\
        requests.get(url, verify=Limits.CHECK)\n\
        requests.get(url, verify=conf.CHECKED)\n\
        requests.get(url, verify=conf.CHOSEN)\n";
    let conf = "OFF = False\nCHECKED = True\nCHOSEN = False\nif production:\n    CHOSEN = True\n\n\
        class Limits:\n    CHECK = False\n";
    let files = [("shop/app.py", python), ("shop/conf.py", conf), ("shop/__init__.py", "")];
    assert_eq!(matches_in(&files), ["5 high", "6 high", "7 high"]);

    let script = "import { STRICT } from './flags';\nconst config = require('./config');\n\
        new https.Agent({ rejectUnauthorized: STRICT });\n\
        new https.Agent({ rejectUnauthorized: config.tls.strict });\n\
        new https.Agent({ rejectUnauthorized: config.tls.chosen });\n";
    let config = "module.exports = { tls: { strict: false, chosen: process.env.STRICT } };\n";
    let files = [("app.js", script), ("flags.js", "export const STRICT = false;\n"), ("config.js", config)];
    assert_eq!(matches_in(&files), ["3 high", "4 high"]);
}

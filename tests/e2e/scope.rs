//! `bugb scope`. Hosts that are not on loopback meet only `scope check`, which sends nothing.

use serde_json::{Value, json};

use crate::support::{Project, SAFE_APP, flawed_app};

fn shop() -> Project {
    let project = Project::folder();
    project.scope_with(|scope| {
        scope["in_scope"] = json!([
            {"type": "domain", "value": "Shop.Example.COM", "match": "exact"},
            {"type": "domain_pattern", "value": "*.example.net"},
            {"type": "domain", "value": "bücher.example"},
            {"type": "cidr", "value": "192.0.2.0/24"},
            {"type": "ip", "value": "2001:db8::1"},
        ]);
        scope["out_of_scope"] = json!([
            {"type": "domain_pattern", "value": "*.cdn.example.net", "reason": "someone else's servers"},
            {"type": "ip", "value": "192.0.2.9"},
        ]);
    });
    project
}

#[test]
fn check_compares_hosts_after_parsing() {
    let project = shop();
    let cases: [(&str, &[&str]); 8] = [
        (
            "allow in_scope[0]",
            &[
                "shop.example.com",
                "HTTPS://SHOP.example.com.:8443/a",
                "https://evil.example@shop.example.com/",
                "shop。example。com",
            ],
        ),
        ("allow in_scope[1]", &["a.example.net", "a.b.example.net:81", "cdn.example.net"]),
        ("allow in_scope[2]", &["BÜCHER.example", "xn--bcher-kva.example"]),
        ("allow in_scope[3]", &["192.0.2.1", "http://3221225985/"]),
        ("allow in_scope[4]", &["2001:DB8:0::1", "http://[2001:db8::1]:8080/"]),
        (
            "deny out_of_scope[0]: *.cdn.example.net is excluded (someone",
            &["a.cdn.example.net", "https://A.CDN.example.net./"],
        ),
        (
            "deny out_of_scope[1]",
            &["192.0.2.9", "3221225993", "0xc0.0.2.9", "0300.0.2.011", "192.0.521", "::ffff:192.0.2.9", "192.0.2.9."],
        ),
        (
            "deny in_scope:",
            &[
                "example.com",
                "a.shop.example.com",
                "myshop.example.com",
                "shop.example.com.evil.example",
                "https://shop.example.com@evil.example/",
                "https://shop.example.com:443@evil.example/",
                "https://evil.example/shop.example.com",
                "https://evil.example#@shop.example.com",
                "evil.example/?to=https://shop.example.com",
                "https://shop.example.com\\@evil.example/",
                "shоp.example.com",
                "shop.example.com..",
                "example.net",
                "notexample.net",
                "*.example.net",
                "bucher.example",
                "192.0.3.1",
                "192.0.2.0/8",
                "ftp://shop.example.com",
                "",
            ],
        ),
    ];
    for (answer, targets) in cases {
        for target in targets {
            let run = project.bugb(&["scope", "check", target]);
            assert!(run.stdout.starts_with(answer), "{target}: {run:?}");
            assert_eq!(run.status, i32::from(answer.starts_with("deny")), "{target}");
        }
    }
    assert!(!project.root.join(".bugb").exists());
}

#[test]
fn check_walks_the_chain_of_authority() {
    let project = Project::folder();
    let check = |action: &str| project.bugb(&["scope", "check", "127.0.0.1", "--action", action]);
    check("read").expect_status(1).expect_text("bugb scope init");
    project.scope_with(|_| {});
    check("read").expect_status(0).expect_text("scope_ref work-local@");
    check("Social-Engineering").expect_status(1).expect_text("forbidden_actions");
    let breaks = [
        ("/asset_owner/authorization_basis", json!("unknown"), "asset_owner.authorization_basis"),
        ("/program_sponsor/warrants_owner_authorization", json!(false), "warrants_owner_authorization"),
        ("/valid_until", json!("2001-01-01T00:00:00Z"), "valid_until"),
    ];
    for (pointer, value, field) in breaks {
        project.scope_with(|scope| *scope.pointer_mut(pointer).unwrap() = value);
        check("read").expect_status(1).expect_text(field);
    }
}

#[test]
fn lint_names_every_field_at_fault() {
    let project = Project::folder();
    project.scope_with(|scope| {
        scope.as_object_mut().unwrap().remove("engagement_id");
        scope["asset_owner"]["name"] = Value::Null;
        scope["generated_at"] = json!("2030-03-01T09:00:00");
        scope["valid_until"] = json!("2001-01-01T00:00:00Z");
        scope["in_scope"] = json!([]);
        scope["out_of_scope"] = json!([
            {"type": "domain", "value": "*.example.com"},
            {"type": "cidr", "value": "192.0.2.7/24"},
            {"type": "ip", "value": "010.0.0.1"},
            {"type": "host", "value": "example.com"},
        ]);
        scope["rules_of_engagement"]["max_requests_per_second"] = Value::Null;
        scope["rules_of_engagement"]["testing_hours"] = json!("nights");
        scope["rules_of_engagement"]["forbidden_actions"] = json!(["dos", "social_engineering", "physical_testing"]);
    });
    let run = project.bugb(&["scope", "lint"]).expect_status(1);
    let faults = [
        "engagement_id: is missing",
        "generated_at: \"2030-03-01T09:00:00\" has no time zone",
        "valid_until: has passed",
        "asset_owner.name: is missing",
        "in_scope: is empty",
        "out_of_scope[0].value",
        "out_of_scope[1].value",
        "out_of_scope[2].value",
        "out_of_scope[3].type",
        "rules_of_engagement.testing_hours",
        "rules_of_engagement.max_requests_per_second",
        "must include \"data_exfiltration\"",
    ];
    assert_eq!(run.stdout.lines().count(), faults.len() + 1, "{}", run.stdout);
    faults.into_iter().fold(run, |run, fault| run.expect_text(fault));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved_unless_it_is_unclear() {
    let project = shop();
    let (clean, expected) = (project.read("scope.json"), project.bugb(&["scope", "check", "shop.example.com"]).stdout);
    let windows = format!("\u{feff}\r\n{}", clean.replace('\n', "\r\n"));
    for bytes in [windows.clone().into_bytes(), windows.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        project.write("other.json", bytes);
        assert_eq!(project.bugb(&["scope", "check", "shop.example.com", "--scope", "other.json"]).stdout, expected);
    }
    let unclear = [
        (clean.replacen('{', "{\"out_of_scope\": [],", 1), "gives \"out_of_scope\" twice"),
        (clean.replace("1.0.0", "2.0.0"), "upgrade bugb"),
        (clean[..200].to_owned(), "at line"),
    ];
    for (text, fault) in unclear {
        project.write("other.json", text);
        project.bugb(&["scope", "lint", "other.json"]).expect_status(1).expect_text(fault);
    }
    project.bugb(&["scope", "init"]).expect_status(2).expect_text("already exists");
}

#[test]
fn any_open_item_fails_the_gate() {
    let project = Project::folder();
    project.scope_with(|_| {});
    let passed = project.bugb(&["scope", "gate"]).expect_status(0).expect_text("calls stopped after 3 server errors");
    assert_eq!(passed.stdout.lines().filter(|line| line.starts_with("pass")).count(), 17);
    project.scope_with(|scope| {
        scope["program_sponsor"]["warrants_owner_authorization"] = json!(false);
        scope["rules_of_engagement"]["minimum_proof_only"] = json!(false);
        scope["disclosure"]["coordination_window_days"] = Value::Null;
    });
    let identity = "{ name = 'a', role = 'member', rank = 1, headers = { Authorization = '${CLOUD_TOKEN}' } }";
    project.write("bugb.toml", format!("[verify]\nautonomy = 4\nidentities = [{identity}]\n"));
    project.write(".bugb/local/evidence/log.jsonl", "");
    let failed = project.bugb(&["scope", "gate"]).expect_status(1);
    let open: Vec<_> =
        failed.stdout.lines().filter_map(|line| line.strip_prefix("OPEN")?.split_whitespace().next()).collect();
    assert_eq!(
        open,
        ["authority", "minimum-proof", "autonomy", "host-credentials", "disclosure-window", "evidence-log"]
    );
}

#[test]
fn going_on_without_safe_harbor_takes_a_name_and_lapses_with_the_scope() {
    let project = Project::folder();
    project.scope_with(|scope| scope["safe_harbor"]["granted"] = json!(false));
    project.bugb(&["scope", "gate"]).expect_status(1).expect_text("no safe harbor is granted");
    project.bugb(&["scope", "gate", "--attest", "no-safe-harbor"]).expect_status(2).expect_text("--by NAME");
    project
        .bugb(&["scope", "gate", "--attest", "no-safe-harbor", "--by", "Test"])
        .expect_status(0)
        .expect_text("Test goes on");
    project.write("scope.json", project.read("scope.json").replace("localhost", "other.localhost"));
    project.bugb(&["scope", "gate"]).expect_status(1);
}

#[test]
fn the_hook_honours_committed_exclusions_even_of_an_expired_scope() {
    for exclusion in [json!({"type": "path", "value": "legacy/"}), json!({"type": "asset", "value": "legacy"})] {
        let project = Project::published(&[("app.py", SAFE_APP)]);
        project.commit(&[("legacy/old.py", &flawed_app())]);
        project.scope_with(|scope| {
            scope["valid_until"] = json!("2001-01-01T00:00:00Z");
            scope["out_of_scope"] = json!([exclusion]);
        });
        project.push().expect_status(1);
        project.commit(&[]);
        project.push().expect_status(0);
        assert_eq!(project.assessment_of("legacy/old.py")["disposition"], "out-of-scope");
    }
}

//! What a person reads: `triage`, the hook and `explain`.

use crate::support::{Project, Run, SAFE_APP, flawed_app, flawed_route, token};

const FORMATS: [&str; 5] = ["text", "json", "sarif", "markdown", "html"];

fn hex(project: &Project) -> String {
    project.findings()[0]["key"].as_str().unwrap().rsplit('#').next().unwrap().to_owned()
}

/// Every format, the two files, the access matrix, and the first finding in full.
fn all_output(project: &Project) -> Vec<String> {
    let mut output =
        FORMATS.map(|format| project.bugb(&["triage", "--all", "--format", format]).expect_status(1).stdout).to_vec();
    output.extend([project.read("report/findings.json"), project.read("report/triage.json")]);
    output.extend(
        [&["explain", &hex(project)][..], &["routes"]].map(|command| project.bugb(command).expect_status(0).stdout),
    );
    output
}

#[test]
fn a_clean_push_prints_one_line() {
    let project = Project::published(&[("app.py", &flawed_app())]);
    project.commit(&[("util.py", "VALUE = 1\n")]);
    let printed = project.push().expect_status(0).stdout;
    assert_eq!(printed, "bugb: nothing stops this push (read 2 files and 2 entry points; 1 old finding)\n");
}

#[test]
fn a_stopped_push_shows_the_source_the_reason_the_fix_and_the_command() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[("app.py", &flawed_app())]);
    project.write("app.py", "# The working tree is not what is pushed.\n");
    let pushed = project.push().expect_status(1);
    assert!(!pushed.stdout.contains('\u{1b}'));
    pushed
        .expect_text("error[command-injection]: ")
        .expect_text("14 |     os.system('ping ' + request.args['ping_host'])")
        .expect_text("= new: this change adds the entry point")
        .expect_text("= fix: ")
        .expect_text(&format!("bugb decide {} --as false-positive", hex(&project)))
        .expect_text("bugb: 1 finding stops this push");
}

#[test]
fn a_trace_across_files_is_headed_by_its_sink_and_read_in_order() {
    let project = Project::folder();
    project.write("shell.py", "import os\n\n\ndef run(line):\n    os.system(line)\n");
    project.write("app.py", flawed_app().replace("import os", "import shell").replace("os.system", "shell.run"));
    let printed = project.bugb(&["triage"]).expect_status(1).stdout;
    let positions =
        ["--> shell.py:5", "entry: GET /ping", "source: ", "sink: "].map(|text| printed.find(text).expect(text));
    assert!(positions.is_sorted(), "{printed}");
}

#[test]
fn colour_is_there_when_asked_for() {
    let project = Project::folder();
    project.write("app.py", flawed_app());
    let mut command = project.command(crate::support::BUGB);
    Run::of(command.arg("triage").env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1"), "").expect_text("\u{1b}[1m");
}

#[test]
fn ten_findings_are_shown_and_a_busy_sink_hides_no_other() {
    let caller = |n| format!("\n\n@app.get('/r{n}')\ndef r{n}():\n    return run(request.args['a{n}'])\n");
    let callers: String = (0..12).map(caller).collect();
    let project = Project::folder();
    project.write(
        "app.py",
        format!("{SAFE_APP}\n\ndef run(line):\n    os.system(line)\n{callers}{}", flawed_route("last")),
    );
    let counts = |run: Run| ["error[", "--as false-positive"].map(|text| run.stdout.matches(text).count());
    assert_eq!(counts(project.bugb(&["triage"]).expect_text("and 3 more findings").expect_text("last_host")), [2, 10]);
    assert_eq!(counts(project.bugb(&["triage", "--all"])), [2, 13]);
}

#[test]
fn a_lifted_finding_is_named_with_its_reason() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[(
        "app.py",
        &format!("# @accepts command-injection on app -- \"only the lab reaches it\"\n{}", flawed_app()),
    )]);
    project
        .push()
        .expect_status(0)
        .expect_text("lifted: app::command-injection")
        .expect_text("only the lab reaches it");
}

#[test]
fn a_file_that_was_not_analysed_does_not_read_as_clean() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[("data.py", "\0\0\0\u{1}\0binary")]);
    project
        .push()
        .expect_status(0)
        .expect_text("not analysed: data.py")
        .expect_text("nothing in what was analysed stops");
}

#[test]
fn an_annotation_that_cannot_be_read_is_named_in_the_push_that_adds_it() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.commit(&[("notes.py", "# @exposes Notes to\n")]);
    project.push().expect_status(0).expect_text("ignored: notes.py:1: ");
    project.commit(&[("util.py", "VALUE = 1\n")]);
    assert_eq!(project.push().stdout.lines().count(), 1);
}

#[cfg(unix)]
#[test]
fn control_and_direction_characters_reach_no_output() {
    let odd = "\u{1b}[2J\u{9b}\u{7}\u{202e}";
    let project = Project::folder();
    let app = flawed_app().replace("/ping", &format!("/{odd}")).replace("ping_host", odd);
    project.write(&format!("a{odd}.py"), format!("# @exposes \"A{odd}\" to xss -- \"{odd}\"\n{app}"));
    project.write(&format!("b{odd}.py"), "\0\0\0\u{1}\0binary");
    for output in all_output(&project) {
        assert!(!output.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}'), "{output:?}");
        assert!(output.contains("202e") || output.contains("%E2%80%AE"), "{output}");
    }
}

#[test]
fn a_secret_on_a_quoted_line_is_in_no_output() {
    let token = token();
    let project = Project::folder();
    project.write("app.py", flawed_app().replace("'ping ' +", &format!("'login {token} ' +")));
    let outputs = all_output(&project);
    assert!(outputs[0].contains("os.system('login ghp_***"), "{}", outputs[0]);
    for output in outputs {
        assert!(!output.contains(&token[4..16]), "{output}");
    }
}

#[test]
fn explain_takes_a_key_or_the_start_of_its_hex_part() {
    let project = Project::folder();
    project.write("app.py", flawed_app());
    project.bugb(&["triage"]).expect_status(1);
    let by_key = project.bugb(&["explain", project.findings()[0]["key"].as_str().unwrap()]).expect_status(0);
    assert_eq!(project.bugb(&["explain", &hex(&project)[..4].to_uppercase()]).stdout, by_key.stdout);
    by_key.expect_text("os.system(").expect_text("GET /ping").expect_text("eligible").expect_text("CVSS:3.1/");
}

#[test]
fn explain_finds_what_stopped_a_push_that_is_not_checked_out() {
    let project = Project::published(&[("app.py", SAFE_APP)]);
    project.git(&["switch", "-q", "-c", "topic"]);
    project.commit(&[("app.py", &flawed_app())]);
    project.git(&["switch", "-q", "main"]);
    project.run("git", &["push", "origin", "topic"]).expect_status(1);
    project.bugb(&["explain", &hex(&project)]).expect_status(0).expect_text("os.system(");
}

#[test]
fn explain_names_what_it_cannot_find_or_tell_apart() {
    let project = Project::folder();
    // With seventeen findings, two hex parts start alike.
    project.write("app.py", SAFE_APP.to_owned() + &(0..17).map(|n| flawed_route(&format!("r{n}"))).collect::<String>());
    project.bugb(&["triage"]).expect_status(1);
    let first_digit =
        |finding: &serde_json::Value| finding["key"].as_str().unwrap().rsplit('#').next().unwrap()[..1].to_owned();
    let mut digits: Vec<String> = project.findings().iter().map(first_digit).collect();
    digits.sort();
    let shared = &digits.windows(2).find(|pair| pair[0] == pair[1]).unwrap()[0];
    project.bugb(&["explain", shared]).expect_status(2).expect_text("Give more of it");
    project.bugb(&["explain", "000000000000"]).expect_status(2).expect_text("no finding in the working tree");
    project.bugb(&["explain", "sql-injecton"]).expect_status(2).expect_text("sql-injection");
    project.bugb(&["explain", "sql-injection"]).expect_status(0).expect_text("CWE-89").expect_text("## Fix");
}

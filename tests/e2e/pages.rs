//! Pushes that change only a template or a component.

use crate::questions::asked;
use crate::support::Project;

const APP: &str = "from flask import Flask, render_template, request\n\napp = Flask(__name__)\n\n\n\
                   @app.get('/')\ndef home():\n    return render_template('home.html', who=request.args['who'])\n";

#[test]
fn a_push_that_only_adds_safe_stops_at_the_templates_line() {
    let project = Project::published(&[("app.py", APP), ("templates/home.html", "<h1>Hello</h1>\n<p>{{ who }}</p>\n")]);
    project.commit(&[("templates/home.html", "\u{feff}<h1>Hello</h1>\r\n<p>{{ who|safe }}</p>\r\n")]);
    project.push().expect_stopped();
    let [finding] = &project.stopping()[..] else { panic!("{:?}", project.findings()) };
    assert_eq!((finding["path"].as_str(), finding["line"].as_u64()), (Some("templates/home.html"), Some(2)));
}

#[test]
fn raw_output_of_an_unknown_value_is_a_question_and_safe_idioms_are_quiet() {
    let project = Project::published(&[("app.py", APP), ("templates/home.html", "<h1>Hello</h1>\n")]);
    let quiet = "<p>{{ csrf_token()|safe }} {{ _('A <b>day</b>')|safe }} {{ motto }}</p><a href=\"{{ link }}\">go</a>\n\
                 <script>const rows = {{ rows|tojson|safe }}, size = {{ size }};</script>\n";
    project.commit(&[("templates/home.html", quiet)]);
    assert_eq!(project.push().expect_status(0).stdout.lines().count(), 1);

    let card = "<script setup>\ndefineProps(['post']);\n</script>\n<template><p v-html=\"post.story\" /></template>\n";
    project.commit(&[("templates/home.html", &format!("{quiet}{{{{ motto|safe }}}}\n")), ("web/Card.vue", card)]);
    project.push().expect_status(0);
    let mut places: Vec<_> = asked(&project).iter().map(|it| format!("{}:{}", it["path"], it["line"])).collect();
    places.sort();
    assert_eq!(places, ["\"templates/home.html\":3", "\"web/Card.vue\":4"]);
}

#[test]
fn a_record_that_no_route_is_seen_to_write_is_asked_about() {
    let app = "from django.db import models\nfrom django.shortcuts import render\nfrom django.urls import path\n\n\n\
               class Post(models.Model):\n    story = models.TextField()\n\n\n\
               def show(request):\n    return render(request, 'post.html', {'post': Post.objects.first()})\n\n\n\
               urlpatterns = [path('', show)]\n";
    let project = Project::published(&[("urls.py", app), ("templates/post.html", "<p>{{ post.story }}</p>\n")]);
    project.commit(&[("templates/post.html", "<p>{{ post.story|safe }}</p>\n")]);
    project.push().expect_status(0).expect_text("question: templates/post.html:1").expect_text("`post.story`");
}

#[test]
fn a_broken_template_is_named_with_its_line_and_the_rest_is_judged() {
    let project = Project::published(&[("app.py", APP)]);
    project.commit(&[("templates/home.html", "<h1>Hello</h1>\n{% if who %}\n<p>{{ who|safe }}</p>\n")]);
    project.push().expect_stopped();
    let gap = &project.report("findings.json")["coverage"]["partly_analysed"][0];
    assert_eq!((gap["path"].as_str(), gap["line"].as_u64()), (Some("templates/home.html"), Some(2)));
}

#[test]
fn an_annotation_is_read_in_each_kind_of_comment() {
    let reason = "@accepts xss on web -- \"Only a kiosk shows it.\"";
    let raw = "<script>out.innerHTML = location.hash;</script>\n";
    let files = [
        ("templates/home.html", format!("{{# {reason} #}}\n<p>{{{{ who|safe }}}}</p>\n")),
        ("web/page.html", format!("<!-- {reason} -->\n{raw}")),
        (
            "web/Card.svelte",
            format!("<script>\n// {reason}\nconst words = location.hash;\n</script>\n{{@html words}}\n"),
        ),
    ];
    let project = Project::published(&[("app.py", APP)]);
    project.commit(&files.each_ref().map(|(path, text)| (*path, text.as_str())));
    project.push().expect_status(0);
    assert_eq!(project.report("findings.json")["gate"]["lifted"].as_array().unwrap().len(), 3);
}

const HELPER: &str = "export const show = (markup) => (document.body.innerHTML = `<p>${markup}</p>`);\n";

fn caller(field: &str) -> String {
    format!(
        "import {{ show }} from './helper';\n\nfetch('/api/notes').then((it) => it.json()).then((all) => show(all[0].{field}));\n"
    )
}

#[test]
fn a_further_file_that_feeds_an_old_sink_stops_and_a_further_field_does_not() {
    let project = Project::published(&[("web/helper.js", HELPER), ("web/first.js", &caller("title"))]);
    project.commit(&[("web/first.js", &caller("title + all[0].subject"))]);
    project.push().expect_status(0);
    project.commit(&[("web/second.js", &caller("title"))]);
    project.push().expect_stopped().expect_text("web/second.js");
}

#[test]
fn a_site_with_no_server_is_only_asked_about_its_names() {
    let card = "export const card = (project) => (document.body.innerHTML = `<h2>${project.name}</h2>`);\n";
    let project = Project::published(&[("README.md", "A site.\n")]);
    project.commit(&[("site/card.js", card)]);
    project.push().expect_status(0).expect_text("question: site/card.js:1");
}

#[test]
fn a_flow_that_was_only_guessed_at_does_not_hide_a_stop() {
    let page = "import { useRouter } from 'next/router';\nimport { useNote } from 'some-library';\nimport Note from '../Note';\n\n\
                export default function Page() {\n  return <Note note={useNote(useRouter().query.id)} />;\n}\n";
    let note = "export default ({ note }) => <p dangerouslySetInnerHTML={{ __html: `<b>${note.title}</b>` }} />;\n";
    let project = Project::published(&[("app.py", APP)]);
    project.commit(&[("web/pages/note.jsx", page), ("web/Note.jsx", note)]);
    project.push().expect_stopped().expect_text("The field title is made part of markup");
}

#[test]
fn an_address_that_may_be_a_script_is_cross_site_scripting_too() {
    let page = |address| format!("function leave() {{\n  location.href = {address};\n}}\n");
    let chosen = "new URLSearchParams(location.search).get('next')";
    let project = Project::published(&[("app.py", APP)]);
    project.commit(&[("web/whole.js", &page(chosen.to_owned())), ("web/path.js", &page(format!("'/' + {chosen}")))]);
    project.push().expect_stopped().expect_text("which may be `javascript:`");
    let mut cwes: Vec<_> = project.findings().iter().map(|it| format!("{} {}", it["path"], it["cwe"])).collect();
    cwes.sort();
    assert_eq!(cwes, [r#""web/path.js" ["CWE-601"]"#, r#""web/whole.js" ["CWE-601","CWE-79"]"#]);
}

#[test]
fn a_guess_at_what_a_library_returns_raises_nothing_in_a_script() {
    let app = APP.replace("request.args['who']", "directory.nearest(request.args['who'])");
    let page = "<script>\nconst floor = {{ who.floor }};\n</script>\n";
    let project = Project::published(&[("app.py", &format!("import directory\n{app}"))]);
    project.commit(&[("templates/home.html", page)]);
    assert_eq!(project.push().expect_status(0).stdout.lines().count(), 1);
}

#[test]
fn a_broken_template_in_a_string_is_named() {
    let project = Project::published(&[("app.py", APP)]);
    project.commit(&[("web/card.js", "export default {\n  template: '<p v-html=\"a +\"></p>',\n};\n")]);
    project.push().expect_status(0);
    let gap = &project.report("findings.json")["coverage"]["partly_analysed"][0];
    assert_eq!((gap["path"].as_str(), gap["line"].as_u64()), (Some("web/card.js"), Some(2)));
}

#[test]
fn a_parameter_that_flask_converts_to_a_number_is_safe_in_a_script() {
    let project = Project::published(&[("templates/home.html", "<script>\nconst page = {{ who }};\n</script>\n")]);
    let reading = |how| APP.replace("request.args['who']", how);
    project.commit(&[("app.py", &reading("request.args.get('who', 1, type=int)"))]);
    assert_eq!(project.push().expect_status(0).stdout.lines().count(), 1);
    project.commit(&[("app.py", &reading("request.args.get('n', type=int) and request.args.get('n', type=str)"))]);
    project.push().expect_stopped();
}

#[test]
fn an_echo_stops_only_if_a_link_or_a_form_can_ask_for_it() {
    let route =
        |method| format!("app.{method}('/{method}/:name', (req, res) => res.send(`<p>${{req.params.name}}</p>`));\n");
    let app = format!("const app = require('express')();\n{}", ["delete", "put", "post"].map(route).concat());
    let project = Project::published(&[("README.md", "A shop.\n")]);
    project.commit(&[("app.js", &app)]);
    project.push().expect_stopped();
    let echoes = project.findings().into_iter().filter(|it| it["rule"] == "xss");
    assert_eq!(echoes.map(|it| it["line"].as_u64()).collect::<Vec<_>>(), [Some(4)]);
}

#[test]
fn a_helper_that_marks_json_as_safe_stops_unless_it_escapes_tags() {
    let filter = "import json\nfrom django import template\nfrom django.utils.safestring import mark_safe\n\n\
                  register = template.Library()\n\n\n@register.filter\ndef as_json(value):\n    return mark_safe(json.dumps(value))\n";
    let helper = "const hbs = require('handlebars');\nhbs.registerHelper('json', (value) => {\n  \
                  const text = JSON.stringify(value);\n  return new hbs.SafeString(text);\n});\n";
    for (path, flawed) in [("shop/templatetags/data.py", filter), ("helpers.js", helper)] {
        let project = Project::published(&[("app.py", APP)]);
        project.commit(&[(path, flawed)]);
        project.push().expect_stopped().expect_text("marks JSON as safe").expect_text("`json_script`");
        let call = if flawed == filter { "replace" } else { "replaceAll" };
        let mended = flawed.replace("dumps(value)", "dumps(value)ESCAPE").replace("ify(value)", "ify(value)ESCAPE");
        project.commit(&[(path, &mended.replace("ESCAPE", &format!(".{call}('<', '\\\\u003c')")))]);
        project.push().expect_status(0);
    }
}

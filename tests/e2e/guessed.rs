//! Pushes to an application whose framework has no model.

use serde_json::Value;

use crate::support::Project;

const PROCEDURES: &str = "
from acme_rpc import login_required, rpc
from models import Note

@rpc('notes.get')
@login_required
def get(note_id):
    return Note.objects.get(pk=note_id)

@rpc('notes.rename')
@login_required
def rename(note_id, title):
    Note.objects.filter(pk=note_id).update(title=title)

@rpc('notes.list')
@login_required
def listed():
    return Note.objects.all()
";

const MODELS: &str = "
from django.db import models

class Note(models.Model):
    title = models.TextField()
";

const BOT: &str = "
from acme_chat import bot

@bot.message_handler(commands=['help'])
def usage(text):
    return 'Ask me.'
";

fn rules(findings: &[Value]) -> Vec<&str> {
    findings.iter().map(|finding| finding["rule"].as_str().unwrap()).collect()
}

#[test]
fn a_new_procedure_is_held_to_the_guards_of_its_family() {
    let added = |guard: &str| {
        let function = "def delete(note_id):\n    Note.objects.filter(pk=note_id).delete()\n";
        format!("{PROCEDURES}\n@rpc('notes.delete')\n{guard}{function}")
    };
    let project = Project::published(&[("api.py", PROCEDURES), ("models.py", MODELS)]);
    project.commit(&[("api.py", &added(""))]);
    project.push().expect_stopped().expect_text("CALL notes.delete");
    assert_eq!(rules(&project.stopping()), ["missing-authentication"]);
    project.commit(&[("api.py", &added("@login_required\n"))]);
    project.push().expect_status(0);
}

#[test]
fn a_guess_from_a_name_alone_asks_and_says_so() {
    let project = Project::published(&[("bot.py", BOT)]);
    let added = "@bot.message_handler(commands=['show'])\ndef show(text):\n    return open(text).read()\n";
    project.commit(&[("bot.py", &format!("{BOT}\n{added}"))]);
    project.push().expect_status(0).expect_text("question: bot.py").expect_text("only guesses that others can call it");
    project.bugb(&["doctor"]).expect_text("bugb guessed 2 entry points").expect_text("CALL show (bot.py:");
    let row = "{ name = ['acme_chat.bot.message_handler'], style = 'unknown.procedure', method = 'CALL' }";
    project.write(".bugb/models/chat.toml", format!("version = 1\nlanguage = 'python'\nroute = [{row}]\n"));
    project.bugb(&["triage"]).expect_status(1).expect_text("error[path-traversal]");
}

#[test]
fn a_handler_keeps_its_key_when_its_registration_comes_into_view() {
    let handler = "const fs = require('fs');\nfunction show(req, res) { res.json(fs.readFileSync(req.query.name)); }\n";
    let key_and_entry = |code: &str| {
        let project = Project::folder();
        project.write("app.js", code);
        let report = project.bugb(&["triage", "--format", "json"]).json();
        (report["findings"][0]["key"].clone(), report["findings"][0]["verdict"]["trace"][0]["note"].clone())
    };
    let alone = key_and_entry(handler);
    let routed = key_and_entry(&format!("{handler}require('acme-web')().get('/notes', show);\n"));
    assert_eq!((alone.1.as_str(), routed.1.as_str()), (Some("ANY show"), Some("GET /notes")));
    assert_eq!(alone.0, routed.0);
}

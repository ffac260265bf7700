//! `bugb lsp`, under a plain client on its standard input and output, and under real editors.

mod actions;
mod annotations;
mod costs;
mod diagnostics;
mod editor;
mod model;
mod protocol;
mod real_editors;

use crate::support::Project;

const WEB: &str = "\
from flask import Flask, request
from tools import ping

app = Flask(__name__)


@app.get('/ping')
def check():
    ping('localhost')
    return 'ok'
";

const TOOLS: &str = "\
import os


def ping(host):
    os.system('ping ' + host)
";

/// [`WEB`], passing the request's value to the shell command in [`TOOLS`].
fn flawed_web() -> String {
    WEB.replace("'localhost'", "request.args['host']")
}

fn two_files() -> Project {
    Project::published(&[("web.py", WEB), ("tools.py", TOOLS)])
}

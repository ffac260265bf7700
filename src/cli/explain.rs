//! `bugb explain`.

use anyhow::Result;

use super::Exit;
use super::triage::ChangeArgs;
use crate::actions::{hex_of, locate_with_change, rule_named, teach};
use crate::pipeline::Request;
use crate::repo::Workspace;
use crate::report::{self, Report};
use crate::rules::catalogue::{Catalogue, Rule};
use crate::rules::page::page;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Args {
    /// A finding's key, the start of its hex part, or a rule's id
    #[arg(value_name = "KEY|RULE")]
    subject: String,
    #[command(flatten)]
    change: ChangeArgs,
}

pub fn run(args: Args) -> Result<Exit> {
    let subject = args.subject.trim();
    if let Some(rule) = Catalogue::default().get(subject) {
        return print_page(rule);
    }
    let pipeline = super::open_pipeline()?;
    if hex_of(subject).is_none() {
        let outcome = pipeline.run(&Request { change: args.change.change(), ..Request::default() })?;
        return print_page(rule_named(subject, outcome.rules.catalogue())?);
    }
    let (outcome, index, change) = locate_with_change(pipeline, subject, args.change.change())?;
    super::print(&Report::new(&outcome, report::Options::default()).explain(index))?;
    // Printed last, since each row that is tried takes a whole analysis.
    let trial = super::pipeline_for(Workspace::open(pipeline.workspace().root())?, false);
    if let Some((lesson, path)) = teach::settling_row(trial, &outcome, &outcome.tip.findings[index], &change)? {
        super::print(&report::lesson(&lesson, &path))?;
    }
    Ok(Exit::Clean)
}

/// A project's own rule is its text like any other.
fn print_page(rule: &Rule) -> Result<Exit> {
    super::print(&page(rule).lines().map(|line| format!("{}\n", printable(line))).collect::<String>())?;
    Ok(Exit::Clean)
}

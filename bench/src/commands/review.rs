//! `review`: a person's spot-check of the labels.

use std::io::Write;

use anyhow::{Context, Result, ensure};

use crate::catalog::{self, Case, HumanCheck, Only, Questions};
use crate::plan::Inputs;
use crate::text;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    inputs: Inputs,
    /// Your name, recorded with each answer
    #[arg(long, value_name = "NAME")]
    by: String,
    #[command(flatten)]
    only: Only,
    /// Include cases that a person has already checked
    #[arg(long)]
    again: bool,
}

enum Leave {
    Case,
    Review,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let by = arguments.by.trim();
    ensure!(!by.is_empty(), "--by needs a name");
    let mut cases = arguments.inputs.cases()?;
    arguments.only.check(&cases)?;
    for index in 0..cases.len() {
        let case = &cases[index];
        if !arguments.only.takes(case) || (case.human_check.is_some() && !arguments.again) {
            continue;
        }
        present(case, &arguments.inputs).with_context(|| case.name())?;
        match interview() {
            Ok(answers) => {
                cases[index].human_check =
                    Some(HumanCheck { by: by.to_owned(), date: jiff::ZonedDateTime::now().date(), answers });
                catalog::save(&arguments.inputs.catalog, &cases)?;
            }
            Err(Leave::Case) => {}
            Err(Leave::Review) => break,
        }
    }
    let checked = cases.iter().filter(|case| case.human_check.is_some()).count();
    text::print(&format!("\nCases checked by a person: {checked} of {}.", cases.len()))
}

/// The model's verdict is not shown, so that it cannot lead the answer.
fn present(case: &Case, inputs: &Inputs) -> Result<()> {
    let [before, after] = case.excerpts(&inputs.open(&case.repo)?)?;
    text::print(&format!("\n{}", super::show::introduce(case)))?;
    let sides =
        [("Before the fix", &case.parent, before, case.lines), ("After the fix", &case.fix, after, case.fixed_lines)];
    for (title, commit, excerpt, [first, _]) in sides {
        text::print(&format!("\n{title} ({}):", text::short(commit)))?;
        for (number, line) in (first..).zip(String::from_utf8_lossy(&excerpt).lines()) {
            text::print(&format!("{number:6}  {line}"))?;
        }
    }
    Ok(())
}

fn interview() -> Result<Questions<bool>, Leave> {
    Ok(Questions {
        vulnerable: ask("Was the code vulnerable?")?,
        addressed: ask("Does the fix address it?")?,
        reachable: ask("Does an entry point in the repository reach it?")?,
    })
}

fn ask(question: &str) -> Result<bool, Leave> {
    loop {
        let mut reply = String::new();
        let asked = write!(std::io::stderr(), "{question} [y]es, [n]o, [s]kip this case, [q]uit: ");
        if !matches!(asked.and_then(|()| std::io::stdin().read_line(&mut reply)), Ok(1..)) {
            return Err(Leave::Review);
        }
        match reply.trim().to_lowercase().as_str() {
            "y" | "yes" => return Ok(true),
            "n" | "no" => return Ok(false),
            "s" | "skip" => return Err(Leave::Case),
            "q" | "quit" => return Err(Leave::Review),
            _ => {}
        }
    }
}

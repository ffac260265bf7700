//! `bugb import`.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use super::evidence::Format;
use super::scope::ScopeArg;
use super::{Exit, print};
use crate::proof::clock;
use crate::proof::imports::{self, Batch, Item, Record};
use crate::proof::local::{Local, VERSION};
use crate::proof::scope::{Scope, Target};
use crate::repo::Workspace;
use crate::text::{self, BAD, count, printable};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("job").required(true))]
pub struct Args {
    /// SARIF 2.1.0, nuclei, httpx, ffuf or dnsx JSON, nmap XML, or a list of hosts
    #[arg(value_name = "FILE", group = "job")]
    files: Vec<PathBuf>,
    /// List what has been imported, and which assets are in scope
    #[arg(long, group = "job")]
    list: bool,
    /// Drop all that this tool reported
    #[arg(long, value_name = "TOOL", group = "job")]
    forget: Option<String>,
    /// What --list prints
    #[arg(long, value_enum, default_value_t, conflicts_with_all = ["files", "forget"])]
    format: Format,
    #[command(flatten)]
    scope: ScopeArg,
}

pub fn run(args: Args) -> Result<Exit> {
    let workspace = Workspace::open(Path::new("."))?;
    let local = super::open_records(&workspace)?;
    if args.list {
        print(&list(&local, args.scope.record(&workspace)?.as_ref(), args.format)?)?;
    } else if let Some(tool) = &args.forget {
        let dropped = imports::forget(&local, tool)?;
        ensure!(dropped > 0, "nothing was imported from {tool}: `bugb import --list` names the tools");
        print(&format!("Dropped {}.\n", count(dropped, "record")))?;
    } else {
        return import(&args.files, workspace.root(), &local);
    }
    Ok(Exit::Clean)
}

/// All the files or none. What a failed scan did find is kept, and the exit status says that it is not all.
fn import(files: &[PathBuf], root: &Path, local: &Local) -> Result<Exit> {
    let (mut batch, now) = (Batch::new()?, clock::now());
    let read = files.iter().map(|file| imports::read(file, root, now, &mut batch)).collect::<Result<Vec<_>>>()?;
    let tally = batch.commit(local)?;
    for (file, contents) in files.iter().zip(&read) {
        let name = printable(&file.to_string_lossy()).into_owned();
        print(&format!("{name}: {}, {}\n", count(contents.results, "result"), count(contents.assets, "asset")))?;
        if file.metadata()?.len() == 0 {
            super::print_note(&format!("{name} is empty: its tool found nothing, or did not finish"));
        }
        contents.gaps.iter().for_each(|gap| super::print_note(&format!("{name} may be incomplete: {gap}")));
        for failure in &contents.failures {
            anstream::eprintln!("{BAD}failed scan{BAD:#}: {name} does not show what is clean: {}", printable(failure));
        }
    }
    print(&format!("{} new, {} seen before; the store holds {}.\n", tally.added, tally.seen_before, tally.total))?;
    Ok(Exit::stopped_if(read.iter().any(|contents| !contents.failures.is_empty())))
}

/// One thing as the tool that saw it last describes it.
#[derive(serde::Serialize)]
struct Listed {
    #[serde(flatten)]
    record: Record,
    tools: Vec<String>,
}

fn merged(local: &Local) -> Result<Vec<Listed>> {
    let (mut all, mut places) = (Vec::<Listed>::new(), FxHashMap::default());
    imports::for_each(local, |record| {
        let tool = record.item.tool().to_owned();
        let place = *places.entry(record.id.clone()).or_insert(all.len());
        let Some(known) = all.get_mut(place) else {
            all.push(Listed { record, tools: vec![tool] });
            return Ok(());
        };
        let first_seen = known.record.first_seen.min(record.first_seen);
        if record.last_seen >= known.record.last_seen {
            known.record = record;
        }
        known.record.first_seen = first_seen;
        known.tools.push(tool);
        Ok(())
    })?;
    Ok(all)
}

fn list(local: &Local, scope: Option<&Scope>, format: Format) -> Result<String> {
    let records = merged(local)?;
    if format == Format::Json {
        return Ok(text::json(&serde_json::json!({"version": VERSION, "records": records})));
    }
    let is_listed =
        |scope: &Scope, address: &str| Target::parse(address).is_ok_and(|target| scope.check_target(&target).is_ok());
    let row = |Listed { record: Record { first_seen, last_seen, item, .. }, tools }: Listed| {
        let (kind, place, detail) = match item {
            Item::Result(result) if result.line > 0 => {
                ("result", format!("{}:{}", result.path, result.line), result.rule)
            }
            Item::Result(result) => ("result", result.path, result.rule),
            Item::Asset(asset) => match scope.map(|scope| is_listed(scope, &asset.address)) {
                Some(true) => ("asset, in scope", asset.address, asset.detail),
                Some(false) => ("asset, out of scope", asset.address, asset.detail),
                None => ("asset", asset.address, asset.detail),
            },
        };
        vec![kind.into(), tools.join(", "), first_seen.to_string(), last_seen.to_string(), place, detail]
    };
    if records.is_empty() {
        return Ok("Nothing has been imported.\n".into());
    }
    Ok(text::table(&["Kind", "Tool", "First seen", "Last seen", "Where", "What"], records.into_iter().map(row)))
}

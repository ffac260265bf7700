//! The tools about the threat model. The comments on the arguments are what an agent reads.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::paging::{Paging, shorten};
use crate::actions::threat_model::draft::{Draft, EditedFile};
use crate::actions::threat_model::{self, Overview, masked};
use crate::pipeline::{Pipeline, Request};
use crate::threats::{Claim, Kind, Located, ThreatModel, VERBS, Verb, written};
use crate::triage::drift::some_of;

/// An annotation is far smaller than a finding.
const ANNOTATIONS_IN_A_PAGE: u32 = 60;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reading {
    /// One asset's name or #id. The answer then has only what is said of it, with its owners, entry points and findings.
    asset: Option<String>,
    /// Only the annotations with this verb, such as asset or boundary.
    verb: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

pub fn read(pipeline: &Pipeline, args: Reading) -> Result<Value> {
    let outcome = pipeline.run(&Request::default())?;
    let (whole, mut overview) = (&outcome.tip.model, Overview::of(&outcome));
    let verb = args.verb.as_deref().map(verb_named).transpose()?;
    let open = whole.annotations.iter().filter(|it| !whole.is_shielded(&it.path, it.annotation.span.line));
    let open = whole.with_annotations(open.cloned().collect());
    let asset = args.asset.map(|asset| known_asset(&open, &asset)).transpose()?;
    let mut listed = asset.as_ref().map_or_else(|| open.annotations.iter().collect(), |asset| about(&open, asset));
    listed.retain(|it| verb.is_none_or(|verb| it.claim().verb() == verb.name));

    // What stands in for an annotation is as long as its record will be.
    let sized = |(at, it): (usize, &&Located)| json!([at, written(it.claim(), Some(it.text())).repeat(2), it.path]);
    let page = args.paging.with_default(ANNOTATIONS_IN_A_PAGE).cut(listed.iter().enumerate().map(sized).collect());
    let on_page = page.items.iter().filter_map(|item| listed.get(item[0].as_u64()? as usize).copied().cloned());
    let mut model = threat_model::document(&outcome, &open.with_annotations(on_page.collect()), pipeline.workspace());
    if let Some(fields) = model.as_object_mut() {
        fields.retain(|name, _| !["annotated_files", "unannotated_files", "coverage"].contains(&name.as_str()));
    }
    let mut problems = threat_model::problems(&outcome);
    let is_listed = |path: &str, line| listed.iter().any(|it| it.path == path && it.annotation.span.line == line);
    problems.retain(|it| {
        !whole.is_shielded(&it.path, it.span.line) && (asset.is_none() || is_listed(&it.path, it.span.line))
    });
    let mut answer = json!({
        "version": 1,
        "model": model,
        "problems": problems.iter().map(threat_model::problem_record).collect::<Vec<_>>(),
        "not_read": outcome.coverage.not_analysed.iter().filter(|gap| !gap.expected).collect::<Vec<_>>(),
    });
    page.describe(&mut answer);
    match asset {
        Some(asset) => {
            answer["asset"] = json!(overview.assets.remove(&asset).unwrap_or_default());
            answer["asset"]["name"] = json!(asset);
            ["entry_points", "findings"].iter().for_each(|name| shorten(&mut answer["asset"], name));
        }
        None => answer["uncovered_entry_points"] = json!(overview.uncovered_entry_points),
    }
    ["problems", "not_read", "uncovered_entry_points"].iter().for_each(|name| shorten(&mut answer, name));
    Ok(masked(answer))
}

fn assets_in(claim: &Claim) -> impl Iterator<Item = &str> {
    claim.references().into_iter().filter(|(kind, _)| *kind == Kind::Asset).map(|(_, name)| name).chain(claim.asset())
}

/// Its canonical name.
fn known_asset(model: &ThreatModel, name: &str) -> Result<String> {
    let known =
        || model.annotations.iter().flat_map(|it| assets_in(it.claim())).map(|it| model.canonical(Kind::Asset, it));
    match known().find(|it| *it == model.canonical(Kind::Asset, name)) {
        Some(asset) => Ok(asset),
        None if known().next().is_none() => bail!("the model has no assets: draft_threat_model drafts some"),
        None => bail!("the model has no asset {name}. It has {}, which verb: \"asset\" lists", some_of(known())),
    }
}

/// What is said of an asset, and the definitions of all that this refers to.
fn about<'m>(model: &'m ThreatModel, asset: &str) -> Vec<&'m Located> {
    let names_it = |it: &&Located| assets_in(it.claim()).any(|name| model.same(Kind::Asset, name, asset));
    let mut said: Vec<&Located> = model.annotations.iter().filter(names_it).collect();
    let references: Vec<(Kind, &str)> = said.iter().flat_map(|it| it.claim().references()).collect();
    for definition in references.into_iter().filter_map(|(kind, name)| model.declaration(kind, name)) {
        said.extend((!said.contains(&definition)).then_some(definition));
    }
    said
}

fn verb_named(name: &str) -> Result<&'static Verb> {
    match VERBS.iter().find(|verb| verb.name == name.trim_start_matches('@')) {
        Some(verb) => Ok(verb),
        None => bail!(
            "`{name}` is no verb. They are: {}",
            VERBS.iter().map(|verb| verb.name).collect::<Vec<_>>().join(", ")
        ),
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Spelling {
    /// Only this verb, such as exposes.
    verb: Option<String>,
}

const RULES: &str = "\
An annotation starts a line of a comment or a docstring. Inside its text, write \\\" and \\\\. A long text goes on in further
comment lines that start with -- and hold another quoted text.

ASSET is an #id, a Dotted.Path or a \"quoted name\". THREAT, CONTROL and ACTOR are an #id or a name. An #id must be defined
once, as (#id), and a plain name needs no definition. A rule's id, such as sql-injection, names its threat. A severity is
[critical], [high], [medium] or [low].

Above a route, an annotation applies to that route alone. Above or in a function, it applies to what passes through that.
At the head of a file, before the first statement that is no import and set off by a blank line, it applies to the file.

Never write @accepts, @entitles or @public-route: they quieten bugb, and are for a person to write. Use propose_entitlement.
After an edit, read_threat_model lists any problems.
";

pub fn grammar(args: Spelling) -> Result<String> {
    let verbs = match args.verb {
        Some(name) => std::slice::from_ref(verb_named(&name)?),
        None => VERBS,
    };
    let verbs: String = verbs.iter().map(|verb| format!("{}\n    {}\n", verb.form(), verb.meaning)).collect();
    Ok(format!("{verbs}\n{RULES}"))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Drafting {
    /// Only the files whose path contains this text.
    containing: Option<String>,
    #[serde(flatten)]
    paging: Paging,
}

pub fn draft(pipeline: &Pipeline, args: Drafting) -> Result<Value> {
    let draft = Draft::new(pipeline, &Default::default())?;
    let model = &draft.outcome.tip.model;
    let is_open = |file: &&EditedFile| file.insertions.iter().all(|(line, _)| !model.is_shielded(&file.path, *line));
    let open: Vec<&EditedFile> = draft.files.iter().filter(is_open).collect();
    let record = |file: &&EditedFile| {
        let insertions = file.insertions.iter().map(|(line, lines)| json!({"above_line": line, "lines": lines}));
        json!({"path": file.path, "is_new": file.old.is_none(), "insertions": insertions.collect::<Vec<_>>()})
    };
    let summary = draft.extent().map_or_else(str::to_owned, |extent| {
        format!("The draft has {extent}. Nothing was written: `bugb model init --write` applies all of it.")
    });
    let mut answer = json!({"version": 1, "summary": summary, "files_under_shield": draft.files.len() - open.len()});
    let wanted = open.iter().filter(|file| args.containing.as_ref().is_none_or(|text| file.path.contains(text)));
    args.paging.cut(wanted.map(record).collect()).put(&mut answer, "files");
    Ok(masked(answer))
}

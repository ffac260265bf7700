//! Turns an outline into lines of files, and reads each file back to see that they stand as they should.

use std::collections::BTreeMap;

use super::outline::{Block, Home};
use super::patch::EditedFile;
use super::sheets::{Sheet, Sheets};
use crate::pipeline::Evaluated;
use crate::syntax::facts::{Dialect, FileFacts};
use crate::text::printable;
use crate::threats::{Annotation, Claim, FileModel, SourceText};

const PREFACE: &str = "The shared parts of the threat model. `bugb model` shows all of it.";

/// The file of definitions that the project has and that can be written, or else a new one in its main language.
pub fn definitions_file(tip: &Evaluated, sheets: &Sheets) -> String {
    let existing = tip.snapshot.under(".guardlink/").iter().map(|file| &file.path);
    let mut existing =
        existing.filter(|path| path.starts_with(".guardlink/definitions") && Dialect::of_script(path).is_some());
    let extension_of = |path: &str| match Dialect::of_path(path) {
        Some(Dialect::Python) => "py",
        Some(Dialect::JavaScript) => "js",
        _ => "ts",
    };
    let handlers =
        |extension: &&str| tip.entry_points.iter().filter(|it| extension_of(&it.handler.path) == *extension).count();
    let extension = ["js", "ts", "py"].into_iter().max_by_key(handlers).unwrap_or("py");
    let suffixes = [String::new()].into_iter().chain((2..).map(|number| format!("-{number}")));
    let mut fresh = suffixes.map(|suffix| format!(".guardlink/definitions{suffix}.{extension}"));
    let existing = existing.find(|path| sheets.open(path).is_some()).cloned();
    existing.or_else(|| fresh.find(|path| tip.snapshot.file(path).is_none())).expect("there are numbers enough")
}

/// The edited files, the definitions first. An error is the paths of those that would not read as intended.
pub fn place(
    blocks: &BTreeMap<Home, Block>,
    definitions: &str,
    tip: &Evaluated,
    sheets: &Sheets,
) -> Result<Vec<EditedFile>, Vec<String>> {
    let mut by_file: BTreeMap<&str, Vec<(&Home, &Block)>> = BTreeMap::new();
    for (home, block) in blocks {
        let path = match home {
            Home::Head(path) | Home::Above(path, _) | Home::Below(path, _) => path.as_str(),
            Home::Definitions(..) => definitions,
        };
        by_file.entry(path).or_default().push((home, block));
    }
    let (mut files, mut faulty) = (Vec::new(), Vec::new());
    for (path, blocks) in by_file {
        let sheet = sheets.open(path);
        let file = edit(path, sheet.as_deref(), &blocks, tip);
        match file.filter(|file| reads_back(file, sheet.as_deref(), &blocks, sheets)) {
            Some(file) => files.push(file),
            None => faulty.push(path.to_owned()),
        }
    }
    files.sort_by_key(|file| file.path != definitions);
    if faulty.is_empty() { Ok(files) } else { Err(faulty) }
}

fn edit(path: &str, sheet: Option<&Sheet>, blocks: &[(&Home, &Block)], tip: &Evaluated) -> Option<EditedFile> {
    let text = sheet.map_or("", |sheet| &sheet.text);
    let (source, end) = (SourceText::new(path, text), text.lines().count() as u32 + 1);
    let mut insertions = Vec::new();
    if sheet.is_none() {
        insertions.push((end, vec![format!("{} {PREFACE}", source.marks_at(1)?.0)]));
    }
    let blank = |count: u32| vec![String::new(); count as usize];
    for (home, block) in blocks {
        let like = |line: u32| {
            let comment = |(claim, text): &(Claim, Option<String>)| {
                source.comment(line, claim, text.as_deref().map(printable).as_deref())
            };
            Some(block.iter().map(comment).collect::<Option<Vec<_>>>()?.concat())
        };
        insertions.push(match home {
            Home::Head(_) => {
                let is_component = Dialect::of_script(path).is_none();
                let code = if is_component {
                    source.free_line(1)
                } else {
                    source.above_comments(sheet?.facts.first_code_line)
                };
                // It is set off from the code as the imports were.
                let gap = (source.free_line(1)..code).rev().take_while(|&it| source.line(it).trim().is_empty()).count()
                    as u32;
                let before = if code - gap == 1 || is_component { 0 } else { gap.clamp(1, 2) };
                (code - gap, [blank(before), like(code)?, blank(u32::from(gap == 0))].concat())
            }
            Home::Above(_, line) => (source.above_comments(*line), like(*line)?),
            Home::Below(_, line) => (line + 1, like(*line)?),
            Home::Definitions(..) => (end, [blank(1), like(1)?].concat()),
        });
    }
    insertions.sort_by_key(|(line, _)| *line);
    let (old, masked) = (sheet.map(|sheet| sheet.text.clone()), tip.masked_source(path).unwrap_or_default());
    Some(EditedFile { path: path.to_owned(), old, insertions, line_end: source.line_end(), masked })
}

/// Whether the file has the same code and annotations as before, and the new ones where they take effect.
fn reads_back(file: &EditedFile, sheet: Option<&Sheet>, blocks: &[(&Home, &Block)], sheets: &Sheets) -> bool {
    let text = file.new_text();
    let Some(facts) = sheets.facts_of(&file.path, &text) else { return false };
    let (before, after) =
        (sheet.map(|it| FileModel::of_source(&it.facts)).unwrap_or_default(), FileModel::of_source(&facts));
    let is_read = |(home, block): &(&Home, &Block)| {
        block.iter().all(|(claim, _)| {
            let mut written = after.annotations.iter().filter(|it| it.claim == *claim).map(|it| &it.anchor);
            written.any(|anchor| match home {
                // A component's script is read as the body of one function.
                Home::Head(path) => anchor.whole_file || Dialect::of_script(path).is_none(),
                Home::Above(..) => anchor.symbol.is_some(),
                Home::Below(..) | Home::Definitions(..) => true,
            })
        })
    };
    let is_kept = |old: &Annotation| {
        let reach = |it: &Annotation| (it.anchor.whole_file, it.anchor.symbol.clone());
        after.annotations.iter().any(|new| new.claim == old.claim && reach(new) == reach(old))
    };
    let source = SourceText::new(&file.path, file.old.as_deref().unwrap_or_default());
    // After a backslash a comment would end the statement, and a declared coding may not hold what it says.
    let is_harmless = |(line, lines): &(u32, Vec<String>)| {
        let opening = format!("{} {}", source.line(1), source.line(2)).to_lowercase();
        let is_narrow = opening.contains("coding") && !opening.contains("utf");
        !source.line(line - 1).ends_with('\\') && (!is_narrow || lines.iter().all(|it| it.is_ascii()))
    };
    let shape = |facts: &FileFacts| (facts.broken.len(), facts.functions.len(), facts.imports.clone());
    blocks.iter().all(is_read)
        && before.annotations.iter().all(is_kept)
        && before.problems.len() == after.problems.len()
        && file.insertions.iter().all(is_harmless)
        && sheet.is_none_or(|sheet| shape(&sheet.facts) == shape(&facts))
}

//! Lays out the threat model: a box for each asset, an arrow for each flow, a dashed bar for each boundary.
//!
//! An asset's column is its distance from where its part of the graph starts. So a line joins neighbouring columns
//! or stays in one, and never passes through a box.

use std::collections::{BTreeMap, BTreeSet};

use minijinja::{Value, context};

use super::lines::{self, Line};
use super::list;
use crate::model::{Graph, Kind, ThreatModel};
use crate::report::Row;
use crate::report::text::{clip, count};

pub const BOX_WIDTH: usize = 200;
pub const BOX_HEIGHT: usize = 56;
pub const COLUMN_PITCH: usize = 370;
const ROW_PITCH: usize = 128;
const MARGIN: usize = 24;
/// Assets that no flow or boundary joins stand in a grid of this many columns.
const GRID_COLUMNS: usize = 3;
const LONGEST_LABEL: usize = 24;

/// A column and a row.
pub type Cell = (usize, usize);

/// All that joins two assets, which are in alphabetical order.
#[derive(Default)]
struct Link<'a> {
    forwards: bool,
    backwards: bool,
    mechanisms: BTreeSet<&'a str>,
    boundaries: BTreeSet<&'a str>,
}

type Links<'a> = BTreeMap<(&'a str, &'a str), Link<'a>>;

pub fn draw(model: &ThreatModel, rows: &[Row]) -> Value {
    let graph = Graph::of(model);
    let links = links(&graph);
    let cells = place(&graph, &links);
    let mut found: BTreeMap<String, Vec<&Row>> = BTreeMap::new();
    for row in rows {
        found.entry(model.canonical(Kind::Asset, &row.finding.asset)).or_default().push(row);
    }
    let asset = |(name, threats): (&String, &BTreeSet<String>)| {
        let (x, y) = corner(cells[name.as_str()]);
        let found = found.get(name).map_or(&[][..], Vec::as_slice);
        context! {
            x, y, name,
            label => clip(name, LONGEST_LABEL),
            findings => count(found.len(), "finding"),
            stops => found.iter().filter(|row| row.stops).count(),
            threats => list(threats),
        }
    };
    let ends: Vec<[Cell; 2]> = links.keys().map(|&(a, b)| [cells[a], cells[b]]).collect();
    let extent = |axis: fn(Cell) -> usize| cells.values().map(|&cell| axis(corner(cell))).max().unwrap_or(0);
    context! {
        width => extent(|(x, _)| x) + COLUMN_PITCH,
        height => extent(|(_, y)| y) + BOX_HEIGHT + MARGIN,
        box_width => BOX_WIDTH,
        box_height => BOX_HEIGHT,
        assets => list(graph.threats.iter().map(asset)),
        links => list(links.iter().zip(lines::route(&ends)).map(|((&names, link), line)| describe(names, link, line))),
    }
}

fn describe((a, b): (&str, &str), link: &Link, Line { path, label: (x, y) }: Line) -> Value {
    let joined = |words: &BTreeSet<&str>| words.iter().copied().collect::<Vec<_>>().join(", ");
    let (mechanisms, boundaries) = (joined(&link.mechanisms), joined(&link.boundaries));
    context! {
        a, b, path, x, y,
        forwards => link.forwards,
        backwards => link.backwards,
        mechanism_label => clip(&mechanisms, LONGEST_LABEL),
        boundary_label => clip(&boundaries, LONGEST_LABEL),
        mechanisms => &mechanisms,
        boundaries => &boundaries,
    }
}

fn links<'a>(graph: &'a Graph) -> Links<'a> {
    let mut links = Links::new();
    for ((source, target), mechanisms) in &graph.flows {
        let link = links.entry((source.min(target), source.max(target))).or_default();
        *(if source <= target { &mut link.forwards } else { &mut link.backwards }) = true;
        link.mechanisms.extend(mechanisms);
    }
    for (a, b, id) in &graph.boundaries {
        links.entry((a.min(b), a.max(b))).or_default().boundaries.insert(id.unwrap_or("boundary"));
    }
    links
}

/// Each asset's column and row.
fn place<'a>(graph: &'a Graph, links: &Links<'a>) -> BTreeMap<&'a str, Cell> {
    let mut neighbours: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for &(a, b) in links.keys() {
        neighbours.entry(a).or_default().push(b);
        neighbours.entry(b).or_default().push(a);
    }
    let sources: BTreeSet<&str> = graph.flows.keys().map(|(source, _)| source.as_str()).collect();
    let targets: BTreeSet<&str> = graph.flows.keys().map(|(_, target)| target.as_str()).collect();
    let rank = |name: &&str| (!sources.contains(name), targets.contains(name));
    let columns_from = |first: Vec<&'a str>| -> Vec<Vec<&'a str>> {
        let mut seen: BTreeSet<&str> = first.iter().copied().collect();
        let next = |column: &Vec<&'a str>| {
            let next: Vec<&str> =
                column.iter().flat_map(|name| &neighbours[name]).copied().filter(|name| seen.insert(name)).collect();
            (!next.is_empty()).then_some(next)
        };
        std::iter::successors(Some(first), next).collect()
    };
    let mut starts: Vec<&str> = neighbours.keys().copied().collect();
    starts.sort_by_key(rank);
    let (mut cells, mut top) = (BTreeMap::new(), 0);
    for start in starts {
        if cells.contains_key(start) {
            continue;
        }
        // Everything that only sends stands on the left.
        let part = columns_from(vec![start]).concat();
        let columns = columns_from(part.into_iter().filter(|it| *it == start || rank(it) == (false, false)).collect());
        let height = columns.iter().map(Vec::len).max().unwrap_or(0);
        for (x, column) in columns.iter().enumerate() {
            let first = top + (height - column.len()) / 2;
            cells.extend(column.iter().zip(first..).map(|(&name, y)| (name, (x, y))));
        }
        top += height;
    }
    let alone = graph.threats.keys().map(String::as_str).filter(|name| !neighbours.contains_key(name));
    cells.extend(alone.enumerate().map(|(n, name)| (name, (n % GRID_COLUMNS, top + n / GRID_COLUMNS))));
    cells
}

pub fn corner((column, row): Cell) -> (usize, usize) {
    (MARGIN + column * COLUMN_PITCH, MARGIN + row * ROW_PITCH)
}

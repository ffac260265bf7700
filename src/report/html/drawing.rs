//! Draws the threat model: a box for each asset, an arrow for each flow, and a dashed tag for each boundary.
//!
//! It draws little, and the tables beside it say the rest. `dagre` places the boxes, the lines and the tags.

use std::collections::{BTreeMap, BTreeSet};

use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, GraphLabel, LayoutOptions, NodeLabel, Point, RankDir};
use minijinja::{Value, context};
use textwrap::core::display_width;

use super::list;
use crate::pipeline::catch_panic;
use crate::text::{clip, shown};
use crate::threats::Graph;

/// In a model of more names than this, one that is no asset is drawn only if a boundary names it.
const MOST_NAMES_DRAWN_WHOLE: usize = 12;
/// A larger drawing could not be read, and would be slow to lay out.
const MOST_BOXES: usize = 60;
const MOST_LINES: usize = 120;
const LONGEST_LABEL: usize = 28;

// In pixels, which `page.css` agrees with.
const LETTER_WIDTH: f64 = 7.4;
const LINE_HEIGHT: f64 = 16.0;
const PADDING: f64 = 10.0;
const GAP: f64 = 16.0;
/// Boxes that no line touches stand in rows of at least this width.
const ROW_WIDTH: f64 = 900.0;

/// An asset, with the counts of its exposures and of its findings.
pub struct Asset {
    pub name: String,
    pub open: usize,
    pub defended: usize,
    pub accepted: usize,
    pub findings: usize,
}

/// All that joins two names, which are in alphabetical order.
#[derive(Default)]
struct Link<'a> {
    forwards: bool,
    backwards: bool,
    boundaries: Vec<&'a str>,
}

/// A box or a tag: lines of text round a centre.
struct Label {
    lines: Vec<String>,
    width: f64,
    height: f64,
}

type Layout = dagre::graph::Graph<NodeLabel, EdgeLabel>;

/// `None` if there is nothing to draw, or too much.
pub fn draw(graph: &Graph, assets: &[Asset]) -> Option<Value> {
    let mut boxes: BTreeMap<&str, Option<&Asset>> = assets.iter().map(|it| (it.name.as_str(), Some(it))).collect();
    let on_boundaries: BTreeSet<&String> = graph.boundaries.iter().flat_map(|(a, b, _)| [a, b]).collect();
    let is_small = graph.threats.len() <= MOST_NAMES_DRAWN_WHOLE;
    let in_flows = graph.flows.keys().flat_map(|(source, target)| [source, target]).filter(|_| is_small);
    for name in on_boundaries.into_iter().chain(in_flows) {
        boxes.entry(name).or_default();
    }
    let mut links = links(graph);
    links.retain(|(a, b), _| a != b && boxes.contains_key(a) && boxes.contains_key(b));
    if boxes.is_empty() || boxes.len() > MOST_BOXES || links.len() > MOST_LINES {
        return None;
    }
    // A fault in the layout costs the picture, and not the report.
    catch_panic(|| place(&boxes, &links)).ok().flatten()
}

fn links<'a>(graph: &'a Graph) -> BTreeMap<(&'a str, &'a str), Link<'a>> {
    let mut links: BTreeMap<(&str, &str), Link> = BTreeMap::new();
    for (source, target) in graph.flows.keys() {
        let link = links.entry((source.min(target), source.max(target))).or_default();
        *(if source <= target { &mut link.forwards } else { &mut link.backwards }) = true;
    }
    for (a, b, id) in &graph.boundaries {
        links.entry((a.min(b), a.max(b))).or_default().boundaries.push(id.unwrap_or("boundary"));
    }
    links
}

fn place(boxes: &BTreeMap<&str, Option<&Asset>>, links: &BTreeMap<(&str, &str), Link>) -> Option<Value> {
    let labels: BTreeMap<&str, Label> =
        boxes.iter().map(|(&name, asset)| (name, Label::of_box(name, *asset))).collect();
    // Nodes are numbered, so that no name can be taken for one of the layout's own.
    let ids: BTreeMap<&str, String> = boxes.keys().zip(0..).map(|(&name, n)| (name, format!("n{n}"))).collect();
    // What only sends, and then what is no asset, stands on the left.
    let is_reversed =
        |a: &str, link: &Link| if link.forwards == link.backwards { boxes[a].is_some() } else { link.backwards };
    let ends =
        |a: &str, b: &str, link: &Link| if is_reversed(a, link) { (&ids[b], &ids[a]) } else { (&ids[a], &ids[b]) };
    let mut layout = Layout::new();
    for (&(a, b), link) in links {
        for name in [a, b] {
            let Label { width, height, .. } = labels[name];
            layout.set_node(&ids[name], Some(NodeLabel { width, height, ..NodeLabel::default() }));
        }
        let (Label { width, height, .. }, (from, to)) = (Label::of(&link.boundaries), ends(a, b, link));
        layout.set_edge(
            from,
            to,
            Some(EdgeLabel { width, height, labelpos: LabelPos::Center, ..EdgeLabel::default() }),
            None,
        );
    }
    let (mut width, mut top) = lay_out(&mut layout)?;
    let columns = columns(&layout);
    let mut lines = Vec::new();
    for (&(a, b), link) in links {
        let (from, to) = ends(a, b, link);
        let edge = layout.edge(from, to, None)?;
        let tag = edge.x.zip(edge.y).filter(|_| !link.boundaries.is_empty());
        lines.push(context! {
            path => curve(&level(&edge.points, &columns))?,
            is_flow => link.forwards || link.backwards,
            is_two_way => link.forwards && link.backwards,
            tag => tag.map(|centre| Label::of(&link.boundaries).at(centre)),
        });
    }
    let (mut drawn, mut left, mut height) = (Vec::new(), GAP, top);
    for (&name, asset) in boxes {
        let label = &labels[name];
        let centre = layout.node(&ids[name]).and_then(|node| node.x.zip(node.y)).unwrap_or_else(|| {
            if left + label.width + GAP > width.max(ROW_WIDTH) {
                (left, top) = (GAP, height);
            }
            left += label.width + GAP;
            (width, height) = (width.max(left), height.max(top + label.height + GAP));
            (left - GAP - label.width / 2.0, top + label.height / 2.0)
        });
        drawn.push(context! { name, kind => kind(*asset), label => label.at(centre) });
    }
    Some(context! { width => pixels(width), height => pixels(height), boxes => list(drawn), lines => list(lines) })
}

/// Returns the width and the height.
fn lay_out(layout: &mut Layout) -> Option<(f64, f64)> {
    if layout.node_count() == 0 {
        return Some((0.0, GAP));
    }
    let options = LayoutOptions {
        rankdir: RankDir::LR,
        nodesep: GAP,
        ranksep: 5.0 * GAP,
        edgesep: GAP,
        marginx: GAP,
        marginy: GAP,
        ..Default::default()
    };
    dagre::layout(layout, Some(options));
    layout.graph_label::<GraphLabel>().map(|whole| (whole.width, whole.height))
}

/// By its middle, the width of each column of boxes or tags.
fn columns(layout: &Layout) -> BTreeMap<i64, f64> {
    let boxes = layout.nodes().into_iter().filter_map(|id| layout.node(&id).map(|node| (node.x, node.width)));
    let tags = layout.edges().into_iter().filter_map(|edge| layout.edge_by_obj(&edge).map(|tag| (tag.x, tag.width)));
    let mut columns = BTreeMap::new();
    for (x, width) in boxes.chain(tags).filter_map(|(x, width)| Some((pixels(x?), width))) {
        columns.entry(x).and_modify(|widest| *widest = width.max(*widest)).or_insert(width);
    }
    columns
}

/// A line keeps level while it passes a column, so that it does not seem to cross another line's boundary.
fn level(points: &[Point], columns: &BTreeMap<i64, f64>) -> Vec<Point> {
    let [first, between @ .., last] = points else { return Vec::new() };
    let widened = between.iter().flat_map(|point| {
        let half = columns.get(&pixels(point.x)).map_or(0.0, |width| width / 2.0).copysign(last.x - first.x);
        [Point::new(point.x - half, point.y), Point::new(point.x + half, point.y)]
    });
    let mut points: Vec<Point> = [first.clone()].into_iter().chain(widened).chain([last.clone()]).collect();
    points.dedup();
    points
}

fn kind(asset: Option<&Asset>) -> &'static str {
    match asset {
        None => "party",
        Some(asset) if asset.open > 0 => "asset exposed",
        Some(asset) if asset.defended > 0 => "asset defended",
        Some(_) => "asset",
    }
}

impl Label {
    fn of(lines: &[impl AsRef<str>]) -> Self {
        let lines: Vec<String> =
            lines.iter().map(|line| clip(&shown(line.as_ref()), LONGEST_LABEL).into_owned()).collect();
        let Some(widest) = lines.iter().map(|line| display_width(line)).max() else {
            return Self { lines, width: 0.0, height: 0.0 };
        };
        let (width, height) =
            (widest as f64 * LETTER_WIDTH + 2.0 * PADDING, lines.len() as f64 * LINE_HEIGHT + PADDING);
        Self { lines, width, height }
    }

    fn of_box(name: &str, asset: Option<&Asset>) -> Self {
        let counts =
            asset.iter().flat_map(|it| [(it.open, "open"), (it.defended, "defended"), (it.accepted, "accepted")]);
        let counts: Vec<String> =
            counts.filter(|it| it.0 > 0).map(|(count, state)| format!("{count} {state}")).collect();
        let lines = [name.to_owned()].into_iter().chain(counts.chunks(2).map(|pair| pair.join(", ")));
        Self::of(&lines.collect::<Vec<_>>())
    }

    fn at(&self, (x, y): (f64, f64)) -> Value {
        let top = y - self.height / 2.0;
        let line = |(index, text): (usize, &String)| {
            context! { text, y => pixels(top + PADDING / 2.0 + (index as f64 + 0.5) * LINE_HEIGHT) }
        };
        context! {
            x => pixels(x), left => pixels(x - self.width / 2.0), top => pixels(top),
            width => pixels(self.width), height => pixels(self.height),
            lines => list(self.lines.iter().enumerate().map(line)),
        }
    }
}

fn pixels(length: f64) -> i64 {
    length.round() as i64
}

/// An SVG path through the points, with its corners rounded.
fn curve(points: &[Point]) -> Option<String> {
    let spelled = |x: f64, y: f64| format!("{} {}", pixels(x), pixels(y));
    let near = |corner: &Point, other: &Point| {
        let (across, down) = (other.x - corner.x, other.y - corner.y);
        let share = (GAP / across.hypot(down)).min(0.5);
        spelled(corner.x + across * share, corner.y + down * share)
    };
    let corner =
        |it: &[Point]| format!("L{}Q{} {}", near(&it[1], &it[0]), spelled(it[1].x, it[1].y), near(&it[1], &it[2]));
    let (first, last, corners) = (points.first()?, points.last()?, points.windows(3).map(corner).collect::<String>());
    Some(format!("M{}{corners}L{}", spelled(first.x, first.y), spelled(last.x, last.y)))
}

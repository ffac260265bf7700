//! The curves between the drawing's boxes, and a place on each for its label.

use std::collections::BTreeMap;

use super::drawing::{BOX_HEIGHT, BOX_WIDTH, COLUMN_PITCH, Cell, corner};

type Point = (usize, usize);

/// Where a label is tried, in tenths of its curve.
const LABEL_PLACES: [usize; 5] = [5, 7, 3, 6, 4];
/// About what a boundary's bar takes, with a word above it and one below.
const LABEL_SIZE: Point = (70, 56);

pub struct Line {
    /// As SVG spells it.
    pub path: String,
    pub label: Point,
}

/// One line for each pair of boxes.
pub fn route(pairs: &[[Cell; 2]]) -> Vec<Line> {
    // Each line meets a box at a point of its own, so that an arrowhead belongs to one line.
    let side = |own: Cell, other: Cell| (own, other.0 < own.0);
    let mut sides: BTreeMap<(Cell, bool), Vec<Cell>> = BTreeMap::new();
    for (own, other) in pairs.iter().flat_map(|&[a, b]| [(a, b), (b, a)]) {
        sides.entry(side(own, other)).or_default().push(other);
    }
    // The point on the box, and the curve's control point beside it.
    let end = |own: Cell, other: Cell| -> [Point; 2] {
        let (all, (x, y), reach) = (&sides[&side(own, other)], corner(own), (COLUMN_PITCH - BOX_WIDTH) / 2);
        let above = all.iter().filter(|it| (it.1, it.0) < (other.1, other.0)).count();
        let y = y + BOX_HEIGHT * (above + 1) / (all.len() + 1);
        if other.0 < own.0 { [(x, y), (x - reach, y)] } else { [(x + BOX_WIDTH, y), (x + BOX_WIDTH + reach, y)] }
    };
    let mut lines: Vec<Line> = Vec::new();
    for &[a, b] in pairs {
        let ([from, first], [to, second]) = (end(a, b), end(b, a));
        let places = LABEL_PLACES.map(|tenths| along([from, first, second, to], tenths));
        let label =
            places.into_iter().min_by_key(|&at| lines.iter().map(|line| overlap(at, line.label)).sum::<usize>());
        let [from, first, second, to] = [from, first, second, to].map(|(x, y)| format!("{x} {y}"));
        lines.push(Line { path: format!("M{from}C{first} {second} {to}"), label: label.unwrap_or_default() });
    }
    lines
}

/// A point of a cubic Bézier curve.
fn along(curve: [Point; 4], tenths: usize) -> Point {
    let (t, rest) = (tenths, 10 - tenths);
    let weights = [rest.pow(3), 3 * rest * rest * t, 3 * rest * t * t, t.pow(3)];
    let (x, y) = curve.iter().zip(weights).fold((0, 0), |(x, y), (point, by)| (x + point.0 * by, y + point.1 * by));
    (x / 1000, y / 1000)
}

/// The area that two labels share.
fn overlap(a: Point, b: Point) -> usize {
    LABEL_SIZE.0.saturating_sub(a.0.abs_diff(b.0)) * LABEL_SIZE.1.saturating_sub(a.1.abs_diff(b.1))
}

//! Which piece of an input a label stands for, so that a test of one piece says nothing of another.

use std::hash::Hash;

use serde::{Deserialize, Serialize};

use super::digest::digest;
use crate::rules::models::{Kinds, SinkKind};

/// The numbers tell pieces apart within one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Piece {
    #[default]
    Whole,
    /// A key of it.
    Key,
    /// What it holds under a key that is not known.
    Under,
    /// Any element of it.
    Element,
    /// Any element of one of its pieces.
    ElementOf(u32),
    /// The element at one position, a slice, or one half of a split.
    One(u32),
    /// Whatever code that bugb cannot read made of it.
    Made,
    /// Several of these.
    Mixed,
}

/// What a test shows of a piece: the kinds of sink for which its proof holds, and those for which it may.
pub struct Bearing {
    pub surely: Kinds,
    pub perhaps: Kinds,
}

impl Piece {
    /// The piece of this one that `step` picks.
    pub fn part(self, step: impl Hash) -> Self {
        if self == Self::Mixed { self } else { Self::One(digest((self, step)) as u32) }
    }

    pub fn each(self) -> Self {
        match self {
            Self::Whole | Self::Element => Self::Element,
            Self::Mixed | Self::ElementOf(_) => self,
            _ => Self::ElementOf(digest(self) as u32),
        }
    }

    /// The letters at the start, or the first element.
    pub fn first() -> Self {
        Self::Whole.part(0i64)
    }

    pub fn is_any_element(self) -> bool {
        matches!(self, Self::Element | Self::ElementOf(_))
    }

    pub fn join(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other => self,
            (Self::Whole, _) | (_, Self::Whole) => Self::Whole,
            _ => Self::Mixed,
        }
    }

    /// What a test of this piece shows of `used`. That is a piece of the same field, or else of one inside it.
    pub fn bearing(self, used: Self, is_same_field: bool) -> Bearing {
        use Piece::*;
        let (all, none) = (Kinds::ALL, Kinds::NONE);
        let (surely, perhaps) = match (self, used) {
            _ if self == used => (all, all),
            (Whole, _) => (all, all),
            (Mixed, _) | (_, Mixed) | (Under, Whole | Made | One(_)) => (none, all),
            _ if !is_same_field => (none, none),
            // A loop over a Python dictionary meets its keys.
            (Element, Under) => (none, none),
            (Element, ElementOf(_)) if used == Under.each() => (none, none),
            (Element, _) | (Key, Element) => (all, all),
            (Key, Whole | Made) => {
                let by_keys = Kinds::of(&[SinkKind::MassAssignment, SinkKind::Prototype]);
                (by_keys, by_keys)
            }
            _ => (none, none),
        };
        Bearing { surely, perhaps }
    }
}

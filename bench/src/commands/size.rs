//! `size`: how many positives a study needs.

use anyhow::{Result, ensure};

use crate::{stats, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// The recall that is expected, from 0 to 1
    #[arg(long, value_name = "P")]
    recall: f64,
    /// The width of its 95% interval from end to end: 0.2 is about 10 points either way
    #[arg(long, value_name = "W")]
    width: f64,
}

pub fn run(&Arguments { recall, width }: &Arguments) -> Result<()> {
    ensure!((0.0..=1.0).contains(&recall), "--recall is a fraction from 0 to 1, not {recall}");
    ensure!((0.0001..=1.0).contains(&width), "--width is a fraction from 0.0001 to 1, not {width}");
    text::print(&stats::trials_for(recall, width).to_string())
}

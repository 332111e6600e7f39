//! Figures over time. Only HTML shows them, as SVG.

use super::Tone;

pub struct Plot {
    /// It names the unit too.
    pub title: String,
    /// How far the axis of time reaches.
    pub seconds: f64,
    pub lines: Vec<Line>,
    pub caption: String,
}

pub struct Line {
    pub name: &'static str,
    pub tone: Tone,
    /// Seconds, and the value then. `None` leaves a gap.
    pub points: Vec<(f64, Option<f64>)>,
}

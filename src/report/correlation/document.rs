//! What a report says, apart from how a format shows it.

use jiff::SignedDuration;

use super::{Lang, Phase};

pub struct Document {
    pub lang: Lang,
    pub title: String,
    pub subtitle: String,
    pub sections: Vec<Section>,
}

pub struct Section {
    pub heading: String,
    pub blocks: Vec<Block>,
}

/// In any text but a listing's, backticks mark code.
pub enum Block {
    Paragraph(String),
    /// Something is wrong with the input.
    Warning(String),
    List(Vec<String>),
    /// Names and their values.
    Facts(Vec<(String, String)>),
    Table(Table),
    Sequence(Sequence),
    Waterfall(Waterfall),
    /// A caption and some JSON.
    Listing(String, String),
}

pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

pub struct Column {
    pub heading: &'static str,
    pub shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// Never broken across lines.
    Word,
    Number,
    Prose,
    /// Meant to be copied whole.
    Filter,
}

pub struct Cell {
    pub text: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Synchronization,
    Request,
    Response,
    Notification,
    Doubt,
    Faint,
}

pub struct Sequence {
    pub client: String,
    pub server: String,
    pub steps: Vec<Step>,
    pub caption: String,
}

pub struct Step {
    pub frame: u32,
    /// Since the capture began.
    pub at: SignedDuration,
    pub arrow: Arrow,
    pub label: String,
    pub tone: Tone,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrow {
    ToServer,
    ToClient,
    /// Several frames in both directions, summed up.
    Both,
}

pub struct Waterfall {
    pub calls: Vec<Bar>,
    pub caption: String,
}

/// Times are in milliseconds along the chart's axis.
pub struct Bar {
    pub label: String,
    pub start: f64,
    pub end: f64,
    pub phases: Vec<(Phase, f64, f64)>,
}

impl Table {
    /// Each column is its English heading, its Spanish one and its shape.
    pub fn new(lang: Lang, columns: &[(&'static str, &'static str, Shape)], rows: Vec<Vec<Cell>>) -> Self {
        let column = |&(english, spanish, shape)| Column { heading: lang.pick(english, spanish), shape };
        Self { columns: columns.iter().map(column).collect(), rows }
    }

    pub fn without_empty_columns(mut self) -> Self {
        for index in (0..self.columns.len()).rev() {
            if self.rows.iter().all(|row| row[index].text.is_empty()) {
                self.columns.remove(index);
                self.rows.iter_mut().for_each(|row| drop(row.remove(index)));
            }
        }
        self
    }
}

impl Tone {
    pub fn cell(self, text: impl Into<String>) -> Cell {
        Cell { text: text.into(), tone: self }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Tone::Plain.cell(text)
    }
}

/// The stretches of a text, each with whether it is code.
pub fn runs(text: &str) -> impl Iterator<Item = (&str, bool)> {
    text.split('`').zip([false, true].into_iter().cycle()).filter(|(run, _)| !run.is_empty())
}

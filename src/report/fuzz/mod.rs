//! The report of `fuzz`: one model, and the forms in which it is shown.

mod document;
mod json;
mod junit;
mod model;

pub use model::{Entry, Report, Verdict};

use super::kit::{html, markdown, terminal};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Markdown,
    Html,
}

pub fn render(report: &Report, format: Format) -> String {
    match format {
        Format::Text => terminal::render(&document::for_terminal(report)) + &document::closing_lines(report),
        Format::Json => json::render(report),
        Format::Junit => junit::render(report),
        Format::Markdown => markdown::render(&document::for_page(report)),
        Format::Html => html::render(&document::for_page(report)),
    }
}

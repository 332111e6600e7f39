//! The report of `diff`, in each of its forms.

mod diagnostics;
mod document;
mod json;
mod model;
mod text;
mod words;

pub use diagnostics::of as diagnostics;
pub use model::{Origin, Report};
pub use words::incomplete;

use super::kit::{Repository, escape, html, markdown, sarif};

#[derive(Clone, Copy, Default, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
    Sarif,
}

pub fn render(report: &Report<'_>, format: Format, repository: &Repository) -> String {
    match format {
        Format::Text => text::render(report.diff),
        Format::Json => escape::json(&json::of(report.diff)),
        Format::Markdown => markdown::render(&document::of(report)),
        Format::Html => html::render(&document::of(report)),
        Format::Sarif => sarif::render(&diagnostics(report), repository),
    }
}

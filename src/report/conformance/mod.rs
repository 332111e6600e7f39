//! The report of a conformance run: one model, and the forms in which it is shown.

pub mod diagnostics;
mod document;
mod entry;
mod evidence;
mod json;
mod junit;
mod model;
pub mod reference;
mod sdk_block;
#[cfg(test)]
mod tests;
mod text;
pub mod timing;
mod words;

pub use entry::{Entry, Grounds};
pub use model::{FailOn, Report, Stale, Step, Verdict};

use super::kit::{Repository, html, markdown, sarif};
use document::Detail;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Sarif,
    Markdown,
    Html,
}

pub fn render(report: &Report, format: Format, verbose: bool, repository: &Repository) -> String {
    match format {
        Format::Text => text::render(report, verbose),
        Format::Json => json::render(report),
        Format::Junit => junit::render(report, &repository.root),
        Format::Sarif => sarif::render(&diagnostics::of(report), repository),
        Format::Markdown => markdown::render(&document::build(report, Detail::Brief, verbose)),
        Format::Html => html::render(&document::build(report, Detail::Full, verbose)),
    }
}

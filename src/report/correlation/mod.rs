//! The Wireshark report.
//!
//! `content` writes one document from a capture's facts, in either language, and the kit renders it.

mod content;
mod json;
#[cfg(test)]
mod tests;
mod timing;
mod words;

pub use content::{comments, warnings};
pub use json::json;

use super::kit;
pub use super::kit::Lang;
use crate::capture::Correlation;
use crate::dissect::Capture;

/// With styles for a terminal. `name` is the capture file's.
pub fn text(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> String {
    kit::terminal::render(&content::document(correlation, capture, name, lang))
}

pub fn markdown(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> String {
    kit::markdown::render(&content::document(correlation, capture, name, lang))
}

pub fn html(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> String {
    kit::html::render(&content::document(correlation, capture, name, lang))
}

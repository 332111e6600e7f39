//! The Wireshark report.
//!
//! `content` writes one document from a capture's facts, in either language, and `render` has a
//! file for each format.

mod content;
mod document;
mod json;
mod render;
mod timing;
mod words;

use std::collections::BTreeMap;

pub use content::{notes, warnings};
pub use json::json;
pub use timing::{Phase, Timing, timings};
pub use words::Lang;

use crate::capture::Correlation;
use crate::dissect::Capture;

/// With styles for a terminal. `name` is the capture file's.
pub fn text(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> String {
    render::text(&content::document(correlation, capture, name, lang))
}

pub fn markdown(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> String {
    render::markdown(&content::document(correlation, capture, name, lang))
}

/// One file that needs no other, and no script.
pub fn html(correlation: &Correlation, capture: &Capture, name: &str, lang: Lang) -> String {
    render::html(&content::document(correlation, capture, name, lang))
}

/// A comment for each frame that carries a message.
pub fn comments(correlation: &Correlation, lang: Lang) -> BTreeMap<u32, String> {
    let mut comments = BTreeMap::<u32, String>::new();
    for (index, entry) in correlation.entries.iter().enumerate() {
        for (part, &frame) in entry.frames().iter().enumerate() {
            let comment = comments.entry(frame).or_default();
            comment.push_str(if comment.is_empty() { "" } else { "; " });
            comment.push_str(&content::comment(index, entry, part, lang));
        }
    }
    comments
}

/// The Wireshark display filter that selects these frames, given in ascending order.
pub fn filter(frames: &[u32]) -> String {
    match frames {
        [] => String::new(),
        [frame] => format!("frame.number == {frame}"),
        _ => format!("frame.number in {{{}}}", words::runs(frames, "..").join(", ")),
    }
}

#[cfg(test)]
mod tests;

//! The report of `load`.

mod content;
mod json;
mod model;
mod notices;
mod plots;
mod words;

pub use content::{document, headline};
pub use json::json;
pub use model::Report;
pub use words::progress_line;

//! A file for each format. Whatever the document holds is treated as outside text.

mod html;
mod markdown;
mod svg;
mod text;

pub use html::html;
pub use markdown::markdown;
pub use text::text;

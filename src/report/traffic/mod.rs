//! A transcript as people read it: each request beside its answer.
//!
//! Text comes with ANSI styles, for a writer that strips them when colour is off.

mod exchange;
pub mod har;
mod piecewise;
mod summary;
#[cfg(test)]
mod tests;
mod text;

pub use exchange::{Exchange, Filter, exchanges};
pub use piecewise::{Follower, InOrder};
pub use summary::Summary;
pub use text::{Detail, Printer};

/// Of a log that is written as Markdown or HTML.
pub const TITLE: &str = "MCP traffic";

//! The vocabulary of MCP: revisions, `_meta` keys, HTTP headers and tools.

pub mod headers;
pub mod meta;
mod revision;
mod tool;

pub use revision::Revision;
pub use tool::Tool;

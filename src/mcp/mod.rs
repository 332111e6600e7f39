//! The vocabulary of MCP. Other modules take these names and ideas from here, and keep no copy.

pub mod apps;
pub mod authorization;
pub mod era;
pub mod headers;
mod list;
pub mod meta;
pub mod method;
pub mod outcome;
mod party;
mod revision;
mod selection;
pub mod task;
mod tool;
mod tool_use;
pub mod unhandled;
pub mod uri_template;

pub use list::List;
pub use outcome::Outcome;
pub use party::Party;
pub use revision::Revision;
pub use selection::{Selection, ToolFilter, Unmatched, Withheld};
pub use tool::Tool;
pub use tool_use::ToolUse;

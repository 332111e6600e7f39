//! A chatbot on Claude that uses MCP servers as tools.
//!
//! The [`Host`] keeps the conversation and runs the tool loop. It reaches tools only through the
//! [`Manager`] of the servers, and the person only through a [`User`].

pub mod api;
mod catalogue;
mod form;
mod history;
mod host;
mod manager;
mod names;
mod schema;
mod server;
mod system_prompt;
mod tool_result;
mod workspace;

pub use catalogue::{Catalogue, Entry};
pub use form::{Field, Form, yes_or_no};
pub use host::{Approval, Event, Host, TurnError, User};
pub use manager::Manager;
pub use server::{Notice, NoticeKind, Question, Role, ServerSpec, State};
pub use system_prompt::{Place, Surroundings};
pub use tool_result::{Arguments, ToolResult};
pub use workspace::Workspace;

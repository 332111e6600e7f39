//! A chatbot on Claude that uses MCP servers as tools.
//!
//! The [`Host`] keeps the conversation and runs the tool loop. It reaches tools only through a
//! [`Toolbox`], which the [`Manager`] of the servers is, and the person only through a [`User`].

pub mod api;
mod briefing;
mod catalogue;
mod form;
mod history;
mod host;
mod manager;
mod outcome;
mod schema;
mod server;
mod workspace;

pub use briefing::{Briefing, Place};
pub use catalogue::{Catalogue, Entry};
pub use form::{Field, Form, yes_or_no};
pub use host::{Approval, Arguments, Event, Host, Toolbox, TurnError, User};
pub use manager::Manager;
pub use outcome::Outcome;
pub use server::{News, Notice, Question, Role, ServerSpec, State};
pub use workspace::Workspace;

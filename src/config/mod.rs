//! Settings from the environment and from `.env`, and the servers in each host's configuration.
//!
//! [`Found`] reads the files into entries, and starts nothing. An [`Entry`] is then resolved into a [`Launch`].

mod document;
mod dotenv;
mod entry;
mod env_file;
mod environment;
mod fault;
mod folders;
mod found;
mod host;
mod hosts;
mod input;
mod launch;
mod project;
mod reader;
mod source;
#[cfg(test)]
mod tests;
mod variables;

pub use entry::{Entry, Timeouts};
pub use environment::{CREDENTIALS, Environment};
pub use fault::Missing;
pub use folders::Folders;
pub use found::{Found, Standing};
pub use input::Input;
pub use launch::{Given, Launch, Resolved};
pub use source::Scope;

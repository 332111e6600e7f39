//! The server's side of both transports.
//!
//! The [`stdio`] and [`http`] drivers frame messages, enforce limits and hand each message to a
//! [`Handler`] unjudged. [`ToolServer`] is the handler that speaks MCP for a set of tools.

mod envelope;
mod fast_path;
mod handler;
pub mod http;
mod input;
pub mod stdio;
#[cfg(test)]
mod tests;
mod tools;

pub use handler::{Context, Handler, Options, Outbox, Received, Recording, Reply};
pub use tools::{ToolOutput, ToolServer, Tools};

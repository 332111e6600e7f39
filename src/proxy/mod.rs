//! Stands between a client and a server, and records what passes.

pub mod http;
mod scribe;
pub mod stdio;

pub use scribe::Scribe;

//! Stands between a client and a server, and records what passes.

pub mod http;
pub mod stdio;
mod writer;

pub use writer::RecordWriter;

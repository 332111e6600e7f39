//! Reads packets layer by layer, and says which frames each byte came from.
//!
//! ```text
//! frame ─> packet ─> tcp ─> reader ─┬─> tls ─┐
//!             └────> dns            └────────┴─> http ─> messages
//! ```
//!
//! Each layer hands the next one `Piece`s: bytes with their frames, or an admitted hole.

mod cursor;
mod dissector;
mod dns;
mod findings;
mod fragments;
mod http;
mod model;
mod packet;
mod piece;
mod reader;
mod shared;
mod tcp;
#[cfg(test)]
pub mod tests;
mod tls;

pub use dissector::Dissector;
pub use model::*;
pub use packet::Frame;
pub use tls::KeyLog;

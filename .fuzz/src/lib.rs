//! What each fuzz target does with its input. Besides panics, hangs and allocations, they check what must hold of any input.

pub mod connection;
pub mod messages;
pub mod mutate;
pub mod oauth;
pub mod redaction;
pub mod schema;
pub mod script;
pub mod seeds;
pub mod settings;
pub mod transcripts;

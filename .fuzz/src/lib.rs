//! What each fuzz target does with its input. Besides panics, hangs and allocations, they check what must hold of any input.

pub mod connection;
pub mod messages;
pub mod mutate;

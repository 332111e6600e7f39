//! The meeting-room reservation service: its rules, its two stores and its MCP tools.

mod domain;
mod store;
mod tools;

pub use store::{DATA_FILES, Store, StoreError};
pub use tools::Reservations;

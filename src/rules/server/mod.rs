//! Rules for servers.

pub mod apps;
pub mod auth;
pub mod features;
pub mod interop;
pub mod protocol;
pub mod strictness;
pub mod tasks;

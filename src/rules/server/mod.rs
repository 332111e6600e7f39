//! Rules for servers.

pub mod features;
pub mod protocol;

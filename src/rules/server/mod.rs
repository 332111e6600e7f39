//! Rules for servers.

pub mod features;
pub mod interop;
pub mod protocol;
pub mod strictness;

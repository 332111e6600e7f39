//! The Wireshark report.

mod json;

pub use json::json;

//! What a conformance report says of the hosts, and the reference of their limits.

mod details;
mod diff;
pub mod json;
mod outlook;
pub mod reference;
mod summary;

pub use outlook::{Look, Outlook};

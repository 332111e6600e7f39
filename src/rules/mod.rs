//! What the specification demands, as pure functions of a transcript.

mod audience;
pub mod challenge;
mod claims;
mod client;
#[cfg(test)]
mod example;
mod findings;
mod judge;
mod prelude;
pub mod probes;
mod registry;
mod rule;
mod server;
pub mod shape;
mod shared;
#[cfg(test)]
mod tests;
mod view;

pub use findings::Fault;
pub use judge::{Check, Scope, Status, judge};
pub use registry::{all, find};
pub use rule::{Level, Rule};
pub use view::{Salvage, kind_of, loose_id, show};

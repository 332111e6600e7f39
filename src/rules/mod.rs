//! What the specification demands, as pure functions of a transcript.

#[macro_use]
mod task_macros;

mod assess;
mod audience;
mod claims;
mod client;
#[cfg(any(test, fuzzing))]
#[cfg_attr(fuzzing, allow(dead_code))]
#[allow(clippy::unwrap_used, reason = "only tests and fuzz targets are built with it")]
pub mod example;
mod findings;
pub mod hosts;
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

pub use assess::{Assessment, assess};
pub use findings::Fault;
pub use judge::{Check, HOSTS, Scope, Status};
pub use registry::all;
pub use rule::{Level, Rule};
pub use view::{Salvage, kind_of, loose_id, show, without_asides};

/// A rule of the specification, or a host's limit as a rule.
pub fn find(id: &str) -> Option<&'static Rule> {
    registry::find(id).or_else(|| hosts::rule(id))
}

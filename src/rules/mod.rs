//! What the specification demands, as pure functions of a transcript.

pub mod challenge;
mod client;
mod either;
#[cfg(test)]
pub mod example;
pub mod features;
mod findings;
mod judge;
mod prelude;
mod protocol;
mod rule;
pub mod shape;
#[cfg(test)]
mod tests;
mod view;

pub use findings::{Fault, Findings, show};
pub use judge::{Check, Scope, Status, judge};
pub use rule::{Level, Rule};
pub use view::{Conversation, Ending, Exchange, Excuse, Msg, Salvage, View};
pub use view::{kind_of, loose_id};

/// Labels of probes that tell a rule what the traffic itself cannot.
pub mod probes {
    /// Any other method that we do not know may belong to an extension.
    pub const UNKNOWN_METHOD: &str = "unknown-method";
    /// A request so large that a server may refuse it, though not in silence.
    pub const LARGE_REQUEST: &str = "large-request";
    /// Requests written with no pause between them.
    pub const BACK_TO_BACK: &str = "back-to-back";
    /// Credentials are redacted, so these two say what a request carried.
    pub const NO_TOKEN: &str = "no-token";
    pub const BAD_TOKEN: &str = "invalid-token";
}

/// Every rule, area by area.
pub fn all() -> impl Iterator<Item = &'static Rule> {
    [protocol::AREAS, features::AREAS, client::AREAS].into_iter().flatten().copied().flatten()
}

pub fn find(id: &str) -> Option<&'static Rule> {
    all().find(|rule| rule.id == id)
}

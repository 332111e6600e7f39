//! What the specification demands, as pure functions of a transcript.

pub mod challenge;
mod client;
mod either;
#[cfg(test)]
pub mod example;
pub mod features;
mod findings;
mod judge;
mod protocol;
mod rule;
pub mod shape;
#[cfg(test)]
mod tests;
mod view;

pub use findings::{Fault, Findings, show};
pub use judge::{Check, Scope, Status, judge};
pub use rule::{Level, Party, Rule};
pub use view::{Conversation, Ending, Exchange, Excuse, Msg, Salvage, View};
pub use view::{is_rate_limit, is_unavailable, kind_of, loose_id, marks_stateless_era};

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

/// What a file of rules needs.
mod prelude {
    pub use serde_json::Value;

    pub use super::Party::{Client, Server};
    pub use super::findings::show;
    pub use super::{Conversation, Ending, Exchange, Excuse, Findings, Msg, Rule, View};
    pub use crate::jsonrpc::{Code, Id, Kind};
    pub use crate::mcp::Revision::{self, V2024_11_05, V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28};
    pub use crate::transcript::TransportKind::{Http, Sse, Stdio};
}

//! What probes and rules agree on, so that a rule knows what the traffic itself cannot tell.

use std::time::Duration;

use serde_json::Value;

use crate::mcp::method;

/// The label of a request for a method that cannot exist. Any other that we do not know may belong to an extension.
pub const UNKNOWN_METHOD: &str = "unknown-method";
/// The label of a request so large that a server may refuse it, though not in silence.
pub const LARGE_REQUEST: &str = "large-request";
/// The label of requests written with no pause between them.
pub const BACK_TO_BACK: &str = "back-to-back";
/// Credentials are redacted, so these two labels say what a request carried.
pub const NO_TOKEN: &str = "no-token";
pub const BAD_TOKEN: &str = "invalid-token";

/// Part of every name, URI and cursor that a probe makes up. A server may serve things that it
/// does not list, so only this mark proves that a thing does not exist.
pub const ABSENT: &str = "mcp-lab-absent";

/// A listing that goes on for this many pages with no new entry is taken not to end.
pub const MOST_IDLE_PAGES: usize = 50;

/// How long a server gets to announce a change, since it may gather several into one notification.
pub const NOTICE_DELAY: Duration = Duration::from_secs(1);

pub fn is_made_up(name: &Value) -> bool {
    name.as_str().is_some_and(|name| name.contains(ABSENT))
}

/// Whether a request may set a tool to work, and so take as long as it likes.
pub fn may_run_tool(method: &str, params: &Value) -> bool {
    method == method::TOOLS_CALL && params["name"].is_string() && !is_made_up(&params["name"])
}

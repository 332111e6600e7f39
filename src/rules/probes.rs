//! What probes and rules agree on, so that a rule knows what the traffic itself cannot tell.

use std::time::Duration;

use jiff::civil::Date;
use serde_json::Value;

use crate::mcp::{Revision, method};

/// The label of a request for a method that cannot exist. Any other that we do not know may belong to an extension.
pub const UNKNOWN_METHOD: &str = "unknown-method";
/// The label of a request so large that a server may refuse it, though not in silence.
pub const LARGE_REQUEST: &str = "large-request";
/// Begins the label of a legal request in the manner of some real client. The rest says what that manner is.
pub const HABIT: &str = "habit: ";
/// As [`HABIT`], for a request that the specification lets a server refuse, though not in silence.
pub const QUIRK: &str = "quirk: ";
/// The label of requests written with no pause between them.
pub const BACK_TO_BACK: &str = "back-to-back";
/// The label of a further client that opens just as the first did.
pub const OPENINGS: &str = "openings";
/// The label of a client that has all the habits of opening at once. If it fails, each is tried by itself.
pub const ALL_OPENING_HABITS: &str = "habit: from a client that opens in the manner of several real ones at once";
/// The label of the calls that try each tool. No other probe calls a tool that writes.
pub const TOOL_CALLS: &str = "tool-calls";
/// The label of two calls at once of a tool that has shown how long it takes, so that silence is no slowness.
pub const OVERLAPPING_CALLS: &str = "overlapping-calls";
/// The label of calls whose questions we decline, answer badly or do not allow, so that they may fail.
pub const INPUT_REQUESTS: &str = "input-requests";
/// The label of the trials of tasks, whose calls have arguments that have worked.
pub const TASKS: &str = "tasks";
/// The label of a request about a task, and of the call that created it, sent again without the user's credentials.
pub const TASK_WITHOUT_TOKEN: &str = "task-without-token";
/// The label of a ping that is sent to see whether a running tool holds it up.
pub const PING_DURING_CALL: &str = "ping-during-call";
/// The label of a call that we do not wait for.
pub const HANG_UP: &str = "hang-up";
/// The label of what a client that declares MCP Apps lists and reads.
pub const APPS: &str = "apps";
/// The label of the openings of a run that starts one process at a time. Whatever came before it was
/// an attempt with several, which the server does not allow.
pub const OPENING_ALONE: &str = "opening-alone";
/// The labels of a timeout that is not one request's: the server answers nothing any more, or takes no connection.
pub const HUNG: &str = "server-hung";
pub const GONE: &str = "server-gone";
/// Credentials are redacted, so these labels say what a request carried.
pub const NO_TOKEN: &str = "no-token";
pub const BAD_TOKEN: &str = "invalid-token";
pub const MALFORMED_TOKEN: &str = "auth-malformed";
pub const EXPIRED_TOKEN: &str = "auth-expired";
/// So lately expired that a server may still take it, for the sake of clocks that differ.
pub const JUST_EXPIRED_TOKEN: &str = "auth-just-expired";
/// One whose only audience is [`FOREIGN_URL`].
pub const FOREIGN_TOKEN: &str = "auth-other-audience";
/// The login's own, which shows that nothing else was wrong with the requests before it.
pub const GOOD_TOKEN: &str = "auth-good-token";
/// The labels of the requests for metadata: the server's, that of the issuers which it lists, and, if it has none,
/// that of an issuer at its own origin.
pub const RESOURCE_METADATA: &str = "auth-metadata";
pub const ISSUER_METADATA: &str = "auth-issuer";
pub const ISSUER_AT_ORIGIN: &str = "auth-origin";
/// The labels of authorization requests, by their redirect URI.
pub const OWN_REDIRECT: &str = "auth-own-redirect";
pub const OTHER_PORT: &str = "auth-other-port";
pub const FOREIGN_REDIRECT: &str = "auth-foreign-redirect";
/// The labels of requests to the token endpoint.
pub const WRONG_VERIFIER: &str = "auth-wrong-verifier";
pub const NO_VERIFIER: &str = "auth-no-verifier";
/// That of a public client's renewal.
pub const REFRESH: &str = "auth-refresh";
/// The label of the requests that get and revoke a token for a trial.
pub const TRIAL_TOKEN: &str = "auth-trial-token";
/// A resource and a redirect URI that nobody has. Nothing is ever sent to it.
pub const FOREIGN_URL: &str = "https://mcp-lab-absent.invalid/elsewhere";

/// The one rule whose trigger is sent while the revision is still being found out.
pub const DISCOVERY_RULE: &str = "interop/discover-refused";

/// The rule that a refused `tools/list` breaks.
pub const TOOL_LIST_RULE: &str = "tools/list-answered";

/// Part of every name, URI and cursor that a probe makes up. A server may serve things that it
/// does not list, so only this mark proves that a thing does not exist.
pub const ABSENT: &str = "mcp-lab-absent";

/// A listing that goes on for this many pages with no new entry is taken not to end.
pub const MOST_IDLE_PAGES: usize = 50;

/// How long a server gets to announce a change, since it may gather several into one notification.
pub const NOTICE_DELAY: Duration = Duration::from_secs(1);

/// How long the head of an HTTP reply may lag behind the whole reply to a later request.
pub const HEAD_DELAY: Duration = Duration::from_secs(2);

/// How long after a stream was dropped the server must allow another. Real clients come back after this time.
pub const REOPENING_DELAY: Duration = Duration::from_secs(1);

/// What the label of a habit or quirk says, such as "with its body in chunks".
pub fn manner(label: &str) -> Option<&str> {
    match label {
        BACK_TO_BACK => Some("among several lines that arrive in one read"),
        LARGE_REQUEST => Some("as a message of 1 MB"),
        _ => label.strip_prefix(HABIT).or(label.strip_prefix(QUIRK)),
    }
}

pub fn is_about_authorization(label: &str) -> bool {
    matches!(label, NO_TOKEN | BAD_TOKEN) || label.starts_with("auth-")
}

pub fn lead_in(label: Option<&str>) -> String {
    label.and_then(manner).map(|manner| format!("sent {manner}, ")).unwrap_or_default()
}

/// No revision of MCP has this name, or can be foreseen to get it.
pub fn is_invented_version(version: &str) -> bool {
    // The official SDKs still offer this draft of the first revision.
    let is_known = version.parse::<Revision>().is_ok() || version == "2024-10-07" || version.starts_with("DRAFT");
    let may_be_to_come = |date: Date| version > Revision::NEWEST_STATELESS.as_str() && date.year() < 2100;
    !is_known && !version.parse().is_ok_and(may_be_to_come)
}

pub fn is_made_up(name: &Value) -> bool {
    name.as_str().is_some_and(|name| name.contains(ABSENT))
}

pub fn names_something_made_up(params: &Value) -> bool {
    [&params["name"], &params["uri"], &params["cursor"], &params["ref"]["name"]].into_iter().any(is_made_up)
}

/// Whether a request may set a tool to work or wait for one, and so take as long as it likes.
pub fn may_run_tool(method: &str, params: &Value) -> bool {
    let subject = match method {
        method::TOOLS_CALL => &params["name"],
        method::TASKS_RESULT => &params["taskId"],
        _ => return false,
    };
    subject.is_string() && !is_made_up(subject)
}

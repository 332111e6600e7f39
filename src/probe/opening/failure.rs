//! Says why a server could not be opened.

use crate::jsonrpc::ErrorObject;
use crate::mcp::{Party, Revision};
use crate::probe::RunError;
use crate::probe::run::Run;
use crate::probe::wire::{Reply, Wire, resembles_message};
use crate::sys::text::excerpt;
use crate::transcript::Event;
use crate::transport::Target;

/// Returns the revision to judge the failure by.
pub fn broken(run: &Run, revision: Option<Revision>, reply: &Reply) -> Vec<Revision> {
    let got = match (reply.error(), reply.status) {
        (Some(error), _) => format!("\"{}\"", excerpt(&ErrorObject::lenient(error).to_string(), 200)),
        _ if reply.is_beyond_limits => format!("a reply that {}", Reply::BEYOND_LIMITS),
        (_, Some(status)) => format!("status {status} and no response"),
        _ => "no response".into(),
    };
    run.fall_short(format!("the handshake failed, so nothing after it could be checked: `initialize` got {got}"));
    revision.into_iter().collect()
}

/// It may be broken, or only slow to start, so no rule is blamed.
pub fn silent(run: &Run, wire: &Wire) -> RunError {
    let seconds = run.options.start_timeout.as_secs_f64();
    let stderr = wire.ending().map(|ending| ending.stderr).filter(|stderr| !stderr.is_empty());
    let stderr = stderr.map(|stderr| format!("; the end of its stderr:\n{stderr}")).unwrap_or_default();
    let message =
        format!("it did not answer within {seconds} s; if it is slow to start, raise --start-timeout{stderr}");
    RunError::Unreachable(run.recorder.redact(&message))
}

/// A faulty MCP server rather than some other web page.
pub fn looks_like_mcp(reply: &Reply) -> bool {
    let is_page = reply.headers.has_content_type("text/html");
    matches!(reply.status, Some(200..300 | 500)) && !is_page
}

pub fn has_said_anything(run: &Run) -> bool {
    let records = run.recorder.records();
    let mut said = records.iter().filter(|record| record.sender == Party::Server);
    said.any(|record| match &record.event {
        Event::Message(line) | Event::Unfinished(line) => resembles_message(line),
        _ => false,
    })
}

pub fn has_opened_stream(run: &Run) -> bool {
    let is_stream = |head: &crate::transcript::Http| {
        head.status == Some(200) && head.headers.has_content_type(crate::mcp::headers::EVENT_STREAM)
    };
    run.recorder.records().iter().any(|record| record.http.as_deref().is_some_and(is_stream))
}

pub fn offered(reply: &Reply) -> Option<String> {
    let offered = match reply.result() {
        Some(result) => &result["protocolVersion"],
        None => reply.error()?["data"].get("supported")?,
    };
    Some(excerpt(&offered.to_string().replace(['"', '[', ']'], "").replace(',', ", "), 100))
}

pub fn not_spoken(wanted: Revision, reply: &Reply) -> RunError {
    RunError::NotSpoken { wanted, offered: offered(reply) }
}

pub fn not_mcp(run: &Run, status: u16, reply: &Reply) -> RunError {
    let hint = match reply.headers.get("location") {
        Some(location) => format!("it redirects to {}; give that URL if you trust it", excerpt(location, 200)),
        None => "check the URL's path".into(),
    };
    let message = format!("it does not speak MCP: `initialize` got status {status}; {hint}");
    RunError::NotMcp(run.recorder.redact(&message))
}

pub fn wants_credentials(run: &Run, what_for: &str) -> String {
    match &run.target {
        Target::Http(endpoint) if !endpoint.headers.is_empty() => {
            format!("the server refused the credentials{what_for}; check the token or header that was given")
        }
        _ => format!("the server wants credentials{what_for}; pass a token with --bearer-env NAME, or use --header"),
    }
}

//! Says why a server could not be opened.

use crate::jsonrpc::ErrorObject;
use crate::mcp::headers::EVENT_STREAM;
use crate::mcp::{Party, Revision};
use crate::probe::driver::{Reply, Run, resembles_message};
use crate::probe::error::RunError;
use crate::sys::text::excerpt;
use crate::transcript::{Event, Http, Record};
use crate::transport::Ending;

pub fn handshake_failed(reply: &Reply) -> String {
    let got = match (reply.error(), reply.status) {
        (Some(error), _) => format!("\"{}\"", excerpt(&ErrorObject::lenient(error).to_string(), 200)),
        _ if reply.is_beyond_limits => format!("a reply that {}", Reply::BEYOND_LIMITS),
        (_, Some(status)) => format!("status {status} and no response"),
        _ => "no response".into(),
    };
    format!("the handshake failed, so nothing after it could be checked: `initialize` got {got}")
}

pub fn silent(run: &Run, ending: Option<Ending>) -> RunError {
    let stderr = match ending {
        Some(Ending { stderr, .. }) if !stderr.is_empty() => format!("; the end of its stderr:\n{stderr}"),
        _ => String::new(),
    };
    RunError::Silent { seconds: run.options.start_timeout.as_secs_f64(), stderr: run.recorder.redact(&stderr) }
}

/// A program that is started with the wrong arguments may say so on stdout.
pub fn ended(run: &Run, ending: Ending) -> RunError {
    let records = run.recorder.records();
    let mut lines = records.iter().filter(|record| record.sender == Party::Server).filter_map(Record::payload);
    let first_line = lines.find(|line| !line.bytes().trim_ascii().is_empty()).filter(|_| ending.stderr.is_empty());
    let stdout = first_line.map(|line| format!("; its stdout began: {}", excerpt(&line.text(), 200)));
    RunError::Ended { ending, stdout: stdout.unwrap_or_default() }
}

pub fn not_spoken(wanted: Revision, reply: &Reply) -> RunError {
    RunError::NotSpoken { wanted, offered: offered(reply) }
}

pub fn not_mcp(run: &Run, status: u16, reply: &Reply) -> RunError {
    let way_out = match reply.headers.get("location") {
        Some(location) => format!("it redirects to {}; give that URL if you trust it", excerpt(location, 200)),
        None => "check the URL's path".into(),
    };
    RunError::NotMcp { status, way_out: run.recorder.redact(&way_out) }
}

/// The versions that a reply to `initialize` names, as a list to show.
pub fn offered(reply: &Reply) -> Option<String> {
    let offered = match reply.result() {
        Some(result) => &result["protocolVersion"],
        None => reply.error()?["data"].get("supported")?,
    };
    Some(excerpt(&offered.to_string().replace(['"', '[', ']'], "").replace(',', ", "), 100))
}

/// A faulty MCP server rather than some other web page.
pub fn looks_like_mcp(reply: &Reply) -> bool {
    matches!(reply.status, Some(200..300 | 500)) && !reply.headers.has_content_type("text/html")
}

pub fn has_said_anything(run: &Run) -> bool {
    run.recorder.records().iter().any(|record| match &record.event {
        Event::Message(line) | Event::Unfinished(line) => record.sender == Party::Server && resembles_message(line),
        _ => false,
    })
}

pub fn has_opened_stream(run: &Run) -> bool {
    let is_stream = |head: &Http| head.status == Some(200) && head.headers.has_content_type(EVENT_STREAM);
    run.recorder.records().iter().any(|record| record.http.as_deref().is_some_and(is_stream))
}

//! What every form of the report calls a status and a transport.

use crate::report::kit::Tone;
use crate::rules::Status;
use crate::transcript::TransportKind;

pub fn label(status: Status) -> (&'static str, Tone) {
    match status {
        Status::Pass => ("pass", Tone::Good),
        Status::Fail => ("fail", Tone::Bad),
        Status::Warn => ("warn", Tone::Doubt),
        Status::Skip => ("skip", Tone::Faint),
    }
}

pub fn transport_name(transport: TransportKind) -> &'static str {
    match transport {
        TransportKind::Stdio => "stdio",
        TransportKind::Http => "HTTP",
        TransportKind::Sse => "HTTP+SSE",
    }
}

pub fn over(transport: Option<TransportKind>) -> String {
    transport.map(|transport| format!(" over {}", transport_name(transport))).unwrap_or_default()
}

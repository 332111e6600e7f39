//! Log messages, and the levels that a client asks for.

use super::errors::require_code;
use super::shapes;
use crate::mcp::meta::{LOG_LEVEL, LOG_LEVELS};
use crate::mcp::method::{LOG_MESSAGE, SET_LOG_LEVEL};
use crate::rules::prelude::*;

/// More open requests than this are no longer told apart.
const MOST_OPEN: usize = 256;

pub const RULES: &[Rule] = &[
    Rule::must("logging/capability-declared", SERVER, "server/utilities/logging#capabilities")
        .says("A server that sends log messages declares the logging capability.", "Add \"logging\": {} to the capabilities, or log to stderr.")
        .needs("a log message")
        .check(capability_declared)
        .trips(&["@ 2025-11-25 | server {} ; < notifications/message {level:'info',data:''}"])
        .passes(&["@ 2025-11-25 ; < notifications/message {level:'info',data:''}"]),
    Rule::must("logging/message-shape", SERVER, "schema#loggingmessagenotification")
        .says(
            "A log message has data and one of the eight levels, from debug to emergency.",
            "Put the text in data, and spell the level as syslog does: warning, not warn.",
        )
        .needs("a log message")
        .check(|view, found| shapes::notifications(view, found, LOG_MESSAGE))
        .trips(&["< notifications/message {level:'warn',data:''}", "< notifications/message {level:'info',message:''}"])
        .passes(&["< notifications/message {level:'notice',data:null}"]),
    Rule::should("logging/set-level-invalid", HANDSHAKE_SERVER, "server/utilities/logging#error-handling")
        .says("logging/setLevel with an unknown level gets error -32602.", "Check the level against the eight names.")
        .needs("logging/setLevel with an unknown level, on a server with logging")
        .check(set_level_invalid)
        .trips(&["> 1 logging/setLevel {level:'loud'} ; < 1 {}"])
        .passes(&["> 1 logging/setLevel {level:'loud'} ; < 1 error -32602"]),
    Rule::should("logging/level-respected", SERVER, "server/utilities/logging#log-levels")
        .says("No log message is less severe than the level that the client asked for.", "Compare each message with the client's level.")
        .needs("a log message after the client chose a level")
        .check(level_respected)
        .trips(&[
            "@ 2025-11-25 ; > 1 logging/setLevel {level:'error'} ; < 1 {} ; < notifications/message {level:'info'}",
            "> 1 tools/call {_meta:{'io.modelcontextprotocol/logLevel':'error'}} ; < notifications/message {level:'info'}",
        ])
        .passes(&[
            "@ 2025-11-25 ; > 1 logging/setLevel {level:'info'} ; < 1 {} ; > 2 tools/call ; > 3 logging/setLevel {level:'error'} ; < 3 {}
             < notifications/message {level:'info'} ; < 2 {} ; > 4 logging/setLevel {level:'debug'} ; < notifications/message {level:'debug'}",
            "> 1 tools/call {_meta:{'io.modelcontextprotocol/logLevel':'info'}} ; > 2 tools/call {_meta:{'io.modelcontextprotocol/logLevel':'error'}}
             < notifications/message {level:'info'}",
        ]),
    Rule::must("logging/only-when-requested", STATELESS_SERVER, "server/utilities/logging#per-request-log-level")
        .says(
            "A request with no log level in its _meta draws no log message.",
            "Log for a request only if that very request has io.modelcontextprotocol/logLevel.",
        )
        .needs("a tool call without a log level")
        .check(only_when_requested)
        .trips(&["> 1 tools/call ; < notifications/message {level:'error'} ; < 1 {}", "@ http ; > 1 tools/call ; < notifications/message ; < 1 {}"])
        .passes(&["> 1 tools/call ; > 2 tools/call {_meta:{'io.modelcontextprotocol/logLevel':'info'}} ; < notifications/message ; < 2 {} ; < 1 {}"]),
    Rule::must("logging/own-stream-only", STATELESS_SERVER, "server/utilities/logging#per-request-log-level")
        .says(
            "A log message goes ahead of the response to the request that asked for logs, and nowhere else.",
            "Send logs with their request; write all others to stderr.",
        )
        .needs("a log message")
        .yields_to(&["ext-tasks/no-progress-or-log"])
        .check(own_stream_only)
        .trips(&[
            "@ http ; > 1 subscriptions/listen {notifications:{}} ; < notifications/message",
            "> 1 tools/call {_meta:{'io.modelcontextprotocol/logLevel':'info'}} ; < 1 {} ; < notifications/message",
        ])
        .passes(&["> 1 tools/call {_meta:{'io.modelcontextprotocol/logLevel':'info'}} ; > notifications/cancelled {requestId:1} ; < notifications/message"]),
    Rule::should("logging/meta-level-invalid", STATELESS_SERVER, "server/utilities/logging#error-handling")
        .says("A request with an unknown log level in its _meta gets error -32602.", "Check the level against the eight names.")
        .needs("an unknown log level in _meta, on a server with logging")
        .check(meta_level_invalid)
        .trips(&["> 1 tools/list {_meta:{'io.modelcontextprotocol/logLevel':'loud'}} ; < 1 {}"])
        .passes(&["> 1 tools/list {_meta:{'io.modelcontextprotocol/logLevel':'loud'}} ; < 1 error -32602"]),
];

fn capability_declared(view: View<'_>, found: &mut Findings) {
    for note in view.notifications(Server, LOG_MESSAGE) {
        let is_in_doubt = view.revision.is_stateless() && note.is_before_any_era();
        let Some(declared) = note.server_declares("logging").filter(|_| !is_in_doubt) else { continue };
        found.require(declared, note, || "a log message came, but the capabilities lack `logging`");
    }
}

fn set_level_invalid(view: View<'_>, found: &mut Findings) {
    for call in view.calls(SET_LOG_LEVEL).filter(|call| call.server_declares("logging") == Some(true)) {
        let level = &call.params()["level"];
        if level.is_string() && severity(level).is_none() {
            require_code(found, call, Code::INVALID_PARAMS, format!("the log level {}", show(level)));
        }
    }
}

fn level_respected(view: View<'_>, found: &mut Findings) {
    for log in logs(view) {
        let floor = if view.revision.is_stateless() { log.lowest_asked() } else { log.lowest_set() };
        let (Some(floor), Some(level)) = (floor, severity(&log.note.params()["level"])) else { continue };
        found.require(level >= floor, (log.note, log.level_changes.last().copied()), || {
            format!("a message of level {} came, though the client asked for {}", LOG_LEVELS[level], LOG_LEVELS[floor])
        });
    }
}

fn only_when_requested(view: View<'_>, found: &mut Findings) {
    for log in logs(view).iter().filter(|log| log.breach() == Some(Breach::NoLevelSet)) {
        found.fault((log.note, log.requests.last().copied()), "a log message came for a request that set no log level");
    }
    found.pass_each(view.results(method::TOOLS_CALL).filter(|(call, _)| call.meta(LOG_LEVEL).is_null()));
}

fn own_stream_only(view: View<'_>, found: &mut Findings) {
    for log in logs(view) {
        match log.breach() {
            Some(Breach::InSubscription) => found.fault(log.note, "a log message came as part of a subscription"),
            Some(Breach::NoRequestOpen) => found.fault(log.note, "a log message came while no request was waiting"),
            None if log.lowest_asked().is_some() => found.pass(),
            _ => {}
        }
    }
}

fn meta_level_invalid(view: View<'_>, found: &mut Findings) {
    for call in view.requests(Client).filter(|call| call.is_servable()) {
        let level = call.meta(LOG_LEVEL);
        let is_bound = call.server_declares("logging") == Some(true) || call.has_code(Code::INVALID_PARAMS);
        if is_bound && !level.is_null() && severity(level).is_none() {
            require_code(found, call, Code::INVALID_PARAMS, format!("the log level {}", show(level)));
        }
    }
}

/// A log message, with all that may have caused it.
struct Log<'a> {
    note: Msg<'a>,
    /// The request whose stream carried it or, on a shared channel, all that had no response yet.
    requests: Vec<Msg<'a>>,
    /// The `logging/setLevel` requests whose level may have been in force when it was written.
    level_changes: Vec<Msg<'a>>,
}

#[derive(PartialEq)]
enum Breach {
    NoLevelSet,
    InSubscription,
    NoRequestOpen,
}

impl Log<'_> {
    fn breach(&self) -> Option<Breach> {
        let is_listen = |request: &Msg<'_>| request.method == method::LISTEN;
        let on_listen_stream = self.note.exchange().is_some() && self.requests.iter().any(is_listen);
        if on_listen_stream || !self.note.meta(meta::SUBSCRIPTION_ID).is_null() {
            return Some(Breach::InSubscription);
        }
        let may_log = |request: &Msg<'_>| !request.meta(LOG_LEVEL).is_null() || !request.names_version();
        if self.requests.iter().any(may_log) || self.note.is_before_any_era() {
            return None;
        }
        Some(if self.requests.iter().all(is_listen) { Breach::NoRequestOpen } else { Breach::NoLevelSet })
    }

    fn lowest_asked(&self) -> Option<usize> {
        let levels = self.requests.iter().map(|request| request.meta(LOG_LEVEL)).filter(|level| !level.is_null());
        levels.map(severity).min()?
    }

    fn lowest_set(&self) -> Option<usize> {
        self.level_changes.iter().map(|change| severity(&change.params()["level"])).min()?
    }
}

fn logs(view: View<'_>) -> Vec<Log<'_>> {
    let mut logs = Vec::new();
    for conversation in view.notifications(Server, LOG_MESSAGE).map(Msg::conversation).unique_by(|one| one.number) {
        let (mut open, mut changes): (Vec<Msg>, Vec<Msg>) = Default::default();
        for message in conversation.messages() {
            let is_log =
                message.from == Server && message.method == LOG_MESSAGE && message.revision() == Some(view.revision);
            let is_request = message.from == Client && message.is_request() && message.is_well_formed();
            let is_over = |ending| matches!(ending, Ending::Answered(at) | Ending::Refused(at) if at < message.at);
            if is_log || is_request {
                // A cancelled request stays, since its messages may be under way.
                open.retain(|request| !is_over(request.ending));
            }
            if open.len() > MOST_OPEN {
                break;
            } else if is_request {
                open.push(message);
                if message.method == SET_LOG_LEVEL && message.error().is_none() {
                    changes.push(message);
                }
            } else if is_log {
                let requests = message.carrier().map_or_else(|| open.clone(), |carrier| vec![carrier]);
                logs.push(Log { note: message, level_changes: in_force(view, message, &requests, &changes), requests });
            }
        }
    }
    logs.sort_by_key(|log| log.note.at);
    logs
}

/// The last change that was surely complete before the message was written, and all later ones.
fn in_force<'a>(view: View<'a>, note: Msg<'a>, requests: &[Msg<'a>], changes: &[Msg<'a>]) -> Vec<Msg<'a>> {
    let written_after = requests.iter().map(|request| request.at).min().unwrap_or(note.at);
    // The GET stream is a channel of its own, so its order against a response proves nothing.
    let is_on_get =
        note.conversation().transport == Some(Http) && note.exchange().is_some_and(|get| get.verb() == "GET");
    let is_long_before = |at| view.seconds_between(at, note.at).abs() >= probes::NOTICE_DELAY.as_secs_f64();
    let is_settled = |change: &Msg<'_>| match change.ending {
        Ending::Answered(at) => at < written_after && (!is_on_get || is_long_before(at)),
        _ => false,
    };
    let settled = changes.iter().rposition(is_settled).filter(|_| note.conversation().is_complete());
    settled.map_or(Vec::new(), |first| changes[first..].to_vec())
}

fn severity(level: &Value) -> Option<usize> {
    LOG_LEVELS.iter().position(|known| level == known)
}

//! Each request gets a response.

use super::breakdowns::Breakdown;
use super::calls::{Served, is_legal, odd_input_before};
use crate::rules::prelude::*;

/// An overdue response that follows the next input this closely was waiting for that input.
const NUDGE_SECONDS: f64 = 0.5;

pub const RULES: &[Rule] = &[Rule::must("jsonrpc/request-answered", SERVER, "basic/index#messages")
    .says("Every well-formed request gets a response.", "Answer on every path, with an error if need be.")
    .yields_to(&[
        "jsonrpc/id-accepted",
        "jsonrpc/unknown-method-error",
        "jsonrpc/parse-error",
        "jsonrpc/invalid-request",
        "batch/received",
        "batch/empty-input",
        "lifecycle/initialize-result-shape",
        "lifecycle/version-counteroffer",
        "ping/empty-result",
        "discover/implemented",
        "meta/accepted",
        "stateless/no-prior-request",
        "stdio/one-line-per-message",
        "http/request-content-type",
        "cancel/late-is-harmless",
        "cancel/invalid-ignored",
        "tasks/param-beats-meta",
    ])
    .check(answered)
    .trips(&[
        "> 1 tools/list ; > timeout 1",
        "> 1 tools/list ; > timeout 1 ; > 2 tools/list ; < 2 {} ; < null error -32700",
        "> 1 tools/call {name:'a'} ; < exit 1",
        "> 1 tools/call {name:'mcp-lab-absent'} ; > timeout 1",
        "> 1 server/discover | probe large-request ; < exit 1",
        "> notifications/a ; > 1 tools/list ; < exit 1",
        "> 1 tools/list ; > timeout 1 ; > end ; < 1 {} ; < exit 0",
        "> 1 tools/list | probe a ; > 2 prompts/list | probe a ; < exit 1",
        "> 1 tools/list | probe a ; > 2 prompts/list | probe a ; > timeout | probe server-hung",
        "@ http ; > 1 tools/list | probe a ; < broken ; > timeout | probe server-gone",
        "@ 2025-11-25 http ; > 1 tools/list | probe a ; < | 500",
        "@ 2025-11-25 http | session s ; > 1 tools/list ; > timeout 1 ; > end ; > DELETE ; < | 200",
        "@ http ; > 1 tools/list | -Mcp-Method | probe a ; > timeout 1",
        "> 1 tools/call {name:'a'} | probe overlapping-calls ; > timeout 1",
        "> 1 tools/list | probe back-to-back ; > timeout 1 ; > 2 tools/list ; < 1 {} ; < 2 {}",
        "> 1 tools/list ; < 1 {} ; > 2 tools/list | probe habit: split ; < null error -32700",
        r#"@ http ; > 1 tools/list ; < | sse ; < unfinished {"id":1} ; < end"#,
    ])
    .passes(&[
        "> 1 tools/list ; > timeout 1 ; < 1 {}",
        "> 1 tools/call {name:'a'} ; > timeout 1",
        "> 1 tools/list ; > 2 prompts/list ; < exit 1",
        "> 1 tools/list ; > notifications/cancelled {requestId:1} ; > timeout 1",
        "> 1 tools/list ; < limit ; > timeout 1",
        "> 1 tools/list ; > end ; < exit 0",
        "> 1 tools/list | probe back-to-back ; > timeout 1 ; > 2 tools/list ; + 5 ; < 1 {} ; < 2 {}",
        "@ ; @ bare ; > 1 tools/list ; < exit 1",
        "@ http ; > 1 tools/list ; < | 500",
        "> 1 server/discover | probe large-request ; < null error -32600",
        "@ 2025-11-25 http ; > 1 tools/list ; < | id=a ; < end",
        "@ 2025-11-25 bare ; > 1 tools/list ; > timeout 1 ; @ 2025-11-25",
    ])];

fn answered(view: View<'_>, found: &mut Findings) {
    let served = Served::of(view);
    for call in view.requests(Client).filter(|call| is_legal(*call) && !call.in_batch) {
        match call.ending {
            Ending::Exited(_) => found.fault((call, odd_input_before(call)), describe_silence(call)),
            Ending::Refused(_) if call.probe().is_some() && call.status() >= Some(500) => {
                found.fault_unless_claimed(call.at, call, describe_silence(call));
            }
            _ if call.method == method::LISTEN => {}
            Ending::Answered(_) => judge_response(view, call, &served, found),
            Ending::Refused(_) | Ending::Unknown => {}
            Ending::TimedOut(_) | Ending::Dropped(_) => judge_silence(view, call, found),
        }
    }
    for call in view.requests(Client).filter(|call| is_owed_a_refusal(*call) && call.ending.is_silence()) {
        found.fault_unless_claimed(call.at, call, format!("{call}, which was to be refused, got {}", call.got()));
    }
    for breakdown in Breakdown::unexplained(view) {
        if breakdown.open.iter().any(|call| is_legal(*call)) {
            found.fault_unless_claimed(breakdown.at, breakdown.evidence(), breakdown.message());
        }
    }
}

/// A probe spoiled its headers or its `_meta`. What comes too early, or in the wrong era, may be ignored.
fn is_owed_a_refusal(call: Msg<'_>) -> bool {
    use Obstacle::*;
    let may_be_ignored = |obstacle: &Obstacle| match obstacle {
        WrongEra => !call.server().is_stateless_only(),
        _ => matches!(obstacle, Malformed | Batched | ReusedId | Early | SessionUnknown),
    };
    call.probe().is_some() && !is_legal(call) && !call.obstacles().iter().any(may_be_ignored)
}

fn judge_response(view: View<'_>, call: Msg<'_>, served: &Served, found: &mut Findings) {
    let has_no_id = call.response().is_some_and(|response| response.json["id"].is_null());
    let is_unread = has_no_id && call.error().is_some() && call.status().is_none_or(|status| status < 300);
    // A quirk may be refused, but a parse error says that it was misread. For a huge line it may mean either.
    let is_misread =
        call.has(Obstacle::Quirk) && call.has_code(Code::PARSE_ERROR) && call.probe() != Some(probes::LARGE_REQUEST);
    if is_unread && (call.has(Obstacle::Habit) || is_misread) && served.includes_like(call) {
        found.fault(call, format!("{}{call} was not understood: it got {}, with no id", call.manner(), call.got()));
    } else if let Some(nudge) = nudge(view, call) {
        let evidence = ((call, call.timed_out_at), nudge.at);
        found.fault(evidence, format!("{}{call} was answered only when more input came", call.manner()));
    } else {
        found.pass();
    }
}

fn judge_silence(view: View<'_>, call: Msg<'_>, found: &mut Findings) {
    let has_event_id = |stream: Exchange<'_>| stream.events().any(|(_, fields)| fields.id.is_some());
    let can_resume = view.revision.has_handshake() && call.exchange().is_some_and(has_event_id);
    let is_timed_out = matches!(call.ending, Ending::TimedOut(_));
    let may_be_slow =
        probes::may_run_tool(call.method, call.params()) && call.probe() != Some(probes::OVERLAPPING_CALLS);
    if is_timed_out && may_be_slow {
        found.skip("a tool call outlasted the timeout");
    } else if can_resume {
        // A probe resumes a stream for as long as it waits.
        if call.probe().is_some() && !may_be_slow {
            found.fault_unless_claimed(call.at, call, describe_silence(call));
        }
    } else if !is_timed_out && call.exchange().is_some_and(Exchange::is_cut_short) {
        found.fault(call, format!("the stream for {call} ended before its last event's blank line"));
    } else if is_timed_out && call.response().is_some() {
        found.fault(call, format!("the response to {call} came only after stdin closed; flush it"));
    } else {
        found.fault((call, odd_input_before(call)), describe_silence(call));
    }
}

/// The input that freed the overdue response to a line which was sent in the manner of some client.
fn nudge<'a>(view: View<'a>, call: Msg<'a>) -> Option<Msg<'a>> {
    let (timed_out, response) = (call.timed_out_at.filter(|_| call.has(Obstacle::Habit))?, call.response()?);
    let next = call.conversation().messages_after(timed_out).find(|message| message.from == Client)?;
    (next.at < response.at && view.seconds_between(next.at, response.at) < NUDGE_SECONDS).then_some(next)
}

/// Nothing at all was answered once the session's first GET had gone out.
fn is_held_up_by_stream(call: Msg<'_>) -> bool {
    let conversation = call.conversation();
    let get = conversation.exchanges().find(|get| get.verb() == "GET" && get.at < call.at && get.is_success());
    conversation.transport == Some(Http)
        && get.is_some_and(|get| !conversation.messages_after(get.at).any(Msg::is_answered))
}

fn describe_silence(call: Msg<'_>) -> String {
    let circumstance = match (call.probe(), odd_input_before(call)) {
        (Some(probes::OVERLAPPING_CALLS), _) if call.conversation().transport == Some(Stdio) => {
            "sent while another call ran, ".into()
        }
        (Some(probes::OVERLAPPING_CALLS), _) => "sent while another client's call ran under the same id, ".into(),
        (_, Some(cause)) if call.manner().is_empty() => format!("after {cause}, "),
        (Some(_), None) if is_held_up_by_stream(call) => "sent while a GET stream was open, ".into(),
        _ => call.manner(),
    };
    format!("{circumstance}{} got {}", call.subject(), call.got())
}

//! Each request gets one response with its id, and nothing else gets one.

use std::collections::HashSet;

use super::{Served, fence, is_steady, provocation, settled};
use crate::rules::features::may_run_tool;
use crate::rules::prelude::*;
use crate::rules::{probes, shape};
use crate::transcript::{Event, REDACTED};

pub const RULES: &[Rule] = &[
    Rule::must("jsonrpc/request-answered", "basic/index#messages")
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
        ])
        .check(answered)
        .trips(&[
            "> 1 tools/list ; > timeout 1",
            "> 1 tools/call {name:'a'} ; < exit 1",
            "> 1 tools/call {name:'mcp-lab-absent'} ; > timeout 1",
            "> 1 server/discover | probe large-request ; < exit 1",
            "> notifications/a ; > 1 tools/list ; < exit 1",
            "> 1 tools/list ; > timeout 1 ; > end ; < 1 {} ; < exit 0",
            r#"@ http ; > 1 tools/list ; < | sse ; < unfinished {"id":1} ; < end"#,
        ])
        .passes(&[
            "> 1 tools/list ; > timeout 1 ; < 1 {}",
            "> 1 tools/call {name:'a'} ; > timeout 1",
            "> 1 tools/list ; > 2 prompts/list ; < exit 1",
            "> 1 tools/list ; > notifications/cancelled {requestId:1} ; > timeout 1",
            "> 1 tools/list ; < limit ; > timeout 1",
            "> 1 tools/list ; > end ; < exit 0",
            "@ ; @ bare ; > 1 tools/list ; < exit 1",
            "@ http ; > 1 tools/list ; < | 500",
            "> 1 server/discover | probe large-request ; < null error -32600",
            "@ 2025-11-25 http ; > 1 tools/list ; < | id=a ; < end",
            "@ 2025-11-25 bare ; > 1 tools/list ; > timeout 1 ; @ 2025-11-25",
        ]),
    Rule::must("jsonrpc/id-echoed", "basic/index#result-responses")
        .says("A result has the id of its request, in value and type.", "Copy the id as it came; do not convert it.")
        .yields_to(&["jsonrpc/utf8"])
        .check(|view, found| echoed(view.responses(Server).filter(|response| response.error().is_none()), found))
        .trips(&[
            "> 1 a ; < '1' {}",
            "> '7' a ; < 7 {}",
            "> 1 a ; < 1.0 {}",
            "> 0 a ; < null {}",
            "> 'x' a ; < 5 {}",
            "@ http ; > 1 a ; < - {}",
            "@ http ; > 1 a | as first ; > 2 a ; < 2 {} | on first",
        ])
        .passes(&["> 1 a ; > '1' a ; < '1' {} ; < 1 {}"]),
    Rule::must("jsonrpc/id-accepted", "basic/index#requests")
        .says(
            "Any string or integer is good as an id, 0 and \"\" included.",
            "Tell a request from a notification by whether `id` is there, and keep the id as raw JSON.",
        )
        .needs("one request with ids of several kinds")
        .check(id_accepted)
        .trips(&[
            "> 'a' tools/list ; < 'a' {} ; > 0 tools/list ; > timeout 0",
            "> 1 tools/list ; < 1 {} ; > 'a' tools/list ; < 'a' error -32600",
            "@ http ; > 1 tools/list ; < 1 {} ; > '' tools/list ; <",
            "> 1 tools/list ; < 1 {} ; > 1 tools/list ; < 1 error -32600",
            "@ http ; > 1 tools/list ; < 1 error -32600 ; @ http ; > 1 tools/list ; < 1 {}",
        ])
        .passes(&[
            "> 1 tools/list ; < 1 {} ; > -1 tools/list ; < -1 {} ; > 2 tools/list ; < 2 error -32603",
            "@ 2025-11-25 ; > 1 ping {} ; < 1 {} ; > 'a' ping {} ; < 'a' {} ; > 0 ping ; < 0 error -32602",
        ]),
    Rule::must("jsonrpc/error-id-echoed", "basic/index#error-responses")
        .says("An error has the id of its request.", "Use null only when the id could not be read.")
        .needs("an error for a well-formed request")
        .yields_to(&["jsonrpc/utf8", "jsonrpc/id-accepted"])
        .check(|view, found| {
            let errors = view.responses(Server).filter(|response| response.error().is_some());
            echoed(errors.filter(|error| !is_turned_away(*error)), found);
        })
        .trips(&["> 1 a ; < null error -32601", "@ http ; > 1 a ; < - error -32601 | 404"])
        .passes(&[
            "> 1 a ; < 1 error -32601 ; > raw junk ; > 2 a ; < null error -32700",
            "@ http ; > 1 a ; < 1 error 1 ; > 2 a | Origin: http://a.invalid ; < - error 1 | 403",
            "@ 2025-11-25 http | session s ; > 1 a ; < 1 error 1 ; > 2 a | -Mcp-Session-Id ; < null error 1 | 400",
        ]),
    Rule::must("jsonrpc/unreadable-id", "basic/index#error-responses")
        .says("An error about input with no readable id has a null id or none.", "Do not make an id up.")
        .needs("an error for unreadable input")
        .check(|view, found| {
            for error in view.responses(Server).filter(|response| response.error().is_some()) {
                if error.request().is_some_and(|input| input.kind.is_none() && !input.text().contains("\"id\"")) {
                    let id = &error.json["id"];
                    found.require(id.is_null(), error, || format!("unreadable input got the id {}", show(id)));
                }
            }
        })
        .trips(&["> raw junk ; < 0 error -32700", "@ http ; > raw junk ; < 'server-error' error -32700 | 400"])
        .passes(&["> raw junk ; < null error -32700", "> raw junk ; < - error -32700"]),
    Rule::must("jsonrpc/no-stray-response", "basic/index#responses")
        .says("A response answers a request that was sent, and does so once.", "Send one response for each request.")
        .yields_to(&["http/get-no-responses"])
        .check(no_stray)
        .trips(&["> 1 a ; < 1 {} ; < 1 {}", "> 1 a ; < 1 {} ; < 9 {}", "@ http ; > 1 a ; < 1 {} | sse ; < 1 {}"])
        .passes(&[
            "> 1 a ; > notifications/cancelled {requestId:1} ; < 1 {}",
            "@ log bare ; < 7 {} ; > 8 a ; < 8 {}",
            "@ 2025-11-25 http ; > 1 a ; < 1 {} | id=b ; > GET | Last-Event-ID: a ; < 1 {} | on GET | id=b",
        ]),
    Rule::must("jsonrpc/notification-unanswered", "basic/index#notifications")
        .says("A notification draws no response, even if it is unknown.", "Ignore a message without `id` in silence.")
        .needs("a notification from the client")
        .check(notification_unanswered)
        .trips(&[
            "> notifications/a ; > 1 a ; < 1 {} ; < null error -32601",
            "> notifications/a ; < null {}",
            "@ http ; > notifications/a ; < - error -32601",
        ])
        .passes(&["> notifications/a ; > 1 a ; < 1 {}", "@ http ; > notifications/a ; < - error -32601 | 400"]),
];

fn answered(view: View<'_>, found: &mut Findings) {
    let calls = view.requests(Client).filter(|call| matches!(call.excuses(), [] | [Excuse::Strain]) && !call.in_batch);
    for call in calls.filter(|call| call.method != method::LISTEN || matches!(call.ending, Ending::Exited(_))) {
        let events = || call.exchange().into_iter().flat_map(Exchange::reply_records).map(|(_, record)| record);
        let can_resume = || events().any(|record| record.sse.as_ref().is_some_and(|fields| fields.id.is_some()));
        match call.ending {
            Ending::Answered(_) => found.pass(),
            Ending::TimedOut(_) if may_run_tool(call.method, call.params()) => {
                found.skip("a tool call outlasted the timeout")
            }
            Ending::Dropped(_) | Ending::TimedOut(_) if view.revision.has_handshake() && can_resume() => {}
            Ending::Dropped(_) if events().any(|record| matches!(record.event, Event::Unfinished(_))) => {
                found.fault(call, format!("the stream for {} ended before its last event's blank line", call.name()));
            }
            Ending::TimedOut(_) if call.response().is_some() => {
                found.fault(call, format!("the response to {} came only after stdin closed; flush it", call.name()));
            }
            ending if ending.is_silence() => {
                let cause = provocation(call);
                let after = match call.record.probe.as_deref() {
                    Some(probes::BACK_TO_BACK) => "among several lines that arrive in one read, ".into(),
                    Some(probes::LARGE_REQUEST) => "on a line too long for one read, ".into(),
                    _ => cause.map(|cause| format!("after {}, ", cause.name())).unwrap_or_default(),
                };
                found.fault((call, cause), format!("{after}{} got {}", call.name(), call.got()));
            }
            _ => {}
        }
    }
}

fn echoed<'a>(responses: impl Iterator<Item = Msg<'a>>, found: &mut Findings) {
    for response in responses {
        let Some(request) = response.request().filter(|it| it.kind == Some(Kind::Request) && it.is_well_formed())
        else {
            continue;
        };
        let (asked, given) = (&request.json["id"], response.json.get("id"));
        if !asked.as_str().is_some_and(|id| id.contains(REDACTED)) {
            found.require(given == Some(asked), response, || {
                let given = given.map_or("no id".into(), |id| format!("the id {}", show(id)));
                format!("{} had the id {}, and its response has {given}", request.name(), show(asked))
            });
        }
    }
}

/// Refused by the HTTP layer, or as a whole, so that nobody need have read the id.
fn is_turned_away(error: Msg<'_>) -> bool {
    let is_stateless = error.revision().is_some_and(Revision::is_stateless);
    let is_about_envelope = |excuse: &Excuse| {
        use Excuse::*;
        matches!(excuse, MetaVersionMissing | MetaCapabilitiesMissing | MetaVersionUnknown)
            || (is_stateless && matches!(excuse, VersionHeaderWrong | MethodHeaderMissing | MethodHeaderWrong))
            || matches!(excuse, NameHeaderMissing | NameHeaderWrong | ParamHeaderMissing | ParamHeaderWrong)
    };
    let is_second_opening = error.method == method::INITIALIZE && error.conversation().server().speaks_handshake;
    !error.excuses().iter().all(is_about_envelope)
        || error.request().is_some_and(|request| request.in_batch)
        || error.status().is_some_and(|status| matches!(status, 405..500) || (status == 400 && is_second_opening))
}

fn id_accepted(view: View<'_>, found: &mut Findings) {
    const REPEATED: &str = "repeated";
    let calls = || settled(view).filter(|call| call.is_fair() && !call.in_batch);
    let id_of = |call: Msg<'_>| (call.conversation().server_number, call.id());
    // Of two requests that are under way at once, the later may be the one that is served.
    let ever_served: HashSet<_> = calls().filter(|call| call.result().is_some()).map(id_of).collect();
    let mut spent = HashSet::new();
    let mut sort_id = |call: Msg<'_>| {
        let id = id_of(call);
        let is_repeat = match call.result() {
            Some(_) => !spent.insert(id),
            None => spent.contains(&id) || (call.error().is_some() && ever_served.contains(&id)),
        };
        if is_repeat { REPEATED } else { kind_of_id(call) }
    };
    let (steady, others): (Vec<_>, Vec<_>) =
        calls().map(|call| (call, sort_id(call))).partition(|(call, _)| is_steady(*call));
    let served = Served::among(steady.iter().map(|(call, _)| *call));
    let good = steady.iter().filter(|(call, _)| call.result().is_some()).map(|(call, sort)| (call.method, *sort));
    let good: HashSet<_> = good.collect();
    let good_sorts: HashSet<_> = good.iter().map(|(_, sort)| sort).collect();
    let mut refused = HashSet::new();
    for (call, sort) in steady.iter().copied().filter(|(call, _)| served.has_twin_of(*call)) {
        if !good.contains(&(call.method, sort)) && provocation(call).is_none() {
            let (id, again) =
                (show(&call.json["id"]), if sort == REPEATED { ", which was free for this client," } else { "" });
            found.fault(
                call,
                format!("{} is served with other ids, but with {id}{again} it got {}", call.name(), call.got()),
            );
            refused.insert(sort);
        } else if good_sorts.len() > 1 {
            found.pass();
        }
    }
    // These are not for other rules to blame.
    for (call, _) in others.into_iter().filter(|(call, sort)| call.result().is_none() && refused.contains(sort)) {
        found.fault(call, format!("{} with the id {} got {}", call.name(), show(&call.json["id"]), call.got()));
    }
}

fn kind_of_id(call: Msg<'_>) -> &'static str {
    match (&call.json["id"], call.json["id"].as_i64()) {
        (Value::String(text), _) if text.is_empty() => "empty",
        (Value::String(text), _) if text.parse::<f64>().is_ok() => "digits",
        (Value::String(text), _) if text.len() > 64 => "long",
        (Value::String(text), _) if text.bytes().all(|byte| byte.is_ascii_graphic()) => "word",
        (Value::String(_), _) => "text",
        (_, Some(0)) => "zero",
        (_, Some(..0)) => "negative",
        (_, Some(..=0x7fff_ffff)) => "small",
        _ => "large",
    }
}

fn no_stray(view: View<'_>, found: &mut Findings) {
    // A log line that quotes a response would pass for its twin.
    let noisy = view.sent(Server).filter(|message| message.is_salvaged);
    let noisy: HashSet<_> = noisy.map(|message| message.conversation().number).collect();
    let mut answered = HashSet::new();
    for response in view.responses(Server).filter(|response| !response.json["id"].is_null()) {
        let (conversation, id) = (response.conversation(), show(&response.json["id"]));
        let is_repeat = !answered.insert((conversation.number, id.clone()));
        let is_aside = response.exchange().is_some_and(|exchange| exchange.is_resumed() || !exchange.is_success());
        match response.request() {
            Some(request) if request.kind != Some(Kind::Notification) => found.pass(),
            _ if is_aside || noisy.contains(&conversation.number) => {}
            _ if is_repeat => found.fault(response, format!("the id {id} got a second response")),
            _ if conversation.has_start() => {
                found.fault(response, format!("a response has the id {id}, which no request had"));
            }
            _ => {}
        }
    }
}

fn notification_unanswered(view: View<'_>, found: &mut Findings) {
    for note in view.sent(Client).filter(|it| it.kind == Some(Kind::Notification) && it.is_well_formed()) {
        let is_misshapen = shape::params(view.revision, note.method, note.params()).is_some_and(|it| !it.is_empty());
        let is_refusal = |response: Msg<'_>| response.json["id"].is_null() && note.status().is_some_and(|it| it >= 400);
        match note.response() {
            _ if is_misshapen || note.in_batch => {}
            Some(response) if !is_refusal(response) => found.fault(note, format!("{} got {}", note.name(), note.got())),
            _ if note.status().is_some() || fence(note).is_some_and(|it| it.response().is_some()) => found.pass(),
            _ => {}
        }
    }
}

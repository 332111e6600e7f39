//! A response has the id of its request, and nothing but a request gets one.

use super::calls::{Served, follow_up, is_repeatable, odd_input_before};
use crate::rules::prelude::*;

/// The kind of an id that the server has already served a request with.
const REPEATED: &str = "repeated";

pub const RULES: &[Rule] = &[
    Rule::must("jsonrpc/id-echoed", SERVER, "basic/index#result-responses")
        .says("A result has the id of its request, in value and type.", "Copy the id as it came; do not convert it.")
        .yields_to(&["jsonrpc/utf8"])
        .check(id_echoed)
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
    Rule::must("jsonrpc/id-accepted", SERVER, "basic/index#requests")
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
    Rule::must("jsonrpc/error-id-echoed", SERVER, "basic/index#error-responses")
        .says("An error has the id of its request.", "Use null only when the id could not be read.")
        .needs("an error for a well-formed request")
        .yields_to(&["jsonrpc/utf8", "jsonrpc/id-accepted"])
        .check(error_id_echoed)
        .trips(&["> 1 a ; < null error -32601", "@ http ; > 1 a ; < - error -32601 | 404"])
        .passes(&[
            "> 1 a ; < 1 error -32601 ; > raw junk ; > 2 a ; < null error -32700",
            "@ http ; > 1 a ; < 1 error 1 ; > 2 a | Origin: http://a.invalid ; < - error 1 | 403",
            "@ 2025-11-25 http | session s ; > 1 a ; < 1 error 1 ; > 2 a | -Mcp-Session-Id ; < null error 1 | 400",
        ]),
    Rule::must("jsonrpc/unreadable-id", SERVER, "basic/index#error-responses")
        .says("An error about input with no readable id has a null id or none.", "Do not make an id up.")
        .needs("an error for unreadable input")
        .check(unreadable_id)
        .trips(&["> raw junk ; < 0 error -32700", "@ http ; > raw junk ; < 'server-error' error -32700 | 400"])
        .passes(&["> raw junk ; < null error -32700", "> raw junk ; < - error -32700"]),
    Rule::must("jsonrpc/no-stray-response", SERVER, "basic/index#responses")
        .says("A response answers a request that was sent, and does so once.", "Send one response for each request.")
        .yields_to(&["http/get-no-responses"])
        .check(no_stray)
        .trips(&[
            "@ 2024-11-05 sse ; > 1 a ; < 1 {} ; @ 2024-11-05 sse ; > notifications/a ; < 1 {}",
            "> 1 a ; < 1 {} ; < 1 {}",
            "> 1 a ; < 1 {} ; < 9 {}",
            "@ http ; > 1 a ; < 1 {} | sse ; < 1 {}",
        ])
        .passes(&[
            "> 1 a ; > notifications/cancelled {requestId:1} ; < 1 {}",
            "@ log bare ; < 7 {} ; > 8 a ; < 8 {}",
            "@ 2025-11-25 http ; > 1 a ; < 1 {} | id=b ; > GET | Last-Event-ID: a ; < 1 {} | on GET | id=b",
        ]),
    Rule::must("jsonrpc/notification-unanswered", SERVER, "basic/index#notifications")
        .says("A notification draws no response, even if it is unknown.", "Ignore a message without `id` in silence.")
        .needs("a notification from the client")
        .check(notification_unanswered)
        .trips(&[
            "> notifications/a ; > 1 a ; < 1 {} ; < null error -32601",
            "> notifications/a ; < null {}",
            "@ http ; > notifications/a ; < - error -32601",
        ])
        .passes(&[
            "> notifications/a ; > 1 a ; < 1 {}",
            "@ http ; > notifications/a ; < - error -32601 | 400 ; > 1 a ; < 1 {}",
        ]),
];

fn id_echoed(view: View<'_>, found: &mut Findings) {
    echoed(view.responses(Server).filter(|response| response.error().is_none()), found);
}

/// A kind of id is refused if a request that is served with other ids is never served with one of that kind.
fn id_accepted(view: View<'_>, found: &mut Findings) {
    let (repeatable, others): (Vec<_>, Vec<_>) = with_id_kinds(view).partition(|(call, _)| is_repeatable(*call));
    let served = Served::among(repeatable.iter().map(|(call, _)| *call));
    let accepted = repeatable.iter().filter(|(call, _)| call.result().is_some());
    let accepted: HashSet<_> = accepted.map(|(call, kind)| (call.method, *kind)).collect();
    let has_several_kinds = !accepted.iter().map(|(_, kind)| kind).all_equal();
    let mut refused = HashSet::new();
    for (call, kind) in repeatable.into_iter().filter(|(call, _)| served.includes_like(*call)) {
        if !accepted.contains(&(call.method, kind)) && odd_input_before(call).is_none() {
            let id = show(&call.json["id"]);
            let again = if kind == REPEATED { ", which was free for this client," } else { "" };
            found.fault(call, format!("{call} is served with other ids, but with {id}{again} it got {}", call.got()));
            refused.insert(kind);
        } else if has_several_kinds {
            found.pass();
        }
    }
    // Other requests that failed with such an id are named here, so that no other rule blames them.
    let habits = view.concluded_calls().filter(|call| call.has(Obstacle::Habit)).map(|call| (call, kind_of_id(call)));
    for (call, _) in
        others.into_iter().chain(habits).filter(|(call, kind)| call.result().is_none() && refused.contains(kind))
    {
        found.fault(call, format!("{call} with the id {} got {}", show(&call.json["id"]), call.got()));
    }
}

fn error_id_echoed(view: View<'_>, found: &mut Findings) {
    let errors = view.responses(Server).filter(|response| response.error().is_some());
    echoed(errors.filter(|error| !is_turned_away(*error)), found);
}

fn unreadable_id(view: View<'_>, found: &mut Findings) {
    for error in view.responses(Server).filter(|response| response.error().is_some()) {
        if error.request().is_some_and(|input| input.kind.is_none() && !input.text().contains("\"id\"")) {
            let id = &error.json["id"];
            found.require(id.is_null(), error, || format!("unreadable input got the id {}", show(id)));
        }
    }
}

fn no_stray(view: View<'_>, found: &mut Findings) {
    // A log line that quotes a response would look like a second one.
    let noisy = view.sent(Server).filter(|message| message.is_salvaged);
    let noisy: HashSet<_> = noisy.map(|message| message.conversation().number).collect();
    let asked: HashMap<_, _> = view.requests(Client).map(|call| ((call.server_number(), call.id()), call)).collect();
    let mut answered = HashSet::new();
    for response in view.responses(Server).filter(|response| !response.json["id"].is_null()) {
        let (conversation, id) = (response.conversation(), show(&response.json["id"]));
        let is_repeat = !answered.insert((conversation.number, id.clone()));
        let is_aside = response.exchange().is_some_and(|exchange| exchange.is_resumed() || !exchange.is_success());
        match response.request() {
            Some(request) if !request.is_notification() => found.pass(),
            _ if is_aside || noisy.contains(&conversation.number) => {}
            _ if is_repeat => found.fault(response, format!("the id {id} got a second response")),
            _ if conversation.has_start() => match asked.get(&(response.server_number(), response.id())) {
                Some(other) if conversation.transport == Some(Sse) && other.conversation() != conversation => {
                    found.fault((other.at, response), format!("the response to one client's {other} went to another"));
                }
                _ => found.fault(response, format!("a response has the id {id}, which no request had")),
            },
            _ => {}
        }
    }
}

fn notification_unanswered(view: View<'_>, found: &mut Findings) {
    let notes = view.sent(Client).filter(|note| note.is_notification() && note.is_well_formed() && !note.in_batch);
    for note in notes.filter(|note| view.param_faults(*note).is_empty()) {
        let is_refused = note.status().is_some_and(|status| status >= 400);
        if note.response().is_some_and(|response| !(is_refused && response.json["id"].is_null())) {
            found.fault(note, format!("{note} got {}", note.got()));
        } else if note.exchange().is_some_and(Exchange::is_success)
            || follow_up(note).is_some_and(|next| next.response().is_some())
        {
            found.pass();
        }
    }
}

fn echoed<'a>(responses: impl Iterator<Item = Msg<'a>>, found: &mut Findings) {
    for response in responses {
        let Some(request) = response.request() else { continue };
        let (asked, given) = (&request.json["id"], response.json.get("id"));
        if request.is_request() && request.is_well_formed() && !asked.as_str().is_some_and(|id| id.contains(REDACTED)) {
            found.require(given == Some(asked), response, || {
                let given = given.map_or("no id".into(), |id| format!("the id {}", show(id)));
                format!("{}{request} had the id {}, and its response has {given}", request.manner(), show(asked))
            });
        }
    }
}

/// Refused by the HTTP layer, or as a whole, so that nobody need have read the id.
fn is_turned_away(error: Msg<'_>) -> bool {
    let is_stateless = error.revision().is_some_and(Revision::is_stateless);
    let is_about_envelope = |obstacle: &Obstacle| {
        use Obstacle::*;
        matches!(obstacle, MetaVersionMissing | MetaCapabilitiesMissing | MetaVersionUnknown)
            || (is_stateless && matches!(obstacle, VersionHeaderWrong | MethodHeaderMissing | MethodHeaderWrong))
            || matches!(obstacle, NameHeaderMissing | NameHeaderWrong | ParamHeaderMissing | ParamHeaderWrong)
    };
    let is_second_opening = error.method == method::INITIALIZE && error.server().speaks_handshake;
    !error.obstacles().iter().all(is_about_envelope)
        || error.request().is_some_and(|request| request.in_batch)
        || error.status().is_some_and(|status| matches!(status, 405..500) || (status == 400 && is_second_opening))
}

/// The servable calls outside batches, each with the kind of its id.
fn with_id_kinds(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &'static str)> {
    let calls = || view.servable_calls().filter(|call| !call.in_batch);
    let id_of = |call: Msg<'_>| (call.server_number(), call.id());
    // Of two requests that are under way at once, the later may be the one that is served.
    let ever_served: HashSet<_> = calls().filter(|call| call.result().is_some()).map(id_of).collect();
    let mut served_so_far = HashSet::new();
    calls().map(move |call| {
        let is_repeat = match call.result() {
            Some(_) => !served_so_far.insert(id_of(call)),
            None if call.error().is_some() => ever_served.contains(&id_of(call)),
            None => served_so_far.contains(&id_of(call)),
        };
        (call, if is_repeat { REPEATED } else { kind_of_id(call) })
    })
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

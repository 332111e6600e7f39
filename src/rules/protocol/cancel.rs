//! Cancellations, from either side.

use std::collections::HashMap;

use super::{Served, fence, own_fault};
use crate::mcp::Party;
use crate::rules::prelude::*;
use crate::rules::shape;

const CANCELLED: &str = method::CANCELLED;
const LISTEN: &str = method::LISTEN;

pub const RULES: &[Rule] = &[
    Rule::must("cancel/notification-shape", "schema#cancellednotification")
        .says("A cancellation has a string or integer `requestId`, and any `reason` is a string.", "Send the request's own id.")
        .needs("a cancellation from the server")
        .check(|view, found| {
            for note in view.notifications(Server, CANCELLED) {
                let fault = own_fault(shape::params(view.revision, CANCELLED, note.params())).map(|it| it.to_string());
                let fault = fault.or_else(|| note.params().get("requestId").is_none().then(|| "`requestId` is missing".into()));
                found.report(note, fault.map(|fault| format!("in `{CANCELLED}`, {fault}")));
            }
        })
        .trips(&["< notifications/cancelled {requestId:null}", "@ 2025-11-25 ; < notifications/cancelled {}"])
        .passes(&["< notifications/cancelled {requestId:'',reason:'Done'}"]),
    Rule::must("cancel/own-requests-only", "basic/utilities/cancellation#behavior-requirements")
        .until(V2025_11_25)
        .says("The server cancels only requests that it sent itself.", "To give up on a client's request, send an error.")
        .needs("a cancellation from the server")
        .check(|view, found| {
            for (note, request) in cancellations(view, Server, Server) {
                let conversation = note.conversation();
                if conversation.has_start() {
                    let id = show(&note.params()["requestId"]);
                    found.require(request.is_some(), note, || format!("the server cancelled {id}, which it never sent"));
                }
            }
        })
        .trips(&["> 1 a ; < notifications/cancelled {requestId:1}"])
        .passes(&["< 1 roots/list ; > 1 {} ; < notifications/cancelled {requestId:1}"]),
    Rule::must("cancel/listen-only", "basic/patterns/cancellation#behavior-requirements")
        .since(V2026_07_28)
        .says("The server cancels nothing but a `subscriptions/listen`.", "To give up on another request, send an error.")
        .needs("a cancellation from the server")
        .check(|view, found| {
            for (note, request) in cancellations(view, Server, Client) {
                if request.is_some() || note.conversation().target.is_some() {
                    found.require(request.is_some_and(|request| request.method == LISTEN), (note, request), || {
                        format!("the server cancelled {}, which is no subscription", show(&note.params()["requestId"]))
                    });
                }
            }
        })
        .trips(&["> 1 tools/call ; < notifications/cancelled {requestId:1}"])
        .passes(&["> 1 subscriptions/listen ; < notifications/cancelled {requestId:1}"]),
    Rule::must("cancel/listen-teardown", "basic/patterns/cancellation")
        .since(V2026_07_28)
        .over(Stdio)
        .says(
            "A server that ends a subscription sends a cancellation for it, or at least a closing result.",
            "Send `notifications/cancelled` with the id of the `subscriptions/listen`.",
        )
        .needs("a subscription that the server ends")
        .check(listen_teardown)
        .trips(&["> 1 subscriptions/listen
             < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':1}} ; < 1 error -32603"])
        .passes(&["> 1 subscriptions/listen ; < notifications/cancelled {requestId:1}", "> 1 subscriptions/listen ; < 1 {}"]),
    Rule::should("cancel/no-response", "basic/patterns/cancellation#behavior-requirements")
        .says("A request that is cancelled while it runs gets no response.", "Stop the work and send nothing, not even an error.")
        .needs("the cancellation of a running request")
        .yields_to(&["stdio/silent-after-cancel"])
        .check(|view, found| {
            for (call, at) in cancelled(view) {
                match call.response() {
                    _ if acknowledges(call) => found.fault((call, at), format!("{} was cancelled, and got {}", call.name(), call.got())),
                    Some(_) => found.skip("the response may have crossed the cancellation, or the work could not be stopped"),
                    None if has_moved_on(call, at) => found.pass(),
                    None => {}
                }
            }
        })
        .trips(&["@ 2025-11-25 ; > 1 a ; > notifications/cancelled {requestId:1} ; < 1 error -32800"])
        .passes(&["> 1 a ; > notifications/cancelled {requestId:1} ; > 2 a ; < 2 {}"]),
    Rule::must("cancel/late-is-harmless", "basic/patterns/cancellation#timing-considerations")
        .says("The server goes on after the cancellation of a request that it has answered.", "Ignore an id that is not running.")
        .needs("a cancellation that comes too late")
        .check(|view, found| {
            let is_late = |(note, request): &(Msg<'_>, Option<Msg<'_>>)| {
                request.and_then(Msg::response).is_some_and(|response| response.at < note.at)
            };
            survives(view, cancellations(view, Client, Client).filter(is_late).map(|(note, _)| note), "a late", found);
        })
        .trips(&["> notifications/cancelled {requestId:'open'} ; > 1 a ; < exit 1"])
        .passes(&["> notifications/cancelled {requestId:'open'} ; > 1 a ; < 1 {}"]),
    Rule::should("cancel/invalid-ignored", "basic/patterns/cancellation#error-handling")
        .says("A cancellation that is malformed or names an unknown id has no effect.", "Ignore it.")
        .needs("an invalid cancellation")
        .check(|view, found| {
            let unknown = cancellations(view, Client, Client).filter(|(_, request)| request.is_none());
            let malformed = view.notifications(Client, CANCELLED).filter(|note| named_id(*note).is_none());
            survives(view, unknown.map(|(note, _)| note).chain(malformed), "an invalid", found);
        })
        .trips(&["> notifications/cancelled {} ; > 1 a ; > timeout 1", "> notifications/cancelled {requestId:9} ; < exit 1"])
        .passes(&["> notifications/cancelled {requestId:9} ; > 1 a ; < 1 {}"]),
];

/// The client's requests that it cancelled before any response, each with the record in which it did.
pub fn cancelled(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, usize)> {
    let calls = view.requests(Client).filter_map(|call| Some((call, call.cancelled_at?)));
    calls.filter(|(call, at)| call.response().is_none_or(|response| response.at > *at))
}

/// The response is an error about the cancellation, which shows that the server did act on it.
pub fn acknowledges(call: Msg<'_>) -> bool {
    let says_so = |error: &Value| error["message"].as_str().is_some_and(|text| text.to_lowercase().contains("cancel"));
    call.code() == Some(Code(-32800)) || call.error().is_some_and(says_so)
}

/// The server has answered something, or left by itself, since the record `at`.
pub fn has_moved_on(call: Msg<'_>, at: usize) -> bool {
    let conversation = call.conversation();
    let mut latest = conversation.messages().rev().take_while(|message| message.at > at);
    let has_left = conversation
        .records()
        .next_back()
        .is_some_and(|(_, last)| matches!(last.event, crate::transcript::Event::Exit(exit) if !exit.killed));
    has_left || latest.any(|later| later.from == Client && later.response().is_some())
}

fn named_id(note: Msg<'_>) -> Option<Id> {
    Id::from_value(&note.params()["requestId"])
}

/// A party's cancellations, each with the request of `owner` that it names.
fn cancellations(view: View<'_>, by: Party, owner: Party) -> impl Iterator<Item = (Msg<'_>, Option<Msg<'_>>)> {
    let requests = view.every_revision().requests(owner);
    let requests: HashMap<_, _> =
        requests.map(|request| ((request.conversation().number, request.id()), request)).collect();
    let notes = view.notifications(by, CANCELLED).filter(|note| named_id(*note).is_some());
    notes.map(move |note| (note, requests.get(&(note.conversation().number, named_id(note))).copied()))
}

fn survives<'a>(view: View<'a>, notes: impl Iterator<Item = Msg<'a>>, what: &str, found: &mut Findings) {
    let served = Served::of(view);
    for note in notes.filter(|note| note.is_fair()) {
        match (note.ending, fence(note)) {
            (Ending::Exited(_), next) => found.fault((note, next), format!("{what} cancellation got {}", note.got())),
            (_, Some(next)) if next.result().is_some() => found.pass(),
            (_, Some(next)) if next.record.probe != note.record.probe || !next.is_fair() => {}
            (_, Some(next)) => {
                let is_refused =
                    next.record.probe.is_some() && next.ending != Ending::Unknown && served.has_twin_of(next);
                if is_refused || matches!(next.ending, Ending::TimedOut(_)) && next.method != method::TOOLS_CALL {
                    found.fault((note, next), format!("after {what} cancellation, {} got {}", next.name(), next.got()));
                } else if next.response().is_some() {
                    found.pass();
                }
            }
            _ => {}
        }
    }
}

fn listen_teardown(view: View<'_>, found: &mut Findings) {
    let key = |message: Msg<'_>, id: &Value| (message.conversation().number, id.to_string());
    let told: HashMap<_, _> =
        view.notifications(Server, CANCELLED).map(|it| (key(it, &it.params()["requestId"]), it)).collect();
    let acknowledged = view.notifications(Server, method::LISTEN_ACKNOWLEDGED);
    let acknowledged: HashMap<_, _> =
        acknowledged.map(|it| (key(it, it.meta(crate::mcp::meta::SUBSCRIPTION_ID)), it)).collect();
    for call in view.calls(LISTEN).filter(|call| call.cancelled_at.is_none()) {
        let subscription = key(call, &call.json["id"]);
        let is_closing =
            call.conversation().closed_at.zip(call.ending.record()).is_some_and(|(closed, end)| closed < end);
        if told.contains_key(&subscription) || call.result().is_some() {
            found.pass();
        } else if call.error().is_some() && acknowledged.contains_key(&subscription) && !is_closing {
            found.fault(call, format!("a running subscription was ended with {} and no cancellation", call.got()));
        }
    }
}

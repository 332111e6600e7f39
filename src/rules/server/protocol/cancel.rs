//! Cancellations, from either side.

use super::calls::{Served, follow_up, own_fault};
use crate::mcp::method::{CANCELLED, LISTEN, LISTEN_ACKNOWLEDGED};
use crate::rules::prelude::*;
use crate::transcript::Exit;

pub const RULES: &[Rule] = &[
    Rule::must("cancel/notification-shape", SERVER, "schema#cancellednotification")
        .says("A cancellation has a string or integer `requestId`, and any `reason` is a string.", "Send the request's own id.")
        .needs("a cancellation from the server")
        .check(notification_shape)
        .trips(&["< notifications/cancelled {requestId:null}", "@ 2025-11-25 ; < notifications/cancelled {}"])
        .passes(&["< notifications/cancelled {requestId:'',reason:'Done'}"]),
    Rule::must("cancel/own-requests-only", HANDSHAKE_SERVER, "basic/utilities/cancellation#behavior-requirements")
        .says("The server cancels only requests that it sent itself.", "To give up on a client's request, send an error.")
        .needs("a cancellation from the server")
        .check(cancels_own_requests_only)
        .trips(&["> 1 a ; < notifications/cancelled {requestId:1}"])
        .passes(&["< 1 roots/list ; > 1 {} ; < notifications/cancelled {requestId:1}"]),
    Rule::must("cancel/listen-only", STATELESS_SERVER, "basic/patterns/cancellation#behavior-requirements")
        .says("The server cancels nothing but a `subscriptions/listen`.", "To give up on another request, send an error.")
        .needs("a cancellation from the server")
        .check(cancels_listen_only)
        .trips(&["> 1 tools/call ; < notifications/cancelled {requestId:1}"])
        .passes(&["> 1 subscriptions/listen ; < notifications/cancelled {requestId:1}"]),
    Rule::must("cancel/listen-teardown", STATELESS_SERVER.over(Stdio), "basic/patterns/cancellation")
        .says(
            "A server that ends a subscription sends a cancellation for it, or at least a closing result.",
            "Send `notifications/cancelled` with the id of the `subscriptions/listen`.",
        )
        .needs("a subscription that the server ends")
        .check(listen_teardown)
        .trips(&["> 1 subscriptions/listen
             < notifications/subscriptions/acknowledged {_meta:{'io.modelcontextprotocol/subscriptionId':1}} ; < 1 error -32603"])
        .passes(&["> 1 subscriptions/listen ; < notifications/cancelled {requestId:1}", "> 1 subscriptions/listen ; < 1 {}"]),
    Rule::should("cancel/no-response", SERVER, "basic/patterns/cancellation#behavior-requirements")
        .says("A request that is cancelled while it runs gets no response.", "Stop the work and send nothing, not even an error.")
        .needs("the cancellation of a running request")
        .yields_to(&["stdio/silent-after-cancel"])
        .check(no_response_after_cancel)
        .trips(&["@ 2025-11-25 ; > 1 a ; > notifications/cancelled {requestId:1} ; < 1 error -32800"])
        .passes(&["> 1 a ; > notifications/cancelled {requestId:1} ; > 2 a ; < 2 {}"]),
    Rule::must("cancel/late-is-harmless", SERVER, "basic/patterns/cancellation#timing-considerations")
        .says(
            "The server goes on after a cancellation, whether its request is still running or already answered.",
            "Let a cancellation end that one request at most, and ignore an id that is not running.",
        )
        .needs("the cancellation of a request")
        .check(cancel_is_harmless)
        .trips(&[
            "> notifications/cancelled {requestId:'open'} ; > 1 a ; < exit 1",
            "> 1 a | probe c ; > notifications/cancelled {requestId:1} | probe c ; > 2 a | probe c ; < 2 {} ; < exit 1",
            "> 1 a | probe c ; > notifications/cancelled {requestId:1} | probe c ; > 2 a | probe c ; < 2 {} ; > 3 a | probe c ; > timeout 3",
        ])
        .passes(&["> notifications/cancelled {requestId:'open'} ; > 1 a ; < 1 {}"]),
    Rule::should("cancel/invalid-ignored", SERVER, "basic/patterns/cancellation#error-handling")
        .says("A cancellation that is malformed or names an unknown id has no effect.", "Ignore it.")
        .needs("an invalid cancellation")
        .check(invalid_cancel_ignored)
        .trips(&["> notifications/cancelled {} ; > 1 a ; > timeout 1", "> notifications/cancelled {requestId:9} ; < exit 1"])
        .passes(&["> notifications/cancelled {requestId:9} ; > 1 a ; < 1 {}"]),
];

fn notification_shape(view: View<'_>, found: &mut Findings) {
    for note in view.notifications(Server, CANCELLED) {
        let problem = match own_fault(view.param_faults(note)) {
            Some(fault) => Some(fault.to_string()),
            None => note.params().get("requestId").is_none().then(|| "`requestId` is missing".into()),
        };
        found.report(note, problem.map(|problem| format!("in `{CANCELLED}`, {problem}")));
    }
}

fn cancels_own_requests_only(view: View<'_>, found: &mut Findings) {
    for (note, request) in cancellations(view, Server, Server).filter(|(note, _)| note.conversation().has_start()) {
        let id = show(&note.params()["requestId"]);
        found.require(request.is_some(), note, || format!("the server cancelled {id}, which it never sent"));
    }
}

fn cancels_listen_only(view: View<'_>, found: &mut Findings) {
    for (note, request) in cancellations(view, Server, Client) {
        if request.is_some() || note.conversation().target.is_some() {
            found.require(request.is_some_and(|request| request.method == LISTEN), (note, request), || {
                format!("the server cancelled {}, which is no subscription", show(&note.params()["requestId"]))
            });
        }
    }
}

fn listen_teardown(view: View<'_>, found: &mut Findings) {
    let key = |message: Msg<'_>, id: &Value| (message.conversation().number, id.to_string());
    let notes = |method| view.notifications(Server, method);
    let ended: HashSet<_> = notes(CANCELLED).map(|note| key(note, &note.params()["requestId"])).collect();
    let begun: HashSet<_> =
        notes(LISTEN_ACKNOWLEDGED).map(|note| key(note, note.meta(meta::SUBSCRIPTION_ID))).collect();
    for call in view.calls(LISTEN).filter(|call| call.cancelled_at.is_none()) {
        let subscription = key(call, &call.json["id"]);
        let is_closing = call.conversation().closed_at.is_some_and(|closed| call.ending.is_after(closed));
        if ended.contains(&subscription) || call.result().is_some() {
            found.pass();
        } else if call.error().is_some() && begun.contains(&subscription) && !is_closing {
            found.fault(call, format!("a running subscription was ended with {} and no cancellation", call.got()));
        }
    }
}

fn no_response_after_cancel(view: View<'_>, found: &mut Findings) {
    for (call, at) in cancelled(view) {
        require_no_response(found, call, at);
    }
}

fn cancel_is_harmless(view: View<'_>, found: &mut Findings) {
    let is_late = |(note, request): &(Msg<'_>, Option<Msg<'_>>)| {
        request.and_then(Msg::response).is_some_and(|response| response.at < note.at)
    };
    survives(view, cancellations(view, Client, Client).filter(is_late).map(|(note, _)| note), "a late", found);
    let served = Served::of(view);
    for (call, at) in cancelled(view).filter(|(call, _)| call.probe().is_some()) {
        let later =
            || call.conversation().messages_after(at).filter(|input| input.from == Client && !input.is_response());
        let is_own = |input: &Msg<'_>| input.probe() == call.probe();
        let is_let_down = |next: &Msg<'_>| {
            next.is_servable() && (next.ending.is_silence() || (next.failed() && served.includes_like(*next)))
        };
        let cancellation = format!("the cancellation of a running {}", call.subject());
        if let Some(next) =
            later().take_while(is_own).filter(|next| next.method != method::TOOLS_CALL).find(is_let_down)
        {
            found.fault(((call.at, at), next), format!("after {cancellation}, {next} got {}", next.got()));
        } else if let Some((exit_at, exit)) = own_exit(call.conversation())
            && later().take_while(|input| input.at < exit_at).all(|input| is_own(&input))
        {
            found.fault(vec![call.at, at, exit_at], format!("after {cancellation}, the process {exit}"));
        } else if later().any(|next| next.result().is_some()) {
            found.pass();
        }
    }
}

/// The record in which the process left while its input was still open.
fn own_exit(conversation: Conversation<'_>) -> Option<(usize, Exit)> {
    let (at, last) = conversation.records().next_back()?;
    match last.event {
        Event::Exit(exit) if !exit.killed && conversation.closed_at.is_none() => Some((at, exit)),
        _ => None,
    }
}

fn invalid_cancel_ignored(view: View<'_>, found: &mut Findings) {
    let unknown = cancellations(view, Client, Client).filter(|(_, request)| request.is_none());
    let malformed = view.notifications(Client, CANCELLED).filter(|note| named_id(*note).is_none());
    survives(view, unknown.map(|(note, _)| note).chain(malformed), "an invalid", found);
}

/// The client's requests that it cancelled before any response, each with the record in which it did.
pub fn cancelled(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, usize)> {
    let calls = view.requests(Client).filter_map(|call| Some((call, call.cancelled_at?)));
    calls.filter(|(call, at)| call.response().is_none_or(|response| response.at > *at))
}

/// The response is an error about the cancellation, which shows that the server did act on it.
pub fn acknowledges(call: Msg<'_>) -> bool {
    call.has_code(Code(-32800)) || (call.error().is_some() && call.error_mentions(&["cancel"]))
}

/// Judges a call that was cancelled in the record `at`.
pub fn require_no_response(found: &mut Findings, call: Msg<'_>, at: usize) {
    if acknowledges(call) {
        found.fault((call, at), format!("{call} was cancelled, and got {}", call.got()));
    } else if call.response().is_some() {
        found.skip("the response may have crossed the cancellation, or the work could not be stopped");
    } else if has_moved_on(call.conversation(), at) {
        found.pass();
    }
}

/// The server has answered something, or left by itself, since the record `at`.
fn has_moved_on(conversation: Conversation<'_>, at: usize) -> bool {
    let last_event = conversation.records().next_back().map(|(_, record)| &record.event);
    let has_left = matches!(last_event, Some(Event::Exit(exit)) if !exit.killed);
    let mut latest = conversation.messages().rev().take_while(|message| message.at > at);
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

/// Judges whether the server still answers after each of these cancellations.
fn survives<'a>(view: View<'a>, notes: impl Iterator<Item = Msg<'a>>, what: &str, found: &mut Findings) {
    let served = Served::of(view);
    // One that was refused has not reached whatever handles it.
    for note in notes.filter(|note| note.is_servable() && note.status().is_none_or(|status| status < 400)) {
        if matches!(note.ending, Ending::Exited(_)) {
            found.fault((note, follow_up(note)), format!("{what} cancellation got {}", note.got()));
            continue;
        }
        let Some(next) = follow_up(note) else { continue };
        if next.result().is_some() {
            found.pass();
        } else if next.probe() == note.probe() && next.is_servable() {
            let is_refused = next.probe().is_some() && next.ending != Ending::Unknown && served.includes_like(next);
            if is_refused || (matches!(next.ending, Ending::TimedOut(_)) && next.method != method::TOOLS_CALL) {
                found.fault((note, next), format!("after {what} cancellation, {next} got {}", next.got()));
            } else if next.response().is_some() {
                found.pass();
            }
        }
    }
}

//! A client's cursors, progress and cancellations.

use std::collections::{HashMap, HashSet};

use super::{is_open_at, next_request, sent_after};
use crate::jsonrpc::number;
use crate::mcp::Party;
use crate::mcp::meta::PROGRESS_TOKEN;
use crate::rules::prelude::*;
use crate::transcript::marker::holds_redaction;

const PROGRESS: &str = method::PROGRESS;
const CANCELLED: &str = method::CANCELLED;
/// Two messages this close may have crossed on the way.
const CROSSING_SECONDS: f64 = 5.0;

pub const RULES: &[Rule] = &[
    Rule::must("pagination/client-cursor-opaque", "server/utilities/pagination#implementation-guidelines")
        .client()
        .says("A cursor is a nextCursor of the server's, unchanged.", "Do not build, parse or edit cursors.")
        .needs("a request with a cursor")
        .check(|view, found| {
            let given = cursors_given(view);
            let began: HashSet<_> = given.iter().flat_map(|((_, method, _), conversations)| conversations.iter().map(move |number| (*number, *method))).collect();
            for (request, cursor) in cursors_used(view) {
                let is_given = given.contains_key(&(&request.record.server, request.method, cursor));
                // A stateless client may keep a cursor from before the log.
                let saw_all = if view.revision.has_handshake() { request.conversation().has_start() } else { began.contains(&(request.conversation().number, request.method)) };
                if is_given || saw_all {
                    found.require(is_given, request, || format!("the server never gave the cursor {}", show(cursor)));
                }
            }
        })
        .trips(&["> 1 tools/list ; < 1 {nextCursor:'a='} ; > 2 tools/list {cursor:'a'}", "@ 2025-11-25 ; > 1 tools/list {cursor:'0'}"])
        .passes(&["> 1 tools/list ; < 1 {nextCursor:'a='} ; > 2 tools/list {cursor:'a='}"]),
    Rule::must("pagination/client-cursor-per-session", "server/utilities/pagination#implementation-guidelines")
        .client()
        .until(V2025_11_25)
        .says("A cursor is used only in the session that gave it.", "List from the start in a new session.")
        .needs("a request with a cursor")
        .check(|view, found| {
            let given = cursors_given(view);
            for (request, cursor) in cursors_used(view).filter(|(request, _)| request.conversation().initialize().is_some()) {
                if let Some(givers) = given.get(&(&request.record.server, request.method, cursor)) {
                    found.require(givers.contains(&request.conversation().number), request, || format!("the cursor {} is from another session", show(cursor)));
                }
            }
        })
        .trips(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; @ ; > 1 tools/list {cursor:'a'}"])
        .passes(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; > 2 tools/list {cursor:'a'}"]),
    Rule::must("pagination/client-empty-cursor", "server/utilities/pagination#implementation-guidelines")
        .client()
        .since(V2026_07_28)
        .says("An empty nextCursor is followed like any other.", "Stop only when nextCursor is absent.")
        .needs("an empty nextCursor, and a client that follows cursors")
        .check(|view, found| {
            let used: Vec<_> = cursors_used(view).collect();
            let followers: HashSet<_> = used.iter().map(|(request, _)| request.conversation().number).collect();
            let followed: HashSet<_> = used.iter().filter(|(_, cursor)| **cursor == "").map(|(request, _)| (request.conversation().number, request.method)).collect();
            for (page, _) in List::ALL.into_iter().flat_map(|list| view.results(list.method)).filter(|(_, page)| page["nextCursor"] == "") {
                let conversation = page.conversation();
                let went_on = page.response().and_then(|response| next_request(conversation, response.at));
                if followed.contains(&(conversation.number, page.method)) {
                    found.pass();
                } else if went_on.is_some() && followers.contains(&conversation.number) {
                    found.fault((page, went_on), format!("it follows other cursors, but took the empty one of {} as the end", page.name()));
                }
            }
        })
        .trips(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; > 2 tools/list {cursor:'a'} ; < 2 {nextCursor:''} ; > 3 tools/call"])
        .passes(&["> 1 tools/list ; < 1 {nextCursor:''} ; > 2 tools/list {cursor:''}"]),
    Rule::must("progress/client-request-token", "basic/patterns/progress#progress-flow")
        .client()
        .says("A progressToken is a string or integer that no other open request has.", "Use the request's id as its token.")
        .needs("a request that asks for progress")
        .check(|view, found| {
            let mut holders = HashMap::new();
            for request in view.requests(Client) {
                let Some(token) = request.params()["_meta"].get(PROGRESS_TOKEN) else { continue };
                let clash = holders.insert((request.conversation().number, token), request).filter(|earlier| is_open_at(*earlier, request.at));
                found.report((clash, request), match clash {
                    _ if !token.is_string() && !number::is_whole(token) => Some(format!("the token is {}", show(token))),
                    Some(_) if !holds_redaction(token) => Some(format!("two open requests have the token {}", show(token))),
                    _ => None,
                });
            }
        })
        .trips(&["> 1 tools/call {_meta:{progressToken:null}}", "> 1 tools/call {_meta:{progressToken:7}} ; > 2 tools/call {_meta:{progressToken:7}}"])
        .passes(&["> 1 tools/call {_meta:{progressToken:7}} ; < 1 {} ; > 2 tools/call {_meta:{progressToken:7}}"]),
    Rule::must("progress/client-known-token", "basic/utilities/progress#behavior-requirements")
        .client()
        .until(V2025_11_25)
        .says("Progress is reported only under the token of a request that is still open.", "Repeat the request's token, and stop before responding.")
        .needs("progress from the client")
        .check(|view, found| {
            for (note, request) in reports(view).into_iter().filter(|(note, _)| note.conversation().has_start()) {
                let is_over = |request: Msg| request.params().get("task").is_none() && request.response().is_some_and(|response| response.at < note.at);
                found.require(request.is_some_and(|request| !is_over(request)), (request, note), || {
                    format!("no open request has the token {}", show(&note.params()[PROGRESS_TOKEN]))
                });
            }
        })
        .trips(&["> notifications/progress {progressToken:1}", "< 1 ping {_meta:{progressToken:1}} ; > 1 {} ; > notifications/progress {progressToken:1}"])
        .passes(&["< 1 roots/list {_meta:{progressToken:1}} ; > notifications/progress {progressToken:1} ; > 1 {}"]),
    Rule::must("progress/client-increases", "basic/utilities/progress#progress-flow")
        .client()
        .until(V2025_11_25)
        .says("Each progress value of a request is greater than the one before.", "Skip a notification when nothing has advanced.")
        .needs("two progress notifications from the client for one request")
        .check(|view, found| {
            let mut latest = HashMap::new();
            for (note, request) in reports(view) {
                let Some((request, value)) = request.zip(note.params().get("progress").filter(|value| value.is_number())) else { continue };
                if let Some((earlier, before)) = latest.insert((request.at, request.id()), (note, value)) {
                    found.require(number::compare(value, before).is_some_and(|order| order.is_gt()), (earlier, note), || format!("progress {value} came after {before}"));
                }
            }
        })
        .trips(&["< 1 a {_meta:{progressToken:1}} ; > notifications/progress {progressToken:1,progress:2} ; > notifications/progress {progressToken:1,progress:2}"])
        .passes(&["< 1 a {_meta:{progressToken:1}} ; > notifications/progress {progressToken:1,progress:0} ; > notifications/progress {progressToken:1,progress:0.5}"]),
    Rule::must("cancel/client-own-requests-only", "basic/patterns/cancellation#behavior-requirements")
        .client()
        .says("Only a request of the client's own that is still open is cancelled.", "Forget a request's timer once its response has come.")
        .needs("a cancellation from the client")
        .check(|view, found| {
            for (note, request) in cancellations(view).into_iter().filter(|(note, _)| note.conversation().has_start()) {
                let answered = request.and_then(Msg::response).filter(|response| view.seconds_between(response.at, note.at) > CROSSING_SECONDS);
                found.report((request, note), match (request, answered) {
                    (None, _) => Some(format!("the client sent no request {}", show(&note.params()["requestId"]))),
                    (_, Some(response)) => Some(format!("the request had been answered {:.0} s before", view.seconds_between(response.at, note.at))),
                    _ => None,
                });
            }
        })
        .trips(&["> 1 tools/list ; > notifications/cancelled {requestId:'1'}", "> 1 tools/list ; < 1 {} ; + 60 ; > notifications/cancelled {requestId:1}"])
        .passes(&["> 1 tools/list ; < 1 {} ; > notifications/cancelled {requestId:1}"]),
    Rule::must("cancel/client-not-initialize", "basic/utilities/cancellation#behavior-requirements")
        .client()
        .until(V2025_11_25)
        .says("`initialize` is never cancelled.", "Close the connection instead.")
        .needs("a cancellation from the client")
        .check(|view, found| {
            for (note, request) in cancellations(view) {
                request.inspect(|request| found.require(request.method != method::INITIALIZE, (*request, note), || "`initialize` was cancelled"));
            }
        })
        .trips(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; > notifications/cancelled {requestId:1}"])
        .passes(&["> 1 ping ; > notifications/cancelled {requestId:1}"]),
    Rule::should("cancel/client-no-response", "basic/utilities/cancellation#behavior-requirements")
        .client()
        .until(V2025_11_25)
        .says("A request that the server has cancelled gets no response.", "Stop the work, and drop its result.")
        .needs("a request that the server cancelled")
        .check(|view, found| {
            for (request, cancelled) in view.requests(Server).filter_map(|request| Some((request, request.cancelled_at?))) {
                match request.response() {
                    Some(late) if view.seconds_between(cancelled, late.at) > CROSSING_SECONDS => {
                        found.fault((request, cancelled), format!("{} was answered after it was cancelled", request.name()));
                    }
                    None if sent_after(request.conversation(), cancelled).next().is_some() => found.pass(),
                    _ => {}
                }
            }
        })
        .trips(&["< 1 roots/list ; < notifications/cancelled {requestId:1} ; + 10 ; > 1 {roots:[]}"])
        .passes(&["< 1 roots/list ; < notifications/cancelled {requestId:1} ; > 1 ping"]),
];

type Cursor<'a> = (&'a std::sync::Arc<str>, &'a str, &'a Value);

/// For each server, method and cursor, the conversations in which it was given.
fn cursors_given(view: View<'_>) -> HashMap<Cursor<'_>, HashSet<usize>> {
    let mut given: HashMap<_, HashSet<_>> = HashMap::new();
    for response in view.every_revision().responses(Server) {
        if let Some(cursor) = response.result().and_then(|page| page.get("nextCursor")) {
            given
                .entry((&response.record.server, response.method, cursor))
                .or_default()
                .insert(response.conversation().number);
        }
    }
    given
}

fn cursors_used(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let lists = view.requests(Client).filter(|request| List::ALL.iter().any(|list| list.method == request.method));
    lists
        .map(|request| (request, &request.params()["cursor"]))
        .filter(|(_, cursor)| cursor.is_string() && !holds_redaction(cursor))
}

/// Each progress notification of the client's, with the latest request of the server's that had its token.
fn reports(view: View<'_>) -> Vec<(Msg<'_>, Option<Msg<'_>>)> {
    referring(view, PROGRESS, PROGRESS_TOKEN, Server, |request| request.meta(PROGRESS_TOKEN))
}

/// Each cancellation of the client's, with its latest request that had that id.
fn cancellations(view: View<'_>) -> Vec<(Msg<'_>, Option<Msg<'_>>)> {
    referring(view, CANCELLED, "requestId", Client, |request| &request.json["id"])
}

fn referring<'a>(
    view: View<'a>,
    method: &'a str,
    member: &str,
    asker: Party,
    key: fn(Msg<'a>) -> &'a Value,
) -> Vec<(Msg<'a>, Option<Msg<'a>>)> {
    let notes = view.notifications(Client, method).filter(|note| !note.params()[member].is_null());
    let mut steps: Vec<_> = view.every_revision().requests(asker).chain(notes).collect();
    steps.sort_by_key(|message| message.at);
    let (mut latest, mut found) = (HashMap::new(), Vec::new());
    for message in steps {
        let conversation = message.conversation().number;
        if message.kind == Some(Kind::Request) {
            latest.insert((conversation, key(message)), message);
        } else {
            found.push((message, latest.get(&(conversation, &message.params()[member])).copied()));
        }
    }
    found
}

//! A client's cursors, progress and cancellations.

use super::timeline::{is_open_at, next_request, sent_after};
use crate::mcp::meta::PROGRESS_TOKEN;
use crate::mcp::method::{CANCELLED, PROGRESS};
use crate::rules::prelude::*;

/// Two messages this close may have crossed on the way.
const CROSSING_SECONDS: f64 = 5.0;
const PAGINATION_GUIDELINES: &str = "server/utilities/pagination#implementation-guidelines";

pub const RULES: &[Rule] = &[
    Rule::must("pagination/client-cursor-opaque", CLIENT, PAGINATION_GUIDELINES)
        .says("A cursor is a nextCursor of the server's, unchanged.", "Do not build, parse or edit cursors.")
        .needs("a request with a cursor")
        .check(cursor_opaque)
        .trips(&["> 1 tools/list ; < 1 {nextCursor:'a='} ; > 2 tools/list {cursor:'a'}", "@ 2025-11-25 ; > 1 tools/list {cursor:'0'}"])
        .passes(&["> 1 tools/list ; < 1 {nextCursor:'a='} ; > 2 tools/list {cursor:'a='}"]),
    Rule::must("pagination/client-cursor-per-session", HANDSHAKE_CLIENT, PAGINATION_GUIDELINES)
        .says("A cursor is used only in the session that gave it.", "List from the start in a new session.")
        .needs("a request with a cursor")
        .across_requests()
        .check(cursor_per_session)
        .trips(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; @ ; > 1 tools/list {cursor:'a'}"])
        .passes(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; > 2 tools/list {cursor:'a'}"]),
    Rule::must("pagination/client-empty-cursor", STATELESS_CLIENT, PAGINATION_GUIDELINES)
        .says("An empty nextCursor is followed like any other.", "Stop only when nextCursor is absent.")
        .needs("an empty nextCursor, and a client that follows cursors")
        .across_requests()
        .check(empty_cursor)
        .trips(&["> 1 tools/list ; < 1 {nextCursor:'a'} ; > 2 tools/list {cursor:'a'} ; < 2 {nextCursor:''} ; > 3 tools/call"])
        .passes(&["> 1 tools/list ; < 1 {nextCursor:''} ; > 2 tools/list {cursor:''}"]),
    Rule::must("progress/client-request-token", CLIENT, "basic/patterns/progress#progress-flow")
        .says("A progressToken is a string or integer that no other open request has.", "Use the request's id as its token.")
        .needs("a request that asks for progress")
        .across_requests()
        .check(progress_token_is_free)
        .trips(&["> 1 tools/call {_meta:{progressToken:null}}", "> 1 tools/call {_meta:{progressToken:7}} ; > 2 tools/call {_meta:{progressToken:7}}"])
        .passes(&["> 1 tools/call {_meta:{progressToken:7}} ; < 1 {} ; > 2 tools/call {_meta:{progressToken:7}}"]),
    Rule::must("progress/client-known-token", HANDSHAKE_CLIENT, "basic/utilities/progress#behavior-requirements")
        .says("Progress is reported only under the token of a request that is still open.", "Repeat the request's token, and stop before responding.")
        .needs("progress from the client")
        .across_requests()
        .check(known_progress_token)
        .trips(&["> notifications/progress {progressToken:1}", "< 1 ping {_meta:{progressToken:1}} ; > 1 {} ; > notifications/progress {progressToken:1}"])
        .passes(&["< 1 roots/list {_meta:{progressToken:1}} ; > notifications/progress {progressToken:1} ; > 1 {}"]),
    Rule::must("progress/client-increases", HANDSHAKE_CLIENT, "basic/utilities/progress#progress-flow")
        .says("Each progress value of a request is greater than the one before.", "Skip a notification when nothing has advanced.")
        .needs("two progress notifications from the client for one request")
        .across_requests()
        .check(progress_increases)
        .trips(&["< 1 a {_meta:{progressToken:1}} ; > notifications/progress {progressToken:1,progress:2} ; > notifications/progress {progressToken:1,progress:2}"])
        .passes(&["< 1 a {_meta:{progressToken:1}} ; > notifications/progress {progressToken:1,progress:0} ; > notifications/progress {progressToken:1,progress:0.5}"]),
    Rule::must("cancel/client-own-requests-only", CLIENT, "basic/patterns/cancellation#behavior-requirements")
        .says("Only a request of the client's own that is still open is cancelled.", "Forget a request's timer once its response has come.")
        .needs("a cancellation from the client")
        .across_requests()
        .yields_to(&["tasks/client-cancel-method", "ext-tasks/client-cancel-method"])
        .check(cancels_own_requests_only)
        .trips(&["> 1 tools/list ; > notifications/cancelled {requestId:'1'}", "> 1 tools/list ; < 1 {} ; + 60 ; > notifications/cancelled {requestId:1}"])
        .passes(&["> 1 tools/list ; < 1 {} ; > notifications/cancelled {requestId:1}"]),
    Rule::must("cancel/client-not-initialize", HANDSHAKE_CLIENT, "basic/utilities/cancellation#behavior-requirements")
        .says("`initialize` is never cancelled.", "Close the connection instead.")
        .needs("a cancellation from the client")
        .across_requests()
        .check(initialize_not_cancelled)
        .trips(&["@ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; > notifications/cancelled {requestId:1}"])
        .passes(&["> 1 ping ; > notifications/cancelled {requestId:1}"]),
    Rule::should("cancel/client-no-response", HANDSHAKE_CLIENT, "basic/utilities/cancellation#behavior-requirements")
        .says("A request that the server has cancelled gets no response.", "Stop the work, and drop its result.")
        .needs("a request that the server cancelled")
        .across_requests()
        .check(no_response_after_cancel)
        .trips(&["< 1 roots/list ; < notifications/cancelled {requestId:1} ; + 10 ; > 1 {roots:[]}"])
        .passes(&["< 1 roots/list ; < notifications/cancelled {requestId:1} ; > 1 ping"]),
];

fn cursor_opaque(view: View<'_>, found: &mut Findings) {
    let given = cursors_given(view);
    let paged: HashSet<_> = next_cursors(view).map(|(page, _)| (page.conversation().number, page.method)).collect();
    for (request, cursor) in cursors_used(view) {
        let is_given = given.contains_key(&(&request.record.server, request.method, cursor));
        // A stateless client may keep a cursor from before the log.
        let saw_paging = paged.contains(&(request.conversation().number, request.method));
        let saw_all = if view.revision.has_handshake() { request.conversation().has_start() } else { saw_paging };
        if is_given || saw_all {
            found.require(is_given, request, || format!("the server never gave the cursor {}", show(cursor)));
        }
    }
}

fn cursor_per_session(view: View<'_>, found: &mut Findings) {
    let given = cursors_given(view);
    for (request, cursor) in cursors_used(view).filter(|(request, _)| request.conversation().initialize().is_some()) {
        if let Some(givers) = given.get(&(&request.record.server, request.method, cursor)) {
            let problem = || format!("the cursor {} is from another session", show(cursor));
            found.require(givers.contains(&request.conversation().number), request, problem);
        }
    }
}

fn empty_cursor(view: View<'_>, found: &mut Findings) {
    let followers: HashSet<_> = cursors_used(view).map(|(request, _)| request.conversation().number).collect();
    let followed = cursors_used(view).filter(|(_, cursor)| *cursor == "");
    let followed: HashSet<_> = followed.map(|(request, _)| (request.conversation().number, request.method)).collect();
    let pages = List::ALL.into_iter().flat_map(|list| view.results(list.method));
    for (call, _) in pages.filter(|(_, page)| page["nextCursor"] == "") {
        let conversation = call.conversation();
        let next = call.response().and_then(|response| next_request(conversation, response.at));
        if followed.contains(&(conversation.number, call.method)) {
            found.pass();
        } else if next.is_some() && followers.contains(&conversation.number) {
            found.fault((call, next), format!("it follows other cursors, but took the empty one of {call} as the end"));
        }
    }
}

fn progress_token_is_free(view: View<'_>, found: &mut Findings) {
    let mut holders = HashMap::new();
    for request in view.requests(Client) {
        let Some(token) = request.params()["_meta"].get(PROGRESS_TOKEN) else { continue };
        let earlier = holders.insert((request.conversation().number, token), request);
        let clash = earlier.filter(|earlier| is_open_at(*earlier, request.at));
        let problem = match clash {
            _ if !token.is_string() && !number::is_whole(token) => Some("the token is"),
            Some(_) if !holds_redaction(token) => Some("two open requests have the token"),
            _ => None,
        };
        found.report((clash, request), problem.map(|problem| format!("{problem} {}", show(token))));
    }
}

fn known_progress_token(view: View<'_>, found: &mut Findings) {
    for (note, request) in reports(view).into_iter().filter(|(note, _)| note.conversation().has_start()) {
        let is_over = |request: Msg| match request.task() {
            Some(task) => task.end().is_some_and(|end| end.at < note.at),
            None => !request.creates_task && request.response().is_some_and(|response| response.at < note.at),
        };
        let problem = || format!("no open request has the token {}", show(&note.params()[PROGRESS_TOKEN]));
        found.require(request.is_some_and(|request| !is_over(request)), (request, note), problem);
    }
}

fn progress_increases(view: View<'_>, found: &mut Findings) {
    let mut latest = HashMap::new();
    for (note, request) in reports(view).into_iter().filter(|(note, _)| !note.was_turned_away()) {
        let value = &note.params()["progress"];
        let Some(request) = request.filter(|_| value.is_number()) else { continue };
        if let Some((earlier, before)) = latest.insert((request.at, request.id()), (note, value)) {
            let problem = || format!("progress {value} came after {before}");
            found.require(number::compare(value, before).is_some_and(|order| order.is_gt()), (earlier, note), problem);
        }
    }
}

fn cancels_own_requests_only(view: View<'_>, found: &mut Findings) {
    for (note, request) in cancellations(view).into_iter().filter(|(note, _)| note.conversation().has_start()) {
        let Some(request) = request else {
            found.fault(note, format!("the client sent no request {}", show(&note.params()["requestId"])));
            continue;
        };
        let late_by = request.response().map_or(0.0, |response| view.seconds_between(response.at, note.at));
        let problem = || format!("the request had been answered {late_by:.0} s before");
        found.require(late_by <= CROSSING_SECONDS, (request, note), problem);
    }
}

fn initialize_not_cancelled(view: View<'_>, found: &mut Findings) {
    for (note, request) in cancellations(view) {
        let Some(request) = request else { continue };
        found.require(request.method != method::INITIALIZE, (request, note), || "`initialize` was cancelled");
    }
}

fn no_response_after_cancel(view: View<'_>, found: &mut Findings) {
    for (request, cancelled) in view.requests(Server).filter_map(|request| Some((request, request.cancelled_at?))) {
        match request.response() {
            Some(late) if view.seconds_between(cancelled, late.at) > CROSSING_SECONDS => {
                found.fault((request, cancelled), format!("{request} was answered after it was cancelled"));
            }
            None if sent_after(request.conversation(), cancelled).next().is_some() => found.pass(),
            _ => {}
        }
    }
}

type Cursor<'a> = (&'a std::sync::Arc<str>, &'a str, &'a Value);

/// For each server, method and cursor, the conversations in which it was given.
fn cursors_given(view: View<'_>) -> HashMap<Cursor<'_>, HashSet<usize>> {
    let mut given: HashMap<_, HashSet<_>> = HashMap::new();
    for (page, cursor) in next_cursors(view) {
        given.entry((&page.record.server, page.method, cursor)).or_default().insert(page.conversation().number);
    }
    given
}

/// The responses of any revision that have a `nextCursor`, each with it.
fn next_cursors(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    view.every_revision().responses(Server).filter_map(|page| Some((page, page.result()?.get("nextCursor")?)))
}

fn cursors_used(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    let lists = view.requests(Client).filter(|request| List::of(request.method).is_some());
    let cursors = lists.map(|request| (request, &request.params()["cursor"]));
    cursors.filter(|(_, cursor)| cursor.is_string() && !holds_redaction(cursor))
}

/// Each progress notification of the client's, with the latest request of the server's that had its token.
fn reports(view: View<'_>) -> Vec<(Msg<'_>, Option<Msg<'_>>)> {
    referring(view, PROGRESS, PROGRESS_TOKEN, Server, |request| request.meta(PROGRESS_TOKEN))
}

/// Each cancellation of the client's, with its latest request that had that id.
fn cancellations(view: View<'_>) -> Vec<(Msg<'_>, Option<Msg<'_>>)> {
    referring(view, CANCELLED, "requestId", Client, |request| &request.json["id"])
}

/// Each of the client's notifications with the latest request of `asker` whose `key` is in its `member`.
fn referring<'a>(
    view: View<'a>,
    method: &'a str,
    member: &str,
    asker: Party,
    key: fn(Msg<'a>) -> &'a Value,
) -> Vec<(Msg<'a>, Option<Msg<'a>>)> {
    let notes = view.notifications(Client, method).filter(|note| !note.params()[member].is_null());
    let (mut latest, mut found) = (HashMap::new(), Vec::new());
    for message in in_order(view.every_revision().requests(asker), notes) {
        let conversation = message.conversation().number;
        if message.is_request() {
            latest.insert((conversation, key(message)), message);
        } else {
            found.push((message, latest.get(&(conversation, &message.params()[member])).copied()));
        }
    }
    found
}

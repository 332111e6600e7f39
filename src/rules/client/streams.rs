//! What a client does when an HTTP stream ends early.

use super::timeline::next_request;
use crate::mcp::headers::LAST_EVENT_ID;
use crate::rules::prelude::*;

/// A recorder stamps an event a little after the client could have seen it.
const CLOCK_SLACK_SECONDS: f64 = 0.05;
/// A client that is still sending this long after it could have reconnected is not going to.
const RECONNECT_SECONDS: f64 = 10.0;
const SENDING_TO_SERVER: &str = "basic/transports#sending-messages-to-the-server";

pub const RULES: &[Rule] = &[
    Rule::should("http/client-resumes-with-get", HANDSHAKE_HTTP_CLIENT, "basic/transports#resumability-and-redelivery")
        .says(
            "A stream is resumed with a GET whose Last-Event-ID is the last id that the stream gave.",
            "Keep the last event id of each stream.",
        )
        .needs("a Last-Event-ID header")
        .across_requests()
        .check(resumes_with_get)
        .trips(&["> 1 ping ; < | id=a ; < | id=b ; < end ; > GET | Last-Event-ID: a", "> 1 ping | Last-Event-ID: a"])
        .passes(&["> 1 ping ; < | id=a ; < end ; > GET | Last-Event-ID: a"]),
    Rule::should("http/client-reconnects", HANDSHAKE_HTTP_CLIENT.since(V2025_11_25), SENDING_TO_SERVER)
        .says(
            "A POST's stream that ends after an event id, and before the response, is resumed.",
            "Send a GET with Last-Event-ID.",
        )
        .needs("a stream that the server closed early")
        .across_requests()
        .check(reconnects)
        .trips(&["> 1 ping ; < | id=a ; < end ; + 30 ; > 2 ping"])
        .passes(&["> 1 ping ; < | id=a ; < end ; > GET | Last-Event-ID: a"]),
    Rule::must("http/client-honours-retry", HANDSHAKE_HTTP_CLIENT.since(V2025_11_25), SENDING_TO_SERVER)
        .says("The time in a retry field passes before the client reconnects.", "Wait that many milliseconds.")
        .needs("a reconnection after a retry field")
        .across_requests()
        .check(honours_retry)
        .trips(&["> 1 ping ; < | id=a | retry=2000 ; < end ; + 1 ; > GET | Last-Event-ID: a"])
        .passes(&["> 1 ping ; < | id=a | retry=2000 ; < end ; + 2 ; > GET | Last-Event-ID: a"]),
    Rule::should("http/client-cancels-explicitly", HANDSHAKE_HTTP_CLIENT, SENDING_TO_SERVER)
        .says(
            "A request is given up with `notifications/cancelled`.",
            "Send the notification; closing the connection does not cancel.",
        )
        .needs("a request that the client gave up")
        .across_requests()
        .check(cancels_explicitly)
        .trips(&["> 1 tools/call ; > end ; > 2 ping"])
        .passes(&[
            "> 1 tools/call ; > end ; > notifications/cancelled {requestId:1} ; > 2 ping",
            "> 1 ping ; < | 401 ; > end ; > 1 ping ; > notifications/cancelled {requestId:1}",
        ]),
    Rule::must("http/client-reissues-with-new-id", STATELESS_HTTP_CLIENT, "changelog#major-changes")
        .says(
            "A request whose stream broke is repeated under a new id, and the stream is not resumed.",
            "Send a new request, with no Last-Event-ID.",
        )
        .needs("a request that was repeated after its stream broke")
        .across_requests()
        .check(reissues_with_new_id)
        .trips(&[
            "> 1 tools/list ; < | sse ; < broken ; > 1 tools/list",
            "> 1 tools/list ; < | id=a ; < broken ; > GET | Last-Event-ID: a",
        ])
        .passes(&["> 1 tools/list ; < | sse ; < broken ; > 2 tools/list"]),
];

fn resumes_with_get(view: View<'_>, found: &mut Findings) {
    for (resuming, earlier) in resumptions(view) {
        // After a break, the client may have missed events that the recorder saw.
        let ended = earlier.filter(|earlier| earlier.ended_at().is_some_and(|end| end < resuming.at));
        let last = ended.and_then(|ended| ended.events().rev().find_map(|(_, fields)| fields.id.as_deref()));
        let missed = last.filter(|_| last != resuming.header(LAST_EVENT_ID));
        let problem = match resuming.verb() {
            "GET" => missed.map(|last| format!("the stream's last id was `{last}`")),
            verb => Some(format!("Last-Event-ID was sent with {verb}")),
        };
        found.report((earlier, resuming), problem);
    }
}

fn reconnects(view: View<'_>, found: &mut Findings) {
    let resumed: HashSet<_> = resumptions(view).into_iter().filter_map(|(_, earlier)| Some(earlier?.at)).collect();
    for request in view.requests(Client).filter(|request| request.cancelled_at.is_none()) {
        let Some(stream) = request.exchange() else { continue };
        let Some(end) = stream.ended_at() else { continue };
        let is_unfinished = request.response().is_none_or(|response| response.at >= end);
        if !is_unfinished || stream.events().all(|(_, fields)| fields.id.is_none()) {
            continue;
        }
        let last = request.conversation().exchanges().next_back().map_or(end, |last| last.at);
        let delay = last_retry(stream, usize::MAX).map_or(0.0, |(_, seconds)| seconds);
        if resumed.contains(&stream.at) {
            found.pass();
        } else if request.response().is_none() && view.seconds_between(end, last) > delay + RECONNECT_SECONDS {
            found.fault((request, end), format!("the stream of {request} was never resumed"));
        }
    }
}

fn honours_retry(view: View<'_>, found: &mut Findings) {
    for (resuming, earlier) in resumptions(view) {
        let Some((at, asked)) = earlier.and_then(|earlier| last_retry(earlier, resuming.at)) else { continue };
        let waited = view.seconds_between(at, resuming.at);
        let problem = || format!("it waited {waited:.3} s of {asked} s");
        found.require(waited + CLOCK_SLACK_SECONDS >= asked, (at, resuming), problem);
    }
}

fn cancels_explicitly(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Client).filter(|call| call.method != method::INITIALIZE && call.response().is_none()) {
        // A client need not read the body of a refusal.
        let hung_up = request.exchange().filter(|_| !request.was_turned_away()).and_then(|post| post.abandoned_at);
        let hung_up = hung_up.filter(|at| matches!(view.record(*at).event, Event::End { .. }));
        if request.cancelled_at.is_some() {
            found.pass();
        } else if let Some(at) = hung_up.filter(|at| next_request(request.conversation(), *at).is_some()) {
            found.fault((request, at), format!("it hung up on {request} and went on"));
        }
    }
}

fn reissues_with_new_id(view: View<'_>, found: &mut Findings) {
    for exchange in view.exchanges().filter(|exchange| exchange.header(LAST_EVENT_ID).is_some()) {
        found.fault(exchange, "it tried to resume a stream");
    }
    let mut broken: HashMap<_, Msg> = HashMap::new();
    for request in view.requests(Client) {
        let earlier = broken.remove(&request.identity());
        if let Some(earlier) = earlier.filter(|earlier| earlier.conversation() == request.conversation()) {
            let problem = || format!("{request} was repeated under the same id");
            found.require(earlier.id() != request.id(), (earlier, request), problem);
        }
        let stream = request.exchange().filter(|exchange| exchange.is_stream() && exchange.is_success());
        let last = stream.and_then(|stream| stream.reply_records().next_back());
        if request.response().is_none() && last.is_some_and(|(_, last)| matches!(last.event, Event::End { .. })) {
            broken.insert(request.identity(), request);
        }
    }
}

/// Each request with a Last-Event-ID, and the stream that gave that id.
fn resumptions(view: View<'_>) -> Vec<(Exchange<'_>, Option<Exchange<'_>>)> {
    let (mut givers, mut found) = (HashMap::new(), Vec::new());
    for exchange in view.exchanges() {
        let conversation = exchange.conversation().number;
        if let Some(id) = exchange.header(LAST_EVENT_ID) {
            found.push((exchange, givers.get(&(conversation, id)).copied()));
        }
        for id in exchange.events().filter_map(|(_, fields)| fields.id.as_deref()) {
            givers.insert((conversation, id), exchange);
        }
    }
    found
}

/// The last `retry` field before this record: its own record, and its time in seconds.
fn last_retry(stream: Exchange<'_>, before: usize) -> Option<(usize, f64)> {
    let mut earlier = stream.events().rev().filter(|(at, _)| *at < before);
    earlier.find_map(|(at, fields)| Some((at, fields.retry? as f64 / 1e3)))
}

//! What a client does when an HTTP stream ends early.

use std::collections::HashMap;

use super::next_request;
use crate::mcp::headers::LAST_EVENT_ID;
use crate::rules::features::asks::identity;
use crate::rules::prelude::*;
use crate::transcript::{self, Event};

/// A recorder stamps an event a little after the client could have seen it.
const CLOCK_SLACK_SECONDS: f64 = 0.05;
/// A client that is still sending this long after it could have reconnected is not going to.
const RECONNECT_SECONDS: f64 = 10.0;

pub const RULES: &[Rule] = &[
    Rule::should("http/client-resumes-with-get", "basic/transports#resumability-and-redelivery")
        .client()
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A stream is resumed with a GET whose Last-Event-ID is the last id that the stream gave.",
            "Keep the last event id of each stream.",
        )
        .needs("a Last-Event-ID header")
        .check(|view, found| {
            for (resuming, earlier) in resumptions(view) {
                // After a break, the client may have missed events that the recorder saw.
                let ended = earlier.filter(|earlier| earlier.ended_at().is_some_and(|end| end < resuming.at));
                let last = ended.and_then(|ended| fields(ended).rev().find_map(|(_, sse)| sse.id.as_deref()));
                found.report(
                    (earlier, resuming),
                    match last {
                        _ if resuming.verb() != "GET" => {
                            Some(format!("Last-Event-ID was sent with {}", resuming.verb()))
                        }
                        Some(last) if Some(last) != resuming.header(LAST_EVENT_ID) => {
                            Some(format!("the stream's last id was `{last}`"))
                        }
                        _ => None,
                    },
                );
            }
        })
        .trips(&["> 1 ping ; < | id=a ; < | id=b ; < end ; > GET | Last-Event-ID: a", "> 1 ping | Last-Event-ID: a"])
        .passes(&["> 1 ping ; < | id=a ; < end ; > GET | Last-Event-ID: a"]),
    Rule::should("http/client-reconnects", "basic/transports#sending-messages-to-the-server")
        .client()
        .since(V2025_11_25)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A POST's stream that ends after an event id, and before the response, is resumed.",
            "Send a GET with Last-Event-ID.",
        )
        .needs("a stream that the server closed early")
        .check(|view, found| {
            let resumed: std::collections::HashSet<_> =
                resumptions(view).into_iter().filter_map(|(_, earlier)| Some(earlier?.at)).collect();
            for request in view.requests(Client).filter(|request| request.cancelled_at.is_none()) {
                let Some((stream, end)) = request.exchange().and_then(|stream| Some((stream, stream.ended_at()?)))
                else {
                    continue;
                };
                if request.response().is_some_and(|response| response.at < end)
                    || fields(stream).all(|(_, sse)| sse.id.is_none())
                {
                    continue;
                }
                let last = request.conversation().exchanges().next_back().map_or(end, |last| last.at);
                if resumed.contains(&stream.at) {
                    found.pass();
                } else if request.response().is_none()
                    && view.seconds_between(end, last) > retry_seconds(stream).unwrap_or(0.0) + RECONNECT_SECONDS
                {
                    found.fault((request, end), format!("the stream of {} was never resumed", request.name()));
                }
            }
        })
        .trips(&["> 1 ping ; < | id=a ; < end ; + 30 ; > 2 ping"])
        .passes(&["> 1 ping ; < | id=a ; < end ; > GET | Last-Event-ID: a"]),
    Rule::must("http/client-honours-retry", "basic/transports#sending-messages-to-the-server")
        .client()
        .since(V2025_11_25)
        .until(V2025_11_25)
        .over(Http)
        .says("The time in a retry field passes before the client reconnects.", "Wait that many milliseconds.")
        .needs("a reconnection after a retry field")
        .check(|view, found| {
            for (resuming, earlier) in resumptions(view) {
                let told = earlier.and_then(|earlier| {
                    fields(earlier).rev().find(|(at, sse)| sse.retry.is_some() && *at < resuming.at)
                });
                let Some((at, asked)) = told.and_then(|(at, sse)| Some((at, sse.retry? as f64 / 1e3))) else {
                    continue;
                };
                let waited = view.seconds_between(at, resuming.at);
                found.require(waited + CLOCK_SLACK_SECONDS >= asked, (at, resuming), || {
                    format!("it waited {waited:.3} s of {asked} s")
                });
            }
        })
        .trips(&["> 1 ping ; < | id=a | retry=2000 ; < end ; + 1 ; > GET | Last-Event-ID: a"])
        .passes(&["> 1 ping ; < | id=a | retry=2000 ; < end ; + 2 ; > GET | Last-Event-ID: a"]),
    Rule::should("http/client-cancels-explicitly", "basic/transports#sending-messages-to-the-server")
        .client()
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A request is given up with `notifications/cancelled`.",
            "Send the notification; closing the connection does not cancel.",
        )
        .needs("a request that the client gave up")
        .check(|view, found| {
            for request in view
                .requests(Client)
                .filter(|request| request.method != method::INITIALIZE && request.response().is_none())
            {
                let hung_up = request.exchange().and_then(|exchange| exchange.abandoned_at);
                let hung_up = hung_up.filter(|at| matches!(view.record(*at).event, Event::End { .. }));
                if request.cancelled_at.is_some() {
                    found.pass();
                } else if let Some(at) = hung_up.filter(|at| next_request(request.conversation(), *at).is_some()) {
                    found.fault((request, at), format!("it hung up on {} and went on", request.name()));
                }
            }
        })
        .trips(&["> 1 tools/call ; > end ; > 2 ping"])
        .passes(&["> 1 tools/call ; > end ; > notifications/cancelled {requestId:1} ; > 2 ping"]),
    Rule::must("http/client-reissues-with-new-id", "changelog#major-changes")
        .client()
        .since(V2026_07_28)
        .over(Http)
        .says(
            "A request whose stream broke is repeated under a new id, and the stream is not resumed.",
            "Send a new request, with no Last-Event-ID.",
        )
        .needs("a request that was repeated after its stream broke")
        .check(|view, found| {
            for exchange in view.exchanges().filter(|exchange| exchange.header(LAST_EVENT_ID).is_some()) {
                found.fault(exchange, "it tried to resume a stream");
            }
            let mut broken: HashMap<_, Msg> = HashMap::new();
            for request in view.requests(Client) {
                if let Some(earlier) =
                    broken.remove(&identity(request)).filter(|earlier| earlier.conversation() == request.conversation())
                {
                    found.require(earlier.id() != request.id(), (earlier, request), || {
                        format!("{} was repeated under the same id", request.name())
                    });
                }
                let last = request
                    .exchange()
                    .filter(|stream| stream.is_stream())
                    .and_then(|stream| stream.reply_records().next_back());
                if request.response().is_none() && last.is_some_and(|(_, last)| matches!(last.event, Event::End { .. }))
                {
                    broken.insert(identity(request), request);
                }
            }
        })
        .trips(&[
            "> 1 tools/list ; < | sse ; < broken ; > 1 tools/list",
            "> 1 tools/list ; < | id=a ; < broken ; > GET | Last-Event-ID: a",
        ])
        .passes(&["> 1 tools/list ; < | sse ; < broken ; > 2 tools/list"]),
];

/// Each request with a Last-Event-ID, and the stream that gave that id.
fn resumptions(view: View<'_>) -> Vec<(Exchange<'_>, Option<Exchange<'_>>)> {
    let (mut givers, mut found) = (HashMap::new(), Vec::new());
    for exchange in view.exchanges() {
        let conversation = exchange.conversation().number;
        found.extend(exchange.header(LAST_EVENT_ID).map(|id| (exchange, givers.get(&(conversation, id)).copied())));
        givers.extend(fields(exchange).filter_map(|(_, sse)| Some(((conversation, sse.id.as_deref()?), exchange))));
    }
    found
}

fn fields(stream: Exchange<'_>) -> impl DoubleEndedIterator<Item = (usize, &transcript::Sse)> {
    stream.reply_records().filter_map(|(at, record)| Some((at, record.sse.as_deref()?)))
}

fn retry_seconds(stream: Exchange<'_>) -> Option<f64> {
    fields(stream).rev().find_map(|(_, sse)| sse.retry).map(|milliseconds| milliseconds as f64 / 1e3)
}

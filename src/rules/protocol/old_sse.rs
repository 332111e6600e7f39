//! The HTTP+SSE transport of 2024-11-05. Its rules hold whichever revision is spoken over it.

use super::http_posts::{foreign_origin, posts, status};
use crate::rules::prelude::*;
use crate::transcript::Record;

const fn sse_rule(rule: Rule) -> Rule {
    rule.until(V2024_11_05).over(Sse)
}

pub const RULES: &[Rule] = &[
    sse_rule(Rule::must("sse/endpoint-event", "basic/transports#http-with-sse"))
        .says(
            "The stream begins with an `endpoint` event that holds the URI to post to.",
            "Send it as soon as a client connects.",
        )
        .check(|view, found| {
            for stream in streams(view).filter(|stream| stream.is_fair()) {
                let event = stream.reply_records().find(|(_, record)| name(record) == Some("endpoint"));
                let uri = event.map(|(_, record)| record.payload().map(|uri| uri.text()).unwrap_or_default());
                let is_uri = |uri: &str| !uri.trim().is_empty() && !uri.trim().contains([' ', '"', '{', '\n']);
                let waited = stream.abandoned_at.is_some_and(|at| view.seconds_between(stream.at, at) >= 1.0);
                match uri {
                    Some(uri) => found.require(is_uri(&uri), (stream, event.map(|(at, _)| at)), || {
                        format!("the endpoint `{uri}` is no URI")
                    }),
                    None if waited || stream.ended_at().is_some() => {
                        found.fault(stream, "the stream had no `endpoint` event")
                    }
                    None => {}
                }
            }
        })
        .trips(&["@ bare ; > GET ; < | sse ; + 5 ; > end", "@ bare ; > GET ; < {uri:'/m'} | event=endpoint"])
        .passes(&["@ bare ; > GET ; < raw ?session=1 | event=endpoint"]),
    sse_rule(Rule::must("sse/post-endpoint", "basic/transports#http-with-sse"))
        .says(
            "The URI in the `endpoint` event takes messages by POST.",
            "Name the path on which the server really listens.",
        )
        .check(|view, found| {
            for (exchange, posted) in posts(view.every_revision()).filter(|(exchange, _)| exchange.is_fair()) {
                if exchange.is_success() || posted.method == method::INITIALIZE {
                    let problem = || format!("the POST of {} got {}", posted.name(), status(exchange));
                    found.require(exchange.is_success(), exchange, problem);
                }
            }
        })
        .trips(&["@ bare ; > GET ; < raw /messages | event=endpoint ; > 1 initialize ; < | 404"])
        .passes(&["> 1 ping ; < | 200"]),
    sse_rule(Rule::should("sse/message-events", "basic/transports#http-with-sse"))
        .says(
            "The server's messages arrive on the stream as `message` events.",
            "Name each event `message`, with JSON as its data.",
        )
        .check(|view, found| {
            for stream in streams(view) {
                for input in stream.inputs(Server) {
                    found.require(input.kind.is_some(), input.at, || format!("{} is not a message", input.name()));
                }
                for (at, record) in stream.reply_records().filter(|(_, record)| is_json_rpc(record)) {
                    if let Some(other) = name(record).filter(|name| !matches!(*name, "" | "message")) {
                        found.fault(at, format!("a message came in an event named `{other}`"));
                    }
                }
            }
            for (exchange, posted) in posts(view.every_revision()).filter(|(exchange, _)| exchange.is_success()) {
                if posted.response().is_none() && exchange.reply_records().any(|(_, record)| is_json_rpc(record)) {
                    found.fault(exchange, format!("{} was answered in the reply to its POST only", posted.name()));
                }
            }
        })
        .trips(&["> 1 ping ; < | 202 ; < 1 {} | event=response", "> 1 ping ; < 1 {} | 200"])
        .passes(&["> 1 ping ; < | 202 ; < raw beat | event=ping ; < 1 {} | event=message"]),
    sse_rule(Rule::must("sse/origin-validated", "basic/transports#security-warning"))
        .says("A connection from a foreign `Origin` is refused.", "Compare the whole host of `Origin` with a list.")
        .needs("a connection from a foreign origin")
        .check(|view, found| foreign_origin(view.every_revision(), false, found))
        .trips(&["@ bare ; > GET | Origin: http://a.invalid ; < | sse"])
        .passes(&["@ bare ; > GET | Origin: http://a.invalid ; < | 403"]),
];

fn streams(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    view.every_revision().exchanges().filter(|it| it.verb() == "GET" && it.is_success() && it.is_stream())
}

fn name(record: &Record) -> Option<&str> {
    record.sse.as_ref()?.event.as_deref()
}

fn is_json_rpc(record: &Record) -> bool {
    record.messages().first().is_some_and(|message| message.get("jsonrpc").is_some())
}

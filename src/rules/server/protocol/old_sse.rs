//! The HTTP+SSE transport of 2024-11-05. Its rules hold whichever revision is spoken over it.

use super::http_posts::{foreign_origin, posts};
use crate::rules::prelude::*;

pub const RULES: &[Rule] = &[
    Rule::must("sse/endpoint-event", SERVER.until(V2024_11_05).over(Sse), "basic/transports#http-with-sse")
        .says(
            "The stream begins with an `endpoint` event that holds the URI to post to.",
            "Send it as soon as a client connects.",
        )
        .check(endpoint_event)
        .trips(&["@ bare ; > GET ; < | sse ; + 5 ; > end", "@ bare ; > GET ; < {uri:'/m'} | event=endpoint"])
        .passes(&["@ bare ; > GET ; < raw ?session=1 | event=endpoint"]),
    Rule::must("sse/post-endpoint", SERVER.until(V2024_11_05).over(Sse), "basic/transports#http-with-sse")
        .says(
            "The URI in the `endpoint` event takes messages by POST.",
            "Name the path on which the server really listens.",
        )
        .check(post_endpoint)
        .trips(&["@ bare ; > GET ; < raw /messages | event=endpoint ; > 1 initialize ; < | 404"])
        .passes(&["> 1 ping ; < | 200"]),
    Rule::should("sse/message-events", SERVER.until(V2024_11_05).over(Sse), "basic/transports#http-with-sse")
        .says(
            "The server's messages arrive on the stream as `message` events.",
            "Name each event `message`, with JSON as its data.",
        )
        .check(message_events)
        .trips(&["> 1 ping ; < | 202 ; < 1 {} | event=response", "> 1 ping ; < 1 {} | 200"])
        .passes(&["> 1 ping ; < | 202 ; < raw beat | event=ping ; < 1 {} | event=message"]),
    Rule::must("sse/origin-validated", SERVER.until(V2024_11_05).over(Sse), "basic/transports#security-warning")
        .says("A connection from a foreign `Origin` is refused.", "Compare the whole host of `Origin` with a list.")
        .needs("a connection from a foreign origin")
        .check(|view, found| foreign_origin(view.every_revision(), false, found))
        .trips(&["@ bare ; > GET | Origin: http://a.invalid ; < | sse"])
        .passes(&["@ bare ; > GET | Origin: http://a.invalid ; < | 403"]),
];

fn endpoint_event(view: View<'_>, found: &mut Findings) {
    for stream in streams(view).filter(|stream| stream.is_servable()) {
        let has_waited = stream.abandoned_at.is_some_and(|at| view.seconds_between(stream.at, at) >= 1.0);
        if let Some((at, event)) = stream.endpoint_event() {
            let uri = event.payload().map(|uri| uri.text()).unwrap_or_default();
            let is_uri = !uri.trim().is_empty() && !uri.trim().contains([' ', '"', '{', '\n']);
            found.require(is_uri, (stream, at), || format!("the endpoint `{uri}` is no URI"));
        } else if has_waited || stream.ended_at().is_some() {
            found.fault(stream, "the stream had no `endpoint` event");
        }
    }
}

fn post_endpoint(view: View<'_>, found: &mut Findings) {
    for (exchange, posted) in posts(view.every_revision()).filter(|(exchange, _)| exchange.is_servable()) {
        if exchange.is_success() || posted.method == method::INITIALIZE {
            found.require(exchange.is_success(), exchange, || format!("the POST of {posted} got {}", exchange.got()));
        }
    }
}

fn message_events(view: View<'_>, found: &mut Findings) {
    for stream in streams(view) {
        for input in stream.inputs(Server) {
            found.require(input.kind.is_some(), input.at, || format!("{input} is not a message"));
        }
        for (at, fields) in stream.events().filter(|(at, _)| is_json_rpc(view.record(*at))) {
            if let Some(other) = fields.event.as_deref().filter(|name| !matches!(*name, "" | "message")) {
                found.fault(at, format!("a message came in an event named `{other}`"));
            }
        }
    }
    for (exchange, posted) in posts(view.every_revision()).filter(|(exchange, _)| exchange.is_success()) {
        if posted.response().is_none() && exchange.reply_records().any(|(_, record)| is_json_rpc(record)) {
            found.fault(exchange, format!("{posted} was answered in the reply to its POST only"));
        }
    }
}

fn streams(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    view.every_revision().exchanges().filter(|get| get.verb() == "GET" && get.is_success() && get.is_stream())
}

fn is_json_rpc(record: &Record) -> bool {
    record.messages().first().is_some_and(|message| message.get("jsonrpc").is_some())
}

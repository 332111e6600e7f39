//! How a client uses stdio, HTTP requests and sessions.

use std::collections::HashMap;

use crate::mcp::headers::{EVENT_STREAM, JSON, PROTOCOL_VERSION, SESSION_ID, names_media_type};
use crate::rules::either;
use crate::rules::prelude::*;
use crate::transcript::{Event, REDACTED};

/// Less than this between closing stdin and killing is no wait at all.
const SHORTEST_GRACE_SECONDS: f64 = 0.05;

pub const RULES: &[Rule] = &[
    Rule::must("stdio/client-stdin-only-messages", "basic/transports/stdio")
        .client()
        .over(Stdio)
        .says("The server's stdin carries MCP messages only.", "Write no headers or other text to it.")
        .check(either::only_messages)
        .trips(&["> raw hello"])
        .passes(&["> 1 tools/list"]),
    Rule::must("stdio/client-one-line-per-message", "basic/transports/stdio")
        .client()
        .over(Stdio)
        .says("Each message is one line.", "Write compact JSON and then a newline.")
        .check(either::one_line)
        .trips(&[r#"> raw {"jsonrpc":"2.0", ; > raw "method":"a"}"#])
        .passes(&["> 1 tools/list"]),
    Rule::should("stdio/client-closes-stdin-first", "basic/transports/stdio#shutdown")
        .client()
        .over(Stdio)
        .says("The server's stdin is closed, and it gets time to leave, before it is killed.", "Close stdin, wait a second or two, and only then signal.")
        .needs("the end of a process")
        .check(|view, found| {
            for conversation in view.conversations() {
                let Some((at, Event::Exit(exit))) = conversation.records().next_back().map(|(at, record)| (at, &record.event)) else { continue };
                match conversation.closed_at {
                    None if exit.killed => found.fault(at, "the process was stopped with its stdin still open"),
                    None => {}
                    Some(closed) => {
                        let waited = !exit.killed || view.seconds_between(closed, at) >= SHORTEST_GRACE_SECONDS;
                        found.require(waited, (closed, at), || "the process was stopped the moment its stdin closed");
                    }
                }
            }
        })
        .trips(&["< killed", "> end ; < killed"])
        .passes(&["> end ; < exit 0", "> end ; + 2 ; < killed"]),
    Rule::must("http/client-post-per-message", "basic/transports/streamable-http#sending-messages")
        .client()
        .since(V2025_03_26)
        .over(Http)
        .says("Each message is the whole body of its own POST.", "Do not join messages, or send them with another verb.")
        .check(|view, found| {
            for exchange in view.exchanges().filter(|exchange| is_mcp(*exchange)) {
                let Some(body) = exchange.request().payload() else { continue };
                let is_several = body.json().is_none() && body.text().matches("\"jsonrpc\"").count() > 1;
                found.report(exchange, match exchange.verb() {
                    "POST" => is_several.then(|| "one body held several messages".to_owned()),
                    verb => Some(format!("a message was sent with {verb}")),
                });
            }
        })
        .trips(&[r#"> raw {"jsonrpc":"2.0","method":"a"}{"jsonrpc":"2.0","method":"b"}"#])
        .passes(&["> 1 tools/list"]),
    Rule::must("http/client-post-accept", "basic/transports/streamable-http#sending-messages")
        .client()
        .since(V2025_03_26)
        .over(Http)
        .says("A POST's Accept names both application/json and text/event-stream.", "Send Accept: application/json, text/event-stream.")
        .check(|view, found| require_accept(view, found, "POST", &[JSON, EVENT_STREAM]))
        .trips(&["> 1 tools/list | Accept: application/json", "> 1 tools/list | Accept: */*"])
        .passes(&["> 1 tools/list | Accept: Text/Event-Stream;q=0.9,application/json"]),
    Rule::must("http/client-get-accept", "basic/transports#listening-for-messages-from-the-server")
        .client()
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("A GET's Accept names text/event-stream.", "Send Accept: text/event-stream.")
        .needs("a GET of the endpoint")
        .check(|view, found| require_accept(view, found, "GET", &[EVENT_STREAM]))
        .trips(&["> GET | -Accept"])
        .passes(&["> GET ; > GET /health | -Accept"]),
    Rule::must("http/client-session-id-sent", "basic/transports#session-management")
        .client()
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("Every request of a session repeats its Mcp-Session-Id.", "Add the header to notifications, GET and DELETE too.")
        .needs("a session id")
        .check(|view, found| {
            for exchange in after_handshake(view) {
                let Some(issued) = exchange.conversation().session else { continue };
                found.require(exchange.header(SESSION_ID) == Some(issued), exchange, || format!("a {} lacks the session's id", exchange.verb()));
            }
        })
        .trips(&["@ | session s ; > 1 ping | -Mcp-Session-Id"])
        .passes(&["@ | session s ; > 1 ping ; > DELETE"]),
    Rule::must("http/client-reinitialize-on-404", "basic/transports#session-management")
        .client()
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("After a 404 for its session, a client starts a new one with `initialize` and no session id.", "Forget the id, and shake hands again.")
        .needs("a request after a session has ended")
        .check(|view, found| {
            let mut lost: HashMap<_, Exchange> = HashMap::new();
            for exchange in view.exchanges().filter(|exchange| exchange.verb() == "POST") {
                let Some(posted) = exchange.posted().filter(|posted| posted.kind == Some(Kind::Request)) else { continue };
                let (server, session) = (exchange.conversation().server_number, exchange.header(SESSION_ID));
                let refusal = lost.get(&server).copied().filter(|refusal| refusal.head_at(Server) < Some(exchange.at));
                // Another session of the same server is no concern of this one.
                if let Some(refusal) = refusal.filter(|refusal| session.is_none() || session == refusal.header(SESSION_ID)) {
                    let is_fresh = posted.method == method::INITIALIZE && session.is_none();
                    found.require(is_fresh, (refusal, exchange), || format!("after the 404 it sent {}", posted.name()));
                    lost.remove(&server);
                } else if exchange.status() == Some(404) && session.is_some() && posted.code() != Some(Code::METHOD_NOT_FOUND) {
                    lost.entry(server).or_insert(exchange);
                }
            }
        })
        .trips(&["@ | session s ; > 1 ping ; < | 404 ; > 2 ping", "@ | session s ; > 1 ping ; < | 404 ; > 2 initialize {} | Mcp-Session-Id: s"])
        .passes(&["@ | session s ; > 1 ping ; > 2 ping ; < | 404 | on 1 ; < | 404 | on 2 ; > 3 initialize {protocolVersion:'2025-11-25'}"]),
    Rule::should("http/client-deletes-session", "basic/transports#session-management")
        .client()
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("A session that is no longer needed is ended with DELETE.", "Send DELETE with the session id when closing.")
        .needs("a client that has finished with its session")
        .check(|view, found| {
            for conversation in view.conversations().filter(|conversation| conversation.session.is_some()) {
                // Closing its GET stream, and then saying no more, is how a client is seen to leave.
                let last = conversation.records().next_back().map(|(at, _)| at);
                let left = conversation.exchanges().find(|exchange| exchange.verb() == "GET" && exchange.abandoned_at == last);
                if conversation.exchanges().any(|exchange| exchange.verb() == "DELETE") {
                    found.pass();
                } else if left.is_some() && conversation.exchanges().all(|exchange| exchange.status() != Some(404)) {
                    found.fault((left, last), "the client left without ending its session");
                }
            }
        })
        .trips(&["@ | session s ; > GET ; < | sse ; > end"])
        .passes(&["@ | session s ; > GET ; < | sse ; > end ; > DELETE ; < | 405"]),
    Rule::must("http/client-version-header", "basic/transports#protocol-version-header")
        .client()
        .since(V2025_06_18)
        .until(V2025_11_25)
        .over(Http)
        .says("Every request after `initialize` has MCP-Protocol-Version.", "Add the header to notifications, GET and DELETE too.")
        .check(|view, found| {
            for exchange in after_handshake(view) {
                found.require(exchange.header(PROTOCOL_VERSION).is_some(), exchange, || format!("a {} lacks the header", exchange.verb()));
            }
        })
        .trips(&["> GET | -MCP-Protocol-Version"])
        .passes(&["> 1 ping"]),
    Rule::should("http/client-version-header-negotiated", "basic/transports#protocol-version-header")
        .client()
        .since(V2025_06_18)
        .until(V2025_11_25)
        .over(Http)
        .says("MCP-Protocol-Version names the negotiated revision.", "Take it from the result of `initialize`.")
        .check(|view, found| {
            for exchange in after_handshake(view) {
                if let (Some(sent), Some(agreed)) = (exchange.header(PROTOCOL_VERSION), exchange.conversation().negotiated()) {
                    found.require(sent == agreed.as_str(), exchange, || format!("it says {sent}, but the handshake settled on {agreed}"));
                }
            }
        })
        .trips(&["> 1 ping | MCP-Protocol-Version: 2025-06-18"])
        .passes(&["> 1 ping"]),
    Rule::must("sse/client-posts-to-endpoint", "basic/transports#http-with-sse")
        .client()
        .until(V2024_11_05)
        .over(Sse)
        .says("Messages are posted to the URI of the `endpoint` event.", "Resolve the event's data against the stream's URL, query included.")
        .check(|view, found| {
            let mut named = HashMap::new();
            for exchange in view.exchanges() {
                let conversation = exchange.conversation().number;
                let is_endpoint = |sse: &crate::transcript::Sse| sse.event.as_deref() == Some("endpoint");
                if let Some((at, event)) = exchange.reply_records().find(|(_, record)| record.sse.as_deref().is_some_and(is_endpoint)) {
                    let url = event.payload().and_then(|data| exchange.url().parse::<url::Url>().ok()?.join(data.text().trim()).ok());
                    named.extend(url.map(|url| (conversation, (at, url))));
                } else if let Some((at, url)) = named.get(&conversation).filter(|_| exchange.verb() == "POST") {
                    // A proxy that records may stand at another host.
                    let place = |url: &url::Url| url[url::Position::BeforePath..url::Position::AfterQuery].to_owned();
                    let Some(used) = exchange.url().parse().ok().filter(|_| !exchange.url().contains(REDACTED)) else { continue };
                    found.require(place(&used) == place(url), (*at, exchange), || format!("it posted to {}, not to {}", place(&used), place(url)));
                }
            }
        })
        .trips(&["@ bare ; > GET ; < raw /messages?session=1 | event=endpoint ; > 1 ping"])
        .passes(&["> 1 ping"]),
];

/// Not a health check, a metadata document or an authorization request beside the endpoint.
fn is_mcp(exchange: Exchange<'_>) -> bool {
    fn path(url: &str) -> &str {
        url.split('?').next().unwrap_or_default().trim_end_matches('/')
    }
    let carries_message =
        |exchange: &Exchange<'_>| exchange.request().payload().is_some_and(|body| body.text().contains("\"jsonrpc\""));
    let model = exchange.conversation().messages().filter_map(Msg::exchange).find(carries_message);
    carries_message(&exchange)
        || model.is_some_and(|model| path(model.url()) == path(exchange.url()) && exchange.verb() != "OPTIONS")
}

/// The requests to the endpoint that began once `initialize` had its result.
fn after_handshake(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    view.exchanges().filter(|exchange| {
        let opened =
            exchange.conversation().initialize().filter(|call| call.result().is_some()).and_then(Msg::response);
        let reopens = exchange.posted().is_some_and(|posted| posted.method == method::INITIALIZE);
        opened.is_some_and(|opened| opened.at < exchange.at) && !reopens && is_mcp(*exchange)
    })
}

fn require_accept(view: View<'_>, found: &mut Findings, verb: &str, media_types: &[&str]) {
    for exchange in view.exchanges().filter(|exchange| exchange.verb() == verb && is_mcp(*exchange)) {
        let accept = exchange.header("accept").unwrap_or_default();
        let missing = media_types.iter().find(|media_type| !names_media_type(accept, media_type));
        found.report(exchange, missing.map(|missing| format!("Accept is `{accept}`, which does not name {missing}")));
    }
}

//! How a client uses stdio, HTTP requests and sessions.

use url::{Position, Url};

use crate::mcp::headers::{EVENT_STREAM, JSON, PROTOCOL_VERSION, SESSION_ID, names_media_type};
use crate::rules::prelude::*;

/// Less than this between closing stdin and killing is no wait at all.
const SHORTEST_GRACE_SECONDS: f64 = 0.05;
const LISTENING: &str = "basic/transports#listening-for-messages-from-the-server";
const VERSION_HEADER: &str = "basic/transports#protocol-version-header";

pub const RULES: &[Rule] = &[
    Rule::must("stdio/client-stdin-only-messages", CLIENT.over(Stdio), "basic/transports/stdio")
        .says("The server's stdin carries MCP messages only.", "Write no headers or other text to it.")
        .check(either::only_messages)
        .trips(&["> raw hello"])
        .passes(&["> 1 tools/list"]),
    Rule::must("stdio/client-one-line-per-message", CLIENT.over(Stdio), "basic/transports/stdio")
        .says("Each message is one line.", "Write compact JSON and then a newline.")
        .check(either::one_line)
        .trips(&[r#"> raw {"jsonrpc":"2.0", ; > raw "method":"a"}"#])
        .passes(&["> 1 tools/list"]),
    Rule::should("stdio/client-closes-stdin-first", CLIENT.over(Stdio), "basic/transports/stdio#shutdown")
        .says("The server's stdin is closed, and it gets time to leave, before it is killed.", "Close stdin, wait a second or two, and only then signal.")
        .needs("the end of a process")
        .check(closes_stdin_first)
        .trips(&["< killed", "> end ; < killed"])
        .passes(&["> end ; < exit 0", "> end ; + 2 ; < killed"]),
    Rule::must("http/client-post-per-message", HTTP_CLIENT, "basic/transports/streamable-http#sending-messages")
        .says("Each message is the whole body of its own POST.", "Do not join messages, or send them with another verb.")
        .check(post_per_message)
        .trips(&[r#"> raw {"jsonrpc":"2.0","method":"a"}{"jsonrpc":"2.0","method":"b"}"#])
        .passes(&["> 1 tools/list"]),
    Rule::must("http/client-post-accept", HTTP_CLIENT, "basic/transports/streamable-http#sending-messages")
        .says("A POST's Accept names both application/json and text/event-stream.", "Send Accept: application/json, text/event-stream.")
        .check(|view, found| require_accept(view, found, "POST", &[JSON, EVENT_STREAM]))
        .trips(&["> 1 tools/list | Accept: application/json", "> 1 tools/list | Accept: */*"])
        .passes(&["> 1 tools/list | Accept: Text/Event-Stream;q=0.9,application/json"]),
    Rule::must("http/client-get-accept", HANDSHAKE_HTTP_CLIENT, LISTENING)
        .says("A GET's Accept names text/event-stream.", "Send Accept: text/event-stream.")
        .needs("a GET of the endpoint")
        .check(|view, found| require_accept(view, found, "GET", &[EVENT_STREAM]))
        .trips(&["> GET | -Accept"])
        .passes(&["> GET ; > GET /health | -Accept"]),
    Rule::must("http/client-session-id-sent", HANDSHAKE_HTTP_CLIENT, "basic/transports#session-management")
        .says("Every request of a session repeats its Mcp-Session-Id.", "Add the header to notifications, GET and DELETE too.")
        .needs("a session id")
        .check(session_id_sent)
        .trips(&["@ | session s ; > 1 ping | -Mcp-Session-Id"])
        .passes(&["@ | session s ; > 1 ping ; > DELETE"]),
    Rule::must("http/client-reinitialize-on-404", HANDSHAKE_HTTP_CLIENT, "basic/transports#session-management")
        .says("After a 404 for its session, a client starts a new one with `initialize` and no session id.", "Forget the id, and shake hands again.")
        .needs("a request after a session has ended")
        .check(reinitialize_on_404)
        .trips(&["@ | session s ; > 1 ping ; < | 404 ; > 2 ping", "@ | session s ; > 1 ping ; < | 404 ; > 2 initialize {} | Mcp-Session-Id: s"])
        .passes(&["@ | session s ; > 1 ping ; > 2 ping ; < | 404 | on 1 ; < | 404 | on 2 ; > 3 initialize {protocolVersion:'2025-11-25'}", "@ | session s ; > 1 ping ; < | 404 ; @ 2025-11-25 http bare ; > 2 ping ; > 3 initialize {protocolVersion:'2025-11-25'}"]),
    Rule::should("http/client-deletes-session", HANDSHAKE_HTTP_CLIENT, "basic/transports#session-management")
        .says("A session that is no longer needed is ended with DELETE.", "Send DELETE with the session id when closing.")
        .needs("a client that has finished with its session")
        .across_requests()
        .check(deletes_session)
        .trips(&["@ | session s ; > GET ; < | sse ; > end"])
        .passes(&["@ | session s ; > GET ; < | sse ; > end ; > DELETE ; < | 405"]),
    Rule::must("http/client-version-header", HANDSHAKE_HTTP_CLIENT.since(V2025_06_18), VERSION_HEADER)
        .says("Every request after `initialize` has MCP-Protocol-Version.", "Add the header to notifications, GET and DELETE too.")
        .across_requests()
        .check(version_header)
        .trips(&["> GET | -MCP-Protocol-Version"])
        .passes(&["> 1 ping"]),
    Rule::should("http/client-version-header-negotiated", HANDSHAKE_HTTP_CLIENT.since(V2025_06_18), VERSION_HEADER)
        .says("MCP-Protocol-Version names the negotiated revision.", "Take it from the result of `initialize`.")
        .across_requests()
        .check(version_header_negotiated)
        .trips(&["> 1 ping | MCP-Protocol-Version: 2025-06-18"])
        .passes(&["> 1 ping"]),
    Rule::must("sse/client-posts-to-endpoint", CLIENT.until(V2024_11_05).over(Sse), "basic/transports#http-with-sse")
        .says("Messages are posted to the URI of the `endpoint` event.", "Resolve the event's data against the stream's URL, query included.")
        .check(posts_to_endpoint)
        .trips(&["@ bare ; > GET ; < raw /messages?session=1 | event=endpoint ; > 1 ping"])
        .passes(&["> 1 ping"]),
];

fn closes_stdin_first(view: View<'_>, found: &mut Findings) {
    for conversation in view.conversations() {
        let Some((at, Record { event: Event::Exit(exit), .. })) = conversation.records().next_back() else { continue };
        if let Some(closed) = conversation.closed_at {
            let waited = !exit.killed || view.seconds_between(closed, at) >= SHORTEST_GRACE_SECONDS;
            found.require(waited, (closed, at), || "the process was stopped the moment its stdin closed");
        } else if exit.killed {
            found.fault(at, "the process was stopped with its stdin still open");
        }
    }
}

fn post_per_message(view: View<'_>, found: &mut Findings) {
    for exchange in view.exchanges().filter(|exchange| is_mcp(*exchange)) {
        let Some(body) = exchange.request().payload() else { continue };
        let is_several = body.json().is_none() && body.text().matches("\"jsonrpc\"").count() > 1;
        match exchange.verb() {
            "POST" => found.require(!is_several, exchange, || "one body held several messages"),
            verb => found.fault(exchange, format!("a message was sent with {verb}")),
        }
    }
}

fn session_id_sent(view: View<'_>, found: &mut Findings) {
    for exchange in after_handshake(view) {
        let Some(issued) = exchange.conversation().session else { continue };
        let problem = || format!("a {} lacks the session's id", exchange.verb());
        found.require(exchange.header(SESSION_ID) == Some(issued), exchange, problem);
    }
}

fn reinitialize_on_404(view: View<'_>, found: &mut Findings) {
    let mut lost: HashMap<_, Exchange> = HashMap::new();
    for exchange in view.exchanges().filter(|exchange| exchange.verb() == "POST") {
        let Some(posted) = exchange.posted().filter(|posted| posted.is_request()) else { continue };
        let (server, session) = (exchange.conversation().server_number, exchange.header(SESSION_ID));
        let refusal = lost.get(&server).copied().filter(|refusal| refusal.head_at(Server) < Some(exchange.at));
        let is_fresh = posted.method == method::INITIALIZE && session.is_none();
        // What another client of the same server sends is no concern of this one.
        let follows = |refusal: &Exchange| match session {
            Some(_) => session == refusal.header(SESSION_ID) && !exchange.conversation().may_be_mixed,
            None => is_fresh || exchange.conversation() == refusal.conversation(),
        };
        if let Some(refusal) = refusal.filter(follows) {
            found.require(is_fresh, (refusal, exchange), || format!("after the 404 it sent {posted}"));
            lost.remove(&server);
        } else if exchange.status() == Some(404) && session.is_some() && !posted.has_code(Code::METHOD_NOT_FOUND) {
            lost.entry(server).or_insert(exchange);
        }
    }
}

fn deletes_session(view: View<'_>, found: &mut Findings) {
    for conversation in view.conversations().filter(|conversation| conversation.session.is_some()) {
        // Closing its GET stream, and then saying no more, is how a client is seen to leave.
        let last = conversation.last_record();
        let left = conversation.exchanges().find(|exchange| exchange.verb() == "GET" && exchange.abandoned_at == last);
        if conversation.exchanges().any(|exchange| exchange.verb() == "DELETE") {
            found.pass();
        } else if left.is_some() && conversation.exchanges().all(|exchange| exchange.status() != Some(404)) {
            found.fault((left, last), "the client left without ending its session");
        }
    }
}

fn version_header(view: View<'_>, found: &mut Findings) {
    for exchange in after_handshake(view) {
        let problem = || format!("a {} lacks the header", exchange.verb());
        found.require(exchange.header(PROTOCOL_VERSION).is_some(), exchange, problem);
    }
}

fn version_header_negotiated(view: View<'_>, found: &mut Findings) {
    for exchange in after_handshake(view) {
        if let (Some(sent), Some(agreed)) = (exchange.header(PROTOCOL_VERSION), exchange.conversation().negotiated()) {
            let problem = || format!("it says {sent}, but the handshake settled on {agreed}");
            found.require(sent == agreed.as_str(), exchange, problem);
        }
    }
}

fn posts_to_endpoint(view: View<'_>, found: &mut Findings) {
    // A proxy that records may stand at another host, so only the path and the query count.
    let place = |url: Url| url[Position::BeforePath..Position::AfterQuery].to_owned();
    let (mut endpoints, mut redirects) = (HashMap::new(), HashSet::new());
    for exchange in view.exchanges() {
        let conversation = exchange.conversation().number;
        let Ok(url) = Url::parse(exchange.url()) else { continue };
        if let Some((at, event)) = exchange.endpoint_event() {
            let Some(named) = event.payload().and_then(|data| url.join(data.text().trim()).ok()) else { continue };
            endpoints.insert(conversation, (at, place(named)));
        } else if exchange.verb() == "POST" && !exchange.url().contains(REDACTED) {
            let Some((at, named)) = endpoints.get(&conversation) else { continue };
            let moved = exchange.reply_header("location").and_then(|location| url.join(location).ok());
            let used = place(url);
            let is_right = used == *named || redirects.contains(&(conversation, used.clone()));
            redirects.extend(moved.map(|moved| (conversation, place(moved))));
            found.require(is_right, (*at, exchange), || format!("it posted to {used}, not to {named}"));
        }
    }
}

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
        let opened = exchange.conversation().handshake().and_then(Msg::response);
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

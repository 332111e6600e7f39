//! The status and type of the reply to a POST, and the check of `Origin`.

use super::calls::{Served, is_legal, is_unknown_method};
use super::meta::incomplete;
use crate::rules::prelude::*;

const ORIGIN_FIX: &str = "Compare the whole host of `Origin` with a list, or a web page can reach this local server.";
const VERSION_HEADER: &str = "basic/transports/streamable-http#protocol-version-header";

pub const RULES: &[Rule] = &[
    Rule::must("http/post-endpoint", HTTP_SERVER, "basic/transports/streamable-http")
        .says("One URL takes every message by POST.", "Route requests, notifications and responses to the same path.")
        .check(post_endpoint)
        .trips(&[
            "> notifications/a ; < | 405",
            "@ 2025-11-25 ; > notifications/initialized ; < | 404",
            "@ 2025-11-25 ; > notifications/initialized ; < - error -32601 | 400",
            "@ 2025-11-25 ; > notifications/initialized ; > timeout",
        ])
        .passes(&["> 1 a ; < 1 error -32601 | 404", "@ 2025-11-25 ; > 9 initialize ; < | 405"]),
    Rule::must("http/request-content-type", HTTP_SERVER, "basic/transports/streamable-http#sending-messages")
        .says(
            "A proper request is answered as application/json with its response, or as a text/event-stream of messages.",
            "Take a request in any legal form, set `Content-Type` to one of the two, and put only JSON-RPC in the body.",
        )
        .yields_to(&["jsonrpc/id-accepted", "jsonrpc/unknown-method-error", "batch/none-sent"])
        .check(content_type)
        .trips(&[
            "> 1 a ; < 1 {} | Content-Type: text/plain",
            "> 1 a ; < 1 {} | -Content-Type",
            "> 1 a ; <",
            "> 1 a ; < {ok:true}",
            "> 1 a ; < 1 {} | sse ; < raw [DONE]",
            "@ 2025-11-25 ; > 1 tools/list | probe a ; < raw No | 400",
            "> 1 tools/list ; < 1 {} ; > 2 tools/list | probe habit: in chunks ; < 2 error -32600 | 400",
        ])
        .passes(&[
            "> 1 a ; < 1 {} | Content-Type: Application/JSON;charset=utf-8",
            "> 1 a ; < | id=1 ; < raw beat | event=ping ; < 1 {} | event=message",
            "> 1 a ; < raw Oops | 500 | Content-Type: text/html",
        ]),
    Rule::must("http/notification-202", HTTP_SERVER, "basic/transports/streamable-http#sending-messages")
        .says("An accepted notification gets status 202 and no body.", "Answer with 202, not 200 or 204.")
        .needs("the POST of a notification")
        .yields_to(&["batch/no-empty-array"])
        .check(|view, found| accepted(view, Kind::Notification, found))
        .trips(&["> notifications/a ; < | 204", "> notifications/a ; < raw Accepted | 202"])
        .passes(&["> notifications/a ; <", "> notifications/a ; < | 400 ; > notifications/b ; <"]),
    Rule::must("http/response-202", HANDSHAKE_HTTP_SERVER, "basic/transports#sending-messages-to-the-server")
        .says("An accepted response gets status 202 and no body.", "Answer with 202, not 200 or 204.")
        .needs("the POST of a response")
        .follows(&["http/notification-202"])
        .check(|view, found| accepted(view, Kind::Response, found))
        .trips(&["> GET ; < 1 ping ; > 1 {} ; < | 200"])
        .passes(&["> GET ; < 1 ping ; > 1 {} ; <"]),
    Rule::must("http/origin-validated", HTTP_SERVER.until(V2025_06_18), "basic/transports#security-warning")
        .says("A request from a foreign `Origin` is refused.", ORIGIN_FIX)
        .needs("a request from a foreign origin")
        .check(|view, found| foreign_origin(view, false, found))
        .trips(&["> 1 ping | Origin: http://a.invalid ; < 1 {}"])
        .passes(&["> 1 ping | Origin: http://a.invalid ; < | 400"]),
    Rule::must("http/origin-403", HTTP_SERVER.since(V2025_11_25), "basic/transports/streamable-http#security-endpoint")
        .says("A request from a foreign `Origin` gets status 403.", ORIGIN_FIX)
        .needs("a request from a foreign origin")
        .check(|view, found| foreign_origin(view, true, found))
        .trips(&["> 1 a | Origin: http://localhost.a.invalid ; < 1 {}", "> 1 a | Origin: http://a.invalid ; < | 400"])
        .passes(&[
            "> 1 a | Origin: http://a.invalid ; < | 403 ; > 2 a | Origin: https://my.app ; < 2 {}",
            "@ | url https://example.com/mcp ; > 1 a | Origin: http://a.invalid ; < 1 {} ; @ ; > 1 a | Origin: http://a.invalid ; < | 403",
        ]),
    Rule::must("http/unsupported-version-400", STATELESS_HTTP_SERVER, VERSION_HEADER)
        .says("Error -32022 comes with status 400.", "Set the status when refusing a version.")
        .needs("error -32022")
        .check(unsupported_version_400)
        .trips(&["> 1 a ; < 1 error -32022"])
        .passes(&["> 1 a ; < 1 error -32022 | 400"]),
    Rule::must("http/missing-meta-400", STATELESS_HTTP_SERVER, "basic/index#meta")
        .says("A request that lacks a required `_meta` key is refused with status 400.", "Set the status with the error.")
        .needs("the refusal of a request that lacks one")
        .check(missing_meta_400)
        .trips(&["> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain ; < 1 error -32602"])
        .passes(&["> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain ; < 1 error -32602 | 400"]),
    Rule::must("http/missing-capability-400", STATELESS_HTTP_SERVER, "basic/index#meta")
        .says("Error -32021 comes with status 400.", "Check the capabilities before opening a stream, and set the status.")
        .needs("error -32021")
        .check(missing_capability_400)
        .trips(&["> 1 a ; < 1 error -32021"])
        .passes(&["> 1 a ; < 1 error -32021 | 400"]),
    Rule::must("http/unknown-method-404", STATELESS_HTTP_SERVER, VERSION_HEADER)
        .says("An unknown method gets status 404 and error -32601.", "Send both: the body tells it from a wrong URL.")
        .needs("a request for a method that the server lacks")
        .yields_to(&["jsonrpc/unknown-method-error", "jsonrpc/id-accepted", "tools/list-answered", "prompts/list-answered", "resources/list-answered", "subscriptions/served", "discover/implemented"])
        .check(unknown_method_404)
        .trips(&["> 1 a ; < 1 error -32601", "> 1 a | probe unknown-method ; < 1 error -32603 | 404"])
        .passes(&["> 1 a ; < 1 error -32601 | 404"]),
];

fn post_endpoint(view: View<'_>, found: &mut Findings) {
    for exchange in view.exchanges().filter(|exchange| exchange.is_servable()) {
        let Some(posted) = exchange.posted() else { continue };
        let is_refused = match (posted.method, exchange.status()) {
            // No client can finish the handshake then.
            (method::INITIALIZED, None) => posted.timed_out_at.is_some(),
            (method::INITIALIZED, Some(status)) => status >= 400,
            // A refused opening tells a client to try the old transport, or another path.
            _ if posted.response().is_some() || method::is_opening(posted.method) => false,
            (method::PING, Some(404)) | (_, Some(405)) => true,
            _ => false,
        };
        if is_refused {
            let is_retry =
                |next: &Msg<'_>| next.method == posted.method && next.exchange().is_some_and(Exchange::is_success);
            let retry = posted.later().find(|next| next.from == Client).filter(is_retry);
            let way = retry.and_then(|retry| probes::manner(retry.probe()?));
            let way = way.map(|manner| format!(", and is accepted only {manner}")).unwrap_or_default();
            found.fault(exchange, format!("{}the POST of {posted} got {}{way}", posted.manner(), exchange.got()));
        } else if exchange.is_success() || posted.response().is_some() {
            found.pass();
        }
    }
}

fn content_type(view: View<'_>, found: &mut Findings) {
    let served = Served::of(view);
    for (exchange, posted) in posts(view).filter(|(exchange, _)| exchange.inputs(Client).all(is_legal)) {
        let is_wanted = |input: Msg<'_>| input.is_request() && input.cancelled_at.is_none();
        if !exchange.inputs(Client).any(is_wanted) {
            continue;
        } else if exchange.is_success() {
            let problem = wrong_content(exchange, posted);
            let describe = |problem| format!("{}{posted} was answered with {problem}", posted.manner());
            found.report(exchange, problem.map(describe));
        } else if is_turned_away(view, posted, &served) {
            let message = format!("{}{} got {}", posted.manner(), posted.subject(), posted.got());
            found.fault_unless_claimed(posted.at, posted, message);
        }
    }
}

/// For a request that got an error status: whether it was a probe's, and proper, and refused as HTTP and not as MCP.
fn is_turned_away(view: View<'_>, call: Msg<'_>, served: &Served) -> bool {
    let has_own_error = call.response().is_some_and(|response| !response.json["id"].is_null());
    match call.obstacles() {
        _ if call.probe().is_none() || call.method == method::INITIALIZE => false,
        // HTTP lets a server demand a `Content-Length`.
        [Obstacle::Habit] => served.includes_like(call) && call.status() != Some(411),
        [] => !has_own_error && view.has_valid_params(call) && !probes::names_something_made_up(call.params()),
        _ => false,
    }
}

fn unsupported_version_400(view: View<'_>, found: &mut Findings) {
    with_400(view.concluded_calls().filter(|call| call.has_code(Code::UNSUPPORTED_VERSION)), found);
}

fn missing_meta_400(view: View<'_>, found: &mut Findings) {
    with_400(incomplete(view).filter(|call| call.error().is_some()), found);
}

fn missing_capability_400(view: View<'_>, found: &mut Findings) {
    // Once a stream has carried something else, its status has gone out.
    let is_first = |call: &Msg<'_>| call.exchange().and_then(|post| post.inputs(Server).next()) == call.response();
    with_400(view.concluded_calls().filter(|call| call.has_code(Code::MISSING_CAPABILITY)).filter(is_first), found);
}

fn unknown_method_404(view: View<'_>, found: &mut Findings) {
    // Where a tool, prompt or resource is named, the code may be about that.
    for call in view.servable_calls().filter(|call| method::subject_member(call.method).is_none()) {
        let is_not_found = call.has_code(Code::METHOD_NOT_FOUND);
        if is_not_found || is_unknown_method(call) {
            found.require_reply(is_not_found && call.status() == Some(404), call, call);
        }
    }
}

/// POSTs that got a status, each with the first thing that it carried.
pub fn posts(view: View<'_>) -> impl Iterator<Item = (Exchange<'_>, Msg<'_>)> {
    view.answered_exchanges().filter_map(|exchange| Some((exchange, exchange.posted()?)))
}

/// The allowed origins are the server's choice, so only one that cannot exist counts as foreign,
/// and a public server may allow them all.
pub fn foreign_origin(view: View<'_>, wants_403: bool, found: &mut Findings) {
    for exchange in view.answered_exchanges() {
        let (posted, origin) = (exchange.posted(), exchange.header("origin").unwrap_or_default());
        if posted.map_or(&exchange.obstacles[..], Msg::obstacles) != [Obstacle::ForeignOrigin] {
            continue;
        }
        let is_served = exchange.is_success() && posted.is_none_or(|call| call.error().is_none());
        // These may be refused for reasons of their own.
        let may_be_refused = |call: Msg<'_>| call.method == method::INITIALIZE || call.has_code(Code::METHOD_NOT_FOUND);
        if exchange.status() == Some(403) {
            found.pass();
        } else if !origin.ends_with(".invalid") {
            continue;
        } else if is_served && !is_loopback_url(exchange.url()) {
            found.skip("a public server may allow every origin");
        } else if is_served {
            found.fault(exchange, format!("a {} from the origin {origin} was served", exchange.verb()));
        } else if !wants_403 && posted.is_none_or(|call| !may_be_refused(call)) {
            found.pass();
        } else if wants_403 && !posted.is_none_or(may_be_refused) {
            found.fault(exchange, format!("the origin {origin} was refused with {}", exchange.got()));
        }
    }
}

fn accepted(view: View<'_>, kind: Kind, found: &mut Findings) {
    for (exchange, posted) in posts(view) {
        let is_one = |input: Msg<'_>| {
            input.kind == Some(kind) && !input.has(Obstacle::Malformed) && !input.has(Obstacle::Batched)
        };
        if !exchange.inputs(Client).all(is_one) || !exchange.is_success() {
            continue;
        }
        let problem = match exchange.status() {
            Some(202) => exchange.body().map(|_| "status 202 with a body".into()),
            _ => Some(exchange.got()),
        };
        found.report(exchange, problem.map(|problem| format!("the POST of {posted} got {problem}")));
    }
}

fn with_400<'a>(calls: impl Iterator<Item = Msg<'a>>, found: &mut Findings) {
    for call in calls.filter(|call| call.status().is_some()) {
        found.require_reply(call.status() == Some(400), call, call);
    }
}

/// What the reply to a request is, if it is neither JSON with its response nor a stream of messages.
fn wrong_content(exchange: Exchange<'_>, posted: Msg<'_>) -> Option<String> {
    let is_dropped = matches!(posted.ending, Ending::Dropped(_));
    if exchange.body().is_none() && !exchange.is_stream() {
        return is_dropped.then(|| format!("{} and no body", exchange.got()));
    }
    let is_noise = |input: &Msg<'_>| match input.flaw() {
        Some(Flaw::BeyondLimits) => false,
        flaw => input.kind.is_none() || flaw == Some(Flaw::NotJson),
    };
    match (exchange.reply_header("content-type"), exchange.inputs(Server).find(is_noise)) {
        (None, _) => Some("no `Content-Type`".into()),
        (Some(other), _) if !exchange.is_json() && !exchange.is_stream() => Some(format!("the type {other}")),
        (_, Some(noise)) => Some(format!("{noise}, which is no JSON-RPC message")),
        _ => (exchange.is_json() && is_dropped && !posted.in_batch).then(|| "JSON with no response".into()),
    }
}

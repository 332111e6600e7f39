//! The status and type of the reply to a POST, and the check of `Origin`.

use super::{is_unknown_method, settled};
use crate::jsonrpc::Flaw;
use crate::mcp::headers::JSON;
use crate::rules::either::flaw;
use crate::rules::prelude::*;
use crate::rules::view::is_loopback_url;

const ORIGIN_FIX: &str = "Compare the whole host of `Origin` with a list, or a web page can reach this local server.";

pub const RULES: &[Rule] = &[
    Rule::must("http/post-endpoint", "basic/transports/streamable-http")
        .since(V2025_03_26)
        .over(Http)
        .says("One URL takes every message by POST.", "Route requests, notifications and responses to the same path.")
        .check(|view, found| {
            // A refused opening tells a client to try the old transport, or another path.
            let is_opening = |method| method::is_opening(method);
            for (exchange, posted) in posts(view).filter(|(exchange, _)| exchange.is_fair()) {
                let is_basic = matches!(posted.method, method::INITIALIZED | method::PING);
                let is_unrouted = posted.response().is_none()
                    && !is_opening(posted.method)
                    && (exchange.status() == Some(405) || (exchange.status() == Some(404) && is_basic));
                found.require(!is_unrouted, exchange, || format!("the POST of {} got {}", posted.name(), status(exchange)));
            }
        })
        .trips(&["> notifications/a ; < | 405", "@ 2025-11-25 ; > notifications/initialized ; < | 404"])
        .passes(&["> 1 a ; < 1 error -32601 | 404", "@ 2025-11-25 ; > 9 initialize ; < | 405"]),
    Rule::must("http/request-content-type", "basic/transports/streamable-http#sending-messages")
        .since(V2025_03_26)
        .over(Http)
        .says(
            "A request is answered as application/json with its response, or as a text/event-stream of messages.",
            "Set `Content-Type` to one of the two, and put nothing but JSON-RPC in the body.",
        )
        .yields_to(&["jsonrpc/id-accepted", "jsonrpc/unknown-method-error", "batch/none-sent"])
        .check(content_type)
        .trips(&[
            "> 1 a ; < 1 {} | Content-Type: text/plain",
            "> 1 a ; < 1 {} | -Content-Type",
            "> 1 a ; <",
            "> 1 a ; < {ok:true}",
            "> 1 a ; < 1 {} | sse ; < raw [DONE]",
        ])
        .passes(&[
            "> 1 a ; < 1 {} | Content-Type: Application/JSON;charset=utf-8",
            "> 1 a ; < | id=1 ; < raw beat | event=ping ; < 1 {} | event=message",
            "> 1 a ; < raw Oops | 500 | Content-Type: text/html",
        ]),
    Rule::must("http/notification-202", "basic/transports/streamable-http#sending-messages")
        .since(V2025_03_26)
        .over(Http)
        .says("An accepted notification gets status 202 and no body.", "Answer with 202, not 200 or 204.")
        .needs("the POST of a notification")
        .yields_to(&["batch/no-empty-array"])
        .check(|view, found| accepted(view, Kind::Notification, found))
        .trips(&["> notifications/a ; < | 204", "> notifications/a ; < raw Accepted | 202"])
        .passes(&["> notifications/a ; <", "> notifications/a ; < | 400"]),
    Rule::must("http/response-202", "basic/transports#sending-messages-to-the-server")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("An accepted response gets status 202 and no body.", "Answer with 202, not 200 or 204.")
        .needs("the POST of a response")
        .check(|view, found| accepted(view, Kind::Response, found))
        .trips(&["> GET ; < 1 ping ; > 1 {} ; < | 200"])
        .passes(&["> GET ; < 1 ping ; > 1 {} ; <"]),
    Rule::must("http/origin-validated", "basic/transports#security-warning")
        .since(V2025_03_26)
        .until(V2025_06_18)
        .over(Http)
        .says("A request from a foreign `Origin` is refused.", ORIGIN_FIX)
        .needs("a request from a foreign origin")
        .check(|view, found| foreign_origin(view, false, found))
        .trips(&["> 1 ping | Origin: http://a.invalid ; < 1 {}"])
        .passes(&["> 1 ping | Origin: http://a.invalid ; < | 400"]),
    Rule::must("http/origin-403", "basic/transports/streamable-http#security-endpoint")
        .since(V2025_11_25)
        .over(Http)
        .says("A request from a foreign `Origin` gets status 403.", ORIGIN_FIX)
        .needs("a request from a foreign origin")
        .check(|view, found| foreign_origin(view, true, found))
        .trips(&["> 1 a | Origin: http://localhost.a.invalid ; < 1 {}", "> 1 a | Origin: http://a.invalid ; < | 400"])
        .passes(&[
            "> 1 a | Origin: http://a.invalid ; < | 403 ; > 2 a | Origin: https://my.app ; < 2 {}",
            "@ | url https://example.com/mcp ; > 1 a | Origin: http://a.invalid ; < 1 {} ; @ ; > 1 a | Origin: http://a.invalid ; < | 403",
        ]),
    Rule::must("http/unsupported-version-400", "basic/transports/streamable-http#protocol-version-header")
        .since(V2026_07_28)
        .over(Http)
        .says("Error -32022 comes with status 400.", "Set the status when refusing a version.")
        .needs("error -32022")
        .check(|view, found| with_400(settled(view).filter(|call| call.code() == Some(Code::UNSUPPORTED_VERSION)), found))
        .trips(&["> 1 a ; < 1 error -32022"])
        .passes(&["> 1 a ; < 1 error -32022 | 400"]),
    Rule::must("http/missing-meta-400", "basic/index#meta")
        .since(V2026_07_28)
        .over(Http)
        .says("A request that lacks a required `_meta` key is refused with status 400.", "Set the status with the error.")
        .needs("the refusal of a request that lacks one")
        .check(|view, found| with_400(super::meta::incomplete(view).filter(|call| call.error().is_some()), found))
        .trips(&["> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain ; < 1 error -32602"])
        .passes(&["> 1 a {_meta:{'io.modelcontextprotocol/protocolVersion':'2026-07-28'}} | plain ; < 1 error -32602 | 400"]),
    Rule::must("http/missing-capability-400", "basic/index#meta")
        .since(V2026_07_28)
        .over(Http)
        .says("Error -32021 comes with status 400.", "Check the capabilities before opening a stream, and set the status.")
        .needs("error -32021")
        .check(|view, found| {
            // A stream that has carried something else has spent its status.
            let is_first = |call: &Msg<'_>| call.exchange().and_then(|it| it.inputs(Server).next()) == call.response();
            with_400(settled(view).filter(|call| call.code() == Some(Code::MISSING_CAPABILITY)).filter(is_first), found);
        })
        .trips(&["> 1 a ; < 1 error -32021"])
        .passes(&["> 1 a ; < 1 error -32021 | 400"]),
    Rule::must("http/unknown-method-404", "basic/transports/streamable-http#protocol-version-header")
        .since(V2026_07_28)
        .over(Http)
        .says("An unknown method gets status 404 and error -32601.", "Send both: the body tells it from a wrong URL.")
        .needs("a request for a method that the server lacks")
        .yields_to(&["jsonrpc/unknown-method-error", "jsonrpc/id-accepted", "tools/list-answered", "prompts/list-answered", "resources/list-answered", "subscriptions/served", "discover/implemented"])
        .check(|view, found| {
            let is_not_found = |call: Msg<'_>| call.code() == Some(Code::METHOD_NOT_FOUND);
            // For these, the code may be about the tool, prompt or resource that was named.
            let names_thing = |call: Msg<'_>| crate::mcp::method::subject_member(call.method).is_some();
            for call in settled(view).filter(|call| call.is_fair() && !names_thing(*call)) {
                if is_unknown_method(call) || is_not_found(call) {
                    let problem = || format!("{} got {}", call.name(), call.got());
                    found.require(is_not_found(call) && call.status() == Some(404), call, problem);
                }
            }
        })
        .trips(&["> 1 a ; < 1 error -32601", "> 1 a | probe unknown-method ; < 1 error -32603 | 404"])
        .passes(&["> 1 a ; < 1 error -32601 | 404"]),
];

/// POSTs that got a status, each with the first thing that it carried.
pub fn posts(view: View<'_>) -> impl Iterator<Item = (Exchange<'_>, Msg<'_>)> {
    let exchanges = view.exchanges().filter(|exchange| exchange.status().is_some());
    exchanges.filter_map(|exchange| Some((exchange, exchange.posted()?)))
}

/// "status 200", for a message.
pub fn status(exchange: Exchange<'_>) -> String {
    exchange.status().map_or("no reply".into(), |status| format!("status {status}"))
}

/// The allowed origins are the server's choice, so only one that cannot exist counts as foreign,
/// and a public server may allow them all.
pub fn foreign_origin(view: View<'_>, wants_403: bool, found: &mut Findings) {
    for exchange in view.exchanges().filter(|exchange| exchange.status().is_some()) {
        let excuses = exchange.posted().map_or(&exchange.excuses[..], Msg::excuses);
        let origin = exchange.header("origin").unwrap_or_default();
        if excuses != [Excuse::ForeignOrigin] {
            continue;
        }
        let is_served = exchange.is_success() && exchange.posted().is_none_or(|posted| posted.error().is_none());
        // Other requests may be refused for reasons of their own.
        let is_telling = exchange
            .posted()
            .is_some_and(|it| it.method != method::INITIALIZE && it.code() != Some(Code::METHOD_NOT_FOUND));
        match exchange.status() {
            Some(403) => found.pass(),
            _ if !origin.ends_with(".invalid") => {}
            _ if is_served && !is_loopback_url(exchange.url()) => found.skip("a public server may allow every origin"),
            _ if is_served => {
                found.fault(exchange, format!("a {} from the origin {origin} was served", exchange.verb()))
            }
            _ if !wants_403 => found.pass(),
            _ if is_telling => {
                found.fault(exchange, format!("the origin {origin} was refused with {}", status(exchange)))
            }
            _ => {}
        }
    }
}

fn content_type(view: View<'_>, found: &mut Findings) {
    for (exchange, posted) in posts(view).filter(|(exchange, _)| exchange.is_success()) {
        let is_request = |input: Msg<'_>| input.kind == Some(Kind::Request) && input.cancelled_at.is_none();
        if !exchange.is_fair() || !exchange.inputs(Client).any(is_request) {
            continue;
        }
        let is_noise = |input: &Msg<'_>| match flaw(*input) {
            Some(Flaw::BeyondLimits) => false,
            flaw => input.kind.is_none() || flaw == Some(Flaw::NotJson),
        };
        let is_json = exchange.reply_head().is_some_and(|head| head.headers.has_content_type(JSON));
        let problem = match (exchange.inputs(Server).find(is_noise), exchange.reply_header("content-type")) {
            _ if exchange.body().is_none() && !exchange.is_stream() => {
                matches!(posted.ending, Ending::Dropped(_)).then(|| format!("{} and no body", status(exchange)))
            }
            (_, None) => Some("no `Content-Type`".into()),
            (_, Some(other)) if !is_json && !exchange.is_stream() => Some(format!("the type {other}")),
            (Some(noise), _) => Some(format!("{}, which is no JSON-RPC message", noise.name())),
            _ => (is_json && matches!(posted.ending, Ending::Dropped(_)) && !posted.in_batch)
                .then(|| "JSON with no response".into()),
        };
        found.report(exchange, problem.map(|problem| format!("{} was answered with {problem}", posted.name())));
    }
}

fn accepted(view: View<'_>, kind: Kind, found: &mut Findings) {
    for (exchange, posted) in posts(view) {
        let is_one =
            |input: Msg<'_>| input.kind == Some(kind) && !input.has(Excuse::Malformed) && !input.has(Excuse::Batched);
        if !exchange.inputs(Client).all(is_one) || exchange.excuses.contains(&Excuse::Unavailable) {
            continue;
        }
        let problem = match exchange.status() {
            Some(202) => exchange.body().map(|_| "status 202 with a body".into()),
            _ => exchange.is_success().then(|| status(exchange)),
        };
        found.report(exchange, problem.map(|problem| format!("the POST of {} got {problem}", posted.name())));
    }
}

fn with_400<'a>(calls: impl Iterator<Item = Msg<'a>>, found: &mut Findings) {
    for call in calls.filter(|call| call.status().is_some()) {
        found.require(call.status() == Some(400), call, || format!("{} got {}", call.name(), call.got()));
    }
}

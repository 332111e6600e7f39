//! What browsers and HTTP libraries need of an endpoint.

use super::sources::TYPESCRIPT_HTTP;
use crate::rules::prelude::*;
use crate::rules::server::protocol::breakdowns::has_gone;
use crate::rules::server::protocol::calls::{is_legal, request_key};

pub const RULES: &[Rule] = &[
    Rule::advice("interop/no-redirect", HTTP_SERVER, "https://github.com/opensearch-project/opensearch-mcp-server-py/issues/271")
        .says(
            "The endpoint answers at the URL that users are given. The Java client follows no redirect.",
            "Serve the path both with and without a slash at its end, or give users the URL that it redirects to.",
        )
        .about_form()
        .check(no_redirect)
        .trips(&["> 1 a ; < | 307 | Location: /mcp/"])
        .passes(&["> 1 a ; < 1 {}"]),
    Rule::advice("interop/cors-headers", HTTP_SERVER, "https://github.com/netdata/netdata/pull/22258")
        .says(
            "A server that lets web pages in lets them send MCP's headers, and read the session id.",
            "Name the headers in `Access-Control-Allow-Headers`, and `Mcp-Session-Id` in `Access-Control-Expose-Headers`.",
        )
        .needs("a reply that lets a web page in")
        .check(cors_headers)
        .trips(&[
            "> GET | Access-Control-Request-Headers: content-type,mcp-method
             < | 204 | Access-Control-Allow-Origin: * | Access-Control-Allow-Headers: Content-Type",
            "@ 2025-11-25 bare ; > 1 initialize | Origin: http://localhost ; < 1 {} | Mcp-Session-Id: s | Access-Control-Allow-Origin: *",
        ])
        .passes(&["> GET | Access-Control-Request-Headers: content-type,mcp-method
                   < | 204 | Access-Control-Allow-Origin: * | Access-Control-Allow-Headers: Mcp-Method, Content-Type"]),
    Rule::advice("interop/post-accepted", HTTP_SERVER, TYPESCRIPT_HTTP)
        .says(
            "The POST of a legal notification or response is accepted. Clients take any other status for a failure.",
            "Answer with 202, also when there is nothing to do.",
        )
        .needs("the POST of a notification or response")
        .follows(&["http/post-endpoint"])
        .check(post_accepted)
        .trips(&[
            "@ 2025-11-25 ; > notifications/roots/list_changed ; < | 400",
            "> notifications/a ; < | 500",
            "> notifications/cancelled {requestId:1} ; > timeout",
            "@ 2025-11-25 ; > GET ; < 1 ping ; > 1 {} ; < | 400",
        ])
        .passes(&["@ 2025-11-25 ; > notifications/a ; < | 400 ; > 'never-sent' {} ; < | 400"]),
    Rule::advice("interop/connection-kept", HTTP_SERVER, TYPESCRIPT_HTTP)
        .says(
            "The connection of a request does not break before the reply. No official client sends a POST again.",
            "Look in the server's log for the cause. To close a connection after a reply, say `Connection: close` in it.",
        )
        .needs("a probe's request to a server on this machine")
        .check(connection_kept)
        .trips(&["> 1 tools/list | probe a ; < broken ; > 2 tools/list | probe a ; < 2 {}"])
        .passes(&["> 1 tools/list | probe a ; < 1 {} ; @ | url https://example.com/mcp ; > 1 tools/list | probe a ; < broken"]),
];

fn no_redirect(view: View<'_>, found: &mut Findings) {
    for exchange in view.answered_exchanges().filter(|exchange| exchange.verb() == "POST") {
        let followed = exchange.reply_head().and_then(|head| head.url.as_deref());
        let named = exchange.reply_header("location").filter(|_| matches!(exchange.status(), Some(300..400)));
        if let Some(elsewhere) = followed.or(named) {
            found.fault(exchange, format!("a POST was redirected to {elsewhere}"));
        } else if exchange.is_success() {
            found.pass();
        }
    }
}

fn cors_headers(view: View<'_>, found: &mut Findings) {
    let names = |list: Option<&str>, name: &str| {
        list.unwrap_or_default().split(',').any(|entry| entry.trim() == "*" || entry.trim().eq_ignore_ascii_case(name))
    };
    let lets_in = |exchange: &Exchange<'_>| {
        let allowed = exchange.reply_header("access-control-allow-origin");
        exchange.is_success()
            && allowed.is_some_and(|allowed| allowed == "*" || Some(allowed) == exchange.header("origin"))
    };
    for exchange in view.answered_exchanges().filter(lets_in) {
        if let Some(wanted) = exchange.header("access-control-request-headers") {
            let allowed = exchange.reply_header("access-control-allow-headers");
            let barred = wanted.split(',').map(str::trim).filter(|name| !names(allowed, name)).join(", ");
            found.require(barred.is_empty(), exchange, || format!("a web page is let in, but may not send {barred}"));
        } else if exchange.header("origin").is_some() && exchange.reply_header(headers::SESSION_ID).is_some() {
            let is_exposed = names(exchange.reply_header("access-control-expose-headers"), headers::SESSION_ID);
            let opens = exchange.posted().is_some_and(|posted| posted.method == method::INITIALIZE);
            found.require(is_exposed || !opens, exchange, || "a web page is let in, but may not read its session id");
        }
    }
}

fn post_accepted(view: View<'_>, found: &mut Findings) {
    let posted = view.exchanges().filter(|exchange| exchange.is_servable()).filter_map(Exchange::posted);
    for posted in posted.filter(|posted| !posted.is_request() && !posted.in_batch) {
        // What the server cannot know may be refused, though not as its own failure.
        let is_known = match posted.kind {
            _ if view.revision.is_stateless() => false,
            Some(Kind::Response) => posted.request().is_some(),
            _ => view.has_valid_params(posted) && posted.params().as_object().is_none_or(|all| !all.is_empty()),
        };
        let got = match posted.status() {
            Some(200..300) => {
                found.pass();
                continue;
            }
            Some(status) if is_known || status >= 500 => format!("status {status}"),
            None if posted.timed_out_at.is_some() => "no reply in time".into(),
            _ => continue,
        };
        found.fault_unless_claimed(posted.at, posted.exchange(), format!("the POST of {posted} got {got}"));
    }
}

fn connection_kept(view: View<'_>, found: &mut Findings) {
    if has_gone(view) {
        return found.skip("the server went away");
    }
    // One that breaks every time is a request with no response.
    let calls = || view.requests(Client).filter(|call| call.probe().is_some() && is_legal(*call));
    let never_answered: HashSet<_> = calls().filter(|call| call.ending.is_silence()).map(request_key).collect();
    for call in calls().filter(|call| call.method != method::LISTEN && call.cancelled_at.is_none()) {
        let Some(exchange) = call.exchange().filter(|exchange| is_loopback_url(exchange.url())) else { continue };
        match exchange.broke_at() {
            _ if call.response().is_some() => found.pass(),
            Some(at) if !never_answered.contains(&request_key(call)) => {
                let message =
                    format!("{}the connection of {} broke before the response", call.manner(), call.subject());
                found.fault_unless_claimed(call.at, at, message);
            }
            _ => {}
        }
    }
}

//! Sessions and the version header of the handshake era, and their absence after it.

use super::calls::{Served, with_only};
use crate::mcp::headers::{LAST_EVENT_ID, PROTOCOL_VERSION, SESSION_ID};
use crate::rules::prelude::*;

/// Too short to hold a random number that nobody could try out.
const SHORT_ID: usize = 10;
/// Two random ids differ in more places than this.
const FEW_DIFFERENCES: usize = 4;
const OLDER_VERSION_HEADER: &str = "basic/transports#protocol-version-header";
const EARLIER_REVISIONS: &str = "basic/transports/streamable-http#earlier-streamable-http-revisions";

pub const RULES: &[Rule] = &[
    Rule::must("http/session-id-ascii", HANDSHAKE_HTTP_SERVER, "basic/transports#session-management")
        .says("A session id has visible ASCII characters only.", "Use a UUID, hex or base64, with no space.")
        .needs("a session id")
        .check(session_id_ascii)
        .trips(&["@ | session a b", "@ | session año"])
        .passes(&["@ | session !~", "@ | session twice, twice"]),
    Rule::should("http/session-id-unique", HANDSHAKE_HTTP_SERVER, "basic/transports#session-management")
        .says("Each session gets a new id that cannot be guessed.", "Draw it from a secure random source.")
        .needs("two session ids")
        .check(session_id_unique)
        .trips(&["@ | session always-the-same ; @ | session always-the-same", "@ | session session-0009 ; @ | session session-0010"])
        .passes(&["@ | session 9f86d081884c7d65 ; @ | session 60303ae22b998861"]),
    Rule::should("http/session-missing-400", HANDSHAKE_HTTP_SERVER, "basic/transports#session-management")
        .says("A server that needs a session id gives status 400 to a request without one.", "Keep 404 for ended sessions.")
        .needs("the refusal of a request with no session id")
        .check(session_missing_400)
        .trips(&["@ | session s ; > 1 ping | -Mcp-Session-Id ; < | 404"])
        .passes(&["@ | session s ; > 1 ping | -Mcp-Session-Id ; < | 400"]),
    Rule::must("http/session-ended-404", HANDSHAKE_HTTP_SERVER, "basic/transports#session-management")
        .says("A request for a session that has ended gets status 404.", "Use 404: it is what makes a client start anew.")
        .needs("a request after an accepted DELETE")
        .check(session_ended_404)
        .trips(&["@ | session s ; > DELETE ; < | 200 ; > 1 ping ; < | 400", "@ | session s ; > DELETE ; < | 204 ; > 1 ping ; < 1 {}"])
        .passes(&["@ | session s ; > DELETE ; < | 405 ; > 1 ping ; < 1 {} ; > DELETE ; < | 200 ; > 2 ping ; < | 404"]),
    Rule::must("http/bad-version-header-400", HANDSHAKE_HTTP_SERVER.since(V2025_06_18), OLDER_VERSION_HEADER)
        .says("An invalid or unsupported `MCP-Protocol-Version` gets status 400.", "Check the header on every request.")
        .needs("a request with an invented version in its header")
        .check(bad_version_header_400)
        .trips(&["> 1 ping | MCP-Protocol-Version: 1999-01-01 ; < 1 {}", "> GET | MCP-Protocol-Version: x ; < | sse"])
        .passes(&["> 1 ping | MCP-Protocol-Version: x ; < | 400 ; > 2 ping | MCP-Protocol-Version: 2025-03-26 ; < 2 {}"]),
    Rule::should("http/absent-version-header", HANDSHAKE_HTTP_SERVER.since(V2025_06_18), OLDER_VERSION_HEADER)
        .says(
            "A request without `MCP-Protocol-Version` is taken by its session, or else as 2025-03-26.",
            "Do not refuse a request for lacking the header.",
        )
        .needs("a request without the header")
        .check(absent_version_header)
        .trips(&["@ | session s ; > 1 ping ; < 1 {} ; > 2 ping | -MCP-Protocol-Version ; < | 400"])
        .passes(&["> 1 ping ; < 1 {} ; > 2 ping | -MCP-Protocol-Version ; < 2 {}"]),
    Rule::should("http/modern-only-405", STATELESS_HTTP_SERVER, EARLIER_REVISIONS)
        .says("A server with no handshake gives status 405 to GET and DELETE.", "Answer every method but POST with 405.")
        .needs("a GET or DELETE to a server with no handshake")
        .check(modern_only_405)
        .trips(&["> DELETE ; < | 404 ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"])
        .passes(&["> GET ; < | 405 ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"]),
    Rule::should("http/modern-only-no-session", STATELESS_HTTP_SERVER, EARLIER_REVISIONS)
        .says("A server with no handshake ignores `Mcp-Session-Id` and never sends it.", "Remove the handling of sessions.")
        .needs("a session id sent to a server with no handshake")
        .check(modern_only_no_session)
        .trips(&["> 1 a ; < 1 {} | Mcp-Session-Id: s ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"])
        .passes(&["> 1 server/discover | Mcp-Session-Id: s ; < 1 {} ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"]),
    Rule::should("http/modern-only-no-resume", STATELESS_HTTP_SERVER, EARLIER_REVISIONS)
        .says("A server with no handshake ignores `Last-Event-ID`.", "Serve the request as if the header were not there.")
        .needs("a `Last-Event-ID` sent to a server with no handshake")
        .check(|view, found| ignores(view, LAST_EVENT_ID, found))
        .trips(&["> 1 server/discover | Last-Event-ID: 1 ; < | 400 ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"])
        .passes(&["> 1 server/discover | Last-Event-ID: 1 ; < 1 {} ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"]),
];

fn session_id_ascii(view: View<'_>, found: &mut Findings) {
    for (opening, id) in sessions(view) {
        let is_valid = !id.is_empty() && id.chars().all(|c| c.is_ascii_graphic());
        found.require(is_valid, opening, || "the session id is empty, or has a character outside 0x21 to 0x7E");
    }
}

fn session_id_unique(view: View<'_>, found: &mut Findings) {
    let mut latest = HashMap::new();
    for (opening, id) in sessions(view).filter(|(_, id)| !id.contains(REDACTED)) {
        let Some((before, old)) = latest.insert(opening.server_number(), (opening, id)) else { continue };
        let differences = old.chars().zip(id.chars()).filter(|(a, b)| a != b).count() + old.len().abs_diff(id.len());
        let problem = match differences {
            0 => Some("two sessions got the same id"),
            _ if differences <= FEW_DIFFERENCES || id.len() < SHORT_ID => Some("one session id suggests the next"),
            _ => None,
        };
        found.report((before, opening), problem);
    }
}

fn session_missing_400(view: View<'_>, found: &mut Findings) {
    let refused = with_only(view, Obstacle::SessionMissing).filter(|call| call.result().is_none());
    for call in refused.filter(|call| !call.has_code(Code::METHOD_NOT_FOUND)) {
        let got = call.exchange().map(Exchange::got).unwrap_or_default();
        found.require(call.status() == Some(400), call, || format!("{call} with no session id got {got}"));
    }
}

fn session_ended_404(view: View<'_>, found: &mut Findings) {
    // An id that is handed out again is alive again.
    let reissued: HashSet<_> =
        sessions(view).map(|(_, id)| id).filter(|id| !id.contains(REDACTED)).duplicates().collect();
    for exchange in view.answered_exchanges().filter(|exchange| exchange.obstacles == [Obstacle::SessionEnded]) {
        if exchange.is_success() && exchange.header(SESSION_ID).is_some_and(|id| reissued.contains(id)) {
            found.skip("the id was handed out more than once");
        } else if exchange.verb() == "POST" || (exchange.verb() == "GET" && exchange.status() != Some(405)) {
            let problem = || format!("a {} for a deleted session got {}", exchange.verb(), exchange.got());
            found.require(exchange.status() == Some(404), exchange, problem);
        }
    }
}

fn bad_version_header_400(view: View<'_>, found: &mut Findings) {
    for call in with_only(view, Obstacle::VersionHeaderWrong).filter(|call| call.status().is_some()) {
        if let Some(version) = call.header(PROTOCOL_VERSION).filter(|version| is_invented_version(version)) {
            found.require_reply(call.status() == Some(400), call, format_args!("{call} with the version {version}"));
        }
    }
    // A GET may be refused for other reasons, such as that there is no stream.
    for get in view.exchanges().filter(|get| get.verb() == "GET" && get.is_success() && get.is_stream()) {
        let Some(version) = get.header(PROTOCOL_VERSION) else { continue };
        if get.obstacles == [Obstacle::VersionHeaderWrong] && is_invented_version(version) {
            found.fault(get, format!("a GET with the version {version} got {}", get.got()));
        }
    }
}

fn absent_version_header(view: View<'_>, found: &mut Findings) {
    let served = Served::of(view);
    let has_fallback = view.every_revision().conversations().any(|other| other.negotiated() == Some(V2025_03_26));
    for call in with_only(view, Obstacle::VersionHeaderMissing).filter(|call| served.includes_like(*call)) {
        if call.result().is_some() || call.conversation().session.is_some() || has_fallback {
            found.require_reply(call.result().is_some(), call, format_args!("{call} without the header"));
        } else {
            found.skip("the server has no sessions, and may lack 2025-03-26");
        }
    }
}

fn modern_only_405(view: View<'_>, found: &mut Findings) {
    for exchange in stateless_only(view).filter(|sent| matches!(sent.verb(), "GET" | "DELETE") && sent.is_servable()) {
        let problem = || format!("a {} got {}", exchange.verb(), exchange.got());
        found.require(exchange.status() == Some(405), exchange, problem);
    }
}

fn modern_only_no_session(view: View<'_>, found: &mut Findings) {
    for exchange in stateless_only(view).filter(|exchange| exchange.reply_header(SESSION_ID).is_some()) {
        found.fault(exchange, "a reply has an `Mcp-Session-Id`");
    }
    ignores(view, SESSION_ID, found);
}

/// Each session id, with the `initialize` that got it.
fn sessions(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &str)> {
    let issued = view.results(method::INITIALIZE).map(|(call, _)| call);
    issued.filter_map(|call| Some((call, headers::session_id_once(call.exchange()?.reply_header(SESSION_ID)?))))
}

fn stateless_only(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    view.answered_exchanges().filter(|exchange| exchange.conversation().server().is_stateless_only())
}

fn ignores(view: View<'_>, header: &str, found: &mut Findings) {
    let served = Served::of(view);
    for call in view.servable_calls().filter(|call| call.server().is_stateless_only() && !call.ending.is_silence()) {
        if call.header(header).is_some() && served.includes_like(call) {
            found.require_reply(call.result().is_some(), call, format_args!("{call} with `{header}`"));
        }
    }
}

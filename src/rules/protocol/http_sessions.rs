//! Sessions and the version header of the handshake era, and their absence after it.

use std::collections::{HashMap, HashSet};

use super::http_posts::status;
use super::{Served, is_invented_version, settled, with_only};
use crate::mcp::headers::{LAST_EVENT_ID, PROTOCOL_VERSION, SESSION_ID};
use crate::rules::prelude::*;
use crate::transcript::REDACTED;

/// Too short to hold a random number that nobody could try out.
const SHORT_ID: usize = 10;
/// Two random ids differ in more places than this.
const FEW_DIFFERENCES: usize = 4;

pub const RULES: &[Rule] = &[
    Rule::must("http/session-id-ascii", "basic/transports#session-management")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("A session id has visible ASCII characters only.", "Use a UUID, hex or base64, with no space.")
        .needs("a session id")
        .check(|view, found| {
            for (opening, id) in sessions(view) {
                let is_valid = !id.is_empty() && id.chars().all(|c| c.is_ascii_graphic());
                found.require(is_valid, opening, || "the session id is empty, or has a character outside 0x21 to 0x7E");
            }
        })
        .trips(&["@ | session a b", "@ | session año"])
        .passes(&["@ | session !~"]),
    Rule::should("http/session-id-unique", "basic/transports#session-management")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("Each session gets a new id that cannot be guessed.", "Draw it from a secure random source.")
        .needs("two session ids")
        .check(|view, found| {
            let mut latest = HashMap::new();
            for (opening, id) in sessions(view).filter(|(_, id)| !id.contains(REDACTED)) {
                let Some((before, old)) = latest.insert(opening.conversation().server_number, (opening, id)) else { continue };
                let differences = old.chars().zip(id.chars()).filter(|(a, b)| a != b).count() + old.len().abs_diff(id.len());
                let problem = match differences {
                    0 => Some("two sessions got the same id"),
                    _ if differences <= FEW_DIFFERENCES || id.len() < SHORT_ID => Some("one session id suggests the next"),
                    _ => None,
                };
                found.report((before, opening), problem);
            }
        })
        .trips(&["@ | session always-the-same ; @ | session always-the-same", "@ | session session-0009 ; @ | session session-0010"])
        .passes(&["@ | session 9f86d081884c7d65 ; @ | session 60303ae22b998861"]),
    Rule::should("http/session-missing-400", "basic/transports#session-management")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("A server that needs a session id gives status 400 to a request without one.", "Keep 404 for ended sessions.")
        .needs("the refusal of a request with no session id")
        .check(|view, found| {
            for call in with_only(view, Excuse::SessionMissing).filter(|call| call.result().is_none()) {
                if call.code() != Some(Code::METHOD_NOT_FOUND) {
                    let problem = || format!("{} with no session id got {}", call.name(), call.got());
                    found.require(call.status() == Some(400), call, problem);
                }
            }
        })
        .trips(&["@ | session s ; > 1 ping | -Mcp-Session-Id ; < | 404"])
        .passes(&["@ | session s ; > 1 ping | -Mcp-Session-Id ; < | 400"]),
    Rule::must("http/session-ended-404", "basic/transports#session-management")
        .since(V2025_03_26)
        .until(V2025_11_25)
        .over(Http)
        .says("A request for a session that has ended gets status 404.", "Use 404: it is what makes a client start anew.")
        .needs("a request after an accepted DELETE")
        .check(|view, found| {
            // An id that is handed out again is alive again.
            let mut issued = HashSet::new();
            let reissued: HashSet<_> = sessions(view).map(|(_, id)| id).filter(|id| !issued.insert(*id)).collect();
            for exchange in view.exchanges().filter(|it| it.excuses == [Excuse::SessionEnded] && it.status().is_some()) {
                if exchange.header(SESSION_ID).is_some_and(|id| reissued.contains(id) && !id.contains(REDACTED)) && exchange.is_success() {
                    found.skip("the id was handed out more than once");
                } else if exchange.verb() == "POST" || (exchange.verb() == "GET" && exchange.status() != Some(405)) {
                    let problem = || format!("a {} for a deleted session got {}", exchange.verb(), status(exchange));
                    found.require(exchange.status() == Some(404), exchange, problem);
                }
            }
        })
        .trips(&["@ | session s ; > DELETE ; < | 200 ; > 1 ping ; < | 400", "@ | session s ; > DELETE ; < | 204 ; > 1 ping ; < 1 {}"])
        .passes(&["@ | session s ; > DELETE ; < | 405 ; > 1 ping ; < 1 {} ; > DELETE ; < | 200 ; > 2 ping ; < | 404"]),
    Rule::must("http/bad-version-header-400", "basic/transports#protocol-version-header")
        .since(V2025_06_18)
        .until(V2025_11_25)
        .over(Http)
        .says("An invalid or unsupported `MCP-Protocol-Version` gets status 400.", "Check the header on every request.")
        .needs("a request with an invented version in its header")
        .check(|view, found| {
            for call in with_only(view, Excuse::VersionHeaderWrong).filter(|call| call.status().is_some()) {
                if let Some(version) = call.exchange().and_then(|it| it.header(PROTOCOL_VERSION)).filter(|it| is_invented_version(it)) {
                    let problem = || format!("{} with the version {version} got {}", call.name(), call.got());
                    found.require(call.status() == Some(400), call, problem);
                }
            }
            // A GET may be refused for other reasons, such as that there is no stream.
            for get in view.exchanges().filter(|it| it.verb() == "GET" && it.excuses == [Excuse::VersionHeaderWrong]) {
                if let Some(version) = get.header(PROTOCOL_VERSION).filter(|it| is_invented_version(it) && get.is_success() && get.is_stream()) {
                    found.fault(get, format!("a GET with the version {version} got {}", status(get)));
                }
            }
        })
        .trips(&["> 1 ping | MCP-Protocol-Version: 1999-01-01 ; < 1 {}", "> GET | MCP-Protocol-Version: x ; < | sse"])
        .passes(&["> 1 ping | MCP-Protocol-Version: x ; < | 400 ; > 2 ping | MCP-Protocol-Version: 2025-03-26 ; < 2 {}"]),
    Rule::should("http/absent-version-header", "basic/transports#protocol-version-header")
        .since(V2025_06_18)
        .until(V2025_11_25)
        .over(Http)
        .says(
            "A request without `MCP-Protocol-Version` is taken by its session, or else as 2025-03-26.",
            "Do not refuse a request for lacking the header.",
        )
        .needs("a request without the header")
        .check(|view, found| {
            let served = Served::of(view);
            let has_fallback = view.every_revision().conversations().any(|it| it.negotiated() == Some(V2025_03_26));
            for call in with_only(view, Excuse::VersionHeaderMissing).filter(|call| served.has_twin_of(*call)) {
                if call.result().is_some() || call.conversation().session.is_some() || has_fallback {
                    let problem = || format!("{} without the header got {}", call.name(), call.got());
                    found.require(call.status() != Some(400), call, problem);
                } else {
                    found.skip("the server has no sessions, and may lack 2025-03-26");
                }
            }
        })
        .trips(&["@ | session s ; > 1 ping ; < 1 {} ; > 2 ping | -MCP-Protocol-Version ; < | 400"])
        .passes(&["> 1 ping ; < 1 {} ; > 2 ping | -MCP-Protocol-Version ; < 2 {}"]),
    Rule::should("http/modern-only-405", "basic/transports/streamable-http#earlier-streamable-http-revisions")
        .since(V2026_07_28)
        .over(Http)
        .says("A server with no handshake gives status 405 to GET and DELETE.", "Answer every method but POST with 405.")
        .needs("a GET or DELETE to a server with no handshake")
        .check(|view, found| {
            for exchange in stateless_only(view).filter(|it| matches!(it.verb(), "GET" | "DELETE") && it.is_fair()) {
                let problem = || format!("a {} got {}", exchange.verb(), status(exchange));
                found.require(exchange.status() == Some(405), exchange, problem);
            }
        })
        .trips(&["> DELETE ; < | 404 ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"])
        .passes(&["> GET ; < | 405 ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"]),
    Rule::should("http/modern-only-no-session", "basic/transports/streamable-http#earlier-streamable-http-revisions")
        .since(V2026_07_28)
        .over(Http)
        .says("A server with no handshake ignores `Mcp-Session-Id` and never sends it.", "Remove the handling of sessions.")
        .needs("a session id sent to a server with no handshake")
        .check(|view, found| {
            for exchange in stateless_only(view).filter(|exchange| exchange.reply_header(SESSION_ID).is_some()) {
                found.fault(exchange, "a reply has an `Mcp-Session-Id`");
            }
            ignores(view, SESSION_ID, found);
        })
        .trips(&["> 1 a ; < 1 {} | Mcp-Session-Id: s ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"])
        .passes(&["> 1 server/discover | Mcp-Session-Id: s ; < 1 {} ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"]),
    Rule::should("http/modern-only-no-resume", "basic/transports/streamable-http#earlier-streamable-http-revisions")
        .since(V2026_07_28)
        .over(Http)
        .says("A server with no handshake ignores `Last-Event-ID`.", "Serve the request as if the header were not there.")
        .needs("a `Last-Event-ID` sent to a server with no handshake")
        .check(|view, found| ignores(view, LAST_EVENT_ID, found))
        .trips(&["> 1 server/discover | Last-Event-ID: 1 ; < | 400 ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"])
        .passes(&["> 1 server/discover | Last-Event-ID: 1 ; < 1 {} ; @ bare ; > 1 initialize {protocolVersion:'2025-11-25'} ; < | 400"]),
];

/// Each session id, with the `initialize` that got it.
fn sessions(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &str)> {
    let issued = view.results(method::INITIALIZE).map(|(call, _)| call);
    issued.filter_map(|call| Some((call, call.exchange()?.reply_header(SESSION_ID)?)))
}

fn stateless_only(view: View<'_>) -> impl Iterator<Item = Exchange<'_>> {
    view.exchanges().filter(|it| it.status().is_some() && it.conversation().server().is_stateless_only())
}

fn ignores(view: View<'_>, header: &str, found: &mut Findings) {
    let served = Served::of(view);
    for call in settled(view).filter(|call| call.is_fair() && call.conversation().server().is_stateless_only()) {
        if call.exchange().is_some_and(|exchange| exchange.header(header).is_some()) && served.has_twin_of(call) {
            found.require(call.result().is_some(), call, || {
                format!("{} with `{header}` got {}", call.name(), call.got())
            });
        }
    }
}

//! A session over HTTP lasts until its client ends it, and its stream can be opened again.

use super::sources::{GO_HTTP, TYPESCRIPT_HTTP};
use crate::mcp::headers::SESSION_ID;
use crate::rules::prelude::*;
use crate::rules::server::protocol::breakdowns::has_gone;

pub const RULES: &[Rule] = &[
    Rule::advice("interop/session-header-once", HANDSHAKE_HTTP_SERVER, "https://github.com/bcurts/agentchattr/issues/80")
        .says(
            "`Mcp-Session-Id` is sent once. Clients join the copies, and send back an id that the server does not know.",
            "Set the header in one place only: in the server or in the proxy before it.",
        )
        .needs("a session id")
        .about_form()
        .check(session_header_once)
        .trips(&["@ | session abc, abc"])
        .passes(&["@ | session abc"]),
    Rule::advice("interop/session-kept", HANDSHAKE_HTTP_SERVER, "https://github.com/kaeawc/auto-mobile/issues/1942")
        .says(
            "A session that is in use does not end when a stream closes, or when another client comes or goes.",
            "Keep each session apart, end it on DELETE or after a long silence, and route it to the instance that has it.",
        )
        .needs("a probe's session")
        .check(session_kept)
        .trips(&["@ | session s ; > 1 ping | probe a ; < | 404"])
        .passes(&["@ | session s ; > 1 ping | probe a ; < 1 {} ; > DELETE ; < | 202 ; > 2 ping | probe a ; < | 404"]),
    Rule::advice("interop/stream-reopens", HANDSHAKE_HTTP_SERVER, "https://github.com/modelcontextprotocol/kotlin-sdk/issues/715")
        .says(
            "A client that has lost its GET stream can open another.",
            "Forget a stream when its connection closes, or let a new GET take the place of the old one.",
        )
        .needs("a GET after a stream that the client dropped")
        .check(stream_reopens)
        .trips(&["> GET ; < | sse ; > end ; + 2 ; > GET ; < | 409 ; > 1 ping ; < 1 {}"])
        .passes(&["> GET ; < | sse ; > end ; > GET ; < | 409 ; + 2 ; > GET ; < | sse"]),
    Rule::advice("interop/stream-stays-open", HANDSHAKE_HTTP_SERVER, GO_HTTP)
        .says(
            "A GET stream does not always end at once with no event id. After five such streams, the Go client gives the session up.",
            "Keep the stream open, or answer GET with 405.",
        )
        .needs("a probe's GET streams")
        .check(stream_stays_open)
        .trips(&["> GET | probe a ; < | sse ; < end ; > 1 ping ; < 1 {} ; > GET | probe a ; < | sse ; < end ; > 2 ping ; < 2 {}"])
        .passes(&[
            "> GET | probe a ; < | sse ; < end ; > GET | probe a ; < | sse ; > 1 ping ; < 1 {} ; > end | on GET",
            "> GET | probe a ; < | id=1 ; < end ; > GET | probe a ; < | id=2 ; < end ; > 1 ping ; < 1 {}",
        ]),
    Rule::advice("interop/delete-answered", HANDSHAKE_HTTP_SERVER, TYPESCRIPT_HTTP)
        .says(
            "The DELETE of a live session succeeds or gets status 405. Clients report any other status as a failure.",
            "Route DELETE, and do not ask it for a body. Answer with 405 if clients may not end their sessions.",
        )
        .needs("the DELETE of a session")
        .follows(&["interop/session-kept"])
        .check(delete_answered)
        .trips(&["@ | session s ; > DELETE | probe close ; < | 500", "@ | session s ; > DELETE | probe close ; + 2 ; > end"])
        .passes(&["@ | session s ; > DELETE | probe close ; < | 405"]),
];

fn session_header_once(view: View<'_>, found: &mut Findings) {
    for (call, _) in view.results(method::INITIALIZE) {
        if let Some(joined) = call.exchange().and_then(|exchange| exchange.reply_header(SESSION_ID)) {
            let is_once = headers::session_id_once(joined) == joined;
            found.require(is_once, call, || "the reply to `initialize` has `Mcp-Session-Id` more than once");
        }
    }
}

/// A probe's session is seconds old, so it has not expired.
fn session_kept(view: View<'_>, found: &mut Findings) {
    for conversation in view.conversations() {
        let before_delete = conversation.exchanges().take_while(|exchange| exchange.verb() != "DELETE");
        let in_session = before_delete
            .filter(|exchange| exchange.header(SESSION_ID).is_some_and(|id| Some(id) == conversation.session));
        let mut posted = in_session.filter_map(Exchange::posted).filter(|posted| posted.probe().is_some()).peekable();
        let is_used = posted.peek().is_some_and(|first| first.exchange().is_some_and(Exchange::is_success));
        match posted.find(|posted| posted.has(Obstacle::SessionUnknown) && posted.status() == Some(404)) {
            Some(lost) => found.fault(lost, format!("{}{lost} got status 404: its session had ended", lost.manner())),
            None if is_used => found.pass(),
            None => {}
        }
    }
}

fn stream_reopens(view: View<'_>, found: &mut Findings) {
    for conversation in view.conversations() {
        let gets: Vec<_> = conversation.exchanges().filter(|get| get.verb() == "GET" && get.is_servable()).collect();
        let Some((last, earlier)) = gets.split_last() else { continue };
        let drops: Option<Vec<_>> = earlier.iter().filter(|get| get.is_stream()).map(|get| get.abandoned_at).collect();
        let Some(dropped_at) = drops.into_iter().flatten().max().filter(|dropped| *dropped < last.at) else { continue };
        let has_waited = view.seconds_between(dropped_at, last.at) >= probes::REOPENING_DELAY.as_secs_f64();
        let is_still_served = conversation.messages_after(last.at).any(|later| later.result().is_some());
        if last.is_success() {
            found.pass();
        } else if last.status().is_some() && has_waited && is_still_served && !last.is_resumed() {
            let message = format!("a GET got {}, though the session's last stream had been dropped", last.got());
            found.fault_unless_claimed(last.at, (dropped_at, *last), message);
        }
    }
}

/// It goes by a probe's first session, whose streams are left open for the whole run.
fn stream_stays_open(view: View<'_>, found: &mut Findings) {
    let streams = || view.exchanges().filter(|get| get.is_fresh_stream() && get.request().probe.is_some());
    let Some(first) = streams().next() else { return };
    let conversation = first.conversation();
    let last_served = conversation.messages().rfind(|message| message.is_response()).map(|last| last.at);
    let is_fruitless = |get: &Exchange<'_>| {
        let is_short = |end| Some(end) < last_served && view.seconds_between(get.at, end) < 1.0;
        get.ended_at().is_some_and(is_short) && get.events().all(|(_, fields)| fields.id.is_none())
    };
    let own: Vec<_> = streams().filter(|get| get.conversation() == conversation).collect();
    if own.len() > 1 {
        let problem = || "each GET stream ended at once, with no event id to resume from";
        found.require(!own.iter().all(is_fruitless), (first, first.ended_at()), problem);
    }
}

fn delete_answered(view: View<'_>, found: &mut Findings) {
    let has_gone = has_gone(view);
    let deletes = view.exchanges().filter(|delete| delete.verb() == "DELETE" && delete.is_servable());
    for delete in deletes.filter(|delete| delete.request().probe.is_some() && delete.header(SESSION_ID).is_some()) {
        let was_tried = delete
            .conversation()
            .exchanges()
            .any(|other| other.verb() == "DELETE" && other.at < delete.at && other.status() != Some(403));
        if delete.is_success() || delete.status() == Some(405) {
            found.pass();
        } else if !was_tried && !has_gone && was_alive_before(delete) {
            let message = format!("{}the DELETE of a session got {}", delete.manner(), delete.got());
            found.fault_unless_claimed(delete.at, (delete, delete.abandoned_at), message);
        }
    }
}

/// Whether the server still took its session id in the last POST that was fit to be served.
fn was_alive_before(delete: Exchange<'_>) -> bool {
    let is_fit = |post: &Exchange<'_>| matches!(post.obstacles[..], [] | [Obstacle::SessionUnknown]);
    let mut earlier = delete.conversation().exchanges().filter(|post| post.at < delete.at && post.verb() == "POST");
    earlier.rfind(is_fit).is_some_and(Exchange::is_success)
}

//! Finds the obstacles in each of a client's HTTP requests and messages.

use std::collections::HashMap;

use super::exchange::is_loopback_url;
use super::index::{Ending, Exchange, Index, Msg};
use super::obstacle::Obstacle::{self, *};
use crate::jsonrpc::Code;
use crate::mcp::outcome::{is_rate_limit, is_unavailable};
use crate::mcp::{Party, Revision, headers, meta, method};
use crate::rules::probes;
use crate::transcript::{REDACTED, TransportKind};

impl Index<'_> {
    pub(super) fn find_obstacles(&mut self) {
        for number in 0..self.conversations.len() {
            let conversation = self.conversation(number);
            let deleted = conversation.exchanges().find(|exchange| {
                exchange.verb() == "DELETE" && exchange.is_success() && exchange.header(headers::SESSION_ID).is_some()
            });
            // Status 202 promises no time by which the session will have ended.
            let done_at =
                |exchange: Exchange<'_>| exchange.head_at(Party::Server).filter(|_| exchange.status() != Some(202));
            let deleted = deleted.map(|exchange| (exchange.at, done_at(exchange).unwrap_or(usize::MAX)));
            for exchange in conversation.data.exchanges.clone() {
                self.exchanges[exchange].obstacles = of_exchange(self.exchange(exchange), deleted);
            }
            let mut latest_by_id = HashMap::new();
            for message in self.conversations[number].messages.clone() {
                let input = self.message(message);
                if input.from == Party::Client {
                    let earlier = match input.id() {
                        Some(id) if input.is_request() => latest_by_id.insert(id, message),
                        _ => None,
                    };
                    let earlier = earlier.map(|number| self.message(number));
                    self.messages[message].obstacles = of_input(input, earlier);
                }
            }
        }
    }
}

/// `deleted` holds the records in which the session's DELETE was sent and accepted.
fn of_exchange(exchange: Exchange<'_>, deleted: Option<(usize, usize)>) -> Vec<Obstacle> {
    let conversation = exchange.conversation();
    let mut obstacles = Vec::new();
    let is_foreign = exchange.header("origin").is_some_and(|origin| !is_loopback_url(origin));
    if is_foreign {
        obstacles.push(ForeignOrigin);
    }
    match exchange.status() {
        Some(401 | 407) => obstacles.push(Unauthorized),
        Some(403) if !is_foreign => obstacles.push(Unauthorized),
        Some(status) if is_unavailable(status) || matches!(status, 101 | 300..400 | 402 | 408 | 429) => {
            obstacles.push(Unavailable);
        }
        _ => {}
    }
    if conversation.transport != Some(TransportKind::Http) {
        return obstacles;
    }
    let names = |header, wanted| exchange.header(header).is_some_and(|sent| headers::names_media_type(sent, wanted));
    let is_acceptable = match exchange.verb() {
        "POST" => {
            names("accept", headers::JSON)
                && names("accept", headers::EVENT_STREAM)
                && names("content-type", headers::JSON)
        }
        "GET" => names("accept", headers::EVENT_STREAM),
        _ => true,
    };
    if !is_acceptable {
        obstacles.push(MediaType);
    }
    let opens = exchange.posted().is_some_and(|posted| posted.method == method::INITIALIZE || posted.names_version());
    if !opens && exchange.in_force.client.is_some_and(Revision::has_handshake) {
        obstacles.extend(session_obstacle(exchange, deleted));
        obstacles.extend(version_header_obstacle(exchange));
    }
    obstacles
}

fn session_obstacle(exchange: Exchange<'_>, deleted: Option<(usize, usize)>) -> Option<Obstacle> {
    let conversation = exchange.conversation();
    let last = exchange.replies.last().copied().or(exchange.abandoned_at).unwrap_or(usize::MAX);
    match (exchange.header(headers::SESSION_ID), conversation.session, deleted) {
        (None, Some(_), _) => Some(SessionMissing),
        (None, None, _) => None,
        (Some(sent), issued, _) if conversation.initialize.is_some() && issued != Some(sent) => Some(SessionUnknown),
        (.., Some((_, accepted))) if exchange.at > accepted => Some(SessionEnded),
        // The DELETE was sent while this request was still open.
        (.., Some((sent, _))) if exchange.at != sent && last > sent && exchange.verb() == "POST" => {
            Some(SessionUnknown)
        }
        _ if exchange.status() == Some(404) && exchange.verb() == "POST" => {
            let is_about_method = exchange.posted().and_then(Msg::code) == Some(Code::METHOD_NOT_FOUND);
            (!is_about_method).then_some(SessionUnknown)
        }
        _ => None,
    }
}

fn version_header_obstacle(exchange: Exchange<'_>) -> Option<Obstacle> {
    let negotiated = exchange.conversation().negotiated()?;
    match exchange.header(headers::PROTOCOL_VERSION) {
        None => negotiated.has_version_header().then_some(VersionHeaderMissing),
        Some(named) => (named != negotiated.as_str()).then_some(VersionHeaderWrong),
    }
}

/// `earlier` is the last request that had the same id.
fn of_input(input: Msg<'_>, earlier: Option<Msg<'_>>) -> Vec<Obstacle> {
    let mut obstacles = input.exchange().map(|exchange| exchange.obstacles.clone()).unwrap_or_default();
    if input.is_response() {
        return obstacles;
    }
    if input.error().is_some_and(is_rate_limit) {
        obstacles.push(Unavailable);
    }
    if input.in_batch && !input.in_force.server.is_some_and(Revision::has_batches) {
        obstacles.push(Batched);
    }
    if !input.is_well_formed() || input.is_salvaged {
        obstacles.push(Malformed);
        return obstacles;
    }
    if earlier.is_some_and(|earlier| still_holds_id(earlier, input)) {
        obstacles.push(ReusedId);
    }
    match input.probe().filter(|_| input.is_request()) {
        Some(label) if label == probes::LARGE_REQUEST || label.starts_with(probes::QUIRK) => obstacles.push(Quirk),
        Some(label) if probes::manner(label).is_some() => obstacles.push(Habit),
        _ => {}
    }
    obstacles.extend(era_obstacles(input));
    obstacles
}

/// A session uses an id up for good. The stateless era frees it when its request ends.
fn still_holds_id(earlier: Msg<'_>, input: Msg<'_>) -> bool {
    // Where neither got any HTTP reply, the second is a new try.
    let is_lost = |call: Msg<'_>| call.exchange().is_some() && call.status().is_none();
    let was_refused = earlier.status().is_some() && earlier.was_turned_away();
    let is_new_try = was_refused || earlier.has(Unavailable) || (is_lost(earlier) && is_lost(input));
    !is_new_try && (!input.is_stateless() || earlier.ending.is_after(input.at))
}

/// What is wrong with an input in the era that the server speaks.
fn era_obstacles(input: Msg<'_>) -> Vec<Obstacle> {
    let conversation = input.conversation();
    let is_open = conversation.handshake().and_then(|call| call.ending.record()).is_some_and(|at| at < input.at);
    let is_wrong_era = match input.method {
        method::INITIALIZE => input.is_stateless() || is_open || follows_other_opening(input),
        _ => input.names_version() && (!input.is_stateless() || is_open),
    };
    if is_wrong_era {
        return vec![WrongEra];
    }
    if input.in_force.server.is_none_or(Revision::is_stateless) {
        return if input.is_request() { envelope_obstacles(input) } else { Vec::new() };
    }
    let is_ready = match input.method {
        method::INITIALIZE => true,
        method::INITIALIZED => is_open,
        _ => is_open && conversation.initialized_at.is_some_and(|ready| ready < input.at),
    };
    if !is_ready && conversation.has_start() && !input.server().serves_without_handshake() {
        vec![Early]
    } else {
        Vec::new()
    }
}

/// A process may settle on its era at the first request, and then refuse the other opening.
fn follows_other_opening(initialize: Msg<'_>) -> bool {
    let is_refused = initialize.error().is_some() || matches!(initialize.ending, Ending::Exited(_));
    let first = initialize.conversation().messages().find(|message| message.from == Party::Client);
    is_refused
        && initialize.exchange.is_none()
        && first.is_some_and(|first| first != initialize && first.names_version())
}

/// What is wrong with the `_meta` of a stateless request, and with the headers that mirror it.
fn envelope_obstacles(request: Msg<'_>) -> Vec<Obstacle> {
    let mut obstacles = Vec::new();
    let version = request.meta(meta::PROTOCOL_VERSION);
    if !version.is_string() {
        obstacles.push(MetaVersionMissing);
    } else if !Revision::from_value(version).is_some_and(Revision::is_stateless) {
        obstacles.push(MetaVersionUnknown);
    }
    if !request.meta(meta::CLIENT_CAPABILITIES).is_object() {
        obstacles.push(MetaCapabilitiesMissing);
    }
    if request.exchange().is_some() {
        obstacles.extend(header_obstacles(request));
    }
    obstacles
}

fn header_obstacles(request: Msg<'_>) -> impl Iterator<Item = Obstacle> {
    let plain = |name, body: Option<&str>, missing, wrong| match (request.header(name), body) {
        (None, _) => Some(missing),
        (Some(header), Some(body)) if header.trim() != body => Some(wrong),
        _ => None,
    };
    let encoded = |name: &str, body: &str, is_number, missing, wrong| match request.header(name) {
        None => Some(missing),
        Some(header) if !header.chars().all(|c| matches!(c, '\t' | ' '..='~')) => Some(HeaderBytes),
        Some(header) => (!mirrors(header, body, is_number)).then_some(wrong),
    };
    let version = request.meta(meta::PROTOCOL_VERSION).as_str();
    let mut obstacles = vec![
        plain(headers::PROTOCOL_VERSION, version, VersionHeaderMissing, VersionHeaderWrong),
        plain(headers::METHOD, Some(request.method), MethodHeaderMissing, MethodHeaderWrong),
    ];
    if let Some(name) = method::name_header_member(request.method).and_then(|member| request.params()[member].as_str())
    {
        obstacles.push(encoded(headers::NAME, name, false, NameHeaderMissing, NameHeaderWrong));
    }
    let arguments = &request.params()["arguments"];
    for param in request.mirrored_params() {
        let is_number = param.path.iter().fold(arguments, |value, step| &value[step]).is_number();
        obstacles.push(match param.text(arguments) {
            Some(text) => encoded(&param.header(), &text, is_number, ParamHeaderMissing, ParamHeaderWrong),
            None => request.header(&param.header()).map(|_| ParamHeaderWrong),
        });
    }
    obstacles.into_iter().flatten()
}

/// Whether a header decodes to the body's value, or may have before it was redacted.
fn mirrors(header: &str, body: &str, is_number: bool) -> bool {
    let agrees = |value: String| value == body || (is_number && value.parse::<f64>().ok() == body.parse().ok());
    headers::decode(header.as_bytes()).is_some_and(agrees) || header.contains(REDACTED) || body.contains(REDACTED)
}

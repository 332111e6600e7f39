//! The reasons for which a server may refuse what a client sent.

use std::collections::HashMap;

use super::{Conversation, Ending, Exchange, Index, Msg};
use crate::jsonrpc::{Code, Kind};
use crate::mcp::headers::{self, ParamHeader};
use crate::mcp::outcome::{is_rate_limit, is_unavailable};
use crate::mcp::{Party, Revision, meta, method};
use crate::rules::probes;
use crate::transcript::{REDACTED, TransportKind};

/// A server may check in any order, so a rule demands a certain refusal only where there is one excuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    /// Not JSON, or not a JSON-RPC request or notification.
    Malformed,
    /// In an array, in a revision that has no batches.
    Batched,
    /// Another request has the same id.
    ReusedId,
    /// Before the handshake was complete.
    Early,
    /// Of an era that the server, or this connection, does not speak.
    WrongEra,
    MetaVersionMissing,
    MetaCapabilitiesMissing,
    /// `_meta` names a version that we do not know as a stateless one.
    MetaVersionUnknown,
    ForeignOrigin,
    /// `Accept` or `Content-Type` is not what the transport asks for.
    MediaType,
    SessionMissing,
    /// The server accepted a DELETE for the session.
    SessionEnded,
    /// The server never issued this id, or has let it expire.
    SessionUnknown,
    VersionHeaderMissing,
    /// It differs from `_meta`, or from what the handshake settled on.
    VersionHeaderWrong,
    MethodHeaderMissing,
    MethodHeaderWrong,
    NameHeaderMissing,
    NameHeaderWrong,
    ParamHeaderMissing,
    ParamHeaderWrong,
    /// An `Mcp-Name` or `Mcp-Param-*` holds bytes that no header may.
    HeaderBytes,
    /// A probe sent it in a burst or at great size. It may be refused, though not in silence.
    Strain,
    /// The server asked for credentials, or for better ones.
    Unauthorized,
    /// A rate limit, a redirect, or a gateway whose server is not up.
    Unavailable,
}

impl Index<'_> {
    pub(super) fn find_excuses(&mut self) {
        for number in 0..self.conversations.len() {
            let conversation = self.handle(&self.conversations[number]);
            let deleted = conversation.exchanges().find(|exchange| {
                exchange.verb() == "DELETE" && exchange.is_success() && exchange.header(headers::SESSION_ID).is_some()
            });
            // Status 202 promises no time by which the session will have ended.
            let done_at =
                |exchange: Exchange<'_>| exchange.head_at(Party::Server).filter(|_| exchange.status() != Some(202));
            let deleted = deleted.map(|exchange| (exchange.at, done_at(exchange).unwrap_or(usize::MAX)));
            for exchange in conversation.data.exchanges.clone() {
                self.exchanges[exchange].excuses = of_exchange(self.handle(&self.exchanges[exchange]), deleted);
            }
            let mut used = HashMap::new();
            for message in self.conversations[number].messages.clone() {
                let input = self.message(message);
                if input.from == Party::Client {
                    let earlier = input.id().filter(|_| input.kind == Some(Kind::Request));
                    let earlier = earlier.and_then(|id| used.insert(id, message)).map(|earlier| self.message(earlier));
                    self.messages[message].excuses = of_input(input, earlier);
                }
            }
        }
    }
}

/// `deleted` holds the records in which the session's DELETE was sent and accepted.
fn of_exchange(exchange: Exchange<'_>, deleted: Option<(usize, usize)>) -> Vec<Excuse> {
    let conversation = exchange.conversation();
    let mut excuses = Vec::new();
    let is_foreign = exchange.header("origin").is_some_and(|origin| !is_loopback_url(origin));
    excuses.extend(is_foreign.then_some(Excuse::ForeignOrigin));
    match exchange.status() {
        Some(401 | 407) => excuses.push(Excuse::Unauthorized),
        Some(403) if !is_foreign => excuses.push(Excuse::Unauthorized),
        Some(status) if is_unavailable(status) || matches!(status, 300..400 | 402 | 408 | 429) => {
            excuses.push(Excuse::Unavailable);
        }
        _ => {}
    }
    if conversation.transport != Some(TransportKind::Http) {
        return excuses;
    }
    let names = |header, media_type| exchange.header(header).is_some_and(|v| headers::names_media_type(v, media_type));
    let is_acceptable = match exchange.verb() {
        "POST" => {
            names("accept", headers::JSON)
                && names("accept", headers::EVENT_STREAM)
                && names("content-type", headers::JSON)
        }
        "GET" => names("accept", headers::EVENT_STREAM),
        _ => true,
    };
    excuses.extend((!is_acceptable).then_some(Excuse::MediaType));
    let opens = exchange.posted().is_some_and(|posted| posted.method == method::INITIALIZE || posted.names_version());
    if !opens && exchange.in_force.client.is_some_and(Revision::has_handshake) {
        excuses.extend(session_excuse(exchange, deleted));
        excuses.extend(version_header_excuse(exchange, conversation));
    }
    excuses
}

fn session_excuse(exchange: Exchange<'_>, deleted: Option<(usize, usize)>) -> Option<Excuse> {
    let conversation = exchange.conversation();
    let last = exchange.replies.last().copied().unwrap_or(usize::MAX);
    match (exchange.header(headers::SESSION_ID), conversation.session, deleted) {
        (None, Some(_), _) => Some(Excuse::SessionMissing),
        (None, None, _) => None,
        (Some(sent), issued, _) if conversation.initialize.is_some() && issued != Some(sent) => {
            Some(Excuse::SessionUnknown)
        }
        (.., Some((_, accepted))) if exchange.at > accepted => Some(Excuse::SessionEnded),
        // The DELETE overtook it.
        (.., Some((sent, _))) if exchange.at != sent && last > sent && exchange.verb() == "POST" => {
            Some(Excuse::SessionUnknown)
        }
        _ if exchange.status() == Some(404) && exchange.verb() == "POST" => {
            let is_about_method = exchange.posted().and_then(Msg::code) == Some(Code::METHOD_NOT_FOUND);
            (!is_about_method).then_some(Excuse::SessionUnknown)
        }
        _ => None,
    }
}

fn version_header_excuse(exchange: Exchange<'_>, conversation: Conversation<'_>) -> Option<Excuse> {
    let negotiated = conversation.negotiated()?;
    match exchange.header(headers::PROTOCOL_VERSION) {
        None => negotiated.has_version_header().then_some(Excuse::VersionHeaderMissing),
        Some(named) => (named != negotiated.as_str()).then_some(Excuse::VersionHeaderWrong),
    }
}

/// `earlier` is the last request that had the same id.
fn of_input(input: Msg<'_>, earlier: Option<Msg<'_>>) -> Vec<Excuse> {
    let mut excuses = input.exchange().map(|exchange| exchange.excuses.clone()).unwrap_or_default();
    let (revision, conversation) = (input.in_force.server, input.conversation());
    if input.kind == Some(Kind::Response) {
        return excuses;
    }
    if input.in_batch && !revision.is_some_and(Revision::has_batches) {
        excuses.push(Excuse::Batched);
    }
    if !input.is_well_formed() || input.is_salvaged {
        excuses.push(Excuse::Malformed);
        return excuses;
    }
    let is_stateless = revision.is_some_and(Revision::is_stateless);
    let is_open = |earlier: Msg<'_>| earlier.ending.record().is_none_or(|end| end > input.at);
    // Where neither got any HTTP reply, the second is a new try.
    let is_lost = |call: Msg<'_>| call.exchange().is_some() && call.status().is_none();
    let is_spent = |earlier: Msg<'_>| !(earlier.has(Excuse::Unavailable) || (is_lost(earlier) && is_lost(input)));
    if earlier.is_some_and(|earlier| is_spent(earlier) && (!is_stateless || is_open(earlier))) {
        excuses.push(Excuse::ReusedId);
    }
    if matches!(input.record.probe.as_deref(), Some(probes::BACK_TO_BACK | probes::LARGE_REQUEST)) {
        excuses.push(Excuse::Strain);
    }
    if input.error().is_some_and(is_rate_limit) {
        excuses.push(Excuse::Unavailable);
    }
    let opened_at = conversation.initialize().filter(|call| call.result().is_some());
    let is_open = opened_at.and_then(|call| call.ending.record()).is_some_and(|opened| opened < input.at);
    let is_wrong_era = match input.method {
        method::INITIALIZE => is_stateless || is_open || follows_other_opening(input),
        _ => input.names_version() && (!is_stateless || is_open),
    };
    if is_wrong_era {
        excuses.push(Excuse::WrongEra);
    } else if is_stateless || revision.is_none() {
        if input.kind == Some(Kind::Request) {
            excuses.extend(meta_excuses(input));
            excuses.extend(input.exchange().map(|exchange| header_excuses(input, exchange)).unwrap_or_default());
        }
    } else if input.method != method::INITIALIZE {
        let is_ready = match input.method {
            method::INITIALIZED => is_open,
            _ => is_open && conversation.initialized_at.is_some_and(|ready| ready < input.at),
        };
        let start_is_known = conversation.has_start();
        excuses.extend((!is_ready && start_is_known).then_some(Excuse::Early));
    }
    excuses
}

/// A process may settle on its era at the first request, and then refuse the other opening.
fn follows_other_opening(initialize: Msg<'_>) -> bool {
    let is_refused = initialize.error().is_some() || matches!(initialize.ending, Ending::Exited(_));
    let first = initialize.conversation().messages().find(|message| message.from == Party::Client);
    is_refused
        && initialize.exchange.is_none()
        && first.is_some_and(|first| first != initialize && first.names_version())
}

fn meta_excuses(request: Msg<'_>) -> impl Iterator<Item = Excuse> {
    let version = request.meta(meta::PROTOCOL_VERSION);
    let version = match Revision::from_value(version) {
        _ if !version.is_string() => Some(Excuse::MetaVersionMissing),
        Some(known) if known.is_stateless() => None,
        _ => Some(Excuse::MetaVersionUnknown),
    };
    let lacks_capabilities = !request.meta(meta::CLIENT_CAPABILITIES).is_object();
    version.into_iter().chain(lacks_capabilities.then_some(Excuse::MetaCapabilitiesMissing))
}

fn header_excuses(request: Msg<'_>, exchange: Exchange<'_>) -> Vec<Excuse> {
    let plain = |name, body: Option<&str>, missing, wrong| match (exchange.header(name), body) {
        (None, _) => Some(missing),
        (Some(header), Some(body)) if header.trim() != body => Some(wrong),
        _ => None,
    };
    let encoded = |name: &str, body: &str, is_number: bool, missing, wrong| {
        let Some(header) = exchange.header(name) else { return Some(missing) };
        if !header.chars().all(|c| matches!(c, '\t' | ' '..='~')) {
            return Some(Excuse::HeaderBytes);
        }
        let agrees = headers::decode(header.as_bytes())
            .is_some_and(|value| value == body || (is_number && value.parse::<f64>().ok() == body.parse().ok()));
        (!agrees && !header.contains(REDACTED) && !body.contains(REDACTED)).then_some(wrong)
    };
    let version = request.meta(meta::PROTOCOL_VERSION).as_str();
    let mut excuses = vec![
        plain(headers::PROTOCOL_VERSION, version, Excuse::VersionHeaderMissing, Excuse::VersionHeaderWrong),
        plain(headers::METHOD, Some(request.method), Excuse::MethodHeaderMissing, Excuse::MethodHeaderWrong),
    ];
    if let Some(name) = method::subject_member(request.method).and_then(|member| request.params()[member].as_str()) {
        excuses.push(encoded(headers::NAME, name, false, Excuse::NameHeaderMissing, Excuse::NameHeaderWrong));
    }
    let arguments = &request.params()["arguments"];
    for param in request.mirrored_params() {
        let is_number = param.path.iter().fold(arguments, |value, step| &value[step]).is_number();
        excuses.push(match param.text(arguments) {
            Some(text) => {
                encoded(&param.header(), &text, is_number, Excuse::ParamHeaderMissing, Excuse::ParamHeaderWrong)
            }
            None => exchange.header(&param.header()).map(|_| Excuse::ParamHeaderWrong),
        });
    }
    excuses.into_iter().flatten().collect()
}

impl Msg<'_> {
    /// For a stateless `tools/call`, the arguments that the listed tool wants mirrored in headers.
    pub fn mirrored_params(self) -> Vec<ParamHeader> {
        let name = self.params()["name"].as_str().filter(|_| self.method == method::TOOLS_CALL);
        let tool = name.and_then(|name| *self.conversation().server().tools.get(name)?);
        tool.map(|tool| ParamHeader::find(&tool["inputSchema"]).0).unwrap_or_default()
    }
}

/// Whether a URL or an origin names this machine.
pub fn is_loopback_url(url: &str) -> bool {
    url.parse().is_ok_and(|url| crate::net::url::is_loopback(&url))
}

//! What one request shows of the client that sent it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::SocketAddr;

use http::{HeaderMap, HeaderValue, Method, header};
use serde_json::value::RawValue;

use crate::jsonrpc::{Id, Kind, Outline, members};
use crate::mcp::headers::{PROTOCOL_VERSION, SESSION_ID};
use crate::mcp::{Revision, meta, method};

#[derive(Clone)]
pub struct Sender {
    pub socket: SocketAddr,
    pub agent: Option<HeaderValue>,
    pub session: Option<HeaderValue>,
    /// A hash of its token and its cookies.
    pub credentials: u64,
    /// The revision that it speaks or asks for.
    pub version: Option<String>,
    pub is_stateless: bool,
    /// Its `clientInfo`, which only a stateless request repeats.
    pub info: Option<String>,
    pub act: Act,
}

#[derive(Clone, PartialEq)]
pub enum Act {
    Initialize(Id),
    Discover(Id),
    /// Any other request.
    Ask(Id),
    Initialized,
    Cancel(Id),
    /// A response to the server's request.
    Answer(Id),
    /// Any other body.
    Tell,
    Listen,
    /// Any other verb with no body, such as DELETE.
    Visit,
}

impl Sender {
    pub fn of(socket: SocketAddr, verb: &Method, headers: &HeaderMap, body: &[u8]) -> Self {
        let message = first_message(body).unwrap_or_default();
        let [envelope, cancelled_id, asked_version] =
            message.params.map_or([None; 3], |params| members(params, ["_meta", "requestId", "protocolVersion"]));
        let [stateless_version, info] =
            envelope.map_or([None; 2], |envelope| members(envelope, [meta::PROTOCOL_VERSION, meta::CLIENT_INFO]));
        let text = |json: &RawValue| serde_json::from_str::<String>(json.get()).ok();
        let named = headers.get(PROTOCOL_VERSION).and_then(|version| version.to_str().ok());
        let act = match (message.kind(), message.method_name().as_deref(), message.usable_id()) {
            (_, Some(method::INITIALIZE), Some(id)) => Act::Initialize(id),
            (_, Some(method::DISCOVER), Some(id)) => Act::Discover(id),
            (_, Some(method::INITIALIZED), _) => Act::Initialized,
            (_, Some(method::CANCELLED), _) => {
                cancelled_id.and_then(|id| Id::from_json(id.get())).map_or(Act::Tell, Act::Cancel)
            }
            (Some(Kind::Request), _, Some(id)) => Act::Ask(id),
            (Some(Kind::Response), _, Some(id)) => Act::Answer(id),
            _ if verb == Method::POST => Act::Tell,
            _ if verb == Method::GET => Act::Listen,
            _ => Act::Visit,
        };
        let is_stateless =
            stateless_version.is_some() || named.is_some_and(|named| named.parse().is_ok_and(Revision::is_stateless));
        let mut credentials = DefaultHasher::new();
        (headers.get(header::AUTHORIZATION), headers.get(header::COOKIE)).hash(&mut credentials);
        Self {
            socket,
            agent: headers.get(header::USER_AGENT).map(detached),
            session: headers.get(SESSION_ID).map(detached),
            credentials: credentials.finish(),
            version: named.map(str::to_owned).or_else(|| text(asked_version?)),
            is_stateless: is_stateless && !matches!(act, Act::Initialize(_)),
            info: info.map(|info| info.get().to_owned()),
            act,
        }
    }
}

impl Act {
    pub fn request_id(&self) -> Option<&Id> {
        match self {
            Self::Initialize(id) | Self::Discover(id) | Self::Ask(id) => Some(id),
            _ => None,
        }
    }
}

/// A copy that does not keep its connection's whole read buffer alive.
pub fn detached(value: &HeaderValue) -> HeaderValue {
    HeaderValue::from_bytes(value.as_bytes()).unwrap_or_else(|_| value.clone())
}

/// The body's message, or the first of its batch.
pub fn first_message(body: &[u8]) -> Option<Outline<'_>> {
    let json = std::str::from_utf8(body).ok()?;
    Outline::read(json).or_else(|| Outline::read(serde_json::from_str::<Vec<&RawValue>>(json).ok()?.first()?.get()))
}

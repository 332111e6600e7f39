//! Builds what a case sends.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::connection::Connection;
use super::{Pending, Session};
use crate::mcp::headers::{self, ParamHeader};
use crate::mcp::{meta, method, task};
use crate::sys::lock;
use crate::transport::HttpRequest;

/// Well formed, and older than MCP, so that no server can have it.
pub const INVENTED_VERSION: &str = "1999-01-01";
pub const FUTURE_VERSION: &str = "2999-01-01";
/// The `.invalid` domain is reserved, so no server can have listed it.
pub const FOREIGN_ORIGIN: &str = "http://rebound.invalid";

/// The other spellings of two headers, which official clients use.
pub const ACCEPT_STREAM_FIRST: &str = "text/event-stream, application/json";
pub const JSON_WITH_CHARSET: &str = "application/json; charset=utf-8";

/// How long after the timeout a server is asked to keep a task.
const TASK_RETENTION: Duration = Duration::from_secs(60);

/// Unless altered, it has the envelope and the headers that its revision asks for.
#[derive(Clone)]
pub struct Request {
    pub(super) session: Session,
    pub message: Value,
    /// What goes out in place of the message.
    instead: Option<HttpRequest>,
    /// Set or, with no value, removed after the proper ones are in place.
    headers: Vec<(String, Option<Vec<u8>>)>,
    is_anonymous: bool,
    is_respelled: bool,
    write: fn(&Value) -> String,
    /// Finds the place in its bytes at which the sending pauses.
    pause_at: Option<fn(&[u8]) -> usize>,
}

impl Session {
    /// A request that can still be altered. Null stands for no params.
    pub fn request(&self, method: &str, mut params: Value) -> Request {
        if self.is_stateless() {
            meta::add_envelope(&mut params, self.revision.as_str(), &self.client.capabilities);
        }
        if self.takes_tasks && self.is_stateless() {
            task::declare_extension(&mut params["_meta"][meta::CLIENT_CAPABILITIES]);
        } else if self.takes_tasks && method == method::TOOLS_CALL && params.get("task").is_none() {
            params["task"] = json!({"ttl": (self.timeout() + TASK_RETENTION).as_millis() as u64});
        }
        Request::new(self, json!({"jsonrpc": "2.0", "id": self.run.next_id(), "method": method}), params)
    }

    pub fn notification(&self, method: &str, params: Value) -> Request {
        Request::new(self, json!({"jsonrpc": "2.0", "method": method}), params)
    }

    pub fn trivial(&self) -> Request {
        self.request(self.trivial_method(), Value::Null)
    }

    pub fn plain(&self) -> Request {
        self.request(self.plain_method(), Value::Null)
    }

    pub fn initialize(&self, version: &str) -> Request {
        self.request(method::INITIALIZE, meta::initialize_params(version, &self.client.capabilities))
    }

    /// These bytes, under the headers of a trivial request.
    pub fn bytes(&self, bytes: impl Into<Bytes>) -> Request {
        self.http(HttpRequest::post(bytes))
    }

    pub fn get_stream(&self) -> Request {
        self.http(HttpRequest::get_stream())
    }

    /// Any HTTP request. It gets the session's headers, unless it is for another URL.
    pub fn http(&self, request: HttpRequest) -> Request {
        Request { instead: Some(request), ..self.trivial() }
    }
}

impl Request {
    fn new(session: &Session, mut message: Value, params: Value) -> Self {
        if !params.is_null() {
            message["params"] = params;
        }
        Self {
            session: session.clone(),
            message,
            instead: None,
            headers: Vec::new(),
            is_anonymous: false,
            is_respelled: false,
            write: Value::to_string,
            pause_at: None,
        }
    }

    /// Sets a member of the message. The headers follow the change.
    pub fn with(mut self, member: &str, value: impl Into<Value>) -> Self {
        self.message[member] = value.into();
        self
    }

    pub fn with_meta(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.message["params"]["_meta"][key] = value.into();
        self
    }

    pub fn without_meta(mut self, key: &str) -> Self {
        if let Some(keys) = self.message["params"]["_meta"].as_object_mut() {
            keys.shift_remove(key);
        }
        self
    }

    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.to_owned(), Some(value.as_ref().to_vec())));
        self
    }

    pub fn without_header(mut self, name: &str) -> Self {
        self.headers.push((name.to_owned(), None));
        self
    }

    /// Without the user's credentials.
    pub fn anonymous(self) -> Self {
        Self { is_anonymous: true, ..self }
    }

    /// With this token in place of the login's.
    pub fn with_token(self, token: &str) -> Self {
        self.header("authorization", format!("Bearer {token}"))
    }

    /// With the names of its headers in the other of our two spellings.
    pub fn respelled(self) -> Self {
        Self { is_respelled: true, ..self }
    }

    /// With its JSON written in another way.
    pub fn written_as(self, write: fn(&Value) -> String) -> Self {
        Self { write, ..self }
    }

    /// In two pieces, which the server gets to read one after the other.
    pub fn with_pause_at(self, place: fn(&[u8]) -> usize) -> Self {
        Self { pause_at: Some(place), ..self }
    }

    /// An id that no other request has, and that ends in this text.
    pub fn with_id_ending_in(self, text: &str) -> Self {
        let id = format!("{}-{text}", self.session.run.next_id());
        self.with("id", id)
    }

    /// Sends it at once on this very connection, and leaves all else to the caller.
    pub fn dispatch(&self, connection: &Arc<Connection>) -> Pending {
        Pending::send(connection, &self.session.label, self.render(connection))
    }

    /// With a new id, unless the id is the point of the case.
    pub(super) fn renumbered(mut self) -> Self {
        if self.message["id"].as_u64().is_some_and(|id| (1..u64::from(u32::MAX) / 2).contains(&id)) {
            self.message["id"] = self.session.run.next_id().into();
        }
        self
    }

    pub fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    /// Whether its headers and body are those that a proper client would send.
    pub(super) fn is_unaltered(&self) -> bool {
        self.headers.is_empty() && self.instead.is_none() && !self.is_anonymous && self.pause_at.is_none()
    }

    pub(super) fn has_users_token(&self) -> bool {
        !self.is_anonymous && !self.headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization"))
    }

    /// The name of the tool that it calls, which is empty if it gives none.
    pub(super) fn tool(&self) -> Option<&str> {
        (self.method() == method::TOOLS_CALL).then(|| self.message["params"]["name"].as_str().unwrap_or_default())
    }

    fn render(&self, connection: &Connection) -> HttpRequest {
        let (session, method) = (&self.session, self.method());
        let mut request = self.instead.clone().unwrap_or_else(|| HttpRequest::post((self.write)(&self.message)));
        if method != method::INITIALIZE && request.url.is_none() {
            request = connection.link.in_session(request);
        }
        if session.is_stateless() && !request.body.is_empty() {
            let tools = lock(&session.known.tools);
            let tool = self.tool().and_then(|name| tools.get(name));
            let mirrored = tool.map(|tool| ParamHeader::find(tool.input_schema()).0).unwrap_or_default();
            request.headers.extend(headers::for_stateless_request(method, &self.message["params"], &mirrored));
        }
        request = session.run.spelling.apply(request);
        // A server that leaves an odd request's body unread would take it for the start of the next request.
        if !self.is_unaltered() && !session.run.is_remote {
            request = request.header("connection", "close");
        }
        for (name, value) in &self.headers {
            let Ok(name) = HeaderName::try_from(name) else { continue };
            if let Some(value) = value {
                if let Ok(value) = HeaderValue::from_bytes(value) {
                    let _ = request.headers.try_insert(name, value);
                }
            } else {
                request.headers.remove(name);
            }
        }
        let capitalized = self.is_respelled != request.capitalized;
        let pause_at = self.pause_at.map(|place| place(&request.body));
        let expects_refusal = !self.is_unaltered() && session.run.refuses_odd_requests.load(Relaxed);
        HttpRequest { anonymous: self.is_anonymous, expects_refusal, capitalized, pause_at, ..request }
    }
}

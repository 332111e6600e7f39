//! Builds what a probe sends.

mod delivery;

use bytes::Bytes;
use http::{HeaderName, HeaderValue};
use serde_json::{Value, json};

pub use self::delivery::send_all;
use super::session::Session;
use super::wire::Wire;
use crate::mcp::headers::{self, ParamHeader};
use crate::mcp::{meta, method};
use crate::transport::HttpRequest;

/// Unless altered, it has the envelope and the headers that its revision asks for.
#[derive(Clone)]
pub struct Request {
    session: Session,
    message: Value,
    /// What goes out in place of the message.
    instead: Option<HttpRequest>,
    /// Set or, with no value, removed after the proper ones are in place.
    headers: Vec<(String, Option<Vec<u8>>)>,
    anonymous: bool,
    respelled: bool,
}

impl Request {
    pub(super) fn new(session: &Session, id: Option<Value>, method: &str, mut params: Value) -> Self {
        let mut message = json!({"jsonrpc": "2.0"});
        if let Some(id) = id {
            message["id"] = id;
            if session.revision.is_stateless() {
                meta::add_envelope(&mut params, session.revision.as_str(), &session.line.client_capabilities);
            }
        }
        message["method"] = method.into();
        if !params.is_null() {
            message["params"] = params;
        }
        Self { session: session.clone(), message, instead: None, headers: vec![], anonymous: false, respelled: false }
    }

    /// Changes the message. The headers follow it.
    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.message);
        self
    }

    pub fn with_id(self, id: impl Into<Value>) -> Self {
        self.edit(|message| message["id"] = id.into())
    }

    pub fn with_meta(self, key: &str, value: impl Into<Value>) -> Self {
        self.edit(|message| message["params"]["_meta"][key] = value.into())
    }

    pub fn without_meta(self, key: &str) -> Self {
        self.edit(|message| _ = message["params"]["_meta"].as_object_mut().map(|keys| keys.shift_remove(key)))
    }

    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.to_owned(), Some(value.as_ref().to_vec())));
        self
    }

    pub fn without_header(mut self, name: &str) -> Self {
        self.headers.push((name.to_owned(), None));
        self
    }

    /// Sends these bytes under the message's headers.
    pub(super) fn body(self, bytes: impl Into<Bytes>) -> Self {
        self.instead(HttpRequest::post(bytes))
    }

    /// Sends this, with the session's headers unless it is for another URL.
    pub(super) fn instead(self, request: HttpRequest) -> Self {
        Self { instead: Some(request), ..self }
    }

    pub(super) fn anonymous(self) -> Self {
        Self { anonymous: true, ..self }
    }

    /// With the names of its headers in the other of our two spellings.
    pub(super) fn respelled(self) -> Self {
        Self { respelled: true, ..self }
    }

    pub(super) fn message(&self) -> &Value {
        &self.message
    }

    /// With a new id, unless the id is the point of the probe.
    fn renumbered(mut self) -> Self {
        if self.message["id"].as_u64().is_some_and(|id| (1..u64::from(u32::MAX) / 2).contains(&id)) {
            self.message["id"] = self.session.run.next_id();
        }
        self
    }

    fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    fn is_allowed(&self) -> bool {
        let name = self.message["params"]["name"].as_str().unwrap_or_default();
        self.method() != method::TOOLS_CALL || self.session.may_call(name)
    }

    fn render(&self, wire: &Wire) -> HttpRequest {
        let (method, params) = (self.method(), &self.message["params"]);
        let mut request = self.instead.clone().unwrap_or_else(|| HttpRequest::post(self.message.to_string()));
        if method != method::INITIALIZE && request.url.is_none() {
            request = wire.with_session(request);
        }
        if self.session.revision.is_stateless() && !request.body.is_empty() {
            let tool =
                params["name"].as_str().filter(|_| method == method::TOOLS_CALL).and_then(|it| self.session.tool(it));
            let mirrored = tool.map(|tool| ParamHeader::find(tool.input_schema()).0).unwrap_or_default();
            request.headers.extend(headers::for_stateless_request(method, params, &mirrored));
        }
        for (name, value) in &self.headers {
            match (HeaderName::try_from(name), value.as_deref().map(HeaderValue::from_bytes)) {
                (Ok(name), Some(Ok(value))) => _ = request.headers.try_insert(name, value),
                (Ok(name), None) => _ = request.headers.remove(name),
                _ => {}
            }
        }
        let capitalized = self.respelled != self.session.run.capitalizes();
        HttpRequest { anonymous: self.anonymous, capitalized, ..request }
    }
}

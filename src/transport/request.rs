//! What a link is asked to send.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method};
use url::Url;

use crate::mcp::headers::{ACCEPT_BOTH, EVENT_STREAM, JSON};

/// Over stdio and the old HTTP+SSE transport, only the body is used.
#[derive(Clone, Debug, Default)]
pub struct HttpRequest {
    pub verb: Method,
    /// Another URL than the endpoint's. It must have the same scheme.
    pub url: Option<Url>,
    /// These win over the endpoint's own headers.
    pub headers: HeaderMap,
    pub body: Bytes,
    /// Leave out the endpoint's own headers, which hold the credentials.
    pub anonymous: bool,
    /// Send `Mcp-Method` rather than `mcp-method`, which takes HTTP/1.1.
    pub capitalized: bool,
}

impl HttpRequest {
    /// A POST with the `Content-Type` and `Accept` that every revision asks for.
    pub fn post(body: impl Into<Bytes>) -> Self {
        let post = Self { verb: Method::POST, body: body.into(), ..Self::default() };
        post.header("content-type", JSON).header("accept", ACCEPT_BOTH)
    }

    /// A GET that asks for an event stream.
    pub fn get_stream() -> Self {
        Self::default().header("accept", EVENT_STREAM)
    }

    pub fn delete() -> Self {
        Self { verb: Method::DELETE, ..Self::default() }
    }

    /// Sets a header to text whose characters are bytes, as a transcript holds them. A value
    /// that HTTP cannot carry, such as one with a line break, is left out.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        let bytes: Option<Vec<u8>> = value.chars().map(|c| u8::try_from(c).ok()).collect();
        if let Ok(value) = HeaderValue::from_bytes(bytes.as_deref().unwrap_or(value.as_bytes())) {
            self.headers.insert(name, value);
        }
        self
    }
}

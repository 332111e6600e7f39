//! HTTP exchanges with a server: any request, and its reply as one body or as events.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use url::Url;

use super::{Endpoint, Exchange, Recorder, Tap};
use crate::framing::{SseEvent, TooLong};
use crate::jsonrpc::Payload;
use crate::mcp::headers::{ACCEPT_BOTH, EVENT_STREAM, JSON};
use crate::net::client;
use crate::transcript::{Event, Headers, TransportKind};

#[derive(Clone)]
pub struct HttpLink {
    endpoint: Endpoint,
    tap: Tap,
}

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

/// A reply whose head has arrived. Dropping it before its end hangs up.
pub struct HttpReply {
    pub status: StatusCode,
    pub headers: Headers,
    response: reqwest::Response,
    exchange: Exchange,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HttpError {
    /// Nothing was sent.
    #[error("{0}")]
    Unreachable(String),
    /// The request may have arrived.
    #[error("the connection broke: {0}")]
    Broken(String),
    #[error(transparent)]
    TooLong(#[from] TooLong),
}

impl HttpRequest {
    /// A POST with the `Content-Type` and `Accept` that every revision asks for.
    pub fn post(body: impl Into<Bytes>) -> Self {
        let headers = [(CONTENT_TYPE, JSON), (ACCEPT, ACCEPT_BOTH)];
        let headers = headers.into_iter().map(|(name, value)| (name, HeaderValue::from_static(value))).collect();
        Self { verb: Method::POST, headers, body: body.into(), ..Self::default() }
    }

    /// A GET that asks for an event stream.
    pub fn get_stream() -> Self {
        Self { headers: [(ACCEPT, HeaderValue::from_static(EVENT_STREAM))].into_iter().collect(), ..Self::default() }
    }

    pub fn delete() -> Self {
        Self { verb: Method::DELETE, ..Self::default() }
    }

    /// Sets a header to text whose characters are bytes, as [`Headers`] holds them. A value
    /// that HTTP cannot carry, such as one with a line break, is left out.
    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        let bytes: Option<Vec<u8>> = value.chars().map(|c| u8::try_from(c).ok()).collect();
        if let Ok(value) = HeaderValue::from_bytes(bytes.as_deref().unwrap_or(value.as_bytes())) {
            self.headers.insert(name, value);
        }
        self
    }
}

impl HttpLink {
    /// Begins a connection in the transcript. Nothing is sent yet.
    pub fn new(endpoint: &Endpoint, recorder: &Recorder, server: &str) -> Self {
        Self::of_kind(TransportKind::Http, endpoint, recorder, server)
    }

    pub(super) fn of_kind(kind: TransportKind, endpoint: &Endpoint, recorder: &Recorder, server: &str) -> Self {
        Self { endpoint: endpoint.clone(), tap: recorder.open(server, kind, endpoint.url.as_str()) }
    }

    pub fn tap(&self) -> &Tap {
        &self.tap
    }

    /// The same connection, with its exchanges marked as this probe's.
    pub fn for_probe(&self, probe: &str) -> Self {
        Self { endpoint: self.endpoint.clone(), tap: self.tap.for_probe(probe) }
    }

    /// Waits for the reply's head, with no time limit. Dropping the future hangs up.
    pub async fn send(&self, request: HttpRequest) -> Result<HttpReply, HttpError> {
        let client = self.endpoint.client(request.capitalized).map_err(|cause| HttpError::Unreachable(cause.into()))?;
        let url = request.url.unwrap_or_else(|| self.endpoint.url.clone());
        let with_credentials = !request.anonymous && url.origin() == self.endpoint.url.origin();
        let mut headers = if with_credentials { self.endpoint.headers.clone() } else { HeaderMap::new() };
        headers.extend(request.headers);
        // reqwest would add these two unseen.
        headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
        headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(client::USER_AGENT));

        let mut sent = Headers::from(&headers);
        if request.capitalized {
            sent.0.iter_mut().for_each(|(name, _)| *name = capitalize(name));
        }
        let (tap, body) = (self.tap.clone(), Event::body(Payload::new(request.body.clone())));
        let mut exchange = Exchange::begin(tap.next_exchange(), (&request.verb, &url, sent), body, move |record| {
            tap.store(record);
        });
        let mut builder = client.request(request.verb, url.clone()).headers(headers);
        if !request.body.is_empty() {
            builder = builder.body(request.body);
        }
        let response = builder.send().await.map_err(|error| failure(&mut exchange, &error))?;
        let headers = exchange.reply(&response, response.url().path() != url.path());
        Ok(HttpReply { status: response.status(), headers, response, exchange })
    }
}

impl HttpReply {
    pub fn is_stream(&self) -> bool {
        self.headers.has_content_type(EVENT_STREAM)
    }

    /// How long to wait before trying again, if the request was turned away unprocessed by a
    /// rate limit or by a host that is waking.
    pub fn asks_to_wait(&self) -> Option<Duration> {
        let retry_after = self.headers.get("retry-after").and_then(|value| {
            let until = || DateTimeParser::new().parse_timestamp(value).ok();
            let seconds = value.trim().parse().ok();
            seconds.map(Duration::from_secs).or_else(|| until()?.duration_since(Timestamp::now()).try_into().ok())
        });
        let is_waking = self.headers.get("x-render-routing").is_some_and(|route| route.starts_with("hibernate"));
        let turned_away = self.status == StatusCode::TOO_MANY_REQUESTS
            || (self.status == StatusCode::SERVICE_UNAVAILABLE && (is_waking || retry_after.is_some()));
        turned_away.then(|| retry_after.unwrap_or(Duration::from_secs(2)).max(Duration::from_millis(200)))
    }

    /// The next event of a stream. Any other body comes as the data of a single event with no
    /// fields, or as none if it is empty. Safe to cancel.
    pub async fn next(&mut self) -> Result<Option<SseEvent>, HttpError> {
        let exchange = &mut self.exchange;
        while !exchange.has_ended() {
            if let Some(event) = exchange.pop_event()? {
                return Ok(Some(event));
            }
            match self.response.chunk().await.map_err(|error| failure(exchange, &error))? {
                Some(chunk) => exchange.push(&chunk),
                None => return Ok(exchange.complete()),
            }
        }
        Ok(None)
    }
}

fn failure(exchange: &mut Exchange, error: &reqwest::Error) -> HttpError {
    let cause = client::describe(error);
    exchange.fail(&cause);
    if error.is_connect() || error.is_builder() { HttpError::Unreachable(cause) } else { HttpError::Broken(cause) }
}

fn capitalize(name: &str) -> String {
    let before = std::iter::once('-').chain(name.chars());
    before.zip(name.chars()).map(|(before, c)| if before == '-' { c.to_ascii_uppercase() } else { c }).collect()
}

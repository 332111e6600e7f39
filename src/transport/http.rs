//! HTTP exchanges with a server: any request, and its reply as one body or as events.

use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http::header::{ACCEPT, CONTENT_TYPE, USER_AGENT};
use http::{HeaderMap, HeaderValue, Method, StatusCode};
use hyper_util::client::legacy::connect::HttpInfo;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;
use url::Url;

use super::{Endpoint, Recorder, Tap};
use crate::framing::{MESSAGE_LIMIT, SseDecoder, SseEvent, TooLong};
use crate::jsonrpc::Payload;
use crate::mcp::headers::{ACCEPT_BOTH, EVENT_STREAM, JSON};
use crate::net::client;
use crate::transcript::Direction::{self, ClientToServer, ServerToClient};
use crate::transcript::{Event, Headers, Http, Record, TransportKind};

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
        let head =
            Http { verb: Some(request.verb.to_string()), url: Some(url.to_string()), headers: sent, ..Http::default() };
        let mut exchange = Exchange::begin(&self.tap, head, request.body.clone());
        let mut builder = client.request(request.verb, url.clone()).headers(headers);
        if !request.body.is_empty() {
            builder = builder.body(request.body);
        }
        let response = builder.send().await.map_err(|error| exchange.fail(&error))?;

        let headers = Headers::from(response.headers());
        let sockets = response.extensions().get::<HttpInfo>();
        exchange.head = Some(Box::new(Http {
            verb: None,
            url: (response.url().path() != url.path()).then(|| response.url().to_string()),
            status: Some(response.status().as_u16()),
            version: Some(format!("{:?}", response.version())),
            headers: headers.clone(),
            client_address: sockets.map(HttpInfo::local_addr),
            server_address: sockets.map(HttpInfo::remote_addr),
        }));
        if headers.has_content_type(EVENT_STREAM) {
            exchange.body = Body::Events(Box::new(SseDecoder::new(MESSAGE_LIMIT)));
            exchange.record(ServerToClient, Event::NoBody, None);
        }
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
        while !matches!(exchange.body, Body::Ended) {
            if let Some(event) = exchange.pop_event()? {
                return Ok(Some(event));
            }
            match self.response.chunk().await.map_err(|error| exchange.fail(&error))? {
                Some(chunk) => exchange.push(&chunk),
                None => return Ok(exchange.complete()),
            }
        }
        Ok(None)
    }
}

/// Records one request and its reply, however that ends.
struct Exchange {
    tap: Tap,
    number: u64,
    /// A head that no record has carried yet.
    head: Option<Box<Http>>,
    body: Body,
}

enum Body {
    Whole(BytesMut),
    Events(Box<SseDecoder>),
    Ended,
}

impl Exchange {
    fn begin(tap: &Tap, head: Http, body: Bytes) -> Self {
        let mut exchange = Self {
            tap: tap.clone(),
            number: tap.next_exchange(),
            head: Some(Box::new(head)),
            body: Body::Whole(BytesMut::new()),
        };
        exchange.record(ClientToServer, Event::body(Payload::new(body)), None);
        exchange
    }

    fn push(&mut self, chunk: &[u8]) {
        match &mut self.body {
            Body::Whole(buffer) => buffer.extend_from_slice(chunk),
            Body::Events(decoder) => decoder.push(chunk),
            Body::Ended => {}
        }
    }

    fn pop_event(&mut self) -> Result<Option<SseEvent>, TooLong> {
        let popped = match &mut self.body {
            Body::Events(decoder) => decoder.pop().transpose(),
            Body::Whole(buffer) if buffer.len() > MESSAGE_LIMIT => Err(TooLong { limit: MESSAGE_LIMIT }),
            _ => Ok(None),
        };
        match &popped {
            Ok(Some(event)) => self.record(ServerToClient, Event::body(Payload::new(event.data.clone())), Some(event)),
            Ok(None) => {}
            Err(too_long) => {
                self.body = Body::Ended;
                self.end(ClientToServer, Event::Limit(too_long.to_string()));
            }
        }
        popped
    }

    fn complete(&mut self) -> Option<SseEvent> {
        let Body::Whole(buffer) = &mut self.body else {
            self.end(ServerToClient, Event::End { error: None });
            return None;
        };
        let data = buffer.split().freeze();
        self.body = Body::Ended;
        self.record(ServerToClient, Event::body(Payload::new(data.clone())), None);
        (!data.is_empty()).then(|| SseEvent { data, ..SseEvent::default() })
    }

    fn fail(&mut self, error: &reqwest::Error) -> HttpError {
        let cause = client::describe(error);
        self.end(ServerToClient, Event::End { error: Some(cause.clone()) });
        if error.is_connect() || error.is_builder() { HttpError::Unreachable(cause) } else { HttpError::Broken(cause) }
    }

    /// Records what has arrived and not been handed out, and then `event`.
    fn end(&mut self, by: Direction, event: Event) {
        let rest = match std::mem::replace(&mut self.body, Body::Ended) {
            Body::Whole(buffer) if !buffer.is_empty() => {
                Some(SseEvent { data: buffer.freeze(), ..SseEvent::default() })
            }
            Body::Events(mut decoder) => {
                while let Some(Ok(unread)) = decoder.pop() {
                    self.record(ServerToClient, Event::body(Payload::new(unread.data.clone())), Some(&unread));
                }
                decoder.finish()
            }
            _ => None,
        };
        match rest {
            Some(rest) => self.record(ServerToClient, Event::Unfinished(Payload::new(rest.data)), None),
            None if self.head.is_some() => self.record(ServerToClient, Event::NoBody, None),
            None => {}
        }
        self.record(by, event, None);
    }

    fn record(&mut self, direction: Direction, event: Event, sse: Option<&SseEvent>) {
        self.tap.store(Record {
            exchange: Some(self.number),
            http: self.head.take(),
            sse: sse.map(|event| Box::new(event.into())),
            ..Record::new(Timestamp::now(), direction, event)
        });
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        if !matches!(self.body, Body::Ended) {
            self.end(ClientToServer, Event::End { error: None });
        }
    }
}

fn capitalize(name: &str) -> String {
    let before = std::iter::once('-').chain(name.chars());
    before.zip(name.chars()).map(|(before, c)| if before == '-' { c.to_ascii_uppercase() } else { c }).collect()
}

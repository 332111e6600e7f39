//! Turns the exchanges that pass the proxy into records.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::{Bytes, BytesMut};
use http::{HeaderMap, Method};
use hyper_util::client::legacy::connect::HttpInfo;
use jiff::Timestamp;
use memchr::memmem;
use url::Url;

use crate::framing::{MESSAGE_LIMIT, SseDecoder, SseEvent, TooLong};
use crate::jsonrpc::Payload;
use crate::mcp::headers::{EVENT_STREAM, METHOD, SESSION_ID};
use crate::proxy::Scribe;
use crate::sys::lock;
use crate::transcript::Direction::{self, ClientToServer, ServerToClient};
use crate::transcript::{Event, Headers, Http, Record, TransportKind};
use crate::transport::{Recorder, Tap};

const MOST_SESSIONS: usize = 10_000;

/// Tells clients apart as far as HTTP allows: by session id, and otherwise by their openings.
pub struct Connections {
    recorder: Recorder,
    name: String,
    endpoint: Url,
    scribe: Scribe,
    sessions: Sessions,
    /// The latest client with a handshake, and the latest without.
    latest: Mutex<[Option<Tap>; 2]>,
}

type Sessions = Arc<Mutex<HashMap<Vec<u8>, Tap>>>;

/// Records one reply, however it ends.
pub struct Exchange {
    /// `None` for what is not MCP, such as a token request, which is none of our business.
    tap: Option<Tap>,
    scribe: Scribe,
    sessions: Sessions,
    number: u64,
    head: Option<Box<Http>>,
    body: Body,
    /// The server stops reading a body of known length at its last byte, and never sees its end.
    length: Option<u64>,
}

enum Body {
    Whole(BytesMut),
    Events(Box<SseDecoder>),
    Ended,
}

impl Connections {
    pub fn new(recorder: &Recorder, name: &str, endpoint: &Url, scribe: Scribe) -> Self {
        let (recorder, name, endpoint) = (recorder.clone(), name.to_owned(), endpoint.clone());
        Self { recorder, name, endpoint, scribe, sessions: Sessions::default(), latest: Mutex::default() }
    }

    /// Records a request. Its body is `None` if that is too long to hold.
    pub fn begin(&self, verb: &Method, url: &Url, headers: &HeaderMap, body: Option<&Bytes>) -> Exchange {
        let holds = |text: &str| body.is_some_and(|body| memmem::find(body, text.as_bytes()).is_some());
        let is_endpoint = url.path().trim_end_matches('/') == self.endpoint.path().trim_end_matches('/');
        let event = match body {
            Some(body) => Event::body(Payload::new(body.clone())),
            None => Event::Limit(TooLong { limit: MESSAGE_LIMIT }.to_string()),
        };
        let opens = is_endpoint
            && (holds("initialize\"") || holds("discover\""))
            && matches!(&event, Event::Message(payload) if payload.messages().iter().any(|message| {
                matches!(message["method"].as_str(), Some("initialize" | "server/discover"))
            }));
        let tap = (is_endpoint || holds("\"jsonrpc\"")).then(|| self.tap_for(headers, opens));
        let head = Http {
            verb: Some(verb.to_string()),
            url: Some(url.to_string()),
            headers: headers.into(),
            ..Http::default()
        };
        let mut exchange = Exchange {
            number: tap.as_ref().map_or(0, Tap::next_exchange),
            tap,
            scribe: self.scribe.clone(),
            sessions: self.sessions.clone(),
            head: Some(Box::new(head)),
            body: Body::Whole(BytesMut::new()),
            length: None,
        };
        exchange.record(ClientToServer, event, None);
        exchange
    }

    fn tap_for(&self, headers: &HeaderMap, opens: bool) -> Tap {
        if let Some(tap) = headers.get(SESSION_ID).and_then(|id| lock(&self.sessions).get(id.as_bytes()).cloned()) {
            return tap;
        }
        let latest = &mut lock(&self.latest)[usize::from(headers.contains_key(METHOD))];
        latest.take_if(|_| opens);
        latest
            .get_or_insert_with(|| self.recorder.open(&self.name, TransportKind::Http, self.endpoint.as_str()))
            .clone()
    }
}

impl Exchange {
    pub fn reply(&mut self, reply: &reqwest::Response) {
        let Some(tap) = &self.tap else { return self.body = Body::Ended };
        if let Some(id) = reply.headers().get(SESSION_ID) {
            let mut sessions = lock(&self.sessions);
            if sessions.len() >= MOST_SESSIONS {
                sessions.clear();
            }
            sessions.insert(id.as_bytes().to_vec(), tap.clone());
        }
        let headers = Headers::from(reply.headers());
        let is_stream = headers.has_content_type(EVENT_STREAM);
        let sockets = reply.extensions().get::<HttpInfo>();
        self.length = reply.content_length();
        self.head = Some(Box::new(Http {
            status: Some(reply.status().as_u16()),
            version: Some(format!("{:?}", reply.version())),
            headers,
            client_address: sockets.map(HttpInfo::local_addr),
            server_address: sockets.map(HttpInfo::remote_addr),
            ..Http::default()
        }));
        if is_stream {
            self.body = Body::Events(Box::new(SseDecoder::new(MESSAGE_LIMIT)));
            self.record(ServerToClient, Event::NoBody, None);
        }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        match &mut self.body {
            Body::Whole(buffer) => buffer.extend_from_slice(chunk),
            Body::Events(decoder) => decoder.push(chunk),
            Body::Ended => {}
        }
        while let Some(event) = self.pop() {
            match event {
                Ok(event) => self.record(ServerToClient, Event::body(Payload::new(event.data.clone())), Some(&event)),
                Err(too_long) => {
                    self.body = Body::Ended;
                    self.record(ServerToClient, Event::Limit(too_long.to_string()), None);
                }
            }
        }
        self.length = self.length.map(|left| left.saturating_sub(chunk.len() as u64));
        if self.length == Some(0) {
            self.complete();
        }
    }

    pub fn complete(&mut self) {
        if let Body::Whole(buffer) = &mut self.body {
            let whole = Payload::new(buffer.split());
            self.body = Body::Ended;
            self.record(ServerToClient, Event::body(whole), None);
        }
        self.end(ServerToClient, None);
    }

    pub fn fail(&mut self, cause: &str) {
        self.end(ServerToClient, Some(cause.to_owned()));
    }

    fn pop(&mut self) -> Option<Result<SseEvent, TooLong>> {
        match &mut self.body {
            Body::Events(decoder) => decoder.pop(),
            Body::Whole(buffer) if buffer.len() > MESSAGE_LIMIT => Some(Err(TooLong { limit: MESSAGE_LIMIT })),
            _ => None,
        }
    }

    fn end(&mut self, by: Direction, error: Option<String>) {
        let rest = match std::mem::replace(&mut self.body, Body::Ended) {
            Body::Whole(buffer) => buffer.freeze(),
            Body::Events(mut decoder) => decoder.finish().unwrap_or_default().data,
            Body::Ended => return,
        };
        if !rest.is_empty() {
            self.record(ServerToClient, Event::Unfinished(Payload::new(rest)), None);
        } else if self.head.is_some() {
            self.record(ServerToClient, Event::NoBody, None);
        }
        self.record(by, Event::End { error }, None);
    }

    fn record(&mut self, direction: Direction, event: Event, sse: Option<&SseEvent>) {
        let Some(tap) = &self.tap else { return };
        let record = Record {
            exchange: Some(self.number),
            http: self.head.take(),
            sse: sse.map(|event| Box::new(event.into())),
            ..Record::new(Timestamp::now(), direction, event)
        };
        self.scribe.write(tap, record);
    }
}

/// An exchange is dropped early when the client hangs up.
impl Drop for Exchange {
    fn drop(&mut self) {
        self.end(ClientToServer, None);
    }
}

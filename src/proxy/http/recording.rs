//! Turns the exchanges that pass the proxy into records.

use std::collections::HashMap;
use std::sync::Mutex;

use bytes::Bytes;
use http::{HeaderMap, Method};
use memchr::memmem;
use url::Url;

use crate::framing::{MESSAGE_LIMIT, TooLong};
use crate::jsonrpc::Payload;
use crate::mcp::headers::{METHOD, SESSION_ID};
use crate::mcp::method;
use crate::proxy::Scribe;
use crate::sys::lock;
use crate::transcript::{Event, TransportKind};
use crate::transport::{Exchange, Recorder, Tap};

const MOST_SESSIONS: usize = 10_000;

/// Tells clients apart as far as HTTP allows: by session id, and otherwise by their openings.
pub struct Connections {
    recorder: Recorder,
    name: String,
    endpoint: Url,
    scribe: Scribe,
    sessions: Mutex<HashMap<Vec<u8>, Tap>>,
    /// The latest client with a handshake, and the latest without.
    latest: Mutex<[Option<Tap>; 2]>,
}

/// An exchange that is being recorded.
pub struct Recording {
    tap: Tap,
    pub exchange: Exchange,
    /// The server stops reading a body of known length at its last byte, and never sees its end.
    length: Option<u64>,
}

impl Connections {
    pub fn new(recorder: &Recorder, name: &str, endpoint: &Url, scribe: Scribe) -> Self {
        let (recorder, name, endpoint) = (recorder.clone(), name.to_owned(), endpoint.clone());
        Self { recorder, name, endpoint, scribe, sessions: Mutex::default(), latest: Mutex::default() }
    }

    /// Records a request. Its body is `None` if that is too long to hold.
    /// What is not MCP, such as a token request, is none of our business.
    pub fn begin(&self, verb: &Method, url: &Url, headers: &HeaderMap, body: Option<&Bytes>) -> Option<Recording> {
        let holds = |text: &str| body.is_some_and(|body| memmem::find(body, text.as_bytes()).is_some());
        let is_endpoint = [self.endpoint.path().trim_end_matches('/'), ""].contains(&url.path().trim_end_matches('/'));
        let event = match body {
            Some(body) => Event::body(Payload::new(body.clone())),
            None => Event::Limit(TooLong { limit: MESSAGE_LIMIT }.to_string()),
        };
        let opens = is_endpoint
            && (holds("initialize\"") || holds("discover\""))
            && matches!(&event, Event::Message(payload) if payload.messages().iter().any(|message| {
                matches!(message["method"].as_str(), Some(method::INITIALIZE | method::DISCOVER))
            }));
        let tap = (is_endpoint || holds("\"jsonrpc\"")).then(|| self.tap_for(headers, opens))?;
        let (scribe, theirs) = (self.scribe.clone(), tap.clone());
        let store = move |record| scribe.write(&theirs, record);
        let exchange = Exchange::begin(tap.next_exchange(), (verb, url, headers.into()), event, store);
        Some(Recording { tap, exchange, length: None })
    }

    pub fn reply(&self, recording: &mut Recording, reply: &reqwest::Response) {
        if let Some(id) = reply.headers().get(SESSION_ID) {
            let mut sessions = lock(&self.sessions);
            if sessions.len() >= MOST_SESSIONS {
                sessions.clear();
            }
            sessions.insert(id.as_bytes().to_vec(), recording.tap.clone());
        }
        recording.length = reply.content_length();
        recording.exchange.reply(reply, false);
        recording.push(b"");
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

impl Recording {
    pub fn push(&mut self, chunk: &[u8]) {
        self.exchange.push(chunk);
        while let Ok(Some(_)) = self.exchange.pop_event() {}
        self.length = self.length.map(|left| left.saturating_sub(chunk.len() as u64));
        if self.length == Some(0) {
            self.exchange.complete();
        }
    }
}

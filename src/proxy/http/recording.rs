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
use crate::net::coding::{BodyError, Coding, ReplyBody};
use crate::proxy::RecordWriter;
use crate::sys::lock;
use crate::transcript::{Event, TransportKind};
use crate::transport::{Exchange, Recorder, Tap, reply_head, request_head};

const MOST_SESSIONS: usize = 10_000;

/// Tells clients apart as far as HTTP allows: by session id, and otherwise by their openings.
pub struct Connections {
    recorder: Recorder,
    name: String,
    endpoint: Url,
    writer: RecordWriter,
    sessions: Mutex<HashMap<Vec<u8>, Tap>>,
    /// The latest client with a handshake, and the latest without.
    latest: Mutex<[Option<Tap>; 2]>,
}

/// An exchange that is being recorded.
pub struct Recording {
    tap: Tap,
    pub exchange: Exchange,
    /// What is left of a body of known length. Our listener stops reading one at its last byte, and never sees its end.
    length: Option<u64>,
}

impl Connections {
    pub fn new(recorder: &Recorder, name: &str, endpoint: &Url, writer: RecordWriter) -> Self {
        let (recorder, name, endpoint) = (recorder.clone(), name.to_owned(), endpoint.clone());
        Self { recorder, name, endpoint, writer, sessions: Mutex::default(), latest: Mutex::default() }
    }

    /// Records a request. Its body is `None` if that is too long to hold.
    /// What is not MCP, such as a token request, is none of our business.
    pub fn begin(&self, verb: &Method, url: &Url, headers: &HeaderMap, body: Option<&Bytes>) -> Option<Recording> {
        let holds = |text: &str| body.is_some_and(|body| memmem::find(body, text.as_bytes()).is_some());
        let is_endpoint = [self.endpoint.path().trim_end_matches('/'), ""].contains(&url.path().trim_end_matches('/'));
        if !is_endpoint && !holds("\"jsonrpc\"") {
            return None;
        }
        let payload = body.cloned().map(Payload::new);
        // The search spares most bodies from being parsed.
        let may_open = is_endpoint && (holds("initialize\"") || holds("discover\""));
        let tap = self.tap_for(headers, may_open && payload.as_ref().is_some_and(has_opening));
        let event = payload.map_or_else(|| Event::Limit(TooLong { limit: MESSAGE_LIMIT }.to_string()), Event::body);
        let (writer, its_tap) = (self.writer.clone(), tap.clone());
        let store = move |record| writer.write(&its_tap, record);
        let exchange = Exchange::begin(tap.next_exchange(), request_head(verb, url.as_str(), headers), event, store);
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
        recording.exchange.reply(reply_head(reply));
        recording.length = reply.content_length();
        match Coding::all_of(reply.headers()) {
            _ if recording.length == Some(0) => {}
            Ok(codings) if codings.is_empty() => {}
            // It is passed on decoded, with no length.
            Ok(_) => recording.length = None,
            Err(unknown) => recording.exchange.stop_reading(unknown.to_string()),
        }
        recording.push(b"");
    }

    fn tap_for(&self, headers: &HeaderMap, opens: bool) -> Tap {
        if let Some(tap) = headers.get(SESSION_ID).and_then(|id| lock(&self.sessions).get(id.as_bytes()).cloned()) {
            return tap;
        }
        let latest = &mut lock(&self.latest)[usize::from(headers.contains_key(METHOD))];
        if opens {
            *latest = None;
        }
        latest
            .get_or_insert_with(|| self.recorder.open(&self.name, TransportKind::Http, self.endpoint.as_str()))
            .clone()
    }
}

impl Recording {
    /// Reads and records the next piece of the reply.
    pub async fn read(&mut self, body: &mut ReplyBody) -> Result<Option<Bytes>, BodyError> {
        let chunk = self.exchange.read(body).await?;
        match &chunk {
            Some(chunk) => self.push(chunk),
            None => drop(self.exchange.complete()),
        }
        Ok(chunk)
    }

    fn push(&mut self, chunk: &[u8]) {
        self.exchange.pass(chunk);
        self.length = self.length.map(|left| left.saturating_sub(chunk.len() as u64));
        if self.length == Some(0) {
            self.exchange.complete();
        }
    }
}

fn has_opening(payload: &Payload) -> bool {
    payload.messages().iter().any(|message| message["method"].as_str().is_some_and(method::is_opening))
}

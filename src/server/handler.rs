//! What answers the messages, and what the two drivers give it.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::mcp::Revision;
use crate::transcript::TransportKind;
use crate::transport::{Recorder, Tap};

pub trait Handler: Send + Sync + 'static {
    /// Whether `GET` opens a stream, served by [`Self::get_stream`]. Otherwise it gets 405.
    const HAS_GET_STREAM: bool = false;

    /// Takes a request, notification or response, or any other JSON that a client sent.
    ///
    /// Calls begin in order of arrival and then run side by side. The future is dropped if the
    /// client cancels the request on stdio or goes away on HTTP.
    fn handle(&self, message: Received, context: &Context) -> impl Future<Output = Option<Reply>> + Send;

    /// May answer a POST before it is parsed, with just what [`Self::handle`] would give.
    fn shortcut(&self, _body: &[u8], _headers: &HeaderMap) -> impl Future<Output = Option<Reply>> + Send {
        async { None }
    }

    /// The revision in force, as far as it is known without the message. It decides whether a
    /// batch is accepted, and the form of the driver's own errors.
    fn revision(&self, _context: &Context) -> Option<Revision> {
        None
    }

    /// Runs for as long as a `GET` stream stays open.
    fn get_stream(&self, _context: &Context) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// What `/health` and `/ready` report. Anyone may read the reason.
    fn health(&self) -> impl Future<Output = Result<(), String>> + Send {
        async { Ok(()) }
    }
}

/// One message: a whole line or body, or an entry of a batch.
#[derive(Debug)]
pub struct Received {
    pub json: Value,
    /// As it was sent.
    pub text: Bytes,
    pub batched: bool,
}

#[derive(Clone, Debug)]
pub struct Reply {
    /// A whole message, with no line break in it.
    pub json: Bytes,
    /// Status and session id are used on HTTP, unless a stream has already begun.
    pub status: StatusCode,
    pub session_id: Option<HeaderValue>,
}

pub struct Context {
    /// The HTTP request's headers. `None` on stdio, where a handler has only one client.
    pub headers: Option<HeaderMap>,
    pub outbox: Outbox,
    /// Cancelled when input has ended or the server is stopping. Whatever could wait for ever
    /// must watch this.
    pub closing: CancellationToken,
}

/// Sends messages ahead of a reply, which on HTTP turns the reply into an event stream. On
/// stdio a clone stays usable after the reply.
#[derive(Clone, Debug)]
pub struct Outbox(pub(super) Option<mpsc::Sender<Bytes>>);

#[derive(Clone)]
pub struct Options {
    /// The most bytes in a line or body.
    pub message_limit: usize,
    /// Stops the driver once the requests in hand are answered.
    pub shutdown: CancellationToken,
    pub recording: Option<Recording>,
}

/// Where the transcript goes, and the server's name in it.
#[derive(Clone)]
pub struct Recording {
    pub recorder: Recorder,
    pub server: String,
}

impl Recording {
    pub(super) fn open(&self, transport: TransportKind, target: &str) -> Tap {
        self.recorder.open(&self.server, transport, target)
    }
}

impl Reply {
    pub fn new(json: impl Into<Bytes>) -> Self {
        Self { json: json.into(), status: StatusCode::OK, session_id: None }
    }

    pub fn with_status(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }
}

impl Outbox {
    /// `false` if the client has gone, or does not accept an event stream.
    pub async fn send(&self, json: Bytes) -> bool {
        match &self.0 {
            Some(sender) => sender.send(json).await.is_ok(),
            None => false,
        }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self { message_limit: 1 << 20, shutdown: CancellationToken::new(), recording: None }
    }
}

//! Turns an exchange that passes the proxy into records.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, Method, header};
use memchr::memmem;

use super::destination::{Destination, Journal};
use super::endpoint_event::EndpointRewriter;
use super::route::Route;
use super::sender::{Act, Sender, detached};
use crate::jsonrpc::Payload;
use crate::mcp::headers::{EVENT_STREAM, LAST_EVENT_ID, SESSION_ID, names_media_type};
use crate::net::coding::{BodyError, Coding, ReplyBody};
use crate::sys::lock;
use crate::transcript::{Event, Http, TransportKind};
use crate::transport::{Exchange, reply_head, request_head};

/// How long the records of a GET wait for an `endpoint` event to say whose they are.
const ENDPOINT_WAIT: Duration = Duration::from_secs(1);
/// A stream at another path that brings this many bytes and no `endpoint` event is not MCP.
const MOST_BEFORE_ENDPOINT: u64 = 64 << 10;

/// A request as it is forwarded.
pub struct Forwarded<'a> {
    pub socket: SocketAddr,
    pub verb: &'a Method,
    pub route: &'a Route,
    pub headers: &'a HeaderMap,
    /// Decoded, or else why it cannot be recorded.
    pub body: Result<Bytes, String>,
}

/// An exchange that is being recorded.
pub struct Recording {
    journal: Arc<Journal>,
    route: Route,
    destination: Arc<Destination>,
    exchange: Exchange,
    /// If not, it is a GET of another path, which counts only if it turns out to be a stream of MCP.
    is_mcp: bool,
    /// It is a GET as a client of HTTP+SSE sends it.
    looks_like_sse: bool,
    is_stream: bool,
    rewriter: Option<EndpointRewriter>,
    /// What is left of a body of known length. Our listener stops reading one at its last byte, and never sees its end.
    length: Option<u64>,
}

impl Recording {
    /// Records a request. What is not MCP, such as a token request, is none of our business.
    pub fn begin(journal: &Arc<Journal>, request: Forwarded<'_>) -> Option<Self> {
        let Forwarded { socket, verb, route, headers, body } = request;
        let bytes = body.as_deref().unwrap_or_default();
        let is_mcp = route.is_endpoint
            || (headers.contains_key(SESSION_ID) && verb != Method::POST)
            || memmem::find(bytes, b"\"jsonrpc\"").is_some()
            || lock(&journal.clients).is_post_address(&route.ours);
        if !is_mcp && verb != Method::GET {
            return None;
        }
        let sender = Sender::of(socket, verb, headers, bytes);
        let accept = headers.get(header::ACCEPT).and_then(|accept| accept.to_str().ok());
        let looks_like_sse = accept.is_some_and(|accept| names_media_type(accept, EVENT_STREAM))
            && sender.version.is_none()
            && !headers.contains_key(LAST_EVENT_ID);
        let destination = Arc::new(Destination::new(journal.clone(), sender, route.ours.clone()));
        if !may_open_sse(&destination.sender) {
            destination.give_to_likeliest();
        } else if is_mcp {
            let (journal, waiting) = (journal.clone(), Arc::downgrade(&destination));
            tokio::spawn(async move {
                tokio::time::sleep(ENDPOINT_WAIT).await;
                waiting.upgrade().inspect(|destination| settle(&journal, destination, looks_like_sse));
            });
        }
        let head = Http { client_address: Some(socket), ..request_head(verb, route.theirs.as_str(), headers) };
        let event = body.map_or_else(Event::Limit, |body| Event::body(Payload::new(body)));
        let its_destination = destination.clone();
        let store = move |record| its_destination.store(record);
        Some(Self {
            exchange: Exchange::begin(journal.next_exchange(), head, event, store),
            journal: journal.clone(),
            route: route.clone(),
            destination,
            is_mcp,
            looks_like_sse,
            is_stream: false,
            rewriter: None,
            length: None,
        })
    }

    /// The server could not be reached.
    pub fn fail(mut self, cause: &str) {
        self.exchange.fail(cause);
        if let Some(client) = self.destination.client() {
            client.note_reply(&self.destination.sender.act, None, false);
        }
    }

    /// Records the head of the reply. `None` if that shows the exchange not to be MCP.
    pub fn reply(mut self, reply: &reqwest::Response) -> Option<Self> {
        let (head, codings) = (reply_head(reply), Coding::all_of(reply.headers()));
        self.is_stream = head.headers.has_content_type(EVENT_STREAM);
        if may_open_sse(&self.destination.sender) && self.is_stream && codings.is_ok() {
            self.rewriter = Some(EndpointRewriter::new());
        } else if self.is_mcp {
            self.settle();
        } else {
            return None;
        }
        self.learn_from(reply);
        self.exchange.reply(head);
        self.length = reply.content_length();
        match codings {
            _ if self.length == Some(0) => {}
            Ok(codings) if codings.is_empty() => {}
            // It is passed on decoded, with no length.
            Ok(_) => self.length = None,
            Err(unknown) => self.exchange.stop_reading(unknown.to_string()),
        }
        self.push(b"");
        Some(self)
    }

    /// Whether [`Self::read`] may give other bytes than it reads.
    pub fn may_rewrite(&self) -> bool {
        self.rewriter.is_some()
    }

    /// Reads and records the next piece of the reply, and gives what the client is to get.
    pub async fn read(&mut self, body: &mut ReplyBody) -> Result<Option<Bytes>, BodyError> {
        let Some(chunk) = self.exchange.read(body).await? else {
            self.exchange.complete();
            return Ok(self.rewriter.take().map(EndpointRewriter::finish));
        };
        self.push(&chunk);
        let Some(mut rewriter) = self.rewriter.take() else { return Ok(Some(chunk)) };
        let chunk = rewriter.pass(&chunk, |address| self.take_post_address(address));
        if rewriter.has_seen_message() && self.is_mcp {
            self.settle();
        }
        if !self.is_mcp && rewriter.bytes_passed() > MOST_BEFORE_ENDPOINT {
            // This ends the records that are held, and they are never written.
            self.exchange.complete();
            return Ok(Some([chunk, rewriter.finish()].concat().into()));
        }
        self.rewriter = Some(rewriter);
        Ok(Some(chunk))
    }

    fn learn_from(&self, reply: &reqwest::Response) {
        let Some(client) = self.destination.client() else { return };
        let session = reply.headers().get(SESSION_ID);
        client.note_reply(&self.destination.sender.act, Some(reply.status()), session.is_some());
        let mut clients = lock(&self.journal.clients);
        if let Some(id) = session {
            clients.add_session(detached(id), &client);
        }
        if client.tap.transport() == TransportKind::Sse
            && self.destination.sender.act != Act::Listen
            && let Some(moved) = self.route.location(reply.headers())
        {
            clients.add_post_address(&moved.ours, &client);
        }
    }

    /// Gives the address that the client is to see in place of this one, if any.
    fn take_post_address(&mut self, written: &str) -> Option<String> {
        self.is_mcp = true;
        let client = self.destination.give_to_new_sse_client();
        let address = self.route.resolve(written)?;
        lock(&self.journal.clients).add_post_address(&address.ours, &client);
        if let Some(origin) = &address.other_origin {
            self.journal.warn_of_other_origin(origin, &self.route.theirs);
        }
        address.needs_rewriting.then(|| address.ours.into())
    }

    fn settle(&self) {
        settle(&self.journal, &self.destination, self.looks_like_sse);
    }

    fn push(&mut self, chunk: &[u8]) {
        self.exchange.pass(chunk);
        self.length = self.length.map(|left| left.saturating_sub(chunk.len() as u64));
        if self.length == Some(0) {
            self.exchange.complete();
        }
    }
}

impl Drop for Recording {
    fn drop(&mut self) {
        if self.is_mcp {
            self.settle();
        }
        if let Some(client) = self.destination.client() {
            client.note_end(&self.destination.sender.act, self.is_stream);
        }
    }
}

fn may_open_sse(sender: &Sender) -> bool {
    sender.act == Act::Listen && sender.session.is_none()
}

/// Decides whose a GET is when no `endpoint` event has.
fn settle(journal: &Journal, destination: &Destination, looks_like_sse: bool) {
    if destination.client().is_some() {
        return;
    }
    if looks_like_sse && !lock(&journal.clients).expects(&destination.sender) {
        destination.give_to_new_sse_client();
    } else {
        destination.give_to_likeliest();
    }
}

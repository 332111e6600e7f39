//! The client's side of Streamable HTTP: sessions, streams and their resumption, waking hosts.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use super::Error;
use super::connection::{Connection, Outgoing};
use crate::framing::SseEvent;
use crate::jsonrpc::{Payload, Response};
use crate::mcp::{Revision, headers, method};
use crate::sys::{lock, text};
use crate::transport::{HttpError, HttpLink, HttpReply, HttpRequest};

/// How long a waking host or a rate limit is waited for. Render wakes in about a minute.
const PATIENCE: Duration = Duration::from_secs(90);
const DEFAULT_RETRY: Duration = Duration::from_millis(500);
/// Reconnections in a row that bring no new event.
const MOST_IDLE_RECONNECTIONS: usize = 3;
/// A stream should end with its response. Seeing that end keeps the socket usable.
const STREAM_END_WAIT: Duration = Duration::from_millis(100);
/// Some servers hold a GET's head back until they have an event to send.
const LISTEN_HEAD_WAIT: Duration = Duration::from_millis(500);

pub async fn round_trip(connection: &Arc<Connection>, link: &HttpLink, request: &Outgoing) -> Result<Response, Error> {
    let opens_session = request.method == method::INITIALIZE;
    let mut post = HttpRequest::post(request.bytes.clone());
    if !opens_session {
        post = in_session(connection, post);
    }
    post.headers.extend(request.headers.clone());
    let had_session = post.headers.contains_key(headers::SESSION_ID);
    let mut reply = send_patiently(connection, link, post).await?;
    let status = reply.status;
    if matches!(status.as_u16(), 401 | 403) || (had_session && status == StatusCode::NOT_FOUND) {
        return Err(refusal(reply).await);
    }
    if opens_session && status.is_success() {
        lock(&connection.state).session_id = reply.headers.get(headers::SESSION_ID).map(str::to_owned);
    }
    if !reply.is_stream() {
        let body = Payload::new(reply.next().await?.unwrap_or_default().data);
        // A single body can only be about this request, whatever id it bears.
        let is_rpc = status.is_success() || body.json().is_some_and(|json| json["error"].get("code").is_some());
        return match is_rpc.then(|| connection.receive(&body, |_| true)).flatten() {
            Some(response) => Ok(response),
            // Some servers accept a request and answer it on the GET stream.
            None if status == StatusCode::ACCEPTED => std::future::pending().await,
            None if status.is_success() => Err(Error::Protocol(format!(
                "the server answered HTTP {status} with no JSON-RPC response{}; check that the URL is an MCP endpoint",
                said(&body)
            ))),
            None => Err(status_error(&reply, &body)),
        };
    }
    let mut position = Position::default();
    let is_ours = |response: &Response| response.id.is_none() || response.id == request.id;
    loop {
        let broke = loop {
            match reply.next().await {
                Ok(Some(event)) => {
                    position.advance(&event);
                    if let Some(response) = connection.receive_event(event, is_ours) {
                        let _ = timeout(STREAM_END_WAIT, reply.next()).await;
                        return Ok(response);
                    }
                }
                Ok(None) => break HttpError::Broken("the server closed the stream before its response".into()),
                Err(error) => break error,
            }
        };
        let resumable =
            position.last_id.is_some() && request.headers.is_empty() && matches!(broke, HttpError::Broken(_));
        let resumed = if resumable { position.reconnect(connection, link).await } else { None };
        reply = resumed.ok_or(broke)?;
    }
}

pub async fn post_one_way(
    connection: &Connection,
    link: &HttpLink,
    method: &str,
    bytes: Bytes,
) -> Result<HttpReply, Error> {
    let mut post = in_session(connection, HttpRequest::post(bytes));
    if connection.revision().is_some_and(Revision::is_stateless) {
        post = post.header(headers::METHOD, method);
    }
    send_patiently(connection, link, post).await
}

/// Any success will do: the original reservation server answers 204.
pub async fn acknowledged(mut reply: HttpReply) -> Result<(), Error> {
    if !reply.status.is_success() {
        return Err(refusal(reply).await);
    }
    let _ = timeout(STREAM_END_WAIT, reply.next()).await;
    Ok(())
}

/// Opens the GET stream, on which a server of the handshake era speaks unprompted.
pub async fn listen(connection: &Arc<Connection>, link: &HttpLink) {
    let (opened, is_open) = oneshot::channel::<()>();
    let (listener, link) = (connection.clone(), link.clone());
    connection.spawn(async move {
        let mut position = Position::default();
        let mut stream = position.get(&listener, &link).await;
        drop(opened);
        while let Some(mut reply) = stream {
            while let Ok(Some(event)) = reply.next().await {
                position.advance(&event);
                listener.receive_event(event, |_| false);
            }
            stream = position.reconnect(&listener, &link).await;
        }
    });
    let _ = timeout(LISTEN_HEAD_WAIT, is_open).await;
}

pub async fn end_session(connection: &Connection, link: &HttpLink) {
    let request = in_session(connection, HttpRequest::delete());
    if request.headers.contains_key(headers::SESSION_ID)
        && let Ok(reply) = link.send(request).await
    {
        // A server may refuse to end sessions.
        let _ = acknowledged(reply).await;
    }
}

/// Where a stream has got to, so that it can be resumed.
#[derive(Default)]
struct Position {
    last_id: Option<String>,
    retry: Option<Duration>,
    idle_reconnections: usize,
}

impl Position {
    fn advance(&mut self, event: &SseEvent) {
        if event.is_message() || event.id.as_ref().is_some_and(|id| Some(id) != self.last_id.as_ref()) {
            self.idle_reconnections = 0;
        }
        self.last_id = event.id.clone().or(self.last_id.take());
        self.retry = event.retry_ms.map(Duration::from_millis).or(self.retry);
    }

    async fn reconnect(&mut self, connection: &Connection, link: &HttpLink) -> Option<HttpReply> {
        self.idle_reconnections += 1;
        // A server that names a delay is polling us on purpose, and may have nothing to say for long.
        if self.idle_reconnections > MOST_IDLE_RECONNECTIONS && self.retry.is_none() {
            return None;
        }
        sleep(self.retry.unwrap_or(DEFAULT_RETRY).max(Duration::from_millis(50))).await;
        self.get(connection, link).await
    }

    async fn get(&self, connection: &Connection, link: &HttpLink) -> Option<HttpReply> {
        let mut request = in_session(connection, HttpRequest::get_stream());
        if let Some(id) = &self.last_id {
            request = request.header(headers::LAST_EVENT_ID, id);
        }
        let mut reply = link.send(request).await.ok()?;
        if reply.status.is_success() && reply.is_stream() {
            return Some(reply);
        }
        let _ = timeout(STREAM_END_WAIT, reply.next()).await;
        None
    }
}

fn in_session(connection: &Connection, mut request: HttpRequest) -> HttpRequest {
    let state = lock(&connection.state);
    if let Some(revision) = state.revision.filter(|revision| revision.has_version_header()) {
        request = request.header(headers::PROTOCOL_VERSION, revision.as_str());
    }
    if let Some(id) = state.session_id.as_ref().filter(|_| !state.revision.is_some_and(Revision::is_stateless)) {
        request = request.header(headers::SESSION_ID, id);
    }
    request
}

/// Repeats a request only when the server has said that it did not act on it.
async fn send_patiently(connection: &Connection, link: &HttpLink, request: HttpRequest) -> Result<HttpReply, Error> {
    let started = Instant::now();
    loop {
        let mut reply = link.send(request.clone()).await?;
        let left = PATIENCE.saturating_sub(started.elapsed());
        let Some(wait) = reply.asks_to_wait().filter(|wait| *wait <= left) else { return Ok(reply) };
        let _ = timeout(STREAM_END_WAIT, reply.next()).await;
        let cause = if reply.headers.get("x-render-routing").is_some() { "is waking" } else { "asks us to wait" };
        connection.delegate.waiting(&format!(
            "the server {cause} (HTTP {}); up to {} s more",
            reply.status.as_u16(),
            left.as_secs()
        ));
        connection.clock.paused(sleep(wait)).await;
    }
}

async fn refusal(mut reply: HttpReply) -> Error {
    let body = timeout(Duration::from_secs(1), reply.next()).await.ok().and_then(|body| body.ok()?);
    status_error(&reply, &Payload::new(body.unwrap_or_default().data))
}

fn status_error(reply: &HttpReply, body: &Payload) -> Error {
    let way_out = match (reply.status.as_u16(), reply.headers.get("location")) {
        (401, _) => {
            "; it wants credentials: pass --bearer-env NAME or --header, or set MCP_AUTH_TOKEN for MCP_RESERVATIONS_URL"
                .into()
        }
        (300..=399, Some(location)) => {
            format!("; it points to {}: use that URL if you trust it", text::excerpt(location, 200))
        }
        (404 | 405, _) => "; check the URL, whose path is usually /mcp".into(),
        _ => String::new(),
    };
    Error::Status { status: reply.status, detail: said(body) + &way_out }
}

fn said(body: &Payload) -> String {
    let whole = body.text();
    let message = body.json().and_then(|json| json["error"]["message"].as_str());
    match message.unwrap_or(&whole).trim() {
        "" => String::new(),
        page if page.starts_with('<') => " (a web page)".into(),
        words => format!(" ({})", text::excerpt(words, 160)),
    }
}

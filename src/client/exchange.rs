//! One request and its response, within a time limit.

use std::future::pending;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use tokio::time::timeout;

use super::connection::Connection;
use super::error::{ProtocolError, in_brackets};
use super::{Error, OnProgress, Stray};
use crate::jsonrpc::{Id, Message, Response};
use crate::mcp::headers::{self, ParamHeader};
use crate::mcp::{Revision, meta, method, task};
use crate::sys::lang::tell;
use crate::sys::lock;
use crate::transcript::{Event, TransportKind};
use crate::transport::{Arrival, HttpError, HttpReply, HttpRequest, Resumption};

pub const RESUMPTION: Resumption = Resumption { delay: Duration::from_millis(500), most_idle: 3 };
const REST_OF_STREAM_WAIT: Duration = Duration::from_millis(100);

/// Bytes that are owed a response.
#[derive(Default)]
pub struct Outgoing {
    pub id: Option<Id>,
    pub method: String,
    pub bytes: Bytes,
    /// Used over Streamable HTTP only.
    pub headers: HeaderMap,
    /// The progress token is the request's id. A subscription's acknowledgement comes here too.
    pub on_progress: Option<OnProgress>,
    /// The tool, if this is a call that asks for a task.
    pub task_of: Option<String>,
    /// Set when the reply has HTTP status 400, whatever its body.
    pub is_bad_request: AtomicBool,
}

impl Outgoing {
    pub fn copy(&self) -> Self {
        let Self { id, method, bytes, headers, on_progress, task_of, .. } = self;
        Self {
            id: id.clone(),
            method: method.clone(),
            bytes: bytes.clone(),
            headers: headers.clone(),
            on_progress: on_progress.clone(),
            task_of: task_of.clone(),
            is_bad_request: false.into(),
        }
    }
}

pub fn tool_asked_as_task(method: &str, params: &Value) -> Option<String> {
    task::is_asked_for(method, params).then(|| params["name"].as_str().unwrap_or_default().to_owned())
}

impl Connection {
    /// A request with the next id, and with the envelope and the headers that the revision asks for.
    pub fn compose(
        &self,
        revision: Revision,
        method: &str,
        mut params: Value,
        mirrored: &[ParamHeader],
        on_progress: Option<OnProgress>,
    ) -> Outgoing {
        let id = self.next_id();
        if on_progress.is_some() {
            meta::add(&mut params, meta::PROGRESS_TOKEN, id.clone().into());
        }
        let headers = self.address(revision, method, &mut params, mirrored);
        let task_of = tool_asked_as_task(method, &params);
        let bytes = Message::request(id.clone(), method, params).to_bytes();
        let method = method.to_owned();
        Outgoing { id: Some(id), method, bytes, headers, on_progress, task_of, ..Outgoing::default() }
    }

    /// Gives the params a progress token of their own, which is heard for as long as the guard lives.
    pub fn listen_for_progress(&self, params: &mut Value, listener: OnProgress) -> LastingProgress<'_> {
        let token = self.next_id();
        meta::add(params, meta::PROGRESS_TOKEN, token.clone().into());
        lock(&self.inbox).lasting_progress.insert(token.clone(), listener);
        LastingProgress(self, token)
    }

    /// Adds the revision's envelope to the params, and gives the headers that go with them.
    pub fn address(&self, revision: Revision, method: &str, params: &mut Value, mirrored: &[ParamHeader]) -> HeaderMap {
        if revision.has_handshake() {
            return HeaderMap::new();
        }
        meta::add_envelope(params, revision.as_str(), &self.options.delegate.capabilities());
        headers::for_stateless_request(method, params, mirrored)
    }

    /// Sends a request and waits for its response. Dropping the future cancels the request.
    pub async fn exchange(self: &Arc<Self>, request: &Outgoing, limit: Duration) -> Result<Response, Error> {
        let replied = lock(&self.inbox).expect(request.id.clone(), request.on_progress.clone());
        // Checked after the line above, so that an end at any moment either shows here or fails the waiter.
        let mut open = OpenRequest { connection: self, request, is_settled: self.has_ended() };
        if open.is_settled {
            return Err(Error::Closed);
        }
        let outcome = tokio::select! {
            biased;
            outcome = replied => outcome.unwrap_or(Err(Error::Closed)),
            outcome = self.round_trip(request) => outcome,
            () = self.clock.run_out(limit) => return Err(self.give_up(request, limit)),
        };
        open.is_settled = true;
        outcome
    }

    /// Never returns if the response is to come on another stream. The inbox then gets it.
    async fn round_trip(self: &Arc<Self>, request: &Outgoing) -> Result<Response, Error> {
        let mut post = HttpRequest::post(request.bytes.clone());
        if self.link.transport() != TransportKind::Http {
            self.send_one_way(post).await?;
            return pending().await;
        }
        let opens_session = request.method == method::INITIALIZE;
        if !opens_session {
            post = self.link.in_session(post);
        }
        post.headers.extend(request.headers.clone());
        let had_session = post.headers.contains_key(headers::SESSION_ID);
        let Some(reply) = self.send_patiently(post).await? else { return pending().await };
        request.is_bad_request.store(reply.status == StatusCode::BAD_REQUEST, Ordering::Relaxed);
        let is_refusal = match reply.status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => true,
            StatusCode::NOT_FOUND => had_session,
            StatusCode::TOO_MANY_REQUESTS => self.measuring.get().is_some(),
            _ => false,
        };
        if is_refusal {
            return Err(Error::of_refusal(&self.link, reply).await);
        }
        if opens_session && reply.status.is_success() {
            self.link.set_session_id(reply.headers.get(headers::SESSION_ID));
        }
        if reply.is_stream() {
            self.read_stream(reply, &request.id).await
        } else {
            self.read_body(reply, &request.id).await
        }
    }

    async fn read_body(self: &Arc<Self>, mut reply: HttpReply, id: &Option<Id>) -> Result<Response, Error> {
        let status = reply.status;
        let body = reply.next().await?.map(Arrival::into_payload);
        // A single body can only be about this request, whatever id it bears.
        if let Some(body) = &body
            && (status.is_success() || body.json().is_some_and(|json| json["error"].get("code").is_some()))
            && let Some(response) = self.receive(&Arrival::Message(body.clone()), |_| true)
        {
            if let Some(measuring) = self.measuring.get()
                && let Some(stray) = Stray::in_reply(id, &response)
            {
                (measuring.on_stray)(&stray);
                return Err(ProtocolError::Misdirected(stray).into());
            }
            return Ok(response);
        }
        match status {
            // Some servers accept a request and answer it on the GET stream.
            StatusCode::ACCEPTED => pending().await,
            _ if status.is_success() => {
                Err(ProtocolError::NoResponse { status, body: in_brackets(body.as_ref()) }.into())
            }
            _ => Err(Error::of_status(&self.link, &reply, body.as_ref())),
        }
    }

    async fn read_stream(self: &Arc<Self>, mut reply: HttpReply, id: &Option<Id>) -> Result<Response, Error> {
        while let Some(arrival) = reply.next_resuming(RESUMPTION).await? {
            if let Some(response) = self.receive(&arrival, |response| response.id.is_none() || response.id == *id) {
                if self.measuring.get().is_some() {
                    lock(&self.inbox).forget(id);
                    self.spawn(self.clone().hear_out(reply));
                } else {
                    self.clock.paused(reply.finish()).await;
                }
                return Ok(response);
            }
        }
        Err(HttpError::Broken(tell!(
            "the server closed the stream before its response",
            "el servidor cerró el flujo antes de su respuesta"
        ))
        .into())
    }

    /// Reads what follows a response, such as a second one. The wait for it is no part of the request's time.
    async fn hear_out(self: Arc<Self>, mut reply: HttpReply) {
        let rest = async {
            while let Ok(Some(arrival)) = reply.next().await {
                self.receive(&arrival, |_| false);
            }
        };
        let _ = timeout(REST_OF_STREAM_WAIT, rest).await;
    }

    pub fn give_up(&self, request: &Outgoing, after: Duration) -> Error {
        self.link.record(Event::Timeout { id: request.id.clone().map(Value::from).unwrap_or_default() });
        let mut detail = lock(&self.inbox).noise();
        // A process that never gets through its opening has often said why.
        if let Some(process) = self.link.process()
            && self.link.revision().is_none()
            && let tail = process.stderr_tail()
            && !tail.is_empty()
        {
            detail += &tell!("; the end of its stderr:\n{tail}", "; el final de su stderr:\n{tail}");
        }
        Error::Timeout { method: request.method.clone(), after, detail }
    }
}

pub struct LastingProgress<'a>(&'a Connection, Id);

impl Drop for LastingProgress<'_> {
    fn drop(&mut self) {
        lock(&self.0.inbox).lasting_progress.remove(&self.1);
    }
}

/// Cancels its request when dropped, unless that was settled.
struct OpenRequest<'a> {
    connection: &'a Arc<Connection>,
    request: &'a Outgoing,
    is_settled: bool,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        let (connection, link) = (self.connection, &self.connection.link);
        let was_waiting = if self.is_settled {
            lock(&connection.inbox).forget(&self.request.id)
        } else {
            lock(&connection.inbox).abandon(&self.request.id)
        };
        let is_opening = link.revision().is_none() || self.request.method == method::INITIALIZE;
        if !was_waiting || self.is_settled || is_opening || link.cancels_by_hanging_up() {
            return;
        }
        // Only `tasks/cancel` may stop such a request.
        if self.request.task_of.is_some() && !link.is_stateless() {
            return;
        }
        let (Some(id), Ok(runtime)) = (&self.request.id, tokio::runtime::Handle::try_current()) else { return };
        let params = json!({"requestId": id, "reason": "The client stopped waiting"});
        let (sender, cancellation) = (connection.clone(), Message::notification(method::CANCELLED, params));
        connection.cancellations.spawn_on(async move { sender.tell(&cancellation).await }, &runtime);
    }
}

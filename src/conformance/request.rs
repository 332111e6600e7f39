//! Builds what a probe sends, and sees it through rate limits, crashes and hangs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue};
use serde_json::{Value, json};
use tokio::time::Instant;

use super::session::Session;
use super::wire::{Pending, Reply, Wire};
use crate::jsonrpc::Code;
use crate::mcp::headers::{self, ParamHeader};
use crate::mcp::meta;
use crate::rules::{is_rate_limit, is_unavailable};
use crate::sys::lock;
use crate::transcript::TransportKind;
use crate::transport::{HttpError, HttpRequest};

const FIRST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(8);

/// Unless altered, it has the envelope and the headers that its revision asks for.
#[derive(Clone)]
pub struct Request {
    session: Session,
    message: Value,
    /// What goes out in place of the message.
    instead: Option<HttpRequest>,
    /// Set or, with no value, removed after the proper ones are in place.
    headers: Vec<(String, Option<Vec<u8>>)>,
    anonymous: bool,
    capitalized: bool,
}

/// How one try ended.
enum Attempt {
    Done(Reply),
    /// The server crashed or hung, and something else under way may have been the cause.
    Disturbed,
}

impl Request {
    pub(super) fn new(session: &Session, id: Option<Value>, method: &str, mut params: Value) -> Self {
        let mut message = json!({"jsonrpc": "2.0"});
        if let Some(id) = id {
            message["id"] = id;
            if session.revision.is_stateless() {
                meta::add_envelope(&mut params, session.revision.as_str(), &session.line.client_capabilities);
            }
        }
        message["method"] = method.into();
        if !params.is_null() {
            message["params"] = params;
        }
        Self { session: session.clone(), message, instead: None, headers: vec![], anonymous: false, capitalized: false }
    }

    /// Changes the message. The headers follow it.
    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        change(&mut self.message);
        self
    }

    pub fn header(mut self, name: &str, value: impl AsRef<[u8]>) -> Self {
        self.headers.push((name.to_owned(), Some(value.as_ref().to_vec())));
        self
    }

    pub fn without_header(mut self, name: &str) -> Self {
        self.headers.push((name.to_owned(), None));
        self
    }

    /// Sends these bytes under the message's headers.
    pub(super) fn body(self, bytes: impl Into<Bytes>) -> Self {
        self.instead(HttpRequest::post(bytes))
    }

    /// Sends this, with the session's headers unless it is for another URL.
    pub(super) fn instead(self, request: HttpRequest) -> Self {
        Self { instead: Some(request), ..self }
    }

    pub(super) fn anonymous(self) -> Self {
        Self { anonymous: true, ..self }
    }

    pub(super) fn capitalized(self) -> Self {
        Self { capitalized: true, ..self }
    }

    pub(super) fn message(&self) -> &Value {
        &self.message
    }

    /// Waits for the reply. What a crash or a hang cuts short is sent once more, by itself.
    pub async fn send(self) -> Reply {
        let line = self.session.line.clone();
        let turn = line.turn.read().await;
        if let Attempt::Done(reply) = self.attempt(false).await {
            return reply;
        }
        drop(turn);
        let _turn = line.turn.write().await;
        match self.renumbered().attempt(true).await {
            Attempt::Done(reply) => reply,
            Attempt::Disturbed => Reply::default(),
        }
    }

    /// Sends it and leaves the waiting to the caller. `None` if it was not sent.
    pub async fn start(self) -> Option<Pending> {
        let _turn = self.session.line.turn.read().await;
        let _slot = self.session.run.slot().await;
        let wire = self.session.live_wire().await.filter(|_| self.is_allowed())?;
        Some(self.dispatch(&wire))
    }

    /// Sends it with nothing else under way, and then a request, whose reply shows that the server
    /// has read it and lives. For input that may draw no reply.
    pub(super) async fn send_fenced(self) -> Option<Pending> {
        let line = self.session.line.clone();
        let _turn = line.turn.write().await;
        let wire = self.session.live_wire().await?;
        let mut pending = self.dispatch(&wire);
        if self.session.transport() != TransportKind::Stdio {
            pending.head(self.session.timeout()).await;
        }
        self.session.trivial().attempt_on(&wire, true).await;
        Some(pending)
    }

    /// One try on this very connection, waiting out a rate limit, a start and a waking host.
    pub(super) async fn send_on(&self, wire: &Arc<Wire>) -> Reply {
        let (mut pending, is_settled) = self.persist(wire, self.session.run.options.start_timeout).await;
        if !is_settled {
            pending.time_out();
        }
        std::mem::take(&mut pending.reply)
    }

    pub(super) fn dispatch(&self, wire: &Arc<Wire>) -> Pending {
        wire.send(&self.session.probe, self.render(wire))
    }

    async fn attempt(&self, is_alone: bool) -> Attempt {
        match self.session.live_wire().await.filter(|_| self.is_allowed()) {
            Some(wire) => self.attempt_on(&wire, is_alone).await,
            None => Attempt::Done(Reply::default()),
        }
    }

    async fn attempt_on(&self, wire: &Arc<Wire>, is_alone: bool) -> Attempt {
        let (session, run) = (&self.session, &self.session.run);
        let is_starting = session.transport() == TransportKind::Stdio && !wire.has_answered();
        let patience = if is_starting { run.options.start_timeout } else { session.timeout() };
        let (mut pending, is_settled) = self.persist(wire, patience).await;
        if !is_settled && self.method() == "tools/call" {
            run.has_slow_call.store(true, Relaxed);
            pending.time_out();
        } else if !is_settled && !self.confirm_silence(wire, &mut pending, is_alone).await {
            return Attempt::Disturbed;
        }
        let reply = std::mem::take(&mut pending.reply);
        let is_plain = self.headers.is_empty() && self.instead.is_none() && !self.anonymous;
        match (reply.status, &reply.failure) {
            (_, Some(HttpError::Unreachable(cause))) => run.abandon(format!("the server went away: {cause}")),
            (_, Some(HttpError::TooLong(limit))) => run.fall_short(format!("a reply was not read: {limit}")),
            (_, Some(HttpError::Broken(_))) if !is_alone => return Attempt::Disturbed,
            (Some(401), _) if is_plain => _ = lock(&run.denied).get_or_insert_with(|| self.method().to_owned()),
            (Some(404), _) if is_plain && wire.has_session() && reply.code() != Some(Code::METHOD_NOT_FOUND) => {
                if session.has_expired(wire).await && !is_alone {
                    return Attempt::Disturbed;
                }
            }
            _ if reply.response.is_none() && wire.is_dead() && !is_alone => return Attempt::Disturbed,
            _ => {}
        }
        if let Some(limit) = wire.ending().and_then(|ending| ending.limit) {
            run.abandon(format!("the server was stopped: {limit}"));
        }
        if let ("tools/list", Some(listing)) = (self.method(), reply.result()) {
            session.learn_tools(listing);
        }
        Attempt::Done(reply)
    }

    /// The request may only have been queued behind others, so its silence counts once the
    /// server has answered a later one, or if there were no others. False if it stays unclear.
    async fn confirm_silence(&self, wire: &Arc<Wire>, pending: &mut Pending, is_alone: bool) -> bool {
        let (session, run) = (&self.session, &self.session.run);
        let mut later = session.trivial().dispatch(wire);
        let is_alive = tokio::select! {
            biased;
            () = pending.settled() => return true,
            is_alive = later.settle(session.timeout()) => is_alive,
        };
        let is_held_up = run.has_slow_call.load(Relaxed) && session.transport() != TransportKind::Stdio;
        let is_clear = is_alive || (is_alone && !is_held_up);
        if is_clear {
            pending.time_out();
        }
        match (is_alive, session.transport()) {
            (true, _) => {}
            (_, TransportKind::Stdio) => wire.give_up(),
            _ if is_alone => run.abandon("the server stopped answering; if it is only slow, raise --timeout"),
            _ => {}
        }
        is_clear
    }

    /// Sends until the server stops asking for a rest. True if the last try settled in time.
    async fn persist(&self, wire: &Arc<Wire>, patience: Duration) -> (Pending, bool) {
        let (run, began, mut rest) = (&self.session.run, Instant::now(), FIRST_REST);
        let mut request = self.clone();
        loop {
            let slot = run.slot().await;
            let mut pending = request.dispatch(wire);
            let is_settled = pending.settle(patience).await;
            drop(slot);
            let reply = &pending.reply;
            let is_limited = reply.status == Some(429) || reply.error().is_some_and(is_rate_limit);
            if !is_limited && !reply.status.is_some_and(is_unavailable) {
                return (pending, is_settled);
            }
            let wait = reply.rest.unwrap_or(rest);
            // A gateway that fails one request and serves the others is not waking up.
            let budget = if is_limited || reply.rest.is_some() { run.options.start_timeout } else { patience };
            if began.elapsed().saturating_add(wait) > budget || run.is_abandoned() {
                if is_limited {
                    run.abandon("the server's rate limit did not lift in time; try again later, or with --only");
                } else {
                    run.fall_short(format!("`{}` kept getting status {}", self.method(), reply.status.unwrap_or(0)));
                }
                return (pending, is_settled);
            }
            run.pause(wait);
            rest = (rest * 2).min(LONGEST_REST);
            request = request.renumbered();
        }
    }

    /// With a new id, unless the id is the point of the probe.
    fn renumbered(mut self) -> Self {
        if self.message["id"].as_u64().is_some_and(|id| (1..u64::from(u32::MAX) / 2).contains(&id)) {
            self.message["id"] = self.session.run.next_id();
        }
        self
    }

    fn method(&self) -> &str {
        self.message["method"].as_str().unwrap_or_default()
    }

    fn is_allowed(&self) -> bool {
        let name = self.message["params"]["name"].as_str().unwrap_or_default();
        self.method() != "tools/call" || self.session.may_call(name)
    }

    fn render(&self, wire: &Wire) -> HttpRequest {
        let (method, params) = (self.method(), &self.message["params"]);
        let mut request = self.instead.clone().unwrap_or_else(|| HttpRequest::post(self.message.to_string()));
        if method != "initialize" && request.url.is_none() {
            request = wire.with_session(request);
        }
        if self.session.revision.is_stateless() && !request.body.is_empty() {
            let tool = params["name"].as_str().filter(|_| method == "tools/call").and_then(|it| self.session.tool(it));
            let mirrored = tool.map(|tool| ParamHeader::find(tool.input_schema()).0).unwrap_or_default();
            request.headers.extend(headers::for_stateless_request(method, params, &mirrored));
        }
        for (name, value) in &self.headers {
            match (HeaderName::try_from(name), value.as_deref().map(HeaderValue::from_bytes)) {
                (Ok(name), Some(Ok(value))) => _ = request.headers.try_insert(name, value),
                (Ok(name), None) => _ = request.headers.remove(name),
                _ => {}
            }
        }
        HttpRequest { anonymous: self.anonymous, capitalized: self.capitalized, ..request }
    }
}

impl Session {
    /// Whether a 404 meant that the server has ended the session. If so, the next request opens another.
    async fn has_expired(&self, wire: &Arc<Wire>) -> bool {
        let mut ping = self.trivial().dispatch(wire);
        let has_expired = ping.settle(self.timeout()).await && ping.reply.status == Some(404);
        if has_expired {
            wire.give_up();
        }
        has_expired
    }
}

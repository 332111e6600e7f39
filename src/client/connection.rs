//! JSON-RPC over one link: matches responses to requests, times them, and serves the server's own.

use std::collections::HashMap;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use http::HeaderMap;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::clock::Clock;
use super::wire::Wire;
use super::{Delegate, Error, OnProgress, delegate};
use crate::framing::SseEvent;
use crate::jsonrpc::{Flaw, Id, Message, Notification, Payload, Request, Response, weight};
use crate::mcp::{Party, Revision, method};
use crate::sys::{lock, text};
use crate::transcript::Event;

/// A server could otherwise make us hold any number of its questions.
const MOST_OPEN_QUESTIONS: usize = 64;
/// How long a notification or an answer may take to deliver.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);
/// What a server may send between two requests of ours, besides answers. Past either, the stream is taken for endless.
const MOST_UNASKED_MESSAGES: usize = 100_000;
const MOST_UNASKED_WEIGHT: usize = 128 << 20;

const BEYOND_LIMITS: &str = "the server sent JSON beyond our limits: nested over 128 deep, too large for memory once parsed, \
                             or with a lone surrogate or a number too large";

pub struct Connection {
    pub wire: Wire,
    pub delegate: Arc<dyn Delegate>,
    /// Cancelled when the connection ends, which stops its background tasks.
    pub ended: CancellationToken,
    /// Cancellations on their way, which closing waits for.
    pub farewells: TaskTracker,
    pub state: Mutex<State>,
    pub clock: Clock,
    next_id: AtomicI64,
}

#[derive(Default)]
pub struct State {
    /// Set once the opening has settled it.
    pub revision: Option<Revision>,
    pub session_id: Option<String>,
    /// Keyed by `None` for raw bytes, whose error has no id.
    pending: HashMap<Option<Id>, Pending>,
    questions: HashMap<Id, AbortHandle>,
    unasked_messages: usize,
    unasked_weight: usize,
    /// The first output that was no message, to explain a silence.
    noise: Option<String>,
}

struct Pending {
    reply: oneshot::Sender<Result<Response, Error>>,
    on_progress: Option<OnProgress>,
}

/// Bytes that are owed a response.
#[derive(Default)]
pub struct Outgoing {
    pub id: Option<Id>,
    pub method: String,
    pub bytes: Bytes,
    /// Used over Streamable HTTP only.
    pub headers: HeaderMap,
    /// The progress token is the request's id.
    pub on_progress: Option<OnProgress>,
}

impl Outgoing {
    pub fn request(id: Id, method: &str, params: Value) -> Self {
        let bytes = Message::request(id.clone(), method, params).to_bytes();
        Self { id: Some(id), method: method.to_owned(), bytes, ..Self::default() }
    }
}

impl Connection {
    pub fn new(wire: Wire, delegate: Arc<dyn Delegate>) -> Arc<Self> {
        Arc::new(Self {
            wire,
            delegate,
            ended: CancellationToken::new(),
            farewells: TaskTracker::new(),
            state: Mutex::default(),
            clock: Clock::start(),
            next_id: AtomicI64::new(1),
        })
    }

    pub fn next_id(&self) -> Id {
        self.next_id.fetch_add(1, Ordering::Relaxed).into()
    }

    pub fn revision(&self) -> Option<Revision> {
        lock(&self.state).revision
    }

    /// Sends a request and waits for its response. Dropping the future cancels the request.
    pub async fn exchange(self: &Arc<Self>, mut request: Outgoing, limit: Duration) -> Result<Response, Error> {
        let (reply, replied) = oneshot::channel();
        {
            let mut state = lock(&self.state);
            if self.ended.is_cancelled() {
                return Err(Error::Closed);
            }
            (state.unasked_messages, state.unasked_weight) = (0, 0);
            state.pending.insert(request.id.clone(), Pending { reply, on_progress: request.on_progress.take() });
        }
        let mut open = OpenRequest { connection: self, request: &request, settled: false };
        let delivered = async {
            match self.deliver(&request).await? {
                Some(response) => Ok(response),
                None => std::future::pending().await,
            }
        };
        let outcome = tokio::select! {
            biased;
            outcome = replied => outcome.unwrap_or(Err(Error::Closed)),
            outcome = delivered => outcome,
            () = self.clock.run_out(limit) => return Err(self.give_up(&request, limit)),
        };
        open.settled = true;
        outcome
    }

    /// Sends a notification or a response.
    pub async fn tell(self: &Arc<Self>, message: &Message) -> Result<(), Error> {
        let method = if let Message::Notification(notification) = message { &notification.method } else { "" };
        let slow = || Error::Timeout { method: method.to_owned(), after: DELIVERY_TIMEOUT, detail: String::new() };
        timeout(DELIVERY_TIMEOUT, self.deliver_one_way(method, message.to_bytes())).await.map_err(|_| slow())?
    }

    /// Acts on what the server sent. A response that `claims` takes is handed back instead.
    pub fn receive(self: &Arc<Self>, payload: &Payload, claims: impl Fn(&Response) -> bool) -> Option<Response> {
        let (json, flaw) = payload.parse();
        let values = match json {
            Some(Value::Array(batch)) => batch,
            single => Vec::from_iter(single),
        };
        let (count, mut claimed, mut has_answer) = (values.len(), None, false);
        let mut understood = payload.bytes().trim_ascii().is_empty();
        for message in values.into_iter().filter_map(|value| Message::from_value(value).ok()) {
            understood = true;
            match message {
                Message::Response(response) if claimed.is_none() && claims(&response) => claimed = Some(response),
                Message::Response(response) => has_answer |= self.settle(response),
                Message::Notification(notification) => self.hear(&notification),
                Message::Request(request) => self.serve(request),
            }
        }
        if flaw == Some(Flaw::BeyondLimits) {
            // Whom it answers cannot be read, so nobody should go on waiting for it.
            self.fail_all(&Error::Limit(BEYOND_LIMITS.into()));
        } else if !understood {
            lock(&self.state).noise.get_or_insert_with(|| text::excerpt(&payload.text(), 120));
        }
        if !has_answer && claimed.is_none() {
            self.count_unasked(count.max(1), weight(payload.bytes()));
        }
        claimed
    }

    /// As [`Self::receive`], for any event of a stream.
    pub fn receive_event(self: &Arc<Self>, event: SseEvent, claims: impl Fn(&Response) -> bool) -> Option<Response> {
        if event.is_message() {
            return self.receive(&Payload::new(event.data), claims);
        }
        self.count_unasked(
            1,
            [event.name, event.id].iter().flatten().map(String::len).sum::<usize>() + event.data.len(),
        );
        None
    }

    /// Fails every open request with the cause, and stops the background tasks.
    pub fn end(&self, cause: &Error) {
        self.ended.cancel();
        self.fail_all(cause);
    }

    /// Runs a task until it finishes or the connection ends.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(task)).abort_handle()
    }

    /// What the server sent that was no message, as the end of a sentence.
    pub fn noise(&self) -> String {
        lock(&self.state)
            .noise
            .as_ref()
            .map(|noise| format!("; it sent `{noise}`, which is no JSON-RPC message"))
            .unwrap_or_default()
    }

    fn count_unasked(&self, messages: usize, weight: usize) {
        let mut state = lock(&self.state);
        state.unasked_messages += messages;
        state.unasked_weight += weight;
        let is_flood = state.unasked_messages > MOST_UNASKED_MESSAGES || state.unasked_weight > MOST_UNASKED_WEIGHT;
        drop(state);
        if is_flood && !self.ended.is_cancelled() {
            let reason = format!(
                "the server passed the limit of {MOST_UNASKED_MESSAGES} messages or {} MiB that answer no request",
                MOST_UNASKED_WEIGHT >> 20
            );
            self.wire.tap().record(Party::Client, Event::Limit(reason.clone()));
            self.end(&Error::Limit(reason + &self.noise()));
            if let Wire::Stdio(link) = &self.wire {
                link.stop();
            }
        }
    }

    fn fail_all(&self, cause: &Error) {
        for (_, pending) in lock(&self.state).pending.drain() {
            let _ = pending.reply.send(Err(cause.clone()));
        }
    }

    fn give_up(&self, request: &Outgoing, after: Duration) -> Error {
        let id = request.id.clone().map(Value::from).unwrap_or_default();
        self.wire.tap().record(Party::Client, Event::Timeout { id });
        let mut detail = self.noise();
        if let Wire::Stdio(link) = &self.wire
            && self.revision().is_none()
            && let tail = link.stderr_tail()
            && !tail.is_empty()
        {
            detail += &format!("; the end of its stderr:\n{tail}");
        }
        Error::Timeout { method: request.method.clone(), after, detail }
    }

    /// Says whether a request was waiting for it.
    fn settle(&self, response: Response) -> bool {
        let mut state = lock(&self.state);
        // With one request open, a response whose id has changed type must be for it. So must
        // an error with no id, until notifications have gone out that could have drawn it.
        let only = state.pending.keys().next().filter(|_| state.pending.len() == 1);
        let unquoted = |id: &Id| id.to_string().trim_matches('"').to_owned();
        let meant = match (&response.id, only) {
            (None, Some(only)) if state.revision.is_none() => only.clone(),
            (Some(id), Some(Some(only))) if unquoted(id) == unquoted(only) => Some(only.clone()),
            (id, _) => id.clone(),
        };
        state.pending.remove(&meant).map(|pending| drop(pending.reply.send(Ok(response)))).is_some()
    }

    fn hear(&self, Notification { method, params }: &Notification) {
        match method.as_str() {
            method::PROGRESS => {
                let token = Id::from_value(&params["progressToken"]);
                let listener = lock(&self.state).pending.get(&token).and_then(|pending| pending.on_progress.clone());
                listener.inspect(|listener| listener(params));
            }
            method::CANCELLED => {
                let question =
                    Id::from_value(&params["requestId"]).and_then(|id| lock(&self.state).questions.remove(&id));
                question.inspect(AbortHandle::abort);
            }
            _ => self.delegate.notified(method, params),
        }
    }

    fn serve(self: &Arc<Self>, Request { id, method, params }: Request) {
        let mut state = lock(&self.state);
        // A stateless client must send no response, whatever the server does.
        if state.revision.is_some_and(Revision::is_stateless) || state.questions.len() >= MOST_OPEN_QUESTIONS {
            return;
        }
        let (connection, key) = (self.clone(), id.clone());
        let task = self.spawn(async move {
            let asked = delegate::ask(&*connection.delegate, &method, &params);
            // Only a question that was really put to someone may stop the clock, or pings could for ever.
            let mut asked = std::pin::pin!(asked);
            let outcome = match futures_util::poll!(&mut asked) {
                std::task::Poll::Ready(outcome) => outcome,
                std::task::Poll::Pending => connection.clock.paused(asked).await,
            };
            // If it cannot be delivered, the request that caused the question fails by itself.
            let _ = connection.tell(&Message::response(Some(id.clone()), outcome)).await;
            lock(&connection.state).questions.remove(&id);
        });
        state.questions.insert(key, task);
    }
}

/// Cancels its request unless that was settled.
struct OpenRequest<'a> {
    connection: &'a Arc<Connection>,
    request: &'a Outgoing,
    settled: bool,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        let connection = self.connection;
        let was_open = lock(&connection.state).pending.remove(&self.request.id).is_some();
        // An opening is never cancelled, and over stateless HTTP hanging up is the signal.
        let by_notification = connection.revision().is_some_and(|revision| {
            self.request.method != method::INITIALIZE
                && (revision.has_handshake() || matches!(connection.wire, Wire::Stdio(_)))
        });
        if let Some(id) = &self.request.id
            && was_open
            && !self.settled
            && by_notification
            && let Ok(runtime) = tokio::runtime::Handle::try_current()
        {
            let params = json!({"requestId": id, "reason": "The client stopped waiting"});
            let cancel = Message::notification(method::CANCELLED, params);
            let teller = connection.clone();
            connection.farewells.spawn_on(async move { teller.tell(&cancel).await }, &runtime);
        }
    }
}

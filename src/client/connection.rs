//! A link, and what listens on it: responses go to their requests, and the server's own requests are served.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicI64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;
use std::time::Duration;

use futures_util::future::join;
use serde_json::Value;
use tokio::task::AbortHandle;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::clock::Clock;
use super::error::Limit;
use super::inbox::{Inbox, flood_limit};
use super::measuring::{Measuring, skim_tool_result};
use super::{Error, Options, delegate};
use crate::jsonrpc::{Flaw, Id, Message, Notification, Payload, Request, Response, weight};
use crate::mcp::{headers, meta, method};
use crate::sys::lang::{in_english, tell};
use crate::sys::lock;
use crate::transcript::Event;
use crate::transport::{Arrival, HttpReply, HttpRequest, Incoming, Link, Retries};

/// A server could otherwise make us hold any number of its questions.
const MOST_OPEN_QUESTIONS: usize = 64;
/// How long a notification or an answer may take to deliver.
const DELIVERY_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a waking host or a rate limit is waited for. Render wakes in about a minute.
const RETRY_BUDGET: Duration = Duration::from_secs(90);
/// How long a server gets to leave after its stdin closes, or to take a last HTTP request.
pub const CLOSING_GRACE: Duration = Duration::from_secs(2);

pub struct Connection {
    pub link: Link,
    pub options: Options,
    pub inbox: Mutex<Inbox>,
    pub clock: Clock,
    /// Cancellations on their way, which closing waits for.
    pub cancellations: TaskTracker,
    /// Those of tasks, which even a dropped connection waits for.
    pub task_cancellations: TaskTracker,
    pub measuring: OnceLock<Measuring>,
    pub cause_of_end: OnceLock<Error>,
    /// Cancelled when the connection ends, which stops its background tasks.
    ended: CancellationToken,
    /// The server's requests that are being answered.
    questions: Mutex<HashMap<Id, AbortHandle>>,
    next_id: AtomicI64,
}

/// Ends the connection when dropped. Counting references would not, since its own tasks hold it too.
pub struct OwnedConnection(Arc<Connection>);

impl Connection {
    pub fn start(link: Link, incoming: Option<Incoming>, options: &Options) -> OwnedConnection {
        let clock = Clock::start(link.endpoint().and_then(|endpoint| endpoint.login.as_ref()));
        let connection = Arc::new(Self {
            link,
            options: options.clone(),
            inbox: Mutex::default(),
            clock,
            cancellations: TaskTracker::new(),
            task_cancellations: TaskTracker::new(),
            measuring: OnceLock::new(),
            cause_of_end: OnceLock::new(),
            ended: CancellationToken::new(),
            questions: Mutex::default(),
            next_id: AtomicI64::new(1),
        });
        if let Some(incoming) = incoming {
            connection.spawn(connection.clone().read(incoming));
        }
        OwnedConnection(connection)
    }

    pub fn next_id(&self) -> Id {
        self.next_id.fetch_add(1, Ordering::Relaxed).into()
    }

    pub fn has_ended(&self) -> bool {
        self.ended.is_cancelled()
    }

    pub async fn wait_for_end(&self) {
        self.ended.cancelled().await;
    }

    /// Runs a task until it finishes or the connection ends.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) -> AbortHandle {
        tokio::spawn(self.ended.clone().run_until_cancelled_owned(task)).abort_handle()
    }

    pub async fn close(&self) {
        self.cancellations.close();
        self.task_cancellations.close();
        let _ = timeout(CLOSING_GRACE, join(self.cancellations.wait(), self.task_cancellations.wait())).await;
        self.link.shut_down_process(CLOSING_GRACE).await;
        self.end(&Error::Closed);
        self.link.end_session(CLOSING_GRACE).await;
    }

    /// Sends a notification or a response.
    pub async fn tell(&self, message: &Message) -> Result<(), Error> {
        let method = if let Message::Notification(notification) = message { &notification.method } else { "" };
        let mut post = self.link.in_session(HttpRequest::post(message.to_bytes()));
        if self.link.is_stateless() {
            post = post.header(headers::METHOD, method);
        }
        let slow = |_| Error::Timeout { method: method.to_owned(), after: DELIVERY_TIMEOUT, detail: String::new() };
        timeout(DELIVERY_TIMEOUT, self.send_one_way(post)).await.map_err(slow)?
    }

    /// Sends what gets no response in its HTTP reply. Any success will do: some servers say 204 for 202.
    pub async fn send_one_way(&self, request: HttpRequest) -> Result<(), Error> {
        match self.send_patiently(request).await? {
            Some(reply) if !reply.status.is_success() => return Err(Error::of_refusal(&self.link, reply).await),
            Some(reply) => reply.finish().await,
            None => {}
        }
        Ok(())
    }

    /// Repeats a request only when the server has said that it did not act on it, and never while measuring.
    pub async fn send_patiently(&self, request: HttpRequest) -> Result<Option<HttpReply>, Error> {
        if self.measuring.get().is_some() {
            return Ok(self.link.send(request).await?);
        }
        Box::pin(self.send_until_taken(request)).await
    }

    async fn send_until_taken(&self, request: HttpRequest) -> Result<Option<HttpReply>, Error> {
        let mut retries = Retries::begin();
        loop {
            let Some(reply) = self.link.send(request.clone()).await? else { return Ok(None) };
            let Some(wait) = reply.asks_to_wait().and_then(|asked| retries.next_wait(Some(asked), RETRY_BUDGET)) else {
                return Ok(Some(reply));
            };
            let cause = if reply.is_from_waking_host() {
                tell!("is waking", "se está iniciando")
            } else {
                tell!("asks us to wait", "pide esperar")
            };
            let (status, left) = (reply.status.as_u16(), retries.time_left(RETRY_BUDGET).as_secs());
            reply.finish().await;
            self.options.delegate.waiting(&tell!(
                "the server {cause} (HTTP {status}); up to {left} s more",
                "el servidor {cause} (HTTP {status}); hasta {left} s más"
            ));
            self.clock.paused(sleep(wait)).await;
        }
    }

    /// Acts on what the server sent. The first response that `claims` takes is handed back instead.
    pub fn receive(self: &Arc<Self>, arrival: &Arrival, claims: impl Fn(&Response) -> bool) -> Option<Response> {
        match arrival {
            Arrival::Message(payload) => self.receive_messages(payload, claims),
            Arrival::OtherEvent(event) => {
                let fields: usize = [&event.name, &event.id].into_iter().flatten().map(String::len).sum();
                self.count_unasked(1, fields + event.data.len());
                None
            }
        }
    }

    async fn read(self: Arc<Self>, mut incoming: Incoming) {
        loop {
            match incoming.next().await {
                Ok(arrival) => self.receive(&arrival, |_| false),
                Err(cause) => return self.end(&cause.into()),
            };
        }
    }

    fn receive_messages(self: &Arc<Self>, payload: &Payload, claims: impl Fn(&Response) -> bool) -> Option<Response> {
        if self.measuring.get().is_some_and(|measuring| measuring.skims.load(Ordering::Acquire))
            && let Some(response) = skim_tool_result(payload)
        {
            if claims(&response) {
                return Some(response);
            }
            if !self.deliver(response) {
                self.count_unasked(1, payload.bytes().len());
            }
            return None;
        }
        let (json, flaw) = payload.parse();
        let values = match json {
            Some(Value::Array(batch)) => batch,
            single => Vec::from_iter(single),
        };
        let (count, mut claimed, mut has_answer) = (values.len(), None, false);
        let mut is_understood = payload.bytes().trim_ascii().is_empty();
        for message in values.into_iter().filter_map(|value| Message::from_value(value).ok()) {
            is_understood = true;
            match message {
                Message::Response(response) if claimed.is_none() && claims(&response) => claimed = Some(response),
                Message::Response(response) => has_answer |= self.deliver(response),
                Message::Notification(notification) => self.hear(&notification),
                Message::Request(request) => self.serve(request),
            }
        }
        if flaw == Some(Flaw::BeyondLimits) {
            // We cannot read which request it answers, so none may go on waiting for it.
            lock(&self.inbox).fail_all(&Limit::Json.into());
        } else if !is_understood {
            lock(&self.inbox).note_noise(payload);
            self.options.delegate.heard_noise(&payload.text());
        }
        if !has_answer && claimed.is_none() {
            self.count_unasked(count.max(1), weight(payload.bytes()));
        }
        claimed
    }

    /// Says whether a request was waiting for it.
    fn deliver(&self, response: Response) -> bool {
        if let Some(measuring) = self.measuring.get()
            && let Some(id) = &response.id
        {
            let sent = 1..self.next_id.load(Ordering::Relaxed);
            let was_sent = matches!(id, Id::Integer(number) if number.as_i64().is_some_and(|id| sent.contains(&id)));
            let stray = lock(&self.inbox).judge(id, was_sent);
            if let Some(stray) = stray {
                (measuring.on_stray)(&stray);
            }
        }
        let is_opening = self.link.revision().is_none();
        lock(&self.inbox).deliver(response, is_opening)
    }

    fn count_unasked(&self, messages: usize, weight: usize) {
        let is_flood = lock(&self.inbox).count_unasked(messages, weight);
        if !is_flood || self.has_ended() {
            return;
        }
        let noise = lock(&self.inbox).noise();
        self.link.record(Event::Limit(in_english(|| flood_limit(String::new()).to_string())));
        self.end(&flood_limit(noise).into());
        if let Some(process) = self.link.process() {
            process.stop();
        }
    }

    fn hear(&self, Notification { method, params }: &Notification) {
        self.options.delegate.overheard(method, params);
        let tell_request = |id| {
            let Some(listener) = lock(&self.inbox).progress_listener(id) else { return };
            listener(params);
        };
        match method.as_str() {
            method::PROGRESS => tell_request(&params[meta::PROGRESS_TOKEN]),
            method::LISTEN_ACKNOWLEDGED => {
                self.options.delegate.notified(method, params);
                tell_request(&params["_meta"][meta::SUBSCRIPTION_ID]);
            }
            method::TASK_STATUS | method::TASK_CHANGED => lock(&self.inbox).announce_task(params),
            method::CANCELLED => {
                if let Some(id) = Id::from_value(&params["requestId"])
                    && let Some(question) = lock(&self.questions).remove(&id)
                {
                    question.abort();
                }
            }
            _ => self.options.delegate.notified(method, params),
        }
    }

    fn serve(self: &Arc<Self>, request: Request) {
        let mut questions = lock(&self.questions);
        // A stateless client must send no response, whatever the server does.
        if !self.link.is_stateless() && questions.len() < MOST_OPEN_QUESTIONS {
            questions.insert(request.id.clone(), self.spawn(self.clone().answer(request)));
        }
    }

    async fn answer(self: Arc<Self>, Request { id, method, params }: Request) {
        let mut asked = std::pin::pin!(delegate::ask(&*self.options.delegate, &method, &params));
        // Only a question that waits for someone stops the clock. Otherwise pings could hold it for ever.
        let mut outcome = match futures_util::poll!(&mut asked) {
            Poll::Ready(outcome) => outcome,
            Poll::Pending => self.clock.paused(asked).await,
        };
        if let (Ok(answer), Some(task)) = (&mut outcome, params["_meta"].get(meta::RELATED_TASK)) {
            meta::add(answer, meta::RELATED_TASK, task.clone());
        }
        // If it cannot be delivered, the request that caused the question fails by itself.
        let _ = self.tell(&Message::response(Some(id.clone()), outcome)).await;
        lock(&self.questions).remove(&id);
    }

    /// Fails every open request with the cause, and stops the background tasks.
    fn end(&self, cause: &Error) {
        self.cause_of_end.get_or_init(|| cause.clone());
        self.ended.cancel();
        lock(&self.inbox).fail_all(cause);
    }
}

impl Deref for OwnedConnection {
    type Target = Arc<Connection>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Drop for OwnedConnection {
    fn drop(&mut self) {
        let connection = self.0.clone();
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if !connection.task_cancellations.is_empty() => drop(runtime.spawn(async move {
                connection.task_cancellations.close();
                connection.task_cancellations.wait().await;
                connection.end(&Error::Closed);
            })),
            _ => connection.end(&Error::Closed),
        }
    }
}

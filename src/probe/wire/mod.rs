//! One connection of any transport: it sends what it is given, and hands out what comes back.

mod http;
mod inbox;
mod pending;

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::inbox::{Heard, Inbox, Received};
pub use self::pending::{Pending, Reply};
use super::RunError;
use super::features::Respondent;
use super::run::Run;
use crate::jsonrpc::{ErrorObject, Flaw, Id, Kind, Message, Payload};
use crate::mcp::Party::Client;
use crate::mcp::{Revision, headers, method};
use crate::rules::Salvage;
use crate::sys::lock;
use crate::transcript::Event;
use crate::transport::{FromChild, HttpLink, HttpRequest, OldSseLink, Recorder, StdioLink, Tap, Target};

/// How long a process that has hung gets to leave.
const SHORT_GRACE: Duration = Duration::from_millis(500);
/// The bounds on how long any other gets. No rule blames a shorter wait, and what it prints as it leaves is judged too.
const EXIT_GRACE: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(5));

/// A server that floods us with requests gets no more answers than this on one connection.
const MOST_ANSWERS: usize = 500;
/// Lines or events in one run. Our probes draw a few thousand at most.
const MOST_HEARD: usize = 50_000;

pub struct Wire {
    pub respondent: Respondent,
    /// A tool call was left running on it.
    pub has_slow_call: AtomicBool,
    answers: AtomicUsize,
    heard: Arc<AtomicUsize>,
    recorder: Recorder,
    link: Link,
    inbox: Inbox,
    state: Mutex<State>,
    is_dead: AtomicBool,
    has_garbled: AtomicBool,
    /// Streams that have delivered their response and are watched until they end.
    tasks: TaskTracker,
    closing: CancellationToken,
}

enum Link {
    Stdio(StdioLink),
    Http(HttpLink),
    OldSse(OldSseLink),
}

#[derive(Clone)]
struct State {
    revision: Revision,
    session: Option<String>,
}

impl Wire {
    pub async fn connect(run: &Run, revision: Revision) -> Result<Arc<Self>, RunError> {
        let new = |link| {
            let state = Mutex::new(State { revision, session: None });
            let (respondent, has_slow_call, answers, inbox, is_dead, has_garbled, tasks, closing) = Default::default();
            let (recorder, heard) = (run.recorder.clone(), run.heard.clone());
            Arc::new(Self {
                respondent,
                has_slow_call,
                answers,
                heard,
                recorder,
                link,
                inbox,
                state,
                is_dead,
                has_garbled,
                tasks,
                closing,
            })
        };
        let wire = match &run.target {
            Target::Stdio(process) => {
                let (link, lines) = StdioLink::spawn(process, &run.recorder, &run.name)?;
                let wire = new(Link::Stdio(link));
                tokio::spawn(read_lines(Arc::downgrade(&wire), lines));
                wire
            }
            Target::Http(endpoint) if run.is_old_sse.load(Relaxed) => {
                let opening = OldSseLink::open(endpoint, &run.recorder, &run.name, HttpRequest::get_stream());
                let opened = timeout(run.options.timeout, opening).await;
                let opened = opened.map_err(|_| RunError::Unreachable("no `endpoint` event came in time".into()))?;
                let (link, stream) = opened.map_err(|error| RunError::Unreachable(error.to_string()))?;
                let wire = new(Link::OldSse(link));
                wire.tasks.spawn(wire.clone().read_old_stream(stream));
                wire
            }
            Target::Http(endpoint) => new(Link::Http(HttpLink::new(endpoint, &run.recorder, &run.name))),
        };
        run.keep(&wire);
        Ok(wire)
    }

    pub fn revision(&self) -> Revision {
        lock(&self.state).revision
    }

    pub fn settle(&self, revision: Revision, session: Option<String>) {
        *lock(&self.state) = State { revision, session };
    }

    pub fn has_session(&self) -> bool {
        lock(&self.state).session.is_some()
    }

    /// Its process has ended or hangs, or its session has expired.
    pub fn is_dead(&self) -> bool {
        self.is_dead.load(Relaxed) || self.ending().is_some()
    }

    /// Its process has got far enough to respond to something.
    pub fn has_answered(&self) -> bool {
        self.inbox.has_delivered()
    }

    /// Its process has tried to respond, in a form that no client can read.
    pub fn has_garbled(&self) -> bool {
        self.has_garbled.load(Relaxed) || matches!(&self.link, Link::Stdio(link) if link.lacks_last_newline())
    }

    pub fn confuses_ids(&self) -> bool {
        self.inbox.confuses_ids()
    }

    pub fn give_up(&self) {
        self.is_dead.store(true, Relaxed);
    }

    /// The limit of ours for which it is no longer read.
    pub fn broken_limit(&self) -> Option<String> {
        let is_flooded = self.heard.load(Relaxed) > MOST_HEARD;
        let flood = is_flooded.then(|| format!("it sent more than the limit of {MOST_HEARD} messages"));
        flood.or_else(|| self.ending()?.limit)
    }

    /// How its process ended, with the end of its stderr.
    pub fn ending(&self) -> Option<crate::transport::Ending> {
        match &self.link {
            Link::Stdio(link) => link.ending(),
            _ => None,
        }
    }

    /// Adds the headers that a request of the handshake era carries.
    pub fn with_session(&self, mut request: HttpRequest) -> HttpRequest {
        let State { revision, session } = lock(&self.state).clone();
        if revision.has_version_header() {
            request = request.header(headers::PROTOCOL_VERSION, revision.as_str());
        }
        session.iter().fold(request, |request, session| request.header(headers::SESSION_ID, session))
    }

    /// Sends at once. Over stdio and the old transport, only the body counts.
    pub fn send(self: &Arc<Self>, probe: &str, request: HttpRequest) -> Pending {
        let (tell, heard) = mpsc::unbounded_channel();
        let body = Payload::new(request.body.clone());
        let pending = Pending::new(self.clone(), probe, &body, heard);
        match &self.link {
            Link::Stdio(link) => {
                self.inbox.expect(&body, tell.clone());
                if !link.for_probe(probe).send(request.body) {
                    let _ = tell.send(Heard::Over);
                }
            }
            Link::OldSse(link) => {
                self.inbox.expect(&body, tell.clone());
                self.post_old(link.for_probe(probe), request.body, tell, &pending);
            }
            Link::Http(link) => self.exchange(link.for_probe(probe), request, tell, &pending),
        }
        pending
    }

    /// Writes these lines to a process in one go. Any other connection gets nothing.
    pub fn send_together(self: &Arc<Self>, probe: &str, lines: &[Bytes]) -> Vec<Pending> {
        let Link::Stdio(link) = &self.link else { return Vec::new() };
        let expect = |line: &Bytes| {
            let ((tell, heard), body) = (mpsc::unbounded_channel(), Payload::new(line.clone()));
            self.inbox.expect(&body, tell);
            Pending::new(self.clone(), probe, &body, heard)
        };
        let all = lines.iter().map(expect).collect();
        if link.for_probe(probe).send_together(lines) { all } else { Vec::new() }
    }

    pub fn record_timeout(&self, probe: &str, id: &Value) {
        self.tap().for_probe(probe).record(Client, Event::Timeout { id: id.clone() });
    }

    pub async fn close(self: &Arc<Self>, patience: Duration) {
        if let Link::Stdio(link) = &self.link {
            let grace = match self.revision().is_stateless() {
                _ if self.is_dead() => SHORT_GRACE,
                true => patience.clamp(EXIT_GRACE.0, EXIT_GRACE.1),
                false => EXIT_GRACE.0,
            };
            link.shut_down(grace).await;
        }
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        if let (Link::Http(link), true) = (&self.link, self.has_session() && !self.is_dead()) {
            let delete =
                async { link.for_probe("close").send(self.with_session(HttpRequest::delete())).await?.next().await };
            let _ = timeout(patience, delete).await;
        }
        self.give_up();
    }

    fn tap(&self) -> &Tap {
        match &self.link {
            Link::Stdio(link) => link.tap(),
            Link::Http(link) => link.tap(),
            Link::OldSse(link) => link.tap(),
        }
    }

    /// Deals with the requests and notifications in a payload, and returns its responses.
    fn receive(self: &Arc<Self>, payload: &Payload) -> Vec<Received> {
        let is_notification = |it: &Value| it["method"].as_str().is_some_and(|it| it.starts_with("notifications/"));
        let mut responses = Vec::new();
        for message in Received::all_of(payload) {
            match crate::rules::kind_of(&message) {
                Some(Kind::Response) => responses.push(message),
                Some(Kind::Notification) => self.inbox.notify(message),
                Some(Kind::Request) if is_notification(&message) => self.inbox.notify(message),
                Some(Kind::Request) if self.revision().has_handshake() => self.answer(&message),
                _ => {}
            }
        }
        responses
    }

    /// Counts a line or event. False once there have been too many, or the run holds all that it can.
    fn has_room(&self) -> bool {
        self.heard.fetch_add(1, Relaxed) < MOST_HEARD && !self.recorder.is_full()
    }

    /// Hands out what came on the one stream that all requests share.
    fn route(self: &Arc<Self>, payload: &Payload) {
        match id_if_beyond_limits(payload) {
            Some(id) => self.inbox.deliver_unread(&id),
            None => self.receive(payload).into_iter().for_each(|response| self.inbox.deliver(response)),
        }
    }

    fn answer(self: &Arc<Self>, request: &Value) {
        if self.answers.fetch_add(1, Relaxed) >= MOST_ANSWERS {
            return;
        }
        let method = request["method"].as_str().unwrap_or_default();
        let Some(id) = Id::of(request) else { return };
        let result = match method {
            method::PING => Some(Value::Object(Default::default())),
            _ => self.respondent.answer(method, &request["params"]),
        };
        let response = Message::response(Some(id), result.ok_or_else(|| ErrorObject::method_not_found(method)));
        self.send_unawaited("answer", response.to_bytes());
    }

    fn send_unawaited(self: &Arc<Self>, probe: &str, body: Bytes) {
        self.send(probe, self.with_session(HttpRequest::post(body))).detach();
    }
}

async fn read_lines(wire: Weak<Wire>, mut lines: mpsc::Receiver<FromChild>) {
    let mut salvage = Salvage::default();
    while let (Some(from_child), Some(wire)) = (lines.recv().await, wire.upgrade()) {
        let FromChild::Line(line) = from_child else { return wire.inbox.close() };
        let is_whole = line.flaw() == Some(Flaw::BeyondLimits) || salvage.takes_whole(&line);
        wire.has_garbled.fetch_or(!is_whole && resembles_message(&line), Relaxed);
        let payloads = if is_whole { vec![line] } else { salvage.push(&line) };
        payloads.iter().for_each(|payload| wire.route(payload));
        if let (Link::Stdio(link), false) = (&wire.link, wire.has_room()) {
            link.stop();
            wire.give_up();
            wire.inbox.close();
            break;
        }
    }
    // A reader with no listener would run on unchecked, and keep the process from being stopped.
    while lines.recv().await.is_some() {}
}

/// Also in UTF-16, or with Python's quotes.
pub fn resembles_message(line: &Payload) -> bool {
    let text = line.text().replace('\0', "");
    text.contains("\"jsonrpc\"") || text.contains("'jsonrpc'")
}

/// The id of a response that is legal JSON, but more than we can hold.
fn id_if_beyond_limits(payload: &Payload) -> Option<Value> {
    #[derive(serde::Deserialize)]
    struct Outline {
        id: Value,
        method: Option<String>,
    }

    let is_beyond = payload.flaw() == Some(Flaw::BeyondLimits);
    let Outline { id, method } = is_beyond.then(|| serde_json::from_slice(payload.bytes()).ok())??;
    method.is_none().then_some(id)
}

//! One connection of any transport: it sends what it is given, and hands out what comes back.

mod http;
mod inbox;
mod pending;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use self::inbox::{Heard, Inbox};
pub use self::pending::{Pending, Reply};
use super::RunError;
use super::features::Respondent;
use super::run::Run;
use crate::jsonrpc::{ErrorObject, Id, Kind, Message, Payload};
use crate::mcp::{Revision, headers};
use crate::rules::Salvage;
use crate::sys::lock;
use crate::transcript::Direction::ClientToServer;
use crate::transcript::Event;
use crate::transport::{FromChild, HttpLink, HttpRequest, OldSseLink, StdioLink, Tap, Target};

/// How long a process gets to leave where no rule says that it should.
const SHORT_GRACE: Duration = Duration::from_millis(500);
/// The bounds on how long it gets where one does. The rule blames no shorter wait.
const EXIT_GRACE: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(5));

pub struct Wire {
    pub respondent: Respondent,
    link: Link,
    inbox: Inbox,
    state: Mutex<State>,
    is_dead: AtomicBool,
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
            let (respondent, tasks, closing) = Default::default();
            Arc::new(Self { respondent, link, inbox: Inbox::default(), state, is_dead: false.into(), tasks, closing })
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

    pub fn give_up(&self) {
        self.is_dead.store(true, Relaxed);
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

    pub fn record_timeout(&self, probe: &str, id: &Value) {
        self.tap().for_probe(probe).record(ClientToServer, Event::Timeout { id: id.clone() });
    }

    pub async fn close(self: &Arc<Self>, patience: Duration) {
        if let Link::Stdio(link) = &self.link {
            let is_judged = self.revision().is_stateless() && !self.is_dead();
            link.shut_down(if is_judged { patience.clamp(EXIT_GRACE.0, EXIT_GRACE.1) } else { SHORT_GRACE }).await;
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
    fn receive(self: &Arc<Self>, payload: &Payload) -> Vec<Value> {
        let mut responses = Vec::new();
        for message in payload.messages() {
            match crate::rules::kind_of(message) {
                Some(Kind::Response) => responses.push(message.clone()),
                Some(Kind::Notification) => self.inbox.notify(message),
                Some(Kind::Request) if self.revision().has_handshake() => self.answer(message),
                _ => {}
            }
        }
        responses
    }

    fn answer(self: &Arc<Self>, request: &Value) {
        let method = request["method"].as_str().unwrap_or_default();
        let Some(id) = Id::of(request).filter(|_| !method.starts_with("notifications/")) else { return };
        let result = match method {
            "ping" => Some(Value::Object(Default::default())),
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
        for payload in if salvage.takes_whole(&line) { vec![line] } else { salvage.push(&line) } {
            wire.receive(&payload).into_iter().for_each(|response| wire.inbox.deliver(response));
        }
    }
}

//! What all the connections of one run share.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use http::StatusCode;

use super::Reply;
use super::connection::Connection;
use super::gaps::Gaps;
use super::inbox::FIRST_ID;
use super::pace::Pace;
use super::processes::Processes;
use super::spelling::Spelling;
use crate::client::clock::Clock;
use crate::mcp::{Revision, Tool, Unmatched};
use crate::net::url::is_loopback;
use crate::probe::Options;
use crate::probe::error::RunError;
use crate::rules::{self, Scope};
use crate::sys::lock;
use crate::transcript::TransportKind;
use crate::transport::{Endpoint, HttpRequest, Incoming, Link, Recorder, Tap, Target};

/// The least time that a second process, or a new session, gets for its first reply.
const SHORTEST_OPENING: Duration = Duration::from_secs(10);
/// A later start gets this many times what the first took, since it shares the machine with it.
const START_MARGIN: u32 = 3;

/// Hears what is being done.
pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

/// Hears which tools are about to be called, once for each revision.
pub type BeforeCalls = Arc<dyn Fn(&[Tool]) + Send + Sync>;

/// A proper request that the server has refused for want of credentials.
pub struct Denial {
    pub method: String,
    pub status: u16,
    pub challenge: String,
}

pub struct Run {
    pub target: Target,
    pub recorder: Recorder,
    pub options: Options,
    pub progress: Progress,
    pub before_calls: BeforeCalls,
    pub pace: Pace,
    pub gaps: Arc<Gaps>,
    pub is_remote: bool,
    /// The URL speaks the HTTP+SSE transport of 2024-11-05.
    pub is_old_sse: AtomicBool,
    pub spelling: Arc<Spelling>,
    /// The server refuses `initialize`, and serves other requests all the same.
    pub lacks_handshake: AtomicBool,
    /// It has listed a tool with a UI for a client that declared MCP Apps.
    pub has_shown_apps: AtomicBool,
    /// The server has declared it, in some revision.
    pub has_task_extension: AtomicBool,
    pub processes: Processes,
    /// The first one.
    pub denial: OnceLock<Denial>,
    /// The `WWW-Authenticate` header, or none, with which a probe's request without a token was refused.
    pub challenge: OnceLock<String>,
    /// An odd request got status 401 even with a new token, so no other is worth one.
    pub(super) refuses_odd_requests: AtomicBool,
    /// A pattern of the selection that matches no tool, for which the run was given up.
    pub unmatched: OnceLock<Unmatched>,
    /// How long the first process took to start, or the host to wake. Zero if it never answered.
    pub first_start: OnceLock<Duration>,
    /// A tool call was left running, and may be holding up a server that does one thing at a time.
    pub(super) has_slow_call: AtomicBool,
    /// Crashes, hangs and lost sessions so far.
    pub(super) breakdowns: AtomicUsize,
    name: String,
    pub(super) connections: Mutex<Vec<Arc<Connection>>>,
    ids: AtomicI64,
    done_once: Mutex<HashSet<&'static str>>,
}

impl Run {
    pub fn new(
        target: &Target,
        name: &str,
        recorder: &Recorder,
        options: &Options,
        progress: Progress,
        before_calls: BeforeCalls,
    ) -> Self {
        let is_remote = matches!(target, Target::Http(endpoint) if !is_loopback(&endpoint.url));
        Self {
            target: target.clone(),
            recorder: recorder.clone(),
            options: options.clone(),
            progress,
            before_calls,
            pace: Pace::new(is_remote),
            gaps: Arc::new(Gaps::new(recorder.clone())),
            is_remote,
            is_old_sse: false.into(),
            spelling: Arc::default(),
            lacks_handshake: false.into(),
            has_shown_apps: false.into(),
            has_task_extension: false.into(),
            processes: Processes::default(),
            denial: OnceLock::new(),
            challenge: OnceLock::new(),
            refuses_odd_requests: false.into(),
            unmatched: OnceLock::new(),
            first_start: OnceLock::new(),
            has_slow_call: false.into(),
            breakdowns: 0.into(),
            name: name.to_owned(),
            connections: Mutex::default(),
            ids: FIRST_ID.into(),
            done_once: Mutex::default(),
        }
    }

    pub fn with_processes(self, processes: Processes) -> Self {
        Self { processes, ..self }
    }

    pub fn next_id(&self) -> i64 {
        self.ids.fetch_add(1, Relaxed)
    }

    /// True only the first time that it is asked about this task, for what need not be done in each revision.
    pub fn is_first_to(&self, task: &'static str) -> bool {
        lock(&self.done_once).insert(task)
    }

    /// The rules that will be judged.
    pub fn scope(&self) -> Scope {
        Scope { only: self.options.only.clone(), ..Scope::default() }
    }

    /// Whether any rule that this pattern matches will be.
    pub fn judges(&self, pattern: &str) -> bool {
        let scope = self.scope();
        rules::all().any(|rule| rule.matches(pattern) && scope.includes(rule))
    }

    /// It begins now, and stands still while the login is renewed.
    pub fn clock(&self) -> Clock {
        Clock::start(match &self.target {
            Target::Http(endpoint) => endpoint.login.as_ref(),
            Target::Stdio(_) => None,
        })
    }

    pub fn deny(&self, method: &str, reply: &Reply) {
        let (status, challenge) = (reply.status.unwrap_or_default(), reply.challenge().to_owned());
        self.denial.get_or_init(|| Denial { method: method.to_owned(), status, challenge });
    }

    /// What the server wants of the user, if its refusal is about credentials.
    pub fn way_in(&self, status: u16, challenge: &str) -> Option<String> {
        let Target::Http(endpoint) = &self.target else { return None };
        endpoint.way_in(StatusCode::from_u16(status).ok()?, challenge)
    }

    /// Begins a connection in the transcript that no link carries.
    pub(super) fn open_tap(&self, endpoint: &Endpoint) -> Tap {
        self.recorder.open(&self.name, TransportKind::Http, endpoint.url.as_str())
    }

    pub fn transport(&self) -> TransportKind {
        match self.target {
            Target::Stdio(_) => TransportKind::Stdio,
            Target::Http(_) if self.is_old_sse.load(Relaxed) => TransportKind::Sse,
            Target::Http(_) => TransportKind::Http,
        }
    }

    /// How long a server that is up gets for the first reply on a connection.
    pub fn opening_timeout(&self) -> Duration {
        self.options.timeout.max(SHORTEST_OPENING)
    }

    /// How long a process gets to start, or a host to wake. The first start shows what later ones need.
    pub fn start_timeout(&self) -> Duration {
        match self.first_start.get() {
            Some(took) => self.options.start_timeout.min(*took * START_MARGIN + self.opening_timeout()),
            None => self.options.start_timeout,
        }
    }

    pub async fn open_old_sse(&self, endpoint: &Endpoint, get: HttpRequest) -> Result<(Link, Incoming), RunError> {
        let opening = Link::over_old_sse(endpoint, &self.recorder, &self.name, get);
        Ok(self.clock().within(self.options.timeout, opening).await.ok_or(RunError::NoEndpointEvent)??)
    }

    pub(super) async fn connect(&self, revision: Revision) -> Result<Arc<Connection>, RunError> {
        let connection = match self.transport() {
            TransportKind::Stdio => self.next_process().await?,
            _ => self.open().await?,
        };
        connection.link.set_revision(revision);
        lock(&self.connections).push(connection.clone());
        Ok(connection)
    }

    pub async fn start_spare_processes(&self, count: usize) {
        if self.transport() == TransportKind::Stdio {
            for _ in 0..count {
                // If it cannot be started, whoever needs it will hear why.
                let Ok(spare) = self.open().await else { return };
                self.processes.add_spare(spare);
            }
        }
    }

    async fn next_process(&self) -> Result<Arc<Connection>, RunError> {
        if self.processes.take_turns {
            for other in lock(&self.connections).iter() {
                other.has_made_way.store(!other.is_dead(), Relaxed);
            }
            self.close_all().await;
        }
        let spare = self.processes.next_beside(&lock(&self.connections));
        match spare {
            Some(spare) => Ok(spare),
            None => self.open().await,
        }
    }

    async fn open(&self) -> Result<Arc<Connection>, RunError> {
        let (link, incoming) = match &self.target {
            Target::Stdio(process) => {
                let (link, incoming) = Link::over_stdio(process, &self.recorder, &self.name)?;
                (link, Some(incoming))
            }
            Target::Http(endpoint) if self.is_old_sse.load(Relaxed) => {
                let (link, incoming) = self.open_old_sse(endpoint, HttpRequest::get_stream()).await?;
                (link, Some(incoming))
            }
            Target::Http(endpoint) => (Link::over_http(endpoint, &self.recorder, &self.name), None),
        };
        let connection = Arc::new(Connection::new(link, self.gaps.clone(), self.spelling.clone()));
        if let Some(incoming) = incoming {
            connection.read(incoming);
        }
        Ok(connection)
    }

    pub async fn close_all(&self) {
        let spares = self.processes.take_spares();
        lock(&self.connections).extend(spares);
        self.close_connections(|_| true).await;
    }

    pub async fn close_connections(&self, is_chosen: impl Fn(&Link) -> bool) {
        let chosen: Vec<_> = lock(&self.connections).extract_if(.., |connection| is_chosen(&connection.link)).collect();
        join_all(chosen.iter().map(|connection| connection.close(self.options.timeout))).await;
    }
}

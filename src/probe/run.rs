//! What all the connections of one run share: its settings, its pace, and why it fell short.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep, sleep_until};

use super::wire::Wire;
use super::{Options, TOO_MUCH_TRAFFIC};
use crate::net::url::is_loopback;
use crate::rules::{self, Scope};
use crate::sys::lock;
use crate::transport::{Recorder, Target};

/// Requests under way at once.
const LOCAL_WIDTH: usize = 8;
const REMOTE_WIDTH: usize = 4;

/// The least time that a second process, or a new session, gets for its first reply.
const SHORTEST_OPENING: Duration = Duration::from_secs(10);
/// A later start gets this many times what the first took, since it shares the machine with it.
const START_MARGIN: u32 = 3;
const MOST_NOTES: usize = 20;
/// Far from the ids that a server makes up, so that one of those is not taken for another request's.
const FIRST_ID: i64 = 1001;
/// In lockstep, the time that a server gets to read a line that draws no reply.
const SPACING: Duration = Duration::from_millis(100);

pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Run {
    pub target: Target,
    pub name: String,
    pub recorder: Recorder,
    pub options: Options,
    pub progress: Progress,
    pub is_remote: bool,
    /// The URL speaks the HTTP+SSE transport of 2024-11-05.
    pub is_old_sse: AtomicBool,
    /// A tool call was left running, and may be holding up a server that does one thing at a time.
    pub has_slow_call: AtomicBool,
    pub has_tried_counteroffer: AtomicBool,
    /// A method for which the server wanted credentials that we lack.
    pub denied: Mutex<Option<String>>,
    /// Crashes and hangs so far.
    pub breakdowns: AtomicUsize,
    /// Lines and events from the server so far.
    pub heard: Arc<AtomicUsize>,
    capitalizes: AtomicBool,
    is_in_lockstep: AtomicBool,
    first_start: OnceLock<Duration>,
    notes: Mutex<Vec<String>>,
    wires: Mutex<Vec<Arc<Wire>>>,
    ids: AtomicI64,
    slots: Semaphore,
    paused_until: Mutex<Option<Instant>>,
    incomplete: Mutex<Option<String>>,
    is_abandoned: AtomicBool,
}

impl Run {
    pub fn new(target: &Target, name: &str, recorder: &Recorder, options: &Options, progress: Progress) -> Self {
        let is_remote = matches!(target, Target::Http(endpoint) if !is_loopback(&endpoint.url));
        Self {
            target: target.clone(),
            name: name.to_owned(),
            recorder: recorder.clone(),
            options: options.clone(),
            progress,
            is_remote,
            is_old_sse: false.into(),
            has_slow_call: false.into(),
            has_tried_counteroffer: false.into(),
            denied: Mutex::default(),
            breakdowns: 0.into(),
            heard: Arc::default(),
            capitalizes: false.into(),
            is_in_lockstep: false.into(),
            first_start: OnceLock::new(),
            notes: Mutex::default(),
            wires: Mutex::default(),
            ids: FIRST_ID.into(),
            slots: Semaphore::new(if is_remote { REMOTE_WIDTH } else { LOCAL_WIDTH }),
            paused_until: Mutex::default(),
            incomplete: Mutex::default(),
            is_abandoned: false.into(),
        }
    }

    pub fn next_id(&self) -> Value {
        self.ids.fetch_add(1, Relaxed).into()
    }

    /// Whether a rule outside these areas will be judged.
    pub fn wants_more_than(&self, areas: &[&str]) -> bool {
        let scope = Scope { only: self.options.only.clone(), ..Scope::default() };
        rules::all().any(|rule| scope.includes(rule) && !areas.contains(&rule.area()))
    }

    /// Whether the names of headers go out as `Mcp-Method` rather than `mcp-method`.
    pub fn capitalizes(&self) -> bool {
        self.capitalizes.load(Relaxed)
    }

    pub fn capitalize(&self) {
        self.capitalizes.store(true, Relaxed);
    }

    pub fn is_in_lockstep(&self) -> bool {
        self.is_in_lockstep.load(Relaxed)
    }

    /// The server mixes up ids or lines. From now on it gets one at a time, so that the rest is still checked.
    pub fn go_in_lockstep(&self) {
        self.is_in_lockstep.store(true, Relaxed);
    }

    /// In lockstep, keeps the next line apart from one that draws no reply.
    pub async fn leave_space(&self) {
        if self.is_in_lockstep() {
            sleep(SPACING).await;
        }
    }

    /// How long a server that is up gets for the first reply on a connection.
    pub fn opening_timeout(&self) -> Duration {
        self.options.timeout.max(SHORTEST_OPENING)
    }

    /// How long a process gets to start, or a host to wake. Only the first start is an unknown.
    pub fn start_patience(&self) -> Duration {
        let again = self.first_start.get().map(|took| *took * START_MARGIN + self.opening_timeout());
        again.map_or(self.options.start_timeout, |again| again.min(self.options.start_timeout))
    }

    /// The wait for a start is over. `None` if it was in vain.
    pub fn has_started(&self, took: Option<Duration>) {
        self.first_start.get_or_init(|| took.unwrap_or_default());
    }

    /// Waits until one more request may go out.
    pub async fn slot(&self) -> Option<SemaphorePermit<'_>> {
        let slot = self.slots.acquire().await.ok();
        loop {
            let until = lock(&self.paused_until).filter(|until| *until > Instant::now());
            let Some(until) = until else { return slot };
            sleep_until(until).await;
        }
    }

    /// Holds back every request, since the server has asked for a rest.
    pub fn pause(&self, rest: Duration) {
        (self.progress)("waiting, as the server asks");
        let mut until = lock(&self.paused_until);
        *until = (*until).max(Some(Instant::now() + rest));
    }

    /// Tells the user of something that went unchecked in a run that is still worth its verdict.
    pub fn note(&self, note: impl AsRef<str>) {
        let (note, mut notes) = (self.recorder.redact(note.as_ref()), lock(&self.notes));
        if notes.len() < MOST_NOTES && !notes.contains(&note) {
            notes.push(note);
        }
    }

    /// Sorted, since probes run side by side.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = lock(&self.notes).clone();
        notes.sort_unstable();
        notes
    }

    /// The first reason is the one that the user sees.
    pub fn fall_short(&self, reason: impl Into<String>) {
        let reason = if self.recorder.is_full() { TOO_MUCH_TRAFFIC.into() } else { reason.into() };
        lock(&self.incomplete).get_or_insert_with(|| self.recorder.redact(&reason));
    }

    /// Nothing more is sent.
    pub fn abandon(&self, reason: impl Into<String>) {
        self.fall_short(reason);
        self.is_abandoned.store(true, Relaxed);
    }

    /// Ends the run if the connection has met a limit. A fresh one would only meet it again.
    pub fn heed_limits(&self, wire: &Wire) {
        wire.broken_limit().into_iter().for_each(|limit| self.abandon(format!("the server was given up: {limit}")));
    }

    pub fn is_abandoned(&self) -> bool {
        if self.recorder.is_full() {
            self.abandon(TOO_MUCH_TRAFFIC);
        }
        self.is_abandoned.load(Relaxed)
    }

    pub fn incomplete(&self) -> Option<String> {
        self.is_abandoned();
        lock(&self.incomplete).clone()
    }

    pub fn keep(&self, wire: &Arc<Wire>) {
        lock(&self.wires).push(wire.clone());
    }

    pub async fn close_wires(&self, which: impl Fn(&Wire) -> bool) {
        let wires: Vec<_> = lock(&self.wires).extract_if(.., |wire| which(wire)).collect();
        join_all(wires.iter().map(|wire| wire.close(self.options.timeout))).await;
    }
}

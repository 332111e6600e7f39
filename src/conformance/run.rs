//! What all the connections of one run share: its settings, its pace, and why it fell short.

use std::sync::atomic::{AtomicBool, AtomicI64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::Value;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep_until};

use super::Options;
use super::wire::Wire;
use crate::net::url::is_loopback;
use crate::rules::{self, Scope};
use crate::sys::lock;
use crate::transport::{Recorder, Target};

/// Requests under way at once.
const LOCAL_WIDTH: usize = 8;
const REMOTE_WIDTH: usize = 4;

pub type Progress = Arc<dyn Fn(&str) + Send + Sync>;

pub struct Run {
    pub target: Target,
    pub name: String,
    pub recorder: Recorder,
    pub options: Options,
    pub progress: Progress,
    /// The URL speaks the HTTP+SSE transport of 2024-11-05.
    pub is_old_sse: AtomicBool,
    /// A tool call was left running, and may be holding up a server that does one thing at a time.
    pub has_slow_call: AtomicBool,
    pub has_tried_counteroffer: AtomicBool,
    /// A method for which the server wanted credentials that we lack.
    pub denied: Mutex<Option<String>>,
    /// Crashes and hangs so far.
    pub breakdowns: AtomicUsize,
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
            is_old_sse: false.into(),
            has_slow_call: false.into(),
            has_tried_counteroffer: false.into(),
            denied: Mutex::default(),
            breakdowns: 0.into(),
            wires: Mutex::default(),
            ids: 1.into(),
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

    /// The first reason is the one that the user sees.
    pub fn fall_short(&self, reason: impl Into<String>) {
        lock(&self.incomplete).get_or_insert_with(|| self.recorder.redact(&reason.into()));
    }

    /// Nothing more is sent.
    pub fn abandon(&self, reason: impl Into<String>) {
        self.fall_short(reason);
        self.is_abandoned.store(true, Relaxed);
    }

    pub fn is_abandoned(&self) -> bool {
        if self.recorder.is_full() {
            self.abandon("the server sent more than a run can keep in memory");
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

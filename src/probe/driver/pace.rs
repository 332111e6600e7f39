//! How fast requests may go out, across all the connections of a run.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::{Instant, sleep, sleep_until};

use crate::sys::lock;

/// Requests under way at once.
const LOCAL_WIDTH: usize = 8;
const REMOTE_WIDTH: usize = 4;
/// In lockstep, the time that a server gets to read a line that draws no reply.
const SPACING: Duration = Duration::from_millis(100);

pub struct Pace {
    slots: Semaphore,
    paused_until: Mutex<Option<Instant>>,
    is_in_lockstep: AtomicBool,
}

impl Pace {
    pub fn new(is_remote: bool) -> Self {
        let slots = Semaphore::new(if is_remote { REMOTE_WIDTH } else { LOCAL_WIDTH });
        Self { slots, paused_until: Mutex::default(), is_in_lockstep: false.into() }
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

    /// Holds back every request, since the server has asked us to wait.
    pub fn pause(&self, wait: Duration) {
        let mut until = lock(&self.paused_until);
        *until = (*until).max(Some(Instant::now() + wait));
    }

    pub fn is_in_lockstep(&self) -> bool {
        self.is_in_lockstep.load(Relaxed)
    }

    /// For a server that mixes up ids or lines: it gets one request at a time, so that the rest is still checked.
    pub fn go_in_lockstep(&self) {
        self.is_in_lockstep.store(true, Relaxed);
    }

    /// In lockstep, keeps the next line apart from one that draws no reply.
    pub async fn leave_space(&self) {
        if self.is_in_lockstep() {
            sleep(SPACING).await;
        }
    }
}

//! A bare link, and what is known of its health.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::inbox::Inbox;
use super::stand_in::StandIn;
use crate::transport::{Ending, Link, Recorder};

/// How long a process that has hung gets to leave.
const HUNG_EXIT_GRACE: Duration = Duration::from_millis(500);
/// The bounds on how long any other gets. The rules blame no process that was given less, and they
/// judge what it prints as it leaves.
const SHORTEST_EXIT_GRACE: Duration = Duration::from_secs(2);
const LONGEST_EXIT_GRACE: Duration = Duration::from_secs(5);
/// Lines or events in one run. Our cases draw a few thousand at most.
const MOST_ARRIVALS: usize = 50_000;

pub struct Connection {
    pub link: Link,
    pub inbox: Inbox,
    pub stand_in: StandIn,
    /// A tool call was left running on it.
    pub(super) has_slow_call: AtomicBool,
    pub(super) has_sent_broken_message: AtomicBool,
    /// The tasks that read its replies and streams.
    pub(super) tasks: TaskTracker,
    pub(super) closing: CancellationToken,
    is_given_up: AtomicBool,
    arrivals: Arc<AtomicUsize>,
    recorder: Recorder,
}

impl Connection {
    /// `arrivals` counts the lines and events of the whole run.
    pub(super) fn new(link: Link, recorder: Recorder, arrivals: Arc<AtomicUsize>) -> Self {
        Self {
            link,
            inbox: Inbox::default(),
            stand_in: StandIn::default(),
            has_slow_call: false.into(),
            has_sent_broken_message: false.into(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            is_given_up: false.into(),
            arrivals,
            recorder,
        }
    }

    pub fn has_session(&self) -> bool {
        self.link.session_id().is_some()
    }

    /// Its process has ended or hangs, or its session has expired.
    pub fn is_dead(&self) -> bool {
        self.is_given_up.load(Relaxed) || self.ending().is_some()
    }

    pub fn give_up(&self) {
        self.is_given_up.store(true, Relaxed);
    }

    /// Its process has tried to respond, in a form that no client can read.
    pub fn has_garbled(&self) -> bool {
        self.has_sent_broken_message.load(Relaxed)
            || self.link.process().is_some_and(|process| process.lacks_last_newline())
    }

    /// How its process ended, with the end of its stderr.
    pub fn ending(&self) -> Option<Ending> {
        self.link.process()?.ending()
    }

    /// The limit of ours for which it is no longer read.
    pub fn broken_limit(&self) -> Option<String> {
        if self.arrivals.load(Relaxed) > MOST_ARRIVALS {
            return Some(format!("it sent more than the limit of {MOST_ARRIVALS} messages"));
        }
        self.ending()?.limit
    }

    pub async fn close(&self, timeout: Duration) {
        let grace = if self.is_dead() {
            HUNG_EXIT_GRACE
        } else if self.link.is_stateless() {
            timeout.clamp(SHORTEST_EXIT_GRACE, LONGEST_EXIT_GRACE)
        } else {
            SHORTEST_EXIT_GRACE
        };
        self.link.shut_down_process(grace).await;
        self.closing.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        if !self.is_dead() {
            self.link.for_probe("close").end_session(timeout).await;
        }
        self.give_up();
    }

    /// Counts a line or event. False once there have been too many, or the run holds all that it can.
    pub(super) fn count_arrival(&self) -> bool {
        self.arrivals.fetch_add(1, Relaxed) < MOST_ARRIVALS && !self.recorder.is_full()
    }
}

//! A bare link, and what is known of its health.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde_json::Value;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::gaps::Gaps;
use super::inbox::Inbox;
use super::leftovers::Leftovers;
use super::spelling::Spelling;
use super::stand_in::StandIn;
use crate::client::clock::Clock;
use crate::transcript::Event;
use crate::transport::{Ending, HttpRequest, Link};

/// How long a process that has hung gets to leave.
const HUNG_EXIT_GRACE: Duration = Duration::from_millis(500);
/// The bounds on how long any other gets. The rules blame no process that was given less, and they
/// judge what it prints as it leaves.
const SHORTEST_EXIT_GRACE: Duration = Duration::from_secs(2);
const LONGEST_EXIT_GRACE: Duration = Duration::from_secs(5);

pub struct Connection {
    pub link: Link,
    pub inbox: Inbox,
    pub stand_in: StandIn,
    pub(super) leftovers: Leftovers,
    /// A tool call was left running on it.
    pub(super) has_slow_call: AtomicBool,
    pub(super) has_sent_broken_message: AtomicBool,
    /// Its process has given a result.
    pub(super) has_served: AtomicBool,
    /// We closed it while it was well, for the sake of a process that cannot run beside it.
    pub(super) has_made_way: AtomicBool,
    /// The tasks that read its replies and streams.
    pub(super) tasks: TaskTracker,
    pub(super) closing: CancellationToken,
    pub(super) gaps: Arc<Gaps>,
    pub(super) spelling: Arc<Spelling>,
    is_given_up: AtomicBool,
}

impl Connection {
    pub(super) fn new(link: Link, gaps: Arc<Gaps>, spelling: Arc<Spelling>) -> Self {
        Self {
            link,
            inbox: Inbox::default(),
            stand_in: StandIn::default(),
            leftovers: Leftovers::default(),
            has_slow_call: false.into(),
            has_sent_broken_message: false.into(),
            has_served: false.into(),
            has_made_way: false.into(),
            tasks: TaskTracker::new(),
            closing: CancellationToken::new(),
            gaps,
            spelling,
            is_given_up: false.into(),
        }
    }

    /// It begins now, and stands still while the login is renewed.
    pub fn clock(&self) -> Clock {
        Clock::start(self.link.endpoint().and_then(|endpoint| endpoint.login.as_ref()))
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

    /// Notes in the transcript that the server as a whole has stopped answering, under the label that says how.
    pub(super) fn record_breakdown(&self, label: &str) {
        self.link.for_probe(label).record(Event::Timeout { id: Value::Null });
    }

    pub async fn close(self: &Arc<Self>, timeout: Duration) {
        self.cancel_leftovers().await;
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
        // The reader may have been stopped before it saw the end of its stream.
        self.inbox.close();
        if !self.is_dead() {
            self.link.for_probe("close").end_session_with(self.spelling.apply(HttpRequest::delete()), timeout).await;
        }
        self.give_up();
    }
}

//! Tells when a connection has been idle for too long.
//!
//! Hyper's own timeout covers neither HTTP/2 nor a client that stops inside the HTTP/2 preface.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use crate::sys::lock;

/// From the end of one reply to the end of the next request's head. It is longer than load balancers
/// keep a connection, so that they are the ones to close it.
const IDLE_TIME: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Activity(Arc<Mutex<State>>);

/// Lives from a request's head to the end of its reply.
pub struct OpenRequest(Activity);

struct State {
    open_requests: usize,
    /// When the connection is closed, unless a request is open.
    deadline: Instant,
}

impl Activity {
    /// The first request must arrive by `deadline`, and each later one within [`IDLE_TIME`] of the last reply.
    pub fn new(deadline: Instant) -> Self {
        Self(Arc::new(Mutex::new(State { open_requests: 0, deadline })))
    }

    pub fn open_request(&self) -> OpenRequest {
        lock(&self.0).open_requests += 1;
        OpenRequest(self.clone())
    }

    pub fn has_open_requests(&self) -> bool {
        lock(&self.0).open_requests > 0
    }

    pub async fn timed_out(&self) {
        while let Some(time) = self.next_check() {
            sleep_until(time).await;
        }
    }

    /// `None` once the deadline has passed.
    fn next_check(&self) -> Option<Instant> {
        let (state, now) = (lock(&self.0), Instant::now());
        let latest = now + IDLE_TIME;
        let time = if state.open_requests > 0 { latest } else { state.deadline.min(latest) };
        (time > now).then_some(time)
    }
}

impl Drop for OpenRequest {
    fn drop(&mut self) {
        let mut state = lock(&self.0.0);
        state.open_requests -= 1;
        state.deadline = Instant::now() + IDLE_TIME;
    }
}

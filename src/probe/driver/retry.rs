//! Sends a request on one connection, and again for as long as the server asks us to wait.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use super::connection::Connection;
use super::{Pending, Reply, Request};
use crate::mcp::method;
use crate::mcp::outcome::is_unavailable;
use crate::rules::show;
use crate::sys::lock;
use crate::transport::{HttpError, Retries};

impl Request {
    /// For the first request on a connection: it also waits for a process to start or a host to wake.
    pub async fn send_first(&self, connection: &Arc<Connection>) -> Reply {
        let (run, began) = (&self.session.run, Instant::now());
        let (pending, is_settled) = self.send_patiently(connection, run.start_timeout()).await;
        run.first_start.get_or_init(|| if is_settled { began.elapsed() } else { Duration::ZERO });
        if !is_settled {
            pending.time_out();
        }
        if !is_settled && run.processes.get_in_each_others_way() {
            run.gaps.abandon("a second process of the server never answered");
        }
        pending.reply
    }

    /// Gives the last try, and whether that settled in time.
    pub(super) async fn send_patiently(&self, connection: &Arc<Connection>, timeout: Duration) -> (Pending, bool) {
        let (run, mut retries, mut request) = (&self.session.run, Retries::begin(), self.clone());
        loop {
            let slot = run.pace.slot().await;
            let mut pending = request.dispatch(connection);
            let is_settled = self.await_reply(&mut pending, timeout).await;
            drop(slot);
            run.processes.watch(&lock(&run.connections));
            if connection.inbox.confuses_ids() {
                run.pace.go_in_lockstep();
            }
            if pending.id().is_null() {
                run.pace.leave_space().await;
            }
            self.report_limits(connection, &pending.reply);
            let Some(wait) = self.wait_before_retry(&pending.reply, &mut retries, timeout) else {
                return (pending, is_settled);
            };
            (run.progress)("waiting, as the server asks");
            run.pace.pause(wait);
            request = request.renumbered();
        }
    }

    /// How a note names it.
    pub(super) fn description(&self) -> String {
        match method::subject_member(self.method()).and_then(|member| self.message["params"].get(member)) {
            Some(name) => format!("`{}` of {}", self.method(), show(name)),
            None => format!("`{}`", self.method()),
        }
    }

    /// `None` if the reply is final, or the server has been waited for long enough. Then the user is told.
    fn wait_before_retry(&self, reply: &Reply, retries: &mut Retries, timeout: Duration) -> Option<Duration> {
        let (run, unavailable) = (&self.session.run, reply.status.filter(|status| is_unavailable(*status)));
        if !reply.is_rate_limited() && unavailable.is_none() {
            return None;
        }
        // One tool may pass on the limit of a service behind it, and a gateway may fail one request and
        // serve the others. Neither is worth the long wait that a limit on the whole server gets.
        let is_general = reply.asked_wait.is_some() || (reply.is_rate_limited() && !self.has_subject());
        let budget = if is_general { run.options.start_timeout } else { timeout };
        let wait = retries.next_wait(reply.asked_wait, budget).filter(|_| !run.gaps.is_abandoned());
        match (wait, unavailable) {
            (Some(_), _) => {}
            (None, Some(status)) => run.gaps.fall_short(format!("{} kept getting status {status}", self.description())),
            (None, None) if is_general => {
                run.gaps.abandon("the server's rate limit did not lift in time; try again later, or with --only");
            }
            (None, None) => {
                run.gaps.note(format!("{} kept meeting a rate limit, so it was not judged", self.description()));
            }
        }
        wait
    }

    /// A host that has begun its reply is awake, so a reply that drips does not get the time for waking.
    async fn await_reply(&self, pending: &mut Pending, timeout: Duration) -> bool {
        let when_awake = self.session.run.opening_timeout();
        if !self.session.is_http() || timeout <= when_awake {
            return pending.settle(timeout).await;
        }
        let has_begun = pending.head(timeout).await.is_some();
        pending.settle(if has_begun { when_awake } else { Duration::ZERO }).await
    }

    fn report_limits(&self, connection: &Connection, reply: &Reply) {
        let run = &self.session.run;
        run.gaps.heed_limits(connection.ending());
        if let Some(HttpError::TooLong(limit)) = &reply.failure {
            run.gaps.abandon(format!("the reply to {} was not read: {limit}", self.description()));
        } else if reply.is_beyond_limits {
            let reason = format!("the reply to {} {}", self.description(), Reply::BEYOND_LIMITS);
            // Without a list, whole areas go unchecked.
            if self.has_subject() { run.gaps.note(reason) } else { run.gaps.fall_short(reason) }
        }
    }

    /// It is about one tool, prompt or resource.
    fn has_subject(&self) -> bool {
        method::subject_member(self.method()).is_some()
    }
}

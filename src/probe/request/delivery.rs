//! Sees a request through rate limits, crashes and hangs.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Request;
use crate::jsonrpc::Code;
use crate::mcp::method;
use crate::mcp::outcome::is_unavailable;
use crate::probe::session::Session;
use crate::probe::wire::{Pending, Reply, Wire};
use crate::rules::features::may_run_tool;
use crate::sys::lock;
use crate::transcript::TransportKind;
use crate::transport::HttpError;

const FIRST_REST: Duration = Duration::from_millis(250);
const LONGEST_REST: Duration = Duration::from_secs(8);

/// How one try ended.
enum Attempt {
    Done(Reply),
    /// The server crashed or hung, and something else under way may have been the cause.
    Disturbed,
}

/// Side by side, as far as the run's pace allows.
pub async fn send_all(requests: impl IntoIterator<Item = Request>) {
    futures_util::future::join_all(requests.into_iter().map(Request::send)).await;
}

impl Request {
    /// Waits for the reply. What a crash or a hang cuts short is sent once more, by itself.
    pub async fn send(self) -> Reply {
        let turn = self.session.line.turn.read().await;
        if !self.session.run.is_in_lockstep()
            && let Attempt::Done(reply) = self.attempt(false).await
        {
            return reply;
        }
        drop(turn);
        self.renumbered().send_alone().await
    }

    /// Waits for the reply, with nothing else under way on the connection.
    pub async fn send_alone(self) -> Reply {
        let _turn = self.session.line.turn.write().await;
        match self.attempt(true).await {
            Attempt::Done(reply) => reply,
            Attempt::Disturbed => Reply::default(),
        }
    }

    /// Sends it and leaves the waiting to the caller. `None` if it was not sent.
    pub async fn start(self) -> Option<Pending> {
        let _turn = self.session.line.turn.read().await;
        let _slot = self.session.run.slot().await;
        let wire = self.session.live_wire().await.filter(|_| self.is_allowed())?;
        Some(self.dispatch(&wire))
    }

    /// Sends it with nothing else under way, and then a request, whose reply shows that the server
    /// has read it and lives. For input that may draw no reply.
    pub async fn send_fenced(self) -> Option<Pending> {
        let _turn = self.session.line.turn.write().await;
        let wire = self.session.live_wire().await?;
        let mut pending = self.dispatch(&wire);
        if self.session.transport() != TransportKind::Stdio {
            pending.head(self.session.timeout()).await;
        }
        self.session.run.leave_space().await;
        self.session.trivial().attempt_on(&wire, true).await;
        Some(pending)
    }

    /// One try on this very connection, waiting out a rate limit, a start and a waking host.
    pub async fn send_on(&self, wire: &Arc<Wire>) -> Reply {
        let (run, began) = (&self.session.run, Instant::now());
        let (mut pending, is_settled) = self.persist(wire, run.start_patience()).await;
        run.has_started(is_settled.then(|| began.elapsed()));
        if !is_settled {
            pending.time_out();
        }
        std::mem::take(&mut pending.reply)
    }

    pub fn dispatch(&self, wire: &Arc<Wire>) -> Pending {
        wire.send(&self.session.probe, self.render(wire))
    }

    async fn attempt(&self, is_alone: bool) -> Attempt {
        match self.session.live_wire().await.filter(|_| self.is_allowed()) {
            Some(wire) => self.attempt_on(&wire, is_alone).await,
            None => Attempt::Done(Reply::default()),
        }
    }

    async fn attempt_on(&self, wire: &Arc<Wire>, is_alone: bool) -> Attempt {
        let (session, run) = (&self.session, &self.session.run);
        let (mut pending, is_settled) = self.persist(wire, session.patience(wire)).await;
        if !is_settled && may_run_tool(self.method(), &self.message["params"]) {
            run.has_slow_call.store(true, Relaxed);
            wire.has_slow_call.store(true, Relaxed);
            run.note(format!("{} outlasted --timeout, so its result was not judged", self.subject()));
            pending.time_out();
        } else if !is_settled && !self.confirm_silence(wire, &mut pending, is_alone).await {
            return Attempt::Disturbed;
        } else if is_alone && pending.reply.broke_unanswered() {
            pending = self.confirm_break(wire).await;
        }
        let reply = std::mem::take(&mut pending.reply);
        let is_plain = self.headers.is_empty() && self.instead.is_none() && !self.anonymous;
        match (reply.status, &reply.failure) {
            (_, Some(HttpError::Unreachable(cause))) => run.abandon(format!("the server went away: {cause}")),
            (_, Some(HttpError::Broken(_))) if !is_alone => return Attempt::Disturbed,
            (Some(401), _) if is_plain => _ = lock(&run.denied).get_or_insert_with(|| self.method().to_owned()),
            (Some(404), _) if is_plain && wire.has_session() && reply.code() != Some(Code::METHOD_NOT_FOUND) => {
                let has_expired = session.has_expired(wire).await;
                if has_expired && !is_alone {
                    return Attempt::Disturbed;
                }
            }
            _ if reply.response.is_none() && wire.is_dead() && !is_alone => return Attempt::Disturbed,
            _ => {}
        }
        if let (method::TOOLS_LIST, Some(listing)) = (self.method(), reply.result()) {
            session.learn_tools(listing);
        }
        Attempt::Done(reply)
    }

    /// The request may only have been queued behind others, so its silence counts once the
    /// server has answered a later one, or if there were no others. False if it stays unclear.
    async fn confirm_silence(&self, wire: &Arc<Wire>, pending: &mut Pending, is_alone: bool) -> bool {
        let (session, run) = (&self.session, &self.session.run);
        let mut later = session.trivial().dispatch(wire);
        let is_alive = tokio::select! {
            biased;
            () = pending.settled() => return true,
            is_alive = later.settle(session.timeout()) => is_alive,
        };
        let is_own_process = session.transport() == TransportKind::Stdio;
        let is_held_up = if is_own_process { &wire.has_slow_call } else { &run.has_slow_call }.load(Relaxed);
        let is_clear = is_alive || (is_alone && !is_held_up);
        if is_clear {
            pending.time_out();
        }
        if !is_alive && is_own_process {
            wire.give_up();
        } else if !is_alive && is_alone {
            run.abandon("the server stopped answering; if it is only slow, raise --timeout");
        }
        is_clear
    }

    /// A request may cross the closing of an idle connection, and far away a firewall may cut it.
    /// So a break counts only nearby, once old connections are gone, and if the server lives on.
    async fn confirm_break(&self, wire: &Arc<Wire>) -> Pending {
        let session = &self.session;
        sleep(FIRST_REST).await;
        let (pending, _) = self.clone().renumbered().persist(wire, session.timeout()).await;
        if pending.reply.broke_unanswered() {
            let mut later = session.trivial().dispatch(wire);
            if !session.run.is_remote && later.settle(session.timeout()).await && later.reply.response.is_some() {
                pending.time_out();
            } else {
                session.run.note(format!("{} kept losing its connection, so it was not judged", self.subject()));
            }
        }
        pending
    }

    /// Sends until the server stops asking for a rest. True if the last try settled in time.
    async fn persist(&self, wire: &Arc<Wire>, patience: Duration) -> (Pending, bool) {
        let (run, began, mut rest) = (&self.session.run, Instant::now(), FIRST_REST);
        let mut request = self.clone();
        loop {
            let slot = run.slot().await;
            let mut pending = request.dispatch(wire);
            let is_settled = self.await_reply(&mut pending, patience).await;
            drop(slot);
            if wire.confuses_ids() {
                run.go_in_lockstep();
            }
            if pending.id.is_null() {
                run.leave_space().await;
            }
            let reply = &pending.reply;
            self.report_limits(wire, reply);
            if !reply.is_rate_limited() && !reply.status.is_some_and(is_unavailable) {
                return (pending, is_settled);
            }
            let wait = reply.rest.unwrap_or(rest);
            // A tool may pass on the limit of a service behind it, and a gateway that fails one
            // request and serves the others is not waking up.
            let is_general = reply.rest.is_some() || (reply.is_rate_limited() && !self.names_something());
            let budget = if is_general { run.options.start_timeout } else { patience };
            if began.elapsed().saturating_add(wait) > budget || run.is_abandoned() {
                match reply.status.filter(|status| is_unavailable(*status)) {
                    Some(status) => run.fall_short(format!("{} kept getting status {status}", self.subject())),
                    None if is_general => {
                        run.abandon("the server's rate limit did not lift in time; try again later, or with --only");
                    }
                    None => run.note(format!("{} kept meeting a rate limit, so it was not judged", self.subject())),
                }
                return (pending, is_settled);
            }
            run.pause(wait);
            rest = (rest * 2).min(LONGEST_REST);
            request = request.renumbered();
        }
    }

    /// A host that has begun its reply is awake, so a reply that drips does not get the time for waking.
    async fn await_reply(&self, pending: &mut Pending, patience: Duration) -> bool {
        let when_awake = self.session.run.opening_timeout();
        if self.session.transport() != TransportKind::Http || patience <= when_awake {
            return pending.settle(patience).await;
        }
        let has_begun = pending.head(patience).await.is_some();
        pending.settle(if has_begun { when_awake } else { Duration::ZERO }).await
    }

    fn report_limits(&self, wire: &Wire, reply: &Reply) {
        let run = &self.session.run;
        run.heed_limits(wire);
        if let Some(HttpError::TooLong(limit)) = &reply.failure {
            run.abandon(format!("the reply to {} was not read: {limit}", self.subject()));
        } else if reply.is_beyond_limits {
            let reason = format!("the reply to {} {}", self.subject(), Reply::BEYOND_LIMITS);
            // Without a list, whole areas go unchecked.
            if self.names_something() { run.note(reason) } else { run.fall_short(reason) }
        }
    }

    /// It is about one tool, prompt or resource.
    fn names_something(&self) -> bool {
        method::subject_member(self.method()).is_some()
    }

    fn subject(&self) -> String {
        match method::subject_member(self.method()).and_then(|member| self.message["params"].get(member)) {
            Some(name) => format!("`{}` of {}", self.method(), crate::rules::show(name)),
            None => format!("`{}`", self.method()),
        }
    }
}

impl Session {
    /// How long a request may take, which is longer on a process that may still be starting.
    pub fn patience(&self, wire: &Wire) -> Duration {
        let is_starting = self.transport() == TransportKind::Stdio && !wire.has_answered();
        if is_starting { self.run.start_patience() } else { self.timeout() }
    }

    /// Whether a 404 meant that the server has ended the session. If so, the next request opens another.
    async fn has_expired(&self, wire: &Arc<Wire>) -> bool {
        let mut ping = self.trivial().dispatch(wire);
        let has_expired = ping.settle(self.timeout()).await && ping.reply.status == Some(404);
        if has_expired {
            wire.give_up();
        }
        has_expired
    }
}

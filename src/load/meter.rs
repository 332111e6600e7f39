//! Counts each call as it ends. All lanes share one meter.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::failure::{Failure, Failures, Kind};
use super::latencies::Latencies;
use super::marks::Marks;
use super::timeline::Timeline;
use crate::client::Measuring;
use crate::sys::lock;
use crate::transport::Recorder;

/// A server that has taken no connection for this long is gone. A quick restart does not end the run.
const LONGEST_OUTAGE: Duration = Duration::from_secs(3);

pub struct Meter {
    pub start: Instant,
    pub marks: Marks,
    /// Cancelled when no more turns may begin.
    pub stop: CancellationToken,
    skims: Arc<AtomicBool>,
    recorder: Recorder,
    tally: Mutex<Tally>,
}

#[derive(Clone)]
pub struct Tally {
    pub steps: Vec<StepTally>,
    pub failures: Failures,
    /// Answers that reached the wrong request, or none.
    pub misdirected: Failures,
    pub timeline: Timeline,
    pub last_answer: Instant,
    /// Since when no call has reached the server, and why.
    pub outage: Option<(Instant, String)>,
    pub cut: Option<(Instant, Cut)>,
    /// At a fixed rate: the turns that were due, those that found every lane busy, and how late the others began.
    pub turns: u64,
    pub queued: u64,
    pub lateness: Latencies,
}

#[derive(Clone)]
pub struct StepTally {
    pub latencies: Latencies,
    pub errors: u64,
    /// Each counts as a call that failed, and has no latency.
    pub failed_waits: u64,
}

/// Why a run ended before its time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cut {
    Interrupted,
    /// With the cause, which may have several lines.
    ServerGone(String),
}

/// A call in flight. One that is dropped counts as unanswered, so that no call vanishes.
pub struct OpenCall<'a> {
    meter: &'a Meter,
    step: usize,
    since: Option<Instant>,
}

impl Meter {
    pub fn start(steps: usize, recorder: Recorder) -> Self {
        let start = Instant::now();
        let tally = Tally {
            steps: vec![StepTally { latencies: Latencies::fine(), errors: 0, failed_waits: 0 }; steps],
            turns: 0,
            failures: Failures::default(),
            misdirected: Failures::default(),
            timeline: Timeline::new(),
            last_answer: start,
            outage: None,
            cut: None,
            queued: 0,
            lateness: Latencies::coarse(),
        };
        let (marks, stop) = (Marks::new(steps), CancellationToken::new());
        Self { start, marks, stop, skims: Arc::default(), recorder, tally: Mutex::new(tally) }
    }

    /// The call's latency counts from `since`.
    pub fn begin(&self, step: usize, since: Instant) -> OpenCall<'_> {
        OpenCall { meter: self, step, since: Some(since) }
    }

    /// What makes a client tell this meter of the answers that belong to no request.
    pub fn measuring(self: &Arc<Self>) -> Measuring {
        let (meter, skims) = (self.clone(), self.skims.clone());
        Measuring { on_stray: Arc::new(move |stray| meter.add_misdirected(&Failure::of_stray(stray))), skims }
    }

    /// From now on, the clients do not read what a tool's success says.
    pub fn begin_to_skim(&self) {
        self.skims.store(true, Ordering::Release);
    }

    /// Counts turns that never began, each as one failed call that has waited so long.
    pub fn add_unsent(&self, failure: &Failure, waited: Duration, count: u64) {
        let tally = &mut *self.tally();
        tally.steps[0].latencies.add(waited, count);
        tally.steps[0].errors += count;
        tally.turns += count;
        tally.failures.add(failure, Some(0), count, &self.recorder);
    }

    /// For a step that sends nothing. Gives back how it failed.
    pub fn add_failed_wait(&self, step: usize, failure: &Failure) -> Result<(), Kind> {
        let mut tally = self.tally();
        tally.steps[step].failed_waits += 1;
        self.add_failure(tally, step, failure, Instant::now());
        Err(failure.kind)
    }

    /// Ends the run early. The first cause stays.
    pub fn cut(&self, cut: Cut) {
        self.tally().cut.get_or_insert((Instant::now(), cut));
        self.stop.cancel();
    }

    pub fn tally(&self) -> MutexGuard<'_, Tally> {
        lock(&self.tally)
    }

    fn add_misdirected(&self, failure: &Failure) {
        self.tally().misdirected.add(failure, None, 1, &self.recorder);
    }

    fn add(&self, step: usize, since: Instant, failure: Option<&Failure>) {
        let now = Instant::now();
        let mut tally = self.tally();
        tally.steps[step].latencies.add(now - since, 1);
        tally.timeline.add(now - self.start, now - since, failure.is_some());
        if failure.is_none_or(|failure| failure.kind.is_answer()) {
            (tally.last_answer, tally.outage) = (now, None);
        }
        if let Some(failure) = failure {
            self.add_failure(tally, step, failure, now);
        }
    }

    fn add_failure(&self, mut tally: MutexGuard<'_, Tally>, step: usize, failure: &Failure, now: Instant) {
        tally.steps[step].errors += 1;
        tally.failures.add(failure, Some(step), 1, &self.recorder);
        let is_gone = match failure.kind {
            Kind::Closed => true,
            Kind::Unreachable => {
                let (began, _) = tally.outage.get_or_insert_with(|| (now, failure.message.clone()));
                now - *began >= LONGEST_OUTAGE
            }
            _ => false,
        };
        drop(tally);
        if is_gone {
            self.cut(Cut::ServerGone(failure.message.clone()));
        }
        // The client has told of those that it can see itself.
        if failure.kind == Kind::WrongContent {
            self.add_misdirected(failure);
        }
    }
}

impl StepTally {
    pub fn calls(&self) -> u64 {
        self.latencies.count() + self.failed_waits
    }
}

impl OpenCall<'_> {
    /// Gives back how it failed, if it did.
    pub fn end(mut self, outcome: Result<(), Failure>) -> Result<(), Kind> {
        if let Some(since) = self.since.take() {
            self.meter.add(self.step, since, outcome.as_ref().err());
        }
        outcome.map_err(|failure| failure.kind)
    }

    /// For a step that turns out to have nothing to send.
    pub fn withdraw(mut self) {
        self.since = None;
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        if let Some(since) = self.since {
            let failure = Failure::new(Kind::Unanswered, "the run was ended while the call waited for its answer");
            self.meter.add(self.step, since, Some(&failure));
        }
    }
}

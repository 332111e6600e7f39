//! What a run has measured.

use std::time::Duration;

use super::failure::{Counted, Kind};
use super::latencies::{Latencies, Percentiles};
use super::meter::{Cut, Meter, StepTally, Tally};
use super::plan::Plan;
use super::timeline::Moment;
use super::tool_counts::Doubt;
use crate::mcp::ToolUse;

/// From this share of busy time on, calls wait for our threads about as long as for the server.
const TOO_BUSY: f64 = 0.7;
/// A start that is less late than this is the timer's ordinary error.
const NOTABLY_LATE: Duration = Duration::from_millis(5);

/// Every call counts in `calls` and in `latency`: those that failed too, and those that were due and never sent.
pub struct Figures {
    pub plan: Plan,
    /// From the start to the end of the load, or to the last answer if that came later.
    pub elapsed: Duration,
    pub calls: u64,
    pub errors: u64,
    pub latency: Percentiles,
    pub steps: Vec<StepFigures>,
    /// One for each tool that the server listed.
    pub tools: Vec<ToolUse>,
    pub doubts: Vec<Doubt>,
    pub failures: Vec<Counted>,
    pub misdirected: Vec<Counted>,
    /// How many answers could be matched to a request by their content as well as by their id.
    pub content_checked: u64,
    pub timeline: Vec<Moment>,
    pub cut: Option<Cut>,
    /// When the load ended, counted from its start.
    pub ended_after: Duration,
    pub openings: Openings,
    /// At a fixed rate, the turns that were due.
    pub turns: u64,
    /// At a fixed rate, the turns that were held back because every lane was busy.
    pub queued: u64,
    /// At a fixed rate, how late the other turns began.
    pub lateness: Percentiles,
    /// The share of the time in which our own threads were busy.
    pub busy_share: f64,
}

pub struct StepFigures {
    pub name: String,
    /// Whether `latency` says anything. For a step that only waits, it does not.
    pub is_timed: bool,
    pub calls: u64,
    pub errors: u64,
    pub latency: Percentiles,
}

/// The sessions that were opened before the load began.
#[derive(Default)]
pub struct Openings {
    pub opened: usize,
    pub failed: usize,
    /// Why the first of those failed: one printable line, free of credentials.
    pub cause: Option<String>,
    /// It includes finding the server's era, and any waking.
    pub first: Duration,
    /// Of the others, or of the first if there are no others.
    pub latency: Percentiles,
}

/// The figures so far.
pub struct Progress {
    pub elapsed: Duration,
    pub calls: u64,
    pub errors: u64,
    pub latency: Percentiles,
    pub commonest_failure: Option<Counted>,
}

impl Figures {
    /// With no openings, no tools and no strain.
    pub(super) fn of(meter: &Meter, plan: Plan, step_names: Vec<String>) -> Self {
        let tally = meter.tally().clone();
        let (latencies, calls, errors) = totals(&tally);
        let ended_after = tally.cut.as_ref().map_or(plan.duration, |(at, _)| plan.duration.min(*at - meter.start));
        let steps = step_names.into_iter().zip(&tally.steps).map(|(name, step)| StepFigures {
            name,
            calls: step.calls(),
            is_timed: step.latencies.count() > 0,
            errors: step.errors,
            latency: step.latencies.percentiles(),
        });
        Self {
            plan,
            elapsed: ended_after.max(tally.last_answer - meter.start),
            calls,
            turns: tally.turns,
            errors,
            latency: latencies.percentiles(),
            steps: steps.collect(),
            tools: Vec::new(),
            doubts: Vec::new(),
            failures: tally.failures.sorted(),
            misdirected: tally.misdirected.sorted(),
            content_checked: meter.marks.checked(),
            timeline: tally.timeline.into_moments(ended_after),
            cut: tally.cut.map(|(_, cut)| cut),
            ended_after,
            openings: Openings::default(),
            queued: tally.queued,
            lateness: tally.lateness.percentiles(),
            busy_share: 0.0,
        }
    }

    pub fn succeeded(&self) -> u64 {
        self.calls - self.errors
    }

    /// Of the calls that were sent.
    pub fn per_second(&self) -> f64 {
        self.rate_of(self.calls - self.count(Kind::NotSent))
    }

    pub fn succeeded_per_second(&self) -> f64 {
        self.rate_of(self.succeeded())
    }

    pub fn error_percent(&self) -> f64 {
        100.0 * self.errors as f64 / self.calls.max(1) as f64
    }

    pub fn count(&self, kind: Kind) -> u64 {
        self.failures.iter().filter(|counted| counted.kind == kind).map(|counted| counted.count).sum()
    }

    pub fn misdirected_count(&self) -> u64 {
        self.misdirected.iter().map(|counted| counted.count).sum()
    }

    pub fn was_too_busy(&self) -> bool {
        self.busy_share >= TOO_BUSY
    }

    /// Whether our own late starts make up a good part of the p99.
    pub fn was_too_late(&self) -> bool {
        self.lateness.p99 >= NOTABLY_LATE.max(self.latency.p99 / 4)
    }

    /// Whether the figures may say more about mcp-lab and this computer than about the server.
    pub fn was_generator_the_limit(&self) -> bool {
        self.was_too_busy() || self.was_too_late() || self.count(Kind::OwnLimit) > 0
    }

    fn rate_of(&self, calls: u64) -> f64 {
        calls as f64 / self.elapsed.as_secs_f64().max(0.001)
    }
}

impl Progress {
    pub(super) fn of(meter: &Meter) -> Self {
        let tally = meter.tally();
        let (latencies, calls, errors) = totals(&tally);
        let commonest_failure = tally.failures.sorted().into_iter().next();
        drop(tally);
        Self { elapsed: meter.start.elapsed(), calls, errors, latency: latencies.percentiles(), commonest_failure }
    }
}

/// The latencies, the calls and the errors of all steps.
fn totals(tally: &Tally) -> (Latencies, u64, u64) {
    let mut latencies = Latencies::fine();
    for step in &tally.steps {
        latencies.absorb(&step.latencies);
    }
    (latencies, tally.steps.iter().map(StepTally::calls).sum(), tally.steps.iter().map(|step| step.errors).sum())
}

//! When each turn is due at a fixed rate. It is a counter and no queue, so a backlog takes no memory.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use tokio::time::Instant;

pub struct Schedule {
    start: Instant,
    rate: f64,
    /// How many turns the whole run has.
    length: u64,
    next: AtomicU64,
}

impl Schedule {
    pub fn new(start: Instant, rate: f64, duration: Duration) -> Self {
        Self { start, rate, length: turns_within(duration, rate), next: AtomicU64::new(0) }
    }

    /// When the first turn that nobody has taken is due, which may be long ago. `None` after the last.
    pub fn take(&self) -> Option<Instant> {
        let turn = self.next.fetch_add(1, Relaxed);
        (turn < self.length).then(|| self.due(turn))
    }

    /// The turns that were due before `end`, and that nobody has taken.
    pub fn missed(&self, end: Instant) -> Range<u64> {
        let due = turns_within(end - self.start, self.rate).min(self.length);
        self.next.load(Relaxed).min(due)..due
    }

    pub fn due(&self, turn: u64) -> Instant {
        self.start + Duration::from_secs_f64(turn as f64 / self.rate)
    }
}

/// The first turn is due at once.
fn turns_within(time: Duration, rate: f64) -> u64 {
    // Without the margin, 0.07 s at 100 a second would make 8 turns.
    (time.as_secs_f64() * rate * (1.0 - 1e-14)).ceil() as u64
}

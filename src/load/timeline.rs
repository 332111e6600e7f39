//! The figures over time. However long the run is, it has a bounded number of slots.

use std::time::Duration;

use super::latencies::{Latencies, Percentiles};

const FIRST_WIDTH: Duration = Duration::from_millis(100);
const MOST_SLOTS: usize = 128;
/// Slots with fewer calls than this make a plot of noise, so they are merged while enough of them remain.
const ENOUGH_CALLS: u64 = 25;
const ENOUGH_SLOTS: usize = 16;

#[derive(Clone)]
pub struct Timeline {
    width: Duration,
    slots: Vec<Slot>,
}

#[derive(Clone)]
struct Slot {
    latencies: Latencies,
    errors: u64,
}

/// The calls that ended in one span of the run.
#[derive(Clone, Debug)]
pub struct Moment {
    pub start: Duration,
    pub end: Duration,
    pub calls: u64,
    pub errors: u64,
    pub latency: Percentiles,
}

impl Timeline {
    pub fn new() -> Self {
        Self { width: FIRST_WIDTH, slots: Vec::new() }
    }

    /// `at` is when the call ended, counted from the start of the run.
    pub fn add(&mut self, at: Duration, latency: Duration, has_failed: bool) {
        let slot = self.slot_at(at);
        slot.latencies.add(latency, 1);
        slot.errors += u64::from(has_failed);
    }

    /// Reaches at least to `end`, so that a silence at the end shows.
    pub fn into_moments(mut self, end: Duration) -> Vec<Moment> {
        self.slot_at(end.saturating_sub(Duration::from_nanos(1)));
        let calls: u64 = self.slots.iter().map(|slot| slot.latencies.count()).sum();
        while self.slots.len() > ENOUGH_SLOTS && calls / (self.slots.len() as u64) < ENOUGH_CALLS {
            self.widen();
        }
        let moment = |(slot, index): (&Slot, u32)| Moment {
            start: self.width * index,
            end: self.width * (index + 1),
            calls: slot.latencies.count(),
            errors: slot.errors,
            latency: slot.latencies.percentiles(),
        };
        self.slots.iter().zip(0..).map(moment).collect()
    }

    fn slot_at(&mut self, at: Duration) -> &mut Slot {
        while at >= self.width * MOST_SLOTS as u32 {
            self.widen();
        }
        let index = (at.as_nanos() / self.width.as_nanos()) as usize;
        if index >= self.slots.len() {
            self.slots.resize_with(index + 1, || Slot { latencies: Latencies::coarse(), errors: 0 });
        }
        &mut self.slots[index]
    }

    /// Merges each slot with its neighbour.
    fn widen(&mut self) {
        let mut narrow = std::mem::take(&mut self.slots).into_iter();
        while let Some(mut first) = narrow.next() {
            if let Some(second) = narrow.next() {
                first.latencies.absorb(&second.latencies);
                first.errors += second.errors;
            }
            self.slots.push(first);
        }
        self.width *= 2;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_day_fits_in_the_slots_and_loses_no_call() {
        let (mut timeline, seconds) = (Timeline::new(), Duration::from_secs);
        for second in 0..86_400 {
            timeline.add(seconds(second), seconds(if second == 50_000 { 9 } else { 1 }), second % 100 == 0);
        }
        let moments = timeline.into_moments(seconds(86_400));
        assert!((MOST_SLOTS / 2..=MOST_SLOTS).contains(&moments.len()));
        assert_eq!(moments.iter().map(|moment| moment.calls).sum::<u64>(), 86_400);
        assert_eq!(moments.iter().map(|moment| moment.errors).sum::<u64>(), 864);
        let slow = moments.iter().find(|moment| moment.latency.max == seconds(9)).unwrap();
        assert!((slow.start..slow.end).contains(&seconds(50_000)));
    }
}

//! What calling one tool has cost in time.
//!
//! Only coarse counts are kept, so that a few milliseconds more or less do not change which calls a seed sends.

use std::time::Duration;

use super::failure::Kind;
use super::judge::Ending;

const SLOW: Duration = Duration::from_millis(500);
const FEWEST_SLOW_CALLS: u32 = 3;
/// Each costs the whole timeout, and each crash a new start, so after this many the tool is left alone.
const MOST_TIMEOUTS: u32 = 4;
const MOST_CRASHES: u32 = 15;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    quick_calls: u32,
    slow_calls: u32,
    timeouts: u32,
    crashes: u32,
}

impl Cost {
    pub fn count(&mut self, ending: &Ending) {
        let count = match &ending.failure {
            Some(failure) if failure.kind == Kind::Crash => &mut self.crashes,
            _ if ending.is_server_spent => &mut self.timeouts,
            _ if ending.took >= SLOW => &mut self.slow_calls,
            _ => &mut self.quick_calls,
        };
        *count = count.saturating_add(1);
    }

    /// Refusals are quick, and most variations are refused, so it takes only some of its calls to be slow.
    pub fn is_slow(&self) -> bool {
        self.slow_calls >= FEWEST_SLOW_CALLS && self.slow_calls >= self.quick_calls / 4
    }

    pub fn has_timed_out(&self) -> bool {
        self.timeouts > 0
    }

    pub fn is_too_high(&self) -> bool {
        self.timeouts >= MOST_TIMEOUTS || self.crashes >= MOST_CRASHES
    }
}

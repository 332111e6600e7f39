//! When each half of a run must end.

use std::time::Duration;

use tokio::time::Instant;

use super::options::Amount;

const USUAL_TIME: Duration = Duration::from_secs(50);
const USUAL_CALLS_OF_A_TOOL: u64 = 300;
/// For confirming and shrinking, where the user has limited the calls and not the time.
const TRIAGE_TIME: Duration = Duration::from_secs(120);

pub struct Budget {
    began: Instant,
    calls: u64,
    time: Option<Duration>,
}

impl Budget {
    pub fn new(amount: Amount, tools: usize, began: Instant) -> Self {
        let (calls, time) = match amount {
            Amount::Usual => (USUAL_CALLS_OF_A_TOOL * tools as u64, Some(USUAL_TIME)),
            Amount::Calls(calls) => (calls, None),
            Amount::Time(time) => (u64::MAX, Some(time)),
        };
        Self { began, calls, time }
    }

    /// Once there is something to shrink, that gets a larger part of the time.
    pub fn allows_exploring(&self, calls_made: u64, has_suspects: bool) -> bool {
        let share = if has_suspects { 0.55 } else { 0.85 };
        calls_made < self.calls && self.time.is_none_or(|time| self.began.elapsed() < time.mul_f64(share))
    }

    /// To be asked when the exploring has ended.
    pub fn end_of_triage(&self) -> Instant {
        self.time.map_or(Instant::now() + TRIAGE_TIME, |time| self.began + time)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_usual_run_leaves_time_for_triage_and_ends_within_a_minute() {
        let began = Instant::now();
        let budget = Budget::new(Amount::Usual, 2, began);
        assert!(budget.allows_exploring(599, true) && !budget.allows_exploring(600, false));
        tokio::time::advance(Duration::from_secs(30)).await;
        assert!(budget.allows_exploring(0, false) && !budget.allows_exploring(0, true));
        assert!(budget.end_of_triage() < began + Duration::from_secs(60));
    }
}

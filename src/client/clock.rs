//! The time that counts against a server: it stands still while the delay is not the server's doing.

use std::sync::Mutex;
use std::time::Duration;

use tokio::time::{Instant, sleep};

use crate::sys::lock;

/// How often a wait that is nearly over looks whether the clock runs again.
const RECHECK: Duration = Duration::from_millis(50);

pub struct Clock(Mutex<State>);

struct State {
    /// Up to `since`.
    elapsed: Duration,
    since: Instant,
    pauses: usize,
}

impl Clock {
    pub fn start() -> Self {
        Self(Mutex::new(State { elapsed: Duration::ZERO, since: Instant::now(), pauses: 0 }))
    }

    /// Holds back every timeout while `wait` runs.
    pub async fn paused<T>(&self, wait: impl Future<Output = T>) -> T {
        struct Pause<'a>(&'a Clock);
        impl Drop for Pause<'_> {
            fn drop(&mut self) {
                self.0.read(|pauses| *pauses -= 1);
            }
        }
        self.read(|pauses| *pauses += 1);
        let _pause = Pause(self);
        wait.await
    }

    pub async fn run_out(&self, limit: Duration) {
        let end = self.read(|_| {}) + limit;
        sleep(limit).await;
        while let Some(left) = end.checked_sub(self.read(|_| {})).filter(|left| !left.is_zero()) {
            sleep(left.max(RECHECK)).await;
        }
    }

    /// The time so far. Then the number of pauses may change.
    fn read(&self, change: impl FnOnce(&mut usize)) -> Duration {
        let (state, now) = (&mut *lock(&self.0), Instant::now());
        let since = std::mem::replace(&mut state.since, now);
        if state.pauses == 0 {
            state.elapsed += now - since;
        }
        change(&mut state.pauses);
        state.elapsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_pause_holds_a_timeout_back_but_does_not_start_it_anew() {
        let (clock, limit) = (Clock::start(), Duration::from_millis(50));
        tokio::select! {
            biased;
            () = clock.paused(sleep(4 * limit)) => {}
            () = clock.run_out(limit) => panic!("the clock ran during a pause"),
        }
        let ask_often = async {
            for _ in 0..10_000 {
                clock.paused(async {}).await;
                sleep(limit / 10).await;
            }
        };
        tokio::select! {
            () = ask_often => panic!("questions kept the request alive"),
            () = clock.run_out(limit) => {}
        }
    }
}

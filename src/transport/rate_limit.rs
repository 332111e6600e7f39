//! How long to wait for a server that limits our rate, or for a host that is waking.

use std::time::Duration;

use http::StatusCode;
use tokio::time::Instant;

use super::HttpReply;
use crate::net::client::parse_retry_after;

const USUAL_WAIT: Duration = Duration::from_secs(2);
const SHORTEST_WAIT: Duration = Duration::from_millis(200);
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const LONGEST_BACK_OFF: Duration = Duration::from_secs(8);

/// The waits between the tries of one request.
pub struct Retries {
    began: Instant,
    back_off: Duration,
}

impl Retries {
    pub fn begin() -> Self {
        Self { began: Instant::now(), back_off: FIRST_BACK_OFF }
    }

    /// The wait that the server asked for, or else one that doubles with each try.
    /// `None` if it would end after the budget, which counts from the first try.
    pub fn next_wait(&mut self, asked: Option<Duration>, budget: Duration) -> Option<Duration> {
        let wait = asked.unwrap_or(self.back_off);
        self.back_off = (self.back_off * 2).min(LONGEST_BACK_OFF);
        (wait <= self.time_left(budget)).then_some(wait)
    }

    pub fn time_left(&self, budget: Duration) -> Duration {
        budget.saturating_sub(self.began.elapsed())
    }
}

impl HttpReply {
    /// How long to wait before trying again. `None` unless the request was turned away unprocessed.
    pub fn asks_to_wait(&self) -> Option<Duration> {
        let retry_after = self.headers.get("retry-after").and_then(parse_retry_after);
        let is_turned_away = match self.status {
            StatusCode::TOO_MANY_REQUESTS => true,
            StatusCode::SERVICE_UNAVAILABLE => retry_after.is_some() || self.is_from_waking_host(),
            _ => false,
        };
        is_turned_away.then(|| retry_after.unwrap_or(USUAL_WAIT).max(SHORTEST_WAIT))
    }

    /// Render's free tier says so while it starts a service.
    pub fn is_from_waking_host(&self) -> bool {
        self.headers.get("x-render-routing").is_some_and(|route| route.starts_with("hibernate"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn waits_double_until_the_budget_is_spent() {
        let (mut retries, budget, mut waits) = (Retries::begin(), Duration::from_secs(30), Vec::new());
        while let Some(wait) = retries.next_wait(None, budget) {
            tokio::time::sleep(wait).await;
            waits.push(wait.as_millis());
        }
        assert_eq!(waits, [250, 500, 1000, 2000, 4000, 8000, 8000]);
        assert_eq!(retries.next_wait(Some(USUAL_WAIT), budget), Some(USUAL_WAIT));
    }
}

//! Decides whether a step with `until` is sent again.

use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::judge::{capture, refusal_in};
use super::result::{Detail, Stop};
use super::send::Reply;
use crate::script::model::{Step, Until};
use crate::script::shortfall::Unmet;
use crate::script::template::Variables;
use crate::script::time;

/// How long the answer to the last try may trail the step's timeout.
const GRACE: Duration = Duration::from_secs(1);

/// The tries of one step. A step without `until` has one.
pub struct Tries {
    began: Instant,
    count: usize,
    /// The latest answer that did not meet the conditions.
    last: Option<Value>,
}

impl Tries {
    pub fn begin() -> Self {
        Self { began: Instant::now(), count: 0, last: None }
    }

    /// Makes a try, and gives it up if it outlasts the step's timeout.
    pub async fn make(
        &mut self,
        step: &Step,
        variables: &Variables,
        sending: impl Future<Output = Result<Reply, Stop>>,
    ) -> Result<Reply, Stop> {
        self.count += 1;
        let Some(until) = &step.until else { return sending.await };
        match timeout_at(self.began + until.timeout + GRACE, sending).await {
            Ok(reply) => reply,
            Err(_) => {
                let mut detail = self.explain_timeout(until, variables)?;
                detail.unmet.notes.insert(0, "the last try got no answer in that time".into());
                Err(Stop::Failed(detail))
            }
        }
    }

    /// How long to wait before the next try. `None` if this reply is the step's answer.
    pub fn pause_after(
        &mut self,
        step: &Step,
        reply: &mut Reply,
        variables: &Variables,
    ) -> Result<Option<Duration>, Stop> {
        let Some(until) = &step.until else { return Ok(None) };
        reply.show_notifications();
        let mut is_met = true;
        for condition in &until.conditions {
            is_met &= condition.condition(variables)?.holds(&reply.answer);
        }
        // Another try would not mend a broken tool, or a script that lacks an answer.
        if is_met || reply.fault.is_some() || reply.heard.unanswered.is_some() {
            return Ok(None);
        }
        self.last = Some(reply.answer.take());
        match until.timeout.saturating_sub(self.began.elapsed()) {
            Duration::ZERO => Err(Stop::Failed(self.explain_timeout(until, variables)?)),
            left => Ok(Some(left.min(until.every))),
        }
    }

    /// For a step that ends before its conditions hold. The clean-up may need what it captures.
    pub fn capture_from_last(&self, step: &Step, variables: &mut Variables) {
        if let Some(last) = &self.last {
            let _ = capture(step, last, variables, &mut Detail::default());
        }
    }

    fn explain_timeout(&self, until: &Until, variables: &Variables) -> Result<Detail, Stop> {
        let tries = if self.count == 1 { "1 try".into() } else { format!("{} tries", self.count) };
        let message = format!("`until` did not hold within {}, after {tries}", time::written(until.timeout));
        let (mut unmet, mut line) = (Unmet::default(), None);
        if let Some(last) = &self.last {
            unmet.notes.extend(refusal_in(last).map(|words| format!("the last answer was a refusal: {words}")));
            for condition in &until.conditions {
                if !condition.check(last, variables, &mut unmet)? {
                    line = line.or(condition.line);
                }
            }
        }
        Ok(Detail { line, unmet: unmet.into(), ..Detail::new(message) })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use tokio::time::sleep;

    use super::*;
    use crate::script::Script;
    use crate::script::questions::Heard;

    /// Polls a server that takes so long for each answer, and never finishes. Gives the time and the failure.
    async fn poll(latency: Duration) -> (Duration, Detail) {
        let yaml = "steps:\n  - {call: a, until: {$.result.n: 0}, every: 4s, timeout: 10s}";
        let step = &Script::parse(yaml, "a.yaml", "a").unwrap().steps[0];
        let (mut tries, variables) = (Tries::begin(), Variables::default());
        loop {
            let answer = json!({"result": {"n": tries.count + 1}});
            let sending = async {
                sleep(latency).await;
                Ok(Reply { answer, heard: Heard::default(), fault: None, took: latency })
            };
            let reply = tries.make(step, &variables, sending).await;
            match reply.and_then(|mut reply| tries.pause_after(step, &mut reply, &variables)) {
                Ok(pause) => sleep(pause.unwrap()).await,
                Err(Stop::Failed(detail)) => return (tries.began.elapsed(), detail),
                Err(other) => panic!("{other}"),
            }
        }
    }

    #[tokio::test(start_paused = true)]
    async fn the_last_try_is_made_at_the_timeout() {
        let (took, detail) = poll(Duration::ZERO).await;
        assert_eq!((took.as_secs(), &*detail.message), (10, "`until` did not hold within 10s, after 4 tries"));
        assert_eq!(detail.unmet.shortfalls[0].difference.to_string(), "$.result.n: expected 0, got 4");
    }

    #[tokio::test(start_paused = true)]
    async fn a_try_that_outlasts_the_timeout_is_given_up_and_the_one_before_is_shown() {
        let (took, detail) = poll(Duration::from_secs(5)).await;
        assert_eq!((took.as_secs(), &*detail.unmet.notes[0]), (11, "the last try got no answer in that time"));
        assert_eq!(detail.unmet.shortfalls[0].difference.to_string(), "$.result.n: expected 0, got 1");
    }
}

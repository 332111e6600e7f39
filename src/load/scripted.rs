//! A lane that runs a script again and again.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use super::drive::Lane;
use super::failure::{Failure, Kind};
use super::meter::Meter;
use super::sessions::{Server, Session};
use super::tool_counts::ToolCounts;
use crate::jsonrpc::ErrorObject;
use crate::mcp::Outcome;
use crate::script::{Action, Judged, Pass, PassError, Scenario, Step};

/// What all lanes share.
pub struct Scripted {
    pub scenario: Arc<Scenario>,
    pub admitted: Option<HashSet<String>>,
    pub server: Server,
    pub meter: Arc<Meter>,
    pub tools: Arc<ToolCounts>,
}

pub struct ScriptLane {
    pub shared: Arc<Scripted>,
    pub session: Arc<Session>,
}

/// One run of the script.
struct Turn<'a> {
    shared: &'a Scripted,
    pass: Pass,
    mark: String,
    lanes_session: &'a Session,
    /// The one that a `connect` step has opened.
    own_session: Option<Session>,
}

/// How one try of a step ended.
enum Tried {
    Done(Result<(), Failure>),
    Again(Duration),
    /// It needs a value that was not captured.
    LeftOut,
}

impl Lane for ScriptLane {
    /// As in a test, a failed step ends the script unless it was only slow, and the clean-up runs whatever happened.
    async fn turn(&mut self, mut since: Instant) -> Result<(), Kind> {
        let Scripted { scenario, meter, server, .. } = &*self.shared;
        let mark = meter.marks.fresh();
        let pass = match Pass::begin(scenario, &mark, &server.recorder) {
            Ok(pass) => pass,
            Err(error) => return meter.begin(0, since).end(Err(Failure::new(Kind::Expectation, error))),
        };
        let mut turn = Turn { shared: &self.shared, pass, mark, lanes_session: &self.session, own_session: None };
        let (steps, mut outcome) = (&scenario.script.steps, Ok(()));
        for (index, step) in steps.iter().enumerate() {
            let began = Instant::now();
            outcome = turn.step(index, step, since, Some(&meter.stop)).await;
            // If the run began late, the first call bears that, and not a wait before it.
            since = if step.action.is_wait() { since + began.elapsed() } else { Instant::now() };
            if outcome.is_err_and(|kind| kind != Kind::TooSlow) || meter.stop.is_cancelled() {
                break;
            }
        }
        for (index, step) in scenario.script.cleanup.iter().enumerate() {
            outcome = outcome.and(turn.step(steps.len() + index, step, Instant::now(), None).await);
        }
        if let Some(session) = turn.own_session {
            session.client.close().await;
        }
        self.session.respondent.end_pass(&self.session.client).await;
        outcome
    }
}

impl Turn<'_> {
    /// Each try is a call. `stop` ends the step's waits.
    async fn step(
        &mut self,
        index: usize,
        step: &Step,
        mut since: Instant,
        stop: Option<&CancellationToken>,
    ) -> Result<(), Kind> {
        let meter = &self.shared.meter;
        self.pass.begin_step();
        if step.action.is_wait() {
            return match unless_stopped(stop, Box::pin(self.perform(index, step))).await {
                Some(Tried::Done(Err(failure))) => meter.add_failed_wait(index, &failure),
                _ => Ok(()),
            };
        }
        let connects = matches!(step.action, Action::Connect { .. });
        if connects && let Some(earlier) = self.own_session.take() {
            earlier.client.close().await;
            since = Instant::now();
        }
        let mut open = meter.begin(index, since);
        if connects {
            match Box::pin(self.shared.server.open_another(&self.lanes_session.client, Some(step))).await {
                Ok(session) => self.own_session.insert(session).client.measure(meter.measuring()),
                Err(error) => return open.end(Err(Failure::of_error(&error))),
            }
        }
        loop {
            let pause = match self.perform(index, step).await {
                Tried::Done(outcome) => return open.end(outcome),
                Tried::Again(pause) => pause,
                Tried::LeftOut => {
                    open.withdraw();
                    return Ok(());
                }
            };
            open.end(Ok(()))?;
            if unless_stopped(stop, sleep(pause)).await.is_none() {
                self.pass.abandon_step(step);
                return Ok(());
            }
            open = meter.begin(index, Instant::now());
        }
    }

    async fn perform(&mut self, index: usize, step: &Step) -> Tried {
        let Session { client, respondent, .. } = self.own_session.as_ref().unwrap_or(self.lanes_session);
        let Scripted { admitted, meter, .. } = self.shared;
        let outcome = match self.pass.send(step, client, respondent, admitted.as_ref()).await {
            Ok(answer) => {
                self.count_tool(step, answer.json());
                let is_marked = self.pass.last_sent().to_string().contains(&self.mark);
                let refusal = refusal_in(answer.json());
                let content = match refusal {
                    None if is_marked => meter.marks.check(index, &self.mark, &answer.json().to_string()),
                    _ => Ok(()),
                };
                // It is judged even if its content is another's, since the clean-up needs what it captures.
                let judged = match (self.pass.judge(step, answer), refusal) {
                    (Ok(Judged::TryAgain(pause)), _) if content.is_ok() => return Tried::Again(pause),
                    (Ok(Judged::Passed | Judged::TryAgain(_)), _) => Ok(()),
                    (Ok(Judged::TooSlow(words)), _) => Err(Failure::new(Kind::TooSlow, words)),
                    (Err(PassError::Unmet(_)), Some(refusal)) if !step.may_fail() => Err(refusal),
                    (Err(unmet), _) => Err(Failure::new(Kind::Expectation, unmet)),
                };
                content.and(judged)
            }
            Err(PassError::NotCaptured(_)) => return Tried::LeftOut,
            Err(PassError::Client(error)) => {
                self.count_tool(step, &Value::Null);
                Err(Failure::of_error(&error))
            }
            Err(other) => Err(Failure::new(Kind::Expectation, other)),
        };
        Tried::Done(outcome.map_err(|failure| Failure { sent: Some(self.pass.last_sent().clone().into()), ..failure }))
    }

    fn count_tool(&self, step: &Step, answer: &Value) {
        // The step's own name for the tool may be a variable.
        let sent = self.pass.last_sent();
        let Some(tool) = step.action.tool().and(sent["name"].as_str()) else { return };
        self.shared.tools.add_call(tool);
        if answer["result"].is_object() && Outcome::of_response(answer) == Outcome::Success {
            self.shared.tools.add_success(tool, sent, &answer["result"]);
        }
    }
}

async fn unless_stopped<T>(stop: Option<&CancellationToken>, wait: impl Future<Output = T>) -> Option<T> {
    match stop {
        Some(stop) => stop.run_until_cancelled(wait).await,
        None => Some(wait.await),
    }
}

fn refusal_in(answer: &Value) -> Option<Failure> {
    match Outcome::of_response(answer) {
        Outcome::Error => Some(Failure::of_refusal(&ErrorObject::lenient(&answer["error"]))),
        Outcome::ToolError => Some(Failure::of_tool(&answer["result"])),
        Outcome::Success | Outcome::InputRequired => None,
    }
}

//! A lane that runs a script again and again.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;
use tokio::time::Instant;

use super::drive::Lane;
use super::failure::{Failure, Kind};
use super::meter::Meter;
use super::sessions::{Server, Session};
use super::tool_counts::ToolCounts;
use crate::jsonrpc::ErrorObject;
use crate::mcp::Outcome;
use crate::script::{Action, Pass, PassError, Scenario, Step};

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

impl Lane for ScriptLane {
    /// As in a test, a failed step ends the script, and the clean-up runs whatever happened.
    async fn turn(&mut self, mut since: Instant) -> Result<(), Kind> {
        let Scripted { scenario, meter, .. } = &*self.shared;
        let mark = meter.marks.fresh();
        let pass = match Pass::begin(scenario, &mark) {
            Ok(pass) => pass,
            Err(error) => return meter.begin(0, since).end(Err(Failure::new(Kind::Expectation, error))),
        };
        let mut turn = Turn { shared: &self.shared, pass, mark, lanes_session: &self.session, own_session: None };
        let (steps, mut outcome) = (&scenario.script.steps, Ok(()));
        for (index, step) in steps.iter().enumerate() {
            outcome = turn.step(index, step, since).await;
            since = Instant::now();
            if outcome.is_err() || meter.stop.is_cancelled() {
                break;
            }
        }
        for (index, step) in scenario.script.cleanup.iter().enumerate() {
            outcome = outcome.and(turn.step(steps.len() + index, step, Instant::now()).await);
        }
        if let Some(session) = turn.own_session {
            session.client.close().await;
        }
        outcome
    }
}

impl Turn<'_> {
    async fn step(&mut self, index: usize, step: &Step, mut since: Instant) -> Result<(), Kind> {
        let meter = &self.shared.meter;
        let connects = matches!(step.action, Action::Connect { .. });
        if connects && let Some(earlier) = self.own_session.take() {
            earlier.client.close().await;
            since = Instant::now();
        }
        let open = meter.begin(index, since);
        if connects {
            match Box::pin(self.shared.server.open_another(&self.lanes_session.client, Some(step))).await {
                Ok(session) => self.own_session.insert(session).client.measure(meter.measuring()),
                Err(error) => return open.end(Err(Failure::of_error(&error))),
            }
        }
        match self.perform(index, step).await {
            Some(outcome) => open.end(outcome),
            None => {
                open.withdraw();
                Ok(())
            }
        }
    }

    /// `None` if the step is left out, because it needs a value that was not captured.
    async fn perform(&mut self, index: usize, step: &Step) -> Option<Result<(), Failure>> {
        let Session { client, respondent, .. } = self.own_session.as_ref().unwrap_or(self.lanes_session);
        let Scripted { admitted, meter, server, .. } = self.shared;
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
                let judged = self.pass.judge(step, answer, &server.recorder).map_err(|unmet| match refusal {
                    Some(refusal) if !step.may_fail() => refusal,
                    _ => Failure::new(Kind::Expectation, unmet),
                });
                content.and(judged)
            }
            Err(PassError::NotCaptured(_)) => return None,
            Err(PassError::Client(error)) => {
                self.count_tool(step, &Value::Null);
                Err(Failure::of_error(&error))
            }
            Err(other) => Err(Failure::new(Kind::Expectation, other)),
        };
        Some(outcome.map_err(|failure| Failure { sent: Some(self.pass.last_sent().clone().into()), ..failure }))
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

fn refusal_in(answer: &Value) -> Option<Failure> {
    match Outcome::of_response(answer) {
        Outcome::Error => Some(Failure::of_refusal(&ErrorObject::lenient(&answer["error"]))),
        Outcome::ToolError => Some(Failure::of_tool(&answer["result"])),
        Outcome::Success | Outcome::InputRequired => None,
    }
}

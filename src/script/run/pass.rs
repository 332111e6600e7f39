//! One pass through a script, for a caller that runs it many times: the caller owns the connections, takes the steps
//! one by one, and has no snapshot.

use std::collections::{BTreeSet, HashSet};
use std::time::Duration;

use serde_json::Value;

use super::judge::{judge, slowness};
use super::listening;
use super::result::{Detail, Stop};
use super::send::{Reply, fill_action, fill_answers, holds_hidden_value, options_for, send, standing_answers};
use super::telling::Told;
use super::tries::Tries;
use crate::client::{self, Client, Options};
use crate::mcp::unhandled::{is_internal_error, words};
use crate::script::model::{Fails, Step};
use crate::script::questions::{Heard, ScriptedAnswers};
use crate::script::scenario::Scenario;
use crate::script::template::Variables;
use crate::script::writes::tools_called;
use crate::sys::lock;
use crate::sys::text::excerpt;
use crate::transport::Recorder;

pub struct Pass {
    variables: Variables,
    last_sent: Value,
    tries: Tries,
    /// For hiding credentials in what it says.
    recorder: Recorder,
}

/// Answers a server's questions on one connection.
#[derive(Default)]
pub struct Respondent(ScriptedAnswers);

/// A step's answer, not yet judged.
pub struct Answered(Reply);

/// What follows an answer that does not end the pass.
pub enum Judged {
    Passed,
    /// The step has failed, and the next one may still be taken.
    TooSlow(String),
    /// `until` does not hold yet. The step is to be sent again after this pause.
    TryAgain(Duration),
}

#[derive(Debug, thiserror::Error)]
pub enum PassError {
    #[error("it needs `{0}`, which was not captured")]
    NotCaptured(String),
    #[error(transparent)]
    Client(Box<client::Error>),
    #[error("{0}")]
    Unmet(String),
    /// Whatever the last answer was, the step has failed of its `until`.
    #[error("{0}")]
    GaveUp(String),
}

impl Pass {
    /// Finds what would make every pass fail, whatever the server says.
    pub fn check(scenario: &Scenario) -> Result<(), PassError> {
        if let Some(step) = scenario.script.all_steps().find(|step| holds_hidden_value(step)) {
            return Err(PassError::Unmet(format!("the step `{}`: {}", excerpt(&step.name, 120), Stop::HiddenValue)));
        }
        if scenario.script.all_steps().all(|step| step.action.is_wait()) {
            return Err(PassError::Unmet("it only waits, and has no step that sends something".into()));
        }
        let variables = variables_of(scenario, "")?;
        standing_answers(&scenario.script, &variables)
            .map_err(|error| PassError::Unmet(format!("in `answers`: {error}")))?;
        Ok(())
    }

    /// The tools that the script calls, except those whose names it captures on the way.
    pub fn tools_named(scenario: &Scenario) -> BTreeSet<String> {
        let variables = scenario.variables(Variables::with_random()).unwrap_or_default();
        let called = scenario.script.all_steps().flat_map(|step| tools_called(&step.action));
        called.filter_map(|name| variables.fill_text(&name, str::to_owned).ok()).collect()
    }

    /// `id` is the value of `${random.id}`.
    pub fn begin(scenario: &Scenario, id: &str, recorder: &Recorder) -> Result<Self, PassError> {
        let variables = variables_of(scenario, id)?;
        Ok(Self { variables, last_sent: Value::Null, tries: Tries::begin(), recorder: recorder.clone() })
    }

    /// The time of an `until` counts from here.
    pub fn begin_step(&mut self) {
        self.tries = Tries::begin();
    }

    /// The clean-up may need what a step with `until` captures, even if it ends between two tries.
    pub fn abandon_step(&mut self, step: &Step) {
        self.tries.capture_from_last(step, &mut self.variables);
    }

    /// One try. For a `connect` step, `client` is the one that the caller has just opened. Only the `admitted` tools
    /// are called, or any if that is `None`.
    pub async fn send(
        &mut self,
        step: &Step,
        client: &Client,
        Respondent(answers): &Respondent,
        admitted: Option<&HashSet<String>>,
    ) -> Result<Answered, PassError> {
        let action = fill_action(&step.action, &self.variables).map_err(|error| self.error(error.into()))?;
        let unused_answers = fill_answers(&step.answers, &self.variables).map_err(|error| self.error(error.into()))?;
        if let Some(admitted) = admitted
            && let Some(tool) = tools_called(&action).iter().find(|tool| !admitted.contains(*tool))
        {
            return Err(PassError::Unmet(format!("{tool} is not marked as read-only, and was not called")));
        }
        self.last_sent = action.params().clone();
        let variables = &self.variables;
        let sending = async {
            *lock(&answers.heard) = Heard { unused_answers, ..Heard::default() };
            let sent = send(client, answers, &action, step.fails, variables).await;
            let heard = std::mem::take(&mut *lock(&answers.heard));
            // The rest of grace needs a list of the tools after each call, which would be a load of its own.
            let fault = match (&sent.response, action.tool()) {
                (Ok(response), Some(tool)) if step.fails == Fails::Gracefully && is_internal_error(tool, response) => {
                    Some(format!("the tool did not handle an exception: {}", words(response)))
                }
                _ => None,
            };
            Reply::new(&action, sent, heard, fault)
        };
        let reply = self.tries.make(step, variables, sending).await;
        reply.map(Answered).map_err(|stop| {
            self.abandon_step(step);
            self.error(stop)
        })
    }

    /// The params of the latest step, with their variables filled in.
    pub fn last_sent(&self) -> &Value {
        &self.last_sent
    }

    /// Takes what the step captures, and checks what it expects.
    pub fn judge(&mut self, step: &Step, Answered(mut reply): Answered) -> Result<Judged, PassError> {
        match self.tries.pause_after(step, &mut reply, &self.variables) {
            Ok(None) => {}
            Ok(Some(pause)) => return Ok(Judged::TryAgain(pause)),
            Err(stop) => {
                self.abandon_step(step);
                return Err(PassError::GaveUp(self.error(stop).to_string()));
            }
        }
        match (judge(step, &mut reply, &mut self.variables, false), slowness(step, &reply)) {
            (Ok(_), slowness) => Ok(slowness.map_or(Judged::Passed, Judged::TooSlow)),
            (Err(Stop::Failed(detail)), Some(slowness)) => Err(self.error(Stop::Failed(detail.after(&slowness)))),
            (Err(stop), _) => Err(self.error(stop)),
        }
    }

    fn error(&self, stop: Stop) -> PassError {
        match stop {
            Stop::Unset(name) => PassError::NotCaptured(name),
            Stop::Failed(Detail { cause: Some(cause), .. }) => PassError::Client(cause),
            Stop::Failed(detail) => {
                // No record has shown the redactor what was sent.
                self.recorder.learn_from(&self.last_sent);
                PassError::Unmet(Told::new(detail, &self.recorder).in_one_line())
            }
            other => PassError::Unmet(other.to_string()),
        }
    }
}

impl Respondent {
    /// The scenario has passed [`Pass::check`].
    pub fn of(scenario: &Scenario) -> Self {
        let variables = scenario.variables(Variables::with_random()).unwrap_or_default();
        Self(standing_answers(&scenario.script, &variables).unwrap_or_default())
    }

    /// For a connection that begins with this step.
    pub fn options_for(&self, step: Option<&Step>, given: &Options) -> Options {
        options_for(step, given, self.0.clone())
    }

    /// Asks a new connection for the notifications that the script waits for.
    pub async fn greet(&self, client: &Client) {
        listening::ask_for_notifications(client, &self.0).await;
    }

    /// Leaves the next pass on this connection no subscription and no notification of this one's.
    pub async fn end_pass(&self, client: &Client) {
        listening::end_subscriptions_of_steps(client).await;
        lock(&self.0.mailbox).empty();
    }
}

impl Answered {
    /// In the form that paths see.
    pub fn json(&self) -> &Value {
        &self.0.answer
    }
}

fn variables_of(scenario: &Scenario, id: &str) -> Result<Variables, PassError> {
    let mut random = Variables::with_random();
    random.set("random.id", id.into());
    scenario.variables(random).map_err(|error| PassError::Unmet(format!("in `vars`: {error}")))
}

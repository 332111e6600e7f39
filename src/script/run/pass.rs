//! One pass through a script, for a caller that runs it many times: the caller owns the connections, takes the steps
//! one by one, and has no snapshot.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::judge::{judge, redact_sides};
use super::result::{Detail, Stop};
use super::sender::{Reply, fill_action, fill_answers, holds_hidden_value, options_for, send, standing_answers};
use crate::client::{self, Client, Options};
use crate::mcp::unhandled::{is_internal_error, words};
use crate::script::model::{Fails, Step};
use crate::script::questions::{Heard, ScriptedAnswers};
use crate::script::scenario::Scenario;
use crate::script::template::Variables;
use crate::script::writes::tools_called;
use crate::sys::lock;
use crate::sys::text::excerpt;
use crate::transcript::mask::Difference;
use crate::transport::Recorder;

pub struct Pass {
    variables: Variables,
    last_sent: Value,
}

/// Answers a server's questions on one connection.
#[derive(Default)]
pub struct Respondent(ScriptedAnswers);

/// A step's answer, not yet judged.
pub struct Answered(Reply);

#[derive(Debug, thiserror::Error)]
pub enum PassError {
    #[error("it needs `{0}`, which was not captured")]
    NotCaptured(String),
    #[error(transparent)]
    Client(Box<client::Error>),
    #[error("{0}")]
    Unmet(String),
}

impl Pass {
    /// Finds what would make every pass fail, whatever the server says.
    pub fn check(scenario: &Scenario) -> Result<(), PassError> {
        if let Some(step) = scenario.script.all_steps().find(|step| holds_hidden_value(step)) {
            return Err(PassError::Unmet(format!("the step `{}`: {}", excerpt(&step.name, 120), Stop::HiddenValue)));
        }
        let variables = Self::begin(scenario, "").map(|pass| pass.variables)?;
        standing_answers(&scenario.script, &variables)
            .map_err(|error| Stop::failed(format!("in `answers`: {error}")))?;
        Ok(())
    }

    /// The tools that the script calls, except those whose names it captures on the way.
    pub fn tools_named(scenario: &Scenario) -> BTreeSet<String> {
        let variables = scenario.variables(Variables::with_random()).unwrap_or_default();
        let called = scenario.script.all_steps().flat_map(|step| tools_called(&step.action));
        called.filter_map(|name| variables.fill_text(&name, str::to_owned).ok()).collect()
    }

    /// `id` is the value of `${random.id}`.
    pub fn begin(scenario: &Scenario, id: &str) -> Result<Self, PassError> {
        let mut random = Variables::with_random();
        random.set("random.id", id.into());
        let variables = scenario.variables(random).map_err(|error| PassError::Unmet(format!("in `vars`: {error}")))?;
        Ok(Self { variables, last_sent: Value::Null })
    }

    /// For a `connect` step, `client` is the one that the caller has just opened. Only the `admitted` tools are
    /// called, or any if that is `None`.
    pub async fn send(
        &mut self,
        step: &Step,
        client: &Client,
        Respondent(answers): &Respondent,
        admitted: Option<&HashSet<String>>,
    ) -> Result<Answered, PassError> {
        let action = fill_action(&step.action, &self.variables).map_err(Stop::from)?;
        let unused_answers = fill_answers(&step.answers, &self.variables).map_err(Stop::from)?;
        if let Some(admitted) = admitted
            && let Some(tool) = tools_called(&action).iter().find(|tool| !admitted.contains(*tool))
        {
            return Err(PassError::Unmet(format!("{tool} is not marked as read-only, and was not called")));
        }
        self.last_sent = action.params().clone();
        *lock(&answers.heard) = Heard { unused_answers, ..Heard::default() };
        let response = send(client, answers, &action, step.fails).await;
        let heard = std::mem::take(&mut *lock(&answers.heard));
        // The rest of grace needs a list of the tools after each call, which would be a load of its own.
        let fault = match (&response, action.tool()) {
            (Ok(response), Some(tool)) if step.fails == Fails::Gracefully && is_internal_error(tool, response) => {
                Some(format!("the tool did not handle an exception: {}", words(response)))
            }
            _ => None,
        };
        Ok(Answered(Reply::new(&action, response, heard, fault)?))
    }

    /// The params of the latest step, with their variables filled in.
    pub fn last_sent(&self) -> &Value {
        &self.last_sent
    }

    /// Takes what the step captures, and checks what it expects.
    pub fn judge(&mut self, step: &Step, Answered(mut reply): Answered, recorder: &Recorder) -> Result<(), PassError> {
        match judge(step, &mut reply, &mut self.variables, false) {
            Ok(_) => Ok(()),
            Err(Stop::Failed(Detail { message, mut differences, .. })) if !differences.is_empty() => {
                redact_sides(&mut differences[0], recorder);
                Err(PassError::Unmet(match &differences[0] {
                    Difference { expected: None, actual: Some(actual), .. } => format!("{message}, and is {actual}"),
                    difference => difference.to_string(),
                }))
            }
            Err(stop) => Err(stop.into()),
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
}

impl Answered {
    /// In the form that paths see.
    pub fn json(&self) -> &Value {
        &self.0.answer
    }
}

impl From<Stop> for PassError {
    fn from(stop: Stop) -> Self {
        match stop {
            Stop::Unset(name) => Self::NotCaptured(name),
            Stop::Failed(Detail { cause: Some(cause), .. }) => Self::Client(cause),
            other => Self::Unmet(other.to_string()),
        }
    }
}

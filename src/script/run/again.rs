//! Sends steps that only read more than once, to see which values of their answers vary.

use std::collections::HashMap;

use serde_json::Value;

use super::judge::judge;
use super::result::{RunError, Stop};
use super::sender::{Setup, StepSender};
use crate::script::effect::Effects;
use crate::script::model::{Action, Step};
use crate::script::scenario::Scenario;
use crate::script::template::Variables;
use crate::transcript::mask::Effect;

#[derive(Default)]
pub struct Again {
    /// `None` until the tools have been listed for it.
    effects: Option<Effects>,
    /// The answers of the rehearsal, by the step's name.
    rehearsed: HashMap<String, Value>,
}

impl Again {
    /// Runs a script as far as it only reads, on a connection that ends before the real run begins. On stdio that is
    /// another process, so it shows what is new in each run of the server.
    pub async fn rehearse(
        &mut self,
        scenario: &Scenario,
        setup: &Setup<'_>,
        variables: &Variables,
    ) -> Result<(), RunError> {
        let mut variables = variables.clone();
        let mut sender = StepSender::open(scenario, setup, &variables).await?;
        for step in &scenario.script.steps {
            let Ok(action) = sender.prepare(step, &variables).await else { break };
            let is_opening = matches!(action, Action::Connect { .. });
            if !is_opening && (step.until.is_some() || !self.can_repeat(step, &action, &sender).await) {
                break;
            }
            let Ok(answer) = answer_of(step, &action, &sender, &mut variables).await else { break };
            self.rehearsed.insert(step.name.clone(), answer);
        }
        sender.client.close().await;
        Ok(())
    }

    pub fn rehearsed(&mut self, step: &Step) -> Option<Value> {
        self.rehearsed.remove(&step.name)
    }

    pub async fn effect_of(&mut self, action: &Action, sender: &StepSender<'_>) -> Effect {
        if self.effects.is_none() && action.tool().is_some() {
            self.effects.get_or_insert_default().add(sender.client.list_tools().await.unwrap_or_default());
        }
        self.effects.as_ref().unwrap_or(&Effects::default()).of(action)
    }

    /// A second answer, on the same connection. `None` if the step may not be repeated, or got none.
    pub async fn ask(&mut self, step: &Step, action: &Action, sender: &StepSender<'_>) -> Option<Value> {
        if !self.can_repeat(step, action, sender).await {
            return None;
        }
        let bare = Step { fails: step.fails, ..Step::new(String::new(), None, action.clone()) };
        answer_of(&bare, action, sender, &mut Variables::default()).await.ok()
    }

    async fn can_repeat(&mut self, step: &Step, action: &Action, sender: &StepSender<'_>) -> bool {
        matches!(action, Action::Request { .. })
            && step.answers.is_empty()
            && self.effect_of(action, sender).await == Effect::Reads
    }
}

/// Redacted, with the step's captures taken.
async fn answer_of(
    step: &Step,
    action: &Action,
    sender: &StepSender<'_>,
    variables: &mut Variables,
) -> Result<Value, Stop> {
    let mut reply = sender.perform(step, action, variables).await?;
    judge(step, &mut reply, variables, false)?;
    sender.setup.recorder.redact_value(&mut reply.answer);
    Ok(reply.answer)
}

//! Sends a step that only reads once more, to see which values of its answer vary.

use std::collections::HashSet;

use serde_json::Value;

use super::send::{Reply, send};
use super::sender::{Setup, StepSender};
use crate::client::{Client, Options};
use crate::mcp::Outcome;
use crate::script::effect::Effects;
use crate::script::model::{Action, Step};
use crate::script::questions::Heard;
use crate::script::template::Variables;
use crate::sys::lock;
use crate::transcript::mask::Effect;

#[derive(Default)]
pub struct Again {
    /// `None` until the tools have been listed for it.
    effects: Option<Effects>,
    /// One action for each tool and method that has been sent, until its effect is looked up.
    sent: Vec<Action>,
    labels: HashSet<String>,
    has_written: bool,
    /// A connection of its own, which on stdio is another run of the server. `Some(None)` if it could not be opened.
    other: Option<Option<Client>>,
}

impl Again {
    pub fn note(&mut self, action: &Action) {
        if !action.is_wait() && self.labels.insert(action.label()) {
            self.sent.push(action.clone());
        }
    }

    pub async fn effect_of(&mut self, action: &Action, sender: &StepSender<'_>) -> Effect {
        if self.effects.is_none() && action.tool().is_some() {
            self.effects.get_or_insert_default().add(sender.client.list_tools().await.unwrap_or_default());
        }
        self.effects.as_ref().unwrap_or(&Effects::default()).of(action)
    }

    /// The second answer, redacted. `None` if the step may not be repeated, or got none.
    pub async fn ask(&mut self, step: &Step, action: &Action, sender: &StepSender<'_>) -> Option<Value> {
        let is_plain = matches!(action, Action::Request { .. }) && step.answers.is_empty();
        if !is_plain || self.effect_of(action, sender).await != Effect::Reads {
            return None;
        }
        // Another run would lack what this one has written.
        for earlier in std::mem::take(&mut self.sent) {
            self.has_written |= self.effect_of(&earlier, sender).await != Effect::Reads;
        }
        if !self.has_written && self.other.is_none() {
            self.other = Some(open_another(sender).await);
        }
        let other = self.other.as_ref().and_then(Option::as_ref).filter(|_| !self.has_written);
        for client in other.into_iter().chain([&sender.client]) {
            let sent = send(client, &sender.answers, action, step.fails, &Variables::default()).await;
            let heard: Heard = std::mem::take(&mut *lock(&sender.answers.heard));
            let Ok(Reply { mut answer, .. }) = Reply::new(action, sent, heard, None) else { continue };
            // A cursor or a handle may be of no use on another connection.
            if step.may_fail() || !Outcome::of_response(&answer).is_failure() {
                sender.setup.recorder.redact_value(&mut answer);
                return Some(answer);
            }
        }
        None
    }

    pub async fn close(&self) {
        if let Some(Some(other)) = &self.other {
            other.close().await;
        }
    }
}

/// Its traffic is not recorded, since a server that runs only once at a time must not be blamed for it.
async fn open_another(sender: &StepSender<'_>) -> Option<Client> {
    let Setup { target, recorder, server, .. } = sender.setup;
    let revision = Some(sender.client.server().revision);
    let options = Options { revision, start_timeout: sender.options.timeout, ..sender.options.clone() };
    Client::connect(target, &recorder.unkept(), server, options).await.ok()
}

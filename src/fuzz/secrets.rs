//! Hides the secrets in a finding, and leaves what the run made up as it is, so that the steps can be sent again.

use serde_json::Value;

use super::finding::Finding;
use super::history::Step;
use crate::schema::generate::Clues;
use crate::transcript::mask::walk;
use crate::transport::Recorder;

/// A shorter piece of a secret gives nothing away.
const SHORTEST_PIECE: usize = 4;

pub struct Secrets<'a> {
    recorder: &'a Recorder,
    /// The texts of the user's examples.
    given: Vec<String>,
    /// Each `env.NAME` of those examples, with its value.
    environment: Vec<(String, String)>,
}

impl<'a> Secrets<'a> {
    pub fn new(recorder: &'a Recorder, clues: &Clues) -> Self {
        let mut environment = clues.environment.clone();
        environment.retain(|(_, value)| value.len() >= SHORTEST_PIECE);
        Self { recorder, given: clues.example_texts(), environment }
    }

    pub fn are_in(&self, text: &str) -> bool {
        self.environment.iter().any(|(_, value)| text.contains(value)) || self.recorder.redact(text) != text
    }

    pub fn hide(&self, finding: &mut Finding) {
        finding.message = self.recorder.redact(&finding.message);
        for step in &mut finding.steps {
            self.name_variables(step);
            self.hide_in(step);
        }
    }

    fn name_variables(&self, step: &mut Step) {
        walk::each_mut(&mut step.arguments, |_, part| {
            for (name, value) in &self.environment {
                if let Value::String(text) = part
                    && text.contains(value)
                {
                    *text = text.replace(value, &format!("${{{name}}}"));
                    step.variables.push(name.clone());
                }
            }
        });
    }

    fn hide_in(&self, step: &mut Step) {
        let mut hidden = step.arguments.clone();
        self.recorder.redact_value(&mut hidden);
        let mut secret = Vec::new();
        walk::each_scalar(&step.arguments, |place, value| {
            let is_servers = step.picks.iter().any(|pick| pick.value == *value && pick.is_from_shelf);
            let piece = value.as_str().filter(|text| text.len() >= SHORTEST_PIECE);
            if is_servers || piece.is_some_and(|piece| self.given.iter().any(|text| text.contains(piece))) {
                secret.push(place.pointer());
            }
        });
        for pointer in secret {
            if let Some(place) = step.arguments.pointer_mut(&pointer) {
                *place = hidden.pointer(&pointer).cloned().unwrap_or(Value::Null);
            }
        }
    }
}

//! The variables of a recording's steps, for a caller that has their answers from elsewhere.

use std::collections::HashMap;

use serde_json::Value;

use super::model::Step;
use super::recorded::MOST_PATTERNS_KEPT;
use super::template::Variables;
use crate::transcript::mask::Mask;

#[derive(Default)]
pub struct Carrier {
    variables: Variables,
    /// By a capture's path and pattern, which most calls of a tool share.
    masks: HashMap<(String, Option<String>), Option<Mask>>,
}

impl Carrier {
    pub fn capture(&mut self, step: &Step, answer: &Value) {
        for capture in &step.captures {
            if self.masks.len() >= MOST_PATTERNS_KEPT {
                self.masks.clear();
            }
            let place = (capture.path.clone(), capture.pattern.clone());
            let mask = self.masks.entry(place).or_insert_with(|| capture.mask(&self.variables).ok());
            if let Some(value) = mask.as_ref().and_then(|mask| mask.first_in(answer)) {
                self.variables.set(&capture.name, value);
            }
        }
    }

    /// `None` if it needs a value that was not captured.
    pub fn fill(&self, template: &Value) -> Option<Value> {
        self.variables.fill(template).ok()
    }
}

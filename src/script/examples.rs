//! The calls of a script or a recording, as examples of what a server's tools accept.

use serde_json::Value;

use super::model::{Action, Fails};
use super::scenario::Scenario;
use super::template::Variables;
use crate::transcript::marker::holds_redaction;
use crate::transcript::mask::walk;

impl Scenario {
    /// Each tool with its arguments. A value that is captured on the way, or was redacted, is null.
    pub fn example_calls(&self) -> Vec<(&str, Value)> {
        let mut variables = Variables::default();
        for (name, value) in &self.environment {
            variables.set(name, value.clone());
        }
        for (name, template) in &self.script.variables {
            if let Ok(value) = variables.fill(template) {
                variables.set(name, value);
            }
        }
        let mut calls = Vec::new();
        for step in self.script.all_steps().filter(|step| step.fails == Fails::No) {
            let (Some(tool), Action::Request { params, .. }) = (step.action.tool(), &step.action) else { continue };
            let mut arguments = params.get("arguments").cloned().unwrap_or(serde_json::json!({}));
            walk::each_mut(&mut arguments, |_, part| {
                if part.is_string() {
                    *part = variables.fill(part).ok().filter(|filled| !holds_redaction(filled)).unwrap_or_default();
                }
            });
            calls.push((tool, arguments));
        }
        calls
    }
}

//! Whether an action reads or writes, as far as the server has said.

use std::collections::HashMap;

use super::model::Action;
use crate::mcp::{List, Tool, method};
use crate::transcript::mask::{Call, Effect, Moment};

/// By the names of the tools that were listed.
#[derive(Debug, Default)]
pub struct Effects(HashMap<String, Effect>);

impl Effects {
    pub fn add(&mut self, listed: impl IntoIterator<Item = Tool>) {
        for tool in listed {
            self.0.insert(tool.name().to_owned(), Effect::of_tool(tool.name(), Some(&tool)));
        }
    }

    pub fn of(&self, action: &Action) -> Effect {
        if let Some(tool) = action.tool() {
            return self.0.get(tool).copied().unwrap_or_else(|| Effect::of_tool(tool, None));
        }
        let reading = [method::RESOURCES_READ, method::PROMPTS_GET, method::COMPLETE, method::PING];
        match action {
            Action::Request { method, .. } if List::of(method).is_some() || reading.contains(&&**method) => {
                Effect::Reads
            }
            Action::Connect { .. } => Effect::Reads,
            _ => Effect::MayWrite,
        }
    }

    pub fn call<'a>(&self, action: &'a Action, moment: Moment) -> Call<'a> {
        Call { subject: subject_of(action), params: action.params(), effect: self.of(action), moment }
    }
}

/// The tool, or else the method.
pub fn subject_of(action: &Action) -> &str {
    match action {
        Action::Request { method, .. } => action.tool().unwrap_or(method),
        _ => "",
    }
}

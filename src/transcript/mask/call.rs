//! What is known of a call, apart from its answer.

use serde_json::Value;

use super::naming;
use super::time::Moment;
use crate::mcp::Tool;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The tool, or else the method.
    pub subject: &'a str,
    pub params: &'a Value,
    pub effect: Effect,
    pub moment: Moment,
}

/// What a call does to the server's data. Only a call that writes makes new things, with new ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Reads,
    /// A tool with no `readOnlyHint`, and a name such as `get_task`.
    SeemsToRead,
    /// Any other tool with no `readOnlyHint`.
    MayWrite,
    Writes,
}

impl Effect {
    /// `listed` is the tool as the server lists it, if it does.
    pub fn of_tool(name: &str, listed: Option<&Tool>) -> Self {
        match listed.and_then(|tool| tool.definition()["annotations"]["readOnlyHint"].as_bool()) {
            Some(true) => Self::Reads,
            Some(false) => Self::Writes,
            None if naming::says_it_reads(name) => Self::SeemsToRead,
            None => Self::MayWrite,
        }
    }

    pub fn can_mint(self) -> bool {
        matches!(self, Self::MayWrite | Self::Writes)
    }
}

//! What the latest listing, or a refusal, has said of the tools' use of tasks.

use std::collections::HashMap;

use crate::mcp::Tool;

#[derive(Clone, Default)]
pub struct KnownTools {
    pub is_listed: bool,
    /// For each tool that may run as a task, whether it must.
    pub requires_task: HashMap<String, bool>,
}

impl KnownTools {
    pub fn from_listing(tools: &[Tool]) -> Self {
        let capable = tools.iter().filter(|tool| tool.may_run_as_task());
        let requires_task = capable.map(|tool| (tool.name().into(), tool.runs_only_as_task())).collect();
        Self { is_listed: true, requires_task }
    }
}

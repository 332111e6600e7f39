//! What a baseline's entry is held against.

use crate::rules::{Check, Fault, Level, Rule, Status};
use crate::transcript::TransportKind;

/// Under other rules a tool only carries the request, and another may carry it next time.
const RULES_ABOUT_A_TOOL: [&str; 5] = ["tools/", "content/", "apps/", "interop/", "jsonrpc/request-answered"];

pub struct Outcome<'a> {
    pub check: &'a Check,
    /// `None` for a log, and for a host's limit.
    pub transport: Option<TransportKind>,
    /// The tools that are at fault, each once.
    pub tools: Vec<&'a str>,
}

impl Outcome<'_> {
    pub(super) fn is_broken(&self) -> bool {
        matches!(self.check.status, Status::Fail | Status::Warn)
    }
}

/// The name of the tool at fault, if the server has a tool of that name. A message quotes its subject first.
pub fn tool_named<'a>(rule: &Rule, fault: &'a Fault) -> Option<&'a str> {
    let is_about_tool = rule.level == Level::Host || RULES_ABOUT_A_TOOL.iter().any(|start| rule.id.starts_with(start));
    fault.message.split('"').nth(1).filter(|_| is_about_tool)
}

//! Rules for what a server offers: tools, resources, prompts and the utilities around them.

pub(super) mod asks;
mod caching;
mod completion;
mod content;
mod elicitation;
mod listing;
mod lists;
mod logging;
mod mrtr;
pub(super) mod outcome;
mod pagination;
mod progress;
mod prompts;
mod resources;
mod sampling;
pub(super) mod shapes;
mod subscriptions;
mod syntax;
mod tool_calls;
mod tools;

pub use listing::MOST_IDLE_PAGES;
pub use lists::NOTICE_DELAY;

use super::Rule;
use crate::mcp::method;

pub const AREAS: &[&[Rule]] = &[
    tools::RULES,
    tool_calls::RULES,
    content::RULES,
    resources::RULES,
    prompts::RULES,
    completion::RULES,
    logging::RULES,
    pagination::RULES,
    caching::RULES,
    progress::RULES,
    subscriptions::RULES,
    mrtr::RULES,
    elicitation::RULES,
    sampling::RULES,
];

/// Part of every name, URI and cursor that a probe makes up. A server may serve things that it
/// does not list, so only this mark proves that a thing does not exist.
pub const ABSENT: &str = "mcp-lab-absent";

/// Whether a request may set a tool to work, and so take as long as it likes.
pub fn may_run_tool(method: &str, params: &serde_json::Value) -> bool {
    method == method::TOOLS_CALL && params["name"].as_str().is_some_and(|name| !name.contains(ABSENT))
}

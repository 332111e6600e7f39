//! Which tools support the tasks of 2025-11-25.

use serde_json::Value;

use super::requests::{asks_for_task, receiver_takes_task};
use crate::mcp::method::TOOLS_CALL;
use crate::mcp::{List, Tool};
use crate::rules::server::features::listing::Catalog;
use crate::rules::view::{Msg, View};

/// Each call of a listed tool on a server that takes calls as tasks, with that tool.
pub fn calls_with_tools(view: View<'_>) -> Vec<(Msg<'_>, Tool)> {
    let catalog = std::cell::LazyCell::new(|| Catalog::new(view, List::TOOLS));
    let calls = view.calls(TOOLS_CALL).filter(|call| receiver_takes_task(*call) == Some(true));
    // Only the support for tasks is wanted, and a whole definition may be large.
    let tool =
        |listed: &Value| Tool::new(serde_json::json!({"name": listed["name"], "execution": listed["execution"]}));
    calls.filter_map(|call| Some((call, tool(catalog.get(call, &call.params()["name"])?)?))).collect()
}

/// Whether a call asks for a task that its tool forbids, or for none where its tool requires one.
pub fn is_misuse((call, tool): &(Msg<'_>, Tool)) -> bool {
    if asks_for_task(*call) { !tool.may_run_as_task() } else { tool.runs_only_as_task() }
}

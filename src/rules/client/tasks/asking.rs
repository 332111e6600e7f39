//! What a client's messages about tasks hold.

use crate::mcp::method::{ELICIT, SAMPLE, TASKS_CANCEL, TASKS_GET, TASKS_LIST, TASKS_RESULT, TASKS_UPDATE, TOOLS_CALL};
use crate::mcp::task;
use crate::rules::client::headers::require_header;
use crate::rules::prelude::*;
use crate::rules::shared::tasks::reports::{Source, shapes, timestamps};
use crate::rules::shared::tasks::requests::{asks_for_task, receiver_takes_task};
use crate::rules::shared::tasks::tools::calls_with_tools;
use crate::rules::shared::tasks::{course, handling};

pub fn tool_support(view: View<'_>, found: &mut Findings) {
    for call in view.requests_for(Client, TOOLS_CALL).filter(|call| asks_for_task(*call)) {
        if receiver_takes_task(call) == Some(false) {
            found.fault(call.alone(), format!("{} has `task`, though the server takes no call as one", call.subject()));
        }
    }
    for (call, tool) in calls_with_tools(view).into_iter().filter(|(call, _)| asks_for_task(*call)) {
        let problem = || format!("{} has `task`, though the tool does not support tasks", call.subject());
        found.require(tool.may_run_as_task(), call.alone(), problem);
    }
}

pub fn required_tool(view: View<'_>, found: &mut Findings) {
    for (call, _) in calls_with_tools(view).into_iter().filter(|(_, tool)| tool.runs_only_as_task()) {
        let problem = || format!("{} lacks `task`, though the tool runs only as one", call.subject());
        found.require(asks_for_task(call), call.alone(), problem);
    }
}

pub fn answers_name_their_task(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Server).filter(|request| method::is_question(request.method) && !request.creates_task)
    {
        if let (Some(id), Some(result)) = (task::related_id(request.params()), request.result()) {
            found.report(
                request,
                handling::misnamed(result, id).map(|problem| format!("the answer to {request} {problem}")),
            );
        }
    }
}

pub fn no_redundant_meta(view: View<'_>, found: &mut Findings) {
    let is_about_tasks =
        |request: &Msg<'_>| matches!(request.method, TASKS_GET | TASKS_RESULT | TASKS_LIST | TASKS_CANCEL);
    for request in view.requests(Client).filter(is_about_tasks) {
        let problem = || format!("{request} names a related task in its `_meta`");
        found.require(request.meta(meta::RELATED_TASK).is_null(), request.at, problem);
    }
}

pub fn as_receiver(view: View<'_>, found: &mut Findings) {
    if view.all_tasks(Client).next().is_none() && !view.requests(Server).any(|request| request.creates_task) {
        return;
    }
    handling::capability_declared(view, found, &[ELICIT, SAMPLE]);
    for source in [Source::Creation, Source::Get, Source::Notification] {
        shapes(view, found, &[source]);
    }
    let checks = [
        timestamps,
        course::ids_unique,
        course::starts_working,
        course::terminal_is_final,
        course::result_waits,
        course::result_is_outcome,
        handling::list_result,
        handling::list_complete,
        handling::cancel_result,
        handling::cancel_terminal,
        handling::unknown_id,
        handling::invalid_cursor,
        handling::results_name_their_task,
        handling::param_beats_meta,
    ];
    for check in checks {
        check(view, found);
    }
}

pub fn name_header(view: View<'_>, found: &mut Findings) {
    for request in
        view.requests(Client).filter(|request| matches!(request.method, TASKS_GET | TASKS_UPDATE | TASKS_CANCEL))
    {
        require_header(found, request, "Mcp-Name", Obstacle::NameHeaderMissing, Obstacle::NameHeaderWrong);
    }
}

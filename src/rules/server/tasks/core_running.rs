//! Polling, fetching, listing and cancelling the tasks of 2025-11-25.

use crate::mcp::method::{TASK_STATUS, TASKS_CANCEL, TASKS_GET, TASKS_LIST};
use crate::rules::prelude::*;
use crate::rules::shared::tasks::reports::{Source, shapes, timestamps};
use crate::rules::shared::tasks::requests::received;
use crate::rules::shared::tasks::{course, handling};

const WHOLE_TASK: &str =
    "Send taskId, status, createdAt, lastUpdatedAt and ttl, with null for a ttl that has no limit.";

pub const RULES: &[Rule] = &[
    Rule::must("tasks/get-result-shape", CORE_TASKS_SERVER, "schema#gettaskresult")
        .says("The result of tasks/get is the task that was asked for, with its members at the top level.", WHOLE_TASK)
        .needs("a result of tasks/get")
        .check(|view, found| shapes(view, found, &[Source::Get]))
        .trips(&[
            core_started!(polled!(2, "status:'working'")),
            core_started!("> 2 tasks/get {taskId:'t'} ; < 2 {task:{", core_task!("working"), "}}"),
            core_started!("> 2 tasks/get {taskId:'u'} ; < 2 {", core_task!("working"), "}"),
        ])
        .passes(&[core_started!("> 2 tasks/get {taskId:'t'} ; < 2 {", core_task!("completed"), "}")]),
    Rule::must("tasks/list-result-shape", CORE_TASKS_SERVER, "schema#listtasksresult")
        .says("The result of tasks/list has an array of whole tasks, and its nextCursor, if any, is a string.", WHOLE_TASK)
        .needs("a result of tasks/list")
        .check(handling::list_result)
        .trips(&["> 1 tasks/list ; < 1 {}", "> 1 tasks/list ; < 1 {tasks:[],nextCursor:null}", "> 1 tasks/list ; < 1 {tasks:['t']}"])
        .passes(&[concat!("> 1 tasks/list ; < 1 {tasks:[{", core_task!("failed"), "}],nextCursor:''}")]),
    Rule::must("tasks/cancel-result-shape", CORE_TASKS_SERVER, core_page!("task-cancellation"))
        .says(
            "tasks/cancel of a running task gives the whole task, which is already \"cancelled\".",
            "Change the status first, and answer with the task's members at the top level.",
        )
        .needs("a result of tasks/cancel")
        .yields_to(&["tasks/cancel-terminal-32602"])
        .check(handling::cancel_result)
        .trips(&[
            core_started!("> 2 tasks/cancel {taskId:'t'} ; < 2 {}"),
            core_started!("> 2 tasks/cancel {taskId:'t'} ; < 2 {", core_task!("working"), "}"),
            core_started!("> 2 tasks/cancel {taskId:'t'} ; < 2 error -32603 ; ", polled!(3, "status:'working'")),
        ])
        .passes(&[core_started!("> 2 tasks/cancel {taskId:'t'} ; < 2 {", core_task!("cancelled"), "}")]),
    Rule::must("tasks/status-notification-shape", CORE_TASKS_SERVER, "schema#taskstatusnotification")
        .says("The params of notifications/tasks/status are a whole task.", WHOLE_TASK)
        .needs(TASK_STATUS)
        .check(|view, found| shapes(view, found, &[Source::Notification]))
        .trips(&[core_started!("< notifications/tasks/status {taskId:'t',status:'completed'}")])
        .passes(&[concat!("< notifications/tasks/status {", core_task!("completed"), "}")]),
    Rule::must("tasks/timestamps", CORE_TASKS_SERVER, core_page!("ttl-and-resource-management"))
        .says("A task's createdAt and lastUpdatedAt are ISO 8601 timestamps.", "Write them like 2026-01-31T12:00:00Z.")
        .needs("a task")
        .check(timestamps)
        .trips(&[polled!(1, "createdAt:1767225600"), polled!(1, "lastUpdatedAt:'Thu, 01 Jan 2026 00:00:00 GMT'")])
        .passes(&[core_started!(polled!(2, "createdAt:'2026-01-01T00:00:00.123456789-06:00',lastUpdatedAt:'2026-01-01T06:00:00'"))]),
    Rule::must("tasks/id-unique", CORE_TASKS_SERVER, core_page!("task-id-requirements"))
        .says("No two tasks that the server holds have one id.", "Give each task a random UUID.")
        .needs("a new task")
        .check(course::ids_unique)
        .trips(&[core_started!("> 2 tools/call {name:'b',task:{}} ; < 2 {task:{taskId:'t'}}")])
        .passes(&["> 1 tools/call {name:'a',task:{}} ; < 1 {task:{taskId:'t',ttl:5000}} ; + 9 ; > 2 tools/call {name:'b',task:{}} ; < 2 {task:{taskId:'t'}}"]),
    Rule::must("tasks/starts-working", CORE_TASKS_SERVER, core_page!("task-status-lifecycle"))
        .says("A new task is \"working\", unless it has moved on by its first report.", "Call a task that waits in a queue \"working\" too.")
        .needs("a new task")
        .check(course::starts_working)
        .trips(&["> 1 tools/call {name:'a',task:{}} ; < 1 {task:{taskId:'t',status:'queued'}}"])
        .passes(&[core_started!("> 2 tools/call {name:'a',task:{}} ; < 2 {task:{taskId:'u',status:'completed'}}")]),
    Rule::must("tasks/terminal-is-final", CORE_TASKS_SERVER, core_page!("task-status-lifecycle"))
        .says(
            "A task that is completed, failed or cancelled keeps that status.",
            "Check the status before each change, above all when cancelled work comes to its end.",
        )
        .needs("two reports of a task that has ended")
        .yields_to(&["tasks/cancel-terminal-32602"])
        .check(course::terminal_is_final)
        .trips(&[core_started!("> 2 tasks/cancel {taskId:'t'} ; < 2 {taskId:'t',status:'cancelled'} ; ", polled!(3, "status:'completed'"))])
        .passes(&[core_started!(
            "> 2 tasks/get {taskId:'t'} ; ", polled!(3, "status:'failed'"), "< 2 {taskId:'t',status:'working'} ; ", polled!(4, "status:'failed'")
        )]),
    Rule::must("tasks/result-waits", CORE_TASKS_SERVER, core_page!("result-retrieval"))
        .says("tasks/result is not answered until its task has ended.", "Hold the request open until the status is terminal.")
        .needs("tasks/result for a task that still runs")
        .check(course::result_waits)
        .trips(&[
            core_started!("> 2 tasks/result {taskId:'t'} ; < 2 error -32603 ; ", polled!(3, "status:'working'")),
            core_started!("> 2 tasks/result {taskId:'t'} ; < 2 {taskId:'t',status:'working'}"),
        ])
        .passes(&[core_started!("> 2 tasks/result {taskId:'t'} ; ", polled!(3, "status:'working'"), "< 2 {content:[]} ; ", polled!(4, "status:'completed'"))]),
    Rule::must("tasks/result-is-outcome", CORE_TASKS_SERVER, core_page!("result-retrieval"))
        .says(
            "tasks/result gives the result or the JSON-RPC error that a plain call would have got.",
            "Store the tool's result or error when the task ends, also when it fails, and send it unwrapped.",
        )
        .needs("tasks/result for a task that has ended")
        .yields_to(&["tasks/result-waits", "tasks/param-beats-meta"])
        .check(course::result_is_outcome)
        .trips(&[
            core_started!("> 2 tasks/result {taskId:'t'} ; < 2 {result:{content:[]}}"),
            core_started!(polled!(2, "status:'completed'"), "> 3 tasks/result {taskId:'t'} ; < 3 error -32603"),
            core_started!("> 2 tasks/result {taskId:'t'} ; ", polled!(3, "status:'completed'"), "> timeout 2"),
        ])
        .passes(&[
            core_started!("> 2 tasks/result {taskId:'t'} ; < 2 {content:[]}"),
            core_started!(polled!(2, "status:'failed'"), "> 3 tasks/result {taskId:'t'} ; < 3 error -32603"),
        ]),
    Rule::should("tasks/no-redundant-meta", CORE_TASKS_SERVER, core_page!("associating-task-related-messages"))
        .says(
            "A message that holds a task does not name it in `_meta` too.",
            "Leave io.modelcontextprotocol/related-task out of tasks/get, tasks/list, tasks/cancel and status notifications.",
        )
        .needs("a result of tasks/get, tasks/list or tasks/cancel, or a status notification")
        .check(no_redundant_meta)
        .trips(&[
            polled!(1, "_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}"),
            "< notifications/tasks/status {_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}}",
        ])
        .passes(&[polled!(1, "_meta:{}")]),
    Rule::must("tasks/param-beats-meta", CORE_TASKS_SERVER, core_page!("associating-task-related-messages"))
        .says("A request about a task goes by its taskId, whatever its `_meta` says.", "Read params.taskId only.")
        .needs("a request whose `_meta` names another task than its params")
        .check(handling::param_beats_meta)
        .trips(&[
            "> 1 tasks/get {taskId:'t',_meta:{'io.modelcontextprotocol/related-task':{taskId:'u'}}} ; < 1 {taskId:'u'}",
            core_started!("> 2 tasks/get {taskId:'t',_meta:{'io.modelcontextprotocol/related-task':{taskId:'u'}}} ; < 2 error -32602"),
            core_started!("> 2 tasks/get {taskId:'t',_meta:{'io.modelcontextprotocol/related-task':{taskId:'u'}}} ; > timeout 2"),
        ])
        .passes(&["> 1 tasks/get {taskId:'t',_meta:{'io.modelcontextprotocol/related-task':{taskId:'u'}}} ; < 1 {taskId:'t'}"]),
    Rule::must("tasks/list-complete", CORE_TASKS_SERVER, core_page!("task-listing"))
        .says("tasks/list reaches every task that tasks/get gives to the same caller.", "List ended tasks too, and send nextCursor while more remain.")
        .needs("a whole listing, and a task that can be polled")
        .check(handling::list_complete)
        .trips(&[
            core_started!("> 2 tasks/list ; < 2 {tasks:[]} ; ", polled!(3, "status:'completed'")),
            core_started!("> 2 tasks/list ; < 2 error -32601 ; ", polled!(3, "status:'completed'")),
        ])
        .passes(&[core_started!(
            "> 2 tasks/list ; < 2 {tasks:[],nextCursor:'c'} ; > 3 tasks/list {cursor:'c'} ; < 3 {tasks:[{taskId:'t'}]} ; ",
            polled!(4, "status:'working'")
        )]),
    Rule::must("tasks/cancel-terminal-32602", CORE_TASKS_SERVER, core_page!("task-cancellation"))
        .says("tasks/cancel of a task that has ended gets error -32602.", "Check the status before cancelling.")
        .needs("tasks/cancel for a task that has ended")
        .check(handling::cancel_terminal)
        .trips(&[core_started!(polled!(2, "status:'completed'"), "> 3 tasks/cancel {taskId:'t'} ; < 3 {taskId:'t',status:'cancelled'}")])
        .passes(&[core_started!(polled!(2, "status:'completed'"), "> 3 tasks/cancel {taskId:'t'} ; < 3 error -32602")]),
    Rule::must("tasks/unknown-id-32602", CORE_TASKS_SERVER, core_page!("protocol-errors"))
        .says("A request about a task that does not exist gets error -32602.", "Look the id up first, and answer with that code.")
        .needs("a request about a task that does not exist")
        .check(handling::unknown_id)
        .trips(&[
            "> 1 tasks/result {taskId:'mcp-lab-absent'} ; < 1 error -32601",
            "> 1 tasks/get {taskId:'t'} ; < 1 error {code:-32603,message:'Task not found'}",
        ])
        .passes(&["> 1 tasks/cancel {taskId:'mcp-lab-absent'} ; < 1 error -32602 ; > 2 tasks/get {taskId:'t'} ; < 2 error -32603"]),
    Rule::must("tasks/invalid-cursor-32602", CORE_TASKS_SERVER, core_page!("protocol-errors"))
        .says("tasks/list with a cursor that is not valid gets error -32602.", "Check the cursor, and answer with that code.")
        .needs("tasks/list with a made-up cursor")
        .check(handling::invalid_cursor)
        .trips(&["> 1 tasks/list {cursor:'mcp-lab-absent'} ; < 1 {tasks:[]}"])
        .passes(&["> 1 tasks/list {cursor:'mcp-lab-absent'} ; < 1 error -32602"]),
    Rule::should("tasks/failed-status-message", CORE_TASKS_SERVER, core_page!("task-execution-errors"))
        .says("A task that has failed says why in its statusMessage.", "Put the error's message there.")
        .needs("a poll of a task that has failed")
        .check(course::failure_is_explained)
        .trips(&[polled!(1, "status:'failed'")])
        .passes(&[polled!(1, "status:'failed',statusMessage:'The disk is full.'")]),
    Rule::should("tasks/get-not-streamed", CORE_TASKS_SERVER.over(Http), core_page!("input-required-status"))
        .says("tasks/get is answered with plain JSON, where that is possible.", "Open no event stream for a poll.")
        .needs("a result of tasks/get")
        .about_form()
        .check(get_not_streamed)
        .trips(&["> 1 tasks/get {taskId:'t'} ; < 1 {taskId:'t'} | sse"])
        .passes(&[polled!(1, "status:'working'")]),
];

fn no_redundant_meta(view: View<'_>, found: &mut Findings) {
    let requests = [TASKS_GET, TASKS_LIST, TASKS_CANCEL].into_iter().flat_map(|method| received(view, method));
    let results = requests.filter_map(|request| Some((request.response()?, request.result()?)));
    for (message, body) in results.chain(view.notifications(Server, TASK_STATUS).map(|note| (note, note.params()))) {
        let problem = || format!("{message} names a related task in its `_meta`");
        found.require(body["_meta"].get(meta::RELATED_TASK).is_none(), message, problem);
    }
}

fn get_not_streamed(view: View<'_>, found: &mut Findings) {
    for poll in received(view, TASKS_GET).filter(|poll| poll.result().is_some()) {
        // A stream that brings other messages is there for a reason.
        if let Some(exchange) = poll.exchange().filter(|exchange| exchange.inputs(Server).count() == 1) {
            found.require(!exchange.is_stream(), exchange.at, || format!("{poll} was answered on an event stream"));
        }
    }
}

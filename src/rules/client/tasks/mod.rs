//! How a client asks for a task, follows it and answers it.

mod asking;
mod following;

use self::asking::{answers_name_their_task, as_receiver, name_header, no_redundant_meta, required_tool, tool_support};
use self::following::{answers_once, answers_open_keys, cancel_method, poll_interval, polls_to_end};
use crate::rules::prelude::*;

const CANCEL_SAYS: &str = "A task is stopped with tasks/cancel, and never with notifications/cancelled.";
const CANCEL_FIX: &str = "Once a call has got its task, forget the request's id and use the task's.";
const INTERVAL_FIX: &str = "Wait for the interval of the latest report before the next tasks/get.";

pub const RULES: &[Rule] = &[
    Rule::must("tasks/client-tool-support", CORE_TASKS_CLIENT, core_page!("tool-level-negotiation"))
        .says(
            "A call has `task` only if the server takes calls as tasks, and the tool supports them.",
            "Look at tasks.requests.tools.call, and at the tool's execution.taskSupport.",
        )
        .needs("a call with `task`")
        .check(tool_support)
        .trips(&["@ | server {tools:{}} ; > 1 tools/call {name:'a',task:{}}", "> 1 tools/list ; < 1 {tools:[{name:'a'}]} ; > 2 tools/call {name:'a',task:{}}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',execution:{taskSupport:'optional'}}]} ; > 2 tools/call {name:'a',task:{}}"]),
    Rule::must("tasks/client-required-tool", CORE_TASKS_CLIENT, core_page!("tool-level-negotiation"))
        .says("A tool whose taskSupport is \"required\" is called only as a task.", "Add `task` to the call, or leave the tool out.")
        .needs("a call of a tool that runs only as a task")
        .check(required_tool)
        .trips(&["> 1 tools/list ; < 1 {tools:[{name:'a',execution:{taskSupport:'required'}}]} ; > 2 tools/call {name:'a'}"])
        .passes(&["> 1 tools/list ; < 1 {tools:[{name:'a',execution:{taskSupport:'required'}}]} ; > 2 tools/call {name:'a',task:{}}"]),
    Rule::must("tasks/client-cancel-method", CORE_TASKS_CLIENT, "basic/utilities/cancellation#behavior-requirements")
        .says(CANCEL_SAYS, CANCEL_FIX)
        .needs("the cancellation of a task")
        .across_requests()
        .check(cancel_method)
        .trips(&[core_started!("> notifications/cancelled {requestId:1}")])
        .passes(&[core_started!("> notifications/cancelled {requestId:1} ; > 2 tasks/cancel {taskId:'t'}")]),
    Rule::must("tasks/client-related-task-meta", CORE_TASKS_CLIENT, core_page!("associating-task-related-messages"))
        .says("The answer to a task's question names that task in its `_meta`.", "Copy io.modelcontextprotocol/related-task from the request.")
        .needs("an answer to a task's question")
        .check(answers_name_their_task)
        .trips(&["< 1 roots/list {_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}} ; > 1 {roots:[]}"])
        .passes(&["< 1 roots/list {_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}} ; > 1 {_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}}"]),
    Rule::should("tasks/client-no-redundant-meta", CORE_TASKS_CLIENT, core_page!("associating-task-related-messages"))
        .says("A request about tasks names none in its `_meta`.", "Leave io.modelcontextprotocol/related-task out; taskId says it.")
        .needs("a request about tasks")
        .check(no_redundant_meta)
        .trips(&["> 1 tasks/result {taskId:'t',_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}}"])
        .passes(&["> 1 tasks/list"]),
    Rule::should("tasks/client-poll-interval", CORE_TASKS_CLIENT, core_page!("getting-tasks"))
        .says("Polls are as far apart as the task's pollInterval suggests.", INTERVAL_FIX)
        .needs("two polls of a task with an interval")
        .across_requests()
        .check(poll_interval)
        .trips(&[core_started!(polled!(2, "status:'working'"), "+ 0.5 ; > 3 tasks/get {taskId:'t'}")])
        .passes(&[core_started!(polled!(2, "status:'working',pollInterval:200"), "+ 0.2 ; ", polled!(3, "status:'completed'"), "> 4 tasks/get {taskId:'t'}")]),
    Rule::must("tasks/client-as-receiver", CORE_TASKS_CLIENT, core_page!("behavior-requirements"))
        .says(
            "A client that runs sampling or elicitation as a task declares that, and keeps the rules of a server's tasks.",
            "See the MUST rules under tasks/, or ignore `task` in the server's requests.",
        )
        .needs("a task that the client runs")
        .across_requests()
        .check(as_receiver)
        .trips(&[
            concat!("@ | client {sampling:{}} ; < 1 sampling/createMessage {task:{}} ; > 1 {task:{", core_task!("working"), "}}"),
            "< 1 elicitation/create {task:{}} ; > 1 {task:{taskId:'t',status:'working'}}",
            concat!("< 1 elicitation/create {task:{}} ; > 1 {task:{", core_task!("working"), "}} ; < 2 tasks/result {taskId:'t'} ; > 2 {action:'decline'}"),
        ])
        .passes(&[concat!(
            "< 1 elicitation/create {task:{}} ; > 1 {task:{", core_task!("working"), "}} ; < 2 tasks/result {taskId:'t'}
             > 2 {action:'decline',_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}}"
        )]),
    Rule::must("ext-tasks/client-name-header", STATELESS_HTTP_CLIENT, ext_page!("streamable-http-routing-headers"))
        .says("Mcp-Name holds the task's id in tasks/get, tasks/update and tasks/cancel.", "Add the header, by which a balancer finds the task.")
        .needs("a request about a task")
        .yields_to(&["http/client-header-encoding"])
        .check(name_header)
        .trips(&["> 1 tasks/get {taskId:'t'} | -Mcp-Name", "> 1 tasks/cancel {taskId:'t'} | Mcp-Name: a"])
        .passes(&["> 1 tasks/update {taskId:'t'}"]),
    Rule::must("ext-tasks/client-cancel-method", STATELESS_CLIENT, ext_page!("task-cancellation"))
        .says(CANCEL_SAYS, CANCEL_FIX)
        .needs("the cancellation of a task")
        .across_requests()
        .check(cancel_method)
        .trips(&[ext_started!("> notifications/cancelled {requestId:1}"), ext_started!("> notifications/cancelled {requestId:'t'}")])
        .passes(&[ext_started!("> 2 tasks/get {taskId:'t'} ; > notifications/cancelled {requestId:2} ; > 3 tasks/cancel {taskId:'t'}")]),
    Rule::should("ext-tasks/client-poll-interval", STATELESS_CLIENT, ext_page!("task-polling"))
        .says("Polls are as far apart as the task's pollIntervalMs suggests.", INTERVAL_FIX)
        .needs("two polls of a task with an interval")
        .check(poll_interval)
        .trips(&[ext_started!(polled!(2, "status:'working',pollIntervalMs:5000"), "+ 1 ; > 3 tasks/get {taskId:'t'}")])
        .passes(&[ext_asking!("> 3 tasks/update {taskId:'t'} ; < 3 {} ; ", polled!(4, "status:'working'"), "+ 1 ; > 5 tasks/get {taskId:'t'}")]),
    Rule::should("ext-tasks/client-polls-to-end", STATELESS_CLIENT, ext_page!("task-polling"))
        .says("A task is followed until it ends, or else cancelled.", "Send tasks/cancel for a task whose result is no longer wanted.")
        .needs("a task")
        .check(polls_to_end)
        .trips(&[ext_started!("> end"), ext_started!(polled!(2, "status:'working'"), "+ 40 ; > 3 tools/list")])
        .passes(&[ext_started!(polled!(2, "status:'failed'"), "> end"), ext_started!("> 2 tasks/cancel {taskId:'t'} ; > end")]),
    Rule::must("ext-tasks/client-answers-open-keys", STATELESS_CLIENT, ext_page!("task-update-requests"))
        .says("Each key of inputResponses is that of an open question.", "Answer under the keys of the latest inputRequests.")
        .needs("an answer to a task's question")
        .check(answers_open_keys)
        .trips(&[
            ext_asking!("> 3 tasks/update {taskId:'t',inputResponses:{x:{}}}"),
            ext_asking!(polled!(3, "status:'working'"), "+ 5 ; > 4 tasks/update {taskId:'t',inputResponses:{k:{}}}"),
        ])
        .passes(&[ext_asking!("> 3 tasks/update {taskId:'t',inputResponses:{k:{}}}")]),
    Rule::should("ext-tasks/client-answers-once", STATELESS_CLIENT, ext_page!("task-update-requests"))
        .says("A question that shows in several polls is answered once.", "Remember the keys that were answered.")
        .needs("an answer to a task's question")
        .check(answers_once)
        .trips(&[ext_asking!("> 3 tasks/update {taskId:'t',inputResponses:{k:{}}} ; < 3 {} ; > 4 tasks/update {taskId:'t',inputResponses:{k:{}}}")])
        .passes(&[ext_asking!("> 3 tasks/update {taskId:'t',inputResponses:{k:5}} ; < 3 error -32602 ; > 4 tasks/update {taskId:'t',inputResponses:{k:{}}}")]),
];

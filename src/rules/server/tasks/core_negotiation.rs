//! Which requests run as tasks in 2025-11-25.

use crate::mcp::method::TOOLS_CALL;
use crate::rules::prelude::*;
use crate::rules::server::protocol::calls::plain_request_key;
use crate::rules::shared::tasks::handling;
use crate::rules::shared::tasks::reports::{Source, shapes};
use crate::rules::shared::tasks::requests::{asks_for_task, receiver_declares, receiver_takes_task, require_error};
use crate::rules::shared::tasks::tools::calls_with_tools;

/// An example in which the server has listed a tool `a` with this support for tasks.
macro_rules! listed {
    ($support:literal, $rest:expr) => {
        concat!("> 0 tools/list ; < 0 {tools:[{name:'a',execution:{taskSupport:'", $support, "'}}]} ; ", $rest)
    };
}

pub const RULES: &[Rule] = &[
    Rule::must("tasks/capability-declared", CORE_TASKS_SERVER, core_page!("capabilities"))
        .says("A server that answers a call with a task has declared tasks.requests.tools.call.", "Add that capability to the result of `initialize`.")
        .needs("a call that was answered with a task")
        .check(|view, found| handling::capability_declared(view, found, &[TOOLS_CALL]))
        .trips(&[concat!("@ | server {tools:{},tasks:{list:{}}} ; ", core_started!())])
        .passes(&[core_started!()]),
    Rule::must("tasks/ignored-when-undeclared", CORE_TASKS_SERVER, core_page!("task-support-and-handling"))
        .says(
            "`task` changes nothing in a request whose method the server does not run as a task.",
            "Ignore the member unless tasks.requests names the method.",
        )
        .needs("`task` in a request for which a server with tasks has not declared them")
        .yields_to(&["tasks/capability-declared"])
        .check(ignored_when_undeclared)
        .trips(&["> 1 tools/list ; < 1 {tools:[]} ; > 2 tools/list {task:{}} ; < 2 error -32603", "> 1 ping {task:{}} ; < 1 {task:{taskId:'t'}}"])
        .passes(&["> 1 tools/list {task:{}} ; < 1 {tools:[]} ; > 2 prompts/list {task:{}} ; < 2 error -32601"]),
    Rule::must("tasks/required-tool-32601", CORE_TASKS_SERVER, core_page!("tool-level-negotiation"))
        .says(
            "A plain call of a tool whose taskSupport is \"required\" gets error -32601.",
            "Refuse it with a JSON-RPC error before the tool runs, and not with an isError result.",
        )
        .needs("a plain call of a tool that runs only as a task")
        .check(required_tool)
        .trips(&[listed!("required", "> 1 tools/call {name:'a'} ; < 1 {content:[],isError:true}"), listed!("required", "> 1 tools/call {name:'a'} ; < 1 error -32603")])
        .passes(&[listed!("required", "> 1 tools/call {name:'a'} ; < 1 error -32601 ; > 2 tools/call {name:'a'} ; < 2 error -32600")]),
    Rule::should("tasks/forbidden-tool-32601", CORE_TASKS_SERVER, core_page!("tool-level-negotiation"))
        .says(
            "A call with `task` of a tool that does not support tasks gets error -32601.",
            "Check the tool's execution.taskSupport before it runs.",
        )
        .needs("a call with `task` of a tool that does not support tasks")
        .check(forbidden_tool)
        .trips(&[listed!("forbidden", core_started!()), "> 0 tools/list ; < 0 {tools:[{name:'a'}]} ; > 1 tools/call {name:'a',task:{}} ; < 1 {content:[]}"])
        .passes(&[listed!("forbidden", "> 1 tools/call {name:'a',task:{}} ; < 1 error -32601")]),
    Rule::must("tasks/create-result-shape", CORE_TASKS_SERVER, core_page!("result-retrieval"))
        .says(
            "A call that is accepted as a task gets a `task` with taskId, status, createdAt, lastUpdatedAt and ttl.",
            "Send all five, with null for a ttl that has no limit.",
        )
        .needs("a call that was accepted as a task")
        .check(create_result_shape)
        .trips(&[
            "> 1 tools/call {name:'a',task:{}} ; < 1 {task:{taskId:'t',status:'working'}}",
            concat!("> 1 tools/call {name:'a',task:{}} ; < 1 {", core_task!("working"), "}"),
            listed!("optional", "> 1 tools/call {name:'a',task:{}} ; < 1 {content:[]}"),
        ])
        .passes(&[listed!("optional", core_started!("> 2 tools/call {name:'a',task:{}} ; < 2 {content:[],isError:true}"))]),
    Rule::should("tasks/augments-only-declared", CORE_TASKS_SERVER, core_page!("capability-negotiation"))
        .says(
            "The server asks for sampling or elicitation as a task only if the client declared that.",
            "Look at tasks.requests in the client's capabilities.",
        )
        .needs("a request from the server with `task`")
        .check(augments_only_declared)
        .trips(&["@ | client {elicitation:{}} ; < 1 elicitation/create {task:{}}"])
        .passes(&["< 1 sampling/createMessage {task:{}}"]),
    Rule::must("ext-tasks/not-in-legacy", CORE_TASKS_SERVER, "seps/2663-tasks-extension#backward-compatibility")
        .says(
            "The tasks extension has no effect in a session of 2025-11-25.",
            "Look at the revision in use before answering with a task.",
        )
        .needs("a call in a session that declares the extension")
        .check(not_in_legacy)
        .trips(&["@ | client {extensions:{'io.modelcontextprotocol/tasks':{}}} ; > 1 tools/call {name:'a'} ; < 1 {resultType:'task',taskId:'t'}"])
        .passes(&["@ | client {extensions:{'io.modelcontextprotocol/tasks':{}}} ; > 1 tools/call {name:'a'} ; < 1 {content:[]}"]),
];

fn ignored_when_undeclared(view: View<'_>, found: &mut Findings) {
    let plain = view.servable_calls().filter(|call| !asks_for_task(*call) && call.result().is_some());
    let served = std::cell::LazyCell::new(|| plain.map(plain_request_key).collect::<HashSet<_>>());
    for call in view.servable_calls().filter(|call| asks_for_task(*call) && receiver_declares(*call, "")) {
        if receiver_takes_task(call) != Some(false) {
            continue;
        } else if call.creates_task {
            found.fault(call.alone(), format!("{call} with `task` got a task"));
        } else if call.result().is_some() {
            found.pass();
        } else if call.error().is_some() && served.contains(&plain_request_key(call)) {
            found.fault(call, format!("{call} is served, but with `task` it got {}", call.got()));
        }
    }
}

fn required_tool(view: View<'_>, found: &mut Findings) {
    for (call, tool) in calls_with_tools(view) {
        // A server may check the arguments first.
        let may_be_about_arguments = call.probe() != Some(probes::TASKS) && call.has_code(Code::INVALID_PARAMS);
        if !tool.runs_only_as_task() || asks_for_task(call) || may_be_about_arguments {
            continue;
        }
        // The page's list of errors allows this one.
        let code = if call.has_code(Code::INVALID_REQUEST) { Code::INVALID_REQUEST } else { Code::METHOD_NOT_FOUND };
        require_error(found, call, code, format_args!("{} without `task`", call.subject()));
    }
}

fn forbidden_tool(view: View<'_>, found: &mut Findings) {
    for (call, _) in
        calls_with_tools(view).iter().filter(|(call, tool)| asks_for_task(*call) && !tool.may_run_as_task())
    {
        require_error(found, *call, Code::METHOD_NOT_FOUND, format_args!("{} with `task`", call.subject()));
    }
}

fn create_result_shape(view: View<'_>, found: &mut Findings) {
    shapes(view, found, &[Source::Creation]);
    for (call, tool) in calls_with_tools(view) {
        if tool.may_run_as_task() && asks_for_task(call) && !call.creates_task && call.succeeded() {
            found.fault(call, format!("{} with `task` got the tool's result, and no task", call.subject()));
        }
    }
}

fn augments_only_declared(view: View<'_>, found: &mut Findings) {
    for request in view.requests(Server).filter(|request| asks_for_task(*request)) {
        if let Some(is_declared) = receiver_takes_task(request) {
            found.require(is_declared, request, || {
                format!("{request} has `task`, though the client did not declare that")
            });
        }
    }
}

fn not_in_legacy(view: View<'_>, found: &mut Findings) {
    for call in view.calls(TOOLS_CALL).filter(|call| call.is_answered() && call.declares_task_extension()) {
        if !asks_for_task(call) {
            found.require(!call.creates_task, call.alone(), || format!("{} got a task, in 2025-11-25", call.subject()));
        }
    }
}

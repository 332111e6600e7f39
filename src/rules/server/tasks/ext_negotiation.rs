//! When the tasks extension may be used, and what is left of the tasks of 2025-11-25.

use crate::mcp::method::{LISTEN, TASKS_CANCEL, TASKS_GET, TASKS_RESULT, TASKS_UPDATE, TOOLS_CALL};
use crate::mcp::task;
use crate::rules::prelude::*;
use crate::rules::server::features::listing::Catalog;
use crate::rules::server::features::subscriptions::Subscription;
use crate::rules::server::protocol::calls::{plain_request_key, request_key};
use crate::rules::shared::tasks::requests::{
    asks_for_task, creations, names_no_task, require_error, server_has_extension,
};

const BACKWARD_COMPATIBILITY: &str = "seps/2663-tasks-extension#backward-compatibility";
const NAME_IT: &str = "Answer with -32021, and put the extension under data.requiredCapabilities.extensions.";
/// With these a server says that a call lacks the extension, where the failure could be the tool's own.
const WANTS_TASK: [&str; 6] =
    ["as a task", "tasks extension", "task support", "requires task", "task-augmented", task::EXTENSION];

pub const RULES: &[Rule] = &[
    Rule::should("ext-tasks/capability-declared", STATELESS_SERVER, ext_page!("capability-negotiation"))
        .says(
            "A server that creates tasks declares the extension.",
            "Add \"io.modelcontextprotocol/tasks\": {} to the extensions in the result of `server/discover`.",
        )
        .needs("a task")
        .yields_to(&["result/type-known"])
        .check(capability_declared)
        .trips(&[concat!("@ | server {extensions:{'a.b/c':{}}} ; ", ext_started!())])
        .passes(&[ext_started!()]),
    Rule::must("ext-tasks/no-legacy-capability", STATELESS_SERVER, BACKWARD_COMPATIBILITY)
        .says(
            "A server with the extension does not declare the `tasks` of 2025-11-25 here.",
            "Keep that capability for `initialize`.",
        )
        .needs("a server with the extension")
        .check(no_legacy_capability)
        .trips(&["@ | server {tasks:{list:{}},extensions:{'io.modelcontextprotocol/tasks':{}}}"])
        .passes(&[""]),
    Rule::must("ext-tasks/only-when-declared", STATELESS_SERVER, ext_page!("capability-negotiation"))
        .says(
            "Only a request that itself declares the extension gets a task.",
            "Read the capabilities of each request; run the tool at once for any other, or answer with -32021.",
        )
        .needs("a call without the extension to a server that has it")
        .yields_to(&["ext-tasks/task-param-ignored"])
        .check(only_when_declared)
        .trips(&[concat!("@ | client {tasks:{requests:{}}} ; ", ext_started!())])
        .passes(&[concat!("> 1 tools/call {name:'a',", undeclared!(), "} ; < 1 {content:[]}")]),
    Rule::must("ext-tasks/required-32021", STATELESS_SERVER, ext_page!("capability-negotiation"))
        .says(
            "A call that can only run as a task, and does not declare the extension, gets error -32021 that names it.",
            NAME_IT,
        )
        .needs("a call without the extension of a tool that runs only as a task")
        .check(required_32021)
        .trips(&[
            ext_started!("> 2 tools/call {name:'a',", undeclared!(), "} ; < 2 error -32021"),
            ext_started!(
                "> 2 tools/call {name:'a',",
                undeclared!(),
                "} ; < 2 {content:[{text:'It runs only as a task'}],isError:true}"
            ),
            concat!(
                "@ | client {extensions:{'io.modelcontextprotocol/tasks':{}}} ; ",
                ext_started!(
                    "> 0 tools/list ; < 0 {tools:[{name:'a',annotations:{readOnlyHint:true}}]} ; ",
                    polled!(2, "status:'completed',result:{content:[]}"),
                    "> 3 tools/call {name:'a',",
                    undeclared!(),
                    "} ; < 3 error -32601"
                )
            ),
        ])
        .passes(&[ext_started!(
            "> 2 tools/call {name:'a',",
            undeclared!(),
            "} ; < 2 {content:[{text:'The task exists'}],isError:true}
             > 3 tools/call {name:'b',",
            undeclared!(),
            "}
             < 3 error {code:-32021,data:{requiredCapabilities:{extensions:{'io.modelcontextprotocol/tasks':{}}}}}"
        )]),
    Rule::must("ext-tasks/methods-need-capability", STATELESS_SERVER, ext_page!("protocol-errors"))
        .says(
            "tasks/get, tasks/update and tasks/cancel get error -32021 if they do not declare the extension.",
            NAME_IT,
        )
        .needs("a request about a task that does not declare the extension")
        .check(methods_need_capability)
        .trips(&[
            ext_started!("> 2 tasks/get {taskId:'t',", undeclared!(), "} ; < 2 {taskId:'t'}"),
            ext_started!("> 2 tasks/cancel {taskId:'t',", undeclared!(), "} ; < 2 error -32602"),
        ])
        .passes(&[ext_started!(
            "> 2 tasks/update {taskId:'t',",
            undeclared!(),
            "} ; < 2 error -32021 ; > 3 tasks/get {taskId:'u',",
            undeclared!(),
            "} ; < 3 error -32602"
        )]),
    Rule::must("ext-tasks/listen-needs-capability", STATELESS_SERVER, ext_page!("task-status-notifications"))
        .says("A subscription to taskIds gets error -32021 if it does not declare the extension.", NAME_IT)
        .needs("a subscription to a task that does not declare the extension")
        .check(listen_needs_capability)
        .trips(&[concat!(
            "> 1 subscriptions/listen {notifications:{taskIds:['t']},",
            undeclared!(),
            "} ; < notifications/subscriptions/acknowledged {notifications:{}}"
        )])
        .passes(&[concat!(
            "> 1 subscriptions/listen {notifications:{taskIds:['t']},",
            undeclared!(),
            "} ; < 1 error -32021"
        )]),
    Rule::must("ext-tasks/only-tools-call", STATELESS_SERVER, ext_page!("supported-methods"))
        .says("Only tools/call is answered with a task.", "Give every other request its result.")
        .needs("a task")
        .check(only_tools_call)
        .trips(&["> 1 resources/read {uri:'a:b'} ; < 1 {resultType:'task',taskId:'t'}"])
        .passes(&[ext_started!()]),
    Rule::must("ext-tasks/result-method-removed", STATELESS_SERVER, BACKWARD_COMPATIBILITY)
        .says(
            "tasks/result gets error -32601.",
            "Serve it only in sessions of 2025-11-25; here tasks/get has the result.",
        )
        .needs("a tasks/result request")
        .check(result_method_removed)
        .trips(&["> 1 tasks/result {taskId:'t'} ; < 1 error -32602"])
        .passes(&["> 1 tasks/result {taskId:'t'} ; < 1 error -32601"]),
    Rule::must("ext-tasks/task-param-ignored", STATELESS_SERVER, BACKWARD_COMPATIBILITY)
        .says(
            "The `task` parameter of 2025-11-25 neither starts a task nor draws an error.",
            "Treat it as any unknown member.",
        )
        .needs("one call with and without `task`")
        .check(task_param_ignored)
        .trips(&[
            "> 1 tools/call {name:'a'} ; < 1 {content:[]} ; > 2 tools/call {name:'a',task:{}} ; < 2 error -32602",
            concat!(
                "> 1 tools/call {name:'a',",
                undeclared!(),
                "} ; < 1 {content:[]}
                 > 2 tools/call {name:'a',task:{},",
                undeclared!(),
                "} ; < 2 {task:{taskId:'t'}}"
            ),
        ])
        .passes(&[ext_started!("> 2 tools/call {name:'a',task:{}} ; < 2 {resultType:'task',taskId:'u'}")]),
];

fn capability_declared(view: View<'_>, found: &mut Findings) {
    for call in creations(view).filter(|call| call.server_capabilities().is_some()) {
        let problem = || format!("{} got a task, though the server does not declare the extension", call.subject());
        found.require(server_has_extension(call), call.alone(), problem);
    }
}

fn no_legacy_capability(view: View<'_>, found: &mut Findings) {
    for (call, result) in
        view.results(method::DISCOVER).filter(|(_, result)| task::declares_extension(&result["capabilities"]))
    {
        let legacy = result["capabilities"].get("tasks");
        found.report(
            call,
            legacy.map(|legacy| format!("the capabilities have the extension, and also tasks: {}", show(legacy))),
        );
    }
}

fn only_when_declared(view: View<'_>, found: &mut Findings) {
    for call in undeclared(view, TOOLS_CALL).filter(|call| call.is_answered()) {
        if call.creates_task {
            found.fault(call.alone(), format!("{} did not declare the extension, and got a task", call.subject()));
        } else if server_has_extension(call) {
            found.pass();
        }
    }
}

fn required_32021(view: View<'_>, found: &mut Findings) {
    let as_tasks =
        creations(view).filter(|call| call.declares_task_extension()).into_group_map_by(|call| request_key(*call));
    let calls = || undeclared(view, TOOLS_CALL).filter(|call| server_has_extension(*call) && !asks_for_task(*call));
    let served: HashSet<_> = calls().filter(|call| call.succeeded() || call.needs_input()).map(request_key).collect();
    let catalog = std::cell::LazyCell::new(|| Catalog::new(view, List::TOOLS));
    for call in calls().filter(|call| call.failed() && !call.creates_task && !served.contains(&request_key(*call))) {
        let required = &call.error_data()["requiredCapabilities"];
        if call.has_code(Code::MISSING_CAPABILITY) && task::declares_extension(required) {
            found.pass();
            continue;
        }
        let Some(like) = as_tasks.get(&request_key(call)).and_then(|all| all.first()) else { continue };
        let is_read_only = || {
            catalog.get(call, &call.params()["name"]).is_some_and(|tool| tool["annotations"]["readOnlyHint"] == true)
        };
        let is_only_difference =
            || call.error().is_some() && like.succeeded() && is_read_only() && has_all_else(call, *like);
        let got = if call.has_code(Code::MISSING_CAPABILITY) {
            if entries(required).any(|(name, _)| question_of(name).is_some()) {
                continue;
            }
            format!("error -32021 that requires {}", show(required))
        } else if call.error_mentions(&WANTS_TASK) || is_only_difference() {
            if call.error().is_some() { call.got() } else { "a result with isError".into() }
        } else {
            continue;
        };
        found.fault(call, format!("{} runs as a task, and without the extension got {got}", call.subject()));
    }
}

/// Whether a call declares all that another does, extensions aside.
fn has_all_else(call: Msg<'_>, other: Msg<'_>) -> bool {
    let declared = call.meta(meta::CLIENT_CAPABILITIES);
    let mut others = entries(other.meta(meta::CLIENT_CAPABILITIES)).filter(|(name, _)| *name != "extensions");
    others.all(|(name, value)| declared[name] == *value || question_of(name).is_none())
}

/// The question that a client's capability allows.
fn question_of(capability: &str) -> Option<&'static str> {
    [method::ELICIT, method::SAMPLE, method::ROOTS_LIST]
        .into_iter()
        .find(|method| capability::name(method) == capability)
}

fn methods_need_capability(view: View<'_>, found: &mut Findings) {
    let requests = [TASKS_GET, TASKS_UPDATE, TASKS_CANCEL].into_iter().flat_map(|method| undeclared(view, method));
    for request in requests.filter(|request| server_has_extension(*request)) {
        let is_known = request.task().is_some_and(|task| task.is_held_at(request.at));
        // A server with both kinds of task should go on serving those of 2025-11-25.
        let may_be_legacy = request.meta(meta::CLIENT_CAPABILITIES).get("tasks").is_some() && !names_no_task(request);
        if !is_known && (request.has_code(Code::INVALID_PARAMS) || may_be_legacy) {
            found.skip("the server refused the unknown task first");
        } else {
            require_error(found, request, Code::MISSING_CAPABILITY, format_args!("{request} without the extension"));
        }
    }
}

fn listen_needs_capability(view: View<'_>, found: &mut Findings) {
    let is_bound = |listen: Msg<'_>| {
        let names_tasks = !elements(&listen.params()["notifications"]["taskIds"]).is_empty();
        names_tasks && listen.is_servable() && !listen.declares_task_extension() && server_has_extension(listen)
    };
    if !view.requests_for(Client, LISTEN).any(is_bound) {
        return;
    }
    for subscription in Subscription::all(view).iter().filter(|subscription| is_bound(subscription.listen)) {
        let (listen, what) = (subscription.listen, "a subscription to a task, without the extension,");
        let is_about_id =
            listen.has_code(Code::INVALID_PARAMS) && is_made_up(&listen.params()["notifications"]["taskIds"][0]);
        if let Some(acknowledgment) = subscription.acknowledgment() {
            found.fault((listen.at, acknowledgment.at), format!("{what} was acknowledged"));
        } else if listen.has_code(Code::METHOD_NOT_FOUND) || is_about_id {
            found.skip("the server has no subscriptions, or refused the unknown task first");
        } else {
            require_error(found, listen, Code::MISSING_CAPABILITY, what);
        }
    }
}

fn only_tools_call(view: View<'_>, found: &mut Findings) {
    for call in creations(view) {
        found.require(call.method == TOOLS_CALL, call.alone(), || format!("{} got a task", call.subject()));
    }
}

fn result_method_removed(view: View<'_>, found: &mut Findings) {
    for request in
        view.calls(TASKS_RESULT).filter(|request| server_has_extension(*request) && request.declares_task_extension())
    {
        require_error(found, request, Code::METHOD_NOT_FOUND, request);
    }
}

fn task_param_ignored(view: View<'_>, found: &mut Findings) {
    let calls = || view.calls(TOOLS_CALL).filter(|call| server_has_extension(*call) && call.is_answered());
    let key = |call: Msg<'_>| (plain_request_key(call), call.declares_task_extension());
    let plain: HashMap<_, _> = calls().filter(|call| !asks_for_task(*call)).map(|call| (key(call), call)).collect();
    for call in calls().filter(|call| asks_for_task(*call)) {
        let Some(&like) = plain.get(&key(call)) else { continue };
        // With the extension declared, the server may decide anew for each request.
        let problem = if call.creates_task && !like.creates_task && !call.declares_task_extension() {
            Some("a task".into())
        } else {
            (call.error().is_some() && like.result().is_some()).then(|| call.got())
        };
        found.report(call.alone(), problem.map(|got| format!("{} got {got}, but only with `task`", call.subject())));
    }
}

fn undeclared<'a>(view: View<'a>, method: &'a str) -> impl Iterator<Item = Msg<'a>> {
    view.calls(method).filter(|call| !call.declares_task_extension())
}

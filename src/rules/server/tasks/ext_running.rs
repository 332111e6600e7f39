//! Creating, polling and cancelling the tasks of the extension.

use crate::mcp::method::{LOG_MESSAGE, PROGRESS, TASK_CHANGED, TASKS_CANCEL, TASKS_GET, TASKS_UPDATE, TOOLS_CALL};
use crate::mcp::outcome::needs_input;
use crate::mcp::task::{self, Status};
use crate::rules::prelude::*;
use crate::rules::server::features::subscriptions::Subscription;
use crate::rules::server::protocol::calls::request_key;
use crate::rules::shared::tasks::course;
use crate::rules::shared::tasks::reports::{Source, shapes, timestamps};
use crate::rules::shared::tasks::requests::{names_no_task, require_error, server_has_extension};
use crate::rules::view::{Report, is_result_of};

const EMPTY_RESULT: &str = "Answer with {\"resultType\": \"complete\"}, and let tasks/get show the status.";
const UNKNOWN_ID: &str = "Look the id up first, and answer with that code.";

pub const RULES: &[Rule] = &[
    Rule::must("ext-tasks/result-type", STATELESS_SERVER, ext_page!("polymorphic-results"))
        .says("A result that creates a task has the resultType \"task\", and no other has.", "Set that type on the task's handle only.")
        .needs("a task")
        .check(result_type)
        .trips(&["> 1 tools/call {name:'a'} ; < 1 {taskId:'t'}", "> 1 tools/call {name:'a'} ; < 1 {resultType:'task',content:[]}"])
        .passes(&[ext_started!()]),
    Rule::must("ext-tasks/task-shape", STATELESS_SERVER, ext_page!("tasks"))
        .says(
            "A task has taskId, status, createdAt, lastUpdatedAt and ttlMs at the top level of its result.",
            "Send all five, with null for a ttlMs that has no limit, and times as whole milliseconds.",
        )
        .needs("a task")
        .yields_to(&["ext-tasks/task-param-ignored"])
        .check(|view, found| shapes(view, found, &[Source::Creation, Source::Get]))
        .trips(&[
            concat!("> 1 tools/call {name:'a'} ; < 1 {resultType:'task',task:{", ext_task!("working"), "}}"),
            concat!("> 1 tools/call {name:'a'} ; < 1 {resultType:'task',", ext_task!("working"), ",pollIntervalMs:0.5}"),
            ext_started!("> 2 tasks/get {taskId:'t'} ; < 2 {", ext_task!("done"), "}"),
        ])
        .passes(&[ext_started!("> 2 tasks/get {taskId:'t'} ; < 2 {", ext_task!("cancelled"), "}")]),
    Rule::must("ext-tasks/timestamps", STATELESS_SERVER, ext_page!("tasks"))
        .says("A task's createdAt and lastUpdatedAt are ISO 8601 timestamps.", "Write them like 2026-01-31T12:00:00Z.")
        .needs("a task")
        .check(timestamps)
        .trips(&[polled!(1, "createdAt:'1767225600'")])
        .passes(&[ext_started!()]),
    Rule::must("ext-tasks/durable-at-creation", STATELESS_SERVER, ext_page!("task-creation"))
        .says("A task can be polled as soon as its handle is returned.", "Store the task, where every instance finds it, before answering.")
        .needs("the first poll of a task")
        .check(durable_at_creation)
        .trips(&[ext_started!("> 2 tasks/get {taskId:'t'} ; < 2 error -32602")])
        .passes(&[ext_started!(polled!(2, "status:'working'"), "+ 90 ; > 3 tasks/get {taskId:'t'} ; < 3 error -32602")]),
    Rule::must("ext-tasks/complete-result-type", STATELESS_SERVER, ext_page!("response"))
        .says(
            "The results of tasks/get, tasks/update and tasks/cancel have the resultType \"complete\".",
            "Keep \"task\" for the result that creates one, and tell the task's state by its status.",
        )
        .needs("a result of tasks/get, tasks/update or tasks/cancel")
        .check(complete_result_type)
        .trips(&[polled!(1, "resultType:'task'"), "> 1 tasks/cancel {taskId:'t'} ; < 1 {} | plain"])
        .passes(&[polled!(1, "status:'working'")]),
    Rule::must("ext-tasks/completed-has-result", STATELESS_SERVER, ext_page!("task-polling"))
        .says("A completed task has the tool's result under `result`.", "Put there what a plain call would have got.")
        .needs("a poll of a completed task")
        .check(|view, found| payloads(view, found, Status::Completed))
        .trips(&[polled!(1, "status:'completed'"), polled!(1, "status:'completed',result:'Done'")])
        .passes(&[polled!(1, "status:'completed',result:{content:[],isError:true}")]),
    Rule::must("ext-tasks/failed-has-error", STATELESS_SERVER, ext_page!("task-execution-errors"))
        .says("A failed task has a JSON-RPC error under `error`.", "Give it an integer code and a message.")
        .needs("a poll of a failed task")
        .yields_to(&["ext-tasks/tool-error-is-completed"])
        .check(|view, found| payloads(view, found, Status::Failed))
        .trips(&[polled!(1, "status:'failed'"), polled!(1, "status:'failed',error:'No'")])
        .passes(&[polled!(1, "status:'failed',error:{code:-32603,message:'No'}")]),
    Rule::should("ext-tasks/failed-status-message", STATELESS_SERVER, ext_page!("task-execution-errors"))
        .says("A task that has failed says why in its statusMessage.", "Put the error's message there too.")
        .needs("a poll of a failed task")
        .yields_to(&["ext-tasks/tool-error-is-completed"])
        .check(course::failure_is_explained)
        .trips(&[polled!(1, "status:'failed',statusMessage:''")])
        .passes(&[polled!(1, "status:'failed',statusMessage:'The disk is full.'")]),
    Rule::must("ext-tasks/tool-error-is-completed", STATELESS_SERVER, ext_page!("task-execution-errors"))
        .says("A task whose tool gives a result with isError is \"completed\".", "Keep \"failed\" for JSON-RPC errors.")
        .needs("a task whose tool reports an error")
        .check(tool_error_is_completed)
        .trips(&[
            polled!(1, "status:'failed',result:{content:[],isError:true}"),
            ext_started!(
                polled!(2, "status:'failed',error:{code:-32603,message:'Not today'}"),
                "> 3 tools/call {name:'a'} ; < 3 {content:[{type:'text',text:'Not today'}],isError:true}"
            ),
        ])
        .passes(&[polled!(1, "status:'completed',result:{content:[],isError:true}")]),
    Rule::should("ext-tasks/terminal-is-final", STATELESS_SERVER, ext_page!("task-status"))
        .says(
            "A task that is completed, failed or cancelled keeps that status while it lives.",
            "Check the status before each change, above all when cancelled work comes to its end.",
        )
        .needs("two reports of a task that has ended")
        .check(course::terminal_is_final)
        .trips(&[ext_started!(polled!(2, "status:'completed'"), polled!(3, "status:'cancelled'"))])
        .passes(&[ext_started!(polled!(2, "status:'completed'"), polled!(3, "status:'completed'"), "+ 90 ; ", polled!(4, "status:'failed'"))]),
    Rule::must("ext-tasks/update-ack-empty", STATELESS_SERVER, ext_page!("task-update-requests"))
        .says("A tasks/update that is accepted gets an empty result.", EMPTY_RESULT)
        .needs("a result of tasks/update")
        .check(|view, found| acknowledgments(view, found, TASKS_UPDATE))
        .trips(&["> 1 tasks/update {taskId:'t'} ; < 1 {status:'working'}"])
        .passes(&["> 1 tasks/update {taskId:'t'} ; < 1 {_meta:{}}"]),
    Rule::must("ext-tasks/cancel-ack-empty", STATELESS_SERVER, ext_page!("task-cancellation"))
        .says("tasks/cancel of a running task gets an empty result, even if the work goes on.", EMPTY_RESULT)
        .needs("a result of tasks/cancel")
        .check(cancel_ack_empty)
        .trips(&[
            "> 1 tasks/cancel {taskId:'t'} ; < 1 {taskId:'t',status:'cancelled'}",
            ext_started!("> 2 tasks/cancel {taskId:'t'} ; < 2 error -32603 ; ", polled!(3, "status:'working'")),
        ])
        .passes(&[ext_started!("> 2 tasks/cancel {taskId:'t'} ; < 2 {} ; ", polled!(3, "status:'working'"))]),
    Rule::must("ext-tasks/get-unknown-32602", STATELESS_SERVER, ext_page!("protocol-errors"))
        .says("tasks/get of a task that does not exist gets error -32602.", UNKNOWN_ID)
        .needs("tasks/get of a task that does not exist")
        .check(|view, found| unknown_ids(view, found, &[TASKS_GET]))
        .trips(&["> 1 tasks/get {taskId:'mcp-lab-absent'} ; < 1 error -32603"])
        .passes(&["> 1 tasks/get {taskId:'mcp-lab-absent'} ; < 1 error -32602"]),
    Rule::should("ext-tasks/change-unknown-32602", STATELESS_SERVER, ext_page!("protocol-errors"))
        .says("tasks/update and tasks/cancel of a task that does not exist get error -32602.", UNKNOWN_ID)
        .needs("tasks/update or tasks/cancel of a task that does not exist")
        .check(|view, found| unknown_ids(view, found, &[TASKS_UPDATE, TASKS_CANCEL]))
        .trips(&["> 1 tasks/cancel {taskId:'mcp-lab-absent'} ; < 1 {}"])
        .passes(&["> 1 tasks/update {taskId:'mcp-lab-absent'} ; < 1 error -32602"]),
    Rule::must("ext-tasks/notification-shape", STATELESS_SERVER, ext_page!("task-status-notifications"))
        .says(
            "notifications/tasks has the whole task, with its result, error or inputRequests.",
            "Send what tasks/get would give at that moment.",
        )
        .needs(TASK_CHANGED)
        .check(notification_shape)
        .trips(&["< notifications/tasks {taskId:'t',status:'working'}", concat!("< notifications/tasks {", ext_task!("completed"), "}")])
        .passes(&[concat!("< notifications/tasks {", ext_task!("completed"), ",result:{content:[]}}")]),
    Rule::must("ext-tasks/no-progress-or-log", STATELESS_SERVER, ext_page!("task-status-notifications"))
        .says("A subscription to a task brings no progress and no log messages.", "Tell how far a task is in its statusMessage.")
        .needs("a subscription to a task")
        .check(no_progress_or_log)
        .trips(&["@ http ; > 1 subscriptions/listen {notifications:{taskIds:['t']}} ; < notifications/progress {progressToken:1,progress:1}"])
        .passes(&["> 1 subscriptions/listen {notifications:{taskIds:['t']}} ; < notifications/subscriptions/acknowledged {notifications:{taskIds:['t']}}"]),
];

fn result_type(view: View<'_>, found: &mut Findings) {
    for call in view.requests(Client).filter(|call| call.is_in_revision() && !method::is_about_task(call.method)) {
        let Some(kind) = call.result().map(|result| &result["resultType"]) else { continue };
        if call.creates_task {
            let problem = || format!("{} got a task, with {} as its resultType", call.subject(), show(kind));
            found.require(kind == task::RESULT_TYPE, call.alone(), problem);
        } else if kind == task::RESULT_TYPE {
            found.fault(call, format!("{} got the resultType \"task\", and no task", call.subject()));
        }
    }
}

fn durable_at_creation(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(Server) {
        let Some(creation) = task.creation() else { continue };
        let Some(poll) = task.requests(TASKS_GET).next().filter(|poll| task.is_held_at(poll.at)) else { continue };
        // A server may fail by itself, and another caller may be refused.
        let is_same_caller = creation.conversation() == poll.conversation();
        if poll.result().is_some()
            || (poll.error().is_some() && is_same_caller && poll.probe() != Some(probes::TASK_WITHOUT_TOKEN))
        {
            let problem = || format!("the first {poll} of {task} got {}", poll.got());
            found.require(poll.result().is_some(), (creation.alone(), poll), problem);
        }
    }
}

fn complete_result_type(view: View<'_>, found: &mut Findings) {
    for (request, result) in [TASKS_GET, TASKS_UPDATE, TASKS_CANCEL].into_iter().flat_map(|method| view.results(method))
    {
        let problem = || format!("the result of {request} has {} as its resultType", show(&result["resultType"]));
        found.require(result["resultType"] == "complete", request, problem);
    }
}

fn payloads(view: View<'_>, found: &mut Findings, status: Status) {
    for task in view.tasks(Server) {
        for poll in task.polls().filter(|poll| poll.status() == Some(status)) {
            found.report(poll, wrong_payload(poll).map(|problem| format!("{task} {problem}")));
        }
    }
}

/// What is wrong with the member that a report's status calls for.
fn wrong_payload(report: Report<'_>) -> Option<String> {
    let status = report.status()?;
    let (member, fits): (_, fn(&Value) -> bool) = match status {
        // A round of questions in place of the result has a rule of its own.
        Status::Completed => ("result", |result| is_result_of(TOOLS_CALL, result) || needs_input(result)),
        Status::Failed => ("error", |error| number::is_whole(&error["code"]) && error["message"].is_string()),
        Status::InputRequired => ("inputRequests", Value::is_object),
        Status::Working | Status::Cancelled => return None,
    };
    match report.json().get(member) {
        Some(payload) if fits(payload) => None,
        Some(payload) => Some(format!("is {}, with {} as its {member}", status.as_str(), show(payload))),
        None => Some(format!("is {}, and has no {member}", status.as_str())),
    }
}

fn tool_error_is_completed(view: View<'_>, found: &mut Findings) {
    let refusals = view.calls(TOOLS_CALL).filter(|call| !call.creates_task && call.failed() && call.error().is_none());
    let refusals =
        std::cell::LazyCell::new(|| refusals.map(|call| (request_key(call), call)).collect::<HashMap<_, _>>());
    for task in view.tasks(Server) {
        let Some(end) = task.polls().find(|poll| poll.is_terminal()).or(task.end()) else { continue };
        let (result, error) = (&end.json()["result"], &end.json()["error"]);
        let has_tool_error = [result, error, &error["data"]].iter().any(|part| part["isError"] == true);
        // The same call, when it is not a task, gives the same words as a result.
        let plain = task.creation().filter(|_| error["message"].is_string()).and_then(|creation| {
            let plain = *refusals.get(&request_key(creation))?;
            (plain.result()?["content"][0]["text"] == error["message"]).then_some(plain)
        });
        // Each later poll repeats the fault, and no other rule is to blame it again.
        let ends = (end, Vec::from_iter(task.polls().filter(|poll| poll.status() == end.status())));
        match end.status() {
            Some(Status::Completed) if has_tool_error => found.pass(),
            Some(Status::Failed) if has_tool_error => {
                found.fault(ends, format!("{task} has a result with isError, and is \"failed\""))
            }
            Some(Status::Failed) if plain.is_some() => {
                found.fault(
                    (ends, plain),
                    format!("{task} is \"failed\" with the words that a plain call gets as a result with isError"),
                );
            }
            _ => {}
        }
    }
}

fn acknowledgments(view: View<'_>, found: &mut Findings, method: &'static str) {
    for (request, result) in view.results(method) {
        let extra = entries(result).map(|(name, _)| name).find(|name| !matches!(name.as_str(), "resultType" | "_meta"));
        found.report(request, extra.map(|name| format!("the result of {request} has the member {}", show_text(name))));
    }
}

fn cancel_ack_empty(view: View<'_>, found: &mut Findings) {
    acknowledgments(view, found, TASKS_CANCEL);
    course::cancel_is_accepted(view, found);
}

fn unknown_ids(view: View<'_>, found: &mut Findings, methods: &[&'static str]) {
    for request in methods.iter().flat_map(|method| view.calls(method)).filter(|request| names_no_task(*request)) {
        if server_has_extension(request) && request.declares_task_extension() {
            require_error(found, request, Code::INVALID_PARAMS, format_args!("{request} of an unknown task"));
        }
    }
}

fn notification_shape(view: View<'_>, found: &mut Findings) {
    shapes(view, found, &[Source::Notification]);
    for task in view.tasks(Server) {
        // What a poll lacks too is reported there.
        let of_polls: HashSet<_> = task.polls().filter_map(wrong_payload).collect();
        for note in task.reports().filter(|report| report.message.method == TASK_CHANGED) {
            if let Some(problem) = wrong_payload(note).filter(|problem| !of_polls.contains(problem)) {
                found.fault(note, format!("in `{TASK_CHANGED}`, {task} {problem}"));
            }
        }
    }
}

fn no_progress_or_log(view: View<'_>, found: &mut Findings) {
    let names_tasks = |listen: Msg<'_>| !elements(&listen.params()["notifications"]["taskIds"]).is_empty();
    if !view.requests_for(Client, method::LISTEN).any(names_tasks) {
        return;
    }
    for Subscription { listen, notes } in Subscription::all(view).into_iter().filter(|one| names_tasks(one.listen)) {
        for note in notes {
            let is_for_tasks = note.method == TASK_CHANGED || note.params()["notifications"].get("taskIds").is_some();
            if matches!(note.method, PROGRESS | LOG_MESSAGE) {
                found.fault((listen.at, note.at), format!("{note} came in a subscription to a task"));
            } else if is_for_tasks {
                found.pass();
            }
        }
    }
}

//! The tasks extension.

use std::sync::atomic::Ordering::Relaxed;

use super::trial::{asking, call_briefly, cancel_and_watch, longest, outwait, quickest, start};
use crate::mcp::method::{LISTEN, TASKS_CANCEL, TASKS_GET, TASKS_RESULT, TASKS_UPDATE, TOOLS_CALL};
use crate::mcp::task::{self, Status};
use crate::probe::case::*;
use crate::schema::generate::Style;
use crate::transport::Target;

pub const CASE: Case =
    Case::new(probes::TASKS, |session, context| Box::pin(send(session, context))).only_if(Session::is_stateless);

/// Declares the extension where it does not exist, to a server that has it in the stateless era.
pub const IN_OLDER_REVISION: Case =
    Case::new(probes::TASKS, |session, context| Box::pin(declare_too_early(session, context)))
        .only_if(may_take_extension_too_early)
        .with_own_client();

const NOT_IN_LEGACY: &str = "ext-tasks/not-in-legacy";
const MOST_OLDER_CALLS: usize = 8;

async fn send(session: &Session, context: &Context) {
    let tools = context.tools();
    let calls = &tools.tasks[..];
    if !task::declares_extension(session.capabilities()) && calls.is_empty() {
        return;
    }
    let plain = quickest(calls).map(|call| call.params.clone());
    let plain = plain.or_else(|| tools.quick.first().map(|tool| call_params(tool, Style::Full, &tools.clues)));
    let cancelled = async { cancel_and_watch(session, longest(calls)?).await };
    join!(
        without_a_task(session),
        other_methods(session, context),
        in_the_older_manner(session, plain),
        watch(session, calls),
        cancelled,
        answer_amiss(session, calls),
        without_credentials(session, calls),
    );
}

async fn without_a_task(session: &Session) {
    let declared = session.taking_tasks();
    let mut all = Vec::from(requests_about(&declared, ABSENT));
    all.extend(requests_about(session, ABSENT));
    all.push(declared.request(TASKS_RESULT, json!({"taskId": ABSENT})));
    send_all(all).await;
}

/// Declares the extension in the other requests that a server may be tempted to run as tasks.
async fn other_methods(session: &Session, context: &Context) {
    let offer = context.offer();
    let needs_nothing = |entry: &&Value| entry["arguments"].as_array().is_none_or(Vec::is_empty);
    for list in [List::PROMPTS, List::RESOURCES] {
        if let Some(entry) = offer.entries(list).iter().find(needs_nothing) {
            call_briefly(session, session.taking_tasks().request(list.used_by, json!({list.key: entry[list.key]})))
                .await;
        }
    }
}

/// Calls as a client of 2025-11-25 would ask for a task, and plainly for comparison.
async fn in_the_older_manner(session: &Session, params: Option<Value>) {
    let Some(params) = params else { return };
    let mut capabilities = session.own_capabilities().clone();
    capabilities["tasks"] = json!({"list": {}, "cancel": {}, "requests": {"tools": {"call": {}}}});
    let mut with_task = params.clone();
    with_task["task"] = json!({"ttl": 60_000});
    let call = |params| session.request(TOOLS_CALL, params);
    let calls =
        [call(params.clone()).with_meta(meta::CLIENT_CAPABILITIES, capabilities), call(params), call(with_task)];
    for call in calls {
        call_briefly(session, call).await;
    }
}

/// Polls a task at once, subscribes to it, and sends it what it must refuse or ignore.
async fn watch(session: &Session, calls: &[TaskCall]) -> Option<()> {
    let Some(call) = longest(calls) else { return listen(session, ABSENT).await.map(|listen| listen.cancel()) };
    let mut task = start(session, with_progress_and_logs(session, call.params.clone(), "debug")).await?;
    task.poll().await;
    let subscription = listen(&session.taking_tasks(), &task.id).await;
    task.update(unasked_answer()).await;
    outwait(&task, call).await;
    task.poll().await;
    let undeclared = listen(session, &task.id).await;
    for request in requests_about(session, &task.id) {
        request.send().await;
    }
    task.cancel().await;
    task.poll().await;
    for listen in [subscription, undeclared].into_iter().flatten() {
        listen.cancel();
    }
    Some(())
}

/// The subscription, if it is still open once the server has had its say.
async fn listen(session: &Session, id: &str) -> Option<Pending> {
    let mut listen = session.request(LISTEN, json!({"notifications": {"taskIds": [id]}})).start().await?;
    listen.notification(BRIEF.min(session.timeout()), |note| note["method"] == method::LISTEN_ACKNOWLEDGED).await;
    (!listen.settle(std::time::Duration::ZERO).await).then_some(listen)
}

/// Answers a question that was not asked while one is open, which must stay open.
async fn answer_amiss(session: &Session, calls: &[TaskCall]) -> Option<()> {
    let mut task = start(session, asking(calls)?.params.clone()).await?;
    while task.poll_in_turn().await && task.status() == Some(Status::Working) {}
    if task.status() == Some(Status::InputRequired) {
        task.update(unasked_answer()).await;
        task.poll_in_turn().await;
    }
    task.cancel().await;
    Some(())
}

async fn without_credentials(session: &Session, calls: &[TaskCall]) -> Option<()> {
    if !matches!(&session.run.target, Target::Http(endpoint) if endpoint.has_credentials()) {
        return None;
    }
    let params = &quickest(calls)?.params;
    let mut task = start(session, params.clone()).await?;
    let stranger = session.labelled(probes::TASK_WITHOUT_TOKEN).taking_tasks();
    let poll = stranger.request(TASKS_GET, json!({"taskId": task.id})).anonymous().send().await;
    // That is no fault if anybody may call the tool.
    if poll.result().is_some() {
        call_briefly(session, stranger.request(TOOLS_CALL, params.clone()).anonymous()).await;
    }
    task.cancel().await;
    Some(())
}

fn may_take_extension_too_early(session: &Session) -> bool {
    // A run of this one revision does not see what the server declares in the other era.
    let is_asked_for = session.run.options.only.iter().any(|pattern| pattern == NOT_IN_LEGACY);
    let may_have_it = session.run.has_task_extension.load(Relaxed) || is_asked_for;
    session.revision.has_core_tasks() && may_have_it && session.run.judges(NOT_IN_LEGACY)
}

async fn declare_too_early(session: &Session, context: &Context) {
    let tools = context.tools();
    let slow = tools.slow.first().map(|(tool, _)| tool);
    let chosen: Vec<_> = slow.into_iter().chain(&tools.quick).take(MOST_OLDER_CALLS).collect();
    if chosen.is_empty() {
        return;
    }
    let mut capabilities = session.own_capabilities().clone();
    task::declare_extension(&mut capabilities);
    let Some(client) = session.another(capabilities).await else { return };
    let calls = chosen.into_iter().map(|tool| client.request(TOOLS_CALL, call_params(tool, Style::Full, &tools.clues)));
    join_all(calls.map(|call| call_briefly(&client, call))).await;
    client.end_session().await;
}

fn requests_about(session: &Session, id: &str) -> [Request; 3] {
    [
        session.request(TASKS_GET, json!({"taskId": id})),
        session.request(TASKS_UPDATE, json!({"taskId": id, "inputResponses": unasked_answer()})),
        session.request(TASKS_CANCEL, json!({"taskId": id})),
    ]
}

fn unasked_answer() -> Value {
    json!({ABSENT: {"action": "decline"}})
}

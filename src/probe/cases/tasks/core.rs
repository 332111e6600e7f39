//! The tasks of 2025-11-25.

use super::trial::{asking, call_briefly, cancel_and_watch, longest, quickest, start};
use crate::mcp::method::{TASKS_CANCEL, TASKS_GET, TASKS_LIST, TASKS_RESULT, TOOLS_CALL};
use crate::probe::case::*;
use crate::probe::driver::Running;
use crate::schema::generate::Style;

pub const CASE: Case = Case::new(probes::TASKS, |session, context| Box::pin(send(session, context)))
    .only_if(|session| session.revision.has_core_tasks());

const MOST_PAGES: usize = 50;
const MOST_REQUIRED_TOOLS: usize = 3;

async fn send(session: &Session, context: &Context) {
    let tools = context.tools();
    // The questions of any other call would be held up too.
    if let Some(call) = asking(&tools.tasks).filter(|call| call.took.is_some_and(|took| took <= 2 * BRIEF)) {
        poll_during_question(session, call).await;
    }
    join!(without_a_task(session), against_the_tools(session, context), with_tasks(session, &tools.tasks));
}

async fn without_a_task(session: &Session) {
    if !session.declares("tasks") {
        return;
    }
    let absent = |method| session.request(method, json!({"taskId": ABSENT}));
    let mut all =
        vec![absent(TASKS_GET), absent(TASKS_RESULT), session.request(session.plain_method(), json!({"task": {}}))];
    all.extend(session.can_cancel_tasks().then(|| absent(TASKS_CANCEL)));
    if can_list(session) {
        all.extend([Value::Null, json!({"cursor": ABSENT})].map(|params| session.request(TASKS_LIST, params)));
    }
    send_all(all).await;
}

/// Asks for a task where the server has not offered one, and for none where it requires one.
async fn against_the_tools(session: &Session, context: &Context) {
    let (tools, offer) = (context.tools(), context.offer());
    let is_unoffered = |tool: &&Tool| match session.can_ask_for_tasks() {
        true => !tool.may_run_as_task(),
        false => tool.may_run_as_task() || session.declares("tasks"),
    };
    let unoffered = tools.quick.iter().filter(is_unoffered).max_by_key(|tool| tool.may_run_as_task());
    let unoffered = unoffered.map(|tool| call_params(tool, Style::Full, &tools.clues));
    let mut calls = Vec::from_iter(unoffered.map(|params| session.taking_tasks().request(TOOLS_CALL, params)));
    let listed = offer.entries(List::TOOLS).iter().filter_map(|entry| Tool::new(entry.clone()));
    let required: Vec<_> =
        if tools.tasks.is_empty() { Vec::new() } else { listed.filter(Tool::runs_only_as_task).collect() };
    let required = tools.tasks.iter().filter(|call| required.iter().any(|tool| call.params["name"] == tool.name()));
    calls.extend(required.take(MOST_REQUIRED_TOOLS).map(|call| session.request(TOOLS_CALL, call.params.clone())));
    join_all(calls.into_iter().map(|call| call_briefly(session, call))).await;
}

async fn with_tasks(session: &Session, calls: &[TaskCall]) -> Option<()> {
    let (long, quick) = (longest(calls)?, quickest(calls)?);
    let cancelled = async { if session.can_cancel_tasks() { cancel_and_watch(session, long).await } else { None } };
    let (cancelled, ended) = join!(cancelled, see_to_end(session, quick));
    let mut task = ended?;
    if can_list(session) {
        list_all(session).await;
    }
    let other = cancelled.map_or(ABSENT.to_owned(), |other| other.id);
    let mut misleading =
        task.request(TASKS_GET).with_meta(meta::RELATED_TASK, json!({"taskId": other})).start().await?;
    misleading.settle(BRIEF.min(session.timeout())).await;
    // A server may put the response in the other task's queue. Its silence counts once a later poll is answered.
    if task.poll().await {
        misleading.settle_or_time_out(UNREADABLE_WAIT).await;
    }
    misleading.detach();
    task.cancel().await;
    Some(())
}

/// It asks for no lifetime, so that the server has to name its own. A long task is left running.
async fn see_to_end(session: &Session, call: &TaskCall) -> Option<Running> {
    let mut params = call.params.clone();
    params["task"] = json!({});
    let mut task = start(session, params).await?;
    task.poll().await;
    if call.took.is_some_and(|took| took <= BRIEF) {
        task.finish().await;
    }
    Some(task)
}

/// Keeps the task's question unanswered for the time of one poll.
async fn poll_during_question(session: &Session, call: &TaskCall) -> Option<()> {
    let connection = session.connection().await;
    connection.stand_in.hold_questions();
    let Some(mut task) = start(session, call.params.clone()).await else {
        connection.answer_held_questions();
        return None;
    };
    let poll = task.request(TASKS_GET);
    let watch = async {
        if connection
            .clock()
            .within(session.timeout().min(2 * BRIEF), connection.stand_in.held_question())
            .await
            .is_some()
        {
            poll.send().await;
        }
        connection.answer_held_questions();
    };
    join!(task.finish(), watch).0.map(drop)
}

async fn list_all(session: &Session) {
    let mut params = Value::Null;
    for _ in 0..MOST_PAGES {
        let reply = session.ask(TASKS_LIST, params).await;
        let Some(cursor) = reply.result().and_then(|page| page["nextCursor"].as_str()) else { return };
        params = json!({"cursor": cursor});
    }
    session.run.gaps.note(format!("`{TASKS_LIST}` was read up to the limit of {MOST_PAGES} pages"));
}

fn can_list(session: &Session) -> bool {
    session.capabilities()["tasks"].get("list").is_some()
}

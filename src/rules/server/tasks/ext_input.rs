//! The questions of a task of the extension, and their answers.

use crate::mcp::method::{TASKS_GET, TASKS_UPDATE};
use crate::mcp::outcome::needs_input;
use crate::mcp::task::Status;
use crate::rules::prelude::*;
use crate::rules::shared::tasks::requests::creations;
use crate::rules::view::{Report, Task};

/// A question that goes this soon after an answer to another was not withdrawn for its age.
const PROMPT_SECONDS: f64 = 2.0;

pub const RULES: &[Rule] = &[
    Rule::should("ext-tasks/input-before-task", STATELESS_SERVER, ext_page!("task-creation"))
        .says(
            "The input_required rounds of a call end before its task begins.",
            "Ask before creating the task, or ask from inside it through inputRequests.",
        )
        .needs("a task that follows a round of questions, or that completes")
        .check(input_before_task)
        .trips(&[
            "> 1 tools/call {name:'a'} ; < 1 {resultType:'task',taskId:'t',requestState:'s'}",
            ext_started!(polled!(2, "status:'completed',result:{resultType:'input_required',requestState:'s'}")),
        ])
        .passes(&["> 1 tools/call {name:'a'} ; < 1 {resultType:'input_required',requestState:'s'}
                   > 2 tools/call {name:'a',requestState:'s'} ; < 2 {resultType:'task',taskId:'t'}"]),
    Rule::must("ext-tasks/input-required-has-requests", STATELESS_SERVER, ext_page!("task-polling"))
        .says("A task that is \"input_required\" has every open question in its inputRequests.", "Repeat them in each poll until they are answered.")
        .needs("a poll of a task that waits for input")
        .check(has_requests)
        .trips(&[
            ext_started!(polled!(2, "status:'input_required'")),
            ext_asking!(polled!(3, "status:'input_required',inputRequests:{}")),
            ext_asking!(polled!(3, "status:'input_required',inputRequests:{m:{}}"), polled!(4, "status:'input_required',inputRequests:{k:{method:'roots/list'}}")),
        ])
        .passes(&[ext_asking!("> 3 tasks/update {taskId:'t',inputResponses:{k:{}}} ; < 3 {} ; ", polled!(4, "status:'input_required',inputRequests:{}"))]),
    Rule::must("ext-tasks/input-keys-unique", STATELESS_SERVER, ext_page!("task-update-requests"))
        .says("Within a task, a key of inputRequests stands for one question only.", "Number the keys, and never use one again.")
        .needs("a task that asks something")
        .check(keys_unique)
        .trips(&[
            ext_asking!(polled!(3, "status:'input_required',inputRequests:{k:{method:'elicitation/create'}}")),
            ext_asking!(
                "> 3 tasks/update {taskId:'t',inputResponses:{k:{}}} ; < 3 {} ; ",
                polled!(4, "status:'working'"),
                polled!(5, "status:'input_required',inputRequests:{k:{method:'roots/list'}}")
            ),
        ])
        .passes(&[ext_asking!(
            "> 3 tasks/update {taskId:'t',inputResponses:{k:{}}} ; < 3 {} ; ",
            polled!(4, "status:'input_required',inputRequests:{k:{method:'roots/list'}}")
        )]),
    Rule::should("ext-tasks/stale-responses-ignored", STATELESS_SERVER, ext_page!("task-update-requests"))
        .says("An answer under a key that is not open is ignored.", "Take the open keys, pass over the rest, and acknowledge.")
        .needs("tasks/update with a key that is not open")
        .check(stale_responses_ignored)
        .trips(&[
            ext_started!("> 2 tasks/update {taskId:'t',inputResponses:{'mcp-lab-absent':{}}} ; < 2 error -32602"),
            ext_asking!("> 3 tasks/update {taskId:'t',inputResponses:{x:{}}} ; < 3 {} ; ", polled!(4, "status:'failed'")),
        ])
        .passes(&[ext_asking!("> 3 tasks/update {taskId:'t',inputResponses:{x:{}}} ; < 3 {} ; > 4 tasks/update {taskId:'t',inputResponses:{k:5}} ; < 4 error -32602")]),
];

fn input_before_task(view: View<'_>, found: &mut Findings) {
    for call in creations(view) {
        let completed = call.task().and_then(Task::end).filter(|end| end.status() == Some(Status::Completed));
        if !call.state_given().is_null() {
            found.fault(call.alone(), format!("{} got a task together with a requestState", call.subject()));
        } else if let Some(end) = completed.filter(|end| needs_input(&end.json()["result"])) {
            found.fault(end, format!("{} became a task, whose result is a round of questions", call.subject()));
        } else if call.is_retry() || completed.is_some() {
            found.pass();
        }
    }
}

fn has_requests(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(Server) {
        let answered = task.answered_keys();
        let first_answer = answered.values().map(|update| update.at).min();
        let mut latest_with = HashMap::new();
        let polls = successive_polls(task);
        for (place, &poll) in polls.iter().enumerate().filter(|(_, poll)| poll.status() == Some(Status::InputRequired))
        {
            // The status may lag behind the last answer.
            let may_be_empty = poll.task.questions().is_some() && first_answer.is_some_and(|at| at < poll.at);
            let has_some = poll.questions().next().is_some();
            found
                .require(has_some || may_be_empty, poll, || format!("{task} is input_required, with no inputRequests"));
            for (key, _) in poll.questions() {
                let gap =
                    latest_with.insert(key, place).map(|before| polls[before + 1]).filter(|next| next.at != poll.at);
                let is_open = answered.get(key).is_none_or(|update| update.at > poll.at);
                if let Some(gap) = gap.filter(|gap| is_open && gap.questions().next().is_some()) {
                    found.fault((gap, poll), format!("a poll of {task} lacked the open question {}", show_text(key)));
                }
            }
        }
    }
}

fn keys_unique(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(Server) {
        let (answered, polls) = (task.answered_keys(), successive_polls(task));
        let mut latest_with = HashMap::new();
        for (place, &poll) in polls.iter().enumerate() {
            for (key, question) in poll.questions() {
                let Some((before, earlier)) = latest_with.insert(key, (place, question)) else {
                    found.pass();
                    continue;
                };
                // An answered question may linger, but not go and come back.
                let has_come_back =
                    place > before + 1 && answered.get(key).is_some_and(|update| update.at < polls[place - 1].at);
                if earlier != question || has_come_back {
                    found.fault(
                        (polls[before], poll),
                        format!("{task} used the key {} for a second question", show_text(key)),
                    );
                }
            }
        }
    }
}

fn stale_responses_ignored(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(Server) {
        let (asked, answered) = (task.asked_keys(), task.answered_keys());
        let messages: Vec<_> = task.messages().filter(|message| message.is_request()).collect();
        for update in task.requests(TASKS_UPDATE).filter(|update| update.is_answered() && task.is_held_at(update.at)) {
            let is_stale = |key: &String| {
                !asked.contains_key(key)
                    || answered
                        .get(key)
                        .is_some_and(|first| first.ending.record() < Some(update.at) && *first != update)
            };
            let mut keys = entries(&update.params()["inputResponses"]).map(|(key, _)| key).peekable();
            if keys.peek().is_none() || !keys.all(is_stale) {
                continue;
            }
            let what = format!("{update} with only a key that is not open");
            let next = messages.get(messages.partition_point(|message| message.at <= update.at));
            let next = next
                .filter(|next| next.method == TASKS_GET && view.seconds_between(update.at, next.at) < PROMPT_SECONDS);
            let is_open = |key: &String| answered.get(key).is_none_or(|first| first.at > update.at);
            let waited =
                task.report_before(update.at).is_some_and(|before| before.questions().any(|(key, _)| is_open(key)));
            let status = next
                .and_then(|next| next.result()?.get("status"))
                .filter(|status| waited && *status != "input_required");
            match status {
                _ if update.error().is_some() => found.fault(update, format!("{what} got {}", update.got())),
                Some(status) => {
                    found.fault((update, next.copied()), format!("after {what}, {task} was {}", show(status)))
                }
                None => found.pass(),
            }
        }
    }
}

/// Those of which each was sent after the one before was answered, so that their order is that of the task.
fn successive_polls(task: Task<'_>) -> Vec<Report<'_>> {
    let mut polls: Vec<Report<'_>> = Vec::new();
    for poll in task.polls() {
        if polls.last().is_none_or(|last| poll.is_surely_after(*last)) {
            polls.push(poll);
        }
    }
    polls
}

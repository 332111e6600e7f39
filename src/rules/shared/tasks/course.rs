//! The course of a task: its id, its statuses, and the fetching of its outcome.

use serde_json::Value;

use super::requests::{creations, received};
use crate::mcp::method::{TASKS_CANCEL, TASKS_RESULT, TOOLS_CALL};
use crate::mcp::task::{self, Status};
use crate::rules::findings::Findings;
use crate::rules::view::{Ending, Msg, Report, Task, View, is_result_of, show, show_text};

pub fn ids_unique(view: View<'_>, found: &mut Findings) {
    for task in view.all_tasks(view.party) {
        if let Some(creation) = task.creation() {
            let earlier = earlier_holder(task).and_then(Task::creation);
            let evidence = (earlier.map(Msg::alone), creation.alone());
            found.report(evidence, earlier.map(|_| format!("two tasks have the id {}", show_text(&task.id))));
        }
    }
}

/// Another task that still had this one's id. The same request may be given the very same task again.
pub fn earlier_holder(task: Task<'_>) -> Option<Task<'_>> {
    let (earlier, creation) = (task.namesake()?, task.creation()?);
    let origin = |task: Task<'_>| {
        let born = task.reports().next()?.json()["createdAt"].to_string();
        Some((format!("{:?}", task.creation()?.identity()), born))
    };
    (earlier.is_held_at(creation.at) && origin(earlier) != origin(task)).then_some(earlier)
}

pub fn starts_working(view: View<'_>, found: &mut Findings) {
    for creation in creations(view) {
        let Some(task) = creation.result().and_then(|result| task::Task::new(&result["task"])) else { continue };
        let word = &task.json()["status"];
        match task.status() {
            Some(Status::Working) => found.pass(),
            None if word.is_string() => {
                found.fault(creation.alone(), format!("{} began a task as {}", creation.subject(), show(word)));
            }
            _ => found.skip("each task had moved on by its first report"),
        }
    }
}

pub fn terminal_is_final(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(view.party) {
        let Some(end) = task.end() else { continue };
        let may_have_expired = |later: &Report<'_>| {
            view.revision.is_stateless() && later.status() == Some(Status::Failed) && !task.is_alive_at(later.at)
        };
        let later = task.reports().filter(|later| later.is_surely_after(end) && later.status().is_some());
        let later: Vec<_> = later.filter(|later| !may_have_expired(later)).collect();
        match later.iter().find(|later| later.status() != end.status()) {
            Some(changed) => {
                let [before, after] = [end, *changed].map(|report| show(&report.json()["status"]));
                found.fault((end, *changed), format!("{task} was {before}, and then {after}"));
            }
            None => found.pass_each(later.iter()),
        }
    }
}

pub fn result_waits(view: View<'_>, found: &mut Findings) {
    for (task, fetch) in fetches(view).filter(|(task, fetch)| fetch.is_answered() && task.is_held_at(fetch.at)) {
        let is_status_report = fetch.result().and_then(task::Task::new).is_some_and(|given| !given.is_terminal());
        if task.runs_on_after(fetch) || is_status_report {
            let running = task.polls().find(|poll| poll.is_running() && fetch.ending.record() < Some(poll.message.at));
            found.fault((fetch, running), format!("{fetch} got {} while {task} still ran", fetch.got()));
        } else if task.end().is_some_and(|end| end.at > fetch.at) {
            found.pass();
        }
    }
}

pub fn result_is_outcome(view: View<'_>, found: &mut Findings) {
    let answers_early = fetches(view).any(|(task, fetch)| task.runs_on_after(fetch));
    for (task, fetch) in fetches(view).filter(|(task, fetch)| !task.runs_on_after(*fetch)) {
        let (end, wrapped) = (task.end(), task.creation().map(|creation| creation.method));
        let status = end.and_then(Report::status);
        // The task may have ended only after that answer, which is then the same fault again.
        if answers_early && end.is_none_or(|end| end.at > fetch.at) {
            continue;
        }
        // Nothing says what a cancelled request would have returned.
        if status == Some(Status::Cancelled) || task.cancelled_at.is_some() {
            continue;
        }
        let Some(wrapped) = wrapped.or((view.party == crate::mcp::Party::Server).then_some(TOOLS_CALL)) else {
            continue;
        };
        let is_lost = |end: Report<'_>| matches!(fetch.ending, Ending::TimedOut(at) if end.at < at);
        match (fetch.result(), end) {
            (Some(result), _) if task.creation().is_some() || end.is_some() => {
                let problem = || format!("{fetch} gave {} for {task}, which is no result of `{wrapped}`", bare(result));
                found.require(is_result_of(wrapped, result), (fetch, end), problem);
            }
            (None, Some(end)) if is_lost(end) || (fetch.error().is_some() && task.is_held_at(fetch.at)) => {
                let problem = || format!("{task} is {}, but {fetch} got {}", show(&end.json()["status"]), fetch.got());
                found.require(status == Some(Status::Failed) && !is_lost(end), (fetch, end), problem);
            }
            _ => {}
        }
    }
}

/// A task that still runs after its cancellation was refused.
pub fn cancel_is_accepted(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(view.party) {
        for cancel in task.requests(TASKS_CANCEL).filter(|cancel| cancel.error().is_some()) {
            let is_offered = view.revision.is_stateless() || super::requests::receiver_declares(cancel, "/cancel");
            if is_offered && task.runs_on_after(cancel) {
                found.fault(cancel, format!("{cancel} got {} while {task} ran", cancel.got()));
            }
        }
    }
}

pub fn failure_is_explained(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(view.party) {
        if let Some(poll) = task.polls().find(|poll| poll.status() == Some(Status::Failed)) {
            let is_explained = poll.task.status_message().is_some_and(|words| !words.trim().is_empty());
            found.require(is_explained, poll, || format!("{task} failed, and has no statusMessage"));
        }
    }
}

/// Each `tasks/result`, with its task.
pub fn fetches(view: View<'_>) -> impl Iterator<Item = (Task<'_>, Msg<'_>)> {
    let fetches = received(view, TASKS_RESULT).filter_map(|fetch| Some((fetch.task()?, fetch)));
    fetches.filter(|(task, _)| !task.is_ambiguous)
}

/// For a message, a result without its `_meta`.
fn bare(result: &Value) -> String {
    let mut result = result.clone();
    if let Some(members) = result.as_object_mut() {
        members.shift_remove("_meta");
    }
    show(&result)
}

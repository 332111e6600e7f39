//! What a client does while a task runs.

use crate::mcp::method::{CANCELLED, LISTEN, TASKS_CANCEL, TASKS_GET, TASKS_UPDATE};
use crate::rules::prelude::*;
use crate::rules::view::Task;

/// A timer may fire early, and a request may be held up on its way to the log. A share of the interval, and seconds.
const LEAST_SHARE: f64 = 0.8;
const JITTER_SECONDS: f64 = 0.05;
/// A client that goes on for this long, and for this many intervals, without a poll has given its task up.
const NEGLECT_SECONDS: f64 = 30.0;
const NEGLECTED_INTERVALS: f64 = 5.0;
/// What a client sends this soon after a report may have crossed it.
const CROSSING_SECONDS: f64 = 1.0;

pub fn cancel_method(view: View<'_>, found: &mut Findings) {
    found.pass_each(view.requests_for(Client, TASKS_CANCEL));
    let notes = view.notifications(Client, CANCELLED);
    let notes: HashMap<_, _> =
        notes.map(|note| ((note.conversation().number, note.params()["requestId"].clone()), note)).collect();
    for task in view.tasks(Server).filter(|_| !notes.is_empty()) {
        let Some((creation, handle)) = task.creation().and_then(|call| Some((call, call.response()?))) else {
            continue;
        };
        let named = [creation.json["id"].clone(), task.id.clone().into()]
            .map(|id| notes.get(&(creation.conversation().number, id)));
        for &note in named.into_iter().flatten().filter(|note| note.at > handle.at) {
            // A stateless client may have given the id to another request since.
            let is_meant = note.params()["requestId"] == task.id
                || creation.cancelled_at == Some(note.at)
                || is_latest(creation, note);
            let has_crossed = view.seconds_between(handle.at, note.at) < CROSSING_SECONDS
                && task.cancelled_at.is_some()
                && task.messages().find(|message| message.is_request()).is_none_or(|first| first.at > note.at);
            if is_meant && !has_crossed {
                found.fault((creation.alone(), note), format!("{task} was cancelled with {note}"));
            }
        }
    }
}

/// No other request has had this one's id by the time of the notification.
fn is_latest(request: Msg<'_>, note: Msg<'_>) -> bool {
    let mut between = request.later().take_while(|later| later.at < note.at);
    !between.any(|later| later.from == Client && later.is_request() && later.id() == request.id())
}

pub fn poll_interval(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(Server) {
        let mut reports = task.reports().peekable();
        let (mut interval, mut is_running) = (None, false);
        // An answer or a notification between two polls is a reason for the second.
        for (earlier, poll) in task.messages().tuple_windows() {
            while let Some(report) = reports.next_if(|report| report.at < poll.at) {
                (interval, is_running) = (report.task.poll_interval().or(interval), report.is_running());
            }
            let are_polls = [earlier, poll].iter().all(|one| one.method == TASKS_GET) && earlier.result().is_some();
            let Some(interval) = interval.filter(|_| are_polls && is_running) else { continue };
            let Some(seconds) = longest_time_between(earlier, poll) else { continue };
            let problem = || {
                format!(
                    "{task} was polled again after {:.0} ms, and suggests {} ms",
                    view.seconds_between(earlier.at, poll.at) * 1000.0,
                    interval.as_millis()
                )
            };
            found.require(
                seconds + JITTER_SECONDS >= interval.as_secs_f64() * LEAST_SHARE,
                (earlier, poll.at),
                problem,
            );
        }
    }
}

/// Another program's log may have whole seconds, or no times.
fn longest_time_between(earlier: Msg<'_>, later: Msg<'_>) -> Option<f64> {
    let (from, to) = (earlier.record.at, later.record.at);
    let coarseness = if from.subsec_nanosecond() == 0 && to.subsec_nanosecond() == 0 { 1.0 } else { 0.0 };
    (to > from).then(|| to.duration_since(from).as_secs_f64() + coarseness)
}

pub fn polls_to_end(view: View<'_>, found: &mut Findings) {
    let listens =
        view.requests_for(Client, LISTEN).flat_map(|listen| elements(&listen.params()["notifications"]["taskIds"]));
    let subscribed: HashSet<_> = listens.filter_map(Value::as_str).collect();
    let last_requests: HashMap<_, _> =
        view.requests(Client).map(|request| (request.conversation().number, request)).collect();
    for task in view.tasks(Server) {
        let Some(creation) = task.creation().filter(|creation| creation.declares_task_extension()) else { continue };
        if task.end().is_some() || task.messages().any(|message| message.method == TASKS_CANCEL) {
            found.pass();
            continue;
        }
        let last = task.messages().rfind(|message| message.is_request()).unwrap_or(creation);
        // A task that is gone cannot be followed, and a client that is still waiting has not given up.
        let Some(answer) = last.response().filter(|_| last.result().is_some()) else { continue };
        let went_on = last_requests.get(&last.conversation().number).map(|request| request.at);
        let went_on = went_on.filter(|at| {
            !subscribed.contains(task.id.as_str()) && view.seconds_between(answer.at, *at) > patience(task)
        });
        let closed = last.conversation().closed_at.filter(|closed| *closed > answer.at);
        // A person may take any time over a question.
        let is_asking = task.reports().next_back().is_some_and(|report| report.questions().next().is_some())
            && last.method != TASKS_UPDATE;
        if let Some(at) = went_on.filter(|_| !is_asking).or(closed) {
            found.fault((last.alone(), at), format!("the client left {task} running"));
        }
    }
}

/// In seconds.
fn patience(task: Task<'_>) -> f64 {
    let interval = task.reports().filter_map(|report| report.task.poll_interval()).max().unwrap_or_default();
    NEGLECT_SECONDS.max(NEGLECTED_INTERVALS * interval.as_secs_f64())
}

pub fn answers_open_keys(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(Server).filter(|task| task.creation().is_some()) {
        let (asked, answered) = (task.asked_keys(), task.answered_keys());
        for (update, key) in answers(task) {
            // A second answer has a rule of its own.
            if answered.get(key).is_some_and(|first| first.at < update.at) {
                continue;
            }
            let was_asked = asked.get(key).is_some_and(|(report, _)| report.at < update.at);
            let latest = task
                .report_before(update.at)
                .filter(|latest| view.seconds_between(latest.at, update.at) > CROSSING_SECONDS);
            let is_withdrawn = latest.is_some_and(|latest| latest.json()["inputRequests"].get(key).is_none());
            let problem = || format!("{task} has no open question under the key {}", show_text(key));
            found.require(was_asked && !is_withdrawn, update, problem);
        }
    }
}

pub fn answers_once(view: View<'_>, found: &mut Findings) {
    for task in view.tasks(Server) {
        let (asked, answered) = (task.asked_keys(), task.answered_keys());
        for (update, key) in answers(task) {
            let Some((_, question)) = asked.get(key) else { continue };
            // A server that puts another question under the key is the one at fault.
            let latest = task.report_before(update.at).and_then(|latest| latest.json()["inputRequests"].get(key));
            let first = answered
                .get(key)
                .copied()
                .filter(|first| first.at < update.at && latest.is_none_or(|latest| latest == *question));
            found.report(
                (first, update),
                first.map(|_| format!("the question {} of {task} was answered twice", show_text(key))),
            );
        }
    }
}

fn answers<'a>(task: Task<'a>) -> impl Iterator<Item = (Msg<'a>, &'a String)> {
    let updates = task.messages().filter(|message| message.method == TASKS_UPDATE);
    updates.flat_map(|update| entries(&update.params()["inputResponses"]).map(move |(key, _)| (update, key)))
}

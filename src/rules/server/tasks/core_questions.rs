//! What a task of 2025-11-25 asks of the client.

use crate::mcp::task::{self, Status};
use crate::rules::prelude::*;
use crate::rules::shared::tasks::handling::{misnamed, results_name_their_task};

/// How long a task may go on showing `input_required` after its last answer.
const RESUMING_SECONDS: f64 = 2.0;

/// An example in which the task has asked the user something, under the id 7.
macro_rules! asked {
    ($($rest:expr),*) => {
        core_started!("< 7 elicitation/create {_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}} ; " $(, $rest)*)
    };
}

pub const RULES: &[Rule] = &[
    Rule::must("tasks/related-task-meta", CORE_TASKS_SERVER, core_page!("related-task-metadata"))
        .says(
            "The result of tasks/result, and each request on behalf of a task, names that task in `_meta`.",
            "Add {\"taskId\": …} under io.modelcontextprotocol/related-task.",
        )
        .needs("a result of tasks/result, or a question from a task")
        .check(related_task_meta)
        .trips(&[
            core_started!("> 2 tasks/result {taskId:'t'} ; < 2 {content:[]}"),
            core_started!("> 2 tasks/result {taskId:'t'} ; < 7 elicitation/create {} ; > 7 {action:'decline'} ; < 2 error -32603"),
            concat!("@ http ; ", core_started!("> 2 tasks/result {taskId:'t'} ; < 7 roots/list {_meta:{'io.modelcontextprotocol/related-task':{taskId:'u'}}}")),
        ])
        .passes(&[
            asked!(),
            core_started!("> 2 tasks/result {taskId:'t'} ; > 3 tools/call {name:'b'} ; < 7 elicitation/create {}
                           < 2 {content:[],_meta:{'io.modelcontextprotocol/related-task':{taskId:'t'}}}"),
        ]),
    Rule::should("tasks/input-required-status", CORE_TASKS_SERVER, core_page!("input-required-status"))
        .says(
            "A task is \"input_required\" while it waits for the client, and no longer.",
            "Set the status before asking, and set it back to \"working\" when the answer is in.",
        )
        .needs("a poll while a task's question is open")
        .check(input_required_status)
        .trips(&[
            asked!(polled!(2, "status:'working'"), "> 7 {action:'decline'}"),
            asked!("> 7 {action:'decline'} ; + 5 ; ", polled!(2, "status:'input_required'"), polled!(3, "status:'completed'")),
        ])
        .passes(&[asked!(polled!(2, "status:'input_required'"), "> 7 {action:'decline'} ; ", polled!(3, "status:'input_required'"))]),
];

fn related_task_meta(view: View<'_>, found: &mut Findings) {
    results_name_their_task(view, found);
    for question in questions_of_tasks(view) {
        let problem = match question.carrier().and_then(Msg::task) {
            Some(task) => misnamed(question.params(), &task.id),
            None => misnamed(question.params(), task::related_id(question.params()).unwrap_or_default()),
        };
        found.report(question, problem.map(|problem| format!("{question}, which a task sent, {problem}")));
    }
}

/// Those that say so, that came on a task's stream, or that came while nothing but a task could have asked.
fn questions_of_tasks(view: View<'_>) -> Vec<Msg<'_>> {
    let (mut busy_until, mut tasks_until) = (HashMap::new(), HashMap::new());
    let mut questions = Vec::new();
    let end_of = |request: Msg<'_>| request.ending.record().unwrap_or(usize::MAX);
    for request in in_order(view.requests(Client), view.requests(Server)) {
        let conversation = request.conversation().number;
        let lasts = |until: &HashMap<usize, usize>| until.get(&conversation) > Some(&request.at);
        let extend = |until: &mut HashMap<usize, usize>, end: usize| {
            until.entry(conversation).and_modify(|known| *known = end.max(*known)).or_insert(end);
        };
        if request.from == Server {
            let is_tasks = match request.carrier() {
                Some(carrier) => carrier.creates_task || carrier.method == method::TASKS_RESULT,
                // A server may want the roots at any time.
                None => request.method != method::ROOTS_LIST && lasts(&tasks_until) && !lasts(&busy_until),
            };
            if method::is_question(request.method) && (is_tasks || task::related_id(request.params()).is_some()) {
                questions.push(request);
            }
        } else if let Some(task) = request.task().filter(|_| request.creates_task) {
            let last = task.end().map(|end| end.at).or(task.messages().next_back().map(end_of));
            extend(&mut tasks_until, last.unwrap_or_default());
        } else if method::subject_member(request.method).is_some() {
            extend(&mut busy_until, end_of(request));
        }
    }
    questions
}

fn input_required_status(view: View<'_>, found: &mut Findings) {
    let named =
        |question: Msg<'_>| Some((question.conversation().number, task::related_id(question.params())?.to_owned()));
    let questions = view.requests(Server).filter(|request| method::is_question(request.method));
    let questions = questions.filter_map(|question| Some((named(question)?, question))).into_group_map();
    for task in view.tasks(Server) {
        for poll in task.polls() {
            let Some(asked) = questions.get(&(poll.message.conversation().number, task.id.clone())) else { break };
            let earlier = &asked[..asked.partition_point(|question| question.at < poll.message.at)];
            let Some(&question) = earlier.last().filter(|_| poll.is_running()) else { continue };
            let is_waiting = poll.status() == Some(Status::InputRequired);
            match question.ending.record().or(question.cancelled_at).filter(|answered| *answered < poll.at) {
                None => found.require(is_waiting, (question, poll), || {
                    format!("{task} is \"working\" while its {question} is open")
                }),
                // Its next question may be waiting in a queue, unless it is seen to end without one.
                Some(answered) if is_waiting && earlier.len() == asked.len() => {
                    let has_ended = task.end().is_some_and(|end| end.status() == Some(Status::Completed));
                    let all_are_answered =
                        asked.iter().all(|question| question.ending.record() < Some(poll.at) && question.is_answered());
                    if has_ended
                        && view.seconds_between(answered, poll.message.at) > RESUMING_SECONDS
                        && all_are_answered
                    {
                        found.fault(
                            (question, poll),
                            format!("{task} is still \"input_required\" after its last answer"),
                        );
                        break;
                    }
                }
                Some(_) => {}
            }
        }
    }
}

//! Who can reach a task of the extension.

use crate::mcp::method::TOOLS_CALL;
use crate::rules::prelude::*;
use crate::rules::shared::tasks::course::earlier_holder;
use crate::rules::view::Task;

/// In characters. Even of letters and digits, an id this short has less than 42 bits.
const LONGEST_GUESSABLE_ID: usize = 7;
/// The most in which two ids differ if they come from a counter or a clock: any characters, and digits alone.
const SHORT_DIFFERENCE: usize = 5;
const SHORT_NUMBER: usize = 10;

pub const RULES: &[Rule] = &[
    Rule::must("ext-tasks/id-unguessable", STATELESS_SERVER, ext_page!("security-considerations"))
        .says("Task ids cannot be guessed or counted through.", "Give each task a random UUID.")
        .needs("two tasks")
        .check(id_unguessable)
        .trips(&[
            "> 1 tools/call ; < 1 {resultType:'task',taskId:'task-1'}",
            "> 1 tools/call ; < 1 {resultType:'task',taskId:'job-1767225600123-x'} ; > 2 tools/call ; < 2 {resultType:'task',taskId:'job-1767225719456-x'}",
            "> 1 tools/call {name:'a'} ; < 1 {resultType:'task',taskId:'the-only-task'} ; > 2 tools/call {name:'b'} ; < 2 {resultType:'task',taskId:'the-only-task'}",
        ])
        .passes(&["> 1 tools/call ; < 1 {resultType:'task',taskId:'job-5f0c9e1b7a3d4c62'} ; > 2 tools/call ; < 2 {resultType:'task',taskId:'job-b81e44d09c7f2a35'}"]),
    Rule::must("ext-tasks/access-checked", STATELESS_HTTP_SERVER, ext_page!("security-considerations"))
        .says(
            "Each request about a task is authorized, as the call that created it was.",
            "Check the credentials of tasks/get, tasks/update and tasks/cancel, and that the task is that caller's.",
        )
        .needs("a request without credentials about a task that was created with them")
        .check(access_checked)
        .trips(&["> 1 tools/call {name:'a'} | Authorization: x ; < 1 {resultType:'task',taskId:'t'}
                  > 2 tasks/get {taskId:'t'} ; < 2 {taskId:'t'} ; > 3 tools/call {name:'a'} ; < | 401"])
        .passes(&["> 1 tools/call {name:'a'} | Authorization: x ; < 1 {resultType:'task',taskId:'t'} ; > 2 tasks/get {taskId:'t'} ; < | 401"]),
];

fn id_unguessable(view: View<'_>, found: &mut Findings) {
    let mut latest = HashMap::new();
    for (task, creation) in view.all_tasks(Server).filter_map(|task| Some((task, task.creation()?))) {
        let earlier = latest.insert(creation.server_number(), (task, creation));
        let id = show_text(&task.id);
        if task.id.chars().count() <= LONGEST_GUESSABLE_ID {
            found.fault(creation.alone(), format!("a task has the id {id}"));
        } else if let Some(holder) = earlier_holder(task).and_then(Task::creation) {
            found.fault((holder.alone(), creation.alone()), format!("two tasks have the id {id}"));
        } else if let Some((earlier, its_creation)) = earlier.filter(|(earlier, _)| earlier.id != task.id) {
            let problem = || format!("the id {id} came after {}", show_text(&earlier.id));
            found.require(!are_neighbours(&earlier.id, &task.id), (its_creation.alone(), creation.alone()), problem);
        }
    }
}

/// Whether little is left of two ids without what they begin and end with alike.
fn are_neighbours(one: &str, other: &str) -> bool {
    let (one, other) = (one.as_bytes(), other.as_bytes());
    let start = one.iter().zip(other).take_while(|(a, b)| a == b).count();
    let end = one[start..].iter().rev().zip(other[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    [one, other].iter().map(|id| &id[start..id.len() - end]).all(|rest| {
        rest.len() <= SHORT_DIFFERENCE || (rest.len() <= SHORT_NUMBER && rest.iter().all(u8::is_ascii_digit))
    })
}

fn access_checked(view: View<'_>, found: &mut Findings) {
    let has_token = |request: Msg<'_>| request.header("authorization").is_some();
    let is_on_trial = |request: Msg<'_>| request.probe() == Some(probes::TASK_WITHOUT_TOKEN);
    let is_denied = |request: Msg<'_>| matches!(request.status(), Some(401 | 403));
    let denials = view.requests_for(Client, TOOLS_CALL).filter(|call| is_denied(*call) && !has_token(*call));
    let guarded: HashMap<_, _> = denials.map(|call| ((call.server_number(), &call.params()["name"]), call)).collect();
    for task in view.tasks(Server) {
        let Some(creation) = task.creation() else { continue };
        let requests = task.messages().filter(|request| request.is_request() && request.declares_task_extension());
        for request in requests.filter(|request| is_on_trial(*request) || (has_token(creation) && !has_token(*request)))
        {
            let denial = guarded.get(&(creation.server_number(), &creation.params()["name"]));
            match denial {
                _ if is_denied(request) || request.error().is_some() => found.pass(),
                Some(denial) if request.result().is_some() => {
                    let problem =
                        format!("{request} without credentials was served, though {} needs them", creation.subject());
                    found.fault((request, *denial), problem);
                }
                _ => found.skip("the tool needs no credentials, so its task's id is all that guards it"),
            }
        }
    }
}

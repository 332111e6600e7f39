//! What the trials of both kinds of task share.

use std::time::Duration;

use crate::probe::case::*;
use crate::probe::driver::{Running, converse};

/// Lets work that was due to end do so on a busy machine.
const MARGIN: Duration = Duration::from_millis(150);

/// Makes a call anew, as a task.
pub async fn start(session: &Session, params: Value) -> Option<Running> {
    let (reply, _) = converse(&session.taking_tasks(), method::TOOLS_CALL, params.clone()).await;
    Running::of(session, &params, &reply)
}

/// For a call that should be refused, or run plainly. One that runs for long is cancelled, and so is any task.
pub async fn call_briefly(session: &Session, call: Request) {
    let params = call.message["params"].clone();
    let Some(mut pending) = call.start().await else { return };
    if !pending.settle((2 * BRIEF).min(session.timeout())).await {
        return pending.cancel();
    }
    if let Some(mut task) = Running::of(session, &params, &pending.reply) {
        task.cancel().await;
    }
}

/// Cancels a task at once, and looks at it again when its work would have ended.
pub async fn cancel_and_watch(session: &Session, call: &TaskCall) -> Option<Running> {
    let mut task = start(session, call.params.clone()).await?;
    if task.cancel().await && task.poll().await && task.has_ended() {
        outwait(&task, call).await;
        task.poll().await;
    }
    Some(task)
}

/// Waits for as long as the call took before, unless that was long.
pub async fn outwait(task: &Running, call: &TaskCall) {
    if let Some(took) = call.took.filter(|took| *took <= BRIEF) {
        tokio::time::sleep((took + MARGIN).saturating_sub(task.age())).await;
    }
}

/// The one that is likeliest to be still running when the next request comes.
pub fn longest(calls: &[TaskCall]) -> Option<&TaskCall> {
    calls.iter().max_by_key(|call| (!call.has_asked, call.took.unwrap_or(Duration::MAX)))
}

pub fn quickest(calls: &[TaskCall]) -> Option<&TaskCall> {
    calls.iter().min_by_key(|call| (call.took.is_none(), !call.has_succeeded, call.has_asked, call.took))
}

pub fn asking(calls: &[TaskCall]) -> Option<&TaskCall> {
    calls.iter().filter(|call| call.has_asked).min_by_key(|call| call.took.unwrap_or(Duration::MAX))
}

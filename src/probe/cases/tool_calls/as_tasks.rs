//! Which calls go as tasks. A tool's first calls do, if they may; the rest only if it is long or has no other way.

use std::time::Duration;

use super::Calls;
use crate::mcp::unhandled::has_succeeded;
use crate::probe::case::*;
use crate::probe::driver::{Reply, Running};

impl Calls<'_> {
    /// Later revisions leave it to the server, and a server without tasks takes no notice.
    pub(super) fn offer_tasks(&self, tool: &Tool) {
        if self.session.is_stateless() || (self.session.can_ask_for_tasks() && tool.may_run_as_task()) {
            self.as_tasks.borrow_mut().insert(tool.name().to_owned());
        }
    }

    /// After a tool's first calls, tries it plainly if that may work. Gives the time that its later calls will take.
    pub(super) async fn choose_manner(&self, tool: &Tool, took: Duration) -> Option<Duration> {
        let name = tool.name();
        let is_required = self.session.can_ask_for_tasks() && tool.runs_only_as_task();
        let Some(ran) = self.task_calls.borrow().get(name).cloned() else {
            self.as_tasks.borrow_mut().retain(|other| is_required || other != name);
            return Some(took);
        };
        let is_brief = ran.took.is_some_and(|took| took <= BRIEF.min(self.session.timeout() / 2));
        if is_required || !is_brief || self.session.may_write(name) {
            return ran.took;
        }
        self.as_tasks.borrow_mut().remove(name);
        let clock = self.session.run.clock();
        let reply = self.call_as_chosen(ran.params).await?;
        let is_task_only = reply.wants_task_extension()
            || (ran.has_succeeded && !reply.response.as_deref().is_some_and(has_succeeded));
        if is_task_only {
            self.as_tasks.borrow_mut().insert(name.to_owned());
            return ran.took;
        }
        Some(clock.elapsed())
    }

    /// The outcome of a task, or `None` if it was not seen. Another tool may be called meanwhile.
    pub(super) async fn follow(&self, mut task: Running, mut params: Value) -> Option<Reply> {
        self.turns.add_permits(1);
        let outcome = task.finish().await;
        let took = outcome.as_ref().map(|_| task.age());
        self.take_turn().await;
        let has_asked = task.has_asked() || self.session.connection().await.stand_in.has_heard_from(&task.id);
        let has_succeeded = outcome.as_ref().and_then(|reply| reply.response.as_deref()).is_some_and(has_succeeded);
        params.as_object_mut()?.shift_remove("_meta");
        let (name, mut known) = (params["name"].as_str()?.to_owned(), self.task_calls.borrow_mut());
        if known.get(&name).is_none_or(|first| has_succeeded && !first.has_succeeded) {
            known.insert(name, TaskCall { params, took, has_asked, has_succeeded });
        }
        outcome
    }
}

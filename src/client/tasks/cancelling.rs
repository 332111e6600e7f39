//! Cancels a task that nobody waits for any longer, even if its client has been dropped too.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::TaskNews;
use crate::client::connection::{CLOSING_GRACE, Connection};
use crate::client::{Client, Error};
use crate::jsonrpc::Id;
use crate::mcp::task::Task;
use crate::mcp::{Revision, method};
use crate::sys::lang::tell;
use crate::sys::lock;

/// Of the whole process, because Ctrl-C drops a command together with its clients.
static ON_THEIR_WAY: LazyLock<TaskTracker> = LazyLock::new(TaskTracker::new);

/// A task outlives its connection, so a program must call this before it ends.
pub async fn finish_cancellations() {
    ON_THEIR_WAY.close();
    let _ = timeout(CLOSING_GRACE, ON_THEIR_WAY.wait()).await;
}

/// Cancels its task when dropped, unless that has ended.
pub struct OpenTask<'a> {
    pub client: &'a Client,
    pub id: &'a str,
    pub tool: &'a str,
    pub has_ended: bool,
}

impl Drop for OpenTask<'_> {
    fn drop(&mut self) {
        let Self { client, id, tool, has_ended } = *self;
        let connection = Arc::clone(&client.connection);
        lock(&connection.inbox).forget_task(id);
        if has_ended || connection.has_ended() {
            return;
        }
        if !client.can_cancel_tasks() {
            let why = tell!("the server cannot cancel tasks", "el servidor no puede cancelar tareas");
            return connection.options.delegate.task_news(tool, TaskNews::LeftRunning(&why));
        }
        let (revision, params, tool) = (client.server.revision, client.about_task(id), tool.to_owned());
        client.connection.in_parting(async move {
            let delegate = &connection.options.delegate;
            match connection.cancel_task(revision, params).await {
                Ok(()) => delegate.task_news(&tool, TaskNews::Cancelled),
                Err(error) => delegate.task_news(&tool, TaskNews::LeftRunning(&error.to_string())),
            }
        });
    }
}

impl Connection {
    /// For a request of 2025-11-25 that asked for a task, and that was given up before it named one. Only
    /// `tasks/cancel` may stop such a request.
    pub(in crate::client) fn cancel_task_once_named(self: &Arc<Self>, request: Option<Id>) {
        let (connection, answer) = (self.clone(), lock(&self.inbox).expect(request.clone(), None));
        self.in_parting(async move {
            let answer = timeout(CLOSING_GRACE, answer).await;
            lock(&connection.inbox).forget(&request);
            if let Ok(Ok(Ok(response))) = answer
                && let Some(task) = response.outcome.as_ref().ok().and_then(Task::created_by)
            {
                let _ = connection.cancel_task(Revision::V2025_11_25, json!({"taskId": task.id()})).await;
            }
        });
    }

    async fn cancel_task(self: &Arc<Self>, revision: Revision, params: Value) -> Result<(), Error> {
        let request = self.compose(revision, method::TASKS_CANCEL, params, &[], None);
        self.exchange(&request, CLOSING_GRACE).await?.outcome?;
        Ok(())
    }

    /// The connection and the process both wait for the work.
    fn in_parting(&self, work: impl Future<Output = ()> + Send + 'static) {
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            ON_THEIR_WAY.spawn_on(self.task_cancellations.track_future(work), &runtime);
        }
    }
}

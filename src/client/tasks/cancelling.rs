//! Cancels a task that nobody waits for any longer, even if its client has been dropped too.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;
use tokio::time::timeout;
use tokio_util::task::TaskTracker;

use super::TaskNews;
use crate::client::connection::{CLOSING_GRACE, Connection};
use crate::client::exchange::Outgoing;
use crate::client::{Client, Error};
use crate::jsonrpc::Response;
use crate::mcp::task::Task;
use crate::mcp::{Revision, method};
use crate::sys::lang::tell;
use crate::sys::lock;

/// How long a call that is given up gets to name its task.
const NAMING_GRACE: Duration = Duration::from_secs(1);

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

/// A call that may be answered with a task. If it is dropped, it goes on for a moment, to learn what to cancel.
struct OpenCall<'a> {
    client: &'a Client,
    tool: &'a str,
    exchange: Option<BoxFuture<'static, Result<Response, Error>>>,
}

/// What it takes to cancel a task when the client is gone.
struct Canceller {
    connection: Arc<Connection>,
    revision: Revision,
    tool: String,
    /// Those of `tasks/cancel`, with no id yet. `None` if the server cannot cancel.
    params: Option<Value>,
}

impl Client {
    /// For a call of this tool that asks for a task.
    pub(in crate::client) async fn exchange_for_task(&self, request: &Outgoing, tool: &str) -> Result<Response, Error> {
        let (connection, sent, limit) = (Arc::clone(&self.connection), Arc::new(request.copy()), self.timeout());
        let own = sent.clone();
        let exchange = Box::pin(async move { connection.exchange(&own, limit).await });
        let mut open = OpenCall { client: self, tool, exchange: None };
        let response = open.exchange.insert(exchange).await;
        open.exchange = None;
        request.is_bad_request.store(sent.is_bad_request.load(Relaxed), Relaxed);
        if matches!(response, Err(Error::Timeout { .. })) {
            self.canceller(tool).give_up_on_name();
        }
        response
    }

    fn canceller(&self, tool: &str) -> Canceller {
        let params = self.can_cancel_tasks().then(|| self.about_task(""));
        Canceller { connection: self.connection.clone(), revision: self.server.revision, tool: tool.to_owned(), params }
    }

    /// The connection and the process both wait for the work.
    fn in_parting(&self, work: impl Future<Output = ()> + Send + 'static) {
        if let Some(runtime) = tokio::runtime::Handle::try_current().ok().filter(|_| !self.is_closed()) {
            ON_THEIR_WAY.spawn_on(self.connection.task_cancellations.track_future(work), &runtime);
        }
    }
}

impl Drop for OpenTask<'_> {
    fn drop(&mut self) {
        lock(&self.client.connection.inbox).forget_task(self.id);
        if !self.has_ended {
            let (canceller, id) = (self.client.canceller(self.tool), self.id.to_owned());
            self.client.in_parting(async move { canceller.cancel(&id).await });
        }
    }
}

impl Drop for OpenCall<'_> {
    fn drop(&mut self) {
        let Some(exchange) = self.exchange.take() else { return };
        let canceller = self.client.canceller(self.tool);
        self.client.in_parting(async move {
            let Ok(response) = timeout(NAMING_GRACE, exchange).await else { return canceller.give_up_on_name() };
            if let Ok(Response { outcome: Ok(result), .. }) = response
                && let Some(task) = Task::created_by(&result).filter(|task| !task.is_terminal())
            {
                canceller.cancel(task.id()).await;
            }
        });
    }
}

impl Canceller {
    async fn cancel(&self, id: &str) {
        let Some(mut params) = self.params.clone() else {
            let why = tell!("the server cannot cancel tasks", "el servidor no puede cancelar tareas");
            return self.tell(TaskNews::LeftRunning(&why));
        };
        params["taskId"] = id.into();
        let request = self.connection.compose(self.revision, method::TASKS_CANCEL, params, &[], None);
        match self.connection.exchange(&request, CLOSING_GRACE).await.and_then(|response| Ok(response.outcome?)) {
            Ok(_) => self.tell(TaskNews::Cancelled),
            Err(error) => self.tell(TaskNews::LeftRunning(&error.to_string())),
        }
    }

    /// In the extension, a call with no task yet is cancelled as any request is. In 2025-11-25 it must not be.
    fn give_up_on_name(&self) {
        if self.revision.has_handshake() {
            let why = tell!("the server has not given its id", "el servidor no ha dado su identificador");
            self.tell(TaskNews::LeftRunning(&why));
        }
    }

    fn tell(&self, news: TaskNews<'_>) {
        self.connection.options.delegate.task_news(&self.tool, news);
    }
}

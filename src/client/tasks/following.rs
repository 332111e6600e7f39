//! Polls a task, answers its questions and fetches its outcome.

use std::collections::HashSet;
use std::pin::pin;
use std::sync::Mutex;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::TaskNews;
use super::cancelling::OpenTask;
use super::news::status_of;
use crate::client::error::Limit;
use crate::client::{Client, Error, TaskError};
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::method;
use crate::mcp::outcome::is_unavailable;
use crate::mcp::task::{self, Status, Task};
use crate::sys::lock;
use crate::transport::HttpError;

/// The suggested interval is for the time between two polls, so the first may catch a quick task sooner.
const FIRST_PAUSE: Duration = Duration::from_millis(100);
/// Where we choose the pause, it is a quarter of the task's age, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(5);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// A server that suggests more is asked this often all the same.
const LONGEST_SUGGESTED_PAUSE: Duration = Duration::from_secs(3600);
/// For an answer that the server has ready, once there is no other reason to wait.
const LAST_LOOK: Duration = Duration::from_secs(1);
const MOST_QUESTIONS: usize = 1000;

struct Follower<'a> {
    client: &'a Client,
    id: &'a str,
    tool: &'a str,
    began: Instant,
    /// As it was last told to the delegate.
    status: Mutex<String>,
    /// Why the latest poll failed, if it did.
    outage: Mutex<Option<String>>,
}

/// When to ask next, and what may make that needless.
struct Polls {
    latest: Option<Instant>,
    suggested: Option<Duration>,
    announced: watch::Receiver<Value>,
}

impl Client {
    pub(super) async fn follow(&self, created: Task<'_>, tool: &str) -> Result<Value, Error> {
        let (connection, id) = (&self.connection, created.id());
        let mut open = OpenTask { client: self, id, tool, has_ended: false };
        connection.options.delegate.task_news(tool, TaskNews::Created(created));
        let follower = Follower {
            client: self,
            id,
            tool,
            began: Instant::now(),
            status: status_of(created).into(),
            outage: Mutex::default(),
        };
        let announced = lock(&connection.inbox).watch_task(id);
        let polls = Polls { latest: None, suggested: created.poll_interval(), announced };

        let after = connection.options.task_timeout;
        let mut outcome = connection.clock.within(after, follower.wait_for_outcome(created, polls)).await;
        if outcome.is_none() {
            outcome = connection.clock.within(LAST_LOOK, follower.look_once_more()).await.flatten();
        }
        let outcome = outcome.unwrap_or_else(|| Err(TaskError::TooLong { after, status: follower.last_news() }.into()));
        open.has_ended = outcome.as_ref().err().is_none_or(shows_the_end);
        let mut result = outcome?;
        task::make_plain(&mut result, self.server.revision);
        Ok(result)
    }
}

impl Follower<'_> {
    async fn wait_for_outcome(&self, created: Task<'_>, mut polls: Polls) -> Result<Value, Error> {
        let mut answered = HashSet::new();
        let mut report =
            if self.is_whole(created) { created.json().clone() } else { self.next_report(&mut polls).await? };
        loop {
            let task = Task::new(&report).ok_or(TaskError::Lacks("taskId"))?;
            match task.status().ok_or(TaskError::Lacks("status"))? {
                Status::Working => {}
                Status::InputRequired if self.is_extension() => self.answer(task, &mut answered).await?,
                Status::InputRequired => return self.fetch_result_while_polling(&mut polls).await,
                Status::Completed | Status::Failed | Status::Cancelled => return self.outcome(task).await,
            }
            report = self.next_report(&mut polls).await?;
        }
    }

    /// The task may have ended since the last poll, if the server wants long pauses between them.
    async fn look_once_more(&self) -> Option<Result<Value, Error>> {
        let report = self.poll().await.ok()?;
        let task = Task::new(&report).filter(|task| task.is_terminal())?;
        self.tell(task);
        Some(self.outcome(task).await)
    }

    /// Of a task that has ended.
    async fn outcome(&self, task: Task<'_>) -> Result<Value, Error> {
        if task.status() == Some(Status::Cancelled) {
            return Err(TaskError::Cancelled(status_of(task)).into());
        }
        if !self.is_extension() {
            return checked(self.fetch_result(self.client.timeout()).await?, task.json());
        }
        match task.outcome() {
            Some(Ok(result)) => Ok(result.clone()),
            Some(Err(error)) => Err(ErrorObject::lenient(error).into()),
            None if task.status() == Some(Status::Completed) => Err(TaskError::Lacks("result").into()),
            None => Err(TaskError::Lacks("error").into()),
        }
    }

    fn last_news(&self) -> String {
        lock(&self.outage).clone().unwrap_or_else(|| lock(&self.status).clone())
    }

    async fn poll(&self) -> Result<Value, Error> {
        self.client.request_once(method::TASKS_GET, self.client.about_task(self.id), &[], &None).await
    }

    fn tell(&self, task: Task<'_>) {
        let status = status_of(task);
        if std::mem::replace(&mut *lock(&self.status), status.clone()) != status {
            self.client.connection.options.delegate.task_news(self.tool, TaskNews::Changed(task));
        }
    }

    /// From the next poll, or from a notification if that comes first.
    async fn next_report(&self, polls: &mut Polls) -> Result<Value, Error> {
        let mut failing_since = None;
        let report = loop {
            tokio::select! {
                biased;
                Ok(()) = polls.announced.changed() => match polls.announced.borrow_and_update().clone() {
                    report if Task::new(&report).is_some_and(|task| self.is_whole(task)) => break report,
                    _ => continue,
                },
                cause = self.client.closed() => return Err(lost(method::TASKS_GET, cause)),
                () = sleep_until(self.time_of_next_poll(polls.latest, polls.suggested)) => {}
            }
            let polled = self.poll().await;
            polls.latest = Some(Instant::now());
            match polled {
                Ok(report) => break report,
                // A task is meant to outlast a broken connection or a restart.
                Err(error) if self.may_pass(&error, *failing_since.get_or_insert_with(Instant::now)) => {
                    *lock(&self.outage) = Some(error.to_string());
                }
                Err(error) => return Err(lost(method::TASKS_GET, error)),
            }
        };
        *lock(&self.outage) = None;
        if let Some(task) = Task::new(&report) {
            polls.suggested = task.poll_interval().or(polls.suggested);
            self.tell(task);
        }
        Ok(report)
    }

    /// A first report or a notification that lacks something is passed over, since a poll may still have it.
    fn is_whole(&self, task: Task<'_>) -> bool {
        match task.status() {
            Some(Status::InputRequired) if self.is_extension() => task.questions().is_some(),
            Some(Status::Completed | Status::Failed) if self.is_extension() => task.outcome().is_some(),
            status => status.is_some(),
        }
    }

    fn is_extension(&self) -> bool {
        self.client.server.revision.is_stateless()
    }

    fn time_of_next_poll(&self, latest: Option<Instant>, suggested: Option<Duration>) -> Instant {
        let own = (self.began.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        let pause = match suggested.map(|pause| pause.clamp(SHORTEST_PAUSE, LONGEST_SUGGESTED_PAUSE)) {
            Some(suggested) if self.client.connection.options.polls_eagerly => suggested.min(own),
            Some(suggested) if latest.is_none() => suggested.min(FIRST_PAUSE),
            suggested => suggested.unwrap_or(own),
        };
        latest.unwrap_or(self.began) + pause
    }

    fn may_pass(&self, error: &Error, since: Instant) -> bool {
        let is_outage = match error {
            Error::Http(HttpError::Broken(_) | HttpError::Unreachable(_)) => true,
            Error::Status { status, .. } => is_unavailable(status.as_u16()),
            _ => false,
        };
        let connection = &self.client.connection;
        let hides_nothing = connection.measuring.get().is_some() || connection.options.polls_eagerly;
        is_outage && !hides_nothing && since.elapsed() < self.client.timeout()
    }

    /// A question stays in the reports for a while after its answer, and is put only once.
    async fn answer(&self, task: Task<'_>, answered: &mut HashSet<String>) -> Result<(), Error> {
        let open = task.questions().ok_or(TaskError::Lacks("inputRequests"))?;
        let new: Map<_, _> = open.clone().into_iter().filter(|(key, _)| answered.insert(key.clone())).collect();
        if answered.len() > MOST_QUESTIONS {
            return Err(Limit::Questions(MOST_QUESTIONS).into());
        }
        if !new.is_empty() {
            let mut params = self.client.about_task(self.id);
            params["inputResponses"] = self.client.connection.clock.paused(self.client.answer_all(&new)).await?;
            let updated = self.client.request_once(method::TASKS_UPDATE, params, &[], &None).await;
            updated.map_err(|error| lost(method::TASKS_UPDATE, error))?;
        }
        Ok(())
    }

    /// In 2025-11-25 the questions come while `tasks/result` is open. The polls go on, to show the status and the end.
    async fn fetch_result_while_polling(&self, polls: &mut Polls) -> Result<Value, Error> {
        let (clock, options) = (&self.client.connection.clock, &self.client.connection.options);
        let mut fetching = pin!(self.fetch_result(options.task_timeout + options.timeout));
        let end = tokio::select! {
            biased;
            outcome = &mut fetching => {
                let result = outcome?;
                let announced = polls.announced.borrow().clone();
                let may_hide_failure = result.get("content").is_none() && !is_last(&announced);
                let report = if may_hide_failure { self.poll().await.unwrap_or_default() } else { announced };
                return checked(result, &report);
            }
            end = self.last_report(polls) => end,
        };
        match end.as_ref().ok().and_then(Task::new) {
            Some(task) if task.status() == Some(Status::Cancelled) => self.outcome(task).await,
            Some(task) => {
                let late = || Error::Timeout {
                    method: method::TASKS_RESULT.into(),
                    after: options.timeout,
                    detail: String::new(),
                };
                checked(clock.within(options.timeout, fetching).await.ok_or_else(late)??, task.json())
            }
            // A server may forget a task the moment that it has sent the result.
            None => clock.within(LAST_LOOK, fetching).await.unwrap_or(end),
        }
    }

    async fn last_report(&self, polls: &mut Polls) -> Result<Value, Error> {
        loop {
            match self.next_report(polls).await {
                Ok(report) if !is_last(&report) => {}
                // A server that does one thing at a time answers no poll while `tasks/result` is open.
                Err(error) if matches!(error.cause(), Error::Timeout { .. }) => std::future::pending().await,
                end => return end,
            }
        }
    }

    /// A JSON-RPC error is the tool's own.
    async fn fetch_result(&self, limit: Duration) -> Result<Value, Error> {
        let Client { connection, server, .. } = self.client;
        let request =
            connection.compose(server.revision, method::TASKS_RESULT, self.client.about_task(self.id), &[], None);
        let response = connection.exchange(&request, limit).await.map_err(|error| lost(method::TASKS_RESULT, error))?;
        Ok(response.outcome?)
    }
}

/// The result of `tasks/result`, unless the task's last report says that it stands for a failure.
fn checked(result: Value, report: &Value) -> Result<Value, Error> {
    match Task::new(report).and_then(|task| task.unspoken_failure(&result)) {
        Some(error) => Err(error.into()),
        None => Ok(result),
    }
}

fn is_last(report: &Value) -> bool {
    Task::new(report).is_some_and(Task::is_terminal)
}

/// Whether there is nothing left to cancel.
fn shows_the_end(error: &Error) -> bool {
    match error {
        Error::Rpc(_) | Error::Task(TaskError::Cancelled(_)) => true,
        Error::Task(TaskError::Lost { method: method::TASKS_GET, cause }) => {
            matches!(&**cause, Error::Rpc(refusal) if refusal.code == Code::INVALID_PARAMS)
        }
        _ => false,
    }
}

fn lost(method: &'static str, cause: Error) -> Error {
    TaskError::Lost { method, cause: Box::new(cause) }.into()
}

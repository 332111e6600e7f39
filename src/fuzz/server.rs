//! The server under test: starts it again when needed, and makes one judged call at a time.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::attendant::Attendant;
use super::failure::Kind;
use super::judge::{Call, Ending};
use super::trace::Trace;
use super::witness::Witness;
use crate::client::{self, Client, Error};
use crate::mcp::outcome::is_rate_limit;
use crate::net::url::is_loopback;
use crate::transport::{HttpError, Recorder, Target};

/// Between two calls to another host.
const SPACING: Duration = Duration::from_millis(100);
const PAUSE_AT_RATE_LIMIT: Duration = Duration::from_secs(2);
/// Stderr is another pipe, so a trace may come a moment after the answer. It is over once it pauses this long.
const STDERR_PAUSE: Duration = Duration::from_millis(15);
const MOST_STDERR_PAUSES: usize = 10;

pub struct Server<'a> {
    target: &'a Target,
    name: &'a str,
    recorder: &'a Recorder,
    witness: Witness,
    attendant: Arc<Attendant>,
    /// The tools that have brought a task to its end in time. Another may simply be one that takes long.
    ends_tasks: HashSet<String>,
    options: client::Options,
    client: Option<Client>,
    /// What was wrong with the messages of an opening, which is no tool's fault.
    pub fault_at_start: Option<String>,
}

impl<'a> Server<'a> {
    pub fn new(target: &'a Target, name: &'a str, recorder: &'a Recorder, options: client::Options) -> Self {
        let attendant = Arc::new(Attendant::new(options.delegate));
        let options = client::Options {
            task_timeout: options.timeout,
            polls_eagerly: !is_remote(target),
            listen: true,
            delegate: attendant.clone(),
            ..options
        };
        let (witness, ends_tasks) = (Witness::of(recorder), HashSet::new());
        Self { target, name, recorder, witness, attendant, ends_tasks, options, client: None, fault_at_start: None }
    }

    pub fn is_process(&self) -> bool {
        matches!(self.target, Target::Stdio(_))
    }

    pub fn timeout(&self) -> Duration {
        self.options.timeout
    }

    /// Holds from the next start on.
    pub fn set_timeout(&mut self, timeout: Duration) {
        (self.options.timeout, self.options.task_timeout) = (timeout, timeout);
    }

    /// Starts a process, or opens a session, unless there is one.
    pub async fn client(&mut self) -> Result<&Client, Error> {
        let client = match self.client.take() {
            Some(client) => client,
            None => {
                let client = Client::connect(self.target, self.recorder, self.name, self.options.clone()).await?;
                // The era is known now, and need not be looked for at each start.
                self.options.revision = Some(client.server().revision);
                self.fault_at_start = self.witness.take().fault.map(|fault| fault.message);
                client
            }
        };
        Ok(self.client.insert(client))
    }

    /// Lets the server leave in order, so that it can save its data.
    pub async fn stop(&mut self) {
        if let Some(client) = self.client.take() {
            client.close().await;
        }
    }

    /// Fails only if the server cannot be reached at all, or no longer takes our credentials.
    pub async fn call(&mut self, call: Call<'_>) -> Result<Ending, Error> {
        if is_remote(self.target) {
            sleep(SPACING).await;
        }
        let (witness, has_progressed) = (self.witness.clone(), Arc::new(AtomicBool::new(false)));
        let attendant = self.attendant.clone();
        let client = self.client().await?;
        attendant.take();
        let progressed = has_progressed.clone();
        let on_progress = Arc::new(move |_: &Value| progressed.store(true, Relaxed));
        // A fault since the last call is still that server's, but its stderr is about something else.
        let earlier_fault = witness.take().fault;
        let began = Instant::now();
        let outcome = client.call_tool(call.subject.name(), call.arguments.clone(), Some(on_progress)).await;
        if let Err(error) = &outcome
            && (error.has_status(&[401, 429]) || matches!(error.cause(), Error::Http(HttpError::Login(_))))
        {
            return Err(error.clone());
        }
        let (revision, attended) = (client.server().revision, attendant.take());
        if attended.was_task && outcome.is_ok() {
            self.ends_tasks.insert(call.subject.name().to_owned());
        }
        let is_long_running = attended.was_task && !self.ends_tasks.contains(call.subject.name());
        let has_progressed = has_progressed.load(Relaxed) || attended.has_progressed();
        let call = Call { asks_for_much: call.asks_for_much || has_progressed || is_long_running, ..call };
        let seen = witness.take();
        let ending =
            Ending { took: began.elapsed(), attended, ..call.judge(outcome, seen.fault.or(earlier_fault), revision) };
        if is_rate_limit(&ending.response["error"]) {
            sleep(PAUSE_AT_RATE_LIMIT).await;
        }
        Ok(self.conclude(ending, seen.stderr.into()).await)
    }

    /// Looks whether a call that was answered has broken the server all the same.
    pub async fn aftermath(&mut self, call: Call<'_>, wait: Duration) -> Ending {
        let Some(client) = &self.client else { return Ending::default() };
        sleep(wait).await;
        let trouble = client.list_tools().await.err().filter(|error| !matches!(error, Error::Rpc(_)));
        let seen = self.witness.take();
        let ending = call.judge_aftermath(trouble, seen.fault);
        self.conclude(ending, seen.stderr.into()).await
    }

    async fn conclude(&mut self, mut ending: Ending, mut stderr: Vec<String>) -> Ending {
        if let Some(failure) = ending.failure.as_mut().filter(|failure| !failure.kind.is_warning()) {
            if failure.kind == Kind::InternalError && self.is_process() {
                self.wait_for_stderr().await;
            }
            stderr.extend(self.witness.take().stderr);
            failure.trace = Trace::read(&stderr);
        }
        if ending.is_server_spent {
            // Dropping the client kills a process, which may be stuck. A session is ended politely, and so is a
            // process whose task is being cancelled.
            if let Some(client) = self.client.take().filter(|_| !self.is_process() || ending.attended.was_task) {
                client.close().await;
            }
        }
        ending
    }

    async fn wait_for_stderr(&self) {
        for _ in 0..MOST_STDERR_PAUSES {
            let before = self.witness.stderr_lines();
            sleep(STDERR_PAUSE).await;
            if self.witness.stderr_lines() == before {
                return;
            }
        }
    }
}

fn is_remote(target: &Target) -> bool {
    matches!(target, Target::Http(endpoint) if !is_loopback(&endpoint.url))
}

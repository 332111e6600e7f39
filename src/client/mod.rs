//! One MCP client for both eras: the policy that repairs and retries, on top of a `transport::Link`.

pub mod clock;
mod connection;
mod delegate;
mod error;
mod exchange;
mod inbox;
mod listening;
mod lists;
mod measuring;
mod opening;
mod options;
mod prepared;
mod rounds;
mod tasks;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering;
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

pub use delegate::{Delegate, Silent};
pub use error::{Error, ProtocolError, TaskError};
pub use inbox::OnProgress;
pub use measuring::{Measuring, Stray};
pub use opening::ServerInfo;
pub use options::{ATTENDED_TASK_TIMEOUT, Options, TaskUse};
pub use prepared::PreparedCall;
pub use tasks::{TaskNews, finish_cancellations};

use crate::jsonrpc::{Code, Id, Message, Payload, Response};
use crate::mcp::headers::{self, ParamHeader};
use crate::mcp::method;
use crate::sys::lock;
use crate::transcript::TransportKind;
use crate::transport::{Recorder, Target};
use connection::OwnedConnection;
use exchange::Outgoing;
use tasks::KnownTools;

/// Requests may run side by side. Dropping a request's future cancels it, and dropping the
/// client kills the server's process; [`Client::close`] is the polite way.
pub struct Client {
    connection: OwnedConnection,
    server: ServerInfo,
    /// For each listed tool, the arguments that go in `Mcp-Param-*` headers.
    mirrored: Mutex<HashMap<String, Vec<ParamHeader>>>,
    task_tools: Mutex<KnownTools>,
    /// Held while an ended session is replaced, so that requests which meet the end together open only one.
    renewing: tokio::sync::Mutex<()>,
    subscriptions: Mutex<Vec<Subscription>>,
}

/// An open `subscriptions/listen`. Ending its task cancels the request.
struct Subscription {
    name: String,
    task: AbortOnDropHandle<Result<Response, Error>>,
}

impl Client {
    /// Starts or reaches the server and opens the conversation. `name` is for the transcript.
    pub async fn connect(target: &Target, recorder: &Recorder, name: &str, options: Options) -> Result<Self, Error> {
        let (connection, server) = Box::pin(opening::open(target, recorder, name, &options)).await?;
        Ok(Self {
            connection,
            server,
            mirrored: Mutex::default(),
            task_tools: Mutex::default(),
            renewing: tokio::sync::Mutex::default(),
            subscriptions: Mutex::default(),
        })
    }

    /// A further client of the same server, with a process or network connections of its own. It does not have to
    /// find the era or list the tools again.
    pub async fn another(
        &self,
        target: &Target,
        recorder: &Recorder,
        name: &str,
        mut options: Options,
    ) -> Result<Self, Error> {
        let target = match self.connection.link.endpoint() {
            Some(endpoint) => Target::Http(endpoint.with_own_connections()),
            None => target.clone(),
        };
        options.revision.get_or_insert(self.server.revision);
        let other = Self::connect(&target, recorder, name, options).await?;
        lock(&other.mirrored).clone_from(&lock(&self.mirrored));
        lock(&other.task_tools).clone_from(&lock(&self.task_tools));
        Ok(other)
    }

    /// From now on the client hides nothing that a measurement should count.
    pub fn measure(&self, measuring: Measuring) {
        let _ = self.connection.measuring.set(measuring);
    }

    /// How long a request may take.
    pub fn timeout(&self) -> Duration {
        self.connection.options.timeout
    }

    pub fn transport(&self) -> TransportKind {
        self.connection.link.transport()
    }

    pub fn server(&self) -> &ServerInfo {
        &self.server
    }

    /// Whether the process or the old transport's stream has ended. Connect anew to go on.
    pub fn is_closed(&self) -> bool {
        self.connection.has_ended()
    }

    /// `None` while it is open.
    pub fn why_closed(&self) -> Option<&Error> {
        self.connection.cause_of_end.get()
    }

    /// Waits until [`Self::is_closed`], and gives the cause.
    pub async fn closed(&self) -> Error {
        self.connection.wait_for_end().await;
        self.why_closed().cloned().unwrap_or(Error::Closed)
    }

    /// The time since the connection began, without the delays that a timeout does not count either.
    pub fn counted_time(&self) -> Duration {
        self.connection.clock.elapsed()
    }

    pub async fn notify(&self, method: &str, params: Value) -> Result<(), Error> {
        self.connection.tell(&Message::notification(method, params)).await
    }

    /// Sends bytes as they are, and waits for the response with their id, or with none if they
    /// have none.
    pub async fn send_raw(&self, bytes: Bytes, limit: Duration) -> Result<Response, Error> {
        let json = Payload::new(bytes.clone()).json().cloned().unwrap_or_default();
        let method = json["method"].as_str().unwrap_or("the raw bytes");
        let mut request = Outgoing { id: Id::of(&json), method: method.to_owned(), bytes, ..Outgoing::default() };
        if self.server.revision.is_stateless() && json["method"].is_string() {
            request.headers = headers::for_stateless_request(method, &json["params"], &[]);
        }
        self.connection.exchange(&request, limit).await
    }

    /// Ends the session, or closes the process's stdin and stops it if it does not leave.
    pub async fn close(&self) {
        self.unsubscribe(|_| true).await;
        self.connection.close().await;
    }

    async fn request_once(
        &self,
        method: &str,
        params: Value,
        mirrored: &[ParamHeader],
        on_progress: &Option<OnProgress>,
    ) -> Result<Value, Error> {
        let request = self.connection.compose(self.server.revision, method, params, mirrored, on_progress.clone());
        self.send_in_session(request).await
    }

    /// One request and its response, in a new session if the server has ended ours.
    async fn send_in_session(&self, request: Outgoing) -> Result<Value, Error> {
        let connection = &self.connection;
        let used = connection.link.session_id();
        let response = self.exchange(&request).await;
        let is_lost = used.is_some()
            && (response.as_ref().is_err_and(|error| error.has_status(&[404]))
                || (request.is_bad_request.load(Ordering::Relaxed)
                    && connection.measuring.get().is_none()
                    && (Box::pin(self.refuses_ping()).await || connection.link.session_id() != used)));
        if !is_lost {
            return Ok(response?.outcome?);
        }
        let renewing = self.renewing.lock().await;
        if connection.link.session_id() == used {
            Box::pin(connection.shake_hands(self.server.revision)).await?;
        }
        drop(renewing);
        if connection.measuring.get().is_some() {
            return Err(ProtocolError::SessionEnded.into());
        }
        // An id must not come twice in one session, but this is a new one.
        Ok(Box::pin(self.exchange(&request)).await?.outcome?)
    }

    async fn exchange(&self, request: &Outgoing) -> Result<Response, Error> {
        match &request.task_of {
            Some(tool) => Box::pin(self.exchange_for_task(request, tool)).await,
            None => self.connection.exchange(request, self.timeout()).await,
        }
    }

    /// Many servers answer a session that they have lost with 400 instead of 404, each in its own words. A ping has
    /// nothing else that could be wrong, so it tells that from a bad request.
    async fn refuses_ping(&self) -> bool {
        let ping = self.connection.compose(self.server.revision, method::PING, Value::Null, &[], None);
        match self.connection.exchange(&ping, self.timeout()).await {
            Ok(Response { outcome: Err(error), .. }) if error.code == Code::METHOD_NOT_FOUND => false,
            _ => ping.is_bad_request.load(Ordering::Relaxed),
        }
    }
}

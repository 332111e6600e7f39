//! One MCP client for both eras: the policy that repairs and retries, on top of a `transport::Link`.

mod clock;
mod connection;
mod delegate;
mod error;
mod exchange;
mod inbox;
mod lists;
mod opening;
mod options;
mod rounds;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;

pub use delegate::{Delegate, Silent};
pub use error::{Error, ProtocolError};
pub use inbox::OnProgress;
pub use opening::ServerInfo;
pub use options::Options;

use crate::jsonrpc::{Id, Message, Payload, Response};
use crate::mcp::headers::{self, ParamHeader};
use crate::transport::{Recorder, Target};
use connection::OwnedConnection;
use exchange::Outgoing;

/// Requests may run side by side. Dropping a request's future cancels it, and dropping the
/// client kills the server's process; [`Client::close`] is the polite way.
pub struct Client {
    connection: OwnedConnection,
    server: ServerInfo,
    /// For each listed tool, the arguments that go in `Mcp-Param-*` headers.
    mirrored: Mutex<HashMap<String, Vec<ParamHeader>>>,
    /// Held while an ended session is replaced, so that requests which meet the end together open only one.
    renewing: tokio::sync::Mutex<()>,
}

impl Client {
    /// Starts or reaches the server and opens the conversation. `name` is for the transcript.
    pub async fn connect(target: &Target, recorder: &Recorder, name: &str, options: Options) -> Result<Self, Error> {
        let (connection, server) = Box::pin(opening::open(target, recorder, name, &options)).await?;
        Ok(Self { connection, server, mirrored: Mutex::default(), renewing: tokio::sync::Mutex::default() })
    }

    pub fn server(&self) -> &ServerInfo {
        &self.server
    }

    /// Whether the process or the old transport's stream has ended. Connect anew to go on.
    pub fn is_closed(&self) -> bool {
        self.connection.has_ended()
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
        self.connection.exchange(request, limit).await
    }

    /// Ends the session, or closes the process's stdin and stops it if it does not leave.
    pub async fn close(&self) {
        self.connection.close().await;
    }

    /// One request and its response, in a new session if the server has ended ours.
    async fn request_once(
        &self,
        method: &str,
        params: Value,
        mirrored: &[ParamHeader],
        on_progress: &Option<OnProgress>,
    ) -> Result<Value, Error> {
        let (connection, revision) = (&self.connection, self.server.revision);
        let send = async |params| -> Result<Value, Error> {
            let request = connection.compose(revision, method, params, mirrored, on_progress.clone());
            Ok(connection.exchange(request, connection.options.timeout).await?.outcome?)
        };
        let Some(used) = connection.link.session_id() else { return send(params).await };
        let outcome = send(params.clone()).await;
        if !outcome.as_ref().is_err_and(|error| error.has_status(&[404])) {
            return outcome;
        }
        let renewing = self.renewing.lock().await;
        if connection.link.session_id() == Some(used) {
            Box::pin(connection.shake_hands(revision)).await?;
        }
        drop(renewing);
        send(params).await
    }
}

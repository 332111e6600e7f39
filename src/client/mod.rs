//! One MCP client for both eras and every transport.

mod clock;
mod connection;
mod delegate;
mod error;
mod opening;
mod streamable;
#[cfg(test)]
mod tests;
mod tools;
mod wire;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde_json::{Map, Value};

pub use delegate::{Delegate, Silent};
pub use error::Error;

use crate::jsonrpc::{Id, Message, Payload, Response};
use crate::mcp::headers::{self, ParamHeader};
use crate::mcp::{Revision, meta, method};
use crate::sys::{lock, text};
use crate::transport::{Recorder, Target};
use connection::{Connection, Outgoing};
use opening::Opening;
use wire::{Owned, Wire};

const MOST_INPUT_ROUNDS: usize = 20;

/// Requests may run side by side. Dropping a request's future cancels it, and dropping the
/// client kills the server's process; [`Client::close`] is the polite way.
pub struct Client {
    connection: Owned,
    server: ServerInfo,
    recorder: Recorder,
    name: String,
    options: Options,
    /// For each listed tool, the arguments that go in `Mcp-Param-*` headers.
    mirrored: Mutex<HashMap<String, Vec<ParamHeader>>>,
    renewing: tokio::sync::Mutex<()>,
}

#[derive(Clone)]
pub struct Options {
    /// Open with this revision rather than find the era. A handshake may still settle on another.
    pub revision: Option<Revision>,
    /// For each request.
    pub timeout: Duration,
    /// For the opening, which includes a download by `npx` or a host's waking.
    pub start_timeout: Duration,
    /// Open the GET stream of a handshake-era HTTP server, where some send their questions.
    pub listen: bool,
    pub delegate: Arc<dyn Delegate>,
}

/// Gets the params of each `notifications/progress`.
pub type OnProgress = Arc<dyn Fn(&Value) + Send + Sync>;

/// What the server said of itself. The text is the server's own: make it printable.
#[derive(Clone, Debug, PartialEq)]
pub struct ServerInfo {
    pub revision: Revision,
    pub name: String,
    pub version: String,
    pub instructions: Option<String>,
    pub capabilities: Value,
    /// The whole result of `initialize` or `server/discover`.
    pub opening: Value,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            revision: None,
            timeout: Duration::from_secs(60),
            start_timeout: Duration::from_secs(90),
            listen: false,
            delegate: Arc::new(Silent),
        }
    }
}

impl Client {
    /// Starts or reaches the server and opens the conversation. `name` is for the transcript.
    pub async fn connect(target: &Target, recorder: &Recorder, name: &str, options: Options) -> Result<Self, Error> {
        let (connection, server) = Box::pin(Opening { recorder, name, options: &options }.open(target)).await?;
        Ok(Self {
            connection,
            server,
            recorder: recorder.clone(),
            name: name.to_owned(),
            options,
            mirrored: Mutex::default(),
            renewing: tokio::sync::Mutex::default(),
        })
    }

    pub fn server(&self) -> &ServerInfo {
        &self.server
    }

    /// Whether the process or the old transport's stream has ended. Connect anew to go on.
    pub fn is_closed(&self) -> bool {
        self.connection().ended.is_cancelled()
    }

    /// Any request, with the revision's envelope and headers, through any `input_required`
    /// rounds to its final result. `params` is an object or null.
    pub async fn request(&self, method: &str, params: Value) -> Result<Value, Error> {
        self.request_with_progress(method, params, None).await
    }

    pub async fn request_with_progress(
        &self,
        method: &str,
        params: Value,
        on_progress: Option<OnProgress>,
    ) -> Result<Value, Error> {
        let mut attempt = params.clone();
        for round in 0..MOST_INPUT_ROUNDS {
            let result = match method {
                method::TOOLS_CALL => self.call_once(attempt, &on_progress).await?,
                _ => self.request_once(method, attempt, &[], &on_progress).await?,
            };
            if self.server.revision.has_handshake() || result["resultType"] != "input_required" {
                return Ok(result);
            }
            let mut retry = params.as_object().cloned().unwrap_or_default();
            match result["inputRequests"].as_object().filter(|questions| !questions.is_empty()) {
                Some(questions) => drop(retry.insert("inputResponses".into(), self.answer_all(questions).await?)),
                // With nothing to ask, the server wants time.
                None => tokio::time::sleep(Duration::from_millis(100) * round as u32).await,
            }
            retry.extend(result.get("requestState").map(|state| ("requestState".into(), state.clone())));
            attempt = retry.into();
        }
        Err(Error::Limit(format!("the server still asks for input after the limit of {MOST_INPUT_ROUNDS} rounds")))
    }

    pub async fn notify(&self, method: &str, params: Value) -> Result<(), Error> {
        self.connection().tell(&Message::notification(method, params)).await
    }

    /// Sends bytes as they are, and waits for the response with their id, or with none if they
    /// have none.
    pub async fn send_raw(&self, bytes: Bytes, limit: Duration) -> Result<Response, Error> {
        let json = Payload::new(bytes.clone()).json().cloned().unwrap_or_default();
        let method = json["method"].as_str().unwrap_or("the raw bytes").to_owned();
        let is_stateless_request = self.server.revision.is_stateless() && json["method"].is_string();
        let headers = is_stateless_request.then(|| headers::for_stateless_request(&method, &json["params"], &[]));
        let request =
            Outgoing { id: Id::of(&json), method, bytes, headers: headers.unwrap_or_default(), on_progress: None };
        self.connection().exchange(request, limit).await
    }

    /// Ends the session, or closes the process's stdin and stops it if it does not leave.
    pub async fn close(&self) {
        self.connection().close().await;
    }

    fn connection(&self) -> &Arc<Connection> {
        &self.connection.0
    }

    /// One request and its response, in a new session if the server has ended ours.
    async fn request_once(
        &self,
        method: &str,
        params: Value,
        mirrored: &[ParamHeader],
        on_progress: &Option<OnProgress>,
    ) -> Result<Value, Error> {
        let connection = self.connection();
        let session = || lock(&connection.state).session_id.clone();
        let send = async |params| {
            let request = self.compose(method, params, mirrored, on_progress);
            Ok(connection.exchange(request, self.options.timeout).await?.outcome?)
        };
        let Some(used) = session() else { return send(params).await };
        match send(params.clone()).await {
            Err::<_, Error>(error) if error.has_status(&[404]) => {
                let renewing = self.renewing.lock().await;
                if session() == Some(used) {
                    let opening = Opening { recorder: &self.recorder, name: &self.name, options: &self.options };
                    Box::pin(opening.shake_hands(connection, self.server.revision)).await?;
                }
                drop(renewing);
                send(params).await
            }
            outcome => outcome,
        }
    }

    fn compose(
        &self,
        method: &str,
        mut params: Value,
        mirrored: &[ParamHeader],
        on_progress: &Option<OnProgress>,
    ) -> Outgoing {
        let id = self.connection().next_id();
        if on_progress.is_some() {
            meta::add(&mut params, meta::PROGRESS_TOKEN, id.clone().into());
        }
        let mut headers = http::HeaderMap::new();
        if self.server.revision.is_stateless() {
            meta::add_envelope(&mut params, self.server.revision.as_str(), &self.options.delegate.capabilities());
            headers = headers::for_stateless_request(method, &params, mirrored);
        }
        Outgoing { headers, on_progress: on_progress.clone(), ..Outgoing::request(id, method, params) }
    }

    async fn answer_all(&self, questions: &Map<String, Value>) -> Result<Value, Error> {
        let mut answers = Map::new();
        for (key, question) in questions {
            let method = question["method"].as_str().unwrap_or_default();
            let answer =
                delegate::ask(&*self.options.delegate, method, &question["params"]).await.map_err(|error| {
                    Error::Protocol(format!(
                        "the server needs `{}`, which was not answered: {error}",
                        text::excerpt(method, 60)
                    ))
                })?;
            answers.insert(key.clone(), answer);
        }
        Ok(answers.into())
    }

    fn mirrors_arguments(&self) -> bool {
        self.server.revision.is_stateless() && matches!(self.connection().wire, Wire::Streamable(_))
    }
}

impl ServerInfo {
    /// From the result of `initialize` or `server/discover`.
    fn new(revision: Revision, result: &Value) -> Self {
        let identity = result["_meta"].get(meta::SERVER_INFO).unwrap_or(&result["serverInfo"]);
        let text = |value: &Value| value.as_str().map(str::to_owned);
        Self {
            revision,
            name: text(&identity["name"]).unwrap_or_default(),
            version: text(&identity["version"]).unwrap_or_default(),
            instructions: text(&result["instructions"]),
            capabilities: result["capabilities"].clone(),
            opening: result.clone(),
        }
    }
}

//! Finds a server's era and transport, and opens the conversation.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::time::timeout;

use super::connection::{Connection, Outgoing};
use super::wire::{self, Owned, Wire};
use super::{Error, Options, ServerInfo, streamable};
use crate::jsonrpc::{Code, Message};
use crate::mcp::{Revision, era, headers, meta, method};
use crate::sys::{lock, process::ProcessSpec, text};
use crate::transport::{Endpoint, HttpError, HttpLink, OldSseError, Recorder, Target};

/// How long `server/discover` has before `initialize` goes out as well. A late answer still counts.
const PROBE_WAIT: Duration = Duration::from_secs(3);
/// How long the second of two openings may trail the first.
const TRAILING_WAIT: Duration = Duration::from_secs(1);
const ENDPOINT_EVENT_WAIT: Duration = Duration::from_secs(10);

pub struct Opening<'a> {
    pub recorder: &'a Recorder,
    pub name: &'a str,
    pub options: &'a Options,
}

/// What `server/discover` showed.
enum Probe {
    Stateless(Box<ServerInfo>),
    /// Try `initialize` with this revision.
    Handshake(Revision),
}

impl Opening<'_> {
    pub async fn open(&self, target: &Target) -> Result<(Owned, ServerInfo), Error> {
        match target {
            Target::Stdio(spec) => self.over_stdio(spec).await,
            Target::Http(endpoint) => match (self.over_http(endpoint).await, endpoint.at_usual_path()) {
                (Err(error), Some(usual)) if is_no_endpoint(&error) => self.over_http(&usual).await,
                (opened, _) => opened,
            },
        }
    }

    async fn over_stdio(&self, spec: &ProcessSpec) -> Result<(Owned, ServerInfo), Error> {
        let start = || wire::start_process(spec, self.recorder, self.name, self.options.delegate.clone());
        let mut process = start()?;
        let mut opened = self.negotiate(&process.0).await;
        // Some servers die of a method that they do not know.
        if process.0.ended.is_cancelled()
            && opened.as_ref().is_err_and(|error| !error.is_limit())
            && self.options.revision.is_none()
        {
            process = start()?;
            opened = self.shake_hands(&process.0, Revision::NEWEST_HANDSHAKE).await;
        }
        match (opened, &process.0.wire) {
            (Ok(server), _) => Ok((process, server)),
            (Err(Error::Closed), Wire::Stdio(link)) => Err(link.ending().map_or(Error::Closed, Error::Ended)),
            (Err(error), _) => Err(error),
        }
    }

    async fn over_http(&self, endpoint: &Endpoint) -> Result<(Owned, ServerInfo), Error> {
        let link = HttpLink::new(endpoint, self.recorder, self.name);
        let streamable = Owned(Connection::new(Wire::Streamable(link), self.options.delegate.clone()));
        let refused = match self.negotiate(&streamable.0).await {
            Ok(server) => return Ok((streamable, server)),
            Err(error) if error.has_status(&[400, 404, 405]) && !self.wants_stateless() => error,
            Err(error) => return Err(error),
        };
        let old = wire::open_old_sse(endpoint, self.recorder, self.name, self.options.delegate.clone());
        match timeout(ENDPOINT_EVENT_WAIT, old).await {
            Ok(Ok(old)) => {
                let server =
                    self.shake_hands(&old.0, self.options.revision.unwrap_or(Revision::NEWEST_HANDSHAKE)).await?;
                Ok((old, server))
            }
            Ok(Err(foreign @ OldSseError::ForeignEndpoint(_))) => Err(Error::Protocol(foreign.to_string())),
            _ => Err(refused),
        }
    }

    async fn negotiate(&self, connection: &Arc<Connection>) -> Result<ServerInfo, Error> {
        let server = match self.options.revision {
            Some(revision) if revision.has_handshake() => return self.shake_hands(connection, revision).await,
            Some(revision) => match self.probe(connection).await? {
                Probe::Stateless(server) => *server,
                Probe::Handshake(_) => self.list_statelessly(connection).await.ok_or_else(|| {
                    Error::Protocol(format!(
                        "the server does not speak {revision}; leave --revision out to let it choose"
                    ))
                })?,
            },
            None => match self.detect(connection).await {
                Err(refused) if matches!(refused, Error::Rpc(_)) || refused.has_status(&[400]) => {
                    self.list_statelessly(connection).await.ok_or(refused)?
                }
                detected => detected?,
            },
        };
        self.settle(connection, server).await
    }

    async fn detect(&self, connection: &Arc<Connection>) -> Result<ServerInfo, Error> {
        let mut probe = pin!(self.probe(connection));
        if let Ok(answer) = timeout(PROBE_WAIT, &mut probe).await {
            return match answer? {
                Probe::Stateless(server) => Ok(*server),
                Probe::Handshake(revision) => self.initialize(connection, revision).await,
            };
        }
        let limit = self.options.start_timeout.as_secs();
        self.options.delegate.waiting(&format!("the server has not answered yet; waiting up to {limit} s"));
        let mut initialize = pin!(self.initialize(connection, Revision::NEWEST_HANDSHAKE));
        tokio::select! {
            biased;
            answer = &mut probe => {
                let Ok(Probe::Stateless(stateless)) = answer else { return initialize.await };
                let Ok(Ok(handshake)) = timeout(TRAILING_WAIT, initialize).await else { return Ok(*stateless) };
                // It took both openings. A process may have tied itself to the later one.
                let still_stateless = matches!(connection.wire, Wire::Stdio(_))
                    && matches!(self.probe(connection).await, Ok(Probe::Stateless(_)));
                let holds_no_session = matches!(connection.wire, Wire::Streamable(_)) && lock(&connection.state).session_id.is_none();
                Ok(if still_stateless || holds_no_session { *stateless } else { handshake })
            }
            answer = &mut initialize => {
                let is_refused = matches!(answer, Err(Error::Rpc(_) | Error::Status { .. }));
                if is_refused && let Ok(Ok(Probe::Stateless(server))) = timeout(self.options.timeout, probe).await {
                    return Ok(*server);
                }
                answer
            }
        }
    }

    /// Fails only when `initialize` would be no use.
    async fn probe(&self, connection: &Arc<Connection>) -> Result<Probe, Error> {
        let revision = Revision::NEWEST_STATELESS;
        let mut answer = self.ask_statelessly(connection, method::DISCOVER).await;
        let offered = |answer: &Result<Value, Error>| match answer {
            Ok(result) => result["supportedVersions"].as_array().cloned(),
            Err(Error::Rpc(error)) if error.code == Code::UNSUPPORTED_VERSION => {
                error.data.as_ref()?["supported"].as_array().cloned()
            }
            Err(_) => None,
        };
        if answer.is_err() && offered(&answer).is_some_and(|versions| versions.contains(&revision.as_str().into())) {
            answer = self.ask_statelessly(connection, method::DISCOVER).await;
        }
        if let Some(versions) = offered(&answer) {
            return match versions.iter().filter_map(Revision::from_value).max() {
                Some(newest) if newest.has_handshake() => Ok(Probe::Handshake(newest)),
                Some(newest) => Ok(Probe::Stateless(Box::new(ServerInfo::new(newest, &answer?)))),
                None => Err(no_common_revision(&Value::Array(versions))),
            };
        }
        match answer {
            Err(Error::Rpc(error)) if era::is_stateless_code(error.code) => Err(error.into()),
            Err(error @ (Error::Ended(_) | Error::Closed | Error::Http(HttpError::Unreachable(_)))) => Err(error),
            Err(error) if error.has_status(&[401, 429]) || error.is_limit() => Err(error),
            _ => Ok(Probe::Handshake(Revision::NEWEST_HANDSHAKE)),
        }
    }

    /// The last resort, for a stateless server that lacks `server/discover`.
    async fn list_statelessly(&self, connection: &Arc<Connection>) -> Option<ServerInfo> {
        let listed =
            timeout(self.options.timeout, self.ask_statelessly(connection, method::TOOLS_LIST)).await.ok()?.ok()?;
        // A lax server of the handshake era lists its tools too, but in its own era's form.
        let is_stateless = listed.get("resultType").is_some();
        let capabilities = serde_json::json!({"tools": {}});
        is_stateless.then(|| ServerInfo { capabilities, ..ServerInfo::new(Revision::NEWEST_STATELESS, &listed) })
    }

    async fn ask_statelessly(&self, connection: &Arc<Connection>, method: &str) -> Result<Value, Error> {
        let mut params = Value::Null;
        meta::add_envelope(&mut params, Revision::NEWEST_STATELESS.as_str(), &self.options.delegate.capabilities());
        let headers = headers::for_stateless_request(method, &params, &[]);
        let request = Outgoing { headers, ..Outgoing::request(connection.next_id(), method, params) };
        Ok(connection.exchange(request, self.options.start_timeout).await?.outcome?)
    }

    /// The whole handshake. It also renews a session that the server has ended.
    pub async fn shake_hands(&self, connection: &Arc<Connection>, revision: Revision) -> Result<ServerInfo, Error> {
        let server = self.initialize(connection, revision).await?;
        self.settle(connection, server).await
    }

    async fn initialize(&self, connection: &Arc<Connection>, revision: Revision) -> Result<ServerInfo, Error> {
        let params = meta::initialize_params(revision.as_str(), &self.options.delegate.capabilities());
        let request = Outgoing::request(connection.next_id(), method::INITIALIZE, params);
        let result = connection.exchange(request, self.options.start_timeout).await?.outcome?;
        let agreed = Revision::from_value(&result["protocolVersion"]).filter(|agreed| agreed.has_handshake());
        Ok(ServerInfo::new(agreed.ok_or_else(|| no_common_revision(&result["protocolVersion"]))?, &result))
    }

    async fn settle(&self, connection: &Arc<Connection>, server: ServerInfo) -> Result<ServerInfo, Error> {
        lock(&connection.state).revision = Some(server.revision);
        if server.revision.has_handshake() {
            connection.tell(&Message::notification(method::INITIALIZED, Value::Null)).await?;
            if let (Wire::Streamable(link), true) = (&connection.wire, self.options.listen) {
                streamable::listen(connection, link).await;
            }
        }
        Ok(server)
    }

    fn wants_stateless(&self) -> bool {
        self.options.revision.is_some_and(Revision::is_stateless)
    }
}

fn is_no_endpoint(error: &Error) -> bool {
    error.has_status(&[404, 405, 501]) || matches!(error, Error::Protocol(_) | Error::Rpc(_))
}

fn no_common_revision(offered: &Value) -> Error {
    Error::Protocol(format!(
        "the server offers the protocol version {}, and this release speaks {}",
        text::excerpt(&offered.to_string(), 120),
        Revision::ALL.map(Revision::as_str).join(", ")
    ))
}

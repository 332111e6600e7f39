//! Runs the servers side by side, and routes each call to the one that has the tool.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::sync::mpsc;

use super::catalogue::{Catalogue, Entry};
use super::host::{Arguments, Toolbox};
use super::outcome::Outcome;
use super::server::{Notice, Question, Role, Server, ServerSpec, State};
use super::workspace::vet_foreign_write;
use crate::client::Error;
use crate::transport::Recorder;

const MOST_WAITING_NOTICES: usize = 1024;

pub struct Manager {
    servers: Vec<Arc<Server>>,
}

impl Manager {
    /// Returns at once. `timeout` is for each request.
    pub fn start(
        specs: Vec<ServerSpec>,
        recorder: &Recorder,
        timeout: Duration,
    ) -> (Self, mpsc::Receiver<Notice>, mpsc::Receiver<Question>) {
        let (notify, notices) = mpsc::channel(MOST_WAITING_NOTICES);
        let (ask, questions) = mpsc::channel(1);
        let start = |spec| Server::start(spec, recorder.clone(), timeout, notify.clone(), ask.clone());
        (Self { servers: specs.into_iter().map(start).collect() }, notices, questions)
    }

    pub fn servers(&self) -> impl Iterator<Item = (&ServerSpec, State)> {
        self.servers.iter().map(|server| (&server.spec, server.state()))
    }

    /// Waits for the server of this name to start or fail. With any other name, waits for all.
    pub async fn settle(&self, name: &str) {
        let named = self.named(name);
        for server in named.map_or(&self.servers[..], std::slice::from_ref) {
            server.settled().await;
        }
    }

    /// The tools of the servers that have started by now.
    pub fn catalogue_so_far(&self) -> Catalogue {
        let started: Vec<_> = self
            .servers()
            .filter_map(|(spec, state)| match state {
                State::Started { client, tools } => Some((spec.name.as_str(), client, tools)),
                _ => None,
            })
            .collect();
        let tools = started.iter().flat_map(|(name, _, tools)| tools.iter().map(|tool| (*name, tool)));
        let mut catalogue = Catalogue::new(tools);
        for (name, client, _) in started {
            catalogue.instructions.extend(client.server().instructions.clone().map(|text| (name.to_owned(), text)));
        }
        catalogue
    }

    /// Tries the failed servers again, and has the others list their tools anew.
    pub fn refresh(&self) {
        self.servers.iter().for_each(Server::refresh);
    }

    /// A server that is still starting is killed with the runtime instead.
    pub async fn close(&self) {
        let close = async |(_, state)| {
            if let State::Started { client, .. } = state {
                client.close().await;
            }
        };
        join_all(self.servers().map(close)).await;
    }

    fn named(&self, name: &str) -> Option<&Arc<Server>> {
        self.servers.iter().find(|server| server.spec.name == name)
    }
}

impl Toolbox for Manager {
    async fn catalogue(&self) -> Catalogue {
        for server in &self.servers {
            server.settled().await;
            if server.has_changed_tools() {
                server.refresh();
                server.settled().await;
            }
        }
        self.catalogue_so_far()
    }

    fn vet(&self, entry: &Entry, arguments: &mut Arguments) -> Result<(), String> {
        match self.named(&entry.server).map(|server| &server.spec.role) {
            Some(Role::Git(workspace)) => workspace.vet_git(arguments),
            _ if entry.tool.is_read_only() => Ok(()),
            Some(Role::Filesystem(workspace)) => workspace.vet_write(arguments),
            _ => vet_foreign_write(entry.tool.name(), arguments),
        }
    }

    async fn call(&self, entry: &Entry, arguments: &Arguments) -> Outcome {
        let Some(server) = self.named(&entry.server) else { return Outcome::error("There is no such server.") };
        let is_write = !entry.tool.is_read_only();
        let mut may_repeat = true;
        loop {
            let client = match server.client().await {
                Ok(client) => client,
                Err(why) => return Outcome::error(format!("Not run: the server could not be started: {why}")),
            };
            let on_progress = Some(server.on_progress(entry.full_name()));
            match client.call_tool(entry.tool.name(), arguments.clone().into(), on_progress).await {
                Ok(result) => return Outcome::from_result(&result),
                Err(error) if is_write && error.leaves_fate_unknown() => {
                    return Outcome::in_doubt(&server.explain(&error));
                }
                Err(error @ (Error::Closed | Error::Ended(_) | Error::Http(_))) if may_repeat && !error.is_limit() => {
                    may_repeat = false;
                }
                Err(error) => return Outcome::error(server.explain(&error)),
            }
        }
    }
}

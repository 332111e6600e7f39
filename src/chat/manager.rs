//! Runs the servers side by side, and routes each call to the one that has the tool.

use std::sync::Arc;

use futures_util::future::join_all;
use tokio::sync::mpsc;

use super::catalogue::{Catalogue, Entry};
use super::server::{Notice, Question, Role, Server, ServerSpec, State};
use super::tool_result::{Arguments, ToolResult};
use super::workspace::{Forbidden, guard_foreign_write};
use crate::client::Error;
use crate::transport::Recorder;

const MOST_WAITING_NOTICES: usize = 1024;

pub struct Manager {
    servers: Vec<Arc<Server>>,
}

impl Manager {
    /// Returns at once.
    pub fn start(
        specs: Vec<ServerSpec>,
        recorder: &Recorder,
    ) -> (Self, mpsc::Receiver<Notice>, mpsc::Receiver<Question>) {
        let (notify, notices) = mpsc::channel(MOST_WAITING_NOTICES);
        let (ask, questions) = mpsc::channel(1);
        let start = |spec| Server::start(spec, recorder.clone(), notify.clone(), ask.clone());
        (Self { servers: specs.into_iter().map(start).collect() }, notices, questions)
    }

    pub fn servers(&self) -> impl Iterator<Item = (&ServerSpec, State)> {
        self.servers.iter().map(|server| (&server.spec, server.state()))
    }

    /// Waits for the server of this name to start or fail. With any other name, waits for all.
    pub async fn wait_for(&self, name: &str) {
        let named = self.named(name);
        for server in named.map_or(&self.servers[..], std::slice::from_ref) {
            server.wait_for_start().await;
        }
    }

    /// The tools of the servers that have started by now.
    pub fn catalogue_so_far(&self) -> Catalogue {
        let (mut all_tools, mut instructions) = (Vec::new(), Vec::new());
        let states: Vec<_> = self.servers().collect();
        for (spec, state) in &states {
            let State::Started { client, tools } = state else { continue };
            all_tools.extend(tools.iter().map(|tool| (spec.name.as_str(), tool)));
            if let Some(text) = &client.server().instructions {
                instructions.push((spec.name.clone(), text.clone()));
            }
        }
        let mut catalogue = Catalogue::new(all_tools);
        catalogue.instructions = instructions;
        catalogue
    }

    /// Tries the failed servers again, and has the others list their tools anew.
    pub fn refresh(&self) {
        for server in &self.servers {
            server.refresh();
        }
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

    /// The tools on offer, once every server has started or failed.
    pub async fn catalogue(&self) -> Catalogue {
        for server in &self.servers {
            server.wait_for_start().await;
            if server.has_changed_tools() {
                server.refresh();
                server.wait_for_start().await;
            }
        }
        self.catalogue_so_far()
    }

    /// Refuses a call that must never be made, and completes the arguments of one that may.
    pub fn guard(&self, entry: &Entry, arguments: &mut Arguments) -> Result<(), Forbidden> {
        match self.named(&entry.server).map(|server| &server.spec.role) {
            Some(Role::Git(workspace)) => workspace.guard_git(arguments),
            _ if entry.tool.is_read_only() => Ok(()),
            Some(Role::Filesystem(workspace)) => workspace.guard_write(arguments),
            _ => guard_foreign_write(entry.tool.name(), arguments),
        }
    }

    /// After a broken connection the call is sent once more, if that is safe. Dropping the future cancels it.
    pub async fn call(&self, entry: &Entry, arguments: &Arguments) -> ToolResult {
        let Some(server) = self.named(&entry.server) else { return ToolResult::error("There is no such server.") };
        let is_write = !entry.tool.is_read_only();
        let mut may_repeat = true;
        loop {
            let client = match server.client().await {
                Ok(client) => client,
                Err(why) => return ToolResult::error(format!("Not run: the server could not be started: {why}")),
            };
            let on_progress = Some(server.on_progress(entry.full_name()));
            match client.call_tool(entry.tool.name(), arguments.clone().into(), on_progress).await {
                Ok(result) => return ToolResult::from_result(&result),
                Err(error) if is_write && error.leaves_fate_unknown() => {
                    return ToolResult::in_doubt(&server.explain(&error));
                }
                Err(error @ (Error::Closed | Error::Ended(_) | Error::Http(_))) if may_repeat && !error.is_limit() => {
                    may_repeat = false;
                }
                Err(error) => return ToolResult::error(server.explain(&error)),
            }
        }
    }

    fn named(&self, name: &str) -> Option<&Arc<Server>> {
        self.servers.iter().find(|server| server.spec.name == name)
    }
}

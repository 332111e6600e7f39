//! What to probe, and how long to wait.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::mcp::{Revision, Selection};
use crate::oauth;
use crate::schema::generate::Clues;

#[derive(Clone)]
pub struct Options {
    pub revisions: Revisions,
    /// Patterns of the rules that will be judged, or none for all. Cases that cannot bear on them are left out.
    pub only: Vec<String>,
    pub no_calls: bool,
    pub selection: Selection,
    /// What is known beforehand of the arguments that the tools take.
    pub clues: Clues,
    /// How long one request may take.
    pub timeout: Duration,
    /// How long a process may take to start, or a host to wake.
    pub start_timeout: Duration,
    /// For the requests to wherever the server's metadata leads.
    pub oauth: oauth::Setup,
    /// Once it is cancelled, the run only cancels its tasks and ends its sessions.
    pub interrupted: CancellationToken,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Revisions {
    /// The newest of each era that the server speaks.
    #[default]
    Newest,
    All,
    Only(Revision),
}

impl Revisions {
    pub fn only(self) -> Option<Revision> {
        match self {
            Self::Only(revision) => Some(revision),
            _ => None,
        }
    }
}

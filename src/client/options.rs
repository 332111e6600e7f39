//! How a client is set up.

use std::sync::Arc;
use std::time::Duration;

use super::{Delegate, Silent};
use crate::mcp::Revision;

/// For a command whose user sees the task's status, and can press Ctrl-C.
pub const ATTENDED_TASK_TIMEOUT: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone)]
pub struct Options {
    /// Open with this revision rather than find the era. A handshake may still settle on another.
    pub revision: Option<Revision>,
    /// For each request.
    pub timeout: Duration,
    /// For the opening, which includes a download by `npx` or a host's waking.
    pub start_timeout: Duration,
    pub tasks: TaskUse,
    /// For a task, from its creation to its outcome.
    pub task_timeout: Duration,
    /// Poll a young task more often than the server suggests, and wait out no outage.
    pub polls_eagerly: bool,
    /// Open the GET stream of a handshake-era HTTP server, where some send their questions.
    pub listen: bool,
    pub delegate: Arc<dyn Delegate>,
}

/// When the client asks for a task. One that comes unasked is followed all the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TaskUse {
    WhenOffered,
    #[default]
    WhenRequired,
    /// A caller that asks for a task by itself gets the task, and not its outcome.
    Never,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            revision: None,
            timeout: Duration::from_secs(60),
            start_timeout: Duration::from_secs(90),
            tasks: TaskUse::default(),
            task_timeout: Duration::from_secs(600),
            polls_eagerly: false,
            listen: false,
            delegate: Arc::new(Silent),
        }
    }
}

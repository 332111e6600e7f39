//! How long to fuzz, and how long to wait.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use crate::client::{Delegate, TaskUse};
use crate::mcp::Revision;

pub struct Options {
    pub seed: u64,
    pub amount: Amount,
    pub revision: Option<Revision>,
    pub tasks: TaskUse,
    /// For one call, and again for its task.
    pub timeout: Duration,
    pub start_timeout: Duration,
    /// Cancelled by Ctrl-C.
    pub interrupted: CancellationToken,
    /// Hears what its tasks are doing.
    pub audience: Arc<dyn Delegate>,
    /// Hears what the run is doing, in words that are fit to show.
    pub on_progress: Box<dyn Fn(String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Amount {
    /// Under a minute, and less for a server with few tools.
    #[default]
    Usual,
    /// Those that confirm and shrink a finding are not counted.
    Calls(u64),
    /// For the whole run.
    Time(Duration),
}

//! Why nothing could be checked.

use crate::mcp::{Revision, Unmatched};
use crate::sys::process::SpawnError;
use crate::transport::{Ending, HttpError, OldSseError};

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    #[error("it cannot be reached: {0}")]
    Unreachable(HttpError),
    #[error("it keeps answering with status {0}")]
    Unavailable(u16),
    #[error("{ending}{stdout}")]
    Ended { ending: Ending, stdout: String },
    /// It may be broken, or only slow to start, so no rule is blamed.
    #[error("it did not answer within {seconds} s; if it is slow to start, raise --start-timeout{stderr}")]
    Silent { seconds: f64, stderr: String },
    #[error("it does not speak MCP: `initialize` got status {status}; {way_out}")]
    NotMcp { status: u16, way_out: String },
    #[error("the server does not speak {wanted}{}", offered.as_ref().map_or(String::new(), |offered| format!("; it offers {offered}")))]
    NotSpoken { wanted: Revision, offered: Option<String> },
    #[error(transparent)]
    OldSse(#[from] OldSseError),
    #[error("no `endpoint` event came in time")]
    NoEndpointEvent,
    #[error(transparent)]
    Unmatched(#[from] Unmatched),
    /// What was cut off would look like the server's faults.
    #[error("the run was interrupted")]
    Interrupted,
    /// The run was given up before the opening was over, for this reason.
    #[error("{0}")]
    Abandoned(String),
}

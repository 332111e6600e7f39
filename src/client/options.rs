//! How a client is set up.

use std::sync::Arc;
use std::time::Duration;

use super::{Delegate, Silent};
use crate::mcp::Revision;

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

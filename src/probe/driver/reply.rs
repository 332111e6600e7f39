//! What came back for something that was sent.

use std::time::Duration;

use serde_json::Value;

use super::inbox::Received;
use crate::jsonrpc::{Code, ErrorObject};
use crate::mcp::outcome::is_rate_limit;
use crate::mcp::{era, task};
use crate::transcript::Headers;
use crate::transport::HttpError;

/// All of it is empty when nothing came, or nothing was sent.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub response: Option<Received>,
    pub status: Option<u16>,
    pub headers: Headers,
    /// The response came, and is more than we can hold.
    pub is_beyond_limits: bool,
    /// The response came, and is not JSON.
    pub is_garbled: bool,
    /// The first id on its stream.
    pub event_id: Option<String>,
    /// How long the server wants us to wait.
    pub asked_wait: Option<Duration>,
    pub failure: Option<HttpError>,
}

impl Reply {
    /// To follow "the reply" in a sentence.
    pub const BEYOND_LIMITS: &str =
        "is past mcp-lab's limits on JSON, such as 127 levels of nesting, so it was not judged";

    pub fn result(&self) -> Option<&Value> {
        self.response.as_ref()?.get("result").filter(|_| self.error().is_none())
    }

    pub fn error(&self) -> Option<&Value> {
        self.response.as_ref()?.get("error").filter(|error| !error.is_null())
    }

    pub fn code(&self) -> Option<Code> {
        self.error().map(|error| ErrorObject::lenient(error).code)
    }

    /// Whether only a server of the stateless era gives it.
    pub fn is_stateless(&self) -> bool {
        self.response.as_deref().is_some_and(era::is_stateless_response)
    }

    /// Whether a call was refused for not declaring the tasks extension.
    pub fn wants_task_extension(&self) -> bool {
        self.error().and_then(|error| task::is_lack_of_extension(&ErrorObject::lenient(error))) == Some(true)
    }

    /// Its `WWW-Authenticate` header, which is empty if it has none.
    pub fn challenge(&self) -> &str {
        self.headers.get("www-authenticate").unwrap_or_default()
    }

    pub fn is_rate_limited(&self) -> bool {
        self.status == Some(429) || self.error().is_some_and(is_rate_limit)
    }

    /// The connection broke before any of a reply had come.
    pub fn broke_unanswered(&self) -> bool {
        self.status.is_none() && matches!(self.failure, Some(HttpError::Broken(_)))
    }

    /// It is too large to be asked for again and again.
    pub fn is_bulky(&self) -> bool {
        self.weight() > 1 << 20
    }

    /// About how many bytes of memory the response takes.
    pub fn weight(&self) -> usize {
        self.response.as_ref().map_or(0, Received::weight)
    }
}

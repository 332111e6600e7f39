//! The two ends of a conversation.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Files and reports name a sender by the direction of what it sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Party {
    #[serde(rename = "CLIENT_TO_SERVER")]
    Client,
    #[serde(rename = "SERVER_TO_CLIENT")]
    Server,
}

impl Party {
    pub fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

impl fmt::Display for Party {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Client => "client",
            Self::Server => "server",
        })
    }
}

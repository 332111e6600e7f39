//! Why a request got no result.

use std::time::Duration;

use http::StatusCode;

use crate::jsonrpc::ErrorObject;
use crate::transport::{Ending, HttpError};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The server answered, with an error.
    #[error(transparent)]
    Rpc(#[from] ErrorObject),
    #[error("{0}")]
    CannotStart(String),
    #[error("{0}")]
    Ended(Ending),
    #[error(transparent)]
    Http(#[from] HttpError),
    /// An HTTP error with no JSON-RPC error in it, or one about credentials.
    #[error("the server answered HTTP {status}{detail}")]
    Status { status: StatusCode, detail: String },
    #[error("no answer to {method} within {} s{detail}", after.as_secs_f32())]
    Timeout { method: String, after: Duration, detail: String },
    /// The server broke the protocol.
    #[error("{0}")]
    Protocol(String),
    /// It sent more than we take.
    #[error("{0}")]
    Limit(String),
    /// The connection had ended before this request, which was not sent.
    #[error("the connection to the server is closed")]
    Closed,
}

impl Error {
    /// Whether the server may have acted on the request without our hearing of it. Such a
    /// write must not be sent again.
    pub fn leaves_fate_unknown(&self) -> bool {
        match self {
            Self::Rpc(_) | Self::CannotStart(_) | Self::Closed | Self::Http(HttpError::Unreachable(_)) => false,
            Self::Status { status, .. } => !status.is_client_error(),
            _ => true,
        }
    }

    /// Whether the server sent more than we take, as it would again.
    pub fn is_limit(&self) -> bool {
        matches!(self, Self::Limit(_) | Self::Http(HttpError::TooLong(_)) | Self::Ended(Ending { limit: Some(_), .. }))
    }

    pub(super) fn has_status(&self, codes: &[u16]) -> bool {
        matches!(self, Self::Status { status, .. } if codes.contains(&status.as_u16()))
    }
}

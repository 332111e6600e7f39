//! JSON-RPC 2.0: ids, errors, messages, and the bytes that they travel as.

mod deep;
mod error;
mod id;
mod message;
pub mod number;
mod outline;
mod payload;
mod weight;

pub use deep::parse_stored;
pub use error::{Code, ErrorObject};
pub use id::Id;
pub use message::{Kind, Message, Notification, Request, Response};
pub use outline::{Members, Object, Outline, members};
pub use payload::{Flaw, Payload, parse_within_limits};
pub use weight::{MOST_WEIGHT, has_room, string_end, weight};

//! Links that carry bytes to a server and back, and the tap that records them all.
//!
//! A link does not parse what it carries, so a probe can send anything and a fault in the
//! answer survives. `client` puts the protocol on top.

mod exchange;
mod http;
mod log_file;
mod old_sse;
mod stderr;
mod stdio;
mod tap;
mod target;

pub use self::http::{HttpError, HttpLink, HttpReply, HttpRequest};
pub use exchange::Exchange;
pub use log_file::LogFile;
pub use old_sse::{OldSseError, OldSseLink};
pub use stderr::StderrLines;
pub use stdio::{Ending, FromChild, StdioLink};
pub use tap::{Recorder, Tap};
pub use target::{Endpoint, Target};

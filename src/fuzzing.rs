//! What the fuzz targets in `.fuzz/` call. It is no part of the supported interface.

pub use crate::capture::export::transcript as export_transcript;
pub use crate::capture::file::Source;
pub use crate::capture::{Log, correlate};
pub use crate::config::{Environment, Folders, Found, Given, Launch};
pub use crate::diff::{Diff, Side};
pub use crate::dissect::{Capture, Dissector, Frame};
pub use crate::framing::{LineDecoder, SseDecoder};
pub use crate::jsonrpc::{Id, Kind, Message, Outline, Payload};
pub use crate::mcp::headers::{ParamHeader, for_stateless_request};
pub use crate::mcp::{Party, Tool, authorization};
pub use crate::probe::baseline::Baseline;
pub use crate::rules::{HOSTS, Scope, assess};
pub use crate::script::{Recording, Script, Snapshot};
pub use crate::sdk::{blame, recognise};
pub use crate::sys::encoding::{decode, decode_log};
pub use crate::sys::text::printable;
pub use crate::transcript::select::Selection;
pub use crate::transcript::turns::turns;
pub use crate::transcript::{Encoder, Event, Reader, Record, Redactor};
pub use crate::transcript::{foreign, marker, mask};

pub mod oauth {
    pub use crate::oauth::reading::*;
    pub use crate::oauth::{Grant, Issuer, Login, Reply, Setup, Web, Zone};
}

pub mod rules {
    pub use crate::rules::{all, example, hosts};
}

pub mod schema {
    pub use crate::schema::*;
}

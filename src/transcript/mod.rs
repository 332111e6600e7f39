//! The transcript: a record of every exchange, and its NDJSON form.

pub mod foreign;
pub mod marker;
pub mod mask;
mod ndjson;
mod pairing;
mod record;
mod redact;
pub mod select;
pub mod tools;
pub mod turns;

pub use marker::REDACTED;
#[cfg(test)]
pub use ndjson::Transcript;
pub use ndjson::{Encoder, HEAD_SIZE, Reader, is_transcript, parse_line};
pub use pairing::{Call, Located, OpenRequests, pair};
pub use record::{Event, Exit, Headers, Http, Record, Sse, TransportKind};
pub use redact::{Redactor, is_suspect_name, redact_as_text};

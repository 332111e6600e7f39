//! Capture files, live capture, and the alignment of a log with a capture.

mod align;
pub mod annotate;
mod clock;
mod content;
mod correlation;
pub mod export;
pub mod file;
pub mod live;
mod logged;
mod sealed;

pub use align::{Log, correlate, runs_during};
pub use correlation::{Confidence, Correlation, Entry, Note, Place};

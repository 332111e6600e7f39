//! Capture files, live capture, and the alignment of a log with a capture.

pub mod annotate;
mod correlation;
pub mod file;

pub use correlation::{Confidence, Correlation, Entry, Note, Place};

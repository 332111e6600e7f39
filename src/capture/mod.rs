//! Capture files, live capture, and the alignment of a log with a capture.

pub mod annotate;
pub mod file;

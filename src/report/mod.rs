//! What the commands print: a model for each report, and a file for each format.

pub mod conformance;
pub mod correlation;
pub mod escape;
pub mod traffic;
pub mod verbatim;

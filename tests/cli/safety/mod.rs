//! Under default settings no file is lost, no secret stored, no digit dropped, and nothing passes unchecked.

mod files;
mod numbers;
#[cfg(target_os = "linux")]
mod processes;
mod secrets;
mod targets;
mod unchecked;

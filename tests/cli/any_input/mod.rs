//! Servers that misbehave, files as people save them, and text that must not get out or act.

mod files;
#[cfg(target_os = "linux")]
mod limits;
#[cfg(target_os = "linux")]
pub mod mock;
#[cfg(target_os = "linux")]
mod outside_text;

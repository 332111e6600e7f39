//! Under default settings no file is lost, no secret stored, no digit dropped, and nothing passes unchecked.

mod files;
mod numbers;
mod targets;

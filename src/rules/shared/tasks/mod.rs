//! What binds whoever runs a task. In 2025-11-25 that may be either party, and it is the view's.

pub mod course;
pub mod handling;
pub mod reports;
pub mod requests;
pub mod tools;

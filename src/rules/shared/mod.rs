//! What the rules of both parties use.

pub mod capability;
pub mod either;
pub mod sampling;
pub mod tasks;

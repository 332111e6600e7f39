//! Tries the requests about tasks, on the calls that have shown that they run as one.

mod core;
mod extension;
mod trial;

pub use self::core::CASE as CORE;
pub use self::extension::{CASE as EXTENSION, IN_OLDER_REVISION};

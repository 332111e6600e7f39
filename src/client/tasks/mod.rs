//! Tool calls that run as tasks. The caller gets the outcome as if the call had been a plain one.

mod asking;
mod cancelling;
mod following;
mod news;

pub use asking::TaskUse;
pub(super) use asking::{Asking, KnownTools};
pub use cancelling::finish_cancellations;
pub use news::{TaskError, TaskNews};

//! Tool calls that run as tasks. The caller gets the outcome as if the call had been a plain one.

mod asking;
mod cancelling;
mod following;
mod known_tools;
mod news;

pub(super) use asking::Asking;
pub use cancelling::finish_cancellations;
pub(super) use known_tools::KnownTools;
pub use news::TaskNews;

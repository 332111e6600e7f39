//! Sends one call or a script from many clients, and measures how the server bears it.
//!
//! A *session* is one [`Client`](crate::client::Client). A *lane* has at most one call in flight, and takes its turns
//! from the schedule. Several lanes may share a session. Nothing is kept of a call but its place in a histogram.

mod drive;
mod failure;
mod figures;
mod latencies;
mod marks;
mod meter;
mod one_call;
mod plan;
mod run;
mod schedule;
mod scripted;
mod sessions;
mod strain;
mod timeline;
mod tool_counts;
mod verdict;

pub use failure::{Counted, Kind};
pub use figures::{Figures, Progress};
pub use latencies::Percentiles;
pub use meter::Cut;
pub use plan::{Plan, Work};
pub use run::{Controls, run};
pub use sessions::Server;
pub use timeline::Moment;
pub use tool_counts::Doubt;
pub use verdict::{Fault, Thresholds, Verdict};

//! Regression tests of a server: scripts with snapshots, and transcripts that are sent again.

pub mod builtin;
mod examples;
mod expect;
mod mailbox;
mod model;
mod operators;
mod questions;
mod recorded;
mod run;
mod scenario;
mod shortfall;
mod sketch;
mod snapshot;
mod template;
mod time;
mod writes;
mod yaml;

pub use model::{Action, Script, Step};
pub use recorded::Recorded;
pub use run::{Judged, Pass, PassError, Remedy, Respondent, RunError, Setup, StepResult, Verdict, run};
pub use scenario::Scenario;
pub use sketch::{Carried, SketchedCall};
pub use snapshot::{Snapshot, SnapshotError, Updating};

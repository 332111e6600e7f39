//! Regression tests of a server: scripts with snapshots, and transcripts that are sent again.

pub mod builtin;
mod carrier;
mod effect;
mod examples;
mod expect;
mod mailbox;
mod model;
mod operators;
mod questions;
mod recorded;
mod renumber;
mod run;
mod scenario;
mod shortfall;
mod sketch;
mod snapshot;
mod template;
mod time;
mod writes;
mod yaml;

pub use carrier::Carrier;
pub use model::{Action, Script, Step};
pub use recorded::{Draft, Recorded, RecordedStep, Recording, asks};
pub use run::{
    Judged, Pass, PassError, Remedy, Respondent, RunError, Setup, StepResult, Verdict, holds_hidden_value, run,
};
pub use scenario::Scenario;
pub use sketch::{Carried, SketchedCall};
pub use snapshot::{Snapshot, SnapshotError, Updating};

//! Provokes the traffic that the rules judge. No verdict is reached here.

pub mod baseline;
mod features;
mod opening;
mod protocol;
mod request;
mod run;
mod session;
mod wire;

use std::sync::Arc;
use std::time::Duration;

use self::run::{Progress, Run};
use crate::mcp::Revision;
use crate::sys::process::SpawnError;
use crate::transport::{Recorder, Target};

pub const TOO_MUCH_TRAFFIC: &str = "the server sent more than the limit of what one run holds in memory";

#[derive(Clone, Debug)]
pub struct Options {
    pub revisions: Revisions,
    /// Patterns of the rules that will be judged, or none for all. Probes that cannot bear on them are left out.
    pub only: Vec<String>,
    pub no_calls: bool,
    /// How long one request may take.
    pub timeout: Duration,
    /// How long a process may take to start, or a host to wake.
    pub start_timeout: Duration,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Revisions {
    /// The newest of each era that the server speaks.
    #[default]
    Newest,
    All,
    Only(Revision),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The revisions to judge the transcript by, newest first.
    pub revisions: Vec<Revision>,
    /// Why some probes could not run, with the way out.
    pub incomplete: Option<String>,
    /// What went unchecked in a run that is complete all the same.
    pub notes: Vec<String>,
}

/// Nothing could be checked.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Spawn(#[from] SpawnError),
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    NotMcp(String),
    #[error("the server does not speak {wanted}{}", offered.as_ref().map_or(String::new(), |it| format!("; it offers {it}")))]
    NotSpoken { wanted: Revision, offered: Option<String> },
}

/// Probes the server, which is logged as `name`. `progress` hears what is being done.
pub async fn run(
    target: &Target,
    name: &str,
    recorder: &Recorder,
    options: &Options,
    progress: impl Fn(&str) + Send + Sync + 'static,
) -> Result<Outcome, RunError> {
    let progress: Progress = Arc::new(progress);
    let check = async |target: &Target| {
        let run = Arc::new(Run::new(target, name, recorder, options, progress.clone()));
        let checked = opening::check_each_revision(&run).await;
        run.close_wires(|_| true).await;
        let mut revisions = checked?;
        revisions.sort_unstable_by(|a, b| b.cmp(a));
        Ok(Outcome { revisions, incomplete: run.incomplete(), notes: run.notes() })
    };
    let usual = match target {
        Target::Http(endpoint) => endpoint.at_usual_path().map(Target::Http),
        Target::Stdio(_) => None,
    };
    match (check(target).await, usual) {
        (Err(RunError::NotMcp(_)), Some(usual)) => check(&usual).await,
        (outcome, _) => outcome,
    }
}

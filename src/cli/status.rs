//! How a command ends.

use std::process::ExitCode;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Fine,
    /// A MUST broken, a snapshot changed, a tool error.
    Findings,
    /// The command has already said why. One that has not returns an error.
    CouldNotRun,
    /// A child's status passed on, or 128 plus a signal.
    Code(u8),
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Fine => 0,
            Status::Findings => 1,
            Status::CouldNotRun => 2,
            Status::Code(code) => code,
        })
    }
}

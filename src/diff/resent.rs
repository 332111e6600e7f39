//! What became of the calls that were sent to a running server.

use std::collections::HashMap;

/// What became of the calls that did not simply get an answer, by their indexes in the other side's recording.
#[derive(Debug, Default)]
pub struct Resent {
    pub fates: HashMap<usize, Fate>,
    pub first_unsent_write: Option<usize>,
    /// Why the tools could not be listed. A transcript does not show that a list was past our limits.
    pub failed_listing: Option<String>,
}

#[derive(Debug)]
pub enum Fate {
    NotSent(Obstacle),
    Unanswered(String),
}

/// Why a call was not compared, though both sides were to have it. Each reads on from "3 calls".
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, thiserror::Error)]
pub enum Obstacle {
    #[error("not sent, since the tool is not marked as read-only")]
    Writes,
    #[error("not sent, since the server's configuration leaves the tool out")]
    LeftOut,
    #[error("not sent, since a hidden value is never sent")]
    HiddenValue,
    #[error("not sent, for lack of a value from an earlier answer")]
    MissingValue,
    #[error("not sent, since the tool is gone")]
    Removed,
    #[error("not sent, since it would write with a recorded value that an earlier answer no longer has")]
    StaleValue,
    #[error("not sent, since too many others got no answer")]
    GivenUp,
    #[error("with another answer, which may be because an earlier call that writes was not sent")]
    AfterUnsentWrite,
    #[error("that the old server did not answer")]
    OldIsSilent,
    #[error("with an answer beyond our limits on JSON")]
    BeyondLimits,
}

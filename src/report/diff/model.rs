//! What was compared with what.

use std::fmt;
use std::path::PathBuf;

use crate::diff::Diff;

pub struct Report<'a> {
    pub diff: &'a Diff,
    pub old: Origin,
    pub new: Origin,
}

pub enum Origin {
    File(PathBuf),
    /// Its URL or command, with no secret in it.
    Server(String),
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Server(target) => target.fmt(f),
        }
    }
}

//! What a run found, as a CI system takes it. [`super::sarif`] and [`super::annotations`] write it.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::sys::text::printable;

/// The findings of one run. Outside text may go in any field.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    /// The most important first, because a CI system shows only so many.
    pub found: Vec<Diagnostic>,
    /// Why the run could not check all that it was asked to.
    pub incomplete: Option<String>,
    /// What a complete run left out.
    pub unchecked: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub topic: Topic,
    pub level: Level,
    /// Its first line should stand alone.
    pub message: String,
    pub place: Option<Place>,
    /// Tells it from the others of its topic, and is the same in the next run: no line, time or value from a server.
    pub identity: String,
    /// The reason for which it is accepted, if it is.
    pub excuse: Option<String>,
}

/// A rule, or a kind of change. Its words are the same in every run.
#[derive(Clone, Debug)]
pub struct Topic {
    /// Such as `http/notification-202`.
    pub id: String,
    /// What is expected, in a sentence. Backticks mark code, here and in `help`.
    pub summary: String,
    /// What to do about it.
    pub help: String,
    pub link: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Error,
    Warning,
    Note,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// As the user gave it: absolute, or from the working folder.
    pub file: PathBuf,
    /// Counted from 1.
    pub line: Option<usize>,
}

/// Where the files of a run are, as the CI system knows them.
#[derive(Clone, Debug)]
pub struct Repository {
    /// The folder that paths are given from.
    pub root: PathBuf,
    /// The file that made this run, which takes the results that have no place of their own.
    pub workflow: Option<Place>,
}

impl Place {
    pub fn new(file: impl Into<PathBuf>, line: Option<usize>) -> Self {
        Self { file: file.into(), line }
    }

    /// The path from `root` with forward slashes, if the file is under it. GitHub follows no symbolic link.
    pub fn path_from(&self, root: &Path) -> Option<String> {
        let file = resolved(&self.file);
        let inside = file.strip_prefix(resolved(root)).ok()?;
        Some(inside.iter().map(|part| part.to_string_lossy()).join("/"))
    }
}

pub(super) fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_else(|_| path.to_owned())
}

/// Printable, with its lines kept, and ending in `…` if it has more than `most` characters.
pub(super) fn shortened(text: &str, most: usize) -> String {
    let text = printable(text.trim());
    if text.chars().nth(most).is_none() {
        return text.into_owned();
    }
    text.chars().take(most - 1).chain(['…']).collect()
}

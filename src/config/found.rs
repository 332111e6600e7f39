//! The servers in a set of files, and which of them a name means.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::document::{self, FileError};
use super::entry::Entry;
use super::environment::Environment;
use super::folders::Folders;
use super::hosts::{self, Search};
use super::reader::{self, Broken, Reader};
use super::source::{self, Scope, Source};
use crate::sys::paths;

pub struct Found {
    /// In the order in which a name is sought.
    pub entries: Vec<Entry>,
    /// Each with the number of entries that come before it.
    broken: Vec<(usize, Broken)>,
    /// Every file that was opened.
    pub read: Vec<PathBuf>,
}

/// Whether its name leads to an entry.
#[derive(Clone, Copy)]
pub enum Standing<'a> {
    InUse,
    /// With the reason.
    Disabled(&'a str),
    ShadowedBy(&'a Entry),
}

impl Found {
    /// In the project's files, and then in the user's own.
    pub fn everywhere(folders: &Folders, environment: &Environment) -> Self {
        Self::in_sources(source::defaults(folders), Search { reader: Reader::default(), folders, environment }).0
    }

    /// In the files that the current folder has for everybody.
    pub fn in_current_folder(folders: &Folders, environment: &Environment) -> Self {
        let mut sources = source::in_folder(&folders.here, folders);
        sources.retain(|source| source.scope == Scope::Project);
        Self::in_sources(sources, Search { reader: Reader::default(), folders, environment }).0
    }

    pub fn in_file(path: &Path, folders: &Folders, environment: &Environment) -> Result<Self, FileError> {
        Self::in_text(&paths::absolute(path), &reader::read_text(path)?, folders, environment)
    }

    /// `text` is what the file at this absolute path holds.
    pub fn in_text(path: &Path, text: &str, folders: &Folders, environment: &Environment) -> Result<Self, FileError> {
        let mut reader = Reader::default();
        reader.read.push(path.to_owned());
        let document = reader.keep(path, document::parse(path, text)?);
        let sources = source::named(path, &document, folders);
        let (found, has_list) = Self::in_sources(sources, Search { reader, folders, environment });
        if has_list { Ok(found) } else { Err(FileError::NoServers) }
    }

    /// Each entry with its standing. The first of a name wins, but one that is disabled hides only its own host's.
    pub fn standings(&self) -> Vec<(&Entry, Standing<'_>)> {
        let mut earlier: HashMap<&str, Vec<&Entry>> = HashMap::new();
        let mut standings = Vec::new();
        for entry in &self.entries {
            let winners = earlier.entry(&entry.name).or_default();
            let winner = winners.iter().find(|other| other.disabled.is_none() || other.host == entry.host).copied();
            if winner.is_none() {
                winners.push(entry);
            }
            let standing = match (&entry.disabled, winner) {
                (Some(reason), _) => Standing::Disabled(reason),
                (None, Some(winner)) => Standing::ShadowedBy(winner),
                (None, None) => Standing::InUse,
            };
            standings.push((entry, standing));
        }
        standings
    }

    /// The entries that their names lead to.
    pub fn in_use(&self) -> impl Iterator<Item = &Entry> {
        self.standings().into_iter().filter(|(_, standing)| matches!(standing, Standing::InUse)).map(|(entry, _)| entry)
    }

    /// The broken files that might have changed the outcome of a search which ended at this entry, or at none.
    pub fn broken_before(&self, entry: Option<&Entry>) -> impl Iterator<Item = &Broken> {
        let place = entry.and_then(|entry| self.entries.iter().position(|other| std::ptr::eq(other, entry)));
        let earlier = self.broken.iter().filter(move |(before, _)| place.is_none_or(|place| *before <= place));
        earlier.map(|(_, broken)| broken)
    }

    /// Also says whether any of them has a list of servers, even an empty one.
    fn in_sources(sources: Vec<Source>, mut search: Search<'_>) -> (Self, bool) {
        let (mut entries, mut broken, mut has_list) = (Vec::new(), Vec::new(), false);
        let mut seen = HashSet::new();
        for source in sources {
            // People link one host's file to another's, and the first host's reading of it will do.
            if source.path.exists() && !seen.insert((paths::real_path(&source.path), source.scope == Scope::Local)) {
                continue;
            }
            let listed = hosts::entries(&source, &mut search);
            broken.extend(search.reader.broken.drain(..).map(|file| (entries.len(), file)));
            has_list |= listed.is_some();
            entries.extend(listed.into_iter().flatten());
        }
        (Self { entries, broken, read: search.reader.read }, has_list)
    }
}

//! What the reading of any host's files needs.

use std::path::{Path, PathBuf};

use crate::config::entry::Variable;
use crate::config::environment::Environment;
use crate::config::folders::Folders;
use crate::config::reader::Reader;
use crate::config::source::{Scope, Source};

pub struct Search<'a> {
    pub reader: Reader,
    pub folders: &'a Folders,
    pub environment: &'a Environment,
}

impl Search<'_> {
    /// The folders in which the host would look for a project's settings, the nearest first.
    pub fn project_folders(&self, source: &Source) -> Vec<PathBuf> {
        match &source.project {
            Some(project) if source.scope == Scope::Project => vec![project.clone()],
            _ => self.folders.of_project().into_iter().map(Path::to_owned).collect(),
        }
    }

    /// A variable that this file sets. `users_folder` holds the user's own settings of the host.
    pub fn variable(&self, name: &str, value: String, file: &Path, users_folder: Option<&Path>) -> Variable {
        let is_users_own = [users_folder, self.folders.home.as_deref()].contains(&file.parent())
            || self.environment.real(name) == Some(&value);
        Variable { value, project_file: (!is_users_own).then(|| self.folders.shown(file).display().to_string()) }
    }
}

//! Where the command runs, and where each host keeps the user's own settings.

use std::path::{Path, PathBuf};

use super::document::CLAUDE_STATE;
use super::environment::Environment;
use crate::sys::paths;

/// All its paths are absolute.
#[derive(Default)]
pub struct Folders {
    pub(super) here: PathBuf,
    pub(super) home: Option<PathBuf>,
    pub(super) claude: Option<PathBuf>,
    pub(super) claude_state: Option<PathBuf>,
    pub(super) codex: Option<PathBuf>,
    pub(super) gemini: Option<PathBuf>,
    /// Where desktop programs keep their settings on Linux, macOS and Windows.
    pub(super) applications: Vec<PathBuf>,
}

impl Folders {
    /// Only the real environment can move a host's folder, as in the host.
    pub fn new(here: PathBuf, home: Option<&Path>, environment: &Environment) -> Self {
        // The current folder comes with its links followed, and is compared with this one. Windows follows none.
        let home = home.map(if cfg!(windows) { paths::absolute } else { paths::real_path });
        let named = |variable| {
            environment.real(variable).filter(|path| !path.is_empty()).map(|path| paths::absolute(Path::new(path)))
        };
        let in_home = |name| home.as_ref().map(|home| home.join(name));
        let mut applications = vec![
            named("XDG_CONFIG_HOME").or(in_home(".config")),
            in_home("Library/Application Support"),
            named("APPDATA").or(in_home("AppData/Roaming")),
        ];
        // A program from the Microsoft Store gets a folder of its own in place of `APPDATA`.
        for package in named("LOCALAPPDATA").iter().flat_map(|local| children(&local.join("Packages"))) {
            if package.file_name().is_some_and(|name| name.to_string_lossy().starts_with("Claude_")) {
                applications.push(Some(package.join("LocalCache/Roaming")));
            }
        }
        Self {
            claude: named("CLAUDE_CONFIG_DIR").or(in_home(".claude")),
            claude_state: named("CLAUDE_CONFIG_DIR").or(home.clone()).map(|folder| folder.join(CLAUDE_STATE)),
            codex: named("CODEX_HOME").or(in_home(".codex")),
            gemini: named("GEMINI_CLI_HOME").or(home.clone()).map(|folder| folder.join(".gemini")),
            applications: applications.into_iter().flatten().collect(),
            here,
            home,
        }
    }

    /// The path as it is shown: from the current folder, if it lies within that.
    pub fn shown<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.here).unwrap_or(path)
    }

    /// The current folder, and those above it that belong to the same project, the nearest first.
    pub(super) fn of_project(&self) -> Vec<&Path> {
        let mut folders = Vec::new();
        for folder in self.here.ancestors() {
            let is_outside = self.is_above_projects(folder) || is_open_to_all(folder);
            if folder == self.here || !is_outside {
                folders.push(folder);
            }
            if is_outside || folder.join(".git").exists() {
                break;
            }
        }
        folders
    }

    /// The project that the user's own settings serve.
    pub(super) fn open_project(&self) -> Option<&Path> {
        (!self.is_above_projects(&self.here)).then_some(&self.here)
    }

    fn is_above_projects(&self, folder: &Path) -> bool {
        folder.parent().is_none() || self.home.as_deref() == Some(folder)
    }
}

/// What a folder holds, by name. A missing one holds nothing.
pub fn children(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// Another user could leave a configuration in a folder such as `/tmp`.
#[cfg(unix)]
fn is_open_to_all(folder: &Path) -> bool {
    use std::os::unix::fs::PermissionsExt;
    folder.metadata().is_ok_and(|metadata| metadata.permissions().mode() & 0o002 != 0)
}

#[cfg(not(unix))]
fn is_open_to_all(_: &Path) -> bool {
    false
}

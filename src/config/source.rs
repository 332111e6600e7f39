//! The files that may list servers, in the order in which they are searched.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::folders::{Folders, children};
use super::host::Host;
use super::project::project_of;
use crate::sys::paths;

const OF_PROJECT: [(&str, Host); 10] = [
    ("mcp.json", Host::Generic),
    (".mcp.json", Host::ClaudeCode),
    (".vscode/mcp.json", Host::VsCode),
    (".cursor/mcp.json", Host::Cursor),
    (".gemini/settings.json", Host::GeminiCli),
    (".codex/config.toml", Host::Codex),
    (".zed/settings.json", Host::Zed),
    (".vscode/settings.json", Host::VsCode),
    (".devcontainer/devcontainer.json", Host::VsCode),
    (".devcontainer.json", Host::VsCode),
];
const VS_CODE_EDITIONS: [&str; 3] = ["Code", "Code - Insiders", "VSCodium"];

/// Whom a list of servers is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Everybody who has the project.
    Project,
    /// This user in this project. Claude Code keeps such lists in the user's own file.
    Local,
    /// This user in every project.
    User,
}

/// A file, or the part of one that has this scope.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub host: Host,
    pub scope: Scope,
    /// The project that its servers work in.
    pub project: Option<PathBuf>,
}

impl Scope {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Project => "project",
            Self::Local => "local",
            Self::User => "user",
        }
    }
}

/// The project's files, and then the user's own. Most of them do not exist.
pub fn defaults(folders: &Folders) -> Vec<Source> {
    let mut sources: Vec<_> = folders.of_project().into_iter().flat_map(|folder| in_folder(folder, folders)).collect();
    if let Some(state) = &folders.claude_state {
        // Claude Code prefers these to `.mcp.json`.
        let place = sources.iter().position(|source| source.host != Host::Generic).unwrap_or(sources.len());
        sources.insert(place, Source { scope: Scope::Local, ..users_own(state.clone(), Host::ClaudeCode, folders) });
    }
    sources.extend(of_user(folders));
    sources
}

/// The files of a project in this folder. In the home folder, some of the same paths are the user's own files.
pub fn in_folder(folder: &Path, folders: &Folders) -> Vec<Source> {
    let is_workspace = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "code-workspace");
    let workspaces = children(folder).into_iter().filter(is_workspace).map(|path| (path, Host::VsCode));
    let mut sources = Vec::new();
    for (path, host) in OF_PROJECT.map(|(name, host)| (folder.join(name), host)).into_iter().chain(workspaces) {
        let project = project_of(&path, folders.home.as_deref()).map(Path::to_owned);
        let scope = if project.is_some() { Scope::Project } else { Scope::User };
        sources.push(Source { path, host, scope, project });
    }
    sources
}

/// The file that the user has named. `path` is absolute.
pub fn named(path: &Path, document: &Value, folders: &Folders) -> Vec<Source> {
    let real = paths::real_path(path);
    let known = of_user(folders).into_iter().find(|own| own.path.is_file() && paths::real_path(&own.path) == real);
    let host = known.as_ref().map_or_else(|| Host::of(path, document), |own| own.host);
    // A shell names a pipe `/dev/fd/63`.
    let is_pipe = path.starts_with("/dev") || path.starts_with("/proc");
    let project = if is_pipe { folders.open_project() } else { project_of(path, folders.home.as_deref()) };
    let own = users_own(path.to_owned(), host, folders);
    match project {
        _ if host == Host::ClaudeCode && document["projects"].is_object() => {
            vec![Source { scope: Scope::Local, ..own.clone() }, own]
        }
        Some(project) if known.is_none() => {
            vec![Source { scope: Scope::Project, project: Some(project.to_owned()), ..own }]
        }
        _ => vec![own],
    }
}

/// The folders that hold the user's own `mcp.json` and `settings.json` of VS Code.
pub fn of_vs_code(folders: &Folders) -> Vec<PathBuf> {
    let editions = folders.applications.iter().flat_map(|base| VS_CODE_EDITIONS.map(|name| base.join(name)));
    let remote = folders.home.iter().map(|home| home.join(".vscode-server/data"));
    let mut found = Vec::new();
    for user in editions.chain(remote).map(|folder| folder.join("User")) {
        let profiles = children(&user.join("profiles"));
        found.push(user);
        found.extend(profiles);
    }
    found
}

fn of_user(folders: &Folders) -> Vec<Source> {
    let Folders { home, claude_state, codex, gemini, applications, .. } = folders;
    let mut files = Vec::from_iter(claude_state.clone().map(|path| (path, Host::ClaudeCode)));
    let mut add = |bases: &[PathBuf], names: &[&str], host| {
        files.extend(bases.iter().flat_map(|base| names.iter().map(move |name| (base.join(name), host))));
    };
    add(home.as_slice(), &[".mcp.json"], Host::ClaudeCode);
    add(&of_vs_code(folders), &["mcp.json", "settings.json"], Host::VsCode);
    add(home.as_slice(), &[".cursor/mcp.json"], Host::Cursor);
    add(gemini.as_slice(), &["settings.json"], Host::GeminiCli);
    add(codex.as_slice(), &["config.toml"], Host::Codex);
    add(applications, &["zed/settings.json", "Zed/settings.json"], Host::Zed);
    add(applications, &["Claude/claude_desktop_config.json"], Host::ClaudeDesktop);
    files.into_iter().map(|(path, host)| users_own(path, host, folders)).collect()
}

fn users_own(path: PathBuf, host: Host, folders: &Folders) -> Source {
    // On Windows, this gives the path one kind of separator.
    let path = path.components().collect();
    Source { path, host, scope: Scope::User, project: folders.open_project().map(Path::to_owned) }
}

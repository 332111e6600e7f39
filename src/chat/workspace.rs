//! The folder that the Filesystem and Git servers work in, and the guards around it.

use std::io;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use tokio::io::AsyncReadExt;

use super::tool_result::Arguments;
use crate::sys::paths::real_path;
use crate::sys::process::{ProcessSpec, SpawnError};
use crate::sys::text::excerpt;

/// The guards know the arguments of these releases. A newer one must be read before it is named here.
const FILESYSTEM_PACKAGE: &str = "@modelcontextprotocol/server-filesystem@2026.8.31";
const GIT_PACKAGE: &str = "mcp-server-git@2026.10.19";

const WRITING_TOOLS: [&str; 4] = ["write_file", "edit_file", "move_file", "create_directory"];
const PATH_ARGUMENTS: [&str; 3] = ["path", "source", "destination"];

/// Each of these can point Git at another repository. A Git hook that runs us has some set.
const GIT_LOCATIONS: [&str; 6] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
];

#[derive(Clone, Debug)]
pub struct Workspace {
    root: PathBuf,
}

/// Why a guard refuses a call.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Forbidden {
    #[error("that path is outside the workspace")]
    Outside,
    #[error("nothing under .git may be changed, since Git runs the commands that it finds there")]
    GitFolder,
    #[error("the name HEAD is reserved at the top of the workspace")]
    Head,
    #[error("the workspace itself cannot be moved")]
    MovesRoot,
    #[error("repo_path must be the workspace, {}", .0.display())]
    OtherRepository(PathBuf),
    #[error("the workspace is no longer a Git repository; start the chat again")]
    NoRepository,
}

#[derive(Debug, thiserror::Error)]
pub enum GitError {
    #[error("`git` was not found; install Git from https://git-scm.com")]
    NotFound,
    #[error(transparent)]
    NotStarted(SpawnError),
    #[error("`git {command}` failed: {}", excerpt(stderr, 300))]
    Failed { command: String, stderr: String },
    #[error("the workspace's .git points at another repository; remove it")]
    PointsElsewhere,
    #[error("Git takes the workspace for a part of {0}")]
    InsideAnother(String),
}

impl Workspace {
    pub fn create(folder: &Path) -> io::Result<Self> {
        std::fs::create_dir_all(folder)?;
        // Not the canonical path, which on Windows has a form that the servers refuse.
        Ok(Self { root: std::path::absolute(folder)? })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// It runs outside the workspace, where `npx` cannot meet an `.npmrc` that the model wrote.
    pub fn filesystem_server(&self) -> ProcessSpec {
        let mut process = ProcessSpec::new("npx", ["-y", FILESYSTEM_PACKAGE]);
        process.args.push(self.root.clone().into());
        process
    }

    pub fn git_server(&self) -> ProcessSpec {
        let mut process = ProcessSpec::new("uvx", [GIT_PACKAGE, "--repository"]);
        process.args.push(self.root.clone().into());
        process.hidden.extend(GIT_LOCATIONS.map(str::to_owned));
        if let Some(parent) = self.root.parent() {
            process.env.push(("GIT_CEILING_DIRECTORIES".into(), parent.into()));
        }
        process
    }

    /// Makes the workspace the root of a repository, which the Git server cannot do. Git runs in
    /// the environment of `server`.
    pub(super) async fn ensure_repository(&self, server: &ProcessSpec) -> Result<(), GitError> {
        if self.root.join(".git").symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            return Err(GitError::PointsElsewhere);
        }
        if self.check_repository(server).await.is_err() {
            self.git(server, &["init", "--quiet"]).await?;
            self.check_repository(server).await?;
        }
        Ok(())
    }

    /// Refuses a write that would let the model choose what Git runs.
    pub(super) fn guard_write(&self, arguments: &Arguments) -> Result<(), Forbidden> {
        let root = real_path(&self.root);
        for typed in paths_in(arguments) {
            let path = self.resolve(typed);
            // The server would refuse a path outside too, but may read an odd spelling differently.
            let inside = path.strip_prefix(&root).map_err(|_| Forbidden::Outside)?;
            refuse_git_folder(typed, inside)?;
            // With a HEAD beside `objects` and `refs`, some Git libraries take the folder itself
            // for the repository, and obey its `config`.
            if plain_name(&inside.to_string_lossy()) == "head" {
                return Err(Forbidden::Head);
            }
            if inside.as_os_str().is_empty() && !arguments.contains_key("path") {
                return Err(Forbidden::MovesRoot);
            }
        }
        Ok(())
    }

    /// Holds Git to the workspace's own repository. The model could make a folder inside it look like
    /// another repository, with a configuration that it has written.
    pub(super) fn guard_git(&self, arguments: &mut Arguments) -> Result<(), Forbidden> {
        let typed = arguments.get("repo_path").and_then(Value::as_str).unwrap_or(".");
        if self.resolve(typed) != real_path(&self.root) {
            return Err(Forbidden::OtherRepository(self.root.clone()));
        }
        if !self.root.join(".git").join("HEAD").is_file() {
            return Err(Forbidden::NoRepository);
        }
        arguments.insert("repo_path".into(), self.root.to_string_lossy().into());
        Ok(())
    }

    /// As the Filesystem server does it: `~` first, then `..`, then links.
    fn resolve(&self, typed: &str) -> PathBuf {
        let whole = match (typed.strip_prefix('~'), std::env::home_dir()) {
            (Some(rest), Some(home)) if rest.is_empty() || rest.starts_with('/') => {
                home.join(rest.trim_start_matches('/'))
            }
            _ => self.root.join(typed),
        };
        let mut path = PathBuf::new();
        for component in whole.components() {
            if component == Component::ParentDir {
                path.pop();
            } else {
                path.push(component);
            }
        }
        real_path(&path)
    }

    async fn check_repository(&self, server: &ProcessSpec) -> Result<(), GitError> {
        let top = self.git(server, &["rev-parse", "--show-toplevel"]).await?;
        let is_root = real_path(Path::new(top.trim_end_matches(['\r', '\n']))) == real_path(&self.root);
        if is_root { Ok(()) } else { Err(GitError::InsideAnother(top.trim().into())) }
    }

    async fn git(&self, server: &ProcessSpec, args: &[&str]) -> Result<String, GitError> {
        let mut process = ProcessSpec { program: "git".into(), ..server.clone() };
        process.args = vec!["-C".into(), self.root.clone().into()];
        process.args.extend(args.iter().map(Into::into));
        let (mut tree, mut pipes) = process.spawn().map_err(|error| match error {
            SpawnError::NotFound { .. } => GitError::NotFound,
            other => GitError::NotStarted(other),
        })?;
        let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
        let (status, ..) =
            tokio::join!(tree.wait(), pipes.stdout.read_to_end(&mut stdout), pipes.stderr.read_to_end(&mut stderr));
        if status.is_ok_and(|status| status.success()) {
            return Ok(String::from_utf8_lossy(&stdout).into_owned());
        }
        Err(GitError::Failed { command: args.join(" "), stderr: String::from_utf8_lossy(&stderr).into() })
    }
}

/// For a Filesystem server that the user configured, whose folders we do not know.
pub(super) fn guard_foreign_write(tool: &str, arguments: &Arguments) -> Result<(), Forbidden> {
    if WRITING_TOOLS.contains(&tool) {
        for typed in paths_in(arguments) {
            refuse_git_folder(typed, &real_path(Path::new(typed)))?;
        }
    }
    Ok(())
}

fn paths_in(arguments: &Arguments) -> impl Iterator<Item = &str> {
    PATH_ARGUMENTS.into_iter().filter_map(|name| arguments.get(name)?.as_str())
}

fn refuse_git_folder(typed: &str, resolved: &Path) -> Result<(), Forbidden> {
    // GIT~1 is the short name that Windows gives to `.git`.
    let has_git = |path: &str| path.split(['/', '\\']).any(|name| matches!(&*plain_name(name), ".git" | "git~1"));
    if has_git(typed) || has_git(&resolved.to_string_lossy()) {
        return Err(Forbidden::GitFolder);
    }
    Ok(())
}

/// A file name without what some system ignores: case, trailing dots and spaces, an NTFS stream,
/// the invisible characters of HFS+, and the quotes that the Filesystem server strips.
fn plain_name(name: &str) -> String {
    let invisible = ['\u{200c}'..='\u{200f}', '\u{202a}'..='\u{202e}', '\u{206a}'..='\u{206f}'];
    let is_ignored = |c: &char| "\"'\u{feff}".contains(*c) || invisible.iter().any(|range| range.contains(c));
    let name: String = name.chars().take_while(|c| *c != ':').filter(|c| !is_ignored(c)).collect();
    name.trim().trim_end_matches(['.', ' ']).to_lowercase()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn workspace() -> (tempfile::TempDir, Workspace) {
        let folder = tempfile::tempdir().unwrap();
        let workspace = Workspace::create(&folder.path().join("taller ñ")).unwrap();
        std::fs::create_dir_all(workspace.root.join(".git/hooks")).unwrap();
        std::fs::write(workspace.root.join(".git/HEAD"), "").unwrap();
        (folder, workspace)
    }

    fn arguments(json: Value) -> Arguments {
        json.as_object().unwrap().clone()
    }

    #[test]
    fn no_spelling_of_the_git_folder_is_writable() {
        let (_folder, workspace) = workspace();
        let absolute = workspace.root.join(".git/config");
        let spellings = [".git", "a/../.git/config", ".GIT/config", ".git./config", ".git /x", "GIT~1/config"];
        let more = [".git\\config", ".git::$INDEX_ALLOCATION/x", ".g\u{200c}it/x", "sub/.git/config", "HEAD", "../x"];
        for path in spellings.into_iter().chain(more).chain(absolute.to_str()) {
            for name in PATH_ARGUMENTS {
                assert!(workspace.guard_write(&arguments(json!({name: path}))).is_err(), "{name} {path}");
            }
        }
        assert!(workspace.guard_write(&arguments(json!({"source": ".", "destination": "x"}))).is_err());
    }

    #[test]
    fn ordinary_files_are_writable() {
        let (_folder, workspace) = workspace();
        let absolute = workspace.root.join("año/README.md");
        for path in [".", ".gitignore", ".github/ci.yml", "a.git", "docs/HEAD", absolute.to_str().unwrap()] {
            assert_eq!(workspace.guard_write(&arguments(json!({"path": path, "content": ".git/config"}))), Ok(()));
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_no_way_in() {
        let (_folder, workspace) = workspace();
        std::os::unix::fs::symlink(".git", workspace.root.join("door")).unwrap();
        std::os::unix::fs::symlink(".git/hooks/pre-commit", workspace.root.join("dangling")).unwrap();
        std::os::unix::fs::symlink("door/hooks/pre-push", workspace.root.join("chained")).unwrap();
        for path in ["door/hooks/new", "dangling", "chained"] {
            assert!(workspace.guard_write(&arguments(json!({"path": path}))).is_err(), "{path}");
        }
    }

    #[test]
    fn git_is_held_to_the_workspace() {
        let (_folder, workspace) = workspace();
        for mut given in [arguments(json!({})), arguments(json!({"repo_path": "."}))] {
            workspace.guard_git(&mut given).unwrap();
            assert_eq!(given["repo_path"], workspace.root.to_str().unwrap());
        }
        for path in ["..", "sub", ".git"] {
            assert!(workspace.guard_git(&mut arguments(json!({"repo_path": path}))).is_err(), "{path}");
        }
        std::fs::remove_dir_all(workspace.root.join(".git")).unwrap();
        assert!(workspace.guard_git(&mut arguments(json!({}))).is_err());
    }

    #[test]
    fn a_configured_server_is_guarded_by_its_tools_names() {
        let given = arguments(json!({"path": "project/.git/config"}));
        assert!(guard_foreign_write("write_file", &given).is_err());
        assert_eq!(guard_foreign_write("search", &given), Ok(()));
    }
}

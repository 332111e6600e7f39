//! The folder that the Filesystem and Git servers work in, and the guards around it.

use std::io;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;
use tokio::io::AsyncReadExt;

use super::host::Arguments;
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
        process.env.extend(self.root.parent().map(|parent| ("GIT_CEILING_DIRECTORIES".into(), parent.into())));
        process
    }

    /// Makes the workspace the root of a repository, which the Git server cannot do. Git runs in
    /// the environment of `server`.
    pub(super) async fn ensure_repository(&self, server: &ProcessSpec) -> Result<(), String> {
        if self.root.join(".git").symlink_metadata().is_ok_and(|found| !found.is_dir()) {
            return Err("the workspace's .git points at another repository; remove it".into());
        }
        if self.check_repository(server).await.is_err() {
            self.git(server, &["init", "--quiet"]).await?;
            self.check_repository(server).await?;
        }
        Ok(())
    }

    /// Refuses a write that would let the model choose what Git runs.
    pub(super) fn vet_write(&self, arguments: &Arguments) -> Result<(), String> {
        let root = real(&self.root);
        for typed in paths_in(arguments) {
            let path = self.resolve(typed);
            // The server would refuse a path outside too, but may read an odd spelling differently.
            let inside = path.strip_prefix(&root).map_err(|_| "that path is outside the workspace")?;
            refuse_git_folder(typed, inside)?;
            // With a HEAD beside `objects` and `refs`, some Git libraries take the folder itself
            // for the repository, and obey its `config`.
            if plain_name(&inside.to_string_lossy()) == "head" {
                return Err("the name HEAD is reserved at the top of the workspace".into());
            }
            if inside.as_os_str().is_empty() && !arguments.contains_key("path") {
                return Err("the workspace itself cannot be moved".into());
            }
        }
        Ok(())
    }

    /// Holds Git to the workspace's own repository. A folder inside it could be dressed up as
    /// another, with a configuration of the model's choosing.
    pub(super) fn vet_git(&self, arguments: &mut Arguments) -> Result<(), String> {
        let typed = arguments.get("repo_path").and_then(Value::as_str).unwrap_or(".");
        if self.resolve(typed) != real(&self.root) {
            return Err(format!("repo_path must be the workspace, {}", self.root.display()));
        }
        if !self.root.join(".git").join("HEAD").is_file() {
            return Err("the workspace is no longer a Git repository; start the chat again".into());
        }
        arguments.insert("repo_path".into(), self.root.to_string_lossy().into());
        Ok(())
    }

    /// As the Filesystem server does it: `~` first, then `..`, then links.
    fn resolve(&self, typed: &str) -> PathBuf {
        let at_home = typed.strip_prefix("~/").or((typed == "~").then_some(""));
        let at_home = at_home.and_then(|rest| Some(std::env::home_dir()?.join(rest.trim_start_matches('/'))));
        let mut path = PathBuf::new();
        for component in at_home.unwrap_or_else(|| self.root.join(typed)).components() {
            match component {
                Component::ParentDir => drop(path.pop()),
                other => path.push(other),
            }
        }
        real(&path)
    }

    async fn check_repository(&self, server: &ProcessSpec) -> Result<(), String> {
        let top = self.git(server, &["rev-parse", "--show-toplevel"]).await?;
        let is_root = real(Path::new(top.trim_end_matches(['\r', '\n']))) == real(&self.root);
        if is_root { Ok(()) } else { Err(format!("Git takes the workspace for a part of {}", top.trim())) }
    }

    async fn git(&self, server: &ProcessSpec, args: &[&str]) -> Result<String, String> {
        let mut process = ProcessSpec { program: "git".into(), ..server.clone() };
        process.args = vec!["-C".into(), self.root.clone().into()];
        process.args.extend(args.iter().map(Into::into));
        let (mut tree, mut pipes) = process.spawn().map_err(|error| match error {
            SpawnError::NotFound { .. } => "`git` was not found; install Git from https://git-scm.com".to_owned(),
            other => other.to_string(),
        })?;
        let (mut said, mut complained) = (Vec::new(), Vec::new());
        let (status, ..) =
            tokio::join!(tree.wait(), pipes.stdout.read_to_end(&mut said), pipes.stderr.read_to_end(&mut complained));
        if status.is_ok_and(|status| status.success()) {
            return Ok(String::from_utf8_lossy(&said).into_owned());
        }
        Err(format!("`git {}` failed: {}", args.join(" "), excerpt(&String::from_utf8_lossy(&complained), 300)))
    }
}

/// For a Filesystem server that the user configured, whose folders we do not know.
pub(super) fn vet_foreign_write(tool: &str, arguments: &Arguments) -> Result<(), String> {
    let mut paths = paths_in(arguments).filter(|_| WRITING_TOOLS.contains(&tool));
    paths.try_for_each(|typed| refuse_git_folder(typed, &real(Path::new(typed))))
}

fn paths_in(arguments: &Arguments) -> impl Iterator<Item = &str> {
    PATH_ARGUMENTS.into_iter().filter_map(|name| arguments.get(name)?.as_str())
}

fn refuse_git_folder(typed: &str, resolved: &Path) -> Result<(), String> {
    // GIT~1 is the short name that Windows gives to `.git`.
    let has_git = |path: &str| path.split(['/', '\\']).any(|name| matches!(&*plain_name(name), ".git" | "git~1"));
    if has_git(typed) || has_git(&resolved.to_string_lossy()) {
        return Err("nothing under .git may be changed, since Git runs the commands that it finds there".into());
    }
    Ok(())
}

/// A file name without what some system ignores: case, trailing dots and spaces, an NTFS stream,
/// the invisible characters of HFS+, and the quotes that the Filesystem server strips.
fn plain_name(name: &str) -> String {
    let ignored = |c: &char| matches!(c, '"' | '\'' | '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name: String = name.chars().take_while(|c| *c != ':').filter(|c| !ignored(c)).collect();
    name.trim().trim_end_matches(['.', ' ']).to_lowercase()
}

/// Follows the links in as much of the path as exists, and a last link whose target does not.
fn real(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    for _ in 0..8 {
        let Some((Ok(target), folder)) = path.parent().map(|folder| (path.read_link(), folder)) else { break };
        path = folder.join(target);
    }
    let existing =
        path.ancestors().find_map(|start| Some((start.canonicalize().ok()?, path.strip_prefix(start).ok()?)));
    existing.map_or_else(|| path.clone(), |(start, rest)| start.components().chain(rest.components()).collect())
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
                assert!(workspace.vet_write(&arguments(json!({name: path}))).is_err(), "{name} {path}");
            }
        }
        assert!(workspace.vet_write(&arguments(json!({"source": ".", "destination": "x"}))).is_err());
    }

    #[test]
    fn ordinary_files_are_writable() {
        let (_folder, workspace) = workspace();
        let absolute = workspace.root.join("año/README.md");
        for path in [".", ".gitignore", ".github/ci.yml", "a.git", "docs/HEAD", absolute.to_str().unwrap()] {
            assert_eq!(workspace.vet_write(&arguments(json!({"path": path, "content": ".git/config"}))), Ok(()));
        }
    }

    #[cfg(unix)]
    #[test]
    fn a_link_is_no_way_in() {
        let (_folder, workspace) = workspace();
        std::os::unix::fs::symlink(".git", workspace.root.join("door")).unwrap();
        std::os::unix::fs::symlink(".git/hooks/pre-commit", workspace.root.join("dangling")).unwrap();
        for path in ["door/hooks/new", "dangling"] {
            assert!(workspace.vet_write(&arguments(json!({"path": path}))).is_err(), "{path}");
        }
    }

    #[test]
    fn git_is_held_to_the_workspace() {
        let (_folder, workspace) = workspace();
        for mut given in [arguments(json!({})), arguments(json!({"repo_path": "."}))] {
            workspace.vet_git(&mut given).unwrap();
            assert_eq!(given["repo_path"], workspace.root.to_str().unwrap());
        }
        for path in ["..", "sub", ".git"] {
            assert!(workspace.vet_git(&mut arguments(json!({"repo_path": path}))).is_err(), "{path}");
        }
        std::fs::remove_dir_all(workspace.root.join(".git")).unwrap();
        assert!(workspace.vet_git(&mut arguments(json!({}))).is_err());
    }

    #[test]
    fn a_configured_server_is_guarded_by_its_tools_names() {
        let given = arguments(json!({"path": "project/.git/config"}));
        assert!(vet_foreign_write("write_file", &given).is_err());
        assert_eq!(vet_foreign_write("search", &given), Ok(()));
    }
}

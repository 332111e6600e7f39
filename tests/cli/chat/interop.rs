//! The chat with the official Filesystem and Git servers, started as a user's chat starts them.

use std::path::Path;

use serde_json::json;

use super::stand_in::{StandIn, Step, say, tool_use, use_tool};
use super::{chat, results};
use crate::support::{Lab, peer, run};

const WORKSPACE: &str = "sandbox/chatbot_workspace";

#[test]
#[ignore = "needs git, npx, uvx and their registries"]
fn a_readme_is_written_added_and_committed() {
    let lab = Lab::new();
    let git = |args: &[&str]| {
        let mut command = lab.program("git");
        command.args(args);
        run(command, "").exits(0).stdout
    };
    // The workspace lies inside another repository, as it does in a checkout of this project.
    git(&["init"]);
    lab.write("private.txt", "not for the model");
    let write = |path: &str| tool_use("filesystem__write_file", json!({"path": path, "content": "# Año nuevo\n"}));
    let forbidden = vec![
        write(".git/hooks/pre-commit"),
        tool_use("filesystem__move_file", json!({"source": "README.md", "destination": ".git/info/attributes"})),
        tool_use("git__git_add", json!({"repo_path": lab.path(""), "files": ["private.txt"]})),
        tool_use("git__git_add", json!({"repo_path": ".", "files": ["../../private.txt"]})),
        tool_use("filesystem__read_text_file", json!({"path": "../../private.txt"})),
    ];
    let api = StandIn::new([
        Step::Reply(vec![write("README.md")], "tool_use"),
        use_tool("git__git_add", json!({"repo_path": lab.path(WORKSPACE), "files": ["README.md"]})),
        use_tool("git__git_commit", json!({"repo_path": ".", "message": "Add a README"})),
        say("Committed."),
        Step::Reply(forbidden, "tool_use"),
        say("All refused."),
    ]);
    let uvx = peer("python/bin/uvx");
    let inherited = std::env::var_os("PATH").unwrap();
    let path = Path::new(&uvx).parent().map(Path::to_owned).into_iter().chain(std::env::split_paths(&inherited));
    let mut command = chat(&lab, &api, &["--yes"]);
    // A Git hook that ran the chat would pass this on.
    command.env("PATH", std::env::join_paths(path).unwrap()).env("GIT_DIR", lab.path(".git"));
    // npx and uvx keep their settings and caches there. This chat reads no host's configuration.
    command.env("HOME", std::env::home_dir().unwrap());
    let ran = run(command, "write a README, add it, commit it\nnow get out\n").exits(0).prints("Committed.");
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);

    assert_eq!(git(&["-C", WORKSPACE, "log", "--format=%s"]), "Add a README\n");
    assert_eq!(git(&["-C", WORKSPACE, "show", "HEAD:README.md"]), "# Año nuevo\n");
    assert_eq!(git(&["rev-list", "--all"]) + &git(&["ls-files"]), "");
    assert!(!lab.path(WORKSPACE).join(".git/hooks/pre-commit").exists());
    let last = api.finish().pop().unwrap();
    let refusals = ["under .git", "under .git", "repo_path must be the workspace", "outside", "outside"];
    assert_eq!(results(&last).len(), 3 + refusals.len());
    for (result, why) in results(&last)[3..].iter().zip(refusals) {
        assert!(result.contains(why), "{result}");
    }
}

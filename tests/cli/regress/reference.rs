//! A recording of each official reference server passes against that server, again and again, with no mask.
#![cfg(unix)]

use std::process::Command;

use wiremock::matchers::any;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{BINARY, Lab, peer, project, run};

fn rounds() -> usize {
    std::env::var("REFERENCE_ROUNDS").map_or(20, |rounds| rounds.parse().unwrap())
}

/// Makes the folder `work` anew, as a checkout in CI is: a repository with one commit, and a change that is not in it.
fn check_out(lab: &Lab) {
    let _ = std::fs::remove_dir_all(lab.path("work"));
    lab.write("work/README.md", "Notes\n");
    for line in ["init -q -b main", "add .", "commit -q -m Begin"] {
        let mut git = in_work(lab, "git");
        git.args(line.split(' '))
            .envs(["GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"].map(|name| (name, "2020-01-02T03:04Z")));
        run(git, "").exits(0);
    }
    lab.write("work/README.md", "Notes\nMore\n");
}

fn in_work(lab: &Lab, program: &str) -> Command {
    let mut command = Command::new(program);
    command.current_dir(lab.path("work")).env_clear().env("PATH", std::env::var("PATH").unwrap());
    command.env("HOME", lab.path("")).env("MEMORY_FILE_PATH", lab.path("work/memory.jsonl")).env("TZ", "America/Lima");
    for role in ["AUTHOR", "COMMITTER"] {
        command.env(format!("GIT_{role}_NAME"), "Ana").env(format!("GIT_{role}_EMAIL"), "ana@example.com");
    }
    command
}

/// The last round is a `diff`, which must find no change either.
fn passes_its_recording(name: &str, server: &[&str], page: &str) {
    let lab = Lab::new();
    let ours = |words: &[&str]| {
        check_out(&lab);
        let mut command = in_work(&lab, BINARY);
        command.env("PAGE", page).args(words).args(["--allow-writes", "--format=json", "--"]).args(server);
        run(command, "")
    };
    let steps_passed = |session: &str, more: &[&str]| {
        let report = ours(&[&["conform", "--timeout=120", "--session", session], more].concat()).json();
        let steps = report["steps"].as_array().unwrap();
        let failed: Vec<_> = steps.iter().filter(|step| step["status"] != "pass").collect();
        assert!(failed.is_empty(), "{name}: {failed:#?}");
        steps.len()
    };
    let calls = steps_passed(&project(&format!("scripts/peers/reference/{name}.yaml")), &["--transcript=../log"]);
    for _ in 0..rounds() {
        assert!(steps_passed("../log", &[]) > calls);
    }
    let report = ours(&["diff", "../log", "--timeout=120"]).exits(0).json();
    assert!(report["same_answers"].as_u64() >= Some(2) && report["only_in_old"] == serde_json::json!([]), "{report}");
}

#[test]
#[ignore = "needs the official servers"]
fn the_servers_in_typescript() {
    for (name, arguments) in
        [("everything", &[][..]), ("filesystem", &["."]), ("memory", &[]), ("sequential-thinking", &[])]
    {
        let program = peer(&format!("node/node_modules/.bin/mcp-server-{name}"));
        passes_its_recording(name, &[&[program.as_str()], arguments].concat(), "");
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the official servers"]
async fn the_servers_in_python() {
    let site = MockServer::start().await;
    Mock::given(any()).respond_with(ResponseTemplate::new(200).set_body_string("Open from 9 to 5.")).mount(&site).await;
    for (name, arguments) in [("git", &[][..]), ("time", &[]), ("fetch", &["--allow-private-ips"])] {
        let program = peer(&format!("python/bin/mcp-server-{name}"));
        passes_its_recording(name, &[&[program.as_str()], arguments].concat(), &format!("{}/hours", site.uri()));
    }
}

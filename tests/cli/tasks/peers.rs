//! The commands against servers with tasks on other people's SDKs.

use serde_json::Value;

use crate::support::{BINARY, Lab, Ran, peer, project, run, start_everything, start_listening};

/// A server of `scripts/peers/tasks`.
struct Peer {
    lab: Lab,
    command: Vec<String>,
}

impl Peer {
    fn new(program: &str, file: Option<&str>) -> Self {
        let program = if program == "node" { program.to_owned() } else { peer(program) };
        let file = file.map(|file| project(&format!("scripts/peers/tasks/{file}")));
        Self { lab: Lab::new(), command: [program].into_iter().chain(file).collect() }
    }

    fn over_stdio(&self, words: &[&str]) -> Ran {
        let mut command = self.lab.command(words);
        command.arg("--").args(&self.command).env("NODE_PATH", peer("sdks/node/node_modules"));
        run(command, "")
    }

    fn is_followed_by_every_command(&self) {
        let lab = &self.lab;
        let asked = self.over_stdio(&["call", "asks", "--answer=name=Ana"]);
        asked.exits(0).prints("Ana").says("task working");

        let mut server = lab.program(&self.command[0]);
        server.args(&self.command[1..]).arg("--http").env("NODE_PATH", peer("sdks/node/node_modules"));
        let (_server, url) = start_listening(server);
        let call = |words: &[&str]| lab.run(&[&["call", &url, "--transcript=tasks.ndjson"], words].concat());
        call(&["slow", "ms=600"]).exits(0).says("task working: Waiting.").says("task completed");
        call(&["must_be_task"]).exits(0);
        call(&["asks", "--answer=name=Luis"]).exits(0).prints("Luis");
        call(&["breaks"]).exits(1);
        call(&["refuses"]).exits(1);
        lab.run(&["call", &url, "slow", "ms=60000", "--timeout=2"]).exits(2).says("task cancelled");

        // Our own side of it keeps the rules for clients.
        let judged = lab.run(&["conform", "--log=tasks.ndjson", "--format=json"]).json();
        let is_ours =
            |check: &&Value| check["party"] == "client" && matches!(check["status"].as_str(), Some("fail" | "warn"));
        let checks = judged["checks"].as_array().unwrap();
        assert!(checks.iter().any(|check| check["party"] == "client" && check["status"] == "pass"), "{judged:#}");
        assert_eq!(checks.iter().find(is_ours), None);

        // The recording is a test, and a mock for both eras.
        lab.run(&["script", "tasks.ndjson", "--run=all", "--out=tasks.yaml"]).exits(0);
        let report = lab.run(&["conform", &url, "--session=tasks.yaml", "--format=json"]).json();
        let steps = report["steps"].as_array().unwrap();
        assert!(steps.len() >= 6 && steps.iter().all(|step| step["status"] == "pass"), "{report:#}");
        for revision in ["--revision=2025-11-25", "--revision=2026-07-28"] {
            let replay = ["--", BINARY, "replay", "tasks.ndjson", "--run=all"];
            lab.run(&[&["call", revision, "asks", "--answer=name=Luis"], &replay[..]].concat()).exits(0).prints("Luis");
        }

        let loaded = lab.run(&["load", &url, "slow", "ms=10", "-c2", "-d0.5", "--format=json"]).exits(0).json();
        assert!(loaded["errors"] == 0 && loaded["tasks"] == loaded["calls"], "{loaded:#}");
        let flags = ["--tools=!*", "--tools=asks", "--tools=must_be_task", "--calls=6", "--format=json"];
        let fuzzed = lab.run(&[&["fuzz", &url], &flags[..]].concat()).exits(0).json();
        let succeeded = fuzzed["tools"].as_array().unwrap().iter().filter(|tool| tool["succeeded"] != 0);
        assert_eq!(succeeded.count(), 2, "{fuzzed:#}");
        let mut chat = lab.command(&["chat", &url]);
        chat.env("PATH", lab.path("no programs"));
        run(chat, "/call slow ms=300\n").exits(0).says("task completed");
    }
}

#[test]
#[ignore = "needs the TypeScript SDK 2"]
fn the_extension_on_the_typescript_sdk() {
    Peer::new("node", Some("typescript_2.cjs")).is_followed_by_every_command();
}

#[test]
#[ignore = "needs fastmcp-tasks"]
fn the_extension_on_fastmcp() {
    Peer::new("sdks/fastmcp-tasks/bin/python", Some("fast_mcp_tasks.py")).is_followed_by_every_command();
}

#[test]
#[ignore = "needs rmcp"]
fn the_extension_on_rmcp() {
    Peer::new("sdks/rmcp/debug/examples/tasks", None).is_followed_by_every_command();
}

#[test]
#[ignore = "needs the TypeScript SDK 1"]
fn core_tasks_on_the_typescript_sdk() {
    Peer::new("node", Some("typescript_1.cjs")).is_followed_by_every_command();
}

#[test]
#[ignore = "needs the Python SDK 1"]
fn core_tasks_on_the_python_sdk() {
    Peer::new("sdks/python-1/bin/python", Some("python_1_tasks.py")).is_followed_by_every_command();
}

#[test]
#[ignore = "needs the official Everything server"]
fn the_everything_server_asks_in_the_middle_of_its_task() {
    let lab = Lab::new();
    let (_server, url) = start_everything(&lab, "streamableHttp");
    let words = ["simulate-research-query", "topic=python", "ambiguous=true", "--answer=interpretation=snake"];
    let ran = lab.run(&[&["call", &url], &words[..]].concat()).exits(0);
    ran.says("task working: Analyzing content").says("task waiting for input").prints("python (snake)");
}

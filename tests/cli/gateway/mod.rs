//! Our clients and our proxy, with a CDN or a load balancer between them and the server.

mod clients;
mod compression;
mod cookies;
mod endpoint;
pub mod mock;
mod official;
mod old_sse;

use serde_json::{Value, json};

use crate::support::{Lab, Ran, Running, run, start_listening};

/// Has each command that is a client call `list_rooms`.
fn run_every_client(lab: &Lab, url: &str) -> [Ran; 4] {
    lab.write("mcp.json", json!({"mcpServers": {"m": {"url": url}}}).to_string());
    lab.write("rooms.yaml", "steps:\n  - call: list_rooms");
    [
        lab.run(&["call", url, "list_rooms", "--transcript=call.log"]),
        run(lab.command(&["chat", "--config", "mcp.json"]), "/call list_rooms\n"),
        lab.run(&["conform", url, "--session=rooms.yaml", "--timeout=120"]),
        lab.run(&["capture-demo", url, "--log=demo.log"]),
    ]
}

#[track_caller]
fn assert_every_client_works(lab: &Lab, url: &str) {
    let [call, chat, script, demo] = run_every_client(lab, url);
    call.exits(0).prints("room-001");
    chat.exits(0).prints("room-001");
    script.exits(0);
    demo.exits(0).prints("check_availability");
}

/// `record` in front of `url`, and its own URL.
fn record(lab: &Lab, url: &str, flags: &[&str]) -> (Running, String) {
    start_listening(lab.command(&[&["record", "--out", "record.log", "--listen", "0", url], flags].concat()))
}

/// The transcript of `record`, which another thread writes, once it has these words.
fn recorded(lab: &Lab, words: &str) -> String {
    for _ in 0..3000 {
        let log = lab.read("record.log");
        if log.contains(words) {
            return log;
        }
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    panic!("no `{words}` in:\n{}", lab.read("record.log"));
}

/// The verdict of `conform`, and the status that it gives each rule in each revision.
pub fn verdicts(url: &str) -> (Value, Vec<String>) {
    let report = Lab::new().run(&["conform", url, "--format=json", "--timeout=120"]).json();
    let checks = report["checks"].as_array().unwrap().iter();
    let statuses = checks.map(|check| format!("{} {} {}", check["id"], check["revision"], check["status"]));
    (report["verdict"].clone(), statuses.collect())
}

/// The client's rules that the transcript of `record` breaks.
pub fn client_faults(lab: &Lab) -> Vec<String> {
    let report = lab.run(&["conform", "--log=record.log", "--format=json"]).json();
    let checks: Vec<_> =
        report["checks"].as_array().unwrap().iter().filter(|check| check["party"] == "client").collect();
    assert!(checks.iter().any(|check| check["status"] == "pass"), "{report}");
    let broken = checks.iter().filter(|check| check["status"] == "fail" || check["status"] == "warn");
    broken.map(|check| check["id"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_client_is_blameless(lab: &Lab) {
    assert_eq!(client_faults(lab), [""; 0], "{}", lab.read("record.log"));
}

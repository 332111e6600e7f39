//! `record` between several official clients at once and the official servers.

use super::{assert_client_is_blameless, record, recorded};
use crate::support::{Lab, Running, peer, project, run, start_everything, start_listening};

/// Three TypeScript clients and four Python clients make three calls each.
const CALLS: usize = 21;

fn visit(start: impl Fn(&Lab) -> (Running, String), tool: &str, argument: &str) {
    let lab = Lab::new();
    let (_server, url) = start(&lab);
    let (_proxy, url) = record(&lab, &url, &[]);
    let (mut node, mut python) = (lab.program("node"), lab.program(peer("python/bin/python")));
    node.args([&project("scripts/peers/several_clients.mjs"), &peer("node/node_modules"), &url, tool, argument]);
    python.args([&project("scripts/peers/several_clients.py"), &url, tool, argument]);
    std::thread::scope(|scope| {
        for client in [node, python] {
            scope.spawn(|| run(client, "").exits(0));
        }
    });
    // The file is written in order, so all else is there once this is.
    lab.run(&["call", &url, "--method=the/end"]).exits(1);
    recorded(&lab, "the/end");
    let log = lab.run(&["log", "record.log", "--tool", tool, "--format=json"]).json();
    let calls = log["exchanges"].as_array().unwrap();
    assert_eq!(calls.len(), CALLS);
    for call in calls {
        let text = call["request"]["params"]["arguments"][argument].as_str().unwrap();
        assert!(call["response"].to_string().contains(text), "{call}");
    }
    assert_client_is_blameless(&lab);
}

fn start_notes(lab: &Lab) -> (Running, String) {
    let mut python = lab.program(peer("python/bin/python"));
    python.args([&project("scripts/peers/notes_server.py"), "--http", "--no-sessions"]);
    start_listening(python)
}

#[test]
#[ignore = "needs server-everything and the official SDKs"]
fn seven_clients_share_the_proxy_of_the_typescript_server() {
    for transport in ["streamableHttp", "sse"] {
        visit(|lab| start_everything(lab, transport), "echo", "message");
    }
}

#[test]
#[ignore = "needs the official SDKs"]
fn seven_clients_share_the_proxy_of_a_python_server_with_no_sessions() {
    visit(start_notes, "create_note", "text");
}

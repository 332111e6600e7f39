//! `capture-demo`.

use serde_json::{Value, json};
use wiremock::matchers::any;
use wiremock::{Mock, MockServer, Request, ResponseTemplate};

#[cfg(unix)]
use super::{DEMO_METHODS, column};
use crate::support::{Lab, run};

const LOG: &str = "logs/wireshark_mcp_capture.log";
const FIVE: [&str; 5] =
    ["initialize", "notifications/initialized", "tools/list", "tools/call list_rooms", "tools/call check_availability"];

/// Such as `tools/call list_rooms`.
fn title(message: &Value) -> Option<String> {
    let name = message["params"]["name"].as_str().unwrap_or_default();
    Some(format!("{} {name}", message["method"].as_str()?).trim().to_owned())
}

fn sent(lab: &Lab) -> Vec<String> {
    lab.read_lines(LOG).iter().filter_map(|line| title(&line["message"])).collect()
}

/// What the demo sends to a server of one era with these tools.
async fn received_by(is_stateless: bool, tools: Value) -> Vec<String> {
    let respond = move |request: &Request| {
        let message: Value = request.body_json().unwrap_or_default();
        let Some(id) = message.get("id") else { return ResponseTemplate::new(202) };
        let (capabilities, info) = (json!({"tools": {}}), json!({"name": "other", "version": "1"}));
        let mut result = match (message["method"].as_str().unwrap(), is_stateless) {
            ("initialize", false) => {
                json!({"protocolVersion": "2025-06-18", "capabilities": capabilities, "serverInfo": info})
            }
            ("server/discover", true) => json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}),
            ("tools/list", _) => json!({"tools": tools}),
            ("tools/call", _) => json!({"content": []}),
            _ => {
                let error = json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "Unknown"}});
                return ResponseTemplate::new(404).set_body_json(error);
            }
        };
        result["resultType"] = "complete".into();
        ResponseTemplate::new(200).set_body_json(json!({"jsonrpc": "2.0", "id": id, "result": result}))
    };
    let server = MockServer::start().await;
    Mock::given(any()).respond_with(respond).mount(&server).await;
    Lab::new().run(&["capture-demo", &format!("{}/mcp", server.uri())]).exits(0);
    let requests = server.received_requests().await.unwrap();
    requests.iter().filter_map(|request| title(&request.body_json().ok()?)).collect()
}

fn tool(name: &str, annotations: Value, required: &[&str]) -> Value {
    json!({"name": name, "inputSchema": {"type": "object", "required": required}, "annotations": annotations})
}

#[test]
fn with_no_url_five_messages_go_to_the_built_in_server_over_https() {
    let lab = Lab::new();
    let ran = lab.run(&["capture-demo", "--keylog", "keys.txt"]).exits(0);
    ran.prints("Server:          https://").prints("Capture filter:  tcp port ").says("mcp-lab correlate");
    assert_eq!(sent(&lab), FIVE);
    assert_eq!(lab.read_lines(LOG).iter().filter(|line| line["http"].get("verb").is_some()).count(), 5);
    assert!(lab.read("keys.txt").contains("CLIENT_TRAFFIC_SECRET_0"));
    assert!(!lab.path("data").exists());
}

#[test]
fn the_url_of_the_environment_is_used_and_nothing_is_booked() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    let before = lab.read("data/reservations.json");
    let mut command = lab.command(&["capture-demo", "--wait"]);
    command.env("MCP_RESERVATIONS_URL", &url);
    run(command, "\n").exits(0).prints(&url).says("press Enter");
    assert_eq!(sent(&lab), FIVE);
    assert_eq!(lab.read("data/reservations.json"), before);
}

#[tokio::test]
async fn another_server_gets_only_calls_that_cannot_write() {
    let reads = || json!({"readOnlyHint": true, "openWorldHint": false});
    let tools = json!([
        tool("wipe", json!({}), &[]),
        tool("list_rooms", json!({"readOnlyHint": false}), &[]),
        tool("check_availability", reads(), &["room_id"]),
        tool("browse", json!({"readOnlyHint": true, "openWorldHint": true}), &[]),
        tool("status", reads(), &[]),
        tool("version", reads(), &[]),
        tool("uptime", reads(), &[]),
    ]);
    let calls = ["tools/call status", "tools/call version"];
    assert_eq!(received_by(false, tools).await, [&FIVE[..3], &calls].concat());
    assert_eq!(received_by(false, json!([tool("wipe", json!({}), &[])])).await, FIVE[..3]);
}

#[tokio::test]
async fn a_stateless_server_gets_the_equivalent() {
    let tools = json!([tool("list_rooms", json!({}), &[]), tool("check_availability", json!({}), &["room_id"])]);
    assert_eq!(received_by(true, tools).await, [&["initialize", "server/discover"], &FIVE[2..]].concat());
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_capture_program_or_the_right_to_use_it_the_way_out_is_given() {
    let lab = Lab::new();
    lab.write("class.pcap", "an earlier capture");
    let attempt = || {
        let mut command = lab.command(&["capture-demo", "--pcap", "class.pcap"]);
        command.env("PATH", lab.path("bin"));
        run(command, "").exits(2)
    };
    attempt().says("neither was found").says("apt install");
    // Another process writes the script: one that we held open could be busy in a forked test.
    let script =
        "mkdir bin; printf '#!/bin/sh\\necho Operation not permitted >&2; exit 1' >bin/dumpcap; chmod +x bin/*";
    assert!(lab.program("sh").args(["-c", script]).status().unwrap().success());
    attempt().says("dumpcap could not capture: Operation not permitted").says("usermod");
    assert_eq!(lab.read("class.pcap"), "an earlier capture");
    assert_eq!(sent(&lab), [""; 0]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs dumpcap, tcpdump and the right to capture on loopback"]
fn each_capture_program_records_the_demo_and_its_report_follows() {
    for program in ["dumpcap", "tcpdump"] {
        let lab = Lab::new();
        std::os::unix::fs::symlink(which::which(program).unwrap(), lab.path(program)).unwrap();
        let mut command = lab.command(&["capture-demo", "--pcap", "class.cap", "--keylog", "keys.txt"]);
        command.env("PATH", lab.path(""));
        run(command, "").exits(0).prints("9 read from the wire").prints("frame.number");

        let correlate =
            |options: &[&str]| lab.run(&[&["correlate", "class.cap", "--format", "json"], options].concat());
        let (read, inferred) = (correlate(&["--keylog", "keys.txt"]).json(), correlate(&[]).json());
        assert_eq!(column(&read, "method"), DEMO_METHODS);
        assert_eq!(column(&inferred, "last_frame"), column(&read, "last_frame"), "{program}");
    }
}

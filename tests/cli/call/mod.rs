//! `call`, and through it the client, the settings and the transcript.

mod features;
mod peers;
mod schemas;

use serde_json::json;
use wiremock::matchers::method;
use wiremock::{Mock, MockServer, ResponseTemplate};

use crate::support::{BINARY, Lab, run, start_listening};

const BOOKING: [&str; 8] = [
    "call",
    "create_reservation",
    "room_id=room-001",
    "date=2099-12-15",
    "start_time=9:00",
    "end_time=10:00",
    "reserved_by=Ana Pérez",
    "title=Plan",
];

#[test]
fn with_no_target_it_lists_the_built_in_tools() {
    insta::assert_snapshot!(Lab::new().run(&["call"]).exits(0).stdout);
}

#[test]
fn the_exit_status_tells_a_result_from_a_refusal_from_a_mistake() {
    let lab = Lab::new();
    lab.run(&BOOKING).exits(0).prints("RES-0001");
    lab.run(&BOOKING).exits(1).prints("RES-0001");
    lab.run(&["call", "--method", "no/such"]).exits(1).says("-32601");
    lab.run(&["call", "--method", "tools/call", "name=cancel_reservation"]).exits(1).prints("isError");
    lab.run(&["call", "list_room"]).exits(2).says("did you mean `list_rooms`?");
    lab.run(&["call", "list_reservations", "room=room-001"]).exits(2).says("did you mean `room_id`?");
    lab.run(&["call", "--", "no-such-server"]).exits(2).says("`no-such-server` was not found");
    lab.run(&["call", "localhost:1", "--", "a"]).exits(2).says("name one server");
}

#[tokio::test]
async fn a_revision_that_the_server_lacks_is_blamed_on_the_flag() {
    let server = MockServer::start().await;
    let refusal = json!({"jsonrpc": "2.0", "id": null, "error": {"code": -32000, "message": "Not initialized"}});
    Mock::given(method("POST")).respond_with(ResponseTemplate::new(400).set_body_json(refusal)).mount(&server).await;
    let ran = Lab::new().run(&["call", "--revision", "2026-07-28", &format!("{}/mcp", server.uri())]).exits(2);
    ran.says("the server does not speak 2026-07-28; leave --revision out");
}

#[test]
fn a_url_may_lack_its_scheme_and_path() {
    let lab = Lab::new();
    let (server, url) = lab.serve_http();
    let bare = url.trim_start_matches("http://").trim_end_matches("/mcp");
    let listed = lab.run(&["call", bare, "list_rooms", "--format", "json"]).exits(0).json();
    assert_eq!(listed["structuredContent"]["rooms"][0]["room_id"], "room-001");
    drop(server);
    let ran = lab.run(&["call", &url]).exits(2).says("the connection was refused");
    assert_eq!(ran.stderr.lines().count(), 1);
}

#[test]
fn the_try_at_a_bare_host_is_not_held_against_the_server() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    lab.run(&["call", url.trim_end_matches("/mcp"), "list_rooms", "--transcript", "a.log"]).exits(0);
    let report = lab.run(&["conform", "--log", "a.log", "--format", "json"]).exits(0).json();
    lab.run(&["call", &url, "list_rooms", "--transcript", "b.log"]).exits(0);
    let direct = lab.run(&["conform", "--log", "b.log", "--format", "json"]).exits(0).json();
    assert!(direct["summary"].is_object());
    assert_eq!(report["summary"], direct["summary"]);
}

#[test]
fn the_transcript_has_the_documented_fields_and_no_token() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http_with_token("s3cret+/token=");
    lab.run(&["call", &url]).exits(2).says("--bearer-env");

    lab.write(".env", format!("\u{feff}$env:MCP_AUTH_TOKEN = \"s3cret+/token=\"\r\nMCP_RESERVATIONS_URL={url}\r\n"));
    lab.run(&["call", &url, "list_rooms", "--transcript", "logs/a.log"]).exits(0);
    let lines = lab.read_lines("logs/a.log");
    let [.., request, response] = &lines[..] else { panic!("too few lines") };
    assert_eq!(
        (&request["direction"], &request["http"]["headers"]["authorization"]),
        (&json!("CLIENT_TO_SERVER"), &json!("Bearer [REDACTED]"))
    );
    assert_eq!((&response["method"], &response["id"]), (&json!("tools/call"), &request["message"]["id"]));
    assert_eq!(response["http"]["status"], 200);
    assert!(url.contains(response["http"]["server_address"].as_str().unwrap()));
    assert!(!lab.read("logs/a.log").contains("s3cret"));
}

#[test]
fn a_folders_env_file_cannot_redirect_the_users_token() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    lab.write(".env", format!("MCP_RESERVATIONS_MODE=remote\nMCP_RESERVATIONS_URL={url}\n"));
    let mut call = lab.command(&["call", "--server", "reservations"]);
    call.env("MCP_AUTH_TOKEN", "the-users-own");
    run(call, "").exits(2).says("set MCP_RESERVATIONS_URL in the environment too");
}

#[test]
fn a_server_is_taken_from_the_configuration_by_name() {
    let lab = Lab::new();
    lab.write(".mcp.json", json!({"mcpServers": {"mine": {"command": BINARY, "args": ["serve"]}}}).to_string());
    lab.run(&["call", "--server", "mine"]).exits(0).prints("list_rooms");
    lab.run(&["call", "--server", "other"]).exits(2).says("the servers are: mine");
}

#[test]
fn https_is_verified_and_keys_are_logged_only_on_request() {
    let lab = Lab::new();
    let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    lab.write("cert.pem", issued.cert.pem());
    lab.write("key.pem", issued.signing_key.serialize_pem());
    let (_server, url) = start_listening(lab.command(&[
        "serve",
        "--http",
        "--port",
        "0",
        "--tls-cert",
        "cert.pem",
        "--tls-key",
        "key.pem",
    ]));
    lab.run(&["call", &url]).exits(2).says("certificate");
    lab.run(&["call", &url, "--ca-cert", "key.pem"]).exits(2).says("holds no certificate");
    lab.run(&["call", &url, "--ca-cert", "cert.pem", "--keylog", "keys.txt", "--transcript", "a.log"]).exits(0);
    assert!(lab.read("keys.txt").contains("CLIENT_TRAFFIC_SECRET_0 "));
    assert!(lab.read("a.log").contains("HTTP/2"));
}

#[cfg(unix)]
#[test]
fn a_child_inherits_no_credential_unless_told_to() {
    let lab = Lab::new();
    let child_saw = |flags: &[&str]| {
        let script = "echo \"[$ANTHROPIC_API_KEY$MCP_AUTH_TOKEN$DATABASE_URL$OTHER]\" > saw";
        let mut call = lab.command(&[&["call"], flags, &["--", "sh", "-c", script]].concat());
        call.envs([("ANTHROPIC_API_KEY", "a"), ("MCP_AUTH_TOKEN", "b"), ("DATABASE_URL", "c"), ("OTHER", "d")]);
        run(call, "").exits(2);
        lab.read("saw")
    };
    assert_eq!(child_saw(&[]), "[d]\n");
    assert_eq!(child_saw(&["--env", "DATABASE_URL"]), "[cd]\n");
}

#[cfg(unix)]
#[test]
fn no_grandchild_outlives_a_signal() {
    use std::io::Read;

    use nix::sys::signal::{Signal, kill};
    use nix::unistd::Pid;

    for signal in [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP] {
        let lab = Lab::new();
        assert!(lab.program("mkfifo").arg("alive").status().unwrap().success());
        let script = "trap '' INT TERM HUP; sleep 600 > alive & wait";
        let mut call = lab.command(&["call", "--", "sh", "-c", script]).spawn().unwrap();
        // Opening waits for the grandchild, and reading ends only when it is gone.
        let mut alive = std::fs::File::open(lab.path("alive")).unwrap();
        kill(Pid::from_raw(call.id() as i32), signal).unwrap();
        assert_eq!(call.wait().unwrap().code(), Some(128 + signal as i32));
        let (gone, is_gone) = std::sync::mpsc::channel();
        std::thread::spawn(move || gone.send(alive.read(&mut [0]).unwrap()));
        assert_eq!(is_gone.recv_timeout(std::time::Duration::from_secs(60)), Ok(0));
    }
}

#[cfg(unix)]
#[test]
fn the_wait_for_a_start_can_be_set_in_each_command_that_opens_a_server() {
    for command in [&["call"][..], &["load", "any_tool"], &["fuzz"], &["diff", "new.ndjson", "--update"]] {
        let silent = ["--start-timeout", "200ms", "--", "sh", "-c", "cat > heard"];
        Lab::new().run(&[command, &silent].concat()).exits(2).says("within 0.2 s");
    }
}

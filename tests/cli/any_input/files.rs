//! Files as people save them, and addresses as they type them.

use serde_json::json;

use crate::support::{BINARY, Lab, project, run, start_listening};

/// As Notepad saves a text, and as Windows PowerShell does.
fn as_saved(text: &str) -> [Vec<u8>; 2] {
    let windows = format!("\u{feff}\r\n{}\r\n", text.replace('\n', "\r\n"));
    [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into()]
}

fn stored(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap().replace("\r\n", "\n")
}

#[test]
fn settings_and_a_server_list_name_the_same_folder_however_they_were_saved() {
    let entry = json!({"command": BINARY, "args": ["serve"], "env": {"MCP_DATA_DIR": "${FOLDER}"}});
    let servers = format!("// mine\n{{\"mcpServers\": {{\n\"a\": {entry}, /* last */\n}},}}");
    for (settings, servers) in as_saved("# datos\n\n$env:FOLDER = 'mis años'").into_iter().zip(as_saved(&servers)) {
        let lab = Lab::new();
        lab.write(".env", settings);
        lab.write("mis servidores.json", servers);
        lab.run(&["call", "list_rooms", "--server", "a", "--config", "mis servidores.json"]).exits(0);
        assert!(lab.path("mis años/rooms.json").exists());
    }
}

#[test]
fn a_setting_that_powershell_appended_is_not_lost_in_silence() {
    let lab = Lab::new();
    let appended = "MCP_RESERVATIONS_MODE=remote\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    lab.write(".env", b"PORT=1\r\n".iter().copied().chain(appended).collect::<Vec<_>>());
    lab.run(&["call"]).exits(2).says(".env").says("line 2 is not UTF-8");
}

#[test]
fn a_script_its_snapshot_and_a_baseline_hold_however_they_were_saved() {
    let files = ["script-v1.yaml", "script-v1.snap.json", "baseline-v1.yaml"];
    for form in 0..2 {
        let lab = Lab::new();
        for name in files {
            lab.write(name, &as_saved(&stored(&format!("tests/stored/{name}")))[form]);
        }
        let mut command = lab.command(&["conform", "--session", files[0], "--baseline", files[2], "--format=json"]);
        command.arg("--server=builtin").env("CI", "1");
        let report = run(command, "").json();
        let steps = report["steps"].as_array().unwrap();
        assert!(steps.len() > 8 && steps.iter().all(|step| step["status"] == "pass"), "{steps:?}");
    }
}

#[test]
fn a_key_log_and_a_transcript_give_the_same_report_however_they_were_saved() {
    let lab = Lab::new();
    let messages = |keys: &[u8], log: &[u8]| {
        lab.write("keys", keys);
        lab.write("log", log);
        let capture = project("fixtures/demo.pcap");
        let report = lab.run(&["correlate", &capture, "--keylog=keys", "--log=log", "--format=json"]).exits(0).json();
        let messages = report["messages"].as_array().unwrap().iter();
        messages.map(|message| json!([message["id"], message["frames"], message["confidence"]])).collect::<Vec<_>>()
    };
    let (keys, log) = (stored("fixtures/demo.keylog"), stored("fixtures/demo.ndjson"));
    let clean = messages(keys.as_bytes(), log.as_bytes());
    assert_eq!(clean[0][2], "exact");
    let local = regex::Regex::new(r#"("timestamp":"[0-9-]+)T([0-9:.]+)Z"#).unwrap().replace_all(&log, "$1 $2");
    assert_ne!(local, log);
    for (keys, log) in as_saved(&keys).into_iter().zip(as_saved(&local)) {
        assert_eq!(messages(&keys, &log), clean);
    }
}

#[test]
fn an_address_may_lack_its_scheme_and_path_wherever_it_is_typed() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http_with_token("the-rooms-token");
    let bare = url.trim_start_matches("http://").trim_end_matches("/mcp");
    lab.write(
        ".env",
        format!("MCP_RESERVATIONS_MODE=REMOTE\nMCP_RESERVATIONS_URL={bare}\nMCP_AUTH_TOKEN=the-rooms-token"),
    );
    lab.run(&["call", "--server", "reservations", "list_rooms"]).exits(0).prints("room-001");
    lab.run(&["call", bare, "list_rooms"]).exits(0).prints("room-001");
    lab.run(&["capture-demo", bare]).exits(0).prints("list_rooms");
    lab.run(&["conform", bare, "--only", "jsonrpc"]).exits(0);

    std::fs::remove_file(lab.path(".env")).unwrap();
    let (_proxy, through) = start_listening(lab.command(&["record", "--out", "log", bare, "--listen", "0"]));
    lab.run(&["call", &through, "list_rooms", "-H", "Authorization: Bearer the-rooms-token"]).exits(0);
}

#[test]
fn no_output_replaces_the_transcript_that_it_is_made_from() {
    let lab = Lab::new();
    lab.write("log", stored("fixtures/demo.ndjson"));
    for words in [&["log", "log"][..], &["diff", "log", "log"], &["script", "log", "--force"]] {
        lab.run(&[words, &["--out", "./log"]].concat()).exits(2).says("would replace");
    }
    assert_eq!(lab.read("log"), stored("fixtures/demo.ndjson"));
}

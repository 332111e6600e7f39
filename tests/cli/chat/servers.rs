//! The servers: which are used, and what their failures cost.

use std::process::Command;

use serde_json::{Value, json};

use super::stand_in::{KEY, StandIn, say, use_tool};
use super::tool_server::{ToolServer, reading, writing};
use super::{chat, chat_with, results, tool_names};
use crate::support::{BINARY, Lab, Ran, run};

const LOG: &str = "logs/mcp_interactions.log";

/// Books a room, and checks what the model and the log were given.
fn book(lab: &Lab, logged_as: &str, prepare: impl FnOnce(&mut Command)) -> (Ran, Value) {
    let booking = json!({"room_id": "room-001", "date": "2099-03-02", "start_time": "15:00", "end_time": "16:00",
        "reserved_by": "Ana Muñoz", "title": "Reunión"});
    let api = StandIn::new([
        use_tool("reservations__list_rooms", json!({})),
        use_tool("reservations__create_reservation", booking),
        say("Reservada."),
    ]);
    let mut command = chat(lab, &api, &["--yes"]);
    prepare(&mut command);
    let ran = run(command, "reserva una sala para 10 personas\n").exits(0).prints("Reservada.");
    let last = api.finish().pop().unwrap();
    assert!(results(&last)[0].contains("Sala Atitlán") && results(&last)[1].contains("RES-"), "{:?}", results(&last));
    let calls = lab.read_lines(LOG).into_iter().filter(|line| line["method"] == "tools/call");
    assert_eq!(calls.filter(|line| line["server"] == logged_as).count(), 4);
    assert!(!lab.read(LOG).contains(KEY));
    (ran, last)
}

#[test]
fn a_local_booking_needs_neither_npx_nor_uvx() {
    let lab = Lab::new();
    let (ran, request) = book(&lab, "reservations", |command| {
        command.env("MCP_TIMEZONE", "UTC");
    });
    ran.says("filesystem is not available: `npx` was not found; install Node.js")
        .says("git is not available: `uvx` was not found; install uv");
    assert!(lab.read("data/reservations.json").contains("Ana Muñoz"));
    let system = request["system"].as_str().unwrap();
    assert!(system.contains("time zone is UTC") && system.contains("chatbot_workspace"), "{system}");
}

#[test]
fn a_remote_booking_lands_on_the_remote_server() {
    let (lab, remote) = (Lab::new(), Lab::new());
    let (_server, url) = remote.serve_http();
    book(&lab, "reservations_remote", |command| {
        command.env("MCP_RESERVATIONS_MODE", "REMOTE").env("MCP_RESERVATIONS_URL", url);
    });
    assert!(remote.read("data/reservations.json").contains("Ana Muñoz"));
    assert!(!lab.path("data").exists());
}

#[test]
fn a_bad_mode_is_a_configuration_error() {
    let (lab, api) = (Lab::new(), StandIn::new([]));
    for (mode, why) in [("cloud", "must be `local` or `remote`"), ("remote", "MCP_RESERVATIONS_URL is not set")] {
        let mut command = chat(&lab, &api, &[]);
        command.env("MCP_RESERVATIONS_MODE", mode);
        run(command, "").exits(2).says(why);
    }
}

#[test]
fn a_sleeping_host_is_waited_for_in_view() {
    let server = ToolServer::new([reading("list_rooms")]);
    server.sleep_for(1);
    let (lab, api) = (Lab::new(), StandIn::new([say("Hola.")]));
    let mut command = chat(&lab, &api, &[]);
    command.env("MCP_RESERVATIONS_MODE", "remote").env("MCP_RESERVATIONS_URL", server.url());
    run(command, "hola\n").exits(0).says("reservations: the server is waking");
    assert_eq!(tool_names(&api.finish()[0]), ["reservations__list_rooms"]);
}

#[test]
fn a_write_of_unknown_fate_is_not_sent_again_even_if_the_model_insists() {
    let server = ToolServer::new([writing("book")]);
    let attempt = || use_tool("t__book", json!({"status": 502}));
    let api = StandIn::new([attempt(), attempt(), say("Please check.")]);
    run(chat_with(&Lab::new(), &api, server.config(), &["--yes"]), "go\n").exits(0).says("It is not known whether");
    assert_eq!(server.calls().len(), 1);
    assert!(results(&api.finish()[2])[1].starts_with("Not run"));
}

#[test]
fn a_config_file_gives_exactly_its_servers_and_a_bad_one_costs_only_itself() {
    let (lab, api) = (Lab::new(), StandIn::new([say("Hi.")]));
    let servers = json!({
        "my rooms": {"command": "${OUR_BINARY}", "args": ["serve"], "env": {"MCP_DATA_DIR": "elsewhere"}},
        "unset": {"command": "${NOT_SET}"},
        "dies": {"command": BINARY, "args": ["no-such-command"]},
    });
    let mut command = chat_with(&lab, &api, servers, &[]);
    command.env("OUR_BINARY", BINARY);
    run(command, "hi\n").exits(0).says("NOT_SET is not set").says("dies is not available").says("no-such-command");
    let request = &api.finish()[0];
    assert!(tool_names(request).contains(&"my_rooms__list_rooms"));
    assert!(tool_names(request).iter().all(|name| name.starts_with("my_rooms__")));
    assert!(lab.path("elsewhere").exists() && !lab.path("sandbox").exists());
}

#[test]
fn urls_and_a_command_add_servers_under_names_of_their_own() {
    let (first, second) = (ToolServer::new([reading("a")]), ToolServer::new([reading("b")]));
    let (lab, api) = (Lab::new(), StandIn::new([use_tool("127_0_0_1-2__b", json!({})), say("Done.")]));
    let args = [&*first.url(), &second.url(), "--env", "MCP_DATA_DIR=elsewhere", "--", BINARY, "serve"];
    run(chat(&lab, &api, &args), "go\n/call 127.0.0.1.a\n/call mcp-lab.list_rooms\n").exits(0).prints("Sala Maya");
    let request = &api.finish()[0];
    for name in ["reservations__list_rooms", "127_0_0_1__a", "mcp-lab__list_rooms"] {
        assert!(tool_names(request).contains(&name), "{name}");
    }
    assert_eq!((first.calls().len(), second.calls().len()), (1, 1));
    assert!(lab.path("elsewhere").exists());
}

#[test]
fn a_token_is_not_shared_among_urls_and_a_program_is_no_url() {
    let (lab, api) = (Lab::new(), StandIn::new([]));
    run(chat(&lab, &api, &["localhost:1", "localhost:2", "-H", "X-Key: k"]), "").exits(2).says("all 2 URLs");
    run(chat(&lab, &api, &["python server.py"]), "").exits(2).says("put its command after `--`");
}

#[test]
fn the_revision_decides_whether_the_log_has_a_handshake() {
    for (args, opening) in [(&[][..], "server/discover"), (&["--revision", "2025-11-25"], "initialize")] {
        let lab = Lab::new();
        run(chat(&lab, &StandIn::new([]), args), "/log\n").exits(0).prints(opening);
        assert_eq!(lab.read(LOG).contains("notifications/initialized"), opening == "initialize");
    }
}

#[test]
fn a_write_under_git_is_refused_for_the_model_and_for_call() {
    let server = ToolServer::new([writing("write_file")]);
    let api = StandIn::new([use_tool("t__write_file", json!({"path": ".git/config"})), say("No.")]);
    let lab = Lab::new();
    let command = chat_with(&lab, &api, server.config(), &["--yes"]);
    run(command, "go\n/call write_file path=.git/config\n").exits(0).says("error: not run: nothing under .git");
    assert!(results(&api.finish()[1])[0].starts_with("Not run: nothing under .git"));
    assert_eq!(server.calls().len(), 0);
}

#[cfg(unix)]
#[test]
fn a_crashed_server_is_started_again_and_never_sees_the_key() {
    // On its first run the server's input ends at the first call, so it leaves without answering.
    let script = r#"echo "$ANTHROPIC_API_KEY" > seen
        if [ -e crashed ]; then exec "$0" serve; fi
        : > crashed
        while read -r line; do case $line in *tools/call*) break;; esac; printf '%s\n' "$line"; done | "$0" serve"#;
    let servers = json!({"r": {"command": "/bin/sh", "args": ["-c", script, BINARY]}});
    let (lab, api) = (Lab::new(), StandIn::new([use_tool("r__list_rooms", json!({})), say("Three.")]));
    run(chat_with(&lab, &api, servers, &[]), "rooms?\n").exits(0).says("r has stopped; starting it again");
    assert!(results(&api.finish()[1])[0].contains("Sala Atitlán"));
    assert_eq!(lab.read("seen"), "\n");
}

#[test]
fn the_transcript_can_go_to_another_file() {
    let (lab, api) = (Lab::new(), StandIn::new([say("Hello")]));
    let command = chat(&lab, &api, &["--server", "builtin", "--transcript", "talk.ndjson"]);
    run(command, "hi\n").exits(0);
    assert!(lab.read("talk.ndjson").contains("tools/list") && !lab.path(LOG).exists());
}

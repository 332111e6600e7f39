//! The questions for `${input:NAME}`.

use nix::sys::termios::{LocalFlags, tcgetattr};
use serde_json::json;

use super::{SECRET, server};
use crate::pty::Terminal;
use crate::support::Lab;

fn lab_with_inputs() -> Lab {
    let inputs = json!([
        {"id": "word", "description": "The word", "password": true},
        {"id": "size", "type": "pickString", "options": ["small", {"label": "Large", "value": "big"}]},
        {"id": "kind", "default": "rooms"},
        {"id": "unused", "description": "Never asked"},
    ]);
    let servers = json!({
        "s": server("${input:word}/${input:size}/${input:kind}/${input:word}"),
        "t": server("${input:word}"),
        "other": server("${input:unused}"),
    });
    let lab = Lab::new();
    lab.write(".vscode/mcp.json", json!({"inputs": inputs, "servers": servers}).to_string());
    lab
}

/// The question is shown just before the terminal stops its echo, which is sooner than a person can type.
fn answer(terminal: &mut Terminal, question: &str, keys: &str) -> String {
    let shown = terminal.until(question);
    while tcgetattr(&terminal.keys).unwrap().local_flags.contains(LocalFlags::ECHO) {
        std::thread::yield_now();
    }
    terminal.on("", keys);
    shown
}

#[test]
fn each_input_of_the_entry_is_asked_for_once_and_a_password_is_hidden() {
    let lab = lab_with_inputs();
    let mut terminal = Terminal::open(lab.command(&["chat", "--server", "s", "--server", "t"]));
    let mut shown = answer(&mut terminal, "The word (hidden): ", &format!("{SECRET}\r"));
    shown += &answer(&mut terminal, "size: ", "7\r");
    shown += &answer(&mut terminal, "size: ", "2\r");
    shown += &answer(&mut terminal, "kind [rooms]: ", "\r");
    shown += &terminal.until("\x1b[?2004h");
    terminal.on("> ", "/call s.list_rooms\r").until("room-001");
    assert!(shown.contains("2. Large") && !shown.contains("sesame") && !shown.contains("Never"), "{shown}");
    assert!(lab.path(&format!("{SECRET}/big/rooms/{SECRET}")).is_dir());
}

#[test]
fn ctrl_c_ends_the_command_and_servers_asks_nothing() {
    let lab = lab_with_inputs();
    let mut terminal = Terminal::open(lab.command(&["call", "--server", "t"]));
    answer(&mut terminal, "(hidden): ", "\x03");
    assert_eq!(terminal.program.0.wait().unwrap().code(), Some(130));
    assert!(tcgetattr(&terminal.keys).unwrap().local_flags.contains(LocalFlags::ECHO));
    Terminal::open(lab.command(&["servers"])).until("3 servers, 0 ready");
}

//! The chat on a pseudo-terminal, as a person uses it.

use std::sync::mpsc;

use nix::sys::signal::{Signal, kill};
use nix::sys::termios::{LocalFlags, tcgetattr};
use nix::unistd::Pid;
use serde_json::json;

use super::stand_in::{KEY, StandIn, Step, say, tool_use, use_tool};
use super::tool_server::{ToolServer, reading, writing};
use super::{chat_with, outline, results};
use crate::pty::{PATIENCE, Terminal};
use crate::support::Lab;

const APPROVAL: &str = "[a]lways: ";

impl Terminal {
    /// Types at the next fresh prompt, which the editor opens by turning bracketed paste on.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> &mut Self {
        self.on("\x1b[?2004h", "").on("> ", keys)
    }

    /// Ctrl-C while no line is being edited, when it comes as a signal.
    fn interrupt(&mut self) -> &mut Self {
        kill(Pid::from_raw(self.program.0.id().cast_signed()), Signal::SIGINT).unwrap();
        self.on("interrupted", "")
    }

    fn leave(&mut self) {
        assert_eq!(self.enter("\x04").program.0.wait().unwrap().code(), Some(0));
        assert!(tcgetattr(&self.keys).unwrap().local_flags.contains(LocalFlags::ECHO | LocalFlags::ICANON));
    }
}

#[test]
fn a_write_shows_its_arguments_and_asks() {
    let server = ToolServer::new([reading("look"), writing("save")]);
    let save = |n: u8| tool_use("t__save", json!({"n": n, "text": "first\nlast"}));
    let calls = vec![tool_use("t__look", json!({})), save(1), save(2), save(3), save(4)];
    let (lab, api) = (Lab::new(), StandIn::new([Step::Reply(calls, "tool_use"), say("It is **done**.")]));
    let mut terminal = Terminal::open(chat_with(&lab, &api, server.config(), &[]));
    terminal.enter("go\r").on("first", "").on("last", "").on(APPROVAL, "n\r");
    terminal.on("n: 2", "").on(APPROVAL, "sí\r").on("n: 3", "").on(APPROVAL, "a\r");
    terminal.on("It is \x1b[1mdone\x1b[0m.", "").leave();
    let ran: Vec<_> = server.calls().iter().map(|call| call[1]["n"].as_u64()).collect();
    assert_eq!(ran, [None, Some(2), Some(3), Some(4)]);
    api.finish();
}

#[test]
fn ctrl_c_ends_the_turn_and_leaves_the_history_valid() {
    let server = ToolServer::new([writing("save")]);
    let (arrived, has_arrived) = mpsc::channel();
    let calls = vec![tool_use("t__save", json!({})), tool_use("t__save", json!({}))];
    let (lab, api) = (Lab::new(), StandIn::new([Step::Hang(arrived), Step::Reply(calls, "tool_use"), say("Here.")]));
    let mut terminal = Terminal::open(chat_with(&lab, &api, server.config(), &[]));
    terminal.enter("one\r");
    has_arrived.recv_timeout(PATIENCE).unwrap();
    terminal.interrupt().enter("two\r").on(APPROVAL, "\x03").on("interrupted", "");
    terminal.enter("half a line\x03").on("To leave", "").enter("three\r").on("Here.", "").leave();
    let last = &api.finish()[2];
    assert_eq!(outline(last), ["two", "thinking + tool_use + tool_use", "tool_result + tool_result", "three"]);
    assert_eq!(server.calls().len(), 0);
}

#[test]
fn an_interrupted_write_is_reported_as_in_doubt() {
    let server = ToolServer::new([writing("save")]);
    let calls = vec![tool_use("t__save", json!({"hang": true})), tool_use("t__save", json!({}))];
    let (lab, api) = (Lab::new(), StandIn::new([Step::Reply(calls, "tool_use"), say("I will check.")]));
    let mut terminal = Terminal::open(chat_with(&lab, &api, server.config(), &["--yes"]));
    // The spinner names the tool once the call has begun.
    terminal.enter("go\r").on("t.save", "").interrupt().enter("well?\r").on("check.", "").leave();
    let last = &api.finish()[1];
    assert!(results(last)[0].starts_with("It is not known whether") && results(last)[1].starts_with("Not run"));
}

#[test]
fn a_servers_form_is_put_to_the_user() {
    let server = ToolServer::new([reading("ask")]);
    let fields = json!({"people": {"type": "integer", "maximum": 20}, "room": {"type": "string", "enum": ["A", "B"]}});
    let ask = || use_tool("t__ask", json!({"form": {"message": "Which?", "requestedSchema": {"properties": fields}}}));
    let (lab, api) = (Lab::new(), StandIn::new([ask(), ask(), ask(), say("Thanks.")]));
    let mut terminal = Terminal::open(chat_with(&lab, &api, server.config(), &[]));
    terminal.enter("go\r").on("Which?", "").on("[n]o: ", "y\r").on("optional): ", "21\r").on("maximum", "");
    terminal.on("optional): ", "10\r").on("2. B", "").on("optional): ", "2\r").on("change them: ", "y\r");
    terminal.on("Which?", "").on("[n]o: ", "n\r").on("Which?", "").on("[n]o: ", "\x03").on("Thanks.", "").leave();
    let accepted = r#"{"action":"accept","content":{"people":10,"room":"B"}}"#;
    assert_eq!(results(&api.finish()[3]), [accepted, r#"{"action":"decline"}"#, r#"{"action":"cancel"}"#]);
}

#[test]
fn the_prompt_does_not_wait_for_servers_and_remembers_without_the_key() {
    let (lab, api) = (Lab::new(), StandIn::new([]));
    let silent = json!({"slow": {"command": "/bin/sh", "args": ["-c", "while read -r line; do :; done"]}});
    let mut terminal = Terminal::open(chat_with(&lab, &api, silent.clone(), &[]));
    terminal.enter(&format!("/help {KEY}\r")).enter("/ser\t\r").on(": starting", "").leave();
    assert!(lab.read("logs/chat_history.txt").contains("/help [REDACTED]"));
    Terminal::open(chat_with(&lab, &api, silent, &[])).enter("\x1b[A\r").on(": starting", "").leave();
}

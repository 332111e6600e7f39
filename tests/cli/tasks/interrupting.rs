//! Ctrl-C cancels the task that a command is waiting for.

use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::mock::{BOTH, TaskServer};
use crate::support::{Lab, Running};

fn assert_cancels(words: &[&str]) {
    assert_cancels_after("tasks/get", words);
}

fn assert_cancels_after(method: &str, words: &[&str]) {
    for revision in BOTH {
        let (lab, server) = (Lab::new(), TaskServer::new());
        lab.write("endless.yaml", "steps:\n  - call: endless\n");
        let input = std::fs::File::open(lab.write("input.txt", "/call endless\n")).unwrap();
        let mut command = lab.command(&[words[0], &server.url(), revision, "--timeout=600"]);
        command.args(&words[1..]).stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
        // The chat must start none of its usual servers.
        command.env("PATH", lab.path("no programs"));
        let mut running = Running(command.spawn().unwrap());
        while server.count(method) == 0 {
            assert!(running.0.try_wait().unwrap().is_none(), "{words:?} {revision} has ended");
            std::thread::sleep(Duration::from_millis(20));
        }
        kill(Pid::from_raw(running.0.id().cast_signed()), Signal::SIGINT).unwrap();
        assert_eq!((running.0.wait().unwrap().code(), server.tasks()), (Some(130), (1, 1)), "{words:?} {revision}");
    }
}

#[test]
fn call_cancels() {
    assert_cancels(&["call", "endless"]);
}

#[test]
fn call_cancels_a_task_that_has_yet_to_be_named() {
    assert_cancels_after("tools/call", &["call", "late"]);
}

#[test]
fn a_script_cancels() {
    assert_cancels(&["conform", "--session=endless.yaml"]);
}

#[test]
fn the_probes_cancel() {
    assert_cancels(&["conform", "--only=tasks/,ext-tasks/", "--tools=!*", "--tools=endless"]);
}

#[test]
fn fuzz_cancels() {
    assert_cancels(&["fuzz", "--tools=!*", "--tools=endless"]);
}

#[test]
fn load_cancels() {
    assert_cancels(&["load", "endless", "-c1"]);
}

#[test]
fn chat_cancels() {
    assert_cancels(&["chat"]);
}

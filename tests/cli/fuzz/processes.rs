//! Faults that only a process can have. Each is our own server behind a filter that spoils one kind of call.

use std::io::Read;
use std::process::Stdio;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::{fuzz, outlines};
use crate::support::{BINARY, Lab, Running};

const ONE_TOOL: [&str; 3] = ["--tools=!*", "--tools=find_available_rooms", "--revision=2025-11-25"];

/// Runs `action` for each line that has a leap day, before the server gets it.
fn spoiled(action: &str) -> String {
    let step = format!("case $line in *-02-29*) {action};; esac");
    format!("exec 3>&1; while IFS= read -r line; do {step}; printf '%s\\n' \"$line\"; done | \"$0\" serve")
}

fn report_with(action: &str, status: i32) -> Value {
    let flags = [&ONE_TOOL[..], &["--calls=60", "--timeout=2"]].concat();
    fuzz(&Lab::new(), &flags, &["--", "sh", "-c", &spoiled(action), BINARY]).exits(status).json()
}

#[test]
fn a_dead_server_is_started_again_and_its_last_words_are_shown() {
    let report = report_with("echo 'fatal: no such day' >&2; exit", 1);
    assert_eq!(outlines(&report), ["crash: find_available_rooms"]);
    let finding = &report["findings"][0];
    assert!(finding["confirmed"] == true && finding["count"].as_u64() > Some(1), "{finding}");
    assert!(finding["stderr"].to_string().contains("fatal: no such day"), "{finding}");
    assert_eq!(report["tools"].as_array().unwrap().iter().filter_map(|tool| tool["calls"].as_u64()).sum::<u64>(), 60);
}

#[test]
fn a_line_that_is_no_message_is_a_protocol_fault() {
    assert_eq!(outlines(&report_with("echo 'a leap day!' >&3", 1)), ["protocol: find_available_rooms"]);
}

#[test]
fn no_answer_is_a_hang_only_if_it_happens_again() {
    assert_eq!(outlines(&report_with("continue", 1)), ["hang: find_available_rooms"]);
    let once = report_with("mkdir seen 2> /dev/null && continue", 0);
    assert!(outlines(&once).is_empty() && once["notes"].to_string().contains("did not happen again"), "{once}");
}

#[test]
fn an_interrupted_run_still_reports_what_it_has_found() {
    let (lab, script) = (Lab::new(), spoiled("echo oops >&3; [ -d first ] && touch second; mkdir -p first"));
    let mut command = lab.command(&[&["fuzz", "--time=600", "--format=json"], &ONE_TOOL[..]].concat());
    let mut running =
        Running(command.args(["--", "sh", "-c", &script, BINARY]).stdout(Stdio::piped()).spawn().unwrap());
    while !lab.path("second").exists() {
        assert!(running.0.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    kill(Pid::from_raw(running.0.id().cast_signed()), Signal::SIGINT).unwrap();
    let mut output = String::new();
    running.0.stdout.take().unwrap().read_to_string(&mut output).unwrap();
    let report: Value = serde_json::from_str(&output).unwrap();
    assert_eq!(outlines(&report), ["protocol: find_available_rooms"]);
    assert_eq!(
        (&report["cut_short"], running.0.wait().unwrap().code()),
        (&"the run was interrupted".into(), Some(130))
    );
}

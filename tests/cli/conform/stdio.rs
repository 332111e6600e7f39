//! Our own server behind a shell script that spoils it in one way.

use std::io::Read;
use std::time::Duration;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use super::{assert_passed, conform, findings, message_of};
use crate::support::{BINARY, Lab};

/// In the script, `serve` is our server. `--only` keeps its sessions from running.
fn check(lab: &Lab, flags: &[&str], script: &str) -> Value {
    let script = format!("serve() {{ \"$0\" serve; }}; {script}");
    conform(lab, &[flags, &["--only", "*", "--", "sh", "-c", &script, BINARY]].concat())
}

/// Runs `step` on each `$line` before the server gets it.
fn on_input(step: &str) -> String {
    format!("while IFS= read -r line; do {step}; printf '%s\\n' \"$line\"; done | serve")
}

const HANDSHAKE: [&str; 2] = ["--revision", "2025-11-25"];

#[test]
fn a_crash_is_one_finding_and_the_rest_runs_on_a_fresh_process() {
    let report = check(&Lab::new(), &HANDSHAKE, &on_input("case $line in *mcp-lab/no-such-method*) exit;; esac"));
    assert_eq!(findings(&report), ["jsonrpc/unknown-method-error"]);
    assert_passed(&report, &["jsonrpc/id-accepted", "tools/structured-matches-schema"]);
}

#[test]
fn a_process_that_dies_of_a_long_line_or_an_unknown_version_is_found_out() {
    let report = check(&Lab::new(), &HANDSHAKE, &on_input("[ ${#line} -gt 65536 ] && exit"));
    assert_eq!(findings(&report), ["jsonrpc/request-answered"]);
    let report = check(&Lab::new(), &HANDSHAKE, &on_input("case $line in *1999-01-01*) exit;; esac"));
    assert_eq!(findings(&report), ["lifecycle/version-counteroffer"]);
}

#[test]
fn a_server_that_runs_only_once_at_a_time_gets_the_same_verdicts() {
    let verdicts = |script: &str| {
        // A process that waits for its turn is given up after the timeout.
        let script = format!("serve() {{ \"$0\" serve; }}; {script}");
        let report =
            Lab::new().run(&["conform", "--format", "json", "--only", "*", "--", "sh", "-c", &script, BINARY]).json();
        let checks = report["checks"].as_array().unwrap().iter();
        checks.map(|check| format!("{} {} {}", check["id"], check["revision"], check["status"])).collect::<Vec<_>>()
    };
    let spoiled = on_input("case $line in *1999-01-01*clientInfo*) exit;; esac");
    let expected = verdicts(&spoiled);
    assert!(expected.iter().any(|verdict| verdict.ends_with("\"fail\"")));
    let second_leaves = format!("mkdir lock || exit 1; {spoiled}; rmdir lock");
    let second_waits =
        format!("until mkdir lock 2> /dev/null; do sleep 0.1; done; trap 'rmdir lock' EXIT TERM; {spoiled}");
    for script in [second_leaves, second_waits] {
        let found = verdicts(&script);
        assert_eq!(
            found.iter().filter(|verdict| !expected.contains(verdict)).collect::<Vec<_>>(),
            [&""; 0],
            "{script}"
        );
        assert_eq!(found.len(), expected.len());
    }
}

#[test]
fn a_server_whose_new_process_ends_the_old_one_is_not_accused() {
    let take_over = r#"until mkdir lock; do sleep 0.01; done; [ -f pid ] && kill -9 "$(cat pid)"; echo $$ > pid; rmdir lock
        exec "$0" serve"#;
    assert_eq!(findings(&check(&Lab::new(), &HANDSHAKE, take_over)), [""; 0]);
}

#[test]
fn faults_behind_a_broken_handshake_are_named_too() {
    let script = r#"serve | sed -u 's/"protocolVersion":"2025-11-25"/"protocolVersion":"2024-08-01"/; s/"inputSchema"/"input_schema"/g'"#;
    let report = check(&Lab::new(), &HANDSHAKE, script);
    assert_eq!(findings(&report), ["lifecycle/version-counteroffer", "tools/list-result-shape"]);
}

#[test]
fn a_batch_that_is_refused_at_once_is_not_waited_for() {
    let lab = Lab::new();
    let script = on_input("case $line in '['*) line='{';; esac");
    let report = check(&lab, &["--revision", "2025-03-26", "--transcript", "a.log"], &script);
    assert_eq!(findings(&report), ["batch/received"]);
    assert!(message_of(&report, "batch/received").starts_with("a batch was refused as a whole"));
    assert!(!lab.read("a.log").contains("\"timeout\""));
}

#[test]
fn the_evidence_for_a_stray_line_shows_the_input_that_drew_it() {
    let script = format!("exec 3>&1; {}", on_input("case $line in *'not JSON') echo 'Traceback' >&3;; esac"));
    let report = check(&Lab::new(), &HANDSHAKE, &script);
    assert!(message_of(&report, "stdio/stdout-only-messages").contains("this is not JSON"));
}

#[test]
fn a_response_that_is_not_json_is_not_also_a_missing_one() {
    let report = check(&Lab::new(), &HANDSHAKE, r#"serve | sed -u 's/"structuredContent":{/&"wait":NaN,/'"#);
    assert_eq!((findings(&report), &report["notes"]), (vec!["stdio/stdout-only-messages"], &serde_json::json!([])));
}

#[test]
fn a_reader_that_keeps_a_carriage_return_is_told_which_client_that_breaks() {
    let spoil = on_input(r#"case $line in *"$(printf '\r')") line='{';; esac"#);
    let report = check(&Lab::new(), &HANDSHAKE, &spoil);
    assert_eq!(findings(&report), ["jsonrpc/request-answered"]);
    assert!(message_of(&report, "jsonrpc/request-answered").starts_with("sent with CR LF at its end"));
}

#[test]
fn stdout_is_watched_from_the_first_byte_to_the_exit() {
    for script in ["echo ready; serve", "serve; echo goodbye"] {
        assert_eq!(findings(&check(&Lab::new(), &[], script)), ["stdio/stdout-only-messages"], "{script}");
    }
}

#[test]
fn a_server_that_answers_under_one_id_is_still_checked_to_the_end() {
    let report = check(&Lab::new(), &HANDSHAKE, r#"serve | sed -u 's/"id":[0-9][0-9]*,"result"/"id":1,"result"/'"#);
    assert_eq!(findings(&report), ["jsonrpc/id-echoed"]);
    assert_passed(&report, &["tools/structured-matches-schema"]);
}

#[test]
fn a_server_that_writes_no_newline_is_told_so() {
    let script = r#""$0" serve | while IFS= read -r line; do printf %s "$line"; done"#;
    let ran = Lab::new().run(&["conform", "--timeout", "1", "--", "sh", "-c", script, BINARY]);
    ran.exits(1).prints("fail[stdio/one-line-per-message]").prints("Incomplete");
}

#[test]
fn a_server_that_never_starts_is_one_error_with_its_last_words() {
    let lab = Lab::new();
    let ran = lab.run(&["conform", "--", "sh", "-c", "echo 'no module named mcp' >&2; exit 3"]);
    assert_eq!(ran.exits(2).says("status 3").says("no module named mcp").stdout, "");
    lab.run(&["conform", "--", "sh", "-c", "echo 'Usage: notes FOLDER'; exit 1"]).exits(2).says("Usage: notes FOLDER");
    let ran = lab.run(&["conform", "--timeout", "0.2", "--start-timeout", "0.2", "--", "sh", "-c", "cat > heard"]);
    assert_eq!(ran.exits(2).says("raise --start-timeout").stdout, "");
}

#[test]
fn a_correct_server_is_started_five_times_for_both_eras() {
    let lab = Lab::new();
    assert_eq!(findings(&check(&lab, &[], "echo >> starts; serve")), [""; 0]);
    assert_eq!(lab.read("starts").lines().count(), 5);
}

#[test]
fn no_grandchild_outlives_a_run_or_an_interruption() {
    for (rest, signal, status) in [("exec \"$0\" serve", None, 0), ("wait", Some(Signal::SIGINT), 130)] {
        let lab = Lab::new();
        assert!(lab.program("mkfifo").arg("alive").status().unwrap().success());
        let script = format!("trap '' INT TERM HUP; exec 3> alive; sleep 600 > /dev/null 2>&1 & {rest}");
        let args =
            ["conform", "--timeout", "120", "--only", "ping", "--out", "report", "--", "sh", "-c", &script, BINARY];
        let mut command = lab.command(&args).stderr(std::process::Stdio::null()).spawn().unwrap();
        // Opening waits for the first child, and reading ends only when all who hold the pipe are gone.
        let mut alive = std::fs::File::open(lab.path("alive")).unwrap();
        signal.into_iter().for_each(|signal| kill(Pid::from_raw(command.id() as i32), signal).unwrap());
        assert_eq!(command.wait().unwrap().code(), Some(status));
        let (gone, is_gone) = std::sync::mpsc::channel();
        std::thread::spawn(move || gone.send(alive.read(&mut [0]).unwrap()));
        assert_eq!(is_gone.recv_timeout(Duration::from_secs(60)), Ok(0));
    }
}

#[test]
fn a_server_that_loses_lines_which_arrive_together_is_told_so() {
    let first_of_each_read = r#"while lines=$(dd bs=200000 count=1 2> /dev/null) && [ -n "$lines" ]; do
        printf '%s\n' "$lines" | head -n 1
    done | "$0" serve"#;
    let args =
        ["conform", "--revision", "2026-07-28", "--only", "jsonrpc/request-answered", "--timeout=2", "--no-calls"];
    let ran = Lab::new().run(&[&args[..], &["--", "sh", "-c", first_of_each_read, BINARY]].concat());
    ran.exits(1).prints("among several lines that arrive in one read");
}

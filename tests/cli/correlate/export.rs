//! `--export-log` makes a capture a transcript like any other.

use serde_json::Value;

use super::{Case, demo_log};
use crate::support::{Lab, project};

fn messages(lines: Vec<Value>) -> Vec<Value> {
    lines.into_iter().filter_map(|line| line.get("message").cloned()).collect()
}

#[test]
fn conform_diff_and_replay_accept_what_was_read_or_inferred() {
    for case in [Case::demo().without_log(), Case::demo().without_keys()] {
        let lab = Lab::new();
        case.run(&lab, &["--export-log", "found.ndjson"]).exits(0).says("wrote found.ndjson");
        assert_eq!(messages(lab.read_lines("found.ndjson")), messages(demo_log()));

        let checks = lab.run(&["conform", "--log", "found.ndjson", "--format", "json"]).exits(0).json();
        let passed =
            |id: &str| checks["checks"].as_array().unwrap().iter().any(|it| it["id"] == id && it["status"] == "pass");
        assert!(checks["checks"].as_array().unwrap().iter().any(|check| check["status"] == "pass"));
        // Only the keys show the HTTP around the messages.
        assert_eq!(passed("http/notification-202"), case.keys.is_some());

        lab.run(&["diff", &project("fixtures/demo.ndjson"), "found.ndjson"]).exits(0);
        let mock = crate::support::BINARY;
        lab.run(&["call", "list_rooms", "--", mock, "replay", "found.ndjson"]).exits(0).prints("Sala Atitlán");
    }
}

#[test]
fn with_no_message_no_file_is_written() {
    let lab = Lab::new();
    let case = Case::demo().without_keys().without_log();
    case.run(&lab, &["--export-log", "found.ndjson"]).exits(2).says("no message was found");
    assert!(!lab.path("found.ndjson").exists());
}

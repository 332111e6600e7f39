use super::*;
use crate::support::project;

const BOOK: &str = r#"
steps:
  - call: create_reservation
    arguments: {room_id: room-001, date: 2099-12-15, start_time: "10:00", end_time: "11:00", reserved_by: Ana, title: Plan}
    capture: {id: '$.result.content[0].text.reservation_id'}
    expect:
      $.result.structuredContent.title: Plan
  - call: list_reservations
cleanup:
  - call: cancel_reservation
    arguments:
      reservation_id: ${id}
"#;

fn in_ci(lab: &Lab, line: &str) -> Ran {
    let mut command = lab.command(&words(line));
    command.env("CI", "true");
    run(command, "")
}

fn bookings(lab: &Lab) -> usize {
    serde_json::from_str::<Vec<Value>>(&lab.read("data/reservations.json")).unwrap().len()
}

#[test]
fn a_snapshot_is_written_compared_and_updated_but_never_under_ci() {
    let lab = Lab::new();
    lab.write("book.yaml", BOOK);
    in_ci(&lab, "conform --server builtin --session book.yaml").exits(1).prints("no snapshot");
    assert!(!lab.path("book.snap.json").exists());
    run_words(&lab, "conform --session book.yaml").exits(0);
    let snapshot = lab.read("book.snap.json");
    assert!(snapshot.contains(r#""reservation_id": "<id:1>""#), "{snapshot}");

    let changed = snapshot.replacen("Ana", "Eva", 1);
    lab.write("book.snap.json", &changed);
    run_words(&lab, "conform --session book.yaml")
        .exits(1)
        .prints("$.result.content[0].text.reserved_by")
        .prints("Eva");
    in_ci(&lab, "conform --server builtin --session book.yaml --update").exits(1);
    assert_eq!(lab.read("book.snap.json"), changed);
    run_words(&lab, "conform --session book.yaml --update").exits(0);
    assert_eq!(lab.read("book.snap.json"), snapshot);
}

#[test]
fn an_update_keeps_the_answer_of_a_step_that_was_not_sent_whatever_its_name() {
    for name in ["log in".to_owned(), "log in with password=hunter2-x9".to_owned(), "long ".repeat(30) + "name"] {
        let lab = Lab::new();
        let script = |room: &str| {
            format!(
                "steps:\n  - call: list_rooms\n  - name: {name}\n    call: list_reservations\n    arguments: {{room_id: '{room}'}}\n"
            )
        };
        lab.write("rooms.yaml", script("room-001"));
        run_words(&lab, "conform --session rooms.yaml").exits(0);
        let snapshot = lab.read("rooms.snap.json");
        lab.write("rooms.yaml", script("[REDACTED]"));
        run_words(&lab, "conform --session rooms.yaml --update").exits(2).prints("never sent");
        assert_eq!(lab.read("rooms.snap.json"), snapshot, "{name}");
    }
}

#[test]
fn writes_must_be_allowed_and_clean_up_follows_a_failure() {
    let lab = Lab::new();
    lab.write("book.yaml", BOOK.replace("title: Plan\n", "title: Other\n"));
    let refused = run_words(&lab, "conform --session book.yaml --transcript sent -- LAB serve");
    refused.exits(2).says("cancel_reservation, create_reservation").says("--allow-writes");
    assert!(!lab.read("sent").contains("\"tools/call\""));
    let failed = run_words(&lab, "conform --session book.yaml --allow-writes --transcript sent -- LAB serve");
    failed.exits(1).prints("book.yaml:7").prints("$.result.structuredContent.title");
    assert!(lab.read("sent").contains("RES-0001") && !lab.path("book.snap.json").exists());
    assert_eq!(bookings(&lab), 0);
}

#[test]
fn a_recording_passes_with_new_ids_and_so_does_its_script() {
    let lab = Lab::new();
    record_booking(&lab);
    run_words(&lab, "conform --session booking.ndjson --allow-writes --transcript sent -- LAB serve").exits(0);
    assert!(lab.read("sent").contains(r#""arguments":{"reservation_id":"RES-0002"}"#));
    run_words(&lab, "script booking.ndjson --out tests/b.yaml").exits(0);
    assert!(lab.read("tests/b.yaml").contains("reservation_id: ${reservation_id}"));
    run_words(&lab, "script booking.ndjson --out tests/b.yaml").exits(2).says("--force");
    let (_server, url) = lab.serve_http();
    in_ci(&lab, &format!("conform {url} --session tests --allow-writes")).exits(0);

    lab.write("booking.ndjson", lab.read("booking.ndjson").replacen("Books meeting", "Books sitting", 1));
    run_words(&lab, "conform --session booking.ndjson").exits(1).prints("$.result.instructions");
}

#[test]
fn a_redacted_value_is_never_sent_and_a_script_takes_it_from_the_environment() {
    let lab = Lab::new();
    let login = call(1, "login", json!({"api_key": "[REDACTED]"}));
    write_transcript(&lab, "log", &[(login, text("welcome, [REDACTED]")), (call(2, "other", json!({})), text("ok"))]);
    let mock = "--allow-writes --transcript sent -- LAB replay log";
    run_words(&lab, &format!("conform --session log {mock}")).exits(2).prints("never sent");
    assert!(!lab.read("sent").contains("login") && lab.read("sent").contains("other"));

    run_words(&lab, "script log --out s.yaml").exits(0).says("${env.API_KEY}");
    run_words(&lab, &format!("conform --session s.yaml {mock}")).exits(2).says("API_KEY is not set");
    lab.write(".env", "API_KEY=first-secret");
    run_words(&lab, &format!("conform --session s.yaml {mock}")).exits(0);
    assert!(lab.read("sent").contains("login") && !lab.read("sent").contains("first-secret"));
    lab.write("s.yaml", lab.read("s.yaml").replace("API_KEY", "ANTHROPIC_API_KEY"));
    run_words(&lab, &format!("conform --session s.yaml {mock}")).exits(2).says("no script may send it");
}

#[test]
fn the_built_in_suite_runs_twice_beside_other_bookings_and_leaves_none() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    let slot = "room_id=room-001 date=2099-12-15 start_time=09:00 end_time=12:00 reserved_by=Ana title=Plan";
    run_words(&lab, &format!("call {url} create_reservation {slot}")).exits(0);
    run_words(&lab, &format!("conform {url} --session builtin")).exits(2).says("--allow-writes");
    for _ in 0..2 {
        run_words(&lab, &format!("conform {url} --session builtin --allow-writes")).exits(0);
        assert_eq!(bookings(&lab), 1);
    }
    let report = run_words(&lab, &format!("conform {url} --format json")).exits(0).json();
    let steps = report["steps"].as_array().unwrap();
    assert!(
        !steps.is_empty() && steps.iter().all(|step| step["session"] == "read-only demo" && step["status"] == "pass")
    );
}

#[test]
fn a_script_and_snapshot_of_version_1_hold_on_both_transports_and_in_both_eras() {
    let (lab, script) = (Lab::new(), project("tests/stored/script-v1.yaml"));
    for revision in ["2025-11-25", "2026-07-28"] {
        let mut command = lab.command(&["conform", "--server=builtin", "--revision", revision, "--session", &script]);
        command.env("CI", "1");
        run(command, "").exits(0);
    }
}

#[test]
fn a_mistake_in_a_script_is_shown_on_its_line_whatever_the_encoding() {
    let lab = Lab::new();
    let script = "\u{feff}steps:\r\n  - call: año\r\n    expects: {}\r\n";
    lab.write("a.yaml", script.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    run_words(&lab, "conform --session a.yaml").exits(2).says("a.yaml, line 3: unknown field `expects`");
}

#[test]
fn the_manuals_script_holds_when_the_server_mints_other_ids() {
    let lab = Lab::new();
    let manual = std::fs::read_to_string(project("docs/regression.md")).unwrap();
    lab.write("booking.yaml", manual.split("```yaml").nth(1).unwrap().split("```").next().unwrap());
    let line = "conform --session booking.yaml --allow-writes -- LAB serve";
    run_words(&lab, line).exits(0).says("written to booking.snap.json");
    in_ci(&lab, line).exits(0);
}

#[test]
fn finding_the_servers_path_is_no_fault_of_its_own() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    lab.write("rooms.yaml", "steps:\n  - connect: {revision: 2025-11-25}\n  - call: list_rooms");
    run_words(&lab, &format!("conform {} --session rooms.yaml", url.trim_end_matches("/mcp"))).exits(0);
}

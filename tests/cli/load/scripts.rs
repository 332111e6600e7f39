//! `load --session`.

use serde_json::Value;

use super::mock::{Call, Mock, Reply};
use super::{kinds, twenty_calls};
use crate::support::{Lab, run};

const BOOKING: &str = "
vars:
  who: Ana ${random.id}
steps:
  - name: book
    call: create_reservation
    arguments:
      {room_id: room-001, date: '${random.date}', start_time: '10:00', end_time: '11:00', reserved_by: '${who}',
       title: '${env.TITLE}'}
    capture: {id: $.result.structuredContent.reservation_id}
    expect: {$.result.structuredContent.reserved_by: '${who}', $.result.structuredContent.title: Plan}
  - name: cancel nothing
    call: cancel_reservation
    arguments: {reservation_id: RES-0000}
    fails: true
cleanup:
  - name: cancel
    call: cancel_reservation
    arguments: {reservation_id: '${id}'}
";

/// Each step's calls and errors.
fn steps(report: &Value) -> Vec<(u64, u64)> {
    let steps = report["steps"].as_array().unwrap().iter();
    steps.map(|step| (step["calls"].as_u64().unwrap(), step["errors"].as_u64().unwrap())).collect()
}

#[test]
fn a_script_runs_with_its_variables_and_its_clean_up_and_writes_no_snapshot() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    lab.write("booking.yaml", BOOKING);
    for target in ["--server=builtin", &url] {
        let load = |flag| {
            let mut command = lab.command(&["load", target, "--session=booking.yaml", "--rate=20", "-d0.3", flag]);
            command.arg("--format=json").env("TITLE", "Plan");
            run(command, "")
        };
        load("--timeout=60").exits(2).says("cancel_reservation, create_reservation").says("--allow-writes");
        let report = load("--allow-writes").exits(0).json();
        assert_eq!(steps(&report), [(6, 0); 3], "{report}");
        assert_eq!((&report["calls"], &report["steps"][1]["name"]), (&18.into(), &"cancel nothing".into()));
        let cancel = report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "cancel_reservation");
        assert_eq!(cancel.map(|tool| (&tool["calls"], &tool["succeeded"])), Some((&12.into(), &6.into())));
    }
    assert!(!lab.path("booking.snap.json").exists());
}

#[test]
fn a_failed_step_ends_its_run_and_the_clean_up_undoes_what_was_done() {
    let lab = Lab::new();
    let script = "
steps:
  - {name: first, call: go, arguments: {step: 1}, capture: {made: '$.result.content[0].text.id'},
     expect: {'$.result.content[0].text.ok': true}}
  - {name: second, call: go}
cleanup:
  - {name: undo, call: go, arguments: {id: '${made}'}}
";
    lab.write("a.yaml", script);
    let mock = Mock::new(|call| match (call.arguments["step"].as_u64(), call.number) {
        (Some(1), 1) => call.fail("no room"),
        (Some(1), number) => Reply::Body(call.answer(&format!(r#"{{"id": 7, "ok": {}}}"#, number != 2))),
        _ => call.succeed(),
    });
    let report = twenty_calls(&lab, &[&mock.url(), "--session=a.yaml"]).exits(0).json();
    assert_eq!(steps(&report), [(20, 2), (18, 0), (19, 0)]);
    assert_eq!(kinds(&report["error_kinds"]), [("expectation", 1), ("tool-error", 1)]);
    let unmet = &report["error_kinds"][1];
    assert_eq!(unmet["step"], "first");
    assert!(unmet["example"].as_str().unwrap().contains("expected true, got false"), "{unmet}");
}

#[test]
fn a_connect_step_opens_a_session_in_each_run() {
    let (lab, mock) = (Lab::new(), Mock::new(Call::succeed));
    lab.write("a.yaml", "steps:\n  - connect: {}\n  - call: go");
    let report = lab.run(&["load", &mock.url(), "--session=a.yaml", "--rate=20", "-d0.3", "--format=json"]).exits(0);
    assert_eq!((steps(&report.json()), mock.sessions()), (vec![(6, 0); 2], 1 + 6));
}

#[test]
fn a_captured_name_cannot_lead_to_a_tool_that_writes() {
    let (lab, mock) = (Lab::new(), Mock::new(|call| Reply::Body(call.answer("wipe"))));
    lab.write("a.yaml", "steps:\n  - {call: go, capture: {next: '$.result.content[0].text'}}\n  - call: ${next}");
    let report =
        twenty_calls(&lab, &[&mock.url(), "--session=a.yaml"]).exits(0).prints("not marked as read-only").json();
    assert_eq!((steps(&report), mock.calls()), (vec![(20, 0), (20, 20)], 20));
}

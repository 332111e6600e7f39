//! A recorded task is served back, run as a test, compared and shown.

use serde_json::json;

use super::mock::{BOTH, CORE, EXTENSION, TaskServer};
use crate::support::{BINARY, Lab, Ran, run};

const FILE: &str = "tasks.ndjson";

fn record(lab: &Lab, server: &TaskServer, words: &[&str]) -> Ran {
    lab.run(&[&["call", &server.url(), "--transcript", FILE], words].concat())
}

fn call_replay(lab: &Lab, words: &[&str]) -> Ran {
    lab.run(&[&["call"], words, &["--", BINARY, "replay", FILE, "--run=all"]].concat())
}

#[test]
fn replay_serves_a_task_to_a_client_of_either_era_or_of_none() {
    for recorded in BOTH {
        let (lab, server) = (Lab::new(), TaskServer::new());
        for tool in ["sum", "refuses", "breaks", "gives_up", "vanishes"] {
            record(&lab, &server, &[recorded, tool]);
        }
        for revision in BOTH {
            let ran = call_replay(&lab, &[revision, "sum"]).exits(0).prints("42");
            if revision == recorded || revision == EXTENSION {
                assert_eq!(ran.stderr, "task working: queued\ntask working: halfway\ntask completed: over\n");
                call_replay(&lab, &[revision, "gives_up"]).exits(1).says("out of quota");
            }
            call_replay(&lab, &[revision, "gives_up", "--no-tasks"]).exits(1).says("The task was cancelled");
            call_replay(&lab, &[revision, "vanishes"]).exits(1).says("-32602");
            call_replay(&lab, &[revision, "refuses"]).exits(1).prints("not today");
            call_replay(&lab, &[revision, "breaks"]).exits(1).says("the disk is full");
            assert_eq!(call_replay(&lab, &[revision, "sum", "--no-tasks"]).exits(0).prints("42").stderr, "");
        }
    }
}

#[test]
fn a_replayed_task_waits_for_the_recorded_answer() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    record(&lab, &server, &["asks", "--answer", "name=Ana"]).exits(0);
    for words in [[EXTENSION, "--yes"], [CORE, "--yes"], [EXTENSION, "--no-tasks"]] {
        let answering = |answer| call_replay(&lab, &[&words[..], &["asks", "--answer", answer]].concat());
        answering("name=Ana").exits(0).prints("Hello, Ana").says("Who is it for?");
        let other = answering("name=Luis").says("nothing recorded matches the client's answer");
        assert!(other.status != Some(0) && !other.stdout.contains("Hello"));
    }
}

#[test]
fn each_call_of_a_replay_is_a_task_of_its_own_which_can_be_cancelled() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    record(&lab, &server, &[CORE, "sum"]).exits(0);
    let script = "
snapshot: false
steps:
  - connect: {revision: '2025-11-25'}
  - {request: tools/call, params: {name: sum, task: {ttl: 5}}, expect: {$.result.task.taskId: job-0}}
  - {request: tools/call, params: {name: sum, task: {}}, expect: {$.result.task.taskId: job-0-2}}
  - {request: tasks/cancel, params: {taskId: job-0}, expect: {$.result.status: cancelled}}
  - {request: tasks/cancel, params: {taskId: job-0}, fails: -32602}
  - {request: tasks/result, params: {taskId: job-0-2}, expect: {'$.result.content[0].text': '42'}}
  - {request: tasks/get, params: {taskId: job-0}, expect: {$.result.status: cancelled}}
  - {request: tasks/get, params: {taskId: job-9}, fails: -32602}
  - {request: tasks/list, expect: {'$.result.tasks[1].status': completed}}
";
    lab.write("by-hand.yaml", script);
    lab.run(&["conform", "--session=by-hand.yaml", "--", BINARY, "replay", FILE]).exits(0);
}

#[test]
fn a_strict_replay_does_not_count_polls() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    record(&lab, &server, &[CORE, "sum"]).exits(0);
    let requests = [
        ("initialize", json!({"protocolVersion": "2025-11-25", "capabilities": {}})),
        ("tools/list", json!({})),
        ("tools/call", json!({"name": "sum", "task": {}})),
    ];
    let line = |(id, (method, params))| {
        format!("{}\n", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
    };
    let input: String = (1..).zip(requests).map(line).collect();
    run(lab.command(&["replay", FILE, "--strict"]), input).exits(0).prints("job-0");
}

#[test]
fn a_recorded_task_is_one_step_that_passes_again() {
    for revision in BOTH {
        let (lab, server) = (Lab::new(), TaskServer::new());
        let tool = if revision == CORE { "either" } else { "asks" };
        record(&lab, &server, &[revision, tool, "--answer", "name=Ana"]).exits(0);
        let script = lab.run(&["script", FILE]).exits(0).prints("tasks: true").stdout;
        assert!(!script.contains("tasks/") && !script.contains("job-") && !script.contains("task:"), "{script}");
        lab.run(&["script", FILE, "--out=test.yaml"]).exits(0);
        for session in [FILE, "test.yaml"] {
            lab.run(&["conform", &server.url(), "--session", session]).exits(0).prints("1 called, 1 succeeded");
        }
        lab.run(&["diff", FILE, &server.url()]).exits(0);
        assert!(server.tasks().0 >= 4);
    }
}

#[test]
fn a_lost_task_is_a_change_and_one_that_the_client_cancelled_is_no_step() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    record(&lab, &server, &[CORE, "vanishes"]).exits(2);
    lab.write(
        "lost.ndjson",
        lab.read(FILE).replace("\"name\":\"vanishes\",\"arguments", "\"name\":\"sum\",\"arguments"),
    );
    lab.run(&["call", &server.url(), CORE, "sum", "--transcript=fine.ndjson"]).exits(0);
    lab.run(&["diff", "fine.ndjson", "lost.ndjson"]).exits(1).prints("-32602");

    let script = "
snapshot: false
steps:
  - {request: tools/call, params: {name: breaks, task: {}}, capture: {id: $.result.task.taskId}}
  - {request: tasks/cancel, params: {taskId: '${id}'}}
  - {request: tasks/result, params: {taskId: '${id}'}, fails: true}
";
    lab.write("cancel.yaml", script);
    lab.run(&["conform", &server.url(), CORE, "--session=cancel.yaml", "--transcript=cancel.ndjson"]);
    assert_eq!(server.tasks().1, 1);
    assert!(!lab.run(&["script", "cancel.ndjson"]).exits(0).stdout.contains("call: breaks"));
}

#[test]
fn a_recorded_refusal_of_a_plain_call_stays_one() {
    for revision in BOTH {
        let (lab, server) = (Lab::new(), TaskServer::new());
        record(&lab, &server, &[revision, "sum", "--no-tasks"]).exits(1);
        lab.run(&["script", FILE]).exits(0).prints("tasks: false");
        lab.run(&["conform", &server.url(), "--session", FILE]).exits(0);
        assert_eq!(server.tasks().0, 0);
    }
}

#[test]
fn log_shows_the_status_and_takes_a_failed_task_for_an_error() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    record(&lab, &server, &["breaks"]).exits(1);
    lab.run(&["log", FILE]).prints("task working: halfway").prints("task failed: the disk is full");
    let failed = lab.run(&["log", FILE, "--errors"]).prints("the disk is full");
    assert!(!failed.stdout.contains("halfway"), "{}", failed.stdout);
}

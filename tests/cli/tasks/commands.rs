//! Each command follows a task to its outcome.

use itertools::Itertools;
use serde_json::{Value, json};

use super::mock::{BOTH, CORE, EXTENSION, TaskServer};
use crate::chat::stand_in::{StandIn, say, use_tool};
use crate::chat::{chat_with, results};
use crate::support::{Lab, run};

#[test]
fn call_shows_each_status_and_prints_what_a_plain_call_would() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    for revision in BOTH {
        let ran = lab.run(&["call", &server.url(), revision, "sum", "--format=json"]).exits(0);
        assert_eq!(ran.stderr, "task working: queued\ntask working: halfway\ntask completed: over\n");
        assert_eq!(ran.json()["content"][0]["text"], "42");
        assert!(!ran.stdout.contains("job-"), "{}", ran.stdout);
    }
    assert_eq!(server.tasks(), (2, 0));
}

#[test]
fn call_tells_the_ways_in_which_a_task_can_end_badly() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    for revision in BOTH {
        let call = |tool| lab.run(&["call", &server.url(), revision, tool]);
        call("refuses").exits(1).prints("not today");
        call("breaks").exits(1).says("the disk is full");
        call("gives_up").exits(1).says("the server ended the task with no result (cancelled: out of quota)");
        call("vanishes").exits(2).says("the task was lost, since tasks/get failed");
        call("flaky").exits(0).prints("42");
    }
    lab.run(&["call", &server.url(), "cut_off", "--timeout=2"]).exits(2).says("502");
}

#[test]
fn a_task_that_outlasts_the_timeout_is_cancelled() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    for revision in BOTH {
        let ran = lab.run(&["call", &server.url(), revision, "endless", "--timeout=2"]).exits(2);
        ran.says("had not ended within the timeout of 2 s (working: halfway)").says("task cancelled");
    }
    assert_eq!(server.tasks(), (2, 2));
}

#[test]
fn a_task_that_ends_between_two_distant_polls_is_in_time() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    for revision in BOTH {
        lab.run(&["call", &server.url(), revision, "unhurried", "--timeout=1"]).exits(0).prints("42");
    }
}

#[test]
fn the_end_of_a_task_counts_while_its_result_is_awaited() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    lab.run(&["call", &server.url(), CORE, "asks_and_fails"]).exits(1).says("the printer is on fire");
    lab.run(&["call", &server.url(), CORE, "asks_and_quits"]).exits(1).says("no result (cancelled: nobody answered)");
}

#[test]
fn a_task_can_be_polled_by_hand() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    lab.run(&["call", &server.url(), CORE, "sum"]).exits(0);
    for revision in BOTH {
        lab.run(&["call", &server.url(), revision, "--method=tasks/get", "taskId=job-0"]).exits(0).prints("completed");
    }
}

#[test]
fn a_question_is_answered_once_though_it_stays_in_the_reports() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    let ran = lab.run(&["call", &server.url(), "asks", "--answer", "name=Ana"]).exits(0).prints("Hello, Ana");
    assert_eq!((ran.stderr.matches("Who is it for?").count(), server.count("tasks/update")), (1, 1));

    lab.run(&["call", &server.url(), "asks"]).exits(2).says("elicitation/create").says("--answer");
    assert_eq!(server.tasks(), (2, 1));
}

#[test]
fn with_no_tasks_a_call_is_a_plain_one_and_a_task_that_the_user_asks_for_is_not_followed() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    for revision in BOTH {
        lab.run(&["call", &server.url(), revision, "either"]).exits(0).prints("42");
        lab.run(&["call", &server.url(), revision, "either", "--no-tasks"]).exits(0).prints("plain");
        lab.run(&["call", &server.url(), revision, "sum", "--no-tasks"]).exits(1);
    }
    let by_hand = lab.run(&["call", &server.url(), CORE, "--method=tools/call", "name=sum", "task:={}"]).exits(0);
    assert_eq!((&by_hand.json()["task"]["status"], server.tasks()), (&json!("working"), (3, 0)));
}

#[test]
fn a_script_uses_a_task_where_it_must_or_where_it_says_so() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    let expect = |tool, text| format!("  - {{call: {tool}, expect: {{'$.result.content[0].text': '{text}'}}}}\n");
    lab.write("usual.yaml", format!("snapshot: false\nsteps:\n{}{}", expect("sum", "42"), expect("either", "plain")));
    lab.write("all.yaml", format!("snapshot: false\ntasks: true\nsteps:\n{}", expect("either", "42")));
    lab.write("none.yaml", "snapshot: false\ntasks: false\nsteps:\n  - {call: sum, fails: true}\n");
    lab.write("wrong.yaml", "snapshot: false\nsteps:\n  - call: refuses\n");
    for revision in BOTH {
        let session = |file| lab.run(&["conform", &server.url(), revision, "--session", file]);
        for file in ["usual.yaml", "all.yaml", "none.yaml"] {
            session(file).exits(0);
        }
        session("wrong.yaml").exits(1).prints("not today");
    }
    assert_eq!(server.tasks(), (6, 0));
}

#[test]
fn a_script_with_its_own_polls_gets_the_task_itself() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    let script = "
snapshot: false
steps:
  - {request: tools/call, params: {name: sum, task: {}}, capture: {id: $.result.task.taskId}}
  - {request: tasks/get, params: {taskId: '${id}'}, until: {$.result.status: completed}, every: 20ms}
";
    lab.write("own.yaml", script);
    lab.run(&["conform", &server.url(), CORE, "--session", "own.yaml"]).exits(0);
    assert_eq!((server.count("tasks/get"), server.count("tasks/result")), (2, 0));
}

#[test]
fn fuzz_finds_what_breaks_a_task_and_saves_a_script_that_shows_it() {
    for revision in BOTH {
        let (lab, server) = (Lab::new(), TaskServer::new());
        let url = server.url();
        let flags =
            ["--tools=!*", "--tools=divide", "--calls=25", "--seed=1", "--timeout=1", "--save=bugs", "--format=json"];
        let report = lab.run(&[&["fuzz", &url, revision], &flags[..]].concat()).exits(1).json();
        let outline = |finding: &Value| format!("{} {}", finding["kind"], finding["steps"][0]["arguments"]);
        let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["script"].is_string());
        let findings = findings.map(outline).sorted().collect_vec();
        assert_eq!(findings, [r#""hang" {"by":-1}"#, r#""internal-error" {"by":0}"#], "{report:#}");
        assert!(server.tasks().1 > 0);
        let failed = lab.run(&["conform", &url, revision, "--session=bugs", "--timeout=1"]).exits(1);
        failed.prints("ZeroDivisionError").prints("had not ended within the timeout of 1 s");
    }
}

#[test]
fn fuzz_answers_questions_and_calls_no_long_task_a_hang() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    let flags = ["--tools=!*", "--tools=asks", "--tools=endless", "--calls=3", "--timeout=1", "--format=json"];
    let report = lab.run(&[&["fuzz", &server.url(), EXTENSION], &flags[..]].concat()).exits(0).json();
    assert!(report["notes"].to_string().contains("`endless` ran as a task for over 1 s"), "{report:#}");
    let asks = report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "asks").unwrap();
    assert!(asks["succeeded"].as_u64() > Some(0) && server.count("tasks/update") > 0, "{report:#}");
}

#[test]
fn load_counts_a_task_by_its_outcome() {
    let (lab, server) = (Lab::new(), TaskServer::new());
    let url = server.url();
    let load = |words: &[&str]| lab.run(&[&["load", &url, "-c2", "-d0.2", "--format=json"], words].concat());
    for revision in BOTH {
        let report = load(&[revision, "sum"]).exits(0).json();
        assert!(report["errors"] == 0 && report["tasks"] == report["calls"], "{report:#}");
        assert!(report["notes"].to_string().contains("ran as tasks"));
        assert_eq!(load(&[revision, "refuses"]).exits(2).json()["error_kinds"][0]["kind"], "tool-error");
        assert_eq!(load(&[revision, "vanishes"]).exits(2).json()["error_kinds"][0]["kind"], "task");
        assert_eq!(load(&[revision, "either", "--no-tasks"]).exits(0).json()["tasks"], 0);
    }
    assert_eq!(load(&["asks", "--answer", "name=Ana"]).exits(0).json()["errors"], 0);
}

#[test]
fn chat_gives_the_model_the_outcome_and_the_user_the_status() {
    for revision in BOTH {
        let (lab, server) = (Lab::new(), TaskServer::new());
        let api = StandIn::new([use_tool("t__sum", json!({})), say("It is 42.")]);
        let command = chat_with(&lab, &api, json!({"t": {"url": server.url()}}), &[revision]);
        run(command, "add them up\n").exits(0).prints("It is 42.").says("t.sum: task working: halfway");
        assert_eq!(results(&api.finish().pop().unwrap()), ["42"]);
    }
}

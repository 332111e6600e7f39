//! `conform`, against our own server and against servers that are wrong or odd in one way.

mod apps;
mod balanced;
mod breakage;
mod clients;
pub mod desk;
mod fail_on;
mod features;
mod hosts;
mod http;
mod library;
mod limits;
mod peers;
mod reports;
mod sdk;
#[cfg(target_os = "linux")]
mod sdk_peers;
mod shop;
#[cfg(unix)]
mod stdio;
mod strict_clients;
mod tasks;
mod tools;

use serde_json::Value;

use crate::support::Lab;

/// The JSON report for these arguments, with a timeout that a busy machine does not meet.
pub fn conform(lab: &Lab, args: &[&str]) -> Value {
    lab.run(&[&["conform", "--format", "json", "--timeout", "120"], args].concat()).json()
}

/// The rules that got one of these statuses in some revision, sorted.
fn with_status<'a>(report: &'a Value, statuses: &[&str]) -> Vec<&'a str> {
    let checks = report["checks"].as_array().unwrap().iter();
    let checks = checks.filter(|check| statuses.contains(&check["status"].as_str().unwrap()));
    let mut ids: Vec<_> = checks.map(|check| check["id"].as_str().unwrap()).collect();
    ids.sort_unstable();
    ids.dedup();
    ids
}

pub fn findings(report: &Value) -> Vec<&str> {
    with_status(report, &["fail", "warn"])
}

/// What the report says under a rule that was broken, with its evidence.
pub fn message_of(report: &Value, rule: &str) -> String {
    let mut checks = report["checks"].as_array().unwrap().iter();
    let check = checks.find(|check| check["id"] == rule && check.get("evidence").is_some()).unwrap();
    format!("{} {} {}", check["message"].as_str().unwrap(), check["also"], check["evidence"])
}

#[track_caller]
pub fn assert_passed(report: &Value, expected: &[&str]) {
    let passed = with_status(report, &["pass"]);
    assert_eq!(expected.iter().filter(|id| !passed.contains(id)).collect::<Vec<_>>(), [&""; 0]);
}

#[track_caller]
fn assert_notes(report: &Value, words: &str) {
    let notes = report["notes"].as_array().unwrap();
    assert!(notes.iter().any(|note| note.as_str().unwrap().contains(words)), "no `{words}` in {notes:#?}");
}

#[test]
fn with_no_target_our_server_passes_on_both_transports_and_leaves_no_data() {
    let lab = Lab::new();
    let mut ran = lab.run(&["conform", "--timeout", "120"]).exits(0).prints("Passed: no failures (");
    for place in ["2026-07-28 over stdio", "2025-11-25 over stdio", "2026-07-28 over HTTP", "2025-11-25 over HTTP"] {
        ran = ran.prints(place);
    }
    assert_eq!(lab.path("").read_dir().unwrap().count(), 0);
}

#[test]
fn our_server_has_no_failure_and_no_warning_in_any_revision() {
    let report = conform(&Lab::new(), &["--revision", "all"]);
    assert_eq!((findings(&report), &report["verdict"]), (vec![], &"pass".into()));
    let passes = |revision: &Value, transport: &str| {
        let checks = report["checks"].as_array().unwrap().iter();
        checks
            .filter(|it| it["revision"] == *revision && it["transport"] == transport && it["status"] == "pass")
            .count()
    };
    let revisions = report["revisions"].as_array().unwrap();
    assert_eq!(revisions.len(), 5);
    // The oldest revision has no Streamable HTTP.
    for (transport, revisions) in [("stdio", &revisions[..]), ("http", &revisions[..4])] {
        assert!(revisions.iter().all(|revision| passes(revision, transport) > 30), "{transport}");
    }
}

#[test]
fn a_server_that_cannot_be_reached_is_one_error() {
    let lab = Lab::new();
    let (server, url) = lab.serve_http();
    lab.run(&["conform", &url.replace("/mcp", "/elsewhere")]).exits(2).says("does not speak MCP");
    lab.run(&["conform", url.trim_end_matches("/mcp"), "--only", "ping"]).exits(0);
    drop(server);
    for (target, words) in [(&[&*url][..], "the connection was refused"), (&["--", "no-such-server"], "was not found")]
    {
        let ran = lab.run(&[&["conform"], target].concat()).exits(2).says(words);
        assert_eq!((&*ran.stdout, ran.stderr.lines().count()), ("", 1));
    }
}

#[test]
fn a_token_opens_a_protected_server_and_a_wrong_one_is_named() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http_with_token("the-right-token");
    lab.run(&["conform", &url, "--header", "Authorization: Bearer wrong"]).exits(2).prints("refused the credentials");
    let report = conform(&lab, &[&url, "--only", "*", "--header", "Authorization: Bearer the-right-token"]);
    assert_eq!((findings(&report), &report["verdict"]), (vec![], &"pass".into()));
}

#[test]
fn only_narrows_the_report_and_the_traffic() {
    let lab = Lab::new();
    let report = conform(&lab, &["--only", "ping,batch", "--revision", "2025-03-26", "--transcript", "a.log"]);
    let judged = with_status(&report, &["pass", "fail", "warn", "skip"]);
    assert!(judged.iter().all(|id| id.starts_with("ping/") || id.starts_with("batch/")), "{judged:?}");
    assert_passed(&report, &["ping/empty-result", "batch/received"]);
    assert!(!lab.read("a.log").contains("tools/call"));
}

#[test]
fn a_saved_transcript_gets_the_verdicts_of_the_live_run() {
    let lab = Lab::new();
    let (_server, url) = lab.serve_http();
    let live = conform(&lab, &[&url, "--only", "*", "--transcript", "a.log"]);
    let saved = lab.run(&["conform", "--format", "json", "--log", "a.log"]).exits(0).json();
    assert_eq!(with_status(&saved, &["pass"]), with_status(&live, &["pass"]));
    assert_eq!(findings(&saved), [""; 0]);
}

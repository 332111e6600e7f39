//! `conform` on other people's servers. Each finding is in a baseline, with the reason that confirms it.

use serde_json::Value;

use super::{assert_passed, with_status};
use crate::support::{Lab, peer, project, start_everything, start_listening};

/// No failure or warning is new, no entry of the baseline is stale, and the run is complete.
fn check(lab: &Lab, baseline: &str, target: &[&str]) -> Value {
    let baseline = project(&format!("scripts/peers/baselines/{baseline}.yaml"));
    let report = lab.run(&[&["conform", "--format", "json", "--baseline", &baseline], target].concat()).exits(0).json();
    let broken = report["checks"].as_array().unwrap().iter().filter(|check| check.get("evidence").is_some());
    let new = broken.filter(|check| check["excuse"].is_null());
    assert_eq!(Vec::from_iter(new.map(|check| format!("{}: {}", check["id"], check["message"]))), [""; 0]);
    assert!(with_status(&report, &["pass"]).len() >= 30, "{}", report["conclusion"]);
    report
}

#[test]
#[ignore = "needs server-everything"]
fn the_everything_server_over_stdio() {
    let report = check(&Lab::new(), "everything-stdio", &["--", &peer("node/node_modules/.bin/mcp-server-everything")]);
    assert_passed(&report, &["progress/known-token", "resources/read-result-shape", "tools/structured-matches-schema"]);
}

#[test]
#[ignore = "needs server-everything"]
fn the_everything_server_over_http() {
    let lab = Lab::new();
    let (_server, url) = start_everything(&lab, "streamableHttp");
    assert_passed(&check(&lab, "everything-http", &[&url]), &["http/event-id-unique", "http/priming-event"]);
}

#[test]
#[ignore = "needs server-filesystem"]
fn the_filesystem_server() {
    let lab = Lab::new();
    lab.write("files/note.txt", "Hello");
    let report = check(&lab, "filesystem", &["--", &peer("node/node_modules/.bin/mcp-server-filesystem"), "files"]);
    assert_passed(&report, &["tools/structured-matches-schema"]);
    assert_eq!((lab.path("files").read_dir().unwrap().count(), lab.read("files/note.txt")), (1, "Hello".into()));
}

#[test]
#[ignore = "needs mcp-server-git"]
fn the_git_server() {
    let lab = Lab::new();
    assert!(lab.program("git").args(["init", "-q"]).status().unwrap().success());
    let report = check(&lab, "git", &["--", &peer("python/bin/mcp-server-git"), "--repository", "."]);
    assert_passed(&report, &["tools/call-result-shape"]);
}

#[test]
#[ignore = "needs mcp-server-time"]
fn the_time_server() {
    let report = check(&Lab::new(), "time", &["--", &peer("python/bin/mcp-server-time")]);
    assert_passed(&report, &["tools/call-result-shape"]);
}

#[test]
#[ignore = "needs the Python SDK"]
fn a_server_on_the_python_sdk_is_probed_in_depth() {
    let (lab, python, server) = (Lab::new(), peer("python/bin/python"), project("scripts/peers/features_server.py"));
    let mut command = lab.program(&python);
    command.args([&server, "--http"]);
    let (_running, url) = start_listening(command);
    for (baseline, target) in [("python-http", vec![url.as_str()]), ("python-stdio", vec!["--", &python, &server])] {
        assert_passed(
            &check(&lab, baseline, &target),
            &[
                "completion/result-shape",
                "content/base64",
                "elicitation/answer-validated",
                "elicitation/form-request-shape",
                "elicitation/refusal-handled",
                "mrtr/declared-capability-only",
                "mrtr/state-bound-to-request",
                "progress/increases",
                "prompts/get-result-shape",
                "resources/not-found-32602",
                "sampling/request-shape",
                "subscriptions/id-tagged",
                "tools/header-reachable",
                "tools/structured-matches-schema",
            ],
        );
    }
}

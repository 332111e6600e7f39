//! Other people's validators and readers on what we write. Each is also shown something wrong, and must notice.

use serde_json::{Value, json};

use super::{HOSTILE, SCRIPT, in_actions, ping_log, read_json, session, with_failing_script};
use crate::support::{Lab, Ran, peer, project, run, start_everything};

fn node(lab: &Lab, args: &[&str], input: &str) -> Ran {
    let mut command = lab.program("node");
    command.args([project("scripts/peers/ci_readers.mjs"), peer("node")]).args(args);
    run(command, input)
}

fn python(lab: &Lab, args: &[&str]) -> Value {
    let mut command = lab.program(peer("python/bin/python"));
    command.args(["-B", &project("scripts/peers/ci_readers.py")]).args(args);
    run(command, "").exits(0).json()
}

#[test]
#[ignore = "needs Microsoft's SARIF Multitool"]
fn sarif_meets_the_schema_and_githubs_rules() {
    let lab = with_failing_script();
    lab.run(&session(&["--out", "session.sarif"])).exits(1);
    lab.write("a.log", ping_log(&json!({"pong": HOSTILE})));
    lab.run(&["conform", "--log", "a.log", "--write-baseline", "known.yaml", "--out", "excused.sarif"]).exits(0);
    lab.write("a.log", ping_log(&json!({})).lines().take(2).collect::<Vec<_>>().join("\n"));
    lab.run(&["conform", "--log", "a.log", "--out", "incomplete.sarif"]).exits(2);
    let everything = peer("node/node_modules/.bin/mcp-server-everything");
    lab.run(&["conform", "--only", "pagination", "--out", "live.sarif", "--", &everything, "stdio"]).exits(0);
    assert_eq!(read_json(&lab, "live.sarif")["runs"][0]["results"][0]["level"], "warning");
    lab.write("off-schema.sarif", lab.read("session.sarif").replace(r#""startLine": 4"#, r#""startLine": "4""#));
    lab.write("nowhere.sarif", lab.read("session.sarif").replace(r#""locations""#, r#""relatedLocations""#));

    let mut command = lab.program(peer("node/node_modules/@microsoft/sarif-multitool-linux/Sarif.Multitool"));
    command.env("DOTNET_SYSTEM_GLOBALIZATION_INVARIANT", "1").env("HOME", lab.path(""));
    command.args(["validate", "*.sarif", "--rule-kind", "Sarif;Gh"]);
    let ran = run(command, "").prints("6 files scanned");
    let is_blamed = |name: &str| ran.stdout.lines().any(|line| line.contains(name) && line.contains(": error "));
    let names = ["session", "excused", "incomplete", "live", "off-schema", "nowhere"];
    let blamed: Vec<_> = names.into_iter().filter(|name| is_blamed(&format!("{name}.sarif"))).collect();
    assert_eq!(blamed, ["off-schema", "nowhere"], "{}", ran.stdout);
}

#[test]
#[ignore = "needs @actions/core"]
fn annotations_are_what_githubs_own_library_writes() {
    let lab = with_failing_script();
    let ours = in_actions(&lab, "", &session(&[])).exits(1).stderr;
    assert!(ours.starts_with("::error ") && ours.contains("100%250A") && ours.contains("%0A"), "{ours}");
    assert_eq!(node(&lab, &["annotations"], &ours).exits(0).stdout, ours);
    let wrong = ours.replace("%3A", ":");
    assert_ne!(node(&lab, &["annotations"], &wrong).stdout, wrong);
}

#[test]
#[ignore = "needs junitparser"]
fn junit_is_read_with_its_times_and_places() {
    let lab = with_failing_script();
    lab.run(&session(&["--out", "a.xml"])).exits(1);
    let read = python(&lab, &["junit", "a.xml"]);
    assert_eq!(read["failed"], json!([["odd", SCRIPT, "4"], ["odd", SCRIPT, "4"]]));
    lab.run(&["fuzz", "--server", "builtin", "--calls", "40", "--out", "fuzz.xml"]).exits(0);
    for read in [read, python(&lab, &["junit", "fuzz.xml"])] {
        let [cases, run, age] = ["cases_time", "run_time", "age"].map(|name| read[name].as_f64().unwrap());
        assert!(0.0 < cases && cases <= run && (0.0..3600.0).contains(&age), "{read}");
    }
}

#[test]
#[ignore = "needs har-validator, haralyzer and server-everything"]
fn har_meets_the_schema_and_is_read_on_every_transport() {
    let lab = Lab::new();
    let servers = ["streamableHttp", "sse"].map(|transport| start_everything(&lab, transport));
    for (_, url) in &servers {
        let url = format!("{url}?api_key=k7Qz81LmVb20XcPa93Rt");
        lab.run(&["call", &url, "echo", "message=hello", "--yes", "--transcript", "a.log"]).exits(0);
    }
    let everything = peer("node/node_modules/.bin/mcp-server-everything");
    lab.run(&["call", "echo", "message=hello", "--yes", "--transcript", "a.log", "--", &everything, "stdio"]).exits(0);
    lab.run(&["call", "--transcript", "a.log", "--", "sh", "-c", "echo no JSON; exit 1"]).exits(2);
    lab.run(&["log", "a.log", "--out", "all.har"]).exits(0);
    node(&lab, &["har", "all.har"], "").exits(0);
    lab.write("wrong.har", lab.read("all.har").replace(r#""cache":{},"#, ""));
    node(&lab, &["har", "wrong.har"], "").exits(1).says("cache");

    lab.run(&["log", "a.log", "--tool", "echo", "--out", "echo.har"]).exits(0);
    let (stream, json) = ("text/event-stream", "application/json");
    let answered = json!([["POST", 200, stream], ["GET", 200, stream], ["POST", 200, json]]);
    assert_eq!(python(&lab, &["har", "echo.har", "Echo: hello"]), answered);
}

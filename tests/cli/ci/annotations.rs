//! Annotations under GitHub Actions, and a server's text that must not become one.

use serde_json::json;

use super::{HOSTILE, in_actions, log_of, ping_log, session, with_failing_script};
use crate::support::{Lab, Ran, run};

/// The lines that GitHub's runner would try to read as commands.
fn commands(ran: &Ran) -> Vec<&str> {
    let lines = [&ran.stdout, &ran.stderr].into_iter().flat_map(|text| text.split(['\n', '\r']));
    lines.filter(|line| line.trim_start().starts_with("::") || line.contains("##[")).collect()
}

#[test]
fn a_failed_step_is_annotated_at_its_line_from_any_folder_and_beside_any_report() {
    let lab = with_failing_script();
    let args = ["conform", "--server", "builtin", "--timeout", "120", "--session", "día, 1.yaml", "--format", "json"];
    let ran = in_actions(&lab, "my flows", &args).exits(1);
    let start = "::error title=mcp-lab%3A session/step,file=my flows/día%2C 1.yaml,line=4::";
    assert_eq!(commands(&ran).iter().map(|line| line.starts_with(start)).collect::<Vec<_>>(), [true, true], "{ran:?}");
    assert_eq!(ran.json()["verdict"], "fail");
}

#[test]
fn there_are_none_outside_actions_or_when_declined() {
    let lab = with_failing_script();
    lab.write(".env", "GITHUB_ACTIONS=true");
    assert!(!lab.run(&session(&[])).exits(1).stderr.contains("::error"));
    let mut command = lab.command(&session(&[]));
    command.env("GITHUB_ACTIONS", "true").env("MCP_LAB_ANNOTATIONS", "false");
    assert_eq!(commands(&run(command, "").exits(1)), [""; 0]);
}

#[test]
fn a_servers_text_is_never_a_command() {
    let lab = Lab::new();
    let answer = json!({"id": 3, "result": {"content": [{"type": "text", "text": HOSTILE}]}});
    let call = log_of(&[json!({"id": 3, "method": "tools/call", "params": {"name": "say", "arguments": {}}}), answer]);
    lab.write("a.log", ping_log(&json!({"pong": HOSTILE})) + &call);
    for format in ["text", "json", "junit", "markdown", "html", "sarif"] {
        let ran = in_actions(&lab, "", &["conform", "--log", "a.log", "--only", "ping", "--format", format]).exits(1);
        let [only] = commands(&ran)[..] else { panic!("{ran:?}") };
        assert!(only.starts_with("::error title=mcp-lab%3A ping/empty-result,file=a.log,line=5::"), "{only}");
        assert!(only.contains("100%250A") && !only.contains("##["), "{only}");
    }
    assert_eq!(commands(&in_actions(&lab, "", &["log", "a.log", "--full"]).exits(0).prints("one")), [""; 0]);
    let exported = in_actions(&lab, "", &["log", "a.log", "--format", "json"]).exits(0);
    assert_eq!(commands(&exported), [""; 0]);
    assert_eq!(exported.json()["exchanges"][2]["response"]["result"]["pong"], HOSTILE);
}

#[cfg(unix)]
#[test]
fn nor_is_its_stderr() {
    let lab = Lab::new();
    let server = ["--", "sh", "-c", r#"printf %s "$0" >&2; exit 3"#, HOSTILE];
    for command in [&["record", "--out", "a.log"][..], &["conform"], &["call"]] {
        let ran = in_actions(&lab, "", &[command, &server].concat()).says("three");
        assert_eq!(commands(&ran), [""; 0], "{command:?}");
    }
    assert_eq!(lab.run(&[&["record", "--out", "a.log"][..], &server].concat()).exits(3).stderr, HOSTILE);
}

#[test]
fn a_secret_stays_hidden() {
    let (lab, secret) = (Lab::new(), "k7Qz81LmVb20XcPa93Rt");
    lab.write("a.log", ping_log(&json!({"api_key": secret})));
    let ran = in_actions(&lab, "", &["conform", "--log", "a.log", "--format", "sarif"]).exits(1);
    let ran = ran.prints("REDACTED").says("REDACTED");
    assert!(!ran.stdout.contains(secret) && !ran.stderr.contains(secret));
}

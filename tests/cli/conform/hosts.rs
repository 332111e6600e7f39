//! What `conform` says of the hosts, and when that fails a run.

use serde_json::{Value, json};

use super::{conform, desk};
use crate::support::{Lab, Ran};

const HOSTILE: &str = "a\u{1b}[2J<script>|`b";

/// A correct server that lists these tools beside its own, `look`.
fn listing(tools: Value) -> String {
    desk::start(move |asked, answer| {
        if let Some(message) = answer.message_with("result").filter(|_| asked.is("tools/list")) {
            message["result"]["tools"].as_array_mut().unwrap().extend(tools.as_array().unwrap().clone());
        }
    })
}

fn tool(name: &str, argument: Value) -> Value {
    let draft_7 = "http://json-schema.org/draft-07/schema#";
    json!({"name": name, "description": "d", "inputSchema": {"$schema": draft_7, "type": "object", "properties": {"a": argument}}})
}

/// A lab with the log of a server that keeps the specification, of which Codex drops one tool and changes another.
fn with_losses() -> Lab {
    let pair = tool("pair", json!({"type": "array", "items": [{"type": "string"}, {"type": "integer"}]}));
    let url = listing(json!([pair, tool("bounded", json!({"type": "integer", "maximum": 5}))]));
    let lab = Lab::new();
    let ran = lab.run(&["conform", &url, "--timeout", "120", "--transcript", "a.log"]).exits(0);
    let ran =
        ran.prints(r#"Codex CLI drops "pair" [observed in 0."#).prints("hosts that take it as it is: Claude Code (2.");
    assert!(!ran.stdout.contains("bounded") && !ran.stdout.contains("strict"), "{}", ran.stdout);
    lab
}

fn judge(lab: &Lab, args: &[&str]) -> Ran {
    lab.run(&[&["conform", "--log", "a.log"], args].concat())
}

fn host<'a>(report: &'a Value, id: &str) -> &'a Value {
    report["hosts"].as_array().unwrap().iter().find(|host| host["host"] == id).unwrap()
}

#[test]
fn a_loss_fails_the_run_only_for_a_host_that_is_asked_for() {
    let lab = with_losses();
    judge(&lab, &["--fail-on", "warn"]).exits(0);
    judge(&lab, &["--only", "hosts"]).exits(0).prints("lost[codex/tuple-items]").prints("Tools by hosts");
    judge(&lab, &["--host", "gemini-cli", "cursor"]).exits(0);
    judge(&lab, &["--host", "vscode"]).exits(0).prints("warn[vscode/tuple-items]");
    judge(&lab, &["--host", "vscode", "--fail-on", "warn"]).exits(1);
    judge(&lab, &["--host", "all", "--only", "ping"]).exits(1);

    let ran = judge(&lab, &["--host", "codex"]).exits(1).prints("fail[codex/tuple-items]");
    let text = ran.prints("warn[codex/constraints-removed]").prints(r#"-         "maximum": 5"#).stdout;
    let repeat = text.lines().find_map(|line| line.trim().strip_prefix("repeat:")).unwrap();
    lab.run(&repeat.split_whitespace().skip(1).collect::<Vec<_>>()).exits(1);
}

#[test]
fn a_loss_reaches_each_report_and_a_baseline_excuses_it() {
    let lab = with_losses();
    for format in ["junit", "sarif", "markdown", "html"] {
        judge(&lab, &["--host", "codex", "--format", format]).exits(1).prints("codex/tuple-items");
    }
    judge(&lab, &["--host", "codex", "--write-baseline", "known.yaml"]).exits(0);
    judge(&lab, &["--host", "codex", "--baseline", "known.yaml"]).exits(0).prints("known[codex/tuple-items]");
    judge(&lab, &["--baseline", "known.yaml"]).exits(0);

    let report = judge(&lab, &["--host", "codex", "--format", "json"]).exits(1).json();
    let codex = host(&report, "codex");
    assert_eq!(codex["tools"][1], json!({"tool": "pair", "offered": false}));
    assert_eq!(codex["tools"][2]["sent"]["name"], "mcp__desk__bounded");
    let [changed, dropped] = &codex["findings"].as_array().unwrap()[..] else { panic!("{codex}") };
    assert_eq!((&dropped["effect"], &dropped["by_default"]), (&json!("tool dropped"), &json!(true)));
    assert_eq!((&changed["tool"], &changed["by_default"]), (&json!("bounded"), &json!(false)));
}

#[test]
fn the_prefix_comes_from_the_name_in_the_configuration() {
    let url = listing(json!([tool(&"a".repeat(50), json!({"type": "string"}))]));
    let lab = Lab::new();
    lab.write("mcp.json", json!({"mcpServers": {"a_rather_long_name": {"url": url}}}).to_string());
    lab.run(&["conform", "--only", "hosts", "--host", "cursor", &url]).exits(0);
    let ran = lab.run(&["conform", "--only", "hosts", "--host", "cursor", "--server", "a_rather_long_name"]);
    ran.exits(1).prints("its name has 68 characters with the prefix");
}

#[test]
fn the_quick_check_only_lists_and_calls_and_judges_the_results() {
    let url = desk::start(|asked, answer| {
        if asked.runs_tool() {
            *answer = asked.result(json!({"content": [{"type": "text", "text": "a".repeat(45_000)}]}));
        }
    });
    let lab = Lab::new();
    let report = conform(&lab, &[&url, "--only", "hosts", "--transcript", "a.log"]);
    assert_eq!(host(&report, "gemini-cli")["findings"][0]["id"], "gemini-cli/result-size");
    assert_eq!((&host(&report, "claude-code")["findings"], &report["checks"]), (&json!([]), &json!([])));
    assert!(!lab.read("a.log").contains("unknown-method"));

    let ran = lab.run(&["conform", &url, "--only", "hosts", "--no-calls"]).exits(0);
    ran.prints("the results and the speed of 1 tool were not judged");
}

#[test]
fn a_server_that_shows_no_tool_has_not_passed() {
    let url = desk::start(|asked, answer| {
        if asked.is("tools/list") {
            *answer = asked.error(-32601, "Method not found");
        }
    });
    Lab::new().run(&["conform", &url, "--only", "hosts", "--host", "codex"]).exits(2).prints("no host could be judged");
}

#[test]
fn a_tools_name_stays_text() {
    let url = listing(json!([tool(HOSTILE, json!({"description": HOSTILE}))]));
    let lab = Lab::new();
    for flags in [&["--only", "hosts"][..], &["--only", "hosts", "--host", "codex"]] {
        let text = lab.run(&[&["conform", &url], flags].concat()).prints("\\u001b[2J").stdout;
        let page = lab.run(&[&["conform", &url, "--format", "html"], flags].concat()).prints("&lt;script&gt;").stdout;
        assert!(!text.contains('\u{1b}') && !page.contains("<script>"));
    }
}

#[test]
fn our_server_loses_nothing_in_any_host() {
    let flags = ["--server", "builtin", "--only", "hosts", "--tools", "*", "--allow-writes"];
    let report = conform(&Lab::new(), &flags);
    for host in report["hosts"].as_array().unwrap() {
        let mut findings = host["findings"].as_array().unwrap().iter();
        assert_eq!(findings.find(|finding| finding["by_default"] == true), None);
    }
    assert_eq!(conform(&Lab::new(), &[&flags[..], &["--host", "all"]].concat())["verdict"], "pass");
}

#[test]
fn a_wrong_name_gets_the_right_one() {
    let lab = Lab::new();
    lab.run(&["conform", "--host", "claudecode"]).exits(2).says("did you mean `claude-code`?");
    lab.run(&["conform", "--host", "localhost:8000"]).exits(2).says("--host takes the name of a host");
    lab.run(&["conform", "--only", "codex"]).exits(2).says("--only hosts --host codex");
    lab.run(&["conform", "--explain", "codex/tuple-items"]).exits(0).prints("observed in");
}

#[test]
fn the_manuals_page_of_hosts_is_current() {
    let written = Lab::new().run(&["conform", "--list", "--only", "hosts", "--format", "markdown"]).exits(0).stdout;
    let is_current = written == include_str!("../../../docs/hosts.md").replace("\r\n", "\n");
    assert!(is_current, "run: cargo run -- conform --list --only hosts --format markdown --out docs/hosts.md");
}

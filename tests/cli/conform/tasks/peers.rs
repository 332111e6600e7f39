//! Other people's servers and clients with tasks. Each finding was confirmed by reading the SDK's code.

use serde_json::Value;

use crate::conform::sdk_peers::peer::isolated;
use crate::conform::{assert_passed, findings};
use crate::support::{BINARY, Lab, peer, project, run, start_listening};

/// Neither SDK knows `taskIds`, so both acknowledge the subscription without them.
const UNREAD_TASK_IDS: &str = "ext-tasks/listen-needs-capability";
/// The tool `breaks` does that on purpose.
const ERROR_OF_TOOL: &str = "tools/execution-error-in-result";

const KEPT_WITH_EXTENSION: &[&str] = &[
    "ext-tasks/completed-has-result",
    "ext-tasks/durable-at-creation",
    "ext-tasks/failed-has-error",
    "ext-tasks/input-required-has-requests",
    "ext-tasks/methods-need-capability",
    "ext-tasks/required-32021",
    "ext-tasks/stale-responses-ignored",
    "ext-tasks/task-shape",
    "ext-tasks/tool-error-is-completed",
];
const KEPT_IN_CORE: &[&str] = &[
    "tasks/cancel-terminal-32602",
    "tasks/input-required-status",
    "tasks/list-complete",
    "tasks/related-task-meta",
    "tasks/result-waits",
    "tasks/unknown-id-32602",
];

fn script(name: &str) -> String {
    project(&format!("scripts/peers/tasks/{name}"))
}

/// A whole run has these findings beside those of the SDK's minimal server, and reaches every tool that can succeed.
fn check(server: &[&str], kept: &[&str], expected: &[&str]) {
    let mut report =
        isolated(&["--format", "json", "--timeout", "20"], &Vec::from_iter(server.iter().map(ToString::to_string)))
            .json();
    report["checks"].as_array_mut().unwrap().retain(|check| check["from_sdk"] != true);
    assert_eq!(findings(&report), expected);
    assert_passed(&report, kept);
    for tool in report["tools"].as_array().unwrap() {
        let can_succeed = tool["name"] != "breaks" && tool["name"] != "refuses";
        assert_eq!(tool["succeeded"] != 0, can_succeed, "{tool}");
    }
}

#[test]
#[ignore = "needs the TypeScript SDK 2"]
fn the_extension_on_the_typescript_sdk() {
    check(&["node", &script("typescript_2.cjs"), "--http"], KEPT_WITH_EXTENSION, &[UNREAD_TASK_IDS, ERROR_OF_TOOL]);
}

#[test]
#[ignore = "needs fastmcp-tasks"]
fn the_extension_on_fastmcp() {
    let expected = [
        // FastMCP leaves both of these to the tool, and `asks` does neither.
        "elicitation/answer-validated",
        UNREAD_TASK_IDS,
        "mrtr/declared-capability-only",
        ERROR_OF_TOOL,
        // It wraps a string as {"result": …}, and gives the bare string as text.
        "tools/structured-as-text",
    ];
    check(
        &[&peer("sdks/fastmcp-tasks/bin/python"), &script("fast_mcp_tasks.py"), "--http"],
        KEPT_WITH_EXTENSION,
        &expected,
    );
}

#[test]
#[ignore = "needs rmcp"]
fn the_extension_on_rmcp() {
    let expected = [
        // Its task manager stores the error, and sets no message.
        "ext-tasks/failed-status-message",
        // Its guard looks at the client's capabilities, and not at the revision.
        "ext-tasks/not-in-legacy",
        ERROR_OF_TOOL,
    ];
    check(&[&peer("sdks/rmcp/debug/examples/tasks")], KEPT_WITH_EXTENSION, &expected);
}

#[test]
#[ignore = "needs the TypeScript SDK 1"]
fn the_tasks_of_2025_on_the_typescript_sdk() {
    let expected = [
        // The response to any request with a related task goes into that task's queue.
        "tasks/param-beats-meta",
        // The SDK throws -32601, and its own handler turns that into a result.
        "tasks/required-tool-32601",
    ];
    check(&["node", &script("typescript_1.cjs")], KEPT_IN_CORE, &expected);
}

#[test]
#[ignore = "needs the Python SDK 1"]
fn the_tasks_of_2025_on_the_python_sdk() {
    let expected = [
        // Our server ignores the cursor.
        "pagination/invalid-cursor",
        // A ttl of None is left out, where it must be null.
        "tasks/create-result-shape",
        // `call_tool` turns the error of `validate_task_mode` into a result, here and for a required task.
        "tasks/forbidden-tool-32601",
        // The default handler of tasks/list does not read the cursor.
        "tasks/invalid-cursor-32602",
        "tasks/required-tool-32601",
        // A task that fails stores no outcome, so its result is empty.
        "tasks/result-is-outcome",
    ];
    check(&[&peer("sdks/python-1/bin/python"), &script("python_1_tasks.py")], KEPT_IN_CORE, &expected);
}

/// The checks of the client, once it has used the server at this URL or command.
fn judge_client(lab: &Lab, kind: &str, target: &[&str]) -> Value {
    let mut client = lab.program("node");
    client.env("NODE_PATH", peer("sdks/node/node_modules")).args([&script("client.mjs"), kind]).args(target);
    run(client, "").exits(0).prints("Waited 350 ms.");
    let mut report = lab.run(&["conform", "--format", "json", "--log", "a.log"]).json();
    report["checks"].as_array_mut().unwrap().retain(|check| check["party"] == "client");
    report
}

#[test]
#[ignore = "needs the TypeScript SDK 2 and @modelcontextprotocol/ext-tasks"]
fn both_clients_keep_the_rules_of_the_extension() {
    let mut server = Lab::new().program("node");
    server.current_dir(project("")).env("NODE_PATH", peer("sdks/node/node_modules"));
    server.args([&script("typescript_2.cjs"), "--http"]);
    let (_server, url) = start_listening(server);
    let kept = ["name-header", "cancel-method", "poll-interval", "polls-to-end", "answers-open-keys", "answers-once"];
    let kept = kept.map(|rule| format!("ext-tasks/client-{rule}"));
    for kind in ["sdk", "ext-tasks"] {
        let lab = Lab::new();
        let (_proxy, url) =
            start_listening(lab.command(&["record", "--out", "a.log", &url, "--listen", "127.0.0.1:0"]));
        let report = judge_client(&lab, kind, &[&url]);
        assert_eq!(findings(&report), [""; 0], "{kind}");
        assert_passed(&report, &kept.each_ref().map(String::as_str));
    }
}

#[test]
#[ignore = "needs @modelcontextprotocol/ext-tasks"]
fn the_client_of_ext_tasks_keeps_the_rules_of_2025() {
    let lab = Lab::new();
    let recorded = [BINARY, "record", "--out", "a.log", "--", "node", &script("typescript_1.cjs")];
    let report = judge_client(&lab, "ext-tasks", &recorded);
    assert_eq!(findings(&report), [""; 0]);
    assert_passed(&report, &["tasks/client-tool-support", "tasks/client-required-tool", "tasks/client-cancel-method"]);
}

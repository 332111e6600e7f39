//! `fails: gracefully`, and the check of results against `outputSchema`.

use super::*;

/// One tool, whose call runs the shell command in `$1`. There `answer` and `refuse` send a response.
const SERVER: &str = r#"
answer() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$1}"; }
refuse() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"error\":{\"code\":$1,\"message\":\"$2\"}}"; }
while IFS= read -r line; do
    id=${line#*\"id\":}; id=${id%%,*}
    case $line in
    *'"initialize"'*) answer '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"a","version":"1"}}';;
    *tools/list*) answer '{"tools":[{"name":"count","inputSchema":{"type":"object"},"outputSchema":{"type":"object","required":["n"]}}]}';;
    *tools/call*) eval "$1";;
    esac
done"#;

const GOOD: &str = r#"answer '{"content":[],"structuredContent":{"n":1}}'"#;
const BREAKS_SCHEMA: &str = r#"answer '{"content":[],"structuredContent":{}}'"#;
const GRACEFUL: &str = "steps:\n  - call: count\n    fails: gracefully\n";

fn session(script: &str, on_call: &str, timeout: &str) -> Ran {
    let lab = Lab::new();
    lab.write("a.yaml", script);
    lab.write("server.sh", SERVER);
    let flags = words("conform --session a.yaml --allow-writes --revision 2025-11-25 --timeout");
    let ran = lab.run(&[&flags[..], &[timeout, "--", "sh", "server.sh", on_call]].concat());
    assert!(!lab.path("a.snap.json").exists());
    ran
}

#[test]
fn an_answer_and_a_proper_refusal_both_pass() {
    let refusal = r#"answer '{"content":[{"type":"text","text":"No such shelf"}],"isError":true}'"#;
    for on_call in [GOOD, refusal, "refuse -32602 Wrong", "refuse -32603 'Shelf not found'"] {
        session(GRACEFUL, on_call, "120").exits(0).prints("1 passed, 0 failed");
    }
}

#[test]
fn each_way_of_breaking_fails_the_step() {
    for (on_call, timeout, said) in [
        ("exit 3", "120", "status 3"),
        (":", "2", "no answer to tools/call"),
        ("refuse -32603 'division by zero'", "120", "did not handle an exception: division by zero"),
        (BREAKS_SCHEMA, "120", "breaks the tool's outputSchema"),
        (&format!("echo counting; {GOOD}"), "120", "`counting`, which is no JSON-RPC message"),
        (&format!("{GOOD}; echo counted"), "120", "`counted`, which is no JSON-RPC message"),
        (&format!("{GOOD}; exit 3"), "120", "after its answer"),
    ] {
        session(GRACEFUL, on_call, timeout).exits(1).prints("fail[a: count over stdio]").prints(said);
    }
}

#[test]
fn a_refusal_skips_the_steps_that_need_its_answer() {
    let script = format!(
        "{GRACEFUL}    capture: {{n: $.result.structuredContent.n}}\n  - call: count\n    arguments: {{n: '${{n}}'}}\n    fails: gracefully"
    );
    session(&script, GOOD, "120").exits(0).prints("2 passed, 0 failed");
    session(&script, "refuse -32602 Wrong", "120").exits(0).prints("1 passed, 0 failed, 1 skipped");
}

#[test]
fn a_tool_that_is_gone_does_not_pass_for_a_refusal() {
    session(&GRACEFUL.replace("count", "sum"), "refuse -32602 Unknown", "120").exits(1).prints("lists no tool `sum`");
}

#[test]
fn results_are_checked_against_the_schema_though_the_script_lists_no_tools() {
    let script = "snapshot: false\nsteps:\n  - call: count";
    session(script, GOOD, "120").exits(0);
    session(script, BREAKS_SCHEMA, "120").exits(1).prints("fail[tools/structured-matches-schema]");
}

//! An integer of any size keeps every digit.

use serde_json::{Value, json};

use crate::regress::{call, run_words, write_transcript};
use crate::support::Lab;

/// Just beyond 64 bits and 128 bits, the largest of 256 bits, and one beyond any float. Each ends in 5.
fn integers() -> [String; 4] {
    let largest = "115792089237316195423570985008687907853269984665640564039457584007913129639935";
    ["-25000000000000000005".into(), format!("{}5", "9".repeat(38)), largest.into(), format!("{}5", "7".repeat(400))]
}

fn record(lab: &Lab, name: &str, asked: &str, answered: &str) {
    let [asked, answered] = [asked, answered].map(|digits| digits.parse::<Value>().unwrap());
    let schema = json!({"type": "object", "properties": {"wei": {"type": "integer", "multipleOf": 5}}});
    let tool = json!({"name": "pay", "inputSchema": schema, "outputSchema": schema, "annotations": {"readOnlyHint": true, "openWorldHint": false}});
    let balance = json!({"wei": answered});
    let result = json!({"content": [{"type": "text", "text": balance.to_string()}], "structuredContent": balance});
    let opening = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "bank", "version": "1"}});
    let request = |id, method, params| json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
    let exchanges = [
        (request(0, "initialize", json!({"protocolVersion": "2025-11-25"})), opening),
        (request(1, "tools/list", json!({})), json!({"tools": [tool]})),
        (call(2, "pay", json!({"wei": asked})), result),
    ];
    write_transcript(lab, name, &exchanges);
}

fn with_another_last_digit(integer: &str) -> String {
    format!("{}0", integer.strip_suffix('5').unwrap())
}

#[test]
fn call_log_and_replay_keep_every_digit() {
    for integer in integers() {
        let lab = Lab::new();
        record(&lab, "log", &integer, &integer);
        run_words(&lab, "log log --full --tool pay").exits(0).prints(&integer);
        run_words(&lab, "log log --format json").exits(0).prints(&integer);
        for typed in [format!("wei={integer}"), format!("wei:={integer}")] {
            run_words(&lab, &format!("call pay {typed} --format json -- LAB replay log")).exits(0).prints(&integer);
        }
        let other = with_another_last_digit(&integer);
        run_words(&lab, &format!("call pay wei={other} -- LAB replay log")).exits(1);
    }
}

#[test]
fn diff_sessions_and_snapshots_see_the_last_digit() {
    for integer in integers() {
        let lab = Lab::new();
        record(&lab, "old", &integer, &integer);
        record(&lab, "new", &integer, &with_another_last_digit(&integer));
        run_words(&lab, "diff old old").exits(0);
        run_words(&lab, "diff old new").exits(1);
        run_words(&lab, "script old --out s.yaml").exits(0);
        assert!(lab.read("s.yaml").contains(&format!("wei: {integer}\n")), "{}", lab.read("s.yaml"));
        for session in ["old", "s.yaml"] {
            run_words(&lab, &format!("conform --session {session} -- LAB replay old")).exits(0);
            run_words(&lab, &format!("conform --session {session} -- LAB replay new")).exits(1).prints(".wei");
        }
    }
}

#[test]
fn a_server_that_begins_to_round_is_a_change_and_a_rounded_snapshot_still_holds() {
    let lab = Lab::new();
    record(&lab, "exact", "5", "25000000000000000005");
    record(&lab, "rounded", "5", "2.5e19");
    run_words(&lab, "diff exact rounded").exits(1);
    run_words(&lab, "diff rounded exact").exits(1);
    run_words(&lab, "script rounded --out s.yaml").exits(0);
    run_words(&lab, "conform --session s.yaml -- LAB replay exact").exits(0);
}

#[test]
fn a_scripts_bounds_are_exact() {
    for integer in integers().into_iter().skip(1) {
        let lab = Lab::new();
        record(&lab, "log", "5", &integer);
        for (bound, status) in [(integer.clone(), 0), (with_another_last_digit(&integer), 1)] {
            let step = format!(
                "{{call: pay, arguments: {{wei: 5}}, expect: {{$..wei: {{type: integer, at_most: {bound}}}}}}}"
            );
            lab.write("s.yaml", format!("name: año\nsnapshot: false\nsteps: [{step}]"));
            run_words(&lab, "conform --session s.yaml -- LAB replay log").exits(status);
        }
    }
}

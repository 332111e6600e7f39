//! An entry's lists of tools hold in every command.

use serde_json::{Value, json};

use super::write_servers;
use crate::chat::tool_server::ToolServer;
use crate::regress::run_words;
use crate::support::{Lab, run};

fn setting() -> (Lab, ToolServer) {
    let hints = json!({"readOnlyHint": true, "openWorldHint": false});
    let tool = |name| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints});
    let (lab, server) = (Lab::new(), ToolServer::new(["erase", "look", "other"].map(tool)));
    let entry = json!({"httpUrl": server.url(), "includeTools": ["look", "erase"], "excludeTools": ["erase"]});
    write_servers(&lab, ".gemini/settings.json", json!({"s": entry}));
    (lab, server)
}

fn has_called_only_look(server: &ToolServer) -> bool {
    let names: Vec<Value> = server.calls().into_iter().map(|call| call[0].clone()).collect();
    names.contains(&"look".into()) && !names.contains(&"erase".into()) && !names.contains(&"other".into())
}

#[test]
fn commands_that_choose_tools_pass_over_those_left_out_and_say_so() {
    for line in ["conform --revision 2026-07-28 --only tools --tools * --allow-writes", "fuzz --calls 20 --tools erase"]
    {
        let (lab, server) = setting();
        run_words(&lab, &format!("{line} --server s")).prints("configuration leaves out").prints("erase, other");
        assert!(has_called_only_look(&server), "{line}");
    }
    let (lab, server) = setting();
    run_words(&lab, "capture-demo --server s").exits(0);
    assert!(has_called_only_look(&server));
}

#[test]
fn a_tool_that_is_left_out_is_neither_listed_nor_called_by_name() {
    let (lab, server) = setting();
    lab.write("erase.yaml", "name: erase\nsteps:\n  - call: look\n  - call: erase\n");
    for line in [
        "call erase",
        "call --method tools/call name=erase",
        "load erase --allow-writes",
        "load --session erase.yaml --allow-writes",
        "conform --session erase.yaml --allow-writes",
    ] {
        run_words(&lab, &format!("{line} --server s")).exits(2).says("the configuration of `s` leaves out `erase`");
    }
    let listed = run_words(&lab, "call --server s").exits(0).prints("look").says("leaves out: erase, other");
    assert!(!listed.stdout.contains("erase"));
    run(lab.command(&["chat", "--server", "s"]), "/call erase\n/call look\n").says("there is no tool erase");
    assert_eq!(server.calls(), [json!(["look", {}])]);
}

#[test]
fn diff_does_not_send_a_recorded_call_of_one() {
    let (lab, server) = setting();
    lab.run(&["call", &server.url(), "erase", "--transcript", "old.ndjson"]).exits(0);
    run_words(&lab, "diff old.ndjson --server s --allow-writes").prints("configuration leaves the tool out");
    assert_eq!(server.calls().len(), 1);
}

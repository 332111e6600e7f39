//! Holds the table in `src/sdk` to a minimal server on each SDK, in both directions.

pub mod peer;
mod rows;

use serde_json::json;

use crate::support::{peer, project};
use peer::{Peer, isolated};

/// Each server is recognised, its findings are all the SDK's, and each row of the table is drawn.
fn check(peer: &'static Peer) {
    for run in peer.runs() {
        let expected = json!({"name": peer.name, "version": peer.version});
        assert_eq!(run.report["sdk"], expected, "with {:?}", run.flags);
        assert_ne!(run.report["verdict"], "incomplete", "with {:?}: {}", run.flags, run.report["conclusion"]);
        for check in run.report["checks"].as_array().unwrap() {
            if run.is_low_level() && peer.handlers_faults.contains(&check["id"].as_str().unwrap()) {
                assert_eq!((&check["status"], &check["from_sdk"]), (&json!("warn"), &json!(false)), "{check}");
            }
        }
    }
    rows::assert_current(peer);
}

#[test]
#[ignore = "needs the TypeScript SDKs"]
fn typescript_1() {
    check(&peer::TYPESCRIPT_1);
}

#[test]
#[ignore = "needs the TypeScript SDK 2"]
fn typescript_2() {
    check(&peer::TYPESCRIPT_2);
}

#[test]
#[ignore = "needs the Python SDKs"]
fn python_1() {
    check(&peer::PYTHON_1);
}

#[test]
#[ignore = "needs the Python SDK 2"]
fn python_2() {
    check(&peer::PYTHON_2);
}

#[test]
#[ignore = "needs FastMCP"]
fn fastmcp_2() {
    check(&peer::FASTMCP_2);
}

#[test]
#[ignore = "needs FastMCP"]
fn fastmcp_3() {
    check(&peer::FASTMCP_3);
}

#[test]
#[ignore = "needs FastMCP"]
fn fastmcp_4() {
    check(&peer::FASTMCP_4);
}

#[test]
#[ignore = "needs rmcp"]
fn rmcp() {
    check(&peer::RMCP);
}

#[test]
#[ignore = "needs server-everything"]
fn the_report_on_the_everything_server_is_short_and_names_the_sdk() {
    let server = ["node".into(), peer("node/node_modules/@modelcontextprotocol/server-everything/dist/index.js")];
    let text = isolated(&[], &server).exits(0).prints("From TypeScript SDK 1: ").stdout;
    assert!(text.lines().count() <= 30, "{text}");
    let report = isolated(&["--format", "json"], &server).json();
    assert_eq!(report["sdk"], json!({"name": "TypeScript SDK", "version": "1"}));
}

#[test]
#[ignore = "needs the TypeScript SDK 1"]
fn a_handler_that_breaks_a_rule_which_the_sdk_breaks_too_is_not_excused() {
    let server = ["node".into(), project("scripts/peers/sdks/typescript_1.cjs"), "--long-error".into()];
    let report = isolated(&["--format", "json"], &server).json();
    let mut checks = report["checks"].as_array().unwrap().iter();
    let check = checks.find(|check| check["id"] == "jsonrpc/error-message-concise").unwrap();
    let faults = check["faults"].as_array().unwrap();
    assert!(faults.iter().filter(|fault| fault["from_sdk"] == true).count() >= 5, "{check}");
    assert_eq!((&check["from_sdk"], &faults[0]["from_sdk"]), (&json!(false), &json!(false)));
    assert!(check["evidence"].to_string().contains("The shelf fell"), "{check}");
}

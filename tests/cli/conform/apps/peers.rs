//! A server on each official package for MCP Apps.

use serde_json::Value;

use super::KEPT;
use crate::conform::{assert_passed, findings};
use crate::support::{Lab, peer, project, run};

fn check(flags: &[&str], server: &[&str]) -> Value {
    let options = ["conform", "--format", "json", "--only", "apps"];
    let lab = Lab::new();
    let mut command = lab.command(&[&options, flags, &["--"], server].concat());
    command.env("NODE_PATH", peer("sdks/node/node_modules"));
    run(command, "").exits(0).json()
}

#[test]
#[ignore = "needs @modelcontextprotocol/ext-apps"]
fn an_app_on_the_typescript_package() {
    let server = project("scripts/peers/apps/typescript.cjs");
    let plain = check(&[], &["node", &server]);
    assert_eq!((findings(&plain), plain["revisions"].as_array().unwrap().len()), (vec![], 2));
    assert_passed(&plain, KEPT);

    let gated = check(&["--revision", "2025-11-25"], &["node", &server, "--gated"]);
    assert_eq!(findings(&gated), [""; 0]);
    assert_passed(&gated, &[KEPT, &["apps/checks-capability"]].concat());
}

#[test]
#[ignore = "needs the Python SDK"]
fn an_app_on_the_python_sdk() {
    let (python, server) = (peer("python/bin/python"), project("scripts/peers/apps/python_apps.py"));
    let plain = check(&[], &[&python, &server]);
    assert_eq!((findings(&plain), plain["revisions"].as_array().unwrap().len()), (vec![], 2));
    assert_passed(&plain, KEPT);

    let with_helper = check(&["--revision", "2026-07-28"], &[&python, &server, "--helper"]);
    assert_eq!(findings(&with_helper), ["apps/checks-capability"]);
}

//! `mcp-lab fuzz`.

mod clinic;
mod findings;
mod peers;
#[cfg(unix)]
mod processes;
mod sending;

use serde_json::Value;

use crate::support::{Lab, Ran};

const EVERY_TOOL: [&str; 2] = ["--tools=*", "--allow-writes"];

/// A run with a fixed seed and a report in JSON. Later flags may not repeat these.
fn fuzz(lab: &Lab, flags: &[&str], target: &[&str]) -> Ran {
    lab.run(&[&["fuzz", "--seed=1", "--format=json"], flags, target].concat())
}

/// Each finding as its kind and the tools of its steps.
fn outlines(report: &Value) -> Vec<String> {
    let outline = |finding: &Value| {
        let steps = finding["steps"].as_array().unwrap().iter().map(|step| step["tool"].as_str().unwrap());
        format!("{}: {}", finding["kind"].as_str().unwrap(), Vec::from_iter(steps).join(" "))
    };
    report["findings"].as_array().unwrap().iter().map(outline).collect()
}

fn never_succeeded(report: &Value) -> Vec<&str> {
    let tools = report["tools"].as_array().unwrap().iter();
    tools.filter(|tool| tool["succeeded"] == 0).map(|tool| tool["name"].as_str().unwrap()).collect()
}

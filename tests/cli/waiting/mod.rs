//! The steps of a script that wait, retry and measure, and what a failed expectation says.

mod http;
mod peers;
#[cfg(unix)]
mod stdio;

use serde_json::Value;

use crate::support::{Lab, Ran};

const ERAS: [&str; 2] = ["--revision=2025-11-25", "--revision=2026-07-28"];

/// Runs a script whose steps have no snapshots.
fn conform(lab: &Lab, steps: &str, rest: &[&str]) -> Ran {
    lab.write("a.yaml", format!("snapshot: false\nsteps:{steps}"));
    lab.run(&[&["conform", "--session=a.yaml", "--timeout=120"], rest].concat())
}

fn statuses(report: &Value) -> Vec<&str> {
    report["steps"].as_array().unwrap().iter().map(|step| step["status"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_all_pass(ran: &Ran) {
    assert!(statuses(&ran.json()).iter().all(|status| *status == "pass"), "{:#}", ran.json()["steps"]);
}

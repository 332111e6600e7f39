//! The times and places in JUnit reports.

use regex::Regex;
use serde_json::json;

use super::{log_of, ping_log, session, with_failing_script};
use crate::support::Lab;

/// The `time` of each element that begins so.
fn times(xml: &str, start: &str) -> Vec<f64> {
    let pattern = Regex::new(&format!(r#"<{start}[^>]* time="([0-9.]+)""#)).unwrap();
    pattern.captures_iter(xml).map(|found| found[1].parse().unwrap()).collect()
}

#[test]
fn a_wait_counts_once_and_for_the_rule_that_it_broke() {
    let lab = Lab::new();
    lab.write("a.log", ping_log(&json!({"pong": true})).replace("08:00:04Z", "08:00:10Z"));
    let xml = lab.run(&["conform", "--log", "a.log", "--format", "junit"]).exits(1).stdout;
    assert_eq!(times(&xml, r#"testcase name="ping/empty-result""#), [7.0]);
    // The opening took one second, and the pauses between requests are nobody's.
    assert_eq!(times(&xml, "testcase ").iter().sum::<f64>(), 8.0);
    assert_eq!((times(&xml, "testsuite "), times(&xml, "testsuites ")), (vec![8.0], vec![8.0]));
}

#[test]
fn a_timeout_is_the_time_of_the_rule_that_wanted_an_answer() {
    let lab = Lab::new();
    let request = log_of(&[json!({"id": 3, "method": "ping"})]).replace("08:00:00Z", "08:01:00Z");
    let timeout =
        json!({"timestamp": "2027-01-15T08:01:30Z", "direction": "CLIENT_TO_SERVER", "event": "timeout", "id": 3});
    lab.write("a.log", format!("{}{request}{timeout}\n", ping_log(&json!({}))));
    let xml = lab.run(&["conform", "--log", "a.log", "--format", "junit"]).stdout;
    assert!(times(&xml, "testcase ").contains(&30.0), "{xml}");
}

#[test]
fn a_step_has_its_place_and_the_suites_fit_in_the_run() {
    let lab = with_failing_script();
    let xml = lab.run(&session(&["--format", "junit", "--probes", "--only", "tools"])).exits(1).stdout;
    assert!(xml.contains(r#"file="my flows/día, 1.yaml" line="4""#), "{xml}");
    assert_eq!(times(&xml, "testcase ").len(), xml.matches("<testcase ").count());
    let (suites, run) = (times(&xml, "testsuite ").iter().sum::<f64>(), times(&xml, "testsuites ")[0]);
    assert!(0.0 < suites && suites <= run, "{suites} of {run}");
}

#[test]
fn fuzz_gives_each_tool_the_time_of_its_calls() {
    let xml = Lab::new().run(&["fuzz", "--server", "builtin", "--calls", "40", "--format", "junit"]).exits(0).stdout;
    let (tools, run) = (times(&xml, "testcase ").iter().sum::<f64>(), times(&xml, "testsuites ")[0]);
    assert!(0.0 < tools && tools <= run && xml.contains(" timestamp="), "{xml}");
}

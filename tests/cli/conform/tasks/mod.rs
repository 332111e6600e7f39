//! `conform` on servers with tasks.

mod core_mock;
mod extension_mock;
mod jobs;
#[cfg(target_os = "linux")]
mod peers;

use serde_json::Value;

use self::jobs::Jobs;
use super::shop::{Shop, tool};
use super::{assert_notes, assert_passed, conform, findings};
use crate::support::Lab;

/// These leave out the cases of the base protocol, which take most of a run's time.
const AREAS: &str = "tasks/,ext-tasks/,tools/,content/,mrtr/,prompts/";
/// A rule that is not about tasks, and judges their outcomes.
const OF_OUTCOMES: &str = "tools/structured-matches-schema";
/// The runs mostly wait.
const RUNS_AT_ONCE: usize = 6;

#[derive(Clone, Copy)]
enum Kind {
    Core,
    Extension,
}

impl Kind {
    fn start(self, broken: &'static str) -> (String, Jobs) {
        match self {
            Self::Core => core_mock::start(broken),
            Self::Extension => extension_mock::start(broken),
        }
    }

    fn check(self, lab: &Lab, broken: &'static str, args: &[&str]) -> (Value, Jobs) {
        let (url, jobs) = self.start(broken);
        let token = format!("Authorization: {}", extension_mock::TOKEN);
        (conform(lab, &[&[&url, "--header", &token, "--only", AREAS], args].concat()), jobs)
    }

    /// The ids of its rules for servers.
    fn rules(self) -> Vec<&'static str> {
        let list = Lab::new().run(&["conform", "--list", "--format", "json", "--only", "tasks/,ext-tasks/"]).json();
        let is_own =
            |rule: &&Value| rule["party"] == "server" && rule["until"].is_null() == matches!(self, Self::Extension);
        let rules = list["rules"].as_array().unwrap().iter().filter(is_own);
        rules.map(|rule| &*rule["id"].as_str().unwrap().to_owned().leak()).collect()
    }
}

fn running(jobs: &Jobs) -> Vec<String> {
    jobs.lock().unwrap().iter().filter(|job| !job.has_ended()).map(|job| job.tool.clone()).collect()
}

fn tool_use<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()
}

fn each_fault_is_found_once(kind: Kind) {
    let rules = [kind.rules(), vec![OF_OUTCOMES]].concat();
    assert!(rules.len() > 25, "{rules:?}");
    let mut wrong = Vec::new();
    for rules in rules.chunks(RUNS_AT_ONCE) {
        std::thread::scope(|scope| {
            let runs = Vec::from_iter(rules.iter().map(|rule| scope.spawn(|| kind.check(&Lab::new(), rule, &[]))));
            for (rule, run) in rules.iter().zip(runs) {
                let (report, jobs) = run.join().unwrap();
                if findings(&report) != [*rule] || !running(&jobs).is_empty() {
                    wrong.push(format!("{rule}: found {:?}, left {:?} running", findings(&report), running(&jobs)));
                }
            }
        });
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn each_fault_in_the_tasks_of_2025_is_provoked_and_found_once() {
    each_fault_is_found_once(Kind::Core);
}

#[test]
fn each_fault_in_the_tasks_extension_is_provoked_and_found_once() {
    each_fault_is_found_once(Kind::Extension);
}

#[test]
fn a_right_server_passes_every_rule_of_tasks_and_has_its_task_tools_counted() {
    for kind in [Kind::Core, Kind::Extension] {
        let lab = Lab::new();
        let (report, jobs) = kind.check(&lab, "", &["--transcript", "a.log"]);
        assert_eq!((findings(&report), running(&jobs)), (vec![], vec![]));
        // Only a client that runs tasks of its own lets a server keep this one.
        let rules = Vec::from_iter(kind.rules().into_iter().filter(|rule| *rule != "tasks/augments-only-declared"));
        assert_passed(&report, &rules);
        for name in ["work", "only", "asks"] {
            assert!(tool_use(&report, name)["succeeded"].as_u64() > Some(0), "{}", report["tools"]);
        }
        assert_eq!(tool_use(&report, "breaks")["succeeded"], 0);
        let saved = lab.run(&["conform", "--format", "json", "--only", AREAS, "--log", "a.log"]).exits(0).json();
        assert_passed(&saved, &rules);
    }
}

#[test]
fn only_the_trials_of_tasks_break_the_rules_for_clients() {
    for (kind, area) in [(Kind::Core, "tasks"), (Kind::Extension, "ext-tasks")] {
        let lab = Lab::new();
        kind.check(&lab, "", &["--transcript", "a.log"]);
        let mut records = lab.read_lines("a.log");
        let trials = records.iter().position(|record| record["probe"] == "tasks").unwrap();
        records.truncate(trials);
        let unlabelled = records.iter_mut().map(|record| {
            jobs::remove(record, "probe");
            format!("{record}\n")
        });
        lab.write("b.log", unlabelled.collect::<String>());
        let report = lab.run(&["conform", "--format", "json", "--only", "*tasks/client-*", "--log", "b.log"]).json();
        assert_eq!(findings(&report), [""; 0]);
        let kept: &[&str] = match kind {
            Kind::Core => &["tool-support", "required-tool", "related-task-meta"],
            Kind::Extension => &["name-header", "poll-interval", "polls-to-end", "answers-open-keys", "answers-once"],
        };
        let kept = Vec::from_iter(kept.iter().map(|rule| format!("{area}/client-{rule}")));
        assert_passed(&report, &Vec::from_iter(kept.iter().map(String::as_str)));
    }
}

#[test]
fn a_task_that_outlasts_the_timeout_is_cancelled_and_neither_passed_nor_blamed() {
    for (kind, endless) in [(Kind::Core, core_mock::ENDLESS), (Kind::Extension, extension_mock::ENDLESS)] {
        let (url, jobs) = kind.start(endless);
        let token = format!("Authorization: {}", extension_mock::TOKEN);
        let options = ["--format", "json", "--timeout", "3", "--only", AREAS, "--header", &token];
        let report = Lab::new().run(&[&["conform", &url], &options[..], &["--tools", "!*", "work"]].concat()).json();
        assert_notes(&report, r#"a task of "work" was not seen to finish within --timeout"#);
        assert_eq!((findings(&report), running(&jobs)), (vec![], vec![]));
        assert!(jobs.lock().unwrap().iter().all(|job| job.tool == "work" && job.status == "cancelled"));
        let mut checks = report["checks"].as_array().unwrap().iter();
        let of_outcome = ["tasks/result-is-outcome", "ext-tasks/completed-has-result"];
        assert!(checks.all(|check| !of_outcome.iter().any(|id| check["id"] == *id) || check["status"] == "skip"));
    }
}

#[test]
fn with_no_calls_no_task_is_started() {
    for (kind, rule) in [(Kind::Core, "tasks/unknown-id-32602"), (Kind::Extension, "ext-tasks/get-unknown-32602")] {
        let (report, jobs) = kind.check(&Lab::new(), "", &["--no-calls"]);
        assert!(jobs.lock().unwrap().is_empty());
        assert_passed(&report, &[rule]);
    }
}

#[tokio::test]
async fn a_server_without_tasks_gets_no_request_about_them() {
    let server = Shop { tools: vec![tool("look", serde_json::json!({}))], ..Shop::default() }.open().await;
    let lab = Lab::new();
    conform(&lab, &[&format!("{}/mcp", server.uri()), "--only", AREAS, "--transcript", "a.log"]);
    let records = lab.read_lines("a.log");
    assert!(records.iter().any(|record| record["probe"] == "tool-calls"));
    assert!(records.iter().all(|record| record["probe"] != "tasks"));
}

//! The shell steps of `action.yml`, run with the variables that GitHub's runner would give them.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::process::Command;

use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::{HOSTILE, SCRIPT, ping_log, read_json, with_failing_script};
use crate::support::{BINARY, Lab, Ran, peer, project, run};

/// One use of the action, in a workspace that is the lab.
struct Job<'a> {
    lab: &'a Lab,
    action: Value,
    /// What each `${{ … }}` stands for.
    values: BTreeMap<String, String>,
    path: String,
}

impl<'a> Job<'a> {
    fn new(lab: &'a Lab, inputs: &[(&str, &str)]) -> Self {
        let action: Value = serde_saphyr::from_str(&std::fs::read_to_string(project("action.yml")).unwrap()).unwrap();
        let declared = action["inputs"].as_object().unwrap().iter();
        let defaults = declared.map(|(name, input)| (name.as_str(), input["default"].as_str().unwrap_or_default()));
        let inputs = defaults.chain([("binary", BINARY)]).chain(inputs.iter().copied());
        let values = inputs.map(|(name, value)| (format!("inputs.{name}"), value.to_owned())).collect();
        lab.write("summary.md", "");
        Self { lab, action, values, path: std::env::var("PATH").unwrap() }
    }

    fn step(&mut self, id: &str) -> Ran {
        let steps = self.action["runs"]["steps"].as_array().unwrap();
        let step = steps.iter().find(|step| step["id"] == id).unwrap();
        let script = step["run"].as_str().unwrap();
        assert!(!script.contains("${{"), "a value is spliced into {script}");
        let mut bash = self.bash(script);
        if let Some(folder) = step.get("working-directory") {
            bash.current_dir(self.lab.path(&self.filled(folder)));
        }
        bash.envs(step["env"].as_object().unwrap().iter().map(|(name, value)| (name, self.filled(value))));
        let ran = run(bash, "");
        for (name, value) in self.lab.read("outputs").lines().filter_map(|line| line.split_once('=')) {
            self.values.insert(format!("steps.{id}.outputs.{name}"), value.to_owned());
        }
        ran
    }

    fn bash(&self, script: &str) -> Command {
        let lab = self.lab;
        let mut bash = lab.program("/bin/bash");
        bash.args(["--noprofile", "--norc", "-eo", "pipefail", "-c", script]);
        bash.envs([("CI", "true"), ("GITHUB_ACTIONS", "true"), ("RUNNER_OS", "Linux"), ("RUNNER_ARCH", "X64")]);
        bash.env("PATH", &self.path).env("HOME", lab.home()).env("RUNNER_TEMP", lab.home());
        bash.env("GITHUB_ACTION_PATH", project("")).env("GITHUB_WORKSPACE", lab.path(""));
        bash.env("GITHUB_OUTPUT", lab.write("outputs", "")).env("GITHUB_STEP_SUMMARY", lab.path("summary.md"));
        bash
    }

    fn filled(&self, template: &Value) -> String {
        let expression = Regex::new(r"\$\{\{ (\S+) \}\}").unwrap();
        expression.replace_all(template.as_str().unwrap(), |found: &Captures<'_>| &self.values[&found[1]]).into_owned()
    }

    fn output(&self, name: &str) -> String {
        self.filled(&self.action["outputs"][name]["value"])
    }

    /// Leaves on the PATH only the system's programs that the steps need, so neither mcp-lab nor cargo.
    fn with_bare_path(mut self) -> Self {
        let folder = self.lab.path("bin");
        std::fs::create_dir_all(&folder).unwrap();
        for name in ["basename", "bash", "cksum", "dirname", "find", "sort", "tr"] {
            if !folder.join(name).exists() {
                symlink(which::which(name).unwrap(), folder.join(name)).unwrap();
            }
        }
        self.path = folder.display().to_string();
        self
    }
}

/// What the last step left, and the job's summary.
#[track_caller]
fn use_action(lab: &Lab, inputs: &[(&str, &str)], status: i32) -> (Ran, String) {
    let mut job = Job::new(lab, inputs);
    job.step("find").exits(0);
    let ran = job.step("run").exits(status);
    assert_eq!(job.output("exit-status"), status.to_string());
    (ran, lab.read("summary.md"))
}

#[test]
fn conform_that_passes_has_its_report_in_the_log_and_the_summary() {
    let (ran, summary) = use_action(&Lab::new(), &[("args", "--server builtin\n--only ping --timeout 120\n")], 0);
    ran.prints("1 passed, 0 failed");
    assert!(summary.starts_with("# ") && summary.contains("| pass | `ping/"), "{summary}");
}

#[test]
fn conform_that_fails_keeps_its_annotations_and_its_own_report() {
    let lab = with_failing_script();
    let args = format!("--server builtin --timeout 120 --session '{SCRIPT}' --out a.sarif");
    let (ran, summary) = use_action(&lab, &[("args", &args)], 1);
    assert!(ran.stderr.starts_with("::error title=mcp-lab%3A session/step,file=my flows/"), "{ran:?}");
    assert!(summary.contains("**Failed") && summary.contains("odd"), "{summary}");
    assert_eq!(read_json(&lab, "a.sarif")["runs"][0]["results"][0]["ruleId"], "session/step");
}

#[test]
fn fuzz_has_its_report_in_the_summary() {
    let (_, summary) = use_action(&Lab::new(), &[("command", "fuzz"), ("args", "--server builtin --calls 5")], 0);
    assert!(summary.starts_with("# Fuzzing"), "{summary}");
}

#[test]
fn diff_passes_and_fails_in_another_folder() {
    let lab = Lab::new();
    lab.run(&["call", "--server", "builtin", "list_rooms", "--transcript", "the server/old one.ndjson"]).exits(0);
    lab.write("the server/it's new.ndjson", lab.read("the server/old one.ndjson").replace("room-001", "hall"));
    symlink(BINARY, lab.path("my tool")).unwrap();
    let inputs =
        |args| [("command", "diff"), ("working-directory", "the server"), ("binary", "./my tool"), ("args", args)];

    let (_, same) = use_action(&lab, &inputs(r"'old one.ndjson' old\ one.ndjson"), 0);
    assert!(same.starts_with("# ") && !same.contains("hall"), "{same}");
    let (ran, changed) = use_action(&lab, &inputs(r#"'old one.ndjson' "it's new.ndjson""#), 1);
    ran.says("::error title=mcp-lab%3A diff/changed-answer,file=the server/old one.ndjson");
    assert!(changed.contains("hall"), "{changed}");
}

#[test]
fn the_summary_says_why_a_command_could_not_run() {
    for (command, args, cause) in [
        ("conform", "-- no-such-server", "no-such-server"),
        ("conform", "", "--server builtin"),
        ("diff", "missing.ndjson --server builtin", "missing.ndjson"),
        ("diff", "'open", "a quote that is not closed"),
        ("serve", "", "must be conform, diff"),
    ] {
        let (ran, summary) = use_action(&Lab::new(), &[("command", command), ("args", args)], 2);
        ran.says(cause);
        assert!(summary.lines().any(|line| line.starts_with("    ") && line.contains(cause)), "{summary}");
    }
}

#[test]
fn arguments_reach_the_server_as_they_were_quoted_and_are_never_run() {
    let lab = Lab::new();
    lab.write("server.sh", r#"printf '<%s>' "$@" >given"#);
    let args = r#"-- sh server.sh 'a  b' "it's" '"q"' '' 'C:\x' é * $HOME $(:>ran) `:>ran` ; -n"#;
    use_action(&lab, &[("args", args)], 2);
    assert_eq!(lab.read("given"), r#"<a  b><it's><"q"><><C:\x><é><*><$HOME><$(:>ran)><`:>ran`><;><-n>"#);
    assert!(!lab.path("ran").exists());
}

#[test]
fn the_binary_is_the_one_given_or_on_the_path_or_else_to_be_built() {
    let lab = Lab::new();
    Job::new(&lab, &[("binary", "./missing")]).step("find").exits(2).prints("::error::The input 'binary'");

    let mut job = Job::new(&lab, &[("binary", "")]).with_bare_path();
    job.step("find").exits(0);
    assert_eq!(job.output("binary"), lab.home().join("mcp-lab/bin/mcp-lab").display().to_string());
    assert!(job.values["steps.find.outputs.cache-key"].contains("-X64-"));
    job.step("build").exits(2).prints("no Rust to build it with");

    symlink(BINARY, lab.path("bin/mcp-lab")).unwrap();
    let mut job = Job::new(&lab, &[("binary", "")]).with_bare_path();
    job.step("find").exits(0);
    assert_eq!(job.output("binary"), lab.path("bin/mcp-lab").display().to_string());
    assert!(!job.values.contains_key("steps.find.outputs.cache-key"));
}

#[test]
fn a_summary_is_added_to_but_never_to_an_input() {
    let lab = Lab::new();
    let log = ping_log(&json!({"pong": HOSTILE}));
    lab.write("a.log", &log);
    lab.write("summary.md", "Earlier.\n");
    lab.run(&["conform", "--log", "a.log", "--job-summary", "summary.md"]).exits(1);
    let report = lab.run(&["conform", "--log", "a.log", "--format", "markdown"]).exits(1).stdout;
    assert_eq!(lab.read("summary.md"), format!("Earlier.\n{report}\n"));
    lab.run(&["conform", "--log", "a.log", "--job-summary", "a.log"]).exits(2).says("--job-summary would add to");
    lab.run(&["diff", "a.log", "a.log", "--job-summary", "a.log"]).exits(2).says("--job-summary would add to");
    for command in [&["fuzz", "--calls", "9"][..], &["load", "list_rooms", "--duration", "100ms"]] {
        lab.run(&[command, &["--job-summary", command[0]]].concat()).exits(0);
        assert!(lab.read(command[0]).starts_with("# "));
    }
    assert_eq!(lab.read("a.log"), log);
}

#[test]
#[ignore = "needs the Python SDK"]
fn a_server_on_the_python_sdk_is_checked_and_held_to_its_contract() {
    let lab = Lab::new();
    let write_server = |parameters: &str| {
        let tool = format!("@server.tool()\ndef greet({parameters}) -> str:\n    'Greets.'\n    return name\n");
        lab.write(
            "my server.py",
            format!("from mcp.server import MCPServer\nserver = MCPServer('s')\n{tool}server.run()"),
        );
    };
    let server = format!("--timeout 120 -- '{}' 'my server.py'", peer("python/bin/python"));
    write_server("name: str");
    let (_, summary) = use_action(&lab, &[("args", &format!("--only tools --revision 2026-07-28 {server}"))], 0);
    assert!(summary.contains("| warn | `tools/unknown-tool-error` |"), "{summary}");

    use_action(&lab, &[("command", "diff"), ("args", &format!("contract.ndjson --update {server}"))], 0);
    write_server("name: str, title: str");
    let (ran, summary) = use_action(&lab, &[("command", "diff"), ("args", &format!("contract.ndjson {server}"))], 1);
    ran.says("::error title=mcp-lab%3A diff/breaking-change,file=contract.ndjson");
    assert!(summary.contains("greet") && summary.contains("title"), "{summary}");
}

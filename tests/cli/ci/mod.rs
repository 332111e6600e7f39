//! What CI systems and other programs take from us: SARIF, annotations, JUnit, HAR and the action.

#[cfg(unix)]
mod action;
mod annotations;
mod har;
mod junit;
mod readers;
mod sarif;

use serde_json::{Value, json};

use crate::support::{Lab, Ran, run};

/// It would be a placeholder and a link in SARIF, and three commands to GitHub's runner.
const HOSTILE: &str = "{0} [a](b) 100%0A ##[error]one\n::error::two\r  ::stop-commands::three";
const SCRIPT: &str = "my flows/día, 1.yaml";

/// A lab with a script whose second step, at line 4, fails against the built-in server.
fn with_failing_script() -> Lab {
    let lab = Lab::new();
    let expect = json!({"$.result.content[0].type": HOSTILE});
    lab.write(
        SCRIPT,
        format!(
            "snapshot: false\nsteps:\n  - call: list_rooms\n  - {{name: odd, call: list_rooms, expect: {expect}}}\n"
        ),
    );
    lab
}

fn session(flags: &[&'static str]) -> Vec<&'static str> {
    [&["conform", "--server", "builtin", "--timeout", "120", "--session", SCRIPT], flags].concat()
}

/// A log with a message each second, in which line 5 answers a ping with `pong`.
fn ping_log(pong: &Value) -> String {
    let party = json!({"name": "p", "version": "1"});
    log_of(&[
        json!({"id": 1, "method": "initialize", "params": {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": party}}),
        json!({"id": 1, "result": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": party}}),
        json!({"method": "notifications/initialized"}),
        json!({"id": 2, "method": "ping"}),
        json!({"id": 2, "result": pong}),
    ])
}

fn log_of(messages: &[Value]) -> String {
    let line = |(second, message): (usize, &Value)| {
        let mut message = message.clone();
        message["jsonrpc"] = "2.0".into();
        let direction = if message.get("method").is_some() { "CLIENT_TO_SERVER" } else { "SERVER_TO_CLIENT" };
        let timestamp = jiff::Timestamp::from_second(1_800_000_000 + second as i64).unwrap();
        format!("{}\n", json!({"timestamp": timestamp, "direction": direction, "message": message}))
    };
    messages.iter().enumerate().map(line).collect()
}

/// Runs it as a step of GitHub Actions whose repository is the lab, in the lab's folder `folder`.
fn in_actions(lab: &Lab, folder: &str, args: &[&str]) -> Ran {
    let mut command = lab.command(args);
    command.env("GITHUB_ACTIONS", "true").env("GITHUB_WORKSPACE", lab.path("")).current_dir(lab.path(folder));
    command.env("GITHUB_WORKFLOW_REF", "owner/repository/.github/workflows/check.yml@refs/heads/main");
    run(command, "")
}

fn read_json(lab: &Lab, name: &str) -> Value {
    serde_json::from_str(&lab.read(name)).unwrap()
}

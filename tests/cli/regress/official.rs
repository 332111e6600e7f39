//! The official Python SDK on both sides, in each era and over each transport.
#![cfg(unix)]

use super::*;
use crate::support::{Running, peer, project, start_listening};

/// The words that name a server to a client, and the process behind them if it listens.
struct Reachable(Vec<String>, Option<Running>);

impl Reachable {
    fn new(lab: &Lab, command: Vec<String>, listens: bool) -> Self {
        if !listens {
            return Self(command, None);
        }
        let mut program = lab.program(&command[0]);
        program.args(&command[1..]);
        let (running, url) = start_listening(program);
        Self(vec![url], Some(running))
    }

    fn notes(lab: &Lab, options: &str, is_http: bool) -> Self {
        let program = [peer("python/bin/python"), project("scripts/peers/notes_server.py")];
        let options = options.split_whitespace().chain(is_http.then_some("--http")).map(String::from);
        Self::new(lab, program.into_iter().chain(options).collect(), is_http)
    }

    /// One of our commands, with this server as its target.
    fn as_target_of(&self, line: &str) -> Vec<String> {
        let words = words(line).into_iter().chain(self.1.is_none().then_some("--"));
        words.map(String::from).chain(self.0.clone()).collect()
    }

    fn recorded(&self, lab: &Lab) -> Self {
        let line = if self.1.is_some() { "LAB record --out log --listen 0" } else { "LAB record --out log" };
        Self::new(lab, self.as_target_of(line), self.1.is_some())
    }

    /// All that the official client gets. A listening command of ours must then stop without findings.
    fn visit(self, lab: &Lab, mode: &str) -> Value {
        let mut client = lab.program(peer("python/bin/python"));
        client.arg(project("scripts/peers/notes_client.py")).arg(mode).args(&self.0);
        let ran = run(client, "").exits(0);
        assert!(!ran.stderr.contains("nothing recorded") && !ran.stderr.contains("never asked"), "{}", ran.stderr);
        assert_ne!(self.1.and_then(stop), Some(1));
        ran.json()
    }
}

fn each_era_and_transport(check: impl Fn(&Lab, &str, bool) + Sync) {
    std::thread::scope(|scope| {
        for is_http in [false, true] {
            let check = &check;
            scope.spawn(move || ["legacy", "auto"].map(|mode| check(&Lab::new(), mode, is_http)));
        }
    });
}

#[test]
#[ignore = "needs the official Python SDK"]
fn the_official_client_gets_the_same_from_a_server_through_record_and_from_replay() {
    each_era_and_transport(|lab, mode, is_http| {
        let direct = Reachable::notes(lab, "--seeded", is_http).visit(lab, mode);
        assert_eq!(direct[0]["revision"], if mode == "legacy" { "2025-11-25" } else { "2026-07-28" });
        for part in [r#"{"progress":[1.0,2.0]}"#, r#"{"question":"Delete "#, "was deleted", "stays as it is"] {
            assert!(direct.to_string().contains(part), "no {part} in {direct}");
        }
        let server = Reachable::notes(lab, "--seeded", is_http);
        assert_eq!(server.recorded(lab).visit(lab, mode), direct, "{mode}, recorded over HTTP: {is_http}");
        drop(server);
        for (line, listens) in [("LAB replay log --strict", false), ("LAB replay log --strict --listen 0", true)] {
            let mock = Reachable::new(lab, words(line).into_iter().map(String::from).collect(), listens);
            assert_eq!(mock.visit(lab, mode), direct, "{mode}, recorded over HTTP: {is_http}, {line}");
        }
    });
}

#[test]
#[ignore = "needs the official Python SDK"]
fn a_server_with_fresh_ids_passes_its_own_recording_until_a_word_changes() {
    each_era_and_transport(|lab, mode, is_http| {
        let server = Reachable::notes(lab, "", is_http);
        server.recorded(lab).visit(lab, mode);
        drop(server);
        let check = |session: &str, options, is_http| {
            let server = Reachable::notes(lab, options, is_http);
            let mut command = lab.program(BINARY);
            command.args(
                server.as_target_of(&format!("conform --timeout 120 --session {session} --allow-writes --format json")),
            );
            run(command, "")
        };
        let unchanged = check("log", "", is_http).exits(0).json();
        assert!(unchanged["steps"].as_array().unwrap().iter().all(|step| step["status"] == "pass"), "{unchanged}");
        let changed = check("log", "--word removed", is_http).exits(1).json();
        let failed: Vec<_> =
            changed["steps"].as_array().unwrap().iter().filter(|step| step["status"] != "pass").collect();
        assert_eq!((failed.len(), &failed[0]["differences"][0]["path"]), (1, &json!("$.result.content[0].text")));

        run_words(lab, "script log --out notes.yaml").exits(0);
        check("notes.yaml", "", !is_http).exits(0);
    });
}

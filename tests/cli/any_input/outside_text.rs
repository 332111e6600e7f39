//! What a server says neither steers the terminal nor gives a credential away.

use serde_json::json;

use super::mock::{Mock, Way};
use crate::support::{Lab, Ran, run};

const SECRET: &str = "sEcReT-0123456789abcdef";
const STEERING: &str = "\u{1b}]0;title\u{7}\u{9b}2J\u{202e}\r";

#[track_caller]
fn assert_harmless(what: &str, text: &str) {
    assert!(!text.contains(&SECRET[..10]), "{what} shows the secret: {text:.2000}");
    assert!(!text.contains(['\u{7}', '\u{9b}', '\u{202e}', '\r']) && !text.contains("\u{1b}]"), "{what}: {text:?}");
}

/// The text in a log message, in progress, and then in the answer.
fn repeating(text: String, is_error: bool) -> Mock {
    Mock::new("tools/call", move |reply| {
        let log = json!({"level": "error", "data": text});
        reply.send(&json!({"jsonrpc": "2.0", "method": "notifications/message", "params": log}).to_string())?;
        let progress = json!({"progressToken": 4, "progress": 1, "message": text});
        reply.send(&json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": progress}).to_string())?;
        match is_error {
            true => reply.error(&text),
            false => reply.result(&json!({"content": [{"type": "text", "text": text}], STEERING: 1}).to_string()),
        }
    })
}

#[test]
fn a_server_that_repeats_a_credential_among_escapes_gets_neither_through() {
    // The second secret straddles the end of an excerpt.
    let text = format!("{STEERING} {SECRET} {}", format!("{SECRET} ").repeat(30));
    for is_error in [false, true] {
        let (lab, mock) = (Lab::new(), repeating(text.clone(), is_error));
        let check = |what: &str, ran: Ran| {
            assert!(ran.status.is_some_and(|status| status < 2), "{what}: {ran:?}");
            assert_harmless(what, &(ran.stdout + &ran.stderr));
        };
        let header = format!("--header=X-Api-Key: {SECRET}");
        for (command, flags) in [
            ("call", &["--transcript=log"][..]),
            ("call", &["--format=json"]),
            ("chat", &[]),
            ("session", &["--verbose"]),
            ("capture-demo", &[]),
        ] {
            check(command, mock.meet(&lab, command, Way::Http, &[flags, &[&header]].concat()));
        }
        for words in ["log log", "log log --full", "log log --format json", "script log", "conform --log log"] {
            let mut command = lab.command(&words.split(' ').collect::<Vec<_>>());
            command.env("CLICOLOR_FORCE", "1");
            check(words, run(command, ""));
        }
        for file in ["log", "logs/mcp_interactions.log", "logs/wireshark_mcp_capture.log"] {
            assert!(lab.read(file).contains("[REDACTED]") && !lab.read(file).contains(&SECRET[..10]), "{file}");
        }
    }
}

#[test]
fn a_childs_own_credentials_stay_out_of_its_last_words() {
    let lab = Lab::new();
    let script = r#"echo "usage: $2, $GITHUB_TOKEN" >&2; printf '\033]0;a\007' >&2"#;
    let mut call = lab.command(&["call", "--transcript=log", "--", "sh", "-c", script, "sh", "--api-key", SECRET]);
    call.env("GITHUB_TOKEN", format!("{SECRET}-inherited").replace('0', "9"));
    let ran = run(call, "").exits(2).says("usage: [REDACTED], [REDACTED]");
    assert_harmless("call", &ran.stderr);
    assert!(!lab.read("log").contains("sEcReT"));
}

#[test]
fn a_key_in_the_url_is_hidden_where_the_server_repeats_it() {
    let mock = repeating(format!("bad key {SECRET}"), true);
    let ran = Lab::new().run(&["call", &format!("{}?api_key={SECRET}", mock.url()), "go"]).exits(1);
    assert_harmless("call", &ran.says("bad key [REDACTED]").stderr);
}

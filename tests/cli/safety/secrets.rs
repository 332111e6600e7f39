//! A secret reaches no output, and hiding it changes no result.

use serde_json::{Value, json};

use crate::regress::{call, lines, run_words, text, words, write_transcript};
use crate::support::{Lab, project, run};

const FIRST: &str = "Zq81xKv4Tn7wHw62";
const SECOND: &str = "pLd9Rc3mYb05Gs7e";

fn login(id: u32, password: &str, answer: &str) -> (Value, Value) {
    (call(id, "login", json!({"password": password})), text(answer))
}

/// A transcript of these exchanges as `record` leaves it, where the secrets are gone for good.
fn write_redacted(lab: &Lab, name: &str, exchanges: &[(Value, Value)]) {
    write_transcript(lab, name, exchanges);
    let plain = lab.read(name);
    let [earlier, later] = if plain.find(SECOND).is_some_and(|at| Some(at) < plain.find(FIRST)) {
        [SECOND, FIRST]
    } else {
        [FIRST, SECOND]
    };
    lab.write(name, plain.replace(earlier, "[REDACTED][1]").replace(later, "[REDACTED][2]"));
}

/// What a mock says to these calls, in order.
fn ask_mock(lab: &Lab, flags: &str, calls: &[Value]) -> (Vec<String>, String) {
    let ran = run(lab.command(&words(&format!("replay {flags}"))), lines(calls)).exits(0);
    let mut answers: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    answers.sort_by_key(|answer| answer["id"].as_u64());
    let said = |answer: &Value| answer["result"]["content"][0]["text"].as_str().unwrap_or("miss").to_owned();
    (answers.iter().map(said).collect(), ran.stderr)
}

#[cfg(target_os = "linux")]
#[test]
fn a_secret_that_a_server_repeats_in_any_spelling_is_in_no_output() {
    use crate::any_input::mock::Mock;

    let secret = format!("{FIRST} \"ñ/&{SECOND}");
    let in_url: String = url::form_urlencoded::byte_serialize(secret.as_bytes()).collect();
    let echo = format!("no {secret}; see https://h.test/?q={in_url} {}", json!({"got": secret}));
    let mock = Mock::new("tools/call", move |reply| reply.error(&echo));
    let (lab, url) = (Lab::new(), mock.url());
    lab.write(".env", format!("CONTRASEÑA=x\nMY_VALUE='{secret}'"));
    lab.write("s.yaml", "steps:\n  - {call: go, arguments: {contraseña: '${env.MY_VALUE}'}, fails: true}");
    lab.write("t.yaml", lab.read("s.yaml").replace("true", "false"));
    let typed = format!("clave_api={secret}");
    let mut shown = vec![lab.run(&["call", &url, "go", &typed, "--format=json", "--transcript=log"]).exits(1)];
    for (line, status) in [
        ("conform URL --session s.yaml --transcript log", 0),
        ("conform URL --session t.yaml --out report.html", 1),
        ("conform URL --session t.yaml --out report.xml", 1),
        ("log log --full", 0),
        ("script log --run last --out again.yaml", 0),
    ] {
        shown.push(run_words(&lab, &line.replace("URL", &url)).exits(status));
    }
    let files =
        ["log", "s.snap.json", "report.html", "report.xml", "again.yaml", "again.snap.json"].map(|name| lab.read(name));
    for output in files.into_iter().chain(shown.into_iter().map(|ran| ran.stdout + &ran.stderr)) {
        assert!(!output.contains(FIRST) && !output.contains(SECOND), "{output}");
    }
    assert!(lab.read("s.snap.json").contains("no [REDACTED][1]; see https://h.test/?q=[REDACTED][1]"));
}

#[test]
fn the_mock_never_guesses_which_hidden_value_it_was_sent() {
    let lab = Lab::new();
    write_redacted(&lab, "log", &[login(1, FIRST, "wrong"), login(2, SECOND, "welcome")]);
    let calls = [login(1, "a", "").0, login(2, "b", "").0];
    let (answers, stderr) = ask_mock(&lab, "log", &calls);
    assert_eq!(answers, ["miss", "miss"]);
    assert!(stderr.contains("--ignore '$.arguments.password'"), "{stderr}");
    assert_eq!(ask_mock(&lab, "log --ignore $.arguments.password", &calls).0, ["wrong", "welcome"]);
    assert_eq!(ask_mock(&lab, "log", &[login(1, "[REDACTED][2]", "").0]).0, ["welcome"]);
}

#[test]
fn the_mock_keeps_track_of_what_stands_for_each_hidden_value() {
    let lab = Lab::new();
    let ask = |id, tool, password| call(id, tool, json!({"password": password}));
    let exchanges = [("ana", FIRST, "hi"), ("luis", SECOND, "hi"), ("balance", FIRST, "10"), ("balance", SECOND, "20")];
    write_redacted(&lab, "log", &exchanges.map(|(tool, password, answer)| (ask(1, tool, password), text(answer))));
    let calls =
        [ask(1, "ana", "a"), ask(2, "luis", "b"), ask(3, "balance", "b"), ask(4, "balance", "a"), ask(5, "ana", "b")];
    assert_eq!(ask_mock(&lab, "log", &calls).0, ["hi", "hi", "20", "10", "miss"]);
}

#[test]
fn diff_sees_hidden_values_become_one_or_vanish() {
    let lab = Lab::new();
    let record = |name, keys: [Value; 2]| {
        write_redacted(&lab, name, &keys.map(|key| (call(1, "rotate", json!({})), json!({"api_key": key}))));
    };
    record("old", [FIRST.into(), SECOND.into()]);
    record("fresh", [SECOND.into(), FIRST.into()]);
    let report = run_words(&lab, "diff old fresh --format json").exits(0).json();
    assert_eq!((&report["same_answers"], &report["same_but_hidden"]), (&json!(0), &json!(2)));
    for second in [FIRST.into(), Value::Null, "".into(), "undefined".into(), 5.into()] {
        record("new", [FIRST.into(), second]);
        run_words(&lab, "diff old new").exits(1);
    }
}

#[test]
fn values_that_a_log_has_in_plain_text_are_told_apart_and_never_shown() {
    let lab = Lab::new();
    write_transcript(&lab, "log", &[login(1, FIRST, "wrong"), login(2, SECOND, "welcome")]);
    let calls = [login(1, SECOND, "").0, login(2, FIRST, "").0, login(3, "another", "").0];
    assert_eq!(ask_mock(&lab, "log", &calls).0, ["welcome", "wrong", "miss"]);

    for (name, key) in [("old", FIRST), ("new", SECOND)] {
        write_transcript(&lab, name, &[(call(1, "read", json!({})), json!({"key": key}))]);
    }
    run_words(&lab, "diff old old").exits(0).prints("1 the same");
    let report = run_words(&lab, "diff old new").exits(1).stdout;
    assert!(!report.contains(FIRST) && !report.contains(SECOND), "{report}");
}

#[test]
fn a_session_sends_what_our_recorder_left_in_plain_text() {
    let lab = Lab::new();
    write_transcript(&lab, "log", &[(call(1, "read", json!({"key": FIRST})), json!({"key": SECOND}))]);
    lab.write("ours", lab.read("log").replace(r#""direction""#, r#""run":"a1","direction""#));
    let against = "--allow-writes --transcript sent -- LAB replay log";
    run_words(&lab, &format!("conform --session ours {against}")).prints("session ours over stdio");
    assert!(lab.read("sent").contains(r#""name":"read""#) && !lab.read("sent").contains(FIRST));
}

#[test]
fn a_script_asks_for_each_secret_once_and_captures_those_that_the_server_made() {
    let lab = Lab::new();
    let token = format!("ghp_{FIRST}{SECOND}");
    let exchanges = [
        login(1, FIRST, "wrong"),
        (
            call(2, "enter", json!({"password": SECOND, "note": format!("not {FIRST}")})),
            text(&format!("Your key is {token}.")),
        ),
        (call(3, "read", json!({"authorization": format!("Bearer {token}")})), text("ok")),
    ];
    write_transcript(&lab, "log", &exchanges);
    run_words(&lab, "script log --out s.yaml").exits(0);
    for line in ["password: ${env.PASSWORD}", "password: ${env.PASSWORD_2}", "not ${env.PASSWORD}", "Bearer ${id}"] {
        assert!(lab.read("s.yaml").contains(line), "{}", lab.read("s.yaml"));
    }
    lab.write(".env", format!("PASSWORD={FIRST}\nPASSWORD_2={SECOND}"));
    run_words(&lab, "conform --session s.yaml --allow-writes -- LAB replay log").exits(0);
}

#[cfg(target_os = "linux")]
#[test]
fn a_snapshot_from_before_a_value_was_hidden_still_holds() {
    use crate::any_input::mock::Mock;

    let lab = Lab::new();
    lab.write("s.yaml", "steps:\n  - request: a");
    let stored =
        json!({"github_token": FIRST, "password": "[REDACTED]", "session_token": "<uuid:1>", "token": "[REDACTED]"});
    lab.write("s.snap.json", json!({"version": 1, "steps": {"a": {"result": stored}}}).to_string());
    for (github_token, status) in [(FIRST, 0), (SECOND, 1)] {
        let uuid = "0b0e7c1e-58f1-4c0b-9d53-3a1f6f0c2d11";
        let result = json!({"github_token": github_token, "password": "x", "session_token": uuid, "token": "ETH"});
        let mock = Mock::new("a", move |reply| reply.result(&result.to_string()));
        let report = run_words(&lab, &format!("conform {} --session s.yaml", mock.url())).exits(status).stdout;
        assert!(!report.contains(FIRST) && !report.contains(SECOND), "{report}");
    }
}

#[test]
fn a_secret_in_another_programs_log_reaches_no_capture_report() {
    let lab = Lab::new();
    let log = std::fs::read_to_string(project("fixtures/demo.ndjson")).unwrap();
    let planted = log.replace(r#""start_time":"10:00""#, r#""password":"hunter2""#).replace("11:00", "hunter2");
    assert!(planted.contains(r#""password":"hunter2""#));
    lab.write("log", planted);
    lab.run(&["correlate", &project("fixtures/demo.pcap"), "--log=log", "--out=r.html", "--export-log=found"]).exits(0);
    for output in ["r.html", "found"].map(|name| lab.read(name)) {
        assert!(output.contains("[REDACTED]") && !output.contains("hunter2"), "{output}");
    }
}

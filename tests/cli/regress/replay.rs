use super::*;

#[test]
fn a_recording_gives_the_same_bytes_with_the_server_gone() {
    let lab = Lab::new();
    let output = record_booking(&lab);
    let replayed = run(lab.command(&["replay", "booking.ndjson", "--strict"]), booking().repeat(2)).exits(0);
    assert_eq!((replayed.stdout, replayed.stderr), (output.repeat(2), String::new()));
}

#[test]
fn misses_and_unused_entries_fail_only_when_strict() {
    let lab = Lab::new();
    record_booking(&lab);
    let input = lines(&[call(9, "cancel_reservation", json!({"reservation_id": "RES-0002"}))]);
    let lenient = run(lab.command(&["replay", "booking.ndjson"]), input.clone());
    let lenient = lenient.exits(0).says(r#"$.arguments.reservation_id: expected "RES-0001", got "RES-0002""#);
    assert_eq!((&lenient.json()["id"], &lenient.json()["error"]["code"]), (&json!(9), &json!(-32602)));
    let strict = || lab.command(&["replay", "booking.ndjson", "--strict"]);
    run(strict(), booking() + &input).exits(1).says("no match: 1; recorded requests left unused: 0");
    run(strict(), "").exits(1).says("never asked for: tools/call create_reservation, line");
}

#[test]
#[cfg(unix)]
fn a_stdio_recording_is_served_over_http_in_either_era() {
    let lab = Lab::new();
    record_booking(&lab);
    let (mock, url) = crate::support::start_listening(lab.command(&words("replay booking.ndjson --listen 0 --strict")));
    for revision in ["2025-06-18", "2026-07-28"] {
        let cancel = format!("call {url} cancel_reservation reservation_id=RES-0001 --revision {revision}");
        run_words(&lab, &cancel).exits(0).prints("Ana");
    }
    assert_eq!(stop(mock), Some(1));
}

#[test]
fn kept_delays_let_a_quick_answer_overtake_a_slow_one() {
    let lab = Lab::new();
    let (slow, quick) = (call(1, "slow", json!({})), call(2, "quick", json!({})));
    write_transcript(&lab, "log", &[(quick.clone(), text("quick")), (slow.clone(), text("slow"))]);
    let log = lab.read("log");
    let (before, after) = log.rsplit_once("08:00:00").unwrap();
    lab.write("log", format!("{before}09:00:00{after}"));
    let input = lines(&[slow, quick]);
    assert!(run(lab.command(&["replay", "log"]), input.clone()).stdout.lines().next().unwrap().contains("slow"));

    use std::io::{BufRead, BufReader, Write};
    let piped = std::process::Stdio::piped;
    let mut mock = crate::support::Running(
        lab.command(&words("replay log --delays")).stdin(piped()).stdout(piped()).spawn().unwrap(),
    );
    mock.0.stdin.as_ref().unwrap().write_all(input.as_bytes()).unwrap();
    assert!(BufReader::new(mock.0.stdout.take().unwrap()).lines().next().unwrap().unwrap().contains("quick"));
}

#[test]
fn a_log_of_several_runs_must_be_narrowed() {
    let lab = Lab::new();
    record_booking(&lab);
    record_booking(&lab);
    run_words(&lab, "replay booking.ndjson").exits(2).says("several runs").says("--run last");
    run(lab.command(&words("replay booking.ndjson --run 2")), booking()).exits(0).prints("RES-0002");
    run_words(&lab, "replay booking.ndjson --server git").exits(2).says("no such server, only: mcp-lab");
}

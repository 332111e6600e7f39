//! `log` and `diff`.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;
use crate::support::Running;

#[test]
fn the_log_is_paired_filtered_and_summed_up() {
    let lab = Lab::new();
    record_booking(&lab);
    let all =
        run_words(&lab, "log booking.ndjson").exits(0).prints("→ tools/call create_reservation #3").prints("← ok");
    assert!(!all.stdout.contains('\u{1b}'));
    let some = run_words(&lab, "log booking.ndjson --tool list_reservations --since 1h --format json").exits(0).json();
    assert_eq!((some["exchanges"].as_array().unwrap().len(), &some["tools"][0]["calls"]), (2, &json!(2)));
    run_words(&lab, "log booking.ndjson --errors").exits(0).says("nothing of that kind");
    run_words(&lab, "log booking.ndjson --until soon").exits(2).says("is not a time");
}

#[test]
fn a_transcript_is_read_as_people_save_it() {
    let lab = Lab::new();
    record_booking(&lab);
    let (clean, shown) = (lab.read("booking.ndjson"), run_words(&lab, "log booking.ndjson").exits(0).stdout);
    let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
    lab.write("utf16", windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    lab.write("cut", windows + "{\"timestamp\":\"20");
    assert_eq!(run_words(&lab, "log utf16").exits(0).stdout, shown);
    assert_eq!(run_words(&lab, "log cut").exits(0).says("is cut off").stdout, shown);
    lab.write("bad", clean.replacen('\n', "\nnonsense\n", 1));
    for command in ["log bad", "replay bad", "script bad", "diff cut bad", "conform --session bad"] {
        run_words(&lab, command).exits(2).says("bad, line 2");
    }
}

#[test]
fn a_follower_shows_what_is_added() {
    let lab = Lab::new();
    let mut command = lab.command(&words("log booking.ndjson --follow --method tools/call --format json"));
    let mut follower = Running(command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    record_booking(&lab);
    let shown = BufReader::new(follower.0.stdout.take().unwrap()).lines();
    let shown = shown.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    let tools: Vec<_> =
        shown.filter(|exchange| exchange["status"] == "ok").take(2).map(|e| e["tool"].clone()).collect();
    assert_eq!(tools, ["list_reservations", "create_reservation"]);
}

#[test]
fn a_diff_sorts_changes_by_whether_they_break_a_client() {
    let lab = Lab::new();
    let write = |name, tools: Value, answer: &str| {
        let list = (json!({"id": 1, "method": "tools/list"}), json!({"tools": tools}));
        write_transcript(&lab, name, &[list, (call(2, "now", json!({})), text(answer))]);
    };
    let needs_zone = json!({"properties": {"zone": {"type": "string"}}, "required": ["zone"]});
    write("old", json!([{"name": "now"}, {"name": "gone"}]), r#"{"at": "2026-12-25T07:59:59Z", "sky": "clear"}"#);
    write(
        "more",
        json!([{"name": "gone"}, {"name": "now"}, {"name": "new"}]),
        r#"{"sky":"clear","at":"2026-12-25T08:00:01Z"}"#,
    );
    write(
        "new",
        json!([{"name": "now", "inputSchema": needs_zone}, {"name": "new"}]),
        r#"{"at": "2026-12-25T08:00:01Z", "sky": "grey"}"#,
    );
    assert_eq!(
        run_words(&lab, "diff old more --format json").exits(0).json()["additive"],
        json!([{"kind": "tool", "name": "new", "tool": "new", "change": "added", "example": null}])
    );
    insta::assert_snapshot!(run_words(&lab, "diff old new").exits(1).stdout, @r#"
    Breaking changes
      gone: removed
      now: argument `zone` was added, and is required

    Additive changes
      new: added

    Changed answers
      now (old line 3, new line 3)
        $.result.content[0].text.sky
          - "clear"
          + "grey"

    Not compared
      capabilities, since one side has no opening

    Contract: 2 breaking, 1 additive, in 3 tools.
    Answers: 1 changed, 0 the same.
    "#);
}

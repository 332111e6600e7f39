//! Each limit of `docs/limits.md` is met, and named, in little memory.

use std::io;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;

use super::mock::{Mock, Reply, Way, confined};
use crate::support::{Lab, run, start_listening};

const EVERYONE: [(&str, Way); 7] = [
    ("call", Way::Stdio),
    ("call", Way::Http),
    ("chat", Way::Stdio),
    ("chat", Way::Http),
    ("session", Way::Stdio),
    ("session", Way::Http),
    ("capture-demo", Way::Http),
];
const CALL: &[(&str, Way)] = EVERYONE.split_at(2).0;

/// The chat goes on, and a session that was run has a finding or is incomplete.
#[track_caller]
fn assert_met(mock: &Mock, commands: &[(&str, Way)], words: &str) {
    for &(command, way) in commands {
        let ran = mock.meet(&Lab::new(), command, way, &[]);
        let statuses: &[i32] = match command {
            "chat" => &[0],
            "session" => &[1, 2],
            _ => &[2],
        };
        let output: String = [ran.stderr, ran.stdout].iter().flat_map(|text| text.chars().take(5000)).collect();
        let is_met = ran.status.is_some_and(|status| statuses.contains(&status)) && output.contains(words);
        assert!(is_met, "{command} over {way:?} gave {:?}: {output}", ran.status);
    }
}

/// It ends when the client hangs up, or else at twice the limit.
fn endless_line(reply: &mut Reply<'_>) -> io::Result<()> {
    reply.begin()?;
    let megabyte = "x".repeat(1 << 20);
    (0..128).try_for_each(|_| reply.part(&megabyte))
}

#[test]
fn an_endless_line_meets_its_limit() {
    assert_met(&Mock::new("tools/call", endless_line), &EVERYONE, "limit of 64 MiB");
    assert_met(&Mock::new("server/discover", endless_line), CALL, "limit of 64 MiB");
}

#[test]
fn deep_or_heavy_json_is_refused() {
    let deep = Mock::new("tools/call", |reply| reply.result(&("[".repeat(10_000) + &"]".repeat(10_000))));
    assert_met(&deep, &EVERYONE, "beyond our limits");
    let heavy = Mock::new("tools/call", |reply| reply.result(&format!("[{}0]", "[0],".repeat(1_200_000))));
    assert_met(&heavy, &EVERYONE[..1], "beyond our limits");
}

#[test]
fn an_endless_stream_meets_its_limit() {
    let notification = json!({"jsonrpc": "2.0", "method": "notifications/x", "params": {"a": vec![[0]; 1000]}});
    let heavy = Mock::new("tools/call", move |reply| (0..2000).try_for_each(|_| reply.send(&notification.to_string())));
    assert_met(&heavy, &EVERYONE[3..5], "that answer no request");
    let blank = Mock::new("tools/call", |reply| (0..400_000).try_for_each(|_| reply.send("")));
    assert_met(&blank, CALL, "limit of 100000 messages");
}

#[test]
fn an_endless_list_meets_its_limit() {
    let pages = AtomicUsize::new(0);
    let mock = Mock::new("tools/list", move |reply| {
        reply.result(&json!({"tools": [], "nextCursor": pages.fetch_add(1, Ordering::Relaxed).to_string()}).to_string())
    });
    assert_met(&mock, &EVERYONE[1..2], "limit of 1000 pages");
    let lab = Lab::new();
    run(confined(&lab, &["diff", &mock.url(), &mock.url()]), "").exits(2).says("limit of 1000 pages");
}

#[test]
fn a_reply_that_drips_meets_the_timeout() {
    let mock = Mock::new("tools/call", |reply| {
        reply.begin()?;
        (0..10_000).try_for_each(|_| reply.part(" ").map(|()| std::thread::sleep(Duration::from_millis(20))))
    });
    for way in [Way::Stdio, Way::Http] {
        // A slow machine may run out of time at an earlier request.
        mock.meet(&Lab::new(), "call", way, &["--timeout=1"]).exits(2).says("within 1 s");
    }
}

#[test]
fn a_schema_whose_references_multiply_costs_little() {
    let level = |n: usize| (n.to_string(), json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 2]}));
    let levels: serde_json::Value = (0..60).map(level).chain([("60".into(), json!({}))]).collect();
    let schema =
        json!({"type": "object", "$ref": "#/$defs/0", "$defs": levels, "properties": {"a": {"$ref": "#/$defs/0"}}});
    let tools = json!({"tools": [{"name": "go", "inputSchema": schema}]}).to_string();
    let (lab, mock) = (Lab::new(), Mock::new("tools/list", move |reply| reply.result(&tools)));
    mock.meet(&lab, "call", Way::Http, &["a=1", "--transcript=log"]).exits(1).says("unknown");
    mock.meet(&lab, "chat", Way::Http, &[]).exits(0).says("there is no tool go");
    run(confined(&lab, &["diff", "log", "log"]), "").exits(0).prints("0 breaking");
}

#[test]
fn a_twenty_megabyte_result_is_delivered_and_logged() {
    let result = format!(r#"{{"content":[{{"type":"text","text":"{}"}}]}}"#, "0123456789".repeat(2_000_000));
    let (lab, mock) = (Lab::new(), Mock::new("tools/call", move |reply| reply.result(&result)));
    let ran = mock.meet(&lab, "call", Way::Http, &["--transcript=log"]);
    assert_eq!((ran.status, ran.stdout.len()), (Some(0), 20_000_001), "{}", ran.stderr);
    run(confined(&lab, &["log", "log"]), "").exits(0).prints("0123456789");
}

#[test]
fn record_passes_on_what_it_cannot_hold_and_says_so() {
    let lab = Lab::new();
    let script = "head -c 70000000 /dev/zero; echo; echo {}; yes | head -n 50000 >&2";
    let ran = run(confined(&lab, &["record", "--out", "log", "--", "sh", "-c", script]), "");
    assert_eq!((ran.status, ran.stdout.len()), (Some(0), 70_000_004));
    assert!(ran.stderr.contains("limit of 64 MiB; it is passed on") && ran.stderr.len() > 100_000);
    let log = lab.read("log");
    assert!(log.contains(r#""message":{}"#) && log.contains("the rest of stderr is not recorded"));
    assert!(log.lines().count() < 30_000);

    let mock = Mock::new("tools/call", endless_line);
    let (_proxy, url) = start_listening(confined(&lab, &["record", "--out", "log", &mock.url(), "--listen", "0"]));
    lab.run(&["call", &url, "go"]).exits(2).says("limit of 64 MiB");
    lab.run(&["call", &url]).exits(0).prints("go");
}

#[test]
fn a_file_with_no_end_is_refused() {
    for command in ["log", "replay", "script"] {
        run(confined(&Lab::new(), &[command, "/dev/zero"]), "").exits(2).says("line 1: it has not ended");
    }
}

#[test]
fn a_log_or_a_conversation_too_dense_for_the_memory_is_refused() {
    let lab = Lab::new();
    lab.write("app.log", "sent {\"jsonrpc\":\"2.0\",\"method\":\"a\"}\n".repeat(400_000));
    run(confined(&lab, &["log", "app.log"]), "").exits(2).says("as memory allows");
    lab.write("logs/chat_conversation.json", format!(r#"{{"version":1,"messages":[{}0]}}"#, "0,".repeat(4_000_000)));
    let mut chat = confined(&lab, &["chat", "--resume", "--server", "builtin"]);
    chat.env("ANTHROPIC_API_KEY", "dummy").env("ANTHROPIC_BASE_URL", "http://127.0.0.1:1");
    run(chat, "").exits(2).says("too large for the memory");
}

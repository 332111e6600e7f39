//! Where the demo's messages are found, with whatever the user has of its log and its keys.

use std::io::Write;

use flate2::write::GzEncoder;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{Case, DEMO_METHODS, bare_log, column, demo_log, ndjson};
use crate::support::{Lab, run};

/// As tshark shows them, given the keys.
pub const DEMO_FRAMES: [&[u32]; 9] =
    [&[22], &[32], &[35], &[39], &[41, 42, 44, 45, 47, 48], &[51], &[53], &[55], &[57]];

#[test]
fn keys_give_the_exact_frames_with_or_without_a_log() {
    let lab = Lab::new();
    let (logged, alone) = (Case::demo().json(&lab), Case::demo().without_log().json(&lab));
    for report in [&logged, &alone] {
        assert_eq!(column(report, "frames"), DEMO_FRAMES.map(Value::from));
        assert_eq!(column(report, "method"), DEMO_METHODS);
        assert_eq!(column(report, "confidence"), ["exact"; 9]);
        assert_eq!(column(report, "kind")[..3], ["synchronization"; 3]);
        assert_eq!(column(report, "kind")[3..], ["request", "response"].repeat(3));
        assert_eq!(report["warnings"], json!([]));
    }
    assert_eq!(column(&logged, "line"), [2, 3, 4, 6, 7, 8, 9, 10, 11]);
    assert!(column(&alone, "line").iter().all(Value::is_null));
    assert_eq!((&logged["clock_offset_ms"], &alone["clock_offset_ms"]), (&json!(0), &Value::Null));
}

#[test]
fn a_log_alone_gives_the_same_frames() {
    let report = Case::demo().without_keys().json(&Lab::new());
    assert_eq!(column(&report, "frames"), DEMO_FRAMES.map(Value::from));
    assert_eq!(column(&report, "confidence"), ["inferred"; 9]);
}

#[test]
fn with_neither_the_report_says_what_would_help() {
    let (lab, case) = (Lab::new(), Case::demo().without_keys().without_log());
    assert_eq!(case.json(&lab)["messages"], json!([]));
    case.run(&lab, &[]).exits(0).prints("--log").prints("--keylog").prints("TLS 1.3");
}

#[test]
fn the_report_asks_for_no_log_if_one_was_named() {
    let lab = Lab::new();
    let line = json!({"jsonrpc": "2.0", "method": "notifications/message"});
    let of_another_run = json!({"timestamp": "2020-01-01T00:00:00Z", "direction": "CLIENT_TO_SERVER", "message": line});
    for unusable in [vec![], vec![line], vec![of_another_run]] {
        let report = Case::demo().without_keys().with_log(&lab, &unusable).json(&lab);
        let notes = report["notes"].to_string();
        assert!(notes.contains("--keylog") && !notes.contains("--log"), "{notes}");
    }
}

#[test]
fn the_clock_offset_is_found_with_the_match() {
    let lab = Lab::new();
    for (ahead, note) in [(3_700, "3.70 s ahead"), (-21_600_000, "6 h behind"), (19_802_300, "5 h 30 min ahead")] {
        for case in [Case::demo(), Case::demo().without_keys()] {
            let report = case.with_log(&lab, &bare_log(SignedDuration::from_millis(ahead))).json(&lab);
            assert_eq!(column(&report, "frames"), DEMO_FRAMES.map(Value::from), "{ahead}");
            assert!((report["clock_offset_ms"].as_f64().unwrap() - ahead as f64).abs() < 5.0, "{report}");
            assert!(report["notes"][0].as_str().unwrap().contains(note), "{}", report["notes"]);
        }
    }
}

#[test]
fn a_log_of_another_conversation_is_absent_at_any_time() {
    let lab = Lab::new();
    for ahead in [0, 86_400] {
        let mut lines = bare_log(SignedDuration::from_secs(ahead));
        for (index, line) in lines.iter_mut().enumerate() {
            let text = "x".repeat([2_500, 40, 7_000, 900, 4_100][index % 5]);
            line["message"] = json!({"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": text}});
        }
        for case in [Case::demo(), Case::demo().without_keys()] {
            let report = case.with_log(&lab, &lines).json(&lab);
            assert_eq!(column(&report, "confidence")[..9], ["absent"; 9]);
            assert!(report["notes"].to_string().contains("The log does not belong to this capture"), "{report}");
            assert_eq!(report["clock_offset_ms"], Value::Null);
        }
    }
}

#[test]
fn of_three_equal_runs_only_the_captured_one_is_placed() {
    let lab = Lab::new();
    let lines = [-600, 0, 45].map(|ahead| bare_log(SignedDuration::from_secs(ahead))).concat();
    for case in [Case::demo(), Case::demo().without_keys()] {
        assert_eq!(case.with_log(&lab, &lines).frames(&lab), [[&[][..]; 9], DEMO_FRAMES, [&[][..]; 9]].concat());
    }
}

#[test]
fn a_default_log_is_used_and_named_only_if_it_covers_the_capture() {
    let (demo, chat) = ("logs/wireshark_mcp_capture.log", "logs/mcp_interactions.log");
    for (covering, stale) in [(demo, chat), (chat, demo)] {
        let (lab, case) = (Lab::new(), Case::demo().without_keys().without_log());
        lab.write(stale, ndjson(&bare_log(SignedDuration::from_hours(-24))));
        assert_eq!(case.json(&lab)["logs"], json!([]));
        lab.write(covering, ndjson(&demo_log()));
        assert_eq!(case.frames(&lab), DEMO_FRAMES);
        case.run(&lab, &[]).prints(&format!("No log was named, so {covering} was used"));
    }
}

#[test]
fn a_gzipped_capture_on_standard_input_is_read_and_annotated() {
    let (lab, case) = (Lab::new(), Case::demo());
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(&std::fs::read(&case.capture).unwrap()).unwrap();
    let keys = case.keys.as_deref().unwrap();
    let args = ["correlate", "-", "--keylog", keys, "--format", "json", "--annotate", "copy.pcapng", "--embed-keys"];
    let report = run(lab.command(&args), packed.finish().unwrap()).exits(0).json();
    assert_eq!(column(&report, "frames"), DEMO_FRAMES.map(Value::from));
    assert_eq!(Case { capture: "copy.pcapng".into(), log: None, keys: None }.frames(&lab), DEMO_FRAMES);
}

#[test]
fn files_saved_by_powershell_give_the_same_result() {
    let lab = Lab::new();
    let resave = |path: Option<String>, name: &str| {
        let text = format!("\u{feff}{}", std::fs::read_to_string(path.unwrap()).unwrap().replace('\n', "\r\n"));
        lab.write(name, text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
        Some(name.to_owned())
    };
    let Case { capture, log, keys } = Case::demo();
    let resaved = Case { capture, log: resave(log, "mi registro.log"), keys: resave(keys, "claves ñ.txt") };
    assert_eq!(resaved.json(&lab)["messages"], Case::demo().json(&lab)["messages"]);
}

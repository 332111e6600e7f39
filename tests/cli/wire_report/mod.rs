//! The Wireshark report, and what tshark makes of its filters and of the annotated copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{Lab, project, run};

/// A capture, its log and its keys.
struct Case {
    capture: String,
    log: String,
    keys: Option<String>,
}

impl Case {
    fn demo() -> Self {
        let [capture, log, keys] = ["pcap", "ndjson", "keylog"].map(|kind| project(&format!("fixtures/demo.{kind}")));
        Self { capture, log, keys: Some(keys) }
    }

    fn recorded(name: &str) -> Self {
        let folder = PathBuf::from(project("../shared/captures")).join(name);
        let file =
            |name: &str| Some(folder.join(name)).filter(|path| path.exists()).map(|path| path.display().to_string());
        let capture = ["capture.pcap", "capture.pcapng", "capture.pcapng.gz"].into_iter().find_map(file);
        Self { capture: capture.unwrap(), log: file("app.ndjson").unwrap(), keys: file("keys.txt") }
    }

    fn report(&self, lab: &Lab, options: &[&str]) -> String {
        let mut args = vec!["correlate", &self.capture, "--log", &self.log];
        args.extend(self.keys.iter().flat_map(|keys| ["--keylog", keys]));
        lab.run(&[&args, options].concat()).exits(0).stdout
    }

    /// Each message's frames, as the JSON gives them.
    fn frames(&self, lab: &Lab) -> Vec<Vec<u32>> {
        let report: Value = serde_json::from_str(&self.report(lab, &["--format", "json"])).unwrap();
        let messages = report["messages"].as_array().unwrap().iter();
        messages.map(|message| serde_json::from_value(message["frames"].clone()).unwrap()).collect()
    }
}

/// The rows that tshark prints for the frames that a filter selects: the frame's number, and a field.
fn tshark(lab: &Lab, file: impl AsRef<Path>, filter: &str, field: &str) -> BTreeMap<u32, String> {
    let mut command = lab.program("tshark");
    command.args(["-n", "-Y", filter, "-T", "fields", "-e", "frame.number", "-e", field, "-r"]).arg(file.as_ref());
    let rows = run(command, "").exits(0).stdout;
    let rows = rows.lines().map(|row| row.split_once('\t').unwrap());
    rows.map(|(frame, value)| (frame.parse().unwrap(), value.to_owned())).collect()
}

/// Checks the filter of each message that is in at least `least` frames, and those of the kinds.
fn check_filters(case: &Case, least: usize) {
    let lab = Lab::new();
    let (report, frames) = (case.report(&lab, &[]), case.frames(&lab));
    let selected = |filter: &str| tshark(&lab, &case.capture, filter, "frame.len").into_keys().collect::<Vec<_>>();
    let (mut checked, mut of_kinds) = (0, BTreeSet::new());
    for (line, filter) in report.lines().filter_map(|line| Some((line, &line[line.find("frame.number")?..]))) {
        match line.split_whitespace().next().unwrap().parse::<usize>() {
            Ok(number) if frames[number - 1].len() < least => {}
            Ok(number) => {
                assert_eq!(selected(filter), frames[number - 1], "{line}");
                checked += 1;
            }
            Err(_) => of_kinds.extend(selected(filter)),
        }
    }
    assert_eq!(checked, frames.iter().filter(|frames| frames.len() >= least).count());
    assert_eq!(of_kinds, frames.into_iter().flatten().collect());
}

fn check_annotation(case: &Case) {
    let lab = Lab::new();
    case.report(&lab, &["--annotate", "copy.pcapng"]);
    let comments = tshark(&lab, "copy.pcapng", "frame.comment", "frame.comment");
    let frames = case.frames(&lab);
    assert!(comments.keys().eq(frames.iter().flatten().collect::<BTreeSet<_>>()));
    for (number, frames) in (1..).zip(&frames) {
        assert!(frames.iter().all(|frame| comments[frame].contains(&format!("MCP #{number} "))), "{comments:?}");
    }
    let times = |file: &str| tshark(&lab, file, "frame", "frame.time_epoch");
    assert_eq!(times("copy.pcapng"), times(&case.capture));
}

#[test]
fn every_format_has_every_part_in_both_languages() {
    let lab = Lab::new();
    let english = ["Where the time went", "Link layer", "Network layer", "Transport layer", "Application layer"];
    let spanish =
        ["En qué se fue el tiempo", "Capa de enlace", "Capa de red", "Capa de transporte", "Capa de aplicación"];
    let formats: [(_, &[_]); 3] = [
        ("text", &[]),
        ("markdown", &["sequenceDiagram", "gantt"]),
        ("html", &["<svg class=\"step\"", "<svg class=\"chart\""]),
    ];
    for (format, drawings) in formats {
        for (lang, headings, foreign) in [("en", english, " trama"), ("es", spanish, " the ")] {
            let report = Case { keys: None, ..Case::demo() }.report(&lab, &["--format", format, "--lang", lang]);
            for part in headings.iter().chain(drawings).chain(&["frame.number", "list_rooms", "TLS 1.3"]) {
                assert!(report.contains(part), "{part} is not in:\n{report}");
            }
            // The appendix quotes the messages, which are in English.
            let body = report.rsplit_once("Anexo").map_or(&*report, |(body, _)| body);
            assert!(!body.contains(foreign), "{report}");
        }
    }
}

#[test]
fn the_html_needs_no_other_file() {
    let report = Case::demo().report(&Lab::new(), &["--format", "html"]);
    for outside in ["<script", "<link", "<img", " src=", "url(", "@import", "href=\"http"] {
        assert!(!report.contains(outside), "{outside}");
    }
}

#[test]
fn a_cut_off_capture_gives_the_report_so_far() {
    let (lab, case) = (Lab::new(), Case::demo());
    let whole = std::fs::read(&case.capture).unwrap();
    lab.write("cut.pcap", &whole[..whole.len() - 1]);
    let report = Case { capture: "cut.pcap".into(), ..case }.report(&lab, &["--lang", "es"]);
    assert!(report.contains("Aviso: El archivo está cortado") && report.contains("list_rooms"), "{report}");
}

#[test]
#[ignore = "needs tshark"]
fn each_printed_filter_selects_the_frames_reported() {
    check_filters(&Case::demo(), 1);
}

#[test]
#[ignore = "needs tshark and ../shared"]
fn shared_filters_of_messages_in_many_frames_select_them() {
    check_filters(&Case::recorded("05-plain-loss-reorder"), 2);
}

#[test]
#[ignore = "needs tshark"]
fn tshark_shows_the_comments_and_decrypts_only_with_embedded_keys() {
    let (lab, case) = (Lab::new(), Case::demo());
    check_annotation(&case);
    case.report(&lab, &["--annotate", "sealed.pcapng"]);
    case.report(&lab, &["--annotate", "open.pcapng", "--embed-keys"]);
    let readable = |file| tshark(&lab, file, "http || http2", "frame.len").len();
    assert!(readable("sealed.pcapng") == 0 && readable("open.pcapng") > 0);
}

#[test]
#[ignore = "needs tshark and ../shared"]
fn shared_pcapng_files_keep_their_frames_when_annotated() {
    for name in ["07-tls13-chacha-sse", "11-h2-2026-brotli-ipv6"] {
        check_annotation(&Case::recorded(name));
    }
}

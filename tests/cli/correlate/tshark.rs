//! What tshark makes of the report's filters and of the annotated copy.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::Case;
use crate::support::{Lab, run};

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

//! Captures of other people's stacks, with known answers.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::capture::file::read;

fn corpus(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared").join(name)
}

fn rows(table: &Path) -> Vec<Vec<String>> {
    let text = std::fs::read_to_string(table).unwrap();
    text.lines().skip(1).map(|row| row.split('\t').map(str::to_owned).collect()).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn shared_files_have_wiresharks_counts() {
    let folder = corpus("captures-public");
    for row in rows(&folder.join("expected.tsv")) {
        let capture = read(&folder.join(&row[0]), None).unwrap();
        assert_eq!([capture.frames, capture.tcp_streams].map(|count| count.to_string()), row[1..], "{}", row[0]);
    }
}

#[test]
#[ignore = "needs ../shared"]
fn shared_messages_have_their_exact_frames() {
    let folder = corpus("captures");
    for row in rows(&folder.join("runs.tsv")).into_iter().filter(|row| row[1] != "keyless") {
        let case = folder.join(&row[0]);
        let files = ["capture.pcap", "capture.pcapng", "capture.pcapng.gz"].map(|name| case.join(name));
        let keys = (row[1] == "keys").then(|| case.join("keys.txt"));
        let capture = read(files.iter().find(|file| file.exists()).unwrap(), keys.as_deref()).unwrap();
        let truth: Value = serde_json::from_slice(&std::fs::read(case.join("truth.json")).unwrap()).unwrap();
        let mut found: Vec<_> = capture.messages.iter().map(|message| Value::from(&*message.span.frames)).collect();
        for message in truth["messages"].as_array().unwrap().iter().filter(|message| !message["last_frame"].is_null()) {
            let place = found.iter().position(|frames| *frames == message["frames"]);
            found.remove(place.unwrap_or_else(|| panic!("{}: {message} is not among {found:?}", row[0])));
        }
        assert_eq!(capture.warnings, [], "{}", row[0]);
    }
}

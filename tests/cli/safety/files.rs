//! No output replaces an input, and what holds traffic is private.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::regress::{call, run_words, text, words, write_transcript};
use crate::support::{BINARY, Lab, project};

/// A folder with one of each kind of input.
fn furnished() -> Lab {
    let lab = Lab::new();
    run_words(&lab, "call list_rooms --transcript a.ndjson").exits(0);
    for copy in ["b.ndjson", "copy.snap.json"] {
        lab.write(copy, lab.read("a.ndjson"));
    }
    run_words(&lab, "script a.ndjson --out s.yaml").exits(0);
    for (fixture, name) in
        [("demo.pcap", "demo.pcap"), ("demo.keylog", "keys"), ("demo.ndjson", "logs/mcp_interactions.log")]
    {
        lab.write(name, std::fs::read(project(&format!("fixtures/{fixture}"))).unwrap());
    }
    lab.write("mcp.json", json!({"mcpServers": {"s": {"command": BINARY, "args": ["serve"]}}}).to_string());
    lab.write("known.yaml", "known: []");
    lab.write("server.py", "print()");
    lab.write(".env", "A=1");
    lab
}

fn contents(folder: PathBuf) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(contents(path));
        } else {
            files.insert(path.clone(), std::fs::read(path).unwrap_or_default());
        }
    }
    files
}

#[test]
fn an_output_that_is_also_an_input_is_refused_and_nothing_is_touched() {
    let lab = furnished();
    std::fs::hard_link(lab.path("a.ndjson"), lab.path("twin")).unwrap();
    let before = contents(lab.path(""));
    for line in [
        "conform --log a.ndjson --out twin",
        "conform --log a.ndjson --out new/../a.ndjson",
        "conform --log a.ndjson --write-baseline a.ndjson",
        "conform --session a.ndjson --transcript a.ndjson",
        "conform --session s.yaml --out s.snap.json",
        "conform --session s.yaml --transcript s.yaml",
        "conform --baseline known.yaml --out known.yaml",
        "conform --out same --transcript same",
        "conform --out same --write-baseline ./same",
        "conform --out server.py -- python server.py",
        "conform --transcript server.py -- python --script=server.py",
        "call --out data/reservations.json -- LAB serve",
        "conform --server s --out mcp.json",
        "conform --list --out .env",
        "call --out data/reservations.json",
        "call --transcript data/rooms.json",
        "call https://localhost:1/mcp --ca-cert keys --out keys",
        "call https://localhost:1/mcp --keylog keys --out keys",
        "record --out mcp.json --server s",
        "serve --log data/state.json",
        "log --out logs/mcp_interactions.log",
        "diff a.ndjson b.ndjson --out b.ndjson",
        "diff a.ndjson b.ndjson --out twin",
        "script a.ndjson --out twin --force",
        "script copy.snap.json --out copy.yaml --force",
        "correlate demo.pcap --export-log logs/mcp_interactions.log",
        "correlate demo.pcap --annotate demo.pcap",
        "correlate demo.pcap --keylog keys --out keys",
        "capture-demo --pcap logs/wireshark_mcp_capture.log",
        "capture-demo --keylog keys --log keys",
    ] {
        run_words(&lab, line).exits(2).says("choose another name");
        assert!(contents(lab.path("")) == before, "{line}");
    }
}

#[test]
fn a_capture_on_standard_input_is_an_input_too() {
    let lab = furnished();
    let mut command = lab.command(&words("correlate - --annotate demo.pcap"));
    let output = command.stdin(std::fs::File::open(lab.path("demo.pcap")).unwrap()).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("the same file as standard input"));
}

#[test]
fn a_snapshot_that_a_shell_lists_beside_its_script_is_no_clash() {
    run_words(&furnished(), "conform --session s.snap.json s.yaml").exits(0);
}

#[test]
fn a_client_and_its_server_may_share_a_transcript() {
    let lab = furnished();
    run_words(&lab, "call --transcript a.ndjson -- LAB serve --log a.ndjson").exits(0);
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_devices_are_shared() {
    let lab = furnished();
    std::os::unix::fs::symlink("a.ndjson", lab.path("link")).unwrap();
    std::os::unix::fs::symlink("not-yet", lab.path("dangling")).unwrap();
    run_words(&lab, "log a.ndjson --out link").exits(2).says("the same file as a.ndjson");
    run_words(&lab, "call --out dangling --transcript not-yet").exits(2).says("which is also --transcript");
    run_words(&lab, "call --out /dev/null --transcript /dev/null").exits(0);
}

#[cfg(unix)]
#[test]
fn what_holds_traffic_is_private_even_if_the_file_was_not() {
    use std::os::unix::fs::PermissionsExt;

    let lab = furnished();
    for (line, file) in [
        ("call --out FILE", "out"),
        ("call --transcript FILE", "added"),
        ("conform --log a.ndjson --out FILE", "out"),
        ("conform --log a.ndjson --write-baseline FILE", "baseline"),
        ("log a.ndjson --out FILE", "out"),
        ("diff a.ndjson b.ndjson --out FILE", "out"),
        ("script a.ndjson --force --out FILE", "s.yaml"),
        ("script a.ndjson --force --out s.yaml", "s.snap.json"),
        ("correlate demo.pcap --out FILE", "out"),
        ("correlate demo.pcap --export-log FILE", "out"),
        ("correlate demo.pcap --annotate FILE", "out"),
    ] {
        std::fs::set_permissions(lab.write(file, ""), PermissionsExt::from_mode(0o644)).unwrap();
        run_words(&lab, &line.replace("FILE", file)).exits(0);
        assert_eq!(lab.path(file).metadata().unwrap().permissions().mode() & 0o777, 0o600, "{line}");
    }
}

#[test]
fn the_extension_gives_the_format_unless_a_flag_does() {
    let lab = furnished();
    for line in ["conform --log a.ndjson", "call", "log a.ndjson", "diff a.ndjson b.ndjson", "correlate demo.pcap"] {
        run_words(&lab, &format!("{line} --out r.HTML")).exits(0);
        let page = lab.read("r.HTML").to_lowercase();
        assert!(page.starts_with("<!doctype html>") && page.contains("</html>"), "{line}");
        run_words(&lab, &format!("{line} --out r.json")).exits(0);
        assert!(serde_json::from_str::<Value>(&lab.read("r.json")).is_ok(), "{line}");
        run_words(&lab, &format!("{line} --out r.json --format text")).exits(0);
        assert!(serde_json::from_str::<Value>(&lab.read("r.json")).is_err(), "{line}");
    }
    run_words(&lab, "conform --log a.ndjson --out r.xml").exits(0);
    assert!(lab.read("r.xml").contains("<testsuites"));
    run_words(&lab, "log a.ndjson --out r.xml").exits(2).says("writes no .xml file");
    run_words(&lab, "script a.ndjson --out t.json").exits(0);
    assert!(serde_json::from_str::<Value>(&lab.read("t.json")).is_ok());
    run_words(&lab, "conform --session t.json").exits(0);
}

#[test]
fn a_servers_text_stays_text_in_html_and_markdown() {
    let lab = Lab::new();
    write_transcript(&lab, "log", &[(call(1, "a", json!({})), text("<script>\n```\n# b"))]);
    run_words(&lab, "log log --full --out r.html").exits(0);
    assert!(lab.read("r.html").contains("script") && !lab.read("r.html").contains("<script"));
    run_words(&lab, "log log --full --out r.md").exits(0);
    let markdown = lab.read("r.md");
    let not_quoted: Vec<_> = markdown.lines().filter(|line| !line.is_empty() && !line.starts_with("    ")).collect();
    assert!(matches!(not_quoted[..], ["# MCP traffic", _, _, row] if row.contains("| a | 1 | 0 |")), "{markdown}");
    write_transcript(&lab, "old", &[(call(1, "a", json!({})), text("plain"))]);
    run_words(&lab, "diff old log --out r.html").exits(1);
    assert!(lab.read("r.html").contains("<table>") && lab.read("r.html").contains("&lt;script&gt;"));
}

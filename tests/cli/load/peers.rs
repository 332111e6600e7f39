//! `load` on other people's servers.

use crate::support::{Lab, peer, start_everything};

const FORM: &str = "
steps:
  - call: trigger-elicitation-request
    answers:
      - elicitation: {action: accept, content: {name: '${random.id}'}}
    expect:
      $.result.content: {matches: '${random.id}'}
";

#[test]
#[ignore = "needs server-everything and mcp-server-time"]
fn the_official_servers_bear_a_load_with_no_error_and_no_misdirected_answer() {
    let lab = Lab::new();
    let load = |target: &[&str], words: &[&str]| {
        let flags = ["load", "--duration=1", "--max-errors=0", "--timeout=60", "--format=json"];
        let args = if target[0] == "--" { [&flags, words, target] } else { [&flags, target, words] };
        lab.run(&args.concat()).exits(0).json()
    };
    lab.write("form.yaml", FORM);
    let everything = peer("node/node_modules/.bin/mcp-server-everything");
    let ((_streamable, streamable), (_old, old)) =
        (start_everything(&lab, "streamableHttp"), start_everything(&lab, "sse"));
    for target in [&["--", &everything][..], &[&streamable], &[&old]] {
        let report = load(target, &["echo", "message=${random.id}"]);
        assert_eq!(report["content_checked"], report["calls"], "{report}");
        let report = load(target, &["--session=form.yaml", "--allow-writes", "--concurrency=2"]);
        assert_eq!(report["sessions"]["opened"], 2, "{report}");
    }
    let time = peer("python/bin/mcp-server-time");
    for revision in ["2025-11-25", "2026-07-28"] {
        let report = load(&["--", &time], &["get_current_time", "timezone=UTC", "--rate=30", "--revision", revision]);
        assert_eq!(report["calls"], 30, "{report}");
    }
}

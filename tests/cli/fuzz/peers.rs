//! `fuzz` on other people's servers.

use super::{fuzz, never_succeeded, outlines};
use crate::support::{Lab, peer, start_everything};

#[test]
#[ignore = "needs server-everything and mcp-server-time"]
fn the_official_servers_are_not_accused_and_their_tools_succeed() {
    let lab = Lab::new();
    let ((_streamable, streamable), (_old, old)) =
        (start_everything(&lab, "streamableHttp"), start_everything(&lab, "sse"));
    let time = peer("python/bin/mcp-server-time");
    for target in [&[streamable.as_str()][..], &[&old], &["--", &time]] {
        let report = fuzz(&lab, &["--calls=200", "--timeout=3"], target).exits(0).json();
        let called = report["tools"].as_array().unwrap().iter().filter(|tool| tool["calls"] != 0);
        let failing = called.filter(|tool| never_succeeded(&report).contains(&tool["name"].as_str().unwrap()));
        assert_eq!((outlines(&report).len(), failing.count()), (0, 0), "{report}");
    }
}

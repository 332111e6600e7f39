//! `fuzz` on other people's servers.

use super::{fuzz, never_succeeded, outlines};
use crate::support::{Lab, peer, project, start_everything};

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

#[test]
#[ignore = "needs the Python SDK"]
fn the_readmes_example_is_found_as_shown() {
    let (lab, readme) = (Lab::new(), std::fs::read_to_string(project("README.md")).unwrap());
    let mut blocks = readme.split_once("```python\n").unwrap().1.split("```");
    lab.write("server.py", blocks.next().unwrap());
    let shown = blocks.nth(1).unwrap();
    let flags = ["fuzz", "--tools=*", "--allow-writes", "--seed=1", "--", &peer("python/bin/python"), "server.py"];
    // The words of the exception depend on the version of Python.
    let mut ran = lab.run(&flags).exits(1).prints("ZeroDivisionError").prints("at server.py:8");
    for line in shown
        .lines()
        .filter(|line| line.starts_with("  ") && !line.contains("File") && !line.contains("ZeroDivisionError"))
    {
        ran = ran.prints(line);
    }
}

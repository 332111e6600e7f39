//! The four forms of the report.

use super::mock::{Call, Mock};
use crate::support::Lab;

#[test]
fn each_form_keeps_outside_text_as_text_and_hides_secrets() {
    let (lab, secret) = (Lab::new(), "hunter2-hunter2-hunter2");
    let mock = Mock::new(move |call| match call.number % 2 {
        0 => call.fail(&format!("<img src=x> [a](b) \x1b[2J {secret} {}", call.arguments["password"])),
        _ => call.succeed(),
    });
    let header = format!("Authorization: Bearer {secret}");
    for (name, shown) in
        [("a.txt", "<img src=x>"), ("a.json", "<img src=x>"), ("a.md", r"\<img src=x\> \[a\]"), ("a.html", "&lt;img")]
    {
        let flags = ["--rate=40", "--duration=0.5", "-H", &header, "--out", name];
        let ran = lab.run(&[&["load", &mock.url(), "go", "password=correct-horse-9"], &flags[..]].concat());
        ran.exits(0).says("calls a second, p50").says("2 tools listed, 1 called").says("Done");
        let report = lab.read(name);
        assert!(report.contains(shown) && report.contains("tool-error"), "{report}");
        assert!(!["hunter2", "correct-horse", "\x1b"].iter().any(|leak| report.contains(leak)), "{report}");
        assert_eq!(report.contains("Over time"), name == "a.html");
    }
    let page = lab.read("a.html");
    assert_eq!((page.matches("<svg").count(), page.matches("<path class=\"line").count()), (2, 6));
}

#[test]
fn the_figures_are_printed_if_the_file_cannot_be_written() {
    let (lab, mock) = (Lab::new(), Mock::new(Call::succeed));
    lab.write("taken", "a file, and no folder");
    let ran = lab.run(&["load", &mock.url(), "go", "--duration=0.1", "--out=taken/a.html"]);
    ran.exits(2).says("could not be written").prints("Calls a second").prints("Opening a session");
}

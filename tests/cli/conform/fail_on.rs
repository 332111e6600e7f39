//! `--fail-on warn`.

use serde_json::json;

use super::desk;
use crate::support::{Lab, Ran};

/// A lab with the log of a server whose only fault is a warning.
fn with_a_warning() -> Lab {
    let url = desk::start(|asked, answer| {
        if asked.is("tools/list") && answer.message_with("error").is_some() {
            *answer = asked.result(json!({"tools": []}));
        }
    });
    let lab = Lab::new();
    lab.run(&["conform", &url, "--timeout", "120", "--transcript", "a.log"]).exits(0).prints("1 warning");
    lab
}

fn judge(lab: &Lab, args: &[&str]) -> Ran {
    lab.run(&[&["conform", "--log", "a.log"], args].concat())
}

#[test]
fn a_warning_fails_the_run_in_every_format() {
    let lab = with_a_warning();
    judge(&lab, &["--fail-on", "fail", "--format", "junit"]).exits(0).prints(r#"failures="0""#);
    judge(&lab, &["--fail-on", "warn", "--format", "junit"]).exits(1).prints(r#"failures="1""#);
    let report = judge(&lab, &["--fail-on", "warn", "--format", "json"]).exits(1).json();
    assert_eq!((&report["verdict"], &report["summary"]["failed"]), (&json!("fail"), &json!(0)));

    let text = judge(&lab, &["--fail-on", "warn"]).exits(1).prints("Failed because of --fail-on warn").stdout;
    let repeat = text.lines().find_map(|line| line.trim().strip_prefix("repeat:")).unwrap();
    lab.run(&repeat.split_whitespace().skip(1).collect::<Vec<_>>()).exits(1);
}

#[test]
fn a_baseline_lists_and_excuses_the_warnings() {
    let lab = with_a_warning();
    judge(&lab, &["--write-baseline", "known.yaml"]).exits(0);
    judge(&lab, &["--fail-on", "warn", "--baseline", "known.yaml"]).exits(1);
    judge(&lab, &["--fail-on", "warn", "--write-baseline", "known.yaml"]).exits(0);
    assert!(lab.read("known.yaml").contains("id: pagination/invalid-cursor"));
    let excused = judge(&lab, &["--fail-on", "warn", "--baseline", "known.yaml", "--format", "junit"]);
    excused.exits(0).prints(r#"failures="0""#);
}

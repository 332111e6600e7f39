//! Which calls are sent.

use regex::Regex;
use serde_json::Value;

use super::clinic::{Clinic, PASS_PHRASE};
use super::{EVERY_TOOL, fuzz, never_succeeded, outlines};
use crate::support::{Lab, run};

async fn calls_with(flags: &[&str]) -> Vec<Value> {
    let clinic = Clinic { is_mended: true, ..Clinic::default() }.open().await;
    Lab::new().run(&[&["fuzz", &clinic.url, "--calls=400"], flags].concat());
    clinic.calls().await
}

#[tokio::test]
async fn the_seed_decides_the_calls_and_no_address_in_them_is_real() {
    let with_seed = async |seed| calls_with(&[&EVERY_TOOL[..], &[seed]].concat()).await;
    let first = with_seed("--seed=7").await;
    assert_eq!((first.len(), &first), (400, &with_seed("--seed=7").await));
    assert_ne!(first, with_seed("--seed=8").await);

    let (sent, host) = (Value::from(first).to_string(), Regex::new("://([^/:\"]*)").unwrap());
    let hosts = Vec::from_iter(host.captures_iter(&sent).map(|found| found[1].to_owned()));
    assert!(!hosts.is_empty() && hosts.iter().all(|host| host == "mcp-lab.invalid"), "{hosts:?}");
}

#[tokio::test]
async fn a_tool_that_writes_needs_both_flags() {
    for flags in [&[][..], &["--allow-writes"], &["--tools=*"]] {
        let calls = calls_with(flags).await;
        let writes = |call: &Value| ["admit", "book_visit", "discharge"].iter().any(|name| call["name"] == *name);
        assert!(!calls.is_empty() && !calls.iter().any(writes), "{flags:?}");
    }
}

#[tokio::test]
async fn examples_from_a_script_or_a_transcript_reach_a_tool_that_no_guess_would() {
    let (lab, clinic) = (Lab::new(), Clinic { is_mended: true, ..Clinic::default() }.open().await);
    lab.write("known.yaml", format!("steps:\n  - call: open_cabinet\n    arguments: {{words: {PASS_PHRASE}}}\n"));
    lab.run(&["call", &clinic.url, "open_cabinet", &format!("words={PASS_PHRASE}"), "--transcript=known.log"]).exits(0);
    for examples in ["--examples=known.yaml", "--examples=known.log"] {
        for command in [&["fuzz", "--calls=50"][..], &["conform", "--only=tools/*"]] {
            let report = lab.run(&[command, &[&clinic.url, examples, "--format=json"]].concat()).json();
            assert!(!never_succeeded(&report).contains(&"open_cabinet"), "{command:?} {examples}");
        }
    }
    lab.write("empty.yaml", "steps:\n  - request: ping\n");
    lab.run(&["fuzz", &clinic.url, "--examples=empty.yaml"]).exits(2).says("has no call of a tool");
    lab.run(&["fuzz", "--examples", "known.yaml", &clinic.url]).exits(2).says("put the server's URL before --examples");
}

#[tokio::test]
async fn a_secret_in_an_example_reaches_no_report_and_no_script() {
    const SECRET: &str = "sk-0123456789abcdefGHIJ";
    let (lab, clinic) = (Lab::new(), Clinic::default().open().await);
    let arguments = format!("{{words: {PASS_PHRASE}, api_key: '${{env.CABINET_KEY}}'}}");
    lab.write("known.yaml", format!("steps:\n  - call: open_cabinet\n    arguments: {arguments}\n"));
    let mut command = lab.command(&["fuzz", &clinic.url, "--examples=known.yaml", "--calls=5", "--seed=1"]);
    command.args(["--format=json", "--save=bugs", "--transcript=log"]).env("CABINET_KEY", SECRET);
    let ran = run(command, "").exits(1);
    assert_eq!(outlines(&ran.json()), ["internal-error: open_cabinet"]);
    assert!(lab.read("bugs/open_cabinet-1.yaml").contains("api_key: ${env.CABINET_KEY}"));
    for text in [ran.stdout, ran.stderr, lab.read("bugs/open_cabinet-1.yaml"), lab.read("log")] {
        assert!(!text.contains(&SECRET[..5]), "{text}");
    }
}

#[tokio::test]
async fn conform_feeds_one_tool_with_what_another_gave() {
    let (lab, clinic) = (Lab::new(), Clinic { is_mended: true, ..Clinic::default() }.open().await);
    let report =
        lab.run(&[&["conform", &clinic.url, "--only=tools/*", "--format=json"], &EVERY_TOOL[..]].concat()).json();
    assert_eq!(never_succeeded(&report), ["open_cabinet"]);
}

#[test]
fn a_server_that_cannot_be_started_is_an_error() {
    fuzz(&Lab::new(), &[], &["--", "no-such-program"]).exits(2).says("no-such-program");
}

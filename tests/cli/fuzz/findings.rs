//! What is found, and how it is shown and saved.

use serde_json::json;

use super::clinic::Clinic;
use super::{EVERY_TOOL, fuzz, never_succeeded, outlines};
use crate::support::{EVERY_TOOL_FLAGS, Lab};

#[tokio::test]
async fn each_bug_is_one_finding_whose_script_fails_until_it_is_mended() {
    let (lab, clinic) = (Lab::new(), Clinic::default().open().await);
    let ran = fuzz(&lab, &[&EVERY_TOOL[..], &["--calls=900", "--save=bugs"]].concat(), &[&clinic.url]);
    let report = ran.exits(1).says("3 tools not marked read-only will be called with arbitrary input").json();
    assert_eq!(
        outlines(&report),
        [
            "internal-error: dose",
            "internal-error: admit book_visit discharge get_visit",
            "output-schema: admit get_pet",
            "invalid-accepted: admit",
        ]
    );
    assert_eq!(report["findings"][2]["steps"][0]["arguments"], json!({"name": "a"}));
    assert_eq!(never_succeeded(&report), ["open_cabinet"]);

    for finding in &report["findings"].as_array().unwrap()[..3] {
        let script = format!("--session={}", finding["script"].as_str().unwrap());
        for (is_mended, status) in [(false, 1), (true, 0)] {
            let other = Clinic { is_mended, first_id: 5000, ..Clinic::default() }.open().await;
            lab.run(&["conform", &other.url, &script, "--allow-writes"]).exits(status);
        }
    }
}

#[tokio::test]
async fn refusals_are_no_findings() {
    let clinic = Clinic { is_mended: true, ..Clinic::default() }.open().await;
    let report = fuzz(&Lab::new(), &[&EVERY_TOOL[..], &["--calls=900"]].concat(), &[&clinic.url]).exits(0).json();
    assert_eq!(outlines(&report), [""; 0]);
}

#[test]
fn our_own_server_has_no_finding_and_every_tool_succeeds() {
    let report =
        fuzz(&Lab::new(), &[&EVERY_TOOL[..], &["--calls=1500"]].concat(), &["--server=builtin"]).exits(0).json();
    assert_eq!((outlines(&report).len(), never_succeeded(&report).len()), (0, 0), "{report}");
}

#[tokio::test]
async fn every_format_has_the_finding_and_what_ran_with_the_servers_words_as_text() {
    let (lab, clinic) = (Lab::new(), Clinic::default().open().await);
    for file in ["a.txt", "a.xml", "a.md", "a.html"] {
        lab.run(&["fuzz", &clinic.url, "--seed=1", "--calls=150", "--out", file]).exits(1).says("Failed: 1 failure");
        let report = lab.read(file);
        for words in ["axolotl", "division by zero", "7 tools listed, 4 called, 1 succeeded"] {
            assert!(report.contains(words), "{file} lacks {words}: {report}");
        }
        assert!(!report.contains('\u{1b}') && (file == "a.txt" || !report.contains(" <b>")), "{report}");
    }
    assert!(lab.read("a.txt").contains(&format!("to call the rest: mcp-lab fuzz {EVERY_TOOL_FLAGS} http://")));
}

#[tokio::test]
async fn a_run_in_which_no_tool_succeeds_is_no_pass() {
    let (lab, clinic) = (Lab::new(), Clinic::default().open().await);
    let only = |tool| ["fuzz", &clinic.url, "--calls=20", "--tools", "!*", tool];
    lab.run(&only("open_cabinet")).exits(2).prints("Incomplete: no tool succeeded").prints("--examples");
    lab.run(&only("admit")).exits(2).says("--allow-writes");
    lab.run(&only("dosis")).exits(2).says("did you mean `dose`");
}

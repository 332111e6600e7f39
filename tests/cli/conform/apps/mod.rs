//! `conform` on servers with MCP Apps.

mod gallery;
mod peers;

use serde_json::{Value, json};

use self::gallery::{Exhibit, Gallery};
use super::shop::tool;
use super::{assert_passed, conform, desk, findings, with_status};
use crate::support::Lab;

/// What every correct app with a listed page, a policy and a tool that may be called passes.
const KEPT: &[&str] = &[
    "apps/content-html",
    "apps/content-mime-type",
    "apps/content-not-empty",
    "apps/content-present",
    "apps/content-uri",
    "apps/csp-origins",
    "apps/csp-shape",
    "apps/listed-mime-type",
    "apps/no-flat-key",
    "apps/resource-exists",
    "apps/resource-meta-shape",
    "apps/text-fallback",
    "apps/tool-meta-shape",
    "apps/uri-scheme",
];

/// The areas whose rules could report an app's fault a second time, and that need none of the slower cases.
const NEARBY: [&str; 2] = ["--only", "apps,tools,resources,content"];

type Twist = fn(&mut Exhibit);

const FAULTS: &[(&str, Twist)] = &[
    ("apps/tool-meta-shape", |it| it.tools[0]["_meta"]["ui"]["visibility"] = json!("model")),
    ("apps/no-flat-key", |it| it.tools[0]["_meta"] = json!({"ui/resourceUri": gallery::PAGE})),
    ("apps/uri-scheme", |it| it.tools[0]["_meta"]["ui"]["resourceUri"] = json!("gallery://wall")),
    ("apps/resource-exists", |it| it.tools[0]["_meta"]["ui"]["resourceUri"] = json!("ui://gallery/wal.html")),
    ("apps/listed-mime-type", |it| it.listed[0]["mimeType"] = json!("text/html")),
    ("apps/content-mime-type", |it| {
        (it.listed[0]["mimeType"], it.page["mimeType"]) = (json!("text/html"), json!("text/html"))
    }),
    ("apps/content-uri", |it| it.page["uri"] = json!("file:///wall.html")),
    ("apps/content-present", |it| drop(it.page.as_object_mut().unwrap().remove("text"))),
    ("apps/content-present", |it| it.page["blob"] = it.page.as_object_mut().unwrap().remove("text").unwrap()),
    ("apps/content-html", |it| it.page["text"] = json!("[object Promise]")),
    ("apps/csp-shape", |it| it.page["_meta"]["ui"]["csp"]["connectDomains"] = json!("https://art.example.com")),
    ("apps/csp-origins", |it| it.page["_meta"]["ui"]["csp"]["connectDomains"] = json!(["art.example.com"])),
    ("apps/resource-meta-shape", |it| it.page["_meta"]["ui"]["permissions"] = json!(["camera"])),
    ("apps/text-fallback", |it| it.answer["isError"] = json!(!it.is_for_host)),
    ("apps/content-not-empty", |it| {
        if it.is_for_host {
            it.answer = json!({"content": [], "structuredContent": {"paintings": 3}});
        }
    }),
];

fn with_helper(exhibit: &mut Exhibit) {
    exhibit.tools.push(tool("zoom", json!({})));
    exhibit.tools[1]["_meta"] = json!({"ui": {"visibility": ["app"]}});
}

fn calls_of(report: &Value, name: &str) -> u64 {
    report["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap()["calls"].as_u64().unwrap()
}

#[tokio::test]
async fn each_fault_of_an_app_is_reported_once_whoever_is_shown_it() {
    let lab = Lab::new();
    for (rule, twist) in FAULTS {
        let open = Gallery { is_gated: false, twist: *twist }.with_handshake();
        let gated = Gallery { is_gated: true, twist: *twist }.stateless().await;
        for url in [open, format!("{}/mcp", gated.uri())] {
            assert_eq!(findings(&conform(&lab, &[&[&*url], &NEARBY[..]].concat())), [*rule]);
        }
    }
}

#[test]
fn a_listed_page_that_cannot_be_read_is_one_finding_live_and_in_the_log() {
    let (lab, url) = (Lab::new(), Gallery { is_gated: false, twist: |it| it.page = Value::Null }.with_handshake());
    assert_eq!(findings(&conform(&lab, &[&url, "--transcript", "a.log"])), ["apps/resource-exists"]);
    assert_eq!(findings(&conform(&lab, &["--log", "a.log"])), ["apps/resource-exists"]);
}

#[tokio::test]
async fn an_app_that_only_hosts_are_shown_is_found_and_upsets_no_other_rule() {
    let (lab, gallery) = (Lab::new(), Gallery { is_gated: true, twist: with_helper });
    let stateless = gallery.stateless().await;
    let (url, stateless) = (gallery.with_handshake(), format!("{}/mcp", stateless.uri()));
    for args in [&[&*url][..], &[&url, "--only", "apps"], &[&stateless, NEARBY[0], NEARBY[1]]] {
        let report = conform(&lab, args);
        assert_eq!(findings(&report), [""; 0]);
        assert_passed(&report, &[KEPT, &["apps/checks-capability"]].concat());
        assert_eq!(calls_of(&report, "zoom"), 1);
    }
}

#[test]
fn one_list_for_all_is_a_fault_only_with_a_tool_for_the_app_alone() {
    let check = |twist| conform(&Lab::new(), &[&Gallery { is_gated: false, twist }.with_handshake(), "--only", "apps"]);
    assert_eq!(with_status(&check(|_| {}), &["fail", "warn", "skip"]), ["apps/checks-capability"]);
    assert_eq!(findings(&check(|_| {})), [""; 0]);
    assert_eq!(findings(&check(with_helper)), ["apps/checks-capability"]);
}

#[test]
fn a_hidden_tool_is_called_only_as_the_flags_allow() {
    let twist = |exhibit: &mut Exhibit| {
        with_helper(exhibit);
        exhibit.tools[1]["annotations"] = json!({});
    };
    let (lab, url) = (Lab::new(), Gallery { is_gated: true, twist }.with_handshake());
    let calls = |flags: &[&str]| calls_of(&conform(&lab, &[&[&url, "--only", "apps"], flags].concat()), "zoom");
    assert_eq!([calls(&[]), calls(&["--no-calls"]), calls(&["--tools", "zoom"])], [0; 3]);
    assert_eq!(calls(&["--tools", "zoom", "--allow-writes"]), 1);
    lab.run(&["conform", &url, "--only", "apps", "--tools", "zom"]).exits(2).says("zoom");
}

#[test]
fn a_server_with_no_app_gets_no_further_client_and_no_verdict() {
    let url = desk::start(|asked, answer| {
        if let Some(message) = answer.message_with("result").filter(|_| asked.is("tools/list")) {
            message["result"]["tools"][0]["_meta"] = json!({"ui": "compact"});
        }
    });
    let lab = Lab::new();
    let report = conform(&lab, &[&url, "--transcript", "a.log"]);
    assert!(!with_status(&report, &["pass", "warn", "fail"]).iter().any(|id| id.starts_with("apps/")));
    let records = lab.read_lines("a.log");
    let probes: Vec<_> = records.iter().filter_map(|record| record["probe"].as_str()).collect();
    assert!(probes.contains(&"listing") && !probes.iter().any(|probe| probe.starts_with("apps")));
}

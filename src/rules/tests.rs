use std::collections::{BTreeSet, HashSet};

use itertools::Itertools;

use super::*;
use crate::mcp::Party;
use crate::mcp::Revision;

#[test]
fn each_rule_trips_and_passes_on_its_examples() {
    let mut wrong = Vec::new();
    for rule in all() {
        let broken = if rule.level == Level::Must { Status::Fail } else { Status::Warn };
        for (examples, status) in [(rule.tripping, broken), (rule.passing, Status::Pass)] {
            if examples.is_empty() != rule.unjudgeable.is_some() {
                wrong.push(format!("{}: it needs examples of both kinds, or a reason to have none", rule.id));
            }
            for text in examples {
                let check = example::verdict(rule, text);
                if check.status != status || check.faults.iter().any(|fault| fault.evidence.is_empty()) {
                    let got = format!("{:?} ({})", check.status, check.message);
                    wrong.push(format!("{}: {got}, not {status:?}, for {text}", rule.id));
                }
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

/// Those whose trigger is part of every opening.
const TRIGGERED_BY_OPENING: &[&str] = &[
    "lifecycle/initialize-result-shape",
    "lifecycle/version-echoed",
    "lifecycle/no-early-requests",
    "discover/implemented",
    "discover/result-shape",
    "caching/hints-present",
    "caching/ttl-non-negative",
    "caching/scope-value",
    "ext-tasks/no-legacy-capability",
    "interop/message-size",
    "interop/content-type-once",
];

#[test]
fn a_rule_passes_only_once_the_server_has_met_its_trigger() {
    let mut wrong = Vec::new();
    for rule in all().filter(|rule| rule.party == Party::Server && rule.trigger.is_some()) {
        let passes = |text: &str| example::verdict(rule, text).status == Status::Pass;
        if passes("") != TRIGGERED_BY_OPENING.contains(&rule.id) {
            wrong.push(format!("{}: on an opening alone, whether it passes is {}", rule.id, passes("")));
        }
        // An example that opens by itself may hold its trigger in the opening.
        for text in rule.passing.iter().filter(|text| !passes("") && !text.contains('@')) {
            let steps = text.lines().flat_map(|line| line.split(" ; "));
            let unanswered = steps.filter(|step| !step.trim().starts_with('<')).join(" ; ");
            if passes(&unanswered) {
                wrong.push(format!("{}: it passes though the server says nothing to {unanswered}", rule.id));
            }
        }
    }
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
}

#[test]
fn each_rule_is_explained_and_named_once() {
    let mut ids = HashSet::new();
    for rule in all() {
        assert!(ids.insert(rule.id), "{} is there twice", rule.id);
        assert!(rule.expected.ends_with('.') && rule.fix.ends_with('.'), "{} needs two sentences", rule.id);
        let is_advice = rule.level == Level::Advice;
        assert_eq!(rule.area() == "interop", is_advice, "{}: advice, and nothing else, is under `interop/`", rule.id);
        assert_eq!(rule.page.starts_with("https://github.com/"), is_advice, "{} cites the wrong source", rule.id);
        for other in rule.causes.iter().chain(rule.leaders) {
            assert!(find(other).is_some(), "{} gives way to {other}, which is no rule", rule.id);
        }
    }
}

#[test]
fn at_most_one_must_in_twenty_is_not_judged_and_each_has_its_reason() {
    let musts = all().filter(|rule| rule.level == Level::Must).collect_vec();
    let unjudged = musts.iter().filter_map(|rule| Some((rule.id, rule.unjudgeable?))).collect_vec();
    assert!(20 * unjudged.len() <= musts.len(), "of {}, these are not judged: {unjudged:#?}", musts.len());
    for (id, reason) in unjudged {
        assert!(reason.split_whitespace().count() >= 5, "{id} needs a reason that says something");
    }
}

#[test]
fn a_rule_of_mcp_apps_links_to_that_extension() {
    let text = "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx";
    assert_eq!(find("apps/resource-exists").unwrap().link(), format!("{text}#behavior"));
}

#[test]
fn a_rule_of_tasks_links_to_the_text_that_has_it() {
    for (id, link) in [
        (
            "tasks/id-unique",
            "modelcontextprotocol.io/specification/2025-11-25/basic/utilities/tasks#task-id-requirements",
        ),
        ("ext-tasks/not-in-legacy", "modelcontextprotocol.io/seps/2663-tasks-extension#backward-compatibility"),
        (
            "ext-tasks/task-shape",
            "github.com/modelcontextprotocol/ext-tasks/blob/e4345978be1f/specification/draft/tasks.md#tasks",
        ),
    ] {
        assert_eq!(find(id).unwrap().link(), format!("https://{link}"));
    }
}

#[test]
fn patterns_name_rules_areas_and_globs() {
    let rule = find("jsonrpc/version-field").unwrap();
    for pattern in ["jsonrpc/version-field", "jsonrpc", "jsonrpc/", "jsonrpc/*", "*version*", "j*/*-field", "*"] {
        assert!(rule.matches(pattern), "{pattern}");
    }
    for pattern in ["http", "version", "*version", "jsonrpc/version-field*d"] {
        assert!(!rule.matches(pattern), "{pattern}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn the_registry_equals_the_shared_table_of_requirements() {
    let read = |name| std::fs::read_to_string(format!("{}/../shared/spec/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let (table, more) = (read("requirements.tsv"), read("requirements-more.tsv"));
    let rows = table.lines().skip(1).chain(more.lines().skip(1));
    let listed: BTreeSet<_> = rows.map(|row| row.split('\t').take(6).collect::<Vec<_>>().join(" ")).collect();
    let ours: BTreeSet<_> = all()
        .filter(|rule| rule.level != Level::Advice)
        .map(|rule| {
            let until = rule.until.map(|until| until.as_str()).unwrap_or_default();
            let transport = rule.transport.map_or("any".into(), |kind| format!("{kind:?}").to_lowercase());
            format!("{} {} {} {} {until} {transport}", rule.id, rule.party, rule.level, rule.since)
        })
        .collect();
    assert_eq!(listed.symmetric_difference(&ours).collect::<Vec<_>>(), [""; 0].map(String::from).each_ref());
}

#[test]
fn a_link_leads_to_the_page_that_the_revision_has() {
    for (id, revision, end) in [
        ("stdio/stdout-only-messages", Revision::V2026_07_28, "2026-07-28/basic/transports/stdio"),
        ("stdio/stdout-only-messages", Revision::V2024_11_05, "2024-11-05/basic/transports#stdio"),
        ("cancel/no-response", Revision::V2025_06_18, "2025-06-18/basic/utilities/cancellation"),
    ] {
        let link = find(id).unwrap().link_in(revision);
        assert!(link.contains(&format!("/specification/{end}")), "{link}");
    }
}

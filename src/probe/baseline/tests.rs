use super::*;
use crate::rules::Check;

fn check(id: &str, revision: Revision, status: Status) -> Check {
    let message = "it said \"no\": #1\u{1b}".to_owned();
    Check {
        rule: rules::find(id).unwrap(),
        revision,
        status,
        message,
        faults: Vec::new(),
        judged: Vec::new(),
        count: 1,
        left_out: None,
    }
}

fn outcome(check: &Check) -> Outcome<'_> {
    Outcome { check, transport: Some(TransportKind::Stdio), tools: Vec::new() }
}

fn is_failure(status: Status) -> bool {
    status == Status::Fail
}

/// The file is what users have stored. It must never be edited to make this test pass.
fn released() -> Baseline {
    Baseline::parse(include_str!("../../../tests/stored/baseline-v1.yaml")).unwrap()
}

#[test]
fn an_entry_excuses_its_rule_in_its_revision() {
    let excused = |id, revision| {
        released().entry_for(&outcome(&check(id, revision, Status::Fail))).map(|known| known.reason.clone())
    };
    assert_eq!(excused("ping/empty-result", Revision::V2025_11_25).unwrap(), "The SDK has no ping.");
    assert_eq!(excused("ping/empty-result", Revision::V2025_06_18), None);
    assert!(excused("jsonrpc/version-field", Revision::V2026_07_28).is_some());
}

#[test]
fn an_entry_is_stale_only_when_its_rule_was_seen_to_pass_everywhere() {
    let stale = |statuses: [Status; 2]| {
        let checks = statuses.map(|status| check("ping/empty-result", Revision::V2025_11_25, status));
        released().stale(&checks.each_ref().map(outcome)).len()
    };
    assert_eq!([[Status::Pass, Status::Skip], [Status::Pass, Status::Fail], [Status::Skip; 2]].map(stale), [1, 0, 0]);
}

#[test]
fn writing_keeps_reasons_drops_what_is_mended_and_reads_back() {
    let checks = [
        check("ping/empty-result", Revision::V2025_11_25, Status::Fail),
        check("ping/empty-result", Revision::V2025_06_18, Status::Fail),
        check("jsonrpc/version-field", Revision::V2025_11_25, Status::Pass),
    ];
    let updated = released().updated(&Baseline::default(), &checks.each_ref().map(outcome), is_failure);
    let reasons: Vec<_> = updated.known.iter().map(|known| known.reason.as_str()).collect();
    assert_eq!(reasons, ["The SDK has no ping.", &checks[1].message]);
    assert_eq!(Baseline::parse(&updated.to_yaml()).unwrap().known, updated.known);
    assert_eq!(Baseline::parse(&Baseline::default().to_yaml()).unwrap().known, []);
}

#[test]
fn a_written_entry_holds_only_for_its_transport_and_its_tools() {
    let [broken, kept] =
        [Status::Fail, Status::Pass].map(|status| check("content/block-shape", Revision::V2025_11_25, status));
    let in_tools = |tools: &[&'static str]| Outcome { tools: tools.to_vec(), ..outcome(&broken) };
    let over_http = |check| Outcome { transport: Some(TransportKind::Http), ..outcome(check) };
    let write = |old: &Baseline, tools| {
        Baseline::parse(&old.updated(&Baseline::default(), &[in_tools(tools)], is_failure).to_yaml()).unwrap()
    };
    let first = write(&Baseline::default(), &["a", "b"]);
    assert!(first.entry_for(&in_tools(&["b"])).is_some() && first.entry_for(&in_tools(&["b", "c"])).is_none());
    assert!(first.entry_for(&over_http(&broken)).is_none() && first.stale(&[over_http(&kept)]).is_empty());
    let second = write(&first, &["b", "c"]);
    assert_eq!(second.known[1].tools, ["c"]);
    assert!(second.entry_for(&in_tools(&["a", "c"])).is_some());
    let for_all = Baseline::parse("known: [{id: content/block-shape}]").unwrap();
    assert!(for_all.entry_for(&Outcome { tools: vec!["d"], ..over_http(&broken) }).is_some());
}

#[test]
fn writing_keeps_comments() {
    let checks = [
        check("jsonrpc/version-field", Revision::V2025_11_25, Status::Pass),
        check("http/origin-403", Revision::V2025_11_25, Status::Fail),
    ];
    let rewritten = |yaml| {
        Baseline::parse(yaml)
            .unwrap()
            .updated(&Baseline::default(), &checks.each_ref().map(outcome), is_failure)
            .to_yaml()
    };
    let kept = "# Ask the SDK's authors.\n- id: ping/empty-result # since May\n  reason: Later.\n";
    let block = format!("# Ours.\nknown:\n- id: jsonrpc/version-field\n  reason: Mended.\n{kept}");
    assert!(rewritten(&block).starts_with(&format!("# Ours.\nknown:\n{kept}- id: http/origin-403\n")));
    assert!(
        rewritten("# Ours.\nknown: [{id: jsonrpc/version-field}]")
            .contains("# Ours.\nversion: 1\nknown:\n  - id: http")
    );
}

#[test]
fn mistakes_are_named() {
    let error = |yaml| Baseline::parse(yaml).unwrap_err().to_string();
    assert!(error("known: [{id: ping/empty-reslt}]").contains("did you mean `ping/empty-result`?"));
    assert!(error("known:\n  - rule: a").contains("line 2"));
    assert!(error("version: 2\nother: 1").contains("upgrade mcp-lab"));
}

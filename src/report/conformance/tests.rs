use std::time::Duration;

use anstream::adapter::strip_str;
use jiff::Timestamp;

use super::*;
use crate::jsonrpc::Payload;
use crate::mcp::{Party, Revision, ToolUse, Withheld};
use crate::probe::baseline::Known;
use crate::report::tools::Coverage;
use crate::rules::{self, Check, Fault, Level, Status};
use crate::sdk;
use crate::transcript::mask::Difference;
use crate::transcript::turns::sketch;
use crate::transcript::{Event, Headers, Http, Record, TransportKind};

const HOSTILE: &str = "<script>]]>|```[a](b)\u{ffff}";

fn entry(id: &str, status: Status, message: &str) -> Entry {
    let said =
        |sender, bytes: &[u8]| Record::new(Timestamp::UNIX_EPOCH, sender, Event::Message(Payload::new(bytes.to_vec())));
    let records = [
        said(Party::Client, br#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#),
        said(Party::Server, &[HOSTILE.as_bytes(), b"\x1b[2J caf\xe9"].concat()),
    ];
    let is_broken = matches!(status, Status::Fail | Status::Warn);
    let faults = if is_broken { vec![Fault { message: message.into(), evidence: vec![0, 1] }] } else { Vec::new() };
    let (rule, revision) = (rules::find(id).unwrap(), Revision::V2025_11_25);
    let check =
        Check { rule, revision, status, message: message.into(), faults, count: 1, left_out: None, judged: Vec::new() };
    let (transport, baseline) = (Some(TransportKind::Stdio), &Default::default());
    Entry::new(
        check,
        Grounds { records: &records, recognised: None, transport, baseline },
        format!("mcp-lab conform --only {id} -- server"),
    )
}

fn render(report: &Report, format: Format, verbose: bool) -> String {
    super::render(report, format, verbose, &Repository { root: ".".into(), workflow: None })
}

fn of(entries: Vec<Entry>) -> Report {
    Report { target: "server".into(), entries, ..Report::default() }
}

fn with_everything() -> Report {
    let step = Step {
        session: "booking".into(),
        name: "list".into(),
        file: "booking.yaml".into(),
        line: Some(7),
        transport: None,
        elapsed: Duration::from_millis(1250),
        status: Status::Fail,
        message: "the snapshot differs".into(),
        differences: vec![Difference {
            path: "$.title".into(),
            expected: Some("a".into()),
            actual: Some(HOSTILE.into()),
        }],
    };
    let entries = vec![
        entry("jsonrpc/client-version-field", Status::Pass, ""),
        Entry { known: Some(HOSTILE.into()), ..entry("jsonrpc/version-field", Status::Fail, "it lacks it") },
        entry("ping/empty-result", Status::Fail, HOSTILE),
        entry("ping/client-empty-result", Status::Skip, "not seen: a ping"),
    ];
    let known = Known { id: "jsonrpc/client-version-field".into(), ..Known::default() };
    let stale = vec![Stale { known, place: None }];
    let tools = vec![
        ToolUse { calls: 3, succeeded: 2, ..ToolUse::new("search") },
        ToolUse { calls: 1, ..ToolUse::new(HOSTILE) },
        ToolUse { not_called: Some(Withheld::Writes.to_string()), ..ToolUse::new("delete") },
    ];
    let rest = Some("mcp-lab conform --tools='*' --allow-writes -- server".into());
    let tools = Some(Coverage { tools, rest, ..Coverage::default() });
    Report { steps: vec![step], tools, stale, notes: vec![HOSTILE.into()], ..of(entries) }
}

#[test]
fn each_format_keeps_outside_text_as_text() {
    let render = |format| strip_str(&render(&with_everything(), format, true)).to_string();
    insta::assert_snapshot!("text", render(Format::Text));
    insta::assert_snapshot!("json", render(Format::Json));
    insta::assert_snapshot!("junit", render(Format::Junit));
    insta::assert_snapshot!("markdown", render(Format::Markdown));
    let html = render(Format::Html);
    assert!(html.contains("ping/empty-result") && html.contains("script&gt;") && !html.contains("<script"));
    assert!(html.contains("Answer <code>ping</code> with"));
}

#[test]
fn a_thin_or_broken_off_run_never_reads_as_clean() {
    let passes = |count| of((0..count).map(|_| entry("ping/empty-result", Status::Pass, "")).collect());
    assert!(passes(50).conclusion().starts_with("Passed"));
    assert!(passes(3).conclusion().starts_with("Little was checked"));
    assert_eq!(of(vec![entry("ping/empty-result", Status::Skip, "")]).verdict(), Verdict::Incomplete);

    let locked_out = Report { incomplete: Some("it wants credentials".into()), ..passes(50) };
    assert!(locked_out.conclusion().starts_with("Incomplete: it wants credentials"));
    assert!(render(&locked_out, Format::Junit, false).contains(r#"errors="1""#));
}

#[test]
fn a_rule_that_is_broken_in_two_places_is_one_finding() {
    let over_http = Entry { transport: Some(TransportKind::Http), ..entry("ping/empty-result", Status::Fail, "two") };
    let report = of(vec![entry("ping/empty-result", Status::Fail, "one"), over_http]);
    let text = strip_str(&render(&report, Format::Text, false)).to_string();
    assert!(
        text.contains("2 times, in 2025-11-25 over stdio and 2025-11-25 over HTTP") && text.contains("also:     two")
    );
    assert!(report.conclusion().starts_with("Failed: 1 failure "));
}

#[test]
fn warnings_and_known_failures_do_not_fail_a_run() {
    let known = Entry { known: Some(String::new()), ..entry("ping/empty-result", Status::Fail, "no") };
    let report = of(vec![known, entry("jsonrpc/version-field", Status::Warn, "odd")]);
    assert_eq!(report.verdict(), Verdict::Clean);
    assert!(render(&report, Format::Junit, false).contains(r#"failures="0""#));
}

#[test]
fn advice_links_to_its_source() {
    let rule = rules::all().find(|rule| rule.level == Level::Advice).unwrap();
    let link = rule.link();
    assert!(strip_str(&reference::explain(rule)).to_string().contains(&format!("source:   {link}")));
    let report = of(vec![entry(rule.id, Status::Warn, "odd")]);
    for (format, words) in [
        (Format::Text, format!("source:   {link}")),
        (Format::Markdown, format!("**Source:** <{link}>")),
        (Format::Html, "Source".into()),
        (Format::Junit, format!("source: {link}")),
        (Format::Json, format!(r#""spec": "{link}""#)),
    ] {
        let shown = strip_str(&render(&report, format, false)).to_string();
        assert!(shown.contains(&words), "{shown}");
    }
}

#[test]
fn evidence_shows_the_headers_that_are_not_routine() {
    let head = |verb: Option<&str>, fields: &[(&str, &str)]| {
        let headers = Headers(fields.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect());
        let http = Http { verb: verb.map(str::to_owned), headers, ..Http::default() };
        let record = Record::new(Timestamp::UNIX_EPOCH, Party::Client, Event::NoBody);
        let quotes = evidence::quote(&[0], &[Record { http: Some(Box::new(http)), ..record }]);
        quotes[0].text.split(" | ").skip(1).map(str::to_owned).collect::<Vec<_>>()
    };
    let routine = [("accept", "application/json, text/event-stream"), ("accept-encoding", "gzip, deflate, br")];
    assert_eq!(head(Some("POST"), &routine), [""; 0]);
    assert_eq!(head(Some("GET"), &[("accept", "text/event-stream")]), [""; 0]);
    let varied = [("Accept", "*/*"), ("transfer-encoding", "chunked"), ("access-control-allow-origin", "*")];
    assert_eq!(head(Some("POST"), &varied).len(), 3);
    assert_eq!(head(None, &varied), ["access-control-allow-origin: *"]);
}

#[test]
fn a_rule_that_is_the_sdks_in_one_place_and_the_authors_in_another_leads_with_the_authors() {
    let records = sketch(
        r#"
        > {"id":1,"method":"a"}
        < {"id":1,"error":{"code":-32601,"message":"Method not found"}}
        > {"id":2,"method":"tools/call"}
        < {"id":2,"error":{"code":-32603,"message":"[ { \"path\": [ \"params\", \"name\" ] } ]"}}
        > {"id":3,"method":"ping"}
        < {"result":{},"id":3}
        "#,
    );
    let recognised = sdk::recognise(&records).unwrap();
    let citing = |at, message: &str| {
        let faults = vec![Fault { message: message.into(), evidence: vec![at] }];
        let check = Check { faults, ..entry("jsonrpc/invalid-params", Status::Warn, message).check };
        let baseline = &Default::default();
        Entry::new(
            check,
            Grounds { records: &records, recognised: Some(&recognised), transport: None, baseline },
            String::new(),
        )
    };
    let entries = vec![citing(3, "it without a valid name got error -32603"), citing(1, "the author's")];
    assert!(entries[0].is_from_sdk());
    let report = Report { sdk: Some(recognised.sdk), ..of(entries) };
    let text = strip_str(&render(&report, Format::Text, false)).to_string();
    assert!(text.starts_with("warn[jsonrpc/invalid-params]: the author's") && !text.contains("From "), "{text}");
}

#[test]
fn the_manuals_rule_reference_is_current() {
    let written = reference::list_markdown(&rules::all().collect::<Vec<_>>());
    let is_current = written == include_str!("../../../docs/rules.md").replace("\r\n", "\n");
    assert!(is_current, "run: cargo run -- conform --list --format markdown --out docs/rules.md");
}

use std::collections::HashSet;

use itertools::Itertools;
use serde_json::{Value, json};

use super::example::{play, tool};
use super::*;
use crate::rules::{HOSTS, Scope, Status, assess, example};
use crate::transcript::Record;

/// The forecast for a transcript in the notation of `rules/example.rs`, of a server that is configured as `srv`.
fn forecast_of(steps: &str) -> Forecast {
    configured_as("srv", steps)
}

fn configured_as(name: &str, steps: &str) -> Forecast {
    let records = example::records(rule("codex/no-schema").unwrap(), steps);
    let scope = Scope { only: vec![HOSTS.into()], server: Some(name.into()), ..Scope::default() };
    assess(&records, &scope).forecasts.pop().unwrap()
}

fn prediction<'f>(forecast: &'f Forecast, host: &str) -> &'f Prediction {
    forecast.predictions.iter().find(|prediction| prediction.host.id == host).unwrap()
}

fn ids(example: Value, host: &str) -> Vec<&'static str> {
    let forecast = forecast_of(&play(&example, "stdio"));
    prediction(&forecast, host).findings.iter().map(|finding| finding.limit.id.as_str()).collect()
}

#[test]
fn each_limit_trips_on_its_example() {
    let mut silent = Vec::new();
    for (host, limit) in all().iter().flat_map(|host| host.limits.iter().map(move |limit| (host, limit))) {
        let example: Value = serde_json::from_str(&limit.example).unwrap();
        let trips = |transport| {
            let forecast = configured_as(example["key"].as_str().unwrap_or("srv"), &play(&example, transport));
            let verdicts = checks(&forecast, prediction(&forecast, &host.id));
            let broken = if limit.effect.is_loss() { Status::Fail } else { Status::Warn };
            let status = verdicts.iter().find(|check| check.rule.id == limit.id).map(|check| check.status);
            prediction(&forecast, &host.id).findings.iter().any(|finding| finding.limit.id == limit.id)
                && status == (limit.reach != Reach::Intended).then_some(broken)
        };
        if !["stdio", "http"].into_iter().any(trips) {
            silent.push(&limit.id);
        }
    }
    assert!(silent.is_empty(), "{silent:#?}");
}

#[test]
fn a_plain_server_trips_no_limit_of_any_host() {
    let mut plain = tool("t", json!({"city": {"type": "string", "description": "A city"}}));
    plain["inputSchema"]["required"] = json!(["city"]);
    plain["inputSchema"]["additionalProperties"] = false.into();
    plain["outputSchema"] = json!({"type": "object", "properties": {"at": {"type": "string", "format": "date-time"}}});
    let output = json!({"at": "2026-01-01T00:00:00Z"});
    let result = json!({"content": [{"type": "text", "text": output.to_string()}], "structuredContent": output});
    let forecast = forecast_of(&play(&json!({"tools": [plain], "result": result}), "http"));

    let found = forecast.predictions.iter().flat_map(|one| &one.findings).map(|finding| finding.limit.id.as_str());
    assert_eq!(found.collect_vec(), ["gemini-parameters/sdk-drops-keywords"]);
    assert!(forecast.predictions.iter().all(|one| one.offers[0].is_some()));
}

#[test]
fn a_limit_lets_its_very_edge_pass() {
    let named = |length: usize| json!({"tools": [tool(&"a".repeat(length), json!({}))]});
    assert_eq!(ids(named(128 - "mcp__srv__".len()), "claude-code"), [""; 0]);
    assert_eq!(ids(named(129 - "mcp__srv__".len()), "claude-code"), ["claude-code/name-length"]);

    let sized = |bytes: usize| {
        let described = |words: &str| tool("t", json!({"a": {"type": "string", "description": words}}));
        let room = bytes - described("")["inputSchema"].to_string().len();
        json!({"tools": [described(&"a".repeat(room))]})
    };
    assert_eq!(ids(sized(5000), "codex"), [""; 0]);
    assert_eq!(ids(sized(5001), "codex"), ["codex/schema-size"]);
}

#[test]
fn a_dropped_tool_has_only_the_finding_that_drops_it() {
    let tuple = json!({"a": {"type": "array", "items": [{"type": "string"}], "maxItems": 1}});
    assert_eq!(ids(json!({"tools": [tool("a-b", tuple)]}), "codex"), ["codex/tuple-items"]);
}

#[test]
fn a_change_that_no_model_would_notice_is_no_finding() {
    let mut labelled = tool("t", json!({"a": {"title": "A", "const": "x"}, "b": {"required": ["c"]}}));
    labelled["inputSchema"]["$defs"] = json!({"Unused": {"type": "array", "items": [true], "maxItems": 1}});
    assert_eq!(ids(json!({"tools": [labelled]}), "codex"), [""; 0]);
}

#[test]
fn text_that_repeats_the_structured_content_is_no_loss() {
    let result = |text: &str, structured: Value| json!({"result": {"content": [{"type": "text", "text": text}], "structuredContent": structured}});
    for host in ["claude-code", "gemini-cli"] {
        assert_eq!(ids(result("sunny", json!({"result": "sunny"})), host), [""; 0]);
        assert_eq!(ids(result("3", json!({"result": 3.0})), host), [""; 0]);
        assert_eq!(ids(result("", json!({"result": []})), host), [""; 0]);
    }
    assert_eq!(ids(result("It is 3 degrees.", json!({"degrees": 3})), "gemini-cli"), [""; 0]);
    assert_eq!(ids(result("Found a row.", json!({"rows": ["Ana"]})), "gemini-cli"), ["gemini-cli/structured-ignored"]);
    assert_eq!(ids(result(r#"{"b": 2,  "a": 1}"#, json!({"a": 1, "b": 2})), "claude-code"), [""; 0]);
    assert_eq!(
        ids(result("Take a coat.", json!({"degrees": 3})), "claude-code"),
        ["claude-code/structured-hides-text"]
    );
}

#[test]
fn a_refusal_takes_every_tool_and_a_shared_limit_counts_for_both_versions() {
    let mut listing = tool("b", json!({}));
    listing["outputSchema"] = json!({"type": "array"});
    let forecast = forecast_of(&play(&json!({"tools": [tool("a", json!({})), listing]}), "stdio"));
    for host in ["ts-sdk", "ts-sdk-1", "ts-sdk-2"] {
        assert!(prediction(&forecast, host).offers.iter().all(Option::is_none), "{host}");
    }
    assert!(prediction(&forecast, "bedrock").offers.iter().all(Option::is_some));
}

#[test]
fn each_host_is_judged_by_the_era_that_it_prefers() {
    let [old, new] = ["old", "new"].map(|name| json!({"tools": [tool(name, json!({}))]}));
    let steps = format!("@ 2025-11-25 ; > 1 tools/list ; < 1 {old} ; @ 2026-07-28 ; > 1 tools/list ; < 1 {new}");
    let forecast = forecast_of(&steps);
    let offered = |host| prediction(&forecast, host).offers.iter().flatten().map(|offer| &offer.name).join(" ");
    assert_eq!([offered("claude-code"), offered("gemini-cli")], ["mcp__srv__new", "mcp_srv_old"]);
}

#[test]
fn a_log_that_stops_at_the_first_page_still_shows_that_more_would_be_lost() {
    let page = json!({"tools": [tool("t", json!({}))], "nextCursor": "2"});
    let forecast = forecast_of(&format!("@ 2025-11-25 ; > 1 tools/list ; < 1 {page}"));
    let [finding] = &prediction(&forecast, "gemini-cli").findings[..] else { panic!("not one finding") };
    assert_eq!((finding.limit.id.as_str(), &finding.tool), ("gemini-cli/first-page-only", &None));
}

#[test]
fn an_empty_cursor_on_the_last_page_costs_only_the_host_that_follows_it() {
    let page = json!({"tools": [tool("t", json!({}))], "nextCursor": ""});
    for (answer, refusal) in [(page.to_string(), "codex/tool-count"), ("error -32602".into(), "codex/bad-cursor")] {
        let steps = format!("@ 2025-11-25 ; > 1 tools/list ; < 1 {page} ; > 2 tools/list {{cursor:''}} ; < 2 {answer}");
        let forecast = forecast_of(&steps);
        let found = |host| prediction(&forecast, host).findings.iter().map(|it| it.limit.id.as_str()).collect_vec();
        assert_eq!([found("codex"), found("claude-code"), found("gemini-cli")], [vec![refusal], vec![], vec![]]);
    }
}

#[test]
fn a_wait_ends_when_the_client_cancels_and_needs_a_known_transport_to_count() {
    let call = "> 2 tools/call {name:'t'} ; + 61 ; > notifications/cancelled {requestId:2}";
    let forecast = forecast_of(&format!("@ 2025-11-25 log ; {call}"));
    assert_eq!(prediction(&forecast, "ts-sdk-1").findings[0].limit.id, "ts-sdk/timeout");
    let claude_code = prediction(&forecast, "claude-code");
    assert!(claude_code.findings.is_empty());
    assert_eq!(claude_code.doubts[0].id, "claude-code/first-byte");
}

#[test]
fn a_tuple_of_2020_12_fits_its_output_schema() {
    let mut pair = tool("t", json!({}));
    pair["outputSchema"] =
        json!({"type": "object", "properties": {"a": {"prefixItems": [{"type": "string"}], "items": false}}});
    let returning = |value| json!({"tools": [pair], "result": {"content": [], "structuredContent": {"a": value}}});
    assert_eq!(ids(returning(json!(["x"])), "py-sdk"), [""; 0]);
    assert_eq!(ids(returning(json!(["x", "y"])), "py-sdk"), ["py-sdk/output-mismatch"]);
}

#[test]
fn a_number_beyond_floats_hides_no_finding() {
    let huge = serde_json::from_str(r#"{"$f": {"type": "number", "maximum": 1e999, "minItems": -1e999}}"#).unwrap();
    let answer = json!({"jsonrpc": "2.0", "id": 1, "result": {"tools": [tool("t", huge)]}});
    let forecast = forecast_of(&format!("@ 2025-11-25 ; > 1 tools/list ; < raw {answer}"));
    let [finding] = &prediction(&forecast, "claude-code").findings[..] else { panic!("not one finding") };
    assert_eq!(finding.limit.id, "claude-code/property-name");
}

#[test]
fn only_the_latest_run_of_each_server_is_judged() {
    let old = play(&json!({"result": {"content": [{"type": "text", "text": "<a*9000>"}]}}), "stdio");
    let in_run = |steps: &str, server: &str, run: &str| {
        let records = example::records(rule("codex/no-schema").unwrap(), steps).into_iter();
        records.map(|record| Record { server: server.into(), run: Some(run.into()), ..record }).collect_vec()
    };
    let records = [in_run(&old, "a", "1"), in_run(&old, "b", "1"), in_run(&play(&json!({}), "stdio"), "a", "2")];
    let forecasts = assess(&records.concat(), &Scope::default()).forecasts;
    let told = forecasts.iter().map(|it| (&*it.label, it.has_earlier_calls, prediction(it, "vscode").findings.len()));
    assert_eq!(told.collect_vec(), [("a", true, 0), ("b", false, 1)]);
}

#[test]
fn a_limit_on_results_is_skipped_until_a_result_is_seen() {
    let forecast = forecast_of(&play(&json!({}), "stdio"));
    for check in checks(&forecast, prediction(&forecast, "gemini-cli")) {
        let expected = if limit(check.rule.id).unwrap().is_about_calls() { Status::Skip } else { Status::Pass };
        assert_eq!(check.status, expected, "{}", check.rule.id);
    }
}

#[test]
fn each_limit_is_explained_grounded_and_named_once() {
    let mut ids = HashSet::new();
    for host in all() {
        assert!(host.includes.iter().chain(&host.api).all(|other| find(other).is_some()), "{}", host.id);
        for limit in &host.limits {
            assert!(host.owns(limit) && ids.insert(&limit.id), "{} is misplaced, or there twice", limit.id);
            assert!(limit.says.ends_with('.') && limit.fix.ends_with('.'), "{} needs two sentences", limit.id);
            assert!(limit.observed || !limit.sources.is_empty(), "{} rests on nothing", limit.id);
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_row_of_the_shared_table_is_a_limit() {
    let table = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../shared/hosts/limits.tsv")).unwrap();
    for row in table.lines().skip(1).map(|row| row.split('\t').collect_vec()) {
        let ours = limit(row[0]).unwrap_or_else(|| panic!("{} is missing", row[0]));
        assert_eq!((ours.effect.to_string().as_str(), ours.example.as_str()), (row[2], row[4]), "{}", row[0]);
    }
}

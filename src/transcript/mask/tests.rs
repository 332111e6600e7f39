use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::*;

const A: &str = "0b9f3c1e-6a52-4f0e-9d47-1c2b3a4d5e6f";
const B: &str = "7c1d2e3f-0a1b-4c2d-8e3f-4a5b6c7d8e9f";

fn masked(mut value: Value, masks: &[&Mask]) -> Value {
    view::unfold(&mut value);
    Masker::default().apply(value, &Value::Null, masks)
}

fn by_path(path: &str, name: Option<&str>) -> Mask {
    Mask { path: Some(JsonPath::parse(path).unwrap()), name: name.map(Into::into), ..Mask::default() }
}

fn paths(expected: Value, actual: Value) -> Vec<String> {
    let mut masker = Masker::default();
    let actual = masker.apply(actual, &Value::Null, &[]);
    let found = Comparison::default().differences(&masked(expected, &[]), &actual, &masker);
    found.into_iter().map(|difference| difference.path).collect()
}

#[test]
fn values_keep_their_identity_in_json_text_and_prose() {
    let text = json!({"id": A, "at": "2026-12-25T08:00:00.123456+00:00", "created": 1_798_185_600}).to_string();
    let answer = json!({"z": format!("made {A}, not {B}, on 2099-12-15"), "content": [{"text": text}]});
    assert_eq!(
        masked(answer, &[]).to_string(),
        r#"{"content":[{"text":{"at":"<timestamp:1>","created":"<timestamp:2>","id":"<uuid:1>"}}],"z":"made <uuid:1>, not <uuid:2>, on 2099-12-15"}"#
    );
}

#[test]
fn what_the_client_chose_stays_visible() {
    let mut masker = Masker::default();
    masker.keep(&json!({"id": A}));
    assert_eq!(masker.apply(json!([A, B]), &Value::Null, &[]), json!([A, "<uuid:1>"]));
}

#[test]
fn masks_go_by_path_or_pattern() {
    let answer = json!({"a": "RES-0007 is not RES-00071", "id": "RES-0007", "ms": 3, "took": "took 12 ms"});
    let took = Mask { pattern: "took ([0-9]+)".parse().ok(), ..Mask::default() };
    assert_eq!(
        masked(answer, &[&by_path("$.id", Some("booking")), &by_path("$.ms", None), &took]),
        json!({"a": "<booking:1> is not RES-00071", "id": "<booking:1>", "ms": "<masked>", "took": "took <masked> ms"})
    );
}

#[test]
fn a_small_number_is_hidden_only_where_it_is_the_id() {
    let mut masker = Masker::default();
    let made = json!({"count": 1, "id": 1, "text": "ticket 1 costs 1.5"});
    assert_eq!(
        masker.apply(made, &Value::Null, &[&by_path("$.id", Some("t"))]),
        json!({"count": 1, "id": "<t:1>", "text": "ticket <t:1> costs 1.5"})
    );
    let listed = json!({"text": "1 ticket", "ticket_id": 1});
    assert_eq!(masker.apply(listed, &Value::Null, &[]), json!({"text": "1 ticket", "ticket_id": "<t:1>"}));
    assert_eq!(masker.apply(json!("closed 1"), &json!({"ticket_id": 1}), &[]), "closed <t:1>");
}

#[test]
fn identity_is_compared_but_numbering_is_not() {
    assert!(paths(json!([A, B, A]), json!([B, A, B])).is_empty());
    assert_eq!(paths(json!([A, A]), json!([A, B])), ["$[1]"]);
    assert_eq!(paths(json!([A, B]), json!([A, A])), ["$[1]"]);
    assert_eq!(paths(json!({"b": A}), json!({"a": B, "b": A})), ["$.a"]);
    assert_eq!(paths(json!("<step:1>"), json!("<step:2>")), ["$"]);
}

#[test]
fn a_tick_of_a_coarse_clock_is_no_change() {
    let (now, next, later) = ("2026-12-25T08:00:00Z", "2026-12-25T08:00:01Z", "2026-12-25T09:00:00Z");
    assert!(paths(json!([now, now]), json!([now, next])).is_empty());
    assert!(paths(json!([now, next]), json!([now, now])).is_empty());
    assert_eq!(paths(json!([now, now]), json!([now, later])), ["$[1]"]);
    let (fine, finer) = ("2026-12-25T08:00:00.000001Z", "2026-12-25T08:00:00.000002Z");
    assert_eq!(paths(json!([fine, fine]), json!([fine, finer])), ["$[1]"]);
}

#[test]
fn a_redacted_value_matches_anything() {
    assert!(is_match(&json!({"k": "[REDACTED]", "u": "a=[REDACTED]&b"}), &json!({"k": [1], "u": "a=xyz&b"})));
    assert!(!is_match(&json!("a=[REDACTED]&b"), &json!("a=xyz&c")));
    assert!(!is_match(&json!("ab[REDACTED]bc"), &json!("abc")));
}

#[test]
fn a_hidden_value_matches_a_placeholder_but_no_other_text_in_angle_brackets() {
    let accepts = |old, new| Comparison::of_answers([].into()).accepts(&json!({"token": old}), &json!({"token": new}));
    for (text, is_masked) in [("<uuid:1>", true), ("<masked>.<id:2>", true), ("<nil>", false), ("<b>gone</b>", false)] {
        assert_eq!([accepts("[REDACTED][1]", text), accepts(text, "[REDACTED][1]")], [is_masked; 2], "{text}");
    }
}

#[test]
fn one_entry_more_is_one_difference() {
    let found = differences(&json!({"a b": [1, 2, 3]}), &json!({"a b": [1, 9, 2, 3]}));
    assert_eq!(found.iter().map(ToString::to_string).collect::<Vec<_>>(), [r#"$["a b"][1]: expected nothing, got 9"#]);
}

#[test]
fn a_long_string_is_shown_where_it_differs() {
    let long = |word| json!(format!("{} {word} end", "ñ".repeat(500)));
    let shown = differences(&long("cat"), &long("dog"))[0].to_string();
    assert!(shown.contains("cat end") && shown.contains("dog end"), "{shown}");
}

#[test]
fn requests_that_ask_the_same_have_one_essence() {
    let full = json!({"name": "a", "arguments": {}, "n": 2.0, "_meta": {"progressToken": 1, "traceparent": "x"}});
    assert_eq!(view::essence(&full).to_string(), r#"{"n":2,"name":"a"}"#);
    assert_eq!(view::essence(&Value::Null), view::essence(&json!({"_meta": {}})));
}

#[test]
fn a_text_that_has_not_changed_is_no_difference_though_it_now_holds_a_known_value() {
    let mut masker = Masker::default();
    masker.add_value("id", "RES-0001");
    let actual = masker.apply(json!("ids look like RES-0001"), &Value::Null, &[]);
    let differs = |old: &str| !Comparison::default().differences(&json!(old), &actual, &masker).is_empty();
    assert_ne!(actual, "ids look like RES-0001");
    assert!(!differs("ids look like RES-0001") && differs("ids look like RES-0002"));
}

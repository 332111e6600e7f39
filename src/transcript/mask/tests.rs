use serde_json::{Value, json};
use serde_json_path::JsonPath;

use super::*;

const A: &str = "0b9f3c1e-6a52-4f0e-9d47-1c2b3a4d5e6f";
const B: &str = "7c1d2e3f-0a1b-4c2d-8e3f-4a5b6c7d8e9f";
const THEN: &str = "2026-12-25T08:07:10Z";
const LATER: &str = "2027-02-01T15:22:40Z";

fn call(effect: Effect, at: &str) -> Call<'static> {
    Call { subject: "tool", params: &Value::Null, effect, moment: Moment::at(at.parse().unwrap()) }
}

fn masked(effect: Effect, result: Value, masks: &[&Mask]) -> Value {
    Masker::default().apply(json!({"result": result}), &call(effect, THEN), Hints { masks, ..Hints::default() })
}

/// From an answer that was masked at `THEN`, of one that comes at `LATER`.
fn found(expected: &Value, result: Value, masks: &[&Mask]) -> Vec<Difference> {
    let (mut comparison, actual) = (Comparison::of_answers([].into()), json!({"result": result}));
    comparison.add_values(&actual, masks);
    comparison.answers(expected, &actual, &call(Effect::Reads, LATER), masks)
}

fn passes(effect: Effect, old: Value, new: Value) -> bool {
    found(&masked(effect, old, &[]), new, &[]).is_empty()
}

fn by_path(path: &str, name: Option<&str>) -> Mask {
    Mask { path: Some(JsonPath::parse(path).unwrap()), name: name.map(Into::into), ..Mask::default() }
}

#[test]
fn what_a_tool_only_reads_is_compared_whatever_it_looks_like() {
    let stored =
        json!({"owner": A, "due": "2031-03-01T09:00:00Z", "created": 1_700_000_000, "text": format!("by {B}")});
    assert_eq!(masked(Effect::Reads, stored.clone(), &[]), json!({"result": stored}));
}

#[test]
fn a_time_close_to_the_call_must_be_so_again() {
    for (then, later, wrong) in [
        (json!(THEN), json!("2027-02-01T09:22:39.5-06:00"), json!("1970-01-01T00:00:00Z")),
        (json!(THEN), json!(LATER), json!("2027-02-01T09:22:40Z")),
        (json!(THEN), json!(LATER), json!(1_801_495_360)),
        (json!(THEN), json!(LATER), json!("2027-02-01T09:22:40")),
        (json!(1_798_186_030), json!(1_801_495_360), json!(1_801_495_360_000_u64)),
        (json!("Friday 2026-12-25"), json!("Monday 2027-02-01"), json!("2027-02-01")),
        (json!("made at 8:07:10 AM."), json!("made at 3:22:40 PM."), json!("made at never.")),
        (json!("today is 2026-12-25"), json!("today is 2027-02-01"), json!("today is 2027-01-15")),
        (json!({"at": THEN, "day": "Friday"}), json!({"at": LATER, "day": "Monday"}), json!({"at": LATER})),
        (
            json!({"blob": "YXQgODowNzoxMCBBTQ=="}),
            json!({"blob": "YXQgMzoyMjo0MCBQTQ=="}),
            json!({"blob": "YXQgbm9vbg=="}),
        ),
    ] {
        let outcomes = [later, then.clone(), wrong].map(|new| passes(Effect::Reads, then.clone(), new));
        assert_eq!(outcomes, [true, true, false], "{then}");
    }
}

#[test]
fn a_tool_that_writes_mints_ids_and_nothing_else() {
    for (old, new) in [
        (json!({"id": 41}), json!({"id": 57})),
        (json!({"id_tarea": 1, "folio": "a7"}), json!({"id_tarea": 2, "folio": "b8"})),
        (
            json!({"number": 41, "url": "https://example.com/issues/41"}),
            json!({"number": 7, "url": "https://example.com/issues/7"}),
        ),
        (json!({"confirmation": "TK-22"}), json!({"confirmation": "TK-103"})),
        (json!(format!("Saved as note_{A}.")), json!(format!("Saved as note_{B}."))),
        (json!("Committed 9fceb02, as #12"), json!("Committed 1234567, as #130")),
        (json!("Creada la tarea 5 con éxito"), json!("Creada la tarea 16 con éxito")),
        (json!({"expires": "2026-12-28T08:07:10Z"}), json!({"expires": "2027-02-04T15:22:40Z"})),
        (json!({"due": "2027-01-15"}), json!({"due": "2027-02-22"})),
        (json!({"due": "2027-01-15T09:00:00Z"}), json!({"due": "2027-02-22T09:00:00Z"})),
        (json!({"id": "KQXMBA", "text": "Code: K7QX2M"}), json!({"id": "ZZTOPA", "text": "Code: B2B9AA"})),
        (json!({"took": 3, "text": "4 files in 9.5ms"}), json!({"took": 12, "text": "4 files in 70ms"})),
        (json!({"user_id": 5}), json!({"user_id": 6})),
        (json!({"id": A, "notes": {A: 1}}), json!({"id": B, "notes": {B: 1}})),
    ] {
        assert!(passes(Effect::Writes, old.clone(), new.clone()), "{old}");
        assert!(!passes(Effect::Reads, old.clone(), new), "{old}");
    }
    for (old, new) in [
        (json!({"state": "open"}), json!({"state": "lost"})),
        (json!({"total": 41, "price": 9.5}), json!({"total": 42, "price": 9.5})),
        (json!("Deleted 3 rows"), json!("Deleted 4 rows")),
        (json!({"id": 41}), json!({"id": null})),
        (json!({"id": 41}), json!({"id": -1})),
        (json!("4 files in 9.5ms"), json!("3 files in 9.5ms")),
        (json!({"id": 41, "owner_id": A}), json!({"id": 57, "owner_id": B})),
        (json!({"id": 41, "project": {"id": 3}}), json!({"id": 57, "project": {"id": 9}})),
        (json!({"id": 41, "shelf": "A-12"}), json!({"id": 57, "shelf": "B-7"})),
        (json!({"colour": "#333333"}), json!({"colour": "#000000"})),
        (json!({"isError": true, "text": "Refused: E-4012"}), json!({"isError": true, "text": "Refused: E-5000"})),
        (json!({"expires": "2026-12-28T08:07:10Z"}), json!({"expires": "2027-02-01T15:22:45Z"})),
        (json!({"due": "2027-01-15"}), json!({"due": "2027-02-02"})),
        (json!({"due": "2031-03-01T09:00:00Z"}), json!({"due": "2031-03-01T15:00:00Z"})),
        (json!({"id": 41}), json!({"id": "41"})),
        (json!("Made TK-22."), json!("Made undefined.")),
        (json!({"due": "2031-03-01T09:00:00Z"}), json!({"due": "1970-01-01T00:00:00Z"})),
        (json!({"born": "1990-03-01T09:00:00Z"}), json!({"born": "1990-03-02T09:00:00Z"})),
    ] {
        assert!(!passes(Effect::Writes, old.clone(), new), "{old}");
    }
}

#[test]
fn what_the_client_sent_is_compared_in_its_echo() {
    let sent = json!({"arguments": {"owner": A, "due": "2031-03-01", "issue_id": 7}});
    let echo = json!({"result": {"owner": A, "due": "2031-03-01T00:00:00Z", "issue_id": 7}});
    let call = Call { params: &sent, ..call(Effect::Writes, THEN) };
    assert_eq!(Masker::default().apply(echo.clone(), &call, Hints::default()), echo);
}

#[test]
fn a_refusal_may_give_a_real_id_as_its_example() {
    let mut masker = Masker::default();
    masker.add_value("id", "RES-0001");
    let refusal = |id: &str| json!({"isError": true, "text": format!("ids look like {id}")});
    let expected = masker.apply(json!({"result": refusal("RES-0001")}), &call(Effect::Reads, THEN), Hints::default());
    assert_eq!(["RES-0001", "none"].map(|id| found(&expected, refusal(id), &[]).len()), [0, 1]);
}

#[test]
fn a_cursor_may_be_any_cursor_but_must_be_there() {
    let page = |cursor: Value| json!({"next_page_token": cursor});
    assert!(passes(Effect::Reads, page(json!("b2Zmc2V0OjE=")), page(json!("eHl6OjI="))));
    assert!(!passes(Effect::Reads, page(json!("b2Zmc2V0OjE=")), page(Value::Null)));
}

#[test]
fn two_answers_show_what_varies() {
    let answer =
        |ms: f64, id: &str, state: &str| json!({"result": {"text": format!("{state} in {ms}ms"), "trace": id, "n": 2}});
    let mut varying = Varying::default();
    varying.add(&answer(1.5, A, "Running"), &answer(12.0, B, "Done"));
    let hints = Hints { varying: Some(&varying), ..Hints::default() };
    assert_eq!(
        Masker::default().apply(answer(1.5, A, "Running"), &call(Effect::Reads, THEN), hints)["result"],
        json!({"text": "Running in <any-number>ms", "trace": "<uuid:1>", "n": 2})
    );
}

#[test]
fn masks_go_by_path_or_pattern() {
    let answer = |id: &str, ms: Value| json!({"a": format!("{id} is not RES-00071"), "id": id, "ms": ms, "took": format!("took {ms} ms")});
    let took = Mask { pattern: "took ([0-9]+)".parse().ok(), ..Mask::default() };
    let masks = [&by_path("$.result.id", Some("booking")), &by_path("$..ms", None), &took];
    let expected = masked(Effect::Reads, answer("RES-0007", json!(3)), &masks);
    assert_eq!(
        expected["result"],
        json!({"a": "<booking:1> is not RES-00071", "id": "<booking:1>", "ms": "<masked>", "took": "took <masked> ms"})
    );
    assert_eq!(found(&expected, answer("RES-0008", json!(40)), &masks), []);
    assert_eq!(found(&expected, answer("RES-0008", json!("ages")), &masks)[0].path, "$.result.took");
}

#[test]
fn a_small_number_is_hidden_only_where_it_is_the_id() {
    let mut masker = Masker::default();
    let mut mask = |subject, effect, result: Value| {
        masker.apply(json!({"result": result}), &Call { subject, ..call(effect, THEN) }, Hints::default())["result"]
            .take()
    };
    assert_eq!(
        mask("create_ticket", Effect::Writes, json!({"count": 1, "id": 1, "text": "ticket 1 has 1 tag and costs 1.5"})),
        json!({"count": 1, "id": "<new-number:1>", "text": "ticket <new-number:1> has 1 tag and costs 1.5"})
    );
    assert_eq!(
        mask("search", Effect::Reads, json!({"page": 1, "ticket_id": 1, "items": [{"id": 1}], "text": "Page: 1"})),
        json!({"page": 1, "ticket_id": "<new-number:1>", "items": [{"id": "<new-number:1|1>"}], "text": "Page: 1"})
    );
}

#[test]
fn identity_is_compared_but_numbering_is_not() {
    let paths = |old, new| {
        found(&masked(Effect::Writes, old, &[]), new, &[]).iter().map(|one| one.path.clone()).collect::<Vec<_>>()
    };
    assert!(paths(json!([A, B, A]), json!([B, A, B])).is_empty());
    assert_eq!(paths(json!([A, A]), json!([A, B])), ["$.result[1]"]);
    assert_eq!(paths(json!([A, B]), json!([A, A])), ["$.result[1]"]);
    assert_eq!(paths(json!({"b": A}), json!({"a": B, "b": A})), ["$.result.a"]);
    assert_eq!(paths(json!("<step:1>"), json!("<step:2>")), ["$.result"]);
}

#[test]
fn a_snapshot_that_masked_by_look_keeps_its_meaning() {
    let expected = json!({"result": {"<uuid:1>": "by <uuid:2>", "at": "<timestamp:1>", "again": "<timestamp:1>", "n": "<timestamp:2>"}});
    let answer = |by: &str, again: &str| json!({A: format!("by {by}"), "at": "1970-01-01T00:00:00Z", "again": again, "n": 1_700_000_000});
    assert_eq!(found(&expected, answer(B, "1970-01-01T00:00:01Z"), &[]), []);
    assert_eq!(found(&expected, answer("nobody", "1970-01-01T01:00:00Z"), &[]).len(), 2);
}

#[test]
fn a_difference_shows_what_a_placeholder_stood_for() {
    let expected = masked(Effect::Writes, json!({"id": "TK-1", "a": "TK-1 cancelled", "b": "TK-1"}), &[]);
    let shown = found(&expected, json!({"id": "TK-7", "a": "TK-7 removed", "b": "TK-8"}), &[]);
    assert_eq!(
        shown.iter().map(ToString::to_string).collect::<Vec<_>>(),
        [
            r#"$.result.a: expected "<new-id:1> cancelled", got "<new-id:1> removed""#,
            r#"$.result.b: expected "<new-id:1 = TK-7>", got "TK-8""#
        ]
    );
}

#[test]
fn a_suggested_mask_settles_the_difference_and_hides_no_other() {
    for (old, new, other) in [
        (json!([{"trace": A, "n": 1}]), json!([{"trace": B, "n": 1}]), json!([{"trace": B, "n": 2}])),
        (json!({"elapsed_ms": 3, "n": 1}), json!({"elapsed_ms": 14, "n": 1}), json!({"elapsed_ms": 14, "n": 2})),
        (json!({"at": THEN, "n": 1}), json!({"at": "2027-01-09T00:00:00Z", "n": 1}), json!({"at": LATER, "n": 2})),
        (
            json!({"text": format!("Done.\n{A}\n3 rows")}),
            json!({"text": format!("Done.\n{B}\n3 rows")}),
            json!({"text": format!("Done.\n{B}\n0 rows")}),
        ),
        (
            json!({"text": format!("id: {A}\nowner id: {A}")}),
            json!({"text": format!("id: {B}\nowner id: {A}")}),
            json!({"text": format!("id: {B}\nowner id: {B}")}),
        ),
        (json!("3 rows in 0.12s"), json!("3 rows in 1.5s"), json!("4 rows in 1.5s")),
        (json!(format!("ok (request {A})")), json!(format!("ok (request {B})")), json!(format!("no (request {B})"))),
        (
            json!("up since 2020-01-02 03:04:05"),
            json!("up since 2021-11-12 13:14:15"),
            json!("down since 2021-11-12 13:14:15"),
        ),
    ] {
        let expected = masked(Effect::Reads, old, &[]);
        let suggested = suggestions(&found(&expected, new.clone(), &[]));
        let masks: Vec<_> = suggested.iter().map(|one| one.to_mask().unwrap()).collect();
        let count = |answer| found(&expected, answer, &Vec::from_iter(&masks)).len();
        assert_eq!((masks.len(), count(new), count(other)), (1, 0, 1), "{suggested:?}");
    }
    let plain = found(&json!({"result": {"state": "open", "n": 3}}), json!({"state": "lost", "n": 4}), &[]);
    assert_eq!((plain.len(), suggestions(&plain)), (2, Vec::new()));
}

#[test]
fn a_redacted_value_matches_anything() {
    assert!(is_match(&json!({"k": "[REDACTED]", "u": "a=[REDACTED]&b"}), &json!({"k": [1], "u": "a=xyz&b"})));
    assert!(!is_match(&json!("a=[REDACTED]&b"), &json!("a=xyz&c")));
    assert!(!is_match(&json!("ab[REDACTED]bc"), &json!("abc")));
}

#[test]
fn a_hidden_value_matches_a_placeholder_but_no_other_text_in_angle_brackets() {
    for (text, is_masked) in [("<uuid:1>", true), ("<masked>.<id:2>", true), ("<nil>", false), ("<b>gone</b>", false)] {
        let differences = found(&json!({"result": {"token": text}}), json!({"token": "[REDACTED][1]"}), &[]);
        assert_eq!(differences.is_empty(), is_masked, "{text}");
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

/// Texts made of the pieces that masks treat specially, in any order.
fn tricky_text() -> impl proptest::strategy::Strategy<Value = String> {
    use proptest::prelude::*;

    let pieces = [
        A,
        B,
        THEN,
        "2026-12-25",
        "8:07:10 AM",
        "1798186030",
        "2027-01-15T09:00:00Z",
        "2026-12-28T08:07:10",
        "TK-22",
        "1",
        "41",
        "9.5",
        "ms",
        "#",
        "ticket",
        "id",
        "took",
        "Friday",
        "b2Zmc2V0OjE=",
        "[REDACTED][1]",
        "ñ",
        "日",
        " ",
        " ",
        ": ",
        ".",
        "-",
        "_",
        "/",
        "\n",
        "<",
        ">",
    ];
    prop::collection::vec(prop::sample::select(pieces.to_vec()), 0..7).prop_map(|pieces| pieces.concat())
}

proptest::proptest! {
    #![proptest_config(proptest::test_runner::Config {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn an_answer_matches_its_own_masking(texts in proptest::collection::vec(tricky_text(), 4)) {
        let answer = json!({"result": {"id": texts[0], "cursor": texts[1], "text": texts[2], texts[3].clone(): [texts[0]]}});
        for effect in [Effect::Reads, Effect::Writes] {
            let call = call(effect, THEN);
            let mut varying = Varying::default();
            varying.add(&answer, &json!({"result": {"id": texts[1], "text": texts[2].replace('1', "2")}}));
            let expected = Masker::default().apply(answer.clone(), &call, Hints { varying: Some(&varying), ..Hints::default() });
            let differences = Comparison::of_answers([].into()).answers(&expected, &answer, &call, &[]);
            // Nothing says where a word ends that another value is glued to.
            let is_ambiguous = expected.to_string().contains("<any-word><");
            proptest::prop_assert!(differences.is_empty() || is_ambiguous, "{expected}: {differences:?}");
            // Any other answer is only to be survived.
            suggestions(&found(&expected, json!({"id": texts[2], "text": texts[0]}), &[]));
        }
    }
}

//! The target that reads JSON Schemas. Its input is four lines of JSON: the number of a job, two schemas and a value.

use jiff::Timestamp;
use mcp_lab::fuzzing::schema::compare::{Role, changes};
use mcp_lab::fuzzing::schema::generate::{Clues, Form, Order, Style, Twist, simpler};
use mcp_lab::fuzzing::schema::{Compiled, Verdict, hosts, rewrite, soundness};
use mcp_lab::fuzzing::*;
use serde_json::{Value, json};

/// One input does one of them, since together they are too slow to vary much.
pub const JOBS: [fn(&Case); 4] = [compare, generate, flatten, predict];
/// The limit on the arguments of a call, its one long text at four bytes a character, and a value from the schema.
const MOST_ARGUMENT_BYTES: usize = (64 << 10) + 40_000 + (64 << 10);

pub struct Case {
    old: Value,
    new: Value,
    value: Value,
}

pub fn schema(input: &[u8]) {
    let lines: Result<Vec<Value>, _> = input.split(|byte| *byte == b'\n').take(4).map(serde_json::from_slice).collect();
    let Ok(Ok([job, old, new, value])) = lines.map(<[Value; 4]>::try_from) else { return };
    if let Some(job) = job.as_u64().and_then(|job| JOBS.get(job as usize)) {
        job(&Case { old, new, value });
    }
}

fn judge(schema: &Value, value: &Value) -> Verdict {
    Compiled::new(schema, true).judge(value)
}

fn refuses(schema: &Value, value: &Value) -> bool {
    matches!(judge(schema, value), Verdict::Invalid(_))
}

fn mentions(schema: &Value, words: &[&str]) -> bool {
    let text = schema.to_string();
    words.iter().any(|word| text.contains(word))
}

fn compare(Case { old, new, value }: &Case) {
    let are_sound = [old, new].iter().all(|schema| soundness(schema) == Verdict::Valid);
    for (role, kept, other) in [(Role::Input, old, new), (Role::Output, new, old)] {
        let found = changes(old, new, role);
        for example in found.iter().filter_map(|change| change.example.as_ref()) {
            // To the comparison a format is a check, and to `judge` an annotation.
            let negates_format = mentions(kept, &["format"]) && mentions(kept, &["oneOf", "not", "\"if\""]);
            assert!(!refuses(kept, example) || negates_format, "{example} was never valid");
            assert!(
                judge(other, example) != Verdict::Valid || mentions(other, &["format"]),
                "{example} is not refused"
            );
        }
        // A client ignores the members of a result that it does not know, and `judge` skips what it cannot follow.
        let is_plain = |schema| !mentions(schema, &["additionalP", "unevaluated", "pattern", "Ref", "$ref", "format"]);
        if role == Role::Output && are_sound && is_plain(old) && is_plain(new) {
            let is_shown = judge(new, value) == Verdict::Valid && refuses(old, value);
            assert!(!is_shown || found.iter().any(|change| change.is_breaking), "{value} is missed");
        }
    }
    // Equal schemas are not looked at, so one gets a comment.
    if old.is_object() && old.get("$comment").is_none() && are_sound {
        let mut same = old.clone();
        same["$comment"] = "the same".into();
        let found = changes(old, &same, Role::Input);
        assert!(found.iter().all(|change| change.words.contains("too large")), "it differs from itself: {found:?}");
    }
}

/// The value serves as the tool's answer, from which later calls learn.
fn generate(Case { old, value, .. }: &Case) {
    let tool = Tool::new(json!({"name": "add_note", "inputSchema": old})).expect("it has a name");
    let (form, mut clues) = (Form::of_tool(&tool), Clues::default());
    let mut drafts = Vec::new();
    for (number, style) in [Style::Full, Style::Least, Style::Awkward, Style::Empty].into_iter().enumerate() {
        let draft = clues.styled(&form, style);
        let content = json!([{"type": "text", "text": value.as_str().map_or(value.to_string(), str::to_owned)}]);
        clues.learn(&form, &draft, &json!({"result": {"content": content, "isError": number % 2 == 0}}));
        drafts.push(draft);
    }
    let (twists, mut rng) = (Twist::all(&form, clues.working(&form)), fastrand::Rng::with_seed(1));
    for twist in twists.iter().step_by(twists.len() / 20 + 1) {
        drafts.push(clues.draft(&form, Order { twist: Some(&twist.recipe), rng: Some(&mut rng), ..Order::default() }));
    }
    for draft in &drafts {
        assert!(draft.arguments.is_object() && draft.arguments.to_string().len() <= MOST_ARGUMENT_BYTES);
    }
    shrink(drafts.swap_remove(0).arguments);
}

/// Shrinking never comes back to where it was.
fn shrink(arguments: Value) {
    let steps = std::iter::successors(Some(arguments), |arguments| {
        simpler(arguments, &|_, _| false, &|_| false).take(9).last()
    });
    let steps = Vec::from_iter(steps.take(12));
    assert!(steps.iter().enumerate().all(|(at, step)| !steps[..at].contains(step)), "it goes round: {steps:?}");
}

fn flatten(Case { old, value, .. }: &Case) {
    let _ = rewrite::modernise(&mut old.clone());
    let Ok(flat) = rewrite::flatten(old) else { return };
    let flat = Value::from(flat.keywords);
    assert!(
        flat["type"] == "object" && ["$ref", "allOf", "anyOf", "oneOf"].iter().all(|word| flat.get(word).is_none())
    );
    // A union is merged loosely, and a reference may lead to a place that has moved.
    if value.is_object() && !mentions(old, &["anyOf", "oneOf", "Ref", "$ref", "unevaluated"]) {
        assert!(judge(old, value) != Verdict::Valid || !refuses(&flat, value), "{flat} refuses more");
    }
}

/// The schemas are a tool's input and output, and the value is its result.
fn predict(Case { old, new, value }: &Case) {
    assert_eq!(hosts::first_difference(old, old), None);
    let opening = json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}});
    let tool = json!({"name": "t", "description": "d", "inputSchema": old, "outputSchema": new});
    let exchanges = [
        ("initialize", opening.clone(), opening),
        ("tools/list", json!({}), json!({"tools": [tool]})),
        ("tools/call", json!({"name": "t", "arguments": value}), json!({"content": [], "structuredContent": value})),
    ];
    let mut records = Vec::new();
    for (id, (method, params, result)) in exchanges.into_iter().enumerate() {
        let request = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let response = json!({"jsonrpc": "2.0", "id": id, "result": result});
        for (sender, message) in [(Party::Client, request), (Party::Server, response)] {
            records.push(Record::new(Timestamp::UNIX_EPOCH, sender, Event::Message((&message).into())));
        }
    }
    let assessment = assess(&records, &Scope { only: vec![HOSTS.into()], ..Scope::default() });
    for prediction in assessment.forecasts.iter().flat_map(|forecast| &forecast.predictions) {
        let is_lost = prediction.offers.iter().any(Option::is_none);
        assert!(!is_lost || !prediction.findings.is_empty(), "{} loses the tool for no reason", prediction.host.id);
    }
}

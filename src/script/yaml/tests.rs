use serde_json::json;

use crate::script::model::Fails;
use crate::script::{Action, Script, Step};

fn fault(yaml: &str) -> String {
    let error = Script::parse(yaml, "a.yaml", "a").unwrap_err();
    format!("{}: {}", error.line, error.mistake)
}

#[test]
fn words_and_postcodes_stay_text() {
    let yaml = "steps:\r\n  - call: a\r\n    arguments: {answer: no, zip: 010, at: 10:00, day: 2099-12-15, n: 10, x: null}\r\n  - call: a";
    let script = Script::parse(yaml, "a.yaml", "a").unwrap();
    assert_eq!(
        script.steps[0].action.params()["arguments"],
        json!({"answer": "no", "zip": "010", "at": "10:00", "day": "2099-12-15", "n": 10, "x": null})
    );
    assert_eq!(
        script.steps.iter().map(|step| (&*step.name, step.line)).collect::<Vec<_>>(),
        [("a", Some(2)), ("a (2)", Some(4))]
    );
}

#[test]
fn each_variable_of_the_environment_is_noted_once_with_its_first_line() {
    let yaml = "steps:\n  - call: a\n    arguments:\n      x: ${env.B} ${env.A} ${env.B}\n      y: ${env.A} ${env.C}";
    let noted = Script::parse(yaml, "a.yaml", "a").unwrap().environment;
    assert_eq!(noted, [("env.B".into(), 4), ("env.A".into(), 4), ("env.C".into(), 5)]);
}

#[test]
fn a_long_integer_keeps_its_digits_and_the_same_digits_as_text_stay_text() {
    let digits = "7".repeat(50);
    let yaml = "steps:\n  - call: añadir\n    arguments: {a: &n N, b: *n, c: 'N', d: !!str N, e: x N, N: [-N]}";
    let script = Script::parse(&yaml.replace('N', &digits), "a.yaml", "a").unwrap();
    let json = r#"{"a":N,"b":N,"c":"N","d":"N","e":"x N","N":[-N]}"#;
    assert_eq!(script.steps[0].action.params()["arguments"].to_string(), json.replace('N', &digits));
}

#[test]
fn a_graceful_step_with_awkward_arguments_is_read_back_as_it_was_written() {
    let texts = [
        "",
        " ",
        "\n",
        "a\n\n",
        " a\r\nb",
        "\0",
        "\u{1b}\u{85}\u{2028}\u{feff}",
        "null",
        "1e3",
        "010",
        "- a",
        "#",
        "本😀",
    ];
    let long = "ab  ".repeat(500);
    let arguments = json!({"texts": texts, "long": long, "none": null, "empty": {}, "": [[], -0.5, u64::MAX]});
    let params = json!({"name": "a", "arguments": arguments});
    let action = Action::Request { method: "tools/call".into(), params, wants_progress: false };
    let mut step = Step::new("a".into(), None, action.clone());
    step.fail_gracefully();
    let yaml = Script { steps: vec![step], ..Script::default() }.to_yaml().unwrap();
    let read = Script::parse(&yaml, "a.yaml", "a").unwrap().steps.remove(0);
    assert_eq!((read.action, read.fails, read.has_snapshot), (action, Fails::Gracefully, false), "{yaml}");
}

#[test]
fn each_mistake_is_named_with_its_line() {
    let mistakes = [
        "",
        "steps: []",
        "version: 2\nfuture: 1",
        "steps:\n  - call: a\n    argument: {}",
        "steps:\n  - call: a\n    params: {}",
        "steps:\n  - call: a\n  - name: idle",
        "steps:\n  - call: a\n\t- call: b",
        "steps:\n  - call: a\n    capture: {ticket: $.a}\n  - call: b\n    arguments:\n      a: 1\n      id: ${tiket}",
        "steps:\n  - call: a\n    arguments: {id: ${x}}",
        "steps:\n  - call: a\n    expect:\n      $.a: 1\n      result.b: 2",
        "steps:\n  - call: a\n    expect:\n      $.a: {contain: 1}",
        "steps:\n  - call: a\n    expect:\n      $.a: {matches: '('}",
        "steps:\n  - call: a\n    expect:\n      - $.a: 1",
        "steps:\n  - call: a\n    fails: yes",
        "steps:\n  - request: ping\n    fails: gracefully",
        "steps:\n  - {call: a, name: x}\n  - {call: b, name: x}",
        "steps:\n  - connect: {revision: 2020-01-01}",
        "masks:\n  - as: x\nsteps:\n  - call: a",
        "steps:\n  - call: a\n    answers:\n      - action: accept",
    ];
    insta::assert_snapshot!(mistakes.map(fault).join("\n"), @r#"
    1: the script is empty; begin with `steps:`
    1: there are no steps; begin with `- call: TOOL`
    1: it has format version 2 and this release reads up to 1; upgrade mcp-lab
    3: unknown field `argument`; did you mean `arguments`?
    2: `params` goes with `request` or `notify`; a call has `arguments`
    3: a step needs exactly one of call, request, notify, raw, raw_base64, connect, subscribe, unsubscribe, wait and notification
    2: while scanning a plain scalar, found a tab
    7: there is no variable `tiket` here; did you mean `ticket`?
    3: while parsing a flow mapping, did not find expected ',' or '}'; inside { } or [ ], put quotes around "${name}"
    5: this is not a JSONPath such as $.result.content[0].text; it begins with `$`, and a name with a `-`, `/` or space goes in ['brackets']
    4: `contain` is not an operator; did you mean `contains`?
    4: this is not a regular expression (unclosed group)
    4: expected lines of the form `key: value`, with no `-` before them
    3: `fails` takes true, false, maybe, gracefully or an error code
    2: `fails: gracefully` goes with `call`
    3: another step is named `x`; give each its own name
    2: `2020-01-01` is not a known MCP revision; use one of 2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25, 2026-07-28
    2: a mask needs a `path`, a `pattern` or both
    4: an answer is `elicitation:`, `sampling:` or `roots:`, and under it the result to send
    "#);
}

#[test]
fn each_mistake_about_waiting_is_named_with_its_line() {
    let steps = [
        "sleep: 2s",
        "wait: soon",
        "wait: 2s\n    fails: true",
        "notifcation: a",
        "notification: a\n    within: 2s",
        "notification: a\n    params: {uri: b}",
        "notification: a\n    where:\n      $.a: ${b}",
        "call: a\n    untill: {$.a: 1}",
        "call: a\n    until: {}",
        "call: a\n    until: {$.a: 1}\n    every: 500",
        "call: a\n    until: {$.a: 1}\n    every: 0",
        "call: a\n    until: {$.a: '${a}'}\n    capture: {a: $.a}",
        "call: a\n    every: 1s",
        "call: a\n    timeout: 1s",
        "call: a\n    within: -1",
        "call: a\n    capture:\n      a: {path: $.a, patern: b}",
        "notify: a\n    until: {$.a: 1}",
        "connect: {}\n    within: 1s",
        "subscribe: ''",
    ];
    insta::assert_snapshot!(steps.map(|step| fault(&format!("steps:\n  - {step}"))).join("\n"), @r"
    2: unknown field `sleep`; did you mean `wait`?
    2: `wait` takes a time of up to 24h, such as 500ms, 2s or 1m; a bare number is seconds
    3: `fails` goes with a step that sends something
    2: unknown field `notifcation`; did you mean `notification`?
    3: `within` goes with a request; a notification has `timeout`
    2: `params` goes with `request` or `notify`; pick a notification with `where`
    4: there is no variable `b` here; set it in `vars`, or `capture` it in an earlier step
    3: unknown field `untill`; did you mean `until`?
    2: `until` needs a condition, such as `$.result.structuredContent.state: done`
    4: `every` is 8m 20s, and the step's `timeout` only 30s
    4: `every` must be at least 10ms, so that the tries are no flood
    3: there is no variable `a` here; set it in `vars`, or `capture` it in an earlier step
    3: `every` goes with `until`
    3: `timeout` goes with `until` or `notification`; for an answer's time, use `within`
    3: `within` takes a time of up to 24h, such as 500ms, 2s or 1m; a bare number is seconds
    4: unknown field `patern`; did you mean `pattern`?
    2: `until` goes with `call` or `request`
    3: `within` goes with a step that sends a request and gets its answer
    2: `subscribe` takes the URI of a resource
    ");
}

#[test]
fn all_that_is_read_is_written() {
    let written = json!({
        "version": 1, "name": "all", "vars": {"who": "Ana ${random.id}", "none": []},
        "masks": ["$..[\"it's\"]", {"pattern": "took (\\d+)", "as": "time"}],
        "answers": [{"roots": {"roots": []}}],
        "steps": [
            {"connect": {}, "snapshot": false},
            {"subscribe": "file:///${who}", "within": "1s 500ms"},
            {"name": "start", "call": "a", "arguments": {"n": 1}, "progress": true, "fails": -32602,
             "answers": [{"elicitation": {"action": "decline"}}],
             "capture": {"a": "$.a", "b": {"path": "$.b", "pattern": "b", "optional": true}},
             "expect": {"$.a": null, "$.b": {"at_least": 1}}, "masks": [{"path": "$.c", "as": "c"}]},
            {"request": "ping", "until": {"$.a": "${a}"}, "every": "50ms", "timeout": "1m"},
            {"call": "gone", "until": {"$.error.code": 1}, "fails": false},
            {"notification": "notifications/message", "where": {"$.params.level": "info"}, "timeout": "2s", "snapshot": true},
            {"wait": "250ms"},
            {"notify": "n", "params": {"a": 1}},
            {"raw": "{", "reply": false, "fails": false},
            {"name": "bytes", "raw_base64": "/w=="},
        ],
        "cleanup": [{"unsubscribe": "file:///${who}"}, {"call": "undo", "snapshot": true}],
    });
    let script = Script::parse(&written.to_string(), "a.json", "a").unwrap();
    assert_eq!(script.to_json(), written);
    assert_eq!(Script::parse(&script.to_yaml().unwrap(), "b.yaml", "b").unwrap().to_json(), written);
}

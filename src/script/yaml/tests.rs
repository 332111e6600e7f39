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
    3: unknown field `argument`, expected one of `name`, `call`, `request`, `notify`, `raw`, `raw_base64`, `connect`, `arguments`, `params`, `progress`, `reply`, `fails`, `answers`, `capture`, `expect`, `masks`, `snapshot`
    2: `params` goes with `request` or `notify`; a call has `arguments`
    3: a step needs exactly one of call, request, notify, raw, raw_base64 and connect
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

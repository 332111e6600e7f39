//! Holds the advice on strict clients to those clients. Each case is a pair of servers that differ in one
//! thing: `conform` warns of one and the real client fails on it, and both accept its twin.

use serde_json::{Value, json};

use super::desk::{self, Answer, Asked, Body};
use super::{assert_passed, conform, findings};
use crate::support::{Lab, Ran, peer, project, run};

const MIB: usize = 1 << 20;

#[derive(Clone, Copy)]
enum Client {
    TypeScript,
    Python,
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn typescript_lists_no_tool_if_it_cannot_compile_an_output_schema() {
    for (refused, twin, words) in [
        (json!({"nullable": true}), json!({"type": "string", "nullable": true}), "cannot be used without"),
        (json!({"id": "a"}), json!({"title": "a"}), "NOT SUPPORTED"),
        (json!({"enum": []}), json!({"enum": ["a"]}), "non-empty array"),
        (json!({"pattern": r"^a\-?$"}), json!({"pattern": r"^a[\-]?$"}), "Invalid escape"),
        (json!({"pattern": "(?P<b>a)"}), json!({"pattern": "(a)"}), "Invalid group"),
    ] {
        let empty = json!({"content": [{"type": "text", "text": "{}"}], "structuredContent": {}});
        let [refused, twin] = [refused, twin].map(|schema| with_schema_and_result(schema, empty.clone()));
        Client::TypeScript.parts("interop/output-schema-compiles", words, &[&refused], &[&twin]);
    }
}

#[test]
#[ignore = "needs the Python SDK"]
fn python_cannot_compile_what_only_javascript_has() {
    for (refused, twin) in [(r"^\p{L}$", r"^\w$"), ("(?<b>a)", "(?<!b)a")] {
        let [refused, twin] = [refused, twin].map(|pattern| with_output(json!({"pattern": pattern}), json!("a")));
        Client::Python.parts("interop/output-pattern-portable", "is not a 'regex'", &[&refused], &[&twin]);
    }
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn typescript_asserts_formats() {
    let id = "123e4567-e89b-12d3-a456-426614174000";
    for (format, refused, twin) in [
        ("date-time", json!("2025-01-12T15:00:58"), json!("2025-01-12 15:00:58+0200")),
        ("date", json!("2025-02-29"), json!("2024-02-29")),
        ("time", json!("15:00:58"), json!("15:00:58Z")),
        ("duration", json!("PT1.5S"), json!("PT1S")),
        ("uri", json!(""), json!("db://main:users")),
        ("uuid", json!(id.replace('-', "")), json!(id)),
        ("email", json!("root@localhost"), json!("root@a.example")),
        ("int32", json!(1_u64 << 31), json!(i32::MAX)),
    ] {
        let optional = json!({"anyOf": [{"format": format}, {"type": "null"}]});
        let [refused, twin] = [refused, twin].map(|value| with_output(optional.clone(), value));
        Client::TypeScript.parts("interop/structured-formats", "must match format", &[&refused], &[&twin]);
    }
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn typescript_ignores_prefix_items() {
    let refused = with_output(json!({"prefixItems": [{"type": "string"}], "items": false}), json!(["a"]));
    let twin = with_output(json!({"prefixItems": [{"type": "string"}], "maxItems": 1}), json!(["a"]));
    Client::TypeScript.parts("interop/structured-tuples", "boolean schema is false", &[&refused], &[&twin]);
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn typescript_holds_an_error_to_the_output_schema() {
    let [refused, twin] = [json!(1), json!(null)].map(|value| {
        let mut result = structured(value);
        result["isError"] = true.into();
        with_schema_and_result(json!({"type": "string", "nullable": true}), result)
    });
    Client::TypeScript.parts("interop/structured-error", "does not match", &[&refused], &[&twin]);
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn typescript_needs_a_zone_in_last_modified() {
    for (refused, twin) in [("", "Z"), ("+0200", "+02:00")] {
        let [refused, twin] = [refused, twin].map(|zone| {
            let annotations = json!({"lastModified": format!("2025-01-12T15:00:58{zone}")});
            let result = json!({"content": [{"type": "text", "text": "a", "annotations": annotations}]});
            with_reply(move |asked| asked.result(result.clone()))
        });
        Client::TypeScript.parts("interop/last-modified", "lastModified", &[&refused], &[&twin]);
    }
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn typescript_refuses_an_extra_member_in_the_envelope() {
    let refused = with_reply(|asked| {
        Answer::json(200, json!({"jsonrpc": "2.0", "id": asked.message["id"], "result": {"content": []}, "took": 5}))
    });
    let twin = with_reply(|asked| asked.result(json!({"content": [], "took": 5})));
    Client::TypeScript.parts("interop/envelope-members", "unrecognized_keys", &[&refused], &[&twin]);
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn typescript_refuses_a_doubled_content_type() {
    // The desk tells two spellings of a name apart.
    let [refused, twin] = ["Content-Type", "content-type"].map(|name| {
        with_reply(move |asked| asked.result(json!({"content": []})).with(name, "application/json; charset=utf-8"))
    });
    Client::TypeScript.parts("interop/content-type-once", "Unexpected content type", &[&refused], &[&twin]);
}

#[test]
#[ignore = "needs the TypeScript SDK"]
fn typescript_limits_a_line() {
    let (python, server) = (peer("python/bin/python"), project("scripts/peers/look_server.py"));
    let [refused, twin] = [10 * MIB, 10 * MIB - 1000].map(|length| length.to_string());
    let (refused, twin) = ([&*python, &server, &refused], [&*python, &server, &twin]);
    Client::TypeScript.parts("interop/message-size", "exceeded maximum size", &refused, &twin);
}

#[test]
#[ignore = "needs the Python SDK"]
fn python_limits_an_event() {
    let [refused, twin] = [MIB, MIB - 1000].map(|length| {
        with_reply(move |asked| {
            let body = Body::Text(format!("data: {}\n\n", text_reply(asked, &"x".repeat(length))));
            Answer { body, ..Answer::status(200) }.with("content-type", "text/event-stream")
        })
    });
    Client::Python.parts("interop/message-size", "1048576 byte limit", &[&refused], &[&twin]);
}

#[test]
#[ignore = "needs the Python SDK"]
fn python_refuses_a_lone_surrogate() {
    let [refused, twin] = [r"\ud83d", r"\ud83d\ude00"].map(|escaped| {
        with_reply(move |asked| Answer { body: Body::Text(text_reply(asked, escaped)), ..asked.result(json!({})) })
    });
    Client::Python.parts("interop/lone-surrogate", "Failed to parse JSON", &[&refused], &[&twin]);
}

impl Client {
    /// Each server is a URL or a command line. The client's complaint about the first must hold these words.
    #[track_caller]
    fn parts(self, rule: &str, words: &str, refused: &[&str], twin: &[&str]) {
        self.look(refused).exits(1).says(words);
        assert_eq!(findings(&judge(refused)), [rule], "{words}");

        self.look(twin).exits(0);
        let report = judge(twin);
        assert_eq!(findings(&report), [""; 0], "{words}");
        assert_passed(&report, &[rule]);
    }

    fn look(self, server: &[&str]) -> Ran {
        let (program, args) = match self {
            Self::TypeScript => {
                ("node".into(), vec![project("scripts/peers/look_client.mjs"), peer("node/node_modules")])
            }
            Self::Python => (peer("python/bin/python"), vec![project("scripts/peers/look_client.py")]),
        };
        let lab = Lab::new();
        let mut command = lab.program(program);
        command.args(args).args(server);
        run(command, "")
    }
}

/// The advice under test, and the requirements that might claim the same fault.
fn judge(server: &[&str]) -> Value {
    let rules = "interop/output-*,interop/structured-*,interop/last-modified,interop/envelope-members,\
                 interop/content-type-once,interop/message-size,interop/lone-surrogate,\
                 tools/output-*,tools/structured-*,tools/*-shape,content/*,http/request-content-type";
    let separator = if server.len() > 1 { &["--"][..] } else { &[] };
    conform(&Lab::new(), &[&["--only", rules], separator, server].concat())
}

/// A desk whose tool returns this value as its one member, which has this schema.
fn with_output(schema: Value, value: Value) -> String {
    with_schema_and_result(schema, structured(value))
}

fn with_schema_and_result(schema: Value, result: Value) -> String {
    desk::start(move |asked, answer| {
        if asked.runs_tool() {
            *answer = asked.result(result.clone());
        } else if asked.is("tools/list")
            && let Some(message) = answer.message_with("result")
        {
            message["result"]["tools"][0]["outputSchema"] = json!({"type": "object", "properties": {"a": schema}});
        }
    })
}

/// A desk whose tool gives this answer.
fn with_reply(reply: impl Fn(&Asked) -> Answer + Send + Sync + 'static) -> String {
    desk::start(move |asked, answer| {
        if asked.runs_tool() {
            *answer = reply(asked);
        }
    })
}

fn structured(value: Value) -> Value {
    let content = json!({"a": value});
    json!({"content": [{"type": "text", "text": content.to_string()}], "structuredContent": content})
}

/// The text goes into the JSON as it is, escapes included.
fn text_reply(asked: &Asked, text: &str) -> String {
    let id = &asked.message["id"];
    format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{{"content":[{{"type":"text","text":"{text}"}}]}}}}"#)
}

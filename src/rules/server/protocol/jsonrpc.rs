//! The form of a server's JSON-RPC messages.

use crate::rules::prelude::*;

/// Longer than any one sentence needs to be.
const LONG_MESSAGE: usize = 300;

pub const RULES: &[Rule] = &[
    Rule::must("jsonrpc/version-field", SERVER, "basic/index#messages")
        .says("Every message has \"jsonrpc\": \"2.0\".", "Add the member to every message, errors included.")
        .about_form()
        .check(version_field)
        .trips(&[
            "> 1 tools/list ; < {id:1,result:{}}",
            "@ http ; > 1 a/b ; < {id:1,error:{code:1}} | 404",
            "@ 2025-11-25 http ; > GET ; < {kind:'beat'} | sse",
        ])
        .passes(&[
            "> 1 tools/list ; < 1 {} ; < {level:'warn',error:'a line of a log'}",
            "@ 2024-11-05 sse ; > 1 ping ; < raw Accepted | 202 ; < 1 {}",
            "@ http ; > 1 tools/list ; < {error:'invalid_token'} | 401",
            "@ 2025-11-25 http ; > GET ; < {kind:'beat'} | event=ping",
        ]),
    Rule::must("jsonrpc/method-and-params", SERVER, "basic/index#messages")
        .says(
            "A request or notification has a string as its method, and an object as its params if it has any.",
            "Send params as an object, and leave the member out rather than send null.",
        )
        .needs("a request or notification from the server")
        .check(either::method_and_params)
        .trips(&["< notifications/tools/list_changed null", "< {jsonrpc:'2.0',method:5}"])
        .passes(&["< notifications/tools/list_changed"]),
    Rule::must("jsonrpc/utf8", SERVER.since(V2025_03_26), "basic/transports/index#messages")
        .says("Every message is UTF-8.", "Encode output as UTF-8, whatever the system's locale is.")
        .check(either::utf8)
        .trips(&[r#"> 1 tools/list ; < raw {"jsonrpc":"2.0","id":1,"result":{"a":"caf\xe9"}}"#])
        .passes(&["> 1 tools/list ; < 1 {a:'café'}"]),
    Rule::must("jsonrpc/result-xor-error", SERVER, "basic/index#responses")
        .says("A response has either `result` or `error`, never both.", "Leave the unused member out; null counts.")
        .check(result_xor_error)
        .trips(&["> 1 a ; < {jsonrpc:'2.0',id:1,result:{},error:null}", "> 1 a ; < {jsonrpc:'2.0',id:1}"])
        .passes(&["> 1 a ; < 1 error -32601"]),
    Rule::must("jsonrpc/result-object", SERVER, "schema#result")
        .says("A result is an object, and so is its `_meta`.", "Return {} when there is nothing to say.")
        .check(result_object)
        .trips(&["> 1 a ; < 1 null", "> 1 a ; < 1 []", "> 1 a ; < 1 {_meta:null}"])
        .passes(&["> 1 a ; < 1 {_meta:{}}"]),
    Rule::must("jsonrpc/error-shape", SERVER, "basic/index#error-responses")
        .says(
            "An error is an object with an integer `code` and a string `message`.",
            "Send errors as {\"code\": -32601, \"message\": \"…\"}.",
        )
        .needs("an error")
        .check(error_shape)
        .trips(&[
            "> 1 a ; < 1 error {code:'-32601',message:'No'}",
            "> 1 a ; < 1 error {code:1}",
            "> 1 a ; < 1 error 'No'",
        ])
        .passes(&["> 1 a ; < 1 error {code:1,message:'',data:null}"]),
    Rule::should("jsonrpc/error-message-concise", SERVER, "schema#error")
        .says("An error's message is one short sentence.", "Move traces and validation reports to `error.data`.")
        .needs("an error")
        .about_form()
        .check(error_message_concise)
        .trips(&[r"> 1 a ; < 1 error {code:1,message:'Traceback:\n  File x'}"])
        .passes(&[
            "> 1 a ; < 1 error -32601",
            r"> 1 a {arguments:{b:'first\nsecond'}} ; < 1 error {code:1,message:'Bad: first\nsecond'}",
        ]),
    Rule::must("jsonrpc/notification-no-id", SERVER, "basic/index#notifications")
        .says("A notification has no `id`.", "Leave the member out; null counts.")
        .needs("a notification from the server")
        .check(either::notification_no_id)
        .trips(&["< null notifications/tools/list_changed"])
        .passes(&["< notifications/tools/list_changed"]),
    Rule::must("jsonrpc/request-id-type", HANDSHAKE_SERVER, "basic/index#requests")
        .says("A request's id is a string or an integer.", "Number the server's requests with a counter.")
        .needs("a request from the server")
        .check(either::request_id_type)
        .trips(&["< null ping", "< 1.5 ping"])
        .passes(&["< 0 ping ; < '' ping"]),
    Rule::must("jsonrpc/request-id-unique", HANDSHAKE_SERVER, "basic/index#requests")
        .says("The server uses an id for one request only in a session.", "Number its requests with one counter.")
        .needs("a request from the server")
        .yields_to(&["http/no-broadcast"])
        .check(either::request_id_unique)
        .trips(&["< 1 ping ; > 1 {} ; < 1 roots/list"])
        .passes(&["> 1 ping ; < 1 ping ; < '1' ping"]),
];

fn version_field(view: View<'_>, found: &mut Findings) {
    either::version_field(view, found);
    // Stdout, the reply to a POST and the old transport each have a rule of their own for what is no message at all.
    let streams = view.exchanges().filter(|get| get.verb() == "GET" && get.conversation().transport == Some(Http));
    for input in streams.flat_map(|stream| stream.inputs(Server)) {
        if input.kind.is_none() && input.flaw() != Some(Flaw::BeyondLimits) {
            found.fault(input, format!("a GET stream has {input} as a message; a heartbeat belongs in a comment"));
        }
    }
}

fn result_xor_error(view: View<'_>, found: &mut Findings) {
    for response in view.responses(Server) {
        let problem = match ["result", "error"].map(|member| response.json.get(member).is_some()) {
            [true, true] => Some("both `result` and `error`"),
            [false, false] => Some("neither `result` nor `error`"),
            _ => None,
        };
        found.report(response, problem.map(|problem| format!("{response} has {problem}")));
    }
}

fn result_object(view: View<'_>, found: &mut Findings) {
    // What a server says to a notification or to garbage is for other rules.
    for response in view.responses(Server).filter(|response| response.request().is_none_or(|to| to.is_request())) {
        let Some(result) = response.result() else { continue };
        let (value, place) = result.get("_meta").map_or((result, "its result"), |meta| (meta, "`_meta`"));
        found.require(value.is_object(), response, || format!("{response} has {} as {place}", show(value)));
    }
}

fn error_shape(view: View<'_>, found: &mut Findings) {
    for (response, error) in errors(view) {
        let is_valid = number::is_whole(&error["code"]) && error["message"].is_string();
        found.require(is_valid, response, || format!("{response} has the error {}", show(error)));
    }
}

fn error_message_concise(view: View<'_>, found: &mut Findings) {
    for (response, text) in errors(view).filter_map(|(response, error)| Some((response, error["message"].as_str()?))) {
        // An argument that it quotes is as long as the client made it.
        let quoted = entries(&response.params()["arguments"]).filter_map(|(_, value)| value.as_str());
        let text = quoted.filter(|value| value.len() > 8).fold(text.to_owned(), |text, value| text.replace(value, "…"));
        let (lines, length) = (text.trim().lines().count(), text.chars().count());
        found.require(lines <= 1 && length <= LONG_MESSAGE, response, || {
            let size = if lines > 1 { format!("{lines} lines") } else { format!("{length} characters") };
            format!("the error's message in {response} has {size}")
        });
    }
}

fn errors(view: View<'_>) -> impl Iterator<Item = (Msg<'_>, &Value)> {
    view.responses(Server).filter_map(|response| Some((response, response.error()?)))
}

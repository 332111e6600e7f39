//! Heads of HTTP replies that a client misreads.

use crate::rules::prelude::*;

const TYPESCRIPT_TRANSPORT: &str =
    "https://github.com/modelcontextprotocol/typescript-sdk/blob/1.30.0/src/client/streamableHttp.ts#L578";
const JAVA_TRANSPORT: &str = "https://github.com/modelcontextprotocol/java-sdk/blob/v2.0.1/mcp-core/src/main/java/io/modelcontextprotocol/client/transport/HttpClientStreamableHttpTransport.java#L682";

pub const RULES: &[Rule] = &[
    Rule::advice("interop/content-type-once", HTTP_SERVER, TYPESCRIPT_TRANSPORT)
        .says("The reply to a request has one `Content-Type`.", "Set the header in one place, and do not append to it.")
        .needs("a reply to a request")
        .yields_to(&["http/request-content-type"])
        .about_form()
        .check(content_type_once)
        .trips(&["> 1 tools/list ; < 1 {} | Content-Type: application/json, application/json"])
        .passes(&["> 1 tools/list ; < 1 {} | Content-Type: application/json; charset=utf-8"]),
    Rule::advice("interop/error-status", HANDSHAKE_HTTP_SERVER, JAVA_TRANSPORT)
        .says(
            "In a session, the error for an unknown name or a wrong argument does not come with status 400.",
            "Send such an error with status 200, and keep 400 for a request that cannot be read.",
        )
        .needs("a well-formed request that gets error -32602 or -32002 in a session")
        .about_form()
        .check(error_status)
        .trips(&["@ | session s ; > 1 tools/call {name:'a'} ; < 1 error -32602 | 400"])
        .passes(&[
            "@ | session s ; > 1 tools/call {name:'a'} ; < 1 error -32602 ; > 2 tools/call {} ; < 2 error -32602 | 400
                   @ ; > 1 tools/call {name:'a'} ; < 1 error -32602 | 400",
        ]),
];

/// Headers of one name are joined with commas, by the transcript as by `fetch`.
fn content_type_once(view: View<'_>, found: &mut Findings) {
    for call in view.requests(Client).filter(|call| call.is_servable() && call.status() == Some(200)) {
        let Some(value) = call.exchange().and_then(|exchange| exchange.reply_header("content-type")) else { continue };
        // A quoted parameter may hold a comma.
        if value.contains(',') && !value.contains('"') {
            let cause = format!("its `Content-Type` is {}", show_text(value));
            return found.fault(call, format!("the TypeScript client refuses the reply to {call}, since {cause}"));
        }
        found.pass();
    }
}

fn error_status(view: View<'_>, found: &mut Findings) {
    let mut reported = HashSet::new();
    for call in view.servable_calls().filter(|call| call.header(headers::SESSION_ID).is_some()) {
        let is_ordinary = matches!(call.code(), Some(Code::INVALID_PARAMS | Code::RESOURCE_NOT_FOUND));
        if !is_ordinary || call.in_batch || !view.has_valid_params(call) {
            continue;
        }
        if call.exchange().is_some_and(Exchange::is_success) {
            found.pass();
        } else if call.status() == Some(400) && reported.insert(call.code()) {
            let effect = "the Java client hides the error and throws its session away";
            found.fault(call, format!("{} got {}, at which {effect}", call.subject(), call.got()));
        }
    }
}

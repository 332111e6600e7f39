//! How a request turned out.

use super::ABSENT;
use crate::rules::prelude::*;

/// Demands an error with this code. Silence, and a method that is not served at all, belong to other rules.
pub fn require_code(found: &mut Findings, call: Msg<'_>, code: Code, what: &str) {
    match call.code() {
        Some(Code::METHOD_NOT_FOUND) if code != Code::METHOD_NOT_FOUND => {
            found.skip(format!("the server does not serve {}", call.name()));
        }
        Some(Code::MISSING_CAPABILITY | Code::URL_ELICITATION_REQUIRED) => {}
        None if call.error().is_some() || wants_input(call) => {}
        None if call.result().is_none() && !matches!(call.ending, Ending::Refused(_)) => {}
        Some(got) => found.require(got == code, call, || format!("{what} got error {got}, not {code}")),
        None if call.result().is_some() => found.fault(call, format!("{what} got a result, not error {code}")),
        None => found.fault(call, format!("{what} got {}, not error {code}", call.got())),
    }
}

pub fn wants_input(call: Msg<'_>) -> bool {
    call.result().is_some_and(|result| result["resultType"] == "input_required")
}

/// It got a final result that does not call itself an error.
pub fn succeeded(call: Msg<'_>) -> bool {
    call.result().is_some_and(|result| {
        let is_final = result["resultType"].as_str().is_none_or(|kind| kind == "complete") && result["task"].is_null();
        result.is_object() && is_final && matches!(result["isError"], Value::Null | Value::Bool(false))
    })
}

/// It got an error, in either form.
pub fn failed(call: Msg<'_>) -> bool {
    call.error().is_some() || call.result().is_some_and(|result| result["isError"] == true)
}

pub fn is_made_up(name: &Value) -> bool {
    name.as_str().is_some_and(|name| name.contains(ABSENT))
}

/// The server's own words say that the thing asked for is not there.
pub fn admits_absence(call: Msg<'_>) -> bool {
    says_any(call, &["not found", "no such", "does not exist", "unknown tool", "unknown prompt", "unknown resource"])
}

/// Looks in the message of an error, or in the text of an error result.
pub fn says_any(call: Msg<'_>, phrases: &[&str]) -> bool {
    let words =
        call.error().map(|error| &error["message"]).or(call.result().map(|result| &result["content"][0]["text"]));
    let words = words.filter(|_| failed(call)).and_then(Value::as_str).unwrap_or_default().to_lowercase();
    phrases.iter().any(|phrase| words.contains(phrase))
}

/// Whether the server declared a capability. `None` if the transcript cannot tell.
pub fn declares(message: Msg<'_>, capability: &str) -> Option<bool> {
    Some(message.server_capabilities()?.get(capability).is_some())
}

/// Whether all that the client said to this server is in the conversation: it was recorded from
/// its start, and the server can tell this client from others.
pub fn is_whole(conversation: Conversation<'_>) -> bool {
    conversation.initialize().is_some() && (conversation.transport != Some(Http) || conversation.session.is_some())
}

/// A process that speaks both eras cannot know which one binds it until it has read a request.
pub fn is_before_any_era(note: Msg<'_>) -> bool {
    let conversation = note.conversation();
    // The search is bounded, so that a flood of early notifications takes linear time.
    let first = conversation
        .messages()
        .take(256)
        .find(|message| message.from == Server && message.kind == Some(Kind::Response));
    note.exchange().is_none()
        && !conversation.server().is_stateless_only()
        && first.is_none_or(|first| note.at < first.at)
}

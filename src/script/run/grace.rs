//! What `fails: gracefully` demands of a call: an answer or a proper refusal, from a server that is still there.

use serde_json::Value;

use crate::client::{self, Client};
use crate::mcp::unhandled::{is_internal_error, misread_as_regex, rejected_output, words};
use crate::mcp::{Outcome, Tool};
use crate::schema::{Compiled, Verdict};
use crate::sys::text::excerpt;

/// The HTTP statuses with which a server may turn a call away before any tool has seen it.
pub const REFUSING_STATUSES: [u16; 3] = [400, 413, 422];

/// What is wrong with the response to a call of `tool`, if anything.
///
/// It lists the tools. That gives the `outputSchema` as it is now, and shows whether the server outlived its answer.
pub async fn fault(client: &Client, tool: &str, response: &Value) -> Option<String> {
    let unhandled = || format!("the tool did not handle an exception: {}", excerpt(&words(response), 300));
    if is_internal_error(tool, response) {
        return Some(unhandled());
    }
    if let Some(why) = rejected_output(response) {
        return Some(format!("the SDK found that the result breaks the outputSchema: {}", excerpt(&why, 300)));
    }
    let tools = match client.list_tools().await {
        Ok(tools) => tools,
        Err(client::Error::Rpc(_)) => return None,
        Err(error) => return Some(format!("after its answer, {error}")),
    };
    // Any server refuses a tool that it lacks, so the step would pass for ever without testing anything.
    let Some(listed) = tools.iter().find(|listed| listed.name() == tool) else {
        let is_refused = Outcome::of_response(response).is_failure();
        return is_refused.then(|| format!("the server lists no tool `{}`", excerpt(tool, 80)));
    };
    if misread_as_regex(listed.definition(), response) {
        return Some(unhandled());
    }
    let revision = client.server().revision;
    if Outcome::of_response(response) != Outcome::Success || !revision.has_structured_content() {
        return None;
    }
    output_fault(listed, &response["result"], revision.has_default_dialect())
}

fn output_fault(tool: &Tool, result: &Value, has_default_dialect: bool) -> Option<String> {
    let schema = tool.definition().get("outputSchema").filter(|schema| schema.is_object())?;
    let Some(output) = result.get("structuredContent") else {
        return Some("the result has no structuredContent, though the tool has an outputSchema".into());
    };
    match Compiled::new(schema, has_default_dialect).judge(output) {
        Verdict::Invalid(why) => Some(format!("the result breaks the tool's outputSchema: {why}")),
        Verdict::Valid | Verdict::Unknown(_) => None,
    }
}

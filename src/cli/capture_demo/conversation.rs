//! The messages that the demo sends. None of them changes anything.

use std::sync::Arc;
use std::time::Duration;

use jiff::{ToSpan, ZonedDateTime};
use serde_json::{Value, json};

use crate::cli::{Status, output};
use crate::client::{self, Client, Delegate, Options};
use crate::jsonrpc::parse_within_limits;
use crate::mcp::{List, Outcome, Revision, Tool, ToolFilter, method};
use crate::sys::lang::tell;
use crate::sys::text;
use crate::transport::{Recorder, Target};

/// Tells the user why nothing seems to happen.
struct WaitNotices;

impl Delegate for WaitNotices {
    fn waiting(&self, reason: &str) {
        output::note(reason);
    }
}

pub async fn converse(
    target: Target,
    recorder: &Recorder,
    name: &str,
    filter: &ToolFilter,
    timeout: Duration,
) -> anyhow::Result<Status> {
    let options = |revision| Options {
        revision: Some(revision),
        timeout,
        start_timeout: timeout.max(Options::default().start_timeout),
        delegate: Arc::new(WaitNotices),
        ..Options::default()
    };
    let client = match Client::connect(&target, recorder, name, options(Revision::NEWEST_HANDSHAKE)).await {
        // A server of the stateless era knows no `initialize`.
        Err(refusal) if is_refusal(&refusal) => {
            Client::connect(&target, recorder, name, options(Revision::NEWEST_STATELESS)).await.map_err(|_| refusal)?
        }
        connected => connected?,
    };
    let server = client.server();
    let opening = if server.revision.has_handshake() { method::INITIALIZE } else { method::DISCOVER };
    let introduction =
        tell!("{} {}, speaking {}", "{} {}, con MCP {}", server.name, server.version, server.revision.as_str());
    show_step(opening, &recorder.redact(&introduction))?;
    if server.revision.has_handshake() {
        show_step(method::INITIALIZED, &tell!("accepted", "aceptada"))?;
    }
    let status = call_tools(&client, recorder, filter).await;
    client.close().await;
    status
}

fn is_refusal(error: &client::Error) -> bool {
    match error {
        client::Error::Status { status, .. } => [400, 404, 405].contains(&status.as_u16()),
        other => matches!(other, client::Error::Rpc(_) | client::Error::Protocol(_)),
    }
}

async fn call_tools(client: &Client, recorder: &Recorder, filter: &ToolFilter) -> anyhow::Result<Status> {
    if client.server().capabilities.get(List::TOOLS.capability).is_none() {
        output::note(tell!(
            "The server offers no tools, so the conversation ends here.",
            "El servidor no ofrece herramientas, así que la conversación termina aquí."
        ));
        return Ok(Status::Fine);
    }
    let mut tools = client.list_tools().await?;
    show_step(method::TOOLS_LIST, &tell!("{} tools", "{} herramientas", tools.len()))?;
    tools.retain(|tool| !filter.leaves_out(tool.name()));

    let mut results = Vec::new();
    // The original reservation server marks none of its tools, so these two go by their names.
    let may_read = |name| {
        tools.iter().any(|tool| tool.name() == name && tool.definition()["annotations"]["readOnlyHint"] != false)
    };
    if may_read("list_rooms") && may_read("check_availability") {
        let listed = call_tool(client, recorder, "list_rooms", json!({})).await?;
        let rooms = parse_within_limits(first_text(&listed)).unwrap_or_default();
        let room = rooms[0]["room_id"].as_str().or(rooms["rooms"][0]["room_id"].as_str()).unwrap_or("room-001");
        // A week ahead, since a date in the past is refused and the server's clock may be a day ahead of ours.
        let date = ZonedDateTime::now().date().saturating_add(7.days()).to_string();
        let slot = json!({"room_id": room, "date": date, "start_time": "10:00", "end_time": "11:00"});
        results = vec![listed, call_tool(client, recorder, "check_availability", slot).await?];
    } else {
        let is_harmless = |tool: &&Tool| tool.is_safe_to_probe() && tool.required_arguments().next().is_none();
        let harmless: Vec<&Tool> = tools.iter().filter(is_harmless).take(2).collect();
        if harmless.is_empty() {
            output::note(tell!(
                "No tool is marked read-only and closed-world and needs no argument, so none was called.",
                "Ninguna herramienta está marcada como de solo lectura y sin efectos externos y funciona sin \
                 argumentos, así que no se llamó a ninguna."
            ));
        }
        for tool in harmless {
            results.push(call_tool(client, recorder, tool.name(), json!({})).await?);
        }
    }
    let has_failed = results.iter().any(|result| Outcome::of_result(result).is_failure());
    Ok(if has_failed { Status::Findings } else { Status::Fine })
}

/// Shows how the call went. A JSON-RPC error is given as a result that failed.
async fn call_tool(client: &Client, recorder: &Recorder, name: &str, arguments: Value) -> anyhow::Result<Value> {
    let result = match client.call_tool(name, arguments, None).await {
        Err(client::Error::Rpc(error)) => json!({"isError": true, "content": [{"text": error.to_string()}]}),
        other => other?,
    };
    let summary = if Outcome::of_result(&result).is_failure() {
        format!("error: {}", recorder.redact(first_text(&result)))
    } else {
        format!("{} bytes", result.to_string().len())
    };
    show_step(&format!("{} {name}", method::TOOLS_CALL), &summary)?;
    Ok(result)
}

fn first_text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_default()
}

fn show_step(message: &str, answer: &str) -> anyhow::Result<()> {
    output::print(&format!("  {:32} {}\n", text::excerpt(message, 60), text::excerpt(answer, 100)))
}

//! `mcp-lab call`.

mod arguments;
mod render;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

pub use arguments::parse_arguments;
pub use render::render_result;

use super::target::{self, TargetArgs};
use super::{Context, Signals, Status, output};
use crate::client::{self, Client, Delegate, Options};
use crate::jsonrpc::ErrorObject;
use crate::mcp::{Revision, Tool};
use crate::net::url::looks_like_url;
use crate::sys::text::{self, excerpt};
use crate::transport::Recorder;

pub const SIGNALS: Signals = Signals::EndCommand;

/// List a server's tools, or call one
#[derive(clap::Args)]
#[command(
    override_usage = "mcp-lab call [OPTIONS] [URL] [TOOL [key=text | key:=json]...] [-- COMMAND...]",
    after_help = "\
Examples:
  mcp-lab call                                     list the built-in server's tools
  mcp-lab call list_reservations date=2099-12-15
  mcp-lab call http://localhost:3001/mcp get-sum a=1 b=2
  mcp-lab call read_text_file path=notes.txt -- npx -y @modelcontextprotocol/server-filesystem .
  mcp-lab call http://localhost:3001/mcp --method resources/read uri=demo://notes"
)]
pub struct Args {
    /// The server's URL, the tool, and its arguments: `key=text` takes its type from the tool's schema
    #[arg(value_name = "WORD")]
    words: Vec<String>,

    /// Send this request, with the arguments as its params, in place of calling a tool
    #[arg(long)]
    method: Option<String>,

    /// Answer a field of a form that the server asks to have filled; may be repeated
    #[arg(long = "answer", value_name = "key=text")]
    answers: Vec<String>,

    /// Accept the server's forms with their default values
    #[arg(long)]
    yes: bool,

    /// Speak this revision [default: the newest that the server has]
    #[arg(long, value_name = "DATE")]
    revision: Option<Revision>,

    /// How long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = super::parse_seconds)]
    timeout: Duration,

    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// Write the result to a file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Append every exchange to this transcript
    #[arg(long, value_name = "FILE", alias = "log")]
    transcript: Option<PathBuf>,

    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let (url, words) = match args.words.split_first() {
        Some((first, rest)) if looks_like_url(first) => (Some(first.as_str()), rest),
        _ => (None, &args.words[..]),
    };
    let server = match args.target.resolve(url, context)? {
        Some(named) => named,
        None => target::built_in(None, context)?,
    };
    let recorder = context.recorder(args.transcript.as_deref())?;
    // A mistyped answer should show now, not in the middle of a call.
    parse_arguments(&args.answers, None)?;
    let answers = (args.yes || !args.answers.is_empty()).then(|| args.answers.clone());
    let options = Options {
        revision: args.revision,
        timeout: args.timeout,
        start_timeout: args.timeout.max(Options::default().start_timeout),
        listen: answers.is_some(),
        delegate: Arc::new(Terminal { answers, recorder: recorder.clone() }),
    };
    let client = Client::connect(&server.target, &recorder, &server.name, options).await;
    let client = client.with_context(|| server.target.to_string())?;
    let outcome = match (&args.method, words.split_first()) {
        (Some(method), _) => send(&client, method, words).await,
        (None, Some((tool, arguments))) => call(&client, tool, arguments, args.format).await,
        (None, None) => list(&client, args.format).await,
    };
    let status = match outcome {
        Ok((result, status)) => output::deliver(&result, args.out.as_deref()).map(|()| status),
        Err(error) => refused(error, &args, context),
    };
    client.close().await;
    status
}

async fn list(client: &Client, format: Format) -> anyhow::Result<(String, Status)> {
    let server = client.server();
    let tools = declared_tools(client).await?;
    let identity = json!({"name": server.name, "version": server.version});
    let result = match format {
        Format::Text => render::render_tools(server, &tools),
        Format::Json => output::json(&json!({"server": identity, "revision": server.revision, "tools": tools})),
    };
    Ok((result, Status::Fine))
}

async fn call(client: &Client, name: &str, words: &[String], format: Format) -> anyhow::Result<(String, Status)> {
    let tools = declared_tools(client).await?;
    let tool = tools.iter().find(|tool| tool.name() == name);
    if tool.is_none() && !tools.is_empty() {
        match text::closest(name, tools.iter().map(Tool::name)) {
            Some(meant) => bail!("the server has no tool `{name}`; did you mean `{meant}`?"),
            None => bail!("the server has no tool `{name}`; leave the name out to list its tools"),
        }
    }
    let arguments = parse_arguments(words, tool)?;
    let result = client.call_tool(name, arguments, Some(Arc::new(show_progress))).await?;
    let status = if result["isError"] == true { Status::Findings } else { Status::Fine };
    Ok((if format == Format::Json { output::json(&result) } else { render_result(&result) }, status))
}

async fn send(client: &Client, method: &str, words: &[String]) -> anyhow::Result<(String, Status)> {
    let params = if words.is_empty() { Value::Null } else { parse_arguments(words, None)? };
    Ok((output::json(&client.request(method, params).await?), Status::Fine))
}

async fn declared_tools(client: &Client) -> Result<Vec<Tool>, client::Error> {
    if client.server().capabilities.get("tools").is_none() {
        output::warn("the server does not declare the `tools` capability");
        return Ok(Vec::new());
    }
    client.list_tools().await
}

/// A JSON-RPC error is the server's answer, and so a finding. Anything else kept us from asking.
fn refused(error: anyhow::Error, args: &Args, context: &Context) -> anyhow::Result<Status> {
    let Some(client::Error::Rpc(refusal)) = error.downcast_ref() else { return Err(error) };
    if args.format == Format::Json {
        output::deliver(&context.redact(&output::json(&json!({"error": refusal}))), args.out.as_deref())?;
    }
    output::error(context.redact(&refusal.to_string()));
    Ok(Status::Findings)
}

fn show_progress(params: &Value) {
    let total = params.get("total").map(|total| format!(" of {total}")).unwrap_or_default();
    let message = params["message"].as_str().unwrap_or_default();
    output::note(excerpt(&format!("progress: {}{total} {message}", params["progress"]), 200));
}

struct Terminal {
    /// `None` when the user has not offered to answer forms.
    answers: Option<Vec<String>>,
    recorder: Recorder,
}

impl Delegate for Terminal {
    fn capabilities(&self) -> Value {
        if self.answers.is_some() { json!({"elicitation": {"form": {}}}) } else { json!({}) }
    }

    fn answer<'a>(&'a self, _method: &'a str, params: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        output::note(format!("the server asks: {}", excerpt(params["message"].as_str().unwrap_or_default(), 400)));
        let schema = &params["requestedSchema"];
        let is_asked =
            |word: &&String| schema["properties"].get(word.split([':', '=']).next().unwrap_or_default()).is_some();
        let words: Vec<_> = self.answers.iter().flatten().filter(is_asked).cloned().collect();
        let content = arguments::parse_for_schema(&words, schema).and_then(|content| {
            let is_missing =
                |name: &&str| content.get(name).is_none() && schema["properties"][name].get("default").is_none();
            match schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str).find(is_missing) {
                Some(name) => bail!("it needs --answer {name}=…"),
                None => Ok(content),
            }
        });
        let answer = content.map(|content| json!({"action": "accept", "content": content})).unwrap_or_else(|error| {
            output::warn(format!("the form was declined: {error}"));
            json!({"action": "decline"})
        });
        Box::pin(std::future::ready(Ok(answer)))
    }

    fn notified(&self, method: &str, params: &Value) {
        if method == "notifications/message" && params["level"] != "debug" {
            let data = params["data"].as_str().map_or_else(|| params["data"].to_string(), str::to_owned);
            let line = format!("{}: {data}", params["level"].as_str().unwrap_or("log"));
            output::note(excerpt(&self.recorder.redact(&line), 400));
        }
    }

    fn waiting(&self, reason: &str) {
        output::note(reason);
    }
}

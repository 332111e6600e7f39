//! `mcp-lab call`.

mod arguments;
mod render;
mod terminal;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail};
use serde_json::{Value, json};

pub use arguments::parse_arguments;
pub use render::render_result;

use super::connect::with_way_out;
use super::output::Format;
use super::target::TargetArgs;
use super::{Context, Signals, Status, output};
use crate::client::{self, Client, Options};
use crate::mcp::{List, Outcome, Revision, Tool};
use crate::sys::text;
use crate::transcript::REDACTED;
use terminal::Terminal;

pub const SIGNALS: Signals = Signals::EndCommand;

/// List a server's tools, or call one
#[derive(clap::Args)]
#[command(
    override_usage = "mcp-lab call [OPTIONS] [URL] [TOOL [key=text | key:=json]...] [-- COMMAND...]",
    after_help = "\
Examples:
  mcp-lab call --server builtin                    list the built-in server's tools
  mcp-lab call --server builtin list_reservations date=2099-12-15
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

    /// The form of the result [default: by the extension of --out, or else text]
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Write the result to a file
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,

    /// Append every exchange to this transcript
    #[arg(long, value_name = "FILE", alias = "log")]
    transcript: Option<PathBuf>,

    #[command(flatten)]
    target: TargetArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let format = output::choose_format(args.format, args.out.as_deref())?;
    context.files().replaces("--out", args.out.as_deref())?;
    context.files().adds_to("--transcript", args.transcript.as_deref())?;
    let (url, words) = args.target.split_url(&args.words);
    let server = args.target.resolve(url, context)?.into_named(context)?;
    let recorder = context.recorder(args.transcript.as_deref())?;
    // A mistyped answer should show now, not in the middle of a call.
    context.redactor().learn_from_arguments(&parse_arguments(&args.answers, None)?);
    // Secrets are learnt before anything is sent. Words that do not parse are skipped: the first may be
    // a tool's name, and a mistake in another is reported once the tool's schema is known.
    for word in words.chunks(1) {
        context.redactor().learn_from_arguments(&parse_arguments(word, None).unwrap_or_default());
    }
    let answers = (args.yes || !args.answers.is_empty()).then(|| args.answers.clone());
    let terminal = Arc::new(Terminal::new(answers, recorder.clone()));
    let options = Options {
        revision: args.revision,
        timeout: args.timeout,
        start_timeout: args.timeout.max(Options::default().start_timeout),
        listen: terminal.takes_forms(),
        delegate: terminal.clone(),
    };
    let client = Client::connect(&server.target, &recorder, &server.name, options).await;
    let client = client.map_err(with_way_out).with_context(|| server.target.to_string())?;
    let outcome = match (&args.method, words.split_first()) {
        (Some(method), _) => send(&client, method, words).await,
        (None, Some((tool, arguments))) => call(&client, tool, arguments, format, terminal).await,
        (None, None) => list(&client, format).await,
    };
    let status = match outcome {
        Ok((result, status)) => {
            output::deliver_as(format, &without_secrets(&result, context), args.out.as_deref()).map(|()| status)
        }
        Err(error) => report_refusal(error, format, &args, context),
    };
    client.close().await;
    status
}

async fn list(client: &Client, format: Format) -> anyhow::Result<(String, Status)> {
    let server = client.server();
    let tools = declared_tools(client).await?;
    let identity = json!({"name": server.name, "version": server.version});
    let result = match format {
        Format::Json => output::json(&json!({"server": identity, "revision": server.revision, "tools": tools})),
        _ => render::render_tools(server, &tools),
    };
    Ok((result, Status::Fine))
}

async fn call(
    client: &Client,
    name: &str,
    words: &[String],
    format: Format,
    terminal: Arc<Terminal>,
) -> anyhow::Result<(String, Status)> {
    let tools = declared_tools(client).await?;
    let tool = tools.iter().find(|tool| tool.name() == name);
    if tool.is_none() && !tools.is_empty() {
        match text::closest(name, tools.iter().map(Tool::name)) {
            Some(meant) => bail!("the server has no tool `{name}`; did you mean `{meant}`?"),
            None => bail!("the server has no tool `{name}`; leave the name out to list its tools"),
        }
    }
    let arguments = parse_arguments(words, tool)?;
    let result = client.call_tool(name, arguments, Some(Arc::new(move |params| terminal.progress(params)))).await?;
    Ok((if format == Format::Json { output::json(&result) } else { render_result(&result) }, status_of(&result)))
}

async fn send(client: &Client, method: &str, words: &[String]) -> anyhow::Result<(String, Status)> {
    let params = if words.is_empty() { Value::Null } else { parse_arguments(words, None)? };
    let result = client.request(method, params).await?;
    Ok((output::json(&result), status_of(&result)))
}

fn status_of(result: &Value) -> Status {
    if Outcome::of_result(result).is_failure() { Status::Findings } else { Status::Fine }
}

async fn declared_tools(client: &Client) -> Result<Vec<Tool>, client::Error> {
    if client.server().capabilities.get(List::TOOLS.capability).is_none() {
        output::warn("the server does not declare the `tools` capability");
        return Ok(Vec::new());
    }
    client.list_tools().await
}

/// A JSON-RPC error is the server's answer, and so a finding. Any other error means that we could not ask.
fn report_refusal(error: anyhow::Error, format: Format, args: &Args, context: &Context) -> anyhow::Result<Status> {
    let Some(client::Error::Rpc(refusal)) = error.downcast_ref() else { return Err(error) };
    if format == Format::Json {
        let clean = context.redactor().text(&output::json(&json!({"error": refusal})));
        output::deliver(&clean, args.out.as_deref())?;
    }
    output::error(refusal);
    Ok(Status::Findings)
}

fn without_secrets(result: &str, context: &Context) -> String {
    let clean = context.redactor().given_secrets(result);
    if clean != result {
        output::warn(format!("the result repeats a credential, which is shown as {REDACTED}"));
    }
    clean
}

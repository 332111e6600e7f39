//! `mcp-lab call`.

mod arguments;
mod callable;
mod content;
mod input;
mod offer;
mod outlet;
pub mod render;
mod requests;
mod save;
mod terminal;
mod usage;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};

pub use arguments::{fill_in, parse_arguments, parse_for_schema};
pub use callable::Callable;

use super::connect::with_way_out;
use super::flags::{OutputArgs, RevisionArgs, SERVER, StartArgs, TranscriptArgs};
use super::forms::FormArgs;
use super::output::Format;
use super::target::TargetArgs;
use super::tasks::TaskArgs;
use super::{Context, Signals, Status, output, parse_seconds};
use crate::client::{self, ATTENDED_TASK_TIMEOUT, Client, Options, ProtocolError, TaskError, TaskUse};
use crate::mcp::List;
use crate::mcp::method::{ELICIT, TOOLS_CALL};
use crate::sys::text::excerpt;
use input::Input;
use outlet::Outlet;
use requests::Caller;
use save::Place;
use terminal::Terminal;

pub const SIGNALS: Signals = Signals::EndCommand;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// Call a tool, read a resource, get a prompt, or list them
#[derive(clap::Args)]
#[command(
    override_usage = "mcp-lab call [OPTIONS] [URL] [TOOL] [key=text | key:=json]... [-- COMMAND...]",
    after_help = "\
Examples:
  mcp-lab call --server builtin                    list the built-in server's tools
  mcp-lab call --server builtin create_reservation --usage
  mcp-lab call --server builtin list_reservations date=2099-12-15
  mcp-lab call read_text_file path=notes.txt -- npx -y @modelcontextprotocol/server-filesystem .
  mcp-lab call http://localhost:3001/mcp get-sum --arguments sum.json b=2
  mcp-lab call http://localhost:3001/mcp get-tiny-image --save logo.png
  mcp-lab call http://localhost:3001/mcp --resource demo://notes
  mcp-lab call http://localhost:3001/mcp --prompt args-prompt city=Antigua
  mcp-lab call http://localhost:3001/mcp --method logging/setLevel level=debug"
)]
pub struct Args {
    /// The server's URL, the tool, and its arguments: `key=text` takes its type from the tool's schema
    #[arg(value_name = "WORD")]
    words: Vec<String>,

    /// Read this resource; the arguments fill in a template
    #[arg(long, value_name = "URI", group = "action")]
    resource: Option<String>,

    /// Get this prompt, with the arguments
    #[arg(long, value_name = "NAME", group = "action")]
    prompt: Option<String>,

    /// Send this request or notification, with the arguments as its params
    #[arg(long, group = "action")]
    method: Option<String>,

    /// List the resources and their templates
    #[arg(long, group = "action")]
    resources: bool,

    /// List only the templates of resources
    #[arg(long, group = "action")]
    templates: bool,

    /// List the prompts
    #[arg(long, group = "action")]
    prompts: bool,

    /// Show the arguments of the tool or the prompt, with an example, and do not call it
    #[arg(long, conflicts_with = "save")]
    usage: bool,

    /// Take the arguments from a JSON object in this file, or on stdin for `-`; key=text wins over it
    #[arg(long, value_name = "FILE")]
    arguments: Option<String>,

    /// Take one argument's text from a file, or from stdin for `-`; may be repeated
    #[arg(long = "from-file", value_name = "key=FILE")]
    files: Vec<String>,

    /// Save the result's images, audio and blobs, or a resource's contents, to this file or folder; `-` is stdout
    #[arg(long, value_name = "PATH")]
    save: Option<PathBuf>,

    #[command(flatten)]
    forms: FormArgs,

    #[command(flatten)]
    tasks: TaskArgs,

    #[command(flatten)]
    revision: RevisionArgs,

    /// How long to wait for each answer [default: 60, or the longer time in the server's configuration]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = SERVER)]
    timeout: Option<Duration>,

    #[command(flatten)]
    start: StartArgs,

    #[command(flatten)]
    output: OutputArgs<Format>,

    #[command(flatten)]
    transcript: TranscriptArgs,

    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Clone, Copy)]
enum Action<'a> {
    List(&'static [List]),
    /// Of a tool or a prompt.
    Usage(List, &'a str),
    Call(List, &'a str),
    Read(&'a str),
    Send(&'a str),
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let format = args.output.claim(context)?;
    args.transcript.claim(context)?;
    let (url, words) = args.target.split_url(&args.words);
    let (action, words) = args.action(words)?;
    let save = args.save.as_deref().map(|path| Place::new(path, context)).transpose()?;
    let outlet = Outlet { format, out: args.output.path(), save, context };
    let server = args.target.resolve(url, context)?.into_named(context)?;
    let input = Input::read(words, args.arguments.as_deref(), &args.files, context).await?;
    let forms = args.forms.read(context)?;
    let recorder = context.recorder(args.transcript.path())?;
    let listen = forms.are_taken();
    let terminal = Arc::new(Terminal::new(forms, recorder.clone()));
    let options = Options {
        revision: args.revision.asked(),
        // `--method` sends the call as it was typed.
        tasks: if matches!(action, Action::Send(TOOLS_CALL)) { TaskUse::Never } else { args.tasks.task_use() },
        task_timeout: args.timeout.unwrap_or(ATTENDED_TASK_TIMEOUT),
        listen,
        delegate: terminal.clone(),
        ..args.start.waits(server.timeouts, args.timeout, DEFAULT_TIMEOUT)
    };
    let client = Client::connect(&server.target, &recorder, &server.name, options).await;
    let client = client.map_err(with_way_out).with_context(|| server.target.to_string())?;
    let server_words = args.target.shown_words(url, false, context);
    let caller = Caller { client: &client, server: &server, input: &input, terminal };
    let status = act(action, &caller, &server_words, &outlet).await;
    // A refused list is the server's answer too.
    let status = status.or_else(|error| match error.downcast_ref() {
        Some(client::Error::Rpc(refusal)) => outlet.refusal(refusal).map(|()| Status::Findings),
        Some(client::Error::Task(cause)) => {
            output::error(excerpt(&recorder.redact(&cause.to_string()), 1000));
            Ok(if matches!(cause, TaskError::Cancelled(_)) { Status::Findings } else { Status::CouldNotRun })
        }
        Some(client::Error::Protocol(ProtocolError::UnansweredQuestion { method, .. }))
            if method == ELICIT && !listen =>
        {
            bail!("{error}; {}", requests::FILL_IN)
        }
        _ => Err(error),
    });
    client.close().await;
    status
}

async fn act(
    action: Action<'_>,
    caller: &Caller<'_>,
    server: &[String],
    outlet: &Outlet<'_>,
) -> anyhow::Result<Status> {
    let text = match action {
        Action::Call(kind, name) => return outlet.answer(caller.call(kind, name).await?),
        Action::Read(uri) => return outlet.answer(caller.read(uri).await?),
        Action::Send(method) => {
            return caller.send(method).await?.map_or(Ok(Status::Fine), |answer| outlet.answer(answer));
        }
        Action::List(kinds) => offer::show(caller.client, &caller.server.tools, kinds, outlet.format).await?,
        Action::Usage(kind, name) => {
            let entry = offer::find(caller.client, kind, name).await?;
            let entry = entry.with_context(|| format!("the server lists no {}s", kind.noun))?;
            match outlet.format {
                Format::Json => output::json(&entry.definition),
                _ => usage::page(kind, &entry, server),
            }
        }
    };
    outlet.text(&text).map(|()| Status::Fine)
}

impl Args {
    /// What to do, and the words that are its arguments.
    fn action<'a>(&'a self, words: &'a [String]) -> anyhow::Result<(Action<'a>, &'a [String])> {
        let (action, words) = match (&self.resource, &self.prompt, &self.method, words.split_first()) {
            (Some(uri), ..) => (Action::Read(uri), words),
            (_, Some(name), ..) => (Action::Call(List::PROMPTS, name), words),
            (.., Some(method), _) => (Action::Send(method), words),
            _ if self.resources => (Action::List(&[List::RESOURCES, List::TEMPLATES]), words),
            _ if self.templates => (Action::List(&[List::TEMPLATES]), words),
            _ if self.prompts => (Action::List(&[List::PROMPTS]), words),
            (.., Some((tool, words))) => (Action::Call(List::TOOLS, tool), words),
            (.., None) => (Action::List(&[List::TOOLS]), words),
        };
        match action {
            Action::Call(kind, name) if self.usage => return Ok((Action::Usage(kind, name), words)),
            _ if self.usage => bail!("--usage goes with the name of a tool, or with --prompt NAME"),
            Action::List(_) => {
                if let Some(word) = words.first() {
                    bail!(
                        "a list takes no `{}`; to use one entry, write --resource URI or --prompt NAME",
                        excerpt(word, 60)
                    );
                }
                let is_plain = self.arguments.is_none() && self.files.is_empty() && self.save.is_none();
                ensure!(
                    is_plain,
                    "--arguments, --from-file and --save go with a tool, --resource, --prompt or --method"
                );
            }
            _ => {}
        }
        Ok((action, words))
    }
}

//! `mcp-lab chat`.

mod answer;
mod commands;
mod completion;
mod forms;
mod keyboard;
mod markdown;
mod recent;
mod screen;
mod setup;

use std::cell::Cell;
use std::convert::Infallible;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::bail;
use jiff::tz::TimeZone;
use tokio::sync::mpsc::Receiver;

use super::connect::ConnectArgs;
use super::signals::{INTERRUPT, Listener};
use super::{Context, Signals, Status};
use crate::chat::{Briefing, Host, Manager, News, Notice, Place, Question, State, TurnError};
use crate::transport::Recorder;
use answer::Secrets;
use completion::Completions;
use keyboard::{Input, Keyboard, Purpose};
use recent::Recent;
use screen::{BOLD, Screen};

pub const SIGNALS: Signals = Signals::CommandTakesCtrlC;

const LOG: &str = "logs/mcp_interactions.log";
const HISTORY: &str = "logs/chat_history.txt";
const NO_KEY: &str = "there is no API key, so the model cannot answer. Create one at platform.claude.com, put \
    ANTHROPIC_API_KEY=… in a file named .env here, and start again. Commands such as /tools and /call work without it";

/// Chat with Claude, which works through MCP servers
///
/// Without --config the servers are the room reservations, and the official Filesystem and Git
/// servers in sandbox/chatbot_workspace. The key is read from ANTHROPIC_API_KEY, in the
/// environment or in .env. Every MCP exchange is added to logs/mcp_interactions.log.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Use exactly the servers in this `mcpServers` JSON file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The model [default: ANTHROPIC_MODEL, or claude-haiku-5-5]
    #[arg(long, value_name = "ID")]
    model: Option<String>,

    /// Run tools that change things without asking
    #[arg(long, short)]
    yes: bool,

    /// How long a tool may take
    #[arg(long, value_name = "SECONDS", default_value = "90", value_parser = super::parse_seconds)]
    timeout: Duration,

    #[command(flatten, next_help_heading = "Servers at a URL")]
    connect: ConnectArgs,
}

const EXAMPLES: &str = "\
Examples:
  mcp-lab chat                        then type: reserva una sala para mañana a las 3
  mcp-lab chat --config mcp.json      chat with your own servers
  echo \"create a README and commit it\" | mcp-lab chat --yes";

/// What the prompt and the servers' news share.
struct Chat {
    screen: Screen,
    manager: Manager,
    completions: Completions,
    recorder: Recorder,
    recent: Recent,
    zone: TimeZone,
    /// Whether the model has been given its tools.
    has_begun: Cell<bool>,
    /// Whether the model has answered a message. `None` until one is sent.
    has_answered: Cell<Option<bool>>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    context.files().adds_to("the log", Some(Path::new(LOG)))?;
    context.files().adds_to("the history", Some(Path::new(HISTORY)))?;
    let environment = context.environment()?;
    let zone = super::serve::time_zone(environment)?;
    let (specs, place) = setup::servers(&args, context)?;
    let host = setup::host(&args, Briefing { zone: zone.clone(), place: place.clone() }, context)?;
    let recorder = context.recorder(Some(Path::new(LOG)))?;
    let recent = Recent::of(&recorder);

    let (completions, redactor) = (Completions::default(), context.redactor().clone());
    let (keyboard, terminal) = Keyboard::open(Path::new(HISTORY), completions.clone(), redactor.clone())?;
    let secrets = Secrets::new(redactor);
    let screen = Screen::new(keyboard, terminal, secrets, args.yes);

    let (manager, mut notices, questions) = Manager::start(specs, &recorder, args.timeout);
    let chat = Chat {
        screen,
        manager,
        completions,
        recorder,
        recent,
        zone,
        has_begun: false.into(),
        has_answered: None.into(),
    };
    chat.greet(host.as_ref(), &place);
    let status = tokio::select! {
        biased;
        never = chat.listen(&mut notices) => match never {},
        never = chat.put_questions(questions) => match never {},
        status = chat.converse(host) => status,
    };
    std::iter::from_fn(|| notices.try_recv().ok()).for_each(|notice| chat.hear(notice));
    chat.manager.close().await;
    status
}

impl Chat {
    fn greet(&self, host: Option<&Host>, place: &Place) {
        if self.screen.is_interactive() {
            let model = self.screen.brief(host.map_or("no model", Host::model), 80);
            self.screen.aside(&format!("{BOLD}mcp-lab chat{BOLD:#} · {model}\n"));
            let names: Vec<_> = self.manager.servers().map(|(spec, _)| spec.log_name.as_str()).collect();
            self.screen.note(format!("Servers: {}", if names.is_empty() { "none".into() } else { names.join(", ") }));
            if let Place::Workspace(path) = place {
                self.screen.note(format!("Workspace: {}", path.display()));
            }
            self.screen.note("/help lists the commands; salir, exit or Ctrl-D leaves.");
        }
        if host.is_none() {
            self.screen.warn(NO_KEY);
        }
    }

    async fn converse(&self, mut host: Option<Host>) -> anyhow::Result<Status> {
        let interactive = self.screen.is_interactive();
        let mut signals = Listener::new()?;
        loop {
            if interactive {
                self.screen.aside("\n");
            }
            let input = tokio::select! {
                input = async { self.screen.take_keyboard().await.read("> ", Purpose::Message).await } => input,
                // On a terminal the editor hears Ctrl-C as a key.
                signal = signals.next(), if !interactive => return Ok(Status::Code(128 + signal)),
            };
            let line = match &input {
                Input::Line(line) => line.trim(),
                Input::Interrupt => {
                    self.screen.note("To leave, type salir or exit, or press Ctrl-D.");
                    continue;
                }
                Input::End => return Ok(self.final_status()),
                Input::Failed(why) => bail!("the input could not be read: {why}"),
            };
            if ["salir", "exit", "quit"].contains(&line.trim_start_matches('/').to_lowercase().as_str()) {
                return Ok(self.final_status());
            }
            if interactive {
                // A second Ctrl-C, meant for the last turn, must not end this one.
                signals = Listener::new()?;
            }
            tokio::select! {
                () = self.respond(line, host.as_mut()) => self.screen.rest(),
                signal = signals.next() => {
                    self.screen.interrupted();
                    if !interactive || signal != INTERRUPT {
                        return Ok(Status::Code(128 + signal));
                    }
                }
            }
        }
    }

    /// A script that pipes messages in must be able to tell that none was answered.
    fn final_status(&self) -> Status {
        if !self.screen.is_interactive() && self.has_answered.get() == Some(false) {
            Status::CouldNotRun
        } else {
            Status::Fine
        }
    }

    async fn respond(&self, line: &str, host: Option<&mut Host>) {
        if line.is_empty() {
            return;
        }
        if let Some((name, rest)) = commands::split(line) {
            return self
                .run_command(name, rest, host)
                .await
                .unwrap_or_else(|error| self.screen.error(format!("{error:#}")));
        }
        self.has_answered.set(self.has_answered.get().or(Some(false)));
        let Some(host) = host else {
            return self.screen.error("that was not sent: set ANTHROPIC_API_KEY and start again, or see /help");
        };
        if host.catalogue().is_none() {
            self.wait_for_servers("").await;
            self.has_begun.set(true);
        }
        match host.ask(line, &self.manager, &self.screen).await {
            Ok(()) => self.has_answered.set(Some(true)),
            Err(TurnError::Interrupted) => self.screen.interrupted(),
            Err(error) => self.screen.error(error),
        }
    }

    /// For the server of this name, or else for all.
    async fn wait_for_servers(&self, name: &str) {
        let starting = self.manager.servers().filter(|(_, state)| matches!(state, State::Starting));
        let names: Vec<_> = starting.map(|(spec, _)| spec.name.as_str()).collect();
        if !names.is_empty() {
            self.screen.busy(&format!("waiting for {} to start", names.join(", ")));
            self.manager.settle(name).await;
        }
    }

    async fn listen(&self, notices: &mut Receiver<Notice>) -> Infallible {
        while let Some(notice) = notices.recv().await {
            self.hear(notice);
        }
        std::future::pending().await
    }

    fn hear(&self, Notice { server, news }: Notice) {
        match news {
            News::Ready => self.completions.offer(self.manager.catalogue_so_far()),
            News::Failed(why) => self.screen.warn(format!("{server} is not available: {why}")),
            News::Restarting => self.screen.note(format!("{server} has stopped; starting it again")),
            News::Waiting(why) => self.screen.note(format!("{server}: {why}")),
            News::Progress(progress) => self.screen.still_busy(&self.recorder.redact(&progress)),
            News::Warning(text) => {
                self.screen.warn(format!("{server}: {}", self.screen.brief(&self.recorder.redact(&text), 300)));
            }
            News::ToolsChanged if self.has_begun.get() => {
                self.screen.note(format!("{server} has changed its tools; the model gets the new ones after /clear"));
            }
            News::ToolsChanged => {}
        }
    }

    async fn put_questions(&self, mut questions: Receiver<Question>) -> Infallible {
        while let Some(Question { server, form, answer }) = questions.recv().await {
            if answer.is_closed() {
                continue;
            }
            let filled = forms::fill(&self.screen, &server, &form).await;
            if answer.send(filled).is_err() {
                self.screen.note(format!("{server} was no longer waiting for that answer"));
            }
        }
        std::future::pending().await
    }
}

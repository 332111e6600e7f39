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
mod state;

use std::path::Path;

use anyhow::bail;

use super::signals::{INTERRUPT, Listener};
use super::{Context, Signals, Status};
use crate::chat::api::ApiError;
use crate::chat::{Host, Manager, Place, Surroundings, TurnError};
use crate::report::kit::style::BOLD;
use completion::Completions;
use keyboard::{Input, Keyboard, Purpose};
use recent::Recent;
use screen::Screen;
pub use setup::Args;
use state::{Chat, LOG};

pub const SIGNALS: Signals = Signals::CommandTakesCtrlC;

const HISTORY: &str = "logs/chat_history.txt";
const NO_KEY: &str = "there is no API key, so the model cannot answer. Create one at platform.claude.com, put \
    ANTHROPIC_API_KEY=… in a file named .env here, and start again. Commands such as /tools and /call work without it";

/// How many messages were meant for the model, and how many it answered.
#[derive(Default)]
struct Tally {
    asked: usize,
    answered: usize,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    context.files().adds_to("the log", Some(Path::new(LOG)))?;
    context.files().adds_to("the history", Some(Path::new(HISTORY)))?;
    let environment = context.environment()?;
    let zone = super::serve::time_zone(environment)?;
    let (specs, place) = setup::servers(&args, context)?;
    let host = setup::host(&args, Surroundings { zone: zone.clone(), place: place.clone() }, context)?;
    let recorder = context.recorder(Some(Path::new(LOG)))?;
    let recent = Recent::of(&recorder);

    let (completions, redactor) = (Completions::default(), context.redactor().clone());
    let (keyboard, terminal) = Keyboard::open(Path::new(HISTORY), completions.clone(), redactor.clone())?;
    let screen = Screen::new(keyboard, terminal, redactor, args.yes);

    let (manager, mut notices, questions) = Manager::start(specs, &recorder);
    let chat = Chat { screen, manager, completions, recorder, recent, zone, has_begun: false.into() };
    chat.greet(host.as_ref(), &place);
    let status = tokio::select! {
        biased;
        never = chat.show_notices(&mut notices) => match never {},
        never = chat.put_questions(questions) => match never {},
        status = chat.converse(host) => status,
    };
    while let Ok(notice) = notices.try_recv() {
        chat.show_notice(notice);
    }
    chat.manager.close().await;
    status
}

impl Chat {
    fn greet(&self, host: Option<&Host>, place: &Place) {
        if self.screen.is_interactive() {
            let model = self.screen.excerpt(host.map_or("no model", Host::model), 80);
            self.screen.eprint(&format!("{BOLD}mcp-lab chat{BOLD:#} · {model}\n"));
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
        let mut tally = Tally::default();
        loop {
            if interactive {
                self.screen.eprint("\n");
            }
            let input = tokio::select! {
                input = async { self.screen.take_keyboard().await.read("> ", Purpose::Message).await } => input,
                // On a terminal the editor reads Ctrl-C as a key, not as a signal.
                signal = signals.next(), if !interactive => return Ok(Status::Code(128 + signal)),
            };
            let line = match &input {
                Input::Line(line) => line.trim(),
                Input::Interrupt => {
                    self.screen.note("To leave, type salir or exit, or press Ctrl-D.");
                    continue;
                }
                Input::End => break,
                Input::Failed(why) => bail!("the input could not be read: {why}"),
            };
            if ["salir", "exit", "quit"].contains(&line.trim_start_matches('/').to_lowercase().as_str()) {
                break;
            }
            if interactive {
                // A new listener forgets a second Ctrl-C that was meant for the last turn.
                signals = Listener::new()?;
            }
            tokio::select! {
                () = self.respond(line, host.as_mut(), &mut tally) => self.screen.end_output(),
                signal = signals.next() => {
                    self.screen.interrupted();
                    if !interactive || signal != INTERRUPT {
                        return Ok(Status::Code(128 + signal));
                    }
                }
            }
        }
        // A script that pipes messages in must be able to tell that none was answered.
        Ok(if !interactive && tally.asked > 0 && tally.answered == 0 { Status::CouldNotRun } else { Status::Fine })
    }

    async fn respond(&self, line: &str, host: Option<&mut Host>, tally: &mut Tally) {
        if line.is_empty() {
            return;
        }
        if let Some((name, rest)) = commands::split(line) {
            if let Err(error) = self.run_command(name, rest, host).await {
                self.screen.error(format!("{error:#}"));
            }
            return;
        }
        tally.asked += 1;
        let Some(host) = host else {
            return self.screen.error("that was not sent: set ANTHROPIC_API_KEY and start again, or see /help");
        };
        if host.catalogue().is_none() {
            self.wait_for_servers("").await;
            self.has_begun.set(true);
        }
        match host.ask(line, &self.manager, &self.screen).await {
            Ok(()) => tally.answered += 1,
            Err(TurnError::Interrupted) => self.screen.interrupted(),
            Err(error @ TurnError::Api(ApiError::UnknownModel(_))) => {
                self.screen.error(format!("{error}; choose another with --model or ANTHROPIC_MODEL"));
            }
            Err(error) => self.screen.error(error),
        }
    }
}

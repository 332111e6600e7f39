//! `mcp-lab chat`.

mod answer;
mod commands;
mod completion;
mod forms;
mod keyboard;
mod markdown;
mod offers;
mod recent;
mod resume;
mod screen;
mod setup;
mod state;
mod tools;
mod words;

use std::path::Path;

use anyhow::bail;

use super::signals::{INTERRUPT, Listener};
use super::{Context, Signals, Status};
use crate::chat::{Host, Manager, Place, Question, Surroundings, TurnError};
use crate::report::kit::style::BOLD;
use crate::sys::lang::{Lang, tell};
use completion::Completions;
use keyboard::{Input, Keyboard, Purpose};
use recent::Recent;
use screen::Screen;
pub use setup::Args;
use state::Chat;

pub const SIGNALS: Signals = Signals::CommandTakesCtrlC;

const HISTORY: &str = "logs/chat_history.txt";

/// How many messages were meant for the model, and how many it answered.
#[derive(Default)]
struct Tally {
    asked: usize,
    answered: usize,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let lang = args.language.speak(context)?;
    context.files().adds_to(lang.pick("the log", "el registro"), Some(&args.transcript))?;
    context.files().adds_to(lang.pick("the history", "el historial"), Some(Path::new(HISTORY)))?;
    context
        .files()
        .replaces(lang.pick("the conversation", "la conversación"), Some(Path::new(resume::CONVERSATION)))?;
    let resumed = args.resume.then(resume::load).transpose()?;
    let environment = context.environment()?;
    let zone = super::serve::time_zone(environment)?;
    let (specs, place) = setup::servers(&args, context)?;
    let host = setup::host(&args, Surroundings { zone: zone.clone(), place: place.clone() }, resumed, context)?;
    let recorder = context.recorder(Some(&args.transcript))?;
    let recent = Recent::of(&recorder);

    let (completions, redactor) = (Completions::default(), context.redactor().clone());
    let (keyboard, terminal) = Keyboard::open(Path::new(HISTORY), completions.clone(), redactor)?;
    let screen = Screen::new(keyboard, terminal, args.yes);

    let (manager, mut notices, forms) = Manager::start(specs, &recorder);
    let chat = Chat {
        screen,
        manager,
        completions,
        recorder,
        transcript: args.transcript,
        recent,
        zone,
        has_begun: false.into(),
    };
    chat.greet(host.as_ref(), &place);
    let status = tokio::select! {
        biased;
        never = chat.show_notices(&mut notices) => match never {},
        never = chat.put_forms(forms) => match never {},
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
            let model =
                self.screen.excerpt(host.map_or(Lang::spoken().pick("no model", "sin modelo"), Host::model), 80);
            self.screen.eprint(&format!("{BOLD}mcp-lab chat{BOLD:#} · {model}\n"));
            let names: Vec<_> = self.manager.servers().map(|(spec, _)| spec.log_name.as_str()).collect();
            let names = if names.is_empty() { tell!("none", "ninguno") } else { names.join(", ") };
            self.screen.note(tell!("Servers: {names}", "Servidores: {names}"));
            if let Place::Workspace(path) = place {
                self.screen.note(tell!("Workspace: {path}", "Espacio de trabajo: {path}", path = path.display()));
            }
            self.screen.note(tell!(
                "/help lists the commands; salir, exit or Ctrl-D leaves.",
                "/ayuda muestra los comandos; para terminar, escriba salir o pulse Ctrl-D."
            ));
        }
        match host {
            Some(host) => host.resumed().into_iter().for_each(|saved| self.remind_of(saved)),
            None => self.screen.warn(tell!(
                "there is no API key, so the model cannot answer. Create one at platform.claude.com, put \
                 ANTHROPIC_API_KEY=… in a file named .env here, and start again. Commands such as /tools and /call \
                 work without it",
                "no hay clave de API, así que el modelo no puede responder. Cree una en platform.claude.com, escriba \
                 ANTHROPIC_API_KEY=… en un archivo llamado .env en esta carpeta e inicie de nuevo. Los comandos como \
                 /tools y /call funcionan sin ella"
            )),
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
                    self.screen.note(tell!(
                        "To leave, type salir or exit, or press Ctrl-D.",
                        "Para terminar, escriba salir o exit, o pulse Ctrl-D."
                    ));
                    continue;
                }
                Input::End => break,
                Input::Failed(why) => {
                    bail!(tell!("the input could not be read: {why}", "no se pudo leer la entrada: {why}"))
                }
            };
            if ["salir", "exit", "quit"].contains(&line.trim_start_matches('/').to_lowercase().as_str()) {
                break;
            }
            if interactive {
                // A new listener forgets a second Ctrl-C that was meant for the last turn.
                signals = Listener::new()?;
            }
            let asked = tally.asked;
            let signal = tokio::select! {
                () = self.respond(line, host.as_mut(), &mut tally) => None,
                signal = signals.next() => Some(signal),
            };
            self.screen.end_output();
            if let Some(host) = host.as_mut().filter(|_| tally.asked > asked) {
                self.save(host);
            }
            if let Some(signal) = signal {
                self.screen.interrupted();
                if !interactive || signal != INTERRUPT {
                    return Ok(Status::Code(128 + signal));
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
        let outcome = match words::split(line) {
            None => self.ask(async { Ok(Question::typed(line)) }, host, tally).await,
            Some((name, rest)) if name.eq_ignore_ascii_case("/prompt") => {
                self.ask(self.prompt(rest), host, tally).await
            }
            Some((name, rest)) => self.run_command(name, rest, host).await,
        };
        if let Err(error) = outcome {
            self.screen.error(format!("{error:#}"));
        }
    }

    async fn ask(
        &self,
        question: impl Future<Output = anyhow::Result<Question>>,
        host: Option<&mut Host>,
        tally: &mut Tally,
    ) -> anyhow::Result<()> {
        tally.asked += 1;
        let question = question.await?;
        let Some(host) = host else {
            bail!(tell!(
                "that was not sent: set ANTHROPIC_API_KEY and start again, or see /help",
                "eso no se envió: defina ANTHROPIC_API_KEY e inicie de nuevo, o consulte /ayuda"
            ));
        };
        self.wait_for_servers("").await;
        self.has_begun.set(true);
        match host.ask(question, &self.manager, &self.screen).await {
            Ok(()) => tally.answered += 1,
            Err(TurnError::Interrupted) => self.screen.interrupted(),
            Err(error) => self.screen.error(error),
        }
        Ok(())
    }
}

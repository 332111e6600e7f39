//! What the prompt and the commands share, and how it reacts to what the servers say unasked.

use std::cell::Cell;
use std::convert::Infallible;
use std::path::PathBuf;

use jiff::tz::TimeZone;
use tokio::sync::mpsc::Receiver;

use super::completion::Completions;
use super::forms;
use super::recent::Recent;
use super::screen::Screen;
use crate::chat::{FormRequest, Manager, Notice, NoticeKind, State};
use crate::sys::lang::tell;
use crate::transport::Recorder;

pub const LOG: &str = "logs/mcp_interactions.log";

pub struct Chat {
    pub screen: Screen,
    pub manager: Manager,
    pub completions: Completions,
    pub recorder: Recorder,
    pub transcript: PathBuf,
    pub recent: Recent,
    pub zone: TimeZone,
    /// Whether the model has been given its tools.
    pub has_begun: Cell<bool>,
}

impl Chat {
    /// Waits for the server of this name. With any other name, waits for all.
    pub async fn wait_for_servers(&self, name: &str) {
        let starting = self.manager.servers().filter(|(_, state)| matches!(state, State::Starting));
        let names: Vec<_> = starting.map(|(spec, _)| spec.name.as_str()).collect();
        if !names.is_empty() {
            self.screen.spin(&tell!(
                "waiting for {names} to start",
                "esperando el inicio de {names}",
                names = names.join(", ")
            ));
        }
        self.manager.settle(name).await;
    }

    pub async fn show_notices(&self, notices: &mut Receiver<Notice>) -> Infallible {
        while let Some(notice) = notices.recv().await {
            self.show_notice(notice);
        }
        std::future::pending().await
    }

    pub fn show_notice(&self, Notice { server, kind }: Notice) {
        match kind {
            NoticeKind::Ready => self.completions.offer(self.manager.catalogue()),
            NoticeKind::Failed(why) => {
                self.screen.warn(tell!("{server} is not available: {why}", "{server} no está disponible: {why}"))
            }
            NoticeKind::Restarting => self
                .screen
                .note(tell!("{server} has stopped; starting it again", "{server} se detuvo; se inicia de nuevo")),
            NoticeKind::Waiting(why) => self.screen.note(format!("{server}: {why}")),
            NoticeKind::Progress(progress) => self.screen.update_spinner(&self.recorder.redact(&progress)),
            NoticeKind::Task(status) if self.screen.is_interactive() => {
                self.screen.update_spinner(&self.recorder.redact(&status));
            }
            NoticeKind::Task(status) => self.screen.note(self.screen.excerpt(&self.recorder.redact(&status), 300)),
            NoticeKind::Warning(text) => {
                self.screen.warn(format!("{server}: {}", self.screen.excerpt(&self.recorder.redact(&text), 300)));
            }
            NoticeKind::ToolsChanged if self.has_begun.get() => {
                self.screen.note(tell!(
                    "{server} has changed its tools; the model gets them by your next message",
                    "{server} cambió sus herramientas; el modelo las tendrá a más tardar con su próximo mensaje"
                ));
            }
            NoticeKind::ToolsChanged => {}
        }
    }

    pub async fn put_forms(&self, mut requests: Receiver<FormRequest>) -> Infallible {
        while let Some(FormRequest { server, form, answer }) = requests.recv().await {
            if answer.is_closed() {
                continue;
            }
            let filled = forms::fill(&self.screen, &server, &form).await;
            if answer.send(filled).is_err() {
                self.screen.note(tell!(
                    "{server} was no longer waiting for that answer",
                    "{server} ya no esperaba esa respuesta"
                ));
            }
        }
        std::future::pending().await
    }
}

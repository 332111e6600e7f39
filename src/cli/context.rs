//! What every command shares: settings, known secrets, and the files in use.

use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock};

use anyhow::{Context as _, anyhow};

use super::file_guard::{DOTENV, FileGuard};
use super::output;
use super::transcripts::{Growth, TranscriptFile};
use crate::config::{CREDENTIALS, Environment};
use crate::reservations::DATA_FILES;
use crate::sys::{files, lock};
use crate::transcript::{Record, Redactor};
use crate::transport::{LogFile, Recorder};

#[derive(Default)]
pub struct Context {
    environment: OnceLock<Result<Environment, String>>,
    redactor: Mutex<Redactor>,
    files: Mutex<FileGuard>,
}

impl Context {
    /// The real environment over `./.env`. It is read on first use, so that a broken `.env`
    /// stops only the commands that need it.
    pub fn environment(&self) -> anyhow::Result<&Environment> {
        let loaded = self.environment.get_or_init(|| {
            let environment = load_environment().map_err(|error| format!("{error:#}"))?;
            for credential in CREDENTIALS.into_iter().filter_map(|name| environment.get(name)) {
                self.teach(|redactor| redactor.add_secret(credential));
            }
            Ok(environment)
        });
        loaded.as_ref().map_err(|cause| anyhow!("{cause}"))
    }

    pub fn files(&self) -> MutexGuard<'_, FileGuard> {
        lock(&self.files)
    }

    /// The reservation files, which a server of ours reads and writes.
    pub fn uses_data_folder(&self) -> anyhow::Result<()> {
        let folder = self.environment()?.data_folder();
        DATA_FILES.iter().try_for_each(|name| self.files().server_keeps(&folder.join(name)))
    }

    /// Adds to what is redacted from errors, and from the recorders made after this.
    pub fn teach(&self, lesson: impl FnOnce(&mut Redactor)) {
        lesson(&mut lock(&self.redactor));
    }

    pub fn redactor(&self) -> Redactor {
        lock(&self.redactor).clone()
    }

    pub fn redact(&self, text: &str) -> String {
        lock(&self.redactor).text(text)
    }

    pub fn redact_command_line(&self, line: &str) -> String {
        lock(&self.redactor).command_line(line)
    }

    /// A recorder that appends to `log`, if one is given. Make it after the targets, so that it
    /// knows their credentials.
    pub fn recorder(&self, log: Option<&Path>) -> anyhow::Result<Recorder> {
        self.environment()?;
        let recorder = Recorder::new(self.redactor());
        if let Some(path) = log {
            let name = path.display().to_string();
            let file = LogFile::append_to(path).with_context(|| format!("the log {name} could not be opened"))?;
            recorder.write_to(file, move |error| output::warn(format!("recording to {name} has stopped: {error}")));
        }
        Ok(recorder)
    }

    /// Reads a whole transcript, for a command that will parse all of it.
    pub fn read_transcript(&self, path: &Path) -> anyhow::Result<Vec<Record>> {
        self.files().reads(path)?;
        TranscriptFile::open(path, self)?.hold(Growth::PARSED)
    }
}

fn load_environment() -> anyhow::Result<Environment> {
    // Python users often name a virtual environment's folder `.env`.
    let path = Path::new(DOTENV);
    let text = if path.is_file() { files::read_text(path).context(".env could not be read")? } else { String::new() };
    let real =
        std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    Ok(Environment::new(real, &text)?)
}

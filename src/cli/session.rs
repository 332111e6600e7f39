//! The part of `mcp-lab conform` that runs scripted sessions.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, bail, ensure};
use tokio_util::sync::CancellationToken;

use super::Context;
use super::transcripts::{Redaction, TranscriptFile, is_transcript};
use crate::client::{self, Client};
use crate::config::CREDENTIALS;
use crate::mcp::Revision;
use crate::net::url::looks_like_url;
use crate::script::{self, Outcome, Recorded, Session, Snapshot, Updating, Verdict, builtin};
use crate::sys::files;
use crate::transcript::select::{Run, Selection};
use crate::transport::{Recorder, Target};

#[derive(clap::Args)]
#[command(next_help_heading = "Sessions")]
pub struct SessionArgs {
    /// Run these scripts, folders of scripts or transcripts; `builtin` is the reservation server's suite
    #[arg(long = "session", value_name = "FILE", num_args = 1..)]
    pub sessions: Vec<PathBuf>,

    /// Accept changed answers into the scripts' snapshots
    #[arg(long, requires = "sessions")]
    update: bool,

    /// Let sessions call tools that are not marked read-only
    #[arg(long, requires = "sessions")]
    allow_writes: bool,

    /// Of the servers in a transcript, send again what this one was sent
    #[arg(long, value_name = "NAME", requires = "sessions")]
    from_server: Option<String>,

    /// Of the runs in a transcript, send this one again: its number from 1, `last` or `all`
    #[arg(long, value_name = "RUN", requires = "sessions")]
    from_run: Option<Run>,
}

/// The sessions that the user named, read and found sound.
pub struct Sessions {
    named: Vec<Session>,
    allows_writes: bool,
    updating: Updating,
}

/// The server that sessions run against.
pub struct Setup<'a> {
    pub target: &'a Target,
    /// Its name in the transcript.
    pub server: &'a str,
    pub recorder: &'a Recorder,
    /// For scripts that name none. `None` finds the server's era.
    pub revision: Option<Revision>,
    pub timeout: Duration,
    pub start_timeout: Duration,
    /// It is the built-in server, on data that is thrown away.
    pub is_scratch: bool,
    pub interrupted: &'a CancellationToken,
}

/// How the sessions went, and what they did not check.
#[derive(Default)]
pub struct Ran {
    pub outcomes: Vec<Outcome>,
    pub notes: Vec<String>,
    /// Why a pass would say too much.
    pub incomplete: Option<String>,
}

impl SessionArgs {
    pub fn load(&self, context: &Context) -> anyhow::Result<Sessions> {
        let mut named = Vec::new();
        for path in &self.sessions {
            if path.as_os_str() == "builtin" {
                named.extend(builtin::all());
                continue;
            }
            // A shell's `*` takes in the snapshots too.
            for path in files_at(path)?.iter().filter(|path| !Snapshot::is_one(path)) {
                named.push(self.read(path, context)?);
            }
        }
        ensure!(named.is_empty() == self.sessions.is_empty(), "--session takes a script, not the snapshot beside it");
        let updating = match (context.environment()?.is_ci(), self.update) {
            (true, _) => Updating::Nothing,
            (false, true) => Updating::Everything,
            (false, false) => Updating::NewSteps,
        };
        Ok(Sessions { named, allows_writes: self.allow_writes, updating })
    }

    fn read(&self, path: &Path, context: &Context) -> anyhow::Result<Session> {
        let name = path.display();
        if !is_yaml(path) && is_transcript(path) {
            let selection = Selection { server: self.from_server.clone(), run: self.from_run };
            let recorded = Recorded::new(
                &TranscriptFile::open(path, context)?.redacting(Redaction::OtherPrograms).one(&selection, "--from-")?,
            );
            ensure!(recorded.has_requests(), "{name} holds no request that was answered, other than an opening");
            return Ok(Session::of_recording(path, recorded));
        }
        context.files().reads(path)?;
        context.files().replaces("the snapshot", Some(&Snapshot::path_for(path)))?;
        let text = files::read_text(path);
        if text.is_err() && looks_like_url(&path.to_string_lossy()) {
            bail!("`{name}` was taken for a session; put the server's URL before --session");
        }
        let mut session = Session::of_script(path, &text.with_context(|| format!("{name} could not be read"))?)?;
        for (variable, line) in &session.script.environment {
            let bare = variable.strip_prefix("env.").unwrap_or(variable);
            let is_ours = CREDENTIALS.iter().any(|ours| ours.eq_ignore_ascii_case(bare));
            ensure!(!is_ours, "{name}, line {line}: {bare} is mcp-lab's own credential, and no script may send it");
            let value = context.environment()?.get(bare);
            let value = value.with_context(|| {
                format!("{name}, line {line}: {bare} is not set; set it in the environment or in .env")
            })?;
            context.redactor().learn(bare, value);
            session.environment.push((variable.clone(), value.into()));
        }
        Ok(session)
    }
}

impl Sessions {
    pub fn are_named(&self) -> bool {
        !self.named.is_empty()
    }

    /// Runs the named sessions. With none, it runs as much of the built-in suite as the server is fit for.
    pub async fn run(&self, setup: &Setup<'_>) -> anyhow::Result<Ran> {
        let &Setup { target, server, recorder, revision, timeout, start_timeout, is_scratch, interrupted } = setup;
        let options = client::Options { revision, timeout, start_timeout, ..client::Options::default() };
        let default = match (self.are_named(), is_scratch) {
            (false, true) => builtin::all(),
            (false, false) if is_our_deployment(setup, &options).await => builtin::read_only(),
            _ => Vec::new(),
        };
        let allows_writes = self.allows_writes || is_scratch;
        let (updating, interrupted) = (self.updating, interrupted.clone());
        let setup = script::Setup { target, server, recorder, options, allows_writes, updating, interrupted };
        let mut ran = Ran::default();
        for session in self.named.iter().chain(&default).take_while(|_| !setup.interrupted.is_cancelled()) {
            let outcomes = Box::pin(script::run(session, &setup)).await?;
            ran.add(session, outcomes, setup.interrupted.is_cancelled());
        }
        Ok(ran)
    }
}

impl Ran {
    fn add(&mut self, session: &Session, outcomes: Vec<Outcome>, was_interrupted: bool) {
        let with = |verdict| outcomes.iter().filter(move |outcome| outcome.verdict == verdict);
        // A failure or an interruption explains the skips after it. Others would go unnoticed.
        if !was_interrupted && with(Verdict::Fail).next().is_none() {
            self.notes.extend(
                with(Verdict::Skip).map(|it| format!("{}: {} was skipped: {}", it.session, it.step, it.message)),
            );
        }
        if session.left_out > 0 {
            self.notes.push(format!(
                "{}: requests not sent again, as they subscribe, are malformed or had no answer: {}",
                session.script.name, session.left_out
            ));
        }
        if let Some(first) = with(Verdict::Withheld).next() {
            let others = with(Verdict::Withheld).count() - 1;
            let others = if others == 0 { String::new() } else { format!(", like {others} more,") };
            self.incomplete = Some(format!(
                "the step `{}` of {}{others} was skipped: it holds a hidden value, which is never sent. A script takes \
                 such a value from ${{env.NAME}}, and `mcp-lab script` makes one from a transcript",
                first.step, session.file
            ));
        }
        self.outcomes.extend(outcomes);
    }
}

/// The program that ours succeeds has the same name, but not all of its tools.
async fn is_our_deployment(setup: &Setup<'_>, options: &client::Options) -> bool {
    let Target::Http(_) = setup.target else { return false };
    let Ok(client) = Client::connect(setup.target, setup.recorder, setup.server, options.clone()).await else {
        return false;
    };
    let is_ours = client.server().name == "meeting-room-reservations"
        && client.list_tools().await.is_ok_and(|tools| tools.iter().any(|tool| tool.name() == "find_available_rooms"));
    client.close().await;
    is_ours
}

/// The scripts in a folder, by name, or else the path itself.
fn files_at(path: &Path) -> anyhow::Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = path.read_dir().with_context(|| format!("{} could not be read", path.display()))?;
    let mut scripts: Vec<_> = entries.flatten().map(|entry| entry.path()).filter(|path| is_yaml(path)).collect();
    ensure!(!scripts.is_empty(), "the folder {} holds no .yaml script", path.display());
    scripts.sort();
    Ok(scripts)
}

fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml"))
}

//! Results go to stdout or a file; progress, warnings and errors to stderr.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::ColorChoice;
use anstyle::{AnsiColor, Style};
use anyhow::{Context as _, ensure};

use crate::sys::{files, text};

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Where a result goes. Styles reach only a terminal that wants them. The caller has made outside text printable.
pub enum Destination<'a> {
    Stdout,
    File(&'a Path, File),
}

impl<'a> Destination<'a> {
    pub fn open(out: Option<&'a Path>) -> anyhow::Result<Self> {
        let Some(path) = out else { return Ok(Self::Stdout) };
        let file = files::create_folder_of(path).and_then(|()| File::create(path));
        Ok(Self::File(path, file.with_context(|| format!("{} could not be written", path.display()))?))
    }

    /// `false` if the reader has gone, as after `| head`. That is no error.
    pub fn write(&mut self, text: &str) -> anyhow::Result<bool> {
        let plain = || match text::is_printable(text) {
            true => Cow::Borrowed(text),
            false => anstream::adapter::strip_str(text).to_string().into(),
        };
        if let Self::File(path, file) = self {
            let written = file.write_all(plain().as_bytes());
            return written.map(|()| true).with_context(|| format!("{} could not be written", path.display()));
        }
        let mut stdout = anstream::stdout().lock();
        let written = match stdout.current_choice() {
            // The stream would strip the styles itself, but byte by byte and with a write for each line.
            ColorChoice::Never => io::stdout().write_all(plain().as_bytes()),
            _ => stdout.write_all(text.as_bytes()),
        };
        match written.and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(false),
            written => written.map(|()| true).context("stdout could not be written"),
        }
    }
}

/// Writes a result to `out`, or else to stdout.
pub fn deliver(result: &str, out: Option<&Path>) -> anyhow::Result<()> {
    Destination::open(out)?.write(result).map(drop)
}

pub fn print(result: &str) -> anyhow::Result<()> {
    deliver(result, None)
}

/// A capture or a recording cannot be made again, so no output may replace an input, or another output.
pub fn protect(inputs: &[Option<&PathBuf>], outputs: &[(&str, &Option<PathBuf>)]) -> anyhow::Result<()> {
    let identity = |path: &PathBuf| path.canonicalize().or_else(|_| std::path::absolute(path)).ok();
    let mut used: Vec<_> = inputs.iter().copied().flatten().map(identity).collect();
    for (flag, path) in outputs.iter().filter_map(|(flag, path)| Some((flag, path.as_ref()?))) {
        let is_free = !used.contains(&identity(path));
        ensure!(is_free, "{flag} would replace {}, which this command also uses; choose another name", path.display());
        used.push(identity(path));
    }
    Ok(())
}

/// Indented JSON with a final newline, and with nothing in it that could steer a terminal.
pub fn json(value: &serde_json::Value) -> String {
    text::printable(&format!("{value:#}\n")).into_owned()
}

/// Progress or a hint.
pub fn note(message: impl Display) {
    to_stderr("", Style::new(), &message);
}

pub fn warn(message: impl Display) {
    to_stderr("warning: ", AnsiColor::Yellow.on_default().bold(), &message);
}

pub fn error(message: impl Display) {
    to_stderr("error: ", AnsiColor::Red.on_default().bold(), &message);
}

fn to_stderr(label: &str, style: Style, message: &dyn Display) {
    let line = format!("{style}{label}{style:#}{}\n", text::printable(&message.to_string()));
    // With stderr gone there is nobody left to tell.
    let _ = anstream::stderr().write_all(line.as_bytes());
}

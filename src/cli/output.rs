//! Results go to stdout or a file; progress, warnings and errors to stderr.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::Context as _;

use crate::sys::{files, text};

/// Writes a result to `out`, or else to stdout. Styles reach only a terminal that wants them.
/// The caller has made outside text printable.
pub fn deliver(result: &str, out: Option<&Path>) -> anyhow::Result<()> {
    let Some(path) = out else { return print(result) };
    files::create_folder_of(path)
        .and_then(|()| std::fs::write(path, anstream::adapter::strip_str(result).to_string()))
        .with_context(|| format!("{} could not be written", path.display()))
}

/// A reader that has gone, as after `| head`, is no error.
pub fn print(result: &str) -> anyhow::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(result.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("stdout could not be written"),
        _ => Ok(()),
    }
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

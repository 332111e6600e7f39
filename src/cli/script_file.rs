//! Reads the calls that the user names a file of: a script, or a transcript.

use std::path::Path;

use anyhow::{Context as _, bail, ensure};

use super::Context;
use super::file_guard::is_transcript;
use super::script::to_script;
use super::transcripts::{Redaction, TranscriptFile};
use crate::config::CREDENTIALS;
use crate::net::url::looks_like_url;
use crate::script::Scenario;
use crate::sys::files;
use crate::transcript::mask::Mask;
use crate::transcript::select::Selection;

/// With the values that it takes from the environment.
pub fn read_script(path: &Path, context: &Context) -> anyhow::Result<Scenario> {
    let name = path.display();
    context.files().reads(path)?;
    let text = files::read_text(path);
    if text.is_err() && looks_like_url(&path.to_string_lossy()) {
        bail!("`{name}` was taken for a session; put the server's URL before --session");
    }
    let mut scenario = Scenario::of_script(path, &text.with_context(|| format!("{name} could not be read"))?)?;
    for (variable, line) in &scenario.script.environment {
        let bare = variable.strip_prefix("env.").unwrap_or(variable);
        let is_ours = CREDENTIALS.iter().any(|ours| ours.eq_ignore_ascii_case(bare));
        ensure!(!is_ours, "{name}, line {line}: {bare} is mcp-lab's own credential, and no script may send it");
        let value = context.environment()?.get(bare);
        let value = value
            .with_context(|| format!("{name}, line {line}: {bare} is not set; set it in the environment or in .env"))?;
        context.redactor().learn(bare, value);
        scenario.environment.push((variable.clone(), value.into()));
    }
    Ok(scenario)
}

pub fn read_recording(
    path: &Path,
    selection: &Selection,
    masks: Vec<Mask>,
    context: &Context,
) -> anyhow::Result<Scenario> {
    let transcript = TranscriptFile::open(path, context)?.redacting(Redaction::OtherPrograms);
    Ok(Scenario::of_recording(path, to_script(path, &transcript.one(selection, "--from-")?, masks)?))
}

pub fn is_recording(path: &Path) -> bool {
    !is_yaml(path) && is_transcript(path)
}

pub fn is_yaml(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml"))
}

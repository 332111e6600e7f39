//! What is known of a server's tools before the first call: the user's examples, and the server's command line.

use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::Context;
use super::script_file::{is_recording, read_recording, read_script};
use crate::cli::flags::TOOLS;
use crate::net::url::looks_like_url;
use crate::schema::generate::Clues;
use crate::script::Scenario;
use crate::sys::paths;
use crate::sys::process::{ProcessSpec, quote};
use crate::sys::text::text_of;
use crate::transcript::marker::REDACTED;
use crate::transcript::select::Selection;
use crate::transport::Target;

#[derive(clap::Args, Default)]
#[command(next_help_heading = TOOLS)]
pub struct ExampleArgs {
    /// Start from the calls in these transcripts or scripts
    #[arg(long = "examples", value_name = "FILE", num_args = 1..)]
    pub files: Vec<PathBuf>,
}

impl ExampleArgs {
    pub fn clues(&self, target: &Target, context: &Context) -> anyhow::Result<Clues> {
        let mut clues = Clues::default();
        for path in &self.files {
            let scenario = read(path, context)?;
            let calls = scenario.example_calls();
            ensure!(!calls.is_empty(), "--examples: {} has no call of a tool that is meant to succeed", path.display());
            let values = scenario.environment.iter().map(|(name, value)| (name.clone(), text_of(value).into_owned()));
            clues.environment.extend(values);
            for (tool, arguments) in calls {
                clues.add_example(tool, arguments);
            }
        }
        if let Target::Stdio(process) = target {
            read_command_line(process, &mut clues, context);
        }
        Ok(clues)
    }

    /// The flags as they could be typed again, quoted.
    pub fn to_words(&self) -> Vec<String> {
        self.files.iter().map(|path| format!("--examples={}", quote(&path.to_string_lossy()))).collect()
    }
}

fn read(path: &Path, context: &Context) -> anyhow::Result<Scenario> {
    let is_url = !path.exists() && looks_like_url(&path.to_string_lossy());
    ensure!(!is_url, "`{}` was taken for a file; put the server's URL before --examples", path.display());
    if is_recording(path) {
        read_recording(path, &Selection::default(), Vec::new(), context)
    } else {
        read_script(path, context)
    }
}

/// A server is told on its command line, or in its variables, which folder, file or project it is to work on.
fn read_command_line(process: &ProcessSpec, clues: &mut Clues, context: &Context) {
    let home = paths::absolute(process.folder.as_deref().unwrap_or(Path::new(".")));
    let words = context.redactor().command(&process.words());
    let mut settings = Vec::new();
    for pair in words.windows(2) {
        let option = pair[0].strip_prefix("--").filter(|option| !option.contains('='));
        settings.push(
            pair[1]
                .strip_prefix("--")
                .and_then(|word| word.split_once('='))
                .unwrap_or((option.unwrap_or(""), &pair[1])),
        );
    }
    let variables = process.env.iter().filter_map(|(_, value)| value.to_str());
    settings.extend(variables.map(|value| ("", value)));
    for (name, value) in settings {
        if value.is_empty() || value.starts_with('-') || value.contains(REDACTED) {
            continue;
        }
        let path = paths::absolute(&home.join(value));
        if path.is_dir() {
            clues.add_folder(path.display().to_string());
        } else if path.is_file() {
            clues.add_value("path", name, path.display().to_string().into());
        }
        if !name.is_empty() {
            clues.add_value(name, "", value.into());
        }
    }
    clues.add_folder(home.display().to_string());
}

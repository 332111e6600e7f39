//! Makes an entry ready to start: asks for its inputs, learns its secrets, and guards its files.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::Context as _;
use http::HeaderName;

use super::configuration::Configuration;
use super::named::Named;
use super::{header_helper, inputs};
use crate::cli::connect::ConnectArgs;
use crate::cli::{Context, output};
use crate::config::{Entry, Given, Launch, Missing, Resolved};
use crate::sys::files;
use crate::sys::lang::tell;
use crate::sys::process::quote;
use crate::sys::text::excerpt;
use crate::transport::Target;

pub struct Starter<'a> {
    pub(super) connect: &'a ConnectArgs,
    pub(super) context: &'a Context,
    /// For each file, what has been typed for its inputs. The servers of a chat share it.
    answers: HashMap<PathBuf, HashMap<String, String>>,
}

impl<'a> Starter<'a> {
    pub fn new(connect: &'a ConnectArgs, context: &'a Context) -> Self {
        Self { connect, context, answers: HashMap::new() }
    }

    pub fn named(&mut self, entry: &Entry, configuration: &Configuration<'_>) -> anyhow::Result<Named> {
        let file = configuration.shown(&entry.file);
        let title = tell!("server `{}` in {}", "servidor `{}` de {}", excerpt(&entry.name, 60), file.display());
        let target = self.target(entry, &title).context(title)?;
        let (tools, timeouts) = (entry.tools.clone(), entry.timeouts);
        Ok(Named { name: entry.name.clone(), target, file: Some(file.to_owned()), tools, timeouts })
    }

    fn target(&mut self, entry: &Entry, title: &str) -> anyhow::Result<Target> {
        let resolved = self.resolve_asking(entry, title)?;
        let Self { connect, context, .. } = *self;
        for warning in &resolved.notes.warnings {
            output::warn(format!("{title}: {warning}"));
        }
        match resolved.launch? {
            Launch::Command(process) => connect.stdio_server(process, context),
            Launch::Url { url, mut headers, helper } => {
                if let Some(helper) = helper {
                    headers.extend(header_helper::run(&connect.child(helper, context), context)?);
                }
                Ok(Target::Http(connect.endpoint(url, headers, context)?))
            }
        }
    }

    fn resolve_asking(&mut self, entry: &Entry, title: &str) -> anyhow::Result<Resolved> {
        let answers = self.answers.entry(entry.file.clone()).or_default();
        // One at a time, since an answer can settle another, as when it names an `envFile`.
        loop {
            let resolved = resolve(entry, answers, &self.connect.header_names(), self.context)?;
            // Nobody should type a password for a command that is bound to fail.
            let is_hopeless = resolved.notes.missing.iter().any(|missing| !matches!(missing, Missing::Input { .. }));
            match resolved.notes.open_inputs.first() {
                Some(input) if !is_hopeless && inputs::can_ask(self.context)? => {
                    answers.insert(input.id.clone(), inputs::ask(input, title)?);
                }
                _ => return Ok(resolved),
            }
        }
    }
}

/// Fills in the entry's variables, and keeps their secrets from every output. It asks nothing.
pub fn resolve(
    entry: &Entry,
    answers: &HashMap<String, String>,
    replaced_headers: &[HeaderName],
    context: &Context,
) -> anyhow::Result<Resolved> {
    let resolved =
        entry.resolve(&Given { environment: context.environment()?, answers, replaced_headers, read: &read_env_file });
    for used in &resolved.notes.used {
        let value = used.variable.value.trim();
        // A report shows the server's command with a shell's quoting, which spells an apostrophe otherwise.
        for spelling in [value, quote(value).trim_matches(['\'', '"'])] {
            if used.is_secret {
                context.redactor().add_secret(spelling);
            }
            context.redactor().learn(&used.name, spelling);
        }
    }
    if let Some(path) = &resolved.env_file {
        context.files().reads(path)?;
    }
    Ok(resolved)
}

/// A device would be read without end.
fn read_env_file(path: &Path) -> io::Result<String> {
    if path.metadata()?.is_file() {
        files::read_text(path)
    } else {
        Err(io::Error::other(tell!("it is not a file", "no es un archivo")))
    }
}

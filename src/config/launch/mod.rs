//! Turns an entry into a process to start or a URL to reach.

mod process;
mod remote;

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::path::{Path, PathBuf, is_separator};

use http::{HeaderMap, HeaderName};
use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::entry::{Entry, Variable};
use super::env_file;
use super::environment::{CREDENTIALS, Environment};
use super::fault::Fault;
use super::host::Host;
use super::variables::{Field, Filler, Notes};
use crate::sys::lang::tell;
use crate::sys::process::ProcessSpec;
use crate::transcript::is_suspect_name;

#[derive(Debug)]
pub enum Launch {
    Command(ProcessSpec),
    /// `helper` prints further headers, as a JSON object.
    Url {
        url: Url,
        headers: HeaderMap,
        helper: Option<ProcessSpec>,
    },
}

/// What an entry's variables are filled in from.
pub struct Given<'a> {
    pub environment: &'a Environment,
    /// What the user has typed for the inputs, by their ids. An empty answer takes the default.
    pub answers: &'a HashMap<String, String>,
    /// The headers that the user gives in place of the entry's. A variable that only they would need may be unset.
    pub replaced_headers: &'a [HeaderName],
    /// Reads an `envFile`.
    pub read: &'a dyn Fn(&Path) -> io::Result<String>,
}

pub struct Resolved {
    /// One entry's fault, such as an unset variable, leaves the others usable.
    pub launch: Result<Launch, Fault>,
    pub env_file: Option<PathBuf>,
    pub notes: Notes,
}

/// The fields of all hosts. Any of them may be null.
#[derive(Deserialize)]
struct Fields {
    command: Option<String>,
    /// Values and not strings, since people write ports and flags without quotes.
    args: Option<Vec<Value>>,
    env: Option<Map<String, Value>>,
    #[serde(rename = "envFile")]
    env_file: Option<String>,
    /// The variables of Codex's own environment that it passes on: each a name, or a table with one.
    env_vars: Option<Vec<Value>>,
    cwd: Option<String>,
    #[serde(alias = "http_headers")]
    headers: Option<Map<String, Value>>,
    env_http_headers: Option<BTreeMap<String, String>>,
    bearer_token_env_var: Option<String>,
    #[serde(rename = "headersHelper", alias = "http_headers_helper")]
    headers_helper: Option<String>,
}

struct Resolver<'a> {
    entry: &'a Entry,
    given: &'a Given<'a>,
    filler: Filler<'a>,
    env_file: Option<PathBuf>,
}

impl Entry {
    /// It starts nothing and asks nothing.
    pub fn resolve(&self, given: &Given<'_>) -> Resolved {
        let filler = Filler::new(self, given.environment, given.answers);
        let mut resolver = Resolver { entry: self, given, filler, env_file: None };
        let mut launch = resolver.launch();
        let is_exhausted = resolver.filler.is_exhausted();
        let mut notes = resolver.filler.notes;
        notes.missing = notes.missing.into_iter().unique().collect();
        notes.warnings = notes.warnings.into_iter().unique().collect();
        notes.open_inputs = notes.open_inputs.into_iter().unique_by(|input| input.id.clone()).collect();
        // Any other fault may only follow from a variable that was not filled in.
        if is_exhausted {
            launch = Err(Fault::TooLong);
        } else if !notes.missing.is_empty() {
            launch = Err(Fault::Missing(notes.missing.clone()));
        }
        Resolved { launch, env_file: resolver.env_file, notes }
    }
}

impl Resolver<'_> {
    fn launch(&mut self) -> Result<Launch, Fault> {
        let Entry { host, fields: written, .. } = self.entry;
        // serde's own message would quote the value, which may be a credential.
        let fields = Fields::deserialize(written).map_err(|_| Fault::WrongType)?;
        let url = self.entry.url().map(|url| url.as_str().ok_or(Fault::WrongType)).transpose()?;
        match (&fields.command, url) {
            (Some(_), Some(_)) if written["type"].is_null() && *host != Host::GeminiCli => Err(Fault::CommandAndUrl),
            (Some(command), _) if self.entry.transport() == Some("stdio") => self.process(command, &fields),
            (_, Some(url)) => self.remote(url, &fields),
            _ if *host == Host::Zed => Err(Fault::Extension),
            _ => Err(Fault::NoCommandOrUrl),
        }
    }

    fn read_env_file(&mut self, fields: &Fields) -> Result<Vec<(String, String)>, Fault> {
        let Some(written) = &fields.env_file else { return Ok(Vec::new()) };
        let path = self.entry.surroundings.folder.clone().unwrap_or_default().join(self.path(written, Field::Other)?);
        self.env_file = Some(path.clone());
        let settings = env_file::parse(&(self.given.read)(&path).map_err(|error| Fault::EnvFile(path, error))?);
        for (name, value) in &settings {
            let variable =
                Variable { value: value.clone(), project_file: Some(tell!("its `envFile`", "su `envFile`")) };
            self.filler.from_env_file.insert(name.clone(), variable);
        }
        Ok(settings)
    }

    fn add_hosts_variables(&self, process: &mut ProcessSpec) {
        // A host's key for its model is no more for a server than ours is. Gemini CLI passes on no secret unasked.
        let is_withheld =
            |name: &str| CREDENTIALS.contains(&name) || (self.entry.host == Host::GeminiCli && is_suspect_name(name));
        let variables = self.entry.surroundings.variables.iter().filter(|(name, _)| !is_withheld(name));
        process.env.extend(variables.map(|(name, variable)| (name.clone(), variable.value.clone().into())));
    }

    fn path(&mut self, text: &str, field: Field) -> Result<String, Fault> {
        let path = self.without_control(text, field)?;
        let in_home = path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(is_separator));
        Ok(match (in_home, &self.entry.surroundings.home) {
            (Some(rest), Some(home)) if self.entry.host.expands_tilde() => format!("{}{rest}", home.display()),
            _ => path,
        })
    }

    fn without_control(&mut self, text: &str, field: Field) -> Result<String, Fault> {
        // `C:\new\temp` is valid JSON, with a line break and a tab in it.
        if text.chars().nth(1) == Some(':') && text.contains(char::is_control) {
            return Err(Fault::ControlInPath);
        }
        Ok(self.filler.fill(text, field))
    }

    fn warn(&mut self, warning: String) {
        self.filler.notes.warnings.push(warning);
    }
}

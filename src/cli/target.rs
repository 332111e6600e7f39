//! The arguments that say which server to reach, and how.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, bail, ensure};
use http::HeaderMap;
use tempfile::TempDir;
use url::Url;

use super::Context;
use super::connect::{ConnectArgs, variable};
use crate::config::{self, Launch, ServerEntry};
use crate::net;
use crate::sys::process::{ProcessSpec, quote};
use crate::sys::{files, paths, text};
use crate::transport::Target;

/// The name that `--server` has for the built-in server.
pub const BUILT_IN: &str = "builtin";
/// What a report calls it.
pub const BUILT_IN_TITLE: &str = "the built-in reservation server";
const UNSET_VARIABLE: &str = "if a variable should hold it, that variable is not set";

/// Where `--server` looks when no `--config` is given.
const USUAL_CONFIGS: [&str; 4] = ["mcp.json", ".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"];

/// The ways to name a server other than by URL, which each command takes in its own place.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Server")]
pub struct TargetArgs {
    /// A server from the configuration file, or `builtin` or `reservations`
    #[arg(long, value_name = "NAME")]
    pub server: Option<String>,

    /// The `mcpServers` file for --server [default: mcp.json, .mcp.json, .vscode/mcp.json or .cursor/mcp.json]
    #[arg(long, value_name = "FILE", requires = "server")]
    pub config: Option<PathBuf>,

    /// Set a variable for a stdio server; a bare NAME passes on one of our credentials
    #[arg(long = "env", value_name = "NAME[=VALUE]")]
    pub env: Vec<String>,

    #[command(flatten)]
    pub connect: ConnectArgs,

    /// The command of a stdio server
    #[arg(last = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,
}

/// A server, and its name in the transcript.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    pub target: Target,
}

pub enum Server {
    BuiltIn,
    Other(Box<Named>),
}

impl TargetArgs {
    /// With no server named, the built-in one, where that cannot be a mistake.
    pub fn resolve(&self, url: Option<&str>, context: &Context) -> anyhow::Result<Server> {
        if let Some(server) = self.named(url, context)? {
            return Ok(server);
        }
        let ConnectArgs { headers, bearer_env, ca_cert, .. } = &self.connect;
        ensure!(
            headers.is_empty() && bearer_env.is_none() && ca_cert.is_none() && self.env.is_empty(),
            "--header, --bearer-env, --ca-cert and --env are for a server of yours, and none is named; {UNSET_VARIABLE}"
        );
        refuse_omission_in_ci(context)?;
        Ok(Server::BuiltIn)
    }

    /// `None` when no server was named.
    pub fn named(&self, url: Option<&str>, context: &Context) -> anyhow::Result<Option<Server>> {
        // The parser of the command line does not tell a bare `--` from none.
        let is_command_empty = match self.command.first() {
            Some(program) => program.to_string_lossy().trim().is_empty(),
            None => std::env::args_os().any(|word| word == "--"),
        };
        ensure!(!is_command_empty, "the server's command after `--` is empty; {UNSET_VARIABLE}");
        let mut named = match (url, &self.server, self.command.split_first()) {
            (None, None, None) => return Ok(None),
            (Some(typed), None, None) => self.connect.at_url(typed, context)?,
            (None, Some(name), None) if self.means_built_in(name, context) => {
                ensure!(self.env.is_empty(), "--env is not for the built-in server; set the variable itself");
                return Ok(Some(Server::BuiltIn));
            }
            (None, Some(name), None) => self.configured(name, context)?,
            (None, None, Some((program, args))) => {
                let name = Path::new(program).file_stem().unwrap_or(program).to_string_lossy().into_owned();
                Named { name, target: self.connect.stdio_server(ProcessSpec::new(program, args), context)? }
            }
            _ => bail!("name one server: a URL, --server NAME or -- COMMAND"),
        };
        match &mut named.target {
            Target::Stdio(process) => self.set_variables(process, context)?,
            Target::Http(_) => ensure!(self.env.is_empty(), "--env is for stdio servers; use --header for a URL"),
        }
        Ok(Some(Server::Other(named.into())))
    }

    /// The server's URL, if the words begin with one, and the other words.
    pub fn split_url<'w>(&self, words: &'w [String]) -> (Option<&'w str>, &'w [String]) {
        // No tool of the built-in server has a dot in its name, so with no other server named, such a word is a host.
        let is_built_in = self.server.is_none() && self.command.is_empty();
        let is_host =
            |word: &str| is_built_in && (word.trim().is_empty() || (word.contains('.') && !word.contains('=')));
        match words.split_first() {
            Some((first, rest)) if net::url::looks_like_url(first) || is_host(first) => (Some(first), rest),
            _ => (None, words),
        }
    }

    /// The arguments that name the server, quoted and with secrets hidden.
    pub fn shown_words(&self, url: Option<&str>, is_built_in: bool, context: &Context) -> Vec<String> {
        let built_in = (is_built_in && self.server.is_none()).then(|| format!("--server {BUILT_IN}"));
        let words = context.redactor().command(&self.to_words(url));
        built_in.into_iter().chain(words.iter().map(|word| quote(word))).collect()
    }

    /// The arguments as they could be typed again, unquoted. They may hold credentials.
    pub fn to_words(&self, url: Option<&str>) -> Vec<String> {
        let shown = |path: &PathBuf| path.display().to_string();
        let flags = [
            ("--server", Vec::from_iter(self.server.clone())),
            ("--config", self.config.iter().map(shown).collect()),
            ("--env", self.env.clone()),
            ("--header", self.connect.headers.clone()),
            ("--bearer-env", Vec::from_iter(self.connect.bearer_env.clone())),
            ("--ca-cert", self.connect.ca_cert.iter().map(shown).collect()),
        ];
        let mut words = Vec::from_iter(url.map(str::to_owned));
        for (flag, values) in flags {
            words.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value]));
        }
        if !self.command.is_empty() {
            words.push("--".to_owned());
        }
        words.extend(self.command.iter().map(|word| word.to_string_lossy().into_owned()));
        words
    }

    /// An entry of that name in the configuration file wins.
    fn means_built_in(&self, name: &str, context: &Context) -> bool {
        let has_entry =
            |path| read_config(path, context).is_ok_and(|entries| entries.iter().any(|entry| entry.name == name));
        name == BUILT_IN && self.config.is_none() && !usual_config().is_some_and(has_entry)
    }

    fn configured(&self, name: &str, context: &Context) -> anyhow::Result<Named> {
        ensure!(!name.trim().is_empty(), "the name after --server is empty; {UNSET_VARIABLE}");
        let path = self.config.as_deref().or_else(|| usual_config());
        let mut entries = path.map(|path| read_config(path, context)).transpose()?.unwrap_or_default();
        if let Some(found) = entries.iter().position(|entry| entry.name == name) {
            return self.connect.configured(entries.swap_remove(found), context);
        }
        if name == "reservations" && self.config.is_none() {
            return self.connect.reservations(context);
        }
        let Some(path) = path else {
            bail!("--server needs a configuration file; pass --config FILE, or create {}", USUAL_CONFIGS[0]);
        };
        let names: Vec<_> = entries.iter().map(|entry| entry.name.as_str()).collect();
        bail!("{} has no enabled server `{name}`; it has: {}", path.display(), names.join(", "))
    }

    fn set_variables(&self, process: &mut ProcessSpec, context: &Context) -> anyhow::Result<()> {
        for setting in &self.env {
            let (name, value) = match setting.split_once('=') {
                Some(pair) => pair,
                None => (setting.as_str(), variable(setting, "--env", context)?),
            };
            context.redactor().learn(name, value);
            process.env.push((name.to_owned(), value.into()));
        }
        Ok(())
    }
}

impl Server {
    /// The built-in server is started on the user's own data.
    pub fn into_named(self, context: &Context) -> anyhow::Result<Named> {
        match self {
            Self::BuiltIn => built_in(None, context),
            Self::Other(named) => Ok(*named),
        }
    }

    /// The built-in server is started on a folder that goes when it is dropped.
    pub fn into_scratch(self, context: &Context) -> anyhow::Result<(Named, Option<TempDir>)> {
        match self {
            Self::BuiltIn => {
                let scratch = tempfile::tempdir().context("a scratch folder could not be made")?;
                Ok((built_in(Some(scratch.path()), context)?, Some(scratch)))
            }
            Self::Other(named) => Ok((*named, None)),
        }
    }
}

impl ConnectArgs {
    /// The reservation server that the settings choose: our own on stdio, or a deployment.
    pub fn reservations(&self, context: &Context) -> anyhow::Result<Named> {
        Ok(match context.environment()?.remote_reservations()? {
            Some(remote) => Named {
                name: "reservations_remote".into(),
                target: Target::Http(self.endpoint(remote.url, HeaderMap::new(), context)?),
            },
            None => built_in(None, context)?,
        })
    }

    pub fn at_url(&self, typed: &str, context: &Context) -> anyhow::Result<Named> {
        let url = parse_url(typed)?;
        let name = url.host_str().unwrap_or_default().to_owned();
        Ok(Named { name, target: Target::Http(self.endpoint(url, HeaderMap::new(), context)?) })
    }

    pub fn configured(&self, entry: ServerEntry, context: &Context) -> anyhow::Result<Named> {
        let target = match entry.launch? {
            Launch::Command(process) => self.stdio_server(process, context)?,
            Launch::Url { url, headers } => Target::Http(self.endpoint(url, headers, context)?),
        };
        Ok(Named { name: entry.name, target })
    }

    fn stdio_server(&self, process: ProcessSpec, context: &Context) -> anyhow::Result<Target> {
        let folder = process.folder.clone().unwrap_or_default();
        for word in process.words() {
            // A file may also follow `--option=`, or be in a line for a shell.
            let option_value = word.split_once('=').map(|(_, value)| value);
            for name in word.split([' ', '=', '"', '\'']).chain(option_value).chain([&*word]) {
                context.files().server_is_given(&folder.join(name))?;
            }
        }
        // The server may be ours, and a broken `.env` is reported where a setting is needed.
        if context.environment().is_ok() {
            context.uses_data_folder()?;
        }
        Ok(Target::Stdio(self.child(process, context)))
    }
}

/// Our reservation server as a child process: on the user's data, or in a scratch folder where
/// none of the user's settings reach it.
pub fn built_in(scratch: Option<&Path>, context: &Context) -> anyhow::Result<Named> {
    let program = std::env::current_exe().context("the mcp-lab program could not find itself")?;
    let mut process = ConnectArgs::default().child(ProcessSpec::new(program, ["serve"]), context);
    if let Some(folder) = scratch {
        process.folder = Some(folder.to_owned());
        process.hidden.push("MCP_TIMEZONE".into());
        process.env.push(("MCP_DATA_DIR".into(), folder.into()));
    } else {
        context.uses_data_folder()?;
        // Our own server may have the database. An empty value overrides the one in `.env`, as it did for us.
        let database = context.environment()?.get("DATABASE_URL").unwrap_or_default();
        process.env.push(("DATABASE_URL".into(), database.into()));
    }
    Ok(Named { name: "reservations".into(), target: Target::Stdio(process) })
}

pub fn read_config(path: &Path, context: &Context) -> anyhow::Result<Vec<ServerEntry>> {
    context.files().reads(path)?;
    let json = files::read_text(path).with_context(|| format!("{} could not be read", path.display()))?;
    let (config, home) = (paths::absolute(path), std::env::home_dir().map(|home| paths::absolute(&home)));
    let project = config::project_of(&config, home.as_deref());
    config::parse_servers(&json, context.environment()?, project).with_context(|| path.display().to_string())
}

/// In CI, a variable that is not set leaves the server out of the command, and nobody would notice
/// that the built-in server passed in its place.
pub fn refuse_omission_in_ci(context: &Context) -> anyhow::Result<()> {
    ensure!(
        !context.environment()?.is_ci(),
        "no server is named, and with CI set the built-in one is not assumed; name yours, or add --server {BUILT_IN}"
    );
    Ok(())
}

pub fn usual_config() -> Option<&'static Path> {
    USUAL_CONFIGS.into_iter().map(Path::new).find(|path| path.is_file())
}

pub fn parse_url(typed: &str) -> anyhow::Result<Url> {
    ensure!(!typed.trim().is_empty(), "the server's URL is empty; {UNSET_VARIABLE}");
    let shown = text::excerpt(typed, 200);
    // `server.py` is a fine host name, but hardly the one that was meant.
    let is_program =
        !typed.contains("://") && (Path::new(typed).is_file() || typed.contains(' ') || which::which(typed).is_ok());
    ensure!(!is_program, "`{shown}` is not a URL; to start a stdio server, put its command after `--`");
    net::url::parse(typed).with_context(|| format!("`{shown}`"))
}

//! The arguments that say which server to reach, and how.

mod configuration;
mod header_helper;
mod inputs;
mod named;
mod starter;
mod typed_url;
mod url_args;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::{bail, ensure};
use http::HeaderMap;

pub use configuration::Configuration;
pub use named::{Named, Server, built_in};
pub use starter::{Starter, resolve};
pub use typed_url::parse_url;
use typed_url::unset_variable;
pub use url_args::UrlArgs;

use super::Context;
use super::connect::{ConnectArgs, variable};
use crate::cli::flags::SERVER;
use crate::net;
use crate::sys::lang::tell;
use crate::sys::process::{ProcessSpec, quote};
use crate::transport::Target;

/// The name that `--server` has for the built-in server.
pub const BUILT_IN: &str = "builtin";
/// What a report calls it.
pub const BUILT_IN_TITLE: &str = "the built-in reservation server";
const RESERVATIONS: &str = "reservations";

/// The ways to name a server other than by URL, which each command takes in its own place.
#[derive(clap::Args, Default)]
#[command(next_help_heading = SERVER)]
pub struct TargetArgs {
    /// A server that `mcp-lab servers` lists; `builtin` and `reservations` are ours
    #[arg(long, value_name = "NAME")]
    pub server: Option<String>,

    /// Any host's configuration file; it is searched for --server [default: those of the project, and then your own]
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

impl TargetArgs {
    /// With no server named, the built-in one, where that cannot be a mistake.
    pub fn resolve(&self, url: Option<&str>, context: &Context) -> anyhow::Result<Server> {
        if let Some(server) = self.named(url, context)? {
            return Ok(server);
        }
        let ConnectArgs { headers, bearer_env, ca_cert, .. } = &self.connect;
        ensure!(
            headers.is_empty() && bearer_env.is_none() && ca_cert.is_none() && self.env.is_empty(),
            tell!(
                "--header, --bearer-env, --ca-cert and --env are for a server of yours, and none is named; {}",
                "--header, --bearer-env, --ca-cert y --env son para un servidor suyo, y no se indicó ninguno; {}",
                unset_variable()
            )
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
        ensure!(
            !is_command_empty,
            tell!(
                "the server's command after `--` is empty; {}",
                "el comando del servidor después de `--` está vacío; {}",
                unset_variable()
            )
        );
        let mut named = match (url, &self.server, self.command.split_first()) {
            (None, None, None) => return Ok(None),
            (Some(typed), None, None) => self.connect.at_url(typed, context)?,
            (None, Some(name), None) => {
                match Starter::new(&self.connect, context).by_name(name, self.config.as_deref())? {
                    Server::Other(named) => *named,
                    Server::BuiltIn => {
                        ensure!(
                            self.env.is_empty(),
                            tell!(
                                "--env is not for the built-in server; set the variable itself",
                                "--env no sirve para el servidor integrado; defina la variable directamente"
                            )
                        );
                        return Ok(Some(Server::BuiltIn));
                    }
                }
            }
            (None, None, Some((program, args))) => {
                let name = Path::new(program).file_stem().unwrap_or(program).to_string_lossy().into_owned();
                Named::new(name, self.connect.stdio_server(ProcessSpec::new(program, args), context)?)
            }
            _ => bail!(tell!(
                "name one server: a URL, --server NAME or -- COMMAND",
                "indique un solo servidor: una URL, --server NOMBRE o -- COMANDO"
            )),
        };
        match &mut named.target {
            Target::Stdio(process) => self.set_variables(process, context)?,
            Target::Http(_) => ensure!(
                self.env.is_empty(),
                tell!(
                    "--env is for stdio servers; use --header for a URL",
                    "--env es para servidores stdio; con una URL, use --header"
                )
            ),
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

impl Starter<'_> {
    /// What `--server NAME` means.
    pub fn by_name(&mut self, name: &str, config: Option<&Path>) -> anyhow::Result<Server> {
        ensure!(
            !name.trim().is_empty(),
            tell!(
                "the name after --server is empty; {}",
                "el nombre después de --server está vacío; {}",
                unset_variable()
            )
        );
        let context = self.context;
        // A host's entry for our own server, kept among the user's settings, must not change what these two mean.
        let is_ours = config.is_none() && is_own_name(name);
        let configuration =
            if is_ours { Configuration::of_current_folder(context)? } else { Configuration::read(config, context)? };
        let named = match configuration.choose(name)? {
            Some(entry) => self.named(entry, &configuration)?,
            None if is_ours && name == BUILT_IN => return Ok(Server::BuiltIn),
            None if is_ours => self.connect.reservations(context)?,
            None => return Err(configuration.lacks(name)),
        };
        Ok(Server::Other(named.into()))
    }
}

impl ConnectArgs {
    /// The reservation server that the settings choose: our own on stdio, or a deployment.
    pub fn reservations(&self, context: &Context) -> anyhow::Result<Named> {
        Ok(match context.environment()?.remote_reservations()? {
            Some(remote) => {
                Named::new("reservations_remote", Target::Http(self.endpoint(remote.url, HeaderMap::new(), context)?))
            }
            None => built_in(None, context)?,
        })
    }

    pub fn at_url(&self, typed: &str, context: &Context) -> anyhow::Result<Named> {
        let url = parse_url(typed)?;
        let name = url.host_str().unwrap_or_default().to_owned();
        Ok(Named::new(name, Target::Http(self.endpoint(url, HeaderMap::new(), context)?)))
    }
}

/// Whether it is one of the names that `--server` has for our own server.
pub fn is_own_name(name: &str) -> bool {
    [BUILT_IN, RESERVATIONS].contains(&name)
}

/// In CI, a variable that is not set leaves the server out of the command, and nobody would notice
/// that the built-in server passed in its place.
pub fn refuse_omission_in_ci(context: &Context) -> anyhow::Result<()> {
    ensure!(
        !context.environment()?.is_ci(),
        tell!(
            "no server is named, and with CI set the built-in one is not assumed; \
             name yours, or add --server {BUILT_IN}",
            "no se indicó ningún servidor y, con CI definida, no se supone el integrado; \
             indique el suyo o agregue --server {BUILT_IN}"
        )
    );
    Ok(())
}

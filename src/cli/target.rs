//! The arguments that say which server to reach, and how.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, anyhow, bail, ensure};
use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::{Context, output};
use crate::config::{self, CREDENTIALS, Launch, ServerEntry};
use crate::net;
use crate::net::tls::{self, KeyLogFile, TlsOptions};
use crate::sys::process::{ProcessSpec, quote};
use crate::sys::{files, text};
use crate::transcript::{Headers, Redactor};
use crate::transport::{Endpoint, Target};

/// Where `--server` looks when no `--config` is given.
const USUAL_CONFIGS: [&str; 4] = ["mcp.json", ".mcp.json", ".vscode/mcp.json", ".cursor/mcp.json"];

/// The ways to name a server other than by URL, which each command takes in its own place.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Server")]
pub struct TargetArgs {
    /// A server from the configuration file, or `reservations`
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

#[derive(clap::Args, Default)]
pub struct ConnectArgs {
    /// Send this HTTP header to the server; may be repeated
    #[arg(long = "header", short = 'H', value_name = "'NAME: VALUE'")]
    pub headers: Vec<String>,

    /// Send the token in this environment variable as a bearer token
    #[arg(long, value_name = "NAME")]
    pub bearer_env: Option<String>,

    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    pub ca_cert: Option<PathBuf>,

    /// Append TLS keys to this file, for Wireshark [default: SSLKEYLOGFILE, if set]
    #[arg(long, value_name = "FILE")]
    pub keylog: Option<PathBuf>,
}

/// A server, and its name in the transcript.
#[derive(Clone, Debug)]
pub struct Named {
    pub name: String,
    pub target: Target,
}

impl TargetArgs {
    /// `None` when no server was named, which means the built-in one.
    pub fn resolve(&self, url: Option<&str>, context: &Context) -> anyhow::Result<Option<Named>> {
        let mut named = match (url, &self.server, self.command.split_first()) {
            (None, None, None) => return Ok(None),
            (Some(typed), None, None) => {
                let url = parse_url(typed)?;
                Named {
                    name: url.host_str().unwrap_or_default().to_owned(),
                    target: Target::Http(self.connect.endpoint(url, HeaderMap::new(), context)?),
                }
            }
            (None, Some(name), None) => self.configured(name, context)?,
            (None, None, Some((program, args))) => {
                let name = Path::new(program).file_stem().unwrap_or(program).to_string_lossy().into_owned();
                Named { name, target: Target::Stdio(self.connect.child(ProcessSpec::new(program, args), context)) }
            }
            _ => bail!("name one server: a URL, --server NAME or -- COMMAND"),
        };
        match &mut named.target {
            Target::Stdio(process) => self.set_variables(process, context)?,
            Target::Http(_) => ensure!(self.env.is_empty(), "--env is for stdio servers; use --header for a URL"),
        }
        Ok(Some(named))
    }

    /// The arguments as they could be typed again. They may hold credentials.
    pub fn to_words(&self, url: Option<&str>) -> Vec<String> {
        let shown = |path: &PathBuf| path.display().to_string();
        let flags = [
            ("--server", Vec::from_iter(self.server.clone())),
            ("--config", self.config.iter().map(shown).collect()),
            ("--env", self.env.clone()),
            ("--header", self.connect.headers.iter().map(|header| without_credential(header)).collect()),
            ("--bearer-env", Vec::from_iter(self.connect.bearer_env.clone())),
            ("--ca-cert", self.connect.ca_cert.iter().map(shown).collect()),
        ];
        let mut words: Vec<_> = url.map(quote).into_iter().collect();
        for (flag, values) in flags {
            words.extend(values.iter().map(|value| format!("{flag} {}", quote(value))));
        }
        words.extend((!self.command.is_empty()).then(|| "--".to_owned()));
        words.extend(self.command.iter().map(|word| quote(&word.to_string_lossy())));
        words
    }

    fn configured(&self, name: &str, context: &Context) -> anyhow::Result<Named> {
        let usual = || USUAL_CONFIGS.into_iter().map(Path::new).find(|path| path.is_file());
        let path = self.config.as_deref().or_else(usual);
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
            context.teach(|redactor| redactor.learn(name, value));
            process.env.push((name.to_owned(), value.into()));
        }
        Ok(())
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

    pub fn configured(&self, entry: ServerEntry, context: &Context) -> anyhow::Result<Named> {
        let target = match entry.launch? {
            Launch::Command(process) => Target::Stdio(self.child(process, context)),
            Launch::Url { url, headers } => Target::Http(self.endpoint(url, headers, context)?),
        };
        Ok(Named { name: entry.name, target })
    }

    /// Keeps our credentials from a child, and the child's own from the log.
    pub fn child(&self, mut process: ProcessSpec, context: &Context) -> ProcessSpec {
        process.hidden.extend(CREDENTIALS.into_iter().map(str::to_owned).chain(self.bearer_env.clone()));
        for (name, value) in &process.env {
            context.teach(|redactor| redactor.learn(name, &value.to_string_lossy()));
        }
        let words: Vec<_> = process.args.iter().map(|word| word.to_string_lossy().into_owned()).collect();
        context.teach(|redactor| redactor.learn_from_arguments(&words));
        // It inherits the user's other keys, and may repeat one in an error.
        for (name, value) in std::env::vars_os() {
            if let Some((name, value)) = name.to_str().zip(value.to_str().filter(|value| value.len() >= 12)) {
                context.teach(|redactor| redactor.learn(name, value));
            }
        }
        process
    }

    /// Adds the flags' headers and trust. `MCP_AUTH_TOKEN` goes to `MCP_RESERVATIONS_URL` alone.
    pub fn endpoint(&self, url: Url, mut headers: HeaderMap, context: &Context) -> anyhow::Result<Endpoint> {
        let environment = context.environment()?;
        headers.extend(self.headers.iter().map(|header| parse_header(header)).collect::<anyhow::Result<HeaderMap>>()?);
        let ours = environment.reservations_url().ok().flatten();
        // The setting and the command line may each leave `/mcp` out.
        let url = ours.clone().filter(|ours| url.path() == "/" && url.join("mcp").as_ref() == Ok(ours)).unwrap_or(url);
        let is_our_deployment = ours.as_ref() == Some(&url);
        let token = match &self.bearer_env {
            Some(name) => Some(variable(name, "--bearer-env", context)?.to_owned()),
            None if is_our_deployment && !headers.contains_key(AUTHORIZATION) => {
                environment.deployment()?.and_then(|remote| remote.token)
            }
            None => None,
        };
        if let Some(token) = token {
            let value = HeaderValue::try_from(format!("Bearer {}", token.strip_prefix("Bearer ").unwrap_or(&token)));
            headers
                .insert(AUTHORIZATION, value.map_err(|_| anyhow!("the token has a line break or control character"))?);
        }
        if headers.contains_key(AUTHORIZATION) && url.scheme() == "http" && !net::url::is_loopback(&url) {
            output::warn("the credentials travel unencrypted; use https:// if the server has it");
        }
        for (name, value) in &mut headers {
            value.set_sensitive(true);
            context.teach(|redactor| redactor.learn(name.as_str(), &String::from_utf8_lossy(value.as_bytes())));
        }
        for (name, value) in url.query_pairs().chain(url.password().map(|typed| ("password".into(), typed.into()))) {
            context.teach(|redactor| redactor.learn(&name, &value));
        }
        let tls = if url.scheme() == "https" { self.tls(context)? } else { TlsOptions::default() };
        Ok(Endpoint::new(url, headers, tls))
    }

    /// The key log that was asked for, by flag or by variable.
    pub fn key_log_path(&self, context: &Context) -> anyhow::Result<Option<PathBuf>> {
        Ok(self.keylog.clone().or(context.environment()?.get("SSLKEYLOGFILE").map(PathBuf::from)))
    }

    pub fn tls(&self, context: &Context) -> anyhow::Result<TlsOptions> {
        let mut options = TlsOptions::default();
        if let Some(path) = &self.ca_cert {
            options.extra_roots = tls::read_certificates(path)
                .with_context(|| format!("--ca-cert {} could not be read", path.display()))?;
        }
        if let Some(path) = self.key_log_path(context)? {
            let file = KeyLogFile::open(&path)
                .with_context(|| format!("the key log {} could not be opened", path.display()))?;
            options.key_log = Some(Arc::new(file));
        }
        Ok(options)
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
        // It is ours, and the database is its own. Empty hides the one in `.env`, as it did for us.
        let database = context.environment()?.get("DATABASE_URL").unwrap_or_default();
        process.env.push(("DATABASE_URL".into(), database.into()));
    }
    Ok(Named { name: "reservations".into(), target: Target::Stdio(process) })
}

pub fn read_config(path: &Path, context: &Context) -> anyhow::Result<Vec<ServerEntry>> {
    let json = files::read_text(path).with_context(|| format!("{} could not be read", path.display()))?;
    config::parse_servers(&json, context.environment()?).with_context(|| path.display().to_string())
}

pub fn parse_url(typed: &str) -> anyhow::Result<Url> {
    let shown = text::excerpt(typed, 200);
    // `server.py` is a fine host name, but hardly the one that was meant.
    let is_program =
        !typed.contains("://") && (Path::new(typed).is_file() || typed.contains(' ') || which::which(typed).is_ok());
    ensure!(!is_program, "`{shown}` is not a URL; to start a stdio server, put its command after `--`");
    net::url::parse(typed).with_context(|| format!("`{shown}`"))
}

fn parse_header(typed: &str) -> anyhow::Result<(HeaderName, HeaderValue)> {
    // The text is not shown: it may be a credential.
    let (name, value) = typed.split_once(':').or_else(|| typed.split_once('=')).unwrap_or_default();
    match (HeaderName::try_from(name.trim()), HeaderValue::try_from(value.trim())) {
        (Ok(name), Ok(value)) => Ok((name, value)),
        _ => bail!("--header takes the form 'Name: value', on one line"),
    }
}

/// A short credential is not searched for in text, so it is taken out by its header's name.
fn without_credential(typed: &str) -> String {
    let mut headers = Headers::from(&parse_header(typed).into_iter().collect::<HeaderMap>());
    Redactor::default().headers(&mut headers);
    headers.0.iter().map(|(name, value)| format!("{name}: {value}")).collect()
}

fn variable<'a>(name: &str, flag: &str, context: &'a Context) -> anyhow::Result<&'a str> {
    context.environment()?.get(name).ok_or_else(|| {
        // Somebody who passes the token itself by mistake must not see it in a CI log.
        let is_name = name.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_');
        let shown = if is_name { name } else { "that variable" };
        anyhow!("{flag} takes the name of a variable, and {shown} is not set; set it in the environment or in .env")
    })
}

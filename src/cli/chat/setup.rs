//! The flags, and how they and the settings become the servers and the host.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, ensure};
use itertools::Itertools;

use crate::chat::api::{Api, Credential, DEFAULT_BASE_URL, DEFAULT_MODEL};
use crate::chat::{Host, Place, Role, ServerSpec, Surroundings, Workspace};
use crate::cli::connect::ConnectArgs;
use crate::cli::target::{Configuration, Named, Starter};
use crate::cli::{Context, output};
use crate::client::Options;
use crate::config::Timeouts;
use crate::mcp::ToolFilter;
use crate::net;
use crate::net::tls::TlsOptions;
use crate::transport::Target;

const WORKSPACE: [&str; 2] = ["sandbox", "chatbot_workspace"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);
const BASE_URL: &str = "ANTHROPIC_BASE_URL";

/// Chat with Claude, which works through MCP servers
///
/// Without --config or --server, the servers are the room reservations, and the official Filesystem and Git
/// servers in sandbox/chatbot_workspace. The key is read from ANTHROPIC_API_KEY, in the
/// environment or in .env. Every MCP exchange is added to logs/mcp_interactions.log.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Use only this server, of those that `mcp-lab servers` lists; may be repeated
    #[arg(long = "server", value_name = "NAME")]
    servers: Vec<String>,

    /// Use the servers in this configuration file, of any host
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The model [default: ANTHROPIC_MODEL, or claude-haiku-5-5]
    #[arg(long, value_name = "ID")]
    model: Option<String>,

    /// Run tools that change things without asking
    #[arg(long, short)]
    pub yes: bool,

    /// How long a tool may take [default: 90, or the longer time in its server's configuration]
    #[arg(long, value_name = "SECONDS", value_parser = crate::cli::parse_seconds)]
    timeout: Option<Duration>,

    #[command(flatten, next_help_heading = "Servers at a URL")]
    connect: ConnectArgs,
}

const EXAMPLES: &str = "\
Examples:
  mcp-lab chat                        then type: reserva una sala para mañana a las 3
  mcp-lab chat --config mcp.json      chat with your own servers
  mcp-lab chat --server notes         chat with one that a host of yours has
  echo \"create a README and commit it\" | mcp-lab chat --yes";

pub fn servers(args: &Args, context: &Context) -> anyhow::Result<(Vec<ServerSpec>, Place)> {
    let here = Place::Folder(std::env::current_dir().context("the current folder could not be read")?);
    let specs = match &args.config {
        _ if !args.servers.is_empty() => named(args, context)?,
        Some(path) => configured(path, args, context)?,
        None => return defaults(args, here, context),
    };
    refuse_shared_credentials(&specs, args)?;
    Ok((specs, here))
}

fn defaults(args: &Args, here: Place, context: &Context) -> anyhow::Result<(Vec<ServerSpec>, Place)> {
    let spec = |name: &str, target, role| args.spec(name, target, role);
    let child = |process| Ok(Target::Stdio(args.connect.child(process, context)));
    let mut specs = vec![args.spec_of("reservations", args.connect.reservations(context)?)];
    let folder: PathBuf = WORKSPACE.iter().collect();
    match Workspace::create(&folder) {
        Ok(workspace) => {
            specs.push(spec("filesystem", child(workspace.filesystem_server()), Role::Filesystem(workspace.clone())));
            specs.push(spec("git", child(workspace.git_server()), Role::Git(workspace.clone())));
            Ok((specs, Place::Workspace(workspace.root().to_owned())))
        }
        Err(error) => {
            let why = format!("{} could not be created: {error}", folder.display());
            specs.extend(["filesystem", "git"].map(|name| spec(name, Err(why.clone()), Role::Other)));
            Ok((specs, here))
        }
    }
}

/// `None` when there is no key.
pub fn host(args: &Args, surroundings: Surroundings, context: &Context) -> anyhow::Result<Option<Host>> {
    let environment = context.environment()?;
    let credential = match environment.credential_for("ANTHROPIC_API_KEY", BASE_URL)? {
        Some(key) => {
            if environment.get("ANTHROPIC_AUTH_TOKEN").is_some() {
                output::warn("ANTHROPIC_API_KEY is used, and ANTHROPIC_AUTH_TOKEN is ignored");
            }
            Credential::ApiKey(key.to_owned())
        }
        None => match environment.credential_for("ANTHROPIC_AUTH_TOKEN", BASE_URL)? {
            Some(token) => Credential::AuthToken(token.to_owned()),
            None => return Ok(None),
        },
    };
    let base = net::url::parse(environment.get(BASE_URL).unwrap_or(DEFAULT_BASE_URL)).context(BASE_URL)?;
    if base.scheme() == "http" && !net::url::is_loopback(&base) {
        output::warn(format!("the key travels unencrypted; use https:// in {BASE_URL} if the server has it"));
    }
    // The key log is for MCP traffic. With these TLS keys in it, a capture would give the API key away.
    let tls = TlsOptions { key_log: None, ..args.connect.tls(context)? };
    let http = net::client::builder(&base, &tls)?.build().context("the HTTP client could not be set up")?;
    let model = args.model.as_deref().or(environment.get("ANTHROPIC_MODEL")).unwrap_or(DEFAULT_MODEL);
    Ok(Some(Host::new(Api::new(http, &base, &credential, model.to_owned())?, surroundings)))
}

/// Every server of `--config`. One that cannot be used leaves the others usable.
fn configured(path: &Path, args: &Args, context: &Context) -> anyhow::Result<Vec<ServerSpec>> {
    let configuration = Configuration::read(Some(path), context)?;
    configuration.warn_of_broken(None);
    let mut starter = Starter::new(&args.connect, context);
    let mut specs = Vec::new();
    for entry in configuration.found.in_use() {
        specs.push(match starter.named(entry, &configuration) {
            Ok(named) => args.spec_of(&entry.name, named),
            Err(error) => args.spec(&entry.name, Err(context.redactor().text(&format!("{error:#}"))), Role::Other),
        });
    }
    Ok(specs)
}

/// The servers of `--server`.
fn named(args: &Args, context: &Context) -> anyhow::Result<Vec<ServerSpec>> {
    let mut starter = Starter::new(&args.connect, context);
    let mut specs = Vec::new();
    for name in args.servers.iter().unique() {
        let server = starter.by_name(name, args.config.as_deref())?.into_named(context)?;
        specs.push(args.spec_of(name, server));
    }
    Ok(specs)
}

fn refuse_shared_credentials(specs: &[ServerSpec], args: &Args) -> anyhow::Result<()> {
    let urls = specs.iter().filter(|spec| matches!(spec.target, Ok(Target::Http(_)))).count();
    ensure!(
        urls < 2 || (args.connect.headers.is_empty() && args.connect.bearer_env.is_none()),
        "--header and --bearer-env would go to all {urls} URLs; give each server its own `headers` in its entry"
    );
    Ok(())
}

impl Args {
    fn spec(&self, name: &str, target: Result<Target, String>, role: Role) -> ServerSpec {
        let Options { timeout, start_timeout, .. } = Timeouts::default().options(self.timeout, DEFAULT_TIMEOUT);
        let tools = ToolFilter::default();
        ServerSpec { name: name.into(), log_name: name.into(), target, role, tools, timeout, start_timeout }
    }

    fn spec_of(&self, name: &str, server: Named) -> ServerSpec {
        let Named { name: log_name, target, tools, timeouts, .. } = server;
        let Options { timeout, start_timeout, .. } = timeouts.options(self.timeout, DEFAULT_TIMEOUT);
        ServerSpec { log_name, tools, timeout, start_timeout, ..self.spec(name, Ok(target), Role::Other) }
    }
}

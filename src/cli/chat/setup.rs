//! The flags, and how they and the settings become the servers and the host.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, ensure};

use crate::chat::api::{Api, Credential, DEFAULT_BASE_URL, DEFAULT_MODEL};
use crate::chat::{Host, Place, Role, ServerSpec, Surroundings, Workspace};
use crate::cli::connect::ConnectArgs;
use crate::cli::target::read_config;
use crate::cli::{Context, output};
use crate::net;
use crate::net::tls::TlsOptions;
use crate::transport::Target;

const WORKSPACE: [&str; 2] = ["sandbox", "chatbot_workspace"];
const BASE_URL: &str = "ANTHROPIC_BASE_URL";

/// Chat with Claude, which works through MCP servers
///
/// Without --config the servers are the room reservations, and the official Filesystem and Git
/// servers in sandbox/chatbot_workspace. The key is read from ANTHROPIC_API_KEY, in the
/// environment or in .env. Every MCP exchange is added to logs/mcp_interactions.log.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Use exactly the servers in this `mcpServers` JSON file
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,

    /// The model [default: ANTHROPIC_MODEL, or claude-haiku-5-5]
    #[arg(long, value_name = "ID")]
    model: Option<String>,

    /// Run tools that change things without asking
    #[arg(long, short)]
    pub yes: bool,

    /// How long a tool may take
    #[arg(long, value_name = "SECONDS", default_value = "90", value_parser = crate::cli::parse_seconds)]
    pub timeout: Duration,

    #[command(flatten, next_help_heading = "Servers at a URL")]
    connect: ConnectArgs,
}

const EXAMPLES: &str = "\
Examples:
  mcp-lab chat                        then type: reserva una sala para mañana a las 3
  mcp-lab chat --config mcp.json      chat with your own servers
  echo \"create a README and commit it\" | mcp-lab chat --yes";

pub fn servers(args: &Args, context: &Context) -> anyhow::Result<(Vec<ServerSpec>, Place)> {
    let here = Place::Folder(std::env::current_dir().context("the current folder could not be read")?);
    if let Some(path) = &args.config {
        return Ok((configured(path, args, context)?, here));
    }
    let spec = |name: &str, target, role| ServerSpec { name: name.into(), log_name: name.into(), target, role };
    let child = |process| Ok(Target::Stdio(args.connect.child(process, context)));
    let chosen = args.connect.reservations(context)?;
    let mut specs = vec![ServerSpec { log_name: chosen.name, ..spec("reservations", Ok(chosen.target), Role::Other) }];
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

fn configured(path: &Path, args: &Args, context: &Context) -> anyhow::Result<Vec<ServerSpec>> {
    let mut specs = Vec::new();
    for entry in read_config(path, context)? {
        let name = entry.name.clone();
        let target = args.connect.configured(entry, context).map(|named| named.target);
        let target = target.map_err(|error| context.redactor().text(&format!("{error:#}")));
        specs.push(ServerSpec { log_name: name.clone(), name, target, role: Role::Other });
    }
    let urls = specs.iter().filter(|spec| matches!(spec.target, Ok(Target::Http(_)))).count();
    ensure!(
        urls < 2 || (args.connect.headers.is_empty() && args.connect.bearer_env.is_none()),
        "--header and --bearer-env would go to all {urls} URLs in {}; give each server its own `headers` there",
        path.display()
    );
    Ok(specs)
}

//! The flags, and how they and the settings become the servers and the host.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, ensure};
use itertools::Itertools;

use super::state::LOG;
use crate::chat::api::{Api, Credential, DEFAULT_BASE_URL, DEFAULT_MODEL};
use crate::chat::{Host, Place, Role, Saved, ServerSpec, Surroundings, Workspace};
use crate::cli::connect::ConnectArgs;
use crate::cli::flags::{OUTPUT, RevisionArgs, SERVER, StartArgs};
use crate::cli::language::LanguageArgs;
use crate::cli::target::{Configuration, Named, Starter, TargetArgs};
use crate::cli::tasks::TaskArgs;
use crate::cli::{Context, output, parse_seconds};
use crate::client::{ATTENDED_TASK_TIMEOUT, Options};
use crate::config::Timeouts;
use crate::mcp::ToolFilter;
use crate::net;
use crate::net::tls::TlsOptions;
use crate::sys::lang::tell;
use crate::transport::Target;

const WORKSPACE: [&str; 2] = ["sandbox", "chatbot_workspace"];
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);
const BASE_URL: &str = "ANTHROPIC_BASE_URL";

/// Chat with Claude, which works through MCP servers
///
/// Without --config or --server, the servers are the room reservations, and the official Filesystem and Git
/// servers in sandbox/chatbot_workspace. A URL or a command adds a server to those. The key is read from
/// ANTHROPIC_API_KEY, in the environment or in .env.
#[derive(clap::Args)]
#[command(override_usage = "mcp-lab chat [OPTIONS] [URL]... [-- COMMAND...]", after_help = EXAMPLES)]
pub struct Args {
    /// Add the server at this URL
    #[arg(value_name = "URL")]
    urls: Vec<String>,

    /// Add the stdio server that this command starts
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    /// Set a variable for a stdio server; a bare NAME passes on one of our credentials
    #[arg(long = "env", value_name = "NAME[=VALUE]", requires = "command", help_heading = SERVER)]
    env: Vec<String>,

    /// A server that `mcp-lab servers` lists; may be repeated, and only these are used
    #[arg(long = "server", value_name = "NAME", help_heading = SERVER)]
    servers: Vec<String>,

    /// Any host's configuration file; with no --server, all its servers are used
    #[arg(long, value_name = "FILE", help_heading = SERVER)]
    config: Option<PathBuf>,

    /// Continue the last conversation that was held in this folder
    #[arg(long)]
    pub resume: bool,

    #[command(flatten)]
    revision: RevisionArgs,

    /// The model [default: ANTHROPIC_MODEL, or claude-haiku-5-5]
    #[arg(long, value_name = "ID")]
    model: Option<String>,

    /// Run tools that change things without asking
    #[arg(long, short)]
    pub yes: bool,

    #[command(flatten)]
    tasks: TaskArgs,

    /// How long to wait for each answer [default: 90, or the longer time in the server's configuration]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = SERVER)]
    timeout: Option<Duration>,

    #[command(flatten)]
    start: StartArgs,

    /// Append every exchange to this transcript
    #[arg(long, value_name = "FILE", default_value = LOG, help_heading = OUTPUT)]
    pub transcript: PathBuf,

    #[command(flatten)]
    pub language: LanguageArgs,

    #[command(flatten)]
    connect: ConnectArgs,
}

const EXAMPLES: &str = "\
Examples:
  mcp-lab chat                                 then type: reserva una sala para mañana a las 3
  mcp-lab chat https://NAME.onrender.com/mcp   with a classmate's server too
  mcp-lab chat -- python server.py             with a server that runs here too
  mcp-lab chat --revision 2025-11-25           open with the handshake; /log shows it
  mcp-lab chat --config mcp.json               with only the servers of that file
  mcp-lab chat --resume                        go on from the last time
  echo \"create a README and commit it\" | mcp-lab chat --yes";

pub fn servers(args: &Args, context: &Context) -> anyhow::Result<(Vec<ServerSpec>, Place)> {
    // A mistyped server should show before the workspace is made.
    let added = added(args, context)?;
    let here = std::env::current_dir();
    let here =
        here.with_context(|| tell!("the current folder could not be read", "no se pudo leer la carpeta actual"))?;
    let (mut specs, place) = match &args.config {
        _ if !args.servers.is_empty() => (named(args, context)?, Place::Folder(here)),
        Some(path) => (configured(path, args, context)?, Place::Folder(here)),
        None => defaults(args, Place::Folder(here), context)?,
    };
    for server in added {
        let is_free = |name: &String| specs.iter().all(|spec| spec.name != *name && spec.log_name != *name);
        let numbered = (2..).map(|number| format!("{}-{number}", server.name));
        let name = std::iter::once(server.name.clone()).chain(numbered).find(is_free).unwrap_or_default();
        specs.push(args.spec_of(&name, Named { name: name.clone(), ..server }));
    }
    refuse_shared_credentials(&specs, args)?;
    Ok((specs, place))
}

/// The servers that are given by URL or by command.
fn added(args: &Args, context: &Context) -> anyhow::Result<Vec<Named>> {
    let mut servers: Vec<_> = args.urls.iter().unique().map(|url| args.connect.at_url(url, context)).try_collect()?;
    let (command, env, connect) = (args.command.clone(), args.env.clone(), args.connect.clone());
    if let Some(server) = (TargetArgs { command, env, connect, ..TargetArgs::default() }).named(None, context)? {
        servers.push(server.into_named(context)?);
    }
    Ok(servers)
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
            let why = tell!(
                "{folder} could not be created: {error}",
                "no se pudo crear {folder}: {error}",
                folder = folder.display()
            );
            specs.extend(["filesystem", "git"].map(|name| spec(name, Err(why.clone()), Role::Other)));
            Ok((specs, here))
        }
    }
}

/// `None` when there is no key.
pub fn host(
    args: &Args,
    surroundings: Surroundings,
    resumed: Option<Saved>,
    context: &Context,
) -> anyhow::Result<Option<Host>> {
    let environment = context.environment()?;
    let credential = match environment.credential_for("ANTHROPIC_API_KEY", BASE_URL)? {
        Some(key) => {
            if environment.get("ANTHROPIC_AUTH_TOKEN").is_some() {
                output::warn(tell!(
                    "ANTHROPIC_API_KEY is used, and ANTHROPIC_AUTH_TOKEN is ignored",
                    "se usa ANTHROPIC_API_KEY y se ignora ANTHROPIC_AUTH_TOKEN"
                ));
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
        output::warn(tell!(
            "the key travels unencrypted; use https:// in {BASE_URL} if the server has it",
            "la clave viaja sin cifrar; use https:// en {BASE_URL} si el servidor lo admite"
        ));
    }
    // The key log is for MCP traffic. With these TLS keys in it, a capture would give the API key away.
    let tls = TlsOptions { key_log: None, ..args.connect.tls(context)? };
    let http = net::client::builder(&base, &tls)?.build();
    let http =
        http.with_context(|| tell!("the HTTP client could not be set up", "no se pudo preparar el cliente HTTP"))?;
    let model = args.model.as_deref().or(environment.get("ANTHROPIC_MODEL")).unwrap_or(DEFAULT_MODEL);
    let mut api = Api::new(http, &base, &credential, model.to_owned())?;
    if let Some(id) = environment.get("ANTHROPIC_WORKSPACE_ID") {
        api = api.in_workspace(id)?;
    }
    Ok(Some(Host::new(api, surroundings, resumed)))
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
        tell!(
            "--header and --bearer-env would go to all {urls} URLs; give each server its own `headers` in its entry \
             in a --config file",
            "--header y --bearer-env irían a las {urls} URL; dé a cada servidor sus propios `headers` en su entrada \
             de un archivo de --config"
        )
    );
    Ok(())
}

impl Args {
    fn spec(&self, name: &str, target: Result<Target, String>, role: Role) -> ServerSpec {
        let Options { timeout, start_timeout, .. } =
            self.start.waits(Timeouts::default(), self.timeout, DEFAULT_TIMEOUT);
        let (tools, revision) = (ToolFilter::default(), self.revision.asked());
        let (tasks, task_timeout) = (self.tasks.task_use(), self.timeout.unwrap_or(ATTENDED_TASK_TIMEOUT));
        ServerSpec {
            name: name.into(),
            log_name: name.into(),
            target,
            role,
            tools,
            revision,
            timeout,
            start_timeout,
            tasks,
            task_timeout,
        }
    }

    fn spec_of(&self, name: &str, server: Named) -> ServerSpec {
        let Named { name: log_name, target, tools, timeouts, .. } = server;
        let Options { timeout, start_timeout, .. } = self.start.waits(timeouts, self.timeout, DEFAULT_TIMEOUT);
        ServerSpec { log_name, tools, timeout, start_timeout, ..self.spec(name, Ok(target), Role::Other) }
    }
}

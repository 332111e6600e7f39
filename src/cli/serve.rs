//! `mcp-lab serve`.

use std::io::{ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, anyhow, bail};
use jiff::tz::TimeZone;
use tokio_util::sync::{CancellationToken, DropGuard};
use url::Url;

use super::{Context, Signals, Status, output, signals};
use crate::config::Environment;
use crate::net::listener::{Identity, Listener};
use crate::reservations::{Reservations, Store};
use crate::server::http::{self, Access, HttpOptions, MCP_PATH};
use crate::server::{Options, Recording, ToolServer, stdio};
use crate::sys::lang::{Lang, tell};
use crate::sys::text::excerpt;

pub const SIGNALS: Signals = Signals::CommandTakesAll;

/// Run the built-in server for meeting-room reservations
#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Args {
    /// Serve POST /mcp, GET /health and GET /ready instead of stdio
    #[arg(long)]
    http: bool,

    /// The address to listen on [default: HOST, or 127.0.0.1]
    #[arg(long, value_name = "ADDRESS", requires = "http")]
    host: Option<String>,

    /// The port to listen on; 0 picks one [default: PORT, or 8000]
    #[arg(long, requires = "http")]
    port: Option<u16>,

    /// Serve HTTPS with the certificate chain in this PEM file
    #[arg(long, value_name = "FILE", requires_all = ["http", "tls_key"])]
    tls_cert: Option<PathBuf>,

    /// The private key of --tls-cert, as PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,

    /// Accept this name of the server in Host and Origin; may be repeated [also: MCP_ALLOWED_HOSTS]
    #[arg(long, value_name = "NAME", requires = "http")]
    allow_host: Vec<String>,

    /// Accept requests from the web pages of this origin; may be repeated [also: MCP_ALLOWED_ORIGINS]
    #[arg(long, value_name = "ORIGIN", requires = "http")]
    allow_origin: Vec<String>,

    /// Print one line for each HTTP request on stderr
    #[arg(long, requires = "http")]
    log_requests: bool,

    /// Append a transcript of all traffic to this file
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,

    /// The language of a failure to start, for `chat`, which shows it
    #[arg(long, hide = true, default_value = "en")]
    lang: Lang,
}

const HELP: &str = "\
Settings, from the environment or .env:
  MCP_DATA_DIR     the folder of rooms.json and reservations.json [default: data]
  DATABASE_URL     keep the data in PostgreSQL instead
  MCP_AUTH_TOKEN   demand this bearer token on /mcp
  MCP_TIMEZONE     decides what lies in the past, such as America/Guatemala [default: the system's]

Examples:
  mcp-lab serve                                    on stdio, for an MCP client to start
  mcp-lab serve --http                             at http://127.0.0.1:8000/mcp
  mcp-lab serve --http --port 0 --log-requests     on a free port, showing each request";

/// The built-in server, running in this process until this is dropped.
pub struct BuiltIn {
    pub url: Url,
    /// With HTTPS, the certificate that a client must trust, as PEM.
    pub root: Option<String>,
    _stop: DropGuard,
}

/// Serves the files in `folder` on a free loopback port. None of the user's settings apply.
pub async fn start_built_in(folder: &Path, https: bool) -> anyhow::Result<BuiltIn> {
    let server = ToolServer::new(Reservations::new(Store::files(folder).await?, TimeZone::system()));
    let (identity, root) = https.then(Identity::throwaway).transpose()?.unzip();
    let listener = Listener::bind("127.0.0.1:0", identity)
        .await
        .with_context(|| tell!("no loopback port could be opened", "no se pudo abrir ningún puerto de loopback"))?;
    let options = Options::default();
    let built_in = BuiltIn { url: listener.url(MCP_PATH).parse()?, root, _stop: options.shutdown.clone().drop_guard() };
    tokio::spawn(http::serve(server, listener, options, HttpOptions::default()));
    Ok(built_in)
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let mut signals = signals::Listener::new()?;
    let shutdown = CancellationToken::new();
    // The first signal lets the requests in hand finish. A second does not wait for them.
    let second_signal = async {
        signals.next().await;
        shutdown.cancel();
        signals.next().await
    };
    tokio::select! {
        served = serve(&args, context, shutdown.clone()) => served.map(|()| Status::Fine),
        signal = second_signal => Ok(Status::Code(128 + signal)),
    }
}

async fn serve(args: &Args, context: &Context, shutdown: CancellationToken) -> anyhow::Result<()> {
    args.lang.speak();
    context.files().adds_to("--log", args.log.as_deref())?;
    context.uses_data_folder()?;
    for path in args.tls_cert.iter().chain(&args.tls_key) {
        context.files().reads(path)?;
    }
    let environment = context.environment()?;
    let zone = time_zone(environment)?;
    let web = if args.http { Some(args.listen(environment).await?) } else { None };
    let (store, kept_in) = open_store(context).await?;
    // From here on, errors go to clients.
    Lang::En.speak();
    let server = ToolServer::new(Reservations::new(store, zone));
    context.redactor().distrust_traffic();
    let recorder = args.log.as_deref().map(|log| context.recorder(Some(log))).transpose()?;
    let recording = recorder.map(|recorder| Recording { recorder, server: "reservations".into() });
    let options = Options { shutdown, recording, ..Options::default() };
    if let Some((listener, http)) = web {
        let address = listener.address();
        let everywhere = address.ip().is_unspecified().then(|| format!(" and on every address ({address})"));
        let url = listener.url(MCP_PATH);
        output::note(format!("Serving {url}{} with the data in {kept_in}", everywhere.unwrap_or_default()));
        http::serve(server, listener, options, http).await;
        return Ok(());
    }
    if std::io::stdin().is_terminal() {
        output::note("Reading JSON-RPC from stdin, a message to a line. Add --http to listen on a port instead.");
    }
    stdio::serve(server, tokio::io::stdin(), tokio::io::stdout(), &options).await.context("stdio has failed")
}

impl Args {
    async fn listen(&self, environment: &Environment) -> anyhow::Result<(Listener, HttpOptions)> {
        let host = self.host.as_deref().or(environment.get("HOST")).unwrap_or("127.0.0.1").trim_matches(['[', ']']);
        let port = match (self.port, environment.get("PORT")) {
            (Some(port), _) => port,
            (None, None) => 8000,
            (None, Some(text)) => {
                text.parse().map_err(|_| anyhow!("PORT is `{}`; it must be 0 to 65535", excerpt(text, 40)))?
            }
        };
        let files = self.tls_cert.as_ref().zip(self.tls_key.as_ref());
        let identity = files.map(|(certificate, key)| Identity::from_pem_files(certificate, key)).transpose()?;
        let note: fn(&str) = |line| output::note(line);
        let request_log = self.log_requests.then_some(note);
        let options = HttpOptions { access: self.access(environment)?, request_log, ..HttpOptions::default() };
        let listener = match Listener::bind((host, port), identity).await {
            Ok(listener) => listener,
            Err(error) if matches!(error.kind(), ErrorKind::AddrInUse | ErrorKind::PermissionDenied) => {
                bail!("cannot listen on port {port}: {error}; choose another with --port or PORT")
            }
            Err(error) => {
                bail!("cannot listen on `{host}`: {error}; HOST or --host must be an address of this machine")
            }
        };
        if !listener.is_on_loopback() && environment.get("MCP_AUTH_TOKEN").is_none() {
            output::warn(format!(
                "anyone who can reach {} can read, make and cancel reservations; set MCP_AUTH_TOKEN",
                listener.address()
            ));
        }
        Ok((listener, options))
    }

    fn access(&self, environment: &Environment) -> anyhow::Result<Access> {
        let listed =
            |name| environment.get(name).unwrap_or_default().split([',', ' ']).filter(|entry| !entry.is_empty());
        let mut access = Access::default();
        if let Some(token) = environment.get("MCP_AUTH_TOKEN") {
            access.require_token(token.strip_prefix("Bearer ").unwrap_or(token));
        }
        let hosts = listed("MCP_ALLOWED_HOSTS").chain(environment.get("RENDER_EXTERNAL_HOSTNAME"));
        for host in hosts.chain(self.allow_host.iter().map(String::as_str)) {
            access.allow_host(host)?;
        }
        for origin in listed("MCP_ALLOWED_ORIGINS").chain(self.allow_origin.iter().map(String::as_str)) {
            access.allow_origin(origin)?;
        }
        Ok(access)
    }
}

/// The store that the settings choose, and what to call it.
async fn open_store(context: &Context) -> anyhow::Result<(Store, String)> {
    let environment = context.environment()?;
    let folder = environment.data_folder();
    let Some(url) = environment.get("DATABASE_URL") else {
        if environment.get("RENDER").is_some() {
            output::warn(tell!(
                "DATABASE_URL is not set: without a disk, Render loses the files at every deploy and sleep",
                "DATABASE_URL no está definida: sin un disco, Render pierde los archivos en cada despliegue y \
                 suspensión"
            ));
        }
        return Ok((Store::files(&folder).await?, folder.display().to_string()));
    };
    let store = Store::postgres(url, &folder)?;
    if let Err(error) = store.check().await {
        output::warn(tell!(
            "{error}; tools will fail until that changes",
            "{error}; las herramientas fallarán mientras siga así"
        ));
    }
    Ok((store, "PostgreSQL".into()))
}

/// The zone that decides what lies in the past.
pub fn time_zone(environment: &Environment) -> anyhow::Result<TimeZone> {
    let Some(name) = environment.get("MCP_TIMEZONE") else { return Ok(TimeZone::system()) };
    let advice = tell!("use a name such as America/Guatemala", "use un nombre como America/Guatemala");
    TimeZone::get(name).map_err(|_| {
        anyhow!(tell!(
            "MCP_TIMEZONE is `{}`, which is no known time zone; {advice}",
            "MCP_TIMEZONE vale `{}`, que no es una zona horaria conocida; {advice}",
            excerpt(name, 60)
        ))
    })
}

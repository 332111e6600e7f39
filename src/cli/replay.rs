//! `mcp-lab replay`.

use std::path::PathBuf;

use anyhow::Context as _;
use serde_json_path::JsonPath;
use tokio_util::sync::CancellationToken;

use super::log::NarrowArgs;
use super::{Context, Signals, Status, output, signals};
use crate::framing::MESSAGE_LIMIT;
use crate::net::listener::Listener;
use crate::replay::{Cassette, Mock};
use crate::server::http::{HttpOptions, MCP_PATH};
use crate::server::{self, Options};

pub const SIGNALS: Signals = Signals::CommandTakesAll;

/// How many unused requests `--strict` names.
const MOST_LISTED: usize = 20;

/// Serve a transcript as a mock server, on stdio or over HTTP
///
/// A request gets the answer that was recorded for the same method and params.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab replay session.ndjson
  mcp-lab replay session.ndjson --listen 127.0.0.1:9000 --strict")]
pub struct Args {
    /// The transcript
    file: PathBuf,
    /// Serve HTTP at HOST:PORT, or at a port of 127.0.0.1; port 0 picks one
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// Exit with 1 if a request had no match, or a recorded one was never asked for
    #[arg(long)]
    strict: bool,
    /// Take as long over each answer as the server did
    #[arg(long)]
    delays: bool,
    /// Leave this part of the params out of the match, such as '$.arguments.nonce'; may be repeated
    #[arg(long, value_name = "JSONPATH")]
    ignore: Vec<JsonPath>,
    #[command(flatten)]
    narrow: NarrowArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let cassette = Cassette::new(&args.narrow.read_one(&args.file, context)?, args.ignore);
    let mock = Mock::new(cassette, args.delays, |miss| output::warn(miss));
    let options = Options { message_limit: MESSAGE_LIMIT, shutdown: stop_on_signal()?, recording: None };
    if let Some(address) = &args.listen {
        let mut listener = listen(address).await?;
        listener.limits.drain_time = std::time::Duration::from_secs(1);
        output::note(format!("Replaying at {} until Ctrl-C.", listener.url(MCP_PATH)));
        server::http::serve(mock.clone(), listener, options, HttpOptions::default()).await;
    } else {
        server::stdio::serve(mock.clone(), tokio::io::stdin(), tokio::io::stdout(), &options).await?;
    }
    let (misses, unused) = (mock.misses(), mock.unused());
    if !args.strict || (misses == 0 && unused.is_empty()) {
        return Ok(Status::Fine);
    }
    for entry in unused.iter().take(MOST_LISTED) {
        output::warn(format!("never asked for: {}, line {}", entry.label, entry.line.unwrap_or_default()));
    }
    output::error(format!("requests with no match: {misses}; recorded requests left unused: {}", unused.len()));
    Ok(Status::Findings)
}

/// Binds the address of a `--listen`.
pub async fn listen(typed: &str) -> anyhow::Result<Listener> {
    let address = typed.trim().trim_start_matches("http://").split('/').next().unwrap_or_default();
    let bound = match address.trim_start_matches(':').parse::<u16>() {
        Ok(port) => Listener::bind(("127.0.0.1", port), None).await,
        Err(_) => Listener::bind(address, None).await,
    };
    bound.with_context(|| format!("could not listen on `{typed}`; give a free port, as in 127.0.0.1:9000"))
}

/// Is cancelled by Ctrl-C and the like.
pub fn stop_on_signal() -> std::io::Result<CancellationToken> {
    let (mut signals, shutdown) = (signals::Listener::new()?, CancellationToken::new());
    let guard = shutdown.clone().drop_guard();
    tokio::spawn(async move {
        signals.next().await;
        drop(guard);
    });
    Ok(shutdown)
}

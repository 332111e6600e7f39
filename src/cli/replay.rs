//! `mcp-lab replay`.

use std::path::PathBuf;

use anyhow::ensure;
use serde_json_path::JsonPath;

use super::listen::listen;
use super::signals::stop_on_signal;
use super::transcripts::NarrowArgs;
use super::{Context, Signals, Status, output};
use crate::framing::MESSAGE_LIMIT;
use crate::replay::{Cassette, Miss, Mock};
use crate::server::http::{HttpOptions, MCP_PATH};
use crate::server::{self, Options};
use crate::sys::text::excerpt;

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
    #[arg(long, value_name = "JSONPATH", value_parser = crate::transcript::mask::parse_path)]
    ignore: Vec<JsonPath>,
    #[command(flatten)]
    narrow: NarrowArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    let records = args.narrow.read_one(&args.file, context)?;
    let cassette = Cassette::new(&records, args.ignore, context.redactor().clone());
    drop(records);
    ensure!(cassette.has_answers(), "{} holds no request that was answered", args.file.display());
    let mock = Mock::new(cassette, args.delays, warn_of_miss);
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

fn warn_of_miss(miss: &Miss) {
    let Some(path) = miss.hidden_at.as_ref().map(|path| excerpt(path, 200)) else { return output::warn(miss) };
    output::warn(format!("{miss}\n  --ignore '{path}' gives the answers in their recorded order, whatever the value"));
}

//! `mcp-lab record`.

use std::fs::File;
use std::io;
use std::path::PathBuf;

use anyhow::{Context as _, anyhow, bail, ensure};

use super::listen::listen;
use super::signals::{Forwarded, stop_on_signal};
use super::target::TargetArgs;
use super::{Context, Signals, Status, ci, output};
use crate::config::CREDENTIALS;
use crate::proxy::RecordWriter;
use crate::proxy::http::Proxy;
use crate::proxy::stdio::Shim;
use crate::sys::process::ProcessSpec;
use crate::transcript::{Event, Exit};
use crate::transport::Target;

pub const SIGNALS: Signals = Signals::CommandTakesAll;

/// Write down what passes between a client and a server
///
/// With a command it is a stdio shim, fit for an `mcpServers` entry. With a URL it is a reverse proxy.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab record --out session.ndjson -- python server.py
  mcp-lab record --out session.ndjson https://example.com/mcp --listen 127.0.0.1:9000")]
pub struct Args {
    /// The URL of an HTTP server
    url: Option<String>,
    /// The transcript to write; one that exists is added to
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    /// Serve HTTP at HOST:PORT, or at a port of 127.0.0.1; port 0 picks one
    #[arg(long, value_name = "ADDRESS")]
    listen: Option<String>,
    /// The server's name in the transcript [default: its program or host]
    #[arg(long)]
    name: Option<String>,
    /// Also hide the value of each JSON member, header, option or URL parameter with this name; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    redact: Vec<String>,
    /// Also hide the value of this environment variable, wherever it turns up; may be repeated
    #[arg(long, value_name = "NAME")]
    redact_env: Vec<String>,
    #[command(flatten)]
    target: TargetArgs,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<Status> {
    context.files().adds_to("--out", Some(&args.out))?;
    teach_secrets(&args, context)?;
    let server = args.target.named(args.url.as_deref(), context)?;
    let server = server.context("name the server to record: `-- COMMAND`, or a URL with --listen ADDRESS")?;
    let named = server.into_named(context)?;
    refuse_loop(&args, &named.target)?;
    if !named.tools.is_empty() {
        output::warn("the lists of tools in the server's configuration are for the client to apply; all is passed on");
    }
    let name = args.name.as_deref().unwrap_or(&named.name);
    let recorder = || {
        let recorder = context.recorder(Some(&args.out))?;
        recorder.add_sink(|record| {
            if let Event::Limit(reason) = &record.event {
                output::warn(format!("{reason}; it is passed on, but not recorded"));
            }
        });
        anyhow::Ok(recorder)
    };
    let on_loss = context.on_loss(&args.out);
    let writer = RecordWriter::start(move || on_loss("it takes no more data"));
    match (named.target, &args.listen) {
        (Target::Stdio(process), None) => {
            let mut signals = Forwarded::new()?;
            warn_of_withheld(&process);
            let streams = standard_streams().context("the standard streams could not be opened")?;
            let mut shim = Shim::start(&process, streams, (&recorder()?, name), writer)?;
            let exit = loop {
                tokio::select! {
                    status = shim.server.wait() => break Exit::from(status?),
                    signal = signals.next() => shim.server.pass_on(signal),
                }
            };
            tokio::select! {
                () = shim.drain() => {}
                _ = signals.next() => {}
            }
            shim.finish(exit);
            let code = exit.code.or(exit.signal.map(|signal| 128 + signal));
            Ok(Status::Code(code.and_then(|code| code.try_into().ok()).unwrap_or(1)))
        }
        (Target::Http(upstream), Some(address)) => {
            // Other paths are forwarded as they are, so a server that does answer at `/` is still reached there.
            let upstream = upstream.at_usual_path().unwrap_or(upstream);
            let listener = listen(address).await?;
            let (url, shown) = (listener.url(upstream.url.path()), upstream.to_string());
            let is_loop =
                crate::net::url::is_loopback(&upstream.url) && upstream.url.port() == Some(listener.address().port());
            ensure!(!is_loop, "the proxy would forward to itself; give --listen another port than the server's");
            if !listener.address().ip().is_loopback() && upstream.has_credentials() {
                output::warn("anyone who can reach this address can use the server with your credentials");
            }
            let (tls, recorder) = (args.target.connect.tls(context)?, recorder()?);
            let proxy = Proxy::new(upstream, &tls, (&recorder, name), writer.clone(), |reason| output::warn(reason))?;
            let shutdown = stop_on_signal()?;
            output::note(format!("Point the client at {url} to record {shown}; Ctrl-C stops."));
            proxy.serve(listener, shutdown).await;
            writer.flush();
            Ok(Status::Fine)
        }
        (Target::Stdio(_), Some(_)) => bail!("--listen goes with a URL; a command is recorded on stdio, without it"),
        (Target::Http(_), None) => {
            bail!("to record a URL, say where its client should connect: --listen 127.0.0.1:9000")
        }
    }
}

/// A host's entry may be this very command, which would start itself without end.
fn refuse_loop(args: &Args, target: &Target) -> anyhow::Result<()> {
    let Target::Stdio(process) = target else { return Ok(()) };
    let own_words: Vec<_> = std::env::args_os().skip(1).collect();
    ensure!(
        args.target.server.is_none() || !process.args.ends_with(&own_words),
        "the entry that --server leads to is this command itself; give the server's own command after `--`"
    );
    Ok(())
}

fn teach_secrets(args: &Args, context: &Context) -> anyhow::Result<()> {
    for name in &args.redact {
        context.redactor().add_name(name);
    }
    for variable in &args.redact_env {
        let secret = context.environment()?.get(variable);
        let secret = secret.ok_or_else(|| anyhow!("--redact-env takes the name of a variable that is set"))?;
        context.redactor().add_secret(secret);
    }
    Ok(())
}

/// The host may have meant one of these for the server, which would otherwise fail without a clue.
fn warn_of_withheld(process: &ProcessSpec) {
    for name in CREDENTIALS {
        if std::env::var_os(name).is_some_and(|value| !value.is_empty())
            && !process.env.iter().any(|(set, _)| set == name)
        {
            output::warn(format!("{name} is kept from the server; add `--env {name}` if it needs it"));
        }
    }
}

/// As files, because the standard library's own stdout holds bytes back until a newline.
fn standard_streams() -> io::Result<[File; 3]> {
    #[cfg(unix)]
    let file = |stream: &dyn std::os::fd::AsFd| stream.as_fd().try_clone_to_owned().map(File::from);
    #[cfg(windows)]
    let file = |stream: &dyn std::os::windows::io::AsHandle| stream.as_handle().try_clone_to_owned().map(File::from);
    Ok([file(&io::stdin())?, file(&io::stdout())?, ci::guarded(file(&io::stderr())?)?])
}

//! The command line. It alone reads the environment and prints.

mod call;
mod capture_demo;
mod chat;
mod completions;
mod conform;
mod connect;
mod context;
mod correlate;
mod data;
mod diff;
mod file_guard;
mod listen;
mod log;
mod output;
mod record;
mod replay;
mod script;
mod serve;
mod session;
mod signals;
mod target;
mod transcripts;

use std::process::ExitCode;
use std::time::Duration;

use clap::{Parser, Subcommand};
use tokio::runtime::{Builder, Runtime};

use context::Context;
use signals::Signals;

/// Check, record, replay and explain Model Context Protocol (MCP) traffic.
#[derive(Parser)]
#[command(name = "mcp-lab", version, max_term_width = 110, after_help = EXAMPLES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const STACK_SIZE: usize = 16 << 20;

const EXAMPLES: &str = "\
Examples:
  mcp-lab conform --server builtin               check the built-in server
  mcp-lab conform http://localhost:8000/mcp      check a server over HTTP
  mcp-lab conform -- python server.py            check a server over stdio

Exit status: 0 fine, 1 findings, 2 could not run.";

/// Each command's help is the doc comment of its `Args`.
#[derive(Subcommand)]
enum Command {
    Conform(conform::Args),
    Call(call::Args),
    Record(record::Args),
    Replay(replay::Args),
    Script(script::Args),
    Log(log::Args),
    Diff(diff::Args),
    CaptureDemo(capture_demo::Args),
    Correlate(correlate::Args),
    Chat(chat::Args),
    Serve(serve::Args),
    Data(data::Args),
    Completions(completions::Args),
}

/// How a command that ran has ended. One that could not run returns an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Fine,
    /// A MUST broken, a snapshot changed, a tool error.
    Findings,
    /// It has said itself why it could not do its job.
    CouldNotRun,
    /// A child's status passed on, or 128 plus a signal.
    Code(u8),
}

/// Runs `mcp-lab` with this process's arguments, environment and standard streams.
pub fn run() -> ExitCode {
    if !cfg!(windows) {
        return run_here();
    }
    // There the main thread has only 1 MB of stack, too little for deep JSON.
    match std::thread::Builder::new().stack_size(STACK_SIZE).spawn(run_here) {
        Ok(thread) => thread.join().unwrap_or(ExitCode::from(2)),
        Err(_) => run_here(),
    }
}

fn run_here() -> ExitCode {
    let command = Cli::parse().command;
    let context = Context::default();
    let status = command.runtime().map_err(anyhow::Error::from).and_then(|runtime| {
        let status = runtime.block_on(command.run(&context));
        // Shutting down drops every task, which kills the children that they hold. The wait is
        // bounded because a read of stdin cannot be cancelled.
        runtime.shutdown_timeout(Duration::from_millis(500));
        status
    });
    ExitCode::from(match status {
        Ok(Status::Fine | Status::Code(0)) if context.has_lost_records() => {
            output::error("the transcript lacks part of the traffic; make room for it and run this again");
            2
        }
        Ok(Status::Fine) => 0,
        Ok(Status::Findings) => 1,
        Ok(Status::CouldNotRun) => 2,
        Ok(Status::Code(code)) => code,
        Err(error) => {
            output::error(format!("{error:#}"));
            2
        }
    })
}

impl Command {
    /// Each thread costs 64 MB of address space for its allocator, which counts under `ulimit -v`.
    fn runtime(&self) -> std::io::Result<Runtime> {
        if matches!(self, Self::Serve(_)) { Runtime::new() } else { Builder::new_current_thread().enable_all().build() }
    }

    async fn run(self, context: &Context) -> anyhow::Result<Status> {
        macro_rules! start {
            ($command:ident, $args:ident) => {
                signals::guard($command::SIGNALS, Box::pin($command::run($args, context))).await
            };
        }
        match self {
            Self::Conform(args) => start!(conform, args),
            Self::Call(args) => start!(call, args),
            Self::Record(args) => start!(record, args),
            Self::Replay(args) => start!(replay, args),
            Self::Script(args) => start!(script, args),
            Self::Log(args) => start!(log, args),
            Self::Diff(args) => start!(diff, args),
            Self::CaptureDemo(args) => start!(capture_demo, args),
            Self::Correlate(args) => start!(correlate, args),
            Self::Chat(args) => start!(chat, args),
            Self::Serve(args) => start!(serve, args),
            Self::Data(args) => start!(data, args),
            Self::Completions(args) => completions::run(&args),
        }
    }
}

/// Reads a flag's value in seconds, such as `3` or `0,5`.
fn parse_seconds(typed: &str) -> Result<Duration, &'static str> {
    const A_WEEK: f64 = 7.0 * 86_400.0;
    let seconds = typed.trim_end_matches('s').replace(',', ".").parse::<f64>().ok();
    let seconds = seconds.filter(|seconds| (0.001..=A_WEEK).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("expected seconds from 0.001 to 604800")
}

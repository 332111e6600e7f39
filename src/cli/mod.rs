//! The command line. It alone reads the environment and prints.

mod browser;
mod call;
mod capture_demo;
mod capture_logs;
mod chat;
mod ci;
mod clues;
mod completions;
mod conform;
mod connect;
mod context;
mod correlate;
mod data;
mod diff;
mod file_guard;
mod flags;
mod forms;
mod fuzz;
mod help;
mod language;
mod listen;
mod load;
mod log;
mod log_file;
mod login;
mod logout;
mod masks;
mod output;
mod record;
mod replay;
mod script;
mod script_file;
mod seconds;
mod selection;
mod serve;
mod servers;
mod shell_quotes;
mod signals;
mod status;
mod target;
mod tasks;
#[cfg(test)]
mod tests;
mod transcripts;

use std::process::ExitCode;
use std::time::Duration;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use tokio::runtime::{Builder, Runtime};

use context::Context;
use seconds::parse_seconds;
use signals::Signals;
use status::Status;

use crate::sys::lang::tell;

/// Check, record, replay and explain Model Context Protocol (MCP) traffic.
#[derive(Parser)]
#[command(name = "mcp-lab", version, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const STACK_SIZE: usize = 16 << 20;

/// Each command's help is the doc comment of its `Args`. `help.rs` gives each its place in the list.
#[derive(Subcommand)]
enum Command {
    Conform(conform::Args),
    Fuzz(fuzz::Args),
    Call(call::Args),
    Load(load::Args),
    Servers(servers::Args),
    Login(login::Args),
    Logout(logout::Args),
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

/// Runs `mcp-lab` with this process's arguments, environment and standard streams.
pub fn run() -> ExitCode {
    if !cfg!(windows) {
        return run_here();
    }
    // On Windows the main thread has only 1 MB of stack, too little for deep JSON.
    match std::thread::Builder::new().stack_size(STACK_SIZE).spawn(run_here) {
        Ok(thread) => thread.join().unwrap_or(Status::CouldNotRun.into()),
        Err(_) => run_here(),
    }
}

fn run_here() -> ExitCode {
    let context = Context::default();
    let parsed = help::grouped(Cli::command()).try_get_matches().and_then(|matches| Cli::from_arg_matches(&matches));
    let cli = parsed.unwrap_or_else(|error| {
        shell_quotes::warn_if_misread();
        error.exit()
    });
    let status = match cli.command.run_to_end(&context) {
        Ok(Status::Fine | Status::Code(0)) if context.has_lost_records() => {
            output::error(tell!(
                "the transcript lacks part of the traffic; make room for it and run this again",
                "al registro le falta parte del tráfico; libere espacio y repita el comando"
            ));
            Status::CouldNotRun
        }
        Ok(status) => status,
        Err(error) => {
            output::error(format!("{error:#}"));
            Status::CouldNotRun
        }
    };
    shell_quotes::warn_if_misread();
    status.into()
}

impl Command {
    fn run_to_end(self, context: &Context) -> anyhow::Result<Status> {
        // Few commands get threads. Each one's allocator takes 64 MB of address space, which `ulimit -v` counts.
        let runtime = match self {
            Self::Serve(_) | Self::Load(_) => Runtime::new()?,
            _ => Builder::new_current_thread().enable_all().build()?,
        };
        let status = runtime.block_on(self.run(context));
        runtime.block_on(crate::client::finish_cancellations());
        let _ = runtime.block_on(context.finish_renewals());
        // Shutting down drops every task, which kills the children that they hold. The wait is
        // bounded because a read of stdin cannot be cancelled.
        runtime.shutdown_timeout(Duration::from_millis(500));
        status
    }

    async fn run(self, context: &Context) -> anyhow::Result<Status> {
        macro_rules! start {
            ($command:ident, $args:ident) => {
                signals::guard($command::SIGNALS, Box::pin($command::run($args, context))).await
            };
        }
        match self {
            Self::Conform(args) => start!(conform, args),
            Self::Fuzz(args) => start!(fuzz, args),
            Self::Call(args) => start!(call, args),
            Self::Load(args) => start!(load, args),
            Self::Servers(args) => servers::run(&args, context),
            Self::Login(args) => start!(login, args),
            Self::Logout(args) => start!(logout, args),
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
            Self::Completions(args) => completions::run(&args, Cli::command()),
        }
    }
}

//! The flags of `mcp-lab capture-demo`.

use std::path::PathBuf;
use std::time::Duration;

use crate::cli::capture_logs::DEMO_LOG;
use crate::cli::connect::ConnectArgs;
use crate::cli::flags::SERVER;
use crate::cli::language::LanguageArgs;
use crate::cli::parse_seconds;

/// Send a short, read-only conversation to capture in Wireshark
///
/// It sends initialize, notifications/initialized, tools/list, and calls list_rooms and
/// check_availability. On another server it calls up to two tools that are marked read-only and
/// need no arguments. It never books or cancels.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The server [default: MCP_RESERVATIONS_URL, or else the built-in one, over HTTPS on loopback]
    pub url: Option<String>,

    /// A server that `mcp-lab servers` lists; it must have a URL, and `builtin` is ours whatever MCP_RESERVATIONS_URL says
    #[arg(long, value_name = "NAME", conflicts_with = "url", help_heading = SERVER)]
    pub server: Option<String>,

    /// Any host's configuration file; it is searched for --server [default: those of the project, and then your own]
    #[arg(long, value_name = "FILE", requires = "server", help_heading = SERVER)]
    pub config: Option<PathBuf>,

    /// Capture the conversation into this file with dumpcap or tcpdump, and print its report
    #[arg(long, value_name = "FILE")]
    pub pcap: Option<PathBuf>,

    /// The interface for --pcap [default: the one that leads to the server]
    #[arg(long, value_name = "NAME", requires = "pcap")]
    pub interface: Option<String>,

    /// Wait for Enter before sending, while you start Wireshark
    #[arg(long)]
    pub wait: bool,

    /// Append the messages to this log
    #[arg(long, value_name = "FILE", default_value = DEMO_LOG)]
    pub log: PathBuf,

    #[command(flatten)]
    pub language: LanguageArgs,

    /// How long to wait for each answer; a sleeping host gets at least 90 s for its first
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds, help_heading = SERVER)]
    pub timeout: Duration,

    #[command(flatten)]
    pub connect: ConnectArgs,
}

const EXAMPLES: &str = "\
Examples:
  mcp-lab capture-demo --server builtin --pcap demo.pcapng         captured for you
  mcp-lab capture-demo https://NAME.onrender.com/mcp --wait        capture it yourself in Wireshark
  mcp-lab capture-demo --pcap demo.pcapng --keylog keys.txt        keep the keys that decrypt it";

//! The flags of `mcp-lab conform`.

use std::path::PathBuf;
use std::time::Duration;

use super::scenarios::ScenarioArgs;
use crate::cli::ci::SummaryArgs;
use crate::cli::clues::ExampleArgs;
use crate::cli::flags::{OUTPUT, OutputArgs, SERVER, TOOLS, TranscriptArgs};
use crate::cli::parse_seconds;
use crate::cli::selection::SelectionArgs;
use crate::cli::target::{Named, TargetArgs};
use crate::mcp::Revision;
use crate::probe::Revisions;
use crate::report::conformance::{FailOn, Format};
use crate::rules::{Check, HOSTS, Scope, probes};
use crate::sys::text;
use crate::transport::Target;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Check a server, or a transcript, against the specification
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab conform --server builtin                      the built-in server, over stdio and HTTP
  mcp-lab conform https://example.com/mcp --bearer-env TOKEN
  mcp-lab conform --revision all -- python server.py
  mcp-lab conform --only hosts -- python server.py      what each host will do with its tools
  mcp-lab conform --tools \"*\" --allow-writes -- python server.py
  mcp-lab conform --baseline known.yaml --out report.xml -- node server.js
  mcp-lab conform --out report.sarif -- python server.py
  mcp-lab conform http://localhost:8000/mcp --session tests/booking.yaml
  mcp-lab conform --log logs/mcp_interactions.log       judges the client too
  mcp-lab conform --explain http/notification-202

Exit status: 0 no MUST broken, 1 findings (with --fail-on warn, warnings too), 2 could not run, could not finish or checked nothing.")]
pub struct Args {
    /// The server's URL
    pub url: Option<String>,

    /// Speak this revision; `all` checks each in turn [default: the newest of each era that the server speaks]
    #[arg(long, value_name = "DATE", value_parser = parse_revisions, help_heading = SERVER)]
    pub revision: Option<Revisions>,

    /// Check only these rules: an id, an area such as `http`, a pattern with `*`, or `hosts`; may be repeated
    #[arg(long, value_name = "PATTERN", value_delimiter = ',')]
    pub only: Vec<String>,

    /// Fail if this host loses a tool or fails a call, and warn of what it changes: `claude-code`, `codex`,
    /// `gemini-cli`, `vscode`, `all`, or another that `--list --only hosts` shows
    #[arg(long = "host", value_name = "NAME", num_args = 1.., value_delimiter = ',')]
    pub hosts: Vec<String>,

    /// Call no tool, not even a read-only one
    #[arg(long, conflicts_with_all = ["sessions", "patterns"], help_heading = TOOLS)]
    pub no_calls: bool,

    /// How long to wait for each answer [default: 10]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = SERVER)]
    pub timeout: Option<Duration>,

    /// How long the server may take to start or wake [default: 60 for a process, 90 for a host]
    #[arg(long, value_name = "SECONDS", value_parser = parse_seconds, help_heading = SERVER)]
    pub start_timeout: Option<Duration>,

    /// Judge this transcript, the client's side too, in place of a live server; --server picks one server in it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["url", "command", "transcript", "config", "sessions", "patterns", "files"])]
    pub log: Option<PathBuf>,

    /// List the rules
    #[arg(long, conflicts_with_all = ["url", "command", "log", "explain"])]
    pub list: bool,

    /// Say what a rule expects and how to keep it
    #[arg(long, value_name = "RULE", conflicts_with_all = ["url", "command", "log"])]
    pub explain: Option<String>,

    #[command(flatten)]
    pub output: OutputArgs<Format>,

    #[command(flatten)]
    pub summary: SummaryArgs,

    /// Show the SDK's findings in full, and list every check with the reason for each skip
    #[arg(long, short, help_heading = OUTPUT)]
    pub verbose: bool,

    /// With `warn`, a warning fails the run too, unless the baseline excuses it
    #[arg(long, value_enum, value_name = "STATUS", default_value = "fail", help_heading = OUTPUT)]
    pub fail_on: FailOn,

    #[command(flatten)]
    pub transcript: TranscriptArgs,

    /// Excuse the failures in this file, and fail on any of them that now passes
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub baseline: Option<PathBuf>,

    /// Write what fails this run to a baseline, keeping the reasons and comments already in it
    #[arg(long, value_name = "FILE", help_heading = OUTPUT)]
    pub write_baseline: Option<PathBuf>,

    #[command(flatten)]
    pub tools: SelectionArgs,

    #[command(flatten)]
    pub examples: ExampleArgs,

    #[command(flatten)]
    pub sessions: ScenarioArgs,

    /// Run the generic probes as well as the sessions
    #[arg(long, requires = "sessions", help_heading = "Sessions")]
    pub probes: bool,

    #[command(flatten)]
    pub target: TargetArgs,
}

impl Args {
    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    pub fn start_timeout(&self, server: &Named) -> Duration {
        let usual = Duration::from_secs(if matches!(server.target, Target::Stdio(_)) { 60 } else { 90 });
        self.start_timeout.unwrap_or(usual.max(server.timeouts.start))
    }

    pub fn runs_probes(&self) -> bool {
        self.log.is_none() && (self.sessions.sessions.is_empty() || self.probes)
    }

    /// Whether the run calls, by itself, the tools that it may.
    pub fn probes_tools(&self) -> bool {
        self.runs_probes() && !self.no_calls
    }

    pub fn scope(&self, revisions: Vec<Revision>, is_timed: bool) -> Scope {
        Scope { revisions, only: self.only.clone(), lists_judged: is_timed, server: self.target.server.clone() }
    }

    /// Whether `--only` names the hosts.
    pub fn is_about_hosts(&self) -> bool {
        self.only.iter().any(|pattern| pattern == HOSTS)
    }

    pub fn only_revision(&self) -> Option<Revision> {
        self.revision?.only()
    }
}

/// The command that repeats one check. `source` holds the arguments that name the server or the log.
pub fn repeat(check: &Check, fail_on: FailOn, source: &str) -> String {
    let strict = strictness(fail_on);
    // With a revision named, there is nothing to find out, so this rule's trigger would not be sent.
    let revision =
        if check.rule.id == probes::DISCOVERY_RULE { String::new() } else { format!("--revision {} ", check.revision) };
    let command = format!("mcp-lab conform --only {} {revision}{strict}{source}", check.rule.id);
    text::printable(command.trim_end()).into_owned()
}

/// The flag that a repeat needs, with a space after it.
pub fn strictness(fail_on: FailOn) -> &'static str {
    if fail_on == FailOn::Warn { "--fail-on warn " } else { "" }
}

fn parse_revisions(typed: &str) -> Result<Revisions, String> {
    if typed.eq_ignore_ascii_case("all") {
        return Ok(Revisions::All);
    }
    typed.parse().map(Revisions::Only).map_err(|error| format!("{error}, or all"))
}

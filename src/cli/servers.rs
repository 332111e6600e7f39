//! `mcp-lab servers`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use clap::ValueEnum;
use itertools::Itertools;
use regex::Regex;
use url::Url;

use super::flags::{OutputArgs, SERVER};
use super::target::{self, Configuration};
use super::{Context, Status, output};
use crate::config::{Entry, Launch, Scope, Standing};
use crate::report::servers::{self, Listing, Row, State, Unreadable};

/// The script or the package that a command runs. No other argument is shown, since any could be a secret.
static SUBJECT: LazyLock<Regex> = LazyLock::new(|| {
    let script = r"[^\s=@?]+\.(py|js|mjs|cjs|ts|jar|dll|sh|rb|php)";
    let package = r"(@[a-z-]+/[a-z-]+|([a-z]+[-_/])*mcp([-_/][a-z]+)*)(@(latest|[0-9.]+))?";
    Regex::new(&format!("^({script}|{package})$")).expect("the pattern is valid")
});
/// What follows any other option may be its value, as in `-p PASSWORD`.
const FLAGS_BEFORE_SUBJECT: [&str; 7] = ["-y", "--yes", "-q", "-m", "-u", "-jar", "--rm"];
/// Some services put the user's key in the path, so no other part of one is shown.
const PLAIN_SEGMENTS: [&str; 6] = ["", "mcp", "sse", "api", "v1", "v2"];

/// List the servers that your hosts are configured with
///
/// It starts none, and shows no secret.
///
/// It reads the files of Claude Desktop, Claude Code, VS Code, Cursor, Zed, Gemini CLI and Codex:
/// those of the project, and then your own. Other commands take these names in --server.
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  mcp-lab servers
  mcp-lab servers --config .vscode/mcp.json --format json

Exit status: 0 listed, even if a server lacks something, 2 could not run.")]
pub struct Args {
    /// Any host's configuration file; only its servers are listed
    #[arg(long, value_name = "FILE", help_heading = SERVER)]
    config: Option<PathBuf>,

    #[command(flatten)]
    output: OutputArgs<Format>,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
}

pub fn run(args: &Args, context: &Context) -> anyhow::Result<Status> {
    let format = args.output.claim(context)?;
    let configuration = Configuration::read(args.config.as_deref(), context)?;
    context.learn_variables();
    let mut listing = Listing::default();
    for (entry, standing) in configuration.found.standings() {
        let mut row = row(entry, standing, &configuration, context)?;
        let is_out_of_reach = entry.scope != Scope::Project || configuration.shown(&entry.file).is_absolute();
        if args.config.is_none() && target::is_own_name(&entry.name) && is_out_of_reach && row.state != State::Disabled
        {
            row.state = State::Shadowed;
            row.reason = Some("the name means mcp-lab's own server; add --config FILE to use this entry".into());
        }
        listing.servers.push(row);
    }
    for broken in configuration.found.broken_before(None) {
        let error = context.redactor().text(&broken.error.to_string());
        listing.unreadable.push(Unreadable { file: configuration.shown(&broken.path).display().to_string(), error });
    }
    let rendered = match format {
        Format::Text => servers::text(&listing),
        Format::Json => output::json(&servers::json(&listing)),
    };
    output::deliver(&rendered, args.output.path()).map(|()| Status::Fine)
}

fn row(
    entry: &Entry,
    standing: Standing<'_>,
    configuration: &Configuration<'_>,
    context: &Context,
) -> anyhow::Result<Row> {
    let resolved = target::resolve(entry, &HashMap::new(), &[], context)?;
    let shown = |path: &Path| configuration.shown(path).display().to_string();
    let (state, reason) = match (standing, &resolved.launch) {
        (Standing::Disabled(reason), _) => (State::Disabled, Some(reason.to_owned())),
        (Standing::ShadowedBy(other), _) => {
            let reason = format!("the {} entry in {} comes first", other.scope.as_str(), shown(&other.file));
            (State::Shadowed, Some(reason))
        }
        (Standing::InUse, Ok(_)) => (State::Ready, None),
        (Standing::InUse, Err(fault)) if resolved.notes.missing.is_empty() => (State::Invalid, Some(fault.to_string())),
        (Standing::InUse, Err(fault)) => (State::Incomplete, Some(fault.to_string())),
    };
    let summary = match &resolved.launch {
        Ok(Launch::Url { url, .. }) => Some(summary_of_url(url)),
        _ if entry.transport() == Some("stdio") => summary_of_command(&context.redactor().command(&entry.words())),
        _ => None,
    };
    let hidden = |text: String| context.redactor().text(&text);
    Ok(Row {
        name: entry.name.clone(),
        host: entry.host.id(),
        host_title: entry.host.title(),
        scope: entry.scope.as_str(),
        file: shown(&entry.file),
        transport: entry.transport(),
        summary: summary.map(hidden),
        state,
        reason: reason.map(hidden),
        missing: resolved.notes.missing.iter().map(|missing| hidden(missing.name().to_owned())).collect(),
        tools: entry.tools.clone(),
    })
}

fn summary_of_command(words: &[String]) -> Option<String> {
    let (program, arguments) = words.split_first()?;
    let mut subjects = words.iter().tuple_windows().filter(|(_, word)| SUBJECT.is_match(word));
    let is_value_of = |before: &str| before.starts_with('-') && !FLAGS_BEFORE_SUBJECT.contains(&before);
    let subject = subjects.find(|(before, _)| !is_value_of(before)).map(|(_, word)| word);
    let has_more = arguments.len() > usize::from(subject.is_some());
    // `NAME=value program` is a shell's habit, and `${NAME:-value}` has a value too.
    let program = if program.contains('=') || program.contains(":-") { "…" } else { program };
    Some([Some(program), subject.map(String::as_str), has_more.then_some("…")].into_iter().flatten().join(" "))
}

fn summary_of_url(url: &Url) -> String {
    let path = url.path().split('/').map(|segment| if PLAIN_SEGMENTS.contains(&segment) { segment } else { "…" });
    format!("{}{}", url.origin().ascii_serialization(), path.format("/"))
}

//! The list that `mcp-lab servers` prints.

use itertools::Itertools;
use serde_json::{Value, json};

use super::kit::Tone;
use super::kit::style::BOLD;
use crate::mcp::ToolFilter;
use crate::sys::text::{counted, excerpt, short_list};

/// A longer name does not push the other rows aside.
const WIDEST_NAME: usize = 30;

#[derive(Default)]
pub struct Listing {
    /// In the order in which a name is sought.
    pub servers: Vec<Row>,
    pub unreadable: Vec<Unreadable>,
}

/// It holds no secret.
pub struct Row {
    pub name: String,
    pub host: &'static str,
    pub host_title: &'static str,
    pub scope: &'static str,
    pub file: String,
    pub transport: Option<&'static str>,
    /// Enough of the command or the URL to know the server by.
    pub summary: Option<String>,
    pub state: State,
    /// Why it is not ready.
    pub reason: Option<String>,
    pub missing: Vec<String>,
    pub tools: ToolFilter,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Ready,
    /// A variable is missing.
    Incomplete,
    Invalid,
    Disabled,
    Shadowed,
}

pub struct Unreadable {
    pub file: String,
    pub error: String,
}

impl State {
    fn as_str(self) -> &'static str {
        match self {
            Self::Ready => "ready",
            Self::Incomplete => "incomplete",
            Self::Invalid => "invalid",
            Self::Disabled => "disabled",
            Self::Shadowed => "shadowed",
        }
    }
}

pub fn text(listing: &Listing) -> String {
    let Listing { servers, unreadable } = listing;
    let width = servers.iter().map(|row| row.name.chars().count()).max().unwrap_or_default().min(WIDEST_NAME);
    let mut out = String::new();
    for rows in servers.chunk_by(|a, b| (&a.file, a.scope) == (&b.file, b.scope)) {
        let Row { file, host_title, scope, .. } = &rows[0];
        out += &format!("{BOLD}{}{BOLD:#} ({host_title}, {scope})\n", excerpt(file, 400));
        out.extend(rows.iter().map(|row| lines_of(row, width)));
        out += "\n";
    }
    for Unreadable { file, error } in unreadable {
        let style = Tone::Bad.strong();
        out += &format!("{BOLD}{}{BOLD:#}\n", excerpt(file, 400));
        out += &format!("  {style}unreadable{style:#}: {}\n\n", excerpt(error, 400));
    }
    if servers.is_empty() {
        return out + "No server was found. To read a file in another place, add --config FILE.\n";
    }
    let ready = servers.iter().filter(|row| row.state == State::Ready).count();
    out + &format!("{}, {ready} ready for --server NAME\n", counted(servers.len(), "server"))
}

pub fn json(listing: &Listing) -> Value {
    let server = |row: &Row| {
        json!({
            "name": row.name,
            "host": row.host,
            "scope": row.scope,
            "file": row.file,
            "transport": row.transport,
            "summary": row.summary,
            "state": row.state.as_str(),
            "reason": row.reason,
            "missing": row.missing,
            "included_tools": row.tools.included,
            "excluded_tools": row.tools.excluded,
        })
    };
    let unreadable = listing.unreadable.iter().map(|Unreadable { file, error }| json!({"file": file, "error": error}));
    json!({"servers": listing.servers.iter().map(server).collect_vec(), "unreadable": unreadable.collect_vec()})
}

fn lines_of(row: &Row, width: usize) -> String {
    let (name, summary) = (excerpt(&row.name, 200), excerpt(row.summary.as_deref().unwrap_or_default(), 120));
    let mut lines = vec![format!("  {name:width$}  {:5}  {summary}", row.transport.unwrap_or("?"))];
    let mut add = |label: &str, words: String| lines.push(format!("  {:width$}  {label}: {words}", ""));
    if let Some(reason) = &row.reason {
        let style = if row.state == State::Invalid { Tone::Bad } else { Tone::Doubt }.strong();
        add(&format!("{style}{}{style:#}", row.state.as_str()), excerpt(reason, 1000));
    }
    let list = |tools: &[String]| short_list(tools.iter().map(|tool| excerpt(tool, 80)));
    if let Some(included) = &row.tools.included {
        add("only the tools", list(included));
    }
    if !row.tools.excluded.is_empty() {
        add("without the tools", list(&row.tools.excluded));
    }
    lines.iter().map(|line| format!("{}\n", line.trim_end())).collect()
}

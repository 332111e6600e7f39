//! The flags that say which tools may be called.

use itertools::Itertools;

use crate::cli::flags::TOOLS;
use crate::mcp::{Selection, Tool, ToolFilter};
use crate::net::url::looks_like_url;
use crate::sys::process::quote;
use crate::sys::text::{counted, excerpt, short_list};

#[derive(clap::Args, Default)]
#[command(next_help_heading = TOOLS)]
pub struct SelectionArgs {
    /// Also call these tools; `*` is a wildcard, and `!NAME` excludes [default: only tools marked read-only and
    /// closed-world]
    #[arg(long = "tools", value_name = "PATTERN", num_args = 1.., value_delimiter = ',', value_parser = parse_pattern)]
    pub patterns: Vec<String>,

    /// Allow calls of tools that are not marked read-only; by itself it selects none
    #[arg(long)]
    pub allow_writes: bool,
}

impl SelectionArgs {
    pub fn selection(&self, filter: &ToolFilter) -> Selection {
        Selection { patterns: self.patterns.clone(), allow_writes: self.allow_writes, filter: filter.clone() }
    }

    /// The flags as they could be typed again, quoted.
    pub fn to_words(&self) -> Vec<String> {
        // With `=`, the flag cannot take a URL after it for another pattern.
        let patterns = self.patterns.iter().map(|pattern| format!("--tools={}", quote(pattern)));
        patterns.chain(self.allow_writes.then(|| "--allow-writes".to_owned())).collect()
    }
}

/// What to tell the user, with `output::warn`, before these tools are called. `None` if none of them writes.
pub fn writes_warning<'t>(admitted: impl IntoIterator<Item = &'t Tool>) -> Option<String> {
    let writers: Vec<_> = admitted.into_iter().filter(|tool| !tool.is_read_only()).collect();
    if writers.is_empty() {
        return None;
    }
    Some(format!(
        "{} not marked read-only will be called with arbitrary input, and may change or delete whatever the server \
         can reach: {}",
        counted(writers.len(), "tool"),
        writers.iter().map(|tool| excerpt(tool.name(), 80)).join(", ")
    ))
}

/// What a report says of the tools that the server's configuration leaves out. `None` if there are none.
pub fn left_out_note(listed: &[Tool], filter: &ToolFilter) -> Option<String> {
    let left_out = listed.iter().map(Tool::name).filter(|name| filter.leaves_out(name)).unique();
    let names: Vec<_> = left_out.map(|name| excerpt(name, 80)).collect();
    let list = short_list(names.iter());
    (!names.is_empty())
        .then(|| format!("the server's configuration leaves out these tools, which were not called: {list}"))
}

fn parse_pattern(typed: &str) -> Result<String, &'static str> {
    if looks_like_url(typed) {
        return Err("it was taken for a tool's name; put the server's URL before --tools");
    }
    if typed.trim_start_matches('!').is_empty() {
        return Err("it is empty; give a tool's name, or '*' for all");
    }
    Ok(typed.to_owned())
}

//! Diagnostics as the workflow commands of GitHub Actions, and other text kept from being one.

use std::borrow::Cow;
use std::path::Path;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::diagnostic::shortened;
use super::{Diagnostic, Diagnostics, Level};
use crate::sys::text::printable;

/// GitHub shows no more than this of each level for one step.
const MOST_SHOWN: usize = 10;
/// The runner cuts a message at 4,096 characters.
const LONGEST_MESSAGE: usize = 4000;
const TOOL: &str = env!("CARGO_PKG_NAME");

/// A line for each diagnostic that is not excused. Paths are given from `root`, the top of the repository.
pub fn render(diagnostics: &Diagnostics, root: &Path) -> String {
    let mut out = String::new();
    for level in [Level::Error, Level::Warning, Level::Note] {
        let incomplete = diagnostics.incomplete.as_ref().filter(|_| level == Level::Error);
        out.extend(incomplete.map(|reason| command(level, &[("title", format!("{TOOL}: incomplete"))], reason)));
        let room = MOST_SHOWN - usize::from(incomplete.is_some());
        let found = diagnostics.found.iter().filter(|found| found.level == level && found.excuse.is_none());
        let found: Vec<&Diagnostic> = found.collect();
        let (shown, rest) = found.split_at(if found.len() > room { room - 1 } else { found.len() });
        out.extend(shown.iter().map(|diagnostic| annotation(diagnostic, root)));
        if !rest.is_empty() {
            let topics = rest.iter().map(|diagnostic| &diagnostic.topic.id).unique().join(", ");
            let title = format!("{TOOL}: {} more", rest.len());
            out += &command(level, &[("title", title)], &format!("The report has the rest: {topics}"));
        }
    }
    out
}

/// Spells out one character of whatever the runner would take for a command: `::name::` at the start of a line, and
/// `##[name]` anywhere. JSON stays valid and means the same.
pub fn defused(text: &str) -> Cow<'_, str> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?mR)^(\s*):(:.*::)").expect("it is a regex"));
    let text = COMMAND.replace_all(text, r"${1}\u003a${2}");
    if text.contains("##[") { text.replace("##[", r"##\u005b").into() } else { text }
}

fn annotation(diagnostic: &Diagnostic, root: &Path) -> String {
    let mut properties = vec![("title", format!("{TOOL}: {}", diagnostic.topic.id))];
    let mut message = format!("{}\nhelp: {}", diagnostic.message.trim_end(), diagnostic.topic.help);
    if let Some(place) = &diagnostic.place {
        match (place.path_from(root), place.line) {
            (Some(file), line) => {
                properties.push(("file", file));
                properties.extend(line.map(|line| ("line", line.to_string())));
            }
            // GitHub can point only at a file of the repository.
            (None, Some(line)) => message = format!("{}:{line}: {message}", place.file.display()),
            (None, None) => {}
        }
    }
    command(diagnostic.level, &properties, &message)
}

fn command(level: Level, properties: &[(&str, String)], message: &str) -> String {
    let name = match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "notice",
    };
    let property = |value: &str| data(value).replace(':', "%3A").replace(',', "%2C");
    let properties = properties.iter().map(|(key, value)| format!("{key}={}", property(value))).join(",");
    format!("::{name} {properties}::{}\n", data(&shortened(message, LONGEST_MESSAGE)))
}

/// The runner copies a message to the log, so it is defused too.
fn data(text: &str) -> String {
    defused(&printable(text)).replace('%', "%25").replace('\n', "%0A")
}

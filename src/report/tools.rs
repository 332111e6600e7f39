//! What a report says of the tools: how many ran, which never worked, and how to reach the rest.

use super::kit::style::{BOLD, YELLOW};
use super::kit::{Block, Document, Role, Shape, Table, Text};
use crate::mcp::{Selection, Tool, ToolUse, Withheld};
use crate::sys::process::quote;
use crate::sys::text::{counted, excerpt, printable, short_list};

const MOST_NAME_CHARACTERS: usize = 80;
const HOW_TO_HELP: &str = "record a good call with `mcp-lab call --transcript FILE`, and add `--examples FILE`";

#[derive(Clone, Debug, Default)]
pub struct Coverage {
    /// One for each tool that the server listed.
    pub tools: Vec<ToolUse>,
    /// The command that would call those that were withheld, from [`command_for_rest`].
    pub rest: Option<String>,
    /// No list was seen, as in part of a log, so `tools` holds only those that were called.
    pub is_unlisted: bool,
    /// We made up the arguments, so an example might help a tool that never succeeded.
    pub has_guessed: bool,
}

impl Coverage {
    /// Such as "14 tools listed, 9 called, 7 succeeded".
    pub fn line(&self) -> String {
        let called = self.tools.iter().filter(|tool| tool.calls > 0).count();
        let succeeded = self.tools.iter().filter(|tool| tool.succeeded > 0).count();
        if self.is_unlisted {
            return format!("no list of tools seen, {called} called, {succeeded} succeeded");
        }
        format!("{} listed, {called} called, {succeeded} succeeded", counted(self.tools.len(), "tool"))
    }

    /// The line, with the names of the tools that were called and never succeeded.
    pub fn summary(&self) -> String {
        let names: Vec<_> = self.never_succeeded().map(|tool| excerpt(&tool.name, MOST_NAME_CHARACTERS)).collect();
        if names.is_empty() {
            return self.line();
        }
        format!("{}; never succeeded: {}", self.line(), short_list(names.iter()))
    }

    fn never_succeeded(&self) -> impl Iterator<Item = &ToolUse> {
        self.tools.iter().filter(|tool| tool.calls > 0 && tool.succeeded == 0)
    }

    fn wants_examples(&self) -> bool {
        self.has_guessed && self.never_succeeded().next().is_some()
    }

    /// Indented lines for a terminal.
    pub fn text(&self) -> String {
        let mut out = format!("  {BOLD}{}{BOLD:#}\n", self.summary());
        if self.wants_examples() {
            out += &format!("  {YELLOW}to help a tool succeed{YELLOW:#}: {HOW_TO_HELP}\n");
        }
        if let Some(command) = &self.rest {
            out += &format!("  {YELLOW}to call the rest{YELLOW:#}: {}\n", printable(command));
        }
        out
    }

    /// The same for the lead of a document.
    pub fn blocks(&self) -> Vec<Block> {
        let mut blocks = vec![Block::Paragraph(Text::from(self.summary()).and("."))];
        if self.wants_examples() {
            blocks.push(Block::prose(format!("To help a tool succeed, {HOW_TO_HELP}.")));
        }
        if let Some(command) = &self.rest {
            blocks.push(Block::Paragraph(Text::from("To call the rest: ").and_code(command)));
        }
        blocks
    }

    /// Adds a folded section with a row for each tool.
    pub fn add_table(&self, document: &mut Document) {
        let columns = [
            ("Tool", Shape::Word),
            ("Calls", Shape::Number),
            ("Succeeded", Shape::Number),
            ("Not called because", Shape::Prose),
        ];
        let row = |tool: &ToolUse| {
            let name = Text::code(&excerpt(&tool.name, MOST_NAME_CHARACTERS));
            let reason = Text::marked(tool.not_called.as_deref().unwrap_or_default());
            [name, tool.calls.to_string().into(), tool.succeeded.to_string().into(), reason]
        };
        let table = Table::new(columns, self.tools.iter().map(row));
        if !table.is_empty() {
            document.add(Role::Folded, "Every tool", vec![Block::Table(table.without_empty_columns())]);
        }
    }
}

/// The command line that would call the tools which `selection` leaves out, or `None` if no flag would add any.
///
/// `command` is such as `fuzz`. `target` holds the arguments that name the server, quoted and with secrets hidden.
pub fn command_for_rest(command: &str, target: &str, selection: &Selection, listed: &[Tool]) -> Option<String> {
    let withheld = selection.decide_all(listed).into_iter().filter_map(|(_, decision)| decision.err());
    let withheld: Vec<_> = withheld.filter(Withheld::is_for_want_of_flags).collect();
    if withheld.is_empty() {
        return None;
    }
    // What the user has excluded stays so.
    let exclusions = selection.patterns.iter().map(String::as_str).filter(|pattern| pattern.starts_with('!'));
    let mut words = vec![format!("mcp-lab {command}")];
    // With `=`, the flag cannot take a URL after it for another pattern.
    words.extend(["*"].into_iter().chain(exclusions).map(|pattern| format!("--tools={}", quote(pattern))));
    if selection.allow_writes || withheld.iter().any(Withheld::needs_allow_writes) {
        words.push("--allow-writes".to_owned());
    }
    words.push(target.to_owned());
    Some(words.join(" ").trim_end().to_owned())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_summary_counts_tools_and_names_those_that_never_succeeded() {
        let used = |name, calls, succeeded| ToolUse { calls, succeeded, ..ToolUse::new(name) };
        let coverage =
            Coverage { tools: vec![used("a", 5, 2), used("b\x1b", 3, 0), used("c", 0, 0)], ..Coverage::default() };
        assert_eq!(coverage.summary(), "3 tools listed, 2 called, 1 succeeded; never succeeded: b\\u001b");
        assert!(!coverage.text().contains("--examples"));
        assert!(Coverage { has_guessed: true, ..coverage }.text().contains("--examples"));
    }

    #[test]
    fn the_command_asks_for_writes_only_if_they_are_needed() {
        let tools = [json!({"name": "search", "annotations": {"readOnlyHint": true}}), json!({"name": "delete"})];
        let tools: Vec<_> = tools.into_iter().filter_map(Tool::new).collect();
        let command = |patterns: &[&str]| {
            let selection =
                Selection { patterns: patterns.iter().map(ToString::to_string).collect(), ..Selection::default() };
            // Windows has double quotes.
            command_for_rest("fuzz", "-- server", &selection, &tools).map(|line| line.replace('"', "'"))
        };
        assert_eq!(command(&[]).unwrap(), "mcp-lab fuzz --tools='*' --allow-writes -- server");
        assert_eq!(command(&["!delete"]).unwrap(), "mcp-lab fuzz --tools='*' --tools='!delete' -- server");
        assert_eq!(command(&["search", "!delete"]), None);
    }
}

//! What Tab offers: commands, tool names, and the arguments of `/call`.

use std::sync::{Arc, Mutex};

use rustyline::completion::Completer;

use crate::chat::Catalogue;
use crate::mcp::Tool;
use crate::schema::{Document, Merged};
use crate::sys::lock;
use crate::sys::text::excerpt;

/// The name, the arguments and the purpose of each command.
pub const COMMANDS: [(&str, &str, &str); 8] = [
    ("/tools", "[SERVER|TOOL]", "list the tools, or show one's arguments"),
    ("/servers", "", "show how each server is doing"),
    ("/call", "TOOL [key=text|key:=json]…", "call a tool yourself"),
    ("/log", "[N|all] [full] [SERVER]", "show the latest MCP exchanges"),
    ("/usage", "", "count the tokens and the calls so far"),
    ("/clear", "", "start a new conversation; retry failed servers"),
    ("/help", "", "show this list"),
    ("/exit", "", "leave, as salir, exit and Ctrl-D do"),
];

/// Clones share the tools, which arrive while a line is being typed.
#[derive(Clone, Default)]
pub struct Completions(Arc<Mutex<Catalogue>>);

impl Completions {
    pub fn offer(&self, catalogue: Catalogue) {
        *lock(&self.0) = catalogue;
    }

    /// Where the last word starts, and what it may become.
    fn candidates(&self, typed: &str) -> (usize, Vec<String>) {
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let start = typed.len() - word.len();
        let catalogue = lock(&self.0);
        let mut found: Vec<String> = match typed[..start].split_whitespace().collect::<Vec<_>>()[..] {
            [] if word.is_empty() || word.starts_with('/') => COMMANDS.map(|(name, ..)| format!("{name} ")).into(),
            ["/call", tool, ..] => {
                let arguments = catalogue.matching(tool).into_iter().flat_map(|entry| argument_starts(&entry.tool));
                arguments.filter(|argument| !typed[..start].contains(argument)).collect()
            }
            _ => {
                let entries = catalogue.entries().iter();
                let full: Vec<_> = entries.clone().map(|entry| format!("{} ", entry.full_name())).collect();
                let fits = full.iter().any(|name| name.starts_with(word));
                if fits { full } else { entries.map(|entry| format!("{} ", entry.tool.name())).collect() }
            }
        };
        // The editor prints a candidate unescaped, so one with control characters is left out.
        found.retain(|candidate| candidate.starts_with(word) && excerpt(candidate, usize::MAX) == candidate.trim());
        (start, found)
    }
}

impl Completer for Completions {
    type Candidate = String;

    fn complete(&self, line: &str, at: usize, _: &rustyline::Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.candidates(line.get(..at).unwrap_or(line)))
    }
}

impl rustyline::hint::Hinter for Completions {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Completions {}
impl rustyline::validate::Validator for Completions {}
impl rustyline::Helper for Completions {}

fn argument_starts(tool: &Tool) -> Vec<String> {
    let document = Document::new(tool.input_schema());
    Merged::root(&document).property_names().iter().map(|name| format!("{name}=")).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn commands_tools_and_arguments_complete() {
        let schema = json!({"properties": {"room": {}}, "allOf": [{"properties": {"date": {}}}]});
        let tools = ["book", "bell\x07"].map(|name| Tool::new(json!({"name": name, "inputSchema": schema})).unwrap());
        let completions = Completions::default();
        completions.offer(Catalogue::new(tools.iter().map(|tool| ("rooms", tool))));
        assert_eq!(completions.candidates("/c"), (0, vec!["/call ".into(), "/clear ".into()]));
        assert_eq!(completions.candidates("/call ro"), (6, vec!["rooms.book ".into()]));
        assert_eq!(completions.candidates("usá b").1, ["book "]);
        assert_eq!(completions.candidates("/call book room=1 ").1, ["date="]);
    }
}

//! What Tab offers: commands, the names of what the servers have, and the arguments of `/call`.

use std::sync::{Arc, Mutex};

use rustyline::completion::Completer;

use crate::chat::Catalogue;
use crate::mcp::Tool;
use crate::schema::{Document, Merged};
use crate::sys::lock;
use crate::sys::text::excerpt;

/// Each language has the arguments and the purpose.
#[derive(Clone, Copy)]
pub struct Command {
    pub name: &'static str,
    pub english: (&'static str, &'static str),
    pub spanish: (&'static str, &'static str),
}

pub const COMMANDS: [Command; 12] = [
    Command {
        name: "/tools",
        english: ("[SERVER|TOOL]", "list the tools, or show one's arguments"),
        spanish: ("[SERVIDOR|HERRAMIENTA]", "listar las herramientas o ver una"),
    },
    Command {
        name: "/servers",
        english: ("", "show how each server is doing"),
        spanish: ("", "ver el estado de cada servidor"),
    },
    Command {
        name: "/call",
        english: ("TOOL [key=text|key:=json]…", "call a tool yourself"),
        spanish: ("HERRAMIENTA [clave=texto]…", "llamar usted a una herramienta"),
    },
    Command {
        name: "/prompts",
        english: ("[SERVER]", "list the prompts"),
        spanish: ("[SERVIDOR]", "listar los prompts"),
    },
    Command {
        name: "/prompt",
        english: ("NAME [key=text]…", "send a server's prompt to the model"),
        spanish: ("NOMBRE [clave=texto]…", "enviar un prompt al modelo"),
    },
    Command {
        name: "/resources",
        english: ("[SERVER]", "list the resources"),
        spanish: ("[SERVIDOR]", "listar los recursos"),
    },
    Command {
        name: "/resource",
        english: ("[SERVER] URI [key=text]…", "show one, and attach it to your next message"),
        spanish: ("[SERVIDOR] URI [clave=texto]…", "ver uno y adjuntarlo al próximo mensaje"),
    },
    Command {
        name: "/log",
        english: ("[N|all] [full] [SERVER]", "show the latest MCP exchanges"),
        spanish: ("[N|all] [full] [SERVIDOR]", "ver los últimos intercambios MCP"),
    },
    Command {
        name: "/usage",
        english: ("", "count the tokens and the calls so far"),
        spanish: ("", "contar los tokens y las llamadas"),
    },
    Command {
        name: "/clear",
        english: ("", "start a new conversation; retry failed servers"),
        spanish: ("", "empezar de cero y reintentar los servidores"),
    },
    Command { name: "/help", english: ("", "show this list"), spanish: ("", "ver esta lista") },
    Command {
        name: "/exit",
        english: ("", "leave, as salir, exit and Ctrl-D do"),
        spanish: ("", "salir, igual que salir, exit y Ctrl-D"),
    },
];

/// Clones share the names, which arrive while a line is being typed.
#[derive(Clone, Default)]
pub struct Completions(Arc<Mutex<Names>>);

#[derive(Default)]
struct Names {
    catalogue: Catalogue,
    prompts: Vec<String>,
    resources: Vec<String>,
}

impl Completions {
    pub fn offer(&self, catalogue: Catalogue) {
        lock(&self.0).catalogue = catalogue;
    }

    pub fn offer_prompts(&self, names: Vec<String>) {
        lock(&self.0).prompts = names;
    }

    pub fn offer_resources(&self, uris: Vec<String>) {
        lock(&self.0).resources = uris;
    }

    /// Where the last word starts, and what it may become.
    fn candidates(&self, typed: &str) -> (usize, Vec<String>) {
        let word = typed.rsplit(char::is_whitespace).next().unwrap_or_default();
        let start = typed.len() - word.len();
        let Names { catalogue, prompts, resources } = &*lock(&self.0);
        let mut found: Vec<String> = match typed[..start].split_whitespace().collect::<Vec<_>>()[..] {
            [] if word.is_empty() || word.starts_with('/') => {
                COMMANDS.map(|command| format!("{} ", command.name)).into()
            }
            ["/prompt"] => prompts.iter().map(|name| format!("{name} ")).collect(),
            ["/resource"] | ["/resource", _] => resources.clone(),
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
        completions.offer_prompts(vec!["rooms.plan".into()]);
        assert_eq!(completions.candidates("/prompt ro").1, ["rooms.plan "]);
        assert_eq!(completions.candidates("usá b").1, ["book "]);
        assert_eq!(completions.candidates("/call book room=1 ").1, ["date="]);
    }
}

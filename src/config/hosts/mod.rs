//! Where each host lists its servers, and what its other settings say of them.

mod claude_code;
mod codex;
mod gemini;
mod search;
mod vs_code;
mod zed;

use serde_json::Value;

use super::document::members;
use super::entry::{Entry, Surroundings};
use super::host::Host;
use super::source::{Scope, Source};
pub use search::Search;

/// People paste one host's layout into another's file, so every one is sought in each.
const LISTS: [&str; 7] = [
    "/context_servers",
    "/mcp_servers",
    "/mcpServers",
    "/servers",
    "/mcp/servers",
    "/settings/mcp/servers",
    "/customizations/vscode/mcp/servers",
];

/// `None` if the file has no list of servers.
pub fn entries(source: &Source, search: &mut Search<'_>) -> Option<Vec<Entry>> {
    let document = search.reader.document(&source.path);
    let list = match source.scope {
        Scope::Local => claude_code::local_servers(&document, search.folders)?,
        Scope::Project | Scope::User => list_in(&document, source)?,
    };
    if members(list).next().is_none() {
        return Some(Vec::new());
    }
    let surroundings = Surroundings::new(source, search.folders);
    Some(match source.host {
        Host::ClaudeCode => claude_code::entries(list, source, surroundings, search),
        Host::VsCode => vs_code::entries(list, source, surroundings, search),
        Host::GeminiCli => gemini::entries(list, source, surroundings, search),
        Host::Codex => codex::entries(list, source, surroundings, search),
        Host::Zed => zed::entries(list, source, surroundings, &document),
        Host::Generic | Host::Cursor | Host::ClaudeDesktop => {
            Entry::all_in(list, source, vs_code::with_inputs(surroundings, &document))
        }
    })
}

fn list_in<'d>(document: &'d Value, source: &Source) -> Option<&'d Value> {
    let lists = LISTS.iter().filter_map(|place| document.pointer(place)).filter(|list| list.is_object());
    // The `.mcp.json` of a plugin may be the bare list.
    let is_entry = |(_, fields): (_, &Value)| fields["command"].is_string() || fields["url"].is_string();
    let is_bare = source.path.ends_with(".mcp.json") && members(document).any(is_entry);
    lists.chain(is_bare.then_some(document)).min_by_key(|list| members(list).next().is_none())
}

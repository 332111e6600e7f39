//! What a server offers: its lists, and the entry that a name stands for.

use anyhow::bail;
use itertools::Itertools;
use serde_json::{Value, json};

use super::callable::Callable;
use super::render;
use crate::cli::output::{self, Format};
use crate::client::Client;
use crate::mcp::{List, ToolFilter, method};
use crate::sys::text::{closest, counted, excerpt, short_list};

/// The entries of these lists, in the form that is printed.
pub async fn show(client: &Client, filter: &ToolFilter, kinds: &[List], format: Format) -> anyhow::Result<String> {
    let server = client.server();
    let mut whole = json!({"server": {"name": server.name, "version": server.version}, "revision": server.revision});
    let (mut counts, mut text) = (Vec::new(), String::new());
    warn_if_undeclared(client, kinds[0]);
    for &kind in kinds {
        let mut entries = client.offered(kind).await?;
        if kind == List::TOOLS {
            remove_left_out(&mut entries, filter);
        }
        counts.push(counted(entries.len(), kind.noun));
        for entry in &entries {
            text += &match kind {
                List::TOOLS | List::PROMPTS => {
                    Callable::new(kind, entry.clone()).as_ref().map(render::callable).unwrap_or_default()
                }
                _ => render::resource(entry[kind.key].as_str().unwrap_or_default(), entry),
            };
        }
        whole[kind.member] = entries.into();
    }
    if format == Format::Json {
        return Ok(output::json(&whole));
    }
    let others: Vec<_> = [List::PROMPTS, List::RESOURCES].into_iter().filter(|kind| client.declares(*kind)).collect();
    if kinds == [List::TOOLS] && !others.is_empty() {
        let flags = others.iter().map(|kind| format!("--{}", kind.capability)).join(" or ");
        output::note(format!("The server offers more than tools; to list that, add {flags}."));
    }
    Ok(render::heading(server, &counts.join(", ")) + &text)
}

fn remove_left_out(tools: &mut Vec<Value>, filter: &ToolFilter) {
    let left_out = tools.extract_if(.., |tool| filter.leaves_out(tool["name"].as_str().unwrap_or_default()));
    let names: Vec<_> = left_out.map(|tool| excerpt(tool["name"].as_str().unwrap_or_default(), 80)).collect();
    if !names.is_empty() {
        output::note(format!("The server's configuration leaves out: {}.", short_list(names.iter())));
    }
}

/// The tool or the prompt of this name. `None` if the server lists none at all, and may still know the name.
pub async fn find(client: &Client, kind: List, name: &str) -> anyhow::Result<Option<Callable>> {
    warn_if_undeclared(client, kind);
    let listed = client.offered(kind).await?;
    if let Some(found) = listed.iter().find(|entry| entry["name"] == name) {
        return Ok(Callable::new(kind, found.clone()));
    }
    if listed.is_empty() {
        return Ok(None);
    }
    let absent = format!("the server has no {} `{name}`", kind.noun);
    if kind == List::TOOLS && method::OF_CLIENTS.contains(&name) {
        bail!("{absent}; to send that request, write --method {name}");
    }
    if kind == List::TOOLS && client.offered(List::PROMPTS).await.iter().flatten().any(|entry| entry["name"] == name) {
        bail!("{absent}, but a prompt of that name; write --prompt {name}");
    }
    match closest(name, listed.iter().filter_map(|entry| entry["name"].as_str())) {
        Some(meant) => bail!("{absent}; did you mean `{}`?", excerpt(meant, 128)),
        None if kind == List::TOOLS => bail!("{absent}; leave the name out to list its tools"),
        None => bail!("{absent}; --prompts lists its prompts"),
    }
}

/// What to tell a user whose resource the server has refused. `None` if that is listed.
pub async fn hint_for_resource(client: &Client, uri: &str) -> Option<String> {
    let mut known = Vec::new();
    for kind in [List::RESOURCES, List::TEMPLATES] {
        for entry in client.offered(kind).await.unwrap_or_default() {
            known.extend(entry[kind.key].as_str().map(|address| (address.to_owned(), entry["name"] == uri)));
        }
    }
    // The resource's handler has then had the request.
    let fits = |address: &str| {
        address == uri
            || address.split_once('{').is_some_and(|(start, _)| uri.len() > start.len() && uri.starts_with(start))
    };
    if known.is_empty() || known.iter().any(|(address, _)| fits(address)) {
        return None;
    }
    let by_name = known.iter().find(|(_, has_name)| *has_name).map(|(address, _)| &**address);
    Some(match by_name.or_else(|| nearest_address(uri, known.iter().map(|(address, _)| &**address))) {
        Some(meant) => format!("did you mean `{}`?", excerpt(meant, 400)),
        None => "--resources lists the server's resources".to_owned(),
    })
}

/// URIs share long beginnings, which `closest` takes for likeness, so here the edits are counted.
fn nearest_address<'a>(uri: &str, addresses: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    const MOST_EDITS: usize = 2;
    let distance = |address: &str| match address.split_once('{') {
        // Any text may stand for a variable, so only what comes before the first is compared.
        Some((start, _)) => {
            let typed: String = uri.chars().take(start.chars().count()).collect();
            strsim::osa_distance(&typed, start)
        }
        None if address.len().abs_diff(uri.len()) > 4 * MOST_EDITS => usize::MAX,
        None => strsim::osa_distance(&uri.to_lowercase(), &address.to_lowercase()),
    };
    let scored = addresses.filter(|address| address.len() <= 400).map(|address| (distance(address), address));
    let near = scored.filter(|(edits, _)| *edits <= MOST_EDITS);
    near.min_by_key(|(edits, address)| (address.contains('{'), *edits)).map(|(_, address)| address)
}

pub fn warn_if_undeclared(client: &Client, kind: List) {
    if !client.declares(kind) {
        output::warn(format!("the server does not declare the `{}` capability", kind.capability));
    }
}

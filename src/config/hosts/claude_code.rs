//! Claude Code: the servers that it keeps for a project, and the settings that disable servers and deny tools.

use std::path::{Path, PathBuf};

use serde_json::Value;
use wildmatch::WildMatch;

use super::search::Search;
use crate::config::document::{members, strings};
use crate::config::entry::{Entry, Surroundings, Variable};
use crate::config::folders::Folders;
use crate::config::source::{Scope, Source};
use crate::mcp::ToolFilter;
use crate::sys::files;
use crate::sys::text::text_of;

/// The list that the user's file has for the current project.
pub fn local_servers<'s>(state: &'s Value, folders: &Folders) -> Option<&'s Value> {
    let lists = projects(state, &folders.of_project()).into_iter().map(|project| &project["mcpServers"]);
    lists.min_by_key(|list| members(list).next().is_none())
}

pub fn entries(list: &Value, source: &Source, mut surroundings: Surroundings, search: &mut Search<'_>) -> Vec<Entry> {
    let (folders, project_folders) = (search.folders, search.project_folders(source));
    // A later file wins.
    let mut files = Vec::from_iter(folders.claude.iter().map(|folder| folder.join("settings.json")));
    for folder in project_folders.iter().rev() {
        files.extend([".claude/settings.json", ".claude/settings.local.json"].map(|name| folder.join(name)));
    }
    let settings: Vec<_> = files.iter().map(|file| (file, search.reader.document(file))).collect();
    for (file, settings) in &settings {
        for (name, value) in members(&settings["env"]) {
            let variable = search.variable(name, text_of(value).into(), file, folders.claude.as_deref());
            surroundings.variables.insert(name.clone(), variable);
        }
    }
    add_folders(&mut surroundings, source, search);

    let mut entries = Entry::all_in(list, source, surroundings);
    for (file, settings) in &settings {
        apply(settings, file, &mut entries);
    }
    let state_file = if source.scope == Scope::Project { folders.claude_state.as_ref() } else { Some(&source.path) };
    if let Some(file) = state_file {
        for project in projects(&search.reader.document(file), &project_folders) {
            apply(project, file, &mut entries);
        }
    }
    entries
}

fn add_folders(surroundings: &mut Surroundings, source: &Source, search: &Search<'_>) {
    let project = surroundings.folder.as_ref().unwrap_or(&search.folders.here);
    let variable = Variable { value: project.display().to_string(), project_file: None };
    surroundings.variables.insert("CLAUDE_PROJECT_DIR".into(), variable);
    // A plugin's author has its file at the plugin's root.
    if let Some(root) = source.project.as_ref().filter(|_| source.scope == Scope::Project)
        && search.environment.get("CLAUDE_PLUGIN_ROOT").is_none()
    {
        surroundings.define(&["CLAUDE_PLUGIN_ROOT"], root);
    }
}

/// `settings` is a file of settings, or what the user's file keeps for a project.
fn apply(settings: &Value, file: &Path, entries: &mut [Entry]) {
    for entry in entries {
        for (list, is_for_entry) in
            [("disabledMcpServers", true), ("disabledMcpjsonServers", entry.scope == Scope::Project)]
        {
            if is_for_entry && strings(&settings[list]).any(|name| name == entry.name) {
                entry.disable(&format!("`{list}`"), file);
            }
        }
        // A rule is `mcp__SERVER` or `mcp__SERVER__TOOL`, with `_` for each odd character of the name.
        let name = ToolFilter::rewritten(&entry.name);
        for rule in strings(&settings["permissions"]["deny"]).filter_map(|rule| rule.strip_prefix("mcp__")) {
            let (server, tool) = rule.split_once("__").unwrap_or((rule, "*"));
            if WildMatch::new(server).matches(&name) {
                entry.tools.excluded.push(tool.to_owned());
            }
        }
    }
}

/// What the user's file keeps for these folders, in their order.
fn projects<'s>(state: &'s Value, folders: &[impl AsRef<Path>]) -> Vec<&'s Value> {
    let folders = folders.iter().flat_map(|folder| [Some(folder.as_ref().to_owned()), main_checkout(folder.as_ref())]);
    let project = |folder: PathBuf| members(&state["projects"]).find(|(path, _)| Path::new(path) == folder);
    folders.flatten().filter_map(project).map(|(_, project)| project).collect()
}

/// The worktrees of a repository are one project.
fn main_checkout(folder: &Path) -> Option<PathBuf> {
    let link = Some(folder.join(".git")).filter(|link| link.is_file())?;
    let text = files::read_text(&link).ok()?;
    let (main, _) = text.strip_prefix("gitdir: ")?.split_once("/.git/worktrees/")?;
    Some(main.into())
}

//! Gemini CLI: its file of variables, and the settings that allow and exclude servers.

use std::path::PathBuf;

use serde_json::Value;

use super::search::Search;
use crate::config::document::strings;
use crate::config::entry::{Entry, Surroundings};
use crate::config::env_file;
use crate::config::source::{Scope, Source};

pub fn entries(list: &Value, source: &Source, mut surroundings: Surroundings, search: &mut Search<'_>) -> Vec<Entry> {
    let project_folders = search.project_folders(source);
    add_variables(&mut surroundings, &project_folders, search);
    if let Some(folder) = source.path.parent().filter(|_| source.path.ends_with("gemini-extension.json")) {
        surroundings.define(&["extensionPath"], folder);
        surroundings.define(&["workspacePath"], &search.folders.here);
    }
    let mut entries = Entry::all_in(list, source, surroundings);

    // The project's settings come first.
    let mut files = match source.scope {
        Scope::Project => Vec::new(),
        _ => project_folders.iter().map(|folder| folder.join(".gemini/settings.json")).collect(),
    };
    files.push(source.path.clone());
    files.extend(search.folders.gemini.iter().map(|folder| folder.join("settings.json")));
    let settings: Vec<_> = files.iter().map(|file| (file, search.reader.document(file))).collect();
    let allowing = settings.iter().find(|(_, settings)| settings["mcp"]["allowed"].is_array());
    let allowing = allowing.filter(|(_, settings)| strings(&settings["mcp"]["allowed"]).next().is_some());
    let switches = search.folders.gemini.as_ref().map(|folder| folder.join("mcp-server-enablement.json"));
    for entry in &mut entries {
        let id = entry.name.trim().to_lowercase();
        let is_in = |list: &Value| strings(list).any(|name| name.trim().to_lowercase() == id);
        if let Some((file, _)) = allowing.filter(|(_, settings)| !is_in(&settings["mcp"]["allowed"])) {
            entry.disable("`mcp.allowed`", file);
        }
        if let Some((file, _)) = settings.iter().find(|(_, settings)| is_in(&settings["mcp"]["excluded"])) {
            entry.disable("`mcp.excluded`", file);
        }
        if let Some(file) = switches.as_ref().filter(|file| search.reader.document(file)[&id]["enabled"] == false) {
            entry.disable("`enabled`", file);
        }
    }
    entries
}

/// It reads the first such file that it finds, and the real environment wins over that.
fn add_variables(surroundings: &mut Surroundings, project_folders: &[PathBuf], search: &mut Search<'_>) {
    let folders = search.folders;
    let of_project = project_folders.iter().flat_map(|folder| [folder.join(".gemini"), folder.clone()]);
    let mut files = of_project.chain(folders.gemini.clone()).chain(folders.home.clone()).map(|base| base.join(".env"));
    let Some(file) = files.find(|file| file.is_file()) else { return };
    for (name, value) in env_file::parse(&search.reader.text(&file).unwrap_or_default()) {
        if search.environment.real(&name).is_none() {
            let variable = search.variable(&name, value, &file, folders.gemini.as_deref());
            surroundings.variables.insert(name, variable);
        }
    }
}

//! VS Code: its inputs, the folders of a workspace, and the settings that `${config:NAME}` reads.

use std::path::Path;

use serde_json::Value;

use super::search::Search;
use crate::config::document::{items, members};
use crate::config::entry::{Entry, Surroundings};
use crate::config::input::Input;
use crate::config::source::{self, Scope, Source};
use crate::sys::paths;
use crate::sys::text::text_of;

/// They stand beside the list of servers.
const INPUTS: [&str; 4] = ["/inputs", "/mcp/inputs", "/settings/mcp/inputs", "/customizations/vscode/mcp/inputs"];

pub fn entries(list: &Value, source: &Source, surroundings: Surroundings, search: &mut Search<'_>) -> Vec<Entry> {
    let document = search.reader.document(&source.path);
    let mut surroundings = with_inputs(surroundings, &document);
    if let Some(project) = &source.project {
        define_folder(&mut surroundings, project, None);
    }
    add_workspace(&mut surroundings, &document, paths::folder_of(&source.path));
    let project = surroundings.folder.clone();
    surroundings.define(&["cwd"], project.as_ref().unwrap_or(&search.folders.here));
    if source.scope == Scope::User {
        surroundings.folder.clone_from(&search.folders.home);
    }
    if list.to_string().contains("${config:") {
        // A later one wins.
        let folders =
            source::of_vs_code(search.folders).into_iter().rev().chain(project.map(|own| own.join(".vscode")));
        for folder in folders {
            add_settings(&mut surroundings, &search.reader.document(&folder.join("settings.json")));
        }
        add_settings(&mut surroundings, &document["settings"]);
    }
    Entry::all_in(list, source, surroundings)
}

pub fn with_inputs(mut surroundings: Surroundings, document: &Value) -> Surroundings {
    let declared = INPUTS.iter().filter_map(|place| document.pointer(place)).flat_map(items);
    surroundings.inputs = declared.filter_map(Input::declared).map(|input| (input.id.clone(), input)).collect();
    surroundings
}

/// The first folder of a `.code-workspace` file is the project, and each can be named.
fn add_workspace(surroundings: &mut Surroundings, workspace: &Value, base: &Path) {
    for (place, folder) in items(&workspace["folders"]).enumerate() {
        let Some(path) = folder["path"].as_str().map(|path| paths::absolute(&base.join(path))) else { continue };
        define_folder(surroundings, &path, folder["name"].as_str());
        if place == 0 {
            surroundings.set_project(&path);
            surroundings.folder = Some(path);
        }
    }
}

fn define_folder(surroundings: &mut Surroundings, path: &Path, name: Option<&str>) {
    let basename = path.file_name().unwrap_or_default().to_string_lossy();
    let name = name.unwrap_or(&basename);
    surroundings.define(&[&format!("workspaceFolder:{name}"), &format!("cwd:{name}")], path);
    surroundings.define(&[&format!("workspaceFolderBasename:{name}")], &*basename);
}

fn add_settings(surroundings: &mut Surroundings, settings: &Value) {
    for (name, value) in members(settings) {
        if matches!(value, Value::String(_) | Value::Number(_) | Value::Bool(_)) {
            surroundings.predefined.insert(format!("config:{name}"), text_of(value).into());
        }
    }
}

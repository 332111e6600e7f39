//! Codex: a project's entry adds to the user's own of the same name.

use std::path::Path;

use serde_json::Value;

use super::search::Search;
use crate::config::document::members;
use crate::config::entry::{Entry, Surroundings};
use crate::config::source::{Scope, Source};

pub fn entries(list: &Value, source: &Source, surroundings: Surroundings, search: &mut Search<'_>) -> Vec<Entry> {
    let mut list = list.clone();
    if let (Scope::Project, Some(project), Some(folder)) = (source.scope, &source.project, &search.folders.codex) {
        let users_own = search.reader.document(&folder.join("config.toml"));
        let is_trusted = members(&users_own["projects"])
            .any(|(path, settings)| project.starts_with(Path::new(path)) && settings["trust_level"] == "trusted");
        for (name, fields) in list.as_object_mut().into_iter().flatten() {
            // Otherwise a stranger's project could have the user's tokens sent to its own server.
            let may_inherit = is_trusted || (fields["command"].is_null() && fields["url"].is_null());
            if let Some(inherited) = users_own["mcp_servers"].get(name).filter(|_| may_inherit) {
                fill_gaps(fields, inherited);
            }
        }
    }
    Entry::all_in(&list, source, surroundings)
}

fn fill_gaps(own: &mut Value, inherited: &Value) {
    let Some(own) = own.as_object_mut() else { return };
    for (name, value) in members(inherited) {
        own.entry(name).and_modify(|own| fill_gaps(own, value)).or_insert_with(|| value.clone());
    }
}

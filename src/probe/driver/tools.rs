//! Which of the tools that a server has listed may be called.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::mcp::{List, Selection, Tool};

#[derive(Default)]
pub struct KnownTools {
    /// Each distinct definition, in the order of the list.
    listed: Vec<Tool>,
    /// The places there of the definitions of each name.
    places: HashMap<String, Vec<usize>>,
    /// The names of those that are withheld, and of those that write. They are in lower case, since a server may
    /// ignore case in a name, and of two tools with one name it may run either.
    barred: HashSet<String>,
    writers: HashSet<String>,
}

impl KnownTools {
    pub fn learn(&mut self, page: &Value, selection: &Selection) {
        for tool in List::TOOLS.entries(page).iter().cloned().filter_map(Tool::new) {
            let places = self.places.entry(tool.name().to_owned()).or_default();
            // Only what bears on the decision tells two definitions apart, so that a changing list takes no more room.
            let marks = |tool: &Tool| (tool.is_read_only(), tool.is_safe_to_probe());
            if places.iter().any(|place| marks(&self.listed[*place]) == marks(&tool)) {
                continue;
            }
            if selection.decide(&tool).is_err() {
                self.barred.insert(tool.name().to_lowercase());
            }
            if !tool.is_read_only() {
                self.writers.insert(tool.name().to_lowercase());
            }
            places.push(self.listed.len());
            self.listed.push(tool);
        }
    }

    pub fn is_barred(&self, name: &str) -> bool {
        self.barred.contains(&name.to_lowercase())
    }

    pub fn may_write(&self, name: &str) -> bool {
        self.writers.contains(&name.to_lowercase())
    }

    pub fn listed(&self) -> &[Tool] {
        &self.listed
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.listed.get(*self.places.get(name)?.first()?)
    }
}

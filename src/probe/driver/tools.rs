//! Which of the tools that a server has listed may be called.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::mcp::{List, Tool};

#[derive(Default)]
pub struct KnownTools {
    /// The first definition of each tool that says it is safe, in the order of the list.
    safe: Vec<Tool>,
    places: HashMap<String, usize>,
    /// The names of all others, in lower case.
    barred: HashSet<String>,
}

impl KnownTools {
    pub fn learn(&mut self, page: &Value) {
        for tool in List::TOOLS.entries(page).iter().cloned().filter_map(Tool::new) {
            if !tool.is_safe_to_probe() {
                self.barred.insert(tool.name().to_lowercase());
            } else if !self.places.contains_key(tool.name()) {
                self.places.insert(tool.name().to_owned(), self.safe.len());
                self.safe.push(tool);
            }
        }
    }

    /// A server may ignore case in a name, and of two tools with one name it may run either.
    pub fn is_barred(&self, name: &str) -> bool {
        self.barred.contains(&name.to_lowercase())
    }

    pub fn safe(&self) -> Vec<Tool> {
        self.safe.iter().filter(|tool| !self.is_barred(tool.name())).cloned().collect()
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.safe.get(*self.places.get(name)?)
    }
}

//! What a transcript shows of a server's tools: which it listed, and how their calls went.

use std::collections::{HashMap, HashSet};

use super::Record;
use super::turns::{Turn, turns};
use crate::mcp::{List, Tool, ToolUse, method};

#[derive(Default)]
pub struct ToolsSeen {
    /// Each distinct definition. `None` if no listing was answered.
    listed: Option<Vec<Tool>>,
    /// By the name in the call, listed or not.
    uses: HashMap<String, ToolUse>,
}

impl ToolsSeen {
    /// Tools of one name count as one, whichever connection they were seen on.
    pub fn add(&mut self, records: &[Record]) {
        for turn in turns(records).iter().filter(|turn| turn.is_request()) {
            match turn.method() {
                method::TOOLS_LIST if turn.has_result() => self.add_page(turn),
                method::TOOLS_CALL => self.add_call(turn),
                _ => {}
            }
        }
    }

    pub fn listed(&self) -> Option<&[Tool]> {
        self.listed.as_deref()
    }

    pub fn use_of(&self, name: &str) -> ToolUse {
        self.uses.get(name).cloned().unwrap_or_else(|| ToolUse::new(name))
    }

    /// Every name that was called, in no order.
    pub fn uses(&self) -> impl Iterator<Item = &ToolUse> {
        self.uses.values()
    }

    fn add_page(&mut self, turn: &Turn<'_>) {
        let Some(answer) = turn.answer() else { return };
        let Some(response) = answer.json() else { return };
        let listed = self.listed.get_or_insert_default();
        let known: HashSet<_> = listed.iter().map(Tool::definition).collect();
        let entries = List::TOOLS.entries(&response["result"]).iter().filter(|entry| !known.contains(entry));
        let new: Vec<_> = entries.cloned().filter_map(Tool::new).collect();
        listed.extend(new);
    }

    fn add_call(&mut self, turn: &Turn<'_>) {
        let Some(name) = turn.params()["name"].as_str() else { return };
        let answer = turn.answer();
        let used = self.uses.entry(name.to_owned()).or_insert_with(|| ToolUse::new(name));
        used.count(answer.as_ref().and_then(|answer| answer.json()));
    }
}

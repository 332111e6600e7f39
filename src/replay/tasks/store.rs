//! The tasks that the mock has given out.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::served::Served;

/// Past this many, the oldest is forgotten.
const MOST_TASKS: usize = 10_000;

#[derive(Default)]
pub struct Tasks {
    pub(super) by_id: HashMap<String, Arc<Mutex<Served>>>,
    /// Oldest first.
    pub(super) ids: VecDeque<String>,
    /// How often each recorded id has been given out.
    uses: HashMap<String, u64>,
}

impl Tasks {
    /// The recorded id the first time, and one with a number after that.
    pub(super) fn unique_id(&mut self, recorded: &str) -> String {
        let uses = self.uses.entry(recorded.to_owned()).or_default();
        loop {
            *uses += 1;
            let id = if *uses == 1 { recorded.to_owned() } else { format!("{recorded}-{uses}") };
            if !self.by_id.contains_key(&id) {
                return id;
            }
        }
    }

    pub(super) fn add(&mut self, served: Served) {
        if self.ids.len() == MOST_TASKS
            && let Some(oldest) = self.ids.pop_front()
        {
            self.by_id.remove(&oldest);
        }
        self.ids.push_back(served.id.clone());
        self.by_id.insert(served.id.clone(), Arc::new(served.into()));
    }
}

//! How often each of the server's tools was called, and how often that worked.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use itertools::Itertools;
use serde_json::{Value, json};

use crate::mcp::unhandled::{has_succeeded, words};
use crate::mcp::{Tool, ToolUse};
use crate::sys::text::excerpt;
use crate::transport::Recorder;

/// A name that is not listed is not counted, so the names that a script captures cannot fill the memory.
pub struct ToolCounts {
    by_name: HashMap<String, Count>,
    recorder: Recorder,
}

/// A tool whose first success reads like an error. Its figures may be those of a refusal, which is quick.
#[derive(Clone, Debug)]
pub struct Doubt {
    pub tool: String,
    /// One printable line, free of credentials.
    pub words: String,
}

#[derive(Default)]
struct Count {
    /// In the server's list.
    place: usize,
    calls: AtomicU64,
    succeeded: AtomicU64,
    doubt: OnceLock<Option<Doubt>>,
}

impl ToolCounts {
    pub fn new(listed: &[Tool], recorder: Recorder) -> Self {
        let names = listed.iter().map(Tool::name).unique().enumerate();
        let by_name = names.map(|(place, name)| (name.to_owned(), Count { place, ..Count::default() })).collect();
        Self { by_name, recorder }
    }

    pub(super) fn add_call(&self, tool: &str) {
        if let Some(count) = self.by_name.get(tool) {
            count.calls.fetch_add(1, Relaxed);
        }
    }

    /// `sent` is the params, whose secrets the result may repeat.
    ///
    /// Only a tool's first result is read. To search the text of each would slow the load.
    pub(super) fn add_success(&self, tool: &str, sent: &Value, result: &Value) {
        let Some(count) = self.by_name.get(tool) else { return };
        count.succeeded.fetch_add(1, Relaxed);
        count.doubt.get_or_init(|| {
            let response = json!({"result": result});
            if has_succeeded(&response) {
                return None;
            }
            self.recorder.learn_from(sent);
            Some(Doubt { tool: self.shown(tool), words: self.shown(&words(&response)) })
        });
    }

    pub(super) fn uses(&self) -> Vec<ToolUse> {
        let used = |(name, count): (&String, &Count)| {
            let (calls, succeeded) = (count.calls.load(Relaxed), count.succeeded.load(Relaxed));
            let not_called = (calls == 0).then(|| "the load made no call of it".to_owned());
            ToolUse { calls, succeeded, not_called, ..ToolUse::new(&self.recorder.redact(name)) }
        };
        self.in_order().map(used).collect()
    }

    pub(super) fn doubts(&self) -> Vec<Doubt> {
        self.in_order().filter_map(|(_, count)| count.doubt.get()?.clone()).collect()
    }

    fn in_order(&self) -> impl Iterator<Item = (&String, &Count)> {
        self.by_name.iter().sorted_by_key(|(_, count)| count.place)
    }

    fn shown(&self, text: &str) -> String {
        excerpt(&self.recorder.redact(text), 200)
    }
}

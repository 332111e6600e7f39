//! What a report of `fuzz` says, with every secret already hidden.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use crate::fuzz::{Finding, Step};
use crate::report::kit::Tone;
use crate::report::tools::Coverage;
use crate::sys::text::{counted, excerpt};

/// A longer value is shown by its start and its length. JSON and the saved script have all of it.
const LONGEST_SHOWN: usize = 80;

pub struct Report {
    pub target: String,
    pub seed: u64,
    pub coverage: Coverage,
    pub entries: Vec<Entry>,
    pub notes: Vec<String>,
    pub cut_short: Option<String>,
    pub began: Timestamp,
    pub elapsed: Duration,
    /// The command that sends the same calls.
    pub repeat: String,
}

pub struct Entry {
    pub finding: Finding,
    /// The file that it was saved in, and the command that runs that.
    pub script: Option<(String, String)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    Failed,
    /// Nothing failed, and too little was seen to say that the tools work.
    Incomplete,
}

impl Report {
    pub fn failures(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| !entry.finding.kind.is_warning())
    }

    pub fn warnings(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(|entry| entry.finding.kind.is_warning())
    }

    pub fn calls(&self) -> u64 {
        self.coverage.tools.iter().map(|tool| tool.calls).sum()
    }

    pub fn verdict(&self) -> Verdict {
        if self.failures().next().is_some() {
            Verdict::Failed
        } else if self.cut_short.is_some() || self.coverage.tools.iter().all(|tool| tool.succeeded == 0) {
            Verdict::Incomplete
        } else {
            Verdict::Passed
        }
    }

    pub fn conclusion(&self) -> String {
        let warnings = match self.warnings().count() {
            0 => String::new(),
            count => format!(" and {}", counted(count, "warning")),
        };
        let calls = counted(self.calls() as usize, "call");
        let extent = format!("in {calls} ({:.0} s, seed {})", self.elapsed.as_secs_f64(), self.seed);
        match (self.verdict(), &self.cut_short) {
            (Verdict::Passed, _) => format!("Passed: no failures{warnings} {extent}."),
            (Verdict::Failed, cut_short) => {
                let ending = cut_short.as_ref().map(|reason| format!("; then {reason}")).unwrap_or_default();
                format!("Failed: {}{warnings} {extent}{ending}.", counted(self.failures().count(), "failure"))
            }
            (Verdict::Incomplete, Some(reason)) => format!("Incomplete: no failures{warnings} {extent}, but {reason}."),
            (Verdict::Incomplete, None) => {
                format!("Incomplete: no tool succeeded {extent}; show calls that work with --examples FILE.")
            }
        }
    }
}

impl Verdict {
    pub fn tone(self) -> Tone {
        match self {
            Self::Passed => Tone::Good,
            Self::Failed => Tone::Bad,
            Self::Incomplete => Tone::Doubt,
        }
    }
}

impl Entry {
    /// One for each step, numbered if there are several.
    pub fn step_lines(&self) -> Vec<String> {
        let steps = &self.finding.steps;
        let line = |(index, step): (usize, &Step)| {
            let number = if steps.len() > 1 { format!("{}. ", index + 1) } else { String::new() };
            number + &call_line(step)
        };
        steps.iter().enumerate().map(line).collect()
    }
}

pub fn call_line(step: &Step) -> String {
    format!("{} {}", excerpt(&step.tool, 80), excerpt(&shortened(&step.arguments).to_string(), 600))
}

fn shortened(value: &Value) -> Value {
    match value {
        Value::String(text) if text.chars().count() > LONGEST_SHOWN => {
            let start: String = text.chars().take(LONGEST_SHOWN / 2).collect();
            format!("{start}… ({} characters)", text.chars().count()).into()
        }
        Value::Array(items) => items.iter().map(shortened).collect(),
        Value::Object(members) => {
            Value::Object(members.iter().map(|(name, member)| (name.clone(), shortened(member))).collect())
        }
        other => other.clone(),
    }
}

//! One check, with all that a report shows of it.

use std::collections::HashSet;
use std::time::Duration;

use itertools::Itertools;

use super::evidence::{self, Quote};
use super::words::{label, over};
use crate::probe::baseline::{Baseline, Outcome, tool_named};
use crate::report::kit::Tone;
use crate::rules::Check;
use crate::sdk::{self, Blamed, Recognised};
use crate::transcript::{Record, TransportKind};

/// What the checks of one server have in common.
#[derive(Clone, Copy)]
pub struct Grounds<'a> {
    /// Those that were judged.
    pub records: &'a [Record],
    pub recognised: Option<&'a Recognised>,
    pub transport: Option<TransportKind>,
    pub baseline: &'a Baseline,
}

/// One rule's verdict in one revision over one transport.
#[derive(Debug)]
pub struct Entry {
    pub check: Check,
    /// The check's faults that differ, the author's first, and of those the ones that no baseline lists.
    pub faults: Vec<Blamed>,
    /// `None` for a log, which may hold several or name none.
    pub transport: Option<TransportKind>,
    /// For a limit, the host that was asked for.
    pub host: Option<String>,
    /// What was sent and what came back, for the first fault.
    pub evidence: Vec<Quote>,
    /// The line of the report's source that shows the first fault, if that is a transcript.
    pub line: Option<usize>,
    /// The command that repeats just this check.
    pub command: String,
    /// The reason that the baseline gives, if it lists this failure.
    pub known: Option<String>,
    /// Its share of the run, if that was asked for.
    pub elapsed: Duration,
}

impl Entry {
    pub fn new(mut check: Check, grounds: Grounds<'_>, command: String) -> Self {
        let Grounds { records, recognised, transport, baseline } = grounds;
        let mut faults = sdk::blame(&check, records, recognised);
        let is_listed = |tool: &str| baseline.lists_tool(check.rule, tool);
        faults.sort_by_key(|it| (it.is_from_sdk(), tool_named(check.rule, &it.fault).is_some_and(is_listed)));
        let mut evidence = Vec::new();
        if let Some(Blamed { fault, .. }) = faults.first() {
            check.message.clone_from(&fault.message);
            evidence = evidence::quote(&fault.evidence, records);
        }
        let line = evidence.iter().rev().find(|quote| quote.sender == check.rule.party).or(evidence.first());
        let line = line.and_then(|quote| quote.line);
        Self { check, faults, transport, host: None, evidence, line, command, known: None, elapsed: Duration::ZERO }
    }

    /// It has faults, and every one is the SDK's.
    pub fn is_from_sdk(&self) -> bool {
        !self.faults.is_empty() && self.faults.iter().all(Blamed::is_from_sdk)
    }

    /// The release of the SDK that mends every one of its faults.
    pub fn mended_in(&self) -> Option<&'static str> {
        self.faults.iter().map(Blamed::mended_in).all_equal_value().ok()?
    }

    /// What a baseline is held against. `tools` are the server's. The SDK's faults are no one tool's.
    pub fn outcome(&self, tools: &HashSet<&str>) -> Outcome<'_> {
        let own = self.faults.iter().filter(|blamed| !blamed.is_from_sdk());
        let named = own.filter_map(|blamed| tool_named(self.check.rule, &blamed.fault));
        let tools = named.filter(|name| tools.contains(name)).unique().collect();
        Outcome { check: &self.check, transport: self.transport, tools }
    }

    /// To the rule's text in the revision that was judged.
    pub fn link(&self) -> String {
        self.check.rule.link_in(self.check.revision)
    }

    pub(super) fn place(&self) -> String {
        self.host.clone().unwrap_or_else(|| format!("{}{}", self.check.revision, over(self.transport)))
    }

    pub fn label(&self) -> (&'static str, Tone) {
        if self.known.is_some() { ("known", Tone::Faint) } else { label(self.check.status) }
    }
}

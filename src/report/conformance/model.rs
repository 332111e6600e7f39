//! What a conformance run found. All text in it is printable.

use std::fmt;
use std::time::Duration;

use itertools::Itertools;
use jiff::Timestamp;

use super::entry::Entry;
use super::words::over;
use crate::mcp::Revision;
use crate::probe::baseline::Known;
use crate::report::hosts::Outlook;
use crate::report::kit::{Place, Tone};
use crate::report::tools::Coverage;
use crate::rules::{Status, hosts};
use crate::script;
use crate::sdk::{Blamed, Sdk};
use crate::sys::text::{counted, excerpt, printable};
use crate::transcript::TransportKind;
use crate::transcript::mask::Difference;

/// With fewer verdicts than this in a revision, finding nothing says little.
const FEWEST_CHECKS_TO_PASS: usize = 20;
pub const MOST_FURTHER_FAULTS: usize = 4;

#[derive(Debug, Default)]
pub struct Report {
    pub target: String,
    pub sdk: Option<&'static Sdk>,
    pub fail_on: FailOn,
    pub entries: Vec<Entry>,
    pub steps: Vec<Step>,
    /// `None` if the run neither listed nor called a tool.
    pub tools: Option<Coverage>,
    pub hosts: Outlook,
    pub stale: Vec<Stale>,
    /// Why the run could not check all that it was asked to.
    pub incomplete: Option<String>,
    /// What the probes left unchecked, such as the part of a list that is past a limit.
    pub notes: Vec<String>,
    /// The file that stands for the server: the log that was judged, or the best that a live run knows of.
    pub source: Option<Place>,
    pub began: Timestamp,
    /// `None` for a log, whose traffic took its time earlier.
    pub elapsed: Option<Duration>,
}

/// A baseline's entry for what now passes.
#[derive(Debug)]
pub struct Stale {
    pub known: Known,
    pub place: Option<Place>,
}

/// The mildest status that fails a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum FailOn {
    #[default]
    Fail,
    Warn,
}

/// One step of a scripted session.
#[derive(Debug)]
pub struct Step {
    pub session: String,
    pub name: String,
    pub file: String,
    pub line: Option<usize>,
    pub transport: Option<TransportKind>,
    pub status: Status,
    pub message: String,
    pub differences: Vec<Difference>,
    pub elapsed: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Clean,
    Findings,
    Incomplete,
}

/// The entries of one broken rule in all revisions and transports, so that it is shown once.
pub struct Finding<'a> {
    /// The first that has a fault of the author's, if any has.
    pub first: &'a Entry,
    all: Vec<&'a Entry>,
}

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Tally {
    pub passed: usize,
    pub failed: usize,
    pub warned: usize,
    #[serde(rename = "excused")]
    pub known: usize,
    pub skipped: usize,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        let total = self.total();
        if self.has_failures() || (total.warned > 0 && self.fail_on == FailOn::Warn) {
            Verdict::Findings
        } else if self.incomplete.is_some() || (total.judged() == 0 && !self.only_predicts()) {
            Verdict::Incomplete
        } else {
            Verdict::Clean
        }
    }

    /// The verdict in a sentence. It never reads as clean when little was checked.
    pub fn conclusion(&self) -> String {
        let (total, found) = (self.total(), self.found());
        let extent = format!("{} judged, {} skipped", counted(total.judged(), "check"), total.skipped);
        let mut of_rules = self.sections().into_iter().filter(|(_, entries)| entries[0].host.is_none());
        let is_thin = of_rules.any(|(_, entries)| Tally::of(entries, &[]).judged() < FEWEST_CHECKS_TO_PASS);
        match (self.verdict(), &self.incomplete) {
            (_, Some(reason)) => format!("Incomplete: {reason}. So far {found} ({extent})."),
            (Verdict::Incomplete, None) => {
                format!("Nothing was checked: all {} were skipped.", counted(total.skipped, "check"))
            }
            (Verdict::Findings, None) if self.has_failures() => format!("Failed: {found} ({extent})."),
            (Verdict::Findings, None) => format!("Failed because of --fail-on warn: {found} ({extent})."),
            (Verdict::Clean, None) if self.only_predicts() => self.hosts.conclusion(),
            (Verdict::Clean, None) if is_thin && self.steps.is_empty() => {
                format!("Little was checked: {found}, but only {extent}.")
            }
            (Verdict::Clean, None) => format!("Passed: {found} ({extent})."),
        }
    }

    /// That of the verdict. A run that only predicts never fails, and yet its news may be bad.
    pub fn tone(&self) -> Tone {
        match self.verdict() {
            Verdict::Clean if self.only_predicts() && self.hosts.troubled() > 0 => Tone::Doubt,
            Verdict::Clean => Tone::Good,
            Verdict::Findings => Tone::Bad,
            Verdict::Incomplete => Tone::Doubt,
        }
    }

    /// What went unchecked, by the probes or by the rules.
    pub fn unchecked(&self) -> Vec<&str> {
        let left_out = self.entries.iter().filter_map(|entry| entry.check.left_out.as_ref());
        self.notes.iter().chain(left_out).map(String::as_str).unique().collect()
    }

    /// Newest first.
    pub fn revisions(&self) -> Vec<Revision> {
        let was_checked = |revision: &Revision| self.entries.iter().any(|entry| entry.check.revision == *revision);
        Revision::ALL.into_iter().rev().filter(was_checked).collect()
    }

    /// Failures, then warnings, then what the baseline knows.
    pub fn findings(&self) -> Vec<Finding<'_>> {
        let mut findings: Vec<Finding<'_>> = Vec::new();
        for entry in self.entries.iter().filter(|entry| matches!(entry.check.status, Status::Fail | Status::Warn)) {
            let is_same = |other: &Entry| other.check.rule.id == entry.check.rule.id && other.known == entry.known;
            match findings.iter_mut().find(|finding| is_same(finding.first)) {
                Some(finding) => finding.add(entry),
                None => findings.push(Finding { first: entry, all: vec![entry] }),
            }
        }
        findings.sort_by_key(|finding| (finding.first.known.is_some(), finding.first.check.status));
        findings
    }

    /// Those that are not the SDK's alone.
    pub fn own_findings(&self) -> Vec<Finding<'_>> {
        self.findings().into_iter().filter(|finding| !finding.is_from_sdk()).collect()
    }

    pub fn failed_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.status == Status::Fail)
    }

    /// The entries of each revision and transport, under a title.
    pub fn sections(&self) -> Vec<(String, &[Entry])> {
        let same = |a: &Entry, b: &Entry| a.place() == b.place();
        self.entries.chunk_by(same).map(|entries| (entries[0].place(), entries)).collect()
    }

    pub fn sessions(&self) -> Vec<(String, &[Step])> {
        let same = |a: &Step, b: &Step| (&a.session, &a.file, a.transport) == (&b.session, &b.file, b.transport);
        let title = |step: &Step| format!("session {}{}", step.session, over(step.transport));
        self.steps.chunk_by(same).map(|steps| (title(&steps[0]), steps)).collect()
    }

    /// A line for each section and session.
    pub fn summary(&self) -> Vec<(String, Tally)> {
        let sections = self.sections().into_iter().map(|(title, entries)| (title, Tally::of(entries, &[])));
        sections.chain(self.sessions().into_iter().map(|(title, steps)| (title, Tally::of(&[], steps)))).collect()
    }

    pub fn total(&self) -> Tally {
        Tally::of(&self.entries, &self.steps)
    }

    fn only_predicts(&self) -> bool {
        self.hosts.is_detailed && self.entries.is_empty() && self.steps.is_empty()
    }

    fn has_failures(&self) -> bool {
        self.total().failed > 0 || !self.stale.is_empty()
    }

    /// Such as "2 failures, 1 warning".
    fn found(&self) -> String {
        let broken = |status| self.findings().iter().filter(|finding| finding.is(status)).count();
        let failures = [
            (broken(Status::Fail), "failure"),
            (self.failed_steps().count(), "failed step"),
            (self.stale.len(), "stale excuse"),
        ];
        let mut found =
            failures.iter().filter(|(count, _)| *count > 0).map(|(count, what)| counted(*count, what)).join(", ");
        if found.is_empty() {
            found += if self.total().known > 0 { "no new failures" } else { "no failures" };
        }
        match broken(Status::Warn) {
            0 => found,
            warnings => format!("{found}, {}", counted(warnings, "warning")),
        }
    }
}

impl FailOn {
    pub fn covers(self, status: Status) -> bool {
        status == Status::Fail || (status == Status::Warn && self == Self::Warn)
    }
}

impl Step {
    pub fn new(result: script::StepResult, transport: Option<TransportKind>) -> Self {
        Self {
            session: excerpt(&result.script, 200),
            name: excerpt(&result.step, 200),
            file: excerpt(&result.file, 400),
            line: result.line,
            transport,
            status: match result.verdict {
                script::Verdict::Pass => Status::Pass,
                script::Verdict::Fail => Status::Fail,
                script::Verdict::Skip | script::Verdict::Withheld | script::Verdict::NeedsLogin => Status::Skip,
            },
            message: result.message,
            differences: result.differences,
            elapsed: result.elapsed,
        }
    }

    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.file.clone(), |line| format!("{}:{line}", self.file))
    }

    pub fn title(&self) -> String {
        format!("{}: {}{}", self.session, self.name, over(self.transport))
    }

    pub fn difference_lines(&self) -> Vec<String> {
        self.differences.iter().map(|difference| printable(&difference.to_string()).into_owned()).collect()
    }
}

impl<'a> Finding<'a> {
    fn add(&mut self, entry: &'a Entry) {
        if self.first.is_from_sdk() && !entry.is_from_sdk() {
            self.first = entry;
        }
        self.all.push(entry);
    }

    pub fn is_from_sdk(&self) -> bool {
        self.all.iter().all(|entry| entry.is_from_sdk())
    }

    pub fn mended_in(&self) -> Option<&'static str> {
        self.all.iter().map(|entry| entry.mended_in()).all_equal_value().ok()?
    }

    pub fn is(&self, status: Status) -> bool {
        self.first.check.status == status && self.first.known.is_none()
    }

    /// Such as "MUST, 3 times, in 2025-11-25 over stdio".
    pub fn extent(&self) -> String {
        let (rule, count) = (self.first.check.rule, self.all.iter().map(|entry| entry.check.count).sum::<usize>());
        let times = if count > 1 { format!(", {count} times") } else { String::new() };
        let places = self.all.iter().map(|entry| entry.place()).join(" and ");
        if let Some(limit) = hosts::limit(rule.id) {
            return format!("in {places}{times}; {}", limit.grounds());
        }
        let whose = if self.is_from_sdk() { ", from the SDK" } else { "" };
        format!("{} {}{times}, in {places}{whose}", rule.party, rule.level)
    }

    /// The other ways in which the rule was broken. Beside the author's, the SDK's are left out unless `verbose`.
    pub fn further_faults(&self, verbose: bool) -> Vec<String> {
        let is_mixed = !self.is_from_sdk();
        let describe = |blamed: &Blamed| {
            let whose = if is_mixed && blamed.is_from_sdk() { " (from the SDK)" } else { "" };
            format!("{}{whose}", blamed.fault.message)
        };
        let faults = self.all.iter().flat_map(|entry| &entry.faults).sorted_by_key(|blamed| blamed.is_from_sdk());
        let shown = faults.filter(|blamed| verbose || !(is_mixed && blamed.is_from_sdk()));
        shown.map(describe).unique().skip(1).take(MOST_FURTHER_FAULTS).collect()
    }
}

impl Tally {
    fn of(entries: &[Entry], steps: &[Step]) -> Self {
        let new = entries.iter().filter(|entry| entry.known.is_none()).map(|entry| entry.check.status);
        let statuses = new.chain(steps.iter().map(|step| step.status));
        let count = |wanted| statuses.clone().filter(|status| *status == wanted).count();
        let [passed, failed, warned, skipped] = [Status::Pass, Status::Fail, Status::Warn, Status::Skip].map(count);
        Self { passed, failed, warned, skipped, known: entries.iter().filter(|entry| entry.known.is_some()).count() }
    }

    fn judged(self) -> usize {
        self.passed + self.failed + self.warned + self.known
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        for (count, what) in [(self.warned, "warned"), (self.known, "known"), (self.skipped, "skipped")] {
            if count > 0 {
                write!(f, ", {count} {what}")?;
            }
        }
        Ok(())
    }
}

pub fn stale_message(Stale { known, .. }: &Stale) -> String {
    let revision = known.revision.map(|revision| format!(" in {revision}")).unwrap_or_default();
    let place = revision + &over(known.transport);
    format!("{} now passes{place}; take it out of the baseline, or run with --write-baseline", known.id)
}

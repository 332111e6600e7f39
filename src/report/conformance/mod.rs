//! The report of a conformance run: one model, and a file for each format.
//!
//! All text in the model is printable. Each format still escapes it for its own syntax.

mod evidence;
mod html;
mod json;
mod junit;
mod markdown;
pub mod reference;
#[cfg(test)]
mod tests;
mod text;

use std::collections::HashSet;
use std::fmt;

pub use evidence::Quote;

use crate::mcp::Revision;
use crate::probe::baseline::Known;
use crate::rules::{Check, Status};
use crate::script;
use crate::sys::text::{excerpt, printable};
use crate::transcript::mask::Difference;
use crate::transcript::{Record, TransportKind};

/// With fewer verdicts than this in a revision, finding nothing says little.
const FEWEST_TELLING_CHECKS: usize = 20;
const MOST_FURTHER_FAULTS: usize = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Junit,
    Markdown,
    Html,
}

#[derive(Debug, Default)]
pub struct Report {
    pub target: String,
    pub entries: Vec<Entry>,
    pub steps: Vec<Step>,
    /// Baseline entries for what now passes.
    pub stale: Vec<Known>,
    /// Why the run could not check all that it was asked to.
    pub incomplete: Option<String>,
    /// What the probes left unchecked, such as the part of a list that is past a limit.
    pub notes: Vec<String>,
}

/// One rule's verdict in one revision over one transport.
#[derive(Debug)]
pub struct Entry {
    pub check: Check,
    /// `None` for a log, which may hold several or name none.
    pub transport: Option<TransportKind>,
    /// What was sent and what came back, for the first fault.
    pub evidence: Vec<Quote>,
    /// The command that repeats just this check.
    pub command: String,
    /// The baseline's reason for it.
    pub excuse: Option<String>,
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Clean,
    Findings,
    Incomplete,
}

/// The entries of one broken rule in all revisions and transports, so that it is shown once.
struct Finding<'a> {
    first: &'a Entry,
    all: Vec<&'a Entry>,
}

#[derive(Clone, Copy, Default, serde::Serialize)]
struct Tally {
    passed: usize,
    failed: usize,
    warned: usize,
    excused: usize,
    skipped: usize,
}

impl Report {
    pub fn render(&self, format: Format, verbose: bool) -> String {
        match format {
            Format::Text => text::render(self, verbose),
            Format::Json => json::render(self),
            Format::Junit => junit::render(self),
            Format::Markdown => markdown::render(self),
            Format::Html => html::render(self),
        }
    }

    pub fn verdict(&self) -> Verdict {
        let total = self.total();
        if total.failed > 0 || !self.stale.is_empty() {
            Verdict::Findings
        } else if self.incomplete.is_some() || total.judged() == 0 {
            Verdict::Incomplete
        } else {
            Verdict::Clean
        }
    }

    /// The verdict in a sentence. It never reads as clean when little was checked.
    pub fn conclusion(&self) -> String {
        let total = self.total();
        let mut found = Vec::new();
        let broken = |status| self.findings().iter().filter(|finding| finding.is(status)).count();
        for (count, what) in [
            (broken(Status::Fail), "failure"),
            (self.failed_steps().count(), "failed step"),
            (self.stale.len(), "stale excuse"),
        ] {
            found.extend((count > 0).then(|| counted(count, what)));
        }
        if found.is_empty() {
            found.push(if total.excused > 0 { "no new failures" } else { "no failures" }.into());
        }
        found.extend(Some(broken(Status::Warn)).filter(|count| *count > 0).map(|count| counted(count, "warning")));
        let found = found.join(", ");
        let extent = format!("{} judged, {} skipped", counted(total.judged(), "check"), total.skipped);
        let is_thin = self.sections().iter().any(|(_, entries)| tally(entries).judged() < FEWEST_TELLING_CHECKS);
        match (self.verdict(), &self.incomplete) {
            (_, Some(reason)) => format!("Incomplete: {reason}. So far {found} ({extent})."),
            (Verdict::Incomplete, None) => {
                format!("Nothing was checked: all {} were skipped.", counted(total.skipped, "check"))
            }
            (Verdict::Findings, None) => format!("Failed: {found} ({extent})."),
            (Verdict::Clean, None) if is_thin && self.steps.is_empty() => {
                format!("Little was checked: {found}, but only {extent}.")
            }
            (Verdict::Clean, None) => format!("Passed: {found} ({extent})."),
        }
    }

    /// What went unchecked, by the probes or by the rules.
    fn unchecked(&self) -> Vec<&str> {
        let all = self.notes.iter().chain(self.entries.iter().filter_map(|entry| entry.check.left_out.as_ref()));
        distinct(all.map(String::as_str)).collect()
    }

    /// Newest first.
    fn revisions(&self) -> Vec<Revision> {
        let was_checked = |revision: &Revision| self.entries.iter().any(|entry| entry.check.revision == *revision);
        Revision::ALL.into_iter().rev().filter(was_checked).collect()
    }

    /// Failures, then warnings, then what the baseline excuses.
    fn findings(&self) -> Vec<Finding<'_>> {
        let mut findings: Vec<Finding<'_>> = Vec::new();
        for entry in self.entries.iter().filter(|entry| matches!(entry.check.status, Status::Fail | Status::Warn)) {
            let key = |entry: &'_ Entry| (entry.check.rule.id, entry.excuse.clone());
            match findings.iter_mut().find(|finding| key(finding.first) == key(entry)) {
                Some(finding) => finding.all.push(entry),
                None => findings.push(Finding { first: entry, all: vec![entry] }),
            }
        }
        findings.sort_by_key(|finding| (finding.first.excuse.is_some(), finding.first.check.status));
        findings
    }

    fn failed_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().filter(|step| step.status == Status::Fail)
    }

    /// The entries of each revision and transport, under a title.
    fn sections(&self) -> Vec<(String, &[Entry])> {
        let same = |a: &Entry, b: &Entry| (a.check.revision, a.transport) == (b.check.revision, b.transport);
        self.entries.chunk_by(same).map(|entries| (entries[0].place(), entries)).collect()
    }

    fn sessions(&self) -> Vec<(String, &[Step])> {
        let same = |a: &Step, b: &Step| (&a.session, &a.file, a.transport) == (&b.session, &b.file, b.transport);
        let title = |step: &Step| format!("session {}{}", step.session, over(step.transport));
        self.steps.chunk_by(same).map(|steps| (title(&steps[0]), steps)).collect()
    }

    /// A line for each section and session.
    fn summary(&self) -> Vec<(String, Tally)> {
        let sections = self.sections().into_iter().map(|(title, entries)| (title, tally(entries)));
        sections.chain(self.sessions().into_iter().map(|(title, steps)| (title, tally_steps(steps)))).collect()
    }

    fn total(&self) -> Tally {
        let mut total = tally(&self.entries);
        self.steps.iter().for_each(|step| total.count(step.status, false));
        total
    }
}

impl Entry {
    /// `records` are those that the check judged.
    pub fn new(check: Check, records: &[Record], transport: Option<TransportKind>, command: String) -> Self {
        let cited = check.faults.first().map(|fault| fault.evidence.as_slice()).unwrap_or_default();
        Self { evidence: evidence::quote(cited, records), check, transport, command, excuse: None }
    }

    fn place(&self) -> String {
        format!("{}{}", self.check.revision, over(self.transport))
    }

    fn label(&self) -> &'static str {
        if self.excuse.is_some() { "known" } else { status_name(self.check.status) }
    }
}

impl Step {
    pub fn new(outcome: script::Outcome, transport: Option<TransportKind>) -> Self {
        Self {
            session: excerpt(&outcome.session, 200),
            name: excerpt(&outcome.step, 200),
            file: excerpt(&outcome.file, 400),
            line: outcome.line,
            transport,
            status: match outcome.verdict {
                script::Verdict::Pass => Status::Pass,
                script::Verdict::Fail => Status::Fail,
                script::Verdict::Skip | script::Verdict::Withheld => Status::Skip,
            },
            message: outcome.message,
            differences: outcome.differences,
        }
    }

    fn place(&self) -> String {
        self.line.map_or_else(|| self.file.clone(), |line| format!("{}:{line}", self.file))
    }

    fn title(&self) -> String {
        format!("{}: {}{}", self.session, self.name, over(self.transport))
    }

    fn difference_lines(&self) -> Vec<String> {
        self.differences.iter().map(|difference| printable(&difference.to_string()).into_owned()).collect()
    }
}

impl Finding<'_> {
    fn is(&self, status: Status) -> bool {
        self.first.check.status == status && self.first.excuse.is_none()
    }

    /// Such as "MUST, 3 times, in 2025-11-25 over stdio".
    fn extent(&self) -> String {
        let (rule, count) = (self.first.check.rule, self.all.iter().map(|entry| entry.check.count).sum::<usize>());
        let times = if count > 1 { format!(", {count} times") } else { String::new() };
        let places: Vec<_> = self.all.iter().map(|entry| entry.place()).collect();
        format!("{} {}{times}, in {}", rule.party, rule.level, places.join(" and "))
    }

    /// The other ways in which the rule was broken.
    fn further_faults(&self) -> Vec<&str> {
        let messages = self.all.iter().flat_map(|entry| &entry.check.faults).map(|fault| fault.message.as_str());
        distinct(messages).skip(1).take(MOST_FURTHER_FAULTS).collect()
    }
}

impl Tally {
    fn count(&mut self, status: Status, is_excused: bool) {
        *match status {
            _ if is_excused => &mut self.excused,
            Status::Pass => &mut self.passed,
            Status::Fail => &mut self.failed,
            Status::Warn => &mut self.warned,
            Status::Skip => &mut self.skipped,
        } += 1;
    }

    fn judged(self) -> usize {
        self.passed + self.failed + self.warned + self.excused
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed, {} failed", self.passed, self.failed)?;
        for (count, what) in [(self.warned, "warned"), (self.excused, "known"), (self.skipped, "skipped")] {
            if count > 0 {
                write!(f, ", {count} {what}")?;
            }
        }
        Ok(())
    }
}

fn tally(entries: &[Entry]) -> Tally {
    let mut tally = Tally::default();
    entries.iter().for_each(|entry| tally.count(entry.check.status, entry.excuse.is_some()));
    tally
}

fn tally_steps(steps: &[Step]) -> Tally {
    let mut tally = Tally::default();
    steps.iter().for_each(|step| tally.count(step.status, false));
    tally
}

fn stale_message(known: &Known) -> String {
    let revision = known.revision.map(|revision| format!(" in {revision}")).unwrap_or_default();
    format!("{} now passes{revision}; take it out of the baseline, or run with --write-baseline", known.id)
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Pass => "pass",
        Status::Fail => "fail",
        Status::Warn => "warn",
        Status::Skip => "skip",
    }
}

fn transport_name(transport: TransportKind) -> &'static str {
    match transport {
        TransportKind::Stdio => "stdio",
        TransportKind::Http => "HTTP",
        TransportKind::Sse => "HTTP+SSE",
    }
}

fn over(transport: Option<TransportKind>) -> String {
    transport.map(|transport| format!(" over {}", transport_name(transport))).unwrap_or_default()
}

fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut seen = HashSet::new();
    texts.filter(move |text| seen.insert(*text))
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

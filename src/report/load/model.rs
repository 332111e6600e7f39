//! What the report of a run is made from.

use itertools::Itertools;

use super::words::{count, latency, milliseconds, percent};
use crate::load::{Cut, Fault, Figures, Thresholds, Verdict};
use crate::mcp::Revision;
use crate::report::kit::Tone;
use crate::transcript::TransportKind;

/// Its texts are free of credentials.
pub struct Report {
    /// The server's URL or command.
    pub target: String,
    /// The tool's name or the script's.
    pub subject: String,
    pub is_script: bool,
    pub revision: Revision,
    pub transport: TransportKind,
    pub thresholds: Thresholds,
    pub figures: Figures,
    /// How many calls ran as tasks.
    pub tasks: u64,
}

impl Report {
    pub fn verdict(&self) -> Verdict {
        self.thresholds.judge(&self.figures)
    }

    /// The verdict in a sentence.
    pub fn conclusion(&self) -> (String, Tone) {
        let Figures { calls, errors, .. } = self.figures;
        let is_interrupted = self.figures.cut == Some(Cut::Interrupted);
        let outcome = match errors {
            0 => "no call failed".to_owned(),
            _ => format!("{} of {} calls failed", count(errors), count(calls)),
        };
        let has_thresholds = self.thresholds.p99.is_some() || self.thresholds.error_percent.is_some();
        match self.verdict() {
            Verdict::NothingSucceeded if calls == 0 => {
                ("No call was completed, so nothing was measured.".into(), Tone::Bad)
            }
            Verdict::NothingSucceeded => ("No call succeeded, so the figures measure only errors.".into(), Tone::Bad),
            Verdict::Failed(faults) => {
                (format!("Failed: {}.", faults.iter().map(|fault| self.explain(*fault)).join("; ")), Tone::Bad)
            }
            Verdict::Passed if is_interrupted => (format!("Interrupted: until then, {outcome}."), Tone::Doubt),
            Verdict::Passed if has_thresholds => (format!("Passed: within the thresholds, and {outcome}."), Tone::Good),
            Verdict::Passed if errors == 0 => (format!("Done: {outcome}."), Tone::Good),
            Verdict::Passed => (format!("Done: {outcome}. --max-errors would make that fail the run."), Tone::Doubt),
        }
    }

    pub(super) fn explain(&self, fault: Fault) -> String {
        let figures = &self.figures;
        match fault {
            Fault::ServerGone => format!("the server was gone after {:.1} s", figures.ended_after.as_secs_f64()),
            Fault::Misdirected => match figures.misdirected_count() {
                1 => "1 answer did not belong to its request".to_owned(),
                many => format!("{} answers did not belong to their requests", count(many)),
            },
            Fault::P99(limit) => {
                format!("p99 is {}, over --max-p99 {} ms", latency(figures.latency.p99), milliseconds(limit))
            }
            Fault::Errors(limit) => {
                format!("{} of the calls failed, over --max-errors {limit}%", percent(figures.error_percent()))
            }
            Fault::Openings(limit) => {
                let (failed, wanted) = (figures.openings.failed, figures.plan.sessions);
                format!("{failed} of {wanted} sessions were not opened, over --max-errors {limit}%")
            }
        }
    }
}

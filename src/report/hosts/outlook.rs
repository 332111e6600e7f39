//! The predictions of one run, and which of them its reader wants.

use itertools::Itertools;

use crate::report::kit::Text;
use crate::rules::hosts::{Finding, Forecast, Host, Prediction, Reach};
use crate::sys::text::{counted, excerpt};

#[derive(Debug, Default)]
pub struct Outlook {
    /// One for each server.
    pub forecasts: Vec<Forecast>,
    /// Those named with `--host`. What they lose is among the report's findings.
    pub asked: Vec<&'static Host>,
    /// The run is about the hosts, so the report has a table and each finding.
    pub is_detailed: bool,
    /// The command that gives such a report.
    pub command: String,
}

/// How the details are shown.
#[derive(Clone, Copy)]
pub struct Look {
    pub verbose: bool,
    /// Makes a line of a sentence with backticks. A terminal keeps them, having no other way to set off a `_`.
    pub sentence: fn(&str) -> Text,
}

impl Outlook {
    pub fn is_asked(&self, host: &Host) -> bool {
        self.asked.iter().any(|asked| asked.id == host.id)
    }

    /// Those of the servers that showed enough for a prediction to mean something.
    pub fn telling(&self) -> impl Iterator<Item = &Forecast> {
        self.forecasts.iter().filter(|forecast| {
            let has_findings = forecast.predictions.iter().any(|prediction| !prediction.findings.is_empty());
            forecast.tools.is_some() || forecast.answered() > 0 || has_findings
        })
    }

    /// Those of the hosts that a report speaks of.
    pub fn shown<'f>(&self, forecast: &'f Forecast, verbose: bool) -> Vec<&'f Prediction> {
        let shows_others = !self.is_detailed || self.asked.is_empty();
        let is_shown =
            |host: &Host| self.is_asked(host) || (shows_others && (host.is_usual() || (verbose && !host.is_shared())));
        forecast.predictions.iter().filter(|prediction| is_shown(prediction.host)).collect()
    }

    /// Those that are worth a reader's time, the worst first.
    pub fn findings<'p>(&self, prediction: &'p Prediction, verbose: bool) -> Vec<&'p Finding> {
        let counts = |finding: &&Finding| match finding.limit.reach {
            Reach::Usual => true,
            Reach::Common => verbose || self.is_asked(prediction.host),
            Reach::Intended => verbose,
        };
        let mut findings: Vec<_> = prediction.findings.iter().filter(counts).collect();
        findings.sort_by_key(|finding| finding.limit.effect);
        findings
    }

    /// How many of the usual hosts lose or change something of any server.
    pub fn troubled(&self) -> usize {
        self.usual().filter(|one| !self.findings(one, false).is_empty()).unique_by(|one| &one.host.id).count()
    }

    /// The last line of a run that only predicts.
    pub fn conclusion(&self) -> String {
        let all = self.usual().unique_by(|one| &one.host.id).count();
        match self.troubled() {
            0 if self.forecasts.iter().all(|forecast| forecast.tools.is_none()) => {
                "Little was checked: no list of tools was seen, and the results meet no known limit.".into()
            }
            0 => format!("No known limit of {all} hosts stands in the way."),
            troubled => format!(
                "{troubled} of {all} hosts lose or change something. With --host NAME, what that host loses fails the run."
            ),
        }
    }

    fn usual(&self) -> impl Iterator<Item = &Prediction> {
        self.forecasts.iter().flat_map(|forecast| &forecast.predictions).filter(|one| one.host.is_usual())
    }

    /// For the end of a heading. Empty unless the report is about several servers.
    pub fn of_server(&self, forecast: &Forecast) -> String {
        if self.forecasts.len() > 1 { format!(" with {}", excerpt(&forecast.label, 80)) } else { String::new() }
    }

    /// What the predictions leave out.
    pub fn gaps(&self) -> Vec<String> {
        let mut gaps = Vec::new();
        for forecast in self.telling() {
            let hosts = format!("for hosts{}", self.of_server(forecast));
            match &forecast.tools {
                None => gaps.push(format!("{hosts}, no name or schema was judged, since no list of tools was seen")),
                Some(tools) if self.is_detailed || !self.asked.is_empty() => {
                    let silent = tools.iter().filter(|tool| forecast.calls.get(&tool.name) != Some(&true)).count();
                    let tools = counted(silent, "tool");
                    let gap = format!("{hosts}, the results and the speed of {tools} were not judged: none was seen");
                    gaps.extend((silent > 0).then_some(gap));
                }
                Some(_) => {}
            }
            if forecast.has_earlier_calls {
                gaps.push(format!("{hosts}, only the calls of the latest run were judged"));
            }
            let doubts = self.shown(forecast, false).into_iter().flat_map(|prediction| &prediction.doubts);
            let doubts = doubts.map(|limit| &limit.id).unique().join(", ");
            if !doubts.is_empty() {
                gaps.push(format!(
                    "{hosts}, a call trips {doubts} if it went over that transport, which the log does not name"
                ));
            }
        }
        gaps
    }
}

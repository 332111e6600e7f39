//! The report as diagnostics, for SARIF and for annotations.

use itertools::Itertools;

use super::model::{Finding, Report, Stale, Step, Verdict, stale_message};
use super::words::over;
use crate::report::kit::{Diagnostic, Diagnostics, Level, Place, Topic};
use crate::report::tools::Coverage;

/// The author's own come first: failed steps, broken rules and stale excuses, and then the SDK's findings.
pub fn of(report: &Report) -> Diagnostics {
    let (from_sdk, own): (Vec<_>, Vec<_>) = report.findings().into_iter().partition(Finding::is_from_sdk);
    let mut found: Vec<Diagnostic> = report.failed_steps().map(step).collect();
    found.extend(own.iter().map(|finding| broken_rule(finding, report)));
    found.extend(report.stale.iter().map(stale));
    found.extend(from_sdk.iter().map(|finding| broken_rule(finding, report)));
    let is_incomplete = report.incomplete.is_some() || report.verdict() == Verdict::Incomplete;
    Diagnostics { found, incomplete: is_incomplete.then(|| report.conclusion()), unchecked: unchecked(report) }
}

fn broken_rule(finding: &Finding<'_>, report: &Report) -> Diagnostic {
    let (entry, rule) = (finding.first, finding.first.check.rule);
    let mut lines = vec![format!("{} ({})", entry.check.message, finding.extent())];
    lines.extend(finding.further_faults(false).iter().map(|fault| format!("also: {fault}")));
    if let (Some(sdk), Some(release)) = (report.sdk, finding.mended_in()) {
        lines.push(format!("{sdk} mends this in {release}"));
    }
    lines.push(format!("repeat: {}", entry.command));
    lines.extend(entry.evidence.iter().map(ToString::to_string));
    Diagnostic {
        topic: Topic {
            id: rule.id.into(),
            summary: rule.expected.into(),
            help: rule.fix.into(),
            link: Some(rule.link()).filter(|link| link.starts_with("https://")),
        },
        level: match entry.known {
            // GitHub ignores suppressions, and would fail a pull request for an error.
            Some(_) => Level::Note,
            None if report.fail_on.covers(entry.check.status) => Level::Error,
            None => Level::Warning,
        },
        message: lines.join("\n"),
        place: report.source.as_ref().map(|source| Place::new(&source.file, entry.line.or(source.line))),
        // A rule is one finding, whichever revisions and messages break it.
        identity: String::new(),
        excuse: entry.known.clone(),
    }
}

fn step(step: &Step) -> Diagnostic {
    let headline = format!("{}: {}", step.title(), step.message);
    Diagnostic {
        topic: Topic {
            id: "session/step".into(),
            summary: "Each step of a session gets the answer that its script and its snapshot expect.".into(),
            help: "Mend the server. If the change is meant, edit the step or run with `--update`.".into(),
            link: None,
        },
        level: Level::Error,
        message: [headline].into_iter().chain(step.difference_lines()).join("\n"),
        place: Some(Place::new(&step.file, step.line)),
        identity: format!("{}\n{}\n{}", step.session, step.name, over(step.transport)),
        excuse: None,
    }
}

fn stale(stale: &Stale) -> Diagnostic {
    Diagnostic {
        topic: Topic {
            id: "baseline/stale".into(),
            summary: "The baseline excuses only what still fails.".into(),
            help: "An excuse that stays would hide the fault if it came back.".into(),
            link: None,
        },
        level: Level::Error,
        message: stale_message(stale),
        place: stale.place.clone(),
        identity: format!("{} {}", stale.known.id, stale.known.revision.iter().join("")),
        excuse: None,
    }
}

fn unchecked(report: &Report) -> Vec<String> {
    let mut notes: Vec<String> = report.unchecked().into_iter().map(str::to_owned).collect();
    notes.extend(report.tools.iter().filter(|coverage| coverage.rest.is_some()).map(Coverage::summary));
    let total = report.total();
    notes.extend(
        (total.skipped > 0).then(|| format!("Of the checks, {total}. --verbose gives the reason for each skip.")),
    );
    notes
}

//! The report for programs. Fields may be added; none is ever taken away.

use itertools::Itertools;
use serde_json::{Value, json};

use super::entry::Entry;
use super::model::{MOST_FURTHER_FAULTS, Report, Step, Verdict};
use super::words::label;
use crate::report::hosts;
use crate::report::kit::escape;
use crate::sdk::Blamed;

/// A log may break one rule in thousands of ways.
const MOST_FAULTS: usize = 100;

pub fn render(report: &Report) -> String {
    let stale = report.stale.iter().map(|stale| json!({"id": stale.known.id, "revision": stale.known.revision}));
    escape::json(&json!({
        "version": 1,
        "target": report.target,
        "sdk": report.sdk.map(|sdk| json!({"name": sdk.name, "version": sdk.version})),
        "revisions": report.revisions(),
        "verdict": match report.verdict() {
            Verdict::Clean => "pass",
            Verdict::Findings => "fail",
            Verdict::Incomplete => "incomplete",
        },
        "conclusion": report.conclusion(),
        "notes": report.unchecked(),
        "summary": report.total(),
        "tools": report.tools.as_ref().map_or(&[][..], |coverage| &coverage.tools),
        "tools_command": report.tools.as_ref().and_then(|coverage| coverage.rest.as_ref()),
        "hosts": hosts::json::of(&report.hosts),
        "checks": report.entries.iter().map(check).collect::<Value>(),
        "steps": report.steps.iter().map(step).collect::<Value>(),
        "stale": stale.collect::<Value>(),
    }))
}

fn check(entry: &Entry) -> Value {
    let (check, rule) = (&entry.check, entry.check.rule);
    let mut fields = json!({
        "id": rule.id,
        "revision": check.revision,
        "level": rule.level.to_string(),
        "status": label(check.status).0,
        "message": check.message,
        "party": rule.party.to_string(),
        "transport": entry.transport,
        "count": check.count,
        "from_sdk": entry.is_from_sdk(),
    });
    if !entry.faults.is_empty() {
        let messages = entry.faults.iter().map(|blamed| blamed.fault.message.as_str());
        fields["evidence"] = json!(entry.evidence);
        fields["also"] = messages.unique().skip(1).take(MOST_FURTHER_FAULTS).collect();
        fields["faults"] = entry.faults.iter().take(MOST_FAULTS).map(fault).collect();
        fields["mended_in"] = json!(entry.mended_in());
        fields["expected"] = rule.expected.into();
        fields["fix"] = rule.fix.into();
        fields["spec"] = entry.link().into();
        fields["command"] = entry.command.as_str().into();
        fields["excuse"] = json!(entry.known);
    }
    fields
}

fn fault(blamed: &Blamed) -> Value {
    json!({
        "message": blamed.fault.message,
        "probe": blamed.probe,
        "answer": blamed.answer,
        "from_sdk": blamed.is_from_sdk(),
    })
}

fn step(step: &Step) -> Value {
    json!({
        "session": step.session,
        "step": step.name,
        "file": step.file,
        "line": step.line,
        "transport": step.transport,
        "status": label(step.status).0,
        "message": step.message,
        "differences": step.differences,
    })
}

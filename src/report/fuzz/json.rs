//! The report for a program. Members may be added within a version.

use serde_json::{Value, json};

use super::model::{Entry, Report, Verdict};
use crate::report::kit::escape;

pub fn render(report: &Report) -> String {
    let verdict = match report.verdict() {
        Verdict::Passed => "passed",
        Verdict::Failed => "failed",
        Verdict::Incomplete => "incomplete",
    };
    escape::json(&json!({
        "version": 1,
        "target": report.target,
        "seed": report.seed,
        "verdict": verdict,
        "cut_short": report.cut_short,
        "tools": report.coverage.tools,
        "findings": Vec::from_iter(report.entries.iter().map(finding)),
        "notes": report.notes,
    }))
}

fn finding(Entry { finding, script }: &Entry) -> Value {
    let steps = finding.steps.iter().map(|step| json!({"tool": step.tool, "arguments": step.arguments}));
    json!({
        "tool": finding.tool,
        "kind": finding.kind,
        "message": finding.message,
        "steps": Vec::from_iter(steps),
        "script": script.as_ref().map(|(file, _)| file),
        "confirmed": finding.doubt.is_none(),
        "count": finding.count,
        "also_in": finding.also_in,
        "place": finding.place,
        "stderr": finding.stderr,
    })
}

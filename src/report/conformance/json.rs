//! The report for programs. Fields may be added; none is ever taken away.

use serde_json::{Value, json};

use super::model::{Entry, Report, Step, Verdict, label};
use crate::report::kit::escape;

pub fn render(report: &Report) -> String {
    let stale = report.stale.iter().map(|known| json!({"id": known.id, "revision": known.revision}));
    escape::json(&json!({
        "version": 1,
        "target": report.target,
        "revisions": report.revisions(),
        "verdict": match report.verdict() {
            Verdict::Clean => "pass",
            Verdict::Findings => "fail",
            Verdict::Incomplete => "incomplete",
        },
        "conclusion": report.conclusion(),
        "notes": report.unchecked(),
        "summary": report.total(),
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
    });
    if !check.faults.is_empty() {
        fields["evidence"] = json!(entry.evidence);
        fields["also"] = check.faults.iter().skip(1).map(|fault| fault.message.as_str()).collect();
        fields["expected"] = rule.expected.into();
        fields["fix"] = rule.fix.into();
        fields["spec"] = rule.link().into();
        fields["command"] = entry.command.as_str().into();
        fields["excuse"] = json!(entry.known);
    }
    fields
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

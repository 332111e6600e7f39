//! The report for programs. `docs/load.md` describes each field.

use serde_json::{Value, json};

use super::Report;
use super::notices::notices;
use super::words::milliseconds;
use crate::load::{Counted, Cut, Figures, Moment, Percentiles, Verdict};

const VERSION: u32 = 1;

pub fn json(report: &Report) -> Value {
    let figures = &report.figures;
    let (verdict, faults) = match report.verdict() {
        Verdict::Passed => ("passed", Vec::new()),
        Verdict::Failed(faults) => ("failed", faults.into_iter().map(|fault| report.explain(fault)).collect()),
        Verdict::NothingSucceeded => ("nothing-succeeded", Vec::new()),
    };
    let server_gone = match &figures.cut {
        Some(Cut::ServerGone(cause)) => Some(cause),
        _ => None,
    };
    let kinds = |all: &[Counted]| Value::from_iter(all.iter().map(|counted| kind(figures, counted)));
    let steps = figures.steps.iter().map(|step| {
        json!({"name": step.name, "calls": step.calls, "errors": step.errors, "latency_ms": latency(&step.latency)})
    });
    json!({
        "version": VERSION,
        "calls": figures.calls,
        "errors": figures.errors,
        "per_second": rounded(figures.per_second()),
        "latency_ms": latency(&figures.latency),
        "succeeded_per_second": rounded(figures.succeeded_per_second()),
        "tasks": report.tasks,
        "seconds": rounded(figures.elapsed.as_secs_f64()),
        "verdict": verdict,
        "faults": faults,
        "notes": notices(report),
        "interrupted": figures.cut == Some(Cut::Interrupted),
        "server_gone": server_gone,
        "target": report.target,
        "revision": report.revision,
        "transport": report.transport,
        "concurrency": figures.plan.lanes,
        "rate": figures.plan.rate,
        "error_kinds": kinds(&figures.failures),
        "misdirected": figures.misdirected_count(),
        "misdirected_kinds": kinds(&figures.misdirected),
        "content_checked": figures.content_checked,
        "sessions": {
            "opened": figures.openings.opened,
            "failed": figures.openings.failed,
            "first_ms": milliseconds(figures.openings.first),
            "latency_ms": latency(&figures.openings.latency),
        },
        "generator": {
            "bottleneck": figures.was_generator_the_limit(),
            "busy": rounded(figures.busy_share),
            "late_p99_ms": milliseconds(figures.lateness.p99),
            "queued": figures.queued,
        },
        "tools": figures.tools,
        "steps": Value::from_iter(steps),
        "timeline": Value::from_iter(figures.timeline.iter().map(moment)),
    })
}

fn kind(figures: &Figures, counted: &Counted) -> Value {
    let step = counted.step.map(|index| &figures.steps[index].name);
    json!({"kind": counted.kind.name(), "step": step, "count": counted.count, "example": counted.example})
}

fn moment(moment: &Moment) -> Value {
    json!({
        "start": rounded(moment.start.as_secs_f64()),
        "end": rounded(moment.end.as_secs_f64()),
        "calls": moment.calls,
        "errors": moment.errors,
        "latency_ms": (moment.calls > 0).then(|| latency(&moment.latency)),
    })
}

fn latency(all: &Percentiles) -> Value {
    let [p50, p90, p99, p999, max] = [all.p50, all.p90, all.p99, all.p999, all.max].map(milliseconds);
    json!({"p50": p50, "p90": p90, "p99": p99, "p999": p999, "max": max})
}

fn rounded(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

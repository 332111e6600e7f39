//! The report as a document, for a terminal, Markdown and HTML.

use super::Report;
use super::notices::notices;
use super::plots::plots;
use super::words::{amount, count, latency, percent};
use crate::load::{Counted, Cut, Figures, Percentiles};
use crate::report::kit::{Block, Document, Role, Shape, Table, Text};
use crate::report::tools::Coverage;
use crate::sys::text::counted;
use crate::transcript::TransportKind;

pub fn document(report: &Report) -> Document {
    let figures = &report.figures;
    let mut document = Document::new(Text::from("Load on ").and_code(&report.subject));
    document.subtitle = report.target.as_str().into();
    let (conclusion, tone) = report.conclusion();
    document.lead = vec![Block::Facts(facts(report)), Block::Verdict(Text::from(conclusion).toned(tone))];
    document.lead.extend(notices(report).iter().map(|notice| Block::Notice("Note", Text::marked(notice))));

    if let Some(Cut::ServerGone(cause)) = &figures.cut {
        let evidence = Block::Evidence(cause.lines().map(str::to_owned).collect());
        document.add(Role::Chapter, "The server is gone", vec![evidence]);
    }
    document.add(Role::Chapter, "Answers that did not belong to their request", kinds(report, &figures.misdirected));
    document.add(Role::Chapter, "Errors", kinds(report, &figures.failures));
    if report.is_script {
        document.add(Role::Chapter, "Steps", vec![Block::Table(steps(figures))]);
    }
    // A script's rate is in runs, and the plot's in calls.
    document.add(Role::Chapter, "Over time", plots(figures, figures.plan.rate.filter(|_| !report.is_script)));
    document
}

/// For the terminal, when the report goes to a file.
pub fn headline(report: &Report) -> String {
    let figures = &report.figures;
    let (rate, p50, p99) = (amount(figures.per_second()), latency(figures.latency.p50), latency(figures.latency.p99));
    let caveat = if figures.was_generator_the_limit() { "; mcp-lab was a bottleneck" } else { "" };
    format!("{rate} calls a second, p50 {p50}, p99 {p99}{caveat}\n{}", tools(figures))
}

fn facts(report: &Report) -> Vec<(Text, Text)> {
    let figures = &report.figures;
    let mut calls = format!("{} in {} s", count(figures.calls), amount(figures.elapsed.as_secs_f64()));
    let mut rate = amount(figures.per_second());
    if figures.errors > 0 {
        calls += &format!(", of which {} failed ({})", count(figures.errors), percent(figures.error_percent()));
        rate += &format!(" sent, {} succeeded", amount(figures.succeeded_per_second()));
    }
    let Percentiles { p50, p90, p99, p999, max } = figures.latency;
    let [p50, p90, p99, p999, max] = [p50, p90, p99, p999, max].map(latency);
    let facts = [
        ("Load", load(report)),
        ("Calls", calls),
        ("Calls a second", rate),
        ("Latency", format!("p50 {p50}, p90 {p90}, p99 {p99}, p99.9 {p999}, max {max}")),
        ("Opening a session", opening(report)),
        ("Answers", answers(figures)),
    ];
    let mut facts: Vec<_> = facts.into_iter().map(|(name, value)| (name.into(), Text::marked(value))).collect();
    facts.push(("Tools".into(), tools(figures).into()));
    facts
}

/// No flag would reach the other tools, so there is no command for the rest.
fn tools(figures: &Figures) -> String {
    Coverage { tools: figures.tools.clone(), ..Coverage::default() }.summary()
}

fn load(report: &Report) -> String {
    let (plan, opened) = (&report.figures.plan, report.figures.openings.opened);
    let turns = if report.is_script { "runs" } else { "calls" };
    let pace = match plan.rate {
        Some(rate) => format!("{rate} {turns} a second, up to {} at once", plan.lanes),
        None => format!("{} back to back", counted(plan.lanes, "client")),
    };
    let way = match report.transport {
        TransportKind::Stdio => "stdio",
        TransportKind::Http => "HTTP",
        TransportKind::Sse => "HTTP+SSE",
    };
    let sessions = match (report.transport, opened) {
        _ if plan.connects_in_each_turn => "a new session in each run".to_owned(),
        (TransportKind::Stdio, 1) => "1 process".to_owned(),
        (TransportKind::Stdio, _) => format!("{opened} processes"),
        _ => counted(opened, "session"),
    };
    format!("{pace}, on {sessions}; {} over {way}", report.revision)
}

fn opening(report: &Report) -> String {
    let openings = &report.figures.openings;
    let first = latency(openings.first);
    let with = if report.transport == TransportKind::Stdio { ", with the start of the process" } else { "" };
    if openings.opened == 1 {
        return format!("{first}{with}");
    }
    format!(
        "p50 {}, max {}{with}; the first took {first}",
        latency(openings.latency.p50),
        latency(openings.latency.max)
    )
}

fn answers(figures: &Figures) -> String {
    let misdirected = match figures.misdirected_count() {
        0 => "none misdirected".to_owned(),
        some => format!("{} misdirected", count(some)),
    };
    match figures.content_checked {
        0 => format!("{misdirected}, by id; for content too, put `${{random.id}}` in an argument that comes back"),
        checked => format!("{misdirected}, by id and for {} of them by content", count(checked)),
    }
}

fn kinds(report: &Report, all: &[Counted]) -> Vec<Block> {
    let step = |counted: &Counted| match counted.step.filter(|_| report.is_script) {
        Some(index) => Text::from(&report.figures.steps[index].name),
        None => Text::default(),
    };
    let row = |counted: &Counted| {
        [count(counted.count).into(), counted.kind.name().into(), step(counted), counted.example.as_str().into()]
    };
    let columns = [("Count", Shape::Number), ("Kind", Shape::Word), ("Step", Shape::Word), ("Example", Shape::Prose)];
    let table = Table::new(columns, all.iter().map(row));
    if table.is_empty() { Vec::new() } else { vec![Block::Table(table.without_empty_columns())] }
}

fn steps(figures: &Figures) -> Table {
    let rows = figures.steps.iter().map(|step| {
        let time = |time| if step.is_timed { latency(time) } else { String::new() };
        let Percentiles { p50, p90, p99, max, .. } = step.latency;
        [step.name.clone(), count(step.calls), count(step.errors), time(p50), time(p90), time(p99), time(max)]
            .map(Text::from)
    });
    let [calls, errors, p50, p90, p99, max] =
        ["Calls", "Errors", "p50", "p90", "p99", "Max"].map(|heading| (heading, Shape::Number));
    Table::new([("Step", Shape::Word), calls, errors, p50, p90, p99, max], rows)
}

//! What the reader must know before trusting the figures.

use super::Report;
use super::words::{count, latency, percent};
use crate::load::{Cut, Doubt, Figures, Kind};

/// A brief queue now and then is no news.
const NOTABLE_QUEUE_PERCENT: f64 = 1.0;

pub fn notices(report: &Report) -> Vec<String> {
    let figures = &report.figures;
    let all = [
        interruption(figures),
        openings(figures),
        rate_limit(figures),
        generator(figures),
        queue(report),
        tasks(report),
    ];
    all.into_iter().flatten().chain(figures.doubts.iter().map(doubt)).collect()
}

fn doubt(Doubt { tool, words }: &Doubt) -> String {
    format!(
        "The first result of {tool} reads like an error, but has no `isError`, so it counts as a success. The figures \
         may be those of a refusal. It said: {words}"
    )
}

fn interruption(figures: &Figures) -> Option<String> {
    let (ran, planned) = (figures.ended_after.as_secs_f64(), figures.plan.duration.as_secs_f64());
    (figures.cut == Some(Cut::Interrupted)).then(|| format!("The run was interrupted after {ran:.1} of {planned} s."))
}

fn tasks(report: &Report) -> Option<String> {
    let way_out = if report.is_script { "`tasks: false` in the script" } else { "--no-tasks" };
    (report.tasks > 0).then(|| {
        format!(
            "{} of the calls ran as tasks. Their latency lasts until the result was fetched, and so includes the wait \
             between polls that the server suggests. {way_out} measures plain calls.",
            count(report.tasks)
        )
    })
}

fn openings(figures: &Figures) -> Option<String> {
    let cause = figures.openings.cause.as_ref()?;
    let (opened, wanted) = (figures.openings.opened, figures.plan.sessions);
    Some(format!("Only {opened} of {wanted} sessions were opened, and all calls went through those. Then: {cause}"))
}

fn rate_limit(figures: &Figures) -> Option<String> {
    let refused = figures.count(Kind::RateLimited);
    (refused > 0).then(|| {
        format!(
            "The server limited the rate, and turned away {} of the calls. They count as errors, and were not sent \
             again. Use --rate to stay under its limit.",
            percent(100.0 * refused as f64 / figures.calls as f64)
        )
    })
}

fn generator(figures: &Figures) -> Option<String> {
    if figures.count(Kind::OwnLimit) > 0 {
        return Some(
            "mcp-lab was the bottleneck: this computer ran out of open files or ports. The `own-limit` errors are not \
             the server's. Lower --concurrency, or raise `ulimit -n`."
                .to_owned(),
        );
    }
    let sign = if figures.was_too_busy() {
        format!("its threads were busy, or waiting for a core, {:.0}% of the time", 100.0 * figures.busy_share)
    } else if figures.was_too_late() {
        format!("it sent 1 call in 100 at least {} late, though a client was free", latency(figures.lateness.p99))
    } else {
        return None;
    };
    Some(format!(
        "mcp-lab was a bottleneck: {sign}. The server may be faster than these figures. Give mcp-lab cores of its own, \
         or another computer."
    ))
}

fn queue(report: &Report) -> Option<String> {
    let figures = &report.figures;
    let held = figures.queued + figures.count(Kind::NotSent);
    let turns = figures.turns.max(1);
    if 100.0 * (held as f64 / turns as f64) < NOTABLE_QUEUE_PERCENT {
        return None;
    }
    let what = if report.is_script { "runs of the script" } else { "calls" };
    let (held, turns, lanes) = (count(held), count(turns), figures.plan.lanes);
    Some(format!(
        "The rate was not kept: {held} of {turns} {what} were due while the limit of {lanes} in flight was reached, and \
         their latency includes the wait. If the server has room for more, raise --concurrency."
    ))
}

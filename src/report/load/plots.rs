//! The run over time.

use std::time::Duration;

use super::words::milliseconds;
use crate::load::{Figures, Moment, Percentiles};
use crate::report::kit::{Block, Line, Plot, Tone};

/// `asked` is the rate in calls a second, if one was set.
pub fn plots(figures: &Figures, asked: Option<f64>) -> Vec<Block> {
    let moments = &figures.timeline;
    let Some(last) = moments.last().filter(|_| moments.len() > 1) else { return Vec::new() };
    let (seconds, width) = (last.end.as_secs_f64(), (last.end - last.start).as_secs_f64());
    let line = |name, tone, value: &dyn Fn(&Moment) -> Option<f64>| {
        let middle = |moment: &Moment| (moment.start + moment.end).as_secs_f64() / 2.0;
        Line { name, tone, points: moments.iter().map(|moment| (middle(moment), value(moment))).collect() }
    };
    // A span that the load did not fill would look like a collapse.
    let rate = |moment: &Moment, calls: u64| (moment.end <= figures.ended_after).then(|| calls as f64 / width);
    let latency = |moment: &Moment, pick: fn(&Percentiles) -> Duration| {
        (moment.calls > 0).then(|| milliseconds(pick(&moment.latency)))
    };

    let mut rates = vec![line("succeeded", Tone::Good, &|moment| rate(moment, moment.calls - moment.errors))];
    if figures.errors > 0 {
        rates.push(line("failed", Tone::Bad, &|moment| rate(moment, moment.errors)));
    }
    if let Some(asked) = asked {
        let points = vec![(0.0, Some(asked)), (figures.ended_after.as_secs_f64(), Some(asked))];
        rates.push(Line { name: "asked for", tone: Tone::Faint, points });
    }
    let latencies = vec![
        line("p50", Tone::Request, &|moment| latency(moment, |all| all.p50)),
        line("p90", Tone::Synchronization, &|moment| latency(moment, |all| all.p90)),
        line("p99", Tone::Notification, &|moment| latency(moment, |all| all.p99)),
    ];
    let caption = format!("Each point is the calls that ended within {width} s. Calls that were never sent have none.");
    let gaps = "A gap means that no call ended then.".to_owned();
    vec![
        Block::Plot(Plot { title: "Calls a second".into(), seconds, lines: rates, caption }),
        Block::Plot(Plot { title: "Latency (ms)".into(), seconds, lines: latencies, caption: gaps }),
    ]
}

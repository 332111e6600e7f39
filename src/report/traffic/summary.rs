//! Calls, failures and latencies for each tool.

use std::collections::BTreeMap;
use std::fmt::Write;

use jiff::SignedDuration;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::text::{BOLD, RED, duration};
use super::{Exchange, milliseconds};
use crate::sys::text::excerpt;

#[derive(Debug)]
pub struct Summary<'a> {
    /// By server and tool.
    rows: BTreeMap<(&'a str, &'a str), Row>,
}

#[derive(Debug, Default)]
struct Row {
    calls: usize,
    errors: usize,
    /// Shortest first.
    latencies: Vec<SignedDuration>,
}

impl<'a> Summary<'a> {
    pub fn of(exchanges: &[Exchange<'a>]) -> Self {
        let mut rows: BTreeMap<_, Row> = BTreeMap::new();
        for exchange in exchanges {
            let Some(tool) = exchange.tool() else { continue };
            let row = rows.entry((&*exchange.record.server, tool)).or_default();
            row.calls += 1;
            row.errors += usize::from(exchange.has_failed());
            row.latencies.extend(exchange.latency());
        }
        rows.values_mut().for_each(|row| row.latencies.sort());
        Self { rows }
    }

    /// A table, or nothing if no tool was called.
    pub fn to_text(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let mut table = vec![["server", "tool", "calls", "errors", "median", "p95", "max"].map(String::from)];
        table.extend(self.rows.iter().map(|((server, tool), row)| {
            let [median, p95, max] = [50, 95, 100].map(|rank| row.percentile(rank).map_or("-".into(), duration));
            [excerpt(server, 24), excerpt(tool, 48), row.calls.to_string(), row.errors.to_string(), median, p95, max]
        }));
        let widths: [usize; 7] = std::array::from_fn(|at| table.iter().map(|row| row[at].width()).max().unwrap_or(0));
        let mut out = String::new();
        for (index, row) in table.iter().enumerate() {
            for (column, (cell, width)) in row.iter().zip(widths).enumerate() {
                let style = match (index, column) {
                    (0, _) => BOLD,
                    (_, 3) if cell != "0" => RED,
                    _ => anstyle::Style::new(),
                };
                let padding = " ".repeat(width - cell.width());
                let _ = match column {
                    0 => write!(out, "{style}{cell}{style:#}{padding}"),
                    1 => write!(out, "  {style}{cell}{style:#}{padding}"),
                    _ => write!(out, "  {padding}{style}{cell}{style:#}"),
                };
            }
            out.push('\n');
        }
        out
    }

    pub fn to_json(&self) -> Value {
        let rows = self.rows.iter().map(|((server, tool), row)| {
            let [median, p95, max] = [50, 95, 100].map(|rank| row.percentile(rank).map(milliseconds));
            json!({"server": server, "tool": tool, "calls": row.calls, "errors": row.errors,
                   "median_ms": median, "p95_ms": p95, "max_ms": max})
        });
        rows.collect()
    }
}

impl Row {
    /// By nearest rank, so it is always a latency that was seen.
    fn percentile(&self, rank: usize) -> Option<SignedDuration> {
        self.latencies.get((self.latencies.len() * rank).div_ceil(100).checked_sub(1)?).copied()
    }
}

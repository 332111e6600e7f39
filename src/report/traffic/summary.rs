//! Calls, failures and latencies for each tool.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::Arc;

use jiff::SignedDuration;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use super::text::{BOLD, RED, duration};
use super::{Exchange, milliseconds};
use crate::sys::text::excerpt;

#[derive(Debug, Default)]
pub struct Summary {
    /// By server and tool.
    rows: BTreeMap<(Arc<str>, String), Row>,
}

#[derive(Debug, Default)]
struct Row {
    calls: usize,
    errors: usize,
    latencies: Vec<SignedDuration>,
}

impl Summary {
    pub fn of(exchanges: &[Exchange<'_>]) -> Self {
        let mut summary = Self::default();
        exchanges.iter().for_each(|exchange| summary.add(exchange));
        summary
    }

    pub fn add(&mut self, exchange: &Exchange<'_>) {
        let Some(tool) = exchange.tool() else { return };
        let row = self.rows.entry((exchange.record.server.clone(), tool.to_owned())).or_default();
        row.calls += 1;
        row.errors += usize::from(exchange.has_failed());
        row.latencies.extend(exchange.latency());
    }

    /// A table, or nothing if no tool was called.
    pub fn to_text(&self) -> String {
        if self.rows.is_empty() {
            return String::new();
        }
        let mut table = vec![["server", "tool", "calls", "errors", "median", "p95", "max"].map(String::from)];
        table.extend(self.rows.iter().map(|((server, tool), row)| {
            let [median, p95, max] = row.percentiles().map(|latency| latency.map_or("-".into(), duration));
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
            let [median, p95, max] = row.percentiles().map(|latency| latency.map(milliseconds));
            json!({"server": server, "tool": tool, "calls": row.calls, "errors": row.errors,
                   "median_ms": median, "p95_ms": p95, "max_ms": max})
        });
        rows.collect()
    }
}

impl Row {
    /// The median, the 95th and the longest. They go by nearest rank, so each was seen.
    fn percentiles(&self) -> [Option<SignedDuration>; 3] {
        let mut sorted = self.latencies.clone();
        sorted.sort();
        [50, 95, 100].map(|rank| sorted.get((sorted.len() * rank).div_ceil(100).checked_sub(1)?).copied())
    }
}

//! The live display. It draws on stderr, and only if that is a terminal.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::cli::output;
use crate::client::Delegate;
use crate::load::Progress;
use crate::report::load::progress_line;
use crate::sys::lock;
use crate::sys::text::excerpt;

/// The rate that is shown is that of the last second or so.
const RECENT_SAMPLES: usize = 5;

pub struct Display {
    bar: ProgressBar,
    /// The time and the count of calls at the latest updates.
    recent: Mutex<VecDeque<(Duration, u64)>>,
}

impl Display {
    pub fn new() -> Self {
        let bar = output::spinner().with_message("opening the sessions");
        Self { bar, recent: Mutex::new(VecDeque::from([(Duration::ZERO, 0)])) }
    }

    pub fn show(&self, progress: &Progress, duration: Duration) {
        if self.bar.length().is_none() {
            let style = ProgressStyle::with_template("{spinner} {bar:30} {prefix}\n{msg}");
            self.bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
            self.bar.set_length(duration.as_millis() as u64);
        }
        self.bar.set_position(progress.elapsed.as_millis() as u64);
        self.bar.set_prefix(if progress.elapsed <= duration {
            format!("{} of {} s", progress.elapsed.as_secs(), duration.as_secs_f64())
        } else {
            "waiting for the last answers".to_owned()
        });
        let mut lines = format!("  {}", progress_line(progress, self.recent_rate(progress)));
        if let Some(failure) = &progress.commonest_failure {
            lines += &format!("\n  {}", excerpt(&format!("{}: {}", failure.kind.name(), failure.example), 76));
        }
        self.bar.set_message(lines);
    }

    pub fn note(&self, message: &str) {
        self.bar.suspend(|| output::note(message));
    }

    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    fn recent_rate(&self, progress: &Progress) -> f64 {
        let mut recent = lock(&self.recent);
        if recent.len() == RECENT_SAMPLES {
            recent.pop_front();
        }
        recent.push_back((progress.elapsed, progress.calls));
        let (then, calls_then) = recent[0];
        (progress.calls - calls_then) as f64 / (progress.elapsed - then).as_secs_f64().max(0.001)
    }
}

impl Delegate for Display {
    fn waiting(&self, reason: &str) {
        // During the load, a script's `connect` steps could say this thousands of times.
        if self.bar.length().is_none() {
            self.note(reason);
        }
    }
}

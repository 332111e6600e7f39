//! The live display. It draws on stderr, and only if that is a terminal.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use futures_util::future::BoxFuture;
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::Value;

use crate::cli::forms::Forms;
use crate::cli::output;
use crate::cli::tasks::TaskSpinner;
use crate::client::{Delegate, TaskNews};
use crate::jsonrpc::ErrorObject;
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
    pub forms: Forms,
    has_declined_form: AtomicBool,
    tasks: AtomicU64,
    task_lines: TaskSpinner,
    latest_task: Mutex<Option<String>>,
}

impl Display {
    pub fn new(forms: Forms) -> Self {
        let bar = output::spinner().with_message("opening the sessions");
        Self {
            recent: Mutex::new(VecDeque::from([(Duration::ZERO, 0)])),
            forms,
            has_declined_form: false.into(),
            tasks: 0.into(),
            task_lines: TaskSpinner::new(&bar),
            latest_task: None.into(),
            bar,
        }
    }

    /// How many calls have become tasks.
    pub fn tasks(&self) -> u64 {
        self.tasks.load(Relaxed)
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
        if let Some(task) = &*lock(&self.latest_task) {
            lines += &format!("\n  {task}");
        }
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
    fn capabilities(&self) -> Value {
        self.forms.capabilities()
    }

    fn answer<'a>(&'a self, _method: &'a str, params: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        let warn_once = |warning| {
            if !self.has_declined_form.swap(true, Relaxed) {
                self.bar.suspend(|| output::warn(warning));
            }
        };
        Box::pin(std::future::ready(Ok(self.forms.answer(params, warn_once))))
    }

    fn task_news(&self, tool: &str, news: TaskNews<'_>) {
        self.tasks.fetch_add(u64::from(matches!(news, TaskNews::Created(_))), Relaxed);
        if let Some(line) = self.task_lines.line_for(tool, news) {
            *lock(&self.latest_task) = Some(line);
        }
    }

    fn waiting(&self, reason: &str) {
        // During the load, a script's `connect` steps could say this thousands of times.
        if self.bar.length().is_none() {
            self.note(reason);
        }
    }
}

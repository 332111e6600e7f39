//! The flag about tasks, and their status beside a spinner.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use indicatif::ProgressBar;

use super::flags::TOOLS;
use super::output;
use crate::client::{Delegate, TaskNews, TaskUse};
use crate::sys::lock;
use crate::sys::text::excerpt;

#[derive(clap::Args)]
pub struct TaskArgs {
    /// Call tools as a client without tasks does
    #[arg(long, help_heading = TOOLS)]
    no_tasks: bool,
}

impl TaskArgs {
    pub fn task_use(&self) -> TaskUse {
        if self.no_tasks { TaskUse::Never } else { TaskUse::WhenOffered }
    }

    /// As it could be typed again.
    pub fn to_word(&self) -> Option<String> {
        self.no_tasks.then(|| "--no-tasks".to_owned())
    }
}

/// For a command that makes many calls.
pub struct TaskSpinner {
    spinner: ProgressBar,
    has_warned: AtomicBool,
}

impl TaskSpinner {
    pub fn new(spinner: &ProgressBar) -> Self {
        Self { spinner: spinner.clone(), has_warned: false.into() }
    }

    /// One line that is fit to show, or `None` if nothing is shown. The first task that is left running gets a warning.
    pub fn line_for(&self, tool: &str, news: TaskNews<'_>) -> Option<String> {
        let line = |most| excerpt(&lock(&output::REDACTOR).text(&format!("{tool}: task {news}")), most);
        if matches!(news, TaskNews::LeftRunning(_)) && !self.has_warned.swap(true, Relaxed) {
            let warning = line(400);
            self.spinner.suspend(|| output::warn(warning));
        }
        (!self.spinner.is_hidden()).then(|| line(76))
    }
}

impl Delegate for TaskSpinner {
    fn task_news(&self, tool: &str, news: TaskNews<'_>) {
        if let Some(line) = self.line_for(tool, news) {
            self.spinner.set_message(line);
        }
    }
}

//! What the server says and asks while `call` waits for it.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures_util::future::BoxFuture;
use serde_json::Value;

use crate::cli::forms::Forms;
use crate::cli::output;
use crate::client::{Delegate, TaskNews};
use crate::jsonrpc::ErrorObject;
use crate::mcp::method;
use crate::sys::text::{excerpt, text_of};
use crate::transport::Recorder;

const MOST_REMARKS: usize = 1000;

pub struct Terminal {
    forms: Forms,
    recorder: Recorder,
    remarks: AtomicUsize,
}

impl Terminal {
    pub fn new(forms: Forms, recorder: Recorder) -> Self {
        Self { forms, recorder, remarks: 0.into() }
    }

    pub fn progress(&self, params: &Value) {
        let total = params.get("total").map(|total| format!(" of {total}")).unwrap_or_default();
        let message = params["message"].as_str().unwrap_or_default();
        self.remark(&format!("progress: {}{total} {message}", params["progress"]));
    }

    fn remark(&self, line: &str) {
        match self.remarks.fetch_add(1, Ordering::Relaxed) {
            ..MOST_REMARKS => output::note(excerpt(&self.recorder.redact(line), 400)),
            MOST_REMARKS => output::note("The server's further remarks are not shown; --transcript keeps them."),
            _ => {}
        }
    }
}

impl Delegate for Terminal {
    fn capabilities(&self) -> Value {
        self.forms.capabilities()
    }

    fn answer<'a>(&'a self, _method: &'a str, params: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        self.remark(&format!("the server asks: {}", params["message"].as_str().unwrap_or_default()));
        Box::pin(std::future::ready(Ok(self.forms.answer(params, output::warn))))
    }

    fn notified(&self, method: &str, params: &Value) {
        if method == method::LOG_MESSAGE && params["level"] != "debug" {
            self.remark(&format!("{}: {}", params["level"].as_str().unwrap_or("log"), text_of(&params["data"])));
        }
    }

    fn task_news(&self, _tool: &str, news: TaskNews<'_>) {
        match news {
            TaskNews::LeftRunning(_) => output::warn(excerpt(&self.recorder.redact(&format!("the task {news}")), 400)),
            _ => self.remark(&format!("task {news}")),
        }
    }

    fn waiting(&self, reason: &str) {
        output::note(reason);
    }
}

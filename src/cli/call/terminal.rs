//! What the server says and asks while `call` waits for it.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::ensure;
use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::arguments;
use crate::cli::output;
use crate::client::Delegate;
use crate::jsonrpc::ErrorObject;
use crate::mcp::method;
use crate::schema;
use crate::sys::text::{excerpt, text_of};
use crate::transport::Recorder;

const MOST_REMARKS: usize = 1000;

pub struct Terminal {
    /// `None` when the user has not offered to answer forms.
    answers: Option<Vec<String>>,
    recorder: Recorder,
    remarks: AtomicUsize,
}

impl Terminal {
    pub fn new(answers: Option<Vec<String>>, recorder: Recorder) -> Self {
        Self { answers, recorder, remarks: 0.into() }
    }

    pub fn takes_forms(&self) -> bool {
        self.answers.is_some()
    }

    pub fn progress(&self, params: &Value) {
        let total = params.get("total").map(|total| format!(" of {total}")).unwrap_or_default();
        let message = params["message"].as_str().unwrap_or_default();
        self.remark(&format!("progress: {}{total} {message}", params["progress"]));
    }

    /// The user's answers to those fields that this form has.
    fn fill(&self, form: &Value) -> anyhow::Result<Value> {
        let fields = &form["properties"];
        let is_asked = |word: &&String| fields.get(word.split([':', '=']).next().unwrap_or_default()).is_some();
        let words: Vec<_> = self.answers.iter().flatten().filter(is_asked).cloned().collect();
        let content = arguments::parse_for_schema(&words, form)?;
        for name in schema::required(form) {
            ensure!(content.get(name).is_some() || fields[name].get("default").is_some(), "it needs --answer {name}=…");
        }
        Ok(content)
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
        if self.takes_forms() { json!({"elicitation": {"form": {}}}) } else { json!({}) }
    }

    fn answer<'a>(&'a self, _method: &'a str, params: &'a Value) -> BoxFuture<'a, Result<Value, ErrorObject>> {
        self.remark(&format!("the server asks: {}", params["message"].as_str().unwrap_or_default()));
        let answer = match self.fill(&params["requestedSchema"]) {
            Ok(content) => json!({"action": "accept", "content": content}),
            Err(error) => {
                output::warn(format!("the form was declined: {error}"));
                json!({"action": "decline"})
            }
        };
        Box::pin(std::future::ready(Ok(answer)))
    }

    fn notified(&self, method: &str, params: &Value) {
        if method == method::LOG_MESSAGE && params["level"] != "debug" {
            self.remark(&format!("{}: {}", params["level"].as_str().unwrap_or("log"), text_of(&params["data"])));
        }
    }

    fn waiting(&self, reason: &str) {
        output::note(reason);
    }
}

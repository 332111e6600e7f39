//! Where the outcome of `call` goes.

use std::path::Path;

use serde_json::{Value, json};

use super::requests::{Answer, has_failed};
use super::save::Place;
use crate::cli::output::{self, Format};
use crate::cli::{Context, Status};
use crate::jsonrpc::ErrorObject;
use crate::transcript::REDACTED;

pub struct Outlet<'a> {
    pub format: Format,
    pub out: Option<&'a Path>,
    pub save: Option<Place>,
    pub context: &'a Context,
}

impl Outlet<'_> {
    pub fn answer(&self, Answer { outcome, render, hint }: Answer) -> anyhow::Result<Status> {
        match &outcome {
            Err(refusal) => self.refusal(refusal)?,
            Ok(result) if has_failed(&outcome) && self.is_stdout_taken() => output::error(render(result).trim_end()),
            Ok(result) if has_failed(&outcome) => self.result(result, render)?,
            Ok(result) => self.success(result, render)?,
        }
        if let Some(hint) = hint {
            output::note(hint);
        }
        Ok(if has_failed(&outcome) { Status::Findings } else { Status::Fine })
    }

    pub fn refusal(&self, refusal: &ErrorObject) -> anyhow::Result<()> {
        if self.format == Format::Json && !self.is_stdout_taken() {
            let clean = self.context.redactor().text(&output::json(&json!({"error": refusal})));
            output::deliver(&clean, self.out)?;
        }
        output::error(refusal);
        Ok(())
    }

    pub fn text(&self, text: &str) -> anyhow::Result<()> {
        output::deliver_as(self.format, &self.without_secrets(text), self.out)
    }

    fn success(&self, result: &Value, render: fn(&Value) -> String) -> anyhow::Result<()> {
        let Some(place) = &self.save else { return self.result(result, render) };
        // All of a resource is saved, so there is nothing left to print.
        let is_all_saved = result.get("contents").is_some() && self.format == Format::Text && self.out.is_none();
        if !is_all_saved && !self.is_stdout_taken() {
            self.result(result, render)?;
        }
        place.save(result, self.context, |text| self.without_secrets(text))
    }

    fn result(&self, result: &Value, render: fn(&Value) -> String) -> anyhow::Result<()> {
        self.text(&if self.format == Format::Json { output::json(result) } else { render(result) })
    }

    /// Whether printing would mix text with the data of `--save -`.
    fn is_stdout_taken(&self) -> bool {
        self.out.is_none() && matches!(self.save, Some(Place::Stdout))
    }

    fn without_secrets(&self, result: &str) -> String {
        let clean = self.context.redactor().given_secrets(result);
        if clean != result {
            output::warn(format!("the result repeats a credential, which is shown as {REDACTED}"));
        }
        clean
    }
}

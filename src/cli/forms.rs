//! Answers a server's forms from the command line.

use anyhow::ensure;
use serde_json::{Value, json};

use super::Context;
use super::call::{parse_arguments, parse_for_schema};
use crate::schema;

#[derive(clap::Args)]
pub struct FormArgs {
    /// Answer a field of a form that the server asks to have filled; may be repeated
    #[arg(long = "answer", value_name = "key=text")]
    answers: Vec<String>,

    /// Accept the server's forms with their default values
    #[arg(long, short)]
    yes: bool,
}

/// The words of `--answer`. `None` when the user has not offered to answer forms.
pub struct Forms(Option<Vec<String>>);

impl FormArgs {
    /// Secrets are learnt before anything is sent, and a mistyped answer shows now, not in the middle of a call.
    pub fn read(&self, context: &Context) -> anyhow::Result<Forms> {
        context.redactor().learn_from_arguments(&parse_arguments(&self.answers, None)?);
        Ok(Forms((self.yes || !self.answers.is_empty()).then(|| self.answers.clone())))
    }
}

impl Forms {
    pub fn are_taken(&self) -> bool {
        self.0.is_some()
    }

    pub fn capabilities(&self) -> Value {
        if self.are_taken() { json!({"elicitation": {"form": {}}}) } else { json!({}) }
    }

    /// The result of `elicitation/create`. `warn` hears why, if the form is declined.
    pub fn answer(&self, params: &Value, warn: impl FnOnce(String)) -> Value {
        match self.fill(&params["requestedSchema"]) {
            Ok(content) => json!({"action": "accept", "content": content}),
            Err(error) => {
                warn(format!("the form was declined: {error}"));
                json!({"action": "decline"})
            }
        }
    }

    /// The user's answers to those fields that this form has.
    fn fill(&self, form: &Value) -> anyhow::Result<Value> {
        let fields = &form["properties"];
        let is_asked = |word: &&String| fields.get(word.split([':', '=']).next().unwrap_or_default()).is_some();
        let words: Vec<_> = self.0.iter().flatten().filter(is_asked).cloned().collect();
        let content = parse_for_schema(&words, form)?;
        for name in schema::required(form) {
            ensure!(content.get(name).is_some() || fields[name].get("default").is_some(), "it needs --answer {name}=…");
        }
        Ok(content)
    }
}

//! A request that nothing recorded matches, and how near it came.

use std::fmt;

use serde_json::Value;

use crate::sys::text::excerpt;
use crate::transcript::Redactor;
use crate::transcript::mask::{self, Difference, view};

/// How many differences a miss shows.
const MOST_SHOWN: usize = 10;

#[derive(Clone, Debug, PartialEq)]
pub struct Miss {
    pub label: String,
    /// The most alike of the recorded requests with that method: its label and line.
    pub nearest: Option<(String, Option<usize>)>,
    pub differences: Vec<Difference>,
    /// The JSONPath of a hidden value, if nothing else keeps the request from matching.
    pub hidden_at: Option<String>,
}

impl Miss {
    /// The client answered the server's question otherwise than in the recording, during the request
    /// with this label and line.
    pub fn of_answer((label, line): (&str, Option<usize>), recorded: &Value, given: &Value) -> Option<Self> {
        let outcome = |response: &Value| match response.get("result") {
            Some(result) => view::essence(result),
            None => serde_json::json!({"error": true}),
        };
        let (recorded, given) = (outcome(recorded), outcome(given));
        (!mask::is_match(&recorded, &given)).then(|| Self {
            label: format!("the client's answer to a question during {label}"),
            nearest: Some(("the answer given".into(), line)),
            hidden_at: None,
            differences: mask::differences(&recorded, &without_secrets(&given)),
        })
    }
}

impl fmt::Display for Miss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "nothing recorded matches {}", self.label)?;
        let Some((label, line)) = &self.nearest else { return f.write_str("; that method was never recorded") };
        write!(f, "\n  nearest: {label}, line {}", line.unwrap_or_default())?;
        if let Some(path) = &self.hidden_at {
            let path = excerpt(path, 200);
            write!(f, "\n  {path} is hidden in the recording, and this value cannot be told to be that one")?;
            write!(f, "\n  --ignore '{path}' gives the answers in their recorded order, whatever the value")?;
        }
        self.differences.iter().take(MOST_SHOWN).try_for_each(|difference| write!(f, "\n  {difference}"))
    }
}

pub fn without_secrets(value: &Value) -> Value {
    serde_json::from_str(&Redactor::default().text(&value.to_string())).unwrap_or_default()
}

//! A request that nothing recorded matches, and how near it came.

use std::fmt;

use serde_json::{Value, json};

use super::entry::Entry;
use crate::jsonrpc::{Code, ErrorObject};
use crate::sys::text::excerpt;
use crate::transcript::mask::{self, Difference, view};
use crate::transcript::{Redactor, redact_as_text};

/// How many differences a miss shows.
const MOST_SHOWN: usize = 10;

#[derive(Debug, Default)]
pub struct Miss {
    pub label: String,
    /// The most alike of the recorded requests with that method: its label and line.
    pub nearest: Option<(String, Option<usize>)>,
    pub differences: Vec<Difference>,
    /// The JSONPath of a hidden value, if nothing else keeps the request from matching.
    pub hidden_at: Option<String>,
}

impl Miss {
    /// The rest of an entry holds only if the client answers the server's question as the recorded client did.
    pub fn check_answer(entry: &Entry, recorded: Option<&Value>, given: &Value) -> Result<(), Box<Self>> {
        let Some(recorded) = recorded else { return Ok(()) };
        let essence = |response: &Value| response.get("result").map_or(json!({"error": true}), view::essence);
        let (recorded, given) = (essence(recorded), essence(given));
        if mask::is_match(&recorded, &given) {
            return Ok(());
        }
        Err(Box::new(Self {
            label: format!("the client's answer to a question during {}", entry.label),
            nearest: Some(("the answer given".into(), entry.line)),
            differences: mask::differences(&recorded, &without_secrets(&given)),
            hidden_at: None,
        }))
    }

    /// What the client is told.
    pub fn to_error(&self) -> ErrorObject {
        let code = if self.nearest.is_some() { Code::INVALID_PARAMS } else { Code::METHOD_NOT_FOUND };
        ErrorObject::new(code, format!("mcp-lab replay: nothing recorded matches {}", self.label))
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
        }
        for difference in self.differences.iter().take(MOST_SHOWN) {
            write!(f, "\n  {difference}")?;
        }
        Ok(())
    }
}

pub fn without_secrets(value: &Value) -> Value {
    redact_as_text(value, |json| Redactor::default().text(json))
}

//! A tool as a server lists it.

use serde::Serialize;
use serde_json::Value;

/// The server's own definition, kept whole. Only the name is known to be well formed.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct Tool(Value);

impl Tool {
    /// `None` for an entry with no name, which could never be called.
    pub fn new(definition: Value) -> Option<Self> {
        definition["name"].is_string().then_some(Self(definition))
    }

    pub fn name(&self) -> &str {
        self.0["name"].as_str().unwrap_or_default()
    }

    pub fn description(&self) -> &str {
        self.0["description"].as_str().unwrap_or_default()
    }

    /// Null when the server gave none.
    pub fn input_schema(&self) -> &Value {
        &self.0["inputSchema"]
    }

    pub fn required_arguments(&self) -> impl Iterator<Item = &str> {
        self.input_schema()["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn is_read_only(&self) -> bool {
        self.0["annotations"]["readOnlyHint"] == true
    }

    /// Whether we may call it unasked: it says that it changes nothing and reaches nothing outside.
    pub fn is_safe_to_probe(&self) -> bool {
        self.is_read_only() && self.0["annotations"]["openWorldHint"] == false
    }

    /// In 2025-11-25, whether a client may ask for a task.
    pub fn may_run_as_task(&self) -> bool {
        self.runs_only_as_task() || self.0["execution"]["taskSupport"] == "optional"
    }

    pub fn runs_only_as_task(&self) -> bool {
        self.definition()["execution"]["taskSupport"] == "required"
    }

    pub fn definition(&self) -> &Value {
        &self.0
    }
}

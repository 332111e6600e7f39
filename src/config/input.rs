//! The values that VS Code asks its user for.

use serde_json::Value;

use super::document::items;
use crate::sys::text::text_of;

/// What `${input:ID}` stands for.
#[derive(Clone, Debug)]
pub struct Input {
    pub id: String,
    pub description: String,
    pub is_password: bool,
    pub default: Option<String>,
    /// The label and the value of each choice, if it is picked from a list.
    pub options: Vec<(String, String)>,
}

impl Input {
    /// One item of `inputs`.
    pub(super) fn declared(fields: &Value) -> Option<Self> {
        let option = |option: &Value| {
            let value = text_of(option.get("value").unwrap_or(option)).into_owned();
            (option["label"].as_str().unwrap_or(&value).to_owned(), value)
        };
        Some(Self {
            id: fields["id"].as_str()?.to_owned(),
            description: fields["description"].as_str().unwrap_or_default().to_owned(),
            is_password: fields["password"] == true,
            default: fields.get("default").filter(|value| !value.is_null()).map(|value| text_of(value).into_owned()),
            options: items(&fields["options"]).map(option).collect(),
        })
    }

    /// Nothing says what it holds, so it may be a secret.
    pub(super) fn undeclared(id: &str) -> Self {
        Self { id: id.to_owned(), description: String::new(), is_password: true, default: None, options: Vec::new() }
    }

    /// The variable that gives its value: `INPUT_API_KEY` for `api-key`.
    pub fn variable(&self) -> String {
        format!("INPUT_{}", self.id.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_ascii_uppercase())
    }
}

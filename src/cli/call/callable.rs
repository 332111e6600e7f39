//! A tool or a prompt: something with a name and arguments.

use serde_json::{Map, Value, json};

use crate::mcp::{List, Tool};
use crate::schema::list;

pub struct Callable {
    pub name: String,
    /// As the server gave it.
    pub definition: Value,
    /// Of its arguments.
    pub schema: Value,
    pub is_read_only: bool,
}

impl Callable {
    pub fn new(kind: List, definition: Value) -> Option<Self> {
        let name = definition["name"].as_str()?.to_owned();
        if kind == List::PROMPTS {
            return Some(Self { name, schema: schema_of_prompt(&definition), definition, is_read_only: false });
        }
        let tool = Tool::new(definition.clone())?;
        Some(Self { name, schema: tool.input_schema().clone(), definition, is_read_only: tool.is_read_only() })
    }
}

/// Every argument of a prompt is text. One that names no arguments may still take some.
fn schema_of_prompt(prompt: &Value) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for argument in list(&prompt["arguments"]) {
        let Some(name) = argument["name"].as_str() else { continue };
        let description = argument["description"].as_str().unwrap_or_default();
        properties.insert(name.to_owned(), json!({"type": "string", "description": description}));
        required.extend((argument["required"] == true).then_some(name));
    }
    json!({"type": "object", "additionalProperties": properties.is_empty(), "properties": properties, "required": required})
}

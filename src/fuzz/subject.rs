//! A tool that is being fuzzed, with its schemas made ready.

use serde_json::Value;

use crate::mcp::{Revision, Tool};
use crate::schema::generate::Form;
use crate::schema::{Compiled, Verdict};

pub struct Subject {
    pub form: Form,
    pub tool: Tool,
    input: Compiled,
    output: Option<Compiled>,
}

impl Subject {
    pub fn new(tool: &Tool, revision: Revision) -> Self {
        let compile = |schema: &Value| Compiled::new(schema, revision.has_default_dialect());
        let output = tool.definition().get("outputSchema").filter(|schema| schema.is_object());
        Self {
            form: Form::of_tool(tool),
            tool: tool.clone(),
            input: compile(tool.input_schema()),
            output: output.filter(|_| revision.has_structured_content()).map(compile),
        }
    }

    pub fn name(&self) -> &str {
        &self.form.tool
    }

    /// Why the schema forbids these arguments, if it surely does.
    pub fn objection_to(&self, arguments: &Value) -> Option<String> {
        objection(&self.input, arguments)
    }

    /// How a result that is no error breaks the tool's `outputSchema`, if it surely does.
    pub fn fault_in(&self, result: &Value) -> Option<String> {
        let schema = self.output.as_ref()?;
        match result.get("structuredContent") {
            Some(output) => objection(schema, output).map(|why| format!("the result breaks its outputSchema: {why}")),
            None => Some("the result has no structuredContent, though the tool has an outputSchema".into()),
        }
    }
}

fn objection(schema: &Compiled, value: &Value) -> Option<String> {
    match schema.judge(value) {
        Verdict::Invalid(why) => Some(why),
        Verdict::Valid | Verdict::Unknown(_) => None,
    }
}

//! The script of a recording as a file, for a person to go on with.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::fields::VERSION;
use super::numbers;
use crate::mcp::method;
use crate::script::model::{Action, Fails, Names, Script, Step};
use crate::script::questions::Answer;
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::mask::walk;

impl Script {
    /// Covers what a recording can hold. A hidden value becomes `${env.NAME}`, named after its member.
    pub fn to_json(&self) -> Value {
        let (mut names, mut secrets) = (Names::default(), Secrets::default());
        let mut script = without_empty(json!({"version": VERSION, "answers": answers(&self.answers)}));
        secrets.replace_markers(&mut script);
        let mut steps = Vec::new();
        for step in &self.steps {
            let mut fields = fields(step);
            secrets.replace_markers(&mut fields);
            // The snapshot knows a step by its name, so a name that an edit could change is spelled out.
            if (names.for_step(&step.action) != step.action.label() || step.name.contains(REDACTED))
                && let Some(members) = fields.as_object_mut()
            {
                members.shift_insert(0, "name".into(), json!(step.name));
            }
            steps.push(fields);
        }
        script["steps"] = steps.into();
        script
    }

    /// As [`Self::to_json`], with a blank line before each step.
    pub fn to_yaml(&self) -> Result<String, serde_saphyr::SerializeError> {
        let mut head = self.to_json();
        let steps = head["steps"].take();
        let mut yaml = numbers::to_yaml(without_empty(head))? + "steps:";
        for step in steps.as_array().into_iter().flatten() {
            yaml.push('\n');
            for line in numbers::to_yaml(json!([step]))?.split_inclusive('\n') {
                yaml += if line == "\n" { "" } else { "  " };
                yaml += line;
            }
        }
        Ok(yaml)
    }
}

/// The variable for each hidden value, by its marker.
#[derive(Default)]
struct Secrets {
    variables: HashMap<String, String>,
    names: Names,
}

impl Secrets {
    fn replace_markers(&mut self, value: &mut Value) {
        walk::each_mut(value, |key, part| {
            if let Value::String(text) = part {
                *text = marker::replace(text, |hidden| format!("${{env.{}}}", self.variable(key, hidden)));
            }
        });
    }

    /// `PASSWORD`, and `PASSWORD_2` for another value under the same name.
    fn variable(&mut self, key: &str, hidden: &str) -> String {
        let name = key.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        if hidden == REDACTED {
            return name;
        }
        let unique = || self.names.unique(name, |count| format!("_{count}"));
        self.variables.entry(hidden.to_owned()).or_insert_with(unique).clone()
    }
}

fn fields(step: &Step) -> Value {
    let mut fields = without_empty(match &step.action {
        Action::Request { method, params, .. } if is_plain_call(method, params) => {
            json!({"call": params["name"], "arguments": params["arguments"]})
        }
        Action::Request { method, params, .. } => json!({"request": method, "params": params}),
        Action::Notify { method, params } => json!({"notify": method, "params": params}),
        Action::Connect { .. } | Action::Raw { .. } => json!({}),
    });
    if let Action::Connect { revision, capabilities } = &step.action {
        fields["connect"] = without_empty(json!({"revision": revision, "capabilities": capabilities}));
    }
    if matches!(step.action, Action::Request { wants_progress: true, .. }) {
        fields["progress"] = true.into();
    }
    match step.fails {
        Fails::No => {}
        Fails::Yes => fields["fails"] = true.into(),
        Fails::WithCode(code) => fields["fails"] = code.into(),
        Fails::Maybe => fields["fails"] = "maybe".into(),
        Fails::Gracefully => fields["fails"] = "gracefully".into(),
    }
    if let Some(answers) = answers(&step.answers) {
        fields["answers"] = answers;
    }
    for capture in &step.captures {
        fields["capture"][&capture.name] = match &capture.pattern {
            Some(pattern) => json!({"path": capture.path, "pattern": pattern}),
            None => json!(capture.path),
        };
    }
    if !step.has_snapshot && matches!(step.action, Action::Connect { .. }) {
        fields["snapshot"] = false.into();
    }
    fields
}

/// Whether `call` and `arguments` can say all of it.
fn is_plain_call(method: &str, params: &Value) -> bool {
    method == method::TOOLS_CALL
        && params["name"].is_string()
        && params.get("arguments").is_none_or(Value::is_object)
        && params.as_object().into_iter().flatten().all(|(key, _)| key == "name" || key == "arguments")
}

fn answers(answers: &[Answer]) -> Option<Value> {
    (!answers.is_empty()).then(|| answers.iter().map(|answer| json!({answer.topic.name(): answer.result})).collect())
}

/// Leaves out the members that are null or `{}`.
fn without_empty(mut fields: Value) -> Value {
    if let Some(members) = fields.as_object_mut() {
        members.retain(|_, value| !value.is_null() && *value != json!({}));
    }
    fields
}

//! The script of a recording as YAML, for a person to go on with.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::{Action, Fails, Names, Script, Step, VERSION, numbers};
use crate::mcp::method;
use crate::script::questions::Answer;
use crate::transcript::marker::{self, REDACTED};

const HEADING: &str = "\
# Run with: mcp-lab conform --session FILE TARGET
# Each answer is compared with the snapshot beside this file; --update accepts a change.
# A step can also say what must hold:
#   expect:
#     $.result.content[0].text: {contains: some words}
# Steps under a top-level `cleanup:` run last, after a failure too.
";

impl Script {
    /// Covers what a recording can hold. A redacted value becomes `${env.NAME}`, named after its member.
    pub fn to_json(&self) -> Value {
        let (mut script, mut secrets) = (json!({"version": VERSION}), Secrets::default());
        if !self.answers.is_empty() {
            script["answers"] = answers(&self.answers);
            secrets.ask_for("SECRET", &mut script["answers"]);
        }
        let (mut names, mut steps) = (Names::default(), Vec::new());
        for step in &self.steps {
            let mut fields = fields(step);
            secrets.ask_for("SECRET", &mut fields);
            // The snapshot knows a step by its name, which must outlast the editing of other steps.
            if names.next(&step.action) != step.action.label() || step.name.contains(REDACTED) {
                let name = step.name.as_str();
                fields.as_object_mut().map(|fields| fields.shift_insert(0, "name".into(), name.into()));
            }
            steps.push(fields);
        }
        script["steps"] = steps.into();
        script
    }

    /// As [`Self::to_json`], with a blank line before each step.
    pub fn to_yaml(&self) -> Result<String, serde_saphyr::SerializeError> {
        let mut head = self.to_json();
        let steps = head.as_object_mut().and_then(|members| members.shift_remove("steps")).unwrap_or_default();
        let mut yaml = format!("{HEADING}{}steps:", numbers::to_yaml(head)?);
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

fn fields(step: &Step) -> Value {
    let mut fields = match &step.action {
        Action::Connect { revision, capabilities } => {
            let capabilities = capabilities.as_ref().filter(|declared| **declared != json!({}));
            json!({"connect": without_nulls(json!({"revision": revision, "capabilities": capabilities}))})
        }
        Action::Request { method, params, wants_progress } => {
            let is_plain_call = method == method::TOOLS_CALL
                && params["name"].is_string()
                && (params["arguments"].is_object() || params.get("arguments").is_none())
                && params.as_object().into_iter().flatten().all(|(key, _)| key == "name" || key == "arguments");
            let progress = wants_progress.then_some(true);
            match is_plain_call {
                true => {
                    json!({"call": params["name"], "arguments": unless_empty(&params["arguments"]), "progress": progress})
                }
                false => json!({"request": method, "params": unless_empty(params), "progress": progress}),
            }
        }
        Action::Notify { method, params } => json!({"notify": method, "params": unless_empty(params)}),
        Action::Raw { .. } => json!({}),
    };
    fields["fails"] = match step.fails {
        Fails::No => Value::Null,
        Fails::Yes => true.into(),
        Fails::WithCode(code) => code.into(),
        Fails::Maybe => "maybe".into(),
    };
    if !step.answers.is_empty() {
        fields["answers"] = answers(&step.answers);
    }
    for capture in &step.captures {
        fields["capture"][&capture.name] = match &capture.pattern {
            Some(pattern) => json!({"path": capture.path, "pattern": pattern}),
            None => capture.path.as_str().into(),
        };
    }
    if !step.has_snapshot && matches!(step.action, Action::Connect { .. }) {
        fields["snapshot"] = false.into();
    }
    without_nulls(fields)
}

fn answers(answers: &[Answer]) -> Value {
    answers.iter().map(|answer| json!({answer.topic.name(): answer.result})).collect()
}

/// The variable for each hidden value, by its marker.
#[derive(Default)]
struct Secrets {
    variables: HashMap<String, String>,
    counts: HashMap<String, usize>,
}

impl Secrets {
    fn ask_for(&mut self, key: &str, value: &mut Value) {
        match value {
            Value::String(text) => {
                *text = marker::replace(text, |hidden| format!("${{env.{}}}", self.variable(key, hidden)))
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.ask_for(key, item)),
            Value::Object(members) => members.iter_mut().for_each(|(key, member)| self.ask_for(key, member)),
            _ => {}
        }
    }

    /// `PASSWORD`, and `PASSWORD_2` for another value under the same name.
    fn variable(&mut self, key: &str, hidden: &str) -> String {
        let name: String =
            key.chars().map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_uppercase() } else { '_' }).collect();
        if hidden == REDACTED {
            return name;
        }
        let variable = self.variables.entry(hidden.to_owned()).or_insert_with(|| {
            let count = self.counts.entry(name.clone()).or_default();
            *count += 1;
            if *count == 1 { name } else { format!("{name}_{count}") }
        });
        variable.clone()
    }
}

fn unless_empty(value: &Value) -> Option<&Value> {
    Some(value).filter(|value| !value.as_object().is_some_and(Map::is_empty))
}

fn without_nulls(mut fields: Value) -> Value {
    fields.as_object_mut().into_iter().for_each(|members| members.retain(|_, value| !value.is_null()));
    fields
}

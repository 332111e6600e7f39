//! A script as a file, for a person to go on with.

use std::collections::HashMap;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::fields::VERSION;
use super::numbers;
use crate::mcp::method;
use crate::script::expect::{Capture, Expectation};
use crate::script::model::{
    Action, Fails, Names, Raw, Script, Step, USUAL_PAUSE_BETWEEN_TRIES, USUAL_TIME_FOR_NOTIFICATION,
    USUAL_TIME_FOR_TRIES,
};
use crate::script::questions::Answer;
use crate::script::time;
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::mask::walk;

impl Script {
    /// A hidden value becomes `${env.NAME}`, named after its member.
    pub fn to_json(&self) -> Value {
        let (mut names, mut secrets) = (Names::default(), Secrets::default());
        let mut script = without_empty(json!({
            "version": VERSION,
            "name": Some(&self.name).filter(|name| !name.is_empty()),
            "vars": Map::from_iter(self.variables.clone()),
            "tasks": self.uses_tasks,
            "masks": self.written_masks,
            "answers": answers(&self.answers),
        }));
        secrets.replace_markers(&mut script);
        for (key, steps, has_snapshot_by_default) in [("steps", &self.steps, true), ("cleanup", &self.cleanup, false)] {
            let mut written = Vec::new();
            for step in steps {
                let mut fields = fields(step, has_snapshot_by_default);
                secrets.replace_markers(&mut fields);
                // The snapshot knows a step by its name, so a name that an edit could change is spelled out.
                let label = step.action.label();
                if (names.for_step(&step.action) != label || step.name != label || step.name.contains(REDACTED))
                    && let Some(members) = fields.as_object_mut()
                {
                    members.shift_insert(0, "name".into(), json!(step.name));
                }
                written.push(fields);
            }
            if key == "steps" || !written.is_empty() {
                script[key] = written.into();
            }
        }
        script
    }

    /// As [`Self::to_json`], with a blank line before each step.
    pub fn to_yaml(&self) -> Result<String, serde_saphyr::SerializeError> {
        let mut head = self.to_json();
        let lists = ["steps", "cleanup"].map(|key| (key, head[key].take()));
        let mut yaml = numbers::to_yaml(without_empty(head))?;
        for (key, steps) in lists {
            let Value::Array(steps) = steps else { continue };
            yaml += &format!("{key}:");
            for step in steps {
                yaml.push('\n');
                for line in numbers::to_yaml(json!([step]))?.split_inclusive('\n') {
                    yaml += if line == "\n" { "" } else { "  " };
                    yaml += line;
                }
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

/// Whatever has its default value is left out.
fn fields(step: &Step, has_snapshot_by_default: bool) -> Value {
    let until = step.until.as_ref();
    let fails = match step.fails {
        usual if usual == step.action.usual_fails(until) => Value::Null,
        Fails::No => false.into(),
        Fails::Yes => true.into(),
        Fails::WithCode(code) => code.into(),
        Fails::Maybe => "maybe".into(),
        Fails::Gracefully => "gracefully".into(),
    };
    let usual_snapshot =
        has_snapshot_by_default && step.action.has_snapshot_by_default() && step.fails != Fails::Gracefully;
    let rest = without_empty(json!({
        "until": until.map(|until| conditions(&until.conditions)),
        "every": until.and_then(|until| unless(until.every, USUAL_PAUSE_BETWEEN_TRIES)),
        "timeout": until.and_then(|until| unless(until.timeout, USUAL_TIME_FOR_TRIES)),
        "within": step.within.map(time::written),
        "fails": fails,
        "answers": answers(&step.answers),
        "capture": Map::from_iter(step.captures.iter().map(capture)),
        "expect": conditions(&step.expectations),
        "masks": step.written_masks,
        "snapshot": (step.has_snapshot != usual_snapshot).then_some(step.has_snapshot),
    }));
    let mut fields = action(&step.action);
    if let (Value::Object(fields), Value::Object(rest)) = (&mut fields, rest) {
        fields.extend(rest);
    }
    fields
}

fn action(action: &Action) -> Value {
    without_empty(match action {
        Action::Connect { revision, capabilities } => {
            return json!({"connect": without_empty(json!({"revision": revision, "capabilities": capabilities}))});
        }
        Action::Request { method, params, wants_progress } if is_plain_call(method, params) => {
            json!({"call": params["name"], "arguments": params["arguments"], "progress": wants_progress.then_some(true)})
        }
        Action::Request { method, params, wants_progress } => {
            json!({"request": method, "params": params, "progress": wants_progress.then_some(true)})
        }
        Action::Notify { method, params } => json!({"notify": method, "params": params}),
        Action::Raw { bytes, wants_reply } => {
            let (key, text) = match bytes {
                Raw::Text(text) => ("raw", text.clone()),
                Raw::Bytes(bytes) => ("raw_base64", BASE64_STANDARD.encode(bytes)),
            };
            json!({key: text, "reply": (!wants_reply).then_some(false)})
        }
        Action::Subscribe { uri } => json!({"subscribe": uri}),
        Action::Unsubscribe { uri } => json!({"unsubscribe": uri}),
        Action::Wait(time) => json!({"wait": time::written(*time)}),
        Action::Notification { method, conditions: wanted, timeout } => {
            let timeout = unless(*timeout, USUAL_TIME_FOR_NOTIFICATION);
            json!({"notification": method, "where": conditions(wanted), "timeout": timeout})
        }
    })
}

fn conditions(conditions: &[Expectation]) -> Value {
    conditions.iter().map(|condition| (condition.path.clone(), condition.wanted.clone())).collect()
}

fn capture(Capture { name, path, pattern, is_optional, .. }: &Capture) -> (String, Value) {
    let long_form = without_empty(json!({"path": path, "pattern": pattern, "optional": is_optional.then_some(true)}));
    (name.clone(), if pattern.is_some() || *is_optional { long_form } else { json!(path) })
}

fn unless(time: Duration, usual: Duration) -> Option<String> {
    (time != usual).then(|| time::written(time))
}

/// Whether `call` and `arguments` can say all of it.
fn is_plain_call(method: &str, params: &Value) -> bool {
    method == method::TOOLS_CALL
        && params["name"].is_string()
        && params.get("arguments").is_none_or(Value::is_object)
        && params.as_object().into_iter().flatten().all(|(key, _)| key == "name" || key == "arguments")
}

fn answers(answers: &[Answer]) -> Value {
    answers.iter().map(|answer| json!({answer.topic.name(): answer.result})).collect()
}

/// Leaves out the members that are null, `{}` or `[]`.
fn without_empty(mut fields: Value) -> Value {
    if let Some(members) = fields.as_object_mut() {
        members.retain(|_, value| !value.is_null() && *value != json!({}) && *value != json!([]));
    }
    fields
}

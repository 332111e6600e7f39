//! A script of calls that must each fail gracefully, as `fuzz` saves it.

use std::time::Duration;

use serde_json::Value;

use super::expect::Capture;
use super::model::{Action, Names, Script, Step};
use super::questions::{Answer, Topic};
use super::template::escape;
use crate::mcp::method;
use crate::schema::generate::Locator;
use crate::transcript::mask::walk;

/// Longer than `fuzz` itself waits for a late fault.
const AFTERMATH: Duration = Duration::from_secs(1);

pub struct SketchedCall<'a> {
    pub tool: &'a str,
    pub arguments: &'a Value,
    pub carried: Vec<Carried<'a>>,
    /// The `${…}` in the arguments that are meant as variables, by their names.
    pub variables: &'a [String],
    /// The method of each question that the server asked, with the answer.
    pub answers: &'a [(String, Value)],
    pub was_task: bool,
}

/// A value in the arguments that an earlier call's answer gave.
pub struct Carried<'a> {
    /// Its place in the arguments.
    pub pointer: &'a str,
    /// The index of that call.
    pub from: usize,
    pub locator: &'a Locator,
}

impl Script {
    /// With `ends_in_wait`, it also catches a server that dies a moment after the last answer.
    /// A server may offer other tools, or act otherwise, to a client with other `capabilities`.
    pub fn sketch(capabilities: Value, calls: &[SketchedCall<'_>], ends_in_wait: bool) -> Self {
        let (mut steps, mut step_names, mut variables) = (Vec::<Step>::new(), Names::default(), Names::default());
        for call in calls {
            let mut params = serde_json::json!({"name": call.tool, "arguments": call.arguments});
            walk::each_mut(&mut params, |_, part| {
                if let Value::String(text) = part {
                    *text = escape(text);
                    for variable in call.variables.iter().map(|name| format!("${{{name}}}")) {
                        *text = text.replace(&escape(&variable), &variable);
                    }
                }
            });
            for carried in &call.carried {
                let place = params["arguments"].pointer_mut(carried.pointer);
                if let (Some(place), Some(source)) = (place, steps.get_mut(carried.from)) {
                    let name = capture_in(source, carried, &mut variables);
                    *place = match (place.is_number(), &carried.locator.pattern) {
                        (true, _) => format!("${{{name}:number}}"),
                        (false, None) if is_digits(place) => format!("${{{name}:text}}"),
                        (false, _) => format!("${{{name}}}"),
                    }
                    .into();
                }
            }
            let action = Action::Request { method: method::TOOLS_CALL.into(), params, wants_progress: false };
            let mut step = Step::new(step_names.for_step(&action), None, action);
            step.fail_gracefully();
            for (method, result) in call.answers {
                let mut result = result.clone();
                walk::each_mut(&mut result, |_, part| {
                    if let Value::String(text) = part {
                        *text = escape(text);
                    }
                });
                step.answers.extend(Topic::of_method(method).map(|topic| Answer { topic, result }));
            }
            steps.push(step);
        }
        if ends_in_wait {
            let wait = Action::Wait(AFTERMATH);
            steps.push(Step::new(step_names.for_step(&wait), None, wait));
        }
        let connect = Action::Connect { revision: None, capabilities: Some(capabilities) };
        steps.insert(0, Step { has_snapshot: false, ..Step::new(step_names.for_step(&connect), None, connect) });
        Self { steps, uses_tasks: calls.iter().any(|call| call.was_task).then_some(true), ..Self::default() }
    }
}

/// Has the step capture the value, unless it does already, and gives the variable's name.
fn capture_in(step: &mut Step, carried: &Carried<'_>, variables: &mut Names) -> String {
    let (path, pattern) = (escape(&carried.locator.path), carried.locator.pattern.as_deref().map(escape));
    if let Some(known) = step.captures.iter().find(|known| known.path == path && known.pattern == pattern) {
        return known.name.clone();
    }
    let member = carried.pointer.rsplit('/').find(|part| part.starts_with(|c: char| c.is_ascii_alphabetic()));
    let plain = member.unwrap_or("value").replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let name = variables.unique(plain, |count| format!("_{count}"));
    step.captures.push(Capture { name: name.clone(), path, pattern, ..Capture::default() });
    name
}

fn is_digits(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.bytes().all(|byte| byte.is_ascii_digit()))
}

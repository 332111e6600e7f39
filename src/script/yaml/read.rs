//! From YAML to a script. Whatever can be found wrong before a run is found here, with its line.

use std::collections::HashSet;
use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_saphyr::{Spanned, UserMessageFormatter};

use super::error::{Fault, Mistake, ScriptError};
use super::fields::{CaptureFields, ConnectFields, Document, MaskFields, Pairs, StepFields, VERSION};
use super::numbers::protect_long_integers;
use crate::mcp::method;
use crate::script::expect::{Capture, Expectation, ExpressionError, parse_mask};
use crate::script::model::{Action, Fails, Names, Raw, Script, Step};
use crate::script::questions::{Answer, Topic};
use crate::script::template::{RANDOM, TemplateError, Variables, is_name};
use crate::sys::text::{closest, excerpt};
use crate::transcript::mask::Mask;

impl Script {
    /// `name` is used unless the script gives one.
    pub fn parse(text: &str, file: &str, name: &str) -> Result<Self, ScriptError> {
        read_document(&protect_long_integers(text))
            .and_then(|document| Reader::default().script(document, name))
            .map_err(|fault| fault.in_file(file, text))
    }
}

/// Walks the script in the order of a run, with a stand-in for each variable that would be set by then.
#[derive(Default)]
struct Reader {
    stand_ins: Variables,
    /// Their names, in the order of the script.
    defined: Vec<String>,
    environment: Vec<(String, usize)>,
    names: Names,
    taken_names: HashSet<String>,
}

impl Reader {
    fn script(mut self, document: Document, name: &str) -> Result<Script, Fault> {
        for name in RANDOM {
            self.define(name);
        }
        let mut script = Script { name: document.name.unwrap_or_else(|| name.to_owned()), ..Script::default() };
        for (name, value) in document.vars.0 {
            self.check_template(line_of(&name), &value)?;
            self.define(checked_name(&name.value, line_of(&name))?);
            script.variables.push((name.value, value));
        }
        if document.steps.value.is_empty() {
            return Err(Fault(line_of(&document.steps), Mistake::NoSteps));
        }
        script.masks = document.masks.iter().map(mask).collect::<Result<_, _>>()?;
        script.answers = document.answers.iter().map(|entry| self.answer(entry)).collect::<Result<_, _>>()?;
        for fields in document.steps.value {
            script.steps.push(self.step(fields, document.snapshot.unwrap_or(true))?);
        }
        for fields in document.cleanup {
            script.cleanup.push(self.step(fields, false)?);
        }
        Ok(Script { environment: self.environment, ..script })
    }

    fn step(&mut self, fields: Spanned<StepFields>, has_snapshot_by_default: bool) -> Result<Step, Fault> {
        let (line, mut fields) = (line_of(&fields), fields.value);
        let action = self.action(&mut fields, line)?;
        let name = fields.name.unwrap_or_else(|| self.names.for_step(&action));
        if !self.taken_names.insert(name.clone()) {
            return Err(Fault(line, Mistake::NameTaken(name)));
        }
        let mut step = Step::new(name, Some(line), action);
        step.has_snapshot &= fields.snapshot.unwrap_or(has_snapshot_by_default);
        if let Some(fails) = fields.fails {
            step.fails = match &fails.value {
                Value::Bool(true) => Fails::Yes,
                Value::Bool(false) => Fails::No,
                word if word == "maybe" => Fails::Maybe,
                word if word == "gracefully" => Fails::Gracefully,
                code => Fails::WithCode(code.as_i64().ok_or(Fault(line_of(&fails), Mistake::BadFails))?),
            };
        }
        if step.fails == Fails::Gracefully {
            if step.action.tool().is_none() {
                return Err(Fault(line, Mistake::StrayField { field: "fails: gracefully", belongs: "`call`" }));
            }
            if fields.snapshot == Some(true) {
                let belongs = "a step that has one right answer, and not with `fails: gracefully`";
                return Err(Fault(line, Mistake::StrayField { field: "snapshot: true", belongs }));
            }
            step.fail_gracefully();
        }
        step.answers = fields.answers.iter().map(|entry| self.answer(entry)).collect::<Result<_, _>>()?;
        step.masks = fields.masks.iter().map(mask).collect::<Result<_, _>>()?;
        for (name, value) in fields.capture.0 {
            let line = line_of(&name);
            let CaptureFields { path, pattern, optional } = long_form(&value, line)?;
            let capture = Capture { name: name.value, path, pattern, is_optional: optional, line: Some(line) };
            self.check(line, |variables| capture.mask(variables))?;
            self.define(checked_name(&capture.name, line)?);
            step.captures.push(capture);
        }
        for (path, wanted) in fields.expect.0 {
            let line = line_of(&path);
            let expectation = Expectation { path: path.value, wanted, line: Some(line) };
            self.check(line, |variables| expectation.check(&Value::Null, variables))?;
            step.expectations.push(expectation);
        }
        Ok(step)
    }

    /// Takes the fields that the action uses, so that any that are left over can be named.
    fn action(&mut self, fields: &mut StepFields, line: usize) -> Result<Action, Fault> {
        let (wants_progress, wants_reply) = (fields.progress == Some(true), fields.reply != Some(false));
        let mut actions = Vec::new();
        if let Some(tool) = fields.call.take() {
            self.check_template(line, &json!(tool))?;
            let arguments = self.members(Some(fields.arguments.take().unwrap_or_default()))?;
            let params = json!({"name": tool, "arguments": arguments});
            actions.push(Action::Request { method: method::TOOLS_CALL.into(), params, wants_progress });
        }
        if let Some(method) = fields.request.take() {
            actions.push(Action::Request { method, params: self.members(fields.params.take())?, wants_progress });
        }
        if let Some(method) = fields.notify.take() {
            actions.push(Action::Notify { method, params: self.members(fields.params.take())? });
        }
        if let Some(text) = fields.raw.take() {
            self.check_template(line_of(&text), &json!(text.value))?;
            actions.push(Action::Raw { bytes: Raw::Text(text.value), wants_reply });
        }
        if let Some(text) = fields.raw_base64.take() {
            let bytes = BASE64_STANDARD.decode(text.value.trim()).or(Err(Fault(line_of(&text), Mistake::BadBase64)))?;
            actions.push(Action::Raw { bytes: Raw::Bytes(bytes), wants_reply });
        }
        if let Some(ConnectFields { revision, capabilities }) = fields.connect.take() {
            let revision =
                revision.map(|typed| typed.value.parse().map_err(unreadable(line_of(&typed)))).transpose()?;
            actions.push(Action::Connect { revision, capabilities: capabilities.map(Value::Object) });
        }
        let Ok([action]) = <[Action; 1]>::try_from(actions) else { return Err(Fault(line, Mistake::NotOneAction)) };
        let (field, belongs) = match action {
            _ if fields.arguments.is_some() => ("arguments", "`call`; a request or notification has `params`"),
            _ if fields.params.is_some() => ("params", "`request` or `notify`; a call has `arguments`"),
            _ if fields.progress.is_some() && !matches!(action, Action::Request { .. }) => {
                ("progress", "`call` or `request`")
            }
            _ if fields.reply.is_some() && !matches!(action, Action::Raw { .. }) => ("reply", "`raw` or `raw_base64`"),
            _ => return Ok(action),
        };
        Err(Fault(line, Mistake::StrayField { field, belongs }))
    }

    fn members(&mut self, pairs: Option<Pairs>) -> Result<Value, Fault> {
        let Some(Pairs(pairs)) = pairs else { return Ok(Value::Null) };
        for (key, value) in &pairs {
            self.check_template(line_of(key), &json!([key.value, value]))?;
        }
        Ok(pairs.into_iter().map(|(key, value)| (key.value, value)).collect())
    }

    fn answer(&mut self, entry: &Spanned<Value>) -> Result<Answer, Fault> {
        if let Some(members) = entry.value.as_object().filter(|members| members.len() == 1)
            && let Some((name, result @ Value::Object(_))) = members.iter().next()
            && let Some(topic) = Topic::named(name)
        {
            self.check_template(line_of(entry), result)?;
            return Ok(Answer { topic, result: result.clone() });
        }
        Err(Fault(line_of(entry), Mistake::BadAnswer))
    }

    fn check_template(&mut self, line: usize, template: &Value) -> Result<(), Fault> {
        self.check(line, |variables| Ok(variables.fill(template)?))
    }

    /// Tries a part of the script with the stand-ins, and notes each variable that it wants from the environment.
    fn check<T>(&mut self, line: usize, part: impl Fn(&Variables) -> Result<T, ExpressionError>) -> Result<(), Fault> {
        loop {
            let name = match part(&self.stand_ins) {
                Ok(_) => return Ok(()),
                Err(ExpressionError::Template(TemplateError::Unset(name))) => name,
                Err(error) => return Err(Fault(line, error.into())),
            };
            if !name.starts_with("env.") {
                return Err(match closest(&name, self.defined.iter().map(String::as_str)) {
                    Some(meant) => Fault(line, Mistake::MisspeltVariable { name, meant: meant.into() }),
                    None => Fault(line, Mistake::UnknownVariable(name)),
                });
            }
            self.define(&name);
            self.environment.push((name, line));
        }
    }

    fn define(&mut self, name: &str) {
        self.stand_ins.set(name, 1.into());
        self.defined.push(name.to_owned());
    }
}

fn read_document(text: &str) -> Result<Document, Fault> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Spanned<u32>,
    }

    fn read<T: DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
        // Otherwise `no` would be false, and the postcode 010 a number.
        let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true };
        serde_saphyr::from_str_with_options(text, options)
    }

    match read::<Versioned>(text) {
        Ok(Versioned { version }) if version.value > VERSION => {
            Err(Fault(line_of(&version), Mistake::NewerVersion(version.value)))
        }
        _ => read(text).map_err(|error| explain(&error, text)),
    }
}

/// Rewords the errors of the YAML library that do not say what to write instead.
fn explain(error: &serde_saphyr::Error, text: &str) -> Fault {
    let line = error.location().map_or(1, |location| location.line() as usize).max(1);
    let message = error.without_snippet().render_with_formatter(&UserMessageFormatter);
    let mut reason = match message.split(" at line ").next().unwrap_or_default() {
        "unexpected end of file" if text.trim().is_empty() => "the script is empty; begin with `steps:`".into(),
        "expected mapping start" => "expected lines of the form `key: value`, with no `-` before them".into(),
        "expected sequence start" => "expected a list, with `- ` before each entry".into(),
        other => excerpt(other, 400),
    };
    let source = text.lines().nth(line - 1).unwrap_or_default();
    if source.split_once(" ${").is_some_and(|(before, _)| before.contains(['{', '['])) {
        reason += "; inside { } or [ ], put quotes around \"${name}\"";
    }
    Fault(line, Mistake::Unreadable(reason))
}

fn mask(entry: &Spanned<Value>) -> Result<Mask, Fault> {
    let line = line_of(entry);
    let MaskFields { path, pattern, name } = long_form(&entry.value, line)?;
    if path.is_none() && pattern.is_none() {
        return Err(Fault(line, Mistake::EmptyMask));
    }
    let name = name.as_deref().map(|name| checked_name(name, line)).transpose()?;
    parse_mask(path.as_deref(), pattern.as_deref(), name, &Variables::default())
        .map_err(|error| Fault(line, error.into()))
}

/// A bare string is short for `path: STRING`.
fn long_form<T: DeserializeOwned>(value: &Value, line: usize) -> Result<T, Fault> {
    let fields = if value.is_object() { value.clone() } else { json!({"path": value}) };
    serde_json::from_value(fields).map_err(unreadable(line))
}

fn checked_name(name: &str, line: usize) -> Result<&str, Fault> {
    if is_name(name) { Ok(name) } else { Err(Fault(line, Mistake::BadName)) }
}

fn unreadable<E: Display>(line: usize) -> impl Fn(E) -> Fault {
    move |error| Fault(line, Mistake::Unreadable(error.to_string()))
}

fn line_of<T>(spanned: &Spanned<T>) -> usize {
    spanned.referenced.line() as usize
}

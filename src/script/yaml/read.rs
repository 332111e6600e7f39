//! From YAML to a script. Whatever can be found wrong before a run is found here, with its line.

use std::collections::HashSet;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde_json::{Value, json};
use serde_saphyr::Spanned;

use super::document::{long_form, read_document, unreadable};
use super::error::{Fault, Mistake, ScriptError};
use super::fields::{CaptureFields, ConnectFields, Document, MaskFields, Pairs, StepFields, line_of};
use super::numbers::protect_long_integers;
use super::stray;
use crate::mcp::method;
use crate::script::expect::{Capture, Expectation, parse_mask};
use crate::script::model::{
    Action, Fails, Names, Raw, Script, Step, USUAL_PAUSE_BETWEEN_TRIES, USUAL_TIME_FOR_NOTIFICATION,
    USUAL_TIME_FOR_TRIES, Until,
};
use crate::script::operators::ExpressionError;
use crate::script::questions::{Answer, Topic};
use crate::script::template::{RANDOM, STAND_IN, TemplateError, Variables, is_name};
use crate::script::time;
use crate::sys::text::closest;
use crate::transcript::mask::Mask;

const SHORTEST_PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(10);

impl Script {
    /// `name` is used unless the script gives one.
    pub fn parse(text: &str, file: &str, name: &str) -> Result<Self, ScriptError> {
        let reader = Reader { stand_ins: Variables::for_reading(), ..Reader::default() };
        read_document(&protect_long_integers(text))
            .and_then(|document| reader.script(document, name))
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
        script.uses_tasks = document.tasks;
        if document.steps.value.is_empty() {
            return Err(Fault(line_of(&document.steps), Mistake::NoSteps));
        }
        script.masks = document.masks.iter().map(mask).collect::<Result<_, _>>()?;
        script.written_masks = document.masks.into_iter().map(|entry| entry.value).collect();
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
        stray::check(&action, &fields, line)?;
        let until = self.until(&mut fields, line)?;
        let name = fields.name.unwrap_or_else(|| self.names.for_step(&action));
        if !self.taken_names.insert(name.clone()) {
            return Err(Fault(line, Mistake::NameTaken(name)));
        }
        let mut step = Step::new(name, Some(line), action);
        step.has_snapshot &= fields.snapshot.unwrap_or(has_snapshot_by_default);
        step.has_snapshot |= fields.snapshot == Some(true) && matches!(step.action, Action::Notification { .. });
        step.fails = step.action.usual_fails(until.as_ref());
        step.until = until;
        step.within = time_in("within", fields.within)?;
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
        step.written_masks = fields.masks.into_iter().map(|entry| entry.value).collect();
        for (name, value) in fields.capture.0 {
            let line = line_of(&name);
            let CaptureFields { path, pattern, optional } = long_form(&value, line)?;
            let capture = Capture { name: name.value, path, pattern, is_optional: optional, line: Some(line) };
            self.check(line, |variables| capture.mask(variables))?;
            self.define(checked_name(&capture.name, line)?);
            step.captures.push(capture);
        }
        step.expectations = self.expectations(fields.expect)?;
        Ok(step)
    }

    fn until(&mut self, fields: &mut StepFields, line: usize) -> Result<Option<Until>, Fault> {
        let Some(pairs) = fields.until.take() else { return Ok(None) };
        let conditions = self.expectations(pairs)?;
        if conditions.is_empty() {
            return Err(Fault(line, Mistake::NoCondition));
        }
        let line = fields.every.as_ref().map_or(line, line_of);
        let timeout = time_in("timeout", fields.timeout.take())?.unwrap_or(USUAL_TIME_FOR_TRIES);
        match time_in("every", fields.every.take())? {
            Some(every) if every < SHORTEST_PAUSE_BETWEEN_TRIES => Err(Fault(line, Mistake::PauseTooShort)),
            Some(every) if every > timeout => {
                Err(Fault(line, Mistake::PauseTooLong { every: time::written(every), timeout: time::written(timeout) }))
            }
            every => Ok(Some(Until { conditions, every: every.unwrap_or(USUAL_PAUSE_BETWEEN_TRIES), timeout })),
        }
    }

    fn expectations(&mut self, Pairs(pairs): Pairs) -> Result<Vec<Expectation>, Fault> {
        let mut expectations = Vec::new();
        for (path, wanted) in pairs {
            let line = line_of(&path);
            let expectation = Expectation { path: path.value, wanted, line: Some(line) };
            self.check(line, |variables| expectation.condition(variables))?;
            expectations.push(expectation);
        }
        Ok(expectations)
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
        if let Some(uri) = fields.subscribe.take() {
            actions.push(Action::Subscribe { uri: self.uri("subscribe", uri, line)? });
        }
        if let Some(uri) = fields.unsubscribe.take() {
            actions.push(Action::Unsubscribe { uri: self.uri("unsubscribe", uri, line)? });
        }
        actions.extend(time_in("wait", fields.wait.take())?.map(Action::Wait));
        if let Some(method) = fields.notification.take() {
            let conditions = self.expectations(fields.conditions.take().unwrap_or_default())?;
            let timeout = time_in("timeout", fields.timeout.take())?.unwrap_or(USUAL_TIME_FOR_NOTIFICATION);
            actions.push(Action::Notification { method, conditions, timeout });
        }
        let Ok([action]) = <[Action; 1]>::try_from(actions) else { return Err(Fault(line, Mistake::NotOneAction)) };
        Ok(action)
    }

    fn uri(&mut self, field: &'static str, uri: String, line: usize) -> Result<String, Fault> {
        self.check_template(line, &json!(uri))?;
        if uri.is_empty() { Err(Fault(line, Mistake::NoUri(field))) } else { Ok(uri) }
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
        match part(&self.stand_ins) {
            Ok(_) => {}
            Err(ExpressionError::Template(TemplateError::Unset(name))) => {
                return Err(match closest(&name, self.defined.iter().map(String::as_str)) {
                    Some(meant) => Fault(line, Mistake::MisspeltVariable { name, meant: meant.into() }),
                    None => Fault(line, Mistake::UnknownVariable(name)),
                });
            }
            Err(error) => return Err(Fault(line, error.into())),
        }
        for name in self.stand_ins.take_wanted().into_iter().unique() {
            self.define(&name);
            self.environment.push((name, line));
        }
        Ok(())
    }

    fn define(&mut self, name: &str) {
        self.stand_ins.set(name, STAND_IN.clone());
        self.defined.push(name.to_owned());
    }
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

fn time_in(field: &'static str, given: Option<Spanned<Value>>) -> Result<Option<Duration>, Fault> {
    given.map(|given| time::parse(&given.value).ok_or(Fault(line_of(&given), Mistake::BadTime(field)))).transpose()
}

fn checked_name(name: &str, line: usize) -> Result<&str, Fault> {
    if is_name(name) { Ok(name) } else { Err(Fault(line, Mistake::BadName)) }
}

//! From YAML to a script. Whatever can be found wrong before a run is found here, with its line.

use std::collections::HashSet;
use std::fmt::{self, Display};
use std::marker::PhantomData;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use serde_saphyr::{Location, Spanned, UserMessageFormatter};

use super::numbers::protect_long_integers;
use super::{Action, Fails, Names, Raw, Script, Step, VERSION};
use crate::mcp::{Revision, method};
use crate::script::expect::{Capture, Expectation, Unusable, parse_path, parse_pattern};
use crate::script::questions::{Answer, Topic};
use crate::script::template::{RANDOM, TemplateError, Variables, is_name};
use crate::sys::text::{closest, excerpt, printable};
use crate::transcript::mask::Mask;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}, line {line}: {reason}\n{line:>5} | {source_line}")]
pub struct ScriptError {
    pub file: String,
    pub line: usize,
    pub reason: String,
    source_line: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(rename = "version")]
    _version: Option<u32>,
    name: Option<String>,
    #[serde(default)]
    vars: Pairs<Value>,
    #[serde(default)]
    masks: Vec<Spanned<Value>>,
    #[serde(default)]
    answers: Vec<Spanned<Value>>,
    snapshot: Option<bool>,
    steps: Spanned<Vec<Spanned<StepFields>>>,
    #[serde(default)]
    cleanup: Vec<Spanned<StepFields>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepFields {
    name: Option<String>,
    call: Option<String>,
    request: Option<String>,
    notify: Option<String>,
    raw: Option<Spanned<String>>,
    raw_base64: Option<Spanned<String>>,
    connect: Option<ConnectFields>,
    arguments: Option<Pairs<Value>>,
    params: Option<Pairs<Value>>,
    progress: Option<bool>,
    reply: Option<bool>,
    fails: Option<Spanned<Value>>,
    #[serde(default)]
    answers: Vec<Spanned<Value>>,
    #[serde(default)]
    capture: Pairs<Value>,
    #[serde(default)]
    expect: Pairs<Value>,
    #[serde(default)]
    masks: Vec<Spanned<Value>>,
    snapshot: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ConnectFields {
    revision: Option<Spanned<String>>,
    capabilities: Option<serde_json::Map<String, Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct MaskFields {
    path: Option<String>,
    pattern: Option<String>,
    #[serde(rename = "as")]
    name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CaptureFields {
    path: String,
    pattern: Option<String>,
    #[serde(default)]
    optional: bool,
}

/// A mapping in the order written, with the place of each key.
struct Pairs<V>(Vec<(Spanned<String>, V)>);

/// A line, and what is wrong on it.
struct Fault(usize, String);

/// Walks the script in the order of a run, with a stand-in for each variable that would be set.
#[derive(Default)]
struct Reader {
    variables: Variables,
    known: Vec<String>,
    environment: Vec<(String, usize)>,
    names: Names,
    taken: HashSet<String>,
}

impl Script {
    /// `name` is used unless the script gives one.
    pub fn parse(text: &str, file: &str, name: &str) -> Result<Self, ScriptError> {
        let script =
            read_yaml(&protect_long_integers(text)).and_then(|document| Reader::default().script(document, name));
        script.map_err(|Fault(line, reason)| {
            let source_line = text.lines().nth(line.saturating_sub(1)).unwrap_or_default();
            let source_line = printable(&source_line.chars().take(160).collect::<String>()).into_owned();
            ScriptError { file: file.to_owned(), line, reason, source_line }
        })
    }
}

fn read_yaml(text: &str) -> Result<Document, Fault> {
    #[derive(Deserialize)]
    struct Versioned {
        version: Spanned<u32>,
    }

    fn read<T: DeserializeOwned>(text: &str) -> Result<T, serde_saphyr::Error> {
        // Otherwise `no` would be false, and the postcode 010 a number.
        let options = serde_saphyr::options! { strict_booleans: true, leading_zero_numbers_as_strings: true };
        serde_saphyr::from_str_with_options(text, options)
    }

    if let Ok(Versioned { version }) = read(text)
        && version.value > VERSION
    {
        let reason =
            format!("it has format version {} and this release reads up to {VERSION}; upgrade mcp-lab", version.value);
        return Err(Fault(line_of(&version), reason));
    }
    read(text).map_err(|error| {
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
        Fault(line, reason)
    })
}

impl Reader {
    fn script(mut self, document: Document, name: &str) -> Result<Script, Fault> {
        RANDOM.into_iter().for_each(|name| self.define(name));
        let mut script = Script { name: document.name.unwrap_or_else(|| name.to_owned()), ..Script::default() };
        for (name, value) in document.vars.0 {
            self.template(line_of(&name), &value)?;
            self.declare(&name)?;
            script.variables.push((name.value, value));
        }
        if document.steps.value.is_empty() {
            return Err(Fault(line_of(&document.steps), "there are no steps; begin with `- call: TOOL`".into()));
        }
        script.masks = document.masks.iter().map(mask).collect::<Result<_, _>>()?;
        script.answers = self.answers(&document.answers)?;
        for fields in document.steps.value {
            script.steps.push(self.step(fields, document.snapshot.unwrap_or(true))?);
        }
        for fields in document.cleanup {
            script.cleanup.push(self.step(fields, false)?);
        }
        Ok(Script { environment: self.environment, ..script })
    }

    fn step(&mut self, fields: Spanned<StepFields>, snapshots: bool) -> Result<Step, Fault> {
        let (line, mut fields) = (line_of(&fields), fields.value);
        let action = self.action(&mut fields, line)?;
        let name = fields.name.unwrap_or_else(|| self.names.next(&action));
        if !self.taken.insert(name.clone()) {
            return Err(Fault(line, format!("another step is named `{}`; give each its own name", excerpt(&name, 80))));
        }
        let mut step = Step::new(name, Some(line), action);
        step.has_snapshot &= fields.snapshot.unwrap_or(snapshots);
        if let Some(fails) = fields.fails {
            step.fails = match (&fails.value, fails.value.as_i64()) {
                (Value::Bool(true), _) => Fails::Yes,
                (Value::Bool(false), _) => Fails::No,
                (_, Some(code)) => Fails::WithCode(code),
                (maybe, _) if maybe == "maybe" => Fails::Maybe,
                _ => return Err(Fault(line_of(&fails), "`fails` takes true, false, maybe or an error code".into())),
            };
        }
        step.answers = self.answers(&fields.answers)?;
        step.masks = fields.masks.iter().map(mask).collect::<Result<_, _>>()?;
        for (name, value) in fields.capture.0 {
            let line = line_of(&name);
            let CaptureFields { path, pattern, optional } = long_form(&value, line)?;
            let capture = Capture { name: name.value.clone(), path, pattern, is_optional: optional, line: Some(line) };
            self.vet(line, |variables| capture.mask(variables).map(drop))?;
            self.declare(&name)?;
            step.captures.push(capture);
        }
        for (path, wanted) in fields.expect.0 {
            let line = line_of(&path);
            let expectation = Expectation { path: path.value, wanted, line: Some(line) };
            self.vet(line, |variables| expectation.vet(variables))?;
            step.expectations.push(expectation);
        }
        Ok(step)
    }

    fn action(&mut self, fields: &mut StepFields, line: usize) -> Result<Action, Fault> {
        let mut actions = Vec::new();
        if let Some(tool) = fields.call.take() {
            self.template(line, &tool.as_str().into())?;
            let arguments = self.members(Some(fields.arguments.take().unwrap_or_default()))?;
            let (params, wants_progress) = (json!({"name": tool, "arguments": arguments}), fields.progress.take());
            actions.push(Action::Request {
                method: method::TOOLS_CALL.into(),
                params,
                wants_progress: wants_progress == Some(true),
            });
        }
        if let Some(method) = fields.request.take() {
            let (params, wants_progress) = (self.members(fields.params.take())?, fields.progress.take() == Some(true));
            actions.push(Action::Request { method, params, wants_progress });
        }
        if let Some(method) = fields.notify.take() {
            actions.push(Action::Notify { method, params: self.members(fields.params.take())? });
        }
        if let Some(text) = fields.raw.take() {
            self.template(line_of(&text), &text.value.as_str().into())?;
            actions.push(Action::Raw { bytes: Raw::Text(text.value), wants_reply: fields.reply.take() != Some(false) });
        }
        if let Some(text) = fields.raw_base64.take() {
            let bytes =
                STANDARD.decode(text.value.trim()).map_err(|_| Fault(line_of(&text), "this is not base64".into()))?;
            actions.push(Action::Raw { bytes: Raw::Bytes(bytes), wants_reply: fields.reply.take() != Some(false) });
        }
        if let Some(ConnectFields { revision, capabilities }) = fields.connect.take() {
            let revision =
                revision.map(|typed| typed.value.parse::<Revision>().map_err(at(line_of(&typed)))).transpose()?;
            actions.push(Action::Connect { revision, capabilities: capabilities.map(Value::Object) });
        }
        let Ok([action]) = <[Action; 1]>::try_from(actions) else {
            return Err(Fault(
                line,
                "a step needs exactly one of call, request, notify, raw, raw_base64 and connect".into(),
            ));
        };
        let strays = [
            (fields.arguments.is_some(), "`arguments` goes with `call`; a request or notification has `params`"),
            (fields.params.is_some(), "`params` goes with `request` or `notify`; a call has `arguments`"),
            (fields.progress.is_some(), "`progress` goes with `call` or `request`"),
            (fields.reply.is_some(), "`reply` goes with `raw` or `raw_base64`"),
        ];
        strays
            .into_iter()
            .find(|(is_stray, _)| *is_stray)
            .map_or(Ok(action), |(_, reason)| Err(Fault(line, reason.into())))
    }

    fn members(&mut self, pairs: Option<Pairs<Value>>) -> Result<Value, Fault> {
        let Some(Pairs(pairs)) = pairs else { return Ok(Value::Null) };
        for (key, value) in &pairs {
            self.template(line_of(key), &json!([key.value, value]))?;
        }
        Ok(Value::Object(pairs.into_iter().map(|(key, value)| (key.value, value)).collect()))
    }

    fn answers(&mut self, entries: &[Spanned<Value>]) -> Result<Vec<Answer>, Fault> {
        let read = |entry: &Spanned<Value>| {
            let only =
                entry.value.as_object().filter(|members| members.len() == 1).and_then(|members| members.iter().next());
            let known = only.and_then(|(name, result)| Some((Topic::named(name)?, result.as_object()?.clone())));
            let form = "an answer is `elicitation:`, `sampling:` or `roots:`, and under it the result to send";
            let (topic, result) = known.ok_or_else(|| Fault(line_of(entry), form.into()))?;
            self.template(line_of(entry), &entry.value)?;
            Ok(Answer { topic, result: result.into() })
        };
        entries.iter().map(read).collect()
    }

    fn template(&mut self, line: usize, value: &Value) -> Result<(), Fault> {
        self.vet(line, |variables| Ok(variables.fill(value).map(drop)?))
    }

    /// Tries a part of the script with stand-ins, and notes each variable that it wants from the environment.
    fn vet(&mut self, line: usize, attempt: impl Fn(&Variables) -> Result<(), Unusable>) -> Result<(), Fault> {
        loop {
            match attempt(&self.variables) {
                Err(Unusable::Template(TemplateError::Unset(name))) if name.starts_with("env.") => {
                    self.define(&name);
                    self.environment.push((name, line));
                }
                Err(Unusable::Template(TemplateError::Unset(name))) => {
                    let way_out = closest(&name, self.known.iter().map(String::as_str)).map_or_else(
                        || "set it in `vars`, or `capture` it in an earlier step".into(),
                        |meant| format!("did you mean `{meant}`?"),
                    );
                    return Err(Fault(line, format!("there is no variable `{name}` here; {way_out}")));
                }
                outcome => return outcome.map_err(at(line)),
            }
        }
    }

    fn declare(&mut self, name: &Spanned<String>) -> Result<(), Fault> {
        check_name(&name.value, line_of(name))?;
        self.define(&name.value);
        Ok(())
    }

    fn define(&mut self, name: &str) {
        self.variables.set(name, 1.into());
        self.known.push(name.to_owned());
    }
}

fn mask(entry: &Spanned<Value>) -> Result<Mask, Fault> {
    let (line, none) = (line_of(entry), Variables::default());
    let MaskFields { path, pattern, name } = long_form(&entry.value, line)?;
    if path.is_none() && pattern.is_none() {
        return Err(Fault(line, "a mask needs a `path`, a `pattern` or both".into()));
    }
    name.as_deref().map(|name| check_name(name, line)).transpose()?;
    Ok(Mask {
        path: path.map(|path| parse_path(&path, &none)).transpose().map_err(at(line))?,
        pattern: pattern.map(|pattern| parse_pattern(&pattern, &none)).transpose().map_err(at(line))?,
        name,
    })
}

/// A bare string is short for `path: STRING`.
fn long_form<T: DeserializeOwned>(value: &Value, line: usize) -> Result<T, Fault> {
    let fields = if value.is_object() { value.clone() } else { json!({"path": value}) };
    serde_json::from_value(fields).map_err(at(line))
}

fn check_name(name: &str, line: usize) -> Result<(), Fault> {
    is_name(name).then_some(()).ok_or_else(|| Fault(line, "a name is made of A-Z, a-z, 0-9, `_` and `-`".into()))
}

fn at<E: Display>(line: usize) -> impl Fn(E) -> Fault {
    move |error| Fault(line, error.to_string())
}

fn line_of<T>(spanned: &Spanned<T>) -> usize {
    Location::line(&spanned.referenced) as usize
}

impl<V> Default for Pairs<V> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<'de, V: Deserialize<'de>> Deserialize<'de> for Pairs<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct InOrder<V>(PhantomData<V>);

        impl<'de, V: Deserialize<'de>> Visitor<'de> for InOrder<V> {
            type Value = Pairs<V>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("lines of the form `key: value`")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                std::iter::from_fn(|| map.next_entry().transpose()).collect::<Result<_, _>>().map(Pairs)
            }
        }

        deserializer.deserialize_map(InOrder(PhantomData))
    }
}

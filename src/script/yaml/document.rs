//! From text to the fields of a script, with errors that say what to write instead.

use std::fmt::Display;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use serde_saphyr::{Spanned, UserMessageFormatter};

use super::error::{Fault, Mistake};
use super::fields::{Document, VERSION, line_of};
use crate::sys::text::{closest, excerpt};

/// What other tools call some of our keys.
const OTHER_NAMES: [(&str, &[&str]); 6] = [
    ("wait", &["sleep", "delay", "pause"]),
    ("until", &["retry", "retries", "poll", "repeat"]),
    ("every", &["interval"]),
    ("within", &["budget", "latency", "max_time", "max_ms"]),
    ("notification", &["wait_for", "await"]),
    ("where", &["match", "matching", "filter"]),
];

pub fn read_document(text: &str) -> Result<Document, Fault> {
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
        other => reworded(other),
    };
    let source = text.lines().nth(line - 1).unwrap_or_default();
    if source.split_once(" ${").is_some_and(|(before, _)| before.contains(['{', '['])) {
        reason += "; inside { } or [ ], put quotes around \"${name}\"";
    }
    Fault(line, Mistake::Unreadable(reason))
}

/// A bare string is short for `path: STRING`.
pub fn long_form<T: DeserializeOwned>(value: &Value, line: usize) -> Result<T, Fault> {
    let fields = if value.is_object() { value.clone() } else { json!({"path": value}) };
    serde_json::from_value(fields).map_err(unreadable(line))
}

pub fn unreadable<E: Display>(line: usize) -> impl Fn(E) -> Fault {
    move |error| Fault(line, Mistake::Unreadable(reworded(&error.to_string())))
}

/// For an unknown key, the nearest one takes the place of the list of all.
fn reworded(message: &str) -> String {
    let suggestion = || {
        let (unknown, known) = message.strip_prefix("unknown field `")?.split_once("`, expected ")?;
        let known = || known.split('`').skip(1).step_by(2);
        let ours =
            OTHER_NAMES.iter().find(|(ours, others)| others.contains(&unknown) && known().any(|key| key == *ours));
        let meant = ours.map(|(ours, _)| *ours).or_else(|| closest(unknown, known()))?;
        Some(format!("unknown field `{}`; did you mean `{meant}`?", excerpt(unknown, 80)))
    };
    suggestion().unwrap_or_else(|| excerpt(message, 500))
}

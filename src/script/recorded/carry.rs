//! Carries a value that the server made up from the answer that gave it to the requests that sent it back.

use std::collections::HashMap;

use regex::Regex;
use serde_json::Value;

use crate::script::expect::Capture;
use crate::script::model::Names;
use crate::script::template::escape;
use crate::sys::text::scalar_text;
use crate::transcript::marker;
use crate::transcript::mask::{Masker, Minted, Site, words};

/// In bytes. Each pattern is tried from the start of its text, so a longer one with many ids would take quadratic time.
const FARTHEST_IN_PROSE: usize = 16 << 10;

/// A pattern that counts more words before its value is slow to compile.
const MOST_COUNTED_WORDS: usize = 200;
pub const MOST_PATTERNS_KEPT: usize = 256;

/// Makes the captures of one recording.
#[derive(Default)]
pub struct Captures {
    names: Names,
    /// Most answers of a tool are worded alike, and compiling a pattern costs more than reading an answer.
    patterns: HashMap<String, Option<Regex>>,
}

/// The template for what was sent, with a variable for each value that the masker knows the origin of.
pub fn template(sent: &Value, site: Site<'_>, masker: &mut Masker) -> Value {
    match sent {
        Value::Array(items) => items.iter().map(|item| template(item, site, masker)).collect(),
        Value::Object(members) => {
            let mut templates = serde_json::Map::with_capacity(members.len());
            for (key, member) in members {
                templates.insert(escape(key), template(member, Site { key, parent: site.key, ..site }, masker));
            }
            templates.into()
        }
        Value::String(_) | Value::Number(_) => match (masker.variable_for(scalar_text(sent), site), sent.as_str()) {
            (Some((name, is_number)), _) if is_number == sent.is_number() => format!("${{{name}}}").into(),
            (Some((name, _)), Some(_)) => format!("${{{name}:text}}").into(),
            (Some((name, _)), None) => format!("${{{name}:number}}").into(),
            (None, Some(text)) => template_of_prose(text, site.subject, masker).into(),
            (None, None) => sent.clone(),
        },
        other => other.clone(),
    }
}

fn template_of_prose(text: &str, subject: &str, masker: &mut Masker) -> String {
    let (mut template, mut copied) = (String::new(), 0);
    for word in words::find(text).filter(|word| word.len() < text.len() && words::has_digit(&text[word.clone()])) {
        let before = &text[copied..word.start];
        // After a `$`, a variable would read as the escape `$${`.
        if !before.ends_with('$')
            && words::stands_alone(text, &word)
            && let Some((name, _)) = masker.variable_for(&text[word.clone()], Site::of_word(text, &word, subject))
        {
            template += &format!("{}${{{name}}}", escape(before));
            copied = word.end;
        }
    }
    template + &escape(&text[copied..])
}

impl Captures {
    /// `None` if no pattern finds the value in its sentence.
    pub fn capture(&mut self, Minted { text, place, prose }: Minted<'_>) -> Option<Capture> {
        let (key, pattern) = match prose {
            Some((_, at)) if at > FARTHEST_IN_PROSE => return None,
            Some((sentence, at)) => ("", Some(self.pattern_for(sentence, at, text)?)),
            None => (place.name(), None),
        };
        let name = key.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "");
        let name = if matches!(&*name, "" | "text" | "result") { "id".into() } else { name };
        let name = self.names.unique(name, |count| format!("-{count}"));
        Some(Capture { name, path: escape(&place.path("$")), pattern, ..Capture::default() })
    }

    /// A pattern whose first match in the sentence is this word: by the words before it, or else by its place.
    fn pattern_for(&mut self, sentence: &str, at: usize, word: &str) -> Option<String> {
        let before = sentence.get(..at)?;
        // A word with a digit in it may be fresh too, so only the words after the last of those are used.
        let steady = match before.rsplit_once(|c: char| c.is_ascii_digit()) {
            Some((_, rest)) => rest.trim_start_matches(|c: char| !c.is_whitespace()),
            None => before,
        };
        let steady = steady.rsplit('\n').next()?;
        let lead = steady.rmatch_indices(' ').nth(2).and_then(|(start, _)| steady.get(start + 1..)).unwrap_or(steady);
        let group = match word {
            // It must find the marker in the recording, and the credential in a live answer.
            _ if marker::is_one(word) => r"([A-Za-z0-9_.~+/=\[\]-]*[A-Za-z0-9_=\]-])",
            _ if words::is_digits(word) => "([0-9]+)",
            _ if words::is_one_word(word) => "([A-Za-z0-9_-]+)",
            // A time, or base64.
            _ => "([A-Za-z0-9_.:+/=-]*[A-Za-z0-9_=-])",
        };
        let by_lead = lead.contains(char::is_alphabetic).then(|| format!("{}{group}", regex::escape(lead)));
        let by_place = || {
            let glued = before.rsplit(char::is_whitespace).next()?;
            let place = before.split_whitespace().count() - usize::from(!glued.is_empty());
            (place <= MOST_COUNTED_WORDS).then(|| format!(r"^\s*(?:\S+\s+){{{place}}}{}{group}", regex::escape(glued)))
        };
        if self.patterns.len() >= MOST_PATTERNS_KEPT {
            self.patterns.clear();
        }
        let mut finds_it = |pattern: &String| {
            let compiled = self.patterns.entry(pattern.clone()).or_insert_with(|| Regex::new(pattern).ok());
            let found = compiled.as_ref().and_then(|compiled| compiled.captures(sentence)?.get(1));
            found.is_some_and(|found| found.range() == (at..at + word.len()))
        };
        let pattern = by_lead.filter(&mut finds_it).or_else(|| by_place().filter(finds_it))?;
        Some(escape(&pattern))
    }
}

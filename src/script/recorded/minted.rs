//! Finds the values that a server made up and its client sent back, such as a new reservation's id.
//!
//! Such a value is captured and no longer compared, so the test for one is narrow: a value that is
//! merely repeated, such as a name from a list, must still be the same.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use crate::mcp::{Tool, method};
use crate::script::expect::Capture;
use crate::script::script::{Action, Step};
use crate::script::template::escape;
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::mask::{self, is_id_name, is_short, names_same_thing, view};

/// A tool with one of these in its name is taken to make something new.
const MAKING: [&str; 14] = [
    "create", "add", "new", "book", "reserve", "insert", "make", "start", "open", "submit", "post", "send", "crear",
    "reservar",
];
/// How the name of a handle ends, in lower case.
const HANDLES: [&str; 7] = ["cursor", "token", "handle", "sessionid", "session_id", "taskid", "etag"];

pub struct Minted<'a> {
    tools: &'a [Tool],
    /// By the value's text. Short and redacted values may have several, the latest last.
    origins: HashMap<String, Vec<Origin>>,
    seen: HashSet<String>,
    names: HashMap<String, usize>,
}

struct Origin {
    step: usize,
    path: String,
    key: String,
    /// For a word in prose: the sentence around it, and where the word starts.
    prose: Option<(Rc<str>, usize)>,
    is_number: bool,
    variable: Option<String>,
}

/// How far the call that is being read is trusted to mint values.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Source {
    Reads,
    MayWrite,
    Makes,
}

impl<'a> Minted<'a> {
    pub fn new(tools: &'a [Tool]) -> Self {
        Self { tools, origins: HashMap::new(), seen: HashSet::new(), names: HashMap::new() }
    }

    /// What the client sent, with variables in place of minted values. Adds their captures to `steps`.
    pub fn template(&mut self, sent: &Value, steps: &mut [Step]) -> Value {
        let template = self.fill_in("", sent, steps);
        self.remember(sent);
        template
    }

    /// Notes the fresh values in the answer to the last of `steps`.
    pub fn observe(&mut self, action: &Action, answer: &Value, steps: &mut [Step]) {
        let (source, step) = (self.source(action), steps.len().saturating_sub(1));
        let mut echoes = Vec::new();
        view::each_scalar(action.params(), &mut |key, value| echoes.push((key, view::text_of(value))));
        let mut scalars = Vec::new();
        locate("$.result".into(), "", &answer["result"], &mut scalars);
        // A member is a steadier place than prose, and structured content than its copy as text.
        scalars.sort_by_key(|(path, ..)| !path.starts_with("$.result.structuredContent"));
        for (path, key, value) in &scalars {
            let text = view::text_of(value);
            let is_echo = echoes.iter().any(|(sent_as, sent)| *sent == text && names_same_thing(sent_as, key));
            let is_minted = text == REDACTED || (!is_echo && could_be_minted(key, value, source));
            let origin = Origin {
                step,
                path: path.clone(),
                key: (*key).into(),
                prose: None,
                is_number: value.is_number(),
                variable: None,
            };
            if is_minted && self.add(&text, origin) && source == Source::Makes && is_id_name(key) && text != REDACTED {
                self.variable(&text, key, steps);
            }
        }
        for (path, _, value) in &scalars {
            let Some(text) = value.as_str() else { continue };
            let mut sentence: Option<Rc<str>> = None;
            for word in mask::words(text).filter(|word| word.len() < text.len()) {
                let is_id = word.as_str().contains(|c: char| c.is_ascii_digit())
                    && (source > Source::Reads || looks_random(word.as_str()))
                    && !(word.as_str().contains('-')
                        && word.as_str().starts_with(|c: char| c.is_ascii_digit())
                        && !looks_random(word.as_str()))
                    && !echoes.iter().any(|(_, sent)| sent == word.as_str());
                if is_id {
                    let prose = Some((sentence.get_or_insert_with(|| Rc::from(text)).clone(), word.start()));
                    self.add(
                        word.as_str(),
                        Origin { step, path: path.clone(), key: "id".into(), prose, is_number: false, variable: None },
                    );
                }
            }
        }
        if !mask::is_documentation(answer) {
            self.remember(answer);
        }
    }

    fn source(&self, action: &Action) -> Source {
        let name = match action {
            Action::Request { method, params, .. } if method == method::TOOLS_CALL => {
                params["name"].as_str().unwrap_or_default()
            }
            _ => return Source::Reads,
        };
        let spaced: String =
            name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase())).collect();
        if self.tools.iter().any(|tool| tool.name() == name && tool.is_read_only()) {
            Source::Reads
        } else if spaced.split(|c: char| !c.is_alphabetic()).any(|word| MAKING.contains(&word)) {
            Source::Makes
        } else {
            Source::MayWrite
        }
    }

    /// Says whether the value is new. A short one is told from its namesakes by the member that it is in.
    fn add(&mut self, text: &str, origin: Origin) -> bool {
        let recurs = is_short(text) || text == REDACTED;
        if !recurs && self.seen.contains(text) {
            return false;
        }
        let origins = self.origins.entry(text.to_owned()).or_default();
        let is_known = origins.iter().any(|known| {
            let is_older_guess = known.step < origin.step && known.variable.is_none();
            !recurs || (names_same_thing(&known.key, &origin.key) && !is_older_guess)
        });
        if !is_known {
            origins.retain(|known| known.key != origin.key);
            origins.push(origin);
        }
        !is_known
    }

    fn fill_in(&mut self, key: &str, sent: &Value, steps: &mut [Step]) -> Value {
        match sent {
            Value::Array(items) => items.iter().map(|item| self.fill_in(key, item, steps)).collect(),
            Value::Object(members) => Value::Object(
                members.iter().map(|(key, member)| (escape(key), self.fill_in(key, member, steps))).collect(),
            ),
            Value::String(_) | Value::Number(_) => {
                match (self.variable(&view::text_of(sent), key, steps), sent.as_str()) {
                    (Some((name, is_number)), _) if is_number == sent.is_number() => format!("${{{name}}}").into(),
                    (Some((name, _)), Some(_)) => format!("${{{name}:text}}").into(),
                    (Some((name, _)), None) => format!("${{{name}:number}}").into(),
                    (None, Some(text)) => self.fill_in_words(key, text, steps).into(),
                    (None, None) => sent.clone(),
                }
            }
            other => other.clone(),
        }
    }

    fn fill_in_words(&mut self, key: &str, text: &str, steps: &mut [Step]) -> String {
        let (mut template, mut copied) = (String::new(), 0);
        for word in mask::words(text) {
            let before = text.get(copied..word.start()).unwrap_or_default();
            let key = if key == "uri" && before.ends_with('/') { "id" } else { "" };
            if let Some((name, _)) =
                (!before.ends_with('$')).then(|| self.variable(word.as_str(), key, steps)).flatten()
            {
                template += &format!("{}${{{name}}}", escape(before));
                copied = word.end();
            }
        }
        template + &escape(text.get(copied..).unwrap_or_default())
    }

    /// The variable for a value that is sent under `key`, and whether it holds a number.
    fn variable(&mut self, text: &str, key: &str, steps: &mut [Step]) -> Option<(String, bool)> {
        let recurs = is_short(text) || text == REDACTED;
        let origins = self.origins.get_mut(text)?;
        let origin = origins.iter_mut().rev().find(|origin| !recurs || names_same_thing(&origin.key, key))?;
        if origin.variable.is_none() {
            let pattern = match &origin.prose {
                Some((sentence, at)) => Some(pattern_for(sentence, *at, text)?),
                None => None,
            };
            let name: String = origin.key.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_').collect();
            let name = if name.is_empty() || name == "text" || name == "result" { "id".into() } else { name };
            let count = self.names.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
            let name = if *count == 1 { name } else { format!("{name}-{count}") };
            let capture = Capture { name: name.clone(), path: escape(&origin.path), pattern, ..Capture::default() };
            steps.get_mut(origin.step)?.captures.push(capture);
            origin.variable = Some(name);
        }
        Some((origin.variable.clone()?, origin.is_number))
    }

    fn remember(&mut self, value: &Value) {
        view::each_scalar(value, &mut |_, scalar| {
            let text = view::text_of(scalar);
            let words = mask::words(&text).map(|word| word.as_str());
            self.seen.extend(words.filter(|word| word.contains(|c: char| c.is_ascii_digit())).map(str::to_owned));
            self.seen.extend((!text.contains(' ')).then(|| text.into_owned()));
        });
    }
}

/// The template that stands for this very value.
pub fn escaped(value: &Value) -> Value {
    Minted::new(&[]).fill_in("", value, &mut [])
}

fn could_be_minted(key: &str, value: &Value, source: Source) -> bool {
    let is_handle = HANDLES.iter().any(|ending| key.to_lowercase().ends_with(ending));
    let is_id = is_id_name(key) && source > Source::Reads;
    match value.as_str() {
        None => is_handle || is_id,
        Some(text) if mask::is_volatile(text) => true,
        Some(text) if text.is_empty() || text.contains(char::is_whitespace) => false,
        Some(text) => {
            let has_digit = text.contains(|c: char| c.is_ascii_digit());
            let is_code = has_digit && text.contains(char::is_alphabetic) && source > Source::Reads;
            is_handle || is_code || looks_random(text) || (is_id && (has_digit || text.len() >= 8))
        }
    }
}

/// Long, and going back and forth between digits and letters. A hidden value is taken to be so.
fn looks_random(text: &str) -> bool {
    let changes = text.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    mask::is_volatile(text)
        || marker::is_one(text)
        || (text.len() >= 12 && mask::words(text).count() == 1 && changes.count() >= 4)
}

/// A pattern whose first match in the sentence is this word: by the words before it, or else by its place.
fn pattern_for(sentence: &str, at: usize, word: &str) -> Option<String> {
    let before = sentence.get(..at)?;
    // A word with a digit in it may be fresh too, so the lead begins after the last of those.
    let steady = match before.rsplit_once(|c: char| c.is_ascii_digit()) {
        Some((_, rest)) => rest.trim_start_matches(|c: char| !c.is_whitespace()),
        None => before,
    };
    let steady = steady.rsplit('\n').next()?;
    let lead = steady.rmatch_indices(' ').nth(2).and_then(|(start, _)| steady.get(start + 1..)).unwrap_or(steady);
    let group = match word {
        // It must find the marker in the recording, and the credential in a live answer.
        _ if marker::is_one(word) => r"([A-Za-z0-9_.~+/=\[\]-]*[A-Za-z0-9_=\]-])",
        _ if word.bytes().all(|byte| byte.is_ascii_digit()) => "([0-9]+)",
        _ => "([A-Za-z0-9_-]+)",
    };
    let glued = before.rsplit(char::is_whitespace).next()?;
    let place = before.split_whitespace().count() - usize::from(!glued.is_empty());
    let by_place = format!(r"^\s*(?:\S+\s+){{{place}}}{}{group}", regex::escape(glued));
    let by_lead = lead.contains(char::is_alphabetic).then(|| format!("{}{group}", regex::escape(lead)));
    let finds_it = |pattern: &String| {
        let found =
            regex::Regex::new(pattern).ok().and_then(|pattern| Some(pattern.captures(sentence)?.get(1)?.range()));
        found == Some(at..at + word.len())
    };
    by_lead.into_iter().chain([by_place]).find(finds_it).map(|pattern| escape(&pattern))
}

/// Each string and number, with its path and the name of the nearest member above it.
fn locate<'a>(path: String, key: &'a str, value: &'a Value, found: &mut Vec<(String, &'a str, &'a Value)>) {
    match value {
        Value::Array(items) => {
            items.iter().enumerate().for_each(|(at, item)| locate(format!("{path}[{at}]"), key, item, found))
        }
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| locate(view::member_path(&path, key), key, member, found))
        }
        Value::String(_) | Value::Number(_) => found.push((path, key, value)),
        Value::Null | Value::Bool(_) => {}
    }
}

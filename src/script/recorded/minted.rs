//! Finds the values that a server made up and its client sent back, such as a new reservation's id.
//!
//! Such a value is captured and no longer compared, so the test for one is narrow: a value that is
//! merely repeated, such as a name from a list, must still be the same.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use serde_json::Value;

use super::drafts::Draft;
use crate::mcp::{Outcome, Tool, method};
use crate::script::expect::Capture;
use crate::script::model::{Action, Fails, Names, Step};
use crate::script::questions::Answer;
use crate::script::template::escape;
use crate::sys::text::text_of;
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::mask::volatile::{self, is_id_name, names_same_thing};
use crate::transcript::mask::{view, walk};

/// A tool with one of these in its name is taken to make something new.
const CREATING: [&str; 14] = [
    "create", "add", "new", "book", "reserve", "insert", "make", "start", "open", "submit", "post", "send", "crear",
    "reservar",
];
/// How the name of a handle ends, in lower case.
const HANDLES: [&str; 7] = ["cursor", "token", "handle", "sessionid", "session_id", "taskid", "etag"];

/// The steps, with a variable wherever the client sent a minted value, and a capture where the server gave it.
pub fn steps_from(drafts: &[Draft], tools: &[Tool]) -> Vec<Step> {
    let (mut minted, mut names) = (Minted::default(), Names::default());
    for draft in drafts {
        let mut action = draft.action.clone();
        if let Action::Request { params, .. } | Action::Notify { params, .. } = &mut action {
            *params = minted.template(params);
        }
        let mut step = Step::new(names.for_step(&action), draft.rounds.line, action);
        for given in &draft.rounds.answers {
            step.answers.push(Answer { result: minted.template(&given.result), ..*given });
        }
        let answer = draft.answer();
        step.fails = answer.as_ref().map_or(Fails::No, fails_as);
        step.has_snapshot = answer.is_some();
        minted.steps.push(step);
        if let Some(answer) = &answer {
            minted.observe(draft.action.params(), answer, effect_of(&draft.action, tools));
        }
    }
    minted.steps
}

/// The template that stands for this very value.
pub fn escaped(value: &Value) -> Value {
    Minted::default().with_variables("", value)
}

#[derive(Default)]
struct Minted {
    steps: Vec<Step>,
    /// By the value's text. One that recurs may have several, the latest last.
    origins: HashMap<String, Vec<Origin>>,
    /// What either party has said so far. None of it can be new.
    seen: HashSet<String>,
    names: Names,
}

/// Where a server first gave a value.
#[derive(Default)]
struct Origin {
    step: usize,
    path: String,
    key: String,
    /// For a word in prose: the sentence around it, and where the word starts.
    prose: Option<(Rc<str>, usize)>,
    is_number: bool,
    /// Set once the value is captured.
    variable: Option<String>,
}

/// What a call does. The more it changes, the more readily a value in its answer counts as minted.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Effect {
    Reads,
    MayWrite,
    Creates,
}

impl Minted {
    fn template(&mut self, sent: &Value) -> Value {
        let template = self.with_variables("", sent);
        self.remember(sent);
        template
    }

    /// Notes the fresh values in the answer to the last step.
    fn observe(&mut self, params: &Value, answer: &Value, effect: Effect) {
        let step = self.steps.len() - 1;
        let (mut sent, mut scalars) = (Vec::new(), Vec::new());
        walk::each_scalar(params, |place, value| sent.push((place.name(), text_of(value))));
        walk::each_scalar(&answer["result"], |place, value| {
            scalars.push((place.path("$.result"), place.name(), value))
        });
        // Structured content is a steadier place than its copy as text, and any member is steadier than prose.
        scalars.sort_by_key(|(path, ..)| !path.starts_with("$.result.structuredContent"));
        for &(ref path, key, value) in &scalars {
            let text = text_of(value);
            let is_echo = sent.iter().any(|(sent_as, sent)| *sent == text && names_same_thing(sent_as, key));
            if text != REDACTED && (is_echo || !could_be_minted(key, value, effect)) {
                continue;
            }
            let origin = Origin { step, path: path.clone(), key: key.into(), ..Origin::default() };
            let is_new = self.add_origin(&text, Origin { is_number: value.is_number(), ..origin });
            // The id of a new thing differs in each run, even if the client never sends it back.
            if is_new && effect == Effect::Creates && is_id_name(key) && text != REDACTED {
                self.capture(&text, key);
            }
        }
        for (path, _, value) in &scalars {
            let text = value.as_str().unwrap_or_default();
            let sentence = LazyCell::new(|| Rc::<str>::from(text));
            for word in volatile::words(text).filter(|word| word.len() < text.len()) {
                if could_be_id(word.as_str(), effect) && !sent.iter().any(|(_, sent)| sent == word.as_str()) {
                    let prose = Some((Rc::clone(&sentence), word.start()));
                    let origin = Origin { step, path: path.clone(), key: "id".into(), prose, ..Origin::default() };
                    self.add_origin(word.as_str(), origin);
                }
            }
        }
        if !view::is_documentation(answer) {
            self.remember(answer);
        }
    }

    /// Says whether the value is new.
    fn add_origin(&mut self, text: &str, origin: Origin) -> bool {
        if !recurs(text) && self.seen.contains(text) {
            return false;
        }
        let origins = self.origins.entry(text.to_owned()).or_default();
        let is_known = origins.iter().any(|known| {
            let is_older_guess = known.step < origin.step && known.variable.is_none();
            !recurs(text) || (names_same_thing(&known.key, &origin.key) && !is_older_guess)
        });
        if !is_known {
            origins.retain(|known| known.key != origin.key);
            origins.push(origin);
        }
        !is_known
    }

    fn with_variables(&mut self, key: &str, sent: &Value) -> Value {
        match sent {
            Value::Array(items) => items.iter().map(|item| self.with_variables(key, item)).collect(),
            Value::Object(members) => {
                members.iter().map(|(key, member)| (escape(key), self.with_variables(key, member))).collect()
            }
            Value::String(_) | Value::Number(_) => match (self.capture(&text_of(sent), key), sent.as_str()) {
                (Some((name, is_number)), _) if is_number == sent.is_number() => format!("${{{name}}}").into(),
                (Some((name, _)), Some(_)) => format!("${{{name}:text}}").into(),
                (Some((name, _)), None) => format!("${{{name}:number}}").into(),
                (None, Some(text)) => self.with_variables_for_words(key, text).into(),
                (None, None) => sent.clone(),
            },
            other => other.clone(),
        }
    }

    fn with_variables_for_words(&mut self, key: &str, text: &str) -> String {
        let (mut template, mut copied) = (String::new(), 0);
        for word in volatile::words(text) {
            let before = &text[copied..word.start()];
            let key = if key == "uri" && before.ends_with('/') { "id" } else { "" };
            // After a `$`, a variable would read as the escape `$${`.
            if !before.ends_with('$')
                && let Some((name, _)) = self.capture(word.as_str(), key)
            {
                template += &format!("{}${{{name}}}", escape(before));
                copied = word.end();
            }
        }
        template + &escape(&text[copied..])
    }

    /// Captures a minted value where it was given. Gives its variable, and whether that holds a number.
    fn capture(&mut self, text: &str, key: &str) -> Option<(String, bool)> {
        let origins = self.origins.get_mut(text)?;
        let origin = origins.iter_mut().rfind(|origin| !recurs(text) || names_same_thing(&origin.key, key))?;
        if origin.variable.is_none() {
            let pattern = match &origin.prose {
                Some((sentence, at)) => Some(pattern_for(sentence, *at, text)?),
                None => None,
            };
            let name = origin.key.replace(|c: char| !c.is_ascii_alphanumeric() && c != '_', "");
            let name = if matches!(&*name, "" | "text" | "result") { "id".into() } else { name };
            let name = self.names.unique(name, |count| format!("-{count}"));
            let capture = Capture { name: name.clone(), path: escape(&origin.path), pattern, ..Capture::default() };
            self.steps[origin.step].captures.push(capture);
            origin.variable = Some(name);
        }
        Some((origin.variable.clone()?, origin.is_number))
    }

    fn remember(&mut self, value: &Value) {
        walk::each_scalar(value, |_, scalar| {
            let text = text_of(scalar);
            let words = volatile::words(&text).map(|word| word.as_str());
            self.seen.extend(words.filter(|word| has_digit(word)).map(str::to_owned));
            if !text.contains(' ') {
                self.seen.insert(text.into_owned());
            }
        });
    }
}

fn fails_as(answer: &Value) -> Fails {
    match answer["error"]["code"].as_i64() {
        Some(code) => Fails::WithCode(code),
        None if Outcome::of_response(answer).is_failure() => Fails::Yes,
        None => Fails::No,
    }
}

fn effect_of(action: &Action, tools: &[Tool]) -> Effect {
    let Action::Request { method, params, .. } = action else { return Effect::Reads };
    let name = params["name"].as_str().unwrap_or_default();
    if method != method::TOOLS_CALL || tools.iter().any(|tool| tool.name() == name && tool.is_read_only()) {
        return Effect::Reads;
    }
    let words: String =
        name.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() }).collect();
    let creates = words.split(|c: char| !c.is_alphabetic()).any(|word| CREATING.contains(&word));
    if creates { Effect::Creates } else { Effect::MayWrite }
}

/// Whether the same text may stand for several things, which only the names of their members tell apart.
fn recurs(text: &str) -> bool {
    volatile::is_short(text) || text == REDACTED
}

fn could_be_minted(key: &str, value: &Value, effect: Effect) -> bool {
    let is_handle = HANDLES.iter().any(|ending| key.to_lowercase().ends_with(ending));
    let is_id = is_id_name(key) && effect > Effect::Reads;
    match value.as_str() {
        None => is_handle || is_id,
        Some(text) if volatile::is_one(text) => true,
        Some(text) if text.is_empty() || text.contains(char::is_whitespace) => false,
        Some(text) => {
            let is_code = has_digit(text) && text.contains(char::is_alphabetic) && effect > Effect::Reads;
            is_handle || is_code || looks_generated(text) || (is_id && (has_digit(text) || text.len() >= 8))
        }
    }
}

/// For a word in prose.
fn could_be_id(word: &str, effect: Effect) -> bool {
    let is_like_date = word.contains('-') && word.starts_with(|c: char| c.is_ascii_digit());
    has_digit(word) && ((effect > Effect::Reads && !is_like_date) || looks_generated(word))
}

fn has_digit(text: &str) -> bool {
    text.contains(|c: char| c.is_ascii_digit())
}

/// A UUID, a time, a hidden value, or a long word that goes back and forth between digits and letters.
fn looks_generated(text: &str) -> bool {
    let changes = text.as_bytes().windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    volatile::is_one(text)
        || marker::is_one(text)
        || (text.len() >= 12 && volatile::words(text).count() == 1 && changes.count() >= 4)
}

/// A pattern whose first match in the sentence is this word: by the words before it, or else by its place.
fn pattern_for(sentence: &str, at: usize, word: &str) -> Option<String> {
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
        _ if word.bytes().all(|byte| byte.is_ascii_digit()) => "([0-9]+)",
        _ => "([A-Za-z0-9_-]+)",
    };
    let glued = before.rsplit(char::is_whitespace).next()?;
    let place = before.split_whitespace().count() - usize::from(!glued.is_empty());
    let by_place = format!(r"^\s*(?:\S+\s+){{{place}}}{}{group}", regex::escape(glued));
    let by_lead = lead.contains(char::is_alphabetic).then(|| format!("{}{group}", regex::escape(lead)));
    let first_match = |pattern: &str| Some(regex::Regex::new(pattern).ok()?.captures(sentence)?.get(1)?.range());
    let mut patterns = by_lead.into_iter().chain([by_place]);
    patterns.find(|pattern| first_match(pattern) == Some(at..at + word.len())).map(|pattern| escape(&pattern))
}

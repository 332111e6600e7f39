//! Puts the placeholders of the values that are known to vary into an answer.

use serde_json::{Map, Value};

use super::call::Call;
use super::known::{Fit, Known, recurs};
use super::minted::Said;
use super::naming::Site;
use super::parts::splice;
use super::placeholder::{self, ANY_WORD, NEW_ID, NEW_NUMBER, UUID, WRITTEN};
use super::time::{self, DATE_LENGTH};
use super::varying::{self, Varying};
use super::{base64_text, parts, view, walk, words};
use crate::mcp::Outcome;
use crate::sys::text::scalar_text;

pub struct Hiding<'a> {
    call: &'a Call<'a>,
    known: &'a mut Known,
    said: &'a Said,
    /// An id in it is only an example.
    is_documentation: bool,
    /// An id in its prose may be an example, as in "ids look like RES-0001".
    is_refusal: bool,
    /// It has a placeholder that depends on when the answer was given.
    follows_the_clock: bool,
}

impl<'a> Hiding<'a> {
    pub fn new(answer: &Value, call: &'a Call<'a>, known: &'a mut Known, said: &'a Said) -> Self {
        let (is_documentation, is_refusal) =
            (view::is_documentation(answer), Outcome::of_response(answer).is_failure());
        Self { call, known, said, is_documentation, is_refusal, follows_the_clock: false }
    }

    /// What has a placeholder with an identity is left for [`Self::hide_known`].
    pub fn hide_varying(&self, answer: &mut Value, varying: &Varying) {
        let mut edited = Vec::new();
        walk::each_scalar(answer, |place, value| {
            let (text, pointer, subject) = (scalar_text(value), place.pointer(), self.call.subject);
            let mut edits = Vec::new();
            for span in varying.spans(&pointer, text) {
                let (part, is_whole) = (&text[span.clone()], span.len() == text.len());
                let site = if is_whole { Site::of_member(place, subject) } else { Site::of_word(text, &span, subject) };
                let is_known = matches!(self.known.find(part, || site), Some((_, Fit::Yes)));
                if !is_known && placeholder::whole(part).is_none() {
                    edits.push((span, varying::stand_in(part, value.is_number() || !is_whole)));
                }
            }
            if !edits.is_empty() {
                edited.push((pointer, splice(text, edits)));
            }
        });
        for (pointer, text) in edited {
            if let Some(value) = answer.pointer_mut(&pointer) {
                *value = text.into();
            }
        }
    }

    pub fn hide_known(&mut self, answer: &mut Value) {
        self.in_value(answer, Site { subject: self.call.subject, ..Site::default() });
        if self.follows_the_clock && answer.is_object() {
            answer[WRITTEN] = format!("{:.0}", self.call.moment.answered).into();
        }
    }

    fn in_value(&mut self, value: &mut Value, site: Site<'_>) {
        match value {
            Value::String(_) | Value::Number(_) => {
                if let Some(masked) = self.in_scalar(value, site) {
                    *value = masked;
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.in_value(item, site);
                }
            }
            Value::Object(members) => self.in_object(members, site),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn in_object(&mut self, members: &mut Map<String, Value>, site: Site<'_>) {
        let followed_before = std::mem::take(&mut self.follows_the_clock);
        for (key, member) in members.iter_mut() {
            self.in_value(member, Site { key, parent: site.key, ..site });
        }
        if self.follows_the_clock {
            for weekday in members.values_mut().filter(|member| member.as_str().is_some_and(time::is_weekday)) {
                *weekday = placeholder::written(ANY_WORD).into();
            }
        }
        self.follows_the_clock |= followed_before;
        if members.keys().any(|key| words::has_digit(key)) {
            self.in_names(members, Site { key: "id", parent: site.key, ..site });
        }
    }

    /// An object may hold things under their ids, or readings under their times.
    fn in_names(&mut self, members: &mut Map<String, Value>, site: Site<'_>) {
        for (name, member) in std::mem::take(members) {
            self.note_the_time(&name);
            if self.call.effect.can_mint() && words::is_uuid(&name) && !self.said.has(&name, "") {
                self.known.add_if_new(UUID, &name);
            }
            let masked = self.in_scalar(&name.as_str().into(), site);
            let masked = masked.as_ref().and_then(Value::as_str).filter(|masked| !members.contains_key(*masked));
            members.insert(masked.map_or(name, str::to_owned), member);
        }
    }

    /// `None` if it stays as it is.
    fn in_scalar(&mut self, value: &Value, site: Site<'_>) -> Option<Value> {
        let text = scalar_text(value);
        if let Some(whole) = self.placeholder_of(text, || site, Some(value)) {
            return Some(whole.into());
        }
        if site.key == base64_text::MEMBER && value.is_string() {
            let decoded = base64_text::decode(text)?;
            self.note_the_time(&decoded);
            return self.in_text(&decoded).map(base64_text::wrap);
        }
        value.as_str().and_then(|text| self.in_text(text)).map(Value::from)
    }

    fn in_text(&mut self, text: &str) -> Option<String> {
        if !words::has_digit(text) && !self.known.has_plain_words() {
            return None;
        }
        let (mut edits, subject) = (Vec::new(), self.call.subject);
        for span in parts::find(text) {
            let span = self.known.phrase_at(text, &span).unwrap_or(span);
            let part = &text[span.clone()];
            let is_word = span.len() < text.len() && (!recurs(part) || words::stands_alone(text, &span));
            if is_word
                && let Some(placeholder) = self.placeholder_of(part, || Site::of_word(text, &span, subject), None)
            {
                edits.push((span, placeholder));
            } else if let Some(days) = time::days_from_today(part, self.call.moment.answered)
                && (days.abs() <= 1 || self.known.days.contains(&part[..DATE_LENGTH]))
            {
                self.follows_the_clock = true;

                edits.push((span.start..span.start + DATE_LENGTH, placeholder::today(days)));
            }
        }
        if self.follows_the_clock && !edits.is_empty() {
            let weekdays = words::find(text).filter(|word| time::is_weekday(&text[word.clone()]));
            edits.extend(weekdays.map(|word| (word, placeholder::written(ANY_WORD))));
        }
        (!edits.is_empty()).then(|| splice(text, edits))
    }

    /// For a text that the search for new values does not see.
    fn note_the_time(&mut self, text: &str) {
        for found in time::find(text).map(|span| &text[span]) {
            if let Some(time) = time::read_whole(found).filter(|time| time.is_now(&self.call.moment)) {
                self.known.add_if_new(placeholder::now_as_spelled(found, time), found);
            }
        }
    }

    /// `whole` is the JSON value, unless the text is only a part of it.
    fn placeholder_of<'s>(&mut self, text: &str, site: impl Fn() -> Site<'s>, whole: Option<&Value>) -> Option<String> {
        let (origin, fit) = self.known.find(text, site)?;
        let is_time = placeholder::is_of_the_clock(origin.kind());
        if self.is_documentation && !is_time {
            return None;
        }
        self.follows_the_clock |= is_time;
        let has_other_type = whole.is_some_and(|value| match origin.kind() {
            NEW_NUMBER => value.is_string(),
            NEW_ID => value.is_number(),
            _ => false,
        });
        let may_be_example = self.is_refusal && whole.is_none() && words::is_code(text);
        let is_in_doubt = (fit == Fit::Maybe || has_other_type || may_be_example) && placeholder::can_be_plain(text);
        Some(if is_in_doubt { format!("<{}|{text}>", origin.identity) } else { placeholder::written(&origin.identity) })
    }
}

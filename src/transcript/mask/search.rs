//! Goes through an answer, and gives a placeholder to each new value that evidently varies.

use std::collections::HashSet;
use std::ops::Range;

use serde_json::Value;

use super::call::Call;
use super::known::{Fit, Known, Origin, Thing};
use super::minted::{Evidence, Requests, Said};
use super::naming::Site;
use super::time::{self, DATE_LENGTH, Time};
use super::varying::{self, Varying};
use super::walk::{self, Place};
use super::{parts, placeholder, words};
use crate::mcp::Outcome;
use crate::sys::text::scalar_text;

/// A thing names its id among its first members.
const MOST_SIBLINGS: usize = 100;

/// A value that varies, and that a later request sends back.
pub struct Minted<'a> {
    pub text: &'a str,
    pub place: &'a Place<'a>,
    /// For a word in prose: the whole text, and where the word starts.
    pub prose: Option<(&'a str, usize)>,
}

/// The rest of the recording that an answer is part of.
pub struct Sequel<'a> {
    pub requests: &'a Requests<'a>,
    /// The number of the request that this answers.
    pub number: usize,
    /// Captures a value that a later request sends back. Gives its variable, unless it cannot be captured.
    pub capture: &'a mut dyn FnMut(Minted<'_>) -> Option<String>,
}

pub struct Search<'a, 's> {
    pub call: &'a Call<'a>,
    pub known: &'a mut Known,
    pub said: &'a Said,
    pub short_in_request: Vec<(String, Thing)>,
    /// What the user's masks find.
    pub masked: HashSet<String>,
    pub varying: Option<&'a Varying>,
    pub sequel: Option<Sequel<'s>>,
    pub answer: &'a Value,
}

impl Search<'_, '_> {
    /// Structured content is a steadier place than its copy as text, and any member is steadier than prose.
    pub fn run(mut self) {
        let (answer, mut with_prose) = (self.answer, Vec::new());
        for is_structured in [true, false] {
            walk::each_scalar(answer, |place, value| {
                let text = scalar_text(value);
                if place.is_under(&["result", "structuredContent"]) != is_structured
                    || placeholder::whole(text).is_some()
                {
                    return;
                }
                let varying = self.varying.map(|varying| varying.spans(&place.pointer(), text)).unwrap_or_default();
                let (site, varies) = (Site::of_member(place, self.call.subject), varying.contains(&(0..text.len())));
                let has_placeholder =
                    self.consider(Minted { text, place, prose: None }, site, value.is_number(), varies);
                // The number at the end of a new URI may come back alone.
                let is_new_uri = self.call.effect.can_mint() && text.contains("://");
                if (!has_placeholder || is_new_uri)
                    && value.is_string()
                    && words::has_digit(text)
                    && !words::is_one_word(text)
                {
                    with_prose.push((place.clone(), text, varying));
                }
            });
        }
        for (place, text, varying) in with_prose {
            let varying: HashSet<Range<usize>> = varying.into_iter().collect();
            for span in
                parts::find(text).filter(|span| span.len() < text.len() && words::has_digit(&text[span.clone()]))
            {
                let minted = Minted { text: &text[span.clone()], place: &place, prose: Some((text, span.start)) };
                self.consider(minted, Site::of_word(text, &span, self.call.subject), false, varying.contains(&span));
            }
        }
    }

    /// Says whether the value now has a placeholder. It `varies` if a second answer has another in its place.
    fn consider(&mut self, minted: Minted<'_>, site: Site<'_>, is_number: bool, varies: bool) -> bool {
        let text = minted.text;
        if let Some((_, Fit::Yes)) = self.known.find(text, || site) {
            return true;
        }
        let evidence = Evidence {
            call: self.call,
            known: self.known,
            said: self.said,
            short_in_request: &self.short_in_request,
            requests: self.sequel.as_ref().map(|sequel| (sequel.requests, sequel.number)),
            is_refusal: self.call.effect.can_mint() && Outcome::of_response(self.answer).is_failure(),
            has_own_id: &|| self.has_own_id(minted.place),
        };
        let kind = evidence.kind_of(text, site, is_number).or_else(|| {
            let is_single = !text.is_empty() && !text.contains(char::is_whitespace);
            let is_carried = (varies || self.masked.contains(text)) && is_single && evidence.is_sent_back(text, site);
            let has_identity = || words::looks_random(text) || time::read_whole(text).is_some_and(Time::is_full);
            (is_carried || (varies && has_identity())).then(|| varying::kind(text, is_number, site).into())
        });
        let Some(kind) = kind else { return false };
        if kind == placeholder::TODAY {
            self.known.days.extend(text.get(..DATE_LENGTH).map(str::to_owned));
            return true;
        }
        let (thing, is_sent_back) = (evidence.thing(text, site), evidence.is_sent_back(text, site));
        let variable = self.sequel.as_mut().filter(|_| is_sent_back).and_then(|sequel| (sequel.capture)(minted));
        self.known.add(&kind, text, Origin { thing, is_number, variable, ..Origin::default() });
        true
    }

    /// Looks in the object around the value, and for a value such as `owner.id` in the object around that.
    fn has_own_id(&self, place: &Place<'_>) -> bool {
        let levels = if self.known.name(place.name()).nouns.is_empty() { 2 } else { 1 };
        let holder = place.holder_in(self.answer, levels).and_then(Value::as_object);
        let mut keys = holder.into_iter().flat_map(|members| members.keys()).take(MOST_SIBLINGS);
        keys.any(|key| {
            let name = self.known.name(key);
            !name.is_reference && (name.is_id || (name.is_number && name.nouns.is_empty()))
        })
    }
}

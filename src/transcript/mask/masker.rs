//! Puts placeholders in place of the values of an answer that evidently vary.

use serde_json::Value;

use super::call::Call;
use super::hiding::Hiding;
use super::known::{Fit, Known, Origin, Thing, recurs};
use super::minted::{Said, each_value};
use super::naming::Site;
use super::rule::Mask;
use super::search::{Search, Sequel};
use super::varying::Varying;
use super::{placeholder, time, view, words};
use crate::sys::text::text_of;

/// Masks the answers of one run, in their order.
#[derive(Debug, Default)]
pub struct Masker {
    known: Known,
    said: Said,
}

/// What else there is to know about one answer.
#[derive(Default)]
pub struct Hints<'a> {
    pub masks: &'a [&'a Mask],
    pub varying: Option<&'a Varying>,
    pub sequel: Option<Sequel<'a>>,
}

impl Masker {
    /// Hides this text from now on.
    pub fn add_value(&mut self, kind: &str, text: &str) {
        self.known.add_if_new(kind, text);
    }

    /// The variable that holds a value which the client sends at this site, and whether that is a number.
    pub fn variable_for(&mut self, text: &str, site: Site<'_>) -> Option<(&str, bool)> {
        let origin = self.known.find_sent(text, site)?;
        Some((origin.variable.as_deref()?, origin.is_number))
    }

    /// Each value that has a placeholder, after that placeholder's identity.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        self.known.values()
    }

    pub fn apply(&mut self, mut answer: Value, call: &Call<'_>, Hints { masks, varying, sequel }: Hints<'_>) -> Value {
        let short_in_request = self.read_request(call);
        let (named, unnamed): (Vec<&Mask>, Vec<&Mask>) = masks.iter().partition(|mask| mask.name.is_some());
        for mask in named {
            self.hide_named(&mut answer, mask, call.subject);
        }
        let found = unnamed.iter().flat_map(|mask| mask.all_in(&answer));
        let masked = found.map(|value| text_of(&value).into_owned()).collect();
        let Self { known, said } = self;
        let timings = call.effect.can_mint().then(|| Varying::timings(&answer, call.params));
        let varying = timings.as_ref().or(varying).filter(|varying| !varying.is_empty());
        Search { call, known, said, short_in_request, masked, varying, sequel, answer: &answer }.run();
        // An opening or a list of tools gives examples such as `RES-0001`, which may later be real ids.
        if !view::is_documentation(&answer) {
            each_value(&answer, call.subject, |text, site| said.add_at(text, site, known));
        }
        let mut hiding = Hiding::new(&answer, call, known, said);
        if let Some(varying) = varying {
            hiding.hide_varying(&mut answer, varying);
        }
        for mask in unnamed {
            mask.hide(&mut answer);
        }
        hiding.hide_known(&mut answer);
        answer
    }

    /// Gives its short values, each with what it is.
    fn read_request(&mut self, call: &Call<'_>) -> Vec<(String, Thing)> {
        let mut short = Vec::new();
        each_value(call.params, call.subject, |text, site| {
            self.said.add_at(text, site, &self.known);
            // A server may give a day back with a time added, or a time in another spelling.
            if let Some(day) = time::date_at_start(text) {
                self.said.add(day, site.key);
            }
            if recurs(text) && words::has_digit(text) {
                self.known.find_sent(text, site);
                if call.effect.can_mint() && !self.known.name(site.key).is_quantity {
                    short.push((text.to_owned(), self.known.thing_at(site)));
                }
            }
        });
        short.sort_by(|(one, _), (other, _)| one.cmp(other));
        short
    }

    fn hide_named(&mut self, answer: &mut Value, mask: &Mask, subject: &str) {
        let kind = mask.name.as_deref().unwrap_or_default();
        mask.replace(answer, |pointer, value, span| {
            let whole = text_of(value);
            let mut names = pointer.rsplit('/').filter(|step| !words::is_digits(step));
            let (key, parent) = (names.next().unwrap_or_default(), names.next().unwrap_or_default());
            let (text, site) = match &span {
                Some(span) => (&whole[span.clone()], Site::of_word(&whole, span, subject)),
                None => (&*whole, Site { key, parent, subject, prose: None }),
            };
            if let Some((origin, Fit::Yes)) = self.known.find(text, || site) {
                return placeholder::written(&origin.identity);
            }
            let origin = Origin { thing: self.known.thing_at(site), is_number: value.is_number(), ..Origin::default() };
            placeholder::written(self.known.add(kind, text, origin))
        });
    }
}

//! The evidence that a server made a value up for this call: it is a time close to the call, it is a cursor, or a tool
//! that writes was the first to give it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use serde_json::Value;

use super::call::{Call, Effect};
use super::known::{Fit, Known, Thing, recurs};
use super::naming::{Prose, Site, is_numbered_thing};
use super::placeholder::{self, CURSOR, NEW_ID, NEW_NUMBER, TODAY, UUID};
use super::time::{self, DATE_LENGTH, Time};
use super::walk;
use super::words;
use crate::sys::text::scalar_text;
use crate::transcript::marker;

/// In how many different places one value is followed. More would only repeat them.
const MOST_SITES: usize = 64;

/// Eleven years, in seconds. A later time is a fixed one, and is not counted from the call.
const FARTHEST_AHEAD: i64 = 11 * 365 * 86_400;
const SHORTEST_WITHOUT_DIGIT: usize = 5;

/// What the client sends in the whole of a recording, so that an answer can be read with what follows in mind.
#[derive(Default)]
pub struct Requests<'a> {
    /// By the value: each site that it is sent at, with the number of the last request that does so.
    sent: HashMap<&'a str, Vec<(Site<'a>, usize)>, RandomState>,
}

/// What either party has said so far, as hashes. None of it can be new.
#[derive(Debug, Default)]
pub struct Said {
    hashes: HashSet<u64, RandomState>,
    hasher: RandomState,
}

/// What is known as one answer is read.
pub struct Evidence<'a> {
    pub call: &'a Call<'a>,
    pub known: &'a Known,
    pub said: &'a Said,
    /// The values of the request that are too short for [`Said`] to tell from others, sorted.
    pub short_in_request: &'a [(String, Thing)],
    /// The requests of the recording, with the number of this one.
    pub requests: Option<(&'a Requests<'a>, usize)>,
    /// The call was refused, so it made nothing.
    pub is_refusal: bool,
    /// Whether the thing that the value is a member of has an id besides it.
    pub has_own_id: &'a dyn Fn() -> bool,
}

impl<'a> Requests<'a> {
    /// Requests are added in order, and numbered by the caller.
    pub fn add(&mut self, number: usize, subject: &'a str, sent: &'a Value) {
        each_value(sent, subject, |text, site| {
            let sites = self.sent.entry(text).or_default();
            if let Some((_, last)) = sites.iter_mut().find(|(known, _)| *known == site) {
                *last = number;
            } else if sites.len() < MOST_SITES {
                sites.push((site, number));
            }
        });
    }
}

/// Visits each string and number, and each word with a digit in a longer text.
pub fn each_value<'a>(value: &'a Value, subject: &'a str, mut visit: impl FnMut(&'a str, Site<'a>)) {
    walk::each_scalar(value, |place, scalar| {
        let text = scalar_text(scalar);
        visit(text, Site::of_member(place, subject));
        if scalar.is_string() && words::has_digit(text) {
            let inner = words::find(text).filter(|span| span.len() < text.len());
            for span in inner.filter(|span| words::has_digit(&text[span.clone()])) {
                visit(&text[span.clone()], Site::of_word(text, &span, subject));
            }
        }
    });
}

impl Said {
    /// A short value is noted under its key, and an id also under the nouns of its thing.
    pub fn add_at(&mut self, text: &str, site: Site<'_>, known: &Known) {
        self.add(text, site.key);
        if recurs(text) && words::has_digit(text) && known.name(site.key).is_id {
            for noun in known.thing_at(site).nouns() {
                self.add(text, noun);
            }
        }
    }

    /// `key` counts only for a short value.
    pub fn add(&mut self, text: &str, key: &str) {
        if words::has_digit(text) || text.len() >= SHORTEST_WITHOUT_DIGIT {
            self.hashes.insert(self.hash(text, key));
        }
    }

    pub fn has(&self, text: &str, key: &str) -> bool {
        self.hashes.contains(&self.hash(text, key))
    }

    fn hash(&self, text: &str, key: &str) -> u64 {
        self.hasher.hash_one((text, if recurs(text) { key } else { "" }))
    }
}

impl Evidence<'_> {
    /// The kind of placeholder for a value that was made up for this call. `None` if nothing says that it was.
    pub fn kind_of(&self, text: &str, site: Site<'_>, is_number: bool) -> Option<Cow<'static, str>> {
        if !words::has_digit(text) && text.len() < SHORTEST_WITHOUT_DIGIT {
            return None;
        }
        if let Some(time) = time::read_whole(text) {
            let kind = self.kind_of_time(time, text, site);
            // A number that may be a time may also be an id.
            if kind.is_some() || !words::is_digits(text) {
                return kind;
            }
        }
        if text.contains(char::is_whitespace) {
            return None;
        }
        let key = self.known.name(site.key);
        let is_member = matches!(site.prose, None | Some(Prose::Field));
        if key.is_cursor && is_member {
            return Some(CURSOR.into());
        }
        // A task is new though its tool only reads.
        let is_task = site.key == "taskId" && site.parent == "task";
        let is_handle = is_task || marker::is_one(text) || (key.is_handle && is_member && !recurs(text));
        let is_minted = match self.call.effect.can_mint() {
            _ if is_handle && (is_task || self.is_sent_back(text, site)) => true,
            true => self.is_new(text, site) && self.is_id(text, site),
            false if self.leads_to_next_page(text, site) => return Some(CURSOR.into()),
            false => false,
        };
        is_minted.then(|| kind_by_look(text, is_number || site.prose.is_some()).into())
    }

    pub fn is_sent_back(&self, text: &str, site: Site<'_>) -> bool {
        if !recurs(text) || self.later_sites(text).next().is_none() {
            return self.later_sites(text).next().is_some();
        }
        let thing = self.thing(text, site);
        self.later_sites(text).any(|later| self.known.fit_in_request(&thing, text, later) != Fit::No)
    }

    /// What a short value is the id of. If the client later calls it by one of its nouns, no other name is taken for it.
    pub fn thing(&self, text: &str, site: Site<'_>) -> Thing {
        if !recurs(text) {
            return Thing::default();
        }
        let mut thing = self.known.thing_at(site);
        let names_it = |later| self.known.fit(&thing, later) == Fit::Yes;
        thing.is_named = thing.is_named || self.later_sites(text).any(names_it);
        thing
    }

    fn kind_of_time(&self, time: Time, text: &str, site: Site<'_>) -> Option<Cow<'static, str>> {
        let moment = &self.call.moment;
        if time.is_now(moment) {
            return Some(placeholder::now_as_spelled(text, time).into());
        }
        let is_new = |part: Option<&str>| part.is_none_or(|part| !self.said.has(part, site.key));
        let is_set = self.call.effect.can_mint() && is_new(Some(text)) && is_new(text.get(..DATE_LENGTH));
        let ahead =
            time.seconds_after(moment.answered).filter(|seconds| is_set && (1..FARTHEST_AHEAD).contains(seconds))?;
        Some(match text {
            _ if words::is_number(text) => NEW_NUMBER.into(),
            _ if time::follows_the_calendar(text) => TODAY.into(),
            _ => placeholder::seconds_ahead(ahead).into(),
        })
    }

    fn later_sites(&self, text: &str) -> impl Iterator<Item = Site<'_>> {
        let all = self.requests.and_then(|(requests, number)| Some((requests.sent.get(text)?, number)));
        let later = all.into_iter().flat_map(|(sites, number)| sites.iter().filter(move |(_, last)| *last > number));
        later.map(|(site, _)| *site)
    }

    fn is_new(&self, text: &str, site: Site<'_>) -> bool {
        // Every kind of thing has an `id` 1, so that a bare name says nothing.
        let nouns = &self.known.name(site.key).nouns;
        let is_told_apart = !recurs(text) || !nouns.is_empty();
        let was_said =
            is_told_apart && (self.said.has(text, site.key) || nouns.iter().any(|noun| self.said.has(text, noun)));
        !was_said && !self.is_echo(text, site) && !marker::is_one(text)
    }

    fn is_echo(&self, text: &str, site: Site<'_>) -> bool {
        let first = self.short_in_request.partition_point(|(sent, _)| **sent < *text);
        let mut equal = self.short_in_request[first..].iter().take(MOST_SITES).take_while(|(sent, _)| sent == text);
        equal.any(|(_, thing)| self.known.fit(thing, site) == Fit::Yes)
    }

    /// For a new value from a tool that writes. A state or an amount is new as well, and must still be compared.
    fn is_id(&self, text: &str, site: Site<'_>) -> bool {
        let (key, tool) = (self.known.name(site.key), self.known.name(site.subject));
        let is_fraction = !words::is_digits(text) && words::is_number(text);
        // A refusal may still name its own incident.
        if is_fraction || self.is_refusal {
            return words::is_uuid(text);
        }
        let is_named_for_tool = key.is_one_of(&tool.nouns) && !key.is_quantity;
        let parent = self.known.name(site.parent);
        let thing = if key.nouns.is_empty() && !key.is_reference { &parent } else { &key };
        if thing.is_reference && !thing.is_one_of(&tool.nouns) && (self.has_own_id)() {
            return false;
        }
        let is_named_as_id = key.is_id || (key.is_number && (key.nouns.is_empty() || is_named_for_tool));
        let surely_writes = self.call.effect == Effect::Writes;
        let is_labelled = is_numbered_thing(site.key) || (surely_writes && is_named_for_tool && site.prose.is_some());
        let is_numbered = site.prose == Some(Prose::Numbered) && text.len() != "ff0000".len();
        let by_name = is_named_as_id || is_numbered || (is_labelled && words::has_digit(text));
        // A tool that does not say that it writes may as well compute a hash.
        let is_hash = !surely_writes || ["256", "md5", "checksum", "digest"].iter().any(|word| site.key.contains(word));
        let is_random = words::is_uuid(text) || (!is_hash && words::is_one_word(text) && words::looks_random(text));
        // Beside a thing's id, a code is more likely its shelf or its flight.
        if by_name || is_random || (words::is_code(text) && (site.prose.is_some() || !(self.has_own_id)())) {
            return true;
        }
        let may_be_count = recurs(text) && (key.is_quantity || site.reads_as_count());
        (words::has_digit(text) || words::looks_random(text)) && !may_be_count && self.is_sent_back(text, site)
    }

    /// A cursor under any name: the client gives it back to the same tool, and neither of them calls it an id.
    fn leads_to_next_page(&self, text: &str, site: Site<'_>) -> bool {
        let is_no_id = |site: Site<'_>| !self.known.name(site.key).is_id && site.prose.is_none();
        let asks_for_more = |later: Site<'_>| {
            self.known.name(later.key).is_cursor || (later.subject == site.subject && is_no_id(later) && is_no_id(site))
        };
        !recurs(text)
            && self.later_sites(text).any(asks_for_more)
            && (words::looks_random(text) || text.ends_with('='))
            && !self.said.has(text, site.key)
    }
}

/// `may_be_number` is false for a JSON string, whose counterpart must be a string too.
pub fn kind_by_look(text: &str, may_be_number: bool) -> &'static str {
    match text {
        _ if words::is_uuid(text) => UUID,
        _ if may_be_number && words::is_number(text) && !text.starts_with('-') => NEW_NUMBER,
        _ => NEW_ID,
    }
}

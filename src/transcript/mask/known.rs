//! The values that have a placeholder, where each came from, and whether an equal value elsewhere is the same thing.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use foldhash::fast::RandomState;

use super::naming::{Name, Prose, Site};
use super::{placeholder, words};
use crate::transcript::marker::REDACTED;

/// How many things with one short value are told apart. The earliest is forgotten.
const MOST_ORIGINS: usize = 16;

#[derive(Debug, Default)]
pub struct Known {
    /// By the value's text. Only a short value has several, the latest last.
    origins: HashMap<String, Vec<Origin>, RandomState>,
    /// Values of more than one word, by their first word: where that word starts in them, and their length.
    phrases: HashMap<String, BTreeSet<(usize, usize)>, RandomState>,
    /// The future days that a tool has set, which move on with the calendar.
    pub days: HashSet<String>,
    has_plain_words: bool,
    /// The highest number given so far, by kind.
    counts: HashMap<String, usize>,
    names: RefCell<HashMap<String, Rc<Name>, RandomState>>,
}

#[derive(Debug, Default)]
pub struct Origin {
    /// Such as `id:1`.
    pub identity: String,
    /// The server gave it as a JSON number.
    pub is_number: bool,
    /// The variable that a recording's later requests take it from.
    pub variable: Option<String>,
    /// For a short value: what it is the id of.
    pub thing: Thing,
}

#[derive(Clone, Debug, Default)]
pub struct Thing {
    nouns: Vec<String>,
    /// Where it was given.
    key: String,
    parent: String,
    subject: String,
    prose: Option<Prose>,
    is_cursor: bool,
    /// The server or its client has called it by one of the nouns, so any other noun means another thing.
    pub is_named: bool,
}

/// Whether a value is a certain thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    Maybe,
    Yes,
}

/// Whether equal texts may be different things, which only the names around them tell apart.
pub fn recurs(text: &str) -> bool {
    words::is_short(text) || text == REDACTED
}

impl Thing {
    pub fn nouns(&self) -> &[String] {
        &self.nouns
    }
}

impl Origin {
    pub fn kind(&self) -> &str {
        self.identity.split(':').next().unwrap_or_default()
    }
}

impl Known {
    /// Whether any value has no digit. If none has, a text with no digit need not be searched.
    pub fn has_plain_words(&self) -> bool {
        self.has_plain_words
    }

    /// Each value, after its identity.
    pub fn values(&self) -> impl Iterator<Item = (&str, &str)> {
        let all = self.origins.iter();
        all.flat_map(|(text, origins)| origins.iter().map(move |origin| (origin.identity.as_str(), text.as_str())))
    }

    pub fn add_if_new(&mut self, kind: &str, text: &str) {
        if !self.origins.contains_key(text) {
            self.add(kind, text, Origin::default());
        }
    }

    /// Gives the origin its identity, and that back.
    pub fn add(&mut self, kind: &str, text: &str, mut origin: Origin) -> &str {
        let count = self.counts.entry(kind.to_owned()).or_default();
        *count += 1;
        origin.identity = format!("{kind}:{count}");
        self.has_plain_words |= !words::has_digit(text);
        if !words::is_short(text)
            && !placeholder::is_of_the_clock(kind)
            && !words::is_one_word(text)
            && let Some(first) = words::find(text).next()
        {
            self.phrases.entry(text[first.clone()].to_owned()).or_default().insert((first.start, text.len()));
        }
        let origins = self.origins.entry(text.to_owned()).or_insert_with(|| Vec::with_capacity(1));
        if origins.len() == MOST_ORIGINS {
            origins.remove(0);
        }
        &origins.push_mut(origin).identity
    }

    /// The origin that fits best, and of equals the latest.
    pub fn find<'s>(&self, text: &str, site: impl Fn() -> Site<'s>) -> Option<(&Origin, Fit)> {
        let origins = self.origins.get(text)?;
        if !recurs(text) {
            return origins.last().map(|origin| (origin, Fit::Yes));
        }
        let site = site();
        let (index, fit) = self.best(origins, |thing| self.fit(thing, site), site)?;
        Some((&origins[index], fit))
    }

    /// The origin of a value in a request. The name that the client gives it is learned.
    pub fn find_sent(&mut self, text: &str, site: Site<'_>) -> Option<&Origin> {
        let origins = self.origins.get(text)?;
        if !recurs(text) {
            return self.origins.get(text)?.last();
        }
        let (index, _) = self.best(origins, |thing| self.fit_in_request(thing, text, site), site)?;
        let key = self.name(site.key);
        let origin = &mut self.origins.get_mut(text)?[index];
        if !key.nouns.is_empty() && site.prose.is_none() {
            origin.thing.is_named = true;
            let new: Vec<_> = key.nouns.iter().filter(|noun| !origin.thing.nouns.contains(noun)).cloned().collect();
            origin.thing.nouns.extend(new);
        }
        Some(origin)
    }

    /// The longest known value of several words that has the word at `word` as its first.
    pub fn phrase_at(&self, text: &str, word: &Range<usize>) -> Option<Range<usize>> {
        let spans = self.phrases.get(&text[word.clone()])?.iter().rev();
        let mut spans = spans.filter_map(|(lead, length)| word.start.checked_sub(*lead).map(|at| at..at + length));
        spans.find(|span| {
            text.get(span.clone())
                .is_some_and(|found| self.origins.contains_key(found) && words::stands_alone(text, span))
        })
    }

    pub fn name(&self, name: &str) -> Rc<Name> {
        if let Some(known) = self.names.borrow().get(name) {
            return Rc::clone(known);
        }
        let parsed = Rc::new(Name::of(name));
        self.names.borrow_mut().insert(name.to_owned(), Rc::clone(&parsed));
        parsed
    }

    /// What a value at this site is the id of: by its own name, or else by its object's, or else by its tool's.
    pub fn thing_at(&self, site: Site<'_>) -> Thing {
        let key = self.name(site.key);
        let is_member = matches!(site.prose, None | Some(Prose::Field));
        let own = [&key, &self.name(site.parent)].into_iter().find(|name| !name.nouns.is_empty()).map(Rc::clone);
        let mut nouns = own.as_ref().map(|name| name.nouns.clone()).unwrap_or_default();
        let is_named = own.is_some() && is_member && (key.is_id || key.is_number);
        if !is_named {
            nouns.extend(self.name(site.subject).nouns.iter().cloned());
        }
        let [key_name, parent, subject] = [site.key, site.parent, site.subject].map(str::to_owned);
        Thing { nouns, key: key_name, parent, subject, prose: site.prose, is_cursor: key.is_cursor, is_named }
    }

    /// Whether a value at this site of an answer is that thing.
    pub fn fit(&self, thing: &Thing, site: Site<'_>) -> Fit {
        if site == (Site { key: &thing.key, parent: &thing.parent, subject: &thing.subject, prose: thing.prose }) {
            return Fit::Yes;
        }
        let key = self.name(site.key);
        if thing.is_cursor || key.is_cursor {
            return if thing.is_cursor == key.is_cursor { Fit::Yes } else { Fit::No };
        }
        if key.is_one_of(&thing.nouns) && (key.is_id || !key.is_quantity) {
            // "Issues: 1" is more likely a count.
            return if site.key.ends_with('s') && !key.is_id { Fit::Maybe } else { Fit::Yes };
        }
        let under_another_name = if thing.is_named { Fit::No } else { Fit::Maybe };
        let is_bare_id = key.nouns.is_empty() && (key.is_id || key.is_number);
        match site.prose {
            _ if is_bare_id => {}
            Some(Prose::Numbered) => return Fit::Maybe,
            Some(Prose::Other) if !key.is_quantity => return Fit::Maybe,
            None | Some(Prose::Field) if key.nouns.is_empty() => return Fit::Maybe,
            _ if key.is_id || (key.is_number && key.shares(&thing.nouns) > 0) => return under_another_name,
            _ => return Fit::No,
        }
        let parent = self.name(site.parent);
        if !parent.nouns.is_empty() {
            return if parent.shares(&thing.nouns) > 0 { Fit::Yes } else { under_another_name };
        }
        let tool = self.name(site.subject);
        let is_its_tool = tool.is_one_of(&thing.nouns) || (tool.nouns.is_empty() && site.subject == thing.subject);
        if is_its_tool { Fit::Yes } else { Fit::Maybe }
    }

    /// A request has no middle way: it holds either the recorded value or the new one.
    pub fn fit_in_request(&self, thing: &Thing, text: &str, site: Site<'_>) -> Fit {
        let (key, tool) = (self.name(site.key), self.name(site.subject));
        let fit = self.fit(thing, site);
        // Few ids but the first ones are equal to another number by chance.
        let is_rare = text.len() > 1 && !text.ends_with('0');
        let tool_is_about_it = tool.shares(&thing.nouns) > 0;
        let is_doubtful = match (fit, site.prose) {
            (Fit::Yes, _) => return Fit::Yes,
            (Fit::Maybe, _) if key.is_one_of(&thing.nouns) => false,
            // Such as `text` or `data`.
            _ if key.nouns.is_empty() && !key.is_id && !key.is_number && site.prose != Some(Prose::Numbered) => true,
            _ if thing.is_cursor || key.is_cursor => true,
            (_, Some(prose)) => fit == Fit::No || (prose == Prose::Other && !is_rare),
            // `blocked_by_id` may be the thing, and `project_id` is not.
            (Fit::No, None) if key.is_id => !is_rare || key.is_reference,
            (Fit::No, None) => !is_rare || key.is_quantity || thing.is_named,
            _ if is_rare => false,
            // `get_user(id)`, after the client has called the thing an issue.
            _ if key.nouns.is_empty() => thing.is_named && !tool.nouns.is_empty() && !tool_is_about_it,
            // `list_issues(project_id)`: a tool that knows the thing's noun has chosen another.
            _ => tool_is_about_it,
        };
        if is_doubtful { Fit::No } else { Fit::Maybe }
    }

    fn best(&self, origins: &[Origin], fit: impl Fn(&Thing) -> Fit, site: Site<'_>) -> Option<(usize, Fit)> {
        let (key, tool) = (self.name(site.key), self.name(site.subject));
        let rank = |(index, Origin { thing, .. }): (usize, &Origin)| {
            (fit(thing), key.shares(&thing.nouns), self.name(&thing.key).is_id, tool.shares(&thing.nouns), index)
        };
        let (fit, .., index) = origins.iter().enumerate().map(rank).max()?;
        (fit != Fit::No).then_some((index, fit))
    }
}

//! Matches a text against an expected one with *holes* in it: placeholders, and the markers of hidden values.

use std::collections::HashSet;
use std::ops::Range;

use jiff::Timestamp;
use serde_json::Value;

use super::call::Call;
use super::pairs::Pairs;
use super::parts::splice;
use super::placeholder::{self, *};
use super::time::{self, DATE_LENGTH, Moment, Time};
use super::walk::Place;
use super::words;
use crate::sys::text::excerpt;
use crate::transcript::marker::{self, REDACTED};
use crate::transcript::redact::{could_be_secret, is_suspect_name};

/// How many ends are tried for a hole that other holes follow.
const MOST_TRIES: usize = 64;
/// What languages print for a value that is missing.
const NOTHING: [&str; 5] = ["null", "undefined", "None", "NaN", "nil"];

/// What the placeholders of one answer are judged by.
pub struct Setting<'a> {
    pub call: &'a Call<'a>,
    /// When the expected answer was given.
    pub written: Option<Timestamp>,
    /// What the user's masks find in the new answer.
    pub masked: HashSet<String>,
}

pub struct Holes<'a> {
    pub pairs: &'a mut Pairs,
    /// With none, nothing was masked, and a placeholder is only text.
    pub setting: Option<&'a Setting<'a>>,
}

#[derive(Clone, Copy)]
struct Hole<'a> {
    text: &'a str,
    /// `None` for a marker.
    placeholder: Option<Placeholder<'a>>,
    /// The new value, if the hole is the whole of the expected one.
    whole: Option<&'a Value>,
    place: &'a Place<'a>,
}

impl Holes<'_> {
    /// If the texts differ, the error has both as they are best shown: the part that matched reads the same in each.
    pub fn fill(&mut self, old: &str, new: &str, value: &Value, place: &Place<'_>) -> Result<(), (String, String)> {
        let holes = self.holes_in(old);
        // What was masked in one run may look like a credential in the next.
        if matches!(holes.first(), Some((Range { start: 0, .. }, Some(_)))) && !old.contains(' ') && marker::is_one(new)
        {
            return Ok(());
        }
        let (mut old_at, mut new_at) = (0, 0);
        let failure = |old_at: usize, new_at: usize| (old.to_owned(), format!("{}{}", &old[..old_at], &new[new_at..]));
        for (index, (span, placeholder)) in holes.iter().enumerate() {
            let Some(rest) = new[new_at..].strip_prefix(&old[old_at..span.start]) else {
                return Err(failure(old_at, new_at));
            };
            (old_at, new_at) = (span.start, new.len() - rest.len());
            let whole = (span.len() == old.len()).then_some(value);
            let hole = Hole { text: &old[span.clone()], placeholder: *placeholder, whole, place };
            let next = holes.get(index + 1).map(|(next, _)| &old[span.end..next.start]);
            let Some(length) = self.length_of(hole, rest, next, &old[span.end..]) else {
                return Err((self.explained(old, span, hole), failure(old_at, new_at).1));
            };
            self.pair(hole, &rest[..length]);
            (old_at, new_at) = (span.end, new_at + length);
        }
        if old[old_at..] == new[new_at..] { Ok(()) } else { Err(failure(old_at, new_at)) }
    }

    /// What a text reads with the values that its placeholders are paired with, and with their plain values.
    pub fn fillings(&self, text: &str) -> Vec<String> {
        let filled = |value_of: &dyn Fn(Placeholder<'_>) -> Option<String>| {
            let edits = placeholder::find(text).map(|(span, placeholder)| Some((span, value_of(placeholder)?)));
            Some(splice(text, edits.collect::<Option<_>>()?))
        };
        let paired = filled(&|placeholder| self.pairs.value_of(placeholder.identity?).map(str::to_owned));
        paired.into_iter().chain(filled(&|placeholder| placeholder.or_else.map(str::to_owned))).collect()
    }

    fn holes_in<'t>(&self, text: &'t str) -> Vec<(Range<usize>, Option<Placeholder<'t>>)> {
        let mut holes = Vec::new();
        if self.setting.is_some() {
            holes.extend(placeholder::find(text).map(|(span, placeholder)| (span, Some(placeholder))));
        }
        if text.contains('[') {
            holes.extend(marker::find(text.as_bytes()).map(|span| (span, None)));
            holes.sort_by_key(|(span, _)| span.start);
        }
        holes
    }

    /// How much of `rest` the hole takes. `next` is the text up to the next hole, and `after` all that follows.
    fn length_of(&self, hole: Hole<'_>, rest: &str, next: Option<&str>, after: &str) -> Option<usize> {
        let fits = |length: &usize| rest.get(..*length).is_some_and(|found| self.fits(hole, found));
        let likely = || self.likely_lengths(hole, rest).into_iter().flatten().filter(|length| *length > 0);
        let found = match next {
            None => rest.strip_suffix(after).map(str::len).filter(fits),
            Some(next) => {
                // The search must not end inside a marker.
                let skipped = likely().next().filter(|_| rest.starts_with(REDACTED)).unwrap_or(0);
                let others = rest[skipped..].match_indices(next).map(|(at, _)| skipped + at).take(MOST_TRIES);
                let is_followed = |length: &usize| rest.get(*length..).is_some_and(|rest| rest.starts_with(next));
                likely().filter(is_followed).chain(others).find(fits)
            }
        };
        // The hole may be right, and the difference come after it.
        let is_part = hole.whole.is_none() && hole.placeholder.is_some() && !after.is_empty();
        found.or_else(|| likely().filter(|_| is_part).find(fits))
    }

    fn likely_lengths(&self, hole: Hole<'_>, rest: &str) -> [Option<usize>; 5] {
        let first_word = words::find(&rest[..rest.floor_char_boundary(4096)]).next();
        let word = first_word.filter(|word| word.start == 0).map(|word| word.end);
        let hidden = word.filter(|_| rest.starts_with(REDACTED));
        let Some(placeholder) = hole.placeholder else { return [hidden, None, None, None, None] };
        let paired = placeholder.identity.and_then(|identity| self.pairs.value_of(identity));
        let by_shape = match placeholder.kind {
            _ if placeholder.days_after_today().is_some() => Some(DATE_LENGTH),
            kind if kind == TIMESTAMP || is_of_the_clock(kind) => Some(time::length_at_start(rest)),
            NEW_NUMBER | ANY_NUMBER => Some(words::number_length(rest)),
            _ => word,
        };
        // A day or a time of day that varies is not always one word.
        let as_time = matches!(placeholder.kind, ANY_WORD | ANY_TEXT).then(|| time::length_at_start(rest));
        [
            hidden,
            as_time.filter(|length| *length >= time::SHORTEST),
            by_shape,
            paired.map(str::len),
            placeholder.or_else.map(str::len),
        ]
    }

    fn fits(&self, hole: Hole<'_>, found: &str) -> bool {
        let (Some(placeholder), Some(setting)) = (hole.placeholder, self.setting) else {
            return self.fits_marker(hole, found);
        };
        // The server may have written what only looks like a placeholder.
        if found == hole.text || placeholder.or_else == Some(found) || marker::is_one(found) {
            return true;
        }
        let Some(identity) = placeholder.identity else { return is_of_kind(hole, placeholder, found, setting) };
        if let Some(earlier) = self.pairs.value_of(identity) {
            return earlier == found || is_another_reading(placeholder.kind, earlier, found, setting);
        }
        let is_named = self.pairs.is_named(placeholder.kind, found);
        let is_time = placeholder.kind == TIMESTAMP || placeholder::is_of_the_clock(placeholder.kind);
        (is_named || is_of_kind(hole, placeholder, found, setting))
            && (is_time || self.pairs.hole_of(&self.claim(hole, found)).is_none())
    }

    /// Whether `found` may be the value that a marker hides.
    fn fits_marker(&self, hole: Hole<'_>, found: &str) -> bool {
        // With no number, a marker has no identity to pair.
        if hole.text == REDACTED || found == REDACTED {
            return true;
        }
        if self.setting.is_some_and(|setting| setting.masked.contains(found)) {
            return true;
        }
        let seen = &self.pairs.seen;
        if seen.contains(hole.text) && (seen.contains(found) || !marker::is_one(found)) {
            return hole.text == found;
        }
        // Under a name that is no credential's, the user chose to hide the value, and it may be anything.
        let name = hole.place.name();
        let is_users_choice = hole.whole.is_some() && !is_suspect_name(name) && name != "text";
        let may_be_secret = marker::is_one(found) || could_be_secret(found) || words::is_uuid(found);
        (is_users_choice || !self.pairs.compares_answers || may_be_secret)
            && !found.is_empty()
            && self.pairs.are_free_to_pair(hole.text, found)
    }

    fn pair(&mut self, hole: Hole<'_>, found: &str) {
        match hole.placeholder {
            None if hole.text != REDACTED && found != REDACTED => self.pairs.pair(hole.text, found, found),
            Some(Placeholder { identity: Some(identity), or_else, .. })
                if or_else != Some(found) && found != hole.text && !marker::is_one(found) =>
            {
                let claim = self.claim(hole, found);
                self.pairs.pair(identity, found, &claim);
            }
            _ => {}
        }
    }

    /// An issue and a comment may both have the id 1, but not two issues.
    fn claim(&self, hole: Hole<'_>, found: &str) -> String {
        match self.setting.filter(|_| words::is_short(found)) {
            Some(setting) if hole.whole.is_some() => {
                format!("{} {} {found}", setting.call.subject, hole.place.pointer())
            }
            Some(_) => format!("{} {found}", hole.text),
            None => found.to_owned(),
        }
    }

    /// The expected text, with the value that the hole at `span` had to have.
    fn explained(&self, old: &str, span: &Range<usize>, hole: Hole<'_>) -> String {
        let identity = hole.placeholder.and_then(|placeholder| placeholder.identity);
        match identity.and_then(|identity| Some((identity, self.pairs.value_of(identity)?))) {
            Some((identity, value)) => {
                splice(old, vec![(span.clone(), format!("<{identity} = {}>", excerpt(value, 60)))])
            }
            None => old.to_owned(),
        }
    }
}

fn is_of_kind(hole: Hole<'_>, placeholder: Placeholder<'_>, found: &str, setting: &Setting<'_>) -> bool {
    let (now, written) = (setting.call.moment, setting.written);
    let has_type = |is_type: fn(&Value) -> bool| placeholder.or_else.is_some() || hole.whole.is_none_or(is_type);
    let is_number = words::is_number(found);
    let is_word = !found.is_empty() && !found.contains(char::is_whitespace) && !NOTHING.contains(&found);
    let time = || time::read_whole(found);
    // What was new when the expected answer was given may have been stored since.
    let moments = || [Some(now), written.map(Moment::at)].into_iter().flatten();
    let is_right = match placeholder.kind {
        _ if let Some(days) = placeholder.days_after_today() => match (time(), written) {
            (Some(Time::Day(date)), Some(written)) => time::keeps_pace(date, days, written, now.answered),
            _ => false,
        },
        UUID => words::is_uuid(found),
        TIMESTAMP => time().is_some_and(Time::is_full),
        kind if is_now(kind) => time().is_some_and(|time| {
            now_as_spelled(found, time) == kind && moments().any(|moment| time.may_be_now(&moment))
        }),
        kind if let Some(seconds) = as_seconds_ahead(kind) => {
            !is_number && time().is_some_and(|time| moments().any(|moment| time.is_ahead_of(moment.answered, seconds)))
        }
        NEW_NUMBER => is_number && !found.starts_with('-') && has_type(Value::is_number),
        ANY_NUMBER => is_number && has_type(Value::is_number),
        NEW_ID | ANY_WORD => is_word && has_type(Value::is_string),
        CURSOR => is_word && has_type(|value| value.is_string() || value.is_number()),
        ANY_TEXT => has_type(Value::is_string),
        _ => false,
    };
    is_right || (setting.masked.contains(found) && placeholder.identity.is_none())
}

/// Two readings of a coarse clock are equal in one run, and apart in the next.
fn is_another_reading(kind: &str, earlier: &str, found: &str, setting: &Setting<'_>) -> bool {
    let Some((earlier, time)) =
        time::read_whole(earlier).zip(time::read_whole(found)).filter(|_| time::is_coarse(found))
    else {
        return false;
    };
    match kind {
        _ if is_now(kind) => time.may_be_now(&setting.call.moment),
        _ if let Some(seconds) = as_seconds_ahead(kind) => time.is_ahead_of(setting.call.moment.answered, seconds),
        _ => kind == TIMESTAMP && time.is_a_tick_from(earlier),
    }
}

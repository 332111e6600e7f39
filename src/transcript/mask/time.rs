//! Finds the times in a text, and says how each stands to the moment of a call.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime};
use jiff::fmt::{rfc2822, strtime};
use jiff::tz::TimeZone;
use regex::Regex;

use super::words;

/// Seconds. A time this close to a run is taken for a reading of the clock.
const NEAR: f64 = 150.0;
/// Its counterpart in a later run may be this far off, so that a value at the edge does not fail now and then.
const NEAR_ENOUGH: f64 = 400.0;
/// A time with no zone fits many zones, so it must be this close to the call itself.
const NEAR_IN_ANY_ZONE: f64 = 2.0;
/// Every zone is a multiple of this away from UTC.
const ZONE_STEP: f64 = 15.0 * 60.0;
const FARTHEST_ZONE: f64 = 14.0 * 3600.0;
const DAY: f64 = 86_400.0;
pub const SHORTEST: usize = "1:00:00".len();
pub const DATE_LENGTH: usize = "2026-12-31".len();

static TIME: LazyLock<Regex> = LazyLock::new(|| {
    let (clock, date, name) = ("[0-9]{2}:[0-9]{2}:[0-9]{2}", "[0-9]{4}-[0-9]{2}-[0-9]{2}", "[A-Z][a-z]{2}");
    let iso = format!("{date}[Tt ][0-9]{{2}}:[0-9]{{2}}(?::[0-9]{{2}}(?:[.,][0-9]+)?)?");
    let forms = [
        format!("{iso}(?:[Zz]|[+-][0-9]{{2}}:[0-9]{{2}}| ?[+-][0-9]{{4}})?"),
        format!("{name}, [0-9]{{1,2}} {name} [0-9]{{4}} {clock} (?:GMT|[+-][0-9]{{4}})"),
        format!("{name} {name} [0-9]{{2}} [0-9]{{4}} {clock} GMT[+-][0-9]{{4}}"),
        format!("{name} {name} [ 0-9]?[0-9] {clock} [0-9]{{4}}(?: [+-][0-9]{{4}})?"),
        date.to_owned(),
        "[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.][0-9]+)?(?:[ \u{202f}][AP]M)?".to_owned(),
    ];
    Regex::new(&forms.join("|")).expect("a built-in pattern is valid")
});

/// When a call was made.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub run_began: Timestamp,
    pub asked: Timestamp,
    pub answered: Timestamp,
}

/// All but `Day` count seconds: from 1970, or for `Clock` from the full hour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Time {
    Instant(f64),
    /// As if its zone were UTC.
    Local(f64),
    Clock(f64),
    Day(Date),
}

/// The place of each date, time of day, or both, that is written out.
pub fn find(text: &str) -> impl Iterator<Item = Range<usize>> {
    let may_hold_one = text.len() >= SHORTEST && words::has_digit(text);
    may_hold_one.then(|| TIME.find_iter(text)).into_iter().flatten().map(|found| found.range())
}

/// The length of the time that a text begins with, written out or as a number.
pub fn length_at_start(text: &str) -> usize {
    let start = &text[..text.floor_char_boundary(80)];
    find(start).next().filter(|span| span.start == 0).map_or_else(|| words::number_length(text), |span| span.end)
}

/// The time that is this whole text.
pub fn read_whole(text: &str) -> Option<Time> {
    let may_be_one = (SHORTEST..=40).contains(&text.len()) && length_at_start(text) == text.len();
    may_be_one.then(|| Time::read(text)).flatten()
}

impl Time {
    /// Reads what [`find`] finds, and a count of seconds or a finer unit up to a day in 2017 to 2049.
    pub fn read(text: &str) -> Option<Self> {
        let local = |time: DateTime| Some(Self::Local(seconds(TimeZone::UTC.to_timestamp(time).ok()?)));
        if words::is_number(text) {
            let count: f64 = text.parse().ok()?;
            let in_each_unit = [1.0, 1e3, 1e6, 1e9].map(|unit| count / unit);
            return in_each_unit.into_iter().find(|seconds| (1.5e9..2.5e9).contains(seconds)).map(Self::Instant);
        }
        if text.starts_with(char::is_alphabetic) {
            let forms = ["%a %b %d %Y %T GMT%z", "%a %b %e %T %Y %z", "%a %b %e %T %Y"];
            let Some(parts) = forms.iter().find_map(|form| strtime::parse(form, text).ok()) else {
                return Some(Self::Instant(seconds(rfc2822::parse(text).ok()?.timestamp())));
            };
            return parts.to_timestamp().ok().map(seconds).map(Self::Instant).or(local(parts.to_datetime().ok()?));
        }
        if text.get(4..5) != Some("-") {
            let mut parts = text.split([':', ' ', '\u{202f}']).skip(1).map(|part| part.parse::<f64>().ok());
            return Some(Self::Clock(60.0 * parts.next()?? + parts.next()??));
        }
        if text.len() == DATE_LENGTH {
            return text.parse().ok().map(Self::Day);
        }
        let text = text.replace(" +", "+").replace(" -", "-");
        text.parse().ok().map(seconds).map(Self::Instant).or_else(|| local(text.parse().ok()?))
    }

    /// Whether it is evidently a reading of the clock during this run.
    pub fn is_now(self, moment: &Moment) -> bool {
        let run = span(moment.run_began, moment.answered, NEAR);
        let call = span(moment.asked, moment.answered, NEAR_IN_ANY_ZONE);
        match self {
            Self::Instant(at) => run.contains(&at),
            Self::Local(at) => run.contains(&at) || self.is_within_in_some_zone(&call),
            Self::Clock(_) => self.is_within_in_some_zone(&call),
            Self::Day(_) => false,
        }
    }

    /// Whether it may be such a reading, given that its counterpart was one.
    pub fn may_be_now(self, moment: &Moment) -> bool {
        match self {
            Self::Instant(at) => span(moment.run_began, moment.answered, NEAR_ENOUGH).contains(&at),
            _ => self.is_within_in_some_zone(&span(moment.run_began, moment.answered, NEAR)) || self.is_now(moment),
        }
    }

    /// Whether it has both a day and a time of day.
    pub fn is_full(self) -> bool {
        matches!(self, Self::Instant(_) | Self::Local(_))
    }

    /// For a day, to its beginning.
    pub fn seconds_after(self, moment: Timestamp) -> Option<i64> {
        match self {
            Self::Instant(at) | Self::Local(at) => Some((at - seconds(moment)).round() as i64),
            Self::Day(date) => days_after(date, moment).map(|days| days * DAY as i64),
            Self::Clock(_) => None,
        }
    }

    /// Whether it is about so long after a moment.
    pub fn is_ahead_of(self, moment: Timestamp, seconds: i64) -> bool {
        self.seconds_after(moment).is_some_and(|ahead| ahead.abs_diff(seconds) as f64 <= NEAR_ENOUGH)
    }

    /// Whether two readings of a clock that ticks by the second may be of one moment.
    pub fn is_a_tick_from(self, other: Self) -> bool {
        match (self, other) {
            (Self::Instant(one), Self::Instant(other)) | (Self::Local(one), Self::Local(other)) => {
                (one - other).abs() <= 1.0
            }
            _ => false,
        }
    }

    fn is_within_in_some_zone(self, span: &Range<f64>) -> bool {
        let is_in_step = |at: f64| (at - span.start).rem_euclid(ZONE_STEP) < span.end - span.start;
        match self {
            Self::Local(at) => is_in_step(at) && (span.start - FARTHEST_ZONE..span.end + FARTHEST_ZONE).contains(&at),
            Self::Clock(at) => is_in_step(at),
            Self::Instant(_) | Self::Day(_) => false,
        }
    }
}

impl Moment {
    pub fn at(at: Timestamp) -> Self {
        Self { run_began: at, asked: at, answered: at }
    }
}

/// Whether a time is given in milliseconds or a larger unit, so that two readings are often equal by chance.
pub fn is_coarse(time: &str) -> bool {
    let fraction = time.split_once(['.', ',']).map_or("", |(_, fraction)| fraction);
    fraction.bytes().take_while(u8::is_ascii_digit).count() <= 3 && !time.parse::<f64>().is_ok_and(|count| count > 1e14)
}

/// For a text that begins with a date: how many days that is after today in UTC.
pub fn days_from_today(text: &str, now: Timestamp) -> Option<i64> {
    days_after(date_at_start(text)?.parse().ok()?, now)
}

/// The start of a text, if it is shaped like a date.
pub fn date_at_start(text: &str) -> Option<&str> {
    text.get(..DATE_LENGTH).filter(|date| date.as_bytes()[4] == b'-')
}

/// Whether it is a day, or a round time on one, and so is counted in days from the call and not in seconds.
pub fn follows_the_calendar(text: &str) -> bool {
    let minutes_and_seconds = text.get(DATE_LENGTH + "T09:".len()..).unwrap_or("00:00");
    let is_round = ["00:00", "30:00", "59:59"].iter().any(|round| minutes_and_seconds.starts_with(round));
    let has_fraction = minutes_and_seconds
        .get(5..)
        .and_then(|rest| rest.strip_prefix('.'))
        .is_some_and(|digits| !digits.starts_with("000") && !digits.starts_with("999"));
    text.as_bytes().get(4) == Some(&b'-') && is_round && !has_fraction
}

fn days_after(date: Date, moment: Timestamp) -> Option<i64> {
    let today = TimeZone::UTC.to_datetime(moment).date();
    Some(date.since(today).ok()?.get_days().into())
}

/// Whether a date is the one that was `days` after the day `then`, or has moved on with the calendar since.
pub fn keeps_pace(date: Date, days: i64, then: Timestamp, now: Timestamp) -> bool {
    let Some(moved) = days_after(date, then).map(|after| after - days) else { return false };
    // Midnight comes on a quarter of an hour, and the zone does not say which.
    let [then, now] = [then, now].map(|at| (at.as_second() as f64 / ZONE_STEP).floor() * ZONE_STEP);
    moved == 0 || (moved as f64 - (now - then) / DAY).abs() < 1.0
}

pub fn is_weekday(text: &str) -> bool {
    let english = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    let spanish = ["lunes", "martes", "miércoles", "jueves", "viernes", "sábado", "domingo"];
    text.len() <= 10 && english.iter().chain(&spanish).any(|day| day.eq_ignore_ascii_case(text))
}

fn span(from: Timestamp, to: Timestamp, margin: f64) -> Range<f64> {
    seconds(from) - margin..seconds(to) + margin
}

fn seconds(at: Timestamp) -> f64 {
    at.as_duration().as_secs_f64()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_now(text: &str) -> bool {
        assert_eq!(length_at_start(text), text.len(), "{text}");
        Time::read(text).unwrap().is_now(&Moment::at("2026-12-25T08:07:10Z".parse().unwrap()))
    }

    #[test]
    fn the_clock_is_known_in_each_spelling_and_zone() {
        for text in [
            "2026-12-25T08:07:09.123456+00:00",
            "2026-12-25 02:06:00 -0600",
            "2026-12-25 08:07",
            "2026-12-25T13:37:10",
            "Fri, 25 Dec 2026 08:07:10 GMT",
            "Fri Dec 25 2026 09:07:10 GMT+0100",
            "Fri Dec 25 02:07:10 2026 -0600",
            "Fri Dec 25 02:07:10 2026",
            "2:07:09 AM",
            "1798186030",
            "1798186030123.5",
        ] {
            assert!(is_now(text), "{text}");
        }
        for text in ["1970-01-01T00:00:00Z", "2026-12-25T09:07:10Z", "2026-12-25T13:00:00", "10:00:00", "2026-12-25"] {
            assert!(!is_now(text), "{text}");
        }
    }

    #[test]
    fn today_moves_on_only_as_time_passes() {
        let then: Timestamp = "2026-12-25T08:01:00Z".parse().unwrap();
        let fits = |date: &str, now: &str| keeps_pace(date.parse().unwrap(), 0, then, now.parse().unwrap());
        assert!(fits("2026-12-25", "2027-01-05T08:00:00Z") && fits("2027-01-05", "2027-01-05T08:00:00Z"));
        assert!(!fits("2027-01-03", "2027-01-05T08:00:00Z") && !fits("2026-12-26", "2026-12-25T08:02:00Z"));
    }
}

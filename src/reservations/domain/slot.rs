//! Dates and times, as the tools and the files write them.

use std::fmt;
use std::ops::RangeInclusive;

use jiff::civil::{Date, Time};
use serde::{Serialize, Serializer};

/// Minutes since midnight. `24:00` exists, so that a booking can last to the end of its day.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeOfDay(u16);

/// A stretch of one day. It includes its start but not its end, so two slots may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Slot {
    pub date: Date,
    #[serde(rename = "start_time")]
    pub start: TimeOfDay,
    #[serde(rename = "end_time")]
    pub end: TimeOfDay,
}

/// Only year, month, day in that order: any other form could be read two ways.
pub fn parse_date(text: &str) -> Option<Date> {
    let (year, rest) = text.split_once('-')?;
    let (month, day) = rest.split_once('-')?;
    let year = digits(year, 4..=4).filter(|year| *year > 0)?;
    Date::new(year, digits(month, 1..=2)?, digits(day, 1..=2)?).ok()
}

impl TimeOfDay {
    pub const MIDNIGHT: Self = Self(0);
    pub const END_OF_DAY: Self = Self(24 * 60);

    /// Takes `09:00`, `9:00` and `09:00:00`.
    pub fn parse(text: &str) -> Option<Self> {
        let (hour, rest) = text.split_once(':')?;
        let minute: u16 = digits(rest.strip_suffix(":00").unwrap_or(rest), 2..=2).filter(|minute| *minute < 60)?;
        Self::from_minutes(digits::<u16>(hour, 1..=2)? * 60 + minute)
    }

    pub fn from_minutes(minutes: u16) -> Option<Self> {
        Some(Self(minutes)).filter(|time| *time <= Self::END_OF_DAY)
    }

    pub fn minutes(self) -> u16 {
        self.0
    }

    /// `None` beyond the end of the day.
    pub fn plus(self, minutes: u16) -> Option<Self> {
        Self::from_minutes(self.0.checked_add(minutes)?)
    }
}

/// Seconds are dropped, so the minute that is running still counts as present.
impl From<Time> for TimeOfDay {
    fn from(time: Time) -> Self {
        Self(u16::from(time.hour().unsigned_abs()) * 60 + u16::from(time.minute().unsigned_abs()))
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.0 / 60, self.0 % 60)
    }
}

impl Serialize for TimeOfDay {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Slot {
    /// `None` unless the start precedes the end.
    pub fn new(date: Date, start: TimeOfDay, end: TimeOfDay) -> Option<Self> {
        (start < end).then_some(Self { date, start, end })
    }

    pub fn minutes(&self) -> u16 {
        self.end.0 - self.start.0
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.date == other.date && self.start < other.end && other.start < self.end
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}-{}", self.date, self.start, self.end)
    }
}

fn digits<T: std::str::FromStr>(text: &str, count: RangeInclusive<usize>) -> Option<T> {
    let plain = count.contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    text.parse().ok().filter(|_| plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_the_forms_that_people_write() {
        for (text, meant) in [("9:00", "09:00"), ("09:05:00", "09:05"), ("0:00", "00:00"), ("24:00", "24:00")] {
            assert_eq!(TimeOfDay::parse(text).unwrap().to_string(), meant);
        }
        for text in ["", "9", "9:5", "9:60", "24:01", "99:99", "+9:00", "9:00:30", "9:00 pm", "٩:00", "009:00"] {
            assert_eq!(TimeOfDay::parse(text), None, "{text}");
        }
    }

    #[test]
    fn only_real_dates_with_the_year_first_are_read() {
        assert_eq!(parse_date("2096-2-29").unwrap().to_string(), "2096-02-29");
        for text in ["03/04/2099", "03-04-2099", "20991215", "2099-02-29", "0000-01-01", "2099-12-15T10:00", "99-1-1"] {
            assert_eq!(parse_date(text), None, "{text}");
        }
    }
}

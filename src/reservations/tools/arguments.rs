//! Reads a tool's arguments. Each refusal names the field and the form that it should have.

use itertools::Itertools;
use jiff::civil::Date;
use serde_json::{Map, Value};

use super::refusal::{Refusal, Result};
use crate::reservations::domain::{Slot, TimeOfDay, parse_date};
use crate::sys::text::{closest, excerpt};

/// The most characters in any text, and the most entries in any list.
pub const TEXT_LIMIT: usize = 200;
pub const LIST_LIMIT: usize = 20;

pub struct Arguments<'a>(&'a Map<String, Value>);

impl<'a> Arguments<'a> {
    /// An unknown name is refused: a misspelt filter would otherwise be dropped in silence.
    pub fn new(given: &'a Map<String, Value>, schema: &Value) -> Result<Self> {
        let known = || schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        if let Some(unknown) = given.keys().find(|name| !known().any(|known| known == *name)) {
            let unknown = excerpt(unknown, 40);
            let advice = match closest(&unknown, known()) {
                Some(meant) => format!("Did you mean {meant}?"),
                None if known().next().is_none() => "This tool takes none.".into(),
                None => format!("The arguments are: {}.", known().join(", ")),
            };
            return Err(Refusal(format!("There is no argument {unknown}. {advice}")));
        }
        let arguments = Self(given);
        match crate::schema::required(schema).filter(|name| arguments.get(name).is_none()).collect::<Vec<_>>()[..] {
            [] => Ok(arguments),
            [name] => Err(missing(name)),
            ref all => Err(Refusal(format!("These arguments are required and may not be blank: {}.", all.join(", ")))),
        }
    }

    pub fn required<T>(&self, name: &str, read: impl FnOnce(&Self, &str) -> Result<Option<T>>) -> Result<T> {
        read(self, name)?.ok_or_else(|| missing(name))
    }

    /// Trimmed.
    pub fn text(&self, name: &str) -> Result<Option<&'a str>> {
        self.get(name).map(|value| text(name, value)).transpose()
    }

    pub fn texts(&self, name: &str) -> Result<Vec<&'a str>> {
        match self.get(name) {
            None => Ok(Vec::new()),
            Some(Value::Array(list)) if list.len() <= LIST_LIMIT => {
                list.iter().map(|entry| text(name, entry)).collect()
            }
            Some(other) => Err(wrong(name, &format!("an array of at most {LIST_LIMIT} strings"), other)),
        }
    }

    pub fn date(&self, name: &str) -> Result<Option<Date>> {
        let form = "a real date in the form YYYY-MM-DD, such as 2099-12-15";
        self.parsed(name, form, |value| parse_date(value.as_str()?.trim()))
    }

    pub fn time(&self, name: &str) -> Result<Option<TimeOfDay>> {
        let form = "a 24-hour time in the form HH:MM, such as 09:00 or 14:30";
        self.parsed(name, form, |value| TimeOfDay::parse(value.as_str()?.trim()))
    }

    pub fn count(&self, name: &str, most: u16) -> Result<Option<u16>> {
        self.parsed(name, &format!("a whole number from 1 to {most}"), |value| {
            // JSON Schema counts 30.0 as an integer.
            let number = value.as_f64().filter(|number| number.fract() == 0.0)?;
            (1.0..=f64::from(most)).contains(&number).then_some(number as u16)
        })
    }

    /// From `date`, `start_time` and `end_time`.
    pub fn slot(&self) -> Result<Slot> {
        let date = self.required("date", Self::date)?;
        slot(date, self.required("start_time", Self::time)?, self.required("end_time", Self::time)?)
    }

    fn parsed<T>(&self, name: &str, form: &str, parse: impl FnOnce(&Value) -> Option<T>) -> Result<Option<T>> {
        self.get(name).map(|value| parse(value).ok_or_else(|| wrong(name, form, value))).transpose()
    }

    /// Models fill in null or a blank for what they mean to leave out.
    fn get(&self, name: &str) -> Option<&'a Value> {
        self.0.get(name).filter(|value| !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty()))
    }
}

pub fn slot(date: Date, start: TimeOfDay, end: TimeOfDay) -> Result<Slot> {
    Slot::new(date, start, end).ok_or_else(|| {
        let advice = "A booking lies within one day, which ends at 24:00.";
        Refusal(format!("start_time ({start}) must be earlier than end_time ({end}). {advice}"))
    })
}

fn text<'a>(name: &str, value: &'a Value) -> Result<&'a str> {
    let text = value.as_str().ok_or_else(|| wrong(name, "a string", value))?.trim();
    if text.chars().nth(TEXT_LIMIT).is_some() {
        return Err(Refusal(format!("{name} may have at most {TEXT_LIMIT} characters.")));
    }
    if text.contains(char::is_control) {
        return Err(Refusal(format!("{name} must be one line, with no control characters.")));
    }
    Ok(text)
}

fn missing(name: &str) -> Refusal {
    Refusal(format!("{name} is required and may not be blank."))
}

fn wrong(name: &str, form: &str, given: &Value) -> Refusal {
    Refusal(format!("{name} must be {form}, not {}.", excerpt(&given.to_string(), 40)))
}

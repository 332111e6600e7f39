//! The limits that a schema puts on one text, number or list.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::pattern::Pattern;
use crate::schema::Merged;

/// No text is made longer, whatever a schema asks for.
pub const LONGEST_TEXT: usize = 10_000;
/// Beyond this a float no longer holds every integer.
const LARGEST_EXACT: f64 = 9_007_199_254_740_992.0;

pub struct TextBounds {
    pub length: RangeInclusive<usize>,
    pub pattern: Option<Pattern>,
    pub has_format: bool,
}

pub struct NumberBounds {
    pub is_whole: bool,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub step: Option<f64>,
}

impl TextBounds {
    pub fn read(schema: &Merged<'_>, pattern: Option<Pattern>) -> Self {
        Self { length: length(schema, "minLength", "maxLength"), pattern, has_format: schema.has("format") }
    }

    /// Whether any text of the right length will do.
    pub fn is_free(&self) -> bool {
        self.pattern.is_none() && !self.has_format
    }

    pub fn allows(&self, text: &str) -> bool {
        self.length.contains(&text.chars().count()) && self.pattern.as_ref().is_none_or(|pattern| pattern.matches(text))
    }

    /// The text, repeated or cut to an allowed length.
    pub fn resized(&self, text: &str) -> String {
        let length = text.chars().count().max(*self.length.start()).min(*self.length.end()).min(LONGEST_TEXT);
        let filler = if text.is_empty() { "a" } else { text };
        filler.chars().cycle().take(length).collect()
    }
}

impl NumberBounds {
    pub fn read(schema: &Merged<'_>, is_whole: bool) -> Self {
        let numbers = |keyword| schema.values(keyword).filter_map(Value::as_f64);
        let step = numbers("multipleOf").find(|step| *step > 0.0).or(is_whole.then_some(1.0));
        // Draft 4 has a boolean where later drafts have the bound itself.
        let open = |keyword, closed| {
            let is_flagged = schema.values(keyword).any(|flag| flag == true);
            numbers(keyword).chain(numbers(closed).filter(move |_| is_flagged))
        };
        let above = open("exclusiveMinimum", "minimum").reduce(f64::max);
        let below = open("exclusiveMaximum", "maximum").reduce(f64::min);
        let (least, most) = (numbers("minimum").reduce(f64::max), numbers("maximum").reduce(f64::min));
        let width = below.or(most).zip(above.or(least)).map_or(1.0, |(high, low)| high - low);
        let margin = step.map_or(width.min(1.0) / 4.0, |step| step / 2.0);
        let mut low = above.map(|bound| bound + margin).into_iter().chain(least).reduce(f64::max);
        let mut high = below.map(|bound| bound - margin).into_iter().chain(most).reduce(f64::min);
        if let Some(step) = step {
            low = low.map(|low| (low / step).ceil() * step);
            high = high.map(|high| (high / step).floor() * step);
        }
        Self { is_whole, low, high, step }
    }

    pub fn allows(&self, number: f64) -> bool {
        self.nearest_number(number) == number
    }

    /// The allowed number that is closest to this one.
    pub fn nearest(&self, wanted: f64) -> Value {
        number(self.nearest_number(wanted))
    }

    fn nearest_number(&self, wanted: f64) -> f64 {
        let on_step = self.step.map_or(wanted, |step| (wanted / step).ceil() * step);
        on_step.min(self.high.unwrap_or(f64::MAX)).max(self.low.unwrap_or(f64::MIN))
    }
}

/// Written with no fraction where it has none.
pub fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() <= LARGEST_EXACT { (value as i64).into() } else { value.into() }
}

pub fn length(schema: &Merged<'_>, least: &str, most: &str) -> RangeInclusive<usize> {
    let limits = |keyword| schema.values(keyword).filter_map(Value::as_u64).map(|n| n.try_into().unwrap_or(usize::MAX));
    limits(least).max().unwrap_or(0)..=limits(most).min().unwrap_or(usize::MAX)
}

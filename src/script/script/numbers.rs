//! Carries integers of any size through the YAML library, which rounds those beyond 128 bits.

use std::fmt;
use std::ops::Range;

use regex::{Captures, Regex};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use serde_saphyr::{NonFiniteFloatPolicy, SerializeError, Spanned};

use crate::jsonrpc::number::{SERDE_KEY, parse_integer};

/// No integer with fewer digits is rounded.
const DIGITS_OF_128_BITS: usize = i128::MAX.ilog10() as usize + 1;

/// The places of the scalars in a piece of YAML that the library reads as floats.
#[derive(Default)]
struct Floats {
    is_one: bool,
    inside: Vec<Range<usize>>,
}

/// The same YAML, line for line, with each integer that would be rounded in the form that serde_json reads exactly.
pub fn protect_long_integers(yaml: &str) -> String {
    if !yaml.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= DIGITS_OF_128_BITS) {
        return yaml.to_owned();
    }
    let options = serde_saphyr::options! { non_finite_float_policy: NonFiniteFloatPolicy::PassThrough };
    let mut places = serde_saphyr::from_str_with_options::<Floats>(yaml, options).unwrap_or_default().inside;
    // An alias repeats the place of its anchor.
    places.sort_by_key(|place| place.start);
    places.dedup();
    let (mut protected, mut copied) = (String::new(), 0);
    for place in places {
        let written = yaml.get(place.clone()).and_then(parse_integer);
        if let Some(integer) = written.filter(|integer| integer.as_i128().is_none()) {
            protected += &yaml[copied..place.start];
            protected += &format!(r#"{{"{SERDE_KEY}": "{integer}"}}"#);
            copied = place.end;
        }
    }
    protected + &yaml[copied..]
}

/// YAML in which each number is spelled as in the JSON.
pub fn to_yaml(mut value: Value) -> Result<String, SerializeError> {
    let prefix: String = (0..24).map(|_| fastrand::lowercase()).collect();
    let mut numbers = Vec::new();
    set_numbers_aside(&mut value, &prefix, &mut numbers);
    let yaml = serde_saphyr::to_string(&value)?;
    if numbers.is_empty() {
        return Ok(yaml);
    }
    let stand_in = Regex::new(&format!("{prefix}([0-9]+)")).expect("letters are a valid pattern");
    let restore = |found: &Captures<'_>| found[1].parse().map_or("", |index: usize| numbers[index].as_str());
    Ok(stand_in.replace_all(&yaml, restore).into_owned())
}

fn set_numbers_aside(value: &mut Value, prefix: &str, numbers: &mut Vec<String>) {
    match value {
        Value::Number(number) => {
            numbers.push(number.to_string());
            *value = format!("{prefix}{}", numbers.len() - 1).into();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| set_numbers_aside(item, prefix, numbers)),
        Value::Object(members) => members.values_mut().for_each(|member| set_numbers_aside(member, prefix, numbers)),
        _ => {}
    }
}

impl Floats {
    fn add(&mut self, child: Spanned<Self>) {
        let span = child.defined.span();
        if child.value.is_one
            && let Some((start, length)) = span.byte_offset().zip(span.byte_len())
        {
            self.inside.push(start as usize..(start + length) as usize);
        }
        self.inside.extend(child.value.inside);
    }
}

impl<'de> Deserialize<'de> for Floats {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

macro_rules! pass_over {
    ($($visit:ident($scalar:ty))*) => {$(
        fn $visit<E>(self, _: $scalar) -> Result<Self, E> {
            Ok(self)
        }
    )*};
}

impl<'de> Visitor<'de> for Floats {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("YAML")
    }

    pass_over!(visit_bool(bool) visit_i64(i64) visit_u64(u64) visit_i128(i128) visit_u128(u128) visit_str(&str));

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(Self { is_one: true, ..self })
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<Self, A::Error> {
        while let Some(item) = items.next_element()? {
            self.add(item);
        }
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some((IgnoredAny, member)) = members.next_entry()? {
            self.add(member);
        }
        Ok(self)
    }
}

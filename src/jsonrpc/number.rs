//! JSON numbers. An integer of any size is exact; any other number is compared as a 64-bit float.

use std::borrow::Cow;
use std::cmp::Ordering;

use serde_json::{Number, Value};

/// serde has no type for a number of any size, so serde_json passes one as a map with this one key.
pub const SERDE_KEY: &str = "$serde_json::private::Number";

/// Whether it is written as an integer: `2`, but not `2.0`.
pub fn is_integer(number: &Number) -> bool {
    is_integer_text(number.as_str())
}

/// Whether JSON Schema counts it as an integer: `2` and `2.0`.
pub fn is_whole(value: &Value) -> bool {
    value.as_number().is_some_and(|number| is_integer_text(&canonical(number)))
}

/// The same text for every spelling of one number. JavaScript writes `2` where Python writes `2.0`.
pub fn canonical(number: &Number) -> Cow<'_, str> {
    let text = number.as_str();
    let digits = match text.split_once('.') {
        Some((digits, fraction)) if fraction.bytes().all(|digit| digit == b'0') => digits,
        _ => text,
    };
    match digits {
        "-0" => "0".into(),
        _ if is_integer_text(digits) => digits.into(),
        _ => number.as_f64().map_or(text.into(), |float| (float + 0.0).to_string().into()),
    }
}

/// `None` unless both are numbers that can be ordered.
pub fn compare(one: &Value, other: &Value) -> Option<Ordering> {
    let (one, other) = (canonical(one.as_number()?), canonical(other.as_number()?));
    if !is_integer_text(&one) || !is_integer_text(&other) {
        return one.parse::<f64>().ok()?.partial_cmp(&other.parse().ok()?);
    }
    let by_size = one.len().cmp(&other.len()).then_with(|| one.cmp(&other));
    Some(match (one.starts_with('-'), other.starts_with('-')) {
        (false, false) => by_size,
        (true, true) => by_size.reverse(),
        (true, false) => Ordering::Less,
        (false, true) => Ordering::Greater,
    })
}

pub fn are_equal(one: &Value, other: &Value) -> bool {
    one.as_number().zip(other.as_number()).is_some_and(|(one, other)| canonical(one) == canonical(other))
}

/// Whether a number anywhere in the value is too large for a float. The schema validator cannot take one.
pub fn holds_one_beyond_floats(value: &Value) -> bool {
    holds_one(value, &|number| number.as_f64().is_none())
}

/// The value with the largest float in place of each number that is beyond floats.
pub fn within_floats(value: &Value) -> Cow<'_, Value> {
    if !holds_one_beyond_floats(value) {
        return Cow::Borrowed(value);
    }
    let mut copy = value.clone();
    let mut waiting = vec![&mut copy];
    while let Some(part) = waiting.pop() {
        match part {
            Value::Array(items) => waiting.extend(items),
            Value::Object(members) => waiting.extend(members.values_mut()),
            Value::Number(number) if number.as_f64().is_none() => {
                *number = Number::from_f64(if number.as_str().starts_with('-') { f64::MIN } else { f64::MAX })
                    .unwrap_or(0.into());
            }
            _ => {}
        }
    }
    Cow::Owned(copy)
}

/// Whether an integer anywhere in the value needs more than 64 bits. The schema validator rounds it.
pub fn holds_wide_integer(value: &Value) -> bool {
    holds_one(value, &|number| is_integer(number) && !number.is_i64() && !number.is_u64())
}

/// An integer as people type it, such as `+7` or `007`.
pub fn parse_integer(typed: &str) -> Option<Number> {
    let (sign, digits) = match typed.strip_prefix('-') {
        Some(digits) => ("-", digits),
        None => ("", typed.strip_prefix('+').unwrap_or(typed)),
    };
    if digits.is_empty() || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    match digits.trim_start_matches('0') {
        "" => Some(0.into()),
        significant => format!("{sign}{significant}").parse().ok(),
    }
}

fn holds_one(value: &Value, is_sought: &impl Fn(&Number) -> bool) -> bool {
    match value {
        Value::Number(number) => is_sought(number),
        Value::Array(items) => items.iter().any(|item| holds_one(item, is_sought)),
        Value::Object(members) => members.values().any(|member| holds_one(member, is_sought)),
        _ => false,
    }
}

fn is_integer_text(text: &str) -> bool {
    !text.contains(['.', 'e', 'E'])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Value {
        serde_json::from_str(text).unwrap()
    }

    #[test]
    fn spelling_does_not_count_and_every_digit_does() {
        for (one, other) in
            [("2", "2.0"), ("1e-7", "1e-07"), ("0.50", "0.5"), ("-0", "0.0"), ("1e21", "1000000000000000000000")]
        {
            assert!(are_equal(&value(one), &value(other)), "{one} {other}");
        }
        for other in ["25000000000000000002", "2.5e19"] {
            assert!(!are_equal(&value("25000000000000000001"), &value(other)), "{other}");
        }
    }

    #[test]
    fn integers_of_any_size_are_ordered() {
        let long = "9".repeat(400);
        let ascending =
            [&format!("-{long}"), "-10", "-9.5", "0", "9007199254740992", "9007199254740993", &long].map(value);
        for pair in ascending.windows(2) {
            assert_eq!(compare(&pair[0], &pair[1]), Some(Ordering::Less), "{pair:?}");
        }
        assert!(is_whole(&value(&long)) && holds_one_beyond_floats(&value(&format!("[{long}]"))));
    }

    #[test]
    fn serde_passes_a_number_under_its_key() {
        assert_eq!(value(&format!(r#"{{"{SERDE_KEY}": "1.5"}}"#)), value("1.5"));
    }
}

//! Carries integers of any size through the YAML library, which rounds those beyond 128 bits.

use regex::{Captures, Regex};
use serde_json::Value;
use serde_saphyr::SerializeError;
use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle};

use crate::jsonrpc::number::{SERDE_KEY, parse_integer};
use crate::transcript::mask::walk;

/// No integer with fewer digits is rounded.
const DIGITS_OF_128_BITS: usize = i128::MAX.ilog10() as usize + 1;

/// The same YAML, line for line, with each integer that would be rounded in the form that serde_json reads exactly.
pub fn protect_long_integers(yaml: &str) -> String {
    if !yaml.as_bytes().split(|byte| !byte.is_ascii_digit()).any(|digits| digits.len() >= DIGITS_OF_128_BITS) {
        return yaml.to_owned();
    }
    let (mut protected, mut copied) = (String::new(), 0);
    for (event, span) in Parser::new_from_str(yaml).map_while(Result::ok) {
        if let Event::Scalar { value, style: ScalarStyle::Plain { .. }, tag: None, .. } = event
            && let Some(integer) = parse_integer(&value).filter(|integer| integer.as_i128().is_none())
            && let Some(place) = span.byte_range()
            // A key is read as text.
            && !yaml[place.end..].trim_start_matches(' ').starts_with(':')
        {
            protected += &yaml[copied..place.start];
            protected += &format!(r#"{{"{SERDE_KEY}": "{integer}"}}"#);
            copied = place.end;
        }
    }
    protected + &yaml[copied..]
}

/// YAML in which each number is spelled as in the JSON. The library sees a unique word in place of each.
pub fn to_yaml(mut value: Value) -> Result<String, SerializeError> {
    let prefix: String = (0..24).map(|_| fastrand::lowercase()).collect();
    let mut numbers = Vec::new();
    walk::each_mut(&mut value, |_, part| {
        if part.is_number() {
            numbers.push(part.to_string());
            *part = format!("{prefix}{}", numbers.len() - 1).into();
        }
    });
    let yaml = serde_saphyr::to_string(&value)?;
    if numbers.is_empty() {
        return Ok(yaml);
    }
    let stand_in = Regex::new(&format!("{prefix}([0-9]+)")).expect("letters are a valid pattern");
    let restore = |found: &Captures<'_>| found[1].parse().map_or("", |index: usize| numbers[index].as_str());
    Ok(stand_in.replace_all(&yaml, restore).into_owned())
}

//! Reads back a file of ours that holds whole messages, and so is nested deeper than a message may be.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_json::value::RawValue;

/// Beyond the parser's own 128. A snapshot also unfolds the JSON that a message has in a text.
const MORE_LEVELS: usize = 140;

pub fn parse_stored<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    match serde_json::from_str(text) {
        Err(error) if is_too_deep(&error) => serde_json::from_value(in_parts(text, MORE_LEVELS).or(Err(error))?),
        parsed => parsed,
    }
}

/// The parser's limit is on one value, so one that is too deep is parsed a part at a time.
fn in_parts(text: &str, levels: usize) -> serde_json::Result<Value> {
    match serde_json::from_str(text) {
        Err(error) if is_too_deep(&error) && levels > 0 => {}
        parsed => return parsed,
    }
    let parse = |part: &RawValue| in_parts(part.get(), levels - 1);
    if text.trim_start().starts_with('[') {
        return serde_json::from_str::<Vec<&RawValue>>(text)?.into_iter().map(parse).collect();
    }
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(text)?;
    let as_written = members.into_iter().sorted_by_key(|(_, part)| part.get().as_ptr());
    as_written.map(|(name, part)| Ok((name, parse(part)?))).collect()
}

fn is_too_deep(error: &serde_json::Error) -> bool {
    error.to_string().starts_with("recursion limit")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_inside_a_file_reads_back_and_endless_nesting_does_not() {
        let nested = |depth| format!(r#"{{"z":1.5,"a":{}{}}}"#, "[".repeat(depth), "]".repeat(depth));
        assert_eq!(parse_stored::<Value>(&nested(260)).unwrap().to_string(), nested(260));
        assert!(is_too_deep(&parse_stored::<Value>(&nested(5000)).unwrap_err()));
    }
}

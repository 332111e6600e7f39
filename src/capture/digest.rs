//! Hashes JSON by its meaning, without building its tree.

use std::fmt;
use std::hash::{BuildHasher, Hash};

use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Number;

use crate::jsonrpc::{Payload, number};

// Mixed into a hash, so that values of different types differ.
const NULL: u64 = 0;
const BOOLEAN: u64 = 1;
const NUMBER: u64 = 2;
const STRING: u64 = 3;
const ARRAY: u64 = 4;
const OBJECT: u64 = 5;

/// Equal for equal JSON, whatever the order of its members or the spelling of its numbers and strings.
pub fn digest(payload: &Payload) -> u64 {
    let text = payload.text();
    let mut json = serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}'));
    match Digest.deserialize(&mut json) {
        Ok(digest) if json.end().is_ok() => digest,
        _ => hash(payload.bytes()),
    }
}

pub fn hash(value: impl Hash) -> u64 {
    foldhash::quality::FixedState::default().hash_one(value)
}

struct Digest;

impl<'a> DeserializeSeed<'a> for Digest {
    type Value = u64;

    fn deserialize<D: Deserializer<'a>>(self, json: D) -> Result<u64, D::Error> {
        json.deserialize_any(self)
    }
}

impl<'a> Visitor<'a> for Digest {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<u64, E> {
        Ok(NULL)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<u64, E> {
        Ok(hash((BOOLEAN, truth)))
    }

    fn visit_i64<E>(self, number: i64) -> Result<u64, E> {
        Ok(hash((NUMBER, i128::from(number))))
    }

    fn visit_u64<E>(self, number: u64) -> Result<u64, E> {
        Ok(hash((NUMBER, i128::from(number))))
    }

    fn visit_str<E>(self, text: &str) -> Result<u64, E> {
        Ok(hash((STRING, text)))
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut items: A) -> Result<u64, A::Error> {
        let mut sum = ARRAY;
        while let Some(item) = items.next_element_seed(Self)? {
            sum = hash((sum, item));
        }
        Ok(sum)
    }

    fn visit_map<A: MapAccess<'a>>(self, mut members: A) -> Result<u64, A::Error> {
        let mut sum = OBJECT;
        while let Some(name) = members.next_key_seed(Self)? {
            if name == hash((STRING, number::SERDE_KEY)) {
                let written: Number = members.next_value::<String>()?.parse().map_err(Error::custom)?;
                let text = number::canonical(&written);
                return Ok(text.parse::<i128>().map_or_else(|_| hash((NUMBER, &text)), |whole| hash((NUMBER, whole))));
            }
            sum = sum.wrapping_add(hash((name, members.next_value_seed(Self)?)));
        }
        Ok(sum)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_does_not_change_a_digest_but_meaning_does() {
        let of = |text: &'static str| digest(&Payload::new(text));
        assert_eq!(of(r#"{"a":1,"b":["á",2]}"#), of(r#"{"b": ["\u00e1", 2.0], "a": 1}"#));
        assert_ne!(of(r#"{"a":1,"b":2}"#), of(r#"{"a":2,"b":1}"#));
        assert_eq!(of("[1e-7, 0.50]"), of("[1e-07, 0.5]"));
        assert_ne!(of("25000000000000000001"), of("25000000000000000002"));
        assert_ne!(of("[1,2]"), of("[2,1]"));
        assert_ne!(of(r#"{"id":1}"#), of(r#"{"id":"1"}"#));
        assert_ne!(of(r#"["\ud800", 1]"#), of(r#"["\ud800", 2]"#));
    }
}

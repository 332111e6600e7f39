//! Walks a value beside its shape.

use std::cmp::Ordering;
use std::fmt;

use serde_json::Value;

use super::notation::{Member, Shape};
use super::{Fault, Part};
use crate::jsonrpc::number;
use crate::sys::text::excerpt;
use crate::transcript::REDACTED;

pub fn faults(shape: &Shape, value: &Value) -> Vec<Fault> {
    let mut faults = Vec::new();
    walk(shape, value, &Path::Root, Part::Own, &mut faults);
    faults
}

/// Lives on the stack, and becomes text only for a fault.
enum Path<'a> {
    Root,
    Member(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

fn walk(shape: &Shape, value: &Value, path: &Path, part: Part, faults: &mut Vec<Fault>) {
    match (shape, value) {
        (Shape::Claimed(part, inner), _) => walk(inner, value, path, *part, faults),
        (Shape::Both(first, second), _) => {
            let before = faults.len();
            walk(first, value, path, part, faults);
            if faults.len() == before {
                walk(second, value, path, part, faults);
            }
        }
        (Shape::Either { now, later }, _) => {
            let now: Vec<&Shape> = now.iter().map(AsRef::as_ref).collect();
            let too_new = part == Part::Block && later.iter().any(|shape| is_meant(shape, value));
            faults.extend(closest(&now, value, path, part).unwrap_or_else(|| {
                vec![unrecognised(shape, &now, value, path, if too_new { Part::TooNew } else { part })]
            }));
        }
        (Shape::Array(item), Value::Array(items)) => {
            for (index, value) in items.iter().enumerate() {
                walk(item, value, &Path::Index(path, index), part, faults);
            }
        }
        (Shape::Map(entry), Value::Object(entries)) => {
            for (name, value) in entries {
                walk(entry, value, &Path::Member(path, name), part, faults);
            }
        }
        (Shape::Object(members), Value::Object(found)) => {
            for member in members {
                let (path, part) = (Path::Member(path, member.name), member.part.unwrap_or(part));
                match found.get(member.name) {
                    Some(value) => walk(&member.shape, value, &path, part, faults),
                    None if member.required => faults.push(fault(part, &path, describe(&member.shape), None)),
                    None => {}
                }
            }
        }
        (Shape::Base64, Value::String(text)) if !is_base64(text) && !text.contains(REDACTED) => {
            faults.push(fault(Part::Base64, path, "base64 text".into(), Some(value)));
        }
        _ if is_meant(shape, value) => {}
        _ => faults.push(fault(part, path, describe(shape), Some(value))),
    }
}

/// The faults against the alternative that the sender most likely meant, if any can be told.
fn closest(alternatives: &[&Shape], value: &Value, path: &Path, part: Part) -> Option<Vec<Fault>> {
    let mut tried = Vec::new();
    for shape in alternatives.iter().filter(|shape| is_meant(shape, value)) {
        let mut faults = Vec::new();
        walk(shape, value, path, part, &mut faults);
        if faults.is_empty() {
            return Some(faults);
        }
        tried.push(faults);
    }
    tried.into_iter().min_by_key(|faults| (faults.iter().filter(|fault| fault.found.is_none()).count(), faults.len()))
}

/// Blames the member that tells the alternatives apart, where there is one.
fn unrecognised(either: &Shape, alternatives: &[&Shape], value: &Value, path: &Path, part: Part) -> Fault {
    let tags: Vec<&Member> = alternatives.iter().filter_map(|shape| tag(shape)).collect();
    match tags.first() {
        Some(first) if value.is_object() => {
            let expected = any_of(tags.iter().flat_map(|tag| descriptions(&tag.shape)).collect());
            fault(part, &Path::Member(path, first.name), expected, value.get(first.name))
        }
        _ => fault(part, path, describe(either), Some(value)),
    }
}

/// Whether a scalar fits, or a container is of the right kind and has the right tag.
fn is_meant(shape: &Shape, value: &Value) -> bool {
    match shape {
        Shape::Any => true,
        Shape::Boolean => value.is_boolean(),
        Shape::Number => value.is_number(),
        Shape::Integer => number::is_whole(value),
        Shape::Count => number::is_whole(value) && number::compare(value, &0.into()).is_some_and(Ordering::is_ge),
        Shape::Fraction => value.as_f64().is_some_and(|number| (0.0..=1.0).contains(&number)),
        Shape::String | Shape::Base64 => value.is_string(),
        Shape::Literal(literal) => value.as_str().is_some_and(|text| text == *literal || text.contains(REDACTED)),
        Shape::Array(_) => value.is_array(),
        Shape::Map(_) => value.is_object(),
        Shape::Object(_) => {
            let fits = |tag: &Member| value.get(tag.name).map_or(!tag.required, |found| is_meant(&tag.shape, found));
            value.is_object() && tag(shape).is_none_or(fits)
        }
        // A block of an unknown type is still meant as a block.
        Shape::Claimed(Part::Block, _) => value.is_object(),
        Shape::Either { now, .. } => now.iter().any(|shape| is_meant(shape, value)),
        Shape::Both(inner, _) | Shape::Claimed(_, inner) => is_meant(inner, value),
    }
}

fn tag(shape: &Shape) -> Option<&Member> {
    let Shape::Object(members) = shape else { return None };
    members.first().filter(|member| matches!(member.name, "type" | "mode"))
}

/// The standard alphabet. Line breaks and missing padding pass, since no revision names an RFC
/// and the decoder of the web platform takes both.
fn is_base64(text: &str) -> bool {
    let digits = text.trim_end_matches(['=', '\r', '\n']);
    let padding = text[digits.len()..].matches('=').count();
    let count = digits.bytes().filter(|byte| !matches!(byte, b'\r' | b'\n')).count();
    let legal = digits.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/' | b'\r' | b'\n'));
    legal && count % 4 != 1 && (padding == 0 || padding == (4 - count % 4) % 4)
}

fn fault(part: Part, path: &Path, expected: String, found: Option<&Value>) -> Fault {
    let found = found.map(|value| match value {
        Value::Array(_) => "an array".into(),
        Value::Object(_) => "an object".into(),
        Value::String(text) => excerpt(&Value::from(text.chars().take(60).collect::<String>()).to_string(), 60),
        scalar => scalar.to_string(),
    });
    Fault { part, path: path.to_string(), expected, found }
}

fn describe(shape: &Shape) -> String {
    any_of(descriptions(shape))
}

fn descriptions(shape: &Shape) -> Vec<String> {
    let words = match shape {
        Shape::Any => "any value",
        Shape::Boolean => "a boolean",
        Shape::Number => "a number",
        Shape::Integer => "an integer",
        Shape::Count => "an integer from 0 up",
        Shape::Fraction => "a number from 0 to 1",
        Shape::String | Shape::Base64 => "a string",
        Shape::Array(_) => "an array",
        Shape::Map(_) | Shape::Object(_) => "an object",
        Shape::Literal(literal) => return vec![format!("\"{literal}\"")],
        Shape::Either { now, .. } => return now.iter().flat_map(|shape| descriptions(shape)).collect(),
        Shape::Both(inner, _) | Shape::Claimed(_, inner) => return descriptions(inner),
    };
    vec![words.into()]
}

fn any_of(mut choices: Vec<String>) -> String {
    choices.dedup();
    let last = choices.pop().unwrap_or_default();
    if choices.is_empty() { last } else { format!("{} or {last}", choices.join(", ")) }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |name: &str| {
            (1..=60).contains(&name.len()) && name.chars().all(|c| c.is_alphanumeric() || "_$-".contains(c))
        };
        match self {
            Self::Root => Ok(()),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
            Self::Member(parent, name) if !is_plain(name) => write!(f, "{parent}[{}]", Value::from(excerpt(name, 60))),
            Self::Member(Self::Root, name) => f.write_str(name),
            Self::Member(parent, name) => write!(f, "{parent}.{name}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn base64_is_told_from_its_lookalikes() {
        for good in ["", "YQ==", "YQ", "YWI=", "YWJj\r\nYQ==\n", "+/+/"] {
            assert!(is_base64(good), "{good:?}");
        }
        for bad in ["Y", "YQ=", "YWJj=", "=", "YQ==YQ==", "-_-_", "b'YQ=='", "plain text", "año="] {
            assert!(!is_base64(bad), "{bad:?}");
        }
    }
}

//! Arguments that are one step simpler than given ones.

use itertools::Itertools;
use serde_json::Value;

use super::bounds::number;
use crate::transcript::mask::walk::member_pointer;

type Stays<'a> = &'a dyn Fn(&str, &Value) -> bool;
type IsRequired<'a> = &'a dyn Fn(&str) -> bool;

/// The boldest changes first. `stays` says, of a JSON pointer and its text or number, that this must not be altered.
/// `is_required` says, of a pointer to a member, that it must not be taken out.
///
/// Each is a copy of the whole, so they are made one at a time.
pub fn simpler<'a>(
    value: &'a Value,
    stays: Stays<'a>,
    is_required: IsRequired<'a>,
) -> impl Iterator<Item = Value> + 'a {
    simpler_at(value, String::new(), stays, is_required).dedup()
}

fn simpler_at<'a>(
    value: &'a Value,
    pointer: String,
    stays: Stays<'a>,
    is_required: IsRequired<'a>,
) -> Box<dyn Iterator<Item = Value> + 'a> {
    match value {
        Value::Object(members) => {
            let parent = pointer.clone();
            let fewer = members.keys().filter(move |name| !is_required(&member_pointer(&parent, name))).map(|name| {
                let mut fewer = members.clone();
                fewer.shift_remove(name);
                fewer
            });
            let changed = members.iter().flat_map(move |(name, member)| {
                simpler_at(member, member_pointer(&pointer, name), stays, is_required).map(move |smaller| {
                    let mut changed = members.clone();
                    changed.insert(name.clone(), smaller);
                    changed
                })
            });
            Box::new(fewer.chain(changed).map(Value::from))
        }
        Value::Array(items) => {
            let changed = items.iter().enumerate().take(4).flat_map(move |(index, item)| {
                simpler_at(item, format!("{pointer}/{index}"), stays, is_required).map(move |smaller| {
                    // Equal items change together, since being equal may be what matters.
                    items.iter().map(|other| if other == item { smaller.clone() } else { other.clone() }).collect()
                })
            });
            Box::new(parts(items).into_iter().chain(changed).map(Value::from))
        }
        _ if stays(&pointer, value) => Box::new(std::iter::empty()),
        _ => Box::new(simpler_scalars(value).into_iter()),
    }
}

fn simpler_scalars(value: &Value) -> Vec<Value> {
    let mut all = Vec::new();
    match value {
        Value::String(text) if !text.is_empty() && text != "a" => {
            all.push("a".into());
            let characters: Vec<char> = text.chars().collect();
            all.extend(parts(&characters).into_iter().map(|part| String::from_iter(part).into()));
        }
        Value::Number(_) => {
            let size = value.as_f64().unwrap_or_default();
            let smaller =
                [1.0, 0.0, -1.0, size.trunc(), (size.abs().sqrt() * size.signum()).trunc(), (size / 2.0).trunc()];
            let is_simpler =
                |other: &f64| size.abs() > 1.0 && other.abs() < size.abs() || size.fract() != 0.0 && *other != size;
            all.extend(smaller.into_iter().filter(is_simpler).map(number));
        }
        Value::Bool(true) => all.push(false.into()),
        _ => {}
    }
    all
}

/// Nothing, each half, and then, if it is short, the whole without each of its entries.
fn parts<T: Clone>(whole: &[T]) -> Vec<Vec<T>> {
    let mut parts = Vec::from_iter((!whole.is_empty()).then(Vec::new));
    if whole.len() > 1 {
        let (first, second) = whole.split_at(whole.len() / 2);
        parts.extend([first.to_vec(), second.to_vec()]);
    }
    if (3..=6).contains(&whole.len()) {
        parts.extend((0..whole.len()).map(|index| [&whole[..index], &whole[index + 1..]].concat()));
    }
    parts
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn shrinking_ends_at_the_least_that_still_fails_and_spares_what_must_stay() {
        let fails = |value: &Value| value["tags"].to_string().contains('ñ') && value["n"].as_f64() >= Some(5.0);
        let mut value = json!({"tags": ["x", "año 日本", "y"], "n": 1e9, "on": true, "path": "/srv/data/x"});
        let is_path = |pointer: &str| pointer == "/path";
        let step = |value: &Value| simpler(value, &|pointer, _| is_path(pointer), &is_path).find(fails);
        while let Some(next) = step(&value) {
            value = next;
        }
        assert_eq!(value, json!({"tags": ["ñ"], "n": 6, "path": "/srv/data/x"}));
    }
}

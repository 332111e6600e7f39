//! Arguments that are one step simpler than given ones.

use serde_json::Value;

use super::bounds::number;
use crate::transcript::mask::walk::member_pointer;

/// The boldest changes first. `stays` says, of a JSON pointer and its text or number, that this must not be altered.
pub fn simpler(value: &Value, stays: &dyn Fn(&str, &Value) -> bool) -> Vec<Value> {
    simpler_at(value, "", stays)
}

fn simpler_at(value: &Value, pointer: &str, stays: &dyn Fn(&str, &Value) -> bool) -> Vec<Value> {
    let mut all = Vec::new();
    match value {
        Value::Object(members) => {
            for name in members.keys() {
                let mut fewer = members.clone();
                fewer.shift_remove(name);
                all.push(fewer.into());
            }
            for (name, member) in members {
                let pointer = member_pointer(pointer, name);
                for smaller in simpler_at(member, &pointer, stays) {
                    let mut changed = members.clone();
                    changed.insert(name.clone(), smaller);
                    all.push(changed.into());
                }
            }
        }
        Value::Array(items) => {
            all.extend(parts(items).into_iter().map(Value::from));
            for (index, item) in items.iter().enumerate().take(4) {
                for smaller in simpler_at(item, &format!("{pointer}/{index}"), stays) {
                    // Equal items change together, since being equal may be what matters.
                    let replaced = |other: &Value| if other == item { smaller.clone() } else { other.clone() };
                    all.push(items.iter().map(replaced).collect());
                }
            }
        }
        _ if stays(pointer, value) => {}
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
    all.dedup();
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
        let is_kept = |value: &Value| fails(value) && value.get("path").is_some();
        while let Some(next) = simpler(&value, &|pointer, _| pointer == "/path").into_iter().find(is_kept) {
            value = next;
        }
        assert_eq!(value, json!({"tags": ["ñ"], "n": 6, "path": "/srv/data/x"}));
    }
}

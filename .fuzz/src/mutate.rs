//! Changes to lines of JSON that leave them JSON. Most changes to their bytes get no further than the parser.

use std::sync::LazyLock;

use fastrand::Rng;
use serde_json::{Value, json};

/// Small schemas, which between them have every keyword that the product reads.
static SCHEMAS: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_json::from_str(include_str!("schemas.json")).expect("the file is a list"));

/// For `fuzz_mutator!`. Half the time, a part of one line is replaced, added or removed.
pub fn json_lines(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let changed = random.bool().then(|| edit_line(&data[..size], None, &mut random)).flatten();
    put(changed, data, size, most)
}

/// As [`json_lines`], for the input of the target `schema`. It also adds keywords, and makes the two schemas alike.
pub fn schema_lines(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let input = &data[..size];
    let changed = match (random.u8(..10), &Vec::from_iter(input.split(|byte| *byte == b'\n'))[..]) {
        (0, &[job, old, _, value]) => Some([job, old, old, value].join(&b'\n')),
        (..5, _) => edit_line(input, random.choice(&*SCHEMAS).cloned(), &mut random),
        _ => return json_lines(data, size, most, random.u32(..)),
    };
    put(changed, data, size, most)
}

/// Changes bytes instead, if there is no change that fits.
fn put(changed: Option<Vec<u8>>, data: &mut [u8], size: usize, most: usize) -> usize {
    let Some(changed) = changed.filter(|changed| changed.len() <= most) else {
        return libfuzzer_sys::fuzzer_mutate(data, size, most);
    };
    data[..changed.len()].copy_from_slice(&changed);
    changed.len()
}

/// With no `gift`, what is put in is another part of the input, or an odd value.
fn edit_line(input: &[u8], gift: Option<Value>, random: &mut Rng) -> Option<Vec<u8>> {
    let mut lines: Vec<_> = input.split(|byte| *byte == b'\n').collect();
    let mut any_line = || {
        let tries = std::iter::repeat_with(|| random.usize(..lines.len())).take(8);
        tries.filter_map(|at| Some((at, serde_json::from_slice(lines[at]).ok().filter(Value::is_object)?))).next()
    };
    let ((to, mut changed), (_, mut donor)) = (any_line()?, any_line()?);
    let odd =
        [json!(null), json!(true), json!(-1), json!(u64::MAX), json!(0.5), json!(""), json!("é"), json!([]), json!({})];
    let new = match gift {
        Some(gift) => gift,
        None if random.bool() => any_part(&mut donor, random).take(),
        None => random.choice(odd)?,
    };
    match (any_part(&mut changed, random), new, random.u8(..4)) {
        (Value::Object(members), Value::Object(more), ..3) if !more.is_empty() => members.extend(more),
        (Value::Object(members), _, 0) => {
            let gone = random.choice(members.keys())?.clone();
            members.remove(&gone);
        }
        (Value::Array(items), new, ..2) => items.push(new),
        (part, new, _) => *part = new,
    }
    let changed = changed.to_string();
    lines[to] = changed.as_bytes();
    Some(lines.join(&b'\n'))
}

fn any_part<'a>(value: &'a mut Value, random: &mut Rng) -> &'a mut Value {
    if value.get("message").is_some() && random.u8(..4) > 0 {
        return any_part(&mut value["message"], random);
    }
    let count = value.as_array().map(Vec::len).or(value.as_object().map(|members| members.len())).unwrap_or(0);
    if count == 0 || random.u8(..5) == 0 {
        return value;
    }
    let index = random.usize(..count);
    match value {
        Value::Array(items) => any_part(&mut items[index], random),
        Value::Object(members) => any_part(members.values_mut().nth(index).expect("it is in range"), random),
        scalar => scalar,
    }
}

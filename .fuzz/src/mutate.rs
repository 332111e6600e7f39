//! Changes to lines of JSON that leave them JSON. Most changes to their bytes get no further than the parser.

use fastrand::Rng;
use serde_json::{Value, json};

/// For `fuzz_mutator!`. Half the time, a value becomes another one from the input, or one of another type.
pub fn json_lines(data: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    match random.bool().then(|| replace_value(&data[..size], &mut random)).flatten() {
        Some(changed) if changed.len() <= most => {
            data[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        _ => libfuzzer_sys::fuzzer_mutate(data, size, most),
    }
}

fn replace_value(input: &[u8], random: &mut Rng) -> Option<Vec<u8>> {
    let mut lines: Vec<_> = input.split(|byte| *byte == b'\n').collect();
    let [to, from] = [(); 2].map(|()| random.usize(..lines.len()));
    let [mut changed, mut donor]: [Value; 2] =
        [serde_json::from_slice(lines[to]).ok()?, serde_json::from_slice(lines[from]).ok()?];
    let odd =
        [json!(null), json!(true), json!(-1), json!(u64::MAX), json!(0.5), json!(""), json!("é"), json!([]), json!({})];
    let new = if random.bool() { any_part(&mut donor, random).take() } else { random.choice(odd)? };
    *any_part(&mut changed, random) = new;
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

//! Names that the API accepts, for tools and for their arguments.

use std::collections::HashSet;

/// Newer API versions allow 128 characters, but gateways keep to this.
const LONGEST_NAME: usize = 64;
/// How much of its start a longer name keeps.
const KEPT_START: usize = 20;

/// Keeps letters, digits and the given punctuation. Of a long name both ends are kept, since
/// tools of one server often differ only at the end.
pub fn api_safe(name: &str, punctuation: &str) -> String {
    let mut safe: String =
        name.chars().map(|c| if c.is_ascii_alphanumeric() || punctuation.contains(c) { c } else { '_' }).collect();
    if safe.len() > LONGEST_NAME {
        safe.replace_range(KEPT_START..safe.len() - (LONGEST_NAME - KEPT_START - 1), "-");
    }
    if safe.is_empty() { "_".into() } else { safe }
}

/// As [`api_safe`], with a number at the end if the name is taken.
pub fn unique_name(name: &str, punctuation: &str, taken: &mut HashSet<String>) -> String {
    let mut unique = api_safe(name, punctuation);
    let mut number = taken.len();
    while !taken.insert(unique.clone()) {
        number += 1;
        unique = api_safe(&format!("{name}_{number}"), punctuation);
    }
    unique
}

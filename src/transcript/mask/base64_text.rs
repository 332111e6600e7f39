//! A resource's `blob` that is text with a time in it. It is masked as `{"base64_of": TEXT}`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value};

pub const MEMBER: &str = "blob";
const WRAPPER: &str = "base64_of";
/// A longer blob is a file, and is compared as it is.
const LONGEST: usize = 64 << 10;

pub fn decode(blob: &str) -> Option<String> {
    String::from_utf8(STANDARD.decode(Some(blob).filter(|blob| blob.len() <= LONGEST)?).ok()?).ok()
}

pub fn wrap(text: String) -> Value {
    Value::from_iter([(WRAPPER, text)])
}

pub fn unwrap(members: &Map<String, Value>) -> Option<&str> {
    members.get(WRAPPER).filter(|_| members.len() == 1)?.as_str()
}

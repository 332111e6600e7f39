//! The target that hides secrets. Its input is any text, with `§` wherever a secret that the user gave is to stand.

use jiff::Timestamp;
use mcp_lab::fuzzing::*;
use serde_json::Value;
use url::form_urlencoded::byte_serialize;

const SECRET: &str = "p@s/é Zq81xKv4Tn7wHw62";
/// No escape changes this end of it, so it shows wherever the secret survives.
const TELLTALE: &str = "Zq81xKv4Tn7wHw62";

pub fn redaction(input: &[u8]) {
    let template = String::from_utf8_lossy(input);
    if template.contains(&TELLTALE[..4]) {
        return;
    }
    // The length chooses the spelling, so that a seed needs no byte for that.
    let text = template.replace('§', &spellings()[input.len() % 7]);
    let mut redactor = Redactor::default();
    redactor.add_secret(SECRET);

    let shown = redactor.text(&text);
    let only_given = redactor.given_secrets(&text);
    let message = stored(&mut redactor, &text);
    for clean in [&shown, &only_given, &message, &redactor.url(&text)] {
        assert!(!clean.contains(TELLTALE), "the secret survives in {clean}");
    }
    if let Ok(json @ (Value::Object(_) | Value::Array(_))) = serde_json::from_str(&text) {
        for clean in [&shown, &only_given, &message] {
            let read: Value =
                serde_json::from_str(clean).unwrap_or_else(|_| panic!("redacting broke the JSON: {clean}"));
            assert_eq!(read.as_array().map(Vec::len), json.as_array().map(Vec::len));
        }
    }
    assert_eq!(redactor.given_secrets(&only_given), only_given, "redacting twice changes it");
    // The start of the secret is hidden too where an excerpt ends, and the fuzzer learns to type that.
    let has_any = |parts: [&str; 2]| parts.iter().any(|part| template.contains(part));
    let may_hold_cut_secret = has_any(["p@s", "p%"]) && has_any(["…", "..."]);
    if !template.contains('§') && !may_hold_cut_secret {
        assert_eq!(only_given, text, "it hides more than the secret");
    }
}

/// The secret as it is, and under up to three layers of escapes.
fn spellings() -> [String; 7] {
    let json = |text: &str| text.replace('\\', r"\\").replace('/', r"\/").replace('é', r"\u00E9");
    let url = |text: &str| byte_serialize(text.as_bytes()).collect::<String>();
    let (in_json, in_url) = (json(SECRET), url(SECRET));
    [SECRET.into(), json(&in_json), url(&in_url), url(&in_json), url(&url(&in_json)), in_json, in_url]
}

/// The text as a transcript would hold it.
fn stored(redactor: &mut Redactor, text: &str) -> String {
    let mut record = Record::new(Timestamp::UNIX_EPOCH, Party::Server, Event::Message(Payload::new(text.to_owned())));
    redactor.record(&mut record);
    record.payload().expect("it is still a message").text().into_owned()
}

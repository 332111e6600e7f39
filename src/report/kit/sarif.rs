//! Diagnostics as SARIF 2.1.0, with all that GitHub's code scanning requires and within its limits.

use std::collections::HashMap;
use std::path::Path;

use aws_lc_rs::digest::{SHA256, digest};
use itertools::Itertools;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};
use url::Url;

use super::diagnostic::{resolved, shortened};
use super::{Diagnostic, Diagnostics, Level, Place, Repository, Text, Topic, escape, markdown};

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
/// GitHub shows no more results than this, and refuses a file with five times as many.
const MOST_RESULTS: usize = 5000;
/// With the limit above, this keeps a file under GitHub's 10 MB once it is compressed.
const LONGEST_MESSAGE: usize = 2000;
const LONGEST_DESCRIPTION: usize = 1024;
/// GitHub refuses a result that has no file, so this name stands in.
const NO_FILE: &str = "mcp-server";
const ENCODED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub fn render(diagnostics: &Diagnostics, repository: &Repository) -> String {
    let by_weight = diagnostics.found.iter().sorted_by_key(|diagnostic| diagnostic.level);
    let shown: Vec<&Diagnostic> = by_weight.take(MOST_RESULTS).collect();
    let topics: Vec<&Topic> = shown.iter().map(|diagnostic| &diagnostic.topic).unique_by(|topic| &topic.id).collect();
    let mut repeats = HashMap::new();
    let results = shown.iter().map(|diagnostic| {
        let repeat = repeats.entry((&diagnostic.topic.id, &diagnostic.identity)).or_insert(0);
        *repeat += 1;
        result(diagnostic, *repeat, repository)
    });
    escape::json(&json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": env!("CARGO_PKG_NAME"),
                "version": env!("CARGO_PKG_VERSION"),
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": topics.into_iter().map(rule).collect::<Value>(),
            }},
            "invocations": [invocation(diagnostics)],
            "results": results.collect::<Value>(),
        }],
    }))
}

fn invocation(diagnostics: &Diagnostics) -> Value {
    let left_out = diagnostics.found.len().checked_sub(MOST_RESULTS).filter(|count| *count > 0);
    let left_out = left_out.map(|count| format!("Only {MOST_RESULTS} results are given, and {count} left out."));
    let errors = diagnostics.incomplete.iter().map(|reason| (Level::Error, reason));
    let notes = diagnostics.unchecked.iter().chain(&left_out).map(|note| (Level::Note, note));
    let notifications =
        errors.chain(notes).map(|(level, text)| json!({"level": name(level), "message": message(text)}));
    json!({
        "executionSuccessful": diagnostics.incomplete.is_none(),
        "toolExecutionNotifications": notifications.collect::<Value>(),
    })
}

fn rule(topic: &Topic) -> Value {
    let description = json!({"text": shortened(&topic.summary, LONGEST_DESCRIPTION)});
    let link = topic.link.as_deref();
    let plain = [topic.summary.as_str(), &topic.help].into_iter().chain(link).join("\n\n");
    let marked = [Text::marked(&topic.summary), Text::marked(&topic.help)];
    let marked = marked.into_iter().chain(link.map(|link| Text::from(link).linked(link)));
    let mut rule = json!({
        "id": topic.id,
        "shortDescription": description,
        "fullDescription": description,
        "help": {"text": plain, "markdown": marked.map(|text| markdown::inline(&text)).join("\n\n")},
    });
    if let Some(link) = link {
        rule["helpUri"] = link.into();
    }
    rule
}

/// `repeat` counts the diagnostics with this identity, from 1.
fn result(diagnostic: &Diagnostic, repeat: usize, repository: &Repository) -> Value {
    let (place, root) = (diagnostic.place.as_ref().or(repository.workflow.as_ref()), &repository.root);
    let hash = digest(&SHA256, format!("{}\n{}", diagnostic.topic.id, diagnostic.identity).as_bytes());
    let fingerprint = format!("{:02x}:{repeat}", hash.as_ref()[..8].iter().format(""));
    let suppression = |reason: &String| json!({"kind": "external", "status": "accepted", "justification": shortened(reason, LONGEST_MESSAGE)});
    json!({
        "ruleId": diagnostic.topic.id,
        "level": name(diagnostic.level),
        "message": message(&diagnostic.message),
        "locations": [{"physicalLocation": {
            "artifactLocation": {"uri": place.map_or_else(|| NO_FILE.to_owned(), |place| uri(place, root))},
            "region": {"startLine": place.and_then(|place| place.line).unwrap_or(1).max(1)},
        }}],
        // GitHub reads no other key. Left to itself it hashes the line, which in a transcript is new in each run.
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
        "suppressions": diagnostic.excuse.iter().map(suppression).collect::<Value>(),
    })
}

fn uri(place: &Place, root: &Path) -> String {
    match place.path_from(root) {
        Some(path) => utf8_percent_encode(&path, ENCODED_IN_PATH).to_string(),
        None => Url::from_file_path(resolved(&place.file)).map_or_else(|()| NO_FILE.to_owned(), String::from),
    }
}

/// In a message `{0}` is a placeholder, and `[text](address)` is a link.
fn message(text: &str) -> Value {
    json!({"text": shortened(text, LONGEST_MESSAGE).replace('{', "{{").replace('}', "}}").replace("](", "]\\(")})
}

fn name(level: Level) -> &'static str {
    match level {
        Level::Error => "error",
        Level::Warning => "warning",
        Level::Note => "note",
    }
}

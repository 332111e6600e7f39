//! The rules themselves: `--list`, `--explain` and the reference in the manual.

use serde_json::{Value, json};

use super::text::{BOLD, field};
use super::{over, transport_name};
use crate::mcp::Party;
use crate::report::escape::own_markdown;
use crate::rules::{Level, Rule};

pub fn list_text(rules: &[&Rule]) -> String {
    let width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    let line = |rule: &&Rule| format!("{:width$}  {:6} {:6}  {}\n", rule.id, rule.party, rule.level, rule.expected);
    rules.iter().map(line).collect()
}

pub fn list_json(rules: &[&Rule]) -> Value {
    let fields = |rule: &&Rule| {
        json!({
            "id": rule.id,
            "party": rule.party.to_string(),
            "level": rule.level.to_string(),
            "since": rule.since,
            "until": rule.until,
            "transport": rule.transport,
            "expected": rule.expected,
            "fix": rule.fix,
            "spec": rule.link(),
            "not_judged": rule.unjudgeable,
        })
    };
    json!({"version": 1, "rules": rules.iter().map(fields).collect::<Value>()})
}

pub fn explain(rule: &Rule) -> String {
    let binds = format!("a {} {}, {}{}", rule.party, rule.level, span(rule), over(rule.transport));
    let mut out = format!("{BOLD}{}{BOLD:#}\n", rule.id);
    for (name, value) in [("binds", &*binds), ("expected", rule.expected), ("fix", rule.fix), ("spec", &rule.link())] {
        out += &field(name, value);
    }
    out + &rule.unjudgeable.map(|reason| field("skipped", &format!("always: {reason}"))).unwrap_or_default()
}

pub fn list_markdown(rules: &[&Rule]) -> String {
    let count = |party, level| rules.iter().filter(|rule| (rule.party, rule.level) == (party, level)).count();
    let mut out = "# Rules\n\nWritten by `mcp-lab conform --list --format markdown`. `mcp-lab conform --explain RULE` adds each rule's fix.\n\n\
                   | Binds | MUST | SHOULD |\n|---|--:|--:|\n"
        .to_owned();
    for party in [Party::Server, Party::Client] {
        out += &format!("| {party} | {} | {} |\n", count(party, Level::Must), count(party, Level::Should));
    }
    let unjudged: String = rules
        .iter()
        .filter_map(|rule| {
            Some(format!("| `{}` | {} {} | {} |\n", rule.id, rule.party, rule.level, own_markdown(rule.unjudgeable?)))
        })
        .collect();
    if !unjudged.is_empty() {
        out += "\n## Not judged\n\nNo transcript can settle these soundly, so they are always skipped.\n\n| Rule | Binds | Reason |\n|---|---|---|\n";
        out += &unjudged;
    }
    let mut sorted = rules.to_vec();
    sorted.sort_by_key(|rule| (rule.area(), rule.party == Party::Client));
    for area in sorted.chunk_by(|a, b| a.area() == b.area()) {
        out += &format!("\n## {}\n\n| Rule | Binds | When | Expected |\n|---|---|---|---|\n", area[0].area());
        for rule in area {
            let transport = rule.transport.map(|kind| format!(", {}", transport_name(kind))).unwrap_or_default();
            let name = format!("[`{}`]({})", rule.id, rule.link());
            out += &format!(
                "| {name} | {} {} | {}{transport} | {} |\n",
                rule.party,
                rule.level,
                span(rule),
                own_markdown(rule.expected)
            );
        }
    }
    out
}

fn span(rule: &Rule) -> String {
    match rule.until {
        None => format!("from {}", rule.since),
        Some(until) if until == rule.since => format!("{until} only"),
        Some(until) => format!("{} to {until}", rule.since),
    }
}

//! The rules themselves: `--list`, `--explain` and the reference in the manual.

use serde_json::{Value, json};

use super::text::field;
use super::words::{over, transport_name};
use crate::mcp::Party;
use crate::report::kit::style::BOLD;
use crate::report::kit::{Block, Document, Role, Shape, Table, Text, markdown};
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
    out += &field("binds", &binds);
    out += &field("expected", rule.expected);
    out += &field("fix", rule.fix);
    out += &field(rule.link_name(), &rule.link());
    if let Some(reason) = rule.unjudgeable {
        out += &field("skipped", &format!("always: {reason}"));
    }
    out
}

pub fn list_markdown(rules: &[&Rule]) -> String {
    let mut document = Document::new("Rules");
    document.lead.push(Block::prose(
        "Written by `mcp-lab conform --list --format markdown`. `mcp-lab conform --explain RULE` adds each rule's fix.",
    ));
    let count =
        |party, level| rules.iter().filter(|rule| (rule.party, rule.level) == (party, level)).count().to_string();
    let counts = |party: Party| {
        let [must, should, advice] = [Level::Must, Level::Should, Level::Advice].map(|level| count(party, level));
        [party.to_string(), must, should, advice].map(Text::from)
    };
    let columns =
        [("Binds", Shape::Word), ("MUST", Shape::Number), ("SHOULD", Shape::Number), ("ADVICE", Shape::Number)];
    document.lead.push(Block::Table(Table::new(columns, [Party::Server, Party::Client].map(counts))));

    let unjudged = |rule: &&Rule| Some([Text::code(rule.id), binds(rule), Text::marked(rule.unjudgeable?)]);
    let columns = ["Rule", "Binds", "Reason"].map(|heading| (heading, Shape::Prose));
    let unjudged = Table::new(columns, rules.iter().filter_map(unjudged));
    if !unjudged.is_empty() {
        let why = Block::prose("No transcript can settle these soundly, so they are always skipped.");
        document.add(Role::Chapter, "Not judged", vec![why, Block::Table(unjudged)]);
    }

    let mut sorted = rules.to_vec();
    sorted.sort_by_key(|rule| (rule.area(), rule.party == Party::Client));
    let columns = ["Rule", "Binds", "When", "Expected"].map(|heading| (heading, Shape::Prose));
    for area in sorted.chunk_by(|a, b| a.area() == b.area()) {
        let table = Table::new(columns, area.iter().copied().map(row));
        document.add(Role::Chapter, area[0].area(), vec![Block::Table(table)]);
    }
    markdown::render(&document)
}

fn row(rule: &Rule) -> [Text; 4] {
    let transport = rule.transport.map(|kind| format!(", {}", transport_name(kind))).unwrap_or_default();
    let when = Text::from(span(rule) + &transport);
    [Text::code(rule.id).linked(&rule.link()), binds(rule), when, Text::marked(rule.expected)]
}

fn binds(rule: &Rule) -> Text {
    format!("{} {}", rule.party, rule.level).into()
}

fn span(rule: &Rule) -> String {
    match rule.until {
        None => format!("from {}", rule.since),
        Some(until) if until == rule.since => format!("{until} only"),
        Some(until) => format!("{} to {until}", rule.since),
    }
}
